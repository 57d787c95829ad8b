/* The top-level definitions. A global is parsed in two steps, because a constant needs the type of every global that
 * it names: first as far as its address space, then the rest. */
#include "base/sort.h"
#include "ir/text/lines.h"
#include "ir/text/parser.h"

struct module_parser {
  struct parser parser; /* first, for parse_locating_failure */
  struct ir_module *module;
  uint32_t *starts, *rests; /* by global */
};

typedef ARRAY(struct ir_attachment) attachment_array;

void parse_locating_failure(struct parser *parser, void (*step)(struct parser *),
                            const char *(*place)(struct parser *)) {
  struct failure *failure = parser->arena->failure;
  jmp_buf outer;
  memcpy(outer, failure->jump, sizeof outer);
  failure->line = 0;
  if (!setjmp(failure->jump)) {
    step(parser);
    memcpy(failure->jump, outer, sizeof outer);
    return;
  }
  memcpy(failure->jump, outer, sizeof outer);
  if (!failure->line && failure->kind <= FAILURE_UNSUPPORTED)
    locate_failure(failure, parser->module->input, place(parser));
  longjmp(failure->jump, 1);
}

static void expect_definition(const struct lexer *lexer) {
  if (!at_definition(lexer)) fail_expected(lexer, "the end of this definition");
}

/* The index of the word in a list that ends with NULL. */
static uint32_t parse_choice(struct lexer *lexer, const char *const *words, const char *what) {
  for (uint32_t i = 0; words[i]; i++)
    if (accept_word(lexer, words[i])) return i;
  fail_expected(lexer, what);
}

static void parse_comdats(struct module_parser *reader) {
  static const char *const kinds[] = {"any", "exactmatch", "largest", "nodeduplicate", "samesize", NULL};
  struct lexer *lexer = &reader->parser.lexer;
  struct text_module *text = reader->parser.text;
  reader->module->comdat_count = text->comdats.count;
  reader->module->comdats = arena_new(lexer->arena, struct ir_comdat, text->comdats.count);
  for (uint32_t i = 0; i < text->comdats.count; i++) {
    lexer_seek(lexer, text->comdats.items[i]);
    struct token name = lexer->token;
    name.is_number = false;
    add_symbol(lexer, &text->comdat_symbols, &name, i);
    advance(lexer);
    expect(lexer, '=');
    expect_word(lexer, "comdat");
    reader->module->comdats[i] = (struct ir_comdat){name.text, parse_choice(lexer, kinds, "a kind of comdat"), i};
    expect_definition(lexer);
  }
}

static void parse_attribute_groups(struct parser *parser) {
  struct lexer *lexer = &parser->lexer;
  struct text_module *text = parser->text;
  text->groups = arena_new(parser->arena, struct ir_attribute_set, text->attribute_groups.count);
  for (uint32_t i = 0; i < text->attribute_groups.count; i++) {
    lexer_seek(lexer, text->attribute_groups.items[i]);
    struct token name = lexer->token;
    if (!name.is_number || !accept_token(lexer, TOKEN_ATTRIBUTES)) fail_expected(lexer, "a group's number, such as #0");
    expect(lexer, '=');
    expect(lexer, '{');
    text->groups[i] = *parse_attributes(parser);
    if (!accept_token(lexer, '}')) fail_expected(lexer, "an attribute");
    expect_definition(lexer);
    add_symbol(lexer, &text->group_symbols, &name, i);
  }
}

/* Returns whether the linkage is that of a declaration. */
static bool parse_linkage(struct lexer *lexer, struct ir_global *global) {
  bool is_stated = lexer->token.keyword == KEYWORD_LINKAGE;
  global->linkage = accept_keyword(lexer, KEYWORD_LINKAGE, IR_LINKAGE_EXTERNAL);
  global->dso_local = !accept_word(lexer, "dso_preemptable") && accept_word(lexer, "dso_local");
  global->visibility = accept_keyword(lexer, KEYWORD_VISIBILITY, IR_VISIBILITY_DEFAULT);
  if (!accept_word(lexer, "dllimport")) accept_word(lexer, "dllexport");
  return is_stated && (global->linkage == IR_LINKAGE_EXTERNAL || global->linkage == IR_LINKAGE_EXTERN_WEAK);
}

