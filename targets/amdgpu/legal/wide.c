/* Does 64-bit integer operations on halves wherever that is no more work. It comes once accesses are merged, so that
 * the passes before see whole values. Sums, and shifts that cross the halves, keep their 64-bit instructions. */
#include "dag/known.h"
#include "dag/rebuild.h"
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower.h"

struct halves {
  node_id low, high;
};

static struct halves halves_of(struct dag *dag, node_id a) {
  node_id low = low_half(dag, a);
  return (struct halves){low, known_fits_unsigned(dag, a, 32) ? dag_const(dag, TYPE_I32, 0) : high_half(dag, a)};
}

static bool is_zero(const struct dag *dag, node_id a) {
  uint64_t value;
  return match_const(dag, a, &value) && !value;
}

/* Whether taking it apart exposes something to fold. */
static bool is_in_halves(const struct dag *dag, node_id a) {
  unsigned op = node_op(dag, a);
  return op == OP_CONST || op == OP_PAIR || op == OP_ZEXT || op == OP_SEXT || op == OP_ANYEXT;
}

static node_id by_halves(struct dag *dag, const struct node *node) {
  bool is_select = node->op == OP_SELECT;
  node_id first = node->in[is_select], second = node->in[is_select + 1];
  if (!is_in_halves(dag, first) && !is_in_halves(dag, second)) return 0;
  struct halves a = halves_of(dag, first), b = halves_of(dag, second);
  node_id low = is_select ? dag_select(dag, node->in[0], a.low, b.low) : dag_binary(dag, node->op, a.low, b.low);
  return pair_of(dag, low,
                 is_select ? dag_select(dag, node->in[0], a.high, b.high) : dag_binary(dag, node->op, a.high, b.high));
}

/* No carry leaves a low half to which nothing is added. */
static node_id add_high_halves(struct dag *dag, const struct node *node) {
  for (unsigned i = node->op == OP_SUB; i < 2; i++) {
    if (!is_in_halves(dag, node->in[i]) || !is_zero(dag, low_half(dag, node->in[i]))) continue;
    struct halves a = halves_of(dag, node->in[0]), b = halves_of(dag, node->in[1]);
    return pair_of(dag, i ? a.low : b.low, dag_binary(dag, node->op, a.high, b.high));
  }
  return 0;
}

static bool is_wide_product(const struct dag *dag, const struct node *product) {
  const struct node *a = node_at(dag, product->in[0]), *b = node_at(dag, product->in[1]);
  if (a->op != b->op || (a->op != OP_ZEXT && a->op != OP_SEXT)) return false;
  return node_type(dag, a->in[0]) == TYPE_I32 && node_type(dag, b->in[0]) == TYPE_I32;
}

/* One half of a value that nothing else reads, without the other. */
static node_id only_half(struct dag *dag, node_id whole, bool is_high) {
  struct node node = *node_at(dag, whole);
  uint64_t amount;
  if (node.op == OP_MUL && is_wide_product(dag, &node)) {
    unsigned op = !is_high ? OP_MUL : node_op(dag, node.in[0]) == OP_SEXT ? OP_MULHS : OP_MULHU;
    return dag_binary(dag, op, node_in(dag, node.in[0], 0), node_in(dag, node.in[1], 0));
  }
  if ((node.op >= OP_AND && node.op <= OP_XOR) || (!is_high && node.op >= OP_ADD && node.op <= OP_MUL)) {
    node_id a = dag_op(dag, OP_HALF, TYPE_I32, node.in[0], is_high, 0);
    return dag_binary(dag, node.op, a, dag_op(dag, OP_HALF, TYPE_I32, node.in[1], is_high, 0));
  }
  if (node.op < OP_SHL || node.op > OP_ASHR || !match_const(dag, node.in[1], &amount) || amount - 1 >= 31)
    return dag_op(dag, OP_HALF, TYPE_I32, whole, is_high, 0);
  struct halves a = halves_of(dag, node.in[0]);
  if (is_high != (node.op == OP_SHL)) return shift_by(dag, node.op, is_high ? a.high : a.low, (uint32_t)amount);
  return dag_op(dag, OP_FSHR, TYPE_I32, a.high, a.low, dag_const(dag, TYPE_I32, is_high ? 32 - amount : amount));
}

static node_id half_of(struct dag *dag, node_id whole, bool is_high, bool is_alone) {
  return is_alone ? only_half(dag, whole, is_high) : dag_op(dag, OP_HALF, TYPE_I32, whole, is_high, 0);
}

