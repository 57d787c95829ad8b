/* From the text of one instruction to an item. */
#include <stdio.h>

#include "base/decimal.h"
#include "base/search.h"
#include "targets/amdgpu/machine/parser.h"

/* Mnemonics */

static enum form take_suffix(struct span *mnemonic) {
  static const char *const suffixes[] = {[SHORT_FORM] = "_e32", "_e64", "_dpp", "_sdwa"};
  for (enum form form = SHORT_FORM; form <= SDWA_FORM; form++) {
    size_t length = strlen(suffixes[form]);
    if (mnemonic->length <= length || memcmp(mnemonic->data + mnemonic->length - length, suffixes[form], length) != 0)
      continue;
    mnemonic->length -= length;
    return form;
  }
  return ANY_FORM;
}

/* Dual issue is "v_dual_NAME", and the accumulators' moves may leave out their type. */
static unsigned find_opcode(const struct parser *parser, struct span mnemonic) {
  char full[64];
  struct span rest = mnemonic;
  bool is_dual = span_take(&rest, "v_dual_");
  if (is_dual || (span_take(&rest, "v_accvgpr_") && !memchr(rest.data, '_', rest.length))) {
    (void)snprintf(full, sizeof full, is_dual ? "v_%.*s" : "v_accvgpr_%.*s_b32", SPAN_ARGUMENTS(rest));
    mnemonic = span_of(full);
  }
  bool fills_lds =
      span_find(mnemonic, "_load_lds_") || (span_find(mnemonic, "_load_") && span_find(parser->text->rest, " lds"));
  /* Its successor takes its data the other way round, and so does not answer to this name. */
  bool is_gone = parser->chip->has_lds_cmpstore && span_starts_with(mnemonic, SPAN("ds_cmpst_"));
  for (unsigned opcode = M_FIRST_TARGET; opcode < AMDGPU_CONSTANT && !is_gone; opcode++)
    if (amdgpu_row(opcode)->info.name[0] == mnemonic.data[0] && amdgpu_has(parser->chip, opcode) &&
        amdgpu_is_spelled(parser->chip, opcode, mnemonic) && amdgpu_row(opcode)->encoding != ENCODING_PRIVATE &&
        (bool)(amdgpu_row(opcode)->info.properties & AMDGPU_LOADS_TO_LDS) == fills_lds)
      return opcode;
  asm_fail(parser->text, "the instruction is unknown, or is not supported on this chip");
}

/* Registers and constants */

/* `half` gets 'l' or 'h' if the name ends so, and is otherwise left alone. */
static register_id take_register_half(struct parser *parser, unsigned *units, char *half) {
  struct assembler *text = parser->text;
  struct span before = text->rest, suffix = asm_take_name(text), name = span_split(&suffix, '.');
  register_id reg = amdgpu_find_register(name, units);
  const struct amdgpu_register_file *file = amdgpu_find_register_file(name);
  if (file && !suffix.data && asm_take(text, "[")) {
    uint32_t end = file->first == AMDGPU_SGPR(0) ? parser->chip->sgprs : file->count,
             first = take_number(parser, 0, end - 1);
    *units = asm_take(text, ":") ? take_number(parser, first, min_u32(first + 32, end) - 1) - first + 1 : 1;
    asm_expect(text, "]");
    reg = (register_id)(file->first + first);
  }
  if (suffix.data && amdgpu_is_vgpr(reg) && (span_is(suffix, "l") || span_is(suffix, "h")))
    *half = *suffix.data;
  else if (suffix.data)
    reg = NO_REGISTER;
  require(parser,
          (reg != AMDGPU_NULL || parser->chip->has_null_register) &&
              (!amdgpu_is_agpr(reg) || parser->chip->has_accumulators),
          "this chip has no such register");
  if (!reg) text->rest = before;
  return reg;
}

static register_id take_register(struct parser *parser, unsigned *units) {
  char half;
  return take_register_half(parser, units, &half);
}

static void require_aligned(const struct parser *parser, unsigned reg, unsigned units) {
  unsigned step = units < 2 ? 1 : amdgpu_is_vgpr(reg) ? 1U + parser->chip->has_even_tuples : units == 2 ? 2 : 4;
  require(parser, (reg - 1) % step == 0, "a register tuple is not aligned");
}

unsigned amdgpu_parse_tuple(struct parser *parser, bool is_vector, register_id *first) {
  unsigned units = 0;
  *first = take_register(parser, &units);
  require(parser, *first && amdgpu_is_vgpr(*first) == is_vector, "a register is of the wrong kind");
  require_aligned(parser, *first, units);
  return units;
}

