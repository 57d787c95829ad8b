/* Follows variables through allocated code. A copy, spill or reload adds a place for a variable, a write takes one
 * away, and where paths meet a variable is wherever it is on all of them. */
#include "base/bitset.h"
#include "machine/layout/steps.h"

/* Past a limit of places at once, no more are noted. Each block keeps its own, so the limit falls from MOST_PLACES for
 * a function with so many blocks that they would take more than PLACE_BUDGET together. After ROUND_LIMIT rounds,
 * nothing is known round loops. */
enum { MOST_PLACES = 256, FEWEST_PLACES = 8, PLACE_BUDGET = 1 << 21, ROUND_LIMIT = 4 };

/* A debug value in the high half and a place in the low, so that they sort by value, and then by place. */
typedef uint64_t fact;

static inline fact make_fact(uint32_t value, place_id place) { return (fact)value << 32 | place; }
static inline uint32_t value_in(fact known) { return (uint32_t)(known >> 32); }
static inline place_id place_in(fact known) { return (place_id)known; }

struct flow {
  struct list entry;  /* in `stored` */
  uint32_t end_value; /* the first debug value after the block */
  bool is_reached, is_done, closes_cycle;
  bool is_current; /* its spans follow from its present entry, so later rounds skip it */
};

/* A fact that holds now. */
struct holding {
  fact fact;
  uint32_t variable;
  uint32_t shown_since; /* an instruction; NOT_SHOWN for all but one place of each value */
};

#define NOT_SHOWN UINT32_MAX

struct tracker {
  struct machine_code *code;
  struct flow *flows; /* by block */
  ARRAY(fact) stored;
  bool is_stale; /* a block that is done has lost a fact since */

  uint64_t places, variables; /* of the holdings, and perhaps more: a bit for each, modulo 64 */
  uint32_t count, limit;
  struct holding holdings[MOST_PLACES]; /* sorted */
};

static inline uint64_t filter_bit(uint32_t number) { return 1ULL << number % 64; }

/* There must be room for one. No branch could learn which are shown. */
static inline struct debug_span *put_span(struct debug_span *span, const struct holding *holding, uint32_t end) {
  *span = (struct debug_span){holding->shown_since, end, value_in(holding->fact), place_in(holding->fact)};
  return span + (holding->shown_since < end);
}

static inline void close_spans(const struct tracker *tracker, const struct holding *first, uint32_t count,
                               uint32_t end) {
  struct machine_code *code = tracker->code;
  array_reserve(code->arena, &code->debug_spans, count);
  struct debug_span *span = array_end(&code->debug_spans);
  for (uint32_t i = 0; i < count; i++) span = put_span(span, &first[i], end);
  code->debug_spans.count = (uint32_t)(span - code->debug_spans.items);
}

static void forget(struct tracker *tracker, uint32_t index, uint32_t at) {
  struct holding *lost = &tracker->holdings[index], *last = &tracker->holdings[--tracker->count];
  close_spans(tracker, lost, 1, at);
  if (lost->shown_since != NOT_SHOWN) {
    if (lost < last && value_in(lost[1].fact) == value_in(lost->fact))
      lost[1].shown_since = at;
    else if (index && value_in(lost[-1].fact) == value_in(lost->fact))
      lost[-1].shown_since = at;
  }
  memmove(lost, lost + 1, (size_t)(last - lost) * sizeof *lost);
}

static void learn(struct tracker *tracker, fact known, uint32_t variable, uint32_t at) {
  if (tracker->count == tracker->limit) return;
  struct holding *first = tracker->holdings, *last = first + tracker->count++, *place = last;
  for (; place > first && known < place[-1].fact; place--) place[0] = place[-1];
  bool is_shown = (place > first && value_in(place[-1].fact) == value_in(known)) ||
                  (place < last && value_in(place[1].fact) == value_in(known));
  *place = (struct holding){known, variable, is_shown ? NOT_SHOWN : at};
  tracker->places |= filter_bit(place_in(known));
  tracker->variables |= filter_bit(variable);
}

static void overwrite(struct tracker *tracker, place_id place, uint32_t at) {
  if (!(tracker->places & filter_bit(place))) return;
  uint64_t places = 0;
  for (uint32_t i = tracker->count; i--;) {
    place_id other = place_in(tracker->holdings[i].fact);
    if (other == place)
      forget(tracker, i, at);
    else
      places |= filter_bit(other);
  }
  tracker->places = places;
}

/* Of two values of one variable. */
static bool replaces(const struct machine_debug_value *later, const struct machine_debug_value *earlier) {
  return !later->bits || !earlier->bits ||
         (later->bit_offset < earlier->bit_offset + earlier->bits &&
          earlier->bit_offset < later->bit_offset + later->bits);
}

