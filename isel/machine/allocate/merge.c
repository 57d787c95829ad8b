/* What the registers hold where paths meet. At a plain merge that is what most paths bring; at a loop's header, what
 * the loop needs most. The edges are made to agree afterwards. */
#include "base/sort.h"
#include "isel/machine/allocate/state.h"

/* A value that may start the block in a register. */
struct candidate {
  struct value *value;
  float presence;  /* how often it arrives in a register, or must be moved anyway */
  float loop_uses; /* how often the loop reads it */
  register_id reg; /* where the hottest path that has it brings it */
  bool is_saved, disagrees, is_parameter, is_kept;
};

struct merge {
  struct allocation *alloc;
  const struct machine_block *block;
  const struct block_state *state;
  uint32_t first_mark; /* a value's mark less this is its candidate */
  float arrivals;      /* how often the block is entered from earlier ones */
  bool is_loop;
  float loop_calls;
  uint32_t pressure[BANK_LIMIT]; /* the most that is live in the loop */
};

static struct candidate *candidate_of(struct merge *merge, struct value *value) {
  struct allocation *alloc = merge->alloc;
  if (value->mark < merge->first_mark) {
    value->mark = next_mark(alloc, 1);
    array_push(alloc->arena, &alloc->candidates, (struct candidate){value, .is_saved = true});
  }
  return &alloc->candidates.items[value->mark - merge->first_mark];
}

static void note_arrival(struct candidate *candidate, register_id reg, float frequency) {
  candidate->presence += frequency;
  if (!candidate->reg) candidate->reg = reg;
  candidate->disagrees |= candidate->reg != reg;
}

static void gather_edge(struct merge *merge, struct incoming incoming) {
  struct allocation *alloc = merge->alloc;
  float frequency = edge_frequency(alloc, incoming) + SIZE_COST;
  merge->arrivals += frequency;
  struct list exit = alloc->blocks[incoming.from].exit;
  const struct holding *holdings = alloc->holdings.items + exit.first;
  for (uint32_t i = 0; i < exit.count; i++) {
    struct value *value = &alloc->values[holdings[i].value];
    value->reg = holdings[i].reg;
    if (!is_live_in(alloc, value, merge->state)) continue;
    struct candidate *candidate = candidate_of(merge, value);
    note_arrival(candidate, holdings[i].reg, frequency);
    candidate->is_saved &= holdings[i].is_saved;
  }
  for (uint32_t i = 0; i < merge->block->params.count; i++) {
    struct value *parameter = block_parameter(alloc, merge->block, i), *argument = edge_value(alloc, incoming.edge, i);
    if (!parameter) continue;
    if (argument && argument->reg)
      note_arrival(candidate_of(merge, parameter), argument->reg, frequency);
    else if (!argument || argument->flags & VALUE_REMAT || web_leader(alloc, argument) != web_leader(alloc, parameter))
      candidate_of(merge, parameter)->presence += frequency;
  }
  for (uint32_t i = 0; i < exit.count; i++) alloc->values[holdings[i].value].reg = NO_REGISTER;
}

static void gather_candidates(struct merge *merge) {
  struct allocation *alloc = merge->alloc;
  for (uint32_t i = 0; i < merge->block->params.count; i++) {
    struct value *parameter = block_parameter(alloc, merge->block, i);
    if (!parameter) continue;
    struct candidate *candidate = candidate_of(merge, parameter);
    candidate->is_parameter = true;
    candidate->is_saved = false;
  }
  const struct incoming *incoming = alloc->incoming + merge->state->incoming.first;
  uint32_t count = 0, hottest = 0;
  for (; count < merge->state->incoming.count && incoming[count].from < alloc->block; count++)
    if (edge_frequency(alloc, incoming[count]) > edge_frequency(alloc, incoming[hottest])) hottest = count;
  if (count) gather_edge(merge, incoming[hottest]);
  for (uint32_t i = 0; i < count; i++)
    if (i != hottest) gather_edge(merge, incoming[i]);
}

static bool is_worth_keeping(const struct merge *merge, const struct candidate *candidate) {
  const struct value *value = candidate->value;
  float missing = merge->arrivals - candidate->presence;
  if (missing <= merge->arrivals * 0.001F) return true;
  if (value->next_use <= min_u32(merge->state->first_call, merge->state->end)) return true;
  if (value->planned && !is_lost_in_calls(merge->alloc, value, value->planned)) return true;
  if (merge->state->first_call != NO_POSITION) return false;
  return missing < merge->arrivals * (value->planned ? 0.55F : 0.25F);
}