static uint16_t half_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
  if (magnitude < 0x38800000) return (uint16_t)(sign | (uint32_t)((value < 0 ? -value : value) * 0x1p24F + 0.5F));
  return (uint16_t)(sign | min_u32((magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13, 0x7c00));
}

/* A decimal number with a point, as the bits that an operand of that type has for it. */
static bool take_float(struct parser *parser, enum amdgpu_type type, uint64_t *bits) {
  asm_peek(parser->text);
  struct span rest = parser->text->rest;
  char digits[40] = {0}, *end;
  if (rest.length) memcpy(digits, rest.data, min_u64(rest.length, sizeof digits - 1));
  size_t sign = digits[0] == '-', whole = strspn(digits + sign, "0123456789");
  if (!whole || digits[sign + whole] != '.') return false;
  double value = decimal_to_double(digits, &end);
  parser->text->rest = (struct span){rest.data + (end - digits), rest.length - (size_t)(end - digits)};
  float single = (float)value;
  uint32_t single_bits;
  memcpy(&single_bits, &single, sizeof single);
  memcpy(bits, &value, sizeof value);
  if (type == AMDGPU_F64 && *bits != 0x3fc45f306dc9c882) *bits &= ~low_mask(32);
  if (type != AMDGPU_F64 && type != AMDGPU_B64) *bits = type <= AMDGPU_PF16 ? half_of(single) : single_bits;
  return true;
}

static void relocate(struct parser *parser, unsigned place, unsigned type, struct asm_value value) {
  struct item *item = &parser->item;
  require(parser, type && value.symbol && !value.minus && !(item->flags & ITEM_HAS_LITERAL),
          "the relocation is not supported here");
  item->relocation = (uint8_t)type;
  item->value = (uint32_t)value.number;
  item->extra = parser->text->symbols.items[value.symbol].ref;
  item->regs[place] = AMDGPU_LITERAL_SOURCE;
  item->flags |= ITEM_HAS_LITERAL;
}

/* symbol@rel32@lo+4 and the like. */
static bool take_relocated(struct parser *parser, unsigned place) {
  struct assembler *text = parser->text;
  struct span all = text->rest, after = all, operand = span_split(&after, ','), name = span_split(&operand, '@');
  if (!operand.data) return false;
  text->rest = name;
  struct asm_value symbol = asm_expression(text);
  text->rest = (struct span){operand.data, all.length - name.length - 1};
  unsigned type = COUNT_OF(amdgpu_relocation_names) - 1;
  while (type && !(amdgpu_relocation_names[type] && asm_take(text, amdgpu_relocation_names[type]))) type--;
  if (asm_peek(text) == '+' || asm_peek(text) == '-')
    symbol.number = (uint32_t)symbol.number + take_number(parser, INT32_MIN, INT32_MAX);
  relocate(parser, place, type, symbol);
  return true;
}

static void take_constant(struct parser *parser, struct syntax_operand operand) {
  if (take_relocated(parser, operand.place)) return;
  bool is_literal = asm_take(parser->text, "lit(");
  uint64_t bits;
  if (!take_float(parser, operand.type, &bits)) {
    struct asm_value value = asm_foresee(parser->text, asm_expression(parser->text));
    if ((value.symbol || value.minus) && !is_literal) {
      relocate(parser, operand.place, RELOCATE_ABS32, value);
      return;
    }
    require(parser, !value.symbol && !value.minus, "expected a constant");
    bits = (uint64_t)value.number;
    unsigned width = operand.type <= AMDGPU_F16                                 ? 16
                     : operand.type == AMDGPU_B64 || operand.type == AMDGPU_F64 ? 64
                                                                                : 32;
    require(parser, fits_signed((int64_t)bits, width) || fits_unsigned(bits, width), "a number is out of range");
    if (width < 64 && operand.type != AMDGPU_MASK) bits = (uint32_t)bits;
    if (operand.type == AMDGPU_F64 && bits > 64 && bits <= UINT32_MAX) bits <<= 32;
  }
  struct operand constant;
  bool fits = amdgpu_constant(operand.type, bits, &constant) != AMDGPU_NEEDS_REGISTER ||
              (operand.type == AMDGPU_B64 && (fits_unsigned(bits, 32) || fits_signed((int64_t)bits, 32)));
  if (is_literal) asm_expect(parser->text, ")");
  if (is_literal || (parser->row->literal && operand.place == ITEM_A + parser->row->literal))
    constant.reg = AMDGPU_LITERAL_SOURCE;
  require(parser, fits && item_set_constant(&parser->item, operand.place, operand.type, constant),
          "the constant cannot be encoded");
}

