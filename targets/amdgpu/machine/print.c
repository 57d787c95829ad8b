/* Items as text that llvm-mc assembles to the same bytes. */
#include "targets/amdgpu/machine/images.h"
#include "targets/amdgpu/machine/syntax.h"

struct printer {
  const struct amdgpu_chip *chip;
  const struct fragment *fragment;
  const struct item *item;
  const struct amdgpu_row *row;
  struct buffer *text;
  const char *operand;
  bool names_halves;
};

static void print_literal(const struct printer *printer) {
  const struct item *item = printer->item;
  if (printer->operand) {
    buffer_text(printer->text, printer->operand);
  } else if (item->relocation) {
    fragment_print_symbol(printer->fragment, printer->text, item->extra);
    if (item->relocation != RELOCATE_ABS32)
      buffer_print(printer->text, "@%s", amdgpu_relocation_names[item->relocation]);
    if (item->value) buffer_print(printer->text, "%+d", (int32_t)item->value);
  } else {
    buffer_print(printer->text, "0x%x", item->value);
  }
}

static void print_source(const struct printer *printer, unsigned reg, unsigned units) {
  static const char *const floats[] = {
      "0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494309189532"};
  unsigned code = reg - 1;
  if (!reg)
    buffer_text(printer->text, "off");
  else if (!amdgpu_is_constant(reg))
    amdgpu_print_tuple(printer->text, (register_id)reg, units, printer->chip->sgprs);
  else if (reg == AMDGPU_LITERAL_SOURCE)
    print_literal(printer);
  else if (code >= 240)
    buffer_text(printer->text, floats[code - 240]);
  else
    buffer_print(printer->text, "%d", code <= 192 ? (int)code - 128 : 192 - (int)code);
}

/* Whether llvm-mc would make an inline constant of the literal. For packed sources it makes more than we do. */
static bool looks_inline(const struct printer *printer, struct syntax_operand operand) {
  const struct item *item = printer->item;
  if (printer->operand || item->relocation || printer->row->literal || operand.type >= AMDGPU_MASK) return false;
  enum amdgpu_type type = operand.type == AMDGPU_PB16 ? AMDGPU_B32 : operand.type;
  if (type == AMDGPU_PF16 && item->value <= UINT16_MAX) type = AMDGPU_F16;
  struct operand constant;
  return amdgpu_constant(type, item->value, &constant) == AMDGPU_INLINE;
}

static void print_value(const struct printer *printer, struct syntax_operand operand) {
  const struct item *item = printer->item;
  if (item->regs[operand.place] == AMDGPU_LITERAL_SOURCE && looks_inline(printer, operand)) {
    buffer_print(printer->text, "lit(0x%x)", item->value);
    return;
  }
  bool has_own_size = !operand.type || operand.type == AMDGPU_XF || amdgpu_report_units(printer->row, item->modifiers);
  print_source(printer, item->regs[operand.place],
               has_own_size ? item->units[operand.place] : amdgpu_operand_units(printer->chip, operand.type));
}

static void print_scales(const struct printer *printer) {
  uint32_t extra = printer->item->extra;
  for (unsigned i = 0; i < 2; i++) {
    buffer_text(printer->text, ", ");
    print_source(printer, printer->item->regs[ITEM_D + i], 1);
  }
  buffer_print(printer->text, " op_sel:[%u,%u,0] op_sel_hi:[%u,%u,0]", extra & 1, extra >> 2 & 1, extra >> 1 & 1,
               extra >> 3 & 1);
}

static void print_counts(const struct printer *printer) {
  struct amdgpu_counts counts = amdgpu_decode_counts(printer->chip, printer->item->extra);
  struct amdgpu_counts most = amdgpu_decode_counts(printer->chip, UINT16_MAX);
  if (counts.vector < most.vector) buffer_print(printer->text, "vmcnt(%u) ", counts.vector);
  if (counts.exports < most.exports) buffer_print(printer->text, "expcnt(%u) ", counts.exports);
  if (counts.lgkm < most.lgkm) buffer_print(printer->text, "lgkmcnt(%u) ", counts.lgkm);
  printer->text->length--;
}

static void print_immediate(const struct printer *printer) {
  const struct item *item = printer->item;
  const struct amdgpu_chip *chip = printer->chip;
  bool has_counts = item->opcode == AMDGPU_S_WAITCNT &&
                    item->extra != amdgpu_encode_counts(chip, (struct amdgpu_counts){~0U, ~0U, ~0U}) &&
                    item->extra == amdgpu_encode_counts(chip, amdgpu_decode_counts(chip, item->extra));
  if (printer->operand)
    buffer_text(printer->text, printer->operand);
  else if (has_counts)
    print_counts(printer);
  else
    buffer_print(printer->text, (item->extra & 0xffff) < 64 ? "%u" : "0x%x", item->extra & 0xffff);
}

