/* From items to bytes. */
#include "targets/amdgpu/machine/item.h"

bool item_set_constant(struct item *item, unsigned place, enum amdgpu_type type, struct operand constant) {
  if (!constant.reg) {
    bool is_wide = type >= AMDGPU_MASK && type != AMDGPU_PF32;
    uint64_t bits = is_wide ? (uint64_t)(int32_t)constant.value : constant.value;
    if (amdgpu_constant(type, bits, &constant) == AMDGPU_NEEDS_REGISTER) return false;
  }
  item_set(item, place, constant.reg, 0);
  if (constant.reg != AMDGPU_LITERAL_SOURCE) return true;
  if (item->flags & ITEM_HAS_LITERAL && (item->value != constant.value || item->relocation)) return false;
  item->flags |= ITEM_HAS_LITERAL;
  item->value = constant.value;
  return true;
}

unsigned item_address_units(const struct item *item) {
  switch (amdgpu_row(item->opcode)->encoding) {
  case ENCODING_FLAT: return 2;
  case ENCODING_GLOBAL: return item->regs[ITEM_BASE] ? 1 : 2;
  case ENCODING_MUBUF: return count_ones(item->modifiers & (AMDGPU_OFFEN | AMDGPU_IDXEN));
  default: return 1;
  }
}

/* Short forms */

/* On gfx11 the top bit of a 16-bit operand's register picks a half. */
static bool reaches_halves(const struct amdgpu_row *row, const struct item *item) {
  const uint8_t types[] = {row->result, AMDGPU_NO, row->sources[0], row->sources[1]};
  for (unsigned place = 0; place < COUNT_OF(types); place++)
    if (item->regs[place] >= AMDGPU_VGPR(128) && (types[place] == AMDGPU_B16 || types[place] == AMDGPU_F16))
      return false;
  return true;
}

static bool names_only_vcc(const struct amdgpu_row *row, const struct item *item) {
  return (row->result != AMDGPU_MASK || item->regs[ITEM_RESULT] == AMDGPU_VCC || item_is_sdwa(item)) &&
         (!(row->info.properties & AMDGPU_CARRIES) || item->regs[ITEM_CARRY] == AMDGPU_VCC) &&
         (row->sources[2] != AMDGPU_MASK || item->regs[ITEM_C] == AMDGPU_VCC);
}

static bool swap_sources(const struct amdgpu_chip *chip, struct item *item, unsigned *opcode) {
  if (!amdgpu_is_vgpr(item->regs[ITEM_A]) || item->flags & ITEM_IS_EXTENDED) return false;
  *opcode = amdgpu_swapped(chip, *opcode);
  if (!*opcode) return false;
  unsigned reg = item->regs[ITEM_A], units = item->units[ITEM_A];
  item_set(item, ITEM_A, item->regs[ITEM_B], item->units[ITEM_B]);
  item_set(item, ITEM_B, reg, units);
  return true;
}

static unsigned short_modifiers(const struct item *item) {
  unsigned of_sources = AMDGPU_NEG(0) | AMDGPU_NEG(1) | AMDGPU_ABS(0) | AMDGPU_ABS(1);
  if (item_is_sdwa(item)) return of_sources | AMDGPU_CLAMP | AMDGPU_HALVED;
  return item->flags & ITEM_IS_EXTENDED && (uint8_t)item->extra == (uint8_t)AMDGPU_DPP(0, 0, 0, 0) ? of_sources : 0;
}

bool amdgpu_shorten(const struct amdgpu_chip *chip, struct item *item, bool may_swap) {
  unsigned opcode = item->opcode;
  if (item->modifiers && item->modifiers & ~short_modifiers(item)) return false;
  if (opcode >= AMDGPU_V_FMA_F16 && opcode <= AMDGPU_V_FMA_F64 && may_swap &&
      item->regs[ITEM_RESULT] == item->regs[ITEM_C])
    opcode += AMDGPU_V_FMAC_F16 - AMDGPU_V_FMA_F16;
  const struct amdgpu_row *row = amdgpu_row(opcode);
  if (!amdgpu_has_short_form(chip, row) || !names_only_vcc(row, item)) return false;
  if (chip->has_half_registers && !reaches_halves(row, item)) return false;
  bool takes_second = !row->sources[1] || amdgpu_is_vgpr(item->regs[ITEM_B]) || item_is_sdwa(item) ||
                      row->info.properties & AMDGPU_ONLY_SHORT;
  if (!takes_second && !(may_swap && swap_sources(chip, item, &opcode))) return false;
  item->opcode = (uint16_t)opcode;
  item->flags |= ITEM_IS_SHORT;
  return true;
}

