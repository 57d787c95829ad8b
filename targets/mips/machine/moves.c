/* Copies, spills and memory accesses that may take several instructions. */
#include "targets/mips/machine/stream.h"

static struct frame_address further(struct frame_address address, int64_t bytes) {
  return (struct frame_address){address.base, address.offset + bytes};
}

static struct item *add_with_offset(struct mips_stream *stream, unsigned opcode, struct operand value, register_id base,
                                    int64_t offset) {
  return STREAM_ADD(stream, opcode, value, REG(base), IMM(offset));
}

static struct item *add_far_access(struct mips_stream *stream, unsigned opcode, struct operand value,
                                   struct frame_address address) {
  if (opcode == MIPS_ADDIU || opcode == MIPS_DADDIU) {
    stream_constant(stream, MIPS_AT, opcode == MIPS_ADDIU ? (int32_t)address.offset : address.offset);
    return STREAM_ADD(stream, opcode == MIPS_ADDIU ? MIPS_ADDU : MIPS_DADDU, value, REG(address.base), REG(MIPS_AT));
  }
  int64_t low = mips_row(opcode)->fields[2] == FIELD_SIGNED16 ? (int16_t)address.offset : 0;
  stream_add_access_at(stream, stream->add_immediate, REG(MIPS_AT), further(address, -low));
  return add_with_offset(stream, opcode, value, MIPS_AT, low);
}

/* A double as two words. `offsets` are those of the words at the lower and the higher address. */
static struct item *add_split_double(struct mips_stream *stream, unsigned opcode, register_id reg, register_id base,
                                     const struct operand offsets[2]) {
  const struct mips_subtarget *cpu = stream->cpu;
  bool is_load = opcode == MIPS_LDC1;
  unsigned single = is_load ? MIPS_LWC1 : MIPS_SWC1;
  struct operand high = offsets[!cpu->is_big_endian];
  uint32_t first = stream->items.count;
  STREAM_ADD(stream, single, REG(reg), REG(base), offsets[cpu->is_big_endian]);
  if (cpu->fp_mode == MIPS_FP32) {
    STREAM_ADD(stream, single, REG(reg + 1), REG(base), high);
  } else if (cpu->release < 2) {
    dag_fail(stream->code, FAILURE_UNSUPPORTED,
             "before release 2, -mno-ldc1-sdc1 needs 32-bit floating-point registers");
  } else if (is_load) {
    STREAM_ADD(stream, MIPS_LW, REG(MIPS_AT), REG(base), high);
    STREAM_ADD(stream, MIPS_MTHC1, REG(reg), REG(MIPS_AT));
  } else {
    STREAM_ADD(stream, MIPS_MFHC1, REG(MIPS_AT), REG(reg));
    STREAM_ADD(stream, MIPS_SW, REG(MIPS_AT), REG(base), high);
  }
  stream_pin(stream, first);
  return &array_last(&stream->items);
}

static struct item *add_split_double_at(struct mips_stream *stream, unsigned opcode, register_id reg,
                                        struct frame_address address) {
  struct operand offsets[2] = {IMM(address.offset), IMM(address.offset + 4)};
  if (fits_signed(address.offset, 16) && fits_signed(address.offset + 4, 16))
    return add_split_double(stream, opcode, reg, address.base, offsets);

  offsets[0] = IMM(0), offsets[1] = IMM(4);
  stream_add_access_at(stream, stream->add_immediate, REG(MIPS_AT), address);
  if (opcode == MIPS_LDC1 || stream->cpu->fp_mode == MIPS_FP32)
    return add_split_double(stream, opcode, reg, MIPS_AT, offsets);

  /* The high word needs $at too, so the address goes in a register borrowed for the while. */
  add_with_offset(stream, stream->add_immediate, REG(MIPS_SP), MIPS_SP, -16);
  add_with_offset(stream, stream->store_word, REG(MIPS_V0), MIPS_SP, 0);
  STREAM_ADD(stream, MIPS_MOVE, REG(MIPS_V0), REG(MIPS_AT));
  add_split_double(stream, opcode, reg, MIPS_V0, offsets);
  add_with_offset(stream, stream->load_word, REG(MIPS_V0), MIPS_SP, 0);
  return add_with_offset(stream, stream->add_immediate, REG(MIPS_SP), MIPS_SP, 16);
}

