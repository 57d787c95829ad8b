/* A body's blocks, names, attachments and debug records. */
#include "ir/text/body.h"

static inline const struct local *find_local(const struct body_parser *body, const struct token *name) {
  if (name->is_number && name->number < body->numbered.count) {
    const struct local *local = &body->numbered.items[name->number];
    return local->type ? local : NULL;
  }
  uint32_t index = find_symbol(&body->symbols, name);
  return index == MAP_ABSENT ? NULL : &body->locals.items[index];
}

/* Without a name, it takes the next number. */
static void define_any_local(struct body_parser *body, const struct token *name, struct local local) {
  enum { LARGEST_GAP = 16 };
  struct lexer *lexer = &body->parser.lexer;
  struct token unnamed = {.is_number = true, .number = body->next_number, .start = lexer->token.start};
  if (!name) name = &unnamed;
  if (name->is_number) {
    if (name->number < body->next_number)
      fail_at(lexer, name->start, FAILURE_INPUT, "the number %.*s is taken: unnamed values and blocks count too",
              SPAN_ARGUMENTS(name->text));
    bool is_dense = body->next_number == body->numbered.count && name->number - body->next_number <= LARGEST_GAP;
    body->next_number = name->number + 1;
    if (is_dense) {
      while (body->numbered.count < name->number) array_push(lexer->arena, &body->numbered, (struct local){0});
      array_push(lexer->arena, &body->numbered, local);
      return;
    }
  }
  add_symbol(lexer, &body->symbols, name, body->locals.count);
  array_push(lexer->arena, &body->locals, local);
}

/* Whether the token is the number that follows on those before, as most names are. */
static inline bool is_next_number(const struct body_parser *body, const struct token *name) {
  return name->is_number && name->number == body->numbered.count && body->next_number == body->numbered.count;
}

static inline void define_next(struct body_parser *body, struct local local) {
  body->next_number++;
  array_push(body->parser.arena, &body->numbered, local);
}

static inline void define_local(struct body_parser *body, const struct token *name, struct local local) {
  if (name && is_next_number(body, name))
    define_next(body, local);
  else
    define_any_local(body, name, local);
}

/* `local` is NULL for a forward reference. */
static inline ir_value use_local(struct body_parser *body, const struct local *local, const struct ir_type *type) {
  struct lexer *lexer = &body->parser.lexer;
  ir_value value = local ? local->value : FORWARD_BIT | body->forward.count;
  if (!local) array_push(lexer->arena, &body->forward, (struct forward_use){lexer->token, type, NULL});
  if (unlikely(local && local->type != type)) fail_type_mismatch(lexer, &lexer->token, local->type, type);
  advance(lexer);
  return value;
}

struct local parse_any_value(struct body_parser *body, const struct ir_type *type) {
  struct lexer *lexer = &body->parser.lexer;
  if (lexer->token.kind != TOKEN_LOCAL)
    return (struct local){type, ir_add_constant(&body->builder, parse_constant(&body->parser, type)), HOME_EVERYWHERE};
  const char *place = lexer->token.start;
  const struct local *local = find_local(body, &lexer->token);
  ir_value value = use_local(body, local, type);
  if (unlikely(type->kind == IR_TYPE_LABEL)) fail_at(lexer, place, FAILURE_INPUT, "a block cannot be used as a value");
  return (struct local){type, value, local ? local->home : HOME_UNKNOWN};
}

ir_value parse_block_name(struct body_parser *body) {
  if (body->parser.lexer.token.kind != TOKEN_LOCAL) fail_expected(&body->parser.lexer, "a block");
  return use_local(body, find_local(body, &body->parser.lexer.token),
                   ir_simple_type(body->parser.types, IR_TYPE_LABEL));
}

void add_successor(struct body_parser *body) {
  if (!at_word(&body->parser.lexer, "label")) fail_expected(&body->parser.lexer, "'label'");
  advance_to_value(&body->parser.lexer);
  array_push(body->parser.arena, &body->successors, parse_block_name(body));
}

void add_next_successor(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  if (lexer->token.kind == ',' && accept_numbered(lexer, " label %", TOKEN_LOCAL)) {
    array_push(body->parser.arena, &body->successors, parse_block_name(body));
    return;
  }
  expect(lexer, ',');
  add_successor(body);
}

void add_successor_list(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  expect(lexer, '[');
  for (bool more = lexer->token.kind != ']'; more; more = accept_token(lexer, ',')) add_successor(body);
  expect(lexer, ']');
}