static enum ir_tls_model parse_tls_model(struct lexer *lexer) {
  static const char *const models[] = {"localdynamic", "initialexec", "localexec", NULL};
  if (!accept_word(lexer, "thread_local")) return IR_TLS_NONE;
  if (!accept_token(lexer, '(')) return IR_TLS_GENERAL_DYNAMIC;
  enum ir_tls_model model = IR_TLS_LOCAL_DYNAMIC + parse_choice(lexer, models, "a TLS model");
  expect(lexer, ')');
  return model;
}

/* The type of an alias's target, which is left out before a cast or a getelementptr. Takes it only if it is there. */
static const struct ir_type *parse_target_type(struct parser *parser) {
  struct lexer *lexer = &parser->lexer, start = *lexer;
  if (lexer->token.keyword != KEYWORD_OPCODE) return parse_type(parser);
  bool is_cast = ir_is_cast((enum ir_opcode)lexer->token.number);
  while (accept_word(lexer, "inrange") || !accept_token(lexer, '(')) skip_token(lexer);
  while (is_cast ? !accept_word(lexer, "to") : !accept_token(lexer, ',')) skip_token(lexer);
  const struct ir_type *type = parse_type(parser);
  *lexer = start;
  return type;
}

static struct token parse_data_header(struct parser *parser, struct ir_global *global) {
  struct lexer *lexer = &parser->lexer;
  struct token name = lexer->token;
  advance(lexer);
  expect(lexer, '=');
  global->is_defined = !parse_linkage(lexer, global) || global->kind != IR_VARIABLE;
  global->tls_model = parse_tls_model(lexer);
  global->unnamed_addr = accept_keyword(lexer, KEYWORD_UNNAMED_ADDR, IR_ADDRESS_MATTERS);
  global->address_space = parse_address_space(parser, 0);
  global->externally_initialized = accept_word(lexer, "externally_initialized");
  static const char *const kinds[] = {"constant", "global", "alias", "ifunc", NULL};
  global->is_constant = parse_choice(lexer, kinds, "'global' or 'constant'") == 0;
  global->type = parse_type(parser);
  global->attributes = &ir_no_attributes;
  if (global->kind == IR_VARIABLE) return name;
  expect(lexer, ',');
  struct lexer target = *lexer;
  global->address_space = parse_target_type(parser)->address_space;
  *lexer = target;
  return name;
}

static const struct ir_type *parse_parameters(struct parser *parser, const struct ir_type *result) {
  struct lexer *lexer = &parser->lexer;
  bool variadic = false;
  expect(lexer, '(');
  for (bool more = lexer->token.kind != ')'; more && !(variadic = accept_word(lexer, "..."));
       more = accept_token(lexer, ',')) {
    array_push(parser->arena, &parser->type_stack, parse_type(parser));
    array_push(parser->arena, &parser->parameter_sets, parse_attributes(parser));
    accept_token(lexer, TOKEN_LOCAL);
  }
  expect(lexer, ')');
  uint32_t count = parser->type_stack.count;
  parser->type_stack.count = 0;
  return ir_function_type(parser->types, result, parser->type_stack.items, count, variadic);
}

static struct token parse_function_header(struct parser *parser, struct ir_global *function,
                                          struct function_header *header) {
  struct lexer *lexer = &parser->lexer;
  uint32_t body = number_map_get(&parser->text->bodies, token_offset(lexer));
  if (body != MAP_ABSENT) {
    function->is_defined = true;
    function->body_offset = (uint64_t)(parser->text->body_spans.items[body].data - lexer->input.data);
    function->body_size = parser->text->body_spans.items[body].length;
  }
  advance(lexer);
  while (lexer->token.kind == TOKEN_METADATA) {
    advance(lexer);
    if (accept_token(lexer, '!') || lexer->token.kind == TOKEN_METADATA) skip_token(lexer);
  }
  parse_linkage(lexer, function);
  function->convention = parse_convention(lexer);
  const struct ir_attribute_set *result_set = parse_attributes(parser);
  const struct ir_type *result = parse_type(parser);
  struct token name = lexer->token;
  if (!accept_token(lexer, TOKEN_GLOBAL)) fail_expected(lexer, "the function's name");
  header->parameters = token_offset(lexer);
  function->type = parse_parameters(parser, result);
  function->unnamed_addr = accept_keyword(lexer, KEYWORD_UNNAMED_ADDR, IR_ADDRESS_MATTERS);
  function->address_space = parse_address_space(parser, parser->module->layout.program_space);
  const struct ir_attribute_set *set = parse_attributes(parser);
  function->alignment = set->alignment;
  if (set->alignment) {
    struct ir_attribute_set *copy = arena_copy(parser->arena, set, sizeof *set);
    copy->alignment = 0;
    set = copy;
  }
  function->attributes = make_attributes(parser, set, result_set);
  return name;
}

