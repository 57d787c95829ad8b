/* From allocated instructions to items: operands, calls, returns and branches. */
#include "targets/amdgpu/machine/assembler.h"
#include "targets/amdgpu/machine/images.h"
#include "targets/amdgpu/machine/stream.h"
#include "targets/amdgpu/machine/syntax.h"
#include "targets/amdgpu/pipeline/pipeline.h"

static _Noreturn void fail_to_encode(const struct amdgpu_stream *stream, unsigned opcode) {
  dag_fail(stream->code, FAILURE_INTERNAL, "'%s' cannot be encoded for %s with these operands",
           amdgpu_row(opcode)->info.name, stream->chip->name);
}

static inline void set_source(const struct amdgpu_stream *stream, struct item *item, unsigned place,
                              enum amdgpu_type type, struct operand source) {
  if (likely(source.kind == OPERAND_REGISTER)) {
    item_set(item, place, source.reg, amdgpu_operand_units(stream->chip, type));
  } else if (type == AMDGPU_IMM) {
    item->extra = source.value;
  } else if (source.kind == OPERAND_SYMBOL && !(item->flags & ITEM_HAS_LITERAL)) {
    struct symbol_use use = stream->code->symbols.items[source.value];
    item_set(item, place, AMDGPU_LITERAL_SOURCE, 0);
    item->flags |= ITEM_HAS_LITERAL;
    item->relocation = source.reg ? (uint8_t)source.reg : RELOCATE_ABS32_LO;
    item->extra = use.symbol;
    item->value = (uint32_t)use.offset;
  } else if (source.kind != OPERAND_IMMEDIATE || !item_set_constant(item, place, type, source)) {
    fail_to_encode(stream, item->opcode);
  }
}

static inline void choose_form(const struct amdgpu_stream *stream, struct item *item, const struct amdgpu_row *row) {
  if (!is_vector_alu(row) || amdgpu_shorten(stream->chip, item, true)) return;
  unsigned short_only = ITEM_IS_EXTENDED | (stream->chip->has_long_literals ? 0 : ITEM_HAS_LITERAL);
  if (item->flags & short_only || row->info.properties & AMDGPU_ONLY_SHORT) fail_to_encode(stream, item->opcode);
}

struct item *amdgpu_put(struct amdgpu_stream *stream, unsigned opcode, unsigned result, uint64_t a, uint64_t b) {
  const struct amdgpu_row *row = amdgpu_row(opcode);
  struct item *item = amdgpu_add_item(stream, opcode);
  item_set(item, ITEM_RESULT, result, amdgpu_operand_units(stream->chip, row->result));
  const uint64_t sources[] = {a, b};
  for (unsigned i = 0; i < 2 && sources[i]; i++)
    set_source(stream, item, ITEM_A + i, row->sources[i],
               sources[i] >> 32 ? immediate_operand((uint32_t)sources[i]) : register_operand((register_id)sources[i]));
  if (row->info.properties & OPCODE_TIES_LAST) item->flags |= ITEM_KEEPS_RESULT;
  choose_form(stream, item, row);
  return item;
}

void amdgpu_put_wait(struct amdgpu_stream *stream, unsigned what) {
  amdgpu_add_item(stream, AMDGPU_WAIT)->value = what;
}

void amdgpu_put_boundary_wait(struct amdgpu_stream *stream) {
  unsigned stores = stream->chip->counts_stores_apart ? 0 : WAIT_STORES;
  amdgpu_put_wait(stream, WAIT_LOADS | WAIT_LDS | WAIT_SCALAR | WAIT_FOREIGN | stores);
}

static void put_branch(struct amdgpu_stream *stream, unsigned opcode, block_id to) {
  struct item *item = amdgpu_add_item(stream, opcode);
  aim_branch(stream, stream->items.count - 1, to);
  if (opcode == AMDGPU_S_CBRANCH_VCCZ || opcode == AMDGPU_S_CBRANCH_VCCNZ) item_set(item, ITEM_D, AMDGPU_VCC, 2);
}

