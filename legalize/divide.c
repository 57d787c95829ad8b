/* Division and remainder at widths that the target cannot divide. */
#include "dag/known.h"
#include "legalize/expand.h"

static bool is_signed_division(unsigned op) { return op == OP_SDIV || op == OP_SREM; }
static bool is_remainder(unsigned op) { return op == OP_UREM || op == OP_SREM; }

static node_id divide_as(struct dag *dag, const struct node *node, uint32_t bits) {
  enum extension extension = is_signed_division(node->op) ? EXTEND_SIGN : EXTEND_ZERO;
  node_id a = resize_to(dag, node->in[0], bits, extension), b = resize_to(dag, node->in[1], bits, extension);
  return dag_resize(dag, dag_binary(dag, node->op, a, b), node->type, extension);
}

/* A signed dividend needs a bit to spare, as the least number over -1 would overflow. */
static bool fits_word(struct dag *dag, const struct node *node) {
  uint32_t bits = word_bits(dag);
  if (!is_signed_division(node->op))
    return known_fits_unsigned(dag, node->in[0], bits) && known_fits_unsigned(dag, node->in[1], bits);
  return known_fits_signed(dag, node->in[0], bits - 1) && known_fits_signed(dag, node->in[1], bits);
}

/* Long division, one bit a turn. The quotient takes the dividend's place from the right. */
static node_id divide_in_loop(struct dag *dag, node_id dividend, node_id divisor, bool wants_remainder) {
  enum { TURNS, QUOTIENT, REMAINDER, STATE_COUNT };
  dag_type type = node_type(dag, dividend);
  uint32_t bits = lane_bits(dag, type);
  node_id state[STATE_COUNT] = {[QUOTIENT] = dividend}, next[STATE_COUNT];
  state[TURNS] = dag_const(dag, TYPE_I32, bits);
  state[REMAINDER] = dag_const(dag, type, 0);

  block_id loop = begin_loop(dag, state, STATE_COUNT);
  node_id digit = shift_by(dag, OP_LSHR, state[QUOTIENT], bits - 1);
  node_id partial = dag_binary(dag, OP_OR, shift_by(dag, OP_SHL, state[REMAINDER], 1), digit);
  node_id goes = dag_compare(dag, UGE, partial, divisor);
  next[REMAINDER] = dag_select(dag, goes, dag_binary(dag, OP_SUB, partial, divisor), partial);
  node_id doubled = shift_by(dag, OP_SHL, state[QUOTIENT], 1);
  next[QUOTIENT] = dag_binary(dag, OP_OR, doubled, dag_cast(dag, OP_ZEXT, type, goes));
  next[TURNS] = dag_with_const(dag, OP_ADD, state[TURNS], -1);
  end_loop(dag, loop, dag_compare_const(dag, NE, next[TURNS], 0), next, STATE_COUNT);
  return next[wants_remainder ? REMAINDER : QUOTIENT];
}

static node_id divide_magnitudes(struct dag *dag, unsigned op, node_id a, node_id b) {
  node_id a_sign = sign_mask(dag, a), b_sign = sign_mask(dag, b);
  a = dag_unary(dag, OP_ABS, a);
  node_id size = dag_binary(dag, op == OP_SREM ? OP_UREM : OP_UDIV, a, dag_unary(dag, OP_ABS, b));
  return apply_sign(dag, size, op == OP_SREM ? a_sign : dag_binary(dag, OP_XOR, a_sign, b_sign));
}

/* The power of two that a constant of more than 64 bits is, or 0. */
static uint32_t wide_power(const struct dag *dag, node_id divisor) {
  if (node_op(dag, divisor) != OP_WIDE_CONST) return 0;
  const uint32_t *words = number_items(dag, node_in(dag, divisor, 0));
  uint32_t ones = 0, power = 0;
  for (uint32_t i = 0; i < number_count(dag, node_in(dag, divisor, 0)); i++) {
    ones += count_ones(words[i]);
    if (words[i]) power = 32 * i + trailing_zeros(words[i]);
  }
  return ones == 1 ? power : 0;
}

/* A shift rounds down, so a negative dividend first gets the divisor less one. */
static node_id divide_by_shifts(struct dag *dag, unsigned op, node_id a, uint32_t power) {
  bool is_signed = is_signed_division(op);
  node_id rounded = is_signed ? dag_binary(dag, OP_ADD, a, with_ones(dag, OP_AND, sign_mask(dag, a), 0, power)) : a;
  if (!is_remainder(op)) return shift_by(dag, is_signed ? OP_ASHR : OP_LSHR, rounded, power);
  return dag_binary(dag, OP_SUB, a, with_ones(dag, OP_AND, rounded, power, value_bits(dag, a)));
}

node_id expand_division(struct dag *dag, const struct node *node) {
  if (is_vector(dag, node->type)) return 0;
  uint32_t bits = lane_bits(dag, node->type), usual = 1U << log2_ceil(max_u32(bits, 32));
  uint32_t power = wide_power(dag, node->in[1]);
  if (power && power + is_signed_division(node->op) < bits) return divide_by_shifts(dag, node->op, node->in[0], power);
  if (bits > word_bits(dag) && fits_word(dag, node)) return divide_as(dag, node, word_bits(dag));
  uint32_t runtime_bits = legality_of(dag)->runtime_int_bits;
  if (usual != bits && usual <= max_u32(word_bits(dag), runtime_bits)) return divide_as(dag, node, usual);

  bool is_signed = is_signed_division(node->op);
  if (bits <= runtime_bits)
    return call_named(dag, node->type, node->in, 2, "__%s%s%s3", is_signed ? "" : "u",
                      is_remainder(node->op) ? "mod" : "div", runtime_mode(node->type));
  if (is_signed) return divide_magnitudes(dag, node->op, node->in[0], node->in[1]);
  return divide_in_loop(dag, node->in[0], node->in[1], is_remainder(node->op));
}
