#include "ir/text/parser.h"

struct set_builder {
  struct ir_attribute_set set;
  ARRAY(struct ir_string_attribute) strings;
};

/* `name N`, `name(N)` or, in a group, `name=N`. */
static uint64_t parse_amount(struct lexer *lexer) {
  bool in_brackets = !accept_token(lexer, '=') && accept_token(lexer, '(');
  uint64_t amount = take_count(lexer, UINT64_MAX);
  if (in_brackets) expect(lexer, ')');
  return amount;
}

static void parse_memory_effects(struct lexer *lexer, struct ir_attribute_set *set) {
  bool reads = false, writes = false;
  expect(lexer, '(');
  do {
    accept_token(lexer, TOKEN_LABEL);
    reads |= at_word(lexer, "read") || at_word(lexer, "readwrite");
    writes |= at_word(lexer, "write") || at_word(lexer, "readwrite");
    if (!accept_token(lexer, TOKEN_WORD)) fail_expected(lexer, "a kind of access");
  } while (accept_token(lexer, ','));
  expect(lexer, ')');
  ir_add_memory_effects(set, reads, writes);
}

static uint32_t parse_float_class(struct lexer *lexer) {
  static const struct {
    const char *name;
    uint32_t bits;
  } classes[] = {{"snan", 1},   {"qnan", 2},   {"ninf", 4},    {"nnorm", 8},  {"nsub", 16}, {"nzero", 32},
                 {"pzero", 64}, {"psub", 128}, {"pnorm", 256}, {"pinf", 512}, {"nan", 3},   {"inf", 516},
                 {"norm", 264}, {"sub", 144},  {"zero", 96},   {"all", 1023}};
  for (size_t i = 0; i < COUNT_OF(classes); i++)
    if (accept_word(lexer, classes[i].name)) return classes[i].bits;
  return (uint32_t)take_count(lexer, 1023);
}

static void parse_other_attribute(struct parser *parser, struct ir_attribute_set *set) {
  struct lexer *lexer = &parser->lexer;
  const char *place = lexer->token.start;
  switch (accept_keyword(lexer, KEYWORD_OTHER_ATTRIBUTE, 0)) {
  case ATTRIBUTE_ALIGN: set->alignment = ir_checked_alignment(parser->arena, parse_amount(lexer)); break;
  case ATTRIBUTE_ALIGNSTACK: set->stack_alignment = ir_checked_alignment(parser->arena, parse_amount(lexer)); break;
  case ATTRIBUTE_DEREFERENCEABLE: set->dereferenceable = parse_amount(lexer); break;
  case ATTRIBUTE_MEMORY: parse_memory_effects(lexer, set); break;
  case ATTRIBUTE_NOFPCLASS:
    expect(lexer, '(');
    while (!accept_token(lexer, ')')) set->nofpclass |= parse_float_class(lexer);
    break;
  case ATTRIBUTE_NEWER: fail_at(lexer, place, FAILURE_UNSUPPORTED, "this attribute is newer than LLVM 22");
  default:
    if (lexer->token.kind == '(') skip_group(lexer);
  }
}

static void parse_known_attribute(struct parser *parser, struct ir_attribute_set *set) {
  struct lexer *lexer = &parser->lexer;
  enum ir_attribute attribute = accept_keyword(lexer, KEYWORD_ATTRIBUTE, 0);
  if (attribute != IR_ATTRIBUTE_RANGE) ir_add_attribute(set, attribute);
  if (!accept_token(lexer, '(')) return;
  if (attribute == IR_ATTRIBUTE_RANGE) {
    uint32_t bits = parse_type(parser)->bits;
    uint64_t start = take_integer(lexer);
    expect(lexer, ',');
    ir_add_range(set, bits, start, take_integer(lexer));
  } else if (attribute == IR_ATTRIBUTE_UWTABLE) {
    accept_token(lexer, TOKEN_WORD);
  } else {
    set->type = parse_type(parser);
  }
  expect(lexer, ')');
}

static void merge_group(struct arena *arena, struct set_builder *builder, const struct ir_attribute_set *group) {
  builder->set.flags |= group->flags;
  if (group->alignment) builder->set.alignment = group->alignment;
  if (group->stack_alignment) builder->set.stack_alignment = group->stack_alignment;
  if (group->type) builder->set.type = group->type;
  for (uint32_t i = 0; i < group->string_count; i++) array_push(arena, &builder->strings, group->strings[i]);
}

/* Like LLVM, takes a group that is not defined to be empty. */
static const struct ir_attribute_set *parse_group_name(struct parser *parser) {
  uint32_t index = find_symbol(&parser->text->group_symbols, &parser->lexer.token);
  advance(&parser->lexer);
  return index == MAP_ABSENT ? &ir_empty_attribute_set : &parser->text->groups[index];
}

static bool at_group(const struct token *token) { return token->kind == TOKEN_ATTRIBUTES && token->is_number; }

static const struct ir_attribute_set *parse_more(struct parser *parser, const struct ir_attribute_set *group) {
  struct lexer *lexer = &parser->lexer;
  if (!at_attribute(&lexer->token)) return group;
  struct set_builder *builder = arena_new(parser->arena, struct set_builder, 1);
  if (group != &ir_empty_attribute_set) merge_group(parser->arena, builder, group);
  while (at_attribute(&lexer->token)) {
    if (lexer->token.keyword == KEYWORD_ATTRIBUTE) {
      parse_known_attribute(parser, &builder->set);
    } else if (lexer->token.keyword == KEYWORD_OTHER_ATTRIBUTE) {
      parse_other_attribute(parser, &builder->set);
    } else if (lexer->token.kind == TOKEN_STRING) {
      struct ir_string_attribute string = {.key = take_string(lexer)};
      if (accept_token(lexer, '=')) string.value = take_string(lexer);
      array_push(parser->arena, &builder->strings, string);
    } else {
      merge_group(parser->arena, builder, parse_group_name(parser));
    }
  }
  ir_set_strings(&builder->set, builder->strings.items, builder->strings.count);
  ir_check_attribute_set(parser->arena, &builder->set);
  return &builder->set;
}

const struct ir_attribute_set *parse_some_attributes(struct parser *parser) {
  return parse_more(parser, at_group(&parser->lexer.token) ? parse_group_name(parser) : &ir_empty_attribute_set);
}

uint16_t parse_convention(struct lexer *lexer) {
  if (accept_word(lexer, "cc")) return (uint16_t)take_count(lexer, 1023);
  return (uint16_t)accept_keyword(lexer, KEYWORD_CONVENTION, IR_CONVENTION_C);
}

const struct ir_attributes *make_attributes(struct parser *parser, const struct ir_attribute_set *function,
                                            const struct ir_attribute_set *result) {
  uint32_t count = parser->parameter_sets.count;
  while (count && parser->parameter_sets.items[count - 1] == &ir_empty_attribute_set) count--;
  parser->parameter_sets.count = 0;
  struct ir_attributes *attributes = arena_raw(parser->arena, struct ir_attributes, 1);
  *attributes = (struct ir_attributes){function, result, NULL, count};
  attributes->parameters =
      arena_copy(parser->arena, parser->parameter_sets.items, count * sizeof(const struct ir_attribute_set *));
  return attributes;
}
