/* Calls, arguments and returns, described to the target's convention. */
#include "dag/lower/lowering.h"

#define ATTRIBUTE(NAME) (1ULL << IR_ATTRIBUTE_##NAME)

static const uint64_t extensions = ATTRIBUTE(SIGNEXT) | ATTRIBUTE(ZEROEXT);
static const uint64_t with_pointee = ATTRIBUTE(BYVAL) | ATTRIBUTE(BYREF);
static const uint64_t refused = ATTRIBUTE(INALLOCA) | ATTRIBUTE(PREALLOCATED) | ATTRIBUTE(SWIFTERROR);
static const uint64_t uncommon = ATTRIBUTE(SRET) | with_pointee | refused;

static inline void describe_leaf(struct lowering *state, struct abi_value *value, const struct ir_type *type,
                                 uint64_t attributes, uint32_t index) {
  *value = (struct abi_value){.type = lower_type(state, type),
                              .extension = attributes & ATTRIBUTE(SIGNEXT)   ? EXTEND_SIGN
                                           : attributes & ATTRIBUTE(ZEROEXT) ? EXTEND_ZERO
                                                                             : EXTEND_ANY,
                              .align_log2 = (uint8_t)log2_floor(type->alignment),
                              .is_first = true,
                              .is_pointer = type->kind == IR_TYPE_POINTER,
                              .is_inreg = attributes & ATTRIBUTE(INREG),
                              .index = index};
}

/* Returns the end of the values that it has filled. */
static inline struct abi_value *describe(struct lowering *state, struct abi_value *next, const struct ir_type *type,
                                         uint64_t attributes, uint32_t index) {
  if (likely(!ir_is_aggregate(type))) {
    if (type->sized) describe_leaf(state, next++, type, attributes, index);
    return next;
  }
  const struct leaf *leaves = type_leaves(state, type);
  for (uint32_t i = 0; i < leaf_count(type); i++, next++) {
    describe_leaf(state, next, leaves[i].type, attributes, index);
    next->is_first = i == 0;
    next->offset = leaves[i].offset;
  }
  return next;
}

static void describe_uncommon(struct lowering *state, struct abi_value *value, const struct abi_value *end,
                              const struct ir_attribute_set *set) {
  if (set->flags & refused) refuse(state, "inalloca, preallocated and swifterror arguments are not supported");
  for (; value != end; value++) {
    value->is_sret = ir_has(set, IR_ATTRIBUTE_SRET);
    value->is_byval = ir_has(set, IR_ATTRIBUTE_BYVAL);
    value->is_byref = ir_has(set, IR_ATTRIBUTE_BYREF);
    if (!(set->flags & with_pointee)) continue;
    if (!set->type || !set->type->sized || !value->is_pointer)
      dag_fail(state->dag, FAILURE_INPUT, "a byval or byref argument must point to a type with a size");
    if (value->is_byval && value->type != state->dag->target->stack_pointer_type)
      refuse(state, "a byval argument whose pointer is not of the stack's size is not supported");
    uint64_t alignment = set->stack_alignment ? set->stack_alignment : set->alignment;
    value->align_log2 = (uint8_t)log2_floor(alignment ? alignment : set->type->alignment);
    value->pointee_bytes = set->type->size;
  }
}

static void describe_results(struct lowering *state, struct abi_signature *signature, struct abi_value *values,
                             const struct ir_type *type, uint64_t attributes) {
  signature->argument_count = (uint32_t)(values - signature->arguments);
  signature->results = values;
  signature->result_count = (uint32_t)(describe(state, values, type, attributes, 0) - values);
  signature->result_bytes = type->sized ? type->size : 0;
}

static uint32_t pack_values(struct lowering *state, const struct ir_type *type, const struct abi_value *values) {
  if (likely(!ir_is_aggregate(type))) return type->sized ? values->value : 0;
  node_id *leaves = arena_raw(state->arena, node_id, leaf_count(type));
  for (uint32_t i = 0; i < leaf_count(type); i++) leaves[i] = values[i].value;
  return pack_leaves(state, type, leaves);
}

