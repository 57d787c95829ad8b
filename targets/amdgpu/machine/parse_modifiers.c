/* What follows an instruction's operands. */
#include "targets/amdgpu/machine/parser.h"

/* [a,b,...], of numbers below 1 << bits, packed from the lowest. */
static uint32_t take_list(struct parser *parser, unsigned most, unsigned bits) {
  uint32_t packed = 0;
  asm_expect(parser->text, "[");
  for (unsigned i = 0; i < most && (!i || asm_take(parser->text, ",")); i++)
    packed |= take_number(parser, 0, (1 << bits) - 1) << i * bits;
  asm_expect(parser->text, "]");
  return packed;
}

/* A word may have a colon in it, and may be the start of another. */
static bool take_modifier_word(struct parser *parser, const char *name) {
  struct span before = parser->text->rest;
  if (asm_take(parser->text, name) && (!parser->text->rest.length || strchr(" \t,", *parser->text->rest.data)))
    return true;
  parser->text->rest = before;
  return false;
}

static bool take_plain_modifier(struct parser *parser, struct syntax_modifier modifier) {
  if (modifier.kind == MODIFIER_WORD) {
    if (!take_modifier_word(parser, modifier.name)) return false;
    parser->item.modifiers |= modifier.bits;
    return true;
  }
  if (!take_key(parser, modifier.name)) return false;
  unsigned width = count_ones(modifier.mask);
  uint32_t packed =
      modifier.kind == MODIFIER_NUMBER ? take_number(parser, 0, (1 << width) - 1) : take_list(parser, width, 1);
  if (modifier.kind == MODIFIER_INVERTED_LIST) packed = ~packed;
  for (unsigned rest = modifier.mask; rest; rest &= rest - 1, packed >>= 1)
    if (packed & 1) parser->item.modifiers |= (uint16_t)(rest & -rest);
  return true;
}

/* The low and the high bits of the numbers of the scales' bytes. */
static bool take_scale_bytes(struct parser *parser) {
  bool is_high = take_key(parser, "op_sel_hi");
  if (!is_high && !take_key(parser, "op_sel")) return false;
  uint32_t bits = take_list(parser, 3, 1);
  parser->item.extra |= ((bits & 1) | (bits & 2) << 1) << is_high;
  return true;
}

static void set_field(uint32_t *word, unsigned shift, unsigned width, uint32_t value) {
  *word = (*word & ~((uint32_t)low_mask(width) << shift)) | value << shift;
}

static bool take_dpp_control(struct parser *parser) {
  struct span before = parser->text->rest;
  for (const struct dpp_control *kind = amdgpu_dpp_controls; kind->name; kind++, parser->text->rest = before) {
    if (!(kind->chips >> parser->chip->generation & 1) || !(kind->last ? take_key : take_word)(parser, kind->name))
      continue;
    uint32_t number = kind->last ? take_number(parser, 0, 31) : 0;
    if (number < kind->first || number > kind->last) continue;
    set_field(&parser->dpp, 8, 9, kind->base + number);
    return true;
  }
  return false;
}

static bool take_dpp(struct parser *parser) {
  uint32_t *word = &parser->dpp;
  if (take_key(parser, "quad_perm"))
    set_field(word, 8, 9, take_list(parser, 4, 2));
  else if (parser->chip->has_dpp8 && take_key(parser, "dpp8"))
    *word = AMDGPU_DPP8(take_list(parser, 8, 3));
  else if (take_key(parser, "row_mask"))
    set_field(word, 28, 4, take_number(parser, 0, 15));
  else if (take_key(parser, "bank_mask"))
    set_field(word, 24, 4, take_number(parser, 0, 15));
  else if (take_key(parser, "bound_ctrl"))
    *word |= take_number(parser, 0, 1) || parser->chip->encodings < AMDGPU_GFX11_ENCODINGS ? DPP_ZERO_FILLS
                                                                                           : 0; /* 0 once meant 1 */
  else if (parser->chip->has_dpp8 && (uint8_t)*word != (uint8_t)AMDGPU_DPP8(0) && take_key(parser, "fi"))
    *word |= take_number(parser, 0, 1) * DPP_FETCHES_INACTIVE;
  else if (!take_dpp_control(parser))
    return false;
  parser->form = DPP_FORM;
  return true;
}

static bool take_sdwa(struct parser *parser) {
  unsigned shift = take_key(parser, "dst_sel")    ? 8
                   : take_key(parser, "src0_sel") ? 16
                   : take_key(parser, "src1_sel") ? 24
                                                  : 0;
  if (shift)
    set_field(&parser->sdwa, shift, 3, take_choice(parser, amdgpu_part_names, COUNT_OF(amdgpu_part_names)));
  else if (take_key(parser, "dst_unused"))
    set_field(&parser->sdwa, 11, 2, take_choice(parser, amdgpu_unused_names, COUNT_OF(amdgpu_unused_names)));
  else
    return false;
  parser->form = SDWA_FORM;
  return true;
}

static bool take_access_modifier(struct parser *parser) {
  bool is_paired = parser->row->info.properties & AMDGPU_IS_PAIRED;
  if (parser->row->encoding == ENCODING_IMAGE) return amdgpu_parse_image_modifier(parser);
  if (parser->row->controls == AMDGPU_TYPED && take_key(parser, "format"))
    parser->item.modifiers =
        (uint16_t)(parser->item.modifiers % AMDGPU_FORMAT(1) | AMDGPU_FORMAT(take_number(parser, 0, 127)));
  else if (take_key(parser, is_paired ? "offset0" : "offset"))
    parser->item.value |= is_paired ? take_number(parser, 0, 255) : take_number(parser, INT32_MIN, INT32_MAX);
  else if (is_paired && take_key(parser, "offset1"))
    parser->item.value |= take_number(parser, 0, 255) << 8;
  else
    return has_lds_bit(parser->chip, parser->row) && take_word(parser, "lds");
  return true;
}

void amdgpu_parse_modifiers(struct parser *parser) {
  struct syntax_modifier modifiers[MOST_SYNTAX_MODIFIERS];
  unsigned count = amdgpu_syntax_modifiers(parser->chip, parser->row, modifiers);
  if (parser->row->controls == AMDGPU_TYPED) parser->item.modifiers |= AMDGPU_FORMAT(1);
  for (asm_take(parser->text, ","); asm_peek(parser->text); asm_take(parser->text, ",")) {
    bool is_known = parser->row->controls == AMDGPU_SCALES && take_scale_bytes(parser);
    for (unsigned i = 0; i < count && !is_known; i++) is_known = take_plain_modifier(parser, modifiers[i]);
    if (!is_known)
      is_known =
          parser->row->encoding >= ENCODING_SMEM ? take_access_modifier(parser) : take_dpp(parser) || take_sdwa(parser);
    require(parser, is_known, "unknown operand or modifier");
  }
}
