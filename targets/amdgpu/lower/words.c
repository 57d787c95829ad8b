/* Values as the dwords that registers hold. */
#include "targets/amdgpu/lower.h"

enum { MAX_TUPLE = 32 };

static bool is_whole_words(const struct dag *dag, dag_type type) {
  return is_vector(dag, type) && type_bits(dag, type) % 32 == 0 && type_bits(dag, type) > 32;
}

void amdgpu_split_words(struct dag *dag, node_id value, enum extension extension, node_id *words) {
  dag_type type = node_type(dag, value);
  uint32_t count = amdgpu_units(dag, type), bits = type_bits(dag, type);
  if (is_whole_words(dag, type)) {
    value = reinterpret(dag, value, vector_type(dag, TYPE_I32, count));
    for (uint32_t i = 0; i < count; i++) words[i] = dag_extract(dag, value, i);
    return;
  }
  value = dag_resize(dag, reinterpret(dag, value, int_type(dag, bits)), int_type(dag, 32 * count), extension);
  for (uint32_t i = 0; i < count; i++) {
    words[i] = count == 2
                   ? dag_op(dag, OP_HALF, TYPE_I32, value, i, 0)
                   : dag_resize(dag, i ? dag_with_const(dag, OP_LSHR, value, 32LL * i) : value, TYPE_I32, EXTEND_ANY);
  }
}

node_id amdgpu_join_words(struct dag *dag, dag_type type, const node_id *words) {
  uint32_t count = amdgpu_units(dag, type);
  node_id whole = words[0];
  if (is_whole_words(dag, type))
    return reinterpret(dag, dag_make_list(dag, OP_BUILD_VECTOR, vector_type(dag, TYPE_I32, count), words, count, 0),
                       type);
  if (count == 2) {
    whole = dag_op(dag, OP_PAIR, TYPE_I64, words[0], words[1], 0);
  } else if (count > 2) {
    whole = dag_make_list(dag, OP_BUILD_VECTOR, vector_type(dag, TYPE_I32, count), words, count, 0);
    whole = reinterpret(dag, whole, int_type(dag, 32 * count));
  }
  return reinterpret(dag, dag_resize(dag, whole, int_type(dag, type_bits(dag, type)), EXTEND_ANY), type);
}

dag_type amdgpu_tuple_type(struct dag *dag, unsigned units) {
  if (units > MAX_TUPLE) dag_fail(dag, FAILURE_UNSUPPORTED, "an operand of %u registers", units);
  return units <= 2 ? (dag_type)(32 * units) : vector_type(dag, TYPE_I32, units <= 4 ? units : 1U << log2_ceil(units));
}

node_id amdgpu_to_tuple(struct dag *dag, node_id value) {
  uint32_t count = amdgpu_units(dag, node_type(dag, value));
  dag_type tuple = amdgpu_tuple_type(dag, count);
  if (type_bits(dag, tuple) == type_bits(dag, node_type(dag, value))) return reinterpret(dag, value, tuple);
  node_id words[MAX_TUPLE];
  amdgpu_split_words(dag, value, EXTEND_ANY, words);
  for (; count < amdgpu_units(dag, tuple); count++) words[count] = dag_undef(dag, TYPE_I32);
  return amdgpu_join_words(dag, tuple, words);
}

node_id amdgpu_from_tuple(struct dag *dag, dag_type type, node_id tuple) {
  if (type_bits(dag, type) == type_bits(dag, node_type(dag, tuple))) return reinterpret(dag, tuple, type);
  node_id words[MAX_TUPLE];
  amdgpu_split_words(dag, tuple, EXTEND_ANY, words);
  return amdgpu_join_words(dag, type, words);
}
