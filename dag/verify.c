/* Checks the live part of a finished graph: structure, dominance and types. */
#include "dag/edit.h"

struct verifier {
  struct dag dag; /* a copy, so that counting uses changes nothing */
  const char *phase;
};

static void require(const struct verifier *verifier, bool holds, node_id id, const char *complaint) {
  if (holds) return;
  struct buffer text = {.arena = verifier->dag.arena};
  dag_print_node(&verifier->dag, id, &text);
  dag_fail(&verifier->dag, FAILURE_INTERNAL, "after %s, in block%u, '%.*s': %s", verifier->phase,
           verifier->dag.homes[id], SPAN_ARGUMENTS(buffer_span(&text)), complaint);
}

static void check_available(const struct verifier *verifier, node_id user, node_id input, block_id block) {
  const struct dag *dag = &verifier->dag;
  require(verifier, input && input < dag->node_count && node_op(dag, input) != OP_NOTHING, user, "an input is missing");
  require(verifier, dag_dominates(dag, dag->homes[input], block), user, "an input does not dominate it");
  require(verifier, dag->is_edited || input < user, user, "an input comes after it");
}

static bool same_shape(const struct dag *dag, dag_type a, dag_type b) {
  return type_lanes(dag, a) == type_lanes(dag, b);
}

static bool holds_lane(const struct dag *dag, dag_type scalar, dag_type vector) {
  if (!is_vector(dag, vector) || is_vector(dag, scalar)) return false;
  return scalar == element_type(dag, vector) ||
         (!is_float(dag, scalar) && type_bits(dag, scalar) >= lane_bits(dag, vector));
}

static bool is_truth(const struct dag *dag, dag_type type) {
  return element_type(dag, type) == TYPE_I1 || (is_vector(dag, type) && !is_float(dag, type));
}

static bool conversion_types_fit(const struct dag *dag, unsigned op, dag_type to, dag_type from) {
  bool to_float = is_float(dag, to), from_float = is_float(dag, from);
  uint32_t to_bits = lane_bits(dag, to), from_bits = lane_bits(dag, from);
  if (!same_shape(dag, to, from)) return false;
  switch (op) {
  case OP_ZEXT:
  case OP_SEXT:
  case OP_ANYEXT: return !to_float && !from_float && to_bits > from_bits;
  case OP_TRUNC: return !to_float && !from_float && to_bits < from_bits;
  case OP_FPEXT: return to_float && from_float && to_bits > from_bits;
  case OP_FPTRUNC: return to_float && from_float && to_bits < from_bits;
  case OP_SITOFP:
  case OP_UITOFP: return to_float && !from_float;
  default: return !to_float && from_float;
  }
}

static bool types_fit(const struct dag *dag, const struct node *node) {
  dag_type type = node->type, in[3] = {0};
  uint32_t count = dag->ops[node->op].inputs;
  for (uint32_t i = 0; i < count; i++) in[i] = node_type(dag, node->in[i]);
  bool all_alike = in[0] == type && (count < 2 || in[1] == type) && (count < 3 || in[2] == type);
  switch (node->op) {
  case OP_CONST: return type && type <= TYPE_I64 && constant_bits(node) <= low_mask(type);
  case OP_FCONST: return is_scalar_float(type);
  case OP_ALIAS ... OP_ASSUME_SEXT: return all_alike;
  case OP_ADD ... OP_XOR:
  case OP_FSHL ... OP_DIV_FIX: return all_alike && !is_float(dag, type);
  case OP_SHL ... OP_ROTR:
    return in[0] == type && !is_float(dag, type) && !is_float(dag, in[1]) && same_shape(dag, type, in[1]);
  case OP_ICMP:
  case OP_FCMP:
  case OP_SADD_OVERFLOWS ... OP_UMUL_OVERFLOWS:
    return in[0] == in[1] && is_float(dag, in[0]) == (node->op == OP_FCMP) && is_truth(dag, type) &&
           same_shape(dag, type, in[0]);
  case OP_SELECT:
    return in[1] == type && in[2] == type &&
           (in[0] == TYPE_I1 || (is_truth(dag, in[0]) && same_shape(dag, type, in[0])));
  case OP_ZEXT ... OP_TRUNC:
  case OP_FPEXT ... OP_UITOFP: return conversion_types_fit(dag, node->op, type, in[0]);
  case OP_BITCAST: return type_bits(dag, type) == type_bits(dag, in[0]);
  case OP_PAIR: return in[0] == in[1] && type_bits(dag, type) == 2 * type_bits(dag, in[0]);
  case OP_HALF: return 2 * type_bits(dag, type) == type_bits(dag, in[0]);
  case OP_FADD ... OP_CANONICALIZE:
  case OP_MATH1:
  case OP_MATH2: return all_alike && is_float(dag, type);
  case OP_SPLAT: return holds_lane(dag, in[0], type);
  case OP_BUILD_VECTOR: return node->in[1] == type_lanes(dag, type);
  case OP_EXTRACT: return holds_lane(dag, type, in[0]);
  case OP_INSERT: return in[0] == type && holds_lane(dag, in[1], type);
  case OP_SHUFFLE: return in[0] == in[1] && number_count(dag, node->in[2]) == type_lanes(dag, type);
  case OP_BRANCH: return in[0] == TYPE_I1;
  case OP_RESULT: return op_is(dag, node_op(dag, node->in[0]), OP_SITE);
  default: return true;
  }
}