static node_id shift(struct dag *dag, const struct node *node, bool is_alone) {
  uint64_t amount;
  if (!match_const(dag, node->in[1], &amount)) {
    bool is_short = node->op == OP_LSHR && known_fits_unsigned(dag, node->in[0], 32);
    if (!is_short || !known_fits_unsigned(dag, node->in[1], 5)) return 0;
    return dag_cast(dag, OP_ZEXT, TYPE_I64, dag_binary(dag, OP_LSHR, low_half(dag, node->in[0]), node->in[1]));
  }
  if (amount >= 64) return 0;
  if (amount < 32) {
    bool is_left = node->op == OP_SHL;
    if (!known_fits_unsigned(dag, node->in[0], is_left ? 32 - (unsigned)amount : 32)) return 0;
    node_id low = half_of(dag, node->in[0], false, is_alone);
    return dag_cast(dag, OP_ZEXT, TYPE_I64, shift_by(dag, is_left ? OP_SHL : OP_LSHR, low, (uint32_t)amount));
  }
  node_id half = half_of(dag, node->in[0], node->op != OP_SHL, is_alone);
  half = shift_by(dag, node->op, half, (uint32_t)amount - 32);
  if (node->op == OP_SHL) return pair_of(dag, dag_const(dag, TYPE_I32, 0), half);
  return dag_cast(dag, node->op == OP_ASHR ? OP_SEXT : OP_ZEXT, TYPE_I64, half);
}

static node_id wide_product(struct dag *dag, unsigned extension, node_id a, node_id b) {
  a = dag_make_exactly(dag, (struct node){(uint8_t)extension, 0, TYPE_I64, {a}});
  b = dag_make_exactly(dag, (struct node){(uint8_t)extension, 0, TYPE_I64, {b}});
  return dag_make_exactly(dag, (struct node){OP_MUL, 0, TYPE_I64, {a, b}});
}

static node_id multiply(struct dag *dag, node_id left, node_id right) {
  struct halves a = halves_of(dag, left), b = halves_of(dag, right);
  bool is_unsigned = is_zero(dag, a.high) && is_zero(dag, b.high);
  if (!is_unsigned && known_fits_signed(dag, left, 32) && known_fits_signed(dag, right, 32))
    return wide_product(dag, OP_SEXT, a.low, b.low);
  /* It may turn out to be uniform, and so one instruction. Otherwise it takes no more than its parts would. */
  if (amdgpu_has(amdgpu_chip_of(dag->function), AMDGPU_S_MUL_U64) && !is_zero(dag, a.high) && !is_zero(dag, b.high))
    return 0;
  node_id product = wide_product(dag, OP_ZEXT, a.low, b.low);
  if (is_unsigned) return product;
  node_id cross = dag_binary(dag, OP_MUL, a.low, b.high);
  cross = dag_binary(dag, OP_ADD, cross, dag_binary(dag, OP_MUL, a.high, b.low));
  struct halves sum = halves_of(dag, product);
  return pair_of(dag, sum.low, dag_binary(dag, OP_ADD, sum.high, cross));
}

static node_id compare(struct dag *dag, node_id left, node_id right, unsigned predicate) {
  bool are_unsigned = known_fits_unsigned(dag, left, 32) && known_fits_unsigned(dag, right, 32);
  if (are_unsigned || (known_fits_signed(dag, left, 32) && known_fits_signed(dag, right, 32))) {
    left = low_half(dag, left);
    return dag_compare(dag, are_unsigned ? predicate & ~(unsigned)IF_SIGNED : predicate, left, low_half(dag, right));
  }
  /* The low halves cannot decide whether it is below zeros or above ones. */
  uint64_t constant;
  unsigned order = predicate & ~(unsigned)IF_SIGNED;
  if (!match_const(dag, right, &constant)) return 0;
  bool is_neutral = is_equality(predicate) ? !(uint32_t)constant && known_zero(dag, left, UINT32_MAX)
                                           : (uint32_t)constant == (order == ULT || order == UGE ? 0 : UINT32_MAX);
  return is_neutral ? dag_compare_const(dag, predicate, high_half(dag, left), (int64_t)(constant >> 32)) : 0;
}

static node_id load_and_extend(struct dag *dag, node_id address, struct access access) {
  enum extension extension = access.extension;
  if (access.narrow == 4) access.narrow = access.extension = 0;
  return dag_resize(dag, dag_load(dag, TYPE_I32, address, access), TYPE_I64, extension);
}

