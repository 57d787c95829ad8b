/* From a graph on any types to the forms that AMDGPU's selection takes.
 *
 * A vector instruction is written in the graph as an OP_INTRINSIC whose inputs are its sources, and whose immediate
 * is its opcode, with any modifiers from AMDGPU_MODIFIER_SHIFT up. A 16-bit integer is then the low half of an i32. */
#pragma once

#include "targets/amdgpu/subtarget.h"

enum { AMDGPU_MODIFIER_SHIFT = 16 };

void amdgpu_legality(const struct amdgpu_subtarget *gpu, struct legality *table);

/* Adapts the table to strict functions, which may run in any rounding mode. */
void amdgpu_heed_rounding(struct legality *table);
node_id amdgpu_rounding_mode(struct dag *dag, dag_type type);

/* Hooks of struct dag_target. */
node_id amdgpu_fold(struct dag *dag, const struct node *node);
node_id amdgpu_combine(struct dag *dag, const struct node *node);

/* The intrinsics whose result in a lane depends only on that lane's arguments. False for any other. */
bool amdgpu_lower_pure_intrinsic(struct dag *dag, struct intrinsic_call *call);

/* Likewise, those that convert small floats. `name` lacks "llvm.amdgcn.". */
bool amdgpu_lower_conversion(struct dag *dag, struct intrinsic_call *call, struct span name);

/* Whether the function asks for subnormal floats to be flushed to zero. */
bool amdgpu_flushes_f32(const struct dag *dag);

/* Passes over a legal graph, in order. Each rebuilds it only if it finds something to do, but the two before the
 * last leave that to it. */

/* Gives each lane its own top of the dynamic stack. Afterwards OP_GET_STACK and OP_SET_STACK mean the wave's pointer,
 * which takes the highest value of the active lanes. */
void amdgpu_split_stack(struct dag *dag);

/* mem2reg: keeps private arrays in registers. */
void amdgpu_promote_slots(struct dag *dag);
void amdgpu_merge_accesses(struct dag *dag);
void amdgpu_load_high_halves(struct dag *dag);
void amdgpu_pair_floats(struct dag *dag);

/* Does on halves what needs no 64-bit instruction. Afterwards an i64 product is one of two i32 that are extended alike,
 * and no i64 load is narrow. */
void amdgpu_split_wide(struct dag *dag);
