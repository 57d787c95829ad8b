#include "targets/amdgpu/machine/syntax.h"

enum { ALL = (1 << AMDGPU_GENERATION_COUNT) - 1, CDNA = (1 << AMDGPU_GFX10_3) - 1, RDNA = ALL & ~CDNA };

const struct dpp_control amdgpu_dpp_controls[] = {{"row_shl", 0x100, 1, 15, ALL},
                                                  {"row_shr", 0x110, 1, 15, ALL},
                                                  {"row_ror", 0x120, 1, 15, ALL},
                                                  {"wave_shl", 0x12f, 1, 1, CDNA},
                                                  {"wave_rol", 0x133, 1, 1, CDNA},
                                                  {"wave_shr", 0x137, 1, 1, CDNA},
                                                  {"wave_ror", 0x13b, 1, 1, CDNA},
                                                  {"row_mirror", 0x140, 0, 0, ALL},
                                                  {"row_half_mirror", 0x141, 0, 0, ALL},
                                                  {"row_bcast", 0x142 - 15, 15, 15, CDNA},
                                                  {"row_bcast", 0x143 - 31, 31, 31, CDNA},
                                                  {"row_newbcast", 0x150, 0, 15, CDNA},
                                                  {"row_share", 0x150, 0, 15, RDNA},
                                                  {"row_xmask", 0x160, 0, 15, RDNA},
                                                  {NULL, 0, 0, 0, 0}};

const char *const amdgpu_part_names[] = {"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"};
const char *const amdgpu_unused_names[] = {"UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"};

const char *const amdgpu_relocation_names[] = {[RELOCATE_ABS32_LO] = "abs32@lo",
                                               [RELOCATE_ABS32_HI] = "abs32@hi",
                                               [RELOCATE_GOTPCREL] = "gotpcrel",
                                               [RELOCATE_GOTPCREL32_LO] = "gotpcrel32@lo",
                                               [RELOCATE_GOTPCREL32_HI] = "gotpcrel32@hi",
                                               [RELOCATE_REL32_LO] = "rel32@lo",
                                               [RELOCATE_REL32_HI] = "rel32@hi"};

static void add_operand(struct syntax *syntax, unsigned place, unsigned type) {
  syntax->operands[syntax->count++] = (struct syntax_operand){(uint8_t)place, (uint8_t)type};
}

static unsigned written_sources(const struct amdgpu_row *row) {
  bool hides_third = row->info.properties & OPCODE_TIES_LAST && !(row->info.properties & AMDGPU_PERMUTES);
  return (row->sources[0] != 0) + (row->sources[1] != 0) + (row->sources[2] && !hides_third);
}

static void add_access_operands(struct syntax *syntax, const struct amdgpu_row *row) {
  if (row->encoding == ENCODING_MUBUF && row->sources[0]) {
    syntax->count = 0;
    add_operand(syntax, ITEM_DATA, row->sources[0]);
  }
  if (row->encoding != ENCODING_SMEM) add_operand(syntax, ITEM_ADDRESS, AMDGPU_NO);
  for (unsigned i = 0; i < written_sources(row) && row->encoding != ENCODING_SMEM && row->encoding != ENCODING_MUBUF;
       i++)
    add_operand(syntax, ITEM_DATA + i, row->sources[i]);
  if (row->encoding != ENCODING_DS && row->encoding != ENCODING_FLAT) add_operand(syntax, ITEM_BASE, AMDGPU_NO);
  if (row->encoding == ENCODING_MUBUF) add_operand(syntax, ITEM_SCALAR_OFFSET, AMDGPU_B32);
}

static bool is_access(const struct amdgpu_row *row) {
  return row->encoding == ENCODING_DS || row->info.properties & (OPCODE_LOADS | OPCODE_STORES);
}

