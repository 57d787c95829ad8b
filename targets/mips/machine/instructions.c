#include "targets/mips/machine/instructions.h"

/* The short names that the tables use. */
enum {
  ANY = 0,
  R1 = MIPS_NEEDS_R1,
  R2 = MIPS_NEEDS_R2,
  R5 = MIPS_NEEDS_R5,
  R6 = MIPS_NEEDS_R6,
  PRE6 = MIPS_NEEDS_PRE6,
  WIDE = MIPS_NEEDS_WIDE,
  FPU = MIPS_NEEDS_FPU,
  FPU64 = MIPS_NEEDS_FPU64,
  MIPS3 = MIPS_NEEDS_MIPS3,
  MIPS4 = MIPS_NEEDS_MIPS4,
  HI_LO = MIPS_NEEDS_HI_LO,
  SCALED_ADD = MIPS_NEEDS_SCALED_ADD,
  MSA = MIPS_NEEDS_MSA,
  DSP = MIPS_NEEDS_DSP,
  DSP2 = MIPS_NEEDS_DSP2,
  COP2 = MIPS_NEEDS_COP2,
  OCTEON = MIPS_NEEDS_OCTEON,
  OCTEON_PLUS = MIPS_NEEDS_OCTEON_PLUS,
  MT = MIPS_NEEDS_MT,
  VIRT = MIPS_NEEDS_VIRT,
  EVA = MIPS_NEEDS_EVA,
  CRC = MIPS_NEEDS_CRC,
  GINV = MIPS_NEEDS_GINV,
  XPA = MIPS_NEEDS_XPA,

  LOADS = OPCODE_LOADS,
  STORES = OPCODE_STORES,
  EFFECT = OPCODE_EFFECT,
  CALLS = OPCODE_CALL,
  RETURNS = OPCODE_RETURN,
  EARLY = OPCODE_EARLY_DEFS,
  TIED = OPCODE_TIES_LAST,
  COMMUTES = OPCODE_COMMUTES,
  PSEUDO = MIPS_IS_PSEUDO,
  JUMPS = MIPS_JUMPS | EFFECT,
  DELAYED = MIPS_HAS_DELAY_SLOT | JUMPS,
  GUARDED = MIPS_HAS_FORBIDDEN_SLOT | JUMPS,
  LINKS = MIPS_LINKS,
  FORMS = MIPS_HAS_FORMS,
  SWAPPED = MIPS_IS_SWAPPED,
  STATUS = MIPS_USES_STATUS | EFFECT,
  RAISES = MIPS_RAISES,
  SLOW = MIPS_IS_SLOW,
  ADDRESSES = MIPS_FORMS_ADDRESS,
  MULTIPLIES = MIPS_MULTIPLIES
};

#define PACK(a, b, c, d) (FIELD_##a | FIELD_##b << 8 | FIELD_##c << 16 | FIELD_##d << 24)
#define IF_LAYOUT(NAME, a, b, c, packed) (packed) == PACK(a, b, c, NONE) ? LAYOUT_##NAME:
#define IS_EITHER(field, one, other) (FIELD_##field == FIELD_##one || FIELD_##field == FIELD_##other)

#define SETS_ACCUMULATOR(a) (IS_EITHER(a, QUOTIENT, AC0) || IS_EITHER(a, AC_OUT, ANY_AC_OUT))
#define SETS_FLOAT(a) (IS_EITHER(a, FD, FS_OUT) || FIELD_##a == FIELD_WD)
#define CONTROL_OF(needs, properties) \
  (!((properties)&MIPS_USES_STATUS) ? 0 : (needs) & (DSP | DSP2) ? MIPS_DSP_CONTROL : MIPS_FLOAT_STATUS)

#define WRITES(clobbers, needs, properties, a)                                                               \
  (((clobbers) || SETS_ACCUMULATOR(a) ? MIPS_HI_LO : 0) | (FIELD_##a == FIELD_CC_OUT ? MIPS_CONDITION : 0) | \
   CONTROL_OF(needs, properties))

#define READS(needs, properties, a, b, c)                                                      \
  ((IS_EITHER(b, AC, ANY_AC) || (SETS_ACCUMULATOR(a) && (properties)&TIED) ? MIPS_HI_LO : 0) | \
   (FIELD_##a == FIELD_BRANCH_CC || FIELD_##c == FIELD_CC ? MIPS_CONDITION : 0) |              \
   ((properties)&RAISES || ((properties)&SLOW && SETS_FLOAT(a)) ? MIPS_FLOAT_STATUS : 0) |     \
   CONTROL_OF(needs, properties))

/* clang-format off */
#define TIMING(clobbers, needs, properties, a, b, c)                                                         \
  ((properties) & LOADS                      ? MIPS_TIMING_LOAD                                              \
   : (properties) & STORES                   ? MIPS_TIMING_STORE                                             \
   : (properties) & SLOW                     ? (SETS_FLOAT(a) ? MIPS_TIMING_FLOAT_DIVIDE : MIPS_TIMING_DIVIDE) \
   : (properties) & RAISES && SETS_FLOAT(a)  ? (FIELD_##b == FIELD_FR ? MIPS_TIMING_FLOAT_CHAIN : MIPS_TIMING_FLOAT) \
   : FIELD_##a == FIELD_WD                   ? MIPS_TIMING_VECTOR                                            \
   : SETS_FLOAT(a) || IS_EITHER(b, FS, WS)   ? MIPS_TIMING_TRANSFER                                          \
   : !(clobbers) && !((properties) & MULTIPLIES) && !(SETS_ACCUMULATOR(a) && FIELD_##c == FIELD_RT)          \
                                             ? MIPS_TIMING_ALU                                               \
   : (needs) & (WIDE | OCTEON)               ? MIPS_TIMING_WIDE_MULTIPLY                                     \
   : SETS_ACCUMULATOR(a)                     ? MIPS_TIMING_ACCUMULATE : MIPS_TIMING_MULTIPLY)
/* clang-format on */

#define LAYOUT_OF(has_specials, a, b, c, d) \
  ((has_specials) ? LAYOUT_OTHER : MIPS_COMMON_LAYOUTS(IF_LAYOUT, PACK(a, b, c, d)) LAYOUT_OTHER)

#define FULL_ROW(clobbers, name, encoding, needs, properties, a, b, c, d, e, ...)                           \
  {{name, properties, clobbers, READS(needs, properties, a, b, c), WRITES(clobbers, needs, properties, a)}, \
   encoding,                                                                                                \
   needs,                                                                                                   \
   {FIELD_##a, FIELD_##b, FIELD_##c, FIELD_##d, FIELD_##e},                                                 \
   LAYOUT_OF(WRITES(clobbers, needs, properties, a), a, b, c, d),                                           \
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
