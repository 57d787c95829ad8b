/* Loads, stores and atomics through a buffer resource. */
#include "targets/amdgpu/lower/buffers.h"

#include "dag/alias/classify.h"

unsigned amdgpu_sized_buffer_row(uint32_t bytes, bool is_store) {
  if (bytes == 1) return is_store ? AMDGPU_BUFFER_STORE_BYTE : AMDGPU_BUFFER_LOAD_UBYTE;
  if (bytes == 2) return is_store ? AMDGPU_BUFFER_STORE_SHORT : AMDGPU_BUFFER_LOAD_USHORT;
  if (bytes % 4 || bytes > 16) return 0;
  return (is_store ? AMDGPU_BUFFER_STORE_DWORD : AMDGPU_BUFFER_LOAD_DWORD) + bytes / 4 - 1;
}

/* `first` is the row that loads one component. */
static unsigned converting_access(const struct dag *dag, unsigned first, dag_type type, bool is_store) {
  uint32_t lanes = max_u32(type_lanes(dag, type), 1), bits = lane_bits(dag, type);
  if (lanes > 4 || (bits != 16 && bits != 32)) return 0;
  return first + (bits == 16 ? AMDGPU_BUFFER_LOAD_FORMAT_D16_X - AMDGPU_BUFFER_LOAD_FORMAT_X : 0U) + 4U * is_store +
         lanes - 1;
}

unsigned amdgpu_buffer_atomic_row(struct dag *dag, unsigned operation, bool compares, dag_type type) {
  if (compares)
    return type == TYPE_I32 ? AMDGPU_BUFFER_ATOMIC_CMPSWAP : type == TYPE_I64 ? AMDGPU_BUFFER_ATOMIC_CMPSWAP_X2 : 0;
  unsigned flat = amdgpu_atomic_row(operation, amdgpu_atomic_type(dag, type));
  return flat ? amdgpu_access_in(AMDGPU_BUFFER_LOAD_UBYTE, flat) : 0;
}

static unsigned atomic_access(struct dag *dag, struct span name, dag_type type) {
  static const char *const names[] = {
      [ATOMIC_SWAP] = "swap", [ATOMIC_ADD] = "add",       [ATOMIC_SUB] = "sub",      [ATOMIC_AND] = "and",
      [ATOMIC_OR] = "or",     [ATOMIC_XOR] = "xor",       [ATOMIC_SMAX] = "smax",    [ATOMIC_SMIN] = "smin",
      [ATOMIC_UMAX] = "umax", [ATOMIC_UMIN] = "umin",     [ATOMIC_FADD] = "fadd",    [ATOMIC_FMAX] = "fmax",
      [ATOMIC_FMIN] = "fmin", [ATOMIC_UINC_WRAP] = "inc", [ATOMIC_UDEC_WRAP] = "dec"};
  if (amdgpu_is_intrinsic(name, "cmpswap")) return amdgpu_buffer_atomic_row(dag, ATOMIC_SWAP, true, type);
  if (type == TYPE_I32 && amdgpu_is_intrinsic(name, "sub.clamp.u32")) return AMDGPU_BUFFER_ATOMIC_SUB_CLAMP;
  if (type == TYPE_I32 && amdgpu_is_intrinsic(name, "cond.sub.u32")) return AMDGPU_BUFFER_ATOMIC_COND_SUB;
  for (unsigned operation = 0; operation < COUNT_OF(names); operation++)
    if (names[operation] && amdgpu_is_intrinsic(name, names[operation]))
      return amdgpu_buffer_atomic_row(dag, operation, false, type);
  return 0;
}

static unsigned buffer_row(struct dag *dag, struct span name, dag_type type, bool is_typed) {
  if (span_take(&name, "atomic.")) return atomic_access(dag, name, type);
  bool is_store = span_take(&name, "store");
  if (!is_store && !span_take(&name, "load")) return 0;
  if (is_typed) return converting_access(dag, AMDGPU_TBUFFER_LOAD_FORMAT_X, type, is_store);
  if (amdgpu_is_intrinsic(name, ".format")) return converting_access(dag, AMDGPU_BUFFER_LOAD_FORMAT_X, type, is_store);
  return amdgpu_is_intrinsic(name, "") ? amdgpu_sized_buffer_row(type_bytes(dag, type), is_store) : 0;
}

