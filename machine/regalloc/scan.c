/* One backward walk over the code: drops dead instructions, chains each value's uses, weighs them, notes hints, and
 * finds the values that need a range. */
#include "machine/regalloc/state.h"

/* Loading a value into the register that an instruction demands mostly replaces a copy. */
#define DEMANDED_USE_SHARE 0.3F

struct scan {
  struct allocation *alloc;
  struct live_value *values;
  bool uses_intervals;
  bool has_simple_sites; /* all values are single units that this run allocates, and that callees may preserve */
  bool has_free_operand; /* the instruction at hand has one that names no register, or wants more than that */
  block_id block;
  uint32_t position, block_end;
  uint32_t stretch_end; /* the next call in the block, or its end */
  uint32_t calls;       /* after `position`, or at it too while its uses are scanned */
  unsigned specials;    /* that are read later */
  float frequency;

  /* The block ends in a branch with so many arguments that its constants are better made on their own edge. */
  bool has_wide_branch;
};

static void leave_block(struct scan *scan, struct live_value *value) {
  struct allocation *alloc = scan->alloc;
  struct sighting *sighting = &value->sighting;
  array_push(alloc->arena, &alloc->block_uses,
             (struct block_use){value->block, value->last, sighting->calls, sighting->earlier_blocks});
  sighting->earlier_blocks = alloc->block_uses.count - 1;
}

static inline void sight(struct scan *scan, struct live_value *value, uint32_t position) {
  if (scan->uses_intervals) {
    value->last = max_u32(value->last, position);
    return;
  }
  if (value->block == scan->block) return;
  if (value->block) leave_block(scan, value);
  value->block = scan->block;
  value->last = position;
  value->sighting.calls = scan->calls;
}

static void note_hint(struct scan *scan, struct live_value *value, register_id reg) {
  struct sighting *sighting = &value->sighting;
  if (scan->frequency < sighting->hint_weight) return;
  value->hint = reg;
  sighting->hint_weight = scan->frequency;
}

static inline void weigh_use(const struct scan *scan, struct live_value *value, float weight) {
  struct sighting *sighting = &value->sighting;
  if (value->next_use > scan->stretch_end) {
    value->weight += sighting->stretch_weight;
    sighting->stretch_weight = weight;
  } else if (weight > sighting->stretch_weight) {
    sighting->stretch_weight = weight;
  }
}

static void add_range(struct scan *scan, vreg_id id, bool is_global) {
  struct allocation *alloc = scan->alloc;
  struct live_value *value = &alloc->values[id];
  const struct sighting *sighting = &value->sighting;
  struct range range = {.value = id,
                        .leader = id,
                        .first_use = sighting->earlier_blocks,
                        .def_calls = scan->calls,
                        .hint_weight = sighting->hint_weight};
  if (is_global)
    value->flags |= VALUE_GLOBAL;
  else
    range.crossings = (float)(scan->calls - sighting->calls) * (scan->frequency + SIZE_COST);
  if (value->next_use > scan->stretch_end) value->weight += sighting->stretch_weight;
  value->range = alloc->ranges.count;
  array_push(alloc->arena, &alloc->ranges, range);
}

static void mark_dead(const struct scan *scan, struct live_value *value) {
  value->flags |= VALUE_DEAD;
  value->last = scan->position;
}

/* With `needs_plan`, even a value that stays between two calls of its block gets a range. */
static inline void scan_def(struct scan *scan, vreg_id id, bool needs_plan) {
  struct live_value *value = &scan->values[id];
  struct sighting *sighting = &value->sighting;
  value->def = scan->position;
  if (scan->uses_intervals) {
    value->flags |= value->last > scan->block_end ? VALUE_GLOBAL | VALUE_RESIDENT : 0;
    value->block = scan->block;
    value->bits = scan->alloc->everywhere;
    return;
  }
  sight(scan, value, scan->position);
  bool is_global = sighting->earlier_blocks || value->last > scan->block_end;
  if (is_global || sighting->calls != scan->calls || (needs_plan && !(value->flags & VALUE_DEAD)))
    add_range(scan, id, is_global);
  *sighting = (struct sighting){0};
}

static bool is_dead(const struct allocation *alloc, const struct instruction *instruction,
                    const struct operand *operands, uint32_t properties) {
  for (unsigned i = 0; i < instruction->def_count; i++) {
    const struct live_value *value = operand_value(alloc, &operands[i]);
    if (!value || value->last) return false;
  }
  return instruction->def_count && !(instruction->flags & INSTRUCTION_ORDERED) &&
         !(properties & (OPCODE_STORES | OPCODE_EFFECT | OPCODE_CALL | OPCODE_RETURN));
}

