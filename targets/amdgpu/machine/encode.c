/* From items to bytes. */
#include <limits.h>

#include "targets/amdgpu/machine/images.h"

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

/* AMDGPU_HIGH for each operand of 16 bits. With half registers, the top bit of such a VGPR's number picks a half. */
static unsigned half_operands(const struct amdgpu_row *row) {
  unsigned halves = row->result == AMDGPU_B16 || row->result == AMDGPU_F16 ? AMDGPU_HIGH(3) : 0;
  for (unsigned i = 0; i < 2; i++)
    if (row->sources[i] == AMDGPU_B16 || row->sources[i] == AMDGPU_F16) halves |= AMDGPU_HIGH(i);
  return halves;
}

static bool reaches_halves(const struct amdgpu_row *row, const struct item *item) {
  static const uint8_t places[] = {ITEM_A, ITEM_B, ITEM_C, ITEM_RESULT};
  unsigned halves = half_operands(row);
  if (item->modifiers & 15 * AMDGPU_HIGH(0) & ~halves) return false;
  for (unsigned i = 0; halves && i < COUNT_OF(places); i++) {
    unsigned reg = item->regs[places[i]];
    if (halves & AMDGPU_HIGH(i) && reg >= AMDGPU_VGPR(128)) return false;
    if (item->modifiers & AMDGPU_HIGH(i) && !amdgpu_is_vgpr(reg)) return false;
  }
  return true;
}

static bool names_only_vcc(const struct amdgpu_chip *chip, const struct amdgpu_row *row, const struct item *item) {
  bool names_result = row->result == AMDGPU_MASK && !(chip->compares_only_to_exec && is_exec_compare(row));
  if (names_result && item->regs[ITEM_RESULT] != AMDGPU_VCC && !item_is_sdwa(item)) return false;
  if (row->info.properties & AMDGPU_CARRIES && item->regs[ITEM_CARRY] != AMDGPU_VCC) return false;
  return row->sources[2] != AMDGPU_MASK || item->regs[ITEM_C] == AMDGPU_VCC;
}

static bool swap_sources(const struct amdgpu_chip *chip, struct item *item, unsigned *opcode) {
  if (!amdgpu_is_vgpr(item->regs[ITEM_A]) || item->flags & ITEM_IS_EXTENDED || item->modifiers) return false;
  *opcode = amdgpu_swapped(chip, *opcode);
  if (!*opcode) return false;
  unsigned reg = item->regs[ITEM_A], units = item->units[ITEM_A];
  item_set(item, ITEM_A, item->regs[ITEM_B], item->units[ITEM_B]);
  item_set(item, ITEM_B, reg, units);
  return true;
}

static unsigned short_modifiers(const struct amdgpu_chip *chip, const struct item *item) {
  if (!(item->flags & ITEM_IS_EXTENDED)) return chip->has_half_registers ? 15 * AMDGPU_HIGH(0) : 0;
  unsigned of_sources = AMDGPU_NEG(0) | AMDGPU_NEG(1) | AMDGPU_ABS(0) | AMDGPU_ABS(1);
  if (item_is_sdwa(item)) return of_sources | AMDGPU_CLAMP | AMDGPU_HALVED;
  return (uint8_t)item->extra == (uint8_t)AMDGPU_DPP(0, 0, 0, 0) ? of_sources : 0;
}

bool amdgpu_shorten(const struct amdgpu_chip *chip, struct item *item, bool may_swap) {
  unsigned opcode = item->opcode;
  if (item->modifiers && item->modifiers & ~short_modifiers(chip, item)) return false;
  if (opcode >= AMDGPU_V_FMA_F16 && opcode <= AMDGPU_V_FMA_F64 && may_swap &&
      !(item->modifiers & 15 * AMDGPU_HIGH(0)) && item->regs[ITEM_RESULT] == item->regs[ITEM_C])
    opcode += AMDGPU_V_FMAC_F16 - AMDGPU_V_FMA_F16;
  const struct amdgpu_row *row = amdgpu_row(opcode);
  if (!amdgpu_has_short_form(chip, row) || !names_only_vcc(chip, row, item)) return false;
  if (chip->has_half_registers && !reaches_halves(row, item)) return false;
  bool takes_second = !row->sources[1] || amdgpu_is_vgpr(item->regs[ITEM_B]) || item_is_sdwa(item) ||
                      row->info.properties & AMDGPU_ONLY_SHORT;
  if (!takes_second && !(may_swap && swap_sources(chip, item, &opcode))) return false;
  item->opcode = (uint16_t)opcode;
  item->flags |= ITEM_IS_SHORT;
  return true;
}

