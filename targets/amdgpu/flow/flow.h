/* Control flow for a wave of lanes.
 *
 * Selection works on the source's control flow, as if for one lane, and knows only which values are the same in all
 * lanes. The vector registers are allocated there too. Only then are divergent branches turned into changes of EXEC
 * along the wave order, and the scalar registers allocated along the wave's path. */
#pragma once

#include "targets/amdgpu/lower.h"

enum uniformity {
  UNIFORM_SCALAR, /* the same in all active lanes, and in SGPRs; an i1 is a mask that holds all of them or none */
  UNIFORM_VECTOR, /* the same, but in VGPRs */
  DIVERGENT,
  DIVERGENT_BOOLEAN /* a divergent i1 that is 0 or 1 in a VGPR, not a mask */
};

/* Finds each node's uniformity. Where lanes must keep a scalar or a mask past the point at which they part, it adds an
 * OP_GPU_PER_LANE. */
void amdgpu_find_divergence(struct dag *dag);

/* Later nodes are leaves. */
static inline enum uniformity uniformity_of(const struct dag *dag, node_id id) {
  const struct amdgpu_lowering *lowering = amdgpu_lowering_of(dag);
  return id < lowering->uniformity_count ? lowering->uniformities[id] : UNIFORM_SCALAR;
}

static inline bool is_truth_per_lane(const struct dag *dag, node_id id) {
  return uniformity_of(dag, id) == DIVERGENT_BOOLEAN;
}

/* Selection ends a block with one of these and a mask, if the lanes whose bit is set or clear take edge 0. */
enum { AMDGPU_BRANCH_IF_SET = AMDGPU_S_CBRANCH_VCCNZ, AMDGPU_BRANCH_IF_CLEAR = AMDGPU_S_CBRANCH_VCCZ };

/* A pass for a function that uses whole-wave mode, before any allocation. */
void amdgpu_enter_whole_wave(struct machine_code *code);

/* Two passes for a function with a divergent branch: allocates the vector registers, and then makes the control flow
 * the wave's. */
void amdgpu_allocate_vectors(struct machine_code *code);
void amdgpu_linearize(struct machine_code *code);

/* Sends the entry's edges and all that lead backward through one loop, in which each lane names its next block in
 * `selector`. No scalar value may cross blocks, but from the entry. */
void amdgpu_make_reducible(struct machine_code *code, register_id selector);

/* For passes that add code at the end of the arrays. */
void append_instruction(struct machine_code *code, unsigned opcode, unsigned def_count, const struct operand *operands,
                        unsigned count);
struct operand new_lane_mask(struct machine_code *code);

/* A VGPR as allocation leaves it. */
static inline struct operand fixed_vgpr(register_id reg) {
  return (struct operand){OPERAND_REGISTER, 0, reg, amdgpu_class(AMDGPU_VECTOR, 1)};
}

/* Appends a comparison, and returns its mask. */
struct operand lanes_that_hold(struct machine_code *code, register_id vgpr, uint32_t value);
