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

/* The search for room takes so many nodes at a step. */
enum { STRETCH = 32 };

/* Hundreds of nodes may wait for the same few registers. Past this many refusals for each node, one that is refused
 * gives up the move. */
enum { REFUSALS_PER_NODE = 2 };

/* A priority in the high half, and a node in the low. */
typedef uint64_t queue_key;
#define NO_KEY UINT64_MAX

/* The least key goes first. Most nodes go right after they come, and those never enter the heap. */
struct queue {
  queue_key front; /* or NO_KEY */
  queue_key *heap; /* NO_KEY follows its last */
  size_t count;
};

#define PLACED UINT32_MAX

struct waiter {
  uint32_t deadline;
  uint32_t ready;                     /* when its inputs arrive, or PLACED */
  uint16_t first_parked, next_parked; /* the nodes to try again once this one is placed, and all before it */
  int16_t borrowed[PRESSURE_SETS];    /* what it took by going early */
};

/* The changes of STRETCH nodes: their sum, and the highest that it gets on the way. */
struct stretch {
  int32_t sum, highest;
  bool is_known;
};

/* More than `limit` registers were found to be live at the node `at`. */
struct crowd {
  uint32_t at;
  int32_t limit;
};

struct lister {
  struct scheduler *scheduler;
  const int32_t *budget;
  struct waiter *waiters;
  int16_t (*changes)[PRESSURE_SETS]; /* by node: to what is live, if the rest is placed in its given order */
  struct stretch (*stretches)[PRESSURE_SETS];
  struct queue pending;               /* by the time at which their inputs arrive */
  struct queue available[UNIT_LIMIT]; /* by deadline */
  uint32_t free_at[UNIT_LIMIT];
  uint32_t now;
  uint32_t cursor; /* the first node that is not placed */
  uint32_t refusals;
  struct crowd crowds[PRESSURE_SETS]; /* the last that stopped a long move */
  int32_t borrowed[PRESSURE_SETS];
};

/* Queues */

static struct queue start_queue(const struct scheduler *scheduler) {
  queue_key *heap = arena_raw(scheduler->arena, queue_key, min_u32(scheduler->count, WINDOW) + 2);
  *heap = NO_KEY;
  return (struct queue){NO_KEY, heap, 0};
}

static inline queue_key least_key(const struct queue *queue) {
  return queue->front < *queue->heap ? queue->front : *queue->heap;
}

static inline void enqueue(struct queue *queue, uint32_t priority, unsigned node) {
  queue_key key = (queue_key)priority << 32 | node, *heap = queue->heap;
  if (key < queue->front) {
    queue_key displaced = queue->front;
    queue->front = key;
    key = displaced;
    if (key == NO_KEY) return;
  }
  size_t at = queue->count++;
  heap[at + 1] = NO_KEY;
  for (; at && heap[(at - 1) / 2] > key; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
  heap[at] = key;
}

static inline unsigned dequeue(struct queue *queue) {
  queue_key *heap = queue->heap, first = queue->front;
  if (first < *heap) {
    queue->front = NO_KEY;
    return (uint16_t)first;
  }
  size_t count = --queue->count, at = 0;
  queue_key last = heap[count];
  first = *heap;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += heap[child + 1] < heap[child];
    if (heap[child] >= last) break;
    heap[at] = heap[child];
  }
  heap[at] = last;
  heap[count] = NO_KEY;
  return (uint16_t)first;
}

/* Time */

/* Returns whether the given order may stall. */
static bool find_deadlines(struct lister *lister) {
  const struct scheduler *scheduler = lister->scheduler;
  const struct schedule_node *nodes = scheduler->nodes;
  struct waiter *waiters = lister->waiters;
  uint32_t end = UINT32_MAX, time = end;
  bool may_stall = false;
  for (size_t id = scheduler->count; id--;) {
    const struct timing *timing = &nodes[id].timing;
    uint32_t on_time = time - timing->issue;
    time -= max_u32(timing->issue, timing->busy);
    uint32_t deadline = timing->issue ? min_u32(time, end - timing->latency) : end;
    for_each_out (edge, scheduler, &nodes[id]) deadline = min_u32(deadline, waiters[edge->to].deadline - edge->latency);
    may_stall |= deadline < on_time;
    waiters[id] = (struct waiter){.deadline = deadline, .first_parked = NO_NODE};
    memcpy(lister->changes[id], nodes[id].growth, sizeof nodes[id].growth);
  }
  return may_stall;
}

static void park(struct lister *lister, unsigned id, unsigned until) {
  lister->waiters[id].next_parked = lister->waiters[until].first_parked;
  lister->waiters[until].first_parked = (uint16_t)id;
}

static inline void make_available(struct lister *lister, unsigned id) {
  enqueue(&lister->available[lister->scheduler->nodes[id].timing.unit], lister->waiters[id].deadline, id);
}