/* Encodings */

/* The 9-bit code of an operand, and 0 for none. gfx11 exchanges those of M0 and NULL. */
static inline uint32_t code_of(const struct amdgpu_chip *chip, const struct item *item, unsigned place) {
  unsigned reg = item->regs[place], code = reg - (reg != 0);
  return unlikely(reg - AMDGPU_M0 < 2U) ? code ^ (chip->encodings == AMDGPU_GFX11_ENCODINGS) : code;
}

#define CODE(place) code_of(chip, item, place)
#define BYTE(place) (code_of(chip, item, place) & 255)

static uint32_t has(const struct item *item, unsigned modifier) { return (item->modifiers & modifier) != 0; }

struct words {
  uint32_t first, second;
  unsigned count;
};

static struct words one_word(uint32_t word) { return (struct words){word, 0, 1}; }
static struct words two_words(uint32_t first, uint32_t second) { return (struct words){first, second, 2}; }

static uint32_t extension_word(const struct amdgpu_chip *chip, const struct item *item) {
  uint32_t word = (item->extra & ~255U) | BYTE(ITEM_A);
  if (!item_is_sdwa(item))
    return word | has(item, AMDGPU_NEG(0)) << 20 | has(item, AMDGPU_ABS(0)) << 21 | has(item, AMDGPU_NEG(1)) << 22 |
           has(item, AMDGPU_ABS(1)) << 23;
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (!row->sources[1]) word &= 0xffffff;
  for (unsigned i = 0; i < 2 && row->sources[i]; i++)
    word |= (has(item, AMDGPU_NEG(i)) | has(item, AMDGPU_ABS(i)) << 1 | !amdgpu_is_vgpr(item->regs[ITEM_A + i]) << 3)
            << (20 + 8 * i);
  if (row->result != AMDGPU_MASK) return word | (item->modifiers >> 6 & 7U) << 13;
  return (word & ~0xff00U) | (item->regs[ITEM_RESULT] == AMDGPU_VCC ? 0 : 128 | CODE(ITEM_RESULT)) << 8;
}

static struct words encode_short(const struct amdgpu_chip *chip, const struct item *item, uint32_t code) {
  enum { FIRST_VOP2 = 0x100, VOP2_END = 0x140 };
  bool skips_literal = item->opcode == AMDGPU_V_FMAMK_F32 || item->opcode == AMDGPU_V_MADMK_F32;
  uint32_t word, second = BYTE(skips_literal ? ITEM_C : ITEM_B) << 9;
  if (code < FIRST_VOP2)
    word = 0x7c000000 | code << 17 | second;
  else if (code < VOP2_END)
    word = (code - FIRST_VOP2) << 25 | BYTE(ITEM_RESULT) << 17 | second;
  else
    word = 0x7e000000 | BYTE(ITEM_RESULT) << 17 | (code - amdgpu_first_vop1(chip)) << 9;
  if (likely(!(item->flags & ITEM_IS_EXTENDED))) return one_word(word | CODE(ITEM_A));
  return two_words(word | (item->extra & 255), extension_word(chip, item));
}

static uint32_t source_word(const struct amdgpu_chip *chip, const struct item *item, const struct amdgpu_row *row) {
  bool has_third = !(row->info.properties & OPCODE_TIES_LAST) || row->info.properties & AMDGPU_PERMUTES;
  return CODE(ITEM_A) | CODE(ITEM_B) << 9 | (has_third ? CODE(ITEM_C) << 18 : 0) | (item->modifiers & 7U) << 29;
}

static struct words encode_long(const struct amdgpu_chip *chip, const struct item *item, const struct amdgpu_row *row,
                                uint32_t code) {
  uint32_t modifiers = item->modifiers;
  uint32_t middle =
      row->info.properties & AMDGPU_CARRIES ? CODE(ITEM_CARRY) : (modifiers >> 3 & 7) | (modifiers >> 9 & 15) << 3;
  return two_words((chip->encodings == AMDGPU_GFX11_ENCODINGS ? 0xd4000000 : 0xd0000000) | code << 16 |
                       has(item, AMDGPU_CLAMP) << 15 | middle << 8 | BYTE(ITEM_RESULT),
                   source_word(chip, item, row) | (modifiers >> 7 & 3) << 27);
}