static label_id put_new_label(struct amdgpu_stream *stream) {
  return append_label(stream, AMDGPU_LABEL, new_label(stream))->value;
}

/* Real instructions */

static unsigned mask_result(struct amdgpu_stream *stream, unsigned reg) {
  return reg == AMDGPU_NULL && !stream->chip->has_null_register ? amdgpu_scalar_temporary(stream, 0) : reg;
}

/* What follows the row's sources. */
static void set_extras(const struct amdgpu_stream *stream, struct item *item, const struct operand *operand,
                       const struct operand *end) {
  for (; operand < end; operand++) {
    if (operand->kind == OPERAND_IMMEDIATE) {
      item->flags |= ITEM_IS_EXTENDED;
      item->extra = operand->value;
    } else if (operand->flags & OPERAND_TIED) {
      item->flags |= ITEM_KEEPS_RESULT;
    } else if (amdgpu_row(item->opcode)->info.properties & AMDGPU_READS_VCC) {
      item_set(item, ITEM_D, AMDGPU_VCC, stream->chip->wave_size / 32U);
    }
  }
}

/* Returns the operands that are left. */
static const struct operand *set_unusual_operands(struct item *item, const struct amdgpu_row *row,
                                                  const struct operand *next) {
  for (unsigned i = 0; i < 2 && row->sources[i] == AMDGPU_XF; i++)
    item->units[ITEM_A + i] = (uint8_t)amdgpu_format_units(item->modifiers, i);
  if (row->controls == AMDGPU_SWAP_OPTIONS) {
    item->regs[ITEM_A]++;
    item_set(item, ITEM_CARRY, item->regs[ITEM_A], 1);
    item->flags |= ITEM_KEEPS_RESULT;
  }
  if (row->controls != AMDGPU_SCALES) return next;
  item_set(item, ITEM_D, next[0].reg, 1);
  item_set(item, ITEM_E, next[1].reg, 1);
  item->extra = next[2].value;
  return next + 3;
}

static void expand_arithmetic(struct amdgpu_stream *stream, const struct instruction *instruction,
                              const struct operand *operands, const struct amdgpu_row *row) {
  const struct amdgpu_chip *chip = stream->chip;
  const struct operand *source = operands + instruction->def_count, *end = operands + instruction->operand_count;
  uint32_t properties = row->info.properties;
  if (unlikely(properties & AMDGPU_READS_VCC)) amdgpu_copy(stream, AMDGPU_VCC, source[3].reg, chip->wave_size / 32U);
  struct item *item = amdgpu_add_item(stream, instruction->opcode);
  item->modifiers = instruction->modifiers;
  if (instruction->def_count)
    item_set(item, ITEM_RESULT, mask_result(stream, operands[0].reg), amdgpu_operand_units(chip, row->result));
  if (properties & AMDGPU_CARRIES)
    item_set(item, ITEM_CARRY, mask_result(stream, instruction->def_count > 1 ? operands[1].reg : AMDGPU_NULL),
             chip->wave_size / 32U);
  for (unsigned i = 0; i < 3 && row->sources[i] && source < end; i++)
    set_source(stream, item, ITEM_A + i, row->sources[i], *source++);
  if (unlikely(row->controls || row->sources[0] == AMDGPU_XF)) source = set_unusual_operands(item, row, source);
  if (source < end) set_extras(stream, item, source, end);
  if (unlikely(item->opcode == AMDGPU_S_SETREG_IMM32_B32)) {
    item->regs[ITEM_B] = AMDGPU_LITERAL_SOURCE;
    item->flags |= ITEM_HAS_LITERAL;
    item->value = end[-1].value;
  }
  choose_form(stream, item, row);
  if (unlikely(instruction->opcode == AMDGPU_S_GETPC_B64)) amdgpu_extend_pc(stream, operands[0].reg);
  if (unlikely(properties & AMDGPU_NARROW_BUS) && chip->errata & AMDGPU_BUG_SHIFT64_HIGH_REGISTER)
    amdgpu_avoid_shift_erratum(stream);
}

