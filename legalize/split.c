#include "legalize/split.h"

/* The operations whose inputs may be illegal although their result is not. */
static const bool mixes_types[OP_LIMIT] = {
    [OP_SHL... OP_ROTR] = true,
    [OP_ICMP] = true,
    [OP_ZEXT... OP_HALF] = true,
    [OP_SPLAT... OP_INSERT] = true,
    [OP_INTRINSIC... OP_EFFECT_INTRINSIC] = true,
};

static struct limbs limbs_of(struct splitter *splitter, node_id id) {
  dag_type type = node_type(splitter->old, id);
  if (type > TYPE_I64 && is_legal_type(splitter->dag, type))
    return limbs_of_legal(splitter->dag, splitter->legal_input(splitter, id));
  return splitter->integer_input(splitter, id);
}

static node_id value_of(struct splitter *splitter, struct limbs a, dag_type type) {
  if (!is_legal_type(splitter->dag, type)) return splitter->illegal_result(splitter, a, type);
  return type > TYPE_I64 ? limbs_to_legal(splitter->dag, a, type) : a.at[0];
}

/* A shift's amount or a lane's index, whose high limbs can only make it poison. */
static node_id small_number(struct splitter *splitter, node_id id) {
  struct limbs number = limbs_of(splitter, id);
  if (number.type == TYPE_I1) return dag_cast(splitter->dag, OP_ZEXT, TYPE_I32, number.at[0]);
  return number.count > 1 ? number.at[0] : extended(splitter->dag, number, EXTEND_ZERO).at[0];
}

/* A narrow one is sign-extended, which suits the immediates of arithmetic. */
struct limbs limbs_of_constant(struct dag *dag, const struct node *node) {
  struct limbs result = new_limbs(dag, limb_layout(dag, lane_bits(dag, node->type)));
  for (uint32_t i = 0; i < result.count; i++) {
    uint32_t low = i * result.type;
    uint64_t bits;
    if (node->op == OP_WIDE_CONST) {
      const uint32_t *words = number_items(dag, node->in[0]) + low / 32;
      bits = words[0] | (low / 32 + 1 < number_count(dag, node->in[0]) ? (uint64_t)words[1] << 32 : 0);
    } else {
      bits = constant_bits(node) >> low;
    }
    result.at[i] = dag_signed_const(dag, result.type, sign_extend(bits, result.bits - low));
  }
  return result;
}

/* An operand of logic or of a select. A constant can have whichever extension the result's users want. */
static struct limbs logic_operand(struct splitter *splitter, node_id id) {
  struct limbs a = limbs_of(splitter, id);
  if (a.count > 1 || node_op(splitter->dag, a.at[0]) != OP_CONST) return a;
  bool is_negative = constant_bits(node_at(splitter->dag, a.at[0])) >> (a.bits - 1) & 1;
  if (!is_negative) return extended(splitter->dag, a, EXTEND_ZERO);
  return extended(splitter->dag, a, splitter->wanted_extension(splitter) == EXTEND_SIGN ? EXTEND_SIGN : EXTEND_ZERO);
}

/* The same operation on each limb. Its flags would speak of the unspecified bits too, and are dropped. */
static struct limbs limb_by_limb(struct splitter *splitter, const struct node *node) {
  struct dag *dag = splitter->dag;
  struct limbs result = new_limbs(dag, limb_layout(dag, lane_bits(dag, node->type))), operands[3];
  unsigned first = node->op == OP_SELECT, count = dag->ops[node->op].inputs;
  for (unsigned i = first; i < count; i++) operands[i] = logic_operand(splitter, node->in[i]);
  for (uint32_t limb = 0; limb < result.count; limb++) {
    struct node part = {node->op, 0, result.type, {first ? splitter->legal_input(splitter, node->in[0]) : 0}};
    for (unsigned i = first; i < count; i++) part.in[i] = operands[i].at[limb];
    result.at[limb] = dag_make(dag, part);
  }
  return result;
}

static struct limbs concatenate(struct dag *dag, struct limbs low, struct limbs high) {
  struct limbs result = new_limbs(dag, limb_layout(dag, 2 * low.bits));
  for (uint32_t i = 0; i < low.count; i++) {
    result.at[i] = low.at[i];
    result.at[low.count + i] = high.at[i];
  }
  return result;
}

