/* What atomic, volatile and nontemporal accesses and fences need, by each chip's memory model. */
#pragma once

#include "targets/amdgpu/machine/instructions.h"

enum amdgpu_access_kind { AMDGPU_LOAD, AMDGPU_STORE, AMDGPU_ATOMIC };

/* The modifiers of a vector access. */
unsigned amdgpu_cache_bits(const struct amdgpu_subtarget *gpu, struct access access, enum amdgpu_access_kind kind);

/* The immediate of an AMDGPU_FENCE is an enum scope with these. */
enum amdgpu_fence {
  AMDGPU_FENCE_SCOPE = 7,
  AMDGPU_FENCE_GLOBAL = 1 << 3, /* the memory that it orders */
  AMDGPU_FENCE_LDS = 1 << 4,
  AMDGPU_FENCE_WAITS = 1 << 5,
  AMDGPU_FENCE_RELEASES = 1 << 6,
  AMDGPU_FENCE_ACQUIRES = 1 << 7,
  AMDGPU_FENCE_ONLY_ACQUIRES = 1 << 8, /* nor is it for an access that also releases */
  AMDGPU_FENCE_FOLLOWS_LOAD = 1 << 9   /* and need wait only for that */
};

/* The fences that go before and after an access, and the one for a fence; 0 where none is needed. */
unsigned amdgpu_fence_before(struct access access, enum amdgpu_access_kind kind);
unsigned amdgpu_fence_after(struct access access, enum amdgpu_access_kind kind);
unsigned amdgpu_fence(struct access access);

/* AMDGPU_FENCE_GLOBAL and AMDGPU_FENCE_LDS, if the fence waits for the earlier loads from there. */
unsigned amdgpu_awaited_spaces(const struct amdgpu_subtarget *gpu, unsigned fence);
