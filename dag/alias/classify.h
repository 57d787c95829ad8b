/* Gives the accesses of a body their alias classes, as it is lowered. */
#pragma once

#include "dag/alias/alias.h"
#include "ir/function.h"

/* The class of what `instruction` does through its operand `pointer`. `addresses` has, by instruction, the node of each
 * alloca that is lowered, and from the start that of each one that shares its slot. */
unsigned classify_access(struct dag *dag, const struct ir_body *body, const node_id *addresses,
                         const struct ir_instruction *instruction, ir_value pointer);
