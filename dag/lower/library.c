/* Calls of the C library that have a shorter form. */
#include "dag/lower/lowering.h"

enum { MAX_COMPARED_WORDS = 4 };

static const struct {
  const char *name;
  uint8_t op, arguments;
} float_functions[] = {{"fabs", OP_FABS, 1},   {"copysign", OP_COPYSIGN, 2}, {"sqrt", OP_SQRT, 1},
                       {"floor", OP_FLOOR, 1}, {"ceil", OP_CEIL, 1},         {"trunc", OP_FTRUNC, 1},
                       {"rint", OP_RINT, 1},   {"fmin", OP_MINNUM, 2},       {"fmax", OP_MAXNUM, 2}};

/* Only a negative operand sets errno, so only that needs the call. */
static node_id guard_square_root(struct lowering *state, const struct ir_instruction *instruction, struct node root) {
  struct dag *dag = state->dag;
  node_id fast = dag_make(dag, root);
  node_id is_negative = dag_compare(dag, F_OLT, root.in[0], dag_const(dag, root.type, 0));
  block_id join = begin_if(state, is_negative, fast, 1);
  block_at(dag, dag->current)->is_cold = true;
  return end_if(state, join, emit_call(state, instruction, &(struct abi_call){0}));
}

static node_id lower_float_function(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_call *call = instruction->call;
  const char *suffix = instruction->type->kind == IR_TYPE_FLOAT   ? "f"
                       : instruction->type->kind == IR_TYPE_FP128 ? "l"
                                                                  : "";
  for (uint32_t i = 0; i < call->argument_count; i++)
    if (operand_type(state, instruction, i) != instruction->type) return 0;
  for (size_t i = 0; i < COUNT_OF(float_functions); i++) {
    struct span name = call->callee->name;
    if (call->argument_count != float_functions[i].arguments || !span_take(&name, float_functions[i].name) ||
        !span_is(name, suffix))
      continue;
    struct node node = {
        float_functions[i].op, float_flags(state, instruction), lower_type(state, instruction->type), {0}};
    for (uint32_t k = 0; k < call->argument_count; k++) node.in[k] = operand_of(state, instruction, k);
    if (ir_call_has(call, IR_ATTRIBUTE_READNONE) || ir_call_has(call, IR_ATTRIBUTE_READONLY))
      return dag_make(state->dag, node);
    bool is_worth_guarding = node.op == OP_SQRT && node.type != TYPE_F128 && !state->dag->function->prefers_size;
    return is_worth_guarding ? guard_square_root(state, instruction, node) : 0;
  }
  return 0;
}

static bool is_only_tested_for_zero(struct lowering *state, const struct ir_instruction *call) {
  const struct ir_instruction *test = call + 1;
  ir_value result = instruction_index(state, call);
  if (test->opcode != IR_ICMP || test->predicate > IR_ICMP_NE || test->operands[0] != result) return false;
  const struct ir_constant *other = ir_value_constant(&state->body, test->operands[1]);
  return other && ir_constant_is_zero(other) && has_one_use(state, result);
}

static node_id load_at(struct lowering *state, const struct ir_instruction *call, uint32_t operand, uint64_t offset,
                       unsigned bytes) {
  uint64_t alignment = ir_parameter_attributes(call->call->attributes, operand)->alignment;
  struct access access = plain_access(operand_type(state, call, operand), log2_floor(alignment));
  node_id address = dag_with_const(state->dag, OP_ADD, operand_of(state, call, operand), (int64_t)offset);
  return dag_load(state->dag, (dag_type)(8 * bytes), address, access_at(access, offset));
}

/* Gives 1 if the blocks differ. The last word may overlap the one before. */
static node_id lower_memory_comparison(struct lowering *state, const struct ir_instruction *call, bool is_ordered) {
  struct dag *dag = state->dag;
  const struct ir_constant *length = ir_value_constant(&state->body, call->operands[2]);
  if (!length || length->kind != IR_CONSTANT_INTEGER || !dag->target->has_unaligned_words) return 0;
  if (operand_type(state, call, 0)->kind != IR_TYPE_POINTER || operand_type(state, call, 1)->kind != IR_TYPE_POINTER)
    return 0;
  uint64_t size = ir_constant_word(length, 0);
  unsigned bytes = size < 4 ? 1 : min_u32(1U << log2_floor(min_u64(size, 8)), type_bytes(dag, dag->target->word_type));
  if (!size || size > (uint64_t)bytes * (dag->function->prefers_size ? 1 : MAX_COMPARED_WORDS)) return 0;
  if (is_ordered && !is_only_tested_for_zero(state, call)) return 0;
  node_id differences = 0;
  for (uint64_t done = 0; done < size; done += bytes) {
    uint64_t offset = min_u64(done, size - bytes);
    node_id a = load_at(state, call, 0, offset, bytes), b = load_at(state, call, 1, offset, bytes);
    node_id difference = dag_binary(dag, OP_XOR, a, b);
    differences = differences ? dag_binary(dag, OP_OR, differences, difference) : difference;
  }
  return dag_resize(dag, dag_compare_const(dag, NE, differences, 0), lower_type(state, call->type), EXTEND_ZERO);
}

static bool is_builtin(const struct lowering *state, const struct ir_call *call) {
  return state->dag->function->level && call->tail != IR_TAIL_MUST && !ir_call_has(call, IR_ATTRIBUTE_NOBUILTIN) &&
         !ir_call_has(call, IR_ATTRIBUTE_STRICTFP);
}

node_id lower_library_call(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_call *call = instruction->call;
  enum ir_type_kind result = instruction->type->kind;
  if (!call->callee || call->callee->is_defined) return 0;
  if (result >= IR_TYPE_FLOAT && result <= IR_TYPE_FP128)
    return is_builtin(state, call) ? lower_float_function(state, instruction) : 0;
  if (call->argument_count != 3 || result != IR_TYPE_INTEGER) return 0;
  bool is_ordered = span_equal(call->callee->name, SPAN("memcmp"));
  if (!is_ordered && !span_equal(call->callee->name, SPAN("bcmp"))) return 0;
  return is_builtin(state, call) ? lower_memory_comparison(state, instruction, is_ordered) : 0;
}
