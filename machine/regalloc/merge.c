/* What the registers hold where paths meet. At a plain merge that is what most paths bring; at a loop's header, what
 * the loop needs most. The edges are made to agree afterwards. */
#include "base/sort.h"
#include "machine/regalloc/snapshot.h"

/* A value that may start the block in a register. */
struct candidate {
  struct live_value *value;
  float presence;  /* how often it arrives in a register, or must be moved anyway */
  float loop_uses; /* how often the loop reads it */
  register_id reg; /* where the hottest path that has it brings it */
  bool is_saved, disagrees, is_parameter, is_kept;
};

struct merge {
  struct allocation *alloc;
  const struct machine_block *block;
  const struct block_state *state;
  const struct incoming *incoming;
  uint32_t forward_edges;              /* the first of `incoming` */
  struct held_word agreed[WORD_LIMIT]; /* what they all bring in the same registers */
  uint32_t first_mark;                 /* a value's mark less this is its candidate */
  float arrivals;                      /* how often the block is entered from earlier ones */
  bool is_loop;
  bool is_inner_loop; /* entered too often to rearrange the registers for */
  float loop_calls;
  uint32_t live_at_start[BANK_LIMIT];
  uint32_t pressure[BANK_LIMIT]; /* the most that is live in the loop */
};

static struct candidate *candidate_of(struct merge *merge, struct live_value *value) {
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

static void gather_arguments(struct merge *merge, uint32_t edge, float frequency) {
  struct allocation *alloc = merge->alloc;
  for (uint32_t i = 0; i < merge->block->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, merge->block, i), *argument = edge_value(alloc, edge, i);
    if (!parameter) continue;
    bool is_movable = !argument || argument->flags & VALUE_REMAT;
    register_id reg = !is_movable ? argument_registers(alloc, edge)[i] : NO_REGISTER;
    if (reg)
      note_arrival(candidate_of(merge, parameter), reg, frequency);
    else if (is_movable || web_leader(alloc, argument) != web_leader(alloc, parameter))
      candidate_of(merge, parameter)->presence += frequency;
  }
}

static void gather_edge(struct merge *merge, struct incoming incoming) {
  struct allocation *alloc = merge->alloc;
  float frequency = incoming_frequency(alloc, incoming) + SIZE_COST;
  merge->arrivals += frequency;
  const struct held_word *words = snapshot_words(alloc, alloc->arrivals[incoming.edge]);
  for_each_held_word (i, alloc) {
    for_each_bit (bit, words[i].occupied & ~merge->agreed[i].occupied) {
      struct live_value *value = first_unit_holder(alloc, &words[i], bit);
      if (!value || !is_live_at(value, merge->state->start)) continue;
      struct candidate *candidate = candidate_of(merge, value);
      note_arrival(candidate, (register_id)(i * 64 + bit), frequency);
      candidate->is_saved &= words[i].saved >> bit & 1;
    }
  }
  gather_arguments(merge, incoming.edge, frequency);
}

/* What all edges bring in the same register stays there. */
static void keep_agreed(struct merge *merge, bool keeps_any) {
  struct allocation *alloc = merge->alloc;
  const struct held_word *first = snapshot_words(alloc, keeps_any ? alloc->arrivals[merge->incoming->edge] : 0);
  for_each_held_word (i, alloc) {
    struct held_word agreed = first[i];
    for (uint32_t j = 1; agreed.occupied && j < merge->forward_edges; j++) {
      const struct held_word *word = snapshot_words(alloc, alloc->arrivals[merge->incoming[j].edge]) + i;
      agreed.occupied =
          same_holders(old_holders(alloc, &agreed), old_holders(alloc, word), agreed.occupied & word->occupied);
      agreed.saved &= word->saved;
    }
    merge->agreed[i] = agreed;
  }
  restore_registers(alloc, merge->agreed);
  release_dead_values(alloc);
}

/* Whether the edge leaves nothing to choose: it brings each argument where the plan wants its parameter, and nothing
 * else that is live but what all agree on. */
static bool is_as_planned(const struct merge *merge, uint32_t edge) {
  const struct allocation *alloc = merge->alloc;
  for (uint32_t i = 0; i < merge->block->params.count; i++) {
    const struct live_value *parameter = block_parameter(alloc, merge->block, i);
    register_id reg = argument_registers(alloc, edge)[i];
    if (parameter && (!reg || reg != parameter->planned || parameter->size > 1)) return false;
  }
  const struct held_word *words = snapshot_words(alloc, alloc->arrivals[edge]);
  for_each_held_word (i, alloc)
    for_each_bit (bit, words[i].occupied & ~merge->agreed[i].occupied)
      if (is_live_at(&alloc->values[old_holders(alloc, &words[i])[bit] / UNIT_LIMIT], merge->state->start))
        return false;
  return true;
}