static bool wants_vgpr(const struct amdgpu_row *row, struct syntax_operand operand) {
  if (row->encoding > ENCODING_SMEM) return operand.place <= ITEM_DATA || row->encoding == ENCODING_DS;
  if (row->info.properties & AMDGPU_ON_SCALARS) return false;
  bool gives_scalar = row->info.properties & AMDGPU_ONE_LANE && !(row->info.properties & OPCODE_TIES_LAST);
  return is_vector_alu(row) && operand.type != AMDGPU_MASK && (operand.place == ITEM_RESULT) != gives_scalar;
}

static void take_value(struct parser *parser, struct syntax_operand operand) {
  const struct amdgpu_row *row = parser->row;
  if (!operand.type && take_word(parser, "off")) return;
  char half = 0;
  unsigned units = 0, reg = take_register_half(parser, &units, &half);
  unsigned wanted = operand.type == AMDGPU_XF ? 0 : amdgpu_operand_units(parser->chip, operand.type);
  bool is_source = operand.place >= ITEM_A;
  bool is_vector_source =
      is_vector_alu(row) && is_source && operand.type != AMDGPU_MASK && !(row->info.properties & AMDGPU_ON_SCALARS);
  if (!is_source && amdgpu_takes_tfe(parser->chip, row)) wanted += span_find(parser->text->rest, "tfe") != NULL;
  if (!reg) {
    bool takes_offset = operand.place == ITEM_SCALAR_OFFSET && !parser->chip->needs_offset_register;
    require(parser, is_source && (row->encoding < ENCODING_SMEM || takes_offset), "expected a register");
    take_constant(parser, operand);
    return;
  }
  require(parser, is_vector_source || amdgpu_is_vgpr(reg) == wants_vgpr(row, operand),
          "a register is of the wrong kind");
  require(parser, !units || !wanted || units == wanted, "a register has the wrong size");
  require_aligned(parser, reg, units);
  item_set(&parser->item, operand.place, reg, units ? units : wanted);
  bool is_short = operand.type == AMDGPU_B16 || operand.type == AMDGPU_F16 ||
                  (row->controls && row->controls <= AMDGPU_BYTE_TO_HALF);
  require(parser, !half || (parser->chip->has_half_registers && is_short && is_vector_alu(row)),
          "this operand is not half a register");
  if (half == 'h') parser->item.modifiers |= AMDGPU_HIGH(operand.place == ITEM_RESULT ? 3 : operand.place - ITEM_A);
}

static bool take_minus(struct parser *parser) {
  struct span before = parser->text->rest;
  unsigned units;
  bool negates = asm_take(parser->text, "-");
  struct span after = parser->text->rest;
  negates = negates && (asm_take(parser->text, "|") || asm_take(parser->text, "abs(") || take_register(parser, &units));
  parser->text->rest = negates ? after : before;
  return negates;
}

static void take_operand(struct parser *parser, struct syntax_operand operand) {
  struct assembler *text = parser->text;
  unsigned source = operand.place - ITEM_A + 0U, parentheses = 0;
  if (operand.type == AMDGPU_IMM) {
    parser->item.extra = amdgpu_parse_immediate(parser);
    return;
  }
  if (source >= 3 || !is_vector_alu(parser->row)) {
    take_value(parser, operand);
    return;
  }
  if (source < 2 && asm_take(text, "sext(") && ++parentheses) {
    parser->sdwa |= (uint32_t)AMDGPU_PART_SIGNED << (16 + 8 * source);
    parser->form = SDWA_FORM;
  }
  if ((asm_take(text, "neg(") && ++parentheses) || take_minus(parser)) parser->item.modifiers |= AMDGPU_NEG(source);
  struct span after = {0};
  if (asm_take(text, "|")) {
    after = text->rest;
    text->rest = span_split(&after, '|');
    require(parser, after.data, "expected '|'");
  }
  if (after.data || (asm_take(text, "abs(") && ++parentheses)) parser->item.modifiers |= AMDGPU_ABS(source);
  take_value(parser, operand);
  if (after.data) text->rest = after;
  while (parentheses--) asm_expect(text, ")");
}

/* Whole instructions */

static void take_scalar_offset(struct parser *parser) {
  unsigned units, reg = take_register(parser, &units);
  require(parser, !reg || (!amdgpu_is_vgpr(reg) && units <= 1), "a register is of the wrong kind");
  if (reg)
    item_set(&parser->item, ITEM_ADDRESS, reg, 1);
  else
    parser->item.value = take_number(parser, 0, INT32_MAX);
}

