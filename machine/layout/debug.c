/* Follows variables through allocated code. A copy, spill or reload adds a place for a variable, a write takes one
 * away, and where paths meet a variable is wherever it is on all of them. */
#include "base/bitset.h"
#include "machine/layout/steps.h"

/* Past a limit of places at once, no more are noted. Each block keeps its own, so the limit falls from MOST_PLACES for
 * a function with so many blocks that they would take more than PLACE_BUDGET together. After ROUND_LIMIT rounds,
 * nothing is known round loops. */
enum { MOST_PLACES = 256, FEWEST_PLACES = 8, PLACE_BUDGET = 1 << 21, ROUND_LIMIT = 4 };

/* A place is one of these, or a register, or FIRST_SLOT plus a slot. */
enum { CONSTANT_PLACE, FIRST_SLOT = REGISTER_LIMIT };

/* Sorted by value, then by place. */
struct fact {
  uint32_t value, place;
};

struct flow {
  struct list entry;  /* in `stored` */
  uint32_t end_value; /* the first debug value after the block */
  bool is_reached, is_done, closes_cycle;
  bool is_current; /* its spans follow from its present entry, so later rounds skip it */
};

struct tracker {
  struct machine_code *code;
  struct flow *flows; /* by block */
  ARRAY(struct fact) stored;
  bool is_stale; /* a block that is done has lost a fact since */

  struct fact facts[MOST_PLACES];
  uint32_t shown_since[MOST_PLACES]; /* an instruction; NOT_SHOWN for all but one place of each value */
  uint32_t count, limit;
  struct register_set registers; /* at least those of the facts */
};

#define NOT_SHOWN UINT32_MAX

static bool precedes(struct fact a, struct fact b) {
  return a.value != b.value ? a.value < b.value : a.place < b.place;
}

static inline void close_span(struct tracker *tracker, uint32_t index, uint32_t end) {
  struct machine_code *code = tracker->code;
  struct fact fact = tracker->facts[index];
  if (tracker->shown_since[index] >= end) return;
  struct debug_span span = {tracker->shown_since[index], end, fact.value, code->debug_values.items[fact.value].place,
                            fact.place >= FIRST_SLOT};
  if (span.is_in_memory)
    span.place = slot_operand(fact.place - FIRST_SLOT);
  else if (fact.place != CONSTANT_PLACE)
    span.place = (struct operand){OPERAND_REGISTER, 0, (register_id)fact.place, span.place.value};
  array_push(code->arena, &code->debug_spans, span);
}

static void forget(struct tracker *tracker, uint32_t index, uint32_t at) {
  struct fact *facts = tracker->facts;
  close_span(tracker, index, at);
  if (tracker->shown_since[index] != NOT_SHOWN) {
    if (index + 1 < tracker->count && facts[index + 1].value == facts[index].value)
      tracker->shown_since[index + 1] = at;
    else if (index && facts[index - 1].value == facts[index].value)
      tracker->shown_since[index - 1] = at;
  }
  size_t rest = --tracker->count - index;
  memmove(facts + index, facts + index + 1, rest * sizeof *facts);
  memmove(tracker->shown_since + index, tracker->shown_since + index + 1, rest * sizeof *tracker->shown_since);
}

static void learn(struct tracker *tracker, struct fact fact, uint32_t at) {
  struct fact *facts = tracker->facts;
  if (tracker->count == tracker->limit) return;
  uint32_t index = tracker->count++;
  for (; index && precedes(fact, facts[index - 1]); index--) {
    facts[index] = facts[index - 1];
    tracker->shown_since[index] = tracker->shown_since[index - 1];
  }
  bool is_known = (index && facts[index - 1].value == fact.value) ||
                  (index + 1 < tracker->count && facts[index + 1].value == fact.value);
  facts[index] = fact;
  tracker->shown_since[index] = is_known ? NOT_SHOWN : at;
  if (fact.place < FIRST_SLOT) bitset_add(tracker->registers.words, fact.place);
}

static void overwrite(struct tracker *tracker, uint32_t place, uint32_t at) {
  if (place < FIRST_SLOT) {
    if (!bitset_has(tracker->registers.words, place)) return;
    bitset_remove(tracker->registers.words, place);
  }
  for (uint32_t i = tracker->count; i--;)
    if (tracker->facts[i].place == place) forget(tracker, i, at);
}

