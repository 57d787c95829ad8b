/* The one serial pass over the text. It finds where each top-level definition starts, and skips what is in brackets
 * without making tokens of it. */
#include "ir/text/parser.h"

struct indexer {
  struct lexer lexer;
  struct ir_module *module;
  struct text_module *text;
  struct buffer assembly;
};

void add_symbol(const struct lexer *lexer, struct symbols *symbols, const struct token *name, uint32_t index) {
  uint32_t *place = name->is_number ? number_map_at(lexer->arena, &symbols->numbers, name->number)
                                    : name_map_at(lexer->arena, &symbols->names, name->text);
  if (*place != MAP_ABSENT)
    fail_at(lexer, name->start, FAILURE_INPUT, "'%.*s' is defined twice", SPAN_ARGUMENTS(name->text));
  *place = index;
}

bool at_definition(const struct lexer *lexer) {
  switch (lexer->token.kind) {
  case TOKEN_END: return true;
  case TOKEN_LOCAL:
  case TOKEN_GLOBAL:
  case TOKEN_COMDAT:
  case TOKEN_METADATA:
  case TOKEN_SUMMARY: return next_character(lexer) == '=';
  case TOKEN_WORD:
    if (lexer->token.keyword) return at_word(lexer, "target") && next_character(lexer) != '(';
    return at_word(lexer, "define") || at_word(lexer, "declare") || at_word(lexer, "attributes") ||
           at_word(lexer, "module") || at_word(lexer, "source_filename") || at_word(lexer, "uselistorder") ||
           at_word(lexer, "uselistorder_bb");
  default: return false;
  }
}

static void skip_definition(struct lexer *lexer) {
  while (!at_definition(lexer)) skip_token(lexer);
}

/* Takes `name =`. */
static struct token take_defined_name(struct lexer *lexer) {
  struct token name = lexer->token;
  advance(lexer);
  expect(lexer, '=');
  return name;
}

static void index_global(struct indexer *indexer) {
  struct lexer *lexer = &indexer->lexer;
  uint32_t start = token_offset(lexer);
  take_defined_name(lexer);
  while (!at_word(lexer, "global") && !at_word(lexer, "constant") && !at_word(lexer, "alias") &&
         !at_word(lexer, "ifunc")) {
    if (at_definition(lexer) || (lexer->token.kind != TOKEN_WORD && lexer->token.kind != '('))
      fail_expected(lexer, "'global', 'constant', 'alias' or 'ifunc'");
    skip_token(lexer);
  }
  enum ir_global_kind kind = at_word(lexer, "alias") ? IR_ALIAS : at_word(lexer, "ifunc") ? IR_IFUNC : IR_VARIABLE;
  array_push(lexer->arena, &indexer->text->globals[kind], start);
  skip_definition(lexer);
}

/* Types and constants in the header have braces too, so the body is the last pair. */
static void index_function(struct indexer *indexer) {
  struct lexer *lexer = &indexer->lexer;
  struct text_module *text = indexer->text;
  uint32_t start = token_offset(lexer);
  bool has_body = at_word(lexer, "define");
  array_push(lexer->arena, &text->globals[IR_FUNCTION], start);
  struct span body = {0};
  for (advance(lexer); !at_definition(lexer);) {
    const char *open = lexer->token.start;
    if (lexer->token.kind == '{')
      body = (struct span){open, (size_t)(skip_group(lexer) - open)};
    else
      skip_token(lexer);
  }
  if (!has_body) return;
  if (!body.data) fail_expected(lexer, "the function's body");
  *number_map_at(lexer->arena, &text->bodies, start) = text->body_spans.count;
  array_push(lexer->arena, &text->body_spans, body);
  lexer_seek(lexer, (uint64_t)(body.data + body.length - lexer->input.data));
}

