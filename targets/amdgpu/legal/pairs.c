/* Does two neighbouring f32 operations with one packed instruction, where their operands already lie in pairs of
 * registers or can be made there. Those are mostly the lanes of a vector, which legalization has put side by side. */
#include "dag/edit.h"
#include "targets/amdgpu/legal/internal.h"

enum { REACH = 8 }; /* in nodes, from the first operation to the second */

/* Where a value is: a dword of a tuple, or of a site's results. */
struct word {
  node_id value;
  node_id tuple; /* or 0 */
  uint32_t index;
  bool is_negated;
};

enum fit { NEEDS_COPIES, CAN_BE_PAIRED, IS_PAIRED };

static struct word word_of(const struct dag *dag, node_id id) {
  struct word word = {.value = dag_resolve(dag, id)};
  word.is_negated = node_op(dag, word.value) == OP_FNEG;
  if (word.is_negated) word.value = dag_resolve(dag, node_in(dag, word.value, 0));
  const struct node *node = node_at(dag, word.value);
  if (node->op == OP_BITCAST) node = node_at(dag, node->in[0]);
  uint64_t lane = node->in[1];
  if (node->op == OP_RESULT)
    lane = node_site(dag, node_at(dag, node->in[0]))->outputs[lane].reg - 1U;
  else if (node->op != OP_HALF && !(node->op == OP_EXTRACT && match_const(dag, node->in[1], &lane)))
    return word;
  word.tuple = node->in[0];
  word.index = (uint32_t)lane;
  return word;
}

static enum fit fit_of(const struct dag *dag, struct word low, struct word high) {
  if (low.tuple && low.tuple == high.tuple && low.index / 2 == high.index / 2 && low.index != high.index)
    return IS_PAIRED;
  if (low.value == high.value) return node_op(dag, low.value) == OP_FABS ? NEEDS_COPIES : CAN_BE_PAIRED;
  /* These would have been modifiers or literals. */
  unsigned op = node_op(dag, low.value);
  if (low.tuple || high.tuple || op == OP_FABS || op == OP_FPEXT || op_is(dag, op, OP_LEAF)) return NEEDS_COPIES;
  return op == node_op(dag, high.value) && low.value < high.value ? CAN_BE_PAIRED : NEEDS_COPIES;
}

static bool is_in_tuple(const struct dag *dag, struct word word) {
  return word.tuple && !op_is(dag, node_op(dag, word.tuple), OP_SITE);
}

static node_id dword_of(struct dag *dag, node_id tuple, uint32_t index) {
  dag_type type = node_type(dag, tuple);
  if (!is_vector(dag, type)) return dag_op(dag, OP_HALF, TYPE_I32, tuple, index, 0);
  return index < type_lanes(dag, type) ? dag_extract(dag, tuple, index) : dag_undef(dag, TYPE_I32);
}

/* The pair to read as source `source`. Adds the modifiers that pick its halves. */
static node_id make_source(struct dag *dag, struct word low, struct word high, unsigned source, unsigned *modifiers) {
  *modifiers ^= (low.is_negated ? AMDGPU_NEG(source) : 0) | (high.is_negated ? AMDGPU_ABS(source) : 0);
  if (is_in_tuple(dag, low)) {
    *modifiers |= (low.index % 2 ? AMDGPU_HIGH(source) : 0) | (high.index % 2 ? 0 : AMDGPU_LOW_TWICE(source));
    node_id even = dword_of(dag, low.tuple, low.index & ~1U);
    return pair_of(dag, even, dword_of(dag, low.tuple, low.index | 1));
  }
  node_id first = as_integer(dag, low.value);
  if (low.value == high.value) {
    *modifiers |= AMDGPU_LOW_TWICE(source);
    return pair_of(dag, first,
                   node_op(dag, first) == OP_CONST ? dag_const(dag, TYPE_I32, 0) : dag_undef(dag, TYPE_I32));
  }
  node_id second = as_integer(dag, high.value);
  if (low.index <= high.index) return pair_of(dag, first, second);
  *modifiers |= AMDGPU_HIGH(source) | AMDGPU_LOW_TWICE(source);
  return pair_of(dag, second, first);
}

/* Whether the first can wait for the second. */
static bool are_independent(const struct dag *dag, node_id first, node_id second) {
  for (node_id id = first + 1; id <= second; id++) {
    const struct node *node = node_at(dag, id);
    if (op_is(dag, node->op, OP_PINNED)) return false;
    for (uint32_t i = 0; i < input_count(dag, node); i++)
      if (node_inputs(dag, node)[i] == first) return false;
  }
  return true;
}

/* One mixed-precision instruction then does both. */
static bool is_rounded_to_half(const struct dag *dag, node_id id) {
  if (!(node_at(dag, id)->flags & FLAG_CONTRACT) || amdgpu_has(amdgpu_chip_of(dag->function), AMDGPU_V_CVT_PK_F16_F32))
    return false;
  for (node_id user = id + 1; user < dag->node_count && user <= id + 2 * REACH; user++)
    if (node_op(dag, user) == OP_FPTRUNC && node_in(dag, user, 0) == id) return true;
  return false;
}

static bool try_pairing(struct dag *dag, node_id first, node_id second) {
  unsigned op = node_op(dag, first), count = dag->ops[op].inputs;
  struct word lows[3], highs[3];
  bool has_pair = false;
  for (unsigned i = 0; i < count; i++) {
    lows[i] = word_of(dag, node_in(dag, first, i));
    highs[i] = word_of(dag, node_in(dag, second, i));
    enum fit fit = fit_of(dag, lows[i], highs[i]);
    if (fit == NEEDS_COPIES) return false;
    /* The lanes of one vector operation follow each other. */
    has_pair |= fit == IS_PAIRED || (second == first + 1 && lows[i].value != highs[i].value);
  }
  if (!has_pair || !are_independent(dag, first, second) || is_rounded_to_half(dag, second)) return false;

  dag_edit_at(dag, second);
  unsigned opcode = op == OP_FMA ? AMDGPU_V_PK_FMA_F32 : op == OP_FMUL ? AMDGPU_V_PK_MUL_F32 : AMDGPU_V_PK_ADD_F32;
  unsigned modifiers = op == OP_FSUB ? AMDGPU_NEG(1) | AMDGPU_ABS(1) : 0;
  node_id sources[3];
  for (unsigned i = 0; i < count; i++) sources[i] = make_source(dag, lows[i], highs[i], i, &modifiers);
  node_id both =
      dag_make_list(dag, OP_INTRINSIC, TYPE_I64, sources, count, opcode | modifiers << AMDGPU_MODIFIER_SHIFT);
  dag_replace(dag, first, reinterpret(dag, low_half(dag, both), TYPE_F32));
  dag_replace(dag, second, reinterpret(dag, high_half(dag, both), TYPE_F32));
  return true;
}

void amdgpu_pair_floats(struct dag *dag) {
  if (!amdgpu_chip_of(dag->function)->has_packed_f32) return;
  node_id last = 0;
  for (node_id id = 1, end = dag->node_count; id < end; id++) {
    const struct node *node = node_at(dag, id);
    if (node->type != TYPE_F32 ||
        (node->op != OP_FADD && node->op != OP_FSUB && node->op != OP_FMUL && node->op != OP_FMA))
      continue;
    bool is_alike = last && id - last <= REACH && node->op == node_op(dag, last);
    last = is_alike && try_pairing(dag, last, id) ? 0 : id;
  }
}