/* Encodings */

/* The 9-bit code of an operand, and 0 for none. An accumulation register has that of the VGPR of its number. From gfx11
 * on, those of M0 and NULL are exchanged. */
static inline uint32_t code_of(const struct amdgpu_chip *chip, unsigned reg) {
  unsigned code = reg - (reg != 0);
  if (unlikely(reg - AMDGPU_M0 < 2U)) return code ^ (chip->encodings >= AMDGPU_GFX11_ENCODINGS);
  return unlikely(amdgpu_is_agpr(reg)) ? code - 256 : code;
}

#define CODE(place) code_of(chip, item->regs[place])
#define BYTE(place) (CODE(place) & 255)
#define IS_AGPR(place) ((uint32_t)amdgpu_is_agpr(item->regs[place]))

static uint32_t has(const struct item *item, unsigned modifier) { return (item->modifiers & modifier) != 0; }

struct words {
  uint32_t first, second, third;
  unsigned count;
};

static struct words one_word(uint32_t word) { return (struct words){word, 0, 0, 1}; }
static struct words two_words(uint32_t first, uint32_t second) { return (struct words){first, second, 0, 2}; }

/* A literal that is a row's second source takes no field. */
static unsigned second_place(const struct amdgpu_row *row) { return row->literal == 1 ? ITEM_C : ITEM_B; }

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

static struct words encode_short(const struct amdgpu_chip *chip, const struct item *item, const struct amdgpu_row *row,
                                 uint32_t code) {
  enum { FIRST_VOP2 = 0x100, VOP2_END = 0x140 };
  uint32_t word, result = BYTE(ITEM_RESULT), first = CODE(ITEM_A), second = BYTE(second_place(row));
  if (unlikely(item->modifiers)) {
    result |= has(item, AMDGPU_HIGH(3)) << 7;
    first |= has(item, AMDGPU_HIGH(0)) << 7;
    second |= has(item, AMDGPU_HIGH(1)) << 7;
  }
  if (code < FIRST_VOP2)
    word = 0x7c000000 | code << 17 | second << 9;
  else if (code < VOP2_END)
    word = (code - FIRST_VOP2) << 25 | result << 17 | second << 9;
  else
    word = 0x7e000000 | result << 17 | (code - amdgpu_first_vop1(chip)) << 9;
  if (likely(!(item->flags & ITEM_IS_EXTENDED))) return one_word(word | first);
  return two_words(word | (item->extra & 255), extension_word(chip, item));
}

static uint32_t source_word(const struct amdgpu_chip *chip, const struct item *item, const struct amdgpu_row *row) {
  uint32_t third = amdgpu_hides_third(row) ? 0 : CODE(ITEM_C);
  return CODE(ITEM_A) | CODE(ITEM_B) << 9 | third << 18 | (item->modifiers & 7U) << 29;
}

static struct words encode_long(const struct amdgpu_chip *chip, const struct item *item, const struct amdgpu_row *row,
                                uint32_t code) {
  uint32_t modifiers = item->modifiers, selects = modifiers >> 9 & 15;
  /* A conversion with one source has the bits of a byte's number the other way round. */
  if (unlikely(row->controls == AMDGPU_SOURCE_BYTE) && !row->sources[1]) selects = selects >> 1 | (selects & 1) << 1;
  uint32_t middle = row->info.properties & AMDGPU_CARRIES ? CODE(ITEM_CARRY) : (modifiers >> 3 & 7) | selects << 3;
  uint32_t prefix = chip->encodings == AMDGPU_GFX9_ENCODINGS ? 0xd0000000 : 0xd4000000;
  return two_words(prefix | code << 16 | has(item, AMDGPU_CLAMP) << 15 | middle << 8 | BYTE(ITEM_RESULT),
                   source_word(chip, item, row) | (modifiers >> 7 & 3) << 27);
}