static void finish_access(struct parser *parser) {
  struct item *item = &parser->item;
  const struct amdgpu_row *row = parser->row;
  bool lacks_address = row->encoding == ENCODING_SMEM || row->encoding == ENCODING_SCRATCH ||
                       row->controls == AMDGPU_AT_M0 || !amdgpu_syntax(parser->chip, row, false).count;
  require(parser,
          amdgpu_offset_fits(parser->chip, item->opcode, (int32_t)item->value) ||
              (row->encoding == ENCODING_SCRATCH &&
               fits_signed((int32_t)item->value, parser->chip->global_offset_bits + 1U)),
          "the offset is out of range");
  require(parser, item->units[ITEM_ADDRESS] == item_address_units(item) || (lacks_address && !item->regs[ITEM_ADDRESS]),
          "the address has the wrong size");
  require(parser,
          row->encoding == ENCODING_DS || !item->regs[ITEM_BASE] || item->units[ITEM_BASE] == amdgpu_base_units(row),
          "the base has the wrong size");
  require(parser, !(item->flags & ITEM_HAS_LITERAL), "the constant cannot be encoded");
  require(parser, !amdgpu_is_always_gds(item->opcode) || item->modifiers & AMDGPU_GDS, "expected 'gds'");
  if (amdgpu_report_units(row, item->modifiers)) item->flags |= ITEM_KEEPS_RESULT;
  if (row->encoding == ENCODING_MUBUF && row->result && row->sources[0] && item->modifiers & AMDGPU_GLC)
    item_set(item, ITEM_RESULT, item->regs[ITEM_DATA], amdgpu_operand_units(parser->chip, row->result));
}

/* Which operands of a row are accumulation registers, or may be. */
static void check_accumulators(struct parser *parser) {
  struct item *item = &parser->item;
  unsigned found = 0, allowed = 0, together = 0;
  for (unsigned place = 0; place < ITEM_PLACES; place++) found |= (unsigned)amdgpu_is_agpr(item->regs[place]) << place;
  if (item->opcode >= AMDGPU_V_ACCVGPR_WRITE_B32 && item->opcode <= AMDGPU_V_ACCVGPR_MOV_B32) {
    allowed = (item->opcode != AMDGPU_V_ACCVGPR_READ_B32) << ITEM_RESULT | (item->opcode != AMDGPU_V_ACCVGPR_WRITE_B32)
                                                                               << ITEM_A;
    require(parser, found == allowed, "a register is of the wrong kind");
  } else if (parser->row->matrix_kind) {
    together = 1 << ITEM_RESULT | (amdgpu_is_sparse(parser->row) ? 0 : 1 << ITEM_C);
    allowed = together | 1 << ITEM_A | 1 << ITEM_B;
  } else if (parser->row->encoding > ENCODING_SMEM) {
    allowed = together = 1 << ITEM_RESULT | 1 << ITEM_DATA | (parser->row->encoding == ENCODING_DS) << ITEM_SECOND_DATA;
  }
  require(parser, !(found & ~allowed), "a register is of the wrong kind");
  for (unsigned place = 0; place < ITEM_PLACES && found & together; place++)
    require(parser, !(together >> place & 1) || found >> place & 1 || !item->units[place],
            "these operands must all be accumulation registers, or none");
}

static void take_scales(struct parser *parser) {
  for (unsigned place = ITEM_D; place <= ITEM_E; place++) {
    asm_expect(parser->text, ",");
    take_value(parser, (struct syntax_operand){(uint8_t)place, AMDGPU_B32});
  }
}

/* The registers that an instruction writes without naming them as results. */
static void add_hidden_results(struct parser *parser) {
  struct item *item = &parser->item;
  if (is_exec_compare(parser->row))
    item_set(item, parser->chip->compares_only_to_exec ? ITEM_RESULT : ITEM_CARRY, AMDGPU_EXEC,
             parser->chip->wave_size / 32U);
  if (item->opcode == AMDGPU_V_SWAP_B32 || parser->row->controls == AMDGPU_SWAP_OPTIONS) {
    item_set(item, ITEM_CARRY, item->regs[ITEM_A], 1);
    item->flags |= ITEM_KEEPS_RESULT;
  }
}