static void print_half(const struct printer *printer, struct syntax_operand operand) {
  const struct item *item = printer->item;
  if ((operand.type != AMDGPU_B16 && operand.type != AMDGPU_F16) || !amdgpu_is_vgpr(item->regs[operand.place])) return;
  unsigned high = AMDGPU_HIGH(operand.place == ITEM_RESULT ? 3 : operand.place - ITEM_A);
  buffer_text(printer->text, item->modifiers & high ? ".h" : ".l");
}

static void print_operand(const struct printer *printer, struct syntax_operand operand) {
  const struct item *item = printer->item;
  if (operand.type == AMDGPU_IMM) {
    print_immediate(printer);
    return;
  }
  unsigned source = operand.place - ITEM_A + 0U;
  bool has_signs = source < 3 && printer->row->controls != AMDGPU_TRUTH_TABLE &&
                   (printer->row->encoding == ENCODING_VALU || printer->row->info.properties & AMDGPU_MIXES);
  bool negates = has_signs && item->modifiers & AMDGPU_NEG(source),
       is_absolute = has_signs && item->modifiers & AMDGPU_ABS(source);
  bool extends = source < 2 && item_is_sdwa(item) && item->extra >> (16 + 8 * source) & AMDGPU_PART_SIGNED;
  bool spells_sign = negates && !is_absolute && amdgpu_is_constant(item->regs[operand.place]);
  buffer_print(printer->text, "%s%s",
               extends       ? "sext("
               : spells_sign ? "neg("
               : negates     ? "-"
                             : "",
               is_absolute ? "|" : "");
  print_value(printer, operand);
  if (printer->names_halves) print_half(printer, operand);
  buffer_print(printer->text, "%s%s", is_absolute ? "|" : "", extends || spells_sign ? ")" : "");
}

static void print_offset(const struct printer *printer) {
  const struct item *item = printer->item;
  if (printer->row->encoding == ENCODING_SMEM && item->regs[ITEM_BASE]) {
    buffer_text(printer->text, ", ");
    if (!item->regs[ITEM_ADDRESS]) {
      buffer_print(printer->text, "0x%x", item->value);
      return;
    }
    print_value(printer, (struct syntax_operand){ITEM_ADDRESS, AMDGPU_B32});
  }
  if (printer->row->info.properties & AMDGPU_IS_PAIRED)
    buffer_print(printer->text, " offset0:%u offset1:%u", item->value & 255, item->value >> 8);
  else if (item->value)
    buffer_print(printer->text, " offset:%d", (int32_t)item->value);
}

/* Such a half has no name. */
static bool reads_high_scalar(const struct item *item) {
  for (unsigned i = 0; i < 3; i++)
    if (item->modifiers & AMDGPU_HIGH(i) && !amdgpu_is_vgpr(item->regs[ITEM_A + i])) return true;
  return false;
}

/* Returns whether it printed a word. */
static bool print_modifier(const struct printer *printer, struct syntax_modifier modifier) {
  unsigned bits = printer->item->modifiers & modifier.mask, number = 0, count = 0;
  if (printer->names_halves && modifier.mask & AMDGPU_HIGH(3) && !reads_high_scalar(printer->item)) return false;
  if (!bits || (modifier.kind == MODIFIER_WORD && bits != modifier.bits)) return false;
  buffer_print(printer->text, " %s", modifier.name);
  if (modifier.kind == MODIFIER_WORD) return true;
  for (unsigned rest = modifier.mask; rest; rest &= rest - 1) number |= (bits >> trailing_zeros(rest) & 1) << count++;
  if (modifier.kind == MODIFIER_NUMBER) {
    buffer_print(printer->text, ":%u", number);
    return false;
  }
  if (modifier.kind == MODIFIER_INVERTED_LIST) number = ~number;
  for (unsigned i = 0; i < count; i++) buffer_print(printer->text, "%s%u", i ? "," : ":[", number >> i & 1);
  buffer_byte(printer->text, ']');
  return false;
}

/* The offset comes after how the address is used, and before the cache's modifiers. */
static void print_modifiers(const struct printer *printer) {
  struct syntax_modifier modifiers[MOST_SYNTAX_MODIFIERS];
  unsigned count = amdgpu_syntax_modifiers(printer->chip, printer->row, modifiers);
  unsigned early = printer->row->encoding == ENCODING_MUBUF ? 2 : 0, named_fields = 0;
  if (printer->row->controls == AMDGPU_TYPED)
    buffer_print(printer->text, " format:%u", printer->item->modifiers / AMDGPU_FORMAT(1U));
  for (unsigned i = 0; i < early; i++) print_modifier(printer, modifiers[i]);
  if (printer->row->encoding >= ENCODING_SMEM) print_offset(printer);
  for (unsigned i = early; i < count; i++) {
    unsigned field = 1U << trailing_zeros(modifiers[i].mask);
    if (!(named_fields & field) && print_modifier(printer, modifiers[i])) named_fields |= field;
  }
  if (has_lds_bit(printer->chip, printer->row)) buffer_text(printer->text, " lds");
  if (printer->row->encoding == ENCODING_IMAGE) amdgpu_print_image_sizes(printer->chip, printer->item, printer->text);
}