/* For a node that waits for no other. */
static inline void offer(struct lister *lister, unsigned id) {
  if (unlikely(id > lister->cursor + WINDOW))
    park(lister, id, id - WINDOW);
  else if (lister->waiters[id].ready > lister->now)
    enqueue(&lister->pending, lister->waiters[id].ready, id);
  else
    make_available(lister, id);
}

/* Takes the node that goes next, after the wait for one. */
static unsigned choose(struct lister *lister) {
  for (;;) {
    uint32_t next_time;
    while ((next_time = (uint32_t)(least_key(&lister->pending) >> 32)) <= lister->now)
      make_available(lister, dequeue(&lister->pending));
    struct queue *best = lister->available;
    queue_key best_key = least_key(best);
    for (unsigned units = lister->scheduler->units & ~1U; units; units &= units - 1) {
      unsigned unit = trailing_zeros(units);
      queue_key key = least_key(&lister->available[unit]);
      if (key >= best_key) continue;
      if (lister->free_at[unit] > lister->now) {
        next_time = min_u32(next_time, lister->free_at[unit]);
      } else {
        best = &lister->available[unit];
        best_key = key;
      }
    }
    if (best_key != NO_KEY) return dequeue(best);
    dag_ensure(lister->scheduler, next_time != UINT32_MAX);
    lister->now = next_time;
  }
}

/* Registers */

static inline void add_change(const struct lister *lister, unsigned id, unsigned set, int change) {
  lister->changes[id][set] = (int16_t)(lister->changes[id][set] + change);
  lister->stretches[id / STRETCH][set].is_known = false;
}

static inline const struct stretch *stretch_from(const struct lister *lister, unsigned first, unsigned set) {
  struct stretch *stretch = &lister->stretches[first / STRETCH][set];
  if (likely(stretch->is_known)) return stretch;
  int32_t sum = 0, highest = INT32_MIN;
  for (size_t at = first, end = at + STRETCH; at < end; at++) {
    sum += lister->changes[at][set];
    if (sum > highest) highest = sum;
  }
  *stretch = (struct stretch){sum, highest, true};
  return stretch;
}

/* A walk over the nodes to come, in their given order. */
struct forecast {
  unsigned at;
  int32_t excess; /* of the live registers over those allowed, before `at` */
};

/* Goes on to `end`. Returns the last node after which there is an excess, or else `crowded`. */
static inline unsigned walk_to(const struct lister *lister, struct forecast *forecast, unsigned end, unsigned set,
                               unsigned crowded) {
  for (; forecast->at < end; forecast->at++) {
    forecast->excess += lister->changes[forecast->at][set];
    if (forecast->excess > 0) crowded = forecast->at;
  }
  return crowded;
}

/* The last node before `id` at which more than `limit` registers are live, or NO_NODE. */
static unsigned last_crowded(const struct lister *lister, unsigned id, unsigned set, int32_t limit) {
  struct forecast ahead = {lister->cursor, lister->scheduler->live[set] - limit}, crowded_stretch = {NO_NODE, 0};
  unsigned crowded = ahead.excess > 0 ? ahead.at : NO_NODE;
  crowded = walk_to(lister, &ahead, min_u32((uint32_t)align_up(ahead.at, STRETCH), id), set, crowded);
  for (; ahead.at + STRETCH <= id; ahead.at += STRETCH) {
    const struct stretch *stretch = stretch_from(lister, ahead.at, set);
    if (ahead.excess + stretch->highest > 0) crowded_stretch = ahead;
    ahead.excess += stretch->sum;
  }
  unsigned in_rest = walk_to(lister, &ahead, id, set, NO_NODE);
  if (in_rest != NO_NODE) return in_rest;
  if (crowded_stretch.at == NO_NODE) return crowded;
  return walk_to(lister, &crowded_stretch, crowded_stretch.at + STRETCH, set, crowded);
}

/* The same, or some such node: many long moves in a row meet the same one. */
static inline unsigned find_crowded(struct lister *lister, unsigned id, unsigned set, int32_t limit) {
  if (id - lister->cursor <= SHORT_MOVE) return last_crowded(lister, id, set, limit);
  struct crowd *known = &lister->crowds[set];
  if (known->at > lister->cursor && known->at < id && limit <= known->limit) return known->at;
  unsigned crowded = last_crowded(lister, id, set, limit);
  if (crowded != NO_NODE) *known = (struct crowd){crowded, limit};
  return crowded;
}

/* The most registers that may be live on a node's way up. */
static inline int32_t limit_for(const struct lister *lister, unsigned id, unsigned set) {
  const struct scheduler *scheduler = lister->scheduler;
  int32_t budget = lister->budget[set], peak = scheduler->region->peak[set];
  if (id - lister->cursor > SHORT_MOVE) return budget - scheduler->pipeline->reserve[set];
  /* What is spilled for the peak leaves room here too. */
  return peak > budget ? peak + scheduler->pipeline->overdraft[set] : budget;
}