static void finish_vector(struct parser *parser) {
  struct item *item = &parser->item;
  uint32_t properties = parser->row->info.properties;
  if (parser->form >= DPP_FORM) {
    require(parser, parser->form == DPP_FORM ? amdgpu_is_vgpr(item->regs[ITEM_A]) : parser->chip->has_sdwa,
            "the operands do not suit the encoding");
    if (parser->row->controls) parser->sdwa &= ~(uint32_t)AMDGPU_SDWA(AMDGPU_PART_KEEPS, 0, 0) | 0xff;
    item->extra = parser->form == DPP_FORM ? parser->dpp : parser->sdwa;
    item->flags |= ITEM_IS_EXTENDED | ITEM_KEEPS_RESULT;
  }
  bool is_short = parser->form != LONG_FORM && amdgpu_shorten(parser->chip, item, false),
       has_literal = item->flags & ITEM_HAS_LITERAL;
  bool may_be_long = (parser->form == ANY_FORM || parser->form == LONG_FORM) && !(properties & AMDGPU_ONLY_SHORT) &&
                     (!has_literal || parser->chip->has_long_literals);
  for (unsigned i = 0; i < 2 && parser->row->sources[i] == AMDGPU_XF; i++)
    require(parser, item->units[ITEM_A + i] == amdgpu_format_units(item->modifiers, i),
            "a register has the wrong size");
  require(parser, is_short ? !has_literal || parser->form < DPP_FORM : may_be_long,
          "the operands do not suit the encoding");
  require(parser,
          amdgpu_count_scalars(item->regs + ITEM_A, ITEM_D - ITEM_A) <=
              amdgpu_constant_bus(parser->chip, item->opcode) +
                  (properties & AMDGPU_ONE_LANE && item->regs[ITEM_B] == AMDGPU_M0),
          "it reads more scalar values than the constant bus carries");
  if (properties & AMDGPU_READS_VCC) item_set(item, ITEM_D, AMDGPU_VCC, parser->chip->wave_size / 32U);
}

/* An atomic has a result if it has this modifier. */
static bool asks_for_result(const struct parser *parser) {
  return span_find(parser->text->rest, parser->chip->has_temporal_hints ? "RETURN"
                                       : parser->chip->has_scope_bits   ? "sc0"
                                                                        : "glc");
}

static void take_operands(struct parser *parser, bool is_dual) {
  const struct amdgpu_row *row = parser->row;
  struct syntax syntax = amdgpu_syntax(parser->chip, row, asks_for_result(parser));
  if (is_dual && row->sources[2] == AMDGPU_MASK) {
    item_set(&parser->item, ITEM_C, AMDGPU_VCC, 1);
    syntax.count--;
  }
  for (unsigned i = 0; i < syntax.count; i++) {
    if (i) asm_take(parser->text, ",");
    require(parser, asm_peek(parser->text), "too few operands");
    take_operand(parser, syntax.operands[i]);
  }
  if (row->encoding == ENCODING_SMEM && row->sources[0] && asm_take(parser->text, ",")) take_scalar_offset(parser);
  if (row->controls == AMDGPU_SCALES) take_scales(parser);
}

struct item amdgpu_parse_instruction(struct amdgpu_assembler *assembler, struct span mnemonic,
                                     struct asm_value *target) {
  struct parser parser = {.text = &assembler->base,
                          .chip = assembler->chip,
                          .form = take_suffix(&mnemonic),
                          .dpp = AMDGPU_DPP(0, 15, 15, 0),
                          .sdwa = AMDGPU_SDWA(AMDGPU_DWORD + AMDGPU_PART_KEEPS, AMDGPU_DWORD, AMDGPU_DWORD),
                          .target = target};
  parser.item.opcode = (uint16_t)find_opcode(&parser, mnemonic);
  const struct amdgpu_row *row = parser.row = amdgpu_row(parser.item.opcode);
  if (row->info.properties & OPCODE_TIES_LAST) parser.item.flags |= ITEM_KEEPS_RESULT;
  if (row->encoding == ENCODING_IMAGE)
    amdgpu_parse_image_operands(&parser);
  else
    take_operands(&parser, span_starts_with(mnemonic, SPAN("v_dual_")));
  amdgpu_parse_modifiers(&parser);
  check_accumulators(&parser);
  add_hidden_results(&parser);
  require(&parser, is_vector_alu(row) || parser.form < DPP_FORM, "the operands do not suit the encoding");
  if (row->encoding == ENCODING_IMAGE)
    amdgpu_finish_image(&parser);
  else if (row->encoding >= ENCODING_SMEM)
    finish_access(&parser);
  if (is_vector_alu(row)) finish_vector(&parser);
  return parser.item;
}