/* Most merges are so. */
static bool follow_plan(const struct merge *merge) {
  struct allocation *alloc = merge->alloc;
  if (merge->state->has_edge_back || alloc->avoids_frame || alloc->is_crowded || !merge->forward_edges) return false;
  for (uint32_t i = 0; i < merge->forward_edges; i++)
    if (!is_as_planned(merge, merge->incoming[i].edge)) return false;
  for (uint32_t i = 0; i < merge->block->params.count; i++) {
    const struct live_value *parameter = block_parameter(alloc, merge->block, i);
    if (parameter && set_has(&alloc->occupied, parameter->planned)) return false;
  }
  for (uint32_t i = 0; i < merge->block->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, merge->block, i);
    if (!parameter) continue;
    occupy(alloc, parameter, parameter->def_reg = parameter->planned, false);
    for (uint32_t j = 0; j < merge->forward_edges; j++) edge_value(alloc, merge->incoming[j].edge, i)->is_read = true;
  }
  return true;
}

static void gather_candidates(struct merge *merge) {
  struct allocation *alloc = merge->alloc;
  for (uint32_t i = 0; i < merge->block->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, merge->block, i);
    if (!parameter) continue;
    struct candidate *candidate = candidate_of(merge, parameter);
    candidate->is_parameter = true;
    candidate->is_saved = false;
  }
  const struct incoming *incoming = merge->incoming;
  uint32_t count = merge->forward_edges, hottest = 0;
  if (!count) return;
  for (uint32_t i = 1; i < count; i++)
    if (incoming_frequency(alloc, incoming[i]) > incoming_frequency(alloc, incoming[hottest])) hottest = i;
  gather_edge(merge, incoming[hottest]);
  for (uint32_t i = 0; i < count; i++)
    if (i != hottest) gather_edge(merge, incoming[i]);
}

/* What a header holds hardly matters to a loop with more levels than this inside it. In a crowded function it holds
 * only what it reads itself, which leaves the registers to the inner loops. */
enum { HIGHEST_SURVEYED = 16 };

static bool is_worth_keeping(const struct merge *merge, const struct candidate *candidate) {
  const struct live_value *value = candidate->value;
  if (merge->alloc->is_crowded && merge->state->loop_height > HIGHEST_SURVEYED)
    return value->next_use <= merge->state->end;
  float missing = merge->arrivals - candidate->presence;
  if (missing <= merge->arrivals * 0.001F) return true;
  if (value->next_use <= min_u32(merge->state->first_call, merge->state->end)) return true;
  if (value->planned && !is_lost_in_calls(merge->alloc, value, value->planned)) return true;
  if (merge->state->first_call != NO_POSITION) return false;
  return missing < merge->arrivals * (value->planned ? 0.55F : 0.25F);
}

/* Loops */

static bool is_in_loop(const struct allocation *alloc, block_id id) {
  block_id loop = code_block(alloc, id)->loop;
  for (unsigned i = 0; i < HIGHEST_SURVEYED && loop > alloc->block; i++) loop = code_block(alloc, loop)->outer_loop;
  return loop >= alloc->block;
}

/* What each loop around a block asks of it. */
struct block_survey {
  struct list reads; /* in allocation.outer_reads: the values that it reads and no instruction of it makes */
  uint32_t peak[BANK_LIMIT], live_at_start[BANK_LIMIT];
};

/* `live_at_start` goes from what is live after the instruction to what is live before it. */
static void survey_instruction(struct allocation *alloc, const struct instruction *instruction,
                               const struct block_state *state, struct block_survey *survey) {
  const struct operand *operands = instruction_operands(alloc->code, instruction);
  const uint32_t *next_uses = alloc->next_uses + instruction->first_operand;
  uint32_t *live = survey->live_at_start;
  for (size_t i = 0; i < instruction->operand_count; i++) {
    if (operands[i].kind != OPERAND_VREG) continue;
    const struct live_value *value = &alloc->values[operands[i].value];
    if (value->flags & (VALUE_DEAD | VALUE_RESIDENT | VALUE_FOREIGN)) continue;
    unsigned bank = alloc->classes[value->class_id].bank;
    if (i < instruction->def_count) {
      survey->peak[bank] = max_u32(survey->peak[bank], live[bank]);
      live[bank] -= value->size;
    } else if (next_uses[i] > state->end) {
      if (value->def <= state->start) array_push(alloc->arena, &alloc->outer_reads, operands[i].value);
      if (!is_live_at(value, state->end)) live[bank] += value->size;
    }
  }
}