static struct words encode_packed(const struct amdgpu_chip *chip, const struct item *item, const struct amdgpu_row *row,
                                  uint32_t code) {
  uint32_t modifiers = item->modifiers, top = modifiers >> 13;
  uint32_t first = (chip->encodings == AMDGPU_GFX11_ENCODINGS ? 0xcc000000 : 0xd3800000) | code << 16 |
                   (modifiers >> 3 & 7) << 8 | BYTE(ITEM_RESULT);
  uint32_t second = source_word(chip, item, row);
  if (row->matrix_kind && row->matrix_kind != AMDGPU_WMMA)
    return two_words(first | (modifiers >> 9 & 15) << 11, second | top << 29);
  if (!(row->info.properties & AMDGPU_MIXES)) top ^= 7;
  return two_words(first | has(item, AMDGPU_CLAMP) << 15 | top >> 2 << 14 | (modifiers >> 9 & 7) << 11,
                   second | (top & 3) << 27);
}

static struct words encode_scalar_memory(const struct amdgpu_chip *chip, const struct item *item, uint32_t code) {
  uint32_t first = code << 18 | CODE(ITEM_RESULT) << 6 | CODE(ITEM_BASE) >> 1, offset = item->value & 0x1fffff;
  bool is_load = item->regs[ITEM_BASE], is_indexed = item->regs[ITEM_ADDRESS];
  if (chip->encodings == AMDGPU_GFX11_ENCODINGS)
    return two_words(0xf4000000 | first | has(item, AMDGPU_GLC) << 14 | has(item, AMDGPU_DLC) << 13,
                     offset | (is_indexed || !is_load ? CODE(ITEM_ADDRESS) : 124) << 25);
  first |= 0xc0000000 | has(item, AMDGPU_GLC) << 16;
  if (is_indexed && !offset) return two_words(first, CODE(ITEM_ADDRESS));
  return two_words(first | (uint32_t)is_load << 17 | (uint32_t)is_indexed << 14, offset | CODE(ITEM_ADDRESS) << 25);
}

static struct words encode_flat(const struct amdgpu_chip *chip, const struct item *item, uint32_t segment,
                                uint32_t code) {
  uint32_t first = 0xdc000000 | code << 18 | (item->value & 0x1fff);
  uint32_t second = BYTE(ITEM_ADDRESS) | BYTE(ITEM_DATA) << 8 | CODE(ITEM_BASE) << 16 | BYTE(ITEM_RESULT) << 24;
  uint32_t has_address =
      segment == ENCODING_SCRATCH - ENCODING_FLAT && item->regs[ITEM_ADDRESS] && chip->has_flat_scratch;
  if (chip->encodings == AMDGPU_GFX11_ENCODINGS)
    return two_words(first | segment << 16 | (item->modifiers & 3U) << 14 | has(item, AMDGPU_DLC) << 13,
                     second | (item->regs[ITEM_BASE] ? 0 : 124U << 16) | has_address << 23);
  return two_words(first | segment << 14 | (item->modifiers & 3U) << 16 | has(item, AMDGPU_DLC) << 25 |
                       has_address << 13,
                   second | (item->regs[ITEM_BASE] || !segment ? 0 : 127U << 16));
}

static struct words encode_buffer(const struct amdgpu_chip *chip, const struct item *item, uint32_t code) {
  uint32_t first = 0xe0000000 | code << 18 | has(item, AMDGPU_GLC) << 14 | (item->value & 0xfff);
  uint32_t second = BYTE(ITEM_ADDRESS) | BYTE(item->regs[ITEM_DATA] ? ITEM_DATA : ITEM_RESULT) << 8 |
                    CODE(ITEM_BASE) >> 2 << 16 | CODE(ITEM_SCALAR_OFFSET) << 24;
  uint32_t addressing = has(item, AMDGPU_OFFEN) | has(item, AMDGPU_IDXEN) << 1;
  if (chip->encodings == AMDGPU_GFX11_ENCODINGS)
    return two_words(first | has(item, AMDGPU_SLC) << 12 | has(item, AMDGPU_DLC) << 13, second | addressing << 22);
  return two_words(first | addressing << 12 | has(item, AMDGPU_DLC) << 15 | has(item, AMDGPU_SLC) << 17, second);
}

