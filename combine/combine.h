/* The generic rewrites. The rules files of this folder list them. */
#pragma once

#include "dag/dag.h"

/* The `fold` of struct dag_rules: tries the generic folds, and then the target's. */
node_id combine_fold(struct dag *dag, const struct node *node);

/* One backward sweep over a finished graph, for the rewrites that need to know a node's users or the memory accesses
 * around it. Returns whether it edited the graph, which then needs a rebuild. It leaves the uses counted. At level 0 it
 * does nothing. */
bool combine(struct dag *dag);