static struct limbs half_of(struct limbs whole, uint32_t which) {
  uint32_t count = whole.count / 2;
  return (struct limbs){whole.type, count, whole.bits / 2, whole.at + (size_t)which * count};
}

static struct limbs extract(struct splitter *splitter, const struct node *node) {
  struct dag *dag = splitter->dag;
  node_id vector = splitter->legal_input(splitter, node->in[0]), index = small_number(splitter, node->in[1]);
  struct limbs result = new_limbs(dag, limb_layout(dag, lane_bits(dag, node->type)));
  if (result.count > 1) return limbs_extract(dag, vector, index);
  result.at[0] = dag_op(dag, OP_EXTRACT, result.type, vector, index, 0);
  return result;
}

static struct limbs from_two_operands(struct splitter *splitter, const struct node *node) {
  struct dag *dag = splitter->dag;
  struct limbs a = limbs_of(splitter, node->in[0]);
  if (node->op >= OP_SHL && node->op <= OP_ASHR)
    return limbs_shift(dag, node->op, a, small_number(splitter, node->in[1]));
  struct limbs b = limbs_of(splitter, node->in[1]);
  if (node->op == OP_PAIR) return concatenate(dag, a, b);
  return node->op == OP_MUL ? limbs_multiply(dag, a, b) : limbs_add(dag, node->op, a, b);
}

static struct limbs compute_limbs(struct splitter *splitter, const struct node *node) {
  struct dag *dag = splitter->dag;
  uint32_t bits = type_bits(dag, node->type);
  switch (node->op) {
  case OP_CONST ... OP_WIDE_CONST: return limbs_of_constant(dag, node);
  case OP_UNDEF:
  case OP_FREEZE:
  case OP_BARRIER:
  case OP_AND ... OP_XOR:
  case OP_SELECT: return limb_by_limb(splitter, node);
  case OP_ASSUME_ZEXT:
  case OP_ASSUME_SEXT:
  case OP_BITCAST: return limbs_of(splitter, node->in[0]);
  case OP_ADD ... OP_MUL:
  case OP_SHL ... OP_ASHR:
  case OP_PAIR: return from_two_operands(splitter, node);
  case OP_HALF: return half_of(limbs_of(splitter, node->in[0]), node->in[1]);
  case OP_SEXT_IN: return extended_from(dag, limbs_of(splitter, node->in[0]), min_u32(node->in[1], bits), EXTEND_SIGN);
  case OP_ZEXT: return limbs_resize(dag, limbs_of(splitter, node->in[0]), bits, EXTEND_ZERO);
  case OP_SEXT: return limbs_resize(dag, limbs_of(splitter, node->in[0]), bits, EXTEND_SIGN);
  case OP_ANYEXT:
  case OP_TRUNC: return limbs_resize(dag, limbs_of(splitter, node->in[0]), bits, EXTEND_ANY);
  case OP_EXTRACT: return extract(splitter, node);
  case OP_LOAD: {
    struct access access = node_access(node);
    enum extension wanted = access.extension ? EXTEND_ANY : splitter->wanted_extension(splitter);
    return limbs_load(dag, bits, splitter->legal_input(splitter, node->in[0]), access, wanted);
  }
  default: refuse_operation(dag, node->op, node->type);
  }
}

static bool has_several_limbs(struct dag *dag, dag_type type) {
  return !is_legal_type(dag, type) && lane_bits(dag, type) > word_bits(dag);
}

/* A lane of one limb, which may be wider than the lane. */
static node_id lane_input(struct splitter *splitter, node_id id) {
  bool is_legal = is_legal_type(splitter->dag, node_type(splitter->old, id));
  return is_legal ? splitter->legal_input(splitter, id) : splitter->integer_input(splitter, id).at[0];
}

