/* Loads that take over the work of their one user. No load can be added to a finished graph, so each is rewritten
 * where it stands. */
#include "combine/sweep.h"
#include "dag/known.h"
#include "legalize/legalize.h"

enum { MAX_DISTANCE = 96, MAX_INDEX_DEPTH = 3 };

static bool is_private_load(const struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id);
  return node->op == OP_LOAD && use_count(dag, id) == 1 && is_plain_access(node_access(node)) &&
         lane_bits(dag, node->type) % 8 == 0;
}

static uint32_t loaded_bytes(const struct dag *dag, node_id load) {
  return access_bytes(dag, node_access(node_at(dag, load)), node_type(dag, load));
}

/* Processors that read constant memory through a path of its own do so only in whole words. */
static bool may_shrink(struct access access, uint32_t bytes) {
  return bytes >= 4 || (!access.space && !access.is_invariant);
}

static struct access resized(struct access access, uint32_t bytes, dag_type type, enum extension extension) {
  bool is_narrow = 8 * bytes < type;
  access.narrow = is_narrow ? bytes : 0;
  access.extension = is_narrow ? extension : EXTEND_ANY;
  return access;
}

node_id extend_load(struct sweep *sweep, node_id load, enum extension extension) {
  struct dag *dag = sweep->dag;
  struct access access = node_access(node_at(dag, load));
  uint32_t bytes = loaded_bytes(dag, load);
  if (!is_private_load(dag, load) || access.narrow || !is_pow2(bytes)) return 0;
  return reshape_load(sweep, load, sweep->node.type, 0, resized(access, bytes, sweep->node.type, extension));
}

node_id narrow_load(struct sweep *sweep, node_id load, uint64_t first_bit, uint64_t bits, enum extension extension) {
  struct dag *dag = sweep->dag;
  if (bits < 8 || !is_pow2(bits) || first_bit % bits || !is_private_load(dag, load)) return 0;
  uint32_t size = loaded_bytes(dag, load), bytes = (uint32_t)bits / 8;
  if (bytes >= size || first_bit / 8 + bytes > size) return 0;
  uint32_t offset = memory_offset(dag, size, (uint32_t)first_bit / 8, bytes);
  struct access access = access_at(node_access(node_at(dag, load)), offset);
  bool is_split = bytes == 2 && access.align_log2 < dag->target->legality->least_align_log2[TYPE_I16];
  if (is_split || !may_shrink(access, bytes)) return 0;
  node_id step = dag_const(dag, node_type(dag, node_in(dag, load, 0)), offset);
  return reshape_load(sweep, load, sweep->node.type, step, resized(access, bytes, sweep->node.type, extension));
}

node_id narrow_shifted_load(struct sweep *sweep, node_id load, uint64_t amount) {
  uint64_t rest = sweep->node.type - amount;
  uint64_t wanted = max_u64(8, 1ULL << log2_ceil(64 - leading_zeros(sweep->wanted)));
  if (wanted < rest) return narrow_load(sweep, load, amount, wanted, EXTEND_ZERO);
  return narrow_load(sweep, load, amount, rest, sweep->node.op == OP_ASHR ? EXTEND_SIGN : EXTEND_ZERO);
}

/* For a value that, like the load, dominates the visited node. */
static bool is_ready_before(const struct dag *dag, node_id id, node_id load, unsigned depth) {
  const struct node *node = node_at(dag, id);
  if (op_is(dag, node->op, OP_LEAF)) return true;
  if (node->op == OP_ALIAS) return false;
  if (id < load) return true;
  if (!depth || dag->homes[id] != dag->homes[load] || op_is(dag, node->op, OP_PINNED) ||
      op_is(dag, node->op, OP_MAY_TRAP) || op_is(dag, node->op, OP_LIST))
    return false;
  for (uint32_t i = 0; i < input_count(dag, node); i++)
    if (!is_ready_before(dag, node->in[i], load, depth - 1)) return false;
  return true;
}

