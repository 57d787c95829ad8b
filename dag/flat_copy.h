/* The rebuild's short cut, for a graph that keeps its blocks and edges. Nodes are copied in runs that pay no heed to
 * blocks and take no branch on what a node is. A run ends at a *stop*: a node that needs the rebuild's own steps. */
#pragma once

#include "dag/rebuild.h"

struct flat_copy {
  struct rebuild *rebuild;
  node_id *positions; /* by old node: the count of new nodes when it was reached. Only for debug values. */
  node_id *sites;     /* new nodes whose lists are still the old ones */
  uint32_t site_count;
};

/* Copies the blocks and edges. The stops are `changing`, and wherever parameters, arguments or added nodes are.
 * False if all of some block's parameters were added. */
bool start_flat_copy(struct flat_copy *copy, struct rebuild *rebuild, index_array changing);

/* Copies from `start` on, and returns the first node that it left, or `end`. */
node_id copy_run(struct flat_copy *copy, node_id start, node_id end);

/* False if a site needs a node that comes after it. The new graph is of no use then. */
bool finish_flat_copy(const struct flat_copy *copy);