static const struct block_survey *survey_block(struct allocation *alloc, block_id id) {
  const struct machine_block *block = code_block(alloc, id);
  struct block_survey *survey = arena_new(alloc->arena, struct block_survey, 1);
  if (alloc->live_out_units) memcpy(survey->live_at_start, alloc->live_out_units[id], sizeof survey->live_at_start);
  survey->reads.first = alloc->outer_reads.count;
  for (uint32_t i = block->end; i-- > block->first;) {
    const struct instruction *instruction = &alloc->code->instructions.items[i];
    bool is_settled = (instruction->flags & (INSTRUCTION_DEMANDS | INSTRUCTION_CONSTRAINED)) == INSTRUCTION_DEMANDS;
    if (!is_settled && !(instruction->flags & INSTRUCTION_DROPPED))
      survey_instruction(alloc, instruction, &alloc->blocks[id], survey);
  }
  survey->reads.count = alloc->outer_reads.count - survey->reads.first;
  return survey;
}

/* A block that runs less often than the loop is entered adds no pressure: it can make room for itself. */
static void add_to_loop(struct merge *merge, block_id id) {
  struct allocation *alloc = merge->alloc;
  struct block_state *state = &alloc->blocks[id];
  float frequency = code_block(alloc, id)->frequency;
  if (state->calls_at_start != state->calls_at_end) merge->loop_calls += frequency;
  if (!state->survey) state->survey = survey_block(alloc, id);
  const struct block_survey *survey = state->survey;
  for (uint32_t i = 0; i < survey->reads.count; i++) {
    struct live_value *value = &alloc->values[alloc->outer_reads.items[survey->reads.first + i]];
    if (value->def <= merge->state->start) candidate_of(merge, value)->loop_uses += frequency;
  }
  for (unsigned bank = 0; frequency > merge->arrivals && bank < BANK_LIMIT; bank++)
    merge->pressure[bank] = max_u32(merge->pressure[bank], survey->peak[bank]);
  if (id == alloc->block) memcpy(merge->live_at_start, survey->live_at_start, sizeof merge->live_at_start);
}

/* Finds what the loop reads, calls and keeps live, unless it is long and too many such have been surveyed. */
static bool survey_loop(struct merge *merge) {
  enum { SHORT_LOOP = 256 };
  struct allocation *alloc = merge->alloc;
  if (merge->state->loop_height > HIGHEST_SURVEYED || !alloc->code->function->level) return false;
  uint32_t length = alloc->blocks[merge->state->loop_end].end - merge->state->start;
  if (length > SHORT_LOOP) {
    uint64_t *fuel = merge->state->loop_height ? &alloc->outer_loop_fuel : &alloc->innermost_loop_fuel;
    if (length > *fuel) return false;
    *fuel -= length;
  }
  for (block_id id = alloc->block; id <= merge->state->loop_end; id++)
    if (is_in_loop(alloc, id)) add_to_loop(merge, id);
  return true;
}