static struct words encode_packed(const struct amdgpu_chip *chip, const struct item *item, const struct amdgpu_row *row,
                                  uint32_t code) {
  uint32_t modifiers = item->modifiers, top = modifiers >> 13;
  uint32_t prefix = chip->encodings == AMDGPU_GFX9_ENCODINGS ? 0xd3800000 : 0xcc000000;
  uint32_t first = prefix | code << 16 | (modifiers >> 3 & 7) << 8 | BYTE(ITEM_RESULT);
  uint32_t second = source_word(chip, item, row);
  if (row->matrix_kind && row->matrix_kind != AMDGPU_WMMA) {
    uint32_t abid = row->controls == AMDGPU_SCALES ? 1 : modifiers >> 9 & 15;
    return two_words(first | abid << 11 | IS_AGPR(ITEM_RESULT) << 15,
                     second | IS_AGPR(ITEM_A) << 27 | IS_AGPR(ITEM_B) << 28 | top << 29);
  }
  if (!(row->info.properties & AMDGPU_MIXES)) top ^= 7;
  return two_words(first | has(item, AMDGPU_CLAMP) << 15 | top >> 2 << 14 | (modifiers >> 9 & 7) << 11,
                   second | (top & 3) << 27);
}

/* The v_mfma_ld_scale_b32 that is the first half of a scaled MFMA. */
static struct words encode_scales(const struct amdgpu_chip *chip, const struct item *item) {
  uint32_t first_byte = item->extra & 3, second_byte = item->extra >> 2 & 3;
  return two_words(0xd3ac0000 | (first_byte & 1) << 11 | (second_byte & 1) << 12,
                   CODE(ITEM_D) | CODE(ITEM_E) << 9 | first_byte >> 1 << 27 | second_byte >> 1 << 28);
}

static uint32_t code_or_null(const struct amdgpu_chip *chip, unsigned reg) {
  return code_of(chip, reg ? reg : AMDGPU_NULL);
}

static struct words encode_scalar_memory(const struct amdgpu_chip *chip, const struct item *item, uint32_t code) {
  uint32_t first = CODE(ITEM_RESULT) << 6 | CODE(ITEM_BASE) >> 1, offset = item->value & 0x1fffff;
  bool is_load = item->regs[ITEM_BASE], is_indexed = item->regs[ITEM_ADDRESS];
  uint32_t index = is_load ? code_or_null(chip, item->regs[ITEM_ADDRESS]) << 25 : 0;
  uint32_t glc = has(item, AMDGPU_GLC), dlc = has(item, AMDGPU_DLC);
  switch (chip->encodings) {
  case AMDGPU_GFX10_ENCODINGS:
    return two_words(0xf4000000 | code << 18 | glc << 16 | dlc << 14 | first, offset | index);
  case AMDGPU_GFX11_ENCODINGS:
    return two_words(0xf4000000 | code << 18 | glc << 14 | dlc << 13 | first, offset | index);
  case AMDGPU_GFX12_ENCODINGS:
    return two_words(0xf4000000 | (item_cache_policy(item) & 15) << 21 | code << 13 | first, offset | index);
  default: break;
  }
  first |= 0xc0000000 | code << 18 | glc << 16;
  if (is_indexed && !offset) return two_words(first, CODE(ITEM_ADDRESS));
  return two_words(first | (uint32_t)is_load << 17 | (uint32_t)is_indexed << 14, offset | CODE(ITEM_ADDRESS) << 25);
}

/* An access's result and data are both accumulation registers, or neither is. */
static uint32_t moves_agprs(const struct item *item) { return IS_AGPR(ITEM_RESULT) | IS_AGPR(ITEM_DATA); }