node_id amdgpu_atomic_data(struct dag *dag, const struct abi_value *data, uint32_t count) {
  if (count == 1) return amdgpu_to_tuple(dag, data->value);
  node_id words[4];
  unsigned units = amdgpu_units(dag, data->type);
  amdgpu_split_words(dag, data[0].value, EXTEND_ANY, words);
  amdgpu_split_words(dag, data[1].value, EXTEND_ANY, words + units);
  return amdgpu_join_words(dag, amdgpu_tuple_type(dag, 2 * units), words);
}

/* An atomic gets the lowest bit from whether its result is used. */
unsigned amdgpu_auxiliary_bits(const struct dag *dag, uint32_t auxiliary, bool is_atomic) {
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
  if (signature->argument_count != 4 || signature->result_count != 1 || signature->results[0].type <= TYPE_I64 ||
      type_bits(dag, signature->results[0].type) < 128 || arguments[0].type != TYPE_I64 ||
      arguments[1].type != TYPE_I16 || arguments[2].type > TYPE_I64 || arguments[3].type != TYPE_I32)
    return 0;
  node_id words[4];
  amdgpu_split_words(dag, arguments[0].value, EXTEND_ANY, words);
  node_id stride = dag_with_const(dag, OP_SHL, dag_resize(dag, arguments[1].value, TYPE_I32, EXTEND_ZERO), 16);
  words[1] = dag_binary(dag, OP_OR, dag_with_const(dag, OP_AND, words[1], 0xffff), stride);
  words[2] = dag_resize(dag, arguments[2].value, TYPE_I32, EXTEND_ZERO);
  words[3] = arguments[3].value;
  return amdgpu_fat_pointer_to(dag, amdgpu_join_words(dag, TYPE_I128, words), signature->results[0].type);
}

static void describe_place(struct dag *dag, const struct amdgpu_buffer_address *place, node_id *inputs) {
  inputs[0] = place->resource;
  inputs[1] = place->index ? dag_op(dag, OP_PAIR, TYPE_I64, place->index, place->offset, 0) : place->offset;
  inputs[2] = place->scalar_offset;
  inputs[3] = dag_const(dag, TYPE_I32, place->modifiers | AMDGPU_OFFEN | (place->index ? AMDGPU_IDXEN : 0));
}

node_id amdgpu_access_buffer(struct dag *dag, unsigned opcode, dag_type type, const struct amdgpu_buffer_address *place,
                             node_id data) {
  node_id inputs[5] = {[4] = data};
  describe_place(dag, place, inputs);
  return dag_make_list(dag, OP_EFFECT_INTRINSIC, type, inputs, data ? 5 : 4, opcode);
}

static node_id resource_argument(struct dag *dag, const struct intrinsic_call *call, uint32_t index) {
  if (index >= call->signature.argument_count || type_bits(dag, call->signature.arguments[index].type) != 128)
    amdgpu_refuse_arguments(dag, call);
  return amdgpu_to_tuple(dag, call->signature.arguments[index].value);
}

static unsigned last_modifiers(struct dag *dag, const struct intrinsic_call *call, bool is_atomic) {
  return amdgpu_auxiliary_bits(dag, amdgpu_immediate(dag, call, call->signature.argument_count - 1), is_atomic);
}

/* From `first` on, the arguments are any index, the offset and the scalar offset. */
static struct amdgpu_buffer_address place_of(struct dag *dag, const struct intrinsic_call *call, uint32_t resource,
                                             uint32_t first, bool has_index) {
  struct amdgpu_buffer_address place = {.resource = resource_argument(dag, call, resource)};
  if (has_index) place.index = amdgpu_argument(dag, call, first++, TYPE_I32);
  place.offset = amdgpu_argument(dag, call, first, TYPE_I32);
  place.scalar_offset = amdgpu_argument(dag, call, first + 1, TYPE_I32);
  return place;
}

static node_id lds_alias_class(struct dag *dag, const struct intrinsic_call *call) {
  const struct function *function = dag->function;
  unsigned alias_class = function->level ? classify_access(dag, function->body, call->addresses, call->instruction,
                                                           call->instruction->operands[1])
                                         : 0;
  return dag_const(dag, TYPE_I32, alias_class);
}

/* Every load into LDS has the LDS address as its second argument and the size as its third, and ends with an offset
 * that counts in both memories, and the cache's bits. `place` is NULL for one from global memory. */
