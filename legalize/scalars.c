/* Step 3: one rebuild that turns each illegal scalar into limbs, and each odd or misaligned access into legal ones. */
#include "dag/rebuild.h"
#include "legalize/limbs.h"

struct pass {
  const uint8_t *extensions; /* by old node; worked out when first needed */
};

/* The operations whose inputs may be illegal although their result is not. */
static const bool mixes_types[OP_LIMIT] = {
    [OP_SHL... OP_ROTR] = true,
    [OP_ICMP] = true,
    [OP_ZEXT... OP_HALF] = true,
    [OP_SPLAT... OP_INSERT] = true,
    [OP_INTRINSIC... OP_EFFECT_INTRINSIC] = true,
};

static enum extension wanted_extension(struct rebuild *rebuild, node_id id) {
  struct pass *pass = rebuild->context;
  if (node_type(&rebuild->old, id) >= TYPE_I64 || node_type(&rebuild->old, id) == TYPE_I1) return EXTEND_ANY;
  if (!pass->extensions) pass->extensions = choose_extensions(&rebuild->old);
  return pass->extensions[id];
}

static struct limbs limbs_of(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  dag_type type = node_type(&rebuild->old, id);
  node_id *value = &rebuild->values[id];
  if (type > TYPE_I64 && is_legal_type(dag, type)) return limbs_of_legal(dag, *value);
  if (!(*value & VALUE_PARTS)) return (struct limbs){node_type(dag, *value), 1, lane_bits(dag, type), value};
  node_id *parts = rebuild->parts.items + (*value & ~VALUE_PARTS);
  return (struct limbs){(dag_type)word_bits(dag), parts[0], lane_bits(dag, type), parts + 1};
}

static node_id value_of(struct rebuild *rebuild, struct limbs a, dag_type type) {
  if (type > TYPE_I64 && is_legal_type(rebuild->dag, type)) return limbs_to_legal(rebuild->dag, a, type);
  return a.count == 1 ? a.at[0] : rebuild_parts(rebuild, a.at, a.count);
}

/* A shift's amount or a lane's index, whose high limbs can only make it poison. */
static node_id small_number(struct rebuild *rebuild, node_id id) {
  struct limbs number = limbs_of(rebuild, id);
  if (number.type == TYPE_I1) return dag_cast(rebuild->dag, OP_ZEXT, TYPE_I32, number.at[0]);
  return number.count > 1 ? number.at[0] : extended(rebuild->dag, number, EXTEND_ZERO).at[0];
}

