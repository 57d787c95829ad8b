/* Register allocation; docs/allocation.md gives the design. */
#pragma once

#include "machine/target.h"

/* Turns SSA code into code over real registers, with no block parameters, and fills code->written.
 *
 * Afterwards each register operand is an OPERAND_REGISTER with its class in `value`; a tied use keeps its flags.
 * M_ENTRY, M_UNDEF, M_COLLECT and M_EXTRACT are gone. M_COPY, M_SWAP, M_SPILL and M_RELOAD may stand anywhere before a
 * terminator, so their expansions may change only their own operands and reserved registers. Blocks keep their
 * numbers, but their instructions lie in no particular order; edges that needed copies lead to new blocks. The copies
 * on the way out of a terminator that defines values go at the start of its successors, after their labels. */
void allocate_registers(struct machine_code *code);

/* The same for the banks whose bits are set; operands and parameters of other banks stay virtual, for a later call.
 *
 * That is how a machine with lanes is allocated. Each lane follows one path through the source's control flow, and an
 * instruction touches only the active lanes. So the vector banks are allocated first, along the source's edges, as if
 * for a single lane; the copies and spills that this adds are ordinary instructions under the block's mask. The target
 * then makes the control flow linear, new blocks included, and allocates the scalar banks along the wave's edges.
 *
 * Each call asks this of the blocks and edges that it is given, for the values of its banks:
 * - Every block but the entry has a predecessor with a lower number, or else none at all; a definition dominates its
 *   uses. `frequency` and `loop` guide choices but never correctness, though a header must not follow its loop.
 * - Each edge belongs to one block, and they lie in the order of their blocks.
 * - A tuple and its parts, two tied operands, and a parameter and its arguments are of one bank; M_COPY joins banks.
 * - A tuple has at most 32 units. An M_COPY of one may overlap its source, which may be misaligned.
 * - No value lives in inactive lanes, and the expansions of M_COPY, M_SWAP, M_SPILL and M_RELOAD keep any condition
 *   bit that is live outside the allocated banks.
 * Spill slots are never shared between classes, so a target may keep those of a class in lanes. Registers are taken
 * lowest first, and never from code->reserved. The values that a call has allocated lose their class. */
void allocate_banks(struct machine_code *code, uint32_t banks);
