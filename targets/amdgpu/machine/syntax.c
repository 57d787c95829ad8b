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
  return (row->sources[0] != 0) + (row->sources[1] != 0) + (row->sources[2] && !amdgpu_hides_third(row));
}

static void add_access_operands(struct syntax *syntax, const struct amdgpu_row *row) {
  if (row->encoding == ENCODING_MUBUF && row->sources[0]) {
    syntax->count = 0;
    add_operand(syntax, ITEM_DATA, row->sources[0]);
  }
  if (row->encoding != ENCODING_SMEM && row->controls != AMDGPU_AT_M0) add_operand(syntax, ITEM_ADDRESS, AMDGPU_NO);
  for (unsigned i = 0; i < written_sources(row) && row->encoding != ENCODING_SMEM && row->encoding != ENCODING_MUBUF;
       i++)
    add_operand(syntax, ITEM_DATA + i, row->sources[i]);
  if (row->encoding != ENCODING_DS && row->encoding != ENCODING_FLAT) add_operand(syntax, ITEM_BASE, AMDGPU_NO);
  if (row->encoding == ENCODING_MUBUF) add_operand(syntax, ITEM_SCALAR_OFFSET, AMDGPU_B32);
}

static bool is_access(const struct amdgpu_row *row) {
  return row->encoding == ENCODING_DS || row->info.properties & (OPCODE_LOADS | OPCODE_STORES);
}

struct syntax amdgpu_syntax(const struct amdgpu_chip *chip, const struct amdgpu_row *row, bool has_result) {
  struct syntax syntax = {0};
  bool hides_result =
      is_exec_compare(row) ? chip->compares_only_to_exec : is_vector_memory(row) && row->sources[0] && !has_result;
  if (row->result && !hides_result) add_operand(&syntax, ITEM_RESULT, row->result);
  if (row->info.properties & AMDGPU_CARRIES) add_operand(&syntax, ITEM_CARRY, AMDGPU_MASK);
  if (is_access(row))
    add_access_operands(&syntax, row);
  else
    for (unsigned i = 0; i < written_sources(row); i++) add_operand(&syntax, ITEM_A + i, row->sources[i]);
  return syntax;
}

/* Modifiers */

static struct syntax_modifier word(const char *name, unsigned bits, unsigned mask) {
  return (struct syntax_modifier){name, MODIFIER_WORD, (uint16_t)bits, (uint16_t)mask};
}

static struct syntax_modifier flag(const char *name, unsigned bits) { return word(name, bits, bits); }

static struct syntax_modifier number(const char *name, unsigned mask) {
  return (struct syntax_modifier){name, MODIFIER_NUMBER, 0, (uint16_t)mask};
}

static struct syntax_modifier list(const char *name, unsigned mask) {
  return (struct syntax_modifier){name, MODIFIER_LIST, 0, (uint16_t)mask};
}

static struct syntax_modifier *add_packed_modifiers(const struct amdgpu_chip *chip, const struct amdgpu_row *row,
                                                    struct syntax_modifier *next) {
  unsigned all = (1U << written_sources(row)) - 1;
  bool mixes = row->info.properties & AMDGPU_MIXES;
  if (row->matrix_kind && row->matrix_kind != AMDGPU_WMMA) {
    bool negates = row->matrix_kind == AMDGPU_DGEMM && chip->negates_dgemm_sources;
    *next++ = number("cbsz", AMDGPU_BROADCAST(7, 0, 0));
    *next++ = number("abid", AMDGPU_BROADCAST(0, 15, 0));
    *next++ = negates ? list("neg", AMDGPU_BROADCAST(0, 0, 7)) : number("blgp", AMDGPU_BROADCAST(0, 0, 7));
    return next;
  }
  *next++ = amdgpu_is_sparse(row) ? number("index_key", 3 * AMDGPU_HIGH(0)) : list("op_sel", all * AMDGPU_HIGH(0));
  *next = list("op_sel_hi", all * AMDGPU_LOW_TWICE(0));
  next++->kind = mixes ? MODIFIER_LIST : MODIFIER_INVERTED_LIST;
  if (!mixes) *next++ = list("neg_lo", all * AMDGPU_NEG(0));
  if (!mixes) *next++ = list("neg_hi", all * AMDGPU_ABS(0));
  *next++ = flag("clamp", AMDGPU_CLAMP);
  return next;
}

static struct syntax_modifier *add_vector_modifiers(const struct amdgpu_chip *chip, const struct amdgpu_row *row,
                                                    struct syntax_modifier *next) {
  if (row->controls == AMDGPU_SWAP_OPTIONS) {
    *next++ = number("bound_ctrl", AMDGPU_HIGH(1));
    *next++ = number("fi", AMDGPU_HIGH(0));
    return next;
  }
  if (row->info.properties & AMDGPU_PERMUTES) {
    *next++ = list("op_sel", AMDGPU_HIGH(0) | AMDGPU_HIGH(1));
    return next;
  }
  bool picks_byte = row->controls == AMDGPU_SOURCE_BYTE || row->controls == AMDGPU_RESULT_BYTE;
  if (picks_byte && chip->encodings == AMDGPU_GFX12_ENCODINGS) {
    *next++ = number("byte_sel", 3 * AMDGPU_HIGH(row->controls == AMDGPU_SOURCE_BYTE ? 0 : 2));
    return next;
  }
  unsigned count = row->controls == AMDGPU_RESULT_BYTE ? 3 : written_sources(row);
  if (row->controls == AMDGPU_TRUTH_TABLE) *next++ = number("bitop3", AMDGPU_TRUTH(255));
  *next++ = list("op_sel", ((1U << count) - 1) * AMDGPU_HIGH(0) | AMDGPU_HIGH(3));
  if (row->controls) return next;
  *next++ = flag("clamp", AMDGPU_CLAMP);
  *next++ = word("mul:2", AMDGPU_TIMES_2, AMDGPU_HALVED);
  *next++ = word("mul:4", AMDGPU_TIMES_4, AMDGPU_HALVED);
  *next++ = flag("div:2", AMDGPU_HALVED);
  return next;
}

