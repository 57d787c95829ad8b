/* The passes between expansion and encoding, in their order. They give the item stream what the chip's pipeline does
 * not do for itself. Each sees the instructions of inline assembly, and leaves the inside of an asm to its author. */
#pragma once

#include "machine/code.h"

struct amdgpu_stream;
struct amdgpu_subtarget;

/* During expansion: rewrites the last item, a 64-bit shift, if AMDGPU_BUG_SHIFT64_HIGH_REGISTER may hit it. */
void amdgpu_avoid_shift_erratum(struct amdgpu_stream *stream);

/* Joins independent vector instructions from a short window into dual-issue pairs. */
void amdgpu_pair_instructions(struct machine_code *code);

/* Replaces each AMDGPU_WAIT, and waits for each load before its first use. */
void amdgpu_insert_waits(struct machine_code *code);

/* Ends each run of accesses before the one that a page fault could not repeat with it. */
void amdgpu_break_clauses(struct machine_code *code);

/* Waits for writes to SGPRs that the vector unit has read. */
void amdgpu_resolve_sgpr_hazards(struct machine_code *code);

/* Keeps apart the pairs of instructions in hazards.def. */
void amdgpu_resolve_hazards(struct machine_code *code);

/* Puts s_clause before each run of like accesses, so that no other wave's come between them. */
void amdgpu_mark_clauses(struct machine_code *code);

/* Puts s_delay_alu before each instruction whose source is not ready, so that another wave issues meanwhile. */
void amdgpu_insert_delays(struct machine_code *code);

/* The rows of hazards.def that hold for it, in the form that amdgpu_resolve_hazards reads. */
const struct hazard_index *amdgpu_index_hazards(const struct amdgpu_subtarget *gpu, struct arena *arena);
