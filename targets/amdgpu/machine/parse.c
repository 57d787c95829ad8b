/* From the text of one instruction to an item. */
#include "base/decimal.h"
#include "targets/amdgpu/machine/assembler.h"
#include "targets/amdgpu/machine/syntax.h"

enum form { ANY_FORM, SHORT_FORM, LONG_FORM, DPP_FORM, SDWA_FORM };

struct parser {
  struct assembler *text;
  const struct amdgpu_chip *chip;
  const struct amdgpu_row *row;
  struct item item;
  enum form form;
  uint32_t dpp, sdwa; /* as they would be if the instruction turns out to be one */
  struct asm_value *target;
};

static void require(const struct parser *parser, bool condition, const char *problem) {
  if (!condition) asm_fail(parser->text, problem);
}

static uint32_t take_number(struct parser *parser, int64_t lowest, int64_t highest) {
  int64_t number = asm_number(parser->text);
  require(parser, number >= lowest && number <= highest, "a number is out of range");
  return (uint32_t)number;
}

/* Takes a whole word, where asm_take would take its start. */
static bool take_word(struct parser *parser, const char *word) {
  struct span before = parser->text->rest;
  if (span_is(asm_take_name(parser->text), word)) return true;
  parser->text->rest = before;
  return false;
}

static unsigned take_choice(struct parser *parser, const char *const *names, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (names[i] && take_word(parser, names[i])) return i;
  asm_fail(parser->text, "unknown name");
}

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

/* The constraint "a" gives VGPRs. */
static bool moves_accumulator(struct span mnemonic) {
  return span_take(&mnemonic, "v_accvgpr_") &&
         (span_take(&mnemonic, "read") || span_take(&mnemonic, "write") || span_take(&mnemonic, "mov")) &&
         (!mnemonic.length || span_is(mnemonic, "_b32"));
}

static unsigned find_opcode(const struct parser *parser, struct span mnemonic) {
  if (parser->chip->has_accumulators && moves_accumulator(mnemonic)) return AMDGPU_V_MOV_B32;
  for (unsigned opcode = M_FIRST_TARGET; opcode < AMDGPU_PRIVATE_LOAD_UBYTE; opcode++) {
    const struct amdgpu_row *row = amdgpu_row(opcode);
    if (row->info.name[0] != mnemonic.data[0] || !amdgpu_has(parser->chip, opcode)) continue;
    if (amdgpu_is_spelled(parser->chip, opcode, mnemonic)) return opcode;
  }
  asm_fail(parser->text, "the instruction is unknown, or is not supported on this chip");
}

/* Immediates */

static uint32_t take_counts(struct parser *parser) {
  static const char *const names[] = {"vmcnt", "expcnt", "lgkmcnt"};
  struct amdgpu_counts counts = amdgpu_decode_counts(parser->chip, UINT16_MAX);
  unsigned *fields[] = {&counts.vector, &counts.exports, &counts.lgkm};
  while (asm_peek(parser->text)) {
    unsigned *field = fields[take_choice(parser, names, COUNT_OF(names))];
    asm_expect(parser->text, "(");
    *field = take_number(parser, 0, *field);
    asm_expect(parser->text, ")");
    if (!asm_take(parser->text, "&")) asm_take(parser->text, ",");
  }
  return amdgpu_encode_counts(parser->chip, counts);
}

static uint32_t take_named_number(struct parser *parser, int64_t highest) {
  static const struct {
    const char *name;
    uint8_t number;
  } names[] = {{"HW_REG_MODE", 1},
               {"HW_REG_STATUS", 2},
               {"HW_REG_TRAPSTS", 3},
               {"HW_REG_HW_ID", 4},
               {"HW_REG_GPR_ALLOC", 5},
               {"HW_REG_LDS_ALLOC", 6},
               {"HW_REG_IB_STS", 7},
               {"HW_REG_SH_MEM_BASES", 15},
               {"HW_REG_XCC_ID", 20},
               {"HW_REG_HW_ID1", 23},
               {"HW_REG_HW_ID2", 24},
               {"HW_REG_SHADER_CYCLES", 29},
               {"MSG_INTERRUPT", 1},
               {"MSG_DEALLOC_VGPRS", 3},
               {"MSG_GET_DOORBELL", 10},
               {"MSG_RTN_GET_DOORBELL", 128},
               {"MSG_RTN_GET_REALTIME", 131},
               {"SRC0", 1},
               {"SRC1", 2},
               {"SRC2", 4},
               {"DST", 8}};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (take_word(parser, names[i].name)) return names[i].number;
  return take_number(parser, 0, highest);
}

