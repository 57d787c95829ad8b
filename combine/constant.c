#include "combine/constant.h"

#include "dag/evaluate.h"

enum { MAX_BITS = 1024, MAX_LANES = 64 }; /* bound the work for one node */

static bool is_small(const struct dag *dag, dag_type type) {
  return type_lanes(dag, type) <= MAX_LANES && (uint64_t)lane_bits(dag, type) * lane_count(dag, type) <= MAX_BITS;
}

static bool is_number(const struct dag *dag, node_id id) {
  return node_op(dag, id) >= OP_CONST && node_op(dag, id) <= OP_WIDE_CONST;
}

static bool is_constant(const struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id);
  if (node->op != OP_SPLAT && node->op != OP_BUILD_VECTOR) return is_number(dag, id) && is_small(dag, node->type);
  if (!is_small(dag, node->type)) return false;
  for (uint32_t i = 0; i < input_count(dag, node); i++)
    if (!is_number(dag, node_inputs(dag, node)[i])) return false;
  return true;
}

static bool evaluate_tree(struct evaluator *evaluator, const struct node *node, struct value *result) {
  uint32_t count = input_count(evaluator->dag, node);
  struct value *inputs = arena_raw(evaluator->arena, struct value, count);
  for (uint32_t i = 0; i < count; i++)
    evaluate_tree(evaluator, node_at(evaluator->dag, node_inputs(evaluator->dag, node)[i]), &inputs[i]);
  return evaluate(evaluator, node, inputs, result);
}

static node_id make_constant(struct dag *dag, struct value value) {
  node_id lanes[MAX_LANES];
  dag_type element = element_type(dag, value.type);
  for (uint32_t i = 0; i < lane_count(dag, value.type); i++) {
    struct big bits = value.lanes[i].bits;
    lanes[i] = dag_wide_const(dag, element, bits.words, bits.count);
  }
  if (!is_vector(dag, value.type)) return lanes[0];
  return dag_make_list(dag, OP_BUILD_VECTOR, value.type, lanes, type_lanes(dag, value.type), 0);
}

/* Taking a constant vector apart would otherwise evaluate all its lanes for each one. */
static node_id listed_lane(const struct dag *dag, const struct node *extract) {
  const struct node *vector = node_at(dag, extract->in[0]);
  uint64_t index;
  if (vector->op != OP_BUILD_VECTOR || !match_const(dag, extract->in[1], &index) || index >= input_count(dag, vector))
    return 0;
  node_id lane = node_inputs(dag, vector)[index];
  return node_type(dag, lane) == extract->type && extract->type == element_type(dag, vector->type) ? lane : 0;
}

node_id evaluate_constants(struct dag *dag, const struct node *node) {
  for (uint32_t i = 0; i < dag->ops[node->op].inputs; i++)
    if (!is_constant(dag, node->in[i])) return 0;
  if (node->op == OP_SPLAT || !is_small(dag, node->type)) return 0;
  if (dag->has_legal_types && is_vector(dag, node->type)) return 0;
  node_id lane = node->op == OP_EXTRACT ? listed_lane(dag, node) : 0;
  if (lane) return lane;
  struct evaluator evaluator = {.dag = dag, .arena = dag->arena};
  struct value result;
  if (!evaluate_tree(&evaluator, node, &result) || evaluator.is_undefined || evaluator.is_unportable) return 0;
  return make_constant(dag, result);
}
