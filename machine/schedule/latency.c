/* A list scheduler that hides latencies within a budget of registers.
 *
 * Each instruction has a deadline: its time in the given order, or earlier if its result would otherwise be late. Of
 * those that could start now, the one with the earliest deadline goes. So a load rises as far as its latency calls for,
 * and later work fills what would be a stall.
 *
 * The first instruction that is not placed yet may always go. Another one may go only if the registers that it takes
 * are free all the way to its given place, so the given order always remains as a way to finish within the budget. */
#include "machine/schedule/state.h"

/* In instructions: the longest move, and the longest that may use the pipeline's reserve. */
enum { WINDOW = 768, SHORT_MOVE = 48 };

/* Of keys that have a node in their low bits; the least is first. */
struct heap {
  uint64_t *keys;
  uint32_t count;
};

struct waiter {
  uint32_t deadline, ready;
  uint16_t first_parked, next_parked; /* the nodes to try again once this one is placed, and all before it */
  int16_t changes[PRESSURE_SETS];     /* to what is live, if it is placed in its given order */
  int16_t borrowed[PRESSURE_SETS];    /* what it took by going early */
  bool is_placed;
};

struct lister {
  struct scheduler *scheduler;
  const int32_t *budget;
  struct waiter *waiters;
  struct heap pending;               /* by the time at which their inputs arrive */
  struct heap available[UNIT_LIMIT]; /* by deadline */
  uint32_t free_at[UNIT_LIMIT];
  uint32_t now;
  uint32_t cursor; /* the first node that is not placed */
  int32_t borrowed[PRESSURE_SETS];
};

static inline void heap_push(struct heap *heap, uint32_t priority, unsigned node) {
  uint64_t key = (uint64_t)priority << 32 | node;
  size_t at = heap->count++;
  for (; at && heap->keys[(at - 1) / 2] > key; at = (at - 1) / 2) heap->keys[at] = heap->keys[(at - 1) / 2];
  heap->keys[at] = key;
}

static inline unsigned heap_pop(struct heap *heap) {
  uint64_t *keys = heap->keys, first = keys[0], last = keys[--heap->count];
  size_t at = 0;
  for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
    child += keys[child + 1] < keys[child];
    if (keys[child] >= last) break;
    keys[at] = keys[child];
  }
  keys[at] = last;
  return (uint16_t)first;
}

static inline uint32_t heap_least(const struct heap *heap) { return (uint32_t)(heap->keys[0] >> 32); }

static void find_deadlines(struct lister *lister) {
  const struct scheduler *scheduler = lister->scheduler;
  uint32_t end = UINT32_MAX, time = end;
  for (unsigned id = scheduler->count; id--;) {
    const struct schedule_node *node = &scheduler->nodes[id];
    time -= max_u32(node->timing.issue, node->timing.busy);
    uint32_t deadline = node->timing.issue ? min_u32(time, end - node->timing.latency) : end;
    for_each_out (edge, scheduler, node)
      deadline = min_u32(deadline, lister->waiters[edge->to].deadline - edge->latency);
    lister->waiters[id] =
        (struct waiter){.deadline = deadline, .first_parked = NO_NODE, .changes = {node->born[0], node->born[1]}};
  }
  array_for_each (ending, &scheduler->endings)
    lister->waiters[ending->last_reader].changes[ending->set] -= ending->size;
}

static void make_heaps(struct lister *lister) {
  const struct scheduler *scheduler = lister->scheduler;
  uint32_t counts[UNIT_LIMIT] = {0};
  for (unsigned id = 0; id < scheduler->count; id++) counts[scheduler->nodes[id].timing.unit]++;
  uint64_t *keys = lister->pending.keys = arena_raw(scheduler->arena, uint64_t, 2 * (size_t)scheduler->count);
  keys += scheduler->count;
  for (unsigned unit = 0; unit < UNIT_LIMIT; keys += counts[unit++]) lister->available[unit].keys = keys;
}

static void park(struct lister *lister, unsigned id, unsigned until) {
  lister->waiters[id].next_parked = lister->waiters[until].first_parked;
  lister->waiters[until].first_parked = (uint16_t)id;
}

static inline void make_available(struct lister *lister, unsigned id) {
  heap_push(&lister->available[lister->scheduler->nodes[id].timing.unit], lister->waiters[id].deadline, id);
}

/* For a node that waits for no other. */
static inline void offer(struct lister *lister, unsigned id) {
  if (unlikely(id > lister->cursor + WINDOW))
    park(lister, id, id - WINDOW);
  else if (lister->waiters[id].ready > lister->now)
    heap_push(&lister->pending, lister->waiters[id].ready, id);
  else
    make_available(lister, id);
}