/* A narrow one is sign-extended, which suits the immediates of arithmetic. */
static struct limbs constant(struct dag *dag, const struct node *node) {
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
static struct limbs logic_operand(struct rebuild *rebuild, node_id user, node_id id) {
  struct limbs a = limbs_of(rebuild, id);
  if (a.count > 1 || node_op(rebuild->dag, a.at[0]) != OP_CONST) return a;
  bool is_negative = constant_bits(node_at(rebuild->dag, a.at[0])) >> (a.bits - 1) & 1;
  if (!is_negative) return extended(rebuild->dag, a, EXTEND_ZERO);
  return extended(rebuild->dag, a, wanted_extension(rebuild, user) == EXTEND_SIGN ? EXTEND_SIGN : EXTEND_ZERO);
}

/* The same operation on each limb. Its flags would speak of the unspecified bits too, and are dropped. */
static struct limbs limb_by_limb(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct node *node = node_at(&rebuild->old, id);
  struct limbs result = new_limbs(dag, limb_layout(dag, lane_bits(dag, node->type))), operands[3];
  unsigned first = node->op == OP_SELECT, count = dag->ops[node->op].inputs;
  for (unsigned i = first; i < count; i++) operands[i] = logic_operand(rebuild, id, node->in[i]);
  for (uint32_t limb = 0; limb < result.count; limb++) {
    struct node part = {node->op, 0, result.type, {first ? rebuild->values[node->in[0]] : 0}};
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

static struct limbs extract(struct rebuild *rebuild, const struct node *node) {
  struct dag *dag = rebuild->dag;
  node_id vector = rebuild->values[node->in[0]], index = small_number(rebuild, node->in[1]);
  struct limbs result = new_limbs(dag, limb_layout(dag, lane_bits(dag, node->type)));
  if (result.count > 1) return limbs_extract(dag, vector, index);
  result.at[0] = dag_op(dag, OP_EXTRACT, result.type, vector, index, 0);
  return result;
}

static struct limbs from_two_operands(struct rebuild *rebuild, const struct node *node) {
  struct dag *dag = rebuild->dag;
  struct limbs a = limbs_of(rebuild, node->in[0]);
  if (node->op >= OP_SHL && node->op <= OP_ASHR)
    return limbs_shift(dag, node->op, a, small_number(rebuild, node->in[1]));
  struct limbs b = limbs_of(rebuild, node->in[1]);
  if (node->op == OP_PAIR) return concatenate(dag, a, b);
  return node->op == OP_MUL ? limbs_multiply(dag, a, b) : limbs_add(dag, node->op, a, b);
}

static struct limbs compute_limbs(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct node *node = node_at(&rebuild->old, id);
  uint32_t bits = type_bits(dag, node->type);
  switch (node->op) {
  case OP_CONST ... OP_WIDE_CONST: return constant(dag, node);
  case OP_UNDEF:
  case OP_FREEZE:
  case OP_BARRIER:
  case OP_AND ... OP_XOR:
  case OP_SELECT: return limb_by_limb(rebuild, id);
  case OP_ASSUME_ZEXT:
  case OP_ASSUME_SEXT:
  case OP_BITCAST: return limbs_of(rebuild, node->in[0]);
  case OP_ADD ... OP_MUL:
  case OP_SHL ... OP_ASHR:
  case OP_PAIR: return from_two_operands(rebuild, node);
  case OP_HALF: return half_of(limbs_of(rebuild, node->in[0]), node->in[1]);
  case OP_SEXT_IN: return extended_from(dag, limbs_of(rebuild, node->in[0]), min_u32(node->in[1], bits), EXTEND_SIGN);
  case OP_ZEXT: return limbs_resize(dag, limbs_of(rebuild, node->in[0]), bits, EXTEND_ZERO);
  case OP_SEXT: return limbs_resize(dag, limbs_of(rebuild, node->in[0]), bits, EXTEND_SIGN);
  case OP_ANYEXT:
  case OP_TRUNC: return limbs_resize(dag, limbs_of(rebuild, node->in[0]), bits, EXTEND_ANY);
  case OP_EXTRACT: return extract(rebuild, node);
  case OP_LOAD: {
    struct access access = node_access(node);
    enum extension wanted = access.extension ? EXTEND_ANY : wanted_extension(rebuild, id);
    return limbs_load(dag, bits, rebuild->values[node->in[0]], access, wanted);
  }
  default: refuse_operation(dag, node->op, node->type);
  }
}

static node_id build_vector(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct node *node = node_at(&rebuild->old, id);
  const node_id *inputs = node_inputs(&rebuild->old, node);
  if (!(rebuild->values[inputs[0]] & VALUE_PARTS)) return rebuild_copy(rebuild, id);
  uint32_t count = type_lanes(dag, node->type);
  struct limbs *lanes = arena_raw(dag->arena, struct limbs, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = limbs_of(rebuild, inputs[node->op == OP_SPLAT ? 0 : i]);
  return limbs_build_vector(dag, node->type, lanes);
}

static node_id insert(struct rebuild *rebuild, const struct node *node) {
  node_id vector = rebuild->values[node->in[0]], lane = rebuild->values[node->in[1]];
  node_id index = small_number(rebuild, node->in[2]);
  if (lane & VALUE_PARTS) return limbs_insert(rebuild->dag, vector, limbs_of(rebuild, node->in[1]), index);
  return dag_op(rebuild->dag, OP_INSERT, node->type, vector, lane, index);
}

static __attribute__((noinline)) node_id rewrite(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  struct node node = *node_at(&rebuild->old, id);
  switch (node.op) {
  case OP_STORE:
    return limbs_store(dag, rebuild->values[node.in[0]], limbs_of(rebuild, node.in[1]), node_access(&node));
  case OP_ICMP: {
    struct limbs a = limbs_of(rebuild, node.in[0]);
    return limbs_compare(dag, node.in[2], a, limbs_of(rebuild, node.in[1]));
  }
  case OP_SPLAT:
  case OP_BUILD_VECTOR: return build_vector(rebuild, id);
  case OP_INSERT: return insert(rebuild, &node);
  case OP_SHL ... OP_ROTR:
  case OP_EXTRACT:
    if (!is_legal_type(dag, node.type)) break;
    node.in[0] = rebuild->values[node.in[0]];
    node.in[1] = small_number(rebuild, node.in[1]);
    return dag_make(dag, node);
  default: break;
  }
  return value_of(rebuild, compute_limbs(rebuild, id), node.type);
}

static inline bool is_legal_access(const struct dag *dag, const struct node *node, dag_type type,
                                   struct access access) {
  if (unlikely(node_type(dag, node->in[0]) > TYPE_I64))
    dag_fail(dag, FAILURE_UNSUPPORTED, "an access to address space %u", (unsigned)access.space);
  if (!is_legal_type(dag, type)) return false;
  if (access.narrow) return is_pow2(access.narrow) && 1U << access.align_log2 >= access.narrow;
  if (type == TYPE_I1 || (type == TYPE_F64 && legality_of(dag)->splits_double_accesses)) return false;
  return is_aligned_for(dag, type, access);
}

static bool has_legal_inputs(const struct dag *old, const struct node *node) {
  const node_id *inputs = node_inputs(old, node);
  for (uint32_t i = 0, count = input_count(old, node); i < count; i++) {
    dag_type type = node_type(old, inputs[i]);
    if (!is_legal_type(old, type) || (i && type == TYPE_I1 && node->op < OP_INTRINSIC)) return false;
  }
  return true;
}

/* Whether a node is legal if its inputs' types are. */
static bool keeps(const struct dag *old, const struct node *node) {
  if (!is_legal_type(old, node->type)) return false;
  switch (node->op) {
  case OP_LOAD: return is_legal_access(old, node, node->type, node_access(node));
  case OP_STORE: return is_legal_access(old, node, node_type(old, node->in[1]), node_access(node));
  case OP_SHL ... OP_ROTR:
  case OP_ICMP:
  case OP_PAIR: return node_type(old, node->in[1]) != TYPE_I1;
  case OP_BUILD_VECTOR ... OP_INSERT: return has_legal_inputs(old, node);
  case OP_UNDEF: return node->type != TYPE_I1;
  default: return true;
  }
}

/* Not everything that a register may hold is a truth value. */
static node_id defined_if_truth(struct dag *dag, node_id id) {
  return node_op(dag, id) == OP_UNDEF && node_type(dag, id) == TYPE_I1 ? dag_const(dag, TYPE_I1, 0) : id;
}

static node_id translate(struct rebuild *rebuild, node_id id) {
  const struct dag *old = &rebuild->old;
  const struct node *node = node_at(old, id);
  if (keeps(old, node) && (!mixes_types[node->op] || has_legal_inputs(old, node))) return rebuild_copy(rebuild, id);
  node_id value = rewrite(rebuild, id);
  return node->op == OP_UNDEF && node->type == TYPE_I1 ? defined_if_truth(rebuild->dag, value) : value;
}

static void param_types(struct rebuild *rebuild, node_id param) {
  struct dag *dag = rebuild->dag;
  struct limbs layout = {.type = node_type(&rebuild->old, param), .count = 1};
  if (!is_legal_type(dag, layout.type)) layout = limb_layout(dag, lane_bits(dag, layout.type));
  for (uint32_t i = 0; i < layout.count; i++) array_push(dag->arena, &rebuild->types, layout.type);
}

/* Only a parameter of one limb keeps an extension. */
static enum extension param_extension(struct rebuild *rebuild, node_id param) {
  return node_type(&rebuild->old, param) < word_bits(rebuild->dag) ? wanted_extension(rebuild, param) : EXTEND_ANY;
}

static node_id param_value(struct rebuild *rebuild, node_id param, const node_id *new_params, uint32_t count) {
  if (count > 1) return rebuild_parts(rebuild, new_params, count);
  dag_type type = node_type(&rebuild->old, param);
  enum extension extension = is_legal_type(rebuild->dag, type) ? EXTEND_ANY : param_extension(rebuild, param);
  if (extension == EXTEND_ANY) return new_params[0];
  unsigned op = extension == EXTEND_SIGN ? OP_ASSUME_SEXT : OP_ASSUME_ZEXT;
  return dag_op(rebuild->dag, op, node_type(rebuild->dag, new_params[0]), new_params[0], type, 0);
}

static void argument(struct rebuild *rebuild, node_id param, node_id value) {
  struct dag *dag = rebuild->dag;
  dag_type type = node_type(&rebuild->old, param);
  if (is_legal_type(dag, type)) {
    array_push(dag->arena, &rebuild->arguments, defined_if_truth(dag, rebuild->values[value]));
    return;
  }
  struct limbs parts = extended(dag, limbs_of(rebuild, value), param_extension(rebuild, param));
  for (uint32_t i = 0; i < parts.count; i++) array_push(dag->arena, &rebuild->arguments, parts.at[i]);
}

/* Whether a rebuild would do no more than drop dead nodes, which later passes skip anyway. */
static bool is_ready(struct dag *dag) {
  if (dag->is_edited || dag->node_count != array_last(&dag->blocks).end) return false;
  dag_bound_uses(dag);
  for (node_id id = 1; id < dag->node_count; id++)
    if (dag->uses[id] && !keeps(dag, node_at(dag, id))) return false;
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    const struct node *end = node_at(dag, block_terminator(dag, id));
    if ((end->op == OP_BRANCH || end->op == OP_TABLE_JUMP) && node_op(dag, end->in[0]) == OP_CONST) return false;
  }
  return true;
}

void legalize_scalars(struct dag *dag) {
  static const struct rebuild_hooks hooks = {translate, param_types, param_value, argument, keeps};
  struct pass pass = {0};
  dag->has_legal_types = true;
  if (is_ready(dag))
    dag_skip_rebuild(dag);
  else
    dag_rebuild(dag, &hooks, &pass);
}
