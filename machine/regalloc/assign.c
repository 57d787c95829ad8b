/* The walk: visits the blocks in order, knowing what each register holds, and gives every operand its register. */
#include "machine/regalloc/snapshot.h"

void define(struct allocation *alloc, struct live_value *value, register_id reg) {
  value->def_reg = reg;
  open_register(alloc, reg, value->size);
  if (unlikely(value->flags & (VALUE_DEAD | VALUE_OF_TERMINATOR | VALUE_RESIDENT))) {
    if (value->flags & VALUE_DEAD) return;
    /* The results for two edges may share a register, so they get it only on their own. */
    if (value->flags & VALUE_OF_TERMINATOR) {
      array_push(alloc->arena, &alloc->results, value_id(alloc, value));
      return;
    }
    if (!survives(alloc, value)) return;
  }
  if (value->range && !value->planned) web_leader(alloc, value)->web_reg = reg;
  occupy(alloc, value, reg, false);
}

/* Where the rest of its web is expected. */
static register_id home_of(const struct allocation *alloc, struct live_value *value) {
  register_id web_reg = web_leader(alloc, value)->web_reg;
  return web_reg ? web_reg : value->planned;
}

static void go_home(struct allocation *alloc, struct live_value *value, register_id home) {
  if (alloc->avoids_frame || set_meets(&alloc->occupied, home, value->size)) return;
  emit_copy(alloc, value, home, value->reg);
  release(alloc, value);
  occupy(alloc, value, home, value->is_saved);
}

register_id make_room(struct allocation *alloc, struct live_value *value, register_id preferred,
                      const struct register_set *avoid) {
  register_id reg = choose_free(alloc, value, preferred, avoid);
  if (likely(reg)) return reg;
  reg = choose_victim(alloc, value, avoid);
  if (!reg) dag_fail(alloc, FAILURE_UNSUPPORTED, "an instruction needs more registers than there are");
  evict(alloc, reg, value->size);
  return reg;
}

/* The registers that the operands before `end` read. */
static void find_reads(const struct allocation *alloc, const struct instruction *instruction, unsigned end,
                       struct register_set *read) {
  const struct operand *operands = instruction_operands(alloc->code, instruction);
  *read = (struct register_set){0};
  for (unsigned i = instruction->def_count; i < end; i++)
    if (operands[i].kind == OPERAND_REGISTER && operands[i].value)
      set_add(read, operands[i].reg, alloc->classes[operands[i].value].size);
}

__attribute__((noinline)) static void reload(struct allocation *alloc, const struct instruction *instruction,
                                             unsigned index, struct live_value *value) {
  struct register_set read;
  find_reads(alloc, instruction, index, &read);
  register_id reg = choose_rested(alloc, value, &read);
  if (reg)
    evict(alloc, reg, value->size);
  else
    reg = make_room(alloc, value, NO_REGISTER, &read);
  emit_reload(alloc, value, reg);
  occupy(alloc, value, reg, true);
}

