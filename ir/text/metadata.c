/* A node is parsed when it is asked for, and one level at a time: what is inside it becomes handles. */
#include "ir/text/parser.h"

static ir_metadata handle_here(const struct parser *parser) {
  return parser->text->nodes.count + 1 + token_offset(&parser->lexer);
}

static ir_metadata parse_node_number(struct parser *parser) {
  const struct text_module *text = parser->text;
  uint64_t number = parser->lexer.token.number;
  uint32_t index = number < text->nodes.count && text->nodes.items[number].number == number
                       ? (uint32_t)number
                       : number_map_get(&text->displaced_nodes, number);
  if (index == MAP_ABSENT)
    syntax_error(&parser->lexer, "'!%.*s' is not defined", SPAN_ARGUMENTS(parser->lexer.token.text));
  advance(&parser->lexer);
  return index + 1;
}

ir_metadata parse_metadata(struct parser *parser) {
  struct lexer *lexer = &parser->lexer;
  if (lexer->token.kind == TOKEN_METADATA && lexer->token.is_number) return parse_node_number(parser);
  if (accept_word(lexer, "null")) return 0;
  accept_word(lexer, "distinct");
  ir_metadata handle = handle_here(parser);
  if (accept_token(lexer, TOKEN_METADATA)) {
    if (lexer->token.kind != '(') fail_expected(lexer, "'('");
    skip_group(lexer);
  } else if (accept_token(lexer, '!')) {
    if (lexer->token.kind != '{' && lexer->token.kind != TOKEN_STRING) fail_expected(lexer, "a tuple or a string");
    skip_token(lexer);
  } else {
    const struct ir_type *type = parse_type(parser);
    if (accept_token(lexer, TOKEN_LOCAL)) return 0;
    parse_constant(parser, type);
  }
  return handle;
}

struct ir_attachment parse_attachment(struct parser *parser) {
  struct ir_attachment attachment = {.name = parser->lexer.token.text};
  if (parser->lexer.token.is_number || !accept_token(&parser->lexer, TOKEN_METADATA))
    fail_expected(&parser->lexer, "an attachment such as !dbg");
  attachment.node = parse_metadata(parser);
  return attachment;
}

static void start_at_node(struct parser *parser, struct ir_types *types, const struct ir_metadata_table *table,
                          ir_metadata handle, struct arena *arena) {
  const struct text_module *text = table->module->text;
  *types = ir_overlay_types(table->module->types, arena);
  start_parser(parser, table->module, types);
  uint32_t offset = handle <= text->nodes.count ? text->nodes.items[handle - 1].offset : handle - text->nodes.count - 1;
  ensure(arena->failure, offset < table->module->input.length);
  lexer_seek(&parser->lexer, offset);
}

struct ir_node text_read_node(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena) {
  struct parser parser;
  struct ir_types types;
  struct lexer *lexer = &parser.lexer;
  start_at_node(&parser, &types, table, handle, arena);
  if (lexer->token.kind == TOKEN_METADATA) return (struct ir_node){.kind = IR_NODE_DEBUG};
  if (lexer->token.kind == TOKEN_INTEGER)
    return (struct ir_node){.kind = IR_NODE_CONSTANT, .constant = parse_number(&parser, types.common->integers[64])};
  if (!accept_token(lexer, '!') && lexer->token.kind != TOKEN_STRING)
    return (struct ir_node){.kind = IR_NODE_CONSTANT, .constant = parse_typed_constant(&parser)};
  if (lexer->token.kind == TOKEN_STRING) return (struct ir_node){.kind = IR_NODE_STRING, .string = take_string(lexer)};
  index_array elements = {0};
  expect(lexer, '{');
  for (bool more = lexer->token.kind != '}'; more; more = accept_token(lexer, ','))
    array_push(arena, &elements, parse_metadata(&parser));
  if (lexer->token.kind != '}') fail_expected(lexer, "'}'");
  return (struct ir_node){.kind = IR_NODE_TUPLE, .count = elements.count, .elements = elements.items};
}

static bool at_number(const struct lexer *lexer) {
  const struct token *token = &lexer->token;
  return token->kind == TOKEN_INTEGER || (token->kind == TOKEN_WORD && token->keyword != KEYWORD_TYPE &&
                                          !at_word(lexer, "null") && !at_word(lexer, "distinct"));
}

/* A string or a number may stand where metadata does. */
static ir_metadata parse_field_handle(struct parser *parser) {
  const struct token *token = &parser->lexer.token;
  if (token->kind != TOKEN_STRING && token->kind != TOKEN_INTEGER) return parse_metadata(parser);
  ir_metadata handle = token->text.length ? handle_here(parser) : 0;
  advance(&parser->lexer);
  return handle;
}

