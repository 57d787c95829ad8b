/* Whole-wave mode. All that an AMDGPU_WHOLE_WAVE depends on, back to any AMDGPU_SET_INACTIVE, runs in every lane.
 * Allocation would give the inactive lanes of a VGPR to other values, so those results get reserved VGPRs here, and
 * ordinary code reads copies of them.
 *
 * A block's parameter keeps its ordinary register, which is right in the active lanes however they came. The other
 * lanes take what the last predecessor left in the parameter's inbox, a reserved VGPR that it writes in all lanes. */
#include "base/bitset.h"
#include "targets/amdgpu/flow/flow.h"
#include "targets/amdgpu/machine/instructions.h"

struct whole_value {
  bool is_whole, has_plain_use;
  bool leaves_block; /* so it keeps its register for good */
  register_id reg, inbox;
  block_id block;         /* the first that names it in whole-wave mode, which defines it */
  uint32_t definition;    /* one more than its instruction's index, or 0 */
  uint32_t last_argument; /* of a parameter, in `arguments`, or 0 */
  uint32_t uses;          /* in whole-wave mode, and yet to be rewritten */
};

struct argument {
  vreg_id value;
  uint32_t previous; /* for the same parameter */
};

struct whole_wave {
  struct machine_code *code;
  struct whole_value *values; /* by virtual register */
  uint32_t value_count;
  struct register_set busy;

  /* For marking */
  ARRAY(struct argument) arguments;
  uint32_t *scc_sources; /* by instruction: one more than the index of the one whose SCC it reads, or 0 */
  index_array pending;   /* whole values whose own sources are yet to be marked */

