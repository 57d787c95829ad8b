/* Moves among the lanes of a legal vector, in terms of building one and reading lanes at constant indices. */
#include "legalize/expand.h"

static node_id is_at(struct dag *dag, node_id index, uint32_t lane) {
  return dag_compare_const(dag, EQ, dag_resize(dag, index, TYPE_I32, EXTEND_ZERO), lane);
}

static node_id extract_by_selects(struct dag *dag, node_id vector, node_id index) {
  node_id result = dag_extract(dag, vector, 0);
  for (uint32_t i = 1; i < type_lanes(dag, node_type(dag, vector)); i++) {
    node_id lane = dag_extract(dag, vector, i);
    result = dag_select(dag, is_at(dag, index, i), lane, result);
  }
  return result;
}

static node_id lane_of_result(struct dag *dag, const struct node *node, uint32_t lane) {
  if (node->op == OP_SPLAT) return node->in[0];
  if (node->op == OP_INSERT) {
    node_id old = dag_extract(dag, node->in[0], lane);
    return dag_select(dag, is_at(dag, node->in[2], lane), node->in[1], old);
  }
  uint32_t source = number_items(dag, node->in[2])[lane], length = type_lanes(dag, node_type(dag, node->in[0]));
  if (source == LANE_UNDEF) return dag_poison(dag, element_type(dag, node->type));
  return dag_extract(dag, node->in[source / length], source % length);
}

node_id expand_lanes(struct dag *dag, const struct node *node) {
  if (node->op == OP_EXTRACT)
    return node_op(dag, node->in[1]) == OP_CONST ? 0 : extract_by_selects(dag, node->in[0], node->in[1]);
  uint32_t count = type_lanes(dag, node->type);
  node_id *lanes = arena_raw(dag->arena, node_id, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = lane_of_result(dag, node, i);
  return dag_make_list(dag, OP_BUILD_VECTOR, node->type, lanes, count, 0);
}
