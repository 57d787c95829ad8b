/* Instructions whose operands must be placed together: fixed, tied and early operands, clobbers and tuples.
 *
 * First every operand gets a register, with nothing emitted. Then the values that this displaces go elsewhere, and
 * one parallel move in front of the instruction makes it all so. */
#include "machine/regalloc/state.h"

/* An operand that this run allocates. */
struct placement {
  struct live_value *value;
  struct operand *operand;
  register_id origin; /* of a use: where its value is beforehand */
  register_id reg;
  int16_t tie;    /* of a use: the placement of the definition that it must lie in, or -1 */
  uint8_t offset; /* where in it */
  bool survives, has_ties;
};

struct problem {
  struct allocation *alloc;
  struct instruction *instruction;
  struct placement *defs, *uses, *end;
  struct register_set clobbers;
  struct register_set no_reads; /* what plain uses must stay out of */
  struct register_set reads, writes;
  bool is_call;
  bool repacks; /* leaving the operands where they are did not work */
};

static void join_sets(const struct problem *problem, struct register_set *out, const struct register_set *a,
                      const struct register_set *b) {
  for (unsigned i = 0; i < problem->alloc->set_words; i++) out->words[i] = a->words[i] | b->words[i];
}

static void tie_use(struct problem *problem, struct placement *use, const struct operand *def, unsigned offset) {
  for (struct placement *other = problem->defs; other < problem->uses; other++) {
    if (other->operand != def) continue;
    other->has_ties = true;
    use->tie = (int16_t)(other - problem->defs);
    use->offset = (uint8_t)offset;
  }
}

static void gather_operands(struct problem *problem) {
  struct allocation *alloc = problem->alloc;
  const struct instruction *instruction = problem->instruction;
  struct operand *operands = instruction_operands(alloc->code, instruction);
  array_reserve(alloc->arena, &alloc->placements, instruction->operand_count + 1);
  problem->defs = problem->uses = problem->end = alloc->placements.items;
  unsigned offset = 0;
  for (unsigned i = 0; i < instruction->operand_count; i++) {
    bool is_def = i < instruction->def_count, is_part = !is_def && instruction->opcode == M_COLLECT;
    unsigned part_offset = offset;
    if (is_part) offset += collected_units(alloc->code, &operands[i]);
    struct live_value *value = operand_value(alloc, &operands[i]);
    if (!value) continue;
    struct placement *placement = problem->end++;
    *placement = (struct placement){value, &operands[i], value->reg, .tie = -1};
    if (is_def) {
      problem->uses++;
      continue;
    }
    value->next_use = alloc->next_uses[instruction->first_operand + i];
    if (is_part) tie_use(problem, placement, operands, part_offset);
    if (operands[i].flags & OPERAND_TIED)
      tie_use(problem, placement, &operands[operands[i].flags >> OPERAND_TIE_SHIFT], 0);
  }
  for (struct placement *use = problem->uses; use < problem->end; use++) {
    use->survives = survives(alloc, use->value);
    if (!use->survives && use->value->reg) release(alloc, use->value);
  }
}

static void find_clobbers(struct problem *problem) {
  struct allocation *alloc = problem->alloc;
  const struct instruction *instruction = problem->instruction;
  const struct opcode_info *info = opcode_info(alloc->target, instruction->opcode);
  const struct site *site = instruction_site(alloc->code, instruction);
  if (site && site->clobbers) {
    set_join(alloc, &problem->clobbers, site->clobbers);
    problem->is_call = instruction->opcode != M_ASM;
    if (!problem->is_call) set_join(alloc, &alloc->code->written, site->clobbers);
  }
  if (info->clobbers) {
    set_add(&problem->clobbers, info->clobbers, 1);
    open_register(alloc, info->clobbers, 1);
  }
}

static void place_use(struct problem *problem, struct placement *use, register_id reg) {
  use->reg = reg;
  set_add(&problem->reads, reg, use->value->size);
  for (unsigned i = 0; i < use->value->size; i++)
    problem->alloc->unit_scratch[reg + i] = value_id(problem->alloc, use->value) * UNIT_LIMIT + i;
}

static void forget_readers(const struct problem *problem) {
  for (const struct placement *use = problem->uses; use < problem->end; use++)
    for (unsigned i = 0; use->reg && i < use->value->size; i++) problem->alloc->unit_scratch[use->reg + i] = 0;
}

/* Whether the instruction already reads this very value there. */
static bool is_read_at(const struct problem *problem, const struct live_value *value, register_id reg) {
  return problem->alloc->unit_scratch[reg] == value_id(problem->alloc, value) * UNIT_LIMIT;
}