node_id load_lane(struct sweep *sweep, node_id load, dag_type vector, node_id index) {
  struct dag *dag = sweep->dag;
  uint32_t lanes = type_lanes(dag, vector), bytes = lane_bits(dag, vector) / 8;
  struct access access = node_access(node_at(dag, load));
  if (!is_private_load(dag, load) || access.narrow || sweep->node.type != element_type(dag, vector) ||
      8 * bytes != lane_bits(dag, vector) || !is_pow2(bytes) || !may_shrink(access, bytes))
    return 0;
  dag_type pointer = node_type(dag, node_in(dag, load, 0));
  uint64_t lane;
  if (match_const(dag, index, &lane)) {
    if (lane >= lanes) return 0;
    node_id offset = dag_const(dag, pointer, lane * bytes);
    return reshape_load(sweep, load, sweep->node.type, offset, access_at(access, lane * bytes));
  }
  if (!is_pow2(lanes) || !is_ready_before(dag, index, load, MAX_INDEX_DEPTH)) return 0;
  /* An index out of range gives poison, and must not fault. */
  dag_edit_at(dag, load);
  node_id resized_index = dag_resize(dag, dag_unary(dag, OP_FREEZE, index), pointer, EXTEND_ZERO);
  node_id offset = dag_with_const(dag, OP_MUL, dag_with_const(dag, OP_AND, resized_index, lanes - 1), bytes);
  return reshape_load(sweep, load, sweep->node.type, offset, access_at(access, bytes));
}

static bool have_no_effect_between(const struct dag *dag, node_id first, node_id last) {
  if (last - first > MAX_DISTANCE) return false;
  for (node_id id = first; id < last; id++)
    if (has_effect(dag, node_at(dag, id))) return false;
  return true;
}

/* Turns bytes of loads into bytes of memory, counted from the lowest. Returns the load of that one, or 0. */
static node_id locate_bytes(struct dag *dag, struct byte *bytes, uint32_t count, unsigned *alias_class) {
  node_id first = UINT32_MAX, last = 0, lowest = 0, base = 0;
  int64_t offsets[8], least = INT64_MAX;
  for (uint32_t i = 0; i < count; i++) {
    node_id load = bytes[i].node;
    if (!is_private_load(dag, load) || bytes[i].index >= loaded_bytes(dag, load)) return 0;
    struct base_offset place = address_of(dag, node_in(dag, load, 0));
    if (i && place.base != base) return 0;
    base = place.base;
    unsigned own = node_access(node_at(dag, load)).alias_class;
    *alias_class = i ? join_alias_classes(dag, *alias_class, own) : own;
    offsets[i] = place.offset + memory_offset(dag, loaded_bytes(dag, load), bytes[i].index, 1);
    if (place.offset < least) lowest = load, least = place.offset;
    first = min_u32(first, load);
    last = max_u32(last, load);
  }
  if (first == last || !have_no_effect_between(dag, first, last)) return 0;
  for (uint32_t i = 0; i < count; i++) {
    if (offsets[i] - least >= count) return 0;
    bytes[i] = (struct byte){lowest, memory_offset(dag, count, (uint32_t)(offsets[i] - least), 1)};
  }
  return lowest;
}

node_id join_bytes(struct sweep *sweep) {
  struct dag *dag = sweep->dag;
  dag_type type = sweep->node.type;
  struct byte bytes[8];
  uint32_t count = 0;
  for (uint32_t i = 0; i < type / 8; i++) {
    struct byte a = trace_byte(dag, sweep->node.in[0], i, true), b = trace_byte(dag, sweep->node.in[1], i, true);
    if (a.node ? b.node || b.index : a.index || (!b.node && b.index)) return 0;
    bytes[i] = a.node ? a : b;
    if (bytes[i].node && count++ != i) return 0;
  }
  if (count < 2 || !is_pow2(count)) return 0;
  unsigned alias_class = 0;
  node_id load = locate_bytes(dag, bytes, count, &alias_class);
  dag_type joined = (dag_type)(8 * count);
  bool is_swapped = are_consecutive(bytes, count, -1) && is_legal_op(dag, OP_BSWAP, joined);
  if (!is_swapped && !(load && are_consecutive(bytes, count, 1))) return 0;
  node_id value;
  if (load) {
    struct access access = resized(node_access(node_at(dag, load)), count, joined, EXTEND_ANY);
    if (!can_access_whole(dag, node_in(dag, load, 0), count, &access)) return 0;
    access.is_invariant = false;
    access.alias_class = alias_class;
    value = reshape_load(sweep, load, joined, 0, access);
  } else {
    value = take_bytes(dag, bytes[count - 1], count);
  }
  return dag_resize(dag, is_swapped ? dag_unary(dag, OP_BSWAP, value) : value, type, EXTEND_ZERO);
}
