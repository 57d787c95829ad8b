/* Folding on construction: the helpers of the folding rules, and their entry.
 *
 * Why it ends. A rule makes its result through the constructor, so folds nest. Each one either returns a node that
 * exists, or makes a bounded number of nodes that come before its root in this order: by how deep their inputs reach
 * into the graph, and then by operation, where division comes after multiplication, that after shifts, a select after
 * logic, subtraction of a constant after addition, and a loose comparison after a strict one. A rule that forms an
 * operation which legalization could expand back asks the target's table first. Should a rule break this order, the
 * constructor still stops folding at a fixed depth, so the work for one node is bounded by a constant. */
#include "combine/combine.h"
#include "combine/constant.h"
#include "combine/divide.h"
#include "combine/vector.h"
#include "dag/known.h"
#include "legalize/legalize.h"
#include "rules/support.h"

static node_id truth(struct dag *dag, dag_type type, bool value) {
  return dag_signed_const(dag, type, -(int64_t)value);
}

static bool holds(unsigned predicate, uint64_t a, uint64_t b, int64_t signed_a, int64_t signed_b) {
  bool is_less = predicate & IF_SIGNED ? signed_a < signed_b : a < b;
  return predicate & (a == b ? IF_EQUAL : is_less ? IF_LESS : IF_GREATER);
}

/* A legal integer other than a truth value: its extensions are single instructions. */
static bool is_word(const struct dag *dag, dag_type type) { return type != TYPE_I1 && is_legal_type(dag, type); }

static uint64_t sign_bit(unsigned bits) { return 1ULL << (bits - 1); }

/* The promises that (x + a) + b keeps as x + (a + b). */
static uint8_t flags_of_sum(const struct dag *dag, const struct node *node, node_id inner, uint64_t a, uint64_t b) {
  bool overflows = ~(a ^ b) & (a ^ (a + b)) & sign_bit(lane_bits(dag, node->type));
  return node->flags & node_at(dag, inner)->flags & (FLAG_NUW | FLAG_INBOUNDS | (overflows ? 0 : FLAG_NSW));
}

static uint8_t flags_of_difference(const struct node *node, uint64_t c, unsigned bits) {
  return c == sign_bit(bits) ? 0 : node->flags & FLAG_NSW;
}

static uint8_t flags_of_doubling(const struct node *node, uint64_t c, unsigned bits) {
  return c == sign_bit(bits) ? node->flags & FLAG_NUW : node->flags;
}

static node_id and_known(struct dag *dag, node_id x, uint64_t mask) {
  struct known known = known_bits(dag, x);
  dag_type type = node_type(dag, x);
  if (is_within(mask, known.zeros | known.ones)) return dag_const(dag, type, known.ones & mask);
  return is_within(low_mask(lane_bits(dag, type)), mask | known.zeros) ? x : 0;
}

static node_id shift_twice(struct dag *dag, unsigned op, node_id x, uint64_t first, uint64_t second) {
  uint32_t bits = lane_bits(dag, node_type(dag, x));
  uint64_t amount = min_u64(first, bits) + second;
  if (amount >= bits && op != OP_ASHR) return dag_const(dag, node_type(dag, x), 0);
  return dag_with_const(dag, op, x, (int64_t)min_u64(amount, bits - 1));
}

static node_id compare_strictly(struct dag *dag, const struct node *node, node_id x, uint64_t c, unsigned bits) {
  unsigned predicate = node->in[2];
  uint64_t least = predicate & IF_SIGNED ? sign_bit(bits) : 0;
  uint64_t beyond = (predicate & IF_LESS ? c + 1 : c - 1) & low_mask(bits);
  if ((predicate & IF_LESS ? beyond : c) == least) return truth(dag, node->type, true);
  return dag_op(dag, OP_ICMP, node->type, x, dag_const(dag, node_type(dag, x), beyond), predicate & ~IF_EQUAL);
}

/* Decides a comparison if the known bits allow only outcomes in its predicate, or only others. */
static node_id compare_known(struct dag *dag, dag_type type, node_id x, uint64_t c, unsigned predicate) {
  unsigned bits = lane_bits(dag, node_type(dag, x));
  struct known known = known_bits(dag, x);
  uint64_t flip = predicate & IF_SIGNED ? sign_bit(bits) : 0, unknown = ~(known.zeros | known.ones) & low_mask(bits);
  uint64_t least = (known.ones ^ flip) & ~unknown, bound = c ^ flip;
  unsigned outcomes = (least < bound ? IF_LESS : 0) | ((least | unknown) > bound ? IF_GREATER : 0) |
                      ((bound & ~unknown) == least ? IF_EQUAL : 0);
  return is_within(outcomes, predicate) || !(outcomes & predicate) ? truth(dag, type, outcomes & predicate) : 0;
}

/* What `a predicate b ? a : b` is. */
static uint8_t extremum(unsigned predicate) {
  if (predicate & IF_SIGNED) return predicate & IF_LESS ? OP_SMIN : OP_SMAX;
  return predicate & IF_LESS ? OP_UMIN : OP_UMAX;
}

static bool has_extremum(const struct dag *dag, unsigned predicate, dag_type type) {
  return !is_equality(predicate) && is_legal_op(dag, extremum(predicate), type);
}

/* `condition ? a : b`, where the two are one apart, or a power of two and zero. */
static node_id select_by_arithmetic(struct dag *dag, dag_type type, node_id condition, uint64_t a, uint64_t b) {
  uint64_t mask = low_mask(type);
  bool is_inverted = ((b - a) & mask) == 1;
  uint64_t base = is_inverted ? a : b, step = (is_inverted ? b - a : a - b) & mask;
  if (step != 1 && (base || !is_pow2(step))) return 0;
  if (is_inverted) condition = dag_with_const(dag, OP_XOR, condition, 1);
  node_id scaled = dag_with_const(dag, OP_SHL, dag_cast(dag, OP_ZEXT, type, condition), log2_floor(step));
  return dag_with_const(dag, OP_ADD, scaled, (int64_t)base);
}

/* Whether the target lacks this conversion to a float, but has `op` from the type `from`. */
static bool converts_only(const struct dag *dag, unsigned op, dag_type from, const struct node *node) {
  bool has_it = is_legal_op(dag, node->op, node_type(dag, node->in[0])) && is_legal_op(dag, node->op, node->type);
  return !has_it && is_legal_op(dag, op, from) && is_legal_op(dag, op, node->type);
}

#include "combine/fold.rules.inc"

static inline bool may_be_constant(const struct dag *dag, node_id id) {
  static const bool constant_ops[OP_LIMIT] = {
      [OP_CONST] = true, [OP_FCONST] = true, [OP_WIDE_CONST] = true, [OP_SPLAT] = true, [OP_BUILD_VECTOR] = true};
  return constant_ops[node_op(dag, id)];
}

node_id combine_fold(struct dag *dag, const struct node *node) {
  node_id result;
  if (likely(dag->ops[node->op].inputs) && unlikely(may_be_constant(dag, node->in[0]))) {
    if ((result = fold_constants(dag, node)) || (result = evaluate_constants(dag, node))) return result;
  }
  if ((result = fold(dag, node)) || !dag->target->fold) return result;
  return dag->target->fold(dag, node);
}
