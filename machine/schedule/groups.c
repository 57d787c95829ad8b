/* The orders that a program asks for. Groups become dependences, and an even spread becomes a busy unit, so the list
 * scheduler still hides what latencies it can around them. */
#include "machine/schedule/state.h"

/* Each costs a pass over the region. Any further ones join the last. */
enum { SEQUENCE_LIMIT = 8 };

static const struct operand *hint_operands(const struct scheduler *scheduler, unsigned node) {
  return instruction_operands(scheduler->code, node_instruction(scheduler, node));
}

/* Returns how many there are. One whose first group has candidates after the groups before it is for that code only.
 * Any other shares the code of the sequence before it. */
static unsigned find_sequences(const struct scheduler *scheduler, struct sequence sequences[SEQUENCE_LIMIT]) {
  unsigned count = 0, recent_kinds = 0;
  uint16_t recent = 0;
  for (uint16_t id = 0; id + 1U < scheduler->count; id++) {
    recent_kinds |= scheduler->nodes[id].timing.kind;
    if (scheduler->nodes[id].timing.role != ROLE_GROUP) continue;
    const struct operand *operands = hint_operands(scheduler, id);
    unsigned index = 0;
    while (index < count && index + 1 < SEQUENCE_LIMIT && sequences[index].id != operands[2].value) index++;
    if (index == count) {
      bool has_own_code = !count || recent_kinds & operands[0].value;
      sequences[count++] =
          (struct sequence){operands[2].value, .first = has_own_code ? recent : sequences[index - 1].first};
    }
    array_push(scheduler->arena, &sequences[index].groups, id);
    recent = id + 1;
    recent_kinds = 0;
  }
  return count;
}

/* Each sequence's links hold in an order that keeps those before it, so together they never form a cycle. */
void order_by_groups(struct scheduler *scheduler, struct region *region) {
  struct sequence sequences[SEQUENCE_LIMIT];
  region->requests = (struct list){scheduler->requests.count, 0};
  build_graph(scheduler, region, ALL_READS);
  unsigned count = find_sequences(scheduler, sequences);
  for (unsigned i = 0; i < count; i++) {
    if (i) build_graph(scheduler, region, ALL_READS);
    order_by_sequence(scheduler, &sequences[i]);
    region->requests.count = scheduler->requests.count - region->requests.first;
  }
}

void renumber_requests(const struct scheduler *scheduler, const struct region *region) {
  uint16_t *places = arena_raw(scheduler->arena, uint16_t, scheduler->placed);
  for (uint16_t place = 0; place < scheduler->placed; place++) places[scheduler->order[place]] = place;
  for (uint32_t i = 0; i < region->requests.count; i++) {
    struct request *request = &scheduler->requests.items[region->requests.first + i];
    *request = (struct request){places[request->from], places[request->to]};
  }
}

/* How long the nodes of these kinds take, one after another. */
static uint32_t time_of_kinds(const struct scheduler *scheduler, unsigned kinds) {
  uint32_t time = 0, previous = NO_NODE;
  for (unsigned id = 0; id + 1 < scheduler->count; id++) {
    const struct schedule_node *node = &scheduler->nodes[id];
    if (!(node->timing.kind & kinds)) continue;
    uint32_t step = max_u32(node->timing.issue, node->timing.busy);
    for_each_in (edge, scheduler, node)
      if (edge->from == previous) step = max_u32(step, edge->latency);
    time += step;
    previous = id;
  }
  return time;
}

void pace_spread(struct scheduler *scheduler) {
  const struct operand *operands = hint_operands(scheduler, scheduler->spread);
  struct schedule_node *end = scheduler->nodes + scheduler->count - 1;
  uint32_t time = time_of_kinds(scheduler, operands[0].value), count = 0;
  for (const struct schedule_node *node = scheduler->nodes; node < end; node++)
    count += (node->timing.kind & operands[1].value) != 0;
  if (!time || !count) return;
  for (struct schedule_node *node = scheduler->nodes; node < end; node++) {
    if (!(node->timing.kind & operands[1].value)) continue;
    node->timing.unit = SPREAD_UNIT;
    node->timing.busy = (uint8_t)min_u32(max_u32(time / count, node->timing.busy), UINT8_MAX);
  }
  scheduler->units |= 1U << SPREAD_UNIT;
}
