/* Moves limbs to and from memory, floats and the lanes of legal vectors. */
#include "legalize/limbs.h"

/* The most bytes from the start of `bytes` that one access can take. */
static uint32_t first_chunk(const struct dag *dag, uint32_t bytes, struct access access) {
  uint32_t chunk = 1U << log2_floor(bytes);
  while (!is_aligned_for(dag, (dag_type)(8 * chunk), access)) chunk /= 2;
  return chunk;
}

/* The type to access memory with. Only a full one may be misaligned. */
static dag_type access_type(const struct dag *dag, dag_type type, uint32_t bytes, struct access access) {
  dag_type exact = (dag_type)(8 * bytes);
  return is_legal_type(dag, exact) && 1U << access.align_log2 < bytes ? exact : type;
}

static node_id load_limb(struct dag *dag, dag_type type, node_id address, uint32_t bytes, struct access access,
                         enum extension extension) {
  uint32_t first = first_chunk(dag, bytes, access), rest = bytes - first;
  if (!rest) {
    dag_type loaded = access_type(dag, type, bytes, access);
    access.narrow = 8 * bytes < loaded ? bytes : 0;
    access.extension = !access.narrow ? EXTEND_ANY : extension == EXTEND_SIGN ? EXTEND_SIGN : EXTEND_ZERO;
    return dag_resize(dag, dag_load(dag, loaded, address, access), type, extension);
  }
  bool is_big = dag->target->is_big_endian;
  node_id before = load_limb(dag, type, address, first, access, is_big ? extension : EXTEND_ZERO);
  node_id after = load_limb(dag, type, offset_by(dag, address, first), rest, access_at(access, first),
                            is_big ? EXTEND_ZERO : extension);
  node_id high = shift_by(dag, OP_SHL, is_big ? before : after, 8 * (is_big ? rest : first));
  return dag_binary(dag, OP_OR, is_big ? after : before, high);
}

static node_id store_limb(struct dag *dag, node_id address, node_id value, uint32_t bytes, struct access access) {
  uint32_t first = first_chunk(dag, bytes, access), rest = bytes - first;
  if (!rest) {
    if (node_op(dag, value) == OP_TRUNC) value = node_in(dag, value, 0);
    value = dag_resize(dag, value, access_type(dag, node_type(dag, value), bytes, access), EXTEND_ANY);
    access.narrow = 8 * bytes < value_bits(dag, value) ? bytes : 0;
    return dag_store(dag, address, value, access);
  }
  bool is_big = dag->target->is_big_endian;
  node_id high = shift_by(dag, OP_LSHR, value, 8 * (is_big ? rest : first));
  store_limb(dag, address, is_big ? high : value, first, access);
  return store_limb(dag, offset_by(dag, address, first), is_big ? value : high, rest, access_at(access, first));
}

/* Where one limb of a value lies in memory. */
struct extent {
  uint32_t limb, offset, bytes;
};

static uint32_t extent_count(dag_type limb, uint32_t bytes) { return (8 * bytes + limb - 1) / limb; }

/* They count in the order of their addresses. */
static struct extent extent_at(const struct dag *dag, dag_type limb, uint32_t bytes, uint32_t index) {
  bool is_big = dag->target->is_big_endian;
  if (is_big) index = extent_count(limb, bytes) - 1 - index;
  uint32_t start = index * limb / 8, end = min_u32(start + limb / 8, bytes);
  return (struct extent){index, is_big ? bytes - end : start, end - start};
}

struct limbs limbs_load(struct dag *dag, uint32_t bits, node_id address, struct access access, enum extension wanted) {
  uint32_t bytes = access.narrow ? access.narrow : (bits + 7) / 8;
  if (access.narrow && access.extension) wanted = access.extension;
  struct limbs result = new_limbs(dag, limb_layout(dag, max_u32(bits, 8)));
  uint32_t count = extent_count(result.type, bytes);
  for (uint32_t i = 0; i < count; i++) {
    struct extent extent = extent_at(dag, result.type, bytes, i);
    result.at[extent.limb] = load_limb(dag, result.type, offset_by(dag, address, extent.offset), extent.bytes,
                                       access_at(access, extent.offset), wanted);
  }
  if (bits == 1) result.at[0] = dag_op(dag, OP_ASSUME_ZEXT, result.type, result.at[0], 1, 0);
  if (count == result.count && bits >= 8) return result;
  result.count = count;
  result.bits = count * result.type;
  return limbs_resize(dag, result, bits, wanted);
}

node_id limbs_store(struct dag *dag, node_id address, struct limbs value, struct access access) {
  uint32_t bytes = access.narrow ? access.narrow : (value.bits + 7) / 8;
  if (8 * bytes > value.bits) value = limbs_resize(dag, value, 8 * bytes, EXTEND_ZERO);
  node_id last = 0;
  for (uint32_t i = 0; i < extent_count(value.type, bytes); i++) {
    struct extent extent = extent_at(dag, value.type, bytes, i);
    last = store_limb(dag, offset_by(dag, address, extent.offset), value.at[extent.limb], extent.bytes,
                      access_at(access, extent.offset));
  }
  return last;
}

/* Which of the lanes that a value covers holds one of its limbs. */
static uint32_t lane_of_limb(const struct dag *dag, uint32_t limb, uint32_t count) {
  return dag->target->is_big_endian ? count - 1 - limb : limb;
}

