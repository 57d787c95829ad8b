/* Step 2: one rebuild that turns each illegal vector into pieces. Scalars keep their types. */
#include "dag/rebuild.h"
#include "legalize/pieces.h"

static struct pieces pieces_of(struct rebuild *rebuild, node_id id) {
  dag_type whole = node_type(&rebuild->old, id);
  node_id *value = &rebuild->values[id];
  if (!(*value & VALUE_PARTS)) return (struct pieces){whole, whole, 1, value};
  node_id *parts = rebuild->parts.items + (*value & ~VALUE_PARTS);
  return (struct pieces){whole, node_type(rebuild->dag, parts[1]), parts[0], parts + 1};
}

static node_id value_of(struct rebuild *rebuild, struct pieces a) {
  return is_illegal_vector(rebuild->dag, a.whole) ? rebuild_parts(rebuild, a.at, a.count) : a.at[0];
}

static bool is_compare(unsigned op) { return op == OP_ICMP || op == OP_FCMP; }

/* The piece that an operation is done on: that of its result, or for truth values that of an operand. */
static dag_type working_piece(struct rebuild *rebuild, const struct node *node) {
  struct dag *dag = rebuild->dag;
  if (!holds_truths(dag, node->type)) return usual_piece(dag, node->type);
  /* A frozen lane of a mask could be neither all ones nor all zeros. */
  if (node->op == OP_FREEZE) return TYPE_I1;
  for (unsigned i = 0; i < dag->ops[node->op].inputs; i++) {
    dag_type piece = pieces_of(rebuild, node->in[i]).type;
    if (is_vector(dag, piece)) return piece;
  }
  return TYPE_I1;
}

/* The piece of `whole` whose lanes line up with those of `working`. */
static dag_type matching_piece(struct dag *dag, dag_type whole, dag_type working) {
  return holds_truths(dag, whole) ? mask_piece(dag, working) : with_element(dag, working, element_type(dag, whole));
}

static struct pieces lane_by_lane(struct rebuild *rebuild, const struct node *node) {
  struct dag *dag = rebuild->dag;
  dag_type working = working_piece(rebuild, node);
  unsigned count = dag->ops[node->op].inputs;
  for (unsigned i = 0; i < count && is_vector(dag, working); i++) {
    dag_type whole = node_type(&rebuild->old, node->in[i]);
    bool is_data = is_vector(dag, whole) && !holds_truths(dag, whole);
    if (is_data && !is_legal_type(dag, matching_piece(dag, whole, working))) working = TYPE_I1;
  }
  struct pieces operands[3];
  for (unsigned i = 0; i < count; i++) {
    operands[i] = pieces_of(rebuild, node->in[i]);
    if (is_vector(dag, operands[i].whole))
      operands[i] = pieces_as(dag, operands[i], matching_piece(dag, operands[i].whole, working));
  }
  struct pieces result = new_pieces(dag, node->type, matching_piece(dag, node->type, working));
  for (uint32_t piece = 0; piece < result.count; piece++) {
    struct node part = *node;
    part.type = result.type;
    for (unsigned i = 0; i < count; i++) part.in[i] = operands[i].at[is_vector(dag, operands[i].whole) ? piece : 0];
    if (holds_truths(dag, node->type) && !is_compare(node->op)) part.flags = 0;
    result.at[piece] = dag_make(dag, part);
  }
  return holds_truths(dag, node->type) ? result : pieces_as(dag, result, usual_piece(dag, node->type));
}

static struct pieces build(struct rebuild *rebuild, const struct node *node) {
  struct dag *dag = rebuild->dag;
  struct pieces lanes = new_pieces(dag, node->type, element_type(dag, node->type));
  const node_id *inputs = node_inputs(&rebuild->old, node);
  for (uint32_t i = 0; i < lanes.count; i++) lanes.at[i] = rebuild->values[inputs[node->op == OP_SPLAT ? 0 : i]];
  return holds_truths(dag, node->type) ? lanes : pieces_as(dag, lanes, usual_piece(dag, node->type));
}

/* With one condition for all lanes. */
static struct pieces select_packed(struct rebuild *rebuild, const struct node *node, dag_type view) {
  struct dag *dag = rebuild->dag;
  struct pieces a = pieces_bitcast(dag, pieces_of(rebuild, node->in[1]), view);
  struct pieces b = pieces_bitcast(dag, pieces_of(rebuild, node->in[2]), view);
  struct pieces result = new_pieces(dag, view, a.type);
  for (uint32_t i = 0; i < result.count; i++)
    result.at[i] = dag_select(dag, rebuild->values[node->in[0]], a.at[i], b.at[i]);
  return pieces_bitcast(dag, result, node->type);
}

