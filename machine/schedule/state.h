/* What the scheduler's steps share. */
#pragma once

#include "machine/lives.h"
#include "machine/schedule.h"

enum { LONGEST_REGION = 1 << 14, NO_NODE = UINT16_MAX };

static inline uint8_t set_of(const struct life *life) { return life->bank != 0; }

/* Instructions that may be reordered, and a last one that stays. */
struct region {
  uint32_t first, end;
  int32_t live_in[PRESSURE_SETS], peak[PRESSURE_SETS];
  uint8_t kept_specials; /* whose last writes may be read by the last instruction, or after it */
  bool is_grouped;       /* it has the order that the program asked for */
};

/* `to` must come after `from`. */
struct dependence {
  uint32_t next_in, next_out;
  uint16_t from, to;
  uint16_t latency;
  bool is_data;
};

/* A value whose life ends in the region. */
struct ending {
  uint32_t latest_read;
  uint16_t last_reader;
  uint16_t reader_count, readers; /* of those not placed yet; the second is the xor of their numbers */
  uint16_t definer;               /* or NO_NODE */
  uint8_t size, set;
  bool was_opened; /* for sink.c */
};

struct read {
  uint32_t ending;
  uint32_t previous; /* of the same value, or 0 */
  uint16_t node;
};

/* A list of nodes, the latest first. */
struct link {
  uint32_t next;
  uint16_t node;
  uint16_t passed; /* of a load: the stores that it need not precede */
};

/* An instruction, numbered from its region's first. */
struct schedule_node {
  uint32_t first_in, first_out;
  uint32_t first_read; /* they end where the next node's start */
  uint32_t waiting;    /* for this many dependences */
  struct timing timing;
  int16_t born[PRESSURE_SETS]; /* registers that its results take */
};

struct scheduler {
  struct machine_code *code;
  const struct pipeline *pipeline;
  struct arena *arena;
  struct life *values; /* a mark is an index in `endings`, counted through all regions */
  ARRAY(struct region) regions;
  uint32_t longest;         /* region */
  uint8_t written_specials; /* in any region */
  bool has_barriers;

  /* The graph of one region. Item 0 of `dependences`, `reads` and `links` is none. */
  const struct region *region;
  uint32_t count;
  struct schedule_node *nodes;
  ARRAY(struct dependence) dependences;
  ARRAY(struct ending) endings;
  ARRAY(struct read) reads;
  ARRAY(struct link) links;
  uint32_t first_ending;
  bool has_groups, has_tuples;

  /* Its new order, so far. */
  uint16_t *order;
  uint32_t placed;
  int32_t live[PRESSURE_SETS], peak[PRESSURE_SETS];
};

#define for_each_in(edge, scheduler, node)                                                \
  for (const struct dependence *edge = (scheduler)->dependences.items + (node)->first_in; \
       (edge) != (scheduler)->dependences.items; (edge) = (scheduler)->dependences.items + (edge)->next_in)

#define for_each_out(edge, scheduler, node)                                                \
  for (const struct dependence *edge = (scheduler)->dependences.items + (node)->first_out; \
       (edge) != (scheduler)->dependences.items; (edge) = (scheduler)->dependences.items + (edge)->next_out)

#define for_each_read(item, scheduler, node)                                            \
  for (const struct read *item = (scheduler)->reads.items + (node)->first_read,         \
                         *item##_end = (scheduler)->reads.items + (node)[1].first_read; \
       (item) < item##_end; (item)++)

static inline const struct instruction *node_instruction(const struct scheduler *scheduler, unsigned node) {
  return &scheduler->code->instructions.items[scheduler->region->first + node];
}

/* Appends a node to the new order, and counts what is live after it. */
static inline void place_node(struct scheduler *scheduler, unsigned id) {
  const struct schedule_node *node = &scheduler->nodes[id];
  scheduler->order[scheduler->placed++] = (uint16_t)id;
  for_each_read (read, scheduler, node) {
    struct ending *ending = &scheduler->endings.items[read->ending];
    ending->readers ^= id;
    if (!--ending->reader_count) scheduler->live[ending->set] -= ending->size;
  }
  for (unsigned set = 0; set < PRESSURE_SETS; set++) {
    scheduler->live[set] += node->born[set];
    if (scheduler->live[set] > scheduler->peak[set]) scheduler->peak[set] = scheduler->live[set];
  }
}

/* regions.c: cuts the code into regions, and finds what is live in them. */
void find_regions(struct scheduler *scheduler);

/* graph.c: builds a region's graph, and starts an empty order. */
void build_graph(struct scheduler *scheduler, const struct region *region);

/* Each of these places all nodes but the last. The first two are in sink.c, and the third in latency.c. */
void order_for_pressure(struct scheduler *scheduler);
void order_by_groups(struct scheduler *scheduler);
void order_for_latency(struct scheduler *scheduler, const int32_t budget[PRESSURE_SETS]);