static bool can_read_at(const struct problem *problem, const struct live_value *value, register_id reg) {
  return !set_meets(&problem->reads, reg, value->size) || is_read_at(problem, value, reg);
}

static void place_def(struct problem *problem, struct placement *def, register_id reg) {
  unsigned size = def->value->size;
  if (problem->instruction->opcode == M_ASM && set_meets(&problem->writes, reg, size))
    dag_fail(problem->alloc, FAILURE_INPUT, "two outputs demand the same register");
  def->reg = reg;
  set_add(&problem->writes, reg, size);
  if (def->operand->flags & OPERAND_EARLY) set_add(&problem->no_reads, reg, size);
  for (struct placement *use = problem->uses; def->has_ties && use < problem->end; use++) {
    if (use->tie != def - problem->defs) continue;
    if (!can_read_at(problem, use->value, reg + use->offset))
      dag_fail(problem->alloc, FAILURE_INPUT, "two inputs demand the same register");
    place_use(problem, use, reg + use->offset);
  }
}

static void place_fixed(struct problem *problem) {
  for (struct placement *use = problem->uses; use < problem->end; use++) {
    register_id reg = use->operand->reg;
    if (!reg) continue;
    if (!can_read_at(problem, use->value, reg))
      dag_fail(problem->alloc, FAILURE_INPUT, "two inputs demand the same register");
    place_use(problem, use, reg);
    if (use->tie >= 0) place_def(problem, &problem->defs[use->tie], reg - use->offset);
  }
  for (struct placement *def = problem->defs; def < problem->uses; def++)
    if (def->operand->reg && !def->reg) place_def(problem, def, def->operand->reg);
}

/* Where a definition would lie over the most units of the values that it consumes. */
static register_id in_place_register(const struct problem *problem, const struct placement *def) {
  register_id best = NO_REGISTER;
  unsigned best_units = 0;
  for (const struct placement *use = problem->uses; use < problem->end; use++) {
    if (use->tie != def - problem->defs || use->survives || use->origin <= use->offset) continue;
    register_id reg = use->origin - use->offset;
    if (reg == best || !may_hold(problem->alloc, def->value, reg)) continue;
    unsigned units = 0;
    for (const struct placement *other = use; other < problem->end; other++)
      if (other->tie == use->tie && !other->survives && other->origin == reg + other->offset)
        units += other->value->size;
    if (units <= best_units) continue;
    best = reg;
    best_units = units;
  }
  return best;
}

static register_id pick(struct problem *problem, struct live_value *value, register_id preferred,
                        const struct register_set *avoid) {
  struct allocation *alloc = problem->alloc;
  if (problem->repacks) {
    bitset_for_each (reg, alloc->classes[value->class_id].starts, alloc->unit_count)
      if (may_hold(alloc, value, reg) && !set_meets(avoid, reg, value->size)) return (register_id)reg;
    return NO_REGISTER;
  }
  register_id reg = choose_free(alloc, value, preferred, avoid);
  return reg ? reg : choose_victim(alloc, value, avoid);
}

/* A definition that is written before the instruction has read its other operands. */
static bool place_early_def(struct problem *problem, struct placement *def) {
  struct register_set avoid;
  join_sets(problem, &avoid, &problem->reads, &problem->writes);
  set_join(problem->alloc, &avoid, &problem->no_reads);
  register_id preferred = def->has_ties ? in_place_register(problem, def) : NO_REGISTER;
  register_id reg = pick(problem, def->value, preferred, &avoid);
  if (reg) place_def(problem, def, reg);
  /* Parts that are not placed here are written in front of the instruction all the same. */
  if (reg && def->has_ties) set_add(&problem->reads, reg, def->value->size);
  return reg;
}

static bool place_late_def(struct problem *problem, struct placement *def) {
  struct register_set avoid;
  join_sets(problem, &avoid, &problem->writes, &problem->no_reads);
  const struct instruction *instruction = problem->instruction;
  register_id preferred = NO_REGISTER;
  if ((instruction->opcode == M_EXTRACT || instruction->opcode == M_COPY) && problem->uses < problem->end)
    preferred = problem->uses->reg + (instruction->opcode == M_EXTRACT ? def->operand[2].value : 0);
  register_id reg = pick(problem, def->value, preferred, &avoid);
  if (reg) place_def(problem, def, reg);
  return reg;
}

static bool try_reading(struct problem *problem, struct placement *use, register_id reg) {
  if (!reg || set_meets(&problem->no_reads, reg, use->value->size) || !can_read_at(problem, use->value, reg) ||
      !may_hold(problem->alloc, use->value, reg))
    return false;
  place_use(problem, use, reg);
  return true;
}

