/* The order in which a wave visits a reducible function's blocks, and where its lanes diverge and reconverge.
 *
 * It is a preorder of the dominator tree in which a loop's exits count as children of its header, after a stop that
 * stands for going round again. So every edge leads forward, and both a loop and all that a block dominates inside it
 * are runs of stops. Lanes that a branch sends to a later stop wait there while the wave visits those between. */
#pragma once

#include "dag/dag.h"

/* One block of the graph to order; blocks are numbered from 1, after their dominators. */
struct wave_order_block {
  block_id dominator, loop, outer_loop; /* as in struct block */
  struct list successors;               /* in `targets` */
  bool comes_first;                     /* it splits an edge, and so precedes its siblings whatever its number */
};

enum stop_kind { STOP_BLOCK, STOP_REPEAT, STOP_END };

struct stop {
  block_id block;           /* of a repeat, its header */
  uint32_t end;             /* the first stop that it does not dominate */
  uint32_t rejoin;          /* of reconvergence: the first that all paths from it reach */
  uint32_t loop;            /* the header's stop, of the innermost loop; a header's is itself */
  uint32_t outer_loop;      /* of a header */
  uint32_t repeat;          /* of a header: its loop's last stop */
  uint32_t leaves;          /* the header whose exit it is, if its dominator is in that loop */
  uint32_t arrivals;        /* forward edges into it */
  uint32_t earliest;        /* the first stop that has one */
  uint32_t shortcut, depth; /* in the tree of `rejoin`s: a farther ancestor, for logarithmic searches */
  index_array exits;        /* of a header: where its loop can be left to, each once */
  uint8_t kind;

  /* From wave_order_diverge. */
  bool is_awaited;   /* lanes may wait for it */
  bool is_divergent; /* of a header: lanes leave its loop on different trips */
  bool leaks;        /* of a header: so, or the wave may reach an exit without having passed its dominator */
  uint32_t marked_to;
};

struct wave_order {
  struct stop *stops; /* from 1; the last is the end, where all returns meet */
  uint32_t count;
  uint32_t *stop_of; /* by block */
};

struct wave_order plan_wave_order(struct arena *arena, const struct wave_order_block *blocks, uint32_t block_count,
                                  const block_id *targets);

/* The stop that an edge from the stop `from` leads to. */
static inline uint32_t wave_order_target(const struct wave_order *order, uint32_t from, block_id to) {
  uint32_t stop = order->stop_of[to];
  return stop <= from ? order->stops[stop].repeat : stop;
}

/* Notes that lanes may take different edges out of a stop. Returns whether that changes an earlier stop. */
bool wave_order_diverge(struct wave_order *order, uint32_t at);

/* At least the most stops that lanes wait for at one time, once all divergent branches are noted. */
uint32_t wave_order_most_awaited(struct arena *arena, const struct wave_order *order);
