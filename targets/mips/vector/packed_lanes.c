#include "dag/rebuild.h"
#include "targets/mips/vector/vector.h"

/* Of the lowest bit of a lane. */
static node_id lane_position(struct dag *dag, dag_type type, node_id index) {
  index = dag_resize(dag, index, TYPE_I32, EXTEND_ZERO);
  if (dag->target->is_big_endian) index = dag_with_const(dag, OP_XOR, index, type_lanes(dag, type) - 1);
  return dag_with_const(dag, OP_AND, dag_with_const(dag, OP_SHL, index, log2_floor(lane_bits(dag, type))), 31);
}

static node_id as_word(struct dag *dag, node_id vector) { return dag_cast(dag, OP_BITCAST, TYPE_I32, vector); }

static node_id take_lane(struct dag *dag, node_id vector, node_id index) {
  node_id position = lane_position(dag, node_type(dag, vector), index);
  return dag_binary(dag, OP_LSHR, as_word(dag, vector), position);
}

static node_id put_lane(struct dag *dag, dag_type type, node_id word, node_id scalar, node_id index) {
  node_id position = lane_position(dag, type, index), ones = dag_const(dag, TYPE_I32, low_mask(lane_bits(dag, type)));
  node_id lane = dag_binary(dag, OP_AND, dag_resize(dag, scalar, TYPE_I32, EXTEND_ANY), ones);
  node_id others = dag_with_const(dag, OP_XOR, dag_binary(dag, OP_SHL, ones, position), -1);
  word = dag_binary(dag, OP_AND, word, others);
  return dag_binary(dag, OP_OR, word, dag_binary(dag, OP_SHL, lane, position));
}

/* Of a build_vector or a shuffle; 0 if it is undefined. */
static node_id source_lane(struct rebuild *rebuild, const struct node *node, uint32_t lane) {
  const struct dag *old = &rebuild->old;
  if (node->op == OP_BUILD_VECTOR) {
    node_id scalar = node_inputs(old, node)[lane];
    return node_op(old, scalar) == OP_UNDEF ? 0 : rebuild->values[scalar];
  }
  uint32_t from = number_items(old, node->in[2])[lane], count = type_lanes(old, node->type);
  if (from == LANE_UNDEF) return 0;
  return take_lane(rebuild->dag, rebuild->values[node->in[from / count]],
                   dag_const(rebuild->dag, TYPE_I32, from % count));
}

static node_id gather(struct rebuild *rebuild, const struct node *node) {
  struct dag *dag = rebuild->dag;
  node_id word = dag_const(dag, TYPE_I32, 0);
  for (uint32_t lane = 0; lane < type_lanes(dag, node->type); lane++) {
    node_id scalar = source_lane(rebuild, node, lane);
    if (scalar) word = put_lane(dag, node->type, word, scalar, dag_const(dag, TYPE_I32, lane));
  }
  return word;
}

static bool moves_packed_lanes(const struct dag *dag, const struct node *node) {
  if (node->op < OP_BUILD_VECTOR || node->op > OP_SHUFFLE) return false;
  return is_dsp_type(node->op == OP_EXTRACT ? node_type(dag, node->in[0]) : node->type);
}

static node_id translate(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct node *node = node_at(&rebuild->old, id);
  const node_id *values = rebuild->values;
  if (!moves_packed_lanes(&rebuild->old, node)) return rebuild_copy(rebuild, id);
  if (node->op == OP_EXTRACT)
    return dag_resize(dag, take_lane(dag, values[node->in[0]], values[node->in[1]]), node->type, EXTEND_ANY);
  node_id word = node->op == OP_INSERT ? put_lane(dag, node->type, as_word(dag, values[node->in[0]]),
                                                  values[node->in[1]], values[node->in[2]])
                                       : gather(rebuild, node);
  return dag_cast(dag, OP_BITCAST, node->type, word);
}

void lower_packed_lanes(struct dag *dag) {
  static const struct rebuild_hooks hooks = {.node = translate};
  for (node_id id = 1; id < dag->node_count; id++) {
    if (!moves_packed_lanes(dag, node_at(dag, id))) continue;
    dag_rebuild(dag, &hooks, NULL);
    return;
  }
}
