/* Loads, stores and atomics through a buffer resource. */
#include "targets/amdgpu/lower/buffers.h"

static unsigned sized_access(uint32_t bytes, bool is_store) {
  if (bytes == 1) return is_store ? AMDGPU_BUFFER_STORE_BYTE : AMDGPU_BUFFER_LOAD_UBYTE;
  if (bytes == 2) return is_store ? AMDGPU_BUFFER_STORE_SHORT : AMDGPU_BUFFER_LOAD_USHORT;
  if (bytes % 4 || bytes > 16) return 0;
  return (is_store ? AMDGPU_BUFFER_STORE_DWORD : AMDGPU_BUFFER_LOAD_DWORD) + bytes / 4 - 1;
}

static unsigned converting_access(const struct dag *dag, dag_type type, bool is_store) {
  uint32_t lanes = max_u32(type_lanes(dag, type), 1), bits = lane_bits(dag, type);
  if (lanes > 4 || (bits != 16 && bits != 32)) return 0;
  return (bits == 16 ? AMDGPU_BUFFER_LOAD_FORMAT_D16_X : AMDGPU_BUFFER_LOAD_FORMAT_X) + 4U * is_store + lanes - 1;
}

static unsigned atomic_access(struct dag *dag, struct span name, dag_type type) {
  static const char *const names[] = {
      [ATOMIC_SWAP] = "swap", [ATOMIC_ADD] = "add",       [ATOMIC_SUB] = "sub",      [ATOMIC_AND] = "and",
      [ATOMIC_OR] = "or",     [ATOMIC_XOR] = "xor",       [ATOMIC_SMAX] = "smax",    [ATOMIC_SMIN] = "smin",
      [ATOMIC_UMAX] = "umax", [ATOMIC_UMIN] = "umin",     [ATOMIC_FADD] = "fadd",    [ATOMIC_FMAX] = "fmax",
      [ATOMIC_FMIN] = "fmin", [ATOMIC_UINC_WRAP] = "inc", [ATOMIC_UDEC_WRAP] = "dec"};
  if (amdgpu_is_intrinsic(name, "cmpswap"))
    return type == TYPE_I32 ? AMDGPU_BUFFER_ATOMIC_CMPSWAP : type == TYPE_I64 ? AMDGPU_BUFFER_ATOMIC_CMPSWAP_X2 : 0;
  for (unsigned operation = 0; operation < COUNT_OF(names); operation++) {
    if (!names[operation] || !amdgpu_is_intrinsic(name, names[operation])) continue;
    unsigned flat = amdgpu_atomic_row(operation, amdgpu_atomic_type(dag, type));
    return flat ? amdgpu_access_in(AMDGPU_BUFFER_LOAD_UBYTE, flat) : 0;
  }
  return 0;
}

static unsigned buffer_row(struct dag *dag, struct span name, dag_type type) {
  if (span_take(&name, "atomic.")) return atomic_access(dag, name, type);
  bool is_store = span_take(&name, "store");
  if (!is_store && !span_take(&name, "load")) return 0;
  if (amdgpu_is_intrinsic(name, ".format")) return converting_access(dag, type, is_store);
  return amdgpu_is_intrinsic(name, "") ? sized_access(type_bytes(dag, type), is_store) : 0;
}

/* A compare-and-swap has the new value and then the expected one in a tuple. */
static node_id data_tuple(struct dag *dag, const struct abi_value *data, uint32_t count) {
  if (count == 1) return amdgpu_to_tuple(dag, data->value);
  node_id words[4];
  unsigned units = amdgpu_units(dag, data->type);
  amdgpu_split_words(dag, data[0].value, EXTEND_ANY, words);
  amdgpu_split_words(dag, data[1].value, EXTEND_ANY, words + units);
  return amdgpu_join_words(dag, amdgpu_tuple_type(dag, 2 * units), words);
}

/* An atomic gets the lowest bit from whether its result is used. */
static unsigned cache_bits(const struct dag *dag, uint32_t auxiliary, bool is_atomic) {
  enum { SC1 = 1 << 4, SCOPE_SHIFT = 3 };
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  unsigned bits = auxiliary & (AMDGPU_GLC | AMDGPU_SLC | AMDGPU_DLC) & ~(unsigned)is_atomic;
  if (chip->has_temporal_hints) bits |= AMDGPU_SCOPE(auxiliary >> SCOPE_SHIFT & 3);
  if (chip->encodings == AMDGPU_GFX9_ENCODINGS)
    bits = (bits & ~(unsigned)AMDGPU_DLC) | (auxiliary & SC1 && chip->has_scope_bits ? AMDGPU_DLC : 0);
  return bits | (auxiliary >> 31 ? AMDGPU_WAITS : 0);
}

static bool is_swizzled(const struct dag *dag, uint32_t auxiliary) {
  return auxiliary & (amdgpu_chip_of(dag->function)->has_temporal_hints ? 1 << 6 : 1 << 3);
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
  bool is_atomic_load = span_take(&name, "atomic.");
  if (!span_take(&name, "buffer.")) return false;
  bool is_store = span_starts_with(name, SPAN("store"));
  uint32_t data_count = span_starts_with(name, SPAN("load")) ? 0 : 1U + span_starts_with(name, SPAN("atomic.cmpswap"));
  if (signature->argument_count != 4U + has_index + data_count || signature->result_count != !is_store) return false;
  const struct abi_value *data = signature->arguments, *next = data + data_count;
  dag_type type = is_store ? data->type : signature->results[0].type;
  unsigned opcode = buffer_row(dag, name, type);
  for (unsigned i = 0; i < data_count; i++)
    if (data[i].type != type) return false;
  for (unsigned i = 1; i < 3U + has_index; i++)
    if (next[i].type != TYPE_I32) return false;
  if (!opcode || type_bits(dag, next[0].type) != 128) return false;

  uint32_t auxiliary = amdgpu_immediate(dag, call, signature->argument_count - 1);
  unsigned modifiers = cache_bits(dag, auxiliary, data_count && !is_store);
  bool moves_dwords = type_bytes(dag, type) >= 4 && opcode == sized_access(type_bytes(dag, type), is_store);
  if (moves_dwords && !has_index && !is_atomic_load && !is_swizzled(dag, auxiliary) && !(modifiers & AMDGPU_WAITS))
    modifiers |= AMDGPU_BUFFER_IS_PLAIN;
  node_id inputs[5] = {amdgpu_to_tuple(dag, next[0].value)};
  inputs[1] = has_index ? dag_op(dag, OP_PAIR, TYPE_I64, next[1].value, next[2].value, 0) : next[1].value;
  inputs[2] = next[2 + has_index].value;
  inputs[3] = dag_const(dag, TYPE_I32, modifiers | AMDGPU_OFFEN | (has_index ? AMDGPU_IDXEN : 0));
  if (data_count) inputs[4] = data_tuple(dag, data, data_count);
  dag_type tuple = is_store ? TYPE_VOID : amdgpu_tuple_type(dag, amdgpu_units(dag, type));
  node_id result = amdgpu_effect(dag, call, opcode, tuple, inputs, data_count ? 5 : 4);
  if (!is_store) signature->results[0].value = amdgpu_from_tuple(dag, type, result);
  return true;
}
