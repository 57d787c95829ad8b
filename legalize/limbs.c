/* Arithmetic on limbs. It leaves it to folding to drop the work on those that are zero. */
#include "legalize/limbs.h"

#include "dag/known.h"

static bool is_const(const struct dag *dag, node_id id, uint64_t value) {
  const struct node *node = node_at(dag, id);
  return node->op == OP_CONST && constant_bits(node) == value;
}

static bool is_extended(struct dag *dag, node_id limb, uint32_t from, enum extension extension) {
  return extension == EXTEND_SIGN ? known_fits_signed(dag, limb, from) : known_fits_unsigned(dag, limb, from);
}

static node_id extend_limb(struct dag *dag, node_id limb, uint32_t from, enum extension extension) {
  dag_type type = node_type(dag, limb);
  if (from == type || is_extended(dag, limb, from, extension)) return limb;
  if (extension == EXTEND_ZERO) return with_ones(dag, OP_AND, limb, 0, from);
  /* A target has at most the extensions from whole narrow types. */
  if (from >= 8 && is_pow2(from)) return dag_op(dag, OP_SEXT_IN, type, limb, from, 0);
  return shift_by(dag, OP_ASHR, shift_by(dag, OP_SHL, limb, type - from), type - from);
}

/* Sets the limbs from `first` on, as an extension of the one below. */
static void fill_limbs(struct dag *dag, struct limbs a, uint32_t first, enum extension extension) {
  if (first >= a.count) return;
  node_id fill = extension == EXTEND_SIGN ? sign_mask(dag, a.at[first - 1]) : dag_const(dag, a.type, 0);
  for (uint32_t i = first; i < a.count; i++) a.at[i] = fill;
}

struct limbs extended_from(struct dag *dag, struct limbs a, uint32_t from, enum extension extension) {
  if (extension == EXTEND_ANY) return a;
  struct limbs result = new_limbs(dag, a);
  uint32_t last = (from - 1) / a.type;
  for (uint32_t i = 0; i < last; i++) result.at[i] = a.at[i];
  result.at[last] = extend_limb(dag, a.at[last], from - last * a.type, extension);
  fill_limbs(dag, result, last + 1, extension);
  return result;
}

struct limbs limbs_resize(struct dag *dag, struct limbs a, uint32_t bits, enum extension extension) {
  if (a.type == TYPE_I1 && extension == EXTEND_ANY) extension = EXTEND_ZERO;
  if (bits > a.bits) a = extended(dag, a, extension);
  struct limbs result = new_limbs(dag, limb_layout(dag, bits));
  for (uint32_t i = 0; i < min_u32(a.count, result.count); i++)
    result.at[i] = dag_resize(dag, a.at[i], result.type, extension);
  fill_limbs(dag, result, a.count, extension);
  return result;
}

/* Adds or subtracts, and adds the carry or borrow to `*carry` if that is wanted. */
static node_id add_limb(struct dag *dag, unsigned op, node_id a, node_id b, node_id *carry) {
  if (is_const(dag, b, 0)) return a;
  if (op == OP_ADD && is_const(dag, a, 0)) return b;
  node_id result = dag_binary(dag, op, a, b);
  if (!carry) return result;
  node_id wraps = dag_cast(dag, OP_ZEXT, node_type(dag, a), dag_compare(dag, ULT, op == OP_ADD ? result : a, b));
  *carry = is_const(dag, *carry, 0) ? wraps : dag_binary(dag, OP_ADD, *carry, wraps);
  return result;
}

/* Such a constant is cheaper to subtract, as its negation has no high limb. */
static bool is_small_negative(const struct dag *dag, struct limbs a) {
  return a.count == 2 && is_const(dag, a.at[1], low_mask(a.type)) && node_op(dag, a.at[0]) == OP_CONST &&
         !is_const(dag, a.at[0], 0);
}

struct limbs limbs_add(struct dag *dag, unsigned op, struct limbs a, struct limbs b) {
  struct limbs result = new_limbs(dag, a);
  node_id zero = dag_const(dag, a.type, 0), carry = zero, negated[2];
  if (op == OP_ADD && is_small_negative(dag, b)) {
    negated[0] = subtract_from(dag, 0, b.at[0]);
    negated[1] = zero;
    b.at = negated;
    op = OP_SUB;
  }
  for (uint32_t i = 0; i < a.count; i++) {
    node_id next = zero, *out = i + 1 < a.count ? &next : NULL;
    result.at[i] = add_limb(dag, op, add_limb(dag, op, a.at[i], b.at[i], out), carry, out);
    carry = next;
  }
  return result;
}