static node_id build_vector(struct splitter *splitter, const struct node *node) {
  struct dag *dag = splitter->dag;
  const node_id *inputs = node_inputs(splitter->old, node);
  uint32_t count = type_lanes(dag, node->type);
  if (has_several_limbs(dag, node_type(splitter->old, inputs[0]))) {
    struct limbs *lanes = arena_raw(dag->arena, struct limbs, count);
    for (uint32_t i = 0; i < count; i++) lanes[i] = limbs_of(splitter, inputs[node->op == OP_SPLAT ? 0 : i]);
    return limbs_build_vector(dag, node->type, lanes);
  }
  if (node->op == OP_SPLAT) return dag_cast(dag, OP_SPLAT, node->type, lane_input(splitter, inputs[0]));
  node_id *lanes = arena_raw(dag->arena->scratch, node_id, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = lane_input(splitter, inputs[i]);
  return dag_make_list(dag, OP_BUILD_VECTOR, node->type, lanes, count, node->in[2]);
}

static node_id insert(struct splitter *splitter, const struct node *node) {
  struct dag *dag = splitter->dag;
  node_id vector = splitter->legal_input(splitter, node->in[0]), index = small_number(splitter, node->in[2]);
  if (has_several_limbs(dag, node_type(splitter->old, node->in[1])))
    return limbs_insert(dag, vector, limbs_of(splitter, node->in[1]), index);
  return dag_op(dag, OP_INSERT, node->type, vector, lane_input(splitter, node->in[1]), index);
}

node_id split_node(struct splitter *splitter, const struct node *node) {
  struct dag *dag = splitter->dag;
  switch (node->op) {
  case OP_STORE:
    return limbs_store(dag, splitter->legal_input(splitter, node->in[0]), limbs_of(splitter, node->in[1]),
                       node_access(node));
  case OP_ICMP: {
    struct limbs a = limbs_of(splitter, node->in[0]);
    return limbs_compare(dag, node->in[2], a, limbs_of(splitter, node->in[1]));
  }
  case OP_SPLAT:
  case OP_BUILD_VECTOR: return build_vector(splitter, node);
  case OP_INSERT: return insert(splitter, node);
  case OP_SHL ... OP_ROTR:
  case OP_EXTRACT: {
    if (!is_legal_type(dag, node->type)) break;
    struct node whole = *node;
    whole.in[0] = splitter->legal_input(splitter, node->in[0]);
    whole.in[1] = small_number(splitter, node->in[1]);
    return dag_make(dag, whole);
  }
  default: break;
  }
  return value_of(splitter, compute_limbs(splitter, node), node->type);
}

static inline bool is_legal_access(const struct dag *dag, const struct node *node, dag_type type,
                                   struct access access) {
  if (unlikely(node_type(dag, node->in[0]) > TYPE_I64))
    dag_fail(dag, FAILURE_UNSUPPORTED, "an access to address space %u", (unsigned)access.space);
  if (!is_legal_type(dag, type)) return false;
  if (access.narrow) {
    /* It may be misaligned only where no full access could do its work. */
    dag_type exact = (dag_type)(8 * access.narrow);
    return is_pow2(access.narrow) && (1U << access.align_log2 >= access.narrow ||
                                      (!is_legal_type(dag, exact) && is_aligned_for(dag, exact, access)));
  }
  if (type == TYPE_I1 || (type == TYPE_F64 && legality_of(dag)->splits_double_accesses)) return false;
  return is_aligned_for(dag, type, access);
}

static bool has_legal_inputs(const struct dag *dag, const struct node *node) {
  const node_id *inputs = node_inputs(dag, node);
  for (uint32_t i = 0, count = input_count(dag, node); i < count; i++) {
    dag_type type = node_type(dag, inputs[i]);
    if (!is_legal_type(dag, type) || (i && type == TYPE_I1 && node->op < OP_INTRINSIC)) return false;
  }
  return true;
}

bool stays_whole(const struct dag *dag, const struct node *node) {
  if (!is_legal_type(dag, node->type)) return false;
  switch (node->op) {
  case OP_LOAD: return is_legal_access(dag, node, node->type, node_access(node));
  case OP_STORE: return is_legal_access(dag, node, node_type(dag, node->in[1]), node_access(node));
  case OP_SHL ... OP_ROTR:
  case OP_ICMP:
  case OP_PAIR: return node_type(dag, node->in[1]) != TYPE_I1;
  case OP_BUILD_VECTOR ... OP_INSERT: return has_legal_inputs(dag, node);
  case OP_UNDEF: return node->type != TYPE_I1;
  default: return true;
  }
}

bool is_legal_node(const struct dag *dag, const struct node *node) {
  return stays_whole(dag, node) && (!mixes_types[node->op] || has_legal_inputs(dag, node));
}
