/* One lane of an operation on floats: decode, compute without error, and round once. */
#include "dag/evaluate.h"

enum real_kind { REAL_FINITE, REAL_INFINITE, REAL_NAN };

/* If finite, magnitude * 2^exponent. */
struct real {
  enum real_kind kind;
  bool is_negative;
  struct big magnitude;
  int64_t exponent;
};

struct float_format {
  uint32_t exponent_bits, fraction_bits;
};

enum rounding { TO_EVEN, TO_AWAY, TOWARD_ZERO, AWAY_FROM_ZERO };

/* More bits than any format has, and so many powers of two that any number scaled by them leaves its range. */
enum { GUARD_BITS = 120, HUGE_EXPONENT = 1 << 16 };

static struct float_format format_of(dag_type type) {
  static const struct float_format formats[] = {{5, 10}, {8, 7}, {8, 23}, {11, 52}, {15, 112}};
  return formats[type - TYPE_F16];
}

/* Of the last bit of a subnormal number. */
static int64_t least_exponent(struct float_format format) {
  return 2 - (1LL << (format.exponent_bits - 1)) - format.fraction_bits;
}

static bool is_zero(struct real a) { return a.kind == REAL_FINITE && big_is_zero(a.magnitude); }

static bool is_subnormal(struct real a, struct float_format format) {
  return a.kind == REAL_FINITE && !is_zero(a) && big_length(a.magnitude) <= format.fraction_bits;
}

static struct real with_kind(struct real a, enum real_kind kind) {
  a.kind = kind;
  return a;
}

static struct real with_sign(struct real a, bool is_negative) {
  a.is_negative = is_negative;
  return a;
}

static struct real of_integer(struct big a) { return (struct real){REAL_FINITE, big_is_negative(a), big_abs(a), 0}; }

static struct real decode(struct big bits, struct float_format format) {
  uint64_t biased = big_low(big_field(bits, format.fraction_bits, format.exponent_bits));
  struct real a = {REAL_FINITE, big_bit(bits, format.exponent_bits + format.fraction_bits),
                   big_field(bits, 0, format.fraction_bits), least_exponent(format)};
  if (biased == low_mask(format.exponent_bits)) return with_kind(a, is_zero(a) ? REAL_INFINITE : REAL_NAN);
  if (!biased) return a;
  a.magnitude = big_or(a.magnitude, big_power(bits.arena, format.fraction_bits));
  a.exponent += (int64_t)biased - 1;
  return a;
}

/* The magnitude in units of 2^exponent. */
static struct big rounded(struct real a, int64_t exponent, enum rounding rounding) {
  int64_t dropped = exponent - a.exponent;
  struct big kept = big_shift(a.magnitude, -dropped);
  if (dropped <= 0 || rounding == TOWARD_ZERO) return kept;
  uint32_t below = (uint32_t)min_u64((uint64_t)dropped - 1, big_length(a.magnitude));
  bool half = big_bit(a.magnitude, (uint32_t)dropped - 1), rest = !big_is_zero(big_field(a.magnitude, 0, below));
  if (rounding == AWAY_FROM_ZERO) return big_plus(kept, half || rest);
  return big_plus(kept, half && (rounding == TO_AWAY || rest || big_bit(kept, 0)));
}

static struct big encode(struct real a, struct float_format format) {
  struct arena *arena = a.magnitude.arena;
  struct big infinity = big_shift(big_of_unsigned(arena, low_mask(format.exponent_bits)), format.fraction_bits);
  if (a.kind == REAL_NAN) return big_or(infinity, big_power(arena, format.fraction_bits - 1));
  struct big bits = is_zero(a) ? a.magnitude : infinity;
  if (a.kind == REAL_FINITE && !is_zero(a)) {
    int64_t exponent = a.exponent + big_length(a.magnitude) - format.fraction_bits - 1;
    if (exponent < least_exponent(format)) exponent = least_exponent(format);
    /* The hidden bit, and a carry out of the rounding, add themselves to the exponent's field. */
    bits = big_add(big_shift(big_of(arena, exponent - least_exponent(format)), format.fraction_bits),
                   rounded(a, exponent, TO_EVEN));
    if (big_compare(bits, infinity) > 0) bits = infinity;
  }
  return a.is_negative ? big_or(bits, big_power(arena, format.exponent_bits + format.fraction_bits)) : bits;
}