static struct syntax_modifier *add_hints(const struct amdgpu_row *row, struct syntax_modifier *next) {
  enum { LOAD, STORE, UPDATE, BYPASS = AMDGPU_TH(3) | AMDGPU_SCOPE(AMDGPU_SCOPE_SYSTEM) };
  static const char *const hints[][8] = {
      {"th:TH_LOAD_RT", "th:TH_LOAD_NT", "th:TH_LOAD_HT", "th:TH_LOAD_LU", "th:TH_LOAD_NT_RT", "th:TH_LOAD_RT_NT",
       "th:TH_LOAD_NT_HT"},
      {"th:TH_STORE_RT", "th:TH_STORE_NT", "th:TH_STORE_HT", "th:TH_STORE_WB", "th:TH_STORE_NT_RT", "th:TH_STORE_RT_NT",
       "th:TH_STORE_NT_HT", "th:TH_STORE_NT_WB"},
      {"th:TH_ATOMIC_RT", "th:TH_ATOMIC_RETURN", "th:TH_ATOMIC_NT", "th:TH_ATOMIC_NT_RETURN", "th:TH_ATOMIC_CASCADE_RT",
       NULL, "th:TH_ATOMIC_CASCADE_NT"}};
  static const char *const scopes[] = {"scope:SCOPE_CU", "scope:SCOPE_SE", "scope:SCOPE_DEV", "scope:SCOPE_SYS"};
  uint32_t properties = row->info.properties;
  unsigned kind = !(properties & OPCODE_STORES) ? LOAD : properties & OPCODE_LOADS ? UPDATE : STORE;
  if (kind != UPDATE)
    *next++ = word(kind == LOAD ? "th:TH_LOAD_BYPASS" : "th:TH_STORE_BYPASS", BYPASS, BYPASS | AMDGPU_TH(7));
  for (unsigned hint = 0; hint < COUNT_OF(hints[kind]); hint++)
    if (hints[kind][hint]) *next++ = word(hints[kind][hint], AMDGPU_TH(hint), AMDGPU_TH(7));
  for (unsigned scope = 0; scope < COUNT_OF(scopes); scope++)
    *next++ = word(scopes[scope], AMDGPU_SCOPE(scope), AMDGPU_SCOPE(3));
  return next;
}

static struct syntax_modifier *add_access_modifiers(const struct amdgpu_chip *chip, const struct amdgpu_row *row,
                                                    struct syntax_modifier *next) {
  if (row->encoding == ENCODING_MUBUF) *next++ = flag("idxen", AMDGPU_IDXEN);
  if (row->encoding == ENCODING_MUBUF) *next++ = flag("offen", AMDGPU_OFFEN);
  if (chip->has_temporal_hints) return add_hints(row, next);
  bool has_scopes = chip->has_scope_bits && row->encoding != ENCODING_SMEM;
  *next++ = flag(has_scopes ? "sc0" : "glc", AMDGPU_GLC);
  if (row->encoding != ENCODING_SMEM) *next++ = flag(has_scopes ? "nt" : "slc", AMDGPU_SLC);
  if (has_scopes || chip->encodings != AMDGPU_GFX9_ENCODINGS) *next++ = flag(has_scopes ? "sc1" : "dlc", AMDGPU_DLC);
  return next;
}

static bool takes_gds(const struct amdgpu_chip *chip, const struct amdgpu_row *row) {
  unsigned opcode = (unsigned)(row - amdgpu_row(M_FIRST_TARGET)) + M_FIRST_TARGET;
  bool is_in_memory = row->encoding == ENCODING_DS && row->info.properties & (OPCODE_LOADS | OPCODE_STORES);
  return amdgpu_is_always_gds(opcode) || (is_in_memory && chip->has_gds);
}

unsigned amdgpu_syntax_modifiers(const struct amdgpu_chip *chip, const struct amdgpu_row *row,
                                 struct syntax_modifier modifiers[MOST_SYNTAX_MODIFIERS]) {
  struct syntax_modifier *end = modifiers;
  if (row->encoding == ENCODING_VOP3P)
    end = add_packed_modifiers(chip, row, modifiers);
  else if (row->encoding == ENCODING_VALU)
    end = add_vector_modifiers(chip, row, modifiers);
  else if (row->encoding > ENCODING_VOP3P && row->encoding != ENCODING_DS)
    end = add_access_modifiers(chip, row, modifiers);
  if (amdgpu_takes_tfe(chip, row)) *end++ = flag("tfe", AMDGPU_TFE);
  if (takes_gds(chip, row)) *end++ = flag("gds", AMDGPU_GDS);
  return (unsigned)(end - modifiers);
}