/* A long move that fails is tried again once it has become short, as it may then take more. */
static void refuse(struct lister *lister, unsigned id, unsigned crowded) {
  unsigned latest = id - lister->cursor > SHORT_MOVE ? id - SHORT_MOVE - 1 : id - 1;
  bool gives_up = ++lister->refusals > WINDOW + REFUSALS_PER_NODE * lister->scheduler->placed;
  park(lister, id, gives_up ? latest : min_u32(crowded, latest));
}

/* For a node that would go early. Parks it if there is no room for that. */
static bool try_borrowing(struct lister *lister, unsigned id) {
  const struct scheduler *scheduler = lister->scheduler;
  const struct schedule_node *node = &scheduler->nodes[id];
  int growths[PRESSURE_SETS] = {node->growth[0], node->growth[1]};
  for_each_read (read, scheduler, node) {
    const struct ending *ending = &scheduler->endings.items[read->ending];
    if (ending->reader_count == 1) growths[ending->set] -= ending->size;
  }
  for (unsigned set = 0; set < PRESSURE_SETS; set++) {
    if (growths[set] <= 0) continue;
    int32_t limit = limit_for(lister, id, set) - growths[set];
    if (scheduler->region->peak[set] + lister->borrowed[set] <= limit) continue;
    unsigned crowded = find_crowded(lister, id, set, limit);
    if (crowded == NO_NODE) continue;
    refuse(lister, id, crowded);
    return false;
  }
  for (unsigned set = 0; set < PRESSURE_SETS; set++) {
    lister->waiters[id].borrowed[set] = (int16_t)(growths[set] > 0 ? growths[set] : 0);
    lister->borrowed[set] += lister->waiters[id].borrowed[set];
    if (node->growth[set]) add_change(lister, id, set, -node->growth[set]);
  }
  return true;
}

/* The order */

static void advance_cursor(struct lister *lister) {
  do {
    const struct waiter *passed = &lister->waiters[lister->cursor++];
    for (unsigned set = 0; set < PRESSURE_SETS; set++) lister->borrowed[set] -= passed->borrowed[set];
    for (unsigned id = passed->first_parked, next; unlikely(id != NO_NODE); id = next) {
      next = lister->waiters[id].next_parked;
      offer(lister, id);
    }
  } while (lister->waiters[lister->cursor].ready == PLACED);
}

static void issue(struct lister *lister, unsigned id) {
  struct scheduler *scheduler = lister->scheduler;
  struct schedule_node *nodes = scheduler->nodes, *node = &nodes[id];
  struct waiter *waiters = lister->waiters;
  for_each_read (read, scheduler, node) {
    const struct ending *ending = finish_read(scheduler, read);
    if (!ending->reader_count) add_change(lister, ending->last_reader, ending->set, ending->size);
  }
  append_node(scheduler, id);
  waiters[id].ready = PLACED;
  uint32_t start = lister->now;
  lister->free_at[node->timing.unit] = start + node->timing.busy;
  lister->now += node->timing.issue;
  for_each_out (edge, scheduler, node) {
    waiters[edge->to].ready = max_u32(waiters[edge->to].ready, start + edge->latency);
    if (!--nodes[edge->to].waiting) offer(lister, edge->to);
  }
  if (id == lister->cursor) advance_cursor(lister);
}

static void start_lists(struct lister *lister) {
  const struct scheduler *scheduler = lister->scheduler;
  lister->stretches = arena_zeroed(scheduler->arena, (scheduler->count / STRETCH + 1) * sizeof *lister->stretches);
  array_for_each (ending, &scheduler->endings) lister->changes[ending->last_reader][ending->set] -= ending->size;
  lister->pending = start_queue(scheduler);
  for (unsigned units = scheduler->units | 1; units; units &= units - 1)
    lister->available[trailing_zeros(units)] = start_queue(scheduler);
  scheduler->nodes[scheduler->count - 1].waiting++; /* it stays */
  for (unsigned id = 0; id < scheduler->count; id++)
    if (!scheduler->nodes[id].waiting) offer(lister, id);
}

void order_for_latency(struct scheduler *scheduler, const int32_t budget[PRESSURE_SETS]) {
  struct lister lister = {scheduler, budget, arena_raw(scheduler->arena, struct waiter, scheduler->count),
                          .changes = arena_allocate(scheduler->arena, scheduler->count * sizeof *lister.changes)};
  uint32_t count = scheduler->count - 1;
  if (!find_deadlines(&lister)) {
    for (uint32_t id = 0; id < count; id++) scheduler->order[id] = (uint16_t)id;
    scheduler->placed = count;
    memcpy(scheduler->peak, scheduler->region->peak, sizeof scheduler->peak);
    return;
  }
  start_lists(&lister);
  while (lister.cursor < count) {
    unsigned id = choose(&lister);
    if (id == lister.cursor || try_borrowing(&lister, id)) issue(&lister, id);
  }
}
