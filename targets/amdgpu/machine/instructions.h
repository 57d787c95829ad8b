/* The instruction table, which drives selection's constraints, the encoder, the printer and the assembler.
 *
 * Operands, as selection emits them. A special register is a register_operand, of the size that the row says.
 *   ALU:      the result, a mask if the row carries, then the sources; an unused mask still needs a register, or
 *             AMDGPU_NULL. A vector row may go on with an AMDGPU_DPP or AMDGPU_SDWA immediate, and any with an
 *             OPERAND_TIED use for what the result keeps. A scaled MFMA goes on with two VGPRs for its
 *             scales, and an immediate with the numbers of their bytes. A swap of lanes has one tied pair. SCC is
 *             implicit.
 *   accesses: the result, the data, a VGPR address, a scalar base, an immediate offset; OPERAND_NONE for an address
 *             or base that is not there, and nothing for a result or data that the row lacks. An atomic has a result
 *             only if wanted. A load of half a register ends with the old value. A load into LDS touches two
 *             memories, so it has no footprint, and ends with the alias class of what it writes.
 *     SMEM     has the SGPR offset, if any, as its address.
 *     GLOBAL   has a 64-bit address, or a 32-bit one and a base.
 *     PRIVATE  becomes SCRATCH or BUFFER. Its base is a slot or an SGPR, and it takes any offset.
 *     BUFFER   has the resource as its base, and the scalar offset after the immediate one. With AMDGPU_TFE, a load has
 *              what its result starts as in the place of data.
 *     DS       may have two data; those of a compare-and-swap are the new value and then the expected one, as they
 *              are in the one tuple of the other encodings. With AMDGPU_GDS it ends with M0. */
#pragma once

#include "targets/amdgpu/subtarget.h"

enum amdgpu_opcode {
  AMDGPU_BEFORE_FIRST_OPCODE = M_FIRST_TARGET - 1,
#define ROW(NAME, ...) AMDGPU_##NAME,
#include "targets/amdgpu/machine/instructions.def"
#undef ROW
  AMDGPU_OPCODE_LIMIT
};

enum amdgpu_encoding {
  ENCODING_SOP1,
  ENCODING_SOP2,
  ENCODING_SOPC,
  ENCODING_SOPK,
  ENCODING_SOPP,
  ENCODING_VALU, /* VOP3, and VOP1, VOP2 or VOPC if its code allows */
  ENCODING_VOP3P,
  ENCODING_SMEM,
  ENCODING_DS,
  ENCODING_FLAT,
  ENCODING_SCRATCH,
  ENCODING_GLOBAL,
  ENCODING_MUBUF,
  ENCODING_IMAGE, /* see images.h */
  ENCODING_PRIVATE,
  ENCODING_PSEUDO
};

/* Of an operand. Only the float ones take AMDGPU_NEG and AMDGPU_ABS. */
enum amdgpu_type {
  AMDGPU_NO,
  AMDGPU_IMM, /* 16 bits in the instruction */
  AMDGPU_B16,
  AMDGPU_F16,
  AMDGPU_PB16, /* packed */
  AMDGPU_PF16,
  AMDGPU_B32,
  AMDGPU_F32,
  AMDGPU_MASK, /* a bit for each lane, in SGPRs */
  AMDGPU_B64,
  AMDGPU_F64,
  AMDGPU_PF32,
  AMDGPU_X3, /* that many units */
  AMDGPU_X4,
  AMDGPU_X6,
  AMDGPU_X8,
  AMDGPU_X16,
  AMDGPU_X32,
  AMDGPU_XF, /* 8, 6 or 4, by a matrix's format */
  AMDGPU_W2, /* that many in a wave of 32, and half as many in one of 64 */
  AMDGPU_W4,
  AMDGPU_W8,
  AMDGPU_TYPE_COUNT
};

