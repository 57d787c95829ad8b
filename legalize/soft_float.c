#include "legalize/soft_float.h"

/* Beyond the exponent of any product of two floats. */
enum { EXTREME_EXPONENT = 1 << 20 };

static node_id both(struct dag *dag, node_id a, node_id b) { return dag_binary(dag, OP_AND, a, b); }
static node_id either(struct dag *dag, node_id a, node_id b) { return dag_binary(dag, OP_OR, a, b); }

node_id magnitude_bits(struct dag *dag, node_id a) {
  return with_ones(dag, OP_AND, as_integer(dag, a), 0, value_bits(dag, a) - 1);
}

node_id infinity_bits(struct dag *dag, dag_type float_type) {
  struct float_format format = float_format(dag, float_type);
  return ones_between(dag, int_lanes(dag, float_type, format.bits), format.fraction_bits, format.bits - 1);
}

node_id power_of_two(struct dag *dag, dag_type type, int32_t exponent) {
  struct float_format format = float_format(dag, type);
  uint32_t field = (uint32_t)(exponent > format.bias ? 2 * format.bias + 1 : exponent + format.bias);
  if (format.bits <= 64) return dag_const(dag, type, (uint64_t)field << format.fraction_bits);
  uint32_t words[4] = {[3] = field << format.fraction_bits % 32};
  return dag_wide_const(dag, type, words, COUNT_OF(words));
}

static void normalize(struct dag *dag, struct unpacked *a) {
  node_id zeros = dag_unary(dag, OP_CTLZ, dag_with_const(dag, OP_OR, a->significand, 1));
  zeros = resize_to(dag, zeros, 32, EXTEND_ZERO);
  a->significand = dag_binary(dag, OP_SHL, a->significand, zeros);
  a->exponent = dag_binary(dag, OP_SUB, a->exponent, zeros);
}

/* Sets the lowest bit of `a` unless `lost` is zero. */
static node_id remember_lost(struct dag *dag, node_id a, node_id lost) {
  return either(dag, a, dag_cast(dag, OP_ZEXT, node_type(dag, a), dag_compare_const(dag, NE, lost, 0)));
}

/* By any unsigned amount. */
static node_id shift_right_sticky(struct dag *dag, node_id a, node_id amount) {
  amount = dag_with_const(dag, OP_UMIN, amount, value_bits(dag, a) - 1);
  node_id kept = dag_binary(dag, OP_LSHR, a, amount);
  return remember_lost(dag, kept, dag_binary(dag, OP_XOR, dag_binary(dag, OP_SHL, kept, amount), a));
}

/* Keeps the top bit on top. */
static node_id resize_significand(struct dag *dag, node_id a, uint32_t bits) {
  uint32_t from = value_bits(dag, a);
  if (bits >= from) return shift_by(dag, OP_SHL, resize_to(dag, a, bits, EXTEND_ANY), bits - from);
  node_id kept = resize_to(dag, shift_by(dag, OP_LSHR, a, from - bits), bits, EXTEND_ANY);
  return remember_lost(dag, kept, resize_to(dag, a, from - bits, EXTEND_ANY));
}

struct unpacked soft_unpack(struct dag *dag, node_id a) {
  struct float_format format = float_format(dag, node_type(dag, a));
  uint32_t bits = max_u32(format.bits, 32);
  node_id size = magnitude_bits(dag, a), infinity = infinity_bits(dag, node_type(dag, a));
  struct unpacked result;
  result.is_negative = dag_compare_const(dag, SLT, as_integer(dag, a), 0);
  result.is_zero = dag_compare_const(dag, EQ, size, 0);
  result.is_infinite = dag_compare(dag, EQ, size, infinity);
  result.is_nan = dag_compare(dag, UGT, size, infinity);

  size = resize_to(dag, size, bits, EXTEND_ZERO);
  node_id field = resize_to(dag, shift_by(dag, OP_LSHR, size, format.fraction_bits), 32, EXTEND_ZERO);
  node_id hidden = resize_to(dag, dag_compare_const(dag, NE, field, 0), bits, EXTEND_ZERO);
  hidden = shift_by(dag, OP_SHL, hidden, bits - 1);
  result.significand = either(dag, hidden, shift_by(dag, OP_SHL, size, bits - 1 - format.fraction_bits));
  result.exponent = dag_with_const(dag, OP_SUB, dag_with_const(dag, OP_UMAX, field, 1), format.bias);
  normalize(dag, &result);
  return result;
}