static struct pieces compute_pieces(struct rebuild *rebuild, const struct node *node) {
  struct dag *dag = rebuild->dag;
  const node_id *values = rebuild->values;
  switch (node->op) {
  case OP_SPLAT:
  case OP_BUILD_VECTOR: return build(rebuild, node);
  case OP_LOAD: return pieces_load(dag, node->type, values[node->in[0]], node_access(node));
  case OP_ZEXT: return pieces_resize(dag, pieces_of(rebuild, node->in[0]), node->type, EXTEND_ZERO);
  case OP_SEXT: return pieces_resize(dag, pieces_of(rebuild, node->in[0]), node->type, EXTEND_SIGN);
  case OP_ANYEXT:
  case OP_TRUNC: return pieces_resize(dag, pieces_of(rebuild, node->in[0]), node->type, EXTEND_ANY);
  case OP_BITCAST: return pieces_bitcast(dag, pieces_of(rebuild, node->in[0]), node->type);
  case OP_INSERT: return pieces_insert(dag, pieces_of(rebuild, node->in[0]), values[node->in[1]], values[node->in[2]]);
  case OP_SHUFFLE:
    return pieces_shuffle(dag, node->type, pieces_of(rebuild, node->in[0]), pieces_of(rebuild, node->in[1]),
                          number_items(&rebuild->old, node->in[2]));
  default:
    if (node->op > OP_MATH2) refuse_operation(dag, node->op, node->type);
    if (node->op == OP_SELECT && node_type(&rebuild->old, node->in[0]) == TYPE_I1 &&
        packed_view(dag, node->type) != node->type)
      return select_packed(rebuild, node, packed_view(dag, node->type));
    return lane_by_lane(rebuild, node);
  }
}

static bool touches_illegal_vector(const struct rebuild *rebuild, const struct node *node) {
  const node_id *inputs = node_inputs(&rebuild->old, node);
  for (uint32_t i = 0, count = input_count(&rebuild->old, node); i < count; i++)
    if (rebuild->values[inputs[i]] & VALUE_PARTS) return true;
  return is_illegal_vector(rebuild->dag, node->type);
}

static bool keeps(const struct dag *old, const struct node *node) { return !is_vector(old, node->type); }

static node_id translate(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct node *node = node_at(&rebuild->old, id);
  if (!touches_illegal_vector(rebuild, node)) return rebuild_copy(rebuild, id);
  if (node->op == OP_EXTRACT) return pieces_extract(dag, pieces_of(rebuild, node->in[0]), rebuild->values[node->in[1]]);
  if (node->op == OP_STORE)
    return pieces_store(dag, rebuild->values[node->in[0]], pieces_of(rebuild, node->in[1]), node_access(node));
  return value_of(rebuild, compute_pieces(rebuild, node));
}

static void param_types(struct rebuild *rebuild, node_id param) {
  struct dag *dag = rebuild->dag;
  dag_type whole = packed_view(dag, node_type(&rebuild->old, param));
  struct pieces layout = new_pieces(dag, whole, usual_piece(dag, whole));
  for (uint32_t i = 0; i < layout.count; i++) array_push(dag->arena, &rebuild->types, layout.type);
}

static node_id param_value(struct rebuild *rebuild, node_id param, const node_id *new_params, uint32_t count) {
  struct dag *dag = rebuild->dag;
  dag_type whole = node_type(&rebuild->old, param), view = packed_view(dag, whole);
  if (view != whole) {
    struct pieces words = new_pieces(dag, view, usual_piece(dag, view));
    memcpy(words.at, new_params, count * sizeof *new_params);
    return value_of(rebuild, pieces_bitcast(dag, words, whole));
  }
  return is_illegal_vector(dag, whole) ? rebuild_parts(rebuild, new_params, count) : new_params[0];
}

static void argument(struct rebuild *rebuild, node_id param, node_id value) {
  struct dag *dag = rebuild->dag;
  dag_type whole = node_type(&rebuild->old, param), view = packed_view(dag, whole);
  struct pieces parts = pieces_of(rebuild, value);
  parts = view == whole ? pieces_as(dag, parts, usual_piece(dag, whole)) : pieces_bitcast(dag, parts, view);
  for (uint32_t i = 0; i < parts.count; i++) array_push(dag->arena, &rebuild->arguments, parts.at[i]);
}

void legalize_vectors(struct dag *dag) {
  static const struct rebuild_hooks hooks = {translate, param_types, param_value, argument, keeps};
  dag_rebuild(dag, &hooks, NULL);
}
