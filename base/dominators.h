/* Reverse postorder and immediate dominators of any directed graph, in O(edges log nodes) and without recursion
 * (Lengauer and Tarjan's method with path compression). */
#pragma once

#include "base/arena.h"

#define NO_DOMINATOR UINT32_MAX

/* Node 0 is the entry. The successors of node n are targets[starts[n]] up to targets[starts[n + 1]]. */
struct flow_graph {
  uint32_t node_count;
  const uint32_t *starts, *targets;
};

/* Fills `order` with the reachable nodes in reverse postorder, and returns their number. A node's first successor
 * comes as early as it can. `dominators` is by node, with NO_DOMINATOR for the entry and for unreachable nodes. Both
 * have room for every node. `scratch` is left as it was. */
uint32_t find_dominators(struct arena *scratch, struct flow_graph graph, uint32_t *order, uint32_t *dominators);