struct unpacked soft_from_integer(struct dag *dag, node_id a, bool is_signed) {
  struct unpacked result;
  result.is_infinite = result.is_nan = dag_const(dag, TYPE_I1, 0);
  result.is_zero = dag_compare_const(dag, EQ, a, 0);
  result.is_negative = is_signed ? dag_compare_const(dag, SLT, a, 0) : result.is_nan;
  result.significand = is_signed ? dag_unary(dag, OP_ABS, a) : a;
  result.exponent = dag_const(dag, TYPE_I32, value_bits(dag, a) - 1);
  normalize(dag, &result);
  return result;
}

/* How a magnitude is rounded: to the nearest, else away from zero, else toward it. */
struct direction {
  node_id is_nearest, is_outward;
};

static struct direction direction_for(struct dag *dag, dag_type type, node_id is_negative) {
  if (!heeds_rounding(dag)) return (struct direction){dag_const(dag, TYPE_I1, 1), dag_const(dag, TYPE_I1, 0)};
  node_id mode = legality_of(dag)->rounding_mode(dag, type);
  node_id outward = select_const(dag, is_negative, ROUND_DOWNWARD, dag_const(dag, TYPE_I32, ROUND_UPWARD));
  return (struct direction){dag_compare_const(dag, EQ, mode, ROUND_TO_NEAREST), dag_compare(dag, EQ, mode, outward)};
}

static node_id round_off(struct dag *dag, node_id a, uint32_t dropped, struct direction direction) {
  dag_type type = node_type(dag, a);
  node_id kept = shift_by(dag, OP_LSHR, a, dropped);
  node_id to_even = with_ones(dag, OP_ADD, dag_with_const(dag, OP_AND, kept, 1), 0, dropped - 1);
  node_id directed =
      dag_select(dag, direction.is_outward, ones_between(dag, type, 0, dropped), dag_const(dag, type, 0));
  node_id rest = with_ones(dag, OP_AND, a, 0, dropped);
  rest = dag_binary(dag, OP_ADD, rest, dag_select(dag, direction.is_nearest, to_even, directed));
  return dag_binary(dag, OP_ADD, kept, shift_by(dag, OP_LSHR, rest, dropped));
}

/* An operation on floats that is run only for the flags that it raises. */
static void raise_by(struct dag *dag, unsigned op, node_id a, node_id b) {
  dag_unary(dag, OP_BARRIER, dag_binary(dag, op, dag_unary(dag, OP_BARRIER, a), dag_unary(dag, OP_BARRIER, b)));
}

/* By squaring a number that is huge, tiny, just over one, or zero. */
static void raise_rounding_flags(struct dag *dag, node_id overflows, node_id is_tiny, node_id is_inexact) {
  enum { FAR_EXPONENT = 100, JUST_OVER_ONE = 0x3f800001 };
  node_id root =
      dag_select(dag, is_tiny, power_of_two(dag, TYPE_F32, -FAR_EXPONENT), dag_const(dag, TYPE_F32, JUST_OVER_ONE));
  root = dag_select(dag, is_inexact, root, dag_const(dag, TYPE_F32, 0));
  root = dag_select(dag, overflows, power_of_two(dag, TYPE_F32, FAR_EXPONENT), root);
  raise_by(dag, OP_FMUL, root, root);
}

static node_id is_ordinary(struct dag *dag, struct unpacked a) {
  return invert(dag, either(dag, either(dag, a.is_zero, a.is_infinite), a.is_nan));
}

/* By dividing zero by zero, one by zero, or one by one. */
void soft_signal(struct dag *dag, const struct node *node, struct unpacked result) {
  enum { SIGNALING_NAN = 1, ANY_NAN = 3 }; /* LLVM's classes */
  if (!raises_flags(dag)) return;
  node_id signals = dag_const(dag, TYPE_I1, 0), makes_nan = result.is_nan, has_pole = signals;
  for (unsigned i = 0; i < dag->ops[node->op].inputs && is_scalar_float(node_type(dag, node->in[i])); i++) {
    signals = either(dag, signals, soft_classify(dag, node->in[i], SIGNALING_NAN));
    makes_nan = both(dag, makes_nan, invert(dag, soft_classify(dag, node->in[i], ANY_NAN)));
  }
  if (node->op == OP_FDIV)
    has_pole = both(dag, is_ordinary(dag, soft_unpack(dag, node->in[0])), soft_unpack(dag, node->in[1]).is_zero);
  node_id is_invalid = either(dag, signals, makes_nan), one = power_of_two(dag, TYPE_F32, 0);
  node_id zero = dag_const(dag, TYPE_F32, 0);
  raise_by(dag, OP_FDIV, dag_select(dag, is_invalid, zero, one),
           dag_select(dag, either(dag, is_invalid, has_pole), zero, one));
}