/* Loops */

static bool is_in_loop(const struct allocation *alloc, block_id id) {
  enum { DEPTH_LIMIT = 16 };
  block_id loop = code_block(alloc, id)->loop;
  for (unsigned i = 0; i < DEPTH_LIMIT && loop > alloc->block; i++) loop = code_block(alloc, loop)->outer_loop;
  return loop >= alloc->block;
}

static void survey_instruction(struct merge *merge, const struct instruction *instruction,
                               const struct block_state *state, float frequency, uint32_t *live) {
  struct allocation *alloc = merge->alloc;
  const struct operand *operands = instruction_operands(alloc->code, instruction);
  for (unsigned i = instruction->def_count; i < instruction->operand_count; i++) {
    struct value *value = operand_value(alloc, &operands[i]);
    if (!value) continue;
    uint32_t next_use = alloc->next_uses[instruction->first_operand + i];
    if (next_use <= state->end || value->flags & VALUE_RESIDENT) continue;
    if (value->def <= merge->state->start) candidate_of(merge, value)->loop_uses += frequency;
    if (!is_live_at(alloc, value, state->end)) live[alloc->classes[value->class_id].bank] -= value->size;
  }
}

static void count_live(const struct allocation *alloc, const struct value *value, uint32_t *live) {
  if (value && !(value->flags & (VALUE_DEAD | VALUE_RESIDENT)))
    live[alloc->classes[value->class_id].bank] += value->size;
}

static void survey_block(struct merge *merge, block_id id) {
  struct allocation *alloc = merge->alloc;
  const struct machine_block *block = code_block(alloc, id);
  const struct block_state *state = &alloc->blocks[id];
  if (state->calls_at_start != state->calls_at_end) merge->loop_calls += block->frequency;
  uint32_t live[BANK_LIMIT];
  memcpy(live, alloc->live_in_units[id], sizeof live);
  for (uint32_t i = 0; i < block->params.count; i++) count_live(alloc, block_parameter(alloc, block, i), live);
  /* A block that runs less often than the loop is entered can make room for itself. */
  bool presses = block->frequency > merge->arrivals;
  for (uint32_t i = block->first; i < block->end; i++) {
    const struct instruction *instruction = &alloc->code->instructions.items[i];
    if (instruction->flags & INSTRUCTION_DROPPED) continue;
    survey_instruction(merge, instruction, state, block->frequency, live);
    for (unsigned j = 0; j < instruction->def_count; j++) {
      const struct value *value = operand_value(alloc, &instruction_operands(alloc->code, instruction)[j]);
      if (!value) continue;
      count_live(alloc, value, live);
      unsigned bank = alloc->classes[value->class_id].bank;
      if (presses) merge->pressure[bank] = max_u32(merge->pressure[bank], live[bank]);
    }
  }
}

/* Finds what the loop reads, calls and keeps live, unless too many loops have been surveyed. */
static bool survey_loop(struct merge *merge) {
  struct allocation *alloc = merge->alloc;
  uint32_t length = alloc->blocks[merge->state->loop_end].end - merge->state->start;
  if (length > alloc->loop_fuel) return false;
  alloc->loop_fuel -= length;
  for (block_id id = alloc->block; id <= merge->state->loop_end; id++)
    if (is_in_loop(alloc, id)) survey_block(merge, id);
  return true;
}

static uint32_t bank_capacity(const struct allocation *alloc, const struct value *value) {
  uint32_t units = 0;
  unsigned bank = alloc->classes[value->class_id].bank;
  for (uint32_t id = 1; id < alloc->target->class_count; id++) {
    const struct class_state *state = &alloc->classes[id];
    uint32_t starts = 0;
    if (state->bank != bank || (state->size > 1 && id != value->class_id)) continue;
    for (unsigned i = state->first_word; i < state->end_word; i++)
      starts += count_ones(state->starts[i] & alloc->tiers[TIER_ALL].words[i]);
    units = max_u32(units, state->size > 1 && units ? 0 : starts * state->size);
  }
  return units;
}

static bool suits_loop(const struct merge *merge, const struct candidate *candidate) {
  const struct value *value = candidate->value;
  register_id reg = value->planned ? value->planned : candidate->reg;
  bool is_safe = reg && !is_lost_in_calls(merge->alloc, value, reg);
  float gain = candidate->loop_uses - (is_safe ? 0 : merge->loop_calls);
  /* The web's other values are read in the loop too. */
  if (candidate->is_parameter && value->planned) return true;
  if (candidate->reg || candidate->is_parameter) return gain >= 0;
  return gain > merge->arrivals;
}