uint32_t pack_results(struct lowering *state, const struct ir_type *type, const struct abi_signature *signature) {
  return pack_values(state, type, signature->results);
}

static inline void set_values(struct lowering *state, struct abi_value *values, const struct ir_type *type,
                              ir_value value) {
  if (likely(!ir_is_aggregate(type))) {
    if (type->sized) values->value = value_of(state, value);
    return;
  }
  const node_id *leaves = leaves_of(state, value);
  for (uint32_t i = 0; i < leaf_count(type); i++) values[i].value = leaves[i];
}

/* A value outside its range is only poison, which `freeze` could expose, so the range counts only with noundef. */
static node_id assume_range(struct lowering *state, node_id value, const struct ir_type *type,
                            const struct ir_attribute_set *set) {
  if (likely(!ir_has(set, IR_ATTRIBUTE_RANGE)) || !ir_has(set, IR_ATTRIBUTE_NOUNDEF)) return value;
  if (type->kind != IR_TYPE_INTEGER || set->range_start >= set->range_end) return value;
  uint32_t bits = max_u32(log2_ceil(set->range_end), 1);
  return bits < type->bits ? dag_op(state->dag, OP_ASSUME_ZEXT, lower_type(state, type), value, bits, 0) : value;
}

void lower_entry(struct lowering *state) {
  const struct ir_global *function = state->body.function;
  const struct ir_instruction *arguments = state->body.instructions;
  const struct ir_type *result = function->type->element;
  struct abi_signature *signature = &state->signature;
  size_t count = leaf_count(result);
  for (uint32_t i = 0; i < state->body.argument_count; i++) count += leaf_count(arguments[i].type);
  struct abi_value *next = arena_raw(state->arena, struct abi_value, count);
  *signature = (struct abi_signature){
      .arguments = next, .convention = function->convention, .is_variadic = function->type->variadic};
  for (uint32_t i = 0; i < state->body.argument_count; i++) {
    const struct ir_attribute_set *set = ir_parameter_attributes(function->attributes, i);
    struct abi_value *first = next;
    next = describe(state, next, arguments[i].type, set->flags, i);
    if (set->flags & uncommon) describe_uncommon(state, first, next, set);
  }
  describe_results(state, signature, next, result, function->attributes->result->flags);
  state->dag->target->lower_entry(state->dag, signature);
  next = signature->arguments;
  for (uint32_t i = 0; i < state->body.argument_count; next += leaf_count(arguments[i++].type))
    state->values[i] = assume_range(state, pack_values(state, arguments[i].type, next), arguments[i].type,
                                    ir_parameter_attributes(function->attributes, i));
}

void lower_return(struct lowering *state, const struct ir_instruction *instruction) {
  if (unlikely(state->exit_profiler.length)) call_profiler(state, state->exit_profiler);
  if (state->protector) check_protector(state);
  if (instruction->operand_count)
    set_values(state, state->signature.results, operand_type(state, instruction, 0), instruction->operands[0]);
  state->dag->target->lower_return(state->dag, &state->signature);
}

/* Calls */

static uint64_t result_attributes(const struct ir_call *call) {
  return call->attributes->result->flags | ir_callee_attributes(call)->result->flags;
}

