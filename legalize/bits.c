/* Counting and reversing bits. A width is first rounded up to a power of two, then halved down to a word. */
#include "legalize/expand.h"

/* In each lane, runs of `run` ones and as many zeros, with ones lowest. */
static node_id mask_runs(struct dag *dag, node_id a, uint32_t run) {
  return dag_binary(dag, OP_AND, a, dag_const(dag, node_type(dag, a), UINT64_MAX / ((1ULL << run) + 1)));
}

/* Exchanges neighbouring runs of bits, for each length from `shortest` to `longest`. */
static node_id exchange_runs(struct dag *dag, node_id a, uint32_t shortest, uint32_t longest) {
  for (uint32_t run = shortest; run <= longest; run *= 2) {
    if (2 * run == value_bits(dag, a)) return dag_with_const(dag, OP_ROTR, a, run);
    node_id raised = shift_by(dag, OP_SHL, mask_runs(dag, a, run), run);
    a = dag_binary(dag, OP_OR, raised, mask_runs(dag, shift_by(dag, OP_LSHR, a, run), run));
  }
  return a;
}

static node_id count_set_bits(struct dag *dag, node_id a) {
  uint32_t bits = value_bits(dag, a);
  a = dag_binary(dag, OP_SUB, a, mask_runs(dag, shift_by(dag, OP_LSHR, a, 1), 1));
  node_id even = mask_runs(dag, a, 2);
  a = dag_binary(dag, OP_ADD, even, mask_runs(dag, shift_by(dag, OP_LSHR, a, 2), 2));
  a = mask_runs(dag, dag_binary(dag, OP_ADD, a, shift_by(dag, OP_LSHR, a, 4)), 4);
  if (bits == 8) return a;
  node_id each_byte = dag_const(dag, node_type(dag, a), UINT64_MAX / 0xff);
  return shift_by(dag, OP_LSHR, dag_binary(dag, OP_MUL, a, each_byte), bits - 8);
}

static node_id count_trailing_zeros(struct dag *dag, node_id a) {
  node_id inverted = invert(dag, a);
  node_id below = dag_binary(dag, OP_AND, inverted, dag_with_const(dag, OP_ADD, a, -1));
  dag_type type = node_type(dag, a);
  if (is_legal_op(dag, OP_CTPOP, type) || !is_legal_op(dag, OP_CTLZ, type)) return dag_unary(dag, OP_CTPOP, below);
  return subtract_from(dag, value_bits(dag, a), dag_unary(dag, OP_CTLZ, below));
}

static node_id within_lane(struct dag *dag, unsigned op, node_id a) {
  uint32_t bits = value_bits(dag, a);
  switch (op) {
  case OP_CTLZ:
    for (uint32_t run = 1; run < bits; run *= 2) a = dag_binary(dag, OP_OR, a, shift_by(dag, OP_LSHR, a, run));
    return dag_unary(dag, OP_CTPOP, invert(dag, a));
  case OP_CTTZ: return count_trailing_zeros(dag, a);
  case OP_CTPOP: return count_set_bits(dag, a);
  case OP_BSWAP: return exchange_runs(dag, a, 8, bits / 2);
  default: return exchange_runs(dag, bits > 8 ? dag_unary(dag, OP_BSWAP, a) : a, 1, 4);
  }
}

static node_id in_wider(struct dag *dag, unsigned op, node_id a, uint32_t wide) {
  uint32_t bits = value_bits(dag, a);
  a = resize_to(dag, a, wide, op == OP_CTLZ || op == OP_CTPOP ? EXTEND_ZERO : EXTEND_ANY);
  if (op == OP_CTTZ) a = with_ones(dag, OP_OR, a, bits, bits + 1);
  node_id result = dag_unary(dag, op, a);
  if (op == OP_CTLZ) result = dag_with_const(dag, OP_SUB, result, wide - bits);
  if (op == OP_BSWAP || op == OP_BITREVERSE) result = shift_by(dag, OP_LSHR, result, wide - bits);
  return resize_to(dag, result, bits, EXTEND_ANY);
}

static node_id of_half(struct dag *dag, unsigned op, node_id half, uint8_t flags) {
  return dag_make(dag, (struct node){(uint8_t)op, flags, node_type(dag, half), {half}});
}

static node_id by_halves(struct dag *dag, unsigned op, node_id a, uint8_t flags) {
  dag_type type = node_type(dag, a);
  uint32_t bits = lane_bits(dag, type) / 2;
  dag_type half = int_type(dag, bits);
  node_id low = dag_op(dag, OP_HALF, half, a, 0, 0), high = dag_op(dag, OP_HALF, half, a, 1, 0);
  /* The half that a count starts in matters only if it is not zero. */
  node_id of_low = of_half(dag, op, low, op == OP_CTTZ ? FLAG_NONZERO : flags);
  node_id of_high = of_half(dag, op, high, op == OP_CTLZ ? FLAG_NONZERO : flags);
  if (op == OP_BSWAP || op == OP_BITREVERSE) return dag_op(dag, OP_PAIR, type, of_high, of_low, 0);

  of_low = resize_to(dag, of_low, 32, EXTEND_ZERO);
  of_high = resize_to(dag, of_high, 32, EXTEND_ZERO);
  node_id count;
  if (op == OP_CTPOP) {
    count = dag_binary(dag, OP_ADD, of_low, of_high);
  } else {
    bool is_leading = op == OP_CTLZ;
    node_id goes_on = dag_compare_const(dag, EQ, is_leading ? high : low, 0);
    node_id longer = dag_with_const(dag, OP_ADD, is_leading ? of_low : of_high, bits);
    count = dag_select(dag, goes_on, longer, is_leading ? of_high : of_low);
  }
  return dag_resize(dag, count, type, EXTEND_ZERO);
}

node_id expand_bits(struct dag *dag, const struct node *node) {
  node_id a = node->in[0];
  uint32_t bits = lane_bits(dag, node->type);
  if (bits > MAX_INTEGER_BITS) refuse_operation(dag, node->op, node->type);
  bool is_rotation = node->op == OP_BSWAP && bits == 16 && !is_legal_op(dag, OP_BSWAP, TYPE_I32);
  if (is_vector(dag, node->type) || is_rotation) return within_lane(dag, node->op, a);
  uint32_t wide = 1U << log2_ceil(max_u32(bits, 32));
  if (wide != bits) return in_wider(dag, node->op, a, wide);
  bool has_halves = bits == 64 && is_legal_op(dag, node->op, TYPE_I32);
  return bits > word_bits(dag) || has_halves ? by_halves(dag, node->op, a, node->flags & FLAG_NONZERO)
                                             : within_lane(dag, node->op, a);
}
