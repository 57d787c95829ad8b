/* Register allocation; docs/allocation.md gives the design. */
#pragma once

#include "isel/machine/target.h"

/* Turns SSA code into code over real registers, with no block parameters, and fills code->written.
 *
 * Afterwards each register operand is an OPERAND_REGISTER with its class in `value`; a tied use keeps its flags.
 * M_ENTRY, M_UNDEF, M_COLLECT and M_EXTRACT are gone. M_COPY, M_SWAP, M_SPILL and M_RELOAD may stand anywhere before a
 * terminator, so their expansions may change only their own operands and reserved registers. Blocks keep their
 * numbers, but their instructions lie in no particular order; edges that needed copies lead to new blocks. The copies
 * on the way out of a terminator that defines values go at the start of its successors, after their labels. */
void allocate_registers(struct machine_code *code);
