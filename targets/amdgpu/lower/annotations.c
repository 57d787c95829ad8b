/* The intrinsics with which llc marks divergent control flow, in IR that has been through its first passes. Their masks
 * only carry one bit for each lane from one of them to the next. Here each lane follows its own path until after
 * allocation, so a lane's mask is just its own bit, repeated. */
#include "targets/amdgpu/lower.h"

static node_id is_set(struct dag *dag, const struct intrinsic_call *call, uint32_t index) {
  if (index >= call->signature.argument_count || call->signature.arguments[index].type > TYPE_I64)
    amdgpu_refuse_arguments(dag, call);
  return dag_compare_const(dag, NE, call->signature.arguments[index].value, 0);
}

static node_id as_mask(struct dag *dag, const struct intrinsic_call *call, node_id bit) {
  dag_type type = call->signature.results[call->signature.result_count - 1].type;
  if (type != TYPE_I32 && type != TYPE_I64) amdgpu_refuse_arguments(dag, call);
  return dag_cast(dag, OP_SEXT, type, bit);
}

bool amdgpu_lower_flow_annotation(struct dag *dag, struct intrinsic_call *call, struct span name) {
  struct abi_value *results = call->signature.results;
  uint32_t count = call->signature.result_count;
  if (count == 2 && (amdgpu_is_intrinsic(name, "if") || amdgpu_is_intrinsic(name, "else"))) {
    results[0].value = is_set(dag, call, 0);
    results[1].value = as_mask(dag, call, dag_compare_const(dag, EQ, results[0].value, 0));
  } else if (count == 1 && amdgpu_is_intrinsic(name, "if.break")) {
    node_id leaves = is_set(dag, call, 0);
    results[0].value = as_mask(dag, call, dag_binary(dag, OP_OR, leaves, is_set(dag, call, 1)));
  } else if (count == 1 && amdgpu_is_intrinsic(name, "loop")) {
    results[0].value = is_set(dag, call, 0);
  } else {
    return !count && amdgpu_is_intrinsic(name, "end.cf");
  }
  return true;
}