static uint32_t take_hardware_register(struct parser *parser) {
  uint32_t id = take_named_number(parser, 63), first = 0, size = 32;
  if (asm_take(parser->text, ",")) {
    first = take_number(parser, 0, 31);
    asm_expect(parser->text, ",");
    size = take_number(parser, 1, 32);
  }
  return id | first << 6 | (size - 1) << 11;
}

static uint32_t take_immediate(struct parser *parser) {
  struct assembler *text = parser->text;
  unsigned opcode = parser->item.opcode;
  char next = asm_peek(text);
  if (opcode == AMDGPU_S_WAITCNT && (next == 'v' || next == 'e' || next == 'l')) return take_counts(parser);
  if (opcode >= AMDGPU_S_CBRANCH_SCC0 && opcode <= AMDGPU_S_BRANCH) {
    *parser->target = asm_expression(text);
    require(parser, !parser->target->minus && (parser->target->symbol || fits_signed(parser->target->number, 17)),
            "the target is not a label");
    return parser->target->symbol ? 0 : (uint16_t)parser->target->number;
  }
  uint32_t number = 0;
  if (asm_take(text, "hwreg(")) {
    number = take_hardware_register(parser);
  } else if (asm_take(text, "sendmsg(") || asm_take(text, "gpr_idx(")) {
    do number |= take_named_number(parser, 255);
    while (opcode == AMDGPU_S_SET_GPR_IDX_ON && asm_take(text, ","));
  } else {
    return take_number(parser, INT16_MIN, UINT16_MAX) & 0xffff;
  }
  asm_expect(text, ")");
  return number;
}

/* Registers and constants */

