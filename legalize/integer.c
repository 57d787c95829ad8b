/* Integer operations in terms of simpler ones. The formulas hold at any width and in each lane. */
#include "legalize/expand.h"

static node_id compare_truths(struct dag *dag, unsigned predicate, node_id a, node_id b) {
  if (is_equality(predicate)) {
    node_id differ = dag_binary(dag, OP_XOR, a, b);
    return predicate == NE ? differ : invert(dag, differ);
  }
  /* As a signed number, true is below false. */
  if (predicate & IF_SIGNED) predicate = swap_predicate(predicate);
  node_id lower = predicate & IF_LESS ? a : b, higher = predicate & IF_LESS ? b : a;
  return dag_binary(dag, predicate & IF_EQUAL ? OP_OR : OP_AND, invert(dag, lower), higher);
}

/* The operations that every other integer has. */
static node_id expand_on_truths(struct dag *dag, const struct node *node) {
  node_id a = node->in[0], b = node->in[1];
  if (node_type(dag, a) != TYPE_I1) return 0;
  switch (node->op) {
  case OP_ADD:
  case OP_SUB: return dag_binary(dag, OP_XOR, a, b);
  case OP_MUL: return dag_binary(dag, OP_AND, a, b);
  case OP_ICMP: return compare_truths(dag, node->in[2], a, b);
  default: return a; /* a shift by more than zero is poison */
  }
}

static node_id resized_binary(struct dag *dag, unsigned op, node_id a, node_id b, uint32_t bits, bool is_signed) {
  enum extension extension = is_signed ? EXTEND_SIGN : EXTEND_ZERO;
  a = resize_to(dag, a, bits, extension);
  return dag_binary(dag, op, a, resize_to(dag, b, bits, extension));
}

/* From products of half words, for a type that has no wider one. */
static node_id high_product_by_halves(struct dag *dag, node_id a, node_id b, bool is_signed) {
  uint32_t half = value_bits(dag, a) / 2;
  unsigned down = is_signed ? OP_ASHR : OP_LSHR;
  node_id a_low = with_ones(dag, OP_AND, a, 0, half), a_high = shift_by(dag, down, a, half);
  node_id b_low = with_ones(dag, OP_AND, b, 0, half), b_high = shift_by(dag, down, b, half);
  node_id carry = shift_by(dag, OP_LSHR, dag_binary(dag, OP_MUL, a_low, b_low), half);
  node_id first = dag_binary(dag, OP_ADD, dag_binary(dag, OP_MUL, a_high, b_low), carry);
  node_id first_low = with_ones(dag, OP_AND, first, 0, half);
  node_id second = dag_binary(dag, OP_ADD, dag_binary(dag, OP_MUL, a_low, b_high), first_low);
  node_id high = dag_binary(dag, OP_MUL, a_high, b_high);
  high = dag_binary(dag, OP_ADD, high, shift_by(dag, down, first, half));
  return dag_binary(dag, OP_ADD, high, shift_by(dag, down, second, half));
}

static node_id high_product(struct dag *dag, const struct node *node) {
  bool is_signed = node->op == OP_MULHS;
  uint32_t bits = lane_bits(dag, node->type);
  if (bits == word_bits(dag) || is_vector(dag, node->type))
    return high_product_by_halves(dag, node->in[0], node->in[1], is_signed);
  node_id product = resized_binary(dag, OP_MUL, node->in[0], node->in[1], 2 * bits, is_signed);
  return dag_cast(dag, OP_TRUNC, node->type, shift_by(dag, is_signed ? OP_ASHR : OP_LSHR, product, bits));
}

static node_id amount_modulo(struct dag *dag, node_id amount, uint32_t bits) {
  bool is_scalar = !is_vector(dag, node_type(dag, amount));
  if (is_scalar && (is_pow2(bits) || value_bits(dag, amount) < 32)) amount = resize_to(dag, amount, 32, EXTEND_ZERO);
  amount = is_pow2(bits) ? dag_with_const(dag, OP_AND, amount, bits - 1) : dag_with_const(dag, OP_UREM, amount, bits);
  return is_scalar ? resize_to(dag, amount, 32, EXTEND_ZERO) : amount;
}