static bool can_repeat(const struct instruction *instruction, const struct operand *operands) {
  if (instruction->def_count != 1 || instruction->flags & (INSTRUCTION_CONSTRAINED | INSTRUCTION_CLOBBERS))
    return false;
  for (unsigned i = 1; i < instruction->operand_count; i++)
    if (operands[i].kind == OPERAND_VREG || (operands[i].kind == OPERAND_REGISTER && operands[i].value)) return false;
  return true;
}

static void claim_position(struct scan *scan, unsigned unit) {
  scan->alloc->has_claims = true;
  if (unit - scan->alloc->first_claimable < scan->alloc->claimable)
    claims_at(scan->alloc, scan->position / 64)[unit] |= 1ULL << scan->position % 64;
}

static void scan_site(struct scan *scan, struct instruction *instruction, const struct site *site) {
  struct allocation *alloc = scan->alloc;
  instruction->flags |= INSTRUCTION_CONSTRAINED;
  if (!site->clobbers) return;
  if (instruction->opcode == M_ASM) {
    bitset_for_each (unit, site->clobbers->words, alloc->unit_count) claim_position(scan, (unsigned)unit);
    return;
  }
  scan->calls++;
  scan->stretch_end = alloc->blocks[scan->block].first_call = scan->position;
  if (!site->never_returns) set_join(alloc, &alloc->call_clobbers, site->clobbers);
  alloc->has_calls = true;
}

static void set_partner(struct allocation *alloc, const struct operand *operand, const struct operand *partner,
                        unsigned offset) {
  struct live_value *value = operand_value(alloc, operand);
  if (!value || !operand_value(alloc, partner)) return;
  value->partner = partner->value;
  value->partner_offset = (int8_t)offset;
}

static void scan_collect(struct allocation *alloc, const struct instruction *instruction,
                         const struct operand *operands) {
  unsigned offset = 0;
  for (unsigned i = 1; i < instruction->operand_count; i++) {
    set_partner(alloc, &operands[i], &operands[0], offset);
    offset += collected_units(alloc->code, &operands[i]);
  }
}

static void scan_constrained_use(struct scan *scan, const struct operand *operands, unsigned index) {
  const struct operand *use = &operands[index];
  struct live_value *value = &scan->values[use->value];
  if (use->flags & OPERAND_TIED) {
    set_partner(scan->alloc, use, &operands[use->flags >> OPERAND_TIE_SHIFT], 0);
    scan->alloc->blocks[scan->block].has_tied_tuples |= value->size > 1;
  }
  if (!use->reg) return;
  note_hint(scan, value, use->reg);
  for (unsigned i = 0; i < value->size; i++) bitset_remove(scan->alloc->tiers[TIER_QUIET].words, use->reg + i);
}

/* Tuples fragment the registers, so they are planned, with all that should lie in them or is born in a fixed place. */
static bool is_placed_with_others(const struct allocation *alloc, const struct instruction *instruction,
                                  const struct live_value *value) {
  const struct operand *last = instruction_operands(alloc->code, instruction) + instruction->operand_count - 1;
  return value->size > 1 || value->partner || value->hint || instruction->opcode == M_EXTRACT ||
         last->flags & OPERAND_TIED;
}

static void scan_defs(struct scan *scan, struct instruction *instruction, const struct operand *operands) {
  if (instruction->def_count > 1) instruction->flags |= INSTRUCTION_CONSTRAINED;
  for (unsigned i = 0; i < instruction->def_count; i++) {
    struct live_value *value = operand_value(scan->alloc, &operands[i]);
    if (!value) continue;
    if (unlikely(operands[i].flags || operands[i].reg || value->size > 2)) {
      instruction->flags |= INSTRUCTION_CONSTRAINED;
      scan->alloc->has_early_tuples |= operands[i].flags & OPERAND_EARLY && value->size > 1;
      if (operands[i].reg) note_hint(scan, value, operands[i].reg);
    }
    if (unlikely(scan->position == scan->block_end)) {
      instruction->flags |= INSTRUCTION_CONSTRAINED;
      value->flags |= VALUE_OF_TERMINATOR;
      /* It leaves the block in its register, even one that its class lacks. */
      scan->alloc->first_held_word = 0;
      scan->alloc->end_held_word = max_u32(scan->alloc->end_held_word, bitset_words(operands[i].reg + value->size));
    }
    scan->has_free_operand |= !operands[i].reg || operands[i].flags || !may_hold(scan->alloc, value, operands[i].reg);
    if (!value->last) mark_dead(scan, value);
    scan_def(scan, operands[i].value,
             unlikely(scan->alloc->has_tuples) && is_placed_with_others(scan->alloc, instruction, value));
  }
}