static register_id take_register(struct parser *parser, unsigned *units) {
  struct assembler *text = parser->text;
  struct span before = text->rest, name = asm_take_name(text);
  register_id reg = amdgpu_find_register(name, units);
  if ((span_is(name, "v") || span_is(name, "s")) && asm_take(text, "[")) {
    bool is_vector = span_is(name, "v");
    uint32_t end = is_vector ? 256 : parser->chip->sgprs, first = take_number(parser, 0, end - 1);
    *units = asm_take(text, ":") ? take_number(parser, first, min_u32(first + 32, end) - 1) - first + 1 : 1;
    asm_expect(text, "]");
    return (register_id)(is_vector ? AMDGPU_VGPR(first) : AMDGPU_SGPR(first));
  }
  require(parser, reg != AMDGPU_NULL || parser->chip->has_null_register, "this chip has no such register");
  if (!reg) text->rest = before;
  return reg;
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

/* symbol@rel32@lo+4 and the like. */
static bool take_relocated(struct parser *parser, unsigned place) {
  struct assembler *text = parser->text;
  struct span all = text->rest, after = all, operand = span_split(&after, ','), name = span_split(&operand, '@');
  if (!operand.data) return false;
  text->rest = name;
  struct asm_value symbol = asm_expression(text);
  text->rest = (struct span){operand.data, all.length - name.length - 1};
  struct item *item = &parser->item;
  for (unsigned type = COUNT_OF(amdgpu_relocation_names) - 1; type && !item->relocation; type--)
    if (amdgpu_relocation_names[type] && asm_take(text, amdgpu_relocation_names[type]))
      item->relocation = (uint8_t)type;
  require(parser, item->relocation && symbol.symbol && !symbol.minus && !(item->flags & ITEM_HAS_LITERAL),
          "the relocation is not supported here");
  item->value = (uint32_t)symbol.number +
                (asm_peek(text) == '+' || asm_peek(text) == '-' ? take_number(parser, INT32_MIN, INT32_MAX) : 0);
  item->extra = text->symbols.items[symbol.symbol].ref;
  item->regs[place] = AMDGPU_LITERAL_SOURCE;
  item->flags |= ITEM_HAS_LITERAL;
  return true;
}

static bool is_always_literal(unsigned opcode, unsigned place) {
  if (opcode == AMDGPU_V_FMAAK_F32 || opcode == AMDGPU_V_MADAK_F32) return place == ITEM_C;
  return place == ITEM_B &&
         (opcode == AMDGPU_V_FMAMK_F32 || opcode == AMDGPU_V_MADMK_F32 || opcode == AMDGPU_S_SETREG_IMM32_B32);
}

static void take_constant(struct parser *parser, struct syntax_operand operand) {
  if (take_relocated(parser, operand.place)) return;
  uint64_t bits;
  if (!take_float(parser, operand.type, &bits)) {
    bits = (uint64_t)asm_number(parser->text);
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
  if (is_always_literal(parser->item.opcode, operand.place)) constant.reg = AMDGPU_LITERAL_SOURCE;
  require(parser, fits && item_set_constant(&parser->item, operand.place, operand.type, constant),
          "the constant cannot be encoded");
}

static bool wants_vgpr(const struct amdgpu_row *row, struct syntax_operand operand) {
  if (row->encoding > ENCODING_SMEM) return operand.place <= ITEM_DATA || row->encoding == ENCODING_DS;
  bool gives_scalar = row->info.properties & AMDGPU_ONE_LANE && !(row->info.properties & OPCODE_TIES_LAST);
  return is_vector_alu(row) && operand.type != AMDGPU_MASK && (operand.place == ITEM_RESULT) != gives_scalar;
}

static void take_value(struct parser *parser, struct syntax_operand operand) {
  const struct amdgpu_row *row = parser->row;
  if (!operand.type && take_word(parser, "off")) return;
  unsigned units = 0, wanted = amdgpu_operand_units(parser->chip, operand.type), reg = take_register(parser, &units);
  bool is_vector_source = is_vector_alu(row) && operand.place >= ITEM_A && operand.type != AMDGPU_MASK;
  if (!reg) {
    require(parser, operand.place >= ITEM_A && (row->encoding < ENCODING_SMEM || operand.place == ITEM_SCALAR_OFFSET),
            "expected a register");
    take_constant(parser, operand);
    return;
  }
  require(parser, is_vector_source || amdgpu_is_vgpr(reg) == wants_vgpr(row, operand),
          "a register is of the wrong kind");
  require(parser, !units || !wanted || units == wanted, "a register has the wrong size");
  unsigned step = units < 2 ? 1 : amdgpu_is_vgpr(reg) ? 1U + parser->chip->has_even_tuples : units == 2 ? 2 : 4;
  require(parser, (reg - 1) % step == 0, "a register tuple is not aligned");
  item_set(&parser->item, operand.place, reg, units ? units : wanted);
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
    parser->item.extra = take_immediate(parser);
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

/* Modifiers */

/* [a,b,...], of numbers below 1 << bits, packed from the lowest. */
static uint32_t take_list(struct parser *parser, unsigned most, unsigned bits) {
  uint32_t packed = 0;
  asm_expect(parser->text, "[");
  for (unsigned i = 0; i < most && (!i || asm_take(parser->text, ",")); i++)
    packed |= take_number(parser, 0, (1 << bits) - 1) << i * bits;
  asm_expect(parser->text, "]");
  return packed;
}

static bool take_key(struct parser *parser, const char *key) {
  if (!take_word(parser, key)) return false;
  asm_expect(parser->text, ":");
  return true;
}

static bool take_plain_modifier(struct parser *parser, struct syntax_modifier modifier) {
  if (modifier.bits) {
    if (!asm_take(parser->text, modifier.name)) return false;
    parser->item.modifiers |= modifier.bits;
    return true;
  }
  if (!take_key(parser, modifier.name)) return false;
  uint32_t packed = modifier.list_length ? take_list(parser, modifier.list_length, 1)
                                         : take_number(parser, 0, (1 << count_ones(modifier.mask)) - 1);
  for (unsigned rest = modifier.mask; rest; rest &= rest - 1, packed >>= 1)
    if ((packed & 1) != modifier.is_inverted) parser->item.modifiers |= (uint16_t)(rest & -rest);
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
    *word |= take_number(parser, 0, 1) || !parser->chip->has_half_registers ? DPP_ZERO_FILLS : 0; /* 0 once meant 1 */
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

static bool take_offset(struct parser *parser) {
  bool is_paired = parser->row->info.properties & AMDGPU_IS_PAIRED;
  if (take_key(parser, is_paired ? "offset0" : "offset"))
    parser->item.value |= is_paired ? take_number(parser, 0, 255) : take_number(parser, INT32_MIN, INT32_MAX);
  else if (is_paired && take_key(parser, "offset1"))
    parser->item.value |= take_number(parser, 0, 255) << 8;
  else
    return is_wave_sync(parser->row) && take_word(parser, "gds");
  return true;
}

static void take_modifiers(struct parser *parser) {
  struct syntax_modifier modifiers[MOST_SYNTAX_MODIFIERS];
  unsigned count = amdgpu_syntax_modifiers(parser->chip, parser->row, modifiers);
  for (asm_take(parser->text, ","); asm_peek(parser->text); asm_take(parser->text, ",")) {
    bool is_known =
        parser->row->encoding >= ENCODING_SMEM ? take_offset(parser) : take_dpp(parser) || take_sdwa(parser);
    for (unsigned i = 0; i < count && !is_known; i++) is_known = take_plain_modifier(parser, modifiers[i]);
    require(parser, is_known, "unknown operand or modifier");
  }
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
  bool lacks_address =
      row->encoding == ENCODING_SMEM || row->encoding == ENCODING_SCRATCH || !amdgpu_syntax(row, false).count;
  require(parser,
          amdgpu_offset_fits(item->opcode, (int32_t)item->value) ||
              (row->encoding == ENCODING_SCRATCH && fits_signed((int32_t)item->value, 13)),
          "the offset is out of range");
  require(parser, item->units[ITEM_ADDRESS] == item_address_units(item) || (lacks_address && !item->regs[ITEM_ADDRESS]),
          "the address has the wrong size");
  require(parser,
          row->encoding == ENCODING_DS || !item->regs[ITEM_BASE] || item->units[ITEM_BASE] == amdgpu_base_units(row),
          "the base has the wrong size");
  require(parser, !(item->flags & ITEM_HAS_LITERAL), "the constant cannot be encoded");
  if (row->encoding == ENCODING_MUBUF && row->result && row->sources[0] && item->modifiers & AMDGPU_GLC)
    item_set(item, ITEM_RESULT, item->regs[ITEM_DATA], amdgpu_operand_units(parser->chip, row->result));
}

static unsigned constant_bus_reads(const struct item *item) {
  unsigned reads = 0;
  for (unsigned place = ITEM_A; place < ITEM_PLACES; place++) {
    unsigned reg = item->regs[place];
    bool is_new =
        reg && !amdgpu_is_vgpr(reg) && reg != AMDGPU_NULL && (!amdgpu_is_constant(reg) || reg == AMDGPU_LITERAL_SOURCE);
    for (unsigned earlier = ITEM_A; earlier < place; earlier++) is_new &= item->regs[earlier] != reg;
    reads += is_new;
  }
  return reads;
}

static void finish_vector(struct parser *parser) {
  struct item *item = &parser->item;
  uint32_t properties = parser->row->info.properties;
  if (parser->form >= DPP_FORM) {
    require(parser, parser->form == DPP_FORM ? amdgpu_is_vgpr(item->regs[ITEM_A]) : parser->chip->has_sdwa,
            "the operands do not suit the encoding");
    item->extra = parser->form == DPP_FORM ? parser->dpp : parser->sdwa;
    item->flags |= ITEM_IS_EXTENDED | ITEM_KEEPS_RESULT;
  }
  bool is_short = parser->form != LONG_FORM && amdgpu_shorten(parser->chip, item, false),
       has_literal = item->flags & ITEM_HAS_LITERAL;
  bool may_be_long = (parser->form == ANY_FORM || parser->form == LONG_FORM) && !(properties & AMDGPU_ONLY_SHORT) &&
                     (!has_literal || parser->chip->has_long_literals);
  require(parser, is_short ? !has_literal || parser->form < DPP_FORM : may_be_long,
          "the operands do not suit the encoding");
  require(parser,
          constant_bus_reads(item) <= amdgpu_constant_bus(parser->chip, item->opcode) +
                                          (properties & AMDGPU_ONE_LANE && item->regs[ITEM_B] == AMDGPU_M0),
          "it reads more scalar values than the constant bus carries");
  if (properties & AMDGPU_READS_VCC) item_set(item, ITEM_D, AMDGPU_VCC, parser->chip->wave_size / 32U);
}

/* An atomic has a result if it has this modifier. */
static bool asks_for_result(const struct parser *parser) {
  struct span rest = parser->text->rest;
  return rest.length && memmem(rest.data, rest.length, parser->chip->has_scope_bits ? "sc0" : "glc", 3);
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
  struct syntax syntax = amdgpu_syntax(row, asks_for_result(&parser));
  for (unsigned i = 0; i < syntax.count; i++) {
    if (i) asm_take(parser.text, ",");
    require(&parser, asm_peek(parser.text), "too few operands");
    take_operand(&parser, syntax.operands[i]);
  }
  if (row->encoding == ENCODING_SMEM && row->sources[0] && asm_take(parser.text, ",")) take_scalar_offset(&parser);
  take_modifiers(&parser);
  require(&parser, is_vector_alu(row) || parser.form < DPP_FORM, "the operands do not suit the encoding");
  if (row->encoding >= ENCODING_SMEM) finish_access(&parser);
  if (is_vector_alu(row)) finish_vector(&parser);
  return parser.item;
}