static node_id join_fields(struct dag *dag, node_id field, node_id rounded, struct float_format format) {
  field = resize_to(dag, field, value_bits(dag, rounded), EXTEND_ANY);
  return dag_binary(dag, OP_ADD, shift_by(dag, OP_SHL, field, format.fraction_bits), rounded);
}

/* The magnitude's bits, for a finite number other than zero whose significand has the width to round in. */
static node_id round_to_type(struct dag *dag, struct unpacked a, dag_type type, node_id field, node_id infinity) {
  struct float_format format = float_format(dag, type);
  uint32_t dropped = value_bits(dag, a.significand) - 1 - format.fraction_bits;
  struct direction direction = direction_for(dag, type, a.is_negative);
  node_id normal = dag_with_const(dag, OP_SMAX, field, 0);
  node_id shortfall = dag_binary(dag, OP_SUB, normal, field);
  node_id aligned = shift_right_sticky(dag, a.significand, shortfall);
  node_id size = join_fields(dag, normal, round_off(dag, aligned, dropped, direction), format);
  node_id is_vast = dag_compare_const(dag, SGT, a.exponent, format.bias);
  if (raises_flags(dag)) {
    node_id counts = is_ordinary(dag, a), overflows = either(dag, is_vast, dag_compare(dag, EQ, size, infinity));
    node_id is_inexact = dag_compare_const(dag, NE, with_ones(dag, OP_AND, aligned, 0, dropped), 0);
    raise_rounding_flags(dag, both(dag, counts, overflows), dag_compare_const(dag, SLT, field, 0),
                         both(dag, counts, is_inexact));
  }
  node_id reaches_infinity = either(dag, direction.is_nearest, direction.is_outward);
  node_id limit = dag_select(dag, reaches_infinity, infinity, dag_with_const(dag, OP_ADD, infinity, -1));
  return dag_select(dag, is_vast, limit, size);
}

node_id soft_pack(struct dag *dag, struct unpacked a, dag_type type, bool is_exact) {
  struct float_format format = float_format(dag, type);
  uint32_t bits = max_u32(format.bits, 32), dropped = bits - 1 - format.fraction_bits;
  a.significand = resize_significand(dag, a.significand, bits);
  node_id truncated = shift_by(dag, OP_LSHR, a.significand, dropped);
  node_id infinity = ones_between(dag, node_type(dag, truncated), format.fraction_bits, format.bits - 1);

  /* One less than the field: adding the significand's top bit, and any carry from rounding, completes it. */
  node_id field = dag_with_const(dag, OP_ADD, a.exponent, format.bias - 1);
  node_id size = is_exact ? join_fields(dag, field, truncated, format) : round_to_type(dag, a, type, field, infinity);
  size = dag_select(dag, a.is_infinite, infinity, select_const(dag, a.is_zero, 0, size));
  size = dag_select(dag, a.is_nan, with_ones(dag, OP_OR, truncated, format.fraction_bits - 1, format.bits - 1), size);
  node_id sign = shift_by(dag, OP_SHL, resize_to(dag, a.is_negative, bits, EXTEND_ZERO), format.bits - 1);
  return reinterpret(dag, resize_to(dag, either(dag, size, sign), format.bits, EXTEND_ANY), type);
}

node_id soft_to_integer(struct dag *dag, struct unpacked a, dag_type type, bool is_signed) {
  uint32_t bits = max_u32(lane_bits(dag, type), value_bits(dag, a.significand));
  node_id size = resize_significand(dag, a.significand, bits);
  size = dag_binary(dag, OP_LSHR, size, subtract_from(dag, bits - 1, a.exponent));
  size = dag_resize(dag, size, type, EXTEND_ANY);
  size = select_const(dag, dag_compare_const(dag, SLT, a.exponent, 0), 0, size);
  return is_signed ? apply_sign(dag, size, dag_cast(dag, OP_SEXT, type, a.is_negative)) : size;
}