static void parse_header(struct module_parser *reader, enum ir_global_kind kind, uint32_t start) {
  struct parser *parser = &reader->parser;
  uint32_t index = reader->module->global_count++;
  struct ir_global *global = &reader->module->globals[index];
  global->kind = kind;
  lexer_seek(&parser->lexer, reader->starts[index] = start);
  struct token name = kind == IR_FUNCTION ? parse_function_header(parser, global, &parser->text->headers[index])
                                          : parse_data_header(parser, global);
  reader->rests[index] = token_offset(&parser->lexer);
  parser->lexer.token = name;
  ir_name_global(reader->module, global, name.is_number ? SPAN("") : name.text, parser->arena);
  if (!name.is_number) return;
  uint32_t *place = number_map_at(parser->arena, &parser->text->numbered_globals, name.number);
  if (*place != MAP_ABSENT) syntax_error(&parser->lexer, "'@%.*s' is defined twice", SPAN_ARGUMENTS(name.text));
  *place = index;
}

static const struct ir_comdat *parse_comdat_use(struct parser *parser, const struct ir_global *global) {
  struct lexer *lexer = &parser->lexer;
  struct span name = global->name;
  const char *place = lexer->token.start;
  advance(lexer);
  if (accept_token(lexer, '(')) {
    name = lexer->token.text;
    if (!accept_token(lexer, TOKEN_COMDAT)) fail_expected(lexer, "a comdat");
    expect(lexer, ')');
  }
  uint32_t index = name_map_get(&parser->text->comdat_symbols.names, name);
  if (index == MAP_ABSENT) {
    struct buffer verbatim = {.arena = parser->arena};
    buffer_print(&verbatim, "\1%.*s", SPAN_ARGUMENTS(name));
    index = name_map_get(&parser->text->comdat_symbols.names, buffer_span(&verbatim));
  }
  if (index == MAP_ABSENT)
    fail_at(lexer, place, FAILURE_INPUT, "the comdat '$%.*s' is not defined", SPAN_ARGUMENTS(name));
  return &parser->module->comdats[index];
}

/* One of the things that may follow a variable's initializer or a function's attributes. */
static bool parse_property(struct parser *parser, struct ir_global *global, attachment_array *attachments) {
  struct lexer *lexer = &parser->lexer;
  if (at_definition(lexer)) return false;
  if (lexer->token.kind == TOKEN_METADATA)
    array_push(parser->arena, attachments, parse_attachment(parser));
  else if (accept_word(lexer, "align"))
    global->alignment = ir_checked_alignment(parser->arena, take_count(lexer, UINT64_MAX));
  else if (accept_word(lexer, "section"))
    global->section = take_string(lexer);
  else if (at_word(lexer, "comdat"))
    global->comdat = parse_comdat_use(parser, global);
  else if (at_word(lexer, "partition"))
    unsupported(parser->arena, "loadable partitions are not supported");
  else if (accept_word(lexer, "code_model") || accept_word(lexer, "gc"))
    take_string(lexer);
  else if (global->kind != IR_FUNCTION)
    return accept_word(lexer, "no_sanitize_address") || accept_word(lexer, "no_sanitize_hwaddress") ||
           accept_word(lexer, "sanitize_address_dyninit") || accept_word(lexer, "sanitize_memtag");
  else if (accept_word(lexer, "personality"))
    global->personality = parse_typed_constant(parser);
  else if (accept_word(lexer, "prefix"))
    global->prefix = parse_typed_constant(parser);
  else if (accept_word(lexer, "prologue"))
    global->prologue = parse_typed_constant(parser);
  else
    return false;
  return true;
}

/* The word, or NULL. IR has few of its letter 'k', so this is several times as fast as memmem. */
static const char *find_block_address(const char *at, const char *end) {
  const struct span word = SPAN("blockaddress");
  enum { PLACE_OF_K = 4 };
  for (; (size_t)(end - at) >= word.length; at++) {
    const char *letter = memchr(at + PLACE_OF_K, 'k', (size_t)(end - at) - word.length + 1);
    if (!letter) break;
    at = letter - PLACE_OF_K;
    if (memcmp(at, word.data, word.length) == 0) return at;
  }
  return NULL;
}

