/* The syntax of each instruction but calls. The common ones are screened as they are read, and
 * ir_finish_body checks what the syntax does not of the rest. */
#include "ir/make/type_rules.h"
#include "ir/text/body.h"

static const struct ir_type *add_next_operand(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  if (lexer->token.kind == ',' && accept_numbered(lexer, " ptr %", TOKEN_LOCAL))
    return add_operand(body, ir_simple_type(body->parser.types, IR_TYPE_POINTER));
  expect(lexer, ',');
  return add_typed_operand(body);
}

static struct ir_instruction *parse_branch(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  bool is_valid = true;
  if (at_word(lexer, "label")) {
    add_successor(body);
  } else {
    is_valid = ir_is_integer(add_typed_operand(body), 1);
    add_next_successor(body);
    add_next_successor(body);
  }
  return emit_screened(body, IR_BR, NULL, is_valid);
}

static struct ir_instruction *parse_switch(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  for (bool is_default = true; is_default || !accept_token(lexer, ']'); is_default = false) {
    add_typed_operand(body);
    add_next_successor(body);
    if (is_default) expect(lexer, '[');
  }
  return emit(body, IR_SWITCH, NULL);
}

static struct ir_instruction *parse_phi(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  const struct ir_type *type = parse_type(&body->parser);
  for (bool more = lexer->token.kind == '['; more; more = accept_comma(lexer)) {
    expect_before_value(lexer, '[');
    array_push(lexer->arena, &body->operands, parse_value(body, type));
    expect_before_value(lexer, ',');
    array_push(lexer->arena, &body->successors, parse_block_name(body));
    expect(lexer, ']');
  }
  array_for_each (block, &body->successors) array_push(lexer->arena, &body->operands, *block);
  struct ir_instruction *instruction = emit_screened(body, IR_PHI, type, ir_may_add_phi(&body->builder));
  instruction->operand_count /= 2;
  return instruction;
}

static struct ir_instruction *parse_binary(struct body_parser *body, enum ir_opcode opcode) {
  struct lexer *lexer = &body->parser.lexer;
  bool compares = !ir_is_binary(opcode);
  enum ir_predicate predicate = compares ? parse_predicate(lexer, opcode) : 0;
  const struct ir_type *type = add_typed_operand(body);
  expect_before_value(lexer, ',');
  add_operand(body, type);
  struct ir_instruction *instruction = compares
                                           ? emit_screened(body, opcode, ir_compare_type(body->parser.types, type),
                                                           ir_is_valid_compare(opcode, predicate, type, type))
                                           : emit_screened(body, opcode, type, ir_is_valid_binary(opcode, type, type));
  instruction->predicate = predicate;
  return instruction;
}

static struct ir_instruction *parse_cast(struct body_parser *body, enum ir_opcode opcode) {
  const struct ir_type *from = add_typed_operand(body);
  if (!accept_word(&body->parser.lexer, "to")) fail_expected(&body->parser.lexer, "'to'");
  const struct ir_type *to = parse_type(&body->parser);
  return emit_screened(body, opcode, to, ir_is_valid_cast(opcode, from, to));
}

static struct ir_instruction *parse_address(struct body_parser *body) {
  const struct ir_type *source = parse_type(&body->parser);
  struct ir_address_types types = ir_start_address(source, add_next_operand(body));
  while (accept_comma(&body->parser.lexer)) {
    const struct ir_type *index = add_typed_operand(body);
    ir_follow_index(&body->builder, &types, body->operands.count - 1, index, array_last(&body->operands));
  }
  struct ir_instruction *instruction = emit_screened(body, IR_GETELEMENTPTR, types.result, types.indexed);
  instruction->source_type = source;
  return instruction;
}