void describe_call(struct lowering *state, const struct ir_instruction *instruction, struct abi_signature *signature) {
  const struct ir_call *call = instruction->call;
  const struct ir_attributes *declared = ir_callee_attributes(call);
  size_t count = leaf_count(instruction->type) + 1;
  for (uint32_t i = 0; i < call->argument_count; i++)
    count += max_u32(leaf_count(operand_type(state, instruction, i)), 1);
  array_reserve(state->arena, &state->call_values, count);
  struct abi_value *next = state->call_values.items;
  *signature =
      (struct abi_signature){.arguments = next, .convention = call->convention, .is_variadic = call->type->variadic};
  for (uint32_t i = 0; i < call->argument_count; i++) {
    const struct ir_type *type = operand_type(state, instruction, i);
    uint64_t attributes =
        ir_parameter_attributes(call->attributes, i)->flags | ir_parameter_attributes(declared, i)->flags;
    struct abi_value *first = next;
    next = describe(state, next, type, attributes, i);
    if (unlikely(type->kind == IR_TYPE_METADATA)) *next++ = (struct abi_value){.is_first = true, .index = i};
    set_values(state, first, type, instruction->operands[i]);
    if (unlikely(attributes & uncommon)) {
      struct ir_attribute_set set = ir_call_argument_attributes(call, i);
      describe_uncommon(state, first, next, &set);
    }
    if (unlikely(i >= call->type->count))
      for (; first != next; first++) first->is_variadic = true;
  }
  describe_results(state, signature, next, instruction->type, result_attributes(call));
}

static const struct ir_instruction *skip_ignored(const struct ir_instruction *next) {
  while (next->opcode == IR_BITCAST || (next->opcode == IR_CALL && is_ignored_intrinsic(next->call->intrinsic))) next++;
  return next;
}

/* Many calls may lead to one block that ends many lifetimes, so the answer is kept. */
static const struct ir_instruction *first_unignored(struct lowering *state, const struct ir_block *block) {
  const struct ir_instruction *first = &state->body.instructions[block->first + block->phi_count];
  if (first->opcode != IR_BITCAST && first->opcode != IR_CALL) return first;
  uint32_t *index = number_map_at(state->arena, &state->first_unignored, block->position);
  if (*index == MAP_ABSENT) *index = instruction_index(state, skip_ignored(first));
  return &state->body.instructions[*index];
}

/* Whether the function returns the call's result at once, here or in a successor that does nothing else. */
static bool is_in_tail_position(struct lowering *state, const struct ir_instruction *call) {
  const struct ir_body *body = &state->body;
  const struct ir_instruction *next = skip_ignored(call + 1);
  const struct ir_block *successor = next->opcode == IR_BR && !next->operand_count ? successor_block(state, 0) : NULL;
  if (successor) next = first_unignored(state, successor);
  if (next->opcode != IR_RET) return false;
  if (!next->operand_count) return true;
  ir_value result = next->operands[0];
  if (successor && result - successor->first < successor->phi_count)
    result = body->instructions[result].operands[state->block->successors[0].index];
  if (ir_is_constant(result)) return false;
  if (body->instructions[result].opcode == IR_BITCAST && body->instructions[result].type == call->type)
    result = body->instructions[result].operands[0];
  uint64_t promised = body->function->attributes->result->flags, given = result_attributes(call->call);
  /* A convention may keep a plain i32 sign-extended in a wider register. */
  uint64_t must_agree = ATTRIBUTE(INREG) | (ir_is_integer(call->type, 32) ? ATTRIBUTE(ZEROEXT) : 0);
  return result == instruction_index(state, call) && !(promised & extensions & ~given) &&
         !((promised ^ given) & must_agree);
}

static void choose_tail_call(struct lowering *state, const struct ir_instruction *instruction, struct abi_call *call) {
  if (instruction->call->tail == IR_TAIL_MUST) {
    if (!is_in_tail_position(state, instruction))
      dag_fail(state->dag, FAILURE_INPUT, "a musttail call must be followed by a return of its result");
    if (state->exit_profiler.length) call_profiler(state, state->exit_profiler);
    if (state->protector) check_protector(state);
    call->may_be_tail = call->must_be_tail = true;
  } else if (instruction->call->tail == IR_TAIL_MAY) {
    call->may_be_tail = state->dag->function->level && !state->forbids_tail_calls && !state->protector &&
                        !state->exit_profiler.length && !state->dag->function->frame.calls_returns_twice &&
                        is_in_tail_position(state, instruction);
  }
}

static void check_bundles(struct lowering *state, const struct ir_call *call) {
  for (uint32_t i = 0; i < call->bundle_count; i++)
    if (!span_is(call->bundles[i].tag, "convergencectrl"))
      refuse(state, "the operand bundle \"%.*s\" is not supported", SPAN_ARGUMENTS(call->bundles[i].tag));
}