/* The same bits in lanes of a word, or else of half of one. */
static dag_type limb_vector(struct dag *dag, dag_type vector) {
  uint32_t bits = type_bits(dag, vector);
  for (uint32_t lane = word_bits(dag); lane >= word_bits(dag) / 2; lane /= 2) {
    dag_type lanes = vector_type(dag, (dag_type)lane, bits / lane);
    if (bits % lane == 0 && is_legal_type(dag, lanes)) return lanes;
  }
  refuse_operation(dag, OP_BITCAST, vector);
}

/* A legal float that is narrower than any legal integer moves as the first lane of a vector. */
static dag_type carrier_of(struct dag *dag, dag_type real, dag_type limb) {
  dag_type carrier = vector_type(dag, real, limb / type_bits(dag, real));
  dag_ensure(dag, is_legal_type(dag, carrier) && type_lanes(dag, carrier) == 2 && !dag->target->is_big_endian);
  return carrier;
}

static node_id limb_of_vector(struct dag *dag, node_id vector, uint32_t limb) {
  uint32_t count = type_lanes(dag, node_type(dag, vector));
  if (value_bits(dag, vector) == word_bits(dag)) return dag_extract(dag, vector, lane_of_limb(dag, limb, count));
  node_id low = dag_extract(dag, vector, lane_of_limb(dag, 2 * limb, count));
  node_id high = 2 * limb + 1 < count ? dag_extract(dag, vector, lane_of_limb(dag, 2 * limb + 1, count)) : low;
  return dag_op(dag, OP_PAIR, (dag_type)word_bits(dag), low, high, 0);
}

struct limbs limbs_of_legal(struct dag *dag, node_id value) {
  dag_type type = node_type(dag, value);
  struct limbs result = new_limbs(dag, limb_layout(dag, type_bits(dag, type)));
  if (result.bits < result.type) {
    node_id lanes[] = {value, dag_undef(dag, type)};
    value = dag_make_list(dag, OP_BUILD_VECTOR, carrier_of(dag, type, result.type), lanes, COUNT_OF(lanes), 0);
  }
  if (result.count == 1) {
    result.at[0] = reinterpret(dag, value, result.type);
  } else if (is_vector(dag, type)) {
    value = reinterpret(dag, value, limb_vector(dag, type));
    for (uint32_t i = 0; i < result.count; i++) result.at[i] = limb_of_vector(dag, value, i);
  } else {
    for (uint32_t i = 0; i < 2; i++) result.at[i] = dag_op(dag, OP_HALF, result.type, value, i, 0);
  }
  return result;
}

static node_id join_limbs(struct dag *dag, dag_type type, const struct limbs *values) {
  dag_type vector = limb_vector(dag, type), element = element_type(dag, vector);
  uint32_t count = type_lanes(dag, vector), each = values->bits / element;
  node_id *lanes = arena_raw(dag->arena, node_id, count);
  for (uint32_t i = 0; i < count; i++) {
    const node_id *limbs = values[i / each].at;
    uint32_t rank = lane_of_limb(dag, i % each, each);
    lanes[i] = element == values->type ? limbs[rank] : dag_op(dag, OP_HALF, element, limbs[rank / 2], rank % 2, 0);
  }
  return reinterpret(dag, dag_make_list(dag, OP_BUILD_VECTOR, vector, lanes, count, 0), type);
}

node_id limbs_to_legal(struct dag *dag, struct limbs a, dag_type type) {
  if (a.bits < a.type) return dag_extract(dag, reinterpret(dag, a.at[0], carrier_of(dag, type, a.type)), 0);
  if (a.count == 1) return reinterpret(dag, a.at[0], type);
  return is_vector(dag, type) ? join_limbs(dag, type, &a) : dag_op(dag, OP_PAIR, type, a.at[0], a.at[1], 0);
}

node_id limbs_build_vector(struct dag *dag, dag_type type, const struct limbs *lanes) {
  return join_limbs(dag, type, lanes);
}

static node_id limb_index(struct dag *dag, node_id index, uint32_t limb, uint32_t count) {
  return dag_with_const(dag, OP_ADD, shift_by(dag, OP_SHL, index, log2_floor(count)), lane_of_limb(dag, limb, count));
}

struct limbs limbs_extract(struct dag *dag, node_id vector, node_id index) {
  struct limbs result = new_limbs(dag, limb_layout(dag, value_bits(dag, vector)));
  vector = reinterpret(dag, vector, limb_vector(dag, node_type(dag, vector)));
  for (uint32_t i = 0; i < result.count; i++)
    result.at[i] = dag_op(dag, OP_EXTRACT, result.type, vector, limb_index(dag, index, i, result.count), 0);
  return result;
}

node_id limbs_insert(struct dag *dag, node_id vector, struct limbs lane, node_id index) {
  dag_type type = node_type(dag, vector), words = limb_vector(dag, type);
  vector = reinterpret(dag, vector, words);
  for (uint32_t i = 0; i < lane.count; i++)
    vector = dag_op(dag, OP_INSERT, words, vector, lane.at[i], limb_index(dag, index, i, lane.count));
  return reinterpret(dag, vector, type);
}