/* Gives zeros and infinities exponents that order them by size. */
static void prepare_addend(struct dag *dag, struct unpacked *a, uint32_t bits) {
  a->significand = shift_by(dag, OP_LSHR, resize_significand(dag, a->significand, bits), 1);
  a->exponent = select_const(dag, a->is_zero, -EXTREME_EXPONENT, a->exponent);
  a->exponent = select_const(dag, a->is_infinite, EXTREME_EXPONENT, a->exponent);
}

/* That of an exact zero. Opposite numbers give a negative one only when rounding downward. */
static node_id sign_of_zero_sum(struct dag *dag, node_id a, node_id b, dag_type type) {
  node_id is_downward = direction_for(dag, type, dag_const(dag, TYPE_I1, 1)).is_outward;
  return dag_select(dag, is_downward, either(dag, a, b), both(dag, a, b));
}

struct unpacked soft_add(struct dag *dag, struct unpacked a, struct unpacked b, dag_type type) {
  uint32_t bits = max_u32(value_bits(dag, a.significand), value_bits(dag, b.significand));
  prepare_addend(dag, &a, bits);
  prepare_addend(dag, &b, bits);
  node_id gap = dag_binary(dag, OP_SUB, a.exponent, b.exponent);
  node_id has_less = dag_compare(dag, ULT, a.significand, b.significand), is_level = dag_compare_const(dag, EQ, gap, 0);
  node_id is_smaller = dag_select(dag, is_level, has_less, dag_compare_const(dag, SLT, gap, 0));
  node_id large = dag_select(dag, is_smaller, b.significand, a.significand);
  node_id small = dag_select(dag, is_smaller, a.significand, b.significand);
  small = shift_right_sticky(dag, small, dag_unary(dag, OP_ABS, gap));
  node_id opposes = dag_binary(dag, OP_XOR, a.is_negative, b.is_negative);
  small = apply_sign(dag, small, resize_to(dag, opposes, bits, EXTEND_SIGN));

  struct unpacked sum;
  sum.significand = dag_binary(dag, OP_ADD, large, small);
  sum.exponent = dag_with_const(dag, OP_ADD, dag_select(dag, is_smaller, b.exponent, a.exponent), 1);
  sum.is_zero = dag_compare_const(dag, EQ, sum.significand, 0);
  node_id sign = dag_select(dag, is_smaller, b.is_negative, a.is_negative);
  sum.is_negative = dag_select(dag, sum.is_zero, sign_of_zero_sum(dag, a.is_negative, b.is_negative, type), sign);
  sum.is_infinite = either(dag, a.is_infinite, b.is_infinite);
  node_id is_invalid = both(dag, both(dag, a.is_infinite, b.is_infinite), opposes);
  sum.is_nan = either(dag, either(dag, a.is_nan, b.is_nan), is_invalid);
  normalize(dag, &sum);
  return sum;
}

/* All of a product but its size. */
static struct unpacked classify_product(struct dag *dag, const struct unpacked *a, const struct unpacked *b) {
  struct unpacked product = {0};
  product.is_negative = dag_binary(dag, OP_XOR, a->is_negative, b->is_negative);
  product.is_zero = either(dag, a->is_zero, b->is_zero);
  product.is_infinite = either(dag, a->is_infinite, b->is_infinite);
  node_id is_invalid = both(dag, product.is_zero, product.is_infinite);
  product.is_nan = either(dag, either(dag, a->is_nan, b->is_nan), is_invalid);
  return product;
}

struct unpacked soft_multiply(struct dag *dag, struct unpacked a, struct unpacked b) {
  uint32_t bits = 2 * value_bits(dag, a.significand);
  struct unpacked product = classify_product(dag, &a, &b);
  node_id wide = resize_to(dag, a.significand, bits, EXTEND_ZERO);
  product.significand = dag_binary(dag, OP_MUL, wide, resize_to(dag, b.significand, bits, EXTEND_ZERO));
  product.exponent = dag_with_const(dag, OP_ADD, dag_binary(dag, OP_ADD, a.exponent, b.exponent), 1);
  normalize(dag, &product);
  return product;
}