static inline uint8_t take_alignment(struct lexer *lexer) {
  uint64_t bytes = lexer->token.number;
  if (lexer->token.kind == TOKEN_INTEGER) ir_checked_alignment(lexer->arena, bytes);
  if (lexer->token.kind != TOKEN_INTEGER || lexer->token.text.length != 1)
    bytes = take_count(lexer, UINT64_MAX);
  else
    advance(lexer);
  return (uint8_t)log2_floor(bytes);
}

static uint8_t parse_alignment(struct lexer *lexer) {
  if (!accept_word(lexer, "align")) fail_expected(lexer, "'align'");
  return take_alignment(lexer);
}

static struct ir_instruction *parse_alloca(struct body_parser *body) {
  struct parser *parser = &body->parser;
  struct lexer *lexer = &parser->lexer;
  accept_word(lexer, "inalloca");
  accept_word(lexer, "swifterror");
  const struct ir_type *allocated = parse_type(parser);
  uint8_t alignment = (uint8_t)log2_floor(allocated->preferred_alignment);
  uint32_t space = parser->module->layout.alloca_space;
  while (accept_comma(lexer)) {
    if (at_word(lexer, "addrspace"))
      space = parse_address_space(parser, 0);
    else if (at_word(lexer, "align") || body->operands.count)
      alignment = parse_alignment(lexer);
    else
      add_typed_operand(body);
  }
  if (!body->operands.count)
    array_push(lexer->arena, &body->operands,
               ir_add_constant(&body->builder, ir_make_integer(lexer->arena, parser->types->common->integers[32], 1)));
  struct ir_instruction *instruction = emit(body, IR_ALLOCA, ir_pointer_type(parser->types, space));
  instruction->source_type = allocated;
  instruction->alignment_log2 = alignment;
  return instruction;
}

static enum ir_ordering parse_ordering(struct lexer *lexer) {
  if (lexer->token.keyword != KEYWORD_ORDERING) fail_expected(lexer, "an ordering, such as seq_cst");
  return accept_keyword(lexer, KEYWORD_ORDERING, 0);
}

static void parse_scope_and_ordering(struct body_parser *body, struct ir_instruction *instruction) {
  struct lexer *lexer = &body->parser.lexer;
  uint32_t scope = IR_SCOPE_SYSTEM;
  if (accept_word(lexer, "syncscope")) {
    expect(lexer, '(');
    struct span name = take_string(lexer);
    for (scope = 0; scope < body->sync_scopes.count && !span_equal(body->sync_scopes.items[scope], name);) scope++;
    if (scope == IR_MAX_SYNC_SCOPES)
      unsupported(lexer->arena, "there are more than %d synchronization scopes", IR_MAX_SYNC_SCOPES);
    if (scope == body->sync_scopes.count) array_push(lexer->arena, &body->sync_scopes, name);
    expect(lexer, ')');
  }
  instruction->atomic.scope = (uint8_t)scope;
  instruction->atomic.ordering = parse_ordering(lexer);
}

static enum ir_rmw_operation parse_rmw_operation(struct lexer *lexer) {
  for (enum ir_rmw_operation operation = 0; operation < IR_RMW_COUNT; operation++)
    if (accept_word(lexer, ir_rmw_name(operation))) return operation;
  fail_expected(lexer, "an atomic operation");
}

