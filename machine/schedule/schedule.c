#include "machine/schedule/check.h"
#include "machine/schedule/state.h"

static bool is_worth_ordering(const struct scheduler *scheduler, const struct region *region) {
  return region->end - region->first >= scheduler->pipeline->shortest;
}

/* Making a tuple costs nothing in itself, so the orders do that early. But it holds registers for the parts that are
 * undefined or live on, and waits for those that need a copy. */
static void delay_tuples(const struct scheduler *scheduler) {
  bool *is_waiting = arena_new(scheduler->arena, bool, scheduler->count);
  uint16_t *out = scheduler->order;
  uint32_t waiting = 0;
  for (uint32_t i = 0; i < scheduler->placed; i++) {
    uint16_t id = scheduler->order[i];
    for (uint32_t at = waiting ? scheduler->nodes[id].first_in : 0; at; at = scheduler->dependences.items[at].next_in) {
      uint16_t from = scheduler->dependences.items[at].from;
      if (!is_waiting[from]) continue;
      is_waiting[from] = false;
      waiting--;
      *out++ = from;
    }
    is_waiting[id] = node_instruction(scheduler, id)->opcode == M_COLLECT;
    if (is_waiting[id])
      waiting++;
    else
      *out++ = id;
  }
  for (uint16_t id = 0; waiting; waiting -= is_waiting[id++])
    if (is_waiting[id]) *out++ = id;
}

static void adopt_order(struct scheduler *scheduler, struct region *region) {
  struct machine_code *code = scheduler->code;
  struct instruction *instructions = code->instructions.items + region->first;
  const struct instruction *old = arena_copy(scheduler->arena, instructions, scheduler->count * sizeof *old);
  dag_ensure(code, scheduler->placed + 1 == scheduler->count);
  if (code->function->options->verify)
    check_schedule(code, scheduler->pipeline, old, scheduler->order, scheduler->placed,
                   region->kept_specials != UINT8_MAX);
  for (uint32_t i = 0; i < scheduler->placed; i++) instructions[i] = old[scheduler->order[i]];
  memcpy(region->peak, scheduler->peak, sizeof region->peak);
  if (unlikely(region->requests.count)) renumber_requests(scheduler, region);
}

static int32_t excess_over(const int32_t peak[PRESSURE_SETS], const int32_t goal[PRESSURE_SETS]) {
  int32_t excess = 0;
  for (unsigned set = 0; set < PRESSURE_SETS; set++) excess += peak[set] > goal[set] ? peak[set] - goal[set] : 0;
  return excess;
}

static int32_t room_for(const struct scheduler *scheduler, unsigned set, int32_t needed) {
  return (int32_t)scheduler->pipeline->room(scheduler->code, set, (uint32_t)needed);
}

/* Reorders a region that needs more registers than the `goal`, which then rises to what the region still needs. */
static void relieve(struct scheduler *scheduler, struct region *region, int32_t goal[PRESSURE_SETS]) {
  int32_t excess = excess_over(region->peak, goal);
  if (!excess) return;
  if (is_worth_ordering(scheduler, region) && !region->has_groups && excess_over(region->live_in, goal) < excess) {
    build_graph(scheduler, region, ALL_READS);
    struct arena_mark mark = arena_mark(scheduler->arena);
    order_for_pressure(scheduler);
    if (excess_over(scheduler->peak, goal) < excess) adopt_order(scheduler, region);
    arena_rewind(scheduler->arena, mark);
  }
  for (unsigned set = 0; set < PRESSURE_SETS; set++)
    if (region->peak[set] > goal[set]) goal[set] = room_for(scheduler, set, region->peak[set]);
}

/* The fullest region goes first, as the others need not do better than it can. */
static void lower_pressure(struct scheduler *scheduler) {
  int32_t goal[PRESSURE_SETS];
  for (unsigned set = 0; set < PRESSURE_SETS; set++) goal[set] = room_for(scheduler, set, 0);
  struct region *fullest = scheduler->regions.items;
  array_for_each (region, &scheduler->regions)
    if (excess_over(region->peak, goal) > excess_over(fullest->peak, goal)) fullest = region;
  relieve(scheduler, fullest, goal);
  array_for_each (region, &scheduler->regions)
    if (region != fullest) relieve(scheduler, region, goal);
}

static int32_t highest_peak(const struct scheduler *scheduler, unsigned set) {
  int32_t peak = 0;
  array_for_each (region, &scheduler->regions)
    if (region->peak[set] > peak) peak = region->peak[set];
  return peak;
}

static int32_t budget_of(const struct scheduler *scheduler, unsigned set) {
  const struct pipeline *pipeline = scheduler->pipeline;
  int32_t needed = highest_peak(scheduler, set);
  if (pipeline->slack) needed += (int32_t)pipeline->slack(scheduler->code, set, (uint32_t)needed);
  return room_for(scheduler, set, needed);
}

static void hide_latencies(struct scheduler *scheduler) {
  int32_t budget[PRESSURE_SETS];
  for (unsigned set = 0; set < PRESSURE_SETS; set++) budget[set] = budget_of(scheduler, set);
  array_for_each (region, &scheduler->regions) {
    if (!is_worth_ordering(scheduler, region)) continue;
    build_graph(scheduler, region, SHARED_READS);
    if (unlikely(scheduler->spread != NO_NODE)) pace_spread(scheduler);
    struct arena_mark mark = arena_mark(scheduler->arena);
    order_for_latency(scheduler, budget);
    if (scheduler->has_tuples) delay_tuples(scheduler);
    adopt_order(scheduler, region);
    arena_rewind(scheduler->arena, mark);
  }
}

/* Returns false if there is nothing to order. */
static bool start_at_low_pressure(struct scheduler *scheduler, struct machine_code *code,
                                  const struct pipeline *pipeline) {
  *scheduler = (struct scheduler){code, pipeline, code->arena->scratch, .first_ending = 1};
  find_regions(scheduler);
  if (!scheduler->regions.count) return false;
  size_t longest = scheduler->longest;
  scheduler->nodes = arena_raw(scheduler->arena, struct schedule_node, longest + 1);
  scheduler->order = arena_raw(scheduler->arena, uint16_t, longest);
  array_reserve(scheduler->arena, &scheduler->dependences, 3 * longest);
  array_reserve(scheduler->arena, &scheduler->endings, longest);
  array_reserve(scheduler->arena, &scheduler->reads, 2 * longest);
  array_reserve(scheduler->arena, &scheduler->links, longest);
  array_for_each (region, &scheduler->regions) {
    if (likely(!region->has_groups)) continue;
    order_by_groups(scheduler, region);
    adopt_order(scheduler, region);
  }
  lower_pressure(scheduler);
  return true;
}

uint32_t schedule_code(struct machine_code *code, const struct pipeline *pipeline) {
  enum { LAST_SET = PRESSURE_SETS - 1 };
  struct scheduler scheduler;
  if (!start_at_low_pressure(&scheduler, code, pipeline)) return 0;
  if (pipeline->economize && pipeline->economize(code, (uint32_t)highest_peak(&scheduler, LAST_SET)))
    start_at_low_pressure(&scheduler, code, pipeline);
  hide_latencies(&scheduler);
  return (uint32_t)highest_peak(&scheduler, LAST_SET);
}