/* What choose_free would answer, if that is plain to see. */
static inline register_id obvious_register(struct allocation *alloc, struct live_value *value) {
  if (value->last == value->def) return NO_REGISTER; /* dead, or with no known range */
  if (value->range) {
    register_id planned = value->planned, web_reg = web_leader(alloc, value)->web_reg;
    bool is_obvious = value->size == 1 && !alloc->avoids_frame && (!web_reg || web_reg == planned);
    return is_obvious && !set_has(&alloc->occupied, planned) ? planned : NO_REGISTER;
  }
  const struct class_state *state = &alloc->classes[value->class_id];
  uint64_t options = state->quiet & ~alloc->occupied.words[state->first_word];
  if (!alloc->has_claims && !(value->partner | value->hint) && options)
    return (register_id)(state->first_word * 64U + trailing_zeros(options));
  uint32_t last = min_u32(value->last - 1, alloc->block_end), word = value->def / 64, last_word = last / 64;
  if (value->partner || last_word > word + 1) return NO_REGISTER;
  const uint64_t *claims = claims_at(alloc, word);
  const uint64_t *last_claims = last_word == word ? claims : claims + alloc->claimable;
  uint64_t mask = ~0ULL << value->def % 64, last_mask = ~0ULL >> (63 - last % 64);
  if (last_word == word) mask = last_mask &= mask;
  register_id hint = value->hint;
  if (hint) {
    bool is_free = value->size == 1 && !set_has(&alloc->occupied, hint) && may_hold(alloc, value, hint);
    return is_free && !((claims[hint] & mask) | (last_claims[hint] & last_mask)) ? hint : NO_REGISTER;
  }
  for (; options; options &= options - 1) {
    size_t reg = state->first_word * 64U + trailing_zeros(options);
    if (!((claims[reg] & mask) | (last_claims[reg] & last_mask))) return (register_id)reg;
  }
  return NO_REGISTER;
}

/* If a stray holds the register that a value wants, the copy that takes it home would be needed later anyway. */
static void clear_the_way(struct allocation *alloc, const struct instruction *instruction, struct live_value *value) {
  register_id wanted = value->planned ? home_of(alloc, value) : value->hint;
  if (!wanted || !set_has(&alloc->occupied, wanted)) return;
  struct live_value *holder = holder_of(alloc, wanted);
  if (!holder->planned || home_of(alloc, holder) != holder->planned) return;
  struct register_set read;
  find_reads(alloc, instruction, instruction->operand_count, &read);
  if (!set_meets(&read, holder->planned, holder->size)) go_home(alloc, holder, holder->planned);
}

__attribute__((noinline)) static void assign_def(struct allocation *alloc, struct instruction *instruction,
                                                 struct operand *def) {
  struct live_value *value = operand_value(alloc, def);
  if (!value) return;
  clear_the_way(alloc, instruction, value);
  bool is_copy = instruction->opcode == M_COPY && def[1].kind == OPERAND_REGISTER;
  register_id reg = make_room(alloc, value, is_copy ? def[1].reg : NO_REGISTER, NULL);
  assign_operand(def, value, reg);
  define(alloc, value, reg);
  if (instruction->opcode == M_UNDEF || (is_copy && def[1].reg == reg)) instruction->flags |= INSTRUCTION_DROPPED;
}

/* An instruction with at most one definition, and no operand that demands anything. */
static inline void assign_plain(struct allocation *alloc, struct instruction *instruction) {
  struct operand *operands = instruction_operands(alloc->code, instruction);
  const uint32_t *next_uses = alloc->next_uses + instruction->first_operand;
  for (size_t i = instruction->def_count, count = instruction->operand_count; i < count; i++) {
    if (operands[i].kind != OPERAND_VREG) continue;
    struct live_value *value = &alloc->values[operands[i].value];
    if (unlikely(!value->reg)) {
      if (value->flags & VALUE_FOREIGN) continue;
      reload(alloc, instruction, (unsigned)i, value);
    }
    value->is_read |= !value->is_saved;
    value->next_use = next_uses[i];
    assign_operand(&operands[i], value, value->reg);
    if (!survives(alloc, value)) release(alloc, value);
  }
  if (unlikely(instruction->flags & INSTRUCTION_CLOBBERS)) {
    register_id clobbered = opcode_info(alloc->target, instruction->opcode)->clobbers;
    evict(alloc, clobbered, 1);
    open_register(alloc, clobbered, 1);
  }
  if (!instruction->def_count || operands->kind != OPERAND_VREG) return;
  struct live_value *value = &alloc->values[operands->value];
  register_id reg = instruction->opcode >= M_FIRST_TARGET && !(value->flags & VALUE_FOREIGN)
                        ? obvious_register(alloc, value)
                        : NO_REGISTER;
  if (!reg) {
    assign_def(alloc, instruction, operands);
    return;
  }
  assign_operand(operands, value, value->def_reg = reg);
  bitset_add(alloc->code->written.words, reg);
  bitset_add(alloc->tiers[TIER_OPEN].words, reg);
  occupy(alloc, value, reg, false);
}