  /* For rewriting */
  block_id block;
  uint32_t instructions_left;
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

static vreg_id param_of(const struct machine_code *code, block_id id, uint32_t index) {
  return code->vregs.items[code->blocks.items[id].params.first + index];
}

/* Calls `visit` for what a block passes to each parameter that has an inbox. */
static void visit_arguments(struct whole_wave *wave, block_id id,
                            void (*visit)(struct whole_wave *wave, struct operand argument, register_id inbox)) {
  const struct machine_code *code = wave->code;
  const struct machine_block *block = &code->blocks.items[id];
  for (uint32_t at = block->first_edge; at < block->first_edge + block->edge_count; at++) {
    const struct machine_edge *edge = &code->edges.items[at];
    for (uint32_t i = 0; i < code->blocks.items[edge->to].params.count; i++) {
      vreg_id argument = code->vregs.items[edge->arguments + i];
      register_id inbox = wave->values[param_of(code, edge->to, i)].inbox;
      if (argument && inbox) visit(wave, vreg_operand(argument), inbox);
    }
  }
}

/* Marking */

/* A use in whole-wave mode. */
static bool needs_all_lanes(const struct instruction *instruction, bool is_whole, unsigned index) {
  if (instruction->opcode == AMDGPU_SET_INACTIVE) return is_whole && index == 2;
  return is_whole || instruction->opcode == AMDGPU_WHOLE_WAVE;
}

static void mark_value(struct whole_wave *wave, vreg_id id) {
  if (!id || wave->values[id].is_whole) return;
  wave->values[id].is_whole = true;
  array_push(wave->code->arena->scratch, &wave->pending, id);
}

static void mark_uses(struct whole_wave *wave, const struct instruction *instruction, bool is_whole) {
  const struct operand *operands = instruction_operands(wave->code, instruction);
  for (unsigned i = instruction->def_count; i < instruction->operand_count; i++)
    if (operands[i].kind == OPERAND_VREG && needs_all_lanes(instruction, is_whole, i))
      mark_value(wave, operands[i].value);
}

/* Arguments and the results of calls and atomics are taken as they are. */
static bool may_run_whole(const struct machine_code *code, unsigned opcode) {
  return opcode != M_ENTRY && opcode != M_ASM &&
         !(opcode_info(code->target, opcode)->properties & (OPCODE_STORES | OPCODE_CALL));
}

/* SCC links instructions without an operand. */
static void link_block(struct whole_wave *wave, const struct machine_block *block) {
  const struct machine_code *code = wave->code;
  for (uint32_t at = block->first, scc_source = 0; at < block->end; at++) {
    const struct instruction *instruction = &code->instructions.items[at];
    const struct opcode_info *info = opcode_info(code->target, instruction->opcode);
    if (info->reads & AMDGPU_SPECIAL_SCC) wave->scc_sources[at] = scc_source;
    if (info->writes & AMDGPU_SPECIAL_SCC) scc_source = at + 1;
    for (unsigned i = 0; i < instruction->def_count && may_run_whole(code, instruction->opcode); i++)
      value_of(wave, instruction_operands(code, instruction)[i])->definition = at + 1;
    mark_uses(wave, instruction, false);
  }
}

static void link_edge(struct whole_wave *wave, const struct machine_edge *edge) {
  const struct machine_code *code = wave->code;
  for (uint32_t i = 0; i < code->blocks.items[edge->to].params.count; i++) {
    struct whole_value *param = &wave->values[param_of(code, edge->to, i)];
    struct argument argument = {code->vregs.items[edge->arguments + i], param->last_argument};
    wave->values[argument.value].has_plain_use = true;
    param->last_argument = wave->arguments.count;
    array_push(code->arena->scratch, &wave->arguments, argument);
  }
}

static void mark_sources(struct whole_wave *wave, const struct whole_value *value) {
  for (uint32_t at = value->last_argument; at; at = wave->arguments.items[at].previous)
    mark_value(wave, wave->arguments.items[at].value);
  for (uint32_t at = value->definition; at; at = wave->scc_sources[at - 1]) {
    struct instruction *instruction = &wave->code->instructions.items[at - 1];
    if (instruction->flags & INSTRUCTION_IN_ALL_LANES) return;
    instruction->flags = (uint8_t)((instruction->flags & ~INSTRUCTION_REMAT) | INSTRUCTION_IN_ALL_LANES);
    mark_uses(wave, instruction, true);
  }
}

static void mark_code(struct whole_wave *wave) {
  const struct machine_code *code = wave->code;
  wave->scc_sources = arena_new(code->arena->scratch, uint32_t, code->instructions.count);
  array_push(code->arena->scratch, &wave->arguments, (struct argument){0});
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) link_block(wave, &code->blocks.items[id]);
  array_for_each (edge, &code->edges) link_edge(wave, edge);
  while (wave->pending.count) mark_sources(wave, &wave->values[wave->pending.items[--wave->pending.count]]);
}

static void note_mention(struct whole_wave *wave, struct whole_value *value) {
  if (!value->block) value->block = wave->block;
  value->leaves_block |= value->block != wave->block;
}

/* Later rounds overwrite the lanes that leave a loop early, so those must take their value back from its copy. */
static bool may_be_overwritten(const struct whole_wave *wave, const struct whole_value *value) {
  const struct machine_block *blocks = wave->code->blocks.items;
  return blocks[value->block].loop && blocks[value->block].loop != blocks[wave->block].loop;
}

static void count_argument(struct whole_wave *wave, struct operand argument, register_id inbox) {
  (void)inbox;
  note_mention(wave, value_of(wave, argument));
  value_of(wave, argument)->uses++;
}

static void count_uses(struct whole_wave *wave) {
  const struct machine_code *code = wave->code;
  const struct machine_block *block = &code->blocks.items[wave->block];
  for (uint32_t i = 0; i < block->params.count; i++) note_mention(wave, &wave->values[param_of(code, wave->block, i)]);
  for (uint32_t at = block->first; at < block->end; at++) {
    const struct instruction *instruction = &code->instructions.items[at];
    const struct operand *operands = instruction_operands(code, instruction);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
      if (operands[i].kind != OPERAND_VREG) continue;
      struct whole_value *value = value_of(wave, operands[i]);
      bool is_use = i >= instruction->def_count;
      if (is_use && !needs_all_lanes(instruction, instruction->flags & INSTRUCTION_IN_ALL_LANES, i)) {
        value->has_plain_use = true;
        continue;
      }
      note_mention(wave, value);
      value->uses += is_use;
      value->has_plain_use |= may_be_overwritten(wave, value);
    }
  }
  visit_arguments(wave, wave->block, count_argument);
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