/* One bit of the amount picks three of the four words, and the rest shift them. */
static node_id funnel_by_words(struct dag *dag, bool is_left, node_id high, node_id low, node_id amount) {
  dag_type word = (dag_type)(value_bits(dag, high) / 2);
  amount = dag_resize(dag, amount, word, EXTEND_ZERO);
  node_id takes_upper = dag_compare_const(dag, is_left ? EQ : NE, dag_with_const(dag, OP_AND, amount, word), 0);
  node_id words[4];
  for (unsigned i = 0; i < 4; i++) words[i] = dag_op(dag, OP_HALF, word, i < 2 ? low : high, i % 2, 0);
  for (unsigned i = 0; i < 3; i++) words[i] = dag_select(dag, takes_upper, words[i + 1], words[i]);
  for (unsigned i = 0; i < 2; i++)
    words[i] = dag_op(dag, is_left ? OP_FSHL : OP_FSHR, word, words[i + 1], words[i], amount);
  return dag_op(dag, OP_PAIR, node_type(dag, high), words[0], words[1], 0);
}

/* A left shift by n is a right one by the width less n, which takes two steps unless n is known not to be zero. */
static node_id funnel_left_by_right(struct dag *dag, node_id high, node_id low, node_id amount) {
  dag_type type = node_type(dag, high);
  uint64_t constant;
  if (match_const(dag, amount, &constant))
    return constant % type ? dag_op(dag, OP_FSHR, type, high, low, dag_const(dag, type, -constant % type)) : high;
  low = dag_op(dag, OP_FSHR, type, high, low, dag_const(dag, type, 1));
  high = shift_by(dag, OP_LSHR, high, 1);
  return dag_op(dag, OP_FSHR, type, high, low, invert(dag, amount));
}

static node_id funnel_shift(struct dag *dag, bool is_left, node_id high, node_id low, node_id amount) {
  uint32_t bits = value_bits(dag, high);
  node_id near = is_left ? high : low, far = is_left ? low : high;
  unsigned forward = is_left ? OP_SHL : OP_LSHR, backward = is_left ? OP_LSHR : OP_SHL;
  if (bits == 1) return near;
  if (high == low && is_legal_op(dag, OP_ROTR, node_type(dag, high)))
    return dag_binary(dag, OP_ROTR, high, is_left ? subtract_from(dag, 0, amount) : amount);

  dag_type type = node_type(dag, high);
  if (is_left && type <= TYPE_I64 && is_legal_op(dag, OP_FSHR, type))
    return funnel_left_by_right(dag, high, low, amount);
  bool is_cheap_by_words = !is_left || node_op(dag, amount) == OP_CONST;
  if (type == TYPE_I64 && is_cheap_by_words && is_legal_op(dag, OP_FSHR, TYPE_I32))
    return funnel_by_words(dag, is_left, high, low, amount);

  node_id reduced = amount_modulo(dag, amount, bits);
  uint64_t constant;
  if (match_const(dag, reduced, &constant)) {
    if (!constant) return near;
    near = shift_by(dag, forward, near, (uint32_t)constant);
    return dag_binary(dag, OP_OR, near, shift_by(dag, backward, far, bits - (uint32_t)constant));
  }
  if (bits == 2 * word_bits(dag) && !is_vector(dag, type)) return funnel_by_words(dag, is_left, high, low, amount);
  node_id rest;
  if (high == low && is_pow2(bits)) {
    rest = amount_modulo(dag, subtract_from(dag, 0, reduced), bits);
  } else {
    /* Two shifts, as one by the whole width would be poison. */
    far = shift_by(dag, backward, far, 1);
    rest = is_pow2(bits) ? amount_modulo(dag, invert(dag, amount), bits) : subtract_from(dag, bits - 1, reduced);
  }
  near = dag_binary(dag, forward, near, reduced);
  return dag_binary(dag, OP_OR, near, dag_binary(dag, backward, far, rest));
}

/* Whether a register has room for the exact sum. */
static bool has_spare_bits(const struct dag *dag, node_id a) { return node_type(dag, a) < TYPE_I32; }