static struct words encode_flat(const struct amdgpu_chip *chip, const struct item *item, uint32_t segment,
                                uint32_t code) {
  enum { OFF = 127 };
  bool is_scratch = segment == ENCODING_SCRATCH - ENCODING_FLAT;
  uint32_t has_address = is_scratch && item->regs[ITEM_ADDRESS] && chip->has_flat_scratch;
  uint32_t first = 0xdc000000 | code << 18, dlc = has(item, AMDGPU_DLC), glc_and_slc = item->modifiers & 3U;
  first |= (uint32_t)has_lds_bit(chip, amdgpu_row(item->opcode)) << 13;
  uint32_t second = BYTE(ITEM_ADDRESS) | BYTE(ITEM_DATA) << 8 | BYTE(ITEM_RESULT) << 24;
  uint32_t base = code_or_null(chip, item->regs[ITEM_BASE]);
  switch (chip->encodings) {
  case AMDGPU_GFX9_ENCODINGS:
    if (!item->regs[ITEM_BASE]) base = segment ? OFF : 0;
    return two_words(first | dlc << 25 | glc_and_slc << 16 | segment << 14 | has_address << 13 | (item->value & 0x1fff),
                     second | base << 16 | moves_agprs(item) << 23);
  case AMDGPU_GFX10_ENCODINGS:
    if (is_scratch && !item->regs[ITEM_BASE] && !item->regs[ITEM_ADDRESS]) base = OFF;
    return two_words(first | glc_and_slc << 16 | segment << 14 | dlc << 12 | (item->value & 0xfff),
                     second | base << 16);
  case AMDGPU_GFX11_ENCODINGS:
    return two_words(first | segment << 16 | glc_and_slc << 14 | dlc << 13 | (item->value & 0x1fff),
                     second | base << 16 | has_address << 23);
  default:
    return (struct words){0xec000000 | segment << 24 | code << 14 | base,
                          BYTE(ITEM_RESULT) | has_address << 17 | item_cache_policy(item) << 18 | BYTE(ITEM_DATA) << 23,
                          BYTE(ITEM_ADDRESS) | item->value << 8, 3};
  }
}

/* MTBUF has a format and a short opcode where MUBUF has its opcode, and before gfx11 its SLC is in the second word. */
static struct words encode_typed_buffer(const struct amdgpu_chip *chip, const struct item *item, uint32_t code,
                                        struct words plain) {
  enum { OPCODE_AND_SLC = 0x1ff << 17 };
  uint32_t first = (plain.first & ~(uint32_t)OPCODE_AND_SLC) | 1U << 27 | item->modifiers / AMDGPU_FORMAT(1U) << 19;
  switch (chip->encodings) {
  case AMDGPU_GFX9_ENCODINGS:
    return two_words((first & ~(1U << 15)) | code << 15,
                     plain.second | has(item, AMDGPU_DLC) << 21 | has(item, AMDGPU_SLC) << 22);
  case AMDGPU_GFX10_ENCODINGS: return two_words(first | (code & 7) << 16, plain.second | code >> 3 << 21);
  case AMDGPU_GFX11_ENCODINGS: return two_words(first | code << 15, plain.second);
  default: plain.second = (plain.second & ~(1U << 23)) | item->modifiers / AMDGPU_FORMAT(1U) << 23; return plain;
  }
}

static struct words encode_buffer(const struct amdgpu_chip *chip, const struct item *item, uint32_t code) {
  uint32_t data = BYTE(item->regs[ITEM_DATA] ? ITEM_DATA : ITEM_RESULT);
  uint32_t first = 0xe0000000 | code << 18 | (uint32_t)has_lds_bit(chip, amdgpu_row(item->opcode)) << 16 |
                   has(item, AMDGPU_GLC) << 14 | (item->value & 0xfff);
  uint32_t second = BYTE(ITEM_ADDRESS) | data << 8 | CODE(ITEM_BASE) >> 2 << 16 | CODE(ITEM_SCALAR_OFFSET) << 24;
  uint32_t addressing = has(item, AMDGPU_OFFEN) | has(item, AMDGPU_IDXEN) << 1;
  uint32_t slc = has(item, AMDGPU_SLC), dlc = has(item, AMDGPU_DLC);
  uint32_t tfe = amdgpu_report_units(amdgpu_row(item->opcode), item->modifiers);
  switch (chip->encodings) {
  case AMDGPU_GFX9_ENCODINGS:
    return two_words(first | addressing << 12 | dlc << 15 | slc << 17, second | moves_agprs(item) << 23);
  case AMDGPU_GFX10_ENCODINGS: return two_words(first | addressing << 12 | dlc << 15, second | slc << 22 | tfe << 23);
  case AMDGPU_GFX11_ENCODINGS: return two_words(first | slc << 12 | dlc << 13, second | tfe << 21 | addressing << 22);
  default: {
    enum { ANY_FORMAT = 1 }; /* unused, but tools take 0 for an error */
    return (struct words){0xc4000000 | tfe << 22 | code << 14 | CODE(ITEM_SCALAR_OFFSET),
                          data | CODE(ITEM_BASE) << 9 | item_cache_policy(item) << 18 | ANY_FORMAT << 23 |
                              addressing << 30,
                          BYTE(ITEM_ADDRESS) | item->value << 8, 3};
  }
  }
}