uint32_t emit_call(struct lowering *state, const struct ir_instruction *instruction, struct abi_call *call) {
  struct dag *dag = state->dag;
  const struct ir_global *callee = instruction->call->callee;
  uint64_t attributes = instruction->call->attributes->function->flags;
  if (callee) attributes |= callee->attributes->function->flags;
  check_bundles(state, instruction->call);
  if (unlikely(instruction->call->convention > IR_CONVENTION_COLD))
    check_convention(state, instruction->call->convention);
  if (attributes & ATTRIBUTE(COLD) && dag->current != ENTRY_BLOCK) block_at(dag, dag->current)->is_cold = true;
  if (unlikely(attributes & ATTRIBUTE(DONT_CALL)) && callee &&
      ir_has(callee->attributes->function, IR_ATTRIBUTE_DONT_CALL))
    check_dont_call(state, instruction, callee);
  if (attributes & ATTRIBUTE(RETURNS_TWICE)) dag->function->frame.calls_returns_twice = true;
  call->never_returns = attributes & ATTRIBUTE(NORETURN);
  call->never_throws = attributes & ATTRIBUTE(NOUNWIND);
  call->callee = callee && !callee->tls_model ? dag_symbol(dag, dag->target->pointer_type, global_symbol(callee->index))
                                              : usual_address(state, value_of(state, ir_callee(instruction)), "a call");
  describe_call(state, instruction, &call->signature);
  struct arena_mark mark = arena_mark(dag->arena->scratch);
  dag->target->lower_call(dag, call);
  if (dag->arena->scratch->next != mark.next) arena_rewind_scratch(dag->arena, mark);
  state->has_left = node_op(dag, call->node) == OP_TAIL_CALL;
  state->has_stored = false;
  if (state->has_left) return 0;
  state->has_calls = true;
  return assume_range(state, pack_results(state, instruction->type, &call->signature), instruction->type,
                      instruction->call->attributes->result);
}

const struct ir_inline_asm *called_asm(const struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_constant *callee = ir_value_constant(&state->body, ir_callee(instruction));
  return callee && callee->kind == IR_CONSTANT_ASM ? callee->assembly : NULL;
}

uint32_t lower_call(struct lowering *state, const struct ir_instruction *instruction) {
  if (instruction->call->intrinsic) return lower_intrinsic(state, instruction);
  if (!instruction->call->callee && called_asm(state, instruction)) return lower_asm(state, instruction);
  node_id inlined = lower_library_call(state, instruction);
  if (inlined) return inlined;
  struct abi_call call = {0};
  choose_tail_call(state, instruction, &call);
  return emit_call(state, instruction, &call);
}

void call_handler(struct lowering *state, struct span name, struct abi_value argument, struct abi_call call) {
  struct dag *dag = state->dag;
  if (!dag->target->has_runtime_library)
    refuse(state, "%s has no '%.*s'", dag->function->options->triple, SPAN_ARGUMENTS(name));
  if (argument.value) {
    argument.type = node_type(dag, argument.value);
    argument.align_log2 = (uint8_t)log2_floor(type_bytes(dag, argument.type));
    argument.is_first = true;
  }
  call.signature = (struct abi_signature){.arguments = &argument, .argument_count = argument.value != 0};
  call.callee = dag_symbol(dag, dag->target->pointer_type, fragment_name(dag->function->fragment, name));
  if (dag->current != ENTRY_BLOCK) block_at(dag, dag->current)->is_cold = true;
  dag->target->lower_call(dag, &call);
  state->has_calls = true;
}

void call_forever(struct lowering *state, const char *name, node_id argument, bool never_throws) {
  call_handler(state, span_of(name), (struct abi_value){.value = argument, .is_pointer = true},
               (struct abi_call){.never_returns = true, .never_throws = never_throws});
  dag_op(state->dag, OP_UNREACHABLE, TYPE_VOID, 0, 0, 0);
}