static struct ir_instruction *parse_access(struct body_parser *body, enum ir_opcode opcode) {
  struct lexer *lexer = &body->parser.lexer;
  bool updates = opcode == IR_ATOMICRMW || opcode == IR_CMPXCHG, is_atomic = updates || accept_word(lexer, "atomic");
  uint32_t flags = opcode == IR_CMPXCHG && accept_word(lexer, "weak") ? IR_WEAK : 0;
  flags |= take_flags(lexer);
  enum ir_rmw_operation operation = opcode == IR_ATOMICRMW ? parse_rmw_operation(lexer) : 0;
  const struct ir_type *first = opcode == IR_LOAD ? parse_type(&body->parser) : add_typed_operand(body);
  const struct ir_type *second = add_next_operand(body), *type = updates ? second : first, *result = type;
  if (opcode == IR_CMPXCHG) {
    add_next_operand(body);
    result = ir_exchange_type(body->parser.types, type);
  } else if (opcode == IR_STORE) {
    ir_value *operands = body->operands.items, value = operands[0];
    operands[0] = operands[1];
    operands[1] = value;
    result = NULL;
  }
  bool is_valid = !is_atomic && ir_is_valid_access(second, first);
  struct ir_instruction *instruction = emit_screened(body, opcode, result, is_valid);
  instruction->flags = flags;
  instruction->atomic.operation = operation;
  if (is_atomic) parse_scope_and_ordering(body, instruction);
  if (opcode == IR_CMPXCHG) instruction->atomic.failure_ordering = parse_ordering(lexer);
  if (lexer->token.kind == ',' && accept_following(lexer, " align "))
    instruction->alignment_log2 = take_alignment(lexer);
  else if (accept_comma(lexer))
    instruction->alignment_log2 = parse_alignment(lexer);
  else
    instruction->alignment_log2 = (uint8_t)log2_floor(updates ? type->store_size : type->alignment);
  return instruction;
}

static struct ir_instruction *parse_vector_operation(struct body_parser *body, enum ir_opcode opcode) {
  const struct ir_type *vector = add_typed_operand(body);
  add_next_operand(body);
  if (opcode == IR_EXTRACTELEMENT) return emit(body, opcode, ir_scalar_type(vector));
  const struct ir_type *last = add_next_operand(body);
  return emit(body, opcode, opcode == IR_SHUFFLEVECTOR ? ir_shaped_like(body->parser.types, vector, last) : vector);
}

static struct ir_instruction *parse_aggregate_operation(struct body_parser *body, enum ir_opcode opcode) {
  struct lexer *lexer = &body->parser.lexer;
  const struct ir_type *type = add_typed_operand(body);
  if (opcode == IR_INSERTVALUE) add_next_operand(body);
  uint32_t count = body->operands.count;
  while (accept_comma(lexer)) array_push(lexer->arena, &body->operands, (uint32_t)take_count(lexer, FORWARD_BIT - 1));
  struct ir_instruction *instruction = emit(body, opcode, type);
  instruction->index_count = instruction->operand_count - count;
  instruction->operand_count = count;
  if (opcode == IR_EXTRACTVALUE)
    instruction->type = ir_indexed_type(lexer->arena, type, ir_indices(instruction), instruction->index_count);
  return instruction;
}

static struct ir_instruction *parse_landing_pad(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  const struct ir_type *type = parse_type(&body->parser);
  bool is_cleanup = accept_word(lexer, "cleanup");
  while (accept_word(lexer, "catch") || accept_word(lexer, "filter")) add_typed_operand(body);
  struct ir_instruction *instruction = emit(body, IR_LANDINGPAD, type);
  instruction->flags = is_cleanup ? IR_CLEANUP : 0;
  return instruction;
}