/* Takes over what the block's one predecessor left. */
static void enter_successor(struct allocation *alloc, const struct block_state *state) {
  snapshot_id arrival = alloc->arrivals[alloc->incoming[state->incoming.first].edge];
  if (arrival != alloc->latest_exit) restore_registers(alloc, snapshot_words(alloc, arrival));
  release_dead_values(alloc);
}

static void save_results(struct allocation *alloc, const struct block_state *state) {
  struct list results = alloc->blocks[alloc->incoming[state->incoming.first].from].results;
  for (uint32_t i = 0; i < results.count; i++) {
    struct live_value *value = &alloc->values[alloc->results.items[results.first + i]];
    if (value->flags & VALUE_RESIDENT) emit_result_save(alloc, value);
  }
}

static void note_arguments(struct allocation *alloc, uint32_t edge) {
  const struct machine_edge *source = &alloc->code->edges.items[edge];
  const vreg_id *arguments = alloc->code->vregs.items + source->arguments;
  register_id *registers = argument_registers(alloc, edge);
  for (uint32_t i = 0, count = code_block(alloc, source->to)->params.count; i < count; i++)
    registers[i] = alloc->values[arguments[i]].reg;
}

/* An interval spans the other successors too, so it takes a use in this one to tell. */
static bool is_result_for(const struct allocation *alloc, const struct live_value *value, uint32_t edge) {
  block_id id = alloc->code->edges.items[edge].to;
  const struct block_state *to = &alloc->blocks[id];
  if (value->flags & VALUE_RESIDENT)
    return value->flags & VALUE_GLOBAL && value->next_use > to->start && value->next_use <= to->end;
  for (uint32_t i = 0; i < code_block(alloc, id)->params.count; i++)
    if (edge_value(alloc, edge, i) == value) return true;
  return is_live_at(value, to->start);
}

static void leave_with_results(struct allocation *alloc, uint32_t edge, struct list results) {
  const vreg_id *ids = alloc->results.items + results.first;
  for (uint32_t i = 0; i < results.count; i++) {
    struct live_value *value = &alloc->values[ids[i]];
    if (is_result_for(alloc, value, edge)) occupy(alloc, value, value->def_reg, false);
  }
  note_arguments(alloc, edge);
  alloc->arrivals[edge] = take_snapshot(alloc);
  for (uint32_t i = 0; i < results.count; i++)
    if (alloc->values[ids[i]].reg) release(alloc, &alloc->values[ids[i]]);
}

static void leave_block(struct allocation *alloc, const struct machine_block *block, const struct block_state *state) {
  uint32_t first = block->first_edge, end = first + block->edge_count;
  alloc->latest_exit = NO_SNAPSHOT;
  if (unlikely(state->results.count)) {
    for (uint32_t edge = first; edge < end; edge++) leave_with_results(alloc, edge, state->results);
  } else if (first < end) {
    alloc->latest_exit = take_snapshot(alloc);
    fill_edges(block, alloc->arrivals, alloc->latest_exit);
    for (uint32_t edge = first; state->has_arguments && edge < end; edge++) note_arguments(alloc, edge);
  }
}

/* Whether values may have been left outside the plan: by the entry, a call, or an early block. */
static bool needs_settling(const struct allocation *alloc) {
  const struct block_state *state = &alloc->blocks[alloc->block];
  if (!alloc->has_calls || alloc->uses_intervals || state->is_early || !code_block(alloc, alloc->block)->edge_count)
    return false;
  return !state->incoming.count || state->first_call < state->end ||
         alloc->blocks[alloc->incoming[state->incoming.first].from].is_early;
}