/* For AMDGPU_XF, the most. */
static inline unsigned amdgpu_operand_units(const struct amdgpu_chip *chip, enum amdgpu_type type) {
  static const uint8_t units[2][AMDGPU_TYPE_COUNT] = {
      {0, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 6, 8, 16, 32, 8, 2, 4, 8},
      {0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 4, 6, 8, 16, 32, 8, 1, 2, 4}};
  return units[chip->wave_size / 64][type];
}

/* Beyond enum opcode_property. */
enum amdgpu_property {
  AMDGPU_SETS_SCC = OPCODE_FIRST_TARGET_PROPERTY,
  AMDGPU_READS_SCC = AMDGPU_SETS_SCC << 1,
  AMDGPU_SETS_EXEC = AMDGPU_SETS_SCC << 2,
  AMDGPU_READS_M0 = AMDGPU_SETS_SCC << 3,
  AMDGPU_READS_VCC = AMDGPU_SETS_SCC << 4,
  AMDGPU_CARRIES = AMDGPU_SETS_SCC << 5,  /* has a mask as a second result */
  AMDGPU_REVERSES = AMDGPU_SETS_SCC << 6, /* the next row has its first two sources the other way round */
  AMDGPU_ONLY_SHORT = AMDGPU_SETS_SCC << 7,
  AMDGPU_NARROW_BUS = AMDGPU_SETS_SCC << 8, /* reads one scalar value on any chip */
  AMDGPU_IS_TRANSCENDENTAL = AMDGPU_SETS_SCC << 9,
  AMDGPU_ONE_LANE = AMDGPU_SETS_SCC << 10, /* ignores EXEC */
  AMDGPU_PERMUTES = AMDGPU_SETS_SCC << 11,
  AMDGPU_MIXES = AMDGPU_SETS_SCC << 12,
  AMDGPU_IS_DOT = AMDGPU_SETS_SCC << 13,
  AMDGPU_IS_MATRIX = AMDGPU_SETS_SCC << 14,
  AMDGPU_IS_PAIRED = AMDGPU_SETS_SCC << 15,
  AMDGPU_WRITES_PART = AMDGPU_SETS_SCC << 16,  /* of its result, and keeps the rest */
  AMDGPU_LOADS_TO_LDS = AMDGPU_SETS_SCC << 17, /* at M0, and has no result */
  AMDGPU_SAMPLES = AMDGPU_SETS_SCC << 18,      /* an image, through a sampler */
  AMDGPU_ON_SCALARS = AMDGPU_SETS_SCC << 19    /* of the vector unit: it works once, on SGPRs, whatever EXEC is */
};

enum amdgpu_matrix_kind {
  AMDGPU_SGEMM = 1, /* on f32 */
  AMDGPU_DGEMM,     /* on f64 */
  AMDGPU_XDL,       /* on narrower numbers */
  AMDGPU_WMMA
};

/* What a row has in place of the usual modifiers. */
enum amdgpu_controls {
  AMDGPU_SOURCE_BYTE = 1, /* its number is in AMDGPU_HIGH(0) and (1) */
  AMDGPU_SOURCE_HALF,     /* AMDGPU_HIGH(0) */
  AMDGPU_RESULT_BYTE,     /* AMDGPU_HIGH(2) and (3) */
  AMDGPU_RESULT_HALF,     /* AMDGPU_HIGH(3) */
  AMDGPU_BYTE_TO_HALF,    /* a source byte and a result half */
  AMDGPU_TRUTH_TABLE,     /* see AMDGPU_TRUTH */
  AMDGPU_SWAP_OPTIONS,    /* AMDGPU_HIGH(0) fetches from inactive lanes, and (1) fills with zero */
  AMDGPU_AT_M0,           /* it has no address operand */
  AMDGPU_TYPED,           /* see AMDGPU_FORMAT */
  AMDGPU_SCALES           /* two more sources, a byte of each of which scales A and B */
};