struct syntax amdgpu_syntax(const struct amdgpu_row *row, bool has_result) {
  struct syntax syntax = {0};
  if (row->result && (has_result || !is_vector_memory(row) || !row->sources[0]))
    add_operand(&syntax, ITEM_RESULT, row->result);
  if (row->info.properties & AMDGPU_CARRIES) add_operand(&syntax, ITEM_CARRY, AMDGPU_MASK);
  if (is_access(row))
    add_access_operands(&syntax, row);
  else
    for (unsigned i = 0; i < written_sources(row); i++) add_operand(&syntax, ITEM_A + i, row->sources[i]);
  return syntax;
}

static struct syntax_modifier flag(const char *name, unsigned bits) {
  return (struct syntax_modifier){name, (uint16_t)bits, (uint16_t)bits, 0, false};
}

static struct syntax_modifier list(const char *name, unsigned mask, unsigned length, bool is_inverted) {
  return (struct syntax_modifier){name, 0, (uint16_t)mask, (uint8_t)length, is_inverted};
}

static struct syntax_modifier *add_packed_modifiers(const struct amdgpu_row *row, struct syntax_modifier *next) {
  unsigned count = written_sources(row), all = (1U << count) - 1;
  bool mixes = row->info.properties & AMDGPU_MIXES;
  if (row->matrix_kind && row->matrix_kind != AMDGPU_WMMA) {
    *next++ = list("cbsz", AMDGPU_BROADCAST(7, 0, 0), 0, false);
    *next++ = list("abid", AMDGPU_BROADCAST(0, 15, 0), 0, false);
    *next++ = list("blgp", AMDGPU_BROADCAST(0, 0, 7), 0, false);
    return next;
  }
  *next++ = list("op_sel", all * AMDGPU_HIGH(0), count, false);
  *next++ = list("op_sel_hi", all * AMDGPU_LOW_TWICE(0), count, !mixes);
  if (!mixes) *next++ = list("neg_lo", all * AMDGPU_NEG(0), count, false);
  if (!mixes) *next++ = list("neg_hi", all * AMDGPU_ABS(0), count, false);
  *next++ = flag("clamp", AMDGPU_CLAMP);
  return next;
}

unsigned amdgpu_syntax_modifiers(const struct amdgpu_chip *chip, const struct amdgpu_row *row,
                                 struct syntax_modifier modifiers[MOST_SYNTAX_MODIFIERS]) {
  struct syntax_modifier *next = modifiers;
  unsigned count = written_sources(row);
  if (row->encoding == ENCODING_VOP3P) {
    next = add_packed_modifiers(row, next);
  } else if (row->info.properties & AMDGPU_PERMUTES) {
    *next++ = list("op_sel", AMDGPU_HIGH(0) | AMDGPU_HIGH(1), 2, false);
  } else if (row->encoding == ENCODING_VALU) {
    *next++ = list("op_sel", ((1U << count) - 1) * AMDGPU_HIGH(0) | AMDGPU_HIGH(3), count + 1, false);
    *next++ = flag("clamp", AMDGPU_CLAMP);
    *next++ = (struct syntax_modifier){"mul:2", AMDGPU_TIMES_2, AMDGPU_HALVED, 0, false};
    *next++ = (struct syntax_modifier){"mul:4", AMDGPU_TIMES_4, AMDGPU_HALVED, 0, false};
    *next++ = flag("div:2", AMDGPU_HALVED);
  } else if (row->encoding > ENCODING_VOP3P && row->encoding != ENCODING_DS) {
    bool has_scopes = chip->has_scope_bits && row->encoding != ENCODING_SMEM;
    if (row->encoding == ENCODING_MUBUF) *next++ = flag("idxen", AMDGPU_IDXEN);
    if (row->encoding == ENCODING_MUBUF) *next++ = flag("offen", AMDGPU_OFFEN);
    *next++ = flag(has_scopes ? "sc0" : "glc", AMDGPU_GLC);
    if (row->encoding != ENCODING_SMEM) *next++ = flag(has_scopes ? "nt" : "slc", AMDGPU_SLC);
    if (has_scopes || chip->encodings != AMDGPU_GFX9_ENCODINGS) *next++ = flag(has_scopes ? "sc1" : "dlc", AMDGPU_DLC);
  }
  return (unsigned)(next - modifiers);
}