static bool place_plain_use(struct problem *problem, struct placement *use) {
  enum { SEARCH_LIMIT = 64 };
  for (const struct placement *other = problem->uses; other < problem->end && other < problem->uses + SEARCH_LIMIT;
       other++)
    if (other->value == use->value && try_reading(problem, use, other->reg)) return true;
  struct register_set avoid;
  join_sets(problem, &avoid, &problem->reads, &problem->no_reads);
  register_id reg = use->origin || problem->repacks ? NO_REGISTER : choose_rested(problem->alloc, use->value, &avoid);
  if (!reg) reg = pick(problem, use->value, NO_REGISTER, &avoid);
  if (reg) place_use(problem, use, reg);
  return reg;
}

/* Places what is left of the sizes in a range: first all that needs a register before the instruction runs. */
static bool place_inputs(struct problem *problem, unsigned smallest, unsigned largest) {
  for (struct placement *at = problem->defs; at < problem->end; at++) {
    if (at->reg || at->tie >= 0 || at->value->size < smallest || at->value->size > largest) continue;
    if (at >= problem->uses) {
      if (!place_plain_use(problem, at)) return false;
    } else if (at->has_ties || at->operand->flags & OPERAND_EARLY) {
      if (!place_early_def(problem, at)) return false;
    }
  }
  return true;
}

static bool place_outputs(struct problem *problem, unsigned smallest, unsigned largest) {
  for (struct placement *def = problem->defs; def < problem->uses; def++)
    if (!def->reg && def->value->size >= smallest && def->value->size <= largest && !place_late_def(problem, def))
      return false;
  return true;
}

static bool place_operands(struct problem *problem) {
  struct allocation *alloc = problem->alloc;
  if (problem->instruction->opcode == M_ASM) set_join(alloc, &problem->no_reads, &problem->clobbers);
  /* The epilogue runs first. */
  if (opcode_info(alloc->target, problem->instruction->opcode)->properties & OPCODE_RETURN)
    set_join(alloc, &problem->no_reads, &alloc->target->callee_saved);
  place_fixed(problem);
  if (!problem->repacks) {
    for (struct placement *use = problem->uses; use < problem->end; use++)
      if (!use->reg && use->tie < 0) try_reading(problem, use, use->origin);
    return place_inputs(problem, 1, UNIT_LIMIT) && place_outputs(problem, 1, UNIT_LIMIT);
  }
  for (unsigned size = UNIT_LIMIT; size; size--)
    if (!place_inputs(problem, size, size)) return false;
  for (unsigned size = UNIT_LIMIT; size; size--)
    if (!place_outputs(problem, size, size)) return false;
  return true;
}

static void solve(struct problem *problem) {
  if (likely(place_operands(problem))) return;
  forget_readers(problem);
  for (struct placement *at = problem->defs; at < problem->end; at++) at->reg = NO_REGISTER;
  problem->reads = problem->writes = problem->no_reads = (struct register_set){0};
  problem->repacks = true;
  if (place_operands(problem)) return;
  dag_fail(problem->alloc, FAILURE_UNSUPPORTED, "%s needs more registers than there are",
           problem->instruction->opcode == M_ASM ? "inline assembly" : "an instruction");
}

static bool outlasts(const struct problem *problem, const struct live_value *value, register_id reg,
                     const struct register_set *lost) {
  return !set_meets(lost, reg, value->size) &&
         !(problem->is_call && problem->alloc->classes[value->class_id].dies_in_calls);
}

/* A displaced value stays on in a register where the instruction reads it, if one lasts. */
static void displace(struct problem *problem, struct live_value *value, const struct register_set *lost,
                     const struct register_set *avoid) {
  struct allocation *alloc = problem->alloc;
  for (const struct placement *use = problem->uses; use < problem->end; use++) {
    if (use->value != value || !outlasts(problem, value, use->reg, lost) || !may_hold(alloc, value, use->reg) ||
        set_meets(&alloc->occupied, use->reg, value->size))
      continue;
    release(alloc, value);
    occupy(alloc, value, use->reg, value->is_saved);
    return;
  }
  step_aside(alloc, value, problem->is_call, avoid);
}

static void displace_holders(struct problem *problem, const struct register_set *lost) {
  struct allocation *alloc = problem->alloc;
  struct register_set avoid;
  join_sets(problem, &avoid, lost, &problem->reads);
  for (unsigned i = 0; i < alloc->set_words; i++) {
    uint64_t units = alloc->occupied.words[i] & (problem->is_call ? ~0ULL : avoid.words[i]);
    for (; units; units &= units - 1) {
      unsigned unit = i * 64 + trailing_zeros(units);
      if (!set_has(&alloc->occupied, unit)) continue;
      struct live_value *value = holder_of(alloc, unit);
      if (!outlasts(problem, value, value->reg, lost) || !can_read_at(problem, value, value->reg))
        displace(problem, value, lost, &avoid);
    }
  }
}

