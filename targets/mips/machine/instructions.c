#include "targets/mips/machine/instructions.h"

#include "targets/mips/machine/row_facts.h"

#define FULL_ROW(clobbers, name, encoding, needs, properties, a, b, c, d, e, ...)                           \
  {{name, properties, clobbers, READS(needs, properties, a, b, c), WRITES(clobbers, needs, properties, a)}, \
   encoding,                                                                                                \
   needs,                                                                                                   \
   {FIELD_##a, FIELD_##b, FIELD_##c, FIELD_##d, FIELD_##e},                                                 \
   TIMING(clobbers, needs, properties, a, b, c)},

const struct mips_row mips_rows[MIPS_OPCODE_LIMIT - M_FIRST_TARGET] = {
#define CLOBBERING_ROW(clobbers, NAME, ...) FULL_ROW(clobbers, __VA_ARGS__, NONE, NONE, NONE, NONE, NONE)
#include "targets/mips/machine/instructions.def"
#undef CLOBBERING_ROW
};

unsigned mips_abilities(const struct mips_subtarget *cpu) {
  unsigned abilities = cpu->release == 6 ? R6 | SCALED_ADD : PRE6 | HI_LO;
  abilities |= cpu->extensions | (cpu->extensions & OCTEON ? 0 : COP2);
  if (cpu->release || cpu->level >= 3) abilities |= MIPS3;
  if (cpu->release || cpu->level >= 4) abilities |= MIPS4;
  if (cpu->release) abilities |= R1;
  if (cpu->release >= 2) abilities |= R2 | FPU64;
  if (cpu->release >= 5) abilities |= R5;
  if (cpu->is_64_bit_cpu) abilities |= WIDE | FPU64;
  if (!cpu->is_soft_float) abilities |= FPU;
  if (cpu->has_msa) abilities |= MSA | SCALED_ADD;
  if (cpu->has_dsp) abilities |= DSP | HI_LO;
  if (cpu->has_dspr2) abilities |= DSP2;
  return abilities;
}

/* MIPS IV Instruction Set, revision 3.2: before MIPS IV, HI and LO must not change for two instructions after they are
 * read (MFHI), and the next instruction does not yet see a coprocessor's move (MFC1, MTC1) or compare (BC1T). */
unsigned mips_exposed_delay(const struct mips_subtarget *cpu, unsigned opcode) {
  if (likely(cpu->release || cpu->level >= 4)) return 0;
  switch (opcode) {
  case MIPS_MFHI:
  case MIPS_MFLO: return 2;
  case MIPS_C_F_S ... MIPS_C_NGT_D:
  case MIPS_MFC1 ... MIPS_CTC1:
  case MIPS_MFC2 ... MIPS_MTHC2:
  case MIPS_MFC0 ... MIPS_DMTC0: return 1;
  default: return 0;
  }
}

/* `opcode` on `reg` and $zero, where it takes two registers. */
static unsigned test_against_zero(unsigned opcode, struct operand *operands, struct operand reg,
                                  struct operand target) {
  bool takes_two = opcode == MIPS_BEQ || opcode == MIPS_BNE;
  operands[0] = reg;
  operands[1] = register_operand(MIPS_ZERO);
  operands[1 + takes_two] = target;
  return opcode;
}

/* Of the first branch of each pair. */
static unsigned choose_branch_form(unsigned opcode, struct operand *operands) {
  struct operand left = operands[0], right = operands[1], zero = register_operand(MIPS_ZERO);
  switch (opcode) {
  case MIPS_BLEZC: return left.reg == MIPS_ZERO ? MIPS_BLEZ : opcode;
  case MIPS_BLTZC: return left.reg == MIPS_ZERO ? MIPS_BLTZ : opcode;
  case MIPS_BEQZC: return left.reg == MIPS_ZERO ? test_against_zero(MIPS_BEQ, operands, zero, right) : opcode;
  case MIPS_BEQC:
    if (left.reg == right.reg) return MIPS_BEQ;
    if (left.reg > right.reg) {
      operands[0] = right;
      operands[1] = left;
    }
    return operands[0].reg == MIPS_ZERO ? test_against_zero(MIPS_BEQZC, operands, operands[1], operands[2]) : opcode;
  case MIPS_BLTC:
    if (left.reg == right.reg) return MIPS_BNE;
    if (left.reg == MIPS_ZERO) return test_against_zero(MIPS_BGTZC, operands, right, operands[2]);
    return right.reg == MIPS_ZERO ? test_against_zero(MIPS_BLTZC, operands, left, operands[2]) : opcode;
  default:
    if (left.reg == right.reg || right.reg == MIPS_ZERO)
      return test_against_zero(MIPS_BNE, operands, zero, operands[2]);
    return left.reg == MIPS_ZERO ? test_against_zero(MIPS_BNEZC, operands, right, operands[2]) : opcode;
  }
}

unsigned mips_choose_form(unsigned opcode, struct operand operands[MIPS_MAX_OPERANDS]) {
  if (mips_is_conditional(opcode)) {
    if ((opcode - MIPS_BEQ) % 2 == 0) return choose_branch_form(opcode, operands);
    return mips_opposite_branch(choose_branch_form(opcode - 1, operands));
  }
  uint32_t position = operands[2].value;
  switch (opcode) {
  case MIPS_DEXT: return position >= 32 ? MIPS_DEXTU : operands[3].value > 32 ? MIPS_DEXTM : opcode;
  case MIPS_DINS: return position >= 32 ? MIPS_DINSU : position + operands[3].value > 32 ? MIPS_DINSM : opcode;
  default: /* a 64-bit shift, whose next row adds 32 to the amount */
    if (position < 32) return opcode;
    operands[2].value -= 32;
    return opcode + 1;
  }
}

void mips_written_fields(const struct mips_row *row, uint8_t names[MIPS_MAX_OPERANDS + 1]) {
  memcpy(names, row->fields, sizeof row->fields);
  for (unsigned i = 0; row->fields[i]; i++) {
    if (!(mips_fields[row->fields[i]].flags & FIELD_IS_BASE) && !(i == 0 && row->info.properties & SWAPPED)) continue;
    names[i] = row->fields[i + 1];
    names[i + 1] = row->fields[i];
  }
}

uint32_t mips_encode(unsigned opcode, const int64_t values[MIPS_MAX_OPERANDS]) {
  const struct mips_row *row = mips_row(opcode);
  uint32_t word = row->encoding;
  for (unsigned i = 0; i < MIPS_MAX_OPERANDS && row->fields[i]; i++) {
    const struct mips_field *field = &mips_fields[row->fields[i]];
    word |= mips_field_bits(field, values[i] + (i && field->flags & FIELD_ADDS_PREVIOUS ? values[i - 1] : 0));
  }
  return word;
}

unsigned mips_constant_steps(int64_t value, struct mips_constant_step steps[MIPS_MAX_CONSTANT_STEPS]) {
  unsigned count = 0, shift = fits_signed(value, 32) ? 0 : fits_signed(value, 48) ? 16 : 32;
  int32_t top = (int32_t)(value >> shift);
  if (fits_signed(top, 16)) {
    steps[count++] = (struct mips_constant_step){MIPS_ADDIU, top};
  } else {
    if (top >> 16) steps[count++] = (struct mips_constant_step){MIPS_LUI, top >> 16 & 0xffff};
    if (top & 0xffff) steps[count++] = (struct mips_constant_step){MIPS_ORI, top & 0xffff};
  }
  while (shift) {
    shift -= 16;
    steps[count++] = (struct mips_constant_step){MIPS_DSLL, 16};
    if (value >> shift & 0xffff) steps[count++] = (struct mips_constant_step){MIPS_ORI, value >> shift & 0xffff};
  }
  return count;
}