static void set_register(struct item *item, unsigned place, const struct operand *operand, unsigned units) {
  if (operand->kind == OPERAND_REGISTER) item_set(item, place, operand->reg, units);
}

static void expand_private(struct amdgpu_stream *stream, const struct instruction *instruction,
                           const struct operand *operands) {
  const struct operand *address = &operands[1], *base = &operands[2];
  int32_t offset = (int32_t)operands[3].value;
  struct private_place place = {.scalar = base->kind == OPERAND_REGISTER ? base->reg : NO_REGISTER, .offset = offset};
  if (base->kind == OPERAND_SLOT) place = amdgpu_slot_place(stream, base->value, offset);
  if (address->kind == OPERAND_REGISTER) place.vector = address->reg;
  amdgpu_put_private(stream, instruction->opcode, operands[0].reg, place, instruction->modifiers);
}

static void expand_access(struct amdgpu_stream *stream, const struct instruction *instruction,
                          const struct operand *operand, const struct amdgpu_row *row) {
  const struct amdgpu_chip *chip = stream->chip;
  const struct operand *end = operand + instruction->operand_count;
  unsigned opcode = instruction->opcode;
  bool is_lds = row->encoding == ENCODING_DS;
  if (instruction->def_count && opcode >= AMDGPU_DS_WRXCHG_B32 && opcode < AMDGPU_DS_WRXCHG_RTN_B32)
    row = amdgpu_row(opcode += AMDGPU_DS_WRXCHG_RTN_B32 - AMDGPU_DS_WRXCHG_B32);
  struct item *item = amdgpu_add_item(stream, opcode);
  item->modifiers = instruction->modifiers & (is_lds ? AMDGPU_GDS : ~(unsigned)(AMDGPU_WAITS | AMDGPU_ONCE));
  if (instruction->def_count) set_register(item, ITEM_RESULT, operand++, amdgpu_operand_units(chip, row->result));
  if (operand == end) return;
  if (row->info.properties & OPCODE_TIES_LAST) item->flags |= ITEM_KEEPS_RESULT;
  if (instruction->def_count && row->info.properties & OPCODE_STORES && !is_lds) item->modifiers |= AMDGPU_GLC;

  unsigned data_units = amdgpu_operand_units(chip, row->sources[0]);
  if (row->sources[1]) {
    bool swaps = !(row->info.properties & AMDGPU_IS_PAIRED) && !chip->has_lds_cmpstore;
    set_register(item, ITEM_DATA, &operand[swaps], data_units);
    set_register(item, ITEM_SECOND_DATA, &operand[!swaps], data_units);
    operand += 2;
  } else if (data_units && row->encoding != ENCODING_SMEM) {
    set_register(item, ITEM_DATA, operand++, data_units);
  } else if (unlikely(amdgpu_report_units(row, item->modifiers))) {
    item->units[ITEM_RESULT]++;
    item->flags |= ITEM_KEEPS_RESULT;
    operand++;
  }
  if (!is_lds) set_register(item, ITEM_BASE, &operand[1], amdgpu_base_units(row));
  set_register(item, ITEM_ADDRESS, &operand[0], item_address_units(item));
  if (row->encoding == ENCODING_MUBUF) {
    set_source(stream, item, ITEM_SCALAR_OFFSET, AMDGPU_B32, operand[3].kind ? operand[3] : immediate_operand(0));
    if (chip->needs_offset_register && item->regs[ITEM_SCALAR_OFFSET] == AMDGPU_ZERO)
      item->regs[ITEM_SCALAR_OFFSET] = AMDGPU_NULL;
    bool misplaces_result = instruction->def_count && data_units && item->regs[ITEM_RESULT] != item->regs[ITEM_DATA];
    if (item->flags & ITEM_HAS_LITERAL || misplaces_result) fail_to_encode(stream, opcode);
  }
  item->value = operand[2].value;
  if (!amdgpu_offset_fits(chip, opcode, (int32_t)item->value)) fail_to_encode(stream, opcode);
}