static void load_into_lds(struct dag *dag, const struct intrinsic_call *call, struct amdgpu_buffer_address *place) {
  static const uint32_t sizes[] = {1, 2, 4, 12, 16};
  unsigned step = 0, modifiers = last_modifiers(dag, call, false);
  while (sizes[step] != amdgpu_immediate(dag, call, 2))
    if (++step == COUNT_OF(sizes)) amdgpu_refuse_arguments(dag, call);
  unsigned opcode = (place ? AMDGPU_BUFFER_LOAD_LDS_UBYTE : AMDGPU_GLOBAL_LOAD_LDS_UBYTE) + step;
  int32_t offset = (int32_t)amdgpu_immediate(dag, call, call->signature.argument_count - 2), beyond = 0;
  if (!amdgpu_offset_fits(amdgpu_chip_of(dag->function), opcode, offset)) beyond = offset;
  node_id target = offset_by(dag, amdgpu_argument(dag, call, 1, TYPE_I32), beyond);
  node_id immediate = dag_const(dag, TYPE_I32, (uint32_t)(offset - beyond));
  if (place) {
    node_id inputs[7] = {[4] = target, immediate, lds_alias_class(dag, call)};
    place->offset = offset_by(dag, place->offset, beyond);
    place->modifiers = modifiers;
    describe_place(dag, place, inputs);
    amdgpu_effect(dag, call, opcode, TYPE_VOID, inputs, COUNT_OF(inputs));
    return;
  }
  node_id source = offset_by(dag, amdgpu_argument(dag, call, 0, TYPE_I64), beyond);
  amdgpu_effect(dag, call, opcode, TYPE_VOID,
                (node_id[]){source, target, immediate, dag_const(dag, TYPE_I32, modifiers), lds_alias_class(dag, call)},
                5);
}

static void load_pointer_into_lds(struct dag *dag, const struct intrinsic_call *call) {
  if (call->signature.argument_count != 5) amdgpu_refuse_arguments(dag, call);
  const struct abi_value *pointer = call->signature.arguments;
  uint32_t space = ir_value_type(dag->function->body, call->instruction->operands[0])->address_space;
  if (space != AMDGPU_SPACE_BUFFER) {
    load_into_lds(dag, call, NULL);
    return;
  }
  struct amdgpu_buffer_address place = amdgpu_fat_place(dag, pointer->value, space);
  load_into_lds(dag, call, &place);
}

/* Pieces of up to four dwords, which either unit can load. Less than a dword is for the vector unit. */
static node_id load_constant_buffer(struct dag *dag, const struct intrinsic_call *call) {
  dag_type type = call->signature.results[0].type;
  node_id start = amdgpu_argument(dag, call, 1, TYPE_I32);
  struct amdgpu_buffer_address place = {resource_argument(dag, call, 0), 0, start, dag_const(dag, TYPE_I32, 0),
                                        last_modifiers(dag, call, false)};
  if (type_bytes(dag, type) <= 2)
    return amdgpu_from_tuple(
        dag, type,
        amdgpu_access_buffer(dag, amdgpu_sized_buffer_row(type_bytes(dag, type), false), TYPE_I32, &place, 0));
  node_id *words = arena_raw(dag->arena, node_id, amdgpu_units(dag, type));
  for (unsigned done = 0, size_log2; done < amdgpu_units(dag, type); done += 1U << size_log2) {
    size_log2 = min_u32(log2_floor(amdgpu_units(dag, type) - done), 2);
    place.offset = offset_by(dag, start, 4LL * done);
    node_id piece = amdgpu_access_buffer(dag, AMDGPU_S_BUFFER_LOAD_DWORD + size_log2,
                                         amdgpu_tuple_type(dag, 1U << size_log2), &place, 0);
    amdgpu_split_words(dag, piece, EXTEND_ANY, words + done);
  }
  return amdgpu_join_words(dag, type, words);
}

node_id amdgpu_zero_tuple(struct dag *dag, unsigned units) {
  dag_type type = amdgpu_tuple_type(dag, units);
  node_id *zeros = arena_raw(dag->arena, node_id, amdgpu_units(dag, type));
  for (unsigned i = 0; i < amdgpu_units(dag, type); i++) zeros[i] = dag_const(dag, TYPE_I32, 0);
  return amdgpu_join_words(dag, type, zeros);
}

/* The second result is not zero if a page is missing, and the load may then leave its registers unwritten. A chip that
 * cannot say so faults instead. */
