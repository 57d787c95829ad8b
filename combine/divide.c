/* The methods are Granlund and Montgomery's, from "Division by Invariant Integers using Multiplication" (1994). */
#include "combine/divide.h"

#include "dag/known.h"
#include "legalize/legalize.h"

typedef unsigned __int128 uint128;

bool avoids_division(const struct dag *dag, const struct node *node, uint64_t divisor) {
  unsigned bits = lane_bits(dag, node->type);
  if (!divisor || bits == 1) return false;
  /* Code without a runtime library, such as a kernel, counts on shifts for a power of two at every level. */
  if (!dag->function->level)
    return is_pow2(divisor) || ((node->op == OP_SDIV || node->op == OP_SREM) && is_pow2(-divisor & low_mask(bits)));
  return !is_vector(dag, node->type) || !is_legal_op(dag, node->op, node->type) || is_pow2(divisor) ||
         is_legal_op(dag, OP_MULHU, node->type);
}

static node_id with_number(struct dag *dag, unsigned op, node_id x, uint64_t number) {
  return dag_binary(dag, op, x, dag_const(dag, node_type(dag, x), number));
}

struct reciprocal {
  uint128 factor;
  unsigned shift;
};

/* The least shift from `least` on for which x * factor >> shift is x / divisor, for all x up to 2^precision. */
static struct reciprocal find_reciprocal(uint64_t divisor, unsigned precision, unsigned least) {
  uint128 quotient = ((uint128)1 << least) / divisor, remainder = ((uint128)1 << least) % divisor;
  unsigned shift = least;
  for (; (divisor - remainder) >> (shift - precision); shift++) {
    bool carries = 2 * remainder >= divisor;
    quotient = 2 * quotient + carries;
    remainder = 2 * remainder - (carries ? divisor : 0);
  }
  return (struct reciprocal){quotient + 1, shift};
}

node_id divide_unsigned(struct dag *dag, node_id x, uint64_t divisor) {
  dag_type type = node_type(dag, x);
  unsigned bits = lane_bits(dag, type), precision = 64 - leading_zeros(~known_bits(dag, x).zeros & low_mask(bits));
  if (divisor > low_mask(precision)) return dag_const(dag, type, 0);
  if (divisor > low_mask(precision) / 2 && !is_vector(dag, type))
    return dag_cast(dag, OP_ZEXT, type, dag_compare(dag, UGE, x, dag_const(dag, type, divisor)));

  struct reciprocal small = find_reciprocal(divisor, precision, precision);
  if (small.shift < bits && !(small.factor * low_mask(precision) >> bits))
    return with_number(dag, OP_LSHR, with_number(dag, OP_MUL, x, (uint64_t)small.factor), small.shift);

  struct reciprocal reciprocal = find_reciprocal(divisor, precision, bits);
  unsigned twos = trailing_zeros(divisor);
  if (reciprocal.factor >> bits && twos) {
    x = with_number(dag, OP_LSHR, x, twos);
    reciprocal = find_reciprocal(divisor >> twos, precision - twos, bits);
  }
  node_id high = with_number(dag, OP_MULHU, x, (uint64_t)reciprocal.factor);
  if (!(reciprocal.factor >> bits)) return with_number(dag, OP_LSHR, high, reciprocal.shift - bits);

  /* The factor has one bit too many, which adds x. Halve the sum without overflowing. */
  node_id half_gap = with_number(dag, OP_LSHR, dag_binary(dag, OP_SUB, x, high), 1);
  return with_number(dag, OP_LSHR, dag_binary(dag, OP_ADD, half_gap, high), reciprocal.shift - bits - 1);
}

/* A shift rounds down, so a negative x first gets the divisor less one. */
static node_id divide_by_power(struct dag *dag, node_id x, unsigned power, unsigned bits) {
  if (!power) return x;
  node_id signs = power == 1 ? x : with_number(dag, OP_ASHR, x, bits - 1);
  node_id bias = with_number(dag, OP_LSHR, signs, bits - power);
  return with_number(dag, OP_ASHR, dag_binary(dag, OP_ADD, x, bias), power);
}

node_id divide_signed(struct dag *dag, node_id x, int64_t divisor) {
  dag_type type = node_type(dag, x);
  unsigned bits = lane_bits(dag, type);
  uint64_t magnitude = divisor < 0 ? -(uint64_t)divisor : (uint64_t)divisor;
  if (is_pow2(magnitude)) {
    node_id quotient = divide_by_power(dag, x, log2_floor(magnitude), bits);
    return divisor < 0 ? dag_binary(dag, OP_SUB, dag_const(dag, type, 0), quotient) : quotient;
  }
  struct reciprocal reciprocal = find_reciprocal(magnitude, bits - known_bits(dag, x).sign_bits, bits);
  node_id high = with_number(dag, OP_MULHS, x, (uint64_t)reciprocal.factor);
  if (reciprocal.factor >> (bits - 1)) high = dag_binary(dag, OP_ADD, high, x);
  node_id floor = with_number(dag, OP_ASHR, high, reciprocal.shift - bits);
  node_id signs = with_number(dag, OP_ASHR, x, bits - 1);
  return divisor < 0 ? dag_binary(dag, OP_SUB, signs, floor) : dag_binary(dag, OP_SUB, floor, signs);
}

node_id divide_exactly(struct dag *dag, unsigned op, node_id x, uint64_t divisor) {
  dag_type type = node_type(dag, x);
  unsigned twos = trailing_zeros(divisor);
  uint64_t odd = op == OP_SDIV ? (uint64_t)(sign_extend(divisor, lane_bits(dag, type)) >> twos) : divisor >> twos;
  uint64_t inverse = odd; /* right in three bits, and each of Newton's steps doubles that */
  for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
  struct node shift = {op == OP_SDIV ? OP_ASHR : OP_LSHR, FLAG_EXACT, type, {x, dag_const(dag, type, twos)}};
  return with_number(dag, OP_MUL, dag_make(dag, shift), inverse);
}

/* A factor as the fewest powers of two to add and to subtract: its non-adjacent form. */
struct signed_digits {
  uint64_t added, subtracted;
};

static struct signed_digits signed_digits(uint64_t factor, unsigned bits) {
  uint128 triple = (uint128)factor * 3;
  return (struct signed_digits){(uint64_t)((triple & ~(uint128)factor) >> 1) & low_mask(bits),
                                (uint64_t)((~triple & factor) >> 1) & low_mask(bits)};
}

node_id multiply_by_shifts(struct dag *dag, node_id x, uint64_t factor) {
  dag_type type = node_type(dag, x);
  struct signed_digits digits = signed_digits(factor, lane_bits(dag, type));
  uint64_t all = digits.added | digits.subtracted;
  unsigned steps = count_ones(all & ~1ULL) + count_ones(all) - (digits.added != 0);
  if (steps > dag->target->max_multiply_steps) return 0;
  node_id sum = dag_const(dag, type, 0);
  for (uint64_t rest = digits.added; rest; rest &= rest - 1)
    sum = dag_binary(dag, OP_ADD, with_number(dag, OP_SHL, x, trailing_zeros(rest)), sum);
  for (uint64_t rest = digits.subtracted; rest; rest &= rest - 1)
    sum = dag_binary(dag, OP_SUB, sum, with_number(dag, OP_SHL, x, trailing_zeros(rest)));
  return sum;
}