struct unpacked soft_divide(struct dag *dag, struct unpacked a, struct unpacked b) {
  uint32_t bits = value_bits(dag, a.significand);
  struct unpacked inverse = b;
  inverse.is_zero = b.is_infinite;
  inverse.is_infinite = b.is_zero;
  struct unpacked quotient = classify_product(dag, &a, &inverse);

  node_id dividend = shift_by(dag, OP_SHL, resize_to(dag, a.significand, 2 * bits, EXTEND_ZERO), bits - 1);
  node_id divisor = with_ones(dag, OP_OR, b.significand, bits - 1, bits); /* a zero must not trap */
  divisor = resize_to(dag, divisor, 2 * bits, EXTEND_ZERO);
  node_id size = resize_to(dag, dag_binary(dag, OP_UDIV, dividend, divisor), bits, EXTEND_ANY);
  node_id covered = dag_binary(dag, OP_MUL, resize_to(dag, size, 2 * bits, EXTEND_ZERO), divisor);
  quotient.significand = remember_lost(dag, size, dag_binary(dag, OP_XOR, covered, dividend));
  quotient.exponent = dag_binary(dag, OP_SUB, a.exponent, b.exponent);
  normalize(dag, &quotient);
  return quotient;
}

/* A bit of the root for each step, in fixed point. REST is what the root's square lacks, over the bit on trial. */
struct unpacked soft_square_root(struct dag *dag, struct unpacked a) {
  enum { BIT, ROOT, REST, STATE_COUNT, HEADROOM = 3 };
  uint32_t unit = value_bits(dag, a.significand) - 1 - HEADROOM;
  dag_type type = node_type(dag, a.significand);
  node_id shift = subtract_from(dag, HEADROOM, dag_with_const(dag, OP_AND, a.exponent, 1));
  node_id state[STATE_COUNT] = {ones_between(dag, type, unit, unit + 1), dag_const(dag, type, 0),
                                dag_binary(dag, OP_LSHR, a.significand, shift)};
  block_id loop = begin_loop(dag, state, STATE_COUNT);
  node_id growth = dag_binary(dag, OP_ADD, shift_by(dag, OP_SHL, state[ROOT], 1), state[BIT]);
  node_id fits = dag_compare(dag, UGE, state[REST], growth);
  node_id rest = dag_select(dag, fits, dag_binary(dag, OP_SUB, state[REST], growth), state[REST]);
  node_id next[STATE_COUNT] = {shift_by(dag, OP_LSHR, state[BIT], 1),
                               dag_select(dag, fits, either(dag, state[ROOT], state[BIT]), state[ROOT]),
                               shift_by(dag, OP_SHL, rest, 1)};
  end_loop(dag, loop, dag_compare_const(dag, NE, next[BIT], 0), next, STATE_COUNT);

  a.significand = remember_lost(dag, shift_by(dag, OP_SHL, next[ROOT], HEADROOM), rest);
  a.exponent = shift_by(dag, OP_ASHR, a.exponent, 1);
  a.is_nan = either(dag, a.is_nan, both(dag, a.is_negative, invert(dag, a.is_zero)));
  return a;
}

/* Long division, a bit for each step between the exponents. */
node_id soft_remainder(struct dag *dag, node_id a, node_id b) {
  enum { STEPS, PARTIAL, STATE_COUNT };
  struct unpacked dividend = soft_unpack(dag, a), divisor = soft_unpack(dag, b);
  node_id gap = dag_binary(dag, OP_SUB, dividend.exponent, divisor.exponent);
  node_id modulus = shift_by(dag, OP_LSHR, divisor.significand, 1);
  node_id state[STATE_COUNT] = {gap, shift_by(dag, OP_LSHR, dividend.significand, 1)}, next[STATE_COUNT];
  block_id loop = begin_loop(dag, state, STATE_COUNT);
  node_id rest = dag_binary(dag, OP_UMIN, state[PARTIAL], dag_binary(dag, OP_SUB, state[PARTIAL], modulus));
  next[PARTIAL] = shift_by(dag, OP_SHL, rest, 1);
  next[STEPS] = dag_with_const(dag, OP_ADD, state[STEPS], -1);
  end_loop(dag, loop, dag_compare_const(dag, SGT, state[STEPS], 0), next, STATE_COUNT);

  struct unpacked result = {next[PARTIAL], divisor.exponent, dividend.is_negative, 0, dividend.is_infinite, 0};
  result.is_zero = dag_compare_const(dag, EQ, result.significand, 0);
  result.is_nan = either(dag, dividend.is_nan, divisor.is_nan);
  result.is_nan = either(dag, result.is_nan, either(dag, dividend.is_infinite, divisor.is_zero));
  normalize(dag, &result);
  node_id size = magnitude_bits(dag, a);
  node_id is_smaller = dag_compare(dag, ULT, size, magnitude_bits(dag, b));
  is_smaller = both(dag, is_smaller, invert(dag, result.is_nan));
  return dag_select(dag, is_smaller, a, soft_pack(dag, result, node_type(dag, a), false));
}