/* Steps over an array or a struct, unless it names a block: those must be known before any body is read. */
static const struct ir_constant *parse_initializer(struct parser *parser, const struct ir_global *global) {
  struct lexer *lexer = &parser->lexer, start = *lexer;
  const struct ir_type *type = global->kind == IR_VARIABLE ? global->type : parse_target_type(parser);
  if (!ir_may_read_later(global) || !ir_is_aggregate(type)) return parse_constant(parser, type);
  if ((!type->packed || accept_token(lexer, '<')) && (lexer->token.kind == '[' || lexer->token.kind == '{')) {
    struct span text = {start.token.start, (size_t)(skip_group(lexer) - start.token.start)};
    if ((!type->packed || accept_token(lexer, '>')) && !find_block_address(text.data, text.data + text.length))
      return ir_make_unread(parser->arena, type, token_offset(&start));
  }
  *lexer = start;
  return parse_constant(parser, type);
}

static void parse_rest(struct module_parser *reader, struct ir_global *global) {
  struct parser *parser = &reader->parser;
  struct lexer *lexer = &parser->lexer;
  attachment_array attachments = {0};
  if (global->kind == IR_FUNCTION) {
    lexer_seek(lexer, reader->starts[global->index]);
    for (advance(lexer); lexer->token.kind == TOKEN_METADATA;)
      array_push(parser->arena, &attachments, parse_attachment(parser));
  }
  lexer_seek(lexer, reader->rests[global->index]);
  if (global->kind == IR_FUNCTION) {
    while (parse_property(parser, global, &attachments)) continue;
  } else {
    if (global->is_defined) global->initializer = parse_initializer(parser, global);
    while (accept_token(lexer, ','))
      if (!parse_property(parser, global, &attachments))
        fail_expected(lexer, "a property such as 'align' or 'section'");
    const struct ir_attribute_set *set = parse_attributes(parser);
    if (set != &ir_empty_attribute_set) global->attributes = make_attributes(parser, set, &ir_empty_attribute_set);
  }
  *(global->body_size ? &parser->text->headers[global->index].attachments : &global->attachments) =
      (struct ir_attachments){attachments.items, attachments.count};
  if (!global->body_size)
    expect_definition(lexer);
  else if (token_offset(lexer) != global->body_offset)
    fail_expected(lexer,
                  lexer->token.kind == '{' ? "a definition after this body" : "an attribute or the function's body");
  lexer->token.start = lexer->input.data + reader->starts[global->index];
  ir_finish_global(reader->module, global, parser->arena);
}

static void parse_globals(struct module_parser *reader) {
  struct ir_module *module = reader->module;
  struct text_module *text = module->text;
  struct arena *arena = reader->parser.arena;
  size_t count = 0;
  for (enum ir_global_kind kind = IR_VARIABLE; kind <= IR_IFUNC; kind++) count += text->globals[kind].count;
  module->globals = arena_new(arena, struct ir_global, count + IR_MOST_ADDED_GLOBALS);
  name_map_reserve(arena, &module->global_names, (uint32_t)count);
  text->headers = arena_new(arena, struct function_header, count);
  reader->starts = arena_raw(arena, uint32_t, count);
  reader->rests = arena_raw(arena, uint32_t, count);
  for (enum ir_global_kind kind = IR_VARIABLE; kind <= IR_IFUNC; kind++)
    array_for_each (start, &text->globals[kind]) parse_header(reader, kind, *start);
  for (size_t i = 0; i < count; i++) parse_rest(reader, &module->globals[i]);
}

static void parse_named_metadata(struct module_parser *reader) {
  struct parser *parser = &reader->parser;
  struct lexer *lexer = &parser->lexer;
  const index_array *starts = &parser->text->named_metadata;
  struct ir_named_metadata *named = arena_new(parser->arena, struct ir_named_metadata, starts->count);
  for (uint32_t i = 0; i < starts->count; i++) {
    lexer_seek(lexer, starts->items[i]);
    named[i].name = lexer->token.text;
    advance(lexer);
    expect(lexer, '=');
    expect(lexer, '!');
    expect(lexer, '{');
    index_array nodes = {0};
    for (bool more = lexer->token.kind != '}'; more; more = accept_token(lexer, ','))
      array_push(parser->arena, &nodes, parse_metadata(parser));
    expect(lexer, '}');
    named[i].nodes = nodes.items;
    named[i].count = nodes.count;
  }
  reader->module->named_metadata = named;
  reader->module->named_metadata_count = starts->count;
}