static void expand_image(struct amdgpu_stream *stream, const struct instruction *instruction,
                         const struct operand *operand, const struct amdgpu_row *row) {
  const struct operand *address = operand + instruction->operand_count - 4;
  union amdgpu_image_controls controls = {.bits = address[2].value};
  struct item *item = amdgpu_add_item(stream, instruction->opcode);
  item->modifiers = instruction->modifiers & ~(unsigned)AMDGPU_WAITS;
  item->extra = controls.bits;
  if (instruction->def_count) set_register(item, ITEM_RESULT, operand, controls.data_units);
  if (row->sources[0]) set_register(item, ITEM_DATA, address - 1, controls.data_units);
  if (row->sources[0] && instruction->def_count) item->modifiers |= AMDGPU_GLC;
  set_register(item, ITEM_ADDRESS, address, controls.address_units);
  set_register(item, ITEM_BASE, address + 1, AMDGPU_IMAGE_UNITS);
  set_register(item, ITEM_SCALAR_OFFSET, address + 3, AMDGPU_SAMPLER_UNITS);
}

/* Runs the last item in the lanes of a mask alone. */
static void restrict_lanes(struct amdgpu_stream *stream, unsigned mask) {
  struct item access = array_pop(&stream->items);
  unsigned move = amdgpu_for_mask(stream->chip, AMDGPU_S_MOV_B32), all = amdgpu_scalar_temporary(stream, 0);
  amdgpu_put(stream, move, all, AMDGPU_EXEC, 0);
  amdgpu_put(stream, move, AMDGPU_EXEC, mask, 0);
  *amdgpu_add_item(stream, access.opcode) = access;
  amdgpu_put(stream, move, AMDGPU_EXEC, all, 0);
}

/* A waterfall loop: repeats the last item, which has scalar operands in VGPRs, for each group of lanes that agree. */
static void wrap_in_waterfall(struct amdgpu_stream *stream) {
  const struct amdgpu_chip *chip = stream->chip;
  struct item access = array_pop(&stream->items);
  unsigned move = amdgpu_for_mask(chip, AMDGPU_S_MOV_B32),
           all = AMDGPU_BUFFER_TEMPORARIES + stream->function->waterfall_sgprs - 2U;
  unsigned waiting = amdgpu_scalar_temporary(stream, 0), agreeing = amdgpu_scalar_temporary(stream, 1);
  amdgpu_put(stream, move, all, AMDGPU_EXEC, 0);
  label_id loop = put_new_label(stream);
  amdgpu_put(stream, move, waiting, AMDGPU_EXEC, 0);
  for (unsigned place = ITEM_BASE; place <= ITEM_SCALAR_OFFSET; place++) {
    unsigned lanes = access.regs[place],
             first = AMDGPU_BUFFER_TEMPORARIES + access.units[ITEM_BASE] * (place - ITEM_BASE);
    if (!amdgpu_is_vgpr(lanes)) continue;
    access.regs[place] = (register_id)first;
    amdgpu_copy(stream, first, lanes, access.units[place]);
    for (unsigned at = 0; at < access.units[place]; at += 2) {
      amdgpu_put(stream, access.units[place] > 1 ? AMDGPU_V_CMP_EQ_U64 : AMDGPU_V_CMP_EQ_U32, agreeing, first + at,
                 lanes + at);
      amdgpu_put(stream, amdgpu_for_mask(chip, AMDGPU_S_AND_B32), AMDGPU_EXEC, AMDGPU_EXEC, agreeing);
    }
  }
  *amdgpu_add_item(stream, access.opcode) = access;
  amdgpu_put(stream, amdgpu_for_mask(chip, AMDGPU_S_XOR_B32), AMDGPU_EXEC, AMDGPU_EXEC, waiting);
  put_branch(stream, AMDGPU_S_CBRANCH_EXECNZ, loop);
  amdgpu_put(stream, move, AMDGPU_EXEC, all, 0);
}

/* GDS reads VGPRs and EXEC late, and its answers are in no order with those of LDS. Nothing may follow a wave sync
 * before it ends, and some chips read that one's value from an even register only. */
