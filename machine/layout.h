/* The order of blocks in memory. */
#pragma once

#include "machine/target.h"

/* Fills code->order from allocated code, the entry first. Above -O0 it may redirect edges past empty blocks, drop
 * blocks that nothing reaches, and copy short blocks into their predecessors; no two blocks share instructions or
 * operands. A block with a label, or that a terminator other than a jump, branch or table jump leads to, is never
 * skipped.
 *
 * Terminators stay as they are: the target drops a jump to the next block, and inverts a branch whose edge 0 leads
 * there or adds a jump if neither edge does. */
void lay_out_blocks(struct machine_code *code);
