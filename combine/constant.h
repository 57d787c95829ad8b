#pragma once

#include "dag/dag.h"

/* The constant that a pure node comes to if all its inputs are constants, or else 0. What is undefined, or may differ
 * between processors, is left for the program to do. */
node_id evaluate_constants(struct dag *dag, const struct node *node);