struct amdgpu_row {
  struct opcode_info info;
  uint8_t encoding, result, sources[3];
  uint8_t matrix_kind, controls;
  uint8_t dual_code;                       /* one more than its code as half of a dual-issue pair, or 0 */
  uint8_t literal;                         /* the number of a source, not the first, that is always a literal; or 0 */
  uint8_t passes[AMDGPU_GENERATION_COUNT]; /* of a matrix multiply, of four cycles each */
  uint16_t codes[AMDGPU_GENERATION_COUNT]; /* one more than the code, or 0 */
};

extern const struct amdgpu_row amdgpu_rows[AMDGPU_OPCODE_LIMIT - M_FIRST_TARGET];

static inline const struct amdgpu_row *amdgpu_row(unsigned opcode) { return &amdgpu_rows[opcode - M_FIRST_TARGET]; }

static inline bool amdgpu_has(const struct amdgpu_chip *chip, unsigned opcode) {
  return amdgpu_row(opcode)->codes[chip->generation];
}

/* UINT_MAX if the chip lacks the row. */
static inline unsigned amdgpu_code(const struct amdgpu_chip *chip, const struct amdgpu_row *row) {
  return row->codes[chip->generation] - 1U;
}

const char *amdgpu_spelling(const struct amdgpu_chip *chip, unsigned opcode);

/* Whether the chip's assembly takes that name for the row: its own, or that of an earlier generation. */
bool amdgpu_is_spelled(const struct amdgpu_chip *chip, unsigned opcode, struct span name);

static inline unsigned amdgpu_matrix_passes(const struct amdgpu_chip *chip, unsigned opcode) {
  return amdgpu_row(opcode)->passes[chip->generation];
}

static inline enum amdgpu_matrix_kind amdgpu_matrix_kind(unsigned opcode) { return amdgpu_row(opcode)->matrix_kind; }

/* A sparse multiply adds to its result, and its third source says where the first one's elements belong. */
static inline bool amdgpu_is_sparse(const struct amdgpu_row *row) {
  return row->matrix_kind && row->info.properties & OPCODE_TIES_LAST;
}

/* Whether its third source is the old value of its result, and so has no place in the encoding. */
static inline bool amdgpu_hides_third(const struct amdgpu_row *row) {
  uint32_t ties_another = AMDGPU_PERMUTES | AMDGPU_WRITES_PART | AMDGPU_IS_MATRIX;
  return (row->info.properties & (OPCODE_TIES_LAST | ties_another)) == OPCODE_TIES_LAST;
}

/* The row from `first` to `last` that is spelled as an intrinsic's name, less its types, with "v_" before it and
 * underscores for dots. It is one that the chip has, if there is such; 0 if there is none. */
unsigned amdgpu_find_row(const struct amdgpu_chip *chip, unsigned first, unsigned last, struct span name);

/* A vector row's code is that of VOP3, which has VOPC's from 0, VOP2's from 0x100 to 0x140, and the 128 of VOP1 from
 * here. */
static inline unsigned amdgpu_first_vop1(const struct amdgpu_chip *chip) {
  return chip->encodings == AMDGPU_GFX9_ENCODINGS ? 0x140 : 0x180;
}

/* Whether the row also has a 32-bit encoding. */
static inline bool amdgpu_has_short_form(const struct amdgpu_chip *chip, const struct amdgpu_row *row) {
  unsigned code = amdgpu_code(chip, row);
  return row->encoding == ENCODING_VALU && (code < 0x140 || code - amdgpu_first_vop1(chip) < 128);
}

/* Families; row_order.c checks the order of their rows. */

enum { AMDGPU_INTEGER_PREDICATES = 6, AMDGPU_FLOAT_PREDICATES = 14 };

/* From a scalar _B32 row, the one that works on a lane mask. */
static inline unsigned amdgpu_for_mask(const struct amdgpu_chip *chip, unsigned opcode) {
  return opcode + (chip->wave_size == 64);
}