static void sort_by_loop_uses(struct allocation *alloc) {
  uint32_t count = alloc->candidates.count;
  struct arena_mark mark = arena_mark(alloc->arena);
  struct keyed *order = arena_raw(alloc->arena, struct keyed, count);
  const struct candidate *old = arena_copy(alloc->arena, alloc->candidates.items, count * sizeof *old);
  for (uint32_t i = 0; i < count; i++) order[i] = (struct keyed){heaviest_first(old[i].loop_uses), i};
  sort_keyed(alloc->arena, order, count);
  for (uint32_t i = 0; i < count; i++) alloc->candidates.items[i] = old[order[i].value];
  arena_rewind(alloc->arena, mark);
}

static void choose_for_loop(struct merge *merge) {
  struct allocation *alloc = merge->alloc;
  int64_t demand[BANK_LIMIT];
  uint32_t capacity[BANK_LIMIT] = {0};
  for (unsigned i = 0; i < BANK_LIMIT; i++)
    demand[i] = (int64_t)merge->pressure[i] - alloc->live_in_units[alloc->block][i];
  array_for_each (candidate, &alloc->candidates) {
    const struct value *value = candidate->value;
    candidate->is_kept = suits_loop(merge, candidate);
    if (candidate->is_parameter) candidate->loop_uses += merge->block->frequency;
    if (candidate->is_kept && !candidate->is_parameter) demand[alloc->classes[value->class_id].bank] += value->size;
  }
  sort_by_loop_uses(alloc);
  for (uint32_t i = alloc->candidates.count; i--;) {
    struct candidate *candidate = &alloc->candidates.items[i];
    unsigned bank = alloc->classes[candidate->value->class_id].bank;
    if (!capacity[bank]) capacity[bank] = bank_capacity(alloc, candidate->value);
    if (!candidate->is_kept || candidate->is_parameter || demand[bank] <= capacity[bank]) continue;
    candidate->is_kept = false;
    demand[bank] -= candidate->value->size;
  }
}

/* Placing */

static bool try_place(struct merge *merge, struct candidate *candidate, register_id reg) {
  struct allocation *alloc = merge->alloc;
  struct value *value = candidate->value;
  if (!reg || set_meets(&alloc->occupied, reg, value->size) || !may_hold(alloc, value, reg)) return false;
  candidate->is_kept = false;
  occupy(alloc, value, reg, candidate->is_saved);
  if (!candidate->is_parameter) return true;
  value->def_reg = reg;
  if (merge->is_loop || !value->planned) web_leader(alloc, value)->web_reg = reg;
  return true;
}

static void place_candidates(struct merge *merge) {
  struct allocation *alloc = merge->alloc;
  uint32_t until = merge->is_loop ? alloc->blocks[merge->state->loop_end].end + 1 : 0;
  array_for_each (candidate, &alloc->candidates) {
    register_id planned = candidate->value->planned;
 if (alloc->avoids_frame && set_has(&alloc->target->callee_saved, planned)) continue;
    if (candidate->is_kept &&
        (merge->is_loop || candidate->disagrees || candidate->is_parameter || candidate->reg == planned))
      try_place(merge, candidate, planned);
  }
  array_for_each (candidate, &alloc->candidates)
    if (candidate->is_kept && candidate->reg && !is_claimed(alloc, candidate->reg, candidate->value->size, until))
      try_place(merge, candidate, candidate->reg);
  array_for_each (candidate, &alloc->candidates) {
    if (!candidate->is_kept) continue;
    if (merge->is_loop && try_place(merge, candidate, find_free(alloc, candidate->value, TIER_OPEN, NULL, until)))
      continue;
    try_place(merge, candidate, choose_free(alloc, candidate->value, candidate->reg, NULL));
  }
}

void enter_merge(struct allocation *alloc) {
  struct merge merge = {alloc, code_block(alloc, alloc->block), &alloc->blocks[alloc->block], alloc->marks + 1,
                        .arrivals = 0};
  alloc->candidates.count = 0;
  gather_candidates(&merge);
  merge.is_loop = merge.block->loop == alloc->block && survey_loop(&merge);
  if (merge.is_loop) choose_for_loop(&merge);
  array_for_each (candidate, &alloc->candidates) {
    if (!merge.is_loop) candidate->is_kept = is_worth_keeping(&merge, candidate);
    if (candidate->value->flags & VALUE_RESIDENT) candidate->is_kept = false;
  }
  place_candidates(&merge);
}
