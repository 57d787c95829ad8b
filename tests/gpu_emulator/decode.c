/* From a line of disassembly to an instruction. */
#include "floats.h"
#include "instruction.h"
#include "spaces.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_WORDS = 32 };

struct parser {
  struct instruction *instruction;
  const struct chip *chip;
  char *operands[MAX_WORDS];
  unsigned count, next;
};

static bool skip(char **text, const char *prefix) {
  size_t length = strlen(prefix);
  if (strncmp(*text, prefix, length) != 0) return false;
  *text += length;
  return true;
}

/* Cuts the next word off the text. Brackets may hold spaces and commas. */
static char *next_word(char **text) {
  char *word = *text + strspn(*text, " ,"), *end = word;
  for (int depth = 0; *end && (depth || (*end != ' ' && *end != ',')); end++)
    depth += (*end == '(' || *end == '[') - (*end == ')' || *end == ']');
  *text = *end ? end + 1 : end;
  *end = 0;
  return *word ? word : NULL;
}

static const struct opcode *search_tables(const char *name) {
  static const struct opcode *const tables[] = {
      control_opcodes, synchronizing_opcodes, cross_lane_opcodes, matrix_opcodes,  conversion_opcodes, texel_opcodes,
      image_opcodes,   memory_opcodes,        scalar_opcodes,     integer_opcodes, float_opcodes};
  for (size_t i = 0; i < LENGTH(tables); i++)
    for (const struct opcode *opcode = tables[i]; opcode->names; opcode++)
      if (matches(opcode->names, name)) return opcode;
  return NULL;
}

static const struct opcode *find_opcode(char *name) {
  static struct hsearch_data known;
  if (!known.table && !hcreate_r(8192, &known)) fail("no memory for mnemonics");
  ENTRY *entry;
  if (!hsearch_r((ENTRY){name, NULL}, FIND, &entry, &known) &&
      !hsearch_r((ENTRY){strdup(name), (void *)search_tables(name)}, ENTER, &entry, &known))
    fail("too many mnemonics");
  return entry->data;
}

static bool cut_suffix(char *name, const char *suffix) {
  size_t length = strlen(name), suffix_length = strlen(suffix);
  if (length < suffix_length || strcmp(name + length - suffix_length, suffix) != 0) return false;
  name[length - suffix_length] = 0;
  return true;
}

/* Scalar floats, and transcendentals with a scalar result, do once what their vector twins do in each lane. */
static void find_vector_twin(struct instruction *instruction) {
  char *name = instruction->name, twin[sizeof instruction->name];
  bool on_salu = matches("s_*_f16* s_*_f32*", name);
  if (!skip(&name, "v_s_") && !(on_salu && skip(&name, "s_"))) return;
  snprintf(twin, sizeof twin, "v_%s", name);
  instruction->opcode = find_opcode(twin);
  instruction->unit = on_salu ? SALU : VALU;
  instruction->flags = ONCE;
}

static void parse_mnemonic(struct instruction *instruction, char *word) {
  char *name = instruction->name;
  const char *prefix = skip(&word, "v_dual_") ? "v_" : "";
  snprintf(name, sizeof instruction->name, "%s%s", prefix, word);
  instruction->dpp = cut_suffix(name, "_dpp");
  instruction->sdwa = cut_suffix(name, "_sdwa");
  if (!cut_suffix(name, "_e32")) cut_suffix(name, "_e64");
  instruction->packed = skip(&name, "v_pk_");
  instruction->opcode = find_opcode(instruction->name);
  if (instruction->opcode)
    instruction->unit = instruction->opcode->unit;
  else
    find_vector_twin(instruction);
  if (instruction->opcode)
    instruction->flags |= instruction->opcode->flags | (skip(&name, "v_cmpx_") ? WRITES_EXEC : 0);
}

static int32_t modifier_value(char *text, unsigned item_bits) {
  static const char *const names[] = {"BYTE_0", "BYTE_1", "BYTE_2",     "BYTE_3",      "WORD_0",
                                      "WORD_1", "DWORD",  "UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"};
  for (size_t i = 0; i < LENGTH(names); i++)
    if (strcmp(text, names[i]) == 0) return (int32_t)i;
  static const char *const dimensions[] = {"1D",       "2D",       "3D",      "CUBE",
                                           "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"};
  if (skip(&text, "SQ_RSRC_IMG_"))
    for (size_t i = 0; i < LENGTH(dimensions); i++)
      if (strcmp(text, dimensions[i]) == 0) return (int32_t)i;
  if (skip(&text, "TH_")) return strstr(text, "RETURN") != NULL;
  if (*text != '[') return (int32_t)strtol(text, NULL, 0);
  uint64_t items = 0;
  for (unsigned at = 0; *text == '[' || *text == ','; at += item_bits) items |= strtoul(text + 1, &text, 10) << at;
  return (int32_t)items;
}