/* A signed integer that orders as the float does, with both zeros equal. */
static node_id order_key(struct dag *dag, node_id a) {
  node_id size = magnitude_bits(dag, a);
  return apply_sign(dag, size, sign_mask(dag, as_integer(dag, a)));
}

node_id soft_compare(struct dag *dag, unsigned predicate, node_id a, node_id b) {
  if (predicate & IF_UNORDERED) return invert(dag, soft_compare(dag, invert_float_predicate(predicate), a, b));
  node_id infinity = infinity_bits(dag, node_type(dag, a));
  node_id is_ordered = dag_compare(dag, ULE, magnitude_bits(dag, a), infinity);
  is_ordered = both(dag, is_ordered, dag_compare(dag, ULE, magnitude_bits(dag, b), infinity));
  if (predicate == F_ORD) return is_ordered;
  node_id a_key = order_key(dag, a), b_key = order_key(dag, b);
  if (!is_equality(predicate)) predicate |= IF_SIGNED;
  return both(dag, is_ordered, dag_compare(dag, predicate, a_key, b_key));
}

/* The kinds of float, in the order of their magnitudes' bits. */
enum { KIND_ZERO, KIND_SUBNORMAL, KIND_NORMAL, KIND_INFINITE, KIND_SIGNALING, KIND_QUIET, KIND_COUNT };

static node_id least_of_kind(struct dag *dag, dag_type type, unsigned kind) {
  struct float_format format = float_format(dag, type);
  dag_type integer = int_lanes(dag, type, format.bits);
  switch (kind) {
  case KIND_SUBNORMAL: return dag_const(dag, integer, 1);
  case KIND_NORMAL: return ones_between(dag, integer, format.fraction_bits, format.fraction_bits + 1);
  case KIND_INFINITE: return infinity_bits(dag, type);
  case KIND_SIGNALING: return dag_with_const(dag, OP_OR, infinity_bits(dag, type), 1);
  default: return ones_between(dag, integer, format.fraction_bits - 1, format.bits - 1);
  }
}

/* One compare for each place where the answer changes from a kind to the next. */
static node_id is_of_kinds(struct dag *dag, node_id a, uint32_t kinds) {
  node_id size = magnitude_bits(dag, a);
  node_id result = dag_const(dag, with_element(dag, node_type(dag, a), TYPE_I1), kinds & 1);
  for (unsigned kind = KIND_SUBNORMAL; kind < KIND_COUNT; kind++) {
    if (!((kinds >> kind ^ kinds >> (kind - 1)) & 1)) continue;
    node_id reaches = dag_compare(dag, UGE, size, least_of_kind(dag, node_type(dag, a), kind));
    result = dag_binary(dag, OP_XOR, result, reaches);
  }
  return result;
}

/* LLVM's classes are the two NaNs, then the kinds from minus infinity up to plus infinity. */
node_id soft_classify(struct dag *dag, node_id a, uint32_t classes) {
  uint32_t nans = (classes & 3) << KIND_SIGNALING, positive = nans | (classes >> 6 & 15), negative = nans;
  for (unsigned kind = KIND_ZERO; kind <= KIND_INFINITE; kind++) negative |= (classes >> (5 - kind) & 1) << kind;
  node_id if_positive = is_of_kinds(dag, a, positive);
  if (positive == negative) return if_positive;
  node_id if_negative = is_of_kinds(dag, a, negative);
  return dag_select(dag, dag_compare_const(dag, SLT, as_integer(dag, a), 0), if_negative, if_positive);
}