/* Whether two limbs are the sign extension of the lower. */
static bool is_signed_word(struct dag *dag, struct limbs a) {
  unsigned op = node_op(dag, a.at[1]);
  return (op == OP_ASHR || op == OP_CONST) && a.at[1] == sign_mask(dag, a.at[0]);
}

static bool are_signed_words(struct dag *dag, struct limbs a, struct limbs b) {
  return a.count == 2 && is_signed_word(dag, a) && is_signed_word(dag, b);
}

/* Each high half is made first, so that a target whose instruction gives both halves can find the low one there. */
struct limbs limbs_multiply(struct dag *dag, struct limbs a, struct limbs b) {
  if (a.count > MAX_PRODUCT_LIMBS) refuse_operation(dag, OP_MUL, int_type(dag, a.bits));
  struct limbs result = new_limbs(dag, a);
  if (are_signed_words(dag, a, b)) {
    result.at[1] = dag_binary(dag, OP_MULHS, a.at[0], b.at[0]);
    result.at[0] = dag_binary(dag, OP_MUL, a.at[0], b.at[0]);
    return result;
  }
  fill_limbs(dag, result, 0, EXTEND_ZERO);
  node_id zero = result.at[0];
  for (uint32_t i = 0; i < a.count; i++) {
    node_id carry = zero;
    for (uint32_t j = 0; i + j < a.count && a.at[i] != zero; j++) {
      node_id low = zero, high = zero, *out = i + j + 1 < a.count ? &high : NULL;
      if (b.at[j] != zero && out) high = dag_binary(dag, OP_MULHU, a.at[i], b.at[j]);
      if (b.at[j] != zero) low = dag_binary(dag, OP_MUL, a.at[i], b.at[j]);
      result.at[i + j] = add_limb(dag, OP_ADD, add_limb(dag, OP_ADD, low, carry, out), result.at[i + j], out);
      carry = high;
    }
  }
  return result;
}

/* A shift, as seen from the end that bits move towards: limb 0 is that one, and `fill` lies past the other end. */
struct shift {
  unsigned op, forward, backward;
  struct limbs value;
  node_id fill;
};

static node_id *shift_limb(const struct shift *shift, struct limbs a, uint32_t index) {
  return &a.at[shift->op == OP_SHL ? a.count - 1 - index : index];
}

static node_id limb_or_fill(const struct shift *shift, struct limbs a, uint64_t index) {
  return index < a.count ? *shift_limb(shift, a, (uint32_t)index) : shift->fill;
}

static struct limbs shift_by_constant(struct dag *dag, const struct shift *shift, uint64_t amount) {
  struct limbs a = shift->value, result = new_limbs(dag, a);
  uint32_t within = amount % a.type;
  for (uint32_t i = 0; i < a.count; i++) {
    uint64_t from = i + amount / a.type;
    node_id limb = limb_or_fill(shift, a, from);
    if (from + 1 == a.count) {
      limb = shift_by(dag, shift->op, limb, within);
    } else if (from < a.count && within) {
      limb = shift_by(dag, shift->forward, limb, within);
      node_id entering = shift_by(dag, shift->backward, limb_or_fill(shift, a, from + 1), a.type - within);
      limb = dag_binary(dag, OP_OR, limb, entering);
    }
    *shift_limb(shift, result, i) = limb;
  }
  return result;
}

