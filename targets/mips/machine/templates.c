/* Each row's template, which the C compiler works out from instructions.def and fields.def. */
#include "targets/mips/machine/item.h"
#include "targets/mips/machine/row_facts.h"

/* What a field gives a template. BITS_AT is its `place`; a register field's bits count from FIRST. */
#define FIRST_OF(kind)                                         \
  ((kind) == KIND_GPR                            ? MIPS_GPR(0) \
   : (kind) == KIND_FPR || (kind) == KIND_VECTOR ? MIPS_FPR(0) \
   : (kind) == KIND_FCC                          ? MIPS_FCC(0) \
                                                 : MIPS_ACC(0))

#define FIELD(NAME, kind, shift, width, scale, bias, flags)                                       \
  IS_NUMBER_##NAME = KIND_##kind > KIND_HIDDEN, IS_WRITTEN_##NAME = ((flags)&FIELD_WRITTEN) != 0, \
  FIRST_##NAME = FIRST_OF(KIND_##kind), BITS_AT_##NAME = FIELD_PLACE(shift, width, flags),        \
  IS_PLAIN_##NAME = !(scale) && !(bias) && !((flags)&FIELD_ADDS_PREVIOUS),                        \
  MASK_##NAME = IS_PLAIN_##NAME ? (1 << (width)) - 1 : 0,                                         \
  BIAS_##NAME = IS_PLAIN_##NAME && (flags)&FIELD_SIGNED ? (1 << (width)) / 2 : 0,
enum {
  FIELD(NONE, NONE, 0, 0, 0, 0, 0)
#include "targets/mips/machine/fields.def"
};
#undef FIELD

#define IS(field, name) (FIELD_##field == FIELD_##name)
#define REGISTER_PLACE(field) (IS_NUMBER_##field ? 0U : (uint32_t)BITS_AT_##field)
#define FIRST_BITS(field) (REGISTER_PLACE(field) * FIRST_##field)
#define OF_LAST(fact, a, b, c) (!IS(c, NONE) ? fact##_##c : !IS(b, NONE) ? fact##_##b : fact##_##a)
#define ENDS_IN_NUMBER(a, b, c) OF_LAST(IS_NUMBER, a, b, c)
#define IS_TIED(b, c, d, e) (IS(b, OLD) || IS(c, OLD) || IS(d, OLD) || IS(e, OLD))

/* A number that is scaled holds only zero in a template, which serves a branch. The second operand is always read, and
 * only those who add jumps supply one for a row that has none. Two fields on the same bits cannot be added. */
