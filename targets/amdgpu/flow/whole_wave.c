/* Whole-wave mode. All that an AMDGPU_WHOLE_WAVE depends on, back to any AMDGPU_SET_INACTIVE, runs in every lane.
 * Allocation would give the inactive lanes of a VGPR to other values, so those results get reserved VGPRs here, and
 * ordinary code reads copies of them. */
#include "base/bitset.h"
#include "targets/amdgpu/flow/flow.h"
#include "targets/amdgpu/machine/instructions.h"

struct whole_value {
  bool is_whole, has_plain_use;
  bool leaves_block; /* so it keeps its register for good */
  register_id reg;
  block_id block;
  uint32_t uses; /* in whole-wave mode, and yet to be rewritten */
};

struct whole_wave {
  struct machine_code *code;
  struct whole_value *values; /* by virtual register */
  uint32_t value_count;
  struct register_set busy;
};

static struct whole_value *value_of(const struct whole_wave *wave, struct operand operand) {
  return &wave->values[operand.kind == OPERAND_VREG && operand.value < wave->value_count ? operand.value : 0];
}

static unsigned class_of(const struct whole_wave *wave, struct operand operand) {
  return operand.kind == OPERAND_VREG ? wave->code->classes.items[operand.value] : operand.value;
}

static unsigned units_in(const struct whole_wave *wave, struct operand operand) {
  bool has_class = operand.kind == OPERAND_VREG || (operand.kind == OPERAND_REGISTER && operand.value);
  return has_class ? amdgpu_class_units(class_of(wave, operand)) : 1;
}

/* Arguments and the results of calls and atomics are taken as they are. */
static bool runs_whole(const struct whole_wave *wave, const struct instruction *instruction) {
  const struct operand *results = instruction_operands(wave->code, instruction);
  unsigned opcode = instruction->opcode;
  if (opcode == M_ENTRY || opcode == M_ASM ||
      opcode_info(wave->code->target, opcode)->properties & (OPCODE_STORES | OPCODE_CALL))
    return false;
  for (unsigned i = 0; i < instruction->def_count; i++)
    if (value_of(wave, results[i])->is_whole) return true;
  return false;
}

/* A use in whole-wave mode. */
static bool needs_all_lanes(const struct instruction *instruction, bool is_whole, unsigned index) {
  if (instruction->opcode == AMDGPU_SET_INACTIVE) return is_whole && index == 2;
  return is_whole || instruction->opcode == AMDGPU_WHOLE_WAVE;
}

/* Backward, as a definition comes before its uses. SCC links instructions without an operand. */
static void mark_block(struct whole_wave *wave, block_id id) {
  struct machine_code *code = wave->code;
  const struct machine_block *block = &code->blocks.items[id];
  unsigned wanted_specials = 0;
  for (uint32_t at = block->end; at-- > block->first;) {
    struct instruction *instruction = &code->instructions.items[at];
    const struct opcode_info *info = opcode_info(code->target, instruction->opcode);
    const struct operand *operands = instruction_operands(code, instruction);
    bool is_whole = runs_whole(wave, instruction) || info->writes & wanted_specials;
    wanted_specials &= ~(unsigned)info->writes;
    if (is_whole) {
      wanted_specials |= info->reads & AMDGPU_SPECIAL_SCC;
      instruction->flags = (uint8_t)((instruction->flags & ~INSTRUCTION_REMAT) | INSTRUCTION_IN_ALL_LANES);
    }
    for (unsigned i = 0; i < instruction->operand_count; i++) {
      if (operands[i].kind != OPERAND_VREG) continue;
      struct whole_value *value = value_of(wave, operands[i]);
      if (i >= instruction->def_count && !needs_all_lanes(instruction, is_whole, i)) {
        value->has_plain_use = true;
        continue;
      }
      value->leaves_block |= value->block && value->block != id;
      value->block = id;
      value->is_whole |= i >= instruction->def_count;
      value->uses += i >= instruction->def_count;
    }
  }
  for (uint32_t i = 0; i < block->params.count; i++) {
    vreg_id param = code->vregs.items[block->params.first + i];
    if (wave->values[param].is_whole && amdgpu_is_vector_class(code->classes.items[param]))
      dag_fail(code, FAILURE_UNSUPPORTED,
               "whole-wave mode is not supported for a value that differs between lanes and passes through a phi; "
               "apply llvm.amdgcn.set.inactive after the phi");
  }
}

