/* The immediates of scalar instructions, and their symbolic forms. */
#include "targets/amdgpu/machine/parser.h"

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

/* A field that is not named does not wait. */
static uint32_t take_dependency_counts(struct parser *parser) {
  static const char *const names[] = {"depctr_sa_sdst", "depctr_va_vcc",  "depctr_vm_vsrc", "depctr_hold_cnt",
                                      "depctr_va_ssrc", "depctr_va_sdst", "depctr_va_vdst"};
  static const uint16_t masks[] = {0x1, 0x2, 0x1c, 0x80, 0x100, 0xe00, 0xf000};
  uint32_t immediate = 0xff9f;
  while (asm_peek(parser->text)) {
    uint32_t mask = masks[take_choice(parser, names, COUNT_OF(names))], shift = trailing_zeros(mask);
    asm_expect(parser->text, "(");
    immediate = (immediate & ~mask) | take_number(parser, 0, mask >> shift) << shift;
    asm_expect(parser->text, ")");
    if (!asm_take(parser->text, "&")) asm_take(parser->text, ",");
  }
  return immediate;
}

static uint32_t take_delays(struct parser *parser) {
  enum { SKIP = 1 };
  static const char *const fields[] = {"instid0", "instskip", "instid1"};
  static const uint8_t shifts[] = {0, 4, 7};
  static const char *const skips[] = {"SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"};
  static const char *const delays[] = {
      "NO_DEP",        "VALU_DEP_1",    "VALU_DEP_2",        "VALU_DEP_3",   "VALU_DEP_4",   "TRANS32_DEP_1",
      "TRANS32_DEP_2", "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3"};
  uint32_t immediate = 0;
  do {
    unsigned field = take_choice(parser, fields, COUNT_OF(fields));
    asm_expect(parser->text, "(");
    unsigned value =
        field == SKIP ? take_choice(parser, skips, COUNT_OF(skips)) : take_choice(parser, delays, COUNT_OF(delays));
    immediate |= value << shifts[field];
    asm_expect(parser->text, ")");
  } while (asm_take(parser->text, "|"));
  return immediate;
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
               {"HW_REG_FLAT_SCR_LO", 20},
               {"HW_REG_FLAT_SCR_HI", 21},
               {"HW_REG_WAVE_MODE", 1},
               {"HW_REG_WAVE_STATUS", 2},
               {"HW_REG_WAVE_HW_ID1", 23},
               {"HW_REG_WAVE_HW_ID2", 24},
               {"HW_REG_SHADER_CYCLES_LO", 29},
               {"HW_REG_SHADER_CYCLES_HI", 30},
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

/* Before gfx11 a message may have an operation and a stream. */
static uint32_t take_message(struct parser *parser) {
  bool has_fields = parser->chip->encodings < AMDGPU_GFX11_ENCODINGS;
  uint32_t message = take_named_number(parser, 255);
  if (asm_take(parser->text, ",")) message |= take_number(parser, 0, has_fields ? 7 : 0) << 4;
  if (asm_take(parser->text, ",")) message |= take_number(parser, 0, has_fields ? 3 : 0) << 8;
  return message;
}

uint32_t amdgpu_parse_immediate(struct parser *parser) {
  struct assembler *text = parser->text;
  unsigned opcode = parser->item.opcode;
  char next = asm_peek(text);
  if (opcode == AMDGPU_S_WAITCNT && (next == 'v' || next == 'e' || next == 'l')) return take_counts(parser);
  if (opcode == AMDGPU_S_WAITCNT_DEPCTR && next == 'd') return take_dependency_counts(parser);
  if (opcode == AMDGPU_S_DELAY_ALU && next == 'i') return take_delays(parser);
  if (opcode >= AMDGPU_S_CBRANCH_SCC0 && opcode <= AMDGPU_S_BRANCH) {
    *parser->target = asm_expression(text);
    require(parser, !parser->target->minus && (parser->target->symbol || fits_signed(parser->target->number, 17)),
            "the target is not a label");
    return parser->target->symbol ? 0 : (uint16_t)parser->target->number;
  }
  uint32_t number = 0;
  if (asm_take(text, "hwreg(")) {
    number = take_hardware_register(parser);
  } else if (asm_take(text, "sendmsg(")) {
    number = take_message(parser);
  } else if (asm_take(text, "gpr_idx(")) {
    do number |= take_named_number(parser, 15);
    while (asm_take(text, ","));
  } else {
    return take_number(parser, INT16_MIN, UINT16_MAX) & 0xffff;
  }
  asm_expect(text, ")");
  return number;
}