/* First within limbs, then by whole ones for each higher bit of the amount. */
static struct limbs shift_by_variable(struct dag *dag, const struct shift *shift, node_id amount) {
  struct limbs a = shift->value, result = new_limbs(dag, a);
  node_id within = dag_with_const(dag, OP_AND, amount, a.type - 1);
  node_id rest = dag_with_const(dag, OP_AND, invert(dag, amount), a.type - 1);
  for (uint32_t i = 0; i < a.count; i++) {
    bool is_last = i + 1 == a.count;
    node_id limb = dag_binary(dag, is_last ? shift->op : shift->forward, *shift_limb(shift, a, i), within);
    if (!is_last) {
      node_id entering = shift_by(dag, shift->backward, *shift_limb(shift, a, i + 1), 1);
      limb = dag_binary(dag, OP_OR, limb, dag_binary(dag, shift->backward, entering, rest));
    }
    *shift_limb(shift, result, i) = limb;
  }
  for (uint32_t step = 1; step < a.count; step *= 2) {
    node_id moves = dag_compare_const(dag, NE, dag_with_const(dag, OP_AND, amount, (int64_t)step * a.type), 0);
    for (uint32_t i = 0; i < a.count; i++) {
      node_id *limb = shift_limb(shift, result, i);
      *limb = dag_select(dag, moves, limb_or_fill(shift, result, i + step), *limb);
    }
  }
  return result;
}

struct limbs limbs_shift(struct dag *dag, unsigned op, struct limbs a, node_id amount) {
  if (op != OP_SHL) a = extended(dag, a, op == OP_ASHR ? EXTEND_SIGN : EXTEND_ZERO);
  if (a.count == 1) {
    struct limbs result = new_limbs(dag, a);
    result.at[0] = dag_binary(dag, op, a.at[0], amount);
    return result;
  }
  struct shift shift = {op, op == OP_SHL ? OP_SHL : OP_LSHR, op == OP_SHL ? OP_LSHR : OP_SHL, a, 0};
  shift.fill = op == OP_ASHR ? sign_mask(dag, top_limb(a)) : dag_const(dag, a.type, 0);
  uint64_t constant;
  if (match_const(dag, amount, &constant)) return shift_by_constant(dag, &shift, constant);
  return shift_by_variable(dag, &shift, dag_resize(dag, amount, TYPE_I32, EXTEND_ZERO));
}

static unsigned extension_cost(struct dag *dag, struct limbs a, enum extension extension) {
  node_id limb = top_limb(a);
  return node_op(dag, limb) != OP_CONST && !is_extended(dag, limb, a.bits - (a.count - 1) * a.type, extension);
}

/* Extending both sides by their signs keeps their unsigned order too. */
static enum extension extension_to_compare(struct dag *dag, unsigned predicate, struct limbs a, struct limbs b) {
  if (predicate & IF_SIGNED || a.bits == a.count * a.type) return EXTEND_SIGN;
  unsigned for_sign = extension_cost(dag, a, EXTEND_SIGN) + extension_cost(dag, b, EXTEND_SIGN);
  unsigned for_zero = extension_cost(dag, a, EXTEND_ZERO) + extension_cost(dag, b, EXTEND_ZERO);
  return for_sign < for_zero ? EXTEND_SIGN : EXTEND_ZERO;
}

static node_id compare_equal(struct dag *dag, unsigned predicate, struct limbs a, struct limbs b) {
  node_id differences = dag_binary(dag, OP_XOR, a.at[0], b.at[0]);
  for (uint32_t i = 1; i < a.count; i++)
    differences = dag_binary(dag, OP_OR, differences, dag_binary(dag, OP_XOR, a.at[i], b.at[i]));
  return dag_compare_const(dag, predicate, differences, 0);
}

node_id limbs_compare(struct dag *dag, unsigned predicate, struct limbs a, struct limbs b) {
  enum extension extension = extension_to_compare(dag, predicate, a, b);
  a = extended(dag, a, extension);
  b = extended(dag, b, extension);
  if (a.count == 1 || are_signed_words(dag, a, b)) return dag_compare(dag, predicate, a.at[0], b.at[0]);
  if (is_equality(predicate)) return compare_equal(dag, predicate, a, b);

  /* Low limbs cannot decide whether a is below zeros or above ones. */
  unsigned unsigned_predicate = predicate & ~(unsigned)IF_SIGNED;
  uint64_t neutral = unsigned_predicate == ULT || unsigned_predicate == UGE ? 0 : low_mask(a.type);
  node_id result = 0;
  for (uint32_t i = 0; i < a.count; i++) {
    bool is_top = i + 1 == a.count;
    if (!result && !is_top && is_const(dag, b.at[i], neutral)) continue;
    node_id here = dag_compare(dag, is_top ? predicate : unsigned_predicate, a.at[i], b.at[i]);
    result = result ? dag_select(dag, dag_compare(dag, EQ, a.at[i], b.at[i]), result, here) : here;
  }
  return result;
}