static bool is_split(const struct mips_stream *stream, unsigned opcode) {
  return mips_templates[opcode].exceptions & stream->exceptions & EXCEPT_DOUBLE;
}

struct item *stream_add_access_at(struct mips_stream *stream, unsigned opcode, struct operand value,
                                  struct frame_address address) {
  return add_access_at(stream, opcode, value, address);
}

struct item *stream_add_unusual_access(struct mips_stream *stream, unsigned opcode, struct operand value,
                                       struct frame_address address) {
  if (is_split(stream, opcode)) return add_split_double_at(stream, opcode, value.reg, address);
  if (unlikely(!mips_field_holds(&mips_fields[mips_row(opcode)->fields[2]], address.offset)))
    return add_far_access(stream, opcode, value, address);
  return add_with_offset(stream, opcode, value, address.base, address.offset);
}

/* At this alignment or more, the load cannot trap. */
static unsigned safe_alignment(unsigned opcode) {
  if (opcode == MIPS_LB || opcode == MIPS_LBU) return 1;
  if (opcode == MIPS_LH || opcode == MIPS_LHU) return 2;
  return opcode == MIPS_LW || opcode == MIPS_LWU || opcode == MIPS_LWC1 ? 4 : 8;
}

/* An open-ended slot may reach past the stack, and a load that never runs may claim any alignment. */
bool mips_is_safe_load(unsigned opcode, const struct slot *slot, int32_t offset, struct frame_address address) {
  return (uint64_t)offset < slot->size && slot->size < INT32_MAX && !(address.offset & (safe_alignment(opcode) - 1));
}

struct item *stream_add_access(struct mips_stream *stream, unsigned opcode, const struct operand *operands) {
  int32_t offset = (int32_t)operands[2].value;
  if (operands[1].kind == OPERAND_SLOT) {
    const struct slot *slot = &stream->code->frame->slots.items[operands[1].value];
    struct frame_address address = further(stream_slot_address(stream, slot), offset);
    struct item *item = stream_add_access_at(stream, opcode, operands[0], address);
    if (mips_is_safe_load(opcode, slot, offset, address)) item->flags &= ~ITEM_UNSAFE;
    return item;
  }
  if (operands[2].kind == OPERAND_IMMEDIATE)
    return stream_add_access_at(stream, opcode, operands[0], (struct frame_address){operands[1].reg, offset});
  if (!is_split(stream, opcode)) return stream_add(stream, opcode, operands);

  struct symbol_use use = stream->code->symbols.items[operands[2].value];
  struct operand offsets[2] = {operands[2], stream_symbol(stream, use.symbol, use.offset + 4, operands[2].reg)};
  return add_split_double(stream, opcode, operands[0].reg, operands[1].reg, offsets);
}

/* Spills */

static void add_accumulator_spill(struct mips_stream *stream, register_id reg, struct frame_address address) {
  int64_t half = mips_register_bytes(stream->cpu);
  register_id through = MIPS_AT;
  if (!fits_signed(address.offset + half, 16)) {
    stream_add_access_at(stream, stream->add_immediate, REG(MIPS_AT), address);
    address = (struct frame_address){MIPS_AT, 0};
    through = MIPS_V0;
    stream_add_access_at(stream, stream->store_word, REG(through), further(address, 2 * half));
  }
  STREAM_ADD(stream, MIPS_MFLO, REG(through), REG(reg));
  stream_add_access_at(stream, stream->store_word, REG(through), address);
  STREAM_ADD(stream, MIPS_MFHI, REG(through), REG(reg));
  stream_add_access_at(stream, stream->store_word, REG(through), further(address, half));
  if (through != MIPS_AT) stream_add_access_at(stream, stream->load_word, REG(through), further(address, 2 * half));
}

