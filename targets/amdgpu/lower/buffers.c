/* Loads, stores and atomics through a buffer resource. The effect's inputs are the resource, the VGPR address, the
 * scalar offset, the instruction's modifiers and then any data. */
#include "targets/amdgpu/lower.h"

static unsigned sized_access(uint32_t bytes, bool is_store) {
  if (bytes == 1) return is_store ? AMDGPU_BUFFER_STORE_BYTE : AMDGPU_BUFFER_LOAD_UBYTE;
  if (bytes == 2) return is_store ? AMDGPU_BUFFER_STORE_SHORT : AMDGPU_BUFFER_LOAD_USHORT;
  if (bytes % 4 || bytes > 16) return 0;
  return (is_store ? AMDGPU_BUFFER_STORE_DWORD : AMDGPU_BUFFER_LOAD_DWORD) + bytes / 4 - 1;
}

static unsigned atomic_access(struct span name, dag_type type) {
  static const char *const names[] = {"swap", "",    "add", "sub", "smin", "umin", "smax",
                                      "umax", "and", "or",  "xor", "inc",  "dec"};
  if (amdgpu_is_intrinsic(name, "fadd"))
    return type == TYPE_F32 ? AMDGPU_BUFFER_ATOMIC_ADD_F32 : type == TYPE_F64 ? AMDGPU_BUFFER_ATOMIC_ADD_F64 : 0;
  for (unsigned i = 0; i < COUNT_OF(names) && (type == TYPE_I32 || type == TYPE_I64); i++)
    if (*names[i] && amdgpu_is_intrinsic(name, names[i]))
      return (type == TYPE_I64 ? AMDGPU_BUFFER_ATOMIC_SWAP_X2 : AMDGPU_BUFFER_ATOMIC_SWAP) + i;
  return 0;
}

static unsigned cache_bits(const struct dag *dag, uint32_t auxiliary) {
  enum { SC1 = 1 << 4 };
  bool is_third_set = auxiliary & (amdgpu_chip_of(dag)->is_gfx11 ? AMDGPU_DLC : SC1);
  return (auxiliary & (AMDGPU_GLC | AMDGPU_SLC)) | (is_third_set ? AMDGPU_DLC : 0) |
         (auxiliary >> 31 ? AMDGPU_WAITS : 0);
}

/* From a base, a stride, a count of records and the flags. */
static node_id make_resource(struct dag *dag, const struct abi_signature *signature) {
  const struct abi_value *arguments = signature->arguments;
  if (signature->argument_count != 4 || signature->result_count != 1 || signature->results[0].type != TYPE_I128 ||
      arguments[0].type != TYPE_I64 || arguments[1].type != TYPE_I16 || arguments[2].type > TYPE_I64 ||
      arguments[3].type != TYPE_I32)
    return 0;
  node_id words[4];
  amdgpu_split_words(dag, arguments[0].value, EXTEND_ANY, words);
  node_id stride = dag_with_const(dag, OP_SHL, dag_resize(dag, arguments[1].value, TYPE_I32, EXTEND_ZERO), 16);
  words[1] = dag_binary(dag, OP_OR, dag_with_const(dag, OP_AND, words[1], 0xffff), stride);
  words[2] = dag_resize(dag, arguments[2].value, TYPE_I32, EXTEND_ZERO);
  words[3] = arguments[3].value;
  return amdgpu_join_words(dag, TYPE_I128, words);
}

bool amdgpu_lower_buffer_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name) {
  struct abi_signature *signature = &call->signature;
  if (amdgpu_is_intrinsic(name, "make.buffer.rsrc")) {
    node_id resource = make_resource(dag, signature);
    return resource && (signature->results[0].value = resource);
  }
  bool has_index = span_take(&name, "struct.");
  if (!has_index && !span_take(&name, "raw.")) return false;
  span_take(&name, "ptr.");
  if (!span_take(&name, "buffer.")) return false;
  bool is_load = amdgpu_is_intrinsic(name, "load"), is_store = amdgpu_is_intrinsic(name, "store");
  if (signature->argument_count != 4U + has_index + !is_load || signature->result_count != !is_store) return false;
  const struct abi_value *data = signature->arguments, *next = data + !is_load;
  dag_type type = is_store ? data->type : signature->results[0].type;
  unsigned opcode = is_load || is_store           ? sized_access(type_bytes(dag, type), is_store)
                    : span_take(&name, "atomic.") ? atomic_access(name, type)
                                                  : 0;
  for (unsigned i = 1; i < 3U + has_index; i++)
    if (next[i].type != TYPE_I32) return false;
  if (!opcode || type_bits(dag, next[0].type) != 128 || (!is_load && data->type != type)) return false;

  unsigned modifiers = cache_bits(dag, amdgpu_immediate(dag, call, signature->argument_count - 1));
  node_id inputs[5] = {amdgpu_to_tuple(dag, next[0].value)};
  inputs[1] = has_index ? dag_op(dag, OP_PAIR, TYPE_I64, next[1].value, next[2].value, 0) : next[1].value;
  inputs[2] = next[2 + has_index].value;
  inputs[3] = dag_const(dag, TYPE_I32, modifiers | AMDGPU_OFFEN | (has_index ? AMDGPU_IDXEN : 0));
  if (!is_load) inputs[4] = amdgpu_to_tuple(dag, data->value);
  dag_type tuple = is_store ? TYPE_VOID : amdgpu_tuple_type(dag, amdgpu_units(dag, type));
  node_id result = amdgpu_effect(dag, call, opcode, tuple, inputs, 5 - is_load);
  if (!is_store) signature->results[0].value = amdgpu_from_tuple(dag, type, result);
  return true;
}