/* Registers */

static bool can_hold(const struct whole_wave *wave, unsigned first, unsigned units) {
  for (unsigned reg = first; reg < first + units; reg++)
    if (bitset_has(wave->busy.words, reg) ||
        (wave->code->has_calls && !bitset_has(wave->code->target->callee_saved.words, reg)))
      return false;
  return true;
}

static register_id take_registers(struct whole_wave *wave, unsigned units) {
  enum { FIRST = AMDGPU_VGPR(4) }; /* above the work-item ids */
  struct machine_code *code = wave->code;
  struct amdgpu_function *function = amdgpu_function_of(code->function);
  unsigned first = FIRST;
  for (; !can_hold(wave, first, units); first += min_u32(units, 2))
    if (first + units >= AMDGPU_VGPR(function->vgpr_limit / 4 * 3))
      dag_fail(code, FAILURE_UNSUPPORTED, "whole-wave mode needs more VGPRs than the function may use");
  for (unsigned reg = first; reg < first + units; reg++) {
    bitset_add(wave->busy.words, reg);
    if (!bitset_has(code->reserved.words, reg)) array_push(code->arena, &function->whole_wave_vgprs, (register_id)reg);
    bitset_add(code->reserved.words, reg);
    bitset_add(code->written.words, reg);
  }
  return (register_id)first;
}

static void release_if_dead(struct whole_wave *wave, struct operand operand) {
  const struct whole_value *value = value_of(wave, operand);
  if (!value->reg || value->uses || value->leaves_block) return;
  for (unsigned i = 0; i < units_in(wave, operand); i++) bitset_remove(wave->busy.words, value->reg + i);
}

static struct operand in_place(const struct whole_wave *wave, struct operand operand) {
  register_id reg = value_of(wave, operand)->reg;
  return reg ? (struct operand){OPERAND_REGISTER, operand.flags, reg, class_of(wave, operand)} : operand;
}

/* Rewriting */

/* By moves, as allocation may merge or remake a copy. */
static void move_units(struct whole_wave *wave, unsigned to, struct operand from, unsigned first, unsigned count,
                       uint8_t flags) {
  struct machine_code *code = wave->code;
  for (unsigned i = 0; i < count && from.kind; i++) {
    struct operand source = from;
    source.flags = 0;
    if (from.kind == OPERAND_REGISTER) {
      source.reg += (register_id)(first + i);
      source.value = amdgpu_class(amdgpu_is_vgpr(from.reg) ? AMDGPU_VECTOR : AMDGPU_SCALAR, 1);
    } else if (units_in(wave, from) > 1) {
      bool is_vector = amdgpu_is_vector_class(class_of(wave, from));
      array_push(code->arena, &code->classes, (uint8_t)amdgpu_class(is_vector ? AMDGPU_VECTOR : AMDGPU_SCALAR, 1));
      struct operand part = vreg_operand(code->classes.count - 1);
      append_instruction(code, M_EXTRACT, 1, OPERAND_LIST(part, source, immediate_operand(first + i)));
      source = part;
    }
    append_instruction(code, AMDGPU_V_MOV_B32, 1, OPERAND_LIST(fixed_vgpr((register_id)(to + i)), source));
    array_last(&code->instructions).flags = flags;
  }
}

static void move_whole(struct whole_wave *wave, unsigned to, struct operand from) {
  move_units(wave, to, in_place(wave, from), 0, units_in(wave, from), INSTRUCTION_IN_ALL_LANES);
}

/* False unless it only moves values into a VGPR result. */
static bool rewrite_move(struct whole_wave *wave, unsigned opcode, const struct operand *operands, unsigned count) {
  unsigned to = count ? value_of(wave, operands[0])->reg : NO_REGISTER;
  if (!to) return false;
  switch (opcode) {
  case M_UNDEF: return true;
  case M_COPY:
  case M_COLLECT:
  case AMDGPU_WHOLE_WAVE:
    for (unsigned i = 1; i < count; to += units_in(wave, operands[i++])) move_whole(wave, to, operands[i]);
    return true;
  case M_EXTRACT:
    move_units(wave, to, in_place(wave, operands[1]), operands[2].value, units_in(wave, operands[0]),
               INSTRUCTION_IN_ALL_LANES);
    return true;
  case AMDGPU_SET_INACTIVE:
    move_whole(wave, to, operands[2]);
    move_units(wave, to, operands[1], 0, 1, 0);
    return true;
  default: return false;
  }
}