static void expand_gds_access(struct amdgpu_stream *stream, const struct instruction *instruction,
                              const struct operand *operands, const struct amdgpu_row *row) {
  unsigned value = stream->chip->has_even_tuples && operands->kind == OPERAND_REGISTER ? operands->reg : AMDGPU_VGPR(0);
  unsigned odd = (value - AMDGPU_VGPR(0)) % 2;
  amdgpu_swap(stream, value, value - odd, odd);
  expand_access(stream, instruction, operands, row);
  array_last(&stream->items).regs[ITEM_ADDRESS] -= (register_id)odd;
  amdgpu_put(stream, AMDGPU_S_WAITCNT, 0, CONSTANT(0), 0);
  amdgpu_swap(stream, value, value - odd, odd);
}

static void expand_asm(struct amdgpu_stream *stream, const struct instruction *instruction) {
  bool has_statements = amdgpu_has_statements(instruction_site(stream->code, instruction)->text);
  amdgpu_add_item(stream, AMDGPU_ASM)->value = has_statements;
  stream->has_asm |= has_statements;
}

static uint32_t identity_of(unsigned row) {
  if (row == AMDGPU_S_MIN_I32) return INT32_MAX;
  if (row == AMDGPU_S_MAX_I32 || row == AMDGPU_V_ADD_F32) return (uint32_t)INT32_MIN; /* which is also -0.0 */
  return row == AMDGPU_S_AND_B32 || row == AMDGPU_S_MIN_U32 ? UINT32_MAX : 0;
}

static void expand_wave_reduce(struct amdgpu_stream *stream, struct operand total, unsigned values, unsigned row) {
  const struct amdgpu_chip *chip = stream->chip;
  unsigned left = amdgpu_scalar_temporary(stream, 0), lane = amdgpu_scalar_temporary(stream, 1), value = lane + 1;
  unsigned units = amdgpu_class_units(total.value);
  unsigned move = amdgpu_is_vgpr(total.reg) ? AMDGPU_V_MOV_B32 : AMDGPU_S_MOV_B32;
  amdgpu_put(stream, amdgpu_for_mask(chip, AMDGPU_S_MOV_B32), left, AMDGPU_EXEC, 0);
  for (unsigned i = 0; i < units; i++) amdgpu_put(stream, move, total.reg + i, CONSTANT(identity_of(row)), 0);
  label_id loop = put_new_label(stream);
  amdgpu_put(stream, amdgpu_for_mask(chip, AMDGPU_S_FF1_I32_B32), lane, left, 0);
  amdgpu_put(stream, amdgpu_for_mask(chip, AMDGPU_S_BITSET0_B32), left, lane, 0);
  for (unsigned i = 0; i < units; i++) {
    amdgpu_put(stream, AMDGPU_V_READLANE_B32, value, values + i, lane);
    amdgpu_put(stream, i && row == AMDGPU_S_ADD_U32 ? AMDGPU_S_ADDC_U32 : row, total.reg + i, value, total.reg + i);
  }
  amdgpu_put(stream, chip->wave_size == 64 ? AMDGPU_S_CMP_LG_U64 : AMDGPU_S_CMP_LG_U32, 0, left, CONSTANT(0));
  put_branch(stream, AMDGPU_S_CBRANCH_SCC1, loop);
}

static void expand_barrier(struct amdgpu_stream *stream) {
  enum { WORKGROUP_BARRIER = -1 };
  if (stream->function->max_workgroup <= stream->chip->wave_size) return;
  if (amdgpu_has(stream->chip, AMDGPU_S_BARRIER)) {
    amdgpu_add_item(stream, AMDGPU_S_BARRIER);
    return;
  }
  amdgpu_put(stream, AMDGPU_S_BARRIER_SIGNAL, 0, CONSTANT(WORKGROUP_BARRIER), 0);
  amdgpu_put(stream, AMDGPU_S_BARRIER_WAIT, 0, CONSTANT(WORKGROUP_BARRIER), 0);
}

