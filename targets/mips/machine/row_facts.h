/* For the files that make tables from instructions.def: its words, and the facts that follow from a row. */
#pragma once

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
