#include "targets/amdgpu/machine/instructions.h"

/* The short names that the tables use. */
enum {
  NONE = -1,

  LOADS = OPCODE_LOADS,
  STORES = OPCODE_STORES,
  ATOMIC = OPCODE_LOADS | OPCODE_STORES,
  EFFECT = OPCODE_EFFECT,
  CALLS = OPCODE_CALL,
  RETURNS = OPCODE_RETURN,
  EARLY = OPCODE_EARLY_DEFS,
  TIED = OPCODE_TIES_LAST,
  COMMUTES = OPCODE_COMMUTES,
  SETS_SCC = AMDGPU_SETS_SCC,
  READS_SCC = AMDGPU_READS_SCC,
  SETS_EXEC = AMDGPU_SETS_EXEC | EFFECT,
  READS_M0 = AMDGPU_READS_M0,
  READS_VCC = AMDGPU_READS_VCC,
  CARRIES = AMDGPU_CARRIES,
  REVERSES = AMDGPU_REVERSES,
  ONLY_SHORT = AMDGPU_ONLY_SHORT,
  NARROW_BUS = AMDGPU_NARROW_BUS,
  TRANS = AMDGPU_IS_TRANSCENDENTAL,
  ONE_LANE = AMDGPU_ONE_LANE,
  PERMUTES = AMDGPU_PERMUTES,
  MIXES = AMDGPU_MIXES,
  DOT = AMDGPU_IS_DOT,
  MATRIX = AMDGPU_IS_MATRIX,
  PAIRED = AMDGPU_IS_PAIRED,
  WRITES_PART = AMDGPU_WRITES_PART,
  FILLS_LDS = AMDGPU_LOADS_TO_LDS | OPCODE_LOADS | OPCODE_STORES,
  SAMPLES = AMDGPU_SAMPLES,
  ON_SCALARS = AMDGPU_ON_SCALARS
};

/* A fact holds for its generation and all that descend from it, until a later one overrides it. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define FROM_GFX9 AMDGPU_GFX90A... AMDGPU_GFX12
#define FROM_GFX90A AMDGPU_GFX90A... AMDGPU_GFX950
#define FROM_GFX9_4 AMDGPU_GFX9_4... AMDGPU_GFX950
#define FROM_GFX942 AMDGPU_GFX942... AMDGPU_GFX950
#define FROM_GFX950 AMDGPU_GFX950
#define FROM_GFX10_3 AMDGPU_GFX10_3... AMDGPU_GFX12
#define FROM_GFX11 AMDGPU_GFX11... AMDGPU_GFX12
#define FROM_GFX11_5 AMDGPU_GFX11_5... AMDGPU_GFX12
#define FROM_GFX12 AMDGPU_GFX12

#define CODE(generations, code) FACT(.codes[generations] = (code) + 1)
#define GFX9(code) CODE(FROM_GFX9, code)
#define GFX90A(code) CODE(FROM_GFX90A, code)
#define GFX9_4(code) CODE(FROM_GFX9_4, code)
#define GFX942(code) CODE(FROM_GFX942, code)
#define GFX950(code) CODE(FROM_GFX950, code)
#define GFX10_3(code) CODE(FROM_GFX10_3, code)
#define GFX11(code) CODE(FROM_GFX11, code)
#define GFX11_5(code) CODE(FROM_GFX11_5, code)
#define GFX12(code) CODE(FROM_GFX12, code)
#define KIND(kind) FACT(.matrix_kind = AMDGPU_##kind)
#define CONTROLS(kind) FACT(.controls = AMDGPU_##kind)
#define DUAL(code) FACT(.dual_code = (code) + 1)
#define LITERAL(source) FACT(.literal = (source))
#define PASSES(generation, count) FACT(.passes[FROM_##generation] = (count))

/* Special registers */
#define IF_HAS(properties, property, special) (((properties) & (property)) == (property) ? AMDGPU_SPECIAL_##special : 0)
#define IS_FLOAT(type) ((type) == AMDGPU_F16 || (type) == AMDGPU_F32)
#define READS(encoding, result, a, properties)                                                                        \
  (IF_HAS(properties, READS_SCC, SCC) | IF_HAS(properties, READS_VCC, VCC) | IF_HAS(properties, READS_M0, M0) |       \
   IF_HAS(properties, AMDGPU_LOADS_TO_LDS, M0) | IF_HAS(properties, ATOMIC, MODE) |                                   \
   ((encoding) >= ENCODING_VALU && (encoding) != ENCODING_SMEM && (encoding) != ENCODING_PSEUDO ? AMDGPU_SPECIAL_EXEC \
                                                                                                : 0) |                \
   ((encoding) == ENCODING_VALU || (encoding) == ENCODING_VOP3P || IS_FLOAT(result) || IS_FLOAT(a)                    \
        ? AMDGPU_SPECIAL_MODE                                                                                         \
        : 0))
