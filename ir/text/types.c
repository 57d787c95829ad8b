#include "ir/text/parser.h"

uint32_t parse_address_space(struct parser *parser, uint32_t otherwise) {
  struct lexer *lexer = &parser->lexer;
  if (!accept_word(lexer, "addrspace")) return otherwise;
  expect(lexer, '(');
  const struct ir_layout *layout = &parser->module->layout;
  uint32_t space;
  if (lexer->token.kind == TOKEN_STRING) {
    struct span name = lexer->token.text;
    if (!span_is(name, "A") && !span_is(name, "G") && !span_is(name, "P")) fail_expected(lexer, "an address space");
    space = name.data[0] == 'A'   ? layout->alloca_space
            : name.data[0] == 'G' ? layout->global_space
                                  : layout->program_space;
    advance(lexer);
  } else {
    space = (uint32_t)take_count(lexer, IR_MAX_ADDRESS_SPACE);
  }
  expect(lexer, ')');
  return space;
}

const struct ir_type *resolve_named_type(struct parser *parser, uint32_t index) {
  struct named_type *named = &parser->text->types.items[index];
  if (named->type) return named->type;
  struct lexer saved = parser->lexer;
  lexer_seek(&parser->lexer, named->offset);
  named->type = parse_any_type(parser);
  if (!at_definition(&parser->lexer)) fail_expected(&parser->lexer, "the end of the type");
  parser->lexer = saved;
  return named->type;
}

static const struct ir_type *parse_named_type(struct parser *parser) {
  struct lexer *lexer = &parser->lexer;
  uint32_t index = find_symbol(&parser->text->type_symbols, &lexer->token);
  if (index == MAP_ABSENT) syntax_error(lexer, "the type '%%%.*s' is not defined", SPAN_ARGUMENTS(lexer->token.text));
  const struct ir_type *type =
      parser->behind_pointer ? parser->types->common->integers[8] : resolve_named_type(parser, index);
  advance(lexer);
  return type;
}

/* A struct may refer to itself behind a typed pointer, which only the end of the member shows. */
static bool ends_in_star(struct lexer ahead) {
  bool star = false;
  for (int64_t angles = 0; angles || (ahead.token.kind != ',' && ahead.token.kind != '}'); skip_token(&ahead)) {
    angles += (ahead.token.kind == '<') - (ahead.token.kind == '>');
    if (angles < 0 || ahead.token.kind == TOKEN_END) break;
    star = ahead.token.kind == '*';
  }
  return star;
}

static const struct ir_type *parse_struct(struct parser *parser, bool packed) {
  struct lexer *lexer = &parser->lexer;
  uint32_t first = parser->type_stack.count;
  bool behind_pointer = parser->behind_pointer;
  array_reserve(parser->arena, &parser->type_stack, 1);
  expect(lexer, '{');
  for (bool more = lexer->token.kind != '}'; more; more = accept_token(lexer, ',')) {
    parser->behind_pointer = behind_pointer || (parser->defines_type && ends_in_star(*lexer));
    array_push(parser->arena, &parser->type_stack, parse_any_type(parser));
  }
  parser->behind_pointer = behind_pointer;
  expect(lexer, '}');
  if (packed) expect(lexer, '>');
  uint32_t count = parser->type_stack.count - first;
  parser->type_stack.count = first;
  return ir_struct_type(parser->types, parser->type_stack.items + first, count, packed);
}

static const struct ir_type *parse_sequence(struct parser *parser, char close) {
  struct lexer *lexer = &parser->lexer;
  if (at_word(lexer, "vscale")) unsupported(parser->arena, "scalable vectors are not supported");
  uint64_t count = take_count(lexer, UINT64_MAX);
  expect_word(lexer, "x");
  const struct ir_type *element = parse_any_type(parser);
  const struct ir_type *type = (close == ']' ? ir_array_type : ir_vector_type)(parser->types, element, count);
  expect(lexer, close);
  return type;
}

static const struct ir_type *parse_function_type(struct parser *parser, const struct ir_type *result) {
  struct lexer *lexer = &parser->lexer;
  uint32_t first = parser->type_stack.count;
  bool variadic = false;
  array_reserve(parser->arena, &parser->type_stack, 1);
  for (bool more = lexer->token.kind != ')'; more && !(variadic = accept_word(lexer, "..."));
       more = accept_token(lexer, ','))
    array_push(parser->arena, &parser->type_stack, parse_any_type(parser));
  expect(lexer, ')');
  uint32_t count = parser->type_stack.count - first;
  parser->type_stack.count = first;
  return ir_function_type(parser->types, result, parser->type_stack.items + first, count, variadic);
}

static const struct ir_type *parse_target_extension(struct parser *parser) {
  struct lexer *lexer = &parser->lexer;
  expect(lexer, '(');
  struct span name = take_string(lexer);
  const struct ir_type *type = ir_target_type(parser->types, name);
  if (!type) unsupported(parser->arena, "the type target(\"%.*s\") is not supported", SPAN_ARGUMENTS(name));
  while (accept_token(lexer, ',')) take_integer(lexer);
  expect(lexer, ')');
  return type;
}

static const struct ir_type *parse_base_type(struct parser *parser) {
  struct lexer *lexer = &parser->lexer;
  const struct ir_type *type;
  switch (lexer->token.kind) {
  case TOKEN_INTEGER_TYPE:
    type = ir_integer_type(parser->types, lexer->token.number);
    advance(lexer);
    return type;
  case TOKEN_LOCAL: return parse_named_type(parser);
  case '{': return parse_struct(parser, false);
  case '[': advance(lexer); return parse_sequence(parser, ']');
  case '<': advance(lexer); return lexer->token.kind == '{' ? parse_struct(parser, true) : parse_sequence(parser, '>');
  default: break;
  }
  if (lexer->token.keyword == KEYWORD_FOREIGN_TYPE && accept_word(lexer, "target"))
    return parse_target_extension(parser);
  if (lexer->token.keyword == KEYWORD_FOREIGN_TYPE)
    unsupported(parser->arena, "the type %.*s is not supported", SPAN_ARGUMENTS(lexer->token.text));
  if (lexer->token.keyword != KEYWORD_TYPE) fail_expected(lexer, "a type");
  enum ir_type_kind kind = accept_keyword(lexer, KEYWORD_TYPE, 0);
  if (kind == IR_TYPE_POINTER && at_word(lexer, "addrspace"))
    return ir_pointer_type(parser->types, parse_address_space(parser, 0));
  return ir_simple_type(parser->types, kind);
}

const struct ir_type *parse_any_type(struct parser *parser) {
  struct lexer *lexer = &parser->lexer;
  enter_nesting(parser);
  const struct ir_type *type = parse_base_type(parser);
  for (;;) {
    if (accept_token(lexer, '(')) {
      type = parse_function_type(parser, type);
    } else if (lexer->token.kind == '*' || at_word(lexer, "addrspace")) {
      type = ir_pointer_type(parser->types, parse_address_space(parser, 0));
      expect(lexer, '*');
    } else {
      parser->depth--;
      return type;
    }
  }
}