static void move_uses(struct problem *problem, const struct register_set *lost) {
  struct allocation *alloc = problem->alloc;
  for (const struct placement *use = problem->uses; use < problem->end; use++) {
    struct live_value *value = use->value;
    /* Of several uses in one register, the first moves the value. */
    bool is_first = is_read_at(problem, value, use->reg);
    alloc->unit_scratch[use->reg] = 0;
    if (use->reg == use->origin)
      value->is_read |= !value->is_saved;
    else if (is_first)
      add_move(alloc, value, use->reg, use->origin);
    if (use->survives && !use->origin && !value->reg && outlasts(problem, value, use->reg, lost) &&
        may_hold(alloc, value, use->reg))
      occupy(alloc, value, use->reg, true);
  }
  forget_readers(problem);
}

/* Turns a generic instruction that only names registers into a copy, or into nothing. */
static void reduce(struct problem *problem) {
  struct instruction *instruction = problem->instruction;
  struct operand *operands = instruction_operands(problem->alloc->code, instruction);
  size_t placed = (size_t)(problem->uses - problem->defs);
  if (instruction->opcode == M_EXTRACT && placed) {
    operands[1].reg += operands[2].value;
    operands[1].value = operands[0].value;
    instruction->opcode = M_COPY;
    instruction->operand_count = 2;
  }
  switch (instruction->opcode) {
  case M_COPY:
    if (placed && operands[1].kind == OPERAND_REGISTER && operands[0].reg == operands[1].reg)
      instruction->flags |= INSTRUCTION_DROPPED;
    break;
  case M_ENTRY:
    for (unsigned i = 0; i < instruction->def_count; i++)
      if (operands[i].kind == OPERAND_VREG) return;
    instruction->flags |= INSTRUCTION_DROPPED;
    break;
  case M_COLLECT:
  case M_UNDEF:
    if (placed) instruction->flags |= INSTRUCTION_DROPPED;
    break;
  default: break;
  }
}

/* A value must not stay in a register that its class lacks. `born` holds the instruction's definitions. */
static void rescue_stray(struct allocation *alloc, struct live_value *value, struct register_set *born) {
  if (!value->reg || may_hold(alloc, value, value->reg)) return;
  begin_edits(alloc, alloc->position + 1, PHASE_ARRIVAL);
  register_id reg = make_room(alloc, value, NO_REGISTER, born);
  emit_copy(alloc, value, reg, value->reg);
  release(alloc, value);
  occupy(alloc, value, value->def_reg = reg, false);
  set_add(born, reg, value->size);
}

void assign_scatter(struct allocation *alloc, struct instruction *instruction) {
  const struct operand *operands = instruction_operands(alloc->code, instruction);
  struct live_value *whole = &alloc->values[operands[instruction->def_count].value];
  if (!whole->reg) {
    register_id reg = make_room(alloc, whole, NO_REGISTER, NULL);
    emit_reload(alloc, whole, reg);
    occupy(alloc, whole, reg, true);
  }
  register_id first = whole->reg;
  whole->is_read = true;
  whole->next_use = NO_POSITION;
  release(alloc, whole);
  struct register_set born = {0};
  set_add(&born, first, whole->size);
  for (unsigned i = 0; i < instruction->def_count; i++)
    define(alloc, &alloc->values[operands[i].value], (register_id)(first + alloc->parts[operands[i].value].offset));
  for (unsigned i = 0; i < instruction->def_count; i++) rescue_stray(alloc, &alloc->values[operands[i].value], &born);
  instruction->flags |= INSTRUCTION_DROPPED;
}

void assign_constrained(struct allocation *alloc, struct instruction *instruction) {
  struct problem problem = {.alloc = alloc, .instruction = instruction};
  gather_operands(&problem);
  find_clobbers(&problem);
  solve(&problem);

  struct register_set lost;
  join_sets(&problem, &lost, &problem.writes, &problem.clobbers);
  displace_holders(&problem, &lost);
  move_uses(&problem, &lost);
  if (alloc->moves.count) emit_moves(alloc, &problem.reads);
  for (const struct placement *at = problem.defs; at < problem.end; at++)
    assign_operand(at->operand, at->value, at->reg);
  for (const struct placement *def = problem.defs; def < problem.uses; def++) define(alloc, def->value, def->reg);
  if (instruction->opcode < M_FIRST_TARGET) reduce(&problem);
  for (const struct placement *def = problem.defs; def < problem.uses; def++)
    rescue_stray(alloc, def->value, &problem.writes);
}
