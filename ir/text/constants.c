#include "ir/text/parser.h"

typedef ARRAY(const struct ir_constant *) constant_array;

void fail_type_mismatch(const struct lexer *lexer, const struct token *name, const struct ir_type *actual,
                        const struct ir_type *wanted) {
  fail_at(lexer, name->start, FAILURE_INPUT, "'%c%.*s' has type %s, but is used as %s", *name->start,
          SPAN_ARGUMENTS(name->text), ir_type_name(actual).text, ir_type_name(wanted).text);
}

const struct ir_global *find_global(const struct parser *parser, const struct token *name) {
  if (!name->is_number) return ir_find_global(parser->module, name->text);
  uint32_t index = number_map_get(&parser->text->numbered_globals, name->number);
  return index == MAP_ABSENT ? NULL : &parser->module->globals[index];
}

static const struct ir_global *parse_global(struct parser *parser, const struct ir_type *type) {
  struct lexer *lexer = &parser->lexer;
  if (lexer->token.kind != TOKEN_GLOBAL) fail_expected(lexer, "a global");
  const struct ir_global *global = find_global(parser, &lexer->token);
  if (!global) syntax_error(lexer, "'@%.*s' is not declared", SPAN_ARGUMENTS(lexer->token.text));
  if (global->address.type != type) fail_type_mismatch(lexer, &lexer->token, global->address.type, type);
  advance(lexer);
  return global;
}

enum ir_predicate parse_predicate(struct lexer *lexer, enum ir_opcode opcode) {
  enum ir_predicate last = opcode == IR_ICMP ? IR_ICMP_SLE : IR_FCMP_TRUE;
  for (enum ir_predicate predicate = opcode == IR_ICMP ? IR_ICMP_EQ : IR_FCMP_FALSE; predicate <= last; predicate++) {
    const char *name = ir_predicate_name(predicate);
    if (lexer->token.kind == TOKEN_WORD && name[0] == *lexer->token.start && accept_word(lexer, name)) return predicate;
  }
  fail_expected(lexer, "a predicate");
}

const struct ir_constant *parse_typed_constant(struct parser *parser) {
  return parse_constant(parser, parse_type(parser));
}

/* A long table of numbers goes straight into its bytes, without a constant for each. NULL, with nothing taken, if the
 * members are anything else. */
static const struct ir_constant *parse_integer_data(struct parser *parser, const struct ir_type *type) {
  struct lexer ahead = parser->lexer;
  unsigned size = ir_data_element_size(type);
  if (!size || !ir_holds_integers(type->element) || type->count > (size_t)(ahead.end - ahead.next) / 4) return NULL;
  struct buffer data = {.arena = parser->arena};
  for (uint64_t i = 0; i < type->count; i++) {
    if ((i && !accept_token(&ahead, ',')) || ahead.token.number != 8 * size ||
        !accept_token(&ahead, TOKEN_INTEGER_TYPE))
      return NULL;
    if (ahead.token.kind != TOKEN_INTEGER) return NULL;
    buffer_integer(&data, take_integer(&ahead), size, false);
  }
  parser->lexer = ahead;
  return ir_make_data(parser->arena, type, data.data);
}

static const struct ir_constant *parse_members(struct parser *parser, const struct ir_type *type, uint8_t close) {
  struct lexer *lexer = &parser->lexer;
  const struct ir_constant *constant = parse_integer_data(parser, type);
  if (!constant) {
    constant_array members = {0};
    array_reserve(parser->arena, &members, min_u64(type->count, 256));
    for (bool more = lexer->token.kind != close; more; more = accept_token(lexer, ','))
      array_push(parser->arena, &members, parse_typed_constant(parser));
    if (lexer->token.kind == close) constant = ir_make_aggregate(parser->arena, type, members.items, members.count);
  }
  expect(lexer, (char)close);
  return constant;
}

static const struct ir_constant *parse_aggregate(struct parser *parser, const struct ir_type *type) {
  struct lexer *lexer = &parser->lexer;
  bool is_struct = type->kind == IR_TYPE_STRUCT;
  if (!ir_is_aggregate(type) && !ir_is_vector(type))
    syntax_error(lexer, "this is not a valid constant of type %s", ir_type_name(type).text);
  if (type->packed) expect(lexer, '<');
  const char *brackets = is_struct ? "{}" : ir_is_vector(type) ? "<>" : "[]";
  expect(lexer, brackets[0]);
  const struct ir_constant *constant = parse_members(parser, type, (uint8_t)brackets[1]);
  if (type->packed) expect(lexer, '>');
  return constant;
}

static const struct ir_constant *parse_characters(struct parser *parser, const struct ir_type *type) {
  const char *place = parser->lexer.token.start;
  struct span text = take_string(&parser->lexer);
  if (type->kind != IR_TYPE_ARRAY || !ir_is_integer(type->element, 8) || type->count != text.length)
    fail_at(&parser->lexer, place, FAILURE_INPUT, "a string of %zu bytes cannot be of type %s", text.length,
            ir_type_name(type).text);
  return ir_make_data(parser->arena, type, (const uint8_t *)text.data);
}