static void add_accumulator_reload(struct mips_stream *stream, register_id reg, struct frame_address address) {
  stream_add_access_at(stream, stream->load_word, REG(MIPS_AT), address);
  STREAM_ADD(stream, MIPS_MTLO, REG(reg), REG(MIPS_AT));
  stream_add_access_at(stream, stream->load_word, REG(MIPS_AT), further(address, mips_register_bytes(stream->cpu)));
  STREAM_ADD(stream, MIPS_MTHI, REG(reg), REG(MIPS_AT));
}

const uint16_t mips_spill_opcodes[MIPS_CLASS_ACC][2] = {[MIPS_CLASS_GPR32] = {MIPS_SW, MIPS_LW},
                                                        [MIPS_CLASS_GPR64] = {MIPS_SD, MIPS_LD},
                                                        [MIPS_CLASS_FPR32] = {MIPS_SWC1, MIPS_LWC1},
                                                        [MIPS_CLASS_FPR64] = {MIPS_SDC1, MIPS_LDC1},
                                                        [MIPS_CLASS_MSA] = {MIPS_ST_D, MIPS_LD_D}};

static void add_spill_at(struct mips_stream *stream, struct operand value, struct frame_address address,
                         bool is_reload) {
  if (value.value < MIPS_CLASS_ACC)
    stream_add_access_at(stream, mips_spill_opcodes[value.value][is_reload], value, address)->flags &= ~ITEM_UNSAFE;
  else if (is_reload)
    add_accumulator_reload(stream, value.reg, address);
  else
    add_accumulator_spill(stream, value.reg, address);
}

void stream_add_spill(struct mips_stream *stream, const struct operand *operands, bool is_reload) {
  const struct slot *slot = &stream->code->frame->slots.items[operands[1].value];
  add_spill_at(stream, operands[0], further(stream_slot_address(stream, slot), (int32_t)operands[2].value), is_reload);
}

/* Room below the stack pointer, for the few moves that have no other way. */

enum { SCRATCH_BYTES = 16 };

static struct frame_address open_scratch(struct mips_stream *stream) {
  add_with_offset(stream, stream->add_immediate, REG(MIPS_SP), MIPS_SP, -SCRATCH_BYTES);
  return (struct frame_address){MIPS_SP, 0};
}

static void close_scratch(struct mips_stream *stream) {
  add_with_offset(stream, stream->add_immediate, REG(MIPS_SP), MIPS_SP, SCRATCH_BYTES);
  stream_pin(stream, stream->items.count - 1);
}

/* Copies */

static void add_float_copy(struct mips_stream *stream, struct operand to, struct operand from) {
  /* A register that the code names itself has no class. */
  unsigned narrower = to.value && (!from.value || to.value < from.value) ? to.value : from.value;
  unsigned opcode = narrower == MIPS_CLASS_MSA ? MIPS_MOVE_V : narrower == MIPS_CLASS_FPR32 ? MIPS_MOV_S : MIPS_MOV_D;
  STREAM_ADD(stream, opcode, to, from);
}

static bool is_32_bits(const struct mips_stream *stream, struct operand operand) {
  return !stream->cpu->has_64_bit_registers || operand.value == MIPS_CLASS_GPR32 || operand.value == MIPS_CLASS_FPR32;
}