static void take_inboxes(struct whole_wave *wave, block_id id) {
  for (uint32_t i = 0; i < wave->code->blocks.items[id].params.count; i++) {
    struct operand param = vreg_operand(param_of(wave->code, id, i));
    if (value_of(wave, param)->is_whole && amdgpu_is_vector_class(class_of(wave, param)))
      value_of(wave, param)->inbox = take_registers(wave, units_in(wave, param));
  }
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

static void receive_params(struct whole_wave *wave) {
  for (uint32_t i = 0; i < wave->code->blocks.items[wave->block].params.count; i++) {
    struct operand param = vreg_operand(param_of(wave->code, wave->block, i));
    struct whole_value *value = value_of(wave, param);
    if (!value->inbox) continue;
    unsigned units = units_in(wave, param);
    value->reg = take_registers(wave, units);
    move_units(wave, value->reg, fixed_vgpr(value->inbox), 0, units, INSTRUCTION_IN_ALL_LANES);
    move_units(wave, value->reg, param, 0, units, 0);
  }
}

static void send_argument(struct whole_wave *wave, struct operand argument, register_id inbox) {
  move_whole(wave, inbox, argument);
  value_of(wave, argument)->uses--;
  release_if_dead(wave, argument);
}

/* What goes before a block's first instruction, and before its terminator. */
static void rewrite_edges(struct whole_wave *wave) {
  while (!wave->instructions_left) {
    const struct machine_block *block = &wave->code->blocks.items[++wave->block];
    wave->instructions_left = block->end - block->first;
    if (wave->instructions_left) receive_params(wave);
  }
  if (!--wave->instructions_left) visit_arguments(wave, wave->block, send_argument);
}

static void rewrite(void *context, struct instruction old, uint32_t block_start) {
  (void)block_start;
  struct whole_wave *wave = context;
  struct machine_code *code = wave->code;
  rewrite_edges(wave);
  bool is_whole = old.flags & INSTRUCTION_IN_ALL_LANES;
  struct operand *operands = arena_raw(code->arena->scratch, struct operand, old.operand_count);
  for (unsigned i = 0; i < old.operand_count; i++) operands[i] = instruction_operands(code, &old)[i];
  for (unsigned i = old.def_count; i < old.operand_count; i++) {
    const struct whole_value *value = value_of(wave, operands[i]);
    if (value->reg && needs_all_lanes(&old, is_whole, i) && may_be_overwritten(wave, value))
      move_units(wave, value->reg, vreg_operand(operands[i].value), 0, units_in(wave, operands[i]), 0);
  }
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
  struct whole_wave wave = {.code = code,
                            .values = arena_new(code->arena->scratch, struct whole_value, code->classes.count),
                            .value_count = code->classes.count,
                            .busy = code->reserved};
  array_for_each (operand, &code->operands)
    for (unsigned i = 0; operand->kind == OPERAND_VREG && operand->reg && i < units_in(&wave, *operand); i++)
      bitset_add(wave.busy.words, operand->reg + i);
  for (unsigned reg = AMDGPU_PLAIN_LANES; reg < AMDGPU_PLAIN_LANES + 2; reg++) {
    bitset_add(code->reserved.words, reg);
    bitset_add(code->written.words, reg);
  }
  mark_code(&wave);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) take_inboxes(&wave, id);
  for (wave.block = ENTRY_BLOCK; wave.block < code->blocks.count; wave.block++) count_uses(&wave);
  wave.block = ENTRY_BLOCK - 1;
  rewrite_instructions(code, rewrite, &wave);
}