static uint32_t bank_capacity(const struct allocation *alloc, const struct live_value *value) {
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
  const struct live_value *value = candidate->value;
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
  for (unsigned i = 0; i < BANK_LIMIT; i++) demand[i] = (int64_t)merge->pressure[i] - merge->live_at_start[i];
  array_for_each (candidate, &alloc->candidates) {
    const struct live_value *value = candidate->value;
    candidate->is_kept = suits_loop(merge, candidate);
    if (candidate->is_parameter) candidate->loop_uses += merge->block->frequency;
    if (candidate->is_kept) demand[alloc->classes[value->class_id].bank] += value->size;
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
  struct live_value *value = candidate->value;
  if (!reg || set_meets(&alloc->occupied, reg, value->size) || !may_hold(alloc, value, reg)) return false;
  candidate->is_kept = false;
  occupy(alloc, value, reg, candidate->is_saved);
  if (!candidate->is_parameter) return true;
  value->def_reg = reg;
  /* If every edge leaves it undefined, no move opens its register. */
  open_register(alloc, reg, value->size);
  if (merge->is_loop || !value->planned) web_leader(alloc, value)->web_reg = reg;
  return true;
}

/* A value that is settled elsewhere is not worth moving to its planned register, unless calls would take it. */
static bool wants_plan(const struct merge *merge, const struct candidate *candidate) {
  const struct allocation *alloc = merge->alloc;
  const struct live_value *value = candidate->value;
  if (alloc->avoids_frame && set_has(&alloc->target->callee_saved, value->planned)) return false;
  if (!candidate->reg || candidate->reg == value->planned || candidate->disagrees) return true;
  if (!merge->is_loop) return candidate->is_parameter;
  return (merge->loop_calls > 0 && is_lost_in_calls(alloc, value, candidate->reg)) || !merge->is_inner_loop;
}

static void place_candidates(struct merge *merge) {
  struct allocation *alloc = merge->alloc;
  uint32_t until = merge->is_loop ? alloc->blocks[merge->state->loop_end].end + 1 : 0;
  array_for_each (candidate, &alloc->candidates)
    if (candidate->is_kept && wants_plan(merge, candidate)) try_place(merge, candidate, candidate->value->planned);
  array_for_each (candidate, &alloc->candidates)
    if (candidate->is_kept && candidate->reg &&
        (merge->is_inner_loop || !is_claimed(alloc, candidate->reg, candidate->value->size, until)))
      try_place(merge, candidate, candidate->reg);
  array_for_each (candidate, &alloc->candidates) {
    if (!candidate->is_kept) continue;
    if (candidate->is_parameter && try_place(merge, candidate, web_leader(alloc, candidate->value)->web_reg)) continue;
    if (merge->is_loop && try_place(merge, candidate, find_free(alloc, candidate->value, TIER_OPEN, NULL, until)))
      continue;
    try_place(merge, candidate, choose_free(alloc, candidate->value, candidate->reg, NULL));
  }
}

/* Returns whether any value but a parameter was in question. */
static bool choose_candidates(struct merge *merge) {
  struct allocation *alloc = merge->alloc;
  merge->first_mark = alloc->marks + 1;
  merge->arrivals = merge->loop_calls = 0;
  memset(merge->pressure, 0, sizeof merge->pressure);
  memset(merge->live_at_start, 0, sizeof merge->live_at_start);
  alloc->candidates.count = 0;
  gather_candidates(merge);
  merge->is_loop = merge->block->loop == alloc->block && survey_loop(merge);
  merge->is_inner_loop = merge->is_loop && merge->block->outer_loop;
  if (!alloc->candidates.count) return false;
  if (merge->is_loop) choose_for_loop(merge);
  bool has_others = false;
  array_for_each (candidate, &alloc->candidates) {
    if (!merge->is_loop) candidate->is_kept = is_worth_keeping(merge, candidate);
    if (candidate->value->flags & VALUE_RESIDENT) candidate->is_kept = false;
    has_others |= !candidate->is_parameter;
  }
  place_candidates(merge);
  return has_others;
}

static void record_entry(struct allocation *alloc, const struct machine_block *block, struct block_state *state) {
  state->entry = take_snapshot(alloc);
  for (uint32_t i = 0; i < block->params.count; i++) {
    const struct live_value *parameter = block_parameter(alloc, block, i);
    if (parameter && parameter->reg) omit_from_snapshot(alloc, state->entry, parameter);
  }
}

void enter_merge(struct allocation *alloc) {
  struct block_state *state = &alloc->blocks[alloc->block];
  struct merge merge;
  merge.alloc = alloc;
  merge.block = code_block(alloc, alloc->block);
  merge.state = state;
  merge.incoming = alloc->incoming + state->incoming.first;
  merge.forward_edges = state->incoming.count;
  while (merge.forward_edges && merge.incoming[merge.forward_edges - 1].from >= alloc->block) merge.forward_edges--;

  bool starts_empty = alloc->uses_intervals ? state->has_edge_back : merge.block->loop == alloc->block;
  keep_agreed(&merge, merge.forward_edges && !starts_empty);
  if (alloc->uses_intervals) {
    state->is_agreed = true;
    if (!merge.block->params.count) return;
    place_parameters(alloc, merge.forward_edges);
  } else {
    if (!starts_empty && follow_plan(&merge)) return;
    state->is_agreed = !choose_candidates(&merge) && !state->has_edge_back;
    if (!state->is_agreed) record_entry(alloc, merge.block, state);
  }
  array_push(alloc->arena, &alloc->unsettled, alloc->block);
}