static struct words encode_lds(const struct amdgpu_chip *chip, const struct item *item, uint32_t code) {
  unsigned shift = chip->encodings == AMDGPU_GFX9_ENCODINGS ? 16 : 17;
  return two_words(0xd8000000 | moves_agprs(item) << 25 | (code << 1 | has(item, AMDGPU_GDS)) << shift |
                       (item->value & 0xffff),
                   BYTE(ITEM_ADDRESS) | BYTE(ITEM_DATA) << 8 | BYTE(ITEM_SECOND_DATA) << 16 | BYTE(ITEM_RESULT) << 24);
}

static inline struct words encode_fields(const struct amdgpu_chip *chip, const struct item *item) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  uint32_t code = amdgpu_code(chip, row);
  switch (row->encoding) {
  case ENCODING_VALU:
    return item->flags & ITEM_IS_SHORT ? encode_short(chip, item, row, code) : encode_long(chip, item, row, code);
  case ENCODING_VOP3P: return encode_packed(chip, item, row, code);
  case ENCODING_SOP1:
    return one_word(0xbe800000 | CODE(ITEM_RESULT) << 16 | code << 8 |
                    (row->sources[0] == AMDGPU_IMM ? item->extra & 255 : CODE(ITEM_A)));
  case ENCODING_SOP2:
    return one_word(0x80000000 | code << 23 | CODE(ITEM_RESULT) << 16 | CODE(second_place(row)) << 8 | CODE(ITEM_A));
  case ENCODING_SOPC:
    return one_word(0xbf000000 | code << 16 | (row->sources[1] == AMDGPU_IMM ? item->extra & 15 : CODE(ITEM_B)) << 8 |
                    CODE(ITEM_A));
  case ENCODING_SOPK: {
    uint32_t reg = item->flags & ITEM_HAS_LITERAL ? 0 : CODE(ITEM_RESULT) | CODE(ITEM_A) | CODE(ITEM_B);
    return one_word(0xb0000000 | code << 23 | reg << 16 | (item->extra & 0xffff));
  }
  case ENCODING_SOPP: return one_word(0xbf800000 | code << 16 | (item->extra & 0xffff));
  case ENCODING_SMEM: return encode_scalar_memory(chip, item, code);
  case ENCODING_DS: return encode_lds(chip, item, code);
  case ENCODING_MUBUF:
    if (unlikely(row->controls)) return encode_typed_buffer(chip, item, code, encode_buffer(chip, item, code));
    return encode_buffer(chip, item, code);
  default: return encode_flat(chip, item, row->encoding - ENCODING_FLAT, code);
  }
}

static inline void put_words(struct piece *piece, struct words words) {
  uint8_t *bytes = buffer_extend(&piece->bytes, 12);
  store_integer(bytes, (uint64_t)words.second << 32 | words.first, 8, false);
  store_integer(bytes + 8, words.third, 4, false);
  piece->bytes.length -= 12 - 4 * words.count;
}

static inline void put_literal(struct piece *piece, const struct item *item) {
  if (!(item->flags & ITEM_HAS_LITERAL)) return;
  if (item->relocation) piece_relocate(piece, piece->bytes.length, item->relocation, item->extra, (int32_t)item->value);
  buffer_integer(&piece->bytes, item->relocation ? 0 : item->value, 4, false);
}

void amdgpu_encode(const struct amdgpu_chip *chip, const struct item *item, struct piece *piece) {
  if (unlikely(amdgpu_row(item->opcode)->encoding == ENCODING_IMAGE)) {
    amdgpu_encode_image(chip, item, piece);
    return;
  }
  if (unlikely(amdgpu_row(item->opcode)->controls == AMDGPU_SCALES)) put_words(piece, encode_scales(chip, item));
  put_words(piece, encode_fields(chip, item));
  put_literal(piece, item);
}

/* Dual issue. The rules are those of the RDNA 3 ISA guide, "Dual Issue VALU". */

static bool is_plain_short(const struct item *item) {
  return (item->flags & (ITEM_IS_SHORT | ITEM_IS_EXTENDED)) == ITEM_IS_SHORT && !item->modifiers && !item->relocation;
}