/* Where s_trap may do nothing, the wave does what ROCm's trap handler would: it interrupts the host with its queue's
 * doorbell and the code for an abort, and halts. */
void amdgpu_put_trap(struct amdgpu_stream *stream) {
  enum {
    TRAP_ABORT = 2,
    INTERRUPT = 1,
    GET_DOORBELL = 128,
    DOORBELL_MASK = 0x3ff,
    WAVE_ABORT = 0x400,
    HALT_FATALLY = 5
  };
  if (!stream->gpu->has_trap_handler) {
    amdgpu_add_item(stream, AMDGPU_S_ENDPGM);
    return;
  }
  amdgpu_put(stream, AMDGPU_S_TRAP, 0, CONSTANT(TRAP_ABORT), 0);
  if (!(stream->chip->errata & AMDGPU_BUG_TRAP2_IS_NOP)) return;
  unsigned doorbell = amdgpu_scalar_temporary(stream, 0);
  amdgpu_put(stream, AMDGPU_S_SENDMSG_RTN_B32, doorbell, CONSTANT(GET_DOORBELL), 0);
  amdgpu_put(stream, AMDGPU_S_AND_B32, doorbell, doorbell, CONSTANT(DOORBELL_MASK));
  amdgpu_put(stream, AMDGPU_S_OR_B32, AMDGPU_M0, doorbell, CONSTANT(WAVE_ABORT));
  amdgpu_put(stream, AMDGPU_S_SENDMSG, 0, CONSTANT(INTERRUPT), 0);
  label_id halt = put_new_label(stream);
  amdgpu_put(stream, AMDGPU_S_SETHALT, 0, CONSTANT(HALT_FATALLY), 0);
  put_branch(stream, AMDGPU_S_BRANCH, halt);
}

/* Calls and returns */

static bool may_be_preempted(const struct function *function, symbol_ref symbol) {
  return symbol_kind(symbol) != SYMBOL_GLOBAL || !function->module->globals[symbol_index(symbol)].dso_local;
}

/* The pair that holds the callee's address: `spare`, unless it is in a register already. */
static unsigned callee_register(struct amdgpu_stream *stream, struct operand callee, unsigned spare) {
  if (callee.kind != OPERAND_SYMBOL) {
    stream->calls_indirectly = true;
    return callee.reg;
  }
  struct symbol_use use = stream->code->symbols.items[callee.value];
  array_push(stream->code->arena, &stream->callees, use.symbol);
  amdgpu_put_address(stream, spare, use, may_be_preempted(stream->code->function, use.symbol));
  return spare;
}

static void expand_call(struct amdgpu_stream *stream, struct operand callee) {
  unsigned target = callee_register(stream, callee, AMDGPU_RETURN_ADDRESS);
  amdgpu_put(stream, AMDGPU_S_SWAPPC_B64, AMDGPU_RETURN_ADDRESS, target, 0)->flags |= ITEM_CALLS;
}

static void expand_tail_call(struct amdgpu_stream *stream, struct operand callee) {
  dag_ensure(stream->code, !stream->function->is_kernel);
  unsigned spare = amdgpu_scalar_temporary(stream, 0), target = callee_register(stream, callee, spare);
  if (!bitset_has(amdgpu_of(stream->code->function)->call_clobbers.words, target)) {
    amdgpu_copy(stream, spare, target, 2);
    target = spare;
  }
  amdgpu_put_epilogue(stream);
  amdgpu_put(stream, AMDGPU_S_SETPC_B64, 0, target, 0)->flags |= ITEM_CALLS;
}

static void expand_return(struct amdgpu_stream *stream) {
  if (stream->function->is_kernel) {
    amdgpu_add_item(stream, AMDGPU_S_ENDPGM);
    return;
  }
  amdgpu_put_epilogue(stream);
  amdgpu_put_boundary_wait(stream);
  amdgpu_put(stream, AMDGPU_S_SETPC_B64, 0, AMDGPU_RETURN_ADDRESS, 0)->flags |= ITEM_RETURNS;
}

