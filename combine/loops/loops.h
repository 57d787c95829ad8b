/* Strength reduction. An address that moves by a fixed step gets a pointer of its own, and a counter that then only
 * ends the loop gives that job to a pointer. It looks at loops with one way in and one way back. */
#pragma once

#include "dag/dag.h"

/* Edits the graph, which may have been edited before, and whose uses are counted. */
void reduce_loops(struct dag *dag);