static void check_node(const struct verifier *verifier, node_id id) {
  const struct dag *dag = &verifier->dag;
  const struct node *node = node_at(dag, id);
  const node_id *inputs = node_inputs(dag, node);
  uint32_t count = input_count(dag, node);
  for (uint32_t i = 0; i < count; i++) check_available(verifier, id, inputs[i], dag->homes[id]);
  require(verifier, types_fit(dag, node), id, "its types do not fit");
  if (op_is(dag, node->op, OP_TERMINATOR))
    require(verifier, id == block_terminator(dag, dag->homes[id]), id, "a terminator in mid-block");
  if (!op_is(dag, node->op, OP_SITE)) return;
  const struct site *site = node_site(dag, node);
  require(verifier, site->input_count == count, id, "its site has other inputs");
  for (uint32_t i = 0; i < count; i++)
    require(verifier, site->inputs[i].type == node_type(dag, inputs[i]), id, "an input's type is not its site's");
}

static bool edge_count_fits(unsigned op, uint32_t count) {
  switch (op) {
  case OP_JUMP: return count == 1;
  case OP_BRANCH:
  case OP_INVOKE: return count == 2;
  case OP_TAIL_CALL:
  case OP_RETURN:
  case OP_UNREACHABLE: return count == 0;
  default: return true;
  }
}

static void check_edges(const struct verifier *verifier, block_id id) {
  const struct dag *dag = &verifier->dag;
  const struct block *block = block_at(dag, id);
  node_id end = block_terminator(dag, id);
  unsigned op = node_op(dag, end);
  require(verifier, op_is(dag, op, OP_TERMINATOR), end, "it ends a block");
  require(verifier, edge_count_fits(op, block->edge_count), end, "a wrong number of edges");
  for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count; edge++) {
    block_id to = edge_at(dag, edge)->to;
    const struct block *target = block_at(dag, to);
    require(verifier, edge_at(dag, edge)->from == id && to > ENTRY_BLOCK, end, "a stray edge");
    require(verifier, dag_dominates(dag, target->dominator, id), end, "an edge bypasses its target's dominator");
    if (op == OP_INVOKE || op == OP_ASM_GOTO || op == OP_INDIRECT_JUMP)
      require(verifier, target->incoming_count == 1 && !target->params.count, end, "it shares a successor");
    for (uint32_t i = 0; i < target->params.count; i++) {
      node_id param = block_param(dag, to, i), argument = edge_argument(dag, edge, i);
      if (!dag->uses[param]) continue;
      check_available(verifier, end, argument, id);
      require(verifier, node_type(dag, argument) == node_type(dag, param), param, "an argument has another type");
    }
  }
}

void dag_verify(struct dag *dag, const char *phase) {
  struct arena_mark mark = arena_mark(dag->arena);
  struct verifier verifier = {*dag, phase};
  dag_count_uses(&verifier.dag);
  bool keeps_counts = !dag->is_edited && dag->counted == dag->node_count;
  for (node_id id = 1; id < dag->node_count; id++) {
    require(&verifier, !keeps_counts || dag->uses[id] == verifier.dag.uses[id], id, "its count of uses is stale");
    if (verifier.dag.uses[id]) check_node(&verifier, id);
  }
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) check_edges(&verifier, id);
  arena_rewind(dag->arena, mark);
}