static void expand_pseudo(struct amdgpu_stream *stream, const struct instruction *instruction,
                          const struct operand *operands) {
  switch (instruction->opcode) {
  case M_SPILL:
  case M_RELOAD: amdgpu_expand_spill(stream, instruction, operands); return;
  case M_ASM: expand_asm(stream, instruction); return;
  case AMDGPU_CALL: expand_call(stream, operands[instruction->def_count]); return;
  case AMDGPU_TAIL_CALL: expand_tail_call(stream, operands[0]); return;
  case AMDGPU_RETURN: expand_return(stream); return;
  case AMDGPU_WAVE_REDUCE: expand_wave_reduce(stream, operands[0], operands[1].reg, operands[2].value); return;
  case AMDGPU_FENCE: amdgpu_expand_fence(stream, operands[0].value); return;
  case AMDGPU_BARRIER: expand_barrier(stream); return;
  case AMDGPU_TRAP: amdgpu_put_trap(stream); return;
  case M_UNREACHABLE: amdgpu_add_item(stream, AMDGPU_S_ENDPGM); return;
  case M_JUMP:
  case AMDGPU_SCHEDULING_BARRIER: return;
  default: dag_ensure(stream->code, amdgpu_expand_move(stream, instruction, operands));
  }
}

static bool is_conditional(unsigned opcode) { return opcode >= AMDGPU_S_CBRANCH_SCC0 && opcode < AMDGPU_S_BRANCH; }

static inline void expand_instruction(struct amdgpu_stream *stream, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(stream->code, instruction);
  unsigned opcode = instruction->opcode;
  if (opcode < M_FIRST_TARGET || opcode >= AMDGPU_CONSTANT) {
    expand_pseudo(stream, instruction, operands);
    return;
  }
  const struct amdgpu_row *row = amdgpu_row(opcode);
  if (!amdgpu_has(stream->chip, opcode))
    dag_fail(stream->code, FAILURE_UNSUPPORTED, "%s has no instruction '%s'", stream->chip->name, row->info.name);
  if (row->encoding <= ENCODING_VOP3P) {
    if (!is_conditional(opcode)) expand_arithmetic(stream, instruction, operands, row);
    return;
  }
  if (row->encoding == ENCODING_PRIVATE)
    expand_private(stream, instruction, operands);
  else if (row->encoding == ENCODING_IMAGE)
    expand_image(stream, instruction, operands, row);
  else if (row->encoding == ENCODING_DS && instruction->modifiers & AMDGPU_GDS)
    expand_gds_access(stream, instruction, operands, row);
  else
    expand_access(stream, instruction, operands, row);
  const struct item *last = &array_last(&stream->items);
  if (instruction->modifiers & AMDGPU_ONCE) restrict_lanes(stream, operands[instruction->operand_count - 1].reg);
  bool has_resource = row->encoding == ENCODING_MUBUF || row->encoding == ENCODING_IMAGE;
  if (has_resource && amdgpu_is_vgpr(max_u32(last->regs[ITEM_BASE], last->regs[ITEM_SCALAR_OFFSET])))
    wrap_in_waterfall(stream);
  if (instruction->modifiers & AMDGPU_WAITS && row->encoding != ENCODING_DS)
    amdgpu_put_wait(stream, instruction->def_count ? WAIT_LOADS : WAIT_STORES);
}

/* Branches */

static block_id successor(const struct machine_code *code, const struct machine_block *block, uint32_t edge) {
  return code->edges.items[block->first_edge + edge].to;
}

/* Whether it may run with no lane active. */
static bool is_harmless(const struct machine_code *code, const struct instruction *instruction) {
  unsigned opcode = instruction->opcode;
  if (instruction->flags & INSTRUCTION_IN_ALL_LANES) return false;
  if (opcode == M_COPY) {
    const struct operand *operands = instruction_operands(code, instruction);
    return amdgpu_is_vgpr(operands[0].reg) || !amdgpu_is_vgpr(operands[1].reg);
  }
  if (opcode < M_FIRST_TARGET) return opcode == M_JUMP || opcode == M_SWAP;
  const struct amdgpu_row *row = amdgpu_row(opcode);
  return row->encoding != ENCODING_SMEM && !(row->info.properties & (OPCODE_EFFECT | AMDGPU_ONE_LANE)) &&
         (row->encoding != ENCODING_PSEUDO || opcode <= AMDGPU_ADDRESS);
}