void stream_add_copy(struct mips_stream *stream, struct operand to, struct operand from) {
  if (to.reg == from.reg) return;
  if (likely(mips_is_gpr(to.reg) && mips_is_gpr(from.reg))) {
    STREAM_ADD(stream, MIPS_MOVE, to, from);
    return;
  }
  bool is_word = is_32_bits(stream, to) || is_32_bits(stream, from);
  if (mips_is_acc(to.reg) != mips_is_acc(from.reg)) {
    /* Inline asm passes a word in LO. */
    dag_ensure(stream->code, mips_is_gpr(to.reg) || mips_is_gpr(from.reg));
    STREAM_ADD(stream, mips_is_acc(to.reg) ? MIPS_MTLO : MIPS_MFLO, to, from);
  } else if (mips_is_acc(to.reg)) {
    STREAM_ADD(stream, MIPS_MFLO, REG(MIPS_AT), from);
    STREAM_ADD(stream, MIPS_MTLO, to, REG(MIPS_AT));
    STREAM_ADD(stream, MIPS_MFHI, REG(MIPS_AT), from);
    STREAM_ADD(stream, MIPS_MTHI, to, REG(MIPS_AT));
  } else if (mips_is_gpr(to.reg)) {
    STREAM_ADD(stream, is_word ? MIPS_MFC1 : MIPS_DMFC1, to, from);
  } else if (mips_is_gpr(from.reg)) {
    STREAM_ADD(stream, is_word ? MIPS_MTC1 : MIPS_DMTC1, to, from);
  } else {
    add_float_copy(stream, to, from);
  }
}

void stream_add_swap(struct mips_stream *stream, struct operand one, struct operand other) {
  if (one.value == MIPS_CLASS_MSA) {
    STREAM_ADD(stream, MIPS_XOR_V, one, one, other);
    STREAM_ADD(stream, MIPS_XOR_V, other, one, other);
    STREAM_ADD(stream, MIPS_XOR_V, one, one, other);
  } else if (mips_is_acc(one.reg) || (one.value == MIPS_CLASS_FPR64 && !stream->cpu->has_64_bit_registers)) {
    struct frame_address scratch = open_scratch(stream);
    add_spill_at(stream, one, scratch, false);
    stream_add_copy(stream, one, other);
    add_spill_at(stream, other, scratch, true);
    close_scratch(stream);
  } else {
    stream_add_copy(stream, REG(MIPS_AT), one);
    stream_add_copy(stream, one, other);
    stream_add_copy(stream, other, REG(MIPS_AT));
  }
}

/* Halves of doubles. Before release 2 the high one is only the odd register, which fpxx may not name. */

void stream_add_make_double(struct mips_stream *stream, const struct operand *operands) {
  const struct mips_subtarget *cpu = stream->cpu;
  if (cpu->release >= 2 || cpu->fp_mode == MIPS_FP32) {
    STREAM_ADD(stream, MIPS_MTC1, operands[0], operands[1]);
    if (cpu->release >= 2) {
      STREAM_ADD(stream, MIPS_MTHC1, operands[0], operands[2]);
      return;
    }
    struct item *high = STREAM_ADD(stream, MIPS_MTC1, REG(operands[0].reg + 1), operands[2]);
    high->writes = resource_of(operands[0].reg);
    high->reads |= high->writes;
    return;
  }
  struct frame_address scratch = open_scratch(stream);
  stream_add_access_at(stream, MIPS_SW, operands[1 + cpu->is_big_endian], scratch);
  stream_add_access_at(stream, MIPS_SW, operands[2 - cpu->is_big_endian], further(scratch, 4));
  stream_add_access_at(stream, MIPS_LDC1, operands[0], scratch);
  close_scratch(stream);
}

void stream_add_double_half(struct mips_stream *stream, const struct operand *operands) {
  const struct mips_subtarget *cpu = stream->cpu;
  if (!operands[2].value || cpu->release >= 2) {
    stream_add(stream, operands[2].value ? MIPS_MFHC1 : MIPS_MFC1, operands);
  } else if (cpu->fp_mode == MIPS_FP32) {
    STREAM_ADD(stream, MIPS_MFC1, operands[0], REG(operands[1].reg + 1))->reads = resource_of(operands[1].reg);
    stream_note(stream, resource_of(operands[1].reg), 0);
  } else {
    struct frame_address scratch = open_scratch(stream);
    stream_add_access_at(stream, MIPS_SDC1, operands[1], scratch);
    stream_add_access_at(stream, MIPS_LW, operands[0], further(scratch, cpu->is_big_endian ? 0 : 4));
    close_scratch(stream);
  }
}