/* 0 for an opcode that no constant has. */
static uint32_t expression_operand_count(enum ir_opcode opcode) {
  if (ir_is_cast(opcode) || opcode == IR_FNEG) return 1;
  if (ir_is_binary(opcode) || opcode == IR_ICMP || opcode == IR_FCMP || opcode == IR_EXTRACTELEMENT) return 2;
  return opcode == IR_SELECT || opcode == IR_INSERTELEMENT || opcode == IR_SHUFFLEVECTOR ? 3 : 0;
}

static const struct ir_constant *parse_expression(struct parser *parser, const struct ir_type *type) {
  struct lexer *lexer = &parser->lexer;
  enum ir_opcode opcode = (enum ir_opcode)lexer->token.number;
  uint32_t count = expression_operand_count(opcode);
  if (!count && opcode != IR_GETELEMENTPTR) fail_expected(lexer, "a value");
  advance(lexer);
  struct ir_expression *expression = ir_start_expression(parser->arena, type, opcode);
  expression->flags = (uint16_t)take_flags(lexer);
  if (opcode == IR_ICMP || opcode == IR_FCMP) expression->predicate = parse_predicate(lexer, opcode);
  if (accept_word(lexer, "inrange")) skip_token(lexer);
  expect(lexer, '(');
  if (opcode == IR_GETELEMENTPTR) {
    expression->source_type = parse_type(parser);
    expect(lexer, ',');
  }
  constant_array operands = {0};
  do {
    accept_word(lexer, "inrange");
    array_push(parser->arena, &operands, parse_typed_constant(parser));
  } while (operands.count != count && accept_token(lexer, ','));
  if (operands.count < count) fail_expected(lexer, "another operand");
  if (ir_is_cast(opcode)) {
    expect_word(lexer, "to");
    if (parse_type(parser) != type) syntax_error(lexer, "this cast must give %s", ir_type_name(type).text);
  }
  expression->base.operands = operands.items;
  expression->base.operand_count = operands.count;
  const struct ir_constant *constant = ir_finish_expression(parser->arena, expression);
  expect(lexer, ')');
  return constant;
}

static const struct ir_constant *parse_block_address(struct parser *parser, const struct ir_type *type) {
  struct lexer *lexer = &parser->lexer;
  expect(lexer, '(');
  /* Until it is resolved, each gets a number of its own so that no two look equal. */
  struct ir_block_address *address =
      ir_make_block_address(parser->arena, parse_global(parser, type), parser->block_references.count);
  expect(lexer, ',');
  array_push(parser->arena, &parser->block_references, (struct block_reference){address, lexer->token});
  if (!accept_token(lexer, TOKEN_LOCAL)) fail_expected(lexer, "a block");
  expect(lexer, ')');
  return &address->base;
}

static const struct ir_constant *parse_word(struct parser *parser, const struct ir_type *type) {
  struct lexer *lexer = &parser->lexer;
  struct arena *arena = parser->arena;
  if (lexer->token.keyword == KEYWORD_OPCODE) return parse_expression(parser, type);
  if (lexer->token.keyword == KEYWORD_FILLER)
    return ir_make_filler(arena, accept_keyword(lexer, KEYWORD_FILLER, 0), type);
  if ((type->kind == IR_TYPE_POINTER && accept_word(lexer, "null")) ||
      (type->kind == IR_TYPE_TOKEN && accept_word(lexer, "none")))
    return ir_make_filler(arena, IR_CONSTANT_ZERO, type);
  if (ir_is_integer(type, 1) && accept_word(lexer, "true")) return ir_make_integer(arena, type, 1);
  if (ir_is_integer(type, 1) && accept_word(lexer, "false")) return ir_make_integer(arena, type, 0);
  if (accept_word(lexer, "c")) return parse_characters(parser, type);
  if (accept_word(lexer, "blockaddress")) return parse_block_address(parser, type);
  if (accept_word(lexer, "dso_local_equivalent") || accept_word(lexer, "no_cfi"))
    return &parse_global(parser, type)->address;
  if (at_word(lexer, "ptrauth")) unsupported(arena, "ptrauth constants are not supported");
  if (!accept_word(lexer, "splat")) return parse_number(parser, type);
  expect(lexer, '(');
  const struct ir_constant *splat = ir_make_splat(arena, type, parse_typed_constant(parser));
  expect(lexer, ')');
  return splat;
}

const struct ir_constant *parse_constant(struct parser *parser, const struct ir_type *type) {
  uint8_t kind = parser->lexer.token.kind;
  if (kind == TOKEN_INTEGER || kind == TOKEN_FLOAT) return parse_number(parser, type);
  if (kind == TOKEN_GLOBAL) return &parse_global(parser, type)->address;
  if (kind != TOKEN_WORD && kind != '{' && kind != '[' && kind != '<')
    fail_expected(&parser->lexer, kind == TOKEN_LOCAL ? "a constant" : "a value");
  enter_nesting(parser);
  const struct ir_constant *constant = kind == TOKEN_WORD ? parse_word(parser, type) : parse_aggregate(parser, type);
  parser->depth--;
  return constant;
}