static struct ir_instruction *parse_operands(struct body_parser *body, enum ir_opcode opcode, enum ir_tail_kind tail) {
  struct lexer *lexer = &body->parser.lexer;
  const struct ir_type *type;
  switch (opcode) {
  case IR_RET:
    type = parse_type(&body->parser);
    if (type->kind != IR_TYPE_VOID) add_operand(body, type);
    return emit(body, opcode, NULL);
  case IR_BR: return parse_branch(body);
  case IR_SWITCH: return parse_switch(body);
  case IR_INDIRECTBR:
    add_typed_operand(body);
    expect(lexer, ',');
    add_successor_list(body);
    return emit(body, opcode, NULL);
  case IR_RESUME: add_typed_operand(body); return emit(body, opcode, NULL);
  case IR_INVOKE ... IR_CALL: return parse_call(body, opcode, tail);
  case IR_ADD ... IR_FREM:
  case IR_ICMP:
  case IR_FCMP: return parse_binary(body, opcode);
  case IR_FNEG:
  case IR_FREEZE: return emit(body, opcode, add_typed_operand(body));
  case IR_TRUNC ... IR_ADDRSPACECAST: return parse_cast(body, opcode);
  case IR_SELECT:
    add_typed_operand(body);
    add_next_operand(body);
    return emit(body, opcode, add_next_operand(body));
  case IR_PHI: return parse_phi(body);
  case IR_GETELEMENTPTR: return parse_address(body);
  case IR_ALLOCA: return parse_alloca(body);
  case IR_LOAD ... IR_CMPXCHG: return parse_access(body, opcode);
  case IR_VA_ARG:
    add_typed_operand(body);
    expect(lexer, ',');
    return emit(body, opcode, parse_type(&body->parser));
  case IR_EXTRACTELEMENT ... IR_SHUFFLEVECTOR: return parse_vector_operation(body, opcode);
  case IR_EXTRACTVALUE:
  case IR_INSERTVALUE: return parse_aggregate_operation(body, opcode);
  case IR_LANDINGPAD: return parse_landing_pad(body);
  default: return emit(body, opcode, NULL);
  }
}

static uint32_t allowed_flags(enum ir_opcode opcode) {
  switch (opcode) {
  case IR_ADD ... IR_MUL:
  case IR_SHL:
  case IR_TRUNC: return IR_NUW | IR_NSW;
  case IR_UDIV:
  case IR_SDIV:
  case IR_LSHR:
  case IR_ASHR: return IR_EXACT;
  case IR_OR: return IR_DISJOINT;
  case IR_ZEXT:
  case IR_UITOFP: return IR_NNEG;
  case IR_ICMP: return IR_SAMESIGN;
  case IR_GETELEMENTPTR: return IR_INBOUNDS | IR_NUW | IR_NSW;
  case IR_LOAD ... IR_CMPXCHG: return IR_VOLATILE;
  case IR_FADD ... IR_FNEG:
  case IR_FPTRUNC:
  case IR_FPEXT:
  case IR_FCMP:
  case IR_SELECT:
  case IR_PHI:
  case IR_CALL: return IR_FAST_MATH;
  default: return 0;
  }
}

struct ir_instruction *parse_instruction(struct body_parser *body) {
  struct lexer *lexer = &body->parser.lexer;
  enum ir_tail_kind tail = accept_keyword(lexer, KEYWORD_TAIL, IR_TAIL_NONE);
  if (lexer->token.keyword == KEYWORD_FUNCLET)
    unsupported(lexer->arena, "Windows exception handling (%.*s) is not supported", SPAN_ARGUMENTS(lexer->token.text));
  if (lexer->token.keyword != KEYWORD_OPCODE || (tail && lexer->token.number != IR_CALL))
    fail_expected(lexer, lexer->token.kind == TOKEN_WORD ? "an instruction"
                                                         : "an instruction; a block ends only with a terminator");
  const char *place = lexer->token.start;
  enum ir_opcode opcode = (enum ir_opcode)lexer->token.number;
  uint32_t flags = opcode == IR_GETELEMENTPTR && accept_following(lexer, " inbounds ") ? IR_INBOUNDS | IR_NSW : 0;
  if (!flags) advance(lexer);
  flags |= take_flags(lexer);
  struct ir_instruction *instruction = parse_operands(body, opcode, tail);
  if (!instruction) return NULL;
  instruction->flags |= flags;
  if (instruction->flags && instruction->flags & ~(allowed_flags(opcode) | IR_WEAK | IR_CLEANUP))
    fail_at(lexer, place, FAILURE_INPUT, "'%s' cannot have one of these flags", ir_opcode_name(opcode));
  if (opcode == IR_FENCE) parse_scope_and_ordering(body, instruction);
  return instruction;
}
