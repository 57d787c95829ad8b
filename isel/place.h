/* Placement: the block in which each live node is computed. Pinned nodes stay. A pure node leaves the loops that it
 * does not depend on (LICM), and sinks toward its uses where that makes it run less often. Within a block, nodes keep
 * the order of the graph, which is the source's and seldom needs more registers than it must. */
#pragma once

#include "dag/target.h"

struct placement {
  node_id *last;     /* by block: the node before its terminator, or 0 */
  node_id *previous; /* by node. Leaves and parameters are not listed. */
};

/* Where lanes take turns through a loop, a scalar register does not keep what a lane left in it. So no value may come
 * to cross a loop's end that did not before, nor in an irreducible graph a block's. */
static inline bool keeps_to_blocks(const struct dag *dag) { return dag->is_irreducible && dag->target->has_lanes; }

/* A step of a loop's variable. Made any earlier than it must be, it would need a register beside the old value's. */
static inline bool is_step(const struct dag *dag, const struct node *node) {
  return node->op == OP_ADD && node_op(dag, node->in[0]) == OP_PARAM &&
         dag->homes[node->in[1]] < dag->homes[node->in[0]] &&
         block_at(dag, dag->homes[node->in[0]])->loop == dag->homes[node->in[0]];
}

/* Moves nodes by changing dag->homes. Also counts uses and analyzes flow. */
struct placement place_nodes(struct dag *dag);

/* Where a value needed in `block` is cheapest to compute, given that its inputs are ready by the end of `ready`. */
block_id hoisted_block(const struct dag *dag, block_id block, block_id ready);
