/* Placement: the block in which each live node is computed. Pinned nodes stay. A pure node leaves the loops that it
 * does not depend on, and sinks toward its uses where that makes it run less often. Within a block, nodes keep the
 * order of the graph, which is the source's and seldom needs more registers than it must. */
#pragma once

#include "dag/dag.h"

struct placement {
  node_id *last;     /* by block: the node before its terminator, or 0 */
  node_id *previous; /* by node. Leaves and parameters are not listed. */
};

/* Moves nodes by changing dag->homes. Also counts uses and analyzes flow. */
struct placement place_nodes(struct dag *dag);

/* Where a value needed in `block` is cheapest to compute, given that its inputs are ready by the end of `ready`. */
block_id hoisted_block(const struct dag *dag, block_id block, block_id ready);