/* For 16, 32 or 64 bits, and a predicate of the graph that is not always true or false. */
static inline unsigned amdgpu_integer_compare(unsigned bits, unsigned predicate) {
  unsigned family = 2 * (log2_floor(bits) - 4) + (predicate & IF_SIGNED ? 1 : 0);
  return AMDGPU_V_CMP_EQ_U16 + family * AMDGPU_INTEGER_PREDICATES + (predicate & 7) - 1;
}

static inline unsigned amdgpu_float_compare(unsigned bits, unsigned predicate) {
  return AMDGPU_V_CMP_EQ_F16 + AMDGPU_FLOAT_PREDICATES * (log2_floor(bits) - 4) + predicate - 1;
}

/* For 32 bits. */
static inline unsigned amdgpu_scalar_compare(unsigned predicate) {
  unsigned order = predicate & 7;
  return (predicate & IF_SIGNED ? AMDGPU_S_CMP_EQ_I32 : AMDGPU_S_CMP_EQ_U32) + (order == NE   ? 1
                                                                                : order == EQ ? 0
                                                                                              : order);
}

/* From a FLAT_ row, the same access in the family that starts with `first`: AMDGPU_GLOBAL_LOAD_UBYTE and the like, or
 * AMDGPU_DS_READ_U8. */
static inline unsigned amdgpu_access_in(unsigned first, unsigned flat) { return first + flat - AMDGPU_FLAT_LOAD_UBYTE; }

/* The AMDGPU_ON_SCALARS row that does what a transcendental one does, or 0. */
unsigned amdgpu_scalar_transcendental(const struct amdgpu_chip *chip, unsigned opcode);

/* The row that does the same with its first two sources swapped, or 0. */
unsigned amdgpu_swapped(const struct amdgpu_chip *chip, unsigned opcode);

/* Modifiers of vector instructions, by source. Without half registers, only rows without a short form take AMDGPU_HIGH.
 */
#define AMDGPU_NEG(source) (1U << (source))
#define AMDGPU_ABS(source) (1U << (3 + (source)))        /* on a packed row it negates the high half instead */
#define AMDGPU_HIGH(source) (1U << (9 + (source)))       /* op_sel: reads the high half; source 3 is the result */
#define AMDGPU_LOW_TWICE(source) (1U << (13 + (source))) /* packed: the high result reads the low half */
#define AMDGPU_MIX_IS_HALF(source) AMDGPU_LOW_TWICE(source)
enum { AMDGPU_CLAMP = 1 << 6, AMDGPU_TIMES_2 = 1 << 7, AMDGPU_TIMES_4 = 2 << 7, AMDGPU_HALVED = 3 << 7 };

/* Bit 4a + 2b + c of the table is the result for the source bits a, b and c. */
#define AMDGPU_TRUTH(table) (((table)&63) | ((table)&192) << 1)

/* Of an MFMA. */
#define AMDGPU_BROADCAST(cbsz, abid, blgp) ((cbsz) << 3 | (abid) << 9 | (blgp) << 13)

/* The units of source 0 or 1, if its type is AMDGPU_XF: the formats have 8, 8, 6, 6 and 4 bits. */
static inline unsigned amdgpu_format_units(unsigned modifiers, unsigned source) {
  unsigned format = modifiers >> (source ? 13 : 3) & 7;
  return 8 - 2 * (min_u32(format, 4) / 2);
}

/* Of accesses. */
enum {
  AMDGPU_GLC = 1 << 0, /* sc0 on gfx942; an atomic with a result gets it anyway */
  AMDGPU_SLC = 1 << 1, /* nt */
  AMDGPU_DLC = 1 << 2, /* sc1 */
  AMDGPU_OFFEN = 1 << 3,
  AMDGPU_IDXEN = 1 << 4,
  AMDGPU_WAITS = 1 << 5, /* volatile: it completes before the next instruction */
  AMDGPU_ONCE = 1 << 8   /* an atomic that ends with a mask of the one lane to do it */
};

/* These share their bits with modifiers that their rows lack. */
enum {
  AMDGPU_GDS = AMDGPU_OFFEN, /* of an LDS row */
  AMDGPU_TFE = 1 << 9        /* of a buffer load that is not typed: one more register says whether a page is missing */
};

