/* Shorthands for making common nodes. */
#include "dag/target.h"

static node_id splat_if_vector(struct dag *dag, dag_type type, node_id lane) {
  return is_vector(dag, type) ? dag_cast(dag, OP_SPLAT, type, lane) : lane;
}

static node_id narrow_const(struct dag *dag, dag_type type, uint64_t bits) {
  unsigned op = is_scalar_float(type) ? OP_FCONST : OP_CONST;
  return dag_make_leaf(dag, (struct node){(uint8_t)op, 0, type, {(uint32_t)bits, (uint32_t)(bits >> 32), 0}});
}

/* Once types are legal, a narrow lane's scalar is held in a word. */
static dag_type lane_holder(const struct dag *dag, dag_type type) {
  dag_type element = element_type(dag, type);
  return dag->has_legal_types && element != type && element < TYPE_I32 ? TYPE_I32 : element;
}

/* Whether it is a legal vector whose lanes are no legal scalars. */
static bool has_split_lanes(const struct dag *dag, dag_type type) {
  return dag->has_legal_types && type == TYPE_V2I64 && dag->target->word_type < TYPE_I64;
}

static node_id const_of_halves(struct dag *dag, dag_type type, uint64_t value) {
  node_id words[4];
  for (unsigned i = 0; i < 4; i++)
    words[i] = narrow_const(dag, TYPE_I32, (uint32_t)(value >> 32 * (i % 2 ^ dag->target->is_big_endian)));
  return reinterpret(dag, dag_make_list(dag, OP_BUILD_VECTOR, TYPE_V4I32, words, 4, 0), type);
}

static __attribute__((noinline)) node_id extended_const(struct dag *dag, dag_type type, const uint32_t *words,
                                                        uint32_t count, uint32_t fill) {
  uint32_t bits = lane_bits(dag, type);
  if (bits <= 64) {
    uint64_t value = (count ? words[0] : fill) | (uint64_t)(count > 1 ? words[1] : fill) << 32;
    if (unlikely(has_split_lanes(dag, type))) return const_of_halves(dag, type, value);
    return splat_if_vector(dag, type, narrow_const(dag, lane_holder(dag, type), value & low_mask(bits)));
  }
  uint32_t length = (bits + 31) / 32;
  uint32_t *all = arena_raw(dag->arena, uint32_t, length);
  for (uint32_t i = 0; i < length; i++) all[i] = i < count ? words[i] : fill;
  all[length - 1] &= (uint32_t)low_mask(bits - 32 * (length - 1));
  uint32_t numbers = dag_numbers(dag, all, length);
  return splat_if_vector(dag, type, dag_op(dag, OP_WIDE_CONST, element_type(dag, type), numbers, 0, 0));
}

node_id dag_wide_const(struct dag *dag, dag_type type, const uint32_t *words, uint32_t count) {
  return extended_const(dag, type, words, count, 0);
}

node_id dag_const(struct dag *dag, dag_type type, uint64_t bits) {
  if (likely(type <= TYPE_I64)) return narrow_const(dag, type, bits & low_mask(type));
  return extended_const(dag, type, (uint32_t[]){(uint32_t)bits, (uint32_t)(bits >> 32)}, 2, 0);
}

node_id dag_signed_const(struct dag *dag, dag_type type, int64_t value) {
  if (likely(type <= TYPE_I64) || value >= 0) return dag_const(dag, type, (uint64_t)value);
  return extended_const(dag, type, (uint32_t[]){(uint32_t)value, (uint32_t)(value >> 32)}, 2, UINT32_MAX);
}

node_id dag_undef(struct dag *dag, dag_type type) { return dag_op(dag, OP_UNDEF, type, 0, 0, 0); }
node_id dag_poison(struct dag *dag, dag_type type) { return dag_op(dag, OP_UNDEF, type, POISON, 0, 0); }

node_id dag_symbol(struct dag *dag, dag_type type, symbol_ref symbol) {
  return dag_make_leaf(dag, (struct node){OP_SYMBOL, 0, type, {symbol}});
}

node_id dag_with_const(struct dag *dag, unsigned op, node_id a, int64_t value) {
  return dag_binary(dag, op, a, dag_signed_const(dag, node_type(dag, a), value));
}

node_id dag_compare(struct dag *dag, unsigned predicate, node_id a, node_id b) {
  dag_type type = node_type(dag, a);
  return dag_op(dag, is_float(dag, type) ? OP_FCMP : OP_ICMP, with_element(dag, type, TYPE_I1), a, b, predicate);
}

node_id dag_compare_const(struct dag *dag, unsigned predicate, node_id a, int64_t value) {
  return dag_compare(dag, predicate, a, dag_signed_const(dag, node_type(dag, a), value));
}

node_id dag_resize(struct dag *dag, node_id a, dag_type to, enum extension extension) {
  static const uint8_t widen[] = {[EXTEND_ANY] = OP_ANYEXT, [EXTEND_ZERO] = OP_ZEXT, [EXTEND_SIGN] = OP_SEXT};
  dag_type from = node_type(dag, a);
  if (from == to) return a;
  return dag_cast(dag, lane_bits(dag, to) < lane_bits(dag, from) ? OP_TRUNC : widen[extension], to, a);
}

node_id dag_extract(struct dag *dag, node_id vector, uint32_t lane) {
  return dag_op(dag, OP_EXTRACT, lane_holder(dag, node_type(dag, vector)), vector, dag_const(dag, TYPE_I32, lane), 0);
}

/* Only an atomic one can be expanded, and an aligned word is not split. */
static node_id make_access(struct dag *dag, struct node node, dag_type type, struct access access) {
  bool is_aligned_word = type == dag->target->word_type && 8U << access.align_log2 >= type && !access.narrow;
  bool may_change = access.ordering || (dag->splits_early && !is_aligned_word);
  return unlikely(may_change) ? dag_make(dag, node) : dag_make_exactly(dag, node);
}

node_id dag_load(struct dag *dag, dag_type type, node_id address, struct access access) {
  if (unlikely(dag->target->own_spaces >> access.space & 1)) return dag->target->lower_load(dag, type, address, access);
  return make_access(dag, (struct node){OP_LOAD, 0, type, {address, pack_access(access)}}, type, access);
}

node_id dag_store(struct dag *dag, node_id address, node_id value, struct access access) {
  if (likely(!(dag->target->own_spaces >> access.space & 1)))
    return make_access(dag, (struct node){OP_STORE, 0, TYPE_VOID, {address, value, pack_access(access)}},
                       node_type(dag, value), access);
  dag->target->lower_store(dag, address, value, access);
  return 0;
}

node_id dag_slot(struct dag *dag, struct slot slot) {
  array_push(dag->arena, &dag->function->frame.slots, slot);
  return dag_make_leaf(
      dag, (struct node){OP_SLOT, 0, dag->target->stack_pointer_type, {dag->function->frame.slots.count - 1}});
}
