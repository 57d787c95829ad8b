/* call, invoke and callbr. */
#include "ir/text/body.h"

struct callee {
  ir_value value;
  struct ir_constant *assembly; /* these two get their type after the arguments */
  struct ir_global *undeclared;
  enum ir_intrinsic intrinsic;
};

static struct ir_constant *parse_inline_asm(struct lexer *lexer) {
  struct ir_inline_asm *assembly = arena_new(lexer->arena, struct ir_inline_asm, 1);
  assembly->has_side_effects = accept_word(lexer, "sideeffect");
  accept_word(lexer, "alignstack");
  accept_word(lexer, "inteldialect");
  assembly->can_unwind = accept_word(lexer, "unwind");
  assembly->text = take_string(lexer);
  expect(lexer, ',');
  assembly->constraints = take_string(lexer);
  struct ir_constant *constant = ir_new_constant(lexer->arena, IR_CONSTANT_ASM, NULL);
  constant->assembly = assembly;
  return constant;
}

/* An intrinsic needs no declaration. The module is frozen, so this one lives with the body. */
static struct ir_global *declare_intrinsic(struct lexer *lexer, const struct ir_type *pointer) {
  struct ir_global *global = arena_raw(lexer->arena, struct ir_global, 1);
  *global = (struct ir_global){.name = lexer->token.text,
                               .index = IR_NO_INDEX,
                               .kind = IR_FUNCTION,
                               .intrinsic = ir_intrinsic_named(lexer->token.text),
                               .attributes = &ir_no_attributes,
                               .address = {.type = pointer, .kind = IR_CONSTANT_GLOBAL, .global = global}};
  advance(lexer);
  return global;
}

static struct callee parse_callee(struct body_parser *body, const struct ir_type *pointer) {
  struct lexer *lexer = &body->parser.lexer;
  struct callee callee = {0};
  if (accept_word(lexer, "asm")) {
    callee.assembly = parse_inline_asm(lexer);
    callee.value = ir_add_constant(&body->builder, callee.assembly);
    return callee;
  }
  if (lexer->token.kind == TOKEN_GLOBAL && span_starts_with(lexer->token.text, SPAN("llvm.")) &&
      !find_global(&body->parser, &lexer->token)) {
    callee.undeclared = declare_intrinsic(lexer, pointer);
    callee.value = ir_add_constant(&body->builder, &callee.undeclared->address);
  } else {
    callee.value = parse_value(body, pointer);
  }
  const struct ir_constant *constant = ir_is_constant(callee.value) ? array_last(&body->builder.constants) : NULL;
  if (constant && constant->kind == IR_CONSTANT_GLOBAL) callee.intrinsic = constant->global->intrinsic;
  return callee;
}

static void add_argument(struct body_parser *body, const struct ir_type *type) {
  if (type->kind != IR_TYPE_METADATA) {
    add_operand(body, type);
    return;
  }
  struct ir_constant *constant = ir_new_constant(body->parser.arena, IR_CONSTANT_METADATA, type);
  constant->metadata = parse_metadata(&body->parser);
  array_push(body->parser.arena, &body->operands, ir_add_constant(&body->builder, constant));
}

/* Returns the function type: the one that was stated, or one made from the result and the arguments. */
static const struct ir_type *parse_arguments(struct body_parser *body, const struct ir_type *stated) {
  struct parser *parser = &body->parser;
  struct lexer *lexer = &parser->lexer;
  expect(lexer, '(');
  for (bool more = lexer->token.kind != ')'; more && !accept_word(lexer, "..."); more = accept_token(lexer, ',')) {
    const struct ir_type *type = parse_type(parser);
    array_push(parser->arena, &parser->type_stack, type);
    array_push(parser->arena, &parser->parameter_sets, parse_attributes(parser));
    add_argument(body, type);
  }
  expect(lexer, ')');
  uint32_t count = parser->type_stack.count;
  parser->type_stack.count = 0;
  if (stated->kind == IR_TYPE_FUNCTION) return stated;
  return ir_function_type(parser->types, stated, parser->type_stack.items, count, false);
}

static void parse_bundles(struct body_parser *body, struct ir_call *call) {
  struct lexer *lexer = &body->parser.lexer;
  ARRAY(struct ir_bundle) bundles = {0};
  do {
    struct ir_bundle bundle = {take_string(lexer), body->operands.count, 0};
    expect(lexer, '(');
    for (bool more = lexer->token.kind != ')'; more; more = accept_token(lexer, ',')) {
      if (accept_word(lexer, "metadata"))
        parse_metadata(&body->parser);
      else
        add_typed_operand(body);
    }
    expect(lexer, ')');
    bundle.operand_count = body->operands.count - bundle.first_operand;
    array_push(lexer->arena, &bundles, bundle);
  } while (accept_token(lexer, ','));
  expect(lexer, ']');
  call->bundles = bundles.items;
  call->bundle_count = bundles.count;
}

static void parse_destinations(struct body_parser *body, enum ir_opcode opcode) {
  expect_word(&body->parser.lexer, "to");
  add_successor(body);
  if (opcode == IR_CALLBR) {
    add_successor_list(body);
    return;
  }
  expect_word(&body->parser.lexer, "unwind");
  add_successor(body);
}

struct ir_instruction *parse_call(struct body_parser *body, enum ir_opcode opcode, enum ir_tail_kind tail) {
  struct parser *parser = &body->parser;
  struct lexer *lexer = &parser->lexer;
  struct ir_call call = {.tail = tail, .convention = parse_convention(lexer)};
  const struct ir_attribute_set *result_set = parse_attributes(parser);
  uint32_t space = parse_address_space(parser, parser->module->layout.program_space);
  const struct ir_type *stated = parse_type(parser);
  struct callee callee = parse_callee(body, ir_pointer_type(parser->types, space));
  if (ir_is_debug_intrinsic(callee.intrinsic) && opcode == IR_CALL && stated->kind == IR_TYPE_VOID) {
    parse_debug_record(body, ir_debug_intrinsic_record(callee.intrinsic), true);
    parse_attributes(parser);
    return NULL;
  }
  call.type = parse_arguments(body, stated);
  call.argument_count = body->operands.count;
  if (callee.assembly) callee.assembly->type = call.type;
  if (callee.undeclared) callee.undeclared->type = call.type;
  array_push(parser->arena, &body->operands, callee.value);
  call.attributes = make_attributes(parser, parse_attributes(parser), result_set);
  if (accept_token(lexer, '[')) parse_bundles(body, &call);
  if (opcode != IR_CALL) parse_destinations(body, opcode);
  struct ir_instruction *instruction = emit(body, opcode, call.type->element);
  instruction->call = arena_copy(parser->arena, &call, sizeof call);
  return instruction;
}