static void rewrite_in_place(struct whole_wave *wave, struct instruction instruction, const struct operand *operands) {
  for (unsigned i = instruction.def_count; i < instruction.operand_count; i++) {
    struct operand result = in_place(wave, operands[operands[i].flags >> OPERAND_TIE_SHIFT]);
    struct operand *use = instruction_operands(wave->code, &instruction) + i;
    *use = in_place(wave, operands[i]);
    if (!(operands[i].flags & OPERAND_TIED) || !amdgpu_is_vgpr(result.reg)) continue;
    *use = (struct operand){OPERAND_REGISTER, operands[i].flags, result.reg, result.value};
    move_whole(wave, result.reg, operands[i]);
  }
  for (unsigned i = 0; i < instruction.def_count; i++)
    instruction_operands(wave->code, &instruction)[i] = in_place(wave, operands[i]);
  array_push(wave->code->arena, &wave->code->instructions, instruction);
}

static void rewrite(void *context, struct instruction old, uint32_t block_start) {
  (void)block_start;
  struct whole_wave *wave = context;
  struct machine_code *code = wave->code;
  bool is_whole = old.flags & INSTRUCTION_IN_ALL_LANES;
  struct operand *operands = arena_raw(code->arena->scratch, struct operand, old.operand_count);
  for (unsigned i = 0; i < old.operand_count; i++) operands[i] = instruction_operands(code, &old)[i];
  for (unsigned i = 0; is_whole && i < old.def_count; i++)
    if (operands[i].kind == OPERAND_VREG && amdgpu_is_vector_class(class_of(wave, operands[i])))
      value_of(wave, operands[i])->reg = take_registers(wave, units_in(wave, operands[i]));

  if (is_whole) {
    if (!rewrite_move(wave, old.opcode, operands, old.operand_count)) rewrite_in_place(wave, old, operands);
  } else if (old.opcode == AMDGPU_WHOLE_WAVE) {
    append_instruction(code, AMDGPU_V_MOV_B32, 1, OPERAND_LIST(operands[0], in_place(wave, operands[1])));
  } else if (old.opcode == AMDGPU_SET_INACTIVE) {
    append_instruction(code, AMDGPU_V_MOV_B32, 1, operands, 2);
  } else {
    array_push(code->arena, &code->instructions, old);
  }

  for (unsigned i = 0; i < old.operand_count; i++) {
    struct whole_value *value = value_of(wave, operands[i]);
    if (i < old.def_count && value->reg && value->has_plain_use) {
      struct operand result = vreg_operand(operands[i].value);
      append_instruction(code, M_COPY, 1, OPERAND_LIST(result, in_place(wave, result)));
    }
    if (i >= old.def_count && !needs_all_lanes(&old, is_whole, i)) continue;
    value->uses -= i >= old.def_count;
    release_if_dead(wave, operands[i]);
  }
}

void amdgpu_enter_whole_wave(struct machine_code *code) {
  if (!amdgpu_function_of(code->function)->uses_whole_wave) return;
  struct whole_wave wave = {code, arena_new(code->arena->scratch, struct whole_value, code->classes.count),
                            code->classes.count, code->reserved};
  array_for_each (operand, &code->operands)
    for (unsigned i = 0; operand->kind == OPERAND_VREG && operand->reg && i < units_in(&wave, *operand); i++)
      bitset_add(wave.busy.words, operand->reg + i);
  array_for_each (edge, &code->edges)
    for (uint32_t i = 0; i < code->blocks.items[edge->to].params.count; i++)
      wave.values[code->vregs.items[edge->arguments + i]].has_plain_use = true;
  for (unsigned reg = AMDGPU_PLAIN_LANES; reg < AMDGPU_PLAIN_LANES + 2; reg++) {
    bitset_add(code->reserved.words, reg);
    bitset_add(code->written.words, reg);
  }
  for (block_id id = code->blocks.count - 1; id >= ENTRY_BLOCK; id--) mark_block(&wave, id);
  rewrite_instructions(code, rewrite, &wave);
}
