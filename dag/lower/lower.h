/* From LLVM IR to the graph. */
#pragma once

#include "dag/dag.h"
#include "ir/function.h"

/* Builds and finishes the graph of a body. The caller has set the fields from `target` to `prefers_size`, and zeroed
 * the rest.
 *
 * A node's location is an index into the body's locations. A debug value's record is an index into its debug records;
 * one of a constant has no node, since making one could change the code, so read the constant from the record. */
void dag_lower(struct dag *dag, const struct ir_body *body);
