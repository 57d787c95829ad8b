/* Orders that are built on demand: an instruction is placed when a later one needs it, after all that it needs itself.
 *
 * For low pressure, the demands come from the instructions that take no new register, in their given order: a step of
 * an accumulation, or a store. So a load sinks to its first use, and one chain is finished before the next is begun.
 * Whatever then frees as many registers as it takes follows at once.
 *
 * Where the program asks for groups of instructions in some pattern, the demands come from that. */
#include "machine/schedule/state.h"

enum { OPEN_LIMIT = 16 };

enum progress { UNSEEN, WANTED, PLACED };

struct sinker {
  struct scheduler *scheduler;
  uint8_t *progress; /* by node */
  uint16_t *depths;  /* by node: the longest chain of values that leads to it */
  ARRAY(uint16_t) wanted, free;
  uint32_t open[OPEN_LIMIT]; /* the endings of the latest values that were made here and still have readers */
  uint32_t open_count;
  bool takes_free;
};

static struct sinker start_sinker(struct scheduler *scheduler, bool takes_free) {
  struct sinker sinker = {scheduler, arena_new(scheduler->arena, uint8_t, scheduler->count),
                          arena_new(scheduler->arena, uint16_t, scheduler->count), .takes_free = takes_free};
  sinker.progress[scheduler->count - 1] = PLACED;
  for (const struct dependence *edge = scheduler->dependences.items + 1; edge < array_end(&scheduler->dependences);
       edge++)
    if (edge->is_data)
      sinker.depths[edge->to] = (uint16_t)max_u32(sinker.depths[edge->to], sinker.depths[edge->from] + 1U);
  return sinker;
}

/* The registers that it would take, less those of the present values that it would free. */
static int growth_of(const struct sinker *sinker, unsigned id) {
  const struct scheduler *scheduler = sinker->scheduler;
  const struct schedule_node *node = &scheduler->nodes[id];
  int growth = node->growth[0] + node->growth[1];
  for_each_read (read, scheduler, node) {
    const struct ending *ending = &scheduler->endings.items[read->ending];
    bool is_present = ending->definer == NO_NODE || sinker->progress[ending->definer] == PLACED;
    if (ending->reader_count == 1 && is_present) growth -= ending->size;
  }
  return growth;
}

static void consider(struct sinker *sinker, unsigned id) {
  if (!sinker->takes_free || sinker->scheduler->nodes[id].waiting || sinker->progress[id] == PLACED) return;
  if (growth_of(sinker, id) <= 0) array_push(sinker->scheduler->arena, &sinker->free, (uint16_t)id);
}

static void note_open(struct sinker *sinker, uint32_t index) {
  struct ending *ending = &sinker->scheduler->endings.items[index];
  if (ending->was_opened || sinker->open_count == OPEN_LIMIT) return;
  ending->was_opened = true;
  sinker->open[sinker->open_count++] = index;
}

static void place_with_free_followers(struct sinker *sinker, unsigned first) {
  struct scheduler *scheduler = sinker->scheduler;
  array_push(scheduler->arena, &sinker->free, (uint16_t)first);
  while (sinker->free.count) {
    unsigned id = array_pop(&sinker->free);
    if (sinker->progress[id] == PLACED) continue;
    sinker->progress[id] = PLACED;
    const struct schedule_node *node = &scheduler->nodes[id];
    for_each_read (read, scheduler, node) finish_read(scheduler, read);
    append_node(scheduler, id);
    for_each_out (edge, scheduler, node)
      if (!--scheduler->nodes[edge->to].waiting) consider(sinker, edge->to);
    for_each_read (read, scheduler, node) {
      const struct ending *ending = &scheduler->endings.items[read->ending];
      if (ending->reader_count == 1) consider(sinker, ending->readers);
      if (ending->reader_count && ending->definer != NO_NODE) note_open(sinker, read->ending);
    }
  }
}

/* The deepest goes first, so that the results of the others need not wait for it in registers. */
static void want_predecessors(struct sinker *sinker, unsigned id) {
  const struct scheduler *scheduler = sinker->scheduler;
  uint32_t first = sinker->wanted.count;
  for_each_in (edge, scheduler, &scheduler->nodes[id])
    if (sinker->progress[edge->from] != PLACED) array_push(scheduler->arena, &sinker->wanted, edge->from);
  uint16_t *items = sinker->wanted.items, *top = &array_last(&sinker->wanted);
  for (uint16_t *item = items + first; item < top; item++) {
    bool is_deeper = sinker->depths[*item] > sinker->depths[*top];
    if (!is_deeper && (sinker->depths[*item] != sinker->depths[*top] || *item > *top)) continue;
    uint16_t other = *top;
    *top = *item;
    *item = other;
  }
}