#define FITS_TEMPLATE(properties, a, b, c, d, e)                                                              \
  ((IS(b, NONE) ? (properties)&MIPS_JUMPS && !IS(a, NONE) : !IS_NUMBER_##a) && (IS(d, NONE) || IS(d, OLD)) && \
   IS(e, NONE) && !IS_WRITTEN_##b && !IS_WRITTEN_##c && !(REGISTER_PLACE(a) & REGISTER_PLACE(c)) &&           \
   !(IS_NUMBER_##b && !IS(c, NONE)) &&                                                                        \
   (OF_LAST(IS_PLAIN, a, b, c) || OF_LAST(FIELD, a, b, c) == FIELD_TARGET16 || IS(a, REGION26)))

#define SPECIAL_RESOURCES(specials) \
  (((specials)&MIPS_HI_LO ? RESOURCE_ACCUMULATORS : 0) | ((specials) & ~MIPS_HI_LO ? RESOURCE_STATUS : 0))

/* An effect that the resources do not describe is ordered like a store. */
#define IS_OPAQUE(properties) (((properties) & (OPCODE_EFFECT | MIPS_JUMPS | MIPS_USES_STATUS)) == OPCODE_EFFECT)

#define EXCEPTIONS(opcode, needs, properties, a, b, c, d, e)                                \
  (((properties)&PSEUDO || !FITS_TEMPLATE(properties, a, b, c, d, e) ? EXCEPT_FIELDS : 0) | \
   (READS(needs, properties, a, b, c) & MIPS_FLOAT_STATUS ? EXCEPT_STATUS : 0) |            \
   ((properties)&TIED ? EXCEPT_TIED : 0) | ((opcode) == MIPS_LDC1 || (opcode) == MIPS_SDC1 ? EXCEPT_DOUBLE : 0))

#define TEMPLATE(clobbers, id, name, encoding, needs, properties, a, b, c, d, e, ...)                            \
  [id] = {.opcode = id,                                                                                          \
          .base = (encoding)-FIRST_BITS(a) - FIRST_BITS(b) - FIRST_BITS(c),                                      \
          .places = {REGISTER_PLACE(a), REGISTER_PLACE(b), REGISTER_PLACE(c)},                                   \
          .number_place = ENDS_IN_NUMBER(a, b, c) ? OF_LAST(BITS_AT, a, b, c) : 0,                               \
          .number_mask = ENDS_IN_NUMBER(a, b, c) ? (uint32_t)OF_LAST(MASK, a, b, c) : UINT32_MAX,                \
          .number_bias = OF_LAST(BIAS, a, b, c),                                                                 \
          .reads = ((properties)&LOADS ? RESOURCE_MEMORY : 0) |                                                  \
                   SPECIAL_RESOURCES(READS(needs, properties, a, b, c) & ~MIPS_FLOAT_STATUS),                    \
          .writes = ((properties)&STORES || IS_OPAQUE(properties) ? RESOURCE_MEMORY : 0) |                       \
                    ((properties)&LINKS ? RESOURCE_OF(MIPS_RA) : 0) |                                            \
                    SPECIAL_RESOURCES(WRITES(clobbers, needs, properties, a)),                                   \
          .flags = ((properties) & (LOADS | SLOW) ? ITEM_UNSAFE : 0) | (IS_OPAQUE(properties) ? ITEM_STAYS : 0), \
          .reads_first = -(!IS(a, NONE) && !IS_NUMBER_##a && (!IS_WRITTEN_##a || IS_TIED(b, c, d, e))),          \
          .writes_first = -IS_WRITTEN_##a,                                                                       \
          .last = !IS(b, NONE) + !IS(c, NONE),                                                                   \
          .exceptions = EXCEPTIONS(id, needs, properties, a, b, c, d, e)},

const struct mips_template mips_templates[MIPS_OPCODE_LIMIT] = {
    [0 ... M_FIRST_TARGET - 1] = {.exceptions = EXCEPT_FIELDS},
#define CLOBBERING_ROW(clobbers, NAME, ...) TEMPLATE(clobbers, MIPS_##NAME, __VA_ARGS__, NONE, NONE, NONE, NONE, NONE)
#include "targets/mips/machine/instructions.def"
#undef CLOBBERING_ROW
};

#define ROW_TIMING(clobbers, name, encoding, needs, properties, a, b, c, ...) \
  TIMING(clobbers, needs, properties, a, b, c)

const uint8_t mips_timings[MIPS_OPCODE_LIMIT] = {
#define CLOBBERING_ROW(clobbers, NAME, ...) [MIPS_##NAME] = ROW_TIMING(clobbers, __VA_ARGS__, NONE, NONE, NONE),
#include "targets/mips/machine/instructions.def"
#undef CLOBBERING_ROW
};

/* Moving the stack pointer makes and destroys memory. */
#define READ(reg) [reg] = (reg) == MIPS_ZERO ? 0 : RESOURCE_OF(reg)
#define WRITTEN(reg) [reg] = (reg) == MIPS_ZERO ? 0 : RESOURCE_OF(reg) | ((reg) == MIPS_SP ? RESOURCE_MEMORY : 0)
#define FOR_4(USE, reg) USE(reg), USE((reg) + 1), USE((reg) + 2), USE((reg) + 3)
#define FOR_16(USE, reg) FOR_4(USE, reg), FOR_4(USE, (reg) + 4), FOR_4(USE, (reg) + 8), FOR_4(USE, (reg) + 12)
#define FOR_ALL(USE) \
  FOR_16(USE, MIPS_GPR(0)), FOR_16(USE, MIPS_GPR(16)), FOR_16(USE, MIPS_FPR(0)), FOR_16(USE, MIPS_FPR(16))

const struct mips_register_uses mips_register_uses = {{FOR_ALL(READ)}, {FOR_ALL(WRITTEN)}};