/* False if the instruction is dead. */
static bool scan_any_defs(struct scan *scan, struct instruction *instruction, const struct operand *operands,
                          const struct opcode_info *info) {
  if (is_dead(scan->alloc, instruction, operands, info->properties) && scan->position != scan->block_end &&
      !(info->writes & scan->specials)) {
    instruction->flags |= INSTRUCTION_DROPPED;
    for (unsigned i = 0; i < instruction->def_count; i++) scan->values[operands[i].value].flags |= VALUE_DEAD;
    return false;
  }
  scan_defs(scan, instruction, operands);
  return true;
}

/* Whether its one result is a single unit that demands nothing, and is read. */
static inline bool has_plain_def(const struct scan *scan, const struct instruction *instruction,
                                 const struct operand *def) {
  return instruction->def_count == 1 && def->kind == OPERAND_VREG && !def->flags && !def->reg &&
         scan->values[def->value].last && scan->position != scan->block_end && !scan->alloc->has_tuples;
}

static inline void scan_uses(struct scan *scan, struct instruction *instruction, const struct operand *operands) {
  uint32_t *next_uses = scan->alloc->next_uses + instruction->first_operand;
  for (size_t i = instruction->operand_count, first = instruction->def_count; i-- > first;) {
    const struct operand *use = &operands[i];
    if (use->kind != OPERAND_VREG) {
      if (unlikely(use->kind == OPERAND_SITE))
        scan_site(scan, instruction, &scan->alloc->code->frame->sites.items[use->value]);
      continue;
    }
    struct live_value *value = &scan->values[use->value];
    if (unlikely(value->flags & VALUE_FOREIGN)) continue;
    float weight = scan->frequency;
    if (unlikely(use->flags || use->reg || value->size > 2)) {
      instruction->flags |= INSTRUCTION_CONSTRAINED;
      scan_constrained_use(scan, operands, (unsigned)i);
      if (use->reg) weight *= DEMANDED_USE_SHARE;
      scan->has_free_operand |= use->flags != 0;
    } else {
      scan->has_free_operand = true;
    }
    sight(scan, value, scan->position);
    if (!scan->uses_intervals) weigh_use(scan, value, weight);
    next_uses[i] = value->next_use;
    value->next_use = scan->position;
  }
}

static void scan_generic(struct scan *scan, struct instruction *instruction, const struct operand *operands) {
  struct allocation *alloc = scan->alloc;
  if (instruction->opcode == M_COPY) set_partner(alloc, &operands[1], &operands[0], 0);
  if (instruction->opcode == M_COLLECT) scan_collect(alloc, instruction, operands);
  if (instruction->opcode == M_COLLECT || instruction->opcode == M_EXTRACT || instruction->opcode == M_ENTRY)
    instruction->flags |= INSTRUCTION_CONSTRAINED;
  bool repeats =
      instruction->opcode == M_UNDEF || (instruction->flags & INSTRUCTION_REMAT && can_repeat(instruction, operands));
  struct live_value *value = repeats ? operand_value(alloc, operands) : NULL;
  if (!value) return;
  value->flags |= VALUE_REMAT;
  array_push(alloc->arena, &alloc->constants, operands->value);
  if (scan->has_wide_branch && value->next_use == NO_POSITION) instruction->flags |= INSTRUCTION_DROPPED;
}

static inline void scan_instruction(struct scan *scan, struct instruction *instruction) {
  struct allocation *alloc = scan->alloc;
  const struct operand *operands = instruction_operands(alloc->code, instruction);
  const struct opcode_info *info = opcode_info(alloc->target, instruction->opcode);
  if (instruction->flags & INSTRUCTION_DEMANDS) {
    scan->specials = (scan->specials & ~info->writes) | info->reads;
    return;
  }
  if ((scan->has_free_operand = has_plain_def(scan, instruction, operands)))
    scan_def(scan, operands->value, false);
  else if (instruction->def_count && !scan_any_defs(scan, instruction, operands, info))
    return;
  scan->specials = (scan->specials & ~info->writes) | info->reads;
  if (unlikely(info->clobbers)) {
    instruction->flags |= INSTRUCTION_CLOBBERS;
    claim_position(scan, info->clobbers);
  }
  if (unlikely(info->properties & OPCODE_RETURN)) instruction->flags |= INSTRUCTION_CONSTRAINED;
  scan_uses(scan, instruction, operands);
  if (unlikely(instruction->opcode < M_FIRST_TARGET || instruction->flags & INSTRUCTION_REMAT))
    scan_generic(scan, instruction, operands);
  if ((instruction->flags & (INSTRUCTION_CONSTRAINED | INSTRUCTION_CLOBBERS)) == INSTRUCTION_CONSTRAINED &&
      scan->has_simple_sites && !scan->has_free_operand &&
      (instruction->opcode >= M_FIRST_TARGET || instruction->opcode == M_ENTRY))
    instruction->flags |= INSTRUCTION_DEMANDS;
}