/* Names that we have no use for count as 0, and so does anything that is no number. */
static uint64_t parse_field_number(struct parser *parser) {
  struct lexer *lexer = &parser->lexer;
  uint64_t number = 0;
  if (!at_number(lexer)) {
    parse_field_handle(parser);
    return 0;
  }
  do {
    if (lexer->token.kind == TOKEN_INTEGER || lexer->token.keyword == KEYWORD_DI_NUMBER) number |= lexer->token.number;
    advance(lexer);
  } while (accept_token(lexer, '|'));
  return number;
}

static void parse_other_field(struct parser *parser, struct span name, struct ir_di *node) {
  if (!at_number(&parser->lexer) && (span_is(name, "value") || span_is(name, "discriminator"))) {
    *(span_is(name, "value") ? &node->extra : &node->entity) = parse_field_handle(parser);
    return;
  }
  uint64_t number = parse_field_number(parser);
  if (span_is(name, "size")) node->size = number;
  if (span_is(name, "offset")) node->offset = number;
  if (span_is(name, "value")) node->value = number;
  if (span_is(name, "dwarfAddressSpace")) node->address_space = (uint32_t)number + 1;
  if (span_is(name, "exportSymbols") && number) node->flags |= IR_DI_EXPORT_SYMBOLS;
  if (span_is(name, "isLocal") && number) node->subprogram_flags |= IR_DI_IS_LOCAL;
  if (span_is(name, "isDefinition"))
    node->subprogram_flags = (node->subprogram_flags & ~IR_DI_IS_DEFINITION) | (number ? IR_DI_IS_DEFINITION : 0);
}

static void parse_field(struct parser *parser, struct ir_di *node) {
  struct lexer *lexer = &parser->lexer;
  if (lexer->token.kind != TOKEN_LABEL) fail_expected(lexer, "the name of a field");
  struct span name = lexer->token.text;
  const struct keyword *field =
      find_keyword(lexer->keywords, (struct span){lexer->token.start, name.length + 1}, lexer->end);
  advance(lexer);
  if (field->kind != KEYWORD_DI_FIELD && field->kind != KEYWORD_DI_HANDLE) {
    parse_other_field(parser, name, node);
    return;
  }
  uint32_t *place = (uint32_t *)((char *)node + field->value);
  uint32_t value = field->kind == KEYWORD_DI_FIELD ? (uint32_t)parse_field_number(parser) : parse_field_handle(parser);
  *place = place == &node->subprogram_flags ? *place | value : value;
}

static void parse_operations(struct parser *parser, struct ir_di *node) {
  struct lexer *lexer = &parser->lexer;
  ARRAY(uint64_t) operations = {0};
  for (bool more = lexer->token.kind != ')'; more; more = accept_token(lexer, ',')) {
    bool is_unknown = lexer->token.kind == TOKEN_WORD && lexer->token.keyword != KEYWORD_DI_NUMBER;
    uint64_t number = parse_field_number(parser);
    array_push(parser->arena, &operations, is_unknown ? IR_DI_OP_UNKNOWN : number);
  }
  node->operations = operations.items;
  node->operation_count = operations.count;
}

static enum ir_di_kind kind_here(const struct lexer *lexer) {
  if (lexer->token.kind != TOKEN_METADATA) return IR_DI_NONE;
  const struct keyword *kind = find_keyword(lexer->keywords, lexer->token.text, lexer->end);
  return kind->kind == KEYWORD_DI_KIND ? (enum ir_di_kind)kind->value : IR_DI_NONE;
}

enum ir_di_kind text_di_kind(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena) {
  struct parser parser;
  struct ir_types types;
  start_at_node(&parser, &types, table, handle, arena);
  return kind_here(&parser.lexer);
}

void text_read_di(const struct ir_metadata_table *table, ir_metadata handle, struct ir_di *node, struct arena *arena) {
  struct parser parser;
  struct ir_types types;
  struct lexer *lexer = &parser.lexer;
  start_at_node(&parser, &types, table, handle, arena);
  node->kind = kind_here(lexer);
  if (!node->kind) return;
  if (node->kind == IR_DI_BASIC_TYPE) node->tag = DW_TAG_base_type;
  if (node->kind == IR_DI_TEMPLATE_VALUE) node->tag = DW_TAG_template_value_parameter;
  if (node->kind == IR_DI_GLOBAL_VARIABLE) node->subprogram_flags = IR_DI_IS_DEFINITION;
  advance(lexer);
  expect(lexer, '(');
  if (node->kind == IR_DI_EXPRESSION)
    parse_operations(&parser, node);
  else
    for (bool more = lexer->token.kind != ')'; more; more = accept_token(lexer, ',')) parse_field(&parser, node);
  if (lexer->token.kind != ')') fail_expected(lexer, "')'");
}