static struct big scaled(struct real a, int64_t exponent) {
  struct big magnitude = big_shift(a.magnitude, a.exponent - exponent);
  return a.is_negative ? big_negate(magnitude) : magnitude;
}

static int64_t finer_exponent(struct real a, struct real b) {
  return a.exponent < b.exponent ? a.exponent : b.exponent;
}
static bool has_nan(struct real a, struct real b) { return a.kind == REAL_NAN || b.kind == REAL_NAN; }

static struct real add(struct real a, struct real b) {
  bool cancels = a.kind == REAL_INFINITE && b.kind == REAL_INFINITE && a.is_negative != b.is_negative;
  if (has_nan(a, b) || cancels) return with_kind(a, REAL_NAN);
  if (a.kind == REAL_INFINITE || b.kind == REAL_INFINITE) return a.kind == REAL_INFINITE ? a : b;
  int64_t exponent = finer_exponent(a, b);
  struct real sum = of_integer(big_add(scaled(a, exponent), scaled(b, exponent)));
  sum.exponent = exponent;
  return is_zero(sum) ? with_sign(sum, a.is_negative && b.is_negative) : sum;
}

static struct real multiply(struct real a, struct real b) {
  struct real product = {REAL_FINITE, a.is_negative != b.is_negative, big_multiply(a.magnitude, b.magnitude),
                         a.exponent + b.exponent};
  if (a.kind == REAL_FINITE && b.kind == REAL_FINITE) return product;
  return with_kind(product, has_nan(a, b) || is_zero(a) || is_zero(b) ? REAL_NAN : REAL_INFINITE);
}

/* Appends a bit that is set if anything was lost, so that rounding goes the right way. */
static struct real with_sticky_bit(struct real a, bool is_inexact) {
  a.magnitude = big_plus(big_shift(a.magnitude, 1), is_inexact);
  a.exponent--;
  return a;
}

static struct real divide(struct real a, struct real b) {
  a.is_negative ^= b.is_negative;
  if (has_nan(a, b) || (is_zero(a) && is_zero(b)) || (a.kind == REAL_INFINITE && b.kind == REAL_INFINITE))
    return with_kind(a, REAL_NAN);
  if (a.kind == REAL_INFINITE || is_zero(b)) return with_kind(a, REAL_INFINITE);
  if (b.kind == REAL_INFINITE) return with_sign(of_integer(big_of(a.magnitude.arena, 0)), a.is_negative);
  int64_t extra = GUARD_BITS + big_length(b.magnitude);
  struct big remainder;
  a.magnitude = big_divide(big_shift(a.magnitude, extra), b.magnitude, &remainder);
  a.exponent -= b.exponent + extra;
  return with_sticky_bit(a, !big_is_zero(remainder));
}

static struct real remainder_of(struct real a, struct real b) {
  if (a.kind != REAL_FINITE || b.kind == REAL_NAN || is_zero(b)) return with_kind(a, REAL_NAN);
  if (b.kind == REAL_INFINITE) return a;
  int64_t exponent = finer_exponent(a, b);
  struct big remainder;
  big_divide(scaled(a, exponent), scaled(b, exponent), &remainder);
  return (struct real){REAL_FINITE, a.is_negative, big_abs(remainder), exponent};
}