static node_id choose(struct dag *dag, const struct node *node, unsigned predicate) {
  node_id a = node->in[0], b = node->in[1];
  if (has_spare_bits(dag, a) && is_legal_op(dag, node->op, TYPE_I32))
    return dag_cast(dag, OP_TRUNC, node->type, resized_binary(dag, node->op, a, b, 32, predicate & IF_SIGNED));
  return dag_select(dag, dag_compare(dag, predicate, a, b), a, b);
}

static node_id magnitude(struct dag *dag, node_id a) {
  if (!has_spare_bits(dag, a) || !is_legal_op(dag, OP_ABS, TYPE_I32)) return apply_sign(dag, a, sign_mask(dag, a));
  return dag_cast(dag, OP_TRUNC, node_type(dag, a), dag_unary(dag, OP_ABS, resize_to(dag, a, 32, EXTEND_SIGN)));
}

static node_id signed_sum_overflows(struct dag *dag, unsigned op, node_id a, node_id b) {
  node_id result = dag_binary(dag, op, a, b);
  node_id fell = dag_compare(dag, SLT, result, a);
  return dag_binary(dag, OP_XOR, fell, dag_compare_const(dag, op == OP_ADD ? SLT : SGT, b, 0));
}

static node_id product_overflows(struct dag *dag, node_id a, node_id b, bool is_signed) {
  node_id high = dag_binary(dag, is_signed ? OP_MULHS : OP_MULHU, a, b);
  if (!is_signed) return dag_compare_const(dag, NE, high, 0);
  return dag_compare(dag, NE, high, sign_mask(dag, dag_binary(dag, OP_MUL, a, b)));
}

/* The signed limit on a's side of zero. */
static node_id limit_towards(struct dag *dag, node_id a) {
  return with_ones(dag, OP_XOR, sign_mask(dag, a), 0, value_bits(dag, a) - 1);
}

static node_id clamp(struct dag *dag, node_id a, uint32_t bits, bool is_signed) {
  a = with_ones(dag, is_signed ? OP_SMIN : OP_UMIN, a, 0, bits - is_signed);
  if (is_signed) a = with_ones(dag, OP_SMAX, a, bits - 1, value_bits(dag, a));
  return resize_to(dag, a, bits, EXTEND_ANY);
}

static node_id saturate_sum(struct dag *dag, unsigned op, node_id a, node_id b) {
  if (has_spare_bits(dag, a)) return clamp(dag, resized_binary(dag, op, a, b, 32, true), value_bits(dag, a), true);
  node_id overflows = signed_sum_overflows(dag, op, a, b);
  node_id limit = limit_towards(dag, a);
  return dag_select(dag, overflows, limit, dag_binary(dag, op, a, b));
}

static node_id saturate_shift(struct dag *dag, node_id a, node_id amount, bool is_signed) {
  node_id shifted = dag_binary(dag, OP_SHL, a, amount);
  node_id lost = dag_compare(dag, NE, dag_binary(dag, is_signed ? OP_ASHR : OP_LSHR, shifted, amount), a);
  return is_signed ? dag_select(dag, lost, limit_towards(dag, a), shifted) : select_const(dag, lost, -1, shifted);
}

static node_id fixed_point(struct dag *dag, const struct node *node) {
  uint32_t bits = lane_bits(dag, node->type), scale = node->in[2] & FIX_SCALE;
  bool is_signed = node->in[2] & FIX_SIGNED;
  node_id exact;
  if (node->op == OP_MUL_FIX) {
    node_id product = resized_binary(dag, OP_MUL, node->in[0], node->in[1], 2 * bits, is_signed);
    exact = shift_by(dag, is_signed ? OP_ASHR : OP_LSHR, product, scale);
  } else {
    enum extension extension = is_signed ? EXTEND_SIGN : EXTEND_ZERO;
    uint32_t wide = 1U << log2_ceil(bits + scale + is_signed);
    node_id dividend = shift_by(dag, OP_SHL, resize_to(dag, node->in[0], wide, extension), scale);
    exact = dag_binary(dag, is_signed ? OP_SDIV : OP_UDIV, dividend, resize_to(dag, node->in[1], wide, extension));
  }
  if (node->in[2] & FIX_SATURATES) return clamp(dag, exact, bits, is_signed);
  return dag_resize(dag, exact, node->type, EXTEND_ANY);
}