static bool replaces(const struct machine_debug_value *later, const struct machine_debug_value *earlier) {
  return later->variable == earlier->variable && (!later->bits || !earlier->bits ||
                                                  (later->bit_offset < earlier->bit_offset + earlier->bits &&
                                                   earlier->bit_offset < later->bit_offset + later->bits));
}

static void assign(struct tracker *tracker, uint32_t index) {
  const struct machine_debug_value *values = tracker->code->debug_values.items, *value = &values[index];
  if (!value->variable) return;
  for (uint32_t i = tracker->count; i--;)
    if (replaces(value, &values[tracker->facts[i].value])) forget(tracker, i, value->position);
  bool is_register = value->place.kind == OPERAND_REGISTER;
  if (is_register && value->place.value && tracker->code->target->classes[value->place.value].size > 1) return;
  if (value->place.kind)
    learn(tracker, (struct fact){index, is_register ? value->place.reg : CONSTANT_PLACE}, value->position);
  if (value->spilled_to) learn(tracker, (struct fact){index, FIRST_SLOT + value->spilled_to - 1}, value->position);
}

static uint32_t place_of(const struct operand *operand) {
  return operand->kind == OPERAND_SLOT ? FIRST_SLOT + operand->value : operand->reg;
}

static void follow_move(struct tracker *tracker, uint32_t to, uint32_t from, uint32_t at) {
  if (to == from) return;
  overwrite(tracker, to, at);
  if (from < FIRST_SLOT && !bitset_has(tracker->registers.words, from)) return;
  for (uint32_t i = 0; i < tracker->count; i++) {
    if (tracker->facts[i].place != from) continue;
    uint32_t count = tracker->count;
    learn(tracker, (struct fact){tracker->facts[i].value, to}, at);
    i += tracker->count - count;
  }
}

static void follow_clobbers(struct tracker *tracker, const struct register_set *clobbers, uint32_t at) {
  const struct machine_code *code = tracker->code;
  for (uint32_t i = tracker->count; i--;) {
    struct fact fact = tracker->facts[i];
    const struct operand *born = &code->debug_values.items[fact.value].place;
    if (fact.place == CONSTANT_PLACE || fact.place >= FIRST_SLOT) continue;
    if (bitset_has(clobbers->words, fact.place) || (born->value && code->target->classes[born->value].dies_in_calls))
      forget(tracker, i, at);
  }
}

static void follow_instruction(struct tracker *tracker, uint32_t index) {
  const struct machine_code *code = tracker->code;
  const struct instruction *instruction = &code->instructions.items[index];
  const struct operand *operands = instruction_operands(code, instruction);
  bool stores = instruction->opcode == M_SPILL;
  if (stores || instruction->opcode == M_RELOAD || instruction->opcode == M_COPY) {
    follow_move(tracker, place_of(&operands[stores]), place_of(&operands[!stores]), index + 1);
    return;
  }
  const struct site *site = instruction_site(code, instruction);
  if (site && site->clobbers) follow_clobbers(tracker, site->clobbers, index);
  register_id clobbered = opcode_info(code->target, instruction->opcode)->clobbers;
  if (clobbered) overwrite(tracker, clobbered, index + 1);
  for (unsigned i = 0; i < instruction->def_count; i++)
    if (operands[i].kind == OPERAND_REGISTER) overwrite(tracker, operands[i].reg, index + 1);
}

/* Keeps of a block's facts those that hold now. */
static void flow_into(struct tracker *tracker, struct flow *flow) {
  if (!flow->is_reached) {
    flow->is_reached = true;
    flow->entry = (struct list){tracker->stored.count, tracker->count};
    array_reserve(tracker->code->arena, &tracker->stored, tracker->count);
    memcpy(tracker->stored.items + flow->entry.first, tracker->facts, tracker->count * sizeof *tracker->facts);
    tracker->stored.count += tracker->count;
    return;
  }
  uint32_t kept = 0;
  for (uint32_t i = 0, j = 0; i < flow->entry.count; i++) {
    struct fact fact = tracker->stored.items[flow->entry.first + i];
    while (j < tracker->count && precedes(tracker->facts[j], fact)) j++;
    if (j < tracker->count && !precedes(fact, tracker->facts[j]))
      tracker->stored.items[flow->entry.first + kept++] = fact;
  }
  flow->closes_cycle |= flow->is_done;
  tracker->is_stale |= flow->is_done && kept < flow->entry.count;
  flow->is_current &= kept == flow->entry.count;
  flow->entry.count = kept;
}

