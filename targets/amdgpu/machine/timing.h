/* What the scheduler knows of an AMDGPU chip. */
#pragma once

#include "machine/code.h"

/* The kinds of instructions that a program can name in its requests to the scheduler. */
enum amdgpu_kind {
  AMDGPU_KIND_VALU = 1 << 0,
  AMDGPU_KIND_SALU = 1 << 1,
  AMDGPU_KIND_MATRIX = 1 << 2,
  AMDGPU_KIND_TRANSCENDENTAL = 1 << 3,
  AMDGPU_KIND_VMEM_READ = 1 << 4,
  AMDGPU_KIND_VMEM_WRITE = 1 << 5,
  AMDGPU_KIND_LDS_READ = 1 << 6,
  AMDGPU_KIND_LDS_WRITE = 1 << 7,
  AMDGPU_ALL_KINDS = 0xff
};

/* From the mask of llvm.amdgcn.sched.barrier or sched.group.barrier. */
unsigned amdgpu_kinds_of_mask(uint32_t mask);

/* For a target, which learns each opcode's timing when it first meets it. */
struct known_timing *amdgpu_start_timings(struct arena *arena);

void amdgpu_schedule(struct machine_code *code);
void amdgpu_lift_reloads(struct machine_code *code);