static bool may_be_in_comment(struct span body, const char *place) {
  enum { LONGEST_LINE = 4096 };
  for (const char *at = place; at > body.data && !is_line_end(*at) && place - at < LONGEST_LINE; at--)
    if (*at == ';') return true;
  return false;
}

/* A body must know that its block's address is taken, even if only another body takes it. */
static void find_foreign_block_addresses(struct parser *parser, const struct ir_global *function) {
  struct lexer *lexer = &parser->lexer;
  struct span body = {lexer->input.data + function->body_offset, function->body_size};
  for (const char *at = body.data; (at = find_block_address(at, body.data + body.length)); at++) {
    if (may_be_in_comment(body, at)) continue;
    lexer->next = at + strlen("blockaddress");
    if (next_character(lexer) != '(') continue;
    advance(lexer);
    advance(lexer);
    const struct ir_global *owner = lexer->token.kind == TOKEN_GLOBAL ? find_global(parser, &lexer->token) : NULL;
    if (!owner || owner == function) continue;
    lexer_seek(lexer, (uint64_t)(at - lexer->input.data));
    parse_constant(parser, owner->address.type);
  }
}

/* Parses each function whose blocks are named, once. */
static taken_block_array resolve_block_addresses(struct parser *parser) {
  uint32_t count = parser->block_references.count;
  struct keyed *keys = arena_raw(parser->arena, struct keyed, count);
  struct block_reference *sorted = arena_raw(parser->arena, struct block_reference, count);
  for (uint32_t i = 0; i < count; i++)
    keys[i] = (struct keyed){parser->block_references.items[i].address->base.global->index, i};
  sort_keyed(parser->arena, keys, count);
  for (uint32_t i = 0, first = 0; i < count; i++) {
    sorted[i] = parser->block_references.items[keys[i].value];
    if (i + 1 < count && keys[i + 1].key == keys[i].key) continue;
    resolve_block_references(parser->module, sorted + first, i + 1 - first, parser->arena);
    first = i + 1;
  }
  taken_block_array taken = {0};
  for (uint32_t i = 0; i < count; i++) {
    uint32_t block = sorted[i].address->block;
    array_push(parser->arena, &taken, (struct ir_taken_block){(uint32_t)keys[i].key, block});
    *number_map_at(parser->arena, &parser->text->foreign_blocks,
                   (uint64_t)(sorted[i].label.start - parser->lexer.input.data)) = block;
  }
  return taken;
}

static void parse_module(struct parser *parser) {
  struct module_parser *reader = (struct module_parser *)parser;
  parser->defines_type = true;
  for (uint32_t i = 0; i < parser->text->types.count; i++) resolve_named_type(parser, i);
  parser->defines_type = false;
  parse_comdats(reader);
  parse_attribute_groups(parser);
  parse_globals(reader);
  parse_named_metadata(reader);
  for (uint32_t i = 0; i < reader->module->global_count; i++)
    if (reader->module->globals[i].body_size) find_foreign_block_addresses(parser, &reader->module->globals[i]);
}

static const char *current_token(struct parser *parser) { return parser->lexer.token.start; }

void text_read_module(struct ir_module *module, struct arena *arena) {
  struct module_parser reader = {.module = module};
  start_parser(&reader.parser, module, module->types);
  parse_locating_failure(&reader.parser, parse_module, current_token);
  taken_block_array taken = resolve_block_addresses(&reader.parser);
  ir_finish_module(module, &taken, arena);
}

struct initializer_parser {
  struct parser parser;
  const struct ir_constant *constant;
};

static void parse_unread(struct parser *parser) {
  const struct ir_constant **constant = &((struct initializer_parser *)parser)->constant;
  lexer_seek(&parser->lexer, (*constant)->bits);
  *constant = parse_constant(parser, (*constant)->type);
}

const struct ir_constant *text_read_initializer(const struct ir_module *module, const struct ir_constant *unread,
                                                struct arena *arena) {
  /* The constant points at types, but not at their table. */
  struct ir_types types = ir_overlay_types(module->types, arena);
  struct initializer_parser reader = {.constant = unread};
  start_parser(&reader.parser, module, &types);
  parse_locating_failure(&reader.parser, parse_unread, current_token);
  return reader.constant;
}
