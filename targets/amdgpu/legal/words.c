#include "targets/amdgpu/legal/internal.h"

void amdgpu_to_words(struct dag *dag, node_id value, node_id *words) {
  dag_type type = node_type(dag, value);
  if (type == TYPE_I64 || type == TYPE_F64) {
    words[0] = low_half(dag, value);
    words[1] = high_half(dag, value);
  } else if (type_bits(dag, type) > 32) {
    for (uint32_t i = 0; i < type_lanes(dag, type); i++) words[i] = dag_extract(dag, value, i);
  } else {
    if (type == TYPE_F16)
      value = dag_make_list(dag, OP_BUILD_VECTOR, TYPE_V2F16, (node_id[]){value, dag_undef(dag, type)}, 2, 0);
    words[0] = reinterpret(dag, value, TYPE_I32);
  }
}

node_id amdgpu_from_words(struct dag *dag, dag_type type, const node_id *words) {
  if (type == TYPE_I64 || type == TYPE_F64) return dag_op(dag, OP_PAIR, type, words[0], words[1], 0);
  if (type_bits(dag, type) > 32) return dag_make_list(dag, OP_BUILD_VECTOR, type, words, type_lanes(dag, type), 0);
  return type == TYPE_F16 ? dag_extract(dag, reinterpret(dag, words[0], TYPE_V2F16), 0)
                          : reinterpret(dag, words[0], type);
}

node_id amdgpu_load_from_words(struct dag *dag, const struct node *load, const node_id *words, node_id bit) {
  struct access access = node_access(load);
  uint32_t bits = access.narrow ? 8 * access.narrow : type_bits(dag, load->type);
  if (bits >= 32 && !access.narrow) return amdgpu_from_words(dag, load->type, words);
  node_id field = bits < 32 ? dag_binary(dag, OP_LSHR, words[0], bit) : words[0];
  if (!access.narrow) return amdgpu_from_words(dag, load->type, &field);
  if (bits < 32 && access.extension == EXTEND_SIGN) field = dag_op(dag, OP_SEXT_IN, TYPE_I32, field, bits, 0);
  if (bits < 32 && access.extension == EXTEND_ZERO) field = with_ones(dag, OP_AND, field, 0, bits);
  return dag_resize(dag, field, load->type, access.extension);
}