/* Those that will meet a call go where the plan wants them, before paths part. */
static void settle(struct allocation *alloc) {
  for (unsigned i = 0; i < alloc->set_words; i++) {
    for (uint64_t units = alloc->occupied.words[i] & alloc->call_clobbers.words[i]; units; units &= units - 1) {
      struct live_value *value = holder_of(alloc, i * 64 + trailing_zeros(units));
      if (value->reg && value->planned && home_of(alloc, value) == value->planned &&
          !is_lost_in_calls(alloc, value, value->planned) && is_live_at(value, alloc->block_end))
        go_home(alloc, value, value->planned);
    }
  }
}

static void assign_block(struct allocation *alloc) {
  const struct machine_block *block = code_block(alloc, alloc->block);
  struct block_state *state = &alloc->blocks[alloc->block];
  alloc->position = state->start;
  alloc->block_end = state->end;
  alloc->frequency = block->frequency;
  alloc->avoids_frame = state->is_early;
  begin_edits(alloc, state->start + 1, PHASE_ARRIVAL);
  if (unlikely(alloc->results.count) && state->incoming.count == 1) save_results(alloc, state);
  if (state->merges)
    enter_merge(alloc);
  else
    enter_successor(alloc, state);

  state->results.first = alloc->results.count;
  struct instruction *instructions = alloc->code->instructions.items;
  uint32_t settles_at = needs_settling(alloc) ? block->end - 1 : NO_POSITION;
  for (uint32_t i = block->first, end = block->end; i < end; i++) {
    struct instruction *instruction = &instructions[i];
    if (unlikely(i >= alloc->next_debug_position)) locate_debug_values(alloc, i);
    begin_edits(alloc, ++alloc->position, PHASE_OPERANDS);
    if (unlikely(i == settles_at)) settle(alloc);
    if (likely(!(instruction->flags & (INSTRUCTION_CONSTRAINED | INSTRUCTION_DEMANDS | INSTRUCTION_DROPPED))))
      assign_plain(alloc, instruction);
    else if (!(instruction->flags & INSTRUCTION_CONSTRAINED))
      continue;
    else if (instruction->flags & INSTRUCTION_DEMANDS)
      assign_demanded(alloc, instruction);
    else if (!(instruction->flags & INSTRUCTION_DROPPED))
      (instruction->flags & INSTRUCTION_SCATTERS ? assign_scatter : assign_constrained)(alloc, instruction);
  }
  state->results.count = alloc->results.count - state->results.first;
  leave_block(alloc, block, state);
}

void assign_registers(struct allocation *alloc) {
  enum { LOOP_FUEL_PER_POSITION = 3, BASE_LOOP_FUEL = 4000 };
  alloc->holders = arena_new(alloc->arena, uint32_t, alloc->set_words * 64);
  alloc->unit_scratch = arena_new(alloc->arena, uint32_t, alloc->unit_count);
  alloc->arrivals = arena_raw(alloc->arena, snapshot_id, alloc->code->edges.count);
  alloc->argument_registers = arena_raw(alloc->arena, register_id, alloc->code->vregs.count);
  start_snapshots(alloc);
  for (struct class_state *state = alloc->classes; state < alloc->classes + alloc->target->class_count; state++)
    if (state->size == 1)
      state->quiet = state->starts[state->first_word] & alloc->tiers[TIER_QUIET].words[state->first_word];
  alloc->outer_loop_fuel = BASE_LOOP_FUEL + (uint64_t)alloc->position_count * LOOP_FUEL_PER_POSITION;
  alloc->innermost_loop_fuel = alloc->outer_loop_fuel;
  array_expect(alloc->arena, &alloc->edits, 8 + alloc->position_count / 4);
  rewind_debug_values(alloc);
  array_push(alloc->arena, &alloc->spills, (struct spill){0});
  for (alloc->block = ENTRY_BLOCK; alloc->block < alloc->block_count; alloc->block++) assign_block(alloc);
}