static bool parse_modifier(struct instruction *instruction, char *word) {
#define MODIFIER_SYNTAX(name, text, bits) {text, bits},
  static const struct {
    const char *name;
    unsigned item_bits;
  } syntax[] = {MODIFIERS(MODIFIER_SYNTAX)};
  bool is_register = word[1] == '[' || (isdigit((unsigned char)word[1]) && *word != 'd');
  bool is_flag_a16 = instruction->name[0] == 'i' && strcmp(word, "a16") == 0;
  if ((is_register && !is_flag_a16) || matches("neg(*", word)) return false;
  if (matches("slc dlc scc sc1 nt nv scope:*", word)) return true; /* caches are not emulated */
  size_t length = strcspn(word, ":(");
  for (unsigned i = 0; i < MODIFIER_COUNT; i++) {
    if (strncmp(word, syntax[i].name, length) != 0 || syntax[i].name[length]) continue;
    instruction->present |= UINT64_C(1) << i;
    instruction->modifiers[i] = word[length] ? modifier_value(word + length + 1, syntax[i].item_bits) : 1;
    return true;
  }
  return false;
}

static bool parse_register(struct operand *operand, char *text) {
  static const struct bank {
    const char *prefix;
    unsigned base, size;
  } banks[] = {{"v", FIRST_VGPR, 256}, {"s", 0, SGPR_COUNT}, {"a", FIRST_AGPR, 256}, {"ttmp", FIRST_TTMP, 16}};
  const struct bank *bank = banks;
  while (bank < banks + LENGTH(banks) && !skip(&text, bank->prefix)) bank++;
  if (bank == banks + LENGTH(banks) || !(isdigit((unsigned char)*text) || *text == '[')) return false;
  unsigned first = strtoul(text + (*text == '['), &text, 10);
  unsigned last = *text == ':' ? strtoul(text + 1, &text, 10) : first;
  if (*text == '.') operand->half = text[1] == 'h' ? HIGH_HALF : LOW_HALF;
  operand->first = bank->base + first;
  operand->count = last - first + 1;
  return first <= last && last < bank->size;
}

static bool parse_name(struct operand *operand, const char *text) {
  static const struct {
    const char *name;
    struct operand operand;
  } names[] = {
      {"vcc", {.first = VCC, .count = 2}},
      {"vcc_lo", {.first = VCC, .count = 1}},
      {"vcc_hi", {.first = VCC + 1, .count = 1}},
      {"exec", {.first = EXEC, .count = 2}},
      {"exec_lo", {.first = EXEC, .count = 1}},
      {"exec_hi", {.first = EXEC + 1, .count = 1}},
      {"flat_scratch", {.first = FLAT_SCRATCH, .count = 2}},
      {"flat_scratch_lo", {.first = FLAT_SCRATCH, .count = 1}},
      {"flat_scratch_hi", {.first = FLAT_SCRATCH + 1, .count = 1}},
      {"m0", {.first = M0, .count = 1}},
      {"src_scc", {.first = SCC, .count = 1}},
      {"src_vccz", {.first = VCCZ, .count = 1}},
      {"src_execz", {.first = EXECZ, .count = 1}},
      {"null", {.absent = true}},
      {"off", {.absent = true}},
      {"src_shared_base", {.constant = SHARED_APERTURE}},
      {"src_shared_limit", {.constant = SHARED_APERTURE + UINT32_MAX}},
      {"src_private_base", {.constant = PRIVATE_APERTURE}},
      {"src_private_limit", {.constant = PRIVATE_APERTURE + UINT32_MAX}},
      {"hwreg", {.absent = true}},
      {"sendmsg", {.absent = true}},
      {"gpr_idx", {.absent = true}},
  };
  size_t length = strcspn(text, "|()");
  for (size_t i = 0; i < LENGTH(names); i++) {
    if (strncmp(text, names[i].name, length) != 0 || names[i].name[length]) continue;
    operand->first = names[i].operand.first;
    operand->count = names[i].operand.count;
    operand->constant = names[i].operand.constant;
    operand->absent = names[i].operand.absent;
    return true;
  }
  return false;
}