#define WRITES(opcode, properties)                                                                                  \
  (IF_HAS(properties, SETS_SCC, SCC) | IF_HAS(properties, SETS_EXEC, EXEC) |                                        \
   ((opcode) == AMDGPU_READ_INDEXED || (opcode) == AMDGPU_WRITE_INDEXED ? AMDGPU_SPECIAL_M0 : 0) |                  \
   ((opcode) == AMDGPU_S_SETREG_B32 || (opcode) == AMDGPU_S_SETREG_IMM32_B32 || (opcode) == AMDGPU_S_DENORM_MODE || \
            (opcode) == AMDGPU_S_ROUND_MODE                                                                         \
        ? AMDGPU_SPECIAL_MODE                                                                                       \
        : 0))

const struct amdgpu_row amdgpu_rows[] = {
#define FACT(field) field,
#define NAMED(generation, name)
#define ROW(NAME, name, encoding, result, a, b, c, properties, ...)                                     \
  {{name, properties, NO_REGISTER, READS(ENCODING_##encoding, AMDGPU_##result, AMDGPU_##a, properties), \
    WRITES(AMDGPU_##NAME, properties)},                                                                 \
   ENCODING_##encoding,                                                                                 \
   AMDGPU_##result,                                                                                     \
   {AMDGPU_##a, AMDGPU_##b, AMDGPU_##c},                                                                \
   __VA_ARGS__},
#include "targets/amdgpu/machine/instructions.def"
#undef ROW
#undef NAMED
#undef FACT
};

/* Spellings */

/* The generations that rename rows, and the one that each generation looks at first. */
enum { SPELLING_FIRST, SPELLING_GFX9_4, SPELLING_GFX10_3, SPELLING_GFX11, SPELLING_GFX12, SPELLING_COUNT };
static const uint8_t latest_spelling[AMDGPU_GENERATION_COUNT] = {[FROM_GFX9_4] = SPELLING_GFX9_4,
                                                                 [FROM_GFX10_3] = SPELLING_GFX10_3,
                                                                 [FROM_GFX11] = SPELLING_GFX11,
                                                                 [FROM_GFX12] = SPELLING_GFX12};
static const uint8_t earlier_spelling[SPELLING_COUNT] = {
    [SPELLING_GFX11] = SPELLING_GFX10_3, [SPELLING_GFX12] = SPELLING_GFX11};

static const char *const new_names[][SPELLING_COUNT - 1] = {
#define FACT(field)
#define NAMED(generation, name) [SPELLING_##generation - 1] = PREFIX name,
#define ROW(NAME, name, encoding, result, a, b, c, properties, ...) {NULL, __VA_ARGS__},
#include "targets/amdgpu/machine/instructions.def"
#undef ROW
#undef NAMED
#undef FACT
};

const char *amdgpu_spelling(const struct amdgpu_chip *chip, unsigned opcode) {
  const char *const *names = new_names[opcode - M_FIRST_TARGET];
  for (unsigned spelling = latest_spelling[chip->generation]; spelling; spelling = earlier_spelling[spelling])
    if (names[spelling - 1]) return names[spelling - 1];
  return amdgpu_row(opcode)->info.name;
}

bool amdgpu_is_spelled(const struct amdgpu_chip *chip, unsigned opcode, struct span name) {
  const char *const *names = new_names[opcode - M_FIRST_TARGET];
  for (unsigned spelling = latest_spelling[chip->generation]; spelling; spelling = earlier_spelling[spelling])
    if (names[spelling - 1] && span_is(name, names[spelling - 1])) return true;
  return span_is(name, amdgpu_row(opcode)->info.name);
}

/* What follows `spelling` in an intrinsic's name; NULL data if that does not start with it. */
static struct span after_spelling(struct span name, const char *spelling) {
  size_t at = 0;
  for (; spelling[at]; at++)
    if (at == name.length || name.data[at] != (spelling[at] == '_' ? '.' : spelling[at])) return (struct span){0};
  return (struct span){name.data + at, name.length - at};
}

unsigned amdgpu_find_row(const struct amdgpu_chip *chip, unsigned first, unsigned last, struct span name) {
  unsigned found = 0;
  for (unsigned opcode = first; opcode <= last; opcode++) {
    struct span rest = after_spelling(name, amdgpu_row(opcode)->info.name + strlen("v_"));
    if (!rest.data || (rest.length && !span_starts_with(rest, SPAN(".v")))) continue;
    if (amdgpu_has(chip, opcode)) return opcode;
    found = opcode;
  }
  return found;
}

/* Operands */

static unsigned swapped_compare(unsigned opcode, unsigned first, unsigned family_size) {
  unsigned predicate = (opcode - first) % family_size + 1;
  return opcode - predicate + swap_predicate(predicate);
}

unsigned amdgpu_swapped(const struct amdgpu_chip *chip, unsigned opcode) {
  uint32_t properties = amdgpu_row(opcode)->info.properties;
  if (properties & COMMUTES) return opcode;
  if (properties & REVERSES) return amdgpu_has(chip, opcode + 1) ? opcode + 1 : 0;
  if (opcode > M_FIRST_TARGET && amdgpu_row(opcode - 1)->info.properties & REVERSES) return opcode - 1;
  if (opcode < AMDGPU_V_CMP_EQ_U16 || opcode >= AMDGPU_V_CMP_CLASS_F16) return 0;
  if (opcode < AMDGPU_V_CMP_EQ_F16) return swapped_compare(opcode, AMDGPU_V_CMP_EQ_U16, AMDGPU_INTEGER_PREDICATES);
  return swapped_compare(opcode, AMDGPU_V_CMP_EQ_F16, AMDGPU_FLOAT_PREDICATES);
}

unsigned amdgpu_scalar_transcendental(const struct amdgpu_chip *chip, unsigned opcode) {
  static const uint16_t on_halves[] = {AMDGPU_V_RCP_F16, AMDGPU_V_RSQ_F16, AMDGPU_V_SQRT_F16, AMDGPU_V_EXP_F16,
                                       AMDGPU_V_LOG_F16};
  if (!chip->has_scalar_floats || !amdgpu_has(chip, AMDGPU_V_S_RCP_F32)) return 0;
  if (opcode == AMDGPU_V_RCP_IFLAG_F32)
    return AMDGPU_V_S_RCP_F32; /* they differ only in the exception that they raise */
  for (unsigned i = 0; i < COUNT_OF(on_halves); i++)
    if (opcode - on_halves[i] < 2) return AMDGPU_V_S_RCP_F16 + 2 * i + opcode - on_halves[i];
  return 0;
}

/* The inline floats in the order of their codes: 0.5, 1, 2 and 4 with either sign, and 1 / 2pi. */
enum { FLOAT_COUNT = 9 };
static const uint64_t inline_floats[3][FLOAT_COUNT] = {
    {0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118},
    {0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000, 0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983},
    {0x3fe0000000000000, 0xbfe0000000000000, 0x3ff0000000000000, 0xbff0000000000000, 0x4000000000000000,
     0xc000000000000000, 0x4010000000000000, 0xc010000000000000, 0x3fc45f306dc9c882}};

static unsigned inline_code(enum amdgpu_type type, uint64_t bits) {
  unsigned width = type <= AMDGPU_F16 ? 16 : type < AMDGPU_MASK || type > AMDGPU_F64 ? 32 : 64;
  int64_t number = sign_extend(bits, width);
  if (number >= -16 && number <= 64) return (unsigned)(number >= 0 ? 128 + number : 192 - number);
  if (type == AMDGPU_B16 || type == AMDGPU_PB16 || type == AMDGPU_MASK) return 0;
  const uint64_t *floats = inline_floats[type == AMDGPU_PF16 ? 0 : width / 32];
  bool has_fraction = bits & low_mask(width / 2 + 2);
  for (unsigned i = has_fraction ? FLOAT_COUNT - 1 : 0; i < FLOAT_COUNT; i++)
    if (floats[i] == (bits & low_mask(width))) return 240 + i;
  return 0;
}

/* An operand's `reg` is one more than the code of an inline constant, and its `value` a literal's 32 bits. A packed
 * source gets an inline constant in its low half only. */
enum amdgpu_constant_cost amdgpu_constant(enum amdgpu_type type, uint64_t bits, struct operand *operand) {
  enum { LITERAL_CODE = 255 };
  if (type == AMDGPU_B16 || type == AMDGPU_F16) bits &= 0xffff;
  unsigned code = type == AMDGPU_PF32 && bits >> 32 ? 0 : inline_code(type, bits);
  uint32_t literal = (uint32_t)(type == AMDGPU_F64 ? bits >> 32 : bits);
  *operand = (struct operand){OPERAND_IMMEDIATE, 0, (uint16_t)(1 + (code ? code : LITERAL_CODE)), literal};
  if (code) return AMDGPU_INLINE;
  if (type < AMDGPU_MASK) return AMDGPU_LITERAL;
  bool fits = type == AMDGPU_F64 ? !(uint32_t)bits : type < AMDGPU_F64 && bits <= INT32_MAX;
  return fits ? AMDGPU_LITERAL : AMDGPU_NEEDS_REGISTER;
}

bool amdgpu_takes_literal(const struct amdgpu_chip *chip, unsigned opcode, unsigned source, unsigned modifiers) {
  const struct amdgpu_row *row = amdgpu_row(opcode);
  if (row->encoding < ENCODING_VALU) return true;
  /* The assembler and the disassembler take a literal of a mixed row for a half, whatever its source is. */
  if (row->info.properties & (MATRIX | ONE_LANE | MIXES) || row->sources[source] == AMDGPU_MASK) return false;
  if (chip->has_long_literals) return true;
  if (modifiers || !amdgpu_has_short_form(chip, row) || row->result == AMDGPU_MASK || row->info.properties & CARRIES ||
      row->sources[2] == AMDGPU_MASK)
    return false;
  return source == 0 || (source == 1 && amdgpu_swapped(chip, opcode));
}

bool amdgpu_offset_fits(const struct amdgpu_chip *chip, unsigned opcode, int64_t offset) {
  switch (amdgpu_row(opcode)->encoding) {
  case ENCODING_SMEM: return fits_unsigned((uint64_t)offset, 20);
  case ENCODING_DS: return fits_unsigned((uint64_t)offset, 16);
  case ENCODING_GLOBAL: return fits_signed(offset, chip->global_offset_bits + 1U);
  case ENCODING_PRIVATE: return fits_signed(offset, 32);
  case ENCODING_FLAT: return fits_unsigned((uint64_t)offset, chip->flat_offset_bits);
  case ENCODING_SCRATCH: return fits_unsigned((uint64_t)offset, chip->global_offset_bits);
  default: return fits_unsigned((uint64_t)offset, chip->buffer_offset_bits);
  }
}
