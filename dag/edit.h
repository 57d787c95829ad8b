/* Changes to a finished graph. New pure nodes go after all blocks' ranges, so an edited node may come before its
 * inputs; dag_count_uses and a rebuild cope with that, and the rebuild restores the order.
 *
 * While editing, no pinned node or block can be made, and so no operation whose expansion needs one. A pinned node
 * may be rewritten in place, with inputs that are defined before it or are pure functions of such. */
#pragma once

#include "dag/dag.h"

/* New nodes get the block and the location of this one. Their pinned inputs must dominate all their uses. */
static inline void dag_stand_at(struct dag *dag, node_id id) {
  dag->current = dag->homes[id];
  if (dag->locations) dag->location = dag->locations[id];
}

/* The same, for a caller that is sure to change something. */
static inline void dag_edit_at(struct dag *dag, node_id id) {
  dag->is_edited = true;
  dag->has_kept_uses = false;
  dag_stand_at(dag, id);
}

/* Turns a node that is not a parameter into an alias of another. */
static inline void dag_replace(struct dag *dag, node_id id, node_id with) {
  dag->is_edited = true;
  dag->has_kept_uses = false;
  if (with != id) dag->nodes[id] = (struct node){OP_ALIAS, 0, node_type(dag, id), {with}};
}

static inline void dag_delete_effect(struct dag *dag, node_id id) {
  dag->is_edited = true;
  dag->nodes[id] = (struct node){.op = OP_NOTHING};
}

static inline node_id dag_resolve(const struct dag *dag, node_id id) {
  while (node_op(dag, id) == OP_ALIAS) id = node_in(dag, id, 0);
  return id;
}

/* Gives a block `count` more parameters, and each edge into it as many more arguments, for the caller to set. */
void dag_add_params(struct dag *dag, block_id id, const dag_type *types, uint32_t count);

static inline void dag_set_argument(struct dag *dag, uint32_t edge, uint32_t index, node_id value) {
  dag->words.items[edge_at(dag, edge)->arguments + index] = value;
}
