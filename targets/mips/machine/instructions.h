/* The instruction table, which drives the encoder, the printer and the assembler. */
#pragma once

#include "targets/mips/subtarget.h"

enum mips_opcode {
  MIPS_BEFORE_FIRST_OPCODE = M_FIRST_TARGET - 1,
#define CLOBBERING_ROW(clobbers, NAME, ...) MIPS_##NAME,
#include "targets/mips/machine/instructions.def"
#undef CLOBBERING_ROW
  MIPS_OPCODE_LIMIT
};

/* Beyond enum opcode_property. */
enum mips_property {
  MIPS_IS_PSEUDO = OPCODE_FIRST_TARGET_PROPERTY,
  MIPS_JUMPS = MIPS_IS_PSEUDO << 1,
  MIPS_HAS_DELAY_SLOT = MIPS_IS_PSEUDO << 2,
  MIPS_HAS_FORBIDDEN_SLOT = MIPS_IS_PSEUDO << 3, /* no jump may come next */
  MIPS_LINKS = MIPS_IS_PSEUDO << 4,              /* writes $ra */
  MIPS_HAS_FORMS = MIPS_IS_PSEUDO << 5,          /* see mips_choose_form */
  MIPS_IS_SWAPPED = MIPS_IS_PSEUDO << 6,         /* assembly writes its first two operands the other way round */
  MIPS_USES_STATUS = MIPS_IS_PSEUDO << 7,        /* reads or writes a control register */
  MIPS_RAISES = MIPS_IS_PSEUDO << 8,             /* may set floating-point exception flags */
  MIPS_IS_SLOW = MIPS_IS_PSEUDO << 9,            /* too slow to run on speculation */
  MIPS_FORMS_ADDRESS = MIPS_IS_PSEUDO << 10,     /* takes a base and an offset, as a load does */
  MIPS_MULTIPLIES = MIPS_IS_PSEUDO << 11         /* into a general register */
};

/* See SPECIAL_LIMIT. A row's follow from its fields and properties. */
enum mips_special {
  MIPS_HI_LO = 1 << 0,        /* all accumulators as one */
  MIPS_CONDITION = 1 << 1,    /* the FPU's condition codes */
  MIPS_FLOAT_STATUS = 1 << 2, /* modes and exception flags. Arithmetic counts as reading it, as flags only accrue. */
  MIPS_DSP_CONTROL = 1 << 3
};

/* Scheduling classes; processors.def has their latencies. */
enum mips_timing_class {
  MIPS_TIMING_ALU,
  MIPS_TIMING_LOAD,
  MIPS_TIMING_STORE,
  MIPS_TIMING_MULTIPLY,
  MIPS_TIMING_WIDE_MULTIPLY,
  MIPS_TIMING_ACCUMULATE, /* a product into HI and LO */
  MIPS_TIMING_DIVIDE,
  MIPS_TIMING_TRANSFER, /* a move, a select or a comparison in the FPU, or a move to or from it */
  MIPS_TIMING_FLOAT,
  MIPS_TIMING_FLOAT_CHAIN, /* a product, and then a sum */
  MIPS_TIMING_FLOAT_DIVIDE,
  MIPS_TIMING_VECTOR,
  MIPS_TIMING_COUNT
};

enum mips_field_kind {
  KIND_NONE,
  KIND_GPR,
  KIND_FPR,
  KIND_VECTOR,
  KIND_ACC,
  KIND_FCC,
  KIND_ZERO,
  KIND_HIDDEN,  /* a register that assembly does not write; the last kind of register */
  KIND_CONTROL, /* a number, written as a register */
  KIND_NUMBER,
  KIND_TARGET
};

enum mips_field_flag {
  FIELD_WRITTEN = 1 << 0,
  FIELD_REPEATED = 1 << 1, /* also in the next five bits */
  FIELD_SIGNED = 1 << 2,
  FIELD_RELOCATABLE = 1 << 3,
  FIELD_ADDS_PREVIOUS = 1 << 4, /* the bits hold its sum with the operand before */
  FIELD_OPTIONAL = 1 << 5,      /* assembly may leave out a zero */
  FIELD_IS_BASE = 1 << 6,       /* written in parentheses after the next operand */
  FIELD_IS_LANE = 1 << 7,       /* written in brackets after the operand before */
  FIELD_HAS_LANE_0 = 1 << 8     /* followed by [0] */
};

