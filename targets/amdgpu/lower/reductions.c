/* llvm.amdgcn.wave.reduce: an operation over the values of the active lanes. */
#include "targets/amdgpu/lower.h"

static const struct reduction {
  const char *name;
  uint8_t op;
  uint16_t scalar_row; /* on 32-bit integers */
} reductions[] = {
    {"add", OP_ADD, AMDGPU_S_ADD_U32},
    {"sub", OP_ADD, AMDGPU_S_ADD_U32},
    {"and", OP_AND, AMDGPU_S_AND_B32},
    {"or", OP_OR, AMDGPU_S_OR_B32},
    {"xor", OP_XOR, AMDGPU_S_XOR_B32},
    {"min", OP_SMIN, AMDGPU_S_MIN_I32},
    {"max", OP_SMAX, AMDGPU_S_MAX_I32},
    {"umin", OP_UMIN, AMDGPU_S_MIN_U32},
    {"umax", OP_UMAX, AMDGPU_S_MAX_U32},
    {"fadd", OP_FADD, 0},
    {"fsub", OP_FADD, 0},
    {"fmin", OP_MINNUM, 0},
    {"fmax", OP_MAXNUM, 0},
};

static node_id in_first_lane(struct dag *dag, const struct intrinsic_call *call, node_id value, node_id lanes) {
  node_id lane = dag_resize(dag, dag_unary(dag, OP_CTTZ, lanes), TYPE_I32, EXTEND_ZERO), words[2];
  amdgpu_split_words(dag, value, EXTEND_ANY, words);
  for (unsigned i = 0; i < amdgpu_units(dag, node_type(dag, value)); i++)
    words[i] = amdgpu_effect(dag, call, AMDGPU_V_READLANE_B32, TYPE_I32, (node_id[]){words[i], lane}, 2);
  return amdgpu_join_words(dag, node_type(dag, value), words);
}

static node_id without_first(struct dag *dag, node_id lanes) {
  return dag_binary(dag, OP_AND, lanes, offset_by(dag, lanes, -1));
}

/* A uniform loop that takes the lanes in order. */
static node_id reduce_in_loop(struct dag *dag, const struct intrinsic_call *call, unsigned op, node_id value) {
  dag_type types[] = {amdgpu_chip_of(dag->function)->wave_size, node_type(dag, value)};
  node_id lanes = amdgpu_effect(dag, call, AMDGPU_BALLOT, types[0], (node_id[]){dag_const(dag, TYPE_I1, 1)}, 1);
  block_id test = dag_new_block(dag), step = dag_new_block(dag), done = dag_new_block(dag);
  node_id total = in_first_lane(dag, call, value, lanes);
  dag_jump(dag, test, (node_id[]){without_first(dag, lanes), total}, 2);

  dag_start_block(dag, test, types, 2);
  lanes = block_param(dag, test, 0);
  total = block_param(dag, test, 1);
  dag_branch(dag, dag_compare_const(dag, NE, lanes, 0), step, done);

  dag_start_block(dag, step, NULL, 0);
  node_id next = dag_binary(dag, op, total, in_first_lane(dag, call, value, lanes));
  dag_jump(dag, test, (node_id[]){without_first(dag, lanes), next}, 2);
  dag_start_block(dag, done, NULL, 0);
  return total;
}

node_id amdgpu_reduce_wave(struct dag *dag, const struct intrinsic_call *call, struct span name) {
  const struct reduction *reduction = reductions;
  while (!amdgpu_is_intrinsic(name, reduction->name))
    if (++reduction == reductions + COUNT_OF(reductions)) return 0;
  const struct abi_value *value = call->signature.arguments;
  if (!call->signature.argument_count || is_vector(dag, value->type) || type_bits(dag, value->type) > 64 ||
      is_float(dag, value->type) == !!reduction->scalar_row)
    amdgpu_refuse_arguments(dag, call);
  node_id total;
  if (value->type == TYPE_I32) {
    node_id inputs[] = {value->value, dag_const(dag, TYPE_I32, reduction->scalar_row)};
    total = amdgpu_effect(dag, call, AMDGPU_WAVE_REDUCE, TYPE_I32, inputs, 2);
  } else {
    total = reduce_in_loop(dag, call, reduction->op, value->value);
  }
  if (!strstr(reduction->name, "sub")) return total;
  return dag_binary(dag, reduction->scalar_row ? OP_SUB : OP_FSUB, dag_const(dag, value->type, 0), total);
}