static inline bool is_forward(ir_value value) { return (value & (IR_CONSTANT_BIT | FORWARD_BIT)) == FORWARD_BIT; }

static inline void place_value(struct body_parser *body, ir_value *place, ir_value value) {
  *place = value;
  if (is_forward(value)) body->forward.items[value - FORWARD_BIT].place = place;
}

struct ir_instruction *emit_screened(struct body_parser *body, enum ir_opcode opcode, const struct ir_type *type,
                                     bool is_valid) {
  struct ir_instruction *instruction = ir_add_instruction(&body->builder, opcode, body->operands.count);
  if (!is_valid) ir_doubt(&body->builder);
  instruction->type = type ? type : ir_simple_type(body->parser.types, IR_TYPE_VOID);
  for (uint32_t i = 0; i < body->operands.count; i++)
    place_value(body, &instruction->operands[i], body->operands.items[i]);
  if (ir_is_terminator(opcode)) {
    struct ir_edge *edges = ir_end_block(&body->builder, body->successors.count);
    for (uint32_t i = 0; i < body->successors.count; i++) place_value(body, &edges[i].block, body->successors.items[i]);
  }
  body->operands.count = body->successors.count = 0;
  return instruction;
}

static uint32_t location_of(struct body_parser *body, ir_metadata handle) {
  if (handle == body->last_location_node) return body->last_location;
  struct ir_di node;
  ir_metadata_di(&body->builder.body->metadata, handle, &node, body->parser.arena);
  body->last_location_node = handle;
  body->last_location = 0;
  if (node.kind == IR_DI_LOCATION)
    body->last_location =
        ir_add_location(&body->builder, (struct ir_location){node.line, node.column, node.scope, node.inlined_at});
  return body->last_location;
}

static ir_value parse_debug_value(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  if (lexer->token.kind != TOKEN_METADATA && lexer->token.kind != '!')
    return parse_value(body, parse_type(&body->parser));
  parse_metadata(&body->parser);
  return IR_NO_VALUE;
}

/* One value, or those of a DIArgList. Returns their count. */
static uint32_t parse_debug_values(struct body_parser *body, ir_value values[IR_MAX_DEBUG_ARGUMENTS]) {
  struct lexer *lexer = &body->parser.lexer;
  if (lexer->token.kind != TOKEN_METADATA || !span_is(lexer->token.text, "DIArgList")) {
    values[0] = parse_debug_value(body);
    return 1;
  }
  size_t count = 0;
  advance(lexer);
  expect(lexer, '(');
  for (bool more = lexer->token.kind != ')'; more; more = accept_token(lexer, ','))
    values[count++ % IR_MAX_DEBUG_ARGUMENTS] = parse_debug_value(body);
  expect(lexer, ')');
  if (count && count <= IR_MAX_DEBUG_ARGUMENTS) return (uint32_t)count;
  values[0] = IR_NO_VALUE;
  return 1;
}

void parse_debug_record(struct body_parser *body, enum ir_debug_record_kind kind, bool is_intrinsic) {
  enum { ASSIGNED_ADDRESS = 4 };
  struct parser *parser = &body->parser;
  struct lexer *lexer = &parser->lexer;
  if (lexer->token.kind != '(') fail_expected(lexer, "'('");
  if (!parser->module->has_debug_info) {
    skip_group(lexer);
    return;
  }
  struct ir_debug_record record = {.kind = kind, .instruction = body->builder.instructions.count, .value = IR_NO_VALUE};
  ir_metadata last = 0;
  ir_value values[IR_MAX_DEBUG_ARGUMENTS] = {IR_NO_VALUE};
  uint32_t count = 1;
  uint32_t index = kind == IR_DEBUG_LABEL;
  advance(lexer);
  do {
    if (is_intrinsic) expect_word(lexer, "metadata");
    if (index == 1) record.value = values[0];
    if (index == ASSIGNED_ADDRESS)
      ir_apply_assignment(&body->builder, &record, parse_debug_value(body));
    else if (index)
      last = parse_metadata(parser);
    else
      count = parse_debug_values(body, values);
    if (index == 1) record.variable = last;
    if (index++ == 2 && kind != IR_DEBUG_LABEL) record.expression = last;
  } while (accept_token(lexer, ','));
  expect(lexer, ')');
  if (!is_intrinsic) record.location = location_of(body, last);
  if (record.kind != kind) count = 1;
  values[0] = record.value;
  ir_add_debug_records(&body->builder, record, values, count);
}