/* Starts with the block's facts that are still in scope. */
static void enter_block(struct tracker *tracker, block_id id) {
  const struct machine_code *code = tracker->code;
  const struct machine_block *block = &code->blocks.items[id];
  const struct fact *fact = tracker->stored.items + tracker->flows[id].entry.first;
  uint32_t count = 0, previous = UINT32_MAX, first = block->first;
  block_id needed = block->splits_edge ? 0 : id;
  for (const struct fact *end = fact + tracker->flows[id].entry.count; fact != end; fact++) {
    if (code->debug_values.items[fact->value].last_block < needed) continue;
    tracker->facts[count] = *fact;
    tracker->shown_since[count++] = fact->value == previous ? NOT_SHOWN : first;
    previous = fact->value;
    if (fact->place < FIRST_SLOT) bitset_add(tracker->registers.words, fact->place);
  }
  tracker->count = count;
}

/* The spans from `first` on are the block's. They take the place of an earlier round's if they fit. */
static void give_spans(struct machine_code *code, struct machine_block *block, uint32_t first) {
  uint32_t count = code->debug_spans.count - first;
  if (count && count <= block->debug_spans.count) {
    struct debug_span *spans = code->debug_spans.items;
    memcpy(spans + block->debug_spans.first, spans + first, count * sizeof *spans);
    code->debug_spans.count = first;
    first = block->debug_spans.first;
  }
  block->debug_spans = (struct list){first, count};
}

/* `next_value` is the first debug value that is not in an earlier block. */
static void follow_block(struct tracker *tracker, block_id id, uint32_t *next_value) {
  struct machine_code *code = tracker->code;
  struct machine_block *block = &code->blocks.items[id];
  struct flow *flow = &tracker->flows[id];
  flow->is_done = flow->is_reached = true;
  if (flow->is_current) {
    *next_value = flow->end_value;
    return;
  }
  uint32_t first_span = code->debug_spans.count;
  enter_block(tracker, id);
  for (uint32_t i = block->first; i < block->end; i++) {
    for (; !block->splits_edge && *next_value < code->debug_values.count &&
           code->debug_values.items[*next_value].position <= i;
         ++*next_value)
      assign(tracker, *next_value);
    if (tracker->count) follow_instruction(tracker, i);
  }
  flow->end_value = *next_value;
  flow->is_current = true;
  for (uint32_t i = 0; i < tracker->count; i++) close_span(tracker, i, block->end);
  give_spans(code, block, first_span);
  for_each_edge (edge, block) flow_into(tracker, &tracker->flows[code->edges.items[edge].to]);
}

static void follow_all(struct tracker *tracker) {
  struct machine_code *code = tracker->code;
  uint32_t next_value = 0;
  tracker->is_stale = false;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) tracker->flows[id].is_done = false;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    if (code->blocks.items[id].splits_edge) continue;
    follow_block(tracker, id, &next_value);
    for_each_edge (edge, &code->blocks.items[id]) {
      block_id to = code->edges.items[edge].to;
      if (code->blocks.items[to].splits_edge) follow_block(tracker, to, &next_value);
    }
  }
}

void track_debug_values(struct machine_code *code) {
  struct tracker *tracker = arena_new(code->arena, struct tracker, 1);
  tracker->code = code;
  tracker->limit = min_u32(max_u32(PLACE_BUDGET / code->blocks.count, FEWEST_PLACES), MOST_PLACES);
  tracker->flows = arena_new(code->arena, struct flow, code->blocks.count);
  array_expect(code->arena, &tracker->stored, 8 * (size_t)code->blocks.count);
  array_expect(code->arena, &code->debug_spans, code->debug_values.count + 8 * (size_t)code->blocks.count);
  for (unsigned round = 0; round < ROUND_LIMIT; round++) {
    follow_all(tracker);
    if (!tracker->is_stale) return;
  }
  for (struct flow *flow = tracker->flows; flow < tracker->flows + code->blocks.count; flow++) {
    if (!flow->closes_cycle) continue;
    flow->entry.count = 0;
    flow->is_current = false;
  }
  follow_all(tracker);
}