static void assign(struct tracker *tracker, uint32_t index) {
  const struct machine_debug_value *values = tracker->code->debug_values.items, *value = &values[index];
  uint32_t variable = value->variable, at = value->position;
  if (!variable) return;
  for (uint32_t i = tracker->variables & filter_bit(variable) ? tracker->count : 0; i--;)
    if (tracker->holdings[i].variable == variable && replaces(value, &values[value_in(tracker->holdings[i].fact)]))
      forget(tracker, i, at);
  bool is_register = value->place.kind == OPERAND_REGISTER;
  if (is_register && value->place.value && tracker->code->target->classes[value->place.value].size > 1) return;
  if (value->place.kind)
    learn(tracker, make_fact(index, is_register ? value->place.reg : CONSTANT_PLACE), variable, at);
  if (value->spilled_to) learn(tracker, make_fact(index, FIRST_SLOT_PLACE + value->spilled_to - 1), variable, at);
}

static place_id place_of(const struct operand *operand) {
  return operand->kind == OPERAND_SLOT ? FIRST_SLOT_PLACE + operand->value : operand->reg;
}

static void follow_move(struct tracker *tracker, place_id to, place_id from, uint32_t at) {
  if (to == from) return;
  overwrite(tracker, to, at);
  if (!(tracker->places & filter_bit(from))) return;
  for (uint32_t i = 0; i < tracker->count; i++) {
    const struct holding *source = &tracker->holdings[i];
    if (place_in(source->fact) != from) continue;
    uint32_t count = tracker->count;
    learn(tracker, make_fact(value_in(source->fact), to), source->variable, at);
    i += tracker->count - count;
  }
}

static void follow_clobbers(struct tracker *tracker, const struct register_set *clobbers, uint32_t at) {
  const struct machine_code *code = tracker->code;
  for (uint32_t i = tracker->count; i--;) {
    fact known = tracker->holdings[i].fact;
    if (place_in(known) == CONSTANT_PLACE || place_in(known) >= FIRST_SLOT_PLACE) continue;
    const struct operand *born = &code->debug_values.items[value_in(known)].place;
    if (bitset_has(clobbers->words, place_in(known)) ||
        (born->value && code->target->classes[born->value].dies_in_calls))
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
  const struct holding *holding = tracker->holdings, *end = holding + tracker->count;
  if (!flow->is_reached) {
    flow->is_reached = true;
    flow->entry = (struct list){tracker->stored.count, tracker->count};
    array_reserve(tracker->code->arena->scratch, &tracker->stored, tracker->count);
    for (fact *next = array_end(&tracker->stored); holding != end; holding++) *next++ = holding->fact;
    tracker->stored.count += tracker->count;
    return;
  }
  fact *first = tracker->stored.items + flow->entry.first, *out = first;
  for (const fact *old = first; old != first + flow->entry.count && holding != end;) {
    fact before = *old, now = holding->fact;
    *out = before;
    out += before == now;
    old += before <= now;
    holding += now <= before;
  }
  uint32_t kept = (uint32_t)(out - first);
  flow->closes_cycle |= flow->is_done;
  tracker->is_stale |= flow->is_done && kept < flow->entry.count;
  flow->is_current &= kept == flow->entry.count;
  flow->entry.count = kept;
}

/* Starts with the block's facts that are still in scope. */
static void enter_block(struct tracker *tracker, block_id id) {
  const struct machine_code *code = tracker->code;
  const struct machine_block *block = &code->blocks.items[id];
  const fact *known = tracker->stored.items + tracker->flows[id].entry.first;
  struct holding *next = tracker->holdings;
  uint32_t previous = UINT32_MAX, first = block->first;
  uint64_t places = 0, variables = 0;
  block_id needed = block->splits_edge ? 0 : id;
  for (const fact *end = known + tracker->flows[id].entry.count; known != end; known++) {
    const struct machine_debug_value *value = &code->debug_values.items[value_in(*known)];
    *next = (struct holding){*known, value->variable, value_in(*known) == previous ? NOT_SHOWN : first};
    next += value->last_block >= needed;
    previous = value_in(*known);
    places |= filter_bit(place_in(*known));
    variables |= filter_bit(value->variable);
  }
  tracker->count = (uint32_t)(next - tracker->holdings);
  tracker->places = places;
  tracker->variables = variables;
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
  close_spans(tracker, tracker->holdings, tracker->count, block->end);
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
  struct tracker *tracker = arena_raw(code->arena->scratch, struct tracker, 1);
  memset(tracker, 0, offsetof(struct tracker, holdings));
  tracker->code = code;
  tracker->limit = min_u32(max_u32(PLACE_BUDGET / code->blocks.count, FEWEST_PLACES), MOST_PLACES);
  tracker->flows = arena_new(code->arena->scratch, struct flow, code->blocks.count);
  array_expect(code->arena->scratch, &tracker->stored, 16 * (size_t)code->blocks.count);
  array_expect(code->arena, &code->debug_spans, code->debug_values.count + 12 * (size_t)code->blocks.count);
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