enum mips_field_name {
  FIELD_NONE,
#define FIELD(NAME, ...) FIELD_##NAME,
#include "targets/mips/machine/fields.def"
#undef FIELD
  FIELD_COUNT
};

struct mips_field {
  uint32_t place; /* what its value is multiplied by, or 0 if it has no bits */
  uint16_t flags;
  uint8_t kind, shift, width, scale, bias;
};

#define FIELD_PLACE(shift, width, flags) (((width) ? (flags)&FIELD_REPEATED ? 33U : 1U : 0U) << (shift))

enum { MIPS_MAX_OPERANDS = 5 };

struct mips_row {
  struct opcode_info info;
  uint32_t encoding;
  uint32_t needs;
  uint8_t fields[MIPS_MAX_OPERANDS + 1]; /* ended by FIELD_NONE */
  uint8_t timing;                        /* enum mips_timing_class */
};

/* In the header, so that code for a known field folds to a shift. */
static const struct mips_field mips_fields[FIELD_COUNT] = {
#define FIELD(NAME, kind, shift, width, scale, bias, flags) \
  [FIELD_##NAME] = {FIELD_PLACE(shift, width, flags), flags, KIND_##kind, shift, width, scale, bias},
#include "targets/mips/machine/fields.def"
#undef FIELD
};

extern const struct mips_row mips_rows[MIPS_OPCODE_LIMIT - M_FIRST_TARGET];

static inline const struct mips_row *mips_row(unsigned opcode) { return &mips_rows[opcode - M_FIRST_TARGET]; }
static inline uint32_t mips_properties(unsigned opcode) { return mips_row(opcode)->info.properties; }
static inline bool mips_is_conditional(unsigned opcode) { return opcode >= MIPS_BEQ && opcode < MIPS_B; }
static inline bool mips_is_integer_branch(unsigned opcode) { return opcode >= MIPS_BEQ && opcode <= MIPS_BGEZ; }
static inline unsigned mips_opposite_branch(unsigned opcode) { return MIPS_BEQ + ((opcode - MIPS_BEQ) ^ 1); }

static inline bool mips_field_holds(const struct mips_field *field, int64_t value) {
  value = (int64_t)((uint64_t)value - field->bias);
  uint64_t lowest = field->flags & FIELD_SIGNED ? 1ULL << (field->width - 1) : 0;
  return !(value & ((1 << field->scale) - 1)) && !(((uint64_t)(value >> field->scale) + lowest) >> field->width);
}

static inline uint32_t mips_field_bits(const struct mips_field *field, int64_t value) {
  return ((uint32_t)((value - field->bias) >> field->scale) & ((1U << field->width) - 1)) * field->place;
}

static inline int32_t mips_field_value(const struct mips_field *field, uint32_t word) {
  int64_t bits = word >> field->shift & ((1U << field->width) - 1);
  if (field->flags & FIELD_SIGNED) bits = sign_extend((uint64_t)bits, field->width);
  return (int32_t)(bits * (1 << field->scale) + field->bias);
}

/* The enum mips_need bits that it meets. */
unsigned mips_abilities(const struct mips_subtarget *cpu);

/* How many instructions after this one must keep away from it, on a CPU that does not wait by itself. */
unsigned mips_exposed_delay(const struct mips_subtarget *cpu, unsigned opcode);

/* For a row with MIPS_HAS_FORMS: the opcode that can encode these operands, which it may change. Compact branches
 * cannot name $zero or one register twice, so such a one becomes a branch with a delay slot. */
unsigned mips_choose_form(unsigned opcode, struct operand operands[MIPS_MAX_OPERANDS]);

/* The row's fields in the order that assembly writes them. */
void mips_written_fields(const struct mips_row *row, uint8_t names[MIPS_MAX_OPERANDS + 1]);

/* An instruction whose operands are all numbers, registers by their number. They must fit their fields. */
uint32_t mips_encode(unsigned opcode, const int64_t values[MIPS_MAX_OPERANDS]);
#define MIPS_WORD(opcode, ...) mips_encode(opcode, (const int64_t[MIPS_MAX_OPERANDS]){__VA_ARGS__})

/* A step toward a constant: `opcode` applied to $zero in the first step, and else to the value so far. */
struct mips_constant_step {
  uint16_t opcode;
  int32_t immediate;
};

enum { MIPS_MAX_CONSTANT_STEPS = 6 };

/* Returns the number of steps. */
unsigned mips_constant_steps(int64_t value, struct mips_constant_step steps[MIPS_MAX_CONSTANT_STEPS]);