static inline struct words encode_fields(const struct amdgpu_chip *chip, const struct item *item) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  uint32_t code = amdgpu_code(chip, row);
  switch (row->encoding) {
  case ENCODING_VALU:
    return item->flags & ITEM_IS_SHORT ? encode_short(chip, item, code) : encode_long(chip, item, row, code);
  case ENCODING_VOP3P: return encode_packed(chip, item, row, code);
  case ENCODING_SOP1:
    return one_word(0xbe800000 | CODE(ITEM_RESULT) << 16 | code << 8 |
                    (row->sources[0] == AMDGPU_IMM ? item->extra & 255 : CODE(ITEM_A)));
  case ENCODING_SOP2:
    return one_word(0x80000000 | code << 23 | CODE(ITEM_RESULT) << 16 | CODE(ITEM_B) << 8 | CODE(ITEM_A));
  case ENCODING_SOPC:
    return one_word(0xbf000000 | code << 16 | (row->sources[1] == AMDGPU_IMM ? item->extra & 15 : CODE(ITEM_B)) << 8 |
                    CODE(ITEM_A));
  case ENCODING_SOPK: {
    uint32_t reg = item->flags & ITEM_HAS_LITERAL ? 0 : CODE(ITEM_RESULT) | CODE(ITEM_A) | CODE(ITEM_B);
    return one_word(0xb0000000 | code << 23 | reg << 16 | (item->extra & 0xffff));
  }
  case ENCODING_SOPP: return one_word(0xbf800000 | code << 16 | (item->extra & 0xffff));
  case ENCODING_SMEM: return encode_scalar_memory(chip, item, code);
  case ENCODING_DS:
    return two_words(
        0xd8000000 | (code << 1 | is_wave_sync(row)) << (chip->encodings == AMDGPU_GFX11_ENCODINGS ? 17 : 16) |
            (item->value & 0xffff),
        BYTE(ITEM_ADDRESS) | BYTE(ITEM_DATA) << 8 | BYTE(ITEM_SECOND_DATA) << 16 | BYTE(ITEM_RESULT) << 24);
  case ENCODING_MUBUF: return encode_buffer(chip, item, code);
  default: return encode_flat(chip, item, row->encoding - ENCODING_FLAT, code);
  }
}

void amdgpu_encode(const struct amdgpu_chip *chip, const struct item *item, struct piece *piece) {
  struct words words = encode_fields(chip, item);
  uint8_t *bytes = buffer_extend(&piece->bytes, 8);
  store_integer(bytes, (uint64_t)words.second << 32 | words.first, 8, false);
  piece->bytes.length -= 8 - 4 * words.count;
  if (!(item->flags & ITEM_HAS_LITERAL)) return;
  if (item->relocation) piece_relocate(piece, piece->bytes.length, item->relocation, item->extra, (int32_t)item->value);
  buffer_integer(&piece->bytes, item->relocation ? 0 : item->value, 4, false);
}

unsigned amdgpu_encode_counts(const struct amdgpu_chip *chip, struct amdgpu_counts counts) {
  unsigned vector = min_u32(counts.vector, 63), exports = min_u32(counts.exports, 7);
  if (chip->encodings == AMDGPU_GFX11_ENCODINGS) return vector << 10 | min_u32(counts.lgkm, 63) << 4 | exports;
  return vector >> 4 << 14 | min_u32(counts.lgkm, 15) << 8 | exports << 4 | (vector & 15);
}

struct amdgpu_counts amdgpu_decode_counts(const struct amdgpu_chip *chip, unsigned immediate) {
  if (chip->encodings == AMDGPU_GFX11_ENCODINGS)
    return (struct amdgpu_counts){immediate >> 10 & 63, immediate & 7, immediate >> 4 & 63};
  return (struct amdgpu_counts){(immediate >> 14 & 3) << 4 | (immediate & 15), immediate >> 4 & 7, immediate >> 8 & 15};
}