/* Whether running the blocks from `position` up to `join` costs less than a branch over them. */
static bool is_worth_running(const struct machine_code *code, uint32_t position, block_id join) {
  enum { LONGEST_RUN = 12 };
  unsigned length = 0;
  for (; position + 1 < code->order.count && code->order.items[position] != join; position++) {
    const struct machine_block *block = &code->blocks.items[code->order.items[position]];
    length += block->end - block->first;
    if (length > LONGEST_RUN || block->edge_count != 1 || successor(code, block, 0) != code->order.items[position + 1])
      return false;
    for (uint32_t i = block->first; i < block->end; i++)
      if (!is_harmless(code, &code->instructions.items[i])) return false;
  }
  return code->order.items[position] == join;
}

static void leave_block(struct amdgpu_stream *stream, const struct machine_block *block, uint32_t position) {
  const struct machine_code *code = stream->code;
  if (!block->edge_count) return;
  block_id next = position + 1 < code->order.count ? code->order.items[position + 1] : 0,
           to = successor(code, block, 0);
  unsigned opcode = code->instructions.items[block->end - 1].opcode;
  if (is_conditional(opcode)) {
    block_id taken = to;
    to = successor(code, block, 1);
    /* If neither comes next, the likelier way gets by with one branch. */
    bool is_likelier = code->blocks.items[to].frequency > code->blocks.items[taken].frequency;
    if (taken == next || (to != next && is_likelier)) {
      opcode = AMDGPU_S_CBRANCH_SCC0 + ((opcode - AMDGPU_S_CBRANCH_SCC0) ^ 1);
      taken = to;
      to = successor(code, block, 0);
    }
    bool only_skips = opcode == AMDGPU_S_CBRANCH_EXECZ && to == next && is_worth_running(code, position + 1, taken);
    if (taken != to && !only_skips) put_branch(stream, opcode, taken);
  } else if (block->edge_count > 1) {
    dag_fail(code, FAILURE_UNSUPPORTED, "indirect branches and 'asm goto' are not supported on AMDGPU");
  }
  if (to != next) put_branch(stream, AMDGPU_S_BRANCH, to);
}

static void switch_lanes(struct amdgpu_stream *stream, bool to_all) {
  unsigned move = amdgpu_for_mask(stream->chip, AMDGPU_S_MOV_B32);
  if (to_all) amdgpu_put(stream, move, AMDGPU_PLAIN_LANES, AMDGPU_EXEC, 0);
  amdgpu_put(stream, move, AMDGPU_EXEC, to_all ? CONSTANT(-1) : AMDGPU_PLAIN_LANES, 0);
}

void amdgpu_expand(struct amdgpu_stream *stream) {
  struct machine_code *code = stream->code;
  start_stream(stream, (size_t)code->instructions.count * 3 / 2 + 16);
  stream->source = code->blocks.items[ENTRY_BLOCK].first;
  amdgpu_put_prologue(stream);
  for (uint32_t position = 0; position < code->order.count; position++) {
    block_id id = code->order.items[position];
    const struct machine_block *block = &code->blocks.items[id];
    append_label(stream, AMDGPU_LABEL, id);
    stream->block_end = block->end;
    stream->next_scc_access = 0;
    unsigned in_all_lanes = 0; /* never at the terminator */
    for (uint32_t i = block->first; i < block->end; i++) {
      stream->source = i;
      if (unlikely((code->instructions.items[i].flags & INSTRUCTION_IN_ALL_LANES) != in_all_lanes))
        switch_lanes(stream, in_all_lanes ^= INSTRUCTION_IN_ALL_LANES);
      expand_instruction(stream, &code->instructions.items[i]);
    }
    leave_block(stream, block, position);
  }
}
