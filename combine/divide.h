/* Division and multiplication by a constant of up to 64 bits, in cheaper operations. No divisor is zero. */
#pragma once

#include "dag/dag.h"

/* Whether a multiplication is better than this division or remainder. */
bool avoids_division(const struct dag *dag, const struct node *node, uint64_t divisor);

/* The divisor is no power of two. */
node_id divide_unsigned(struct dag *dag, node_id x, uint64_t divisor);
node_id divide_signed(struct dag *dag, node_id x, int64_t divisor);

/* OP_UDIV or OP_SDIV, known to leave no remainder. */
node_id divide_exactly(struct dag *dag, unsigned op, node_id x, uint64_t divisor);

/* By shifts and additions, or 0 if that takes more steps than the target allows. */
node_id multiply_by_shifts(struct dag *dag, node_id x, uint64_t factor);