static bool share_bank(unsigned a, unsigned b, unsigned banks) {
  return amdgpu_is_vgpr(a) && amdgpu_is_vgpr(b) && (a - b) % banks == 0;
}

/* The VGPR that it reads through the third port, or 0. */
static unsigned third_vgpr(const struct item *item) {
  return amdgpu_hides_third(amdgpu_row(item->opcode)) ? item->regs[ITEM_RESULT] : item->regs[ITEM_C];
}

unsigned amdgpu_count_scalars(const register_id *regs, unsigned count) {
  unsigned scalars = 0;
  for (unsigned i = 0; i < count; i++) {
    unsigned reg = regs[i];
    bool is_new =
        reg && !amdgpu_is_vgpr(reg) && reg != AMDGPU_NULL && (!amdgpu_is_constant(reg) || reg == AMDGPU_LITERAL_SOURCE);
    for (unsigned earlier = 0; earlier < i; earlier++) is_new &= regs[earlier] != reg;
    scalars += is_new;
  }
  return scalars;
}

bool amdgpu_can_pair(const struct amdgpu_chip *chip, const struct item *first, const struct item *second) {
  if (amdgpu_dual_code(chip, first->opcode) >= AMDGPU_DUAL_FIRST_CODES ||
      amdgpu_dual_code(chip, second->opcode) == UINT_MAX || !is_plain_short(first) || !is_plain_short(second))
    return false;
  const register_id *x = first->regs, *y = second->regs;
  if (share_bank(x[ITEM_RESULT], y[ITEM_RESULT], 2) || share_bank(x[ITEM_A], y[ITEM_A], 4) ||
      share_bank(x[ITEM_B], y[ITEM_B], 4) || share_bank(third_vgpr(first), third_vgpr(second), 2))
    return false;
  if (first->flags & second->flags & ITEM_HAS_LITERAL && first->value != second->value) return false;
  const register_id sources[] = {x[ITEM_A], x[ITEM_B], x[ITEM_C], y[ITEM_A], y[ITEM_B], y[ITEM_C]};
  return amdgpu_count_scalars(sources, COUNT_OF(sources)) <= 2;
}

static uint32_t dual_sources(const struct amdgpu_chip *chip, const struct item *item) {
  return CODE(ITEM_A) | BYTE(second_place(amdgpu_row(item->opcode))) << 9;
}

void amdgpu_encode_dual(const struct amdgpu_chip *chip, const struct item *first, const struct item *second,
                        struct piece *piece) {
  uint32_t codes = amdgpu_dual_code(chip, first->opcode) << 5 | amdgpu_dual_code(chip, second->opcode);
  uint32_t results =
      code_of(chip, first->regs[ITEM_RESULT]) << 7 | (code_of(chip, second->regs[ITEM_RESULT]) & 255) >> 1;
  put_words(piece, two_words(0xc8000000 | codes << 17 | dual_sources(chip, first),
                             results << 17 | dual_sources(chip, second)));
  put_literal(piece, first->flags & ITEM_HAS_LITERAL ? first : second);
}

/* s_waitcnt */

unsigned amdgpu_encode_counts(const struct amdgpu_chip *chip, struct amdgpu_counts counts) {
  unsigned vector = min_u32(counts.vector, 63), exports = min_u32(counts.exports, 7);
  unsigned lgkm = min_u32(counts.lgkm, chip->encodings == AMDGPU_GFX9_ENCODINGS ? 15 : 63);
  if (chip->encodings >= AMDGPU_GFX11_ENCODINGS) return vector << 10 | lgkm << 4 | exports;
  return vector >> 4 << 14 | lgkm << 8 | exports << 4 | (vector & 15);
}

struct amdgpu_counts amdgpu_decode_counts(const struct amdgpu_chip *chip, unsigned immediate) {
  if (chip->encodings >= AMDGPU_GFX11_ENCODINGS)
    return (struct amdgpu_counts){immediate >> 10 & 63, immediate & 7, immediate >> 4 & 63};
  unsigned lgkm = immediate >> 8 & (chip->encodings == AMDGPU_GFX9_ENCODINGS ? 15 : 63);
  return (struct amdgpu_counts){(immediate >> 14 & 3) << 4 | (immediate & 15), immediate >> 4 & 7, lgkm};
}