static struct real square_root(struct real a) {
  if (a.is_negative && !is_zero(a)) return with_kind(a, REAL_NAN);
  if (a.kind != REAL_FINITE || is_zero(a)) return a;
  int64_t extra = 2 * GUARD_BITS + (a.exponent & 1);
  struct big square = big_shift(a.magnitude, extra), remainder;
  struct big root, next = big_power(square.arena, big_length(square) / 2 + 1);
  do { /* Newton's method, from above */
    root = next;
    next = big_shift(big_add(root, big_divide(square, root, &remainder)), -1);
  } while (big_compare(next, root) < 0);
  struct real result = {REAL_FINITE, false, root, (a.exponent - extra) / 2};
  return with_sticky_bit(result, big_compare(big_multiply(root, root), square) != 0);
}

static unsigned outcome(struct real a, struct real b) {
  if (has_nan(a, b)) return IF_UNORDERED;
  struct real difference = add(a, with_sign(b, !b.is_negative));
  if (difference.kind == REAL_NAN || is_zero(difference)) return IF_EQUAL;
  return difference.is_negative ? IF_LESS : IF_GREATER;
}

static struct real chosen(struct real a, struct real b, bool wants_least, bool spreads_nan) {
  if (has_nan(a, b)) return (a.kind == REAL_NAN) == spreads_nan ? a : b;
  unsigned order = outcome(a, b);
  return (order == IF_EQUAL ? a.is_negative : order == IF_LESS) == wants_least ? a : b;
}

static struct real integral(struct real a, enum rounding rounding) {
  return a.kind == REAL_FINITE ? (struct real){REAL_FINITE, a.is_negative, rounded(a, 0, rounding), 0} : a;
}

static int64_t binary_order(struct real a) {
  return a.kind == REAL_FINITE && !is_zero(a) ? a.exponent + big_length(a.magnitude) : 0;
}

static struct real times_power(struct real a, int64_t power) {
  a.exponent += power < -HUGE_EXPONENT ? -HUGE_EXPONENT : power > HUGE_EXPONENT ? HUGE_EXPONENT : power;
  return a;
}

/* Its bit in the mask of OP_IS_FPCLASS. */
static unsigned class_bit(struct real a, struct float_format format) {
  if (a.kind == REAL_NAN) return big_bit(a.magnitude, format.fraction_bits - 1);
  unsigned size = a.kind == REAL_INFINITE ? 3 : is_zero(a) ? 0 : is_subnormal(a, format) ? 1 : 2;
  return a.is_negative ? 5 - size : 6 + size;
}

static void note_number(struct lane_operation *operation, struct real a, struct float_format format) {
  unsigned flags = operation->node->flags;
  operation->evaluator->is_unportable |= a.kind == REAL_NAN || is_subnormal(a, format);
  operation->is_poison |= (a.kind == REAL_NAN && flags & FLAG_NNAN) || (a.kind == REAL_INFINITE && flags & FLAG_NINF);
}

static struct real operand(struct lane_operation *operation, unsigned index) {
  struct real a = decode(operation->in[index], format_of(operation->from));
  note_number(operation, a, format_of(operation->from));
  return a;
}

static struct real compute_binary(struct lane_operation *operation, struct real a) {
  struct real b = operand(operation, 1);
  switch (operation->node->op) {
  case OP_FADD: return add(a, b);
  case OP_FSUB: return add(a, with_sign(b, !b.is_negative));
  case OP_FMUL: return multiply(a, b);
  case OP_FDIV: return divide(a, b);
  case OP_FREM: return remainder_of(a, b);
  case OP_FMA:
  case OP_FMULADD: return add(multiply(a, b), operand(operation, 2));
  case OP_MINNUM:
  case OP_MINIMUMNUM: return chosen(a, b, true, false);
  case OP_MAXNUM:
  case OP_MAXIMUMNUM: return chosen(a, b, false, false);
  case OP_MINIMUM: return chosen(a, b, true, true);
  default: return chosen(a, b, false, true);
  }
}