static bool parse_constant(struct operand *operand, const char *text) {
  if (!isdigit((unsigned char)text[*text == '-'])) return false;
  struct type type = operand->type;
  if (strchr(text, '.')) {
    /* A pair gets the number in its low half, and zero in its high one. */
    double value = strtod(text, NULL);
    bool half = type.kind == HALF_PAIR || (type.kind == FLOATING && type.bits == 16);
    operand->constant = float_encode(value, half ? 16 : type.bits == 64 ? 64 : 32);
    if (type.kind == BRAIN || type.kind == BRAIN_PAIR) operand->constant >>= 16;
    operand->inline_float = true;
    return true;
  }
  operand->constant = *text == '-' ? (uint64_t)strtoll(text, NULL, 0) : strtoull(text, NULL, 0);
  operand->literal = strchr(text, 'x');
  if (!operand->literal || type.bits != 64 || operand->constant > UINT32_MAX) return true;
  if (type.kind == FLOATING) operand->constant <<= 32;
  if (type.kind == SIGNED) operand->constant = sign_extend(operand->constant, 32);
  return true;
}

static struct operand parse_operand(struct parser *parser, struct type type) {
  struct operand operand = {.type = type};
  if (parser->next == parser->count) {
    parser->instruction->problem = "an operand is missing";
    return operand;
  }
  char *text = parser->operands[parser->next++];
  operand.negate = skip(&text, "neg(") || (!isdigit((unsigned char)text[1]) && skip(&text, "-"));
  operand.absolute = skip(&text, "|") || skip(&text, "abs(");
  operand.sign_extend = skip(&text, "sext(");
  skip(&text, "lit("); /* marks a literal that could have been inline */
  if (!parse_register(&operand, text) && !parse_constant(&operand, text) && !parse_name(&operand, text))
    parser->instruction->problem = "unknown operand or modifier";
  return operand;
}

static struct type parse_type(const struct parser *parser, const char *word) {
  if (strcmp(word, "mask") == 0) return (struct type){LANE_MASK, parser->chip->lanes};
  if (strcmp(word, "v2f16") == 0) return (struct type){HALF_PAIR, 32};
  if (strcmp(word, "v2bf16") == 0) return (struct type){BRAIN_PAIR, 32};
  if (strcmp(word, "bf16") == 0) return (struct type){BRAIN, 16};
  unsigned bits = strtoul(word + 1, NULL, 10);
  if (*word == 'T') word = strrchr(parser->instruction->name, '_') + 1;
  if (!bits) bits = strtoul(word + 1, NULL, 10);
  return (struct type){!bits ? UNTYPED : *word == 'f' ? FLOATING : *word == 'i' ? SIGNED : UNSIGNED, bits};
}

static struct operand implicit_mask(const struct parser *parser, unsigned first) {
  unsigned lanes = parser->chip->lanes;
  return (struct operand){.first = first, .count = lanes / 32, .type = {LANE_MASK, lanes}, .implicit = true};
}

static struct operand take_operand(struct parser *parser, const char *word) {
  if (strcmp(word, "label") == 0) {
    parser->next = parser->count; /* it may be a symbol, so the encoding gives the distance */
    return (struct operand){.absent = true};
  }
  if (strcmp(word, "m0") == 0) return (struct operand){.first = M0, .count = 1, .implicit = true};
  if (strcmp(word, "scc") == 0 || (strcmp(word, "mask") == 0 && is(parser->instruction, ONCE)))
    return (struct operand){.first = SCC, .count = 1, .type = {LANE_MASK, 1}, .implicit = true};
  if (strcmp(word, "exec") == 0) return implicit_mask(parser, EXEC);
  /* The dual-issue v_cndmask does not print its mask. */
  if (strcmp(word, "vcc") == 0 || (strcmp(word, "mask") == 0 && parser->next == parser->count))
    return implicit_mask(parser, VCC);
  if (strcmp(word, "dest") != 0) return parse_operand(parser, parse_type(parser, word));
  struct operand result = parser->instruction->results[0];
  result.implicit = true;
  return result;
}