static void print_lanes(struct buffer *text, const char *name, uint32_t selectors, unsigned bits) {
  for (unsigned i = 0; i < 1U << bits; i++)
    buffer_print(text, "%s%s%u", i ? "" : name, i ? "," : ":[", selectors >> i * bits & ((1U << bits) - 1));
  buffer_byte(text, ']');
}

static void print_dpp(const struct printer *printer) {
  uint32_t word = printer->item->extra, control = word >> 8 & 0x1ff;
  if ((uint8_t)word == (uint8_t)AMDGPU_DPP8(0)) {
    print_lanes(printer->text, " dpp8", word >> 8, 3);
    return;
  }
  if (control < 0x100) print_lanes(printer->text, " quad_perm", control, 2);
  for (const struct dpp_control *kind = amdgpu_dpp_controls; kind->name; kind++) {
    unsigned number = control - kind->base;
    if (number < kind->first || number > kind->last || !(kind->chips >> printer->chip->generation & 1)) continue;
    buffer_print(printer->text, " %s", kind->name);
    if (kind->last) buffer_print(printer->text, ":%u", number);
  }
  buffer_print(printer->text, " row_mask:0x%x bank_mask:0x%x%s%s", word >> 28, word >> 24 & 15,
               word & DPP_ZERO_FILLS ? " bound_ctrl:1" : "", word & DPP_FETCHES_INACTIVE ? " fi:1" : "");
}

static void print_sdwa(const struct printer *printer) {
  uint32_t word = printer->item->extra;
  if (printer->row->result != AMDGPU_MASK && !printer->row->controls)
    buffer_print(printer->text, " dst_sel:%s dst_unused:%s", amdgpu_part_names[word >> 8 & 7],
                 amdgpu_unused_names[word >> 11 & 3]);
  for (unsigned i = 0; i < 2 && printer->row->sources[i]; i++)
    buffer_print(printer->text, " src%u_sel:%s", i, amdgpu_part_names[word >> (16 + 8 * i) & 7]);
}

static const char *suffix_of(const struct printer *printer) {
  const struct item *item = printer->item;
  if (item->flags & ITEM_IS_EXTENDED) return item_is_sdwa(item) ? "_sdwa" : "_dpp";
  if (!amdgpu_has_short_form(printer->chip, printer->row) || printer->row->info.properties & AMDGPU_ONLY_SHORT)
    return "";
  return item->flags & ITEM_IS_SHORT ? "_e32" : "_e64";
}

/* Where it can, llvm-mc takes op_sel alone. */
static bool needs_half_names(const struct amdgpu_chip *chip, const struct item *item) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (item->opcode == AMDGPU_V_MOV_B16) return true;
  if (!chip->has_half_registers || !(item->modifiers & 15 * AMDGPU_HIGH(0)) || row->controls) return false;
  bool is_logic = item->opcode >= AMDGPU_V_AND_B16 && item->opcode <= AMDGPU_V_CNDMASK_B16;
  return is_logic || amdgpu_has_short_form(chip, row);
}

static void print_operands(const struct printer *printer) {
  if (printer->row->encoding == ENCODING_IMAGE) {
    amdgpu_print_image(printer->chip, printer->item, printer->text);
    return;
  }
  struct syntax syntax = amdgpu_syntax(printer->chip, printer->row, printer->item->regs[ITEM_RESULT]);
  for (unsigned i = 0; i < syntax.count; i++) {
    buffer_text(printer->text, i ? ", " : " ");
    print_operand(printer, syntax.operands[i]);
  }
}

void amdgpu_print_item(const struct amdgpu_chip *chip, const struct fragment *fragment, const struct item *item,
                       struct piece *piece, const char *operand) {
  struct printer printer = {
      chip, fragment, item, amdgpu_row(item->opcode), &piece->text, operand, needs_half_names(chip, item)};
  buffer_print(printer.text, "\t%s%s", amdgpu_spelling(chip, item->opcode), suffix_of(&printer));
  print_operands(&printer);
  if (printer.row->controls == AMDGPU_SCALES) print_scales(&printer);
  print_modifiers(&printer);
  if (item_is_sdwa(item)) print_sdwa(&printer);
  if (item_is_dpp(item)) print_dpp(&printer);
  buffer_byte(printer.text, '\n');
}

void amdgpu_print_dual(const struct amdgpu_chip *chip, const struct fragment *fragment, const struct item *first,
                       const struct item *second, struct piece *piece) {
  for (unsigned half = 0; half < 2; half++) {
    const struct item *item = half ? second : first;
    struct printer printer = {chip, fragment, item, amdgpu_row(item->opcode), &piece->text, NULL, false};
    buffer_print(printer.text, "%sv_dual%s", half ? " :: " : "\t", amdgpu_spelling(chip, item->opcode) + 1);
    print_operands(&printer);
    if (printer.row->sources[2] == AMDGPU_MASK) printer.text->length -= strlen(", vcc_lo");
  }
  buffer_byte(&piece->text, '\n');
}