/* Takes the node that goes next, after the wait for one. */
static unsigned choose(struct lister *lister) {
  for (;;) {
    while (lister->pending.count && heap_least(&lister->pending) <= lister->now)
      make_available(lister, heap_pop(&lister->pending));
    uint32_t next_time = lister->pending.count ? heap_least(&lister->pending) : UINT32_MAX;
    struct heap *best = NULL;
    for (unsigned unit = 0; unit < UNIT_LIMIT; unit++) {
      struct heap *heap = &lister->available[unit];
      if (!heap->count) continue;
      if (lister->free_at[unit] > lister->now)
        next_time = min_u32(next_time, lister->free_at[unit]);
      else if (!best || heap->keys[0] < best->keys[0])
        best = heap;
    }
    if (best) return heap_pop(best);
    dag_ensure(lister->scheduler, next_time != UINT32_MAX);
    lister->now = next_time;
  }
}

/* The last node before which there is no room for `growth` more registers, or NO_NODE. */
static unsigned last_crowded(const struct lister *lister, unsigned id, unsigned set, int growth) {
  const struct scheduler *scheduler = lister->scheduler;
  int32_t limit = lister->budget[set];
  if (id - lister->cursor > SHORT_MOVE)
    limit -= scheduler->pipeline->reserve[set];
  else if (scheduler->region->peak[set] > limit)
    limit = scheduler->region->peak[set]; /* what is spilled for the peak leaves room here too */
  limit -= growth;
  if (scheduler->region->peak[set] + lister->borrowed[set] <= limit) return NO_NODE;
  int32_t live = scheduler->live[set];
  unsigned crowded = live > limit ? lister->cursor : NO_NODE;
  for (unsigned at = lister->cursor; at < id; at++) {
    live += lister->waiters[at].changes[set];
    crowded = live > limit ? at : crowded;
  }
  return crowded;
}

/* For a node that would go early. Parks it if there is no room for that. */
static bool try_borrowing(struct lister *lister, unsigned id) {
  const struct scheduler *scheduler = lister->scheduler;
  const struct schedule_node *node = &scheduler->nodes[id];
  int growths[PRESSURE_SETS] = {node->born[0], node->born[1]};
  for_each_read (read, scheduler, node) {
    const struct ending *ending = &scheduler->endings.items[read->ending];
    if (ending->reader_count == 1) growths[ending->set] -= ending->size;
  }
  for (unsigned set = 0; set < PRESSURE_SETS; set++) {
    unsigned crowded = growths[set] > 0 ? last_crowded(lister, id, set, growths[set]) : NO_NODE;
    if (crowded == NO_NODE) continue;
    park(lister, id, crowded);
    return false;
  }
  for (unsigned set = 0; set < PRESSURE_SETS; set++) {
    lister->waiters[id].borrowed[set] = (int16_t)(growths[set] > 0 ? growths[set] : 0);
    lister->borrowed[set] += lister->waiters[id].borrowed[set];
  }
  return true;
}

static void advance_cursor(struct lister *lister) {
  while (lister->waiters[lister->cursor].is_placed) {
    const struct waiter *passed = &lister->waiters[lister->cursor++];
    for (unsigned set = 0; set < PRESSURE_SETS; set++) lister->borrowed[set] -= passed->borrowed[set];
    for (unsigned id = passed->first_parked, next; id != NO_NODE; id = next) {
      next = lister->waiters[id].next_parked;
      offer(lister, id);
    }
  }
}

static void issue(struct lister *lister, unsigned id) {
  struct scheduler *scheduler = lister->scheduler;
  const struct schedule_node *node = &scheduler->nodes[id];
  struct waiter *waiter = &lister->waiters[id];
  place_node(scheduler, id);
  waiter->is_placed = true;
  for (unsigned set = 0; set < PRESSURE_SETS; set++) waiter->changes[set] -= node->born[set];
  for_each_read (read, scheduler, node) {
    const struct ending *ending = &scheduler->endings.items[read->ending];
    if (!ending->reader_count) lister->waiters[ending->last_reader].changes[ending->set] += ending->size;
  }
  uint32_t start = lister->now;
  if (node->timing.unit) lister->free_at[node->timing.unit] = start + node->timing.busy;
  lister->now += node->timing.issue;
  for_each_out (edge, scheduler, node) {
    struct waiter *next = &lister->waiters[edge->to];
    next->ready = max_u32(next->ready, start + edge->latency);
    if (!--scheduler->nodes[edge->to].waiting && edge->to + 1U < scheduler->count) offer(lister, edge->to);
  }
  advance_cursor(lister);
}

void order_for_latency(struct scheduler *scheduler, const int32_t budget[PRESSURE_SETS]) {
  struct lister lister = {scheduler, budget, arena_raw(scheduler->arena, struct waiter, scheduler->count), .now = 0};
  find_deadlines(&lister);
  make_heaps(&lister);
  for (unsigned id = 0; id + 1 < scheduler->count; id++)
    if (!scheduler->nodes[id].waiting) offer(&lister, id);
  while (scheduler->placed + 1 < scheduler->count) {
    unsigned id = choose(&lister);
    if (id == lister.cursor || try_borrowing(&lister, id)) issue(&lister, id);
  }
}