static void demand(struct sinker *sinker, unsigned root) {
  array_push(sinker->scheduler->arena, &sinker->wanted, (uint16_t)root);
  while (sinker->wanted.count) {
    unsigned id = array_last(&sinker->wanted);
    if (sinker->progress[id] == UNSEEN && sinker->scheduler->nodes[id].waiting) {
      sinker->progress[id] = WANTED;
      want_predecessors(sinker, id);
    } else {
      sinker->wanted.count--;
      place_with_free_followers(sinker, id);
    }
  }
}

/* A store or a barrier would otherwise demand the loads before it, while their users are still to come. */
static bool waits_for_its_turn(const struct sinker *sinker, unsigned id) {
  for_each_in (edge, sinker->scheduler, &sinker->scheduler->nodes[id])
    if (!edge->is_data && sinker->progress[edge->from] != PLACED) return true;
  return false;
}

static bool feeds_another(const struct scheduler *scheduler, unsigned id) {
  for_each_out (edge, scheduler, &scheduler->nodes[id])
    if (edge->is_data && edge->to + 1U < scheduler->count) return true;
  return false;
}

static bool makes_demand(const struct sinker *sinker, unsigned id) {
  if (sinker->progress[id] == PLACED || !sinker->scheduler->nodes[id].timing.issue) return false;
  return growth_of(sinker, id) <= 0 && !waits_for_its_turn(sinker, id);
}

/* Lets the other readers of the values in use go next, so that those values die. Starting from the value with the
 * fewest holds the shorter side of a matrix product in registers, and streams the longer. */
static void close_values(struct sinker *sinker) {
  const struct scheduler *scheduler = sinker->scheduler;
  const struct ending *endings = scheduler->endings.items;
  while (sinker->open_count) {
    uint32_t *best = sinker->open, *end = sinker->open + sinker->open_count;
    for (uint32_t *index = best + 1; index < end; index++)
      if (endings[*index].reader_count < endings[*best].reader_count) best = index;
    uint32_t at = endings[*best].latest_read;
    memmove(best, best + 1, (size_t)(end - best - 1) * sizeof *best);
    sinker->open_count--;
    for (; at; at = scheduler->reads.items[at].previous)
      if (makes_demand(sinker, scheduler->reads.items[at].node)) demand(sinker, scheduler->reads.items[at].node);
  }
}

void order_for_pressure(struct scheduler *scheduler) {
  struct sinker sinker = start_sinker(scheduler, true);
  for (unsigned id = 0; id + 1 < scheduler->count; id++)
    if (!scheduler->nodes[id].first_in && growth_of(&sinker, id) <= 0) place_with_free_followers(&sinker, id);
  for (unsigned id = 0; id + 1 < scheduler->count; id++) {
    if (!makes_demand(&sinker, id)) continue;
    demand(&sinker, id);
    close_values(&sinker);
  }
  for (unsigned id = 0; id + 1 < scheduler->count; id++)
    if (sinker.progress[id] != PLACED && !feeds_another(scheduler, id)) demand(&sinker, id);
}

/* Groups */

enum { KIND_COUNT = 8 };

/* The first node before `end` of any of these kinds that is not placed yet, or NO_NODE. */
static unsigned next_of_kinds(const struct sinker *sinker, uint16_t cursors[KIND_COUNT], unsigned kinds, unsigned end) {
  unsigned first = NO_NODE;
  for (; kinds; kinds &= kinds - 1) {
    unsigned kind = trailing_zeros(kinds);
    uint16_t *at = &cursors[kind];
    while (*at < end && (sinker->scheduler->nodes[*at].timing.kind != 1U << kind || sinker->progress[*at] == PLACED))
      ++*at;
    if (*at < end) first = min_u32(first, *at);
  }
  return first;
}

static void demand_all_before(struct sinker *sinker, unsigned end) {
  for (unsigned id = 0; id < end; id++)
    if (sinker->progress[id] != PLACED) demand(sinker, id);
}

void order_by_sequence(struct scheduler *scheduler, const struct sequence *sequence) {
  struct sinker sinker = start_sinker(scheduler, false);
  uint16_t cursors[KIND_COUNT] = {0}, previous = NO_NODE;
  demand_all_before(&sinker, sequence->first);
  array_for_each (group, &sequence->groups) {
    const struct operand *operands = instruction_operands(scheduler->code, node_instruction(scheduler, *group));
    for (uint32_t left = operands[1].value; left; left--) {
      uint16_t member = (uint16_t)next_of_kinds(&sinker, cursors, operands[0].value & low_mask(KIND_COUNT), *group);
      if (member == NO_NODE) break;
      demand(&sinker, member);
      if (previous != NO_NODE) array_push(scheduler->arena, &scheduler->requests, (struct request){previous, member});
      previous = member;
    }
  }
  demand_all_before(&sinker, scheduler->count - 1);
}