static void index_metadata(struct indexer *indexer) {
  struct lexer *lexer = &indexer->lexer;
  struct text_module *text = indexer->text;
  if (!lexer->token.is_number) array_push(lexer->arena, &text->named_metadata, token_offset(lexer));
  struct token name = take_defined_name(lexer);
  accept_word(lexer, "distinct");
  if (name.is_number) {
    uint32_t index = text->nodes.count;
    if (name.number >= UINT32_MAX || (name.number < index && text->nodes.items[name.number].number == name.number) ||
        number_map_get(&text->displaced_nodes, name.number) != MAP_ABSENT)
      fail_at(lexer, name.start, FAILURE_INPUT, "'!%.*s' is defined twice, or is too large a number",
              SPAN_ARGUMENTS(name.text));
    if (name.number != index) *number_map_at(lexer->arena, &text->displaced_nodes, name.number) = index;
    array_push(lexer->arena, &text->nodes, (struct numbered_node){token_offset(lexer), (uint32_t)name.number});
  }
  uint8_t open = lexer->token.kind == '!' ? '{' : '(';
  if ((!accept_token(lexer, '!') && !accept_token(lexer, TOKEN_METADATA)) || lexer->token.kind != open)
    fail_expected(lexer, "a metadata node");
  skip_group(lexer);
}

static void index_type(struct indexer *indexer) {
  struct lexer *lexer = &indexer->lexer;
  struct token name = take_defined_name(lexer);
  expect_word(lexer, "type");
  add_symbol(lexer, &indexer->text->type_symbols, &name, indexer->text->types.count);
  array_push(lexer->arena, &indexer->text->types, (struct named_type){.offset = token_offset(lexer)});
  skip_definition(lexer);
}

static struct span take_setting(struct lexer *lexer) {
  take_defined_name(lexer);
  return take_string(lexer);
}

static void index_word(struct indexer *indexer) {
  struct lexer *lexer = &indexer->lexer;
  if (at_word(lexer, "define") || at_word(lexer, "declare")) {
    index_function(indexer);
  } else if (at_word(lexer, "source_filename")) {
    indexer->module->source_filename = take_setting(lexer);
  } else if (accept_word(lexer, "target")) {
    bool is_triple = at_word(lexer, "triple");
    if (!is_triple && !at_word(lexer, "datalayout")) fail_expected(lexer, "'triple' or 'datalayout'");
    *(is_triple ? &indexer->module->triple : &indexer->module->data_layout) = take_setting(lexer);
  } else if (accept_word(lexer, "module")) {
    expect_word(lexer, "asm");
    struct span line = take_string(lexer);
    struct buffer *assembly = &indexer->assembly;
    buffer_append(assembly, line.data, line.length);
    if (assembly->length && assembly->data[assembly->length - 1] != '\n') buffer_byte(assembly, '\n');
  } else {
    bool is_group = at_word(lexer, "attributes");
    advance(lexer);
    if (is_group) array_push(lexer->arena, &indexer->text->attribute_groups, token_offset(lexer));
    skip_definition(lexer);
  }
}

static void index_definition(struct indexer *indexer) {
  struct lexer *lexer = &indexer->lexer;
  if (!at_definition(lexer)) fail_expected(lexer, "a definition or a declaration");
  switch (lexer->token.kind) {
  case TOKEN_WORD: index_word(indexer); break;
  case TOKEN_GLOBAL: index_global(indexer); break;
  case TOKEN_METADATA: index_metadata(indexer); break;
  case TOKEN_LOCAL: index_type(indexer); break;
  default:
    if (lexer->token.kind == TOKEN_COMDAT) array_push(lexer->arena, &indexer->text->comdats, token_offset(lexer));
    advance(lexer);
    skip_definition(lexer);
  }
}

void text_open(struct ir_module *module, struct arena *arena) {
  if (module->input.length > IR_MAX_TEXT_SIZE) unsupported(arena, "text is limited to 3 GiB; use bitcode");
  module->input = make_lexable(arena, module->input);
  struct text_module *text = module->text = arena_new(arena, struct text_module, 1);
  text->keywords = text_make_keywords(arena);
  struct indexer indexer = {.module = module, .text = text, .assembly.arena = arena};
  struct lexer *lexer = &indexer.lexer;
  *lexer = (struct lexer){.end = module->input.data + module->input.length,
                          .input = module->input,
                          .keywords = text->keywords,
                          .arena = arena};
  lexer_seek(lexer, span_starts_with(module->input, SPAN("\xef\xbb\xbf")) ? 3 : 0);
  if (!at_definition(lexer))
    syntax_error(lexer, "the file is not LLVM IR; if it is C or C++ source, compile it with clang -emit-llvm first");
  while (lexer->token.kind != TOKEN_END) index_definition(&indexer);
  module->assembly = buffer_span(&indexer.assembly);
  module->metadata = (struct ir_metadata_table){.module = module, .shared_count = text->nodes.count};
}