static void bind_operands(struct parser *parser) {
  struct instruction *instruction = parser->instruction;
  char signature[64], *rest = signature;
  snprintf(signature, sizeof signature, "%s", instruction->opcode->signature);
  if (is(instruction, MAY_RETURN) &&
      (has(instruction, MOD_GLC) || has(instruction, MOD_SC0) || instruction->modifiers[MOD_TH])) {
    instruction->results[instruction->result_count++] = take_operand(parser, "any");
    if (matches("buffer_* image_*", instruction->name)) parser->next = 0; /* the result replaces the data */
  }
  /* From gfx10, v_cmpx writes EXEC alone. */
  bool only_exec = is(instruction, WRITES_EXEC) && is_valu(instruction) && parser->count == 2;
  if (has(instruction, MOD_LDS)) instruction->flags |= FILLS_LDS;
  for (char *word; (word = next_word(&rest)) && *word != '=';)
    if (!only_exec && !is(instruction, FILLS_LDS))
      instruction->results[instruction->result_count++] = take_operand(parser, word);
  if (is(instruction, WRITES_EXEC)) instruction->results[instruction->result_count++] = implicit_mask(parser, EXEC);
  for (char *word; (word = next_word(&rest));)
    instruction->sources[instruction->source_count++] = take_operand(parser, word);
  while (parser->next < parser->count && instruction->source_count < LENGTH(instruction->sources))
    instruction->sources[instruction->source_count++] = take_operand(parser, "any");
}

/* Outside packed math, op_sel picks the halves of 16-bit operands: a bit for each source, then the result's. */
static void select_halves(struct instruction *instruction) {
  if (instruction->packed || !instruction->opcode->evaluate || !has(instruction, MOD_OP_SEL)) return;
  unsigned selection = instruction->modifiers[MOD_OP_SEL];
  struct operand *result = &instruction->results[0];
  if (result->type.bits == 16 && !result->half && selection >> instruction->source_count) result->half = HIGH_HALF;
  for (unsigned i = 0; i < instruction->source_count; i++) {
    struct operand *source = &instruction->sources[i];
    if (source->type.bits != 16 || source->half) continue;
    if (source->implicit ? result->half == HIGH_HALF : bit(selection, i)) source->half = HIGH_HALF;
  }
}

/* An image's address may be a list of registers, each of which becomes an operand. */
static void add_operands(struct parser *parser, char *word) {
  if (*word != '[') {
    parser->operands[parser->count++] = word;
    return;
  }
  word[strlen(word) - 1] = 0;
  for (char *rest = word + 1; parser->count < MAX_WORDS && (word = next_word(&rest));)
    parser->operands[parser->count++] = word;
}

static bool shifts_result(const struct instruction *instruction) {
  if (has(instruction, MOD_DST_SEL)) return instruction->modifiers[MOD_DST_SEL] != DWORD;
  return instruction->results[0].half == HIGH_HALF && !is(instruction, MIXED);
}

static void decode_text(struct instruction *instruction, const struct chip *chip, char *text) {
  struct parser parser = {.instruction = instruction, .chip = chip};
  char *word = next_word(&text);
  instruction->original = instruction;
  if (word) parse_mnemonic(instruction, word);
  if (!instruction->opcode) {
    instruction->problem = "unknown instruction";
    return;
  }
  while (!is(instruction, SYMBOLIC) && (word = next_word(&text)) && parser.count < MAX_WORDS)
    if (!parse_modifier(instruction, word)) add_operands(&parser, word);
  if (!has(instruction, MOD_OP_SEL_HI)) instruction->modifiers[MOD_OP_SEL_HI] = 7;
  bind_operands(&parser);
  select_halves(instruction);
  if (shifts_result(instruction)) instruction->flags |= SHIFTS_RESULT;
  if (!instruction->problem && instruction->opcode->prepare)
    instruction->problem = instruction->opcode->prepare(instruction, chip);
}

void decode(struct instruction *instruction, const struct chip *chip) {
  char text[512];
  snprintf(text, sizeof text, "%s", instruction->text);
  char *second = strstr(text, "::");
  if (second) *second = 0;
  decode_text(instruction, chip, text);
  if (second) {
    instruction->partner = allocate(sizeof *instruction, 0);
    instruction->partner->address = instruction->address;
    instruction->partner->text = instruction->text;
    decode_text(instruction->partner, chip, second + 2);
    if (!instruction->problem) instruction->problem = instruction->partner->problem;
  }
  if (!instruction->problem) instruction->problem = broken_constraint(instruction, chip);
  if (!instruction->problem) find_hazards(instruction, chip);
}