/* Step 3 takes halves that are whole words. */
static bool splits_into_words(const struct dag *dag, dag_type whole) {
  return !is_legal_type(dag, whole) && lane_bits(dag, whole) / 2 % word_bits(dag) == 0;
}

static node_id join_halves(struct dag *dag, const struct node *node) {
  if (splits_into_words(dag, node->type)) return 0;
  uint32_t bits = lane_bits(dag, node->type);
  node_id low = resize_to(dag, node->in[0], bits, EXTEND_ZERO);
  node_id high = shift_by(dag, OP_SHL, resize_to(dag, node->in[1], bits, EXTEND_ANY), bits / 2);
  return reinterpret(dag, dag_binary(dag, OP_OR, low, high), node->type);
}

static node_id take_half(struct dag *dag, const struct node *node) {
  if (splits_into_words(dag, node_type(dag, node->in[0]))) return 0;
  node_id whole = as_integer(dag, node->in[0]);
  return dag_cast(dag, OP_TRUNC, node->type, shift_by(dag, OP_LSHR, whole, node->in[1] * lane_bits(dag, node->type)));
}

static node_id extend_in_place(struct dag *dag, node_id a, uint32_t from) {
  uint32_t spare = value_bits(dag, a) - min_u32(from, value_bits(dag, a));
  return shift_by(dag, OP_ASHR, shift_by(dag, OP_SHL, a, spare), spare);
}

static node_id saturate_unsigned(struct dag *dag, unsigned op, node_id a, node_id b) {
  if (op == OP_ADD && has_spare_bits(dag, a))
    return clamp(dag, resized_binary(dag, op, a, b, 32, false), value_bits(dag, a), false);
  node_id result = dag_binary(dag, op, a, b);
  if (op == OP_ADD) return select_const(dag, dag_compare(dag, ULT, result, a), -1, result);
  return select_const(dag, dag_compare(dag, ULT, a, b), 0, result);
}

node_id expand_integer(struct dag *dag, const struct node *node) {
  node_id a = node->in[0], b = node->in[1];
  switch (node->op) {
  case OP_ADD ... OP_MUL:
  case OP_SHL ... OP_ASHR:
  case OP_ICMP: return expand_on_truths(dag, node);
  case OP_MULHU:
  case OP_MULHS: return high_product(dag, node);
  case OP_ROTR: return funnel_shift(dag, false, a, a, b);
  case OP_FSHL:
  case OP_FSHR: return funnel_shift(dag, node->op == OP_FSHL, a, b, node->in[2]);
  case OP_SMIN: return choose(dag, node, SLT);
  case OP_SMAX: return choose(dag, node, SGT);
  case OP_UMIN: return choose(dag, node, ULT);
  case OP_UMAX: return choose(dag, node, UGT);
  case OP_ABS: return magnitude(dag, a);
  case OP_SEXT_IN: return extend_in_place(dag, a, node->in[1]);
  case OP_SADD_SAT: return saturate_sum(dag, OP_ADD, a, b);
  case OP_SSUB_SAT: return saturate_sum(dag, OP_SUB, a, b);
  case OP_UADD_SAT: return saturate_unsigned(dag, OP_ADD, a, b);
  case OP_USUB_SAT: return saturate_unsigned(dag, OP_SUB, a, b);
  case OP_SSHL_SAT:
  case OP_USHL_SAT: return saturate_shift(dag, a, b, node->op == OP_SSHL_SAT);
  case OP_MUL_FIX:
  case OP_DIV_FIX: return fixed_point(dag, node);
  case OP_SADD_OVERFLOWS: return signed_sum_overflows(dag, OP_ADD, a, b);
  case OP_SSUB_OVERFLOWS: return signed_sum_overflows(dag, OP_SUB, a, b);
  case OP_UADD_OVERFLOWS: return dag_compare(dag, ULT, dag_binary(dag, OP_ADD, a, b), a);
  case OP_USUB_OVERFLOWS: return dag_compare(dag, ULT, a, b);
  case OP_SMUL_OVERFLOWS:
  case OP_UMUL_OVERFLOWS: return product_overflows(dag, a, b, node->op == OP_SMUL_OVERFLOWS);
  case OP_PAIR: return join_halves(dag, node);
  case OP_HALF: return take_half(dag, node);
  default: return 0;
  }
}