static void parse_hash_record(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  struct span name = lexer->token.text;
  if (!span_take(&name, "dbg_")) fail_expected(lexer, "an instruction");
  advance(lexer);
  parse_debug_record(body,
                     span_is(name, "label")     ? IR_DEBUG_LABEL
                     : span_is(name, "declare") ? IR_DEBUG_DECLARE
                                                : IR_DEBUG_VALUE,
                     false);
}

/* Without an instruction, they belong to the last debug record. */
static void parse_attachments(struct body_parser *body, struct ir_instruction *instruction) {
  struct ir_builder *builder = &body->builder;
  struct lexer *lexer = &body->parser.lexer;
  while (lexer->token.kind == ',') {
    if (instruction && accept_numbered(lexer, " !tbaa !", TOKEN_METADATA)) {
      ir_attach(builder, IR_HAS_TYPE_TAG,
                (struct ir_attachment){SPAN("tbaa"), parse_metadata(&body->parser), builder->instructions.count - 1});
      continue;
    }
    advance(lexer);
    struct ir_attachment attachment = parse_attachment(&body->parser);
    attachment.instruction = builder->instructions.count - 1;
    if (!span_is(attachment.name, "dbg")) {
      if (instruction) ir_attach(builder, ir_attachment_flag(attachment.name), attachment);
    } else if (body->parser.module->has_debug_info && instruction) {
      instruction->location = location_of(body, attachment.node);
    } else if (body->parser.module->has_debug_info) {
      struct ir_debug_record *last = &array_last(&builder->debug_records);
      for (struct ir_debug_record *record = last - last->argument; record <= last; record++)
        record->location = location_of(body, attachment.node);
    }
  }
}

/* Returns whether it ends the block. */
static bool parse_statement(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  while (lexer->token.kind == TOKEN_ATTRIBUTES) parse_hash_record(body);
  const char *start = body->statement = lexer->token.start;
  bool is_named = lexer->token.kind == TOKEN_LOCAL, is_next = is_named && is_next_number(body, &lexer->token);
  struct token name;
  if (is_named && !is_next) name = lexer->token;
  if (is_named && !accept_following(lexer, " =")) {
    advance(lexer);
    expect(lexer, '=');
  }
  struct ir_instruction *instruction = parse_instruction(body);
  if (instruction && instruction->type->kind != IR_TYPE_VOID) {
    if (instruction->type->kind == IR_TYPE_LABEL)
      fail_at(lexer, start, FAILURE_INPUT, "an instruction cannot give a label");
    struct local result = {instruction->type, body->builder.instructions.count - 1,
                           ir_is_terminator(instruction->opcode) ? HOME_UNKNOWN : ir_home_here(&body->builder)};
    if (is_next)
      define_next(body, result);
    else
      define_any_local(body, is_named ? &name : NULL, result);
  } else if (is_named) {
    fail_at(lexer, start, FAILURE_INPUT, "this instruction gives no value, so it cannot have a name");
  }
  if (instruction) array_push(lexer->arena, &body->offsets, (uint32_t)(start - lexer->input.data));
  parse_attachments(body, instruction);
  return instruction && ir_is_terminator(instruction->opcode);
}

static void name_arguments(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  const struct ir_global *function = body->builder.body->function;
  lexer_seek(lexer, body->parser.text->headers[function->index].parameters);
  for (uint32_t i = 0; i < function->type->count; i++) {
    advance(lexer);
    parse_type(&body->parser);
    while (lexer->token.kind != TOKEN_LOCAL && lexer->token.kind != ',' && lexer->token.kind != ')') skip_token(lexer);
    define_local(body, lexer->token.kind == TOKEN_LOCAL ? &lexer->token : NULL,
                 (struct local){function->type->members[i], i, HOME_EVERYWHERE});
    if (body->builder.body->argument_names && lexer->token.kind == TOKEN_LOCAL && !lexer->token.is_number)
      body->builder.body->argument_names[i] = lexer->token.text;
    accept_token(lexer, TOKEN_LOCAL);
  }
}