static void load_with_report(struct dag *dag, unsigned opcode, struct amdgpu_buffer_address place,
                             struct abi_value *results) {
  enum { MOST_WORDS = 8 };
  unsigned units = amdgpu_units(dag, results->type);
  bool reports = amdgpu_takes_tfe(amdgpu_chip_of(dag->function), amdgpu_row(opcode));
  if (reports) place.modifiers |= AMDGPU_TFE;
  node_id start = reports ? amdgpu_zero_tuple(dag, units + 1) : 0, words[MOST_WORDS];
  node_id tuple = amdgpu_access_buffer(dag, opcode, amdgpu_tuple_type(dag, units + reports), &place, start);
  amdgpu_split_words(dag, tuple, EXTEND_ANY, words);
  results[0].value = amdgpu_join_words(dag, results->type, words);
  results[1].value = reports ? words[units] : dag_const(dag, TYPE_I32, 0);
}

/* `name` is what follows "buffer." or "tbuffer.". A typed access has its format before the last argument. */
static bool access_by_name(struct dag *dag, struct intrinsic_call *call, struct span name, bool has_index,
                           bool is_typed, bool is_atomic_load) {
  struct abi_signature *signature = &call->signature;
  bool is_store = span_starts_with(name, SPAN("store"));
  uint32_t data_count = span_starts_with(name, SPAN("load")) ? 0 : 1U + span_starts_with(name, SPAN("atomic.cmpswap"));
  bool reports = !data_count && !is_typed && signature->result_count == 2;
  if (signature->argument_count != 4U + has_index + is_typed + data_count ||
      signature->result_count != 0U + !is_store + reports)
    return false;
  dag_type type = is_store ? signature->arguments->type : signature->results[0].type;
  unsigned opcode = buffer_row(dag, name, type, is_typed);
  if (!opcode) return false;
  amdgpu_require(dag, call, opcode);
  for (unsigned i = 0; i < data_count; i++) amdgpu_argument(dag, call, i, type);
  struct amdgpu_buffer_address place = place_of(dag, call, data_count, data_count + 1, has_index);
  place.modifiers = last_modifiers(dag, call, data_count && !is_store);
  if (reports) {
    load_with_report(dag, opcode, place, signature->results);
    return true;
  }
  bool moves_dwords = type_bytes(dag, type) >= 4 && opcode == amdgpu_sized_buffer_row(type_bytes(dag, type), is_store);
  if (moves_dwords && !has_index && !is_atomic_load && !(place.modifiers & AMDGPU_WAITS) &&
      !is_swizzled(dag, amdgpu_immediate(dag, call, signature->argument_count - 1)))
    place.modifiers |= AMDGPU_BUFFER_IS_PLAIN;
  if (is_typed) place.modifiers |= AMDGPU_FORMAT(amdgpu_immediate(dag, call, signature->argument_count - 2) & 127);
  node_id data = data_count ? amdgpu_atomic_data(dag, signature->arguments, data_count) : 0;
  dag_type tuple = is_store ? TYPE_VOID : amdgpu_tuple_type(dag, amdgpu_units(dag, type));
  node_id result = amdgpu_access_buffer(dag, opcode, tuple, &place, data);
  if (!is_store) signature->results[0].value = amdgpu_from_tuple(dag, type, result);
  return true;
}

bool amdgpu_lower_buffer_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name) {
  struct abi_signature *signature = &call->signature;
  if (amdgpu_is_intrinsic(name, "make.buffer.rsrc")) {
    node_id resource = make_resource(dag, signature);
    return resource && (signature->results[0].value = resource);
  }
  if (amdgpu_is_intrinsic(name, "s.buffer.load") && signature->result_count == 1)
    return (signature->results[0].value = load_constant_buffer(dag, call));
  if (span_is(name, "global.load.lds") || amdgpu_is_intrinsic(name, "load.to.lds")) {
    load_pointer_into_lds(dag, call);
    return true;
  }
  bool has_index = span_take(&name, "struct.");
  if (!has_index && !span_take(&name, "raw.")) return false;
  span_take(&name, "ptr.");
  bool is_atomic_load = span_take(&name, "atomic."), is_typed = span_take(&name, "t");
  if (!span_take(&name, "buffer.")) return false;
  if (!span_is(name, "load.lds")) return access_by_name(dag, call, name, has_index, is_typed, is_atomic_load);
  struct amdgpu_buffer_address place = place_of(dag, call, 0, 3, has_index);
  load_into_lds(dag, call, &place);
  return true;
}