static void scan_arguments(struct scan *scan, const struct machine_block *block) {
  enum { MANY_UNITS = 16 };
  struct allocation *alloc = scan->alloc;
  for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count; edge++) {
    const struct machine_block *to = code_block(alloc, alloc->code->edges.items[edge].to);
    uint32_t units = to->params.count;
    for (uint32_t i = 0; i < to->params.count; i++) {
      struct live_value *argument = edge_value(alloc, edge, i);
      if (!argument || !block_parameter(alloc, to, i)) continue;
      sight(scan, argument, scan->block_end + 1);
      if (argument->size > 2) units += argument->size - 1U;
    }
    scan->has_wide_branch |= units >= MANY_UNITS && block->edge_count > 1;
  }
}

static void scan_block(struct scan *scan) {
  struct allocation *alloc = scan->alloc;
  const struct machine_block *block = code_block(alloc, scan->block);
  struct block_state *state = &alloc->blocks[scan->block];
  scan->position = scan->stretch_end = scan->block_end = state->end;
  scan->frequency = block->frequency;
  scan->specials = 0;
  state->first_call = NO_POSITION;
  state->calls_at_end = scan->calls;
  scan->has_wide_branch = false;
  if (state->has_arguments) scan_arguments(scan, block);
  struct instruction *instructions = alloc->code->instructions.items;
  uint32_t jumps = instructions[block->end - 1].opcode == M_JUMP;
  scan->position -= jumps;
  for (uint32_t i = block->end - jumps, first = block->first; i-- > first; scan->position--)
    scan_instruction(scan, &instructions[i]);
  state->calls_at_start = scan->calls;
  for (uint32_t i = 0; i < block->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, block, i);
    if (!parameter) continue;
    if (!parameter->last) mark_dead(scan, parameter);
    scan_def(scan, value_id(alloc, parameter), true);
  }

  if (!block->loop) return;
  alloc->has_loops = true;
  struct block_state *header = &alloc->blocks[block->loop];
  header->loop_end = max_u32(header->loop_end, scan->block);
  if (block->loop != scan->block || !block->outer_loop) return;
  struct block_state *outer = &alloc->blocks[block->outer_loop];
  outer->loop_end = max_u32(outer->loop_end, state->loop_end);
  outer->loop_height = (uint8_t)max_u32(outer->loop_height, min_u32(state->loop_height + 1, UINT8_MAX));
}

void scan_code(struct allocation *alloc) {
  struct scan scan = {.alloc = alloc, .values = alloc->values, .uses_intervals = alloc->uses_intervals};
  scan.has_simple_sites = !alloc->has_tuples && !alloc->has_fragile_values && alloc->banks == UINT32_MAX;
  alloc->next_uses = arena_raw(alloc->arena, uint32_t, alloc->code->operands.count);
  alloc->claims = arena_new(alloc->arena, uint64_t,
                            bitset_words(alloc->position_count + 1) * alloc->claimable + alloc->first_claimable);
  array_expect(alloc->arena, &alloc->constants, alloc->code->classes.count / 2);
  if (alloc->uses_intervals) {
    size_t words = bitset_words(alloc->position_count + 1);
    alloc->everywhere = memset(arena_raw(alloc->arena, uint64_t, words), 0xff, words * sizeof(uint64_t));
  } else {
    array_expect(alloc->arena, &alloc->ranges, alloc->code->classes.count / 4 + 1);
    array_expect(alloc->arena, &alloc->block_uses, alloc->code->classes.count / 2 + 1);
  }
  array_push(alloc->arena, &alloc->ranges, (struct range){0});
  array_push(alloc->arena, &alloc->block_uses, (struct block_use){0});
  for (scan.block = alloc->block_count - 1; scan.block >= ENTRY_BLOCK; scan.block--) scan_block(&scan);

  /* A callee-saved register that calls destroy, such as a return address, is saved anyway. */
  for (unsigned i = 0; i < alloc->set_words; i++)
    alloc->tiers[TIER_OPEN].words[i] |= alloc->tiers[TIER_ALL].words[i] & alloc->call_clobbers.words[i];
}