static void parse_blocks(struct parser *parser) {
  struct body_parser *body = (struct body_parser *)parser;
  struct lexer *lexer = &parser->lexer;
  name_arguments(body);
  lexer_seek(lexer, body->builder.body->function->body_offset + 1);
  do {
    struct local block = {ir_simple_type(parser->types, IR_TYPE_LABEL), body->builder.blocks.count, HOME_EVERYWHERE};
    define_local(body, lexer->token.kind == TOKEN_LABEL ? &lexer->token : NULL, block);
    accept_token(lexer, TOKEN_LABEL);
    while (!parse_statement(body)) continue;
  } while (lexer->token.kind != '}' && !at_word(lexer, "uselistorder"));
}

static ir_value resolve(const struct body_parser *body, const struct token *name, const struct ir_type *type) {
  const struct local *local = find_local(body, name);
  if (!local)
    fail_at(&body->parser.lexer, name->start, FAILURE_INPUT, "'%%%.*s' is not defined", SPAN_ARGUMENTS(name->text));
  if (local->type != type) fail_type_mismatch(&body->parser.lexer, name, local->type, type);
  return local->value;
}

static void resolve_block(const struct body_parser *body, const struct block_reference *reference) {
  reference->address->block = resolve(body, &reference->label, ir_simple_type(body->parser.types, IR_TYPE_LABEL));
}

static void parse_and_finish(struct parser *parser) {
  struct body_parser *body = (struct body_parser *)parser;
  struct ir_builder *builder = &body->builder;
  parse_blocks(parser);
  array_for_each (use, &body->forward) {
    if (use->place) *use->place = resolve(body, &use->name, use->type);
  }
  array_for_each (record, &builder->debug_records) {
    const struct forward_use *use =
        is_forward(record->value) ? &body->forward.items[record->value - FORWARD_BIT] : NULL;
    if (use) record->value = resolve(body, &use->name, use->type);
  }
  array_for_each (reference, &parser->block_references) {
    uint32_t known =
        number_map_get(&parser->text->foreign_blocks, (uint64_t)(reference->label.start - parser->lexer.input.data));
    if (known != MAP_ABSENT)
      reference->address->block = known;
    else if (reference->address->base.global == builder->body->function)
      resolve_block(body, reference);
    else
      fail_at(&parser->lexer, reference->label.start, FAILURE_UNSUPPORTED,
              "this blockaddress must be on a line without a ';' before it");
    ir_note_block_address(builder, &reference->address->base);
  }
  struct ir_attachments own = parser->text->headers[builder->body->function->index].attachments;
  for (uint32_t i = 0; i < own.count; i++) array_push(parser->arena, &builder->attachments, own.items[i]);
  builder->body->sync_scopes = body->sync_scopes.items;
  body->is_finishing = true;
  ir_finish_body(builder);
}

static const char *place_of_failure(struct parser *parser) {
  const struct body_parser *body = (const struct body_parser *)parser;
  uint32_t index = body->builder.checking - body->builder.body->argument_count;
  if (!body->is_finishing || index >= body->offsets.count) return body->statement;
  return parser->lexer.input.data + body->offsets.items[index];
}

static void start_body(struct body_parser *body, const struct ir_module *module, const struct ir_global *function,
                       struct arena *arena) {
  uint32_t expected = (uint32_t)(function->body_size / (module->has_debug_info ? 96 : 40)) + 4;
  *body = (struct body_parser){.statement = module->input.data + function->body_offset};
  ir_start_body(&body->builder, module, function, expected, arena);
  start_parser(&body->parser, module, &body->builder.types);
  array_reserve(arena, &body->offsets, expected);
  array_reserve(arena, &body->numbered, expected);
  array_expect(arena, &body->forward, expected / 2);
  array_expect(arena, &body->builder.far_uses, expected / 2);
  array_expect(arena, &body->builder.doubts, expected / 4);
  array_push(arena, &body->sync_scopes, SPAN("singlethread"));
  array_push(arena, &body->sync_scopes, SPAN(""));
}

const struct ir_body *text_read_body(const struct ir_module *module, const struct ir_global *function,
                                     struct arena *arena) {
  struct body_parser body;
  start_body(&body, module, function, arena);
  parse_locating_failure(&body.parser, parse_and_finish, place_of_failure);
  return body.builder.body;
}

void resolve_block_references(const struct ir_module *module, const struct block_reference *references, uint32_t count,
                              struct arena *arena) {
  struct arena_mark mark = arena_mark(arena);
  struct body_parser body;
  start_body(&body, module, references->address->base.global, arena);
  parse_locating_failure(&body.parser, parse_blocks, place_of_failure);
  for (uint32_t i = 0; i < count; i++) resolve_block(&body, &references[i]);
  arena_rewind(arena, mark);
}