static inline bool amdgpu_takes_tfe(const struct amdgpu_chip *chip, const struct amdgpu_row *row) {
  bool is_load = row->encoding == ENCODING_MUBUF && row->result && !row->sources[0];
  return is_load && row->controls != AMDGPU_TYPED && !chip->has_accumulators; /* whose bit it is on CDNA */
}

/* The registers that an access has beyond its row's result. */
static inline unsigned amdgpu_report_units(const struct amdgpu_row *row, unsigned modifiers) {
  return modifiers & AMDGPU_TFE && row->encoding == ENCODING_MUBUF && row->controls != AMDGPU_TYPED;
}

/* Those of the global wave sync and the ordered counters. */
static inline bool amdgpu_is_always_gds(unsigned opcode) {
  return opcode >= AMDGPU_DS_GWS_INIT && opcode <= AMDGPU_DS_ORDERED_COUNT;
}

#define AMDGPU_FORMAT(number) ((number) << 9)

/* With has_temporal_hints, in place of the first three. An atomic with a result gets the lowest hint anyway. */
#define AMDGPU_TH(hint) (hint)
#define AMDGPU_SCOPE(scope) ((scope) << 6)
enum amdgpu_cache_scope { AMDGPU_SCOPE_CU, AMDGPU_SCOPE_SE, AMDGPU_SCOPE_DEVICE, AMDGPU_SCOPE_SYSTEM };

/* For a row with a short form whose sources are VGPRs. A DPP one keeps the tied value in lanes that it skips. */
#define AMDGPU_DPP(control, rows, banks, zero_fills) \
  ((uint32_t)(rows) << 28 | (uint32_t)(banks) << 24 | (uint32_t)(zero_fills) << 19 | (uint32_t)(control) << 8 | 0xfa)
#define AMDGPU_DPP8(selectors) ((uint32_t)(selectors) << 8 | 0xe9)

/* For a row with a short form whose sources are not literals. The rest of the result becomes zero, or with
 * AMDGPU_PART_KEEPS stays as in the tied value. A compare's `result` is ignored. */
#define AMDGPU_SDWA(result, first, second) ((uint32_t)(second) << 24 | (uint32_t)(first) << 16 | (result) << 8 | 0xf9)
enum amdgpu_part {
  AMDGPU_BYTE_0,
  AMDGPU_WORD_0 = 4,
  AMDGPU_WORD_1,
  AMDGPU_DWORD,
  AMDGPU_PART_SIGNED = 8, /* added to any of those */
  AMDGPU_PART_KEEPS = 16
};

/* Constants */

enum amdgpu_constant_cost { AMDGPU_INLINE, AMDGPU_LITERAL, AMDGPU_NEEDS_REGISTER };

/* The operand for a source of that type with these bits. A literal counts against the constant bus, and an instruction
 * has at most one. For a source of 32 bits or a small integer, immediate_operand does as well. */
enum amdgpu_constant_cost amdgpu_constant(enum amdgpu_type type, uint64_t bits, struct operand *operand);

/* Whether a source may be a literal, provided that the other sources keep to the constant bus. */
bool amdgpu_takes_literal(const struct amdgpu_chip *chip, unsigned opcode, unsigned source, unsigned modifiers);

/* Lane masks count too. */
static inline unsigned amdgpu_constant_bus(const struct amdgpu_chip *chip, unsigned opcode) {
  uint32_t properties = amdgpu_row(opcode)->info.properties;
  if (properties & AMDGPU_IS_MATRIX) return 0;
  return properties & AMDGPU_NARROW_BUS ? 1 : chip->constant_bus - (properties & AMDGPU_READS_VCC ? 1U : 0U);
}

/* Whether an access can hold that immediate offset; a paired one has two of 8 bits instead. */
bool amdgpu_offset_fits(const struct amdgpu_chip *chip, unsigned opcode, int64_t offset);