static bool may_add_to_zeros(const struct dag *dag, node_id a) {
  return node_op(dag, a) == OP_PAIR || (node_op(dag, a) == OP_CONST && !node_in(dag, a, 0));
}

/* Whether it is worth a rebuild, or needs one. */
static inline bool is_candidate(const struct dag *dag, const struct node *node) {
  if (node->op == OP_ICMP || node->op == OP_TRUNC) return node_type(dag, node->in[0]) == TYPE_I64;
  if (likely(node->type != TYPE_I64)) return false;
  switch (node->op) {
  case OP_ADD:
  case OP_SUB: return node_op(dag, node->in[1]) == OP_CONST && !node_in(dag, node->in[1], 0);
  case OP_AND ... OP_XOR: return is_in_halves(dag, node->in[0]) || is_in_halves(dag, node->in[1]);
  case OP_SELECT: return is_in_halves(dag, node->in[1]) || is_in_halves(dag, node->in[2]);
  case OP_MUL:
  case OP_SHL ... OP_ASHR: return true;
  case OP_LOAD: return node_access(node).narrow;
  default: return false;
  }
}

bool amdgpu_stays_whole(const struct dag *dag, const struct node *node) {
  if (node->op == OP_HALF) return node_type(dag, node->in[0]) != TYPE_I64;
  if (node->type == TYPE_I64 && (node->op == OP_ADD || node->op == OP_SUB))
    return !may_add_to_zeros(dag, node->in[0]) && !may_add_to_zeros(dag, node->in[1]);
  return !is_candidate(dag, node);
}

/* `node` has new inputs, and `old` is what it was. */
static node_id rewrite(struct rebuild *rebuild, const struct node *node, const struct node *old) {
  struct dag *dag = rebuild->dag;
  node_id a = node->in[0];
  bool is_alone = rebuild->old.uses[old->in[0]] == 1;
  switch (node->op) {
  case OP_ADD:
  case OP_SUB: return add_high_halves(dag, node);
  case OP_MUL: return multiply(dag, a, node->in[1]);
  case OP_SHL ... OP_ASHR: return shift(dag, node, is_alone);
  case OP_ICMP: return compare(dag, a, node->in[1], node->in[2]);
  case OP_LOAD: return node_access(node).narrow ? load_and_extend(dag, a, node_access(node)) : 0;
  case OP_TRUNC:
  case OP_HALF:
    return dag_resize(dag, half_of(dag, a, node->op == OP_HALF && node->in[1], is_alone), node->type, EXTEND_ANY);
  default: return by_halves(dag, node);
  }
}

node_id amdgpu_split_node(struct rebuild *rebuild, node_id id) {
  static const bool ops[OP_LIMIT] = {
      [OP_ADD... OP_MUL] = true, [OP_AND... OP_ASHR] = true, [OP_ICMP] = true, [OP_SELECT] = true,
      [OP_TRUNC] = true,         [OP_HALF] = true,           [OP_LOAD] = true};
  const struct node *old = node_at(&rebuild->old, id);
  if (!ops[old->op]) return rebuild_copy(rebuild, id);
  bool goes_by_operand = old->op == OP_ICMP || old->op == OP_TRUNC || old->op == OP_HALF;
  if ((goes_by_operand ? node_type(&rebuild->old, old->in[0]) : old->type) != TYPE_I64)
    return rebuild_copy(rebuild, id);
  struct node node = *old;
  for (unsigned i = 0; i < rebuild->dag->ops[node.op].inputs; i++) node.in[i] = rebuild->values[node.in[i]];
  node_id result = rewrite(rebuild, &node, old);
  if (result) return result;
  /* Folding must not make a product of another form. */
  return dag_make_exactly(rebuild->dag, node);
}

static bool has_candidate(const struct dag *dag) {
  for (const struct node *node = dag->nodes + 1, *end = dag->nodes + dag->node_count; node < end; node++)
    if (is_candidate(dag, node)) return true;
  return false;
}

void amdgpu_split_wide(struct dag *dag) {
  static const struct rebuild_hooks hooks = {.node = amdgpu_split_node, .keeps = amdgpu_stays_whole};
  if (dag->is_edited || (!amdgpu_lowering_of(dag)->is_split && has_candidate(dag))) dag_rebuild(dag, &hooks, NULL);
}