static struct real compute(struct lane_operation *operation) {
  struct real a = operand(operation, 0);
  switch (operation->node->op) {
  case OP_FPEXT:
  case OP_FPTRUNC:
  case OP_CANONICALIZE: return a;
  case OP_SQRT: return square_root(a);
  case OP_FLOOR: return integral(a, a.is_negative ? AWAY_FROM_ZERO : TOWARD_ZERO);
  case OP_CEIL: return integral(a, a.is_negative ? TOWARD_ZERO : AWAY_FROM_ZERO);
  case OP_FTRUNC: return integral(a, TOWARD_ZERO);
  case OP_RINT:
  case OP_NEARBYINT:
  case OP_ROUNDEVEN: return integral(a, TO_EVEN);
  case OP_ROUND: return integral(a, TO_AWAY);
  case OP_LDEXP: return times_power(a, (int32_t)big_word(operation->in[1], 0));
  case OP_FREXP_FRACTION: return times_power(a, -binary_order(a));
  case OP_POWI:
  case OP_MATH1:
  case OP_MATH2: operation->is_unknown = true; return a;
  default: return compute_binary(operation, a);
  }
}

static struct big to_integer(struct lane_operation *operation, bool is_signed, bool saturates) {
  struct real a = decode(operation->in[0], format_of(operation->from));
  uint32_t bits = lane_bits(operation->evaluator->dag, operation->to);
  if (a.kind != REAL_FINITE) {
    operation->is_poison |= !saturates;
    a = (struct real){REAL_FINITE, a.is_negative, big_of(a.magnitude.arena, a.kind == REAL_INFINITE), bits};
  }
  struct big whole = scaled(integral(a, TOWARD_ZERO), 0);
  operation->is_poison |= !saturates && !big_fits(whole, bits, is_signed);
  return big_clamp(whole, bits, is_signed);
}

struct big evaluate_float(struct lane_operation *operation) {
  struct arena *arena = operation->evaluator->arena;
  const struct node *node = operation->node;
  struct big a = operation->in[0];
  uint32_t bits = lane_bits(operation->evaluator->dag, operation->from);
  switch (node->op) {
  case OP_FNEG: return big_xor(a, big_power(arena, bits - 1));
  case OP_FABS: return big_field(a, 0, bits - 1);
  case OP_COPYSIGN: return big_or(big_field(a, 0, bits - 1), big_and(operation->in[1], big_power(arena, bits - 1)));
  case OP_FCMP: return big_of(arena, node->in[2] & outcome(operand(operation, 0), operand(operation, 1)) ? -1 : 0);
  case OP_IS_FPCLASS: {
    struct float_format format = format_of(operation->from);
    return big_of(arena, -(int64_t)(node->in[1] >> class_bit(decode(a, format), format) & 1));
  }
  case OP_FREXP_EXPONENT: return big_of(arena, binary_order(operand(operation, 0)));
  case OP_FPTOSI: return to_integer(operation, true, false);
  case OP_FPTOUI: return to_integer(operation, false, false);
  case OP_FPTOSI_SAT: return to_integer(operation, true, true);
  case OP_FPTOUI_SAT: return to_integer(operation, false, true);
  case OP_SITOFP:
  case OP_UITOFP:
    operation->is_poison |= node->op == OP_UITOFP && node->flags & FLAG_NNEG && big_bit(a, bits - 1);
    return encode(of_integer(big_wrap(a, bits, node->op == OP_SITOFP)), format_of(operation->to));
  default: break;
  }
  struct real exact = compute(operation);
  if (operation->is_unknown) return a;
  struct float_format format = format_of(operation->to);
  struct big result = encode(exact, format);
  struct real number = decode(result, format);
  note_number(operation, number, format);
  if (number.kind != REAL_NAN && !(is_zero(number) && node->flags & FLAG_NSZ)) return result;
  /* Its sign is unspecified, and so is the payload of a NaN. */
  if (number.kind == REAL_NAN) {
    struct big other = big_xor(result, garbage_bits(operation->evaluator, format.fraction_bits));
    if (decode(other, format).kind == REAL_NAN) result = other;
  }
  return big_xor(result, big_shift(garbage_bits(operation->evaluator, 1), format.exponent_bits + format.fraction_bits));
}
