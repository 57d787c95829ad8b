/* One AMDGPU chip with its options, and the target that is built for it. */
#pragma once

#include "isel/target.h"
#include "legalize/legalize.h"
#include "targets/amdgpu/chip.h"
#include "targets/amdgpu/machine/registers.h"

enum amdgpu_space {
  AMDGPU_SPACE_FLAT,
  AMDGPU_SPACE_GLOBAL,
  AMDGPU_SPACE_REGION,
  AMDGPU_SPACE_LDS,
  AMDGPU_SPACE_CONSTANT,
  AMDGPU_SPACE_PRIVATE,
  AMDGPU_SPACE_CONSTANT_32,
  AMDGPU_SPACE_BUFFER, /* a fat pointer */
  AMDGPU_SPACE_RESOURCE,
  AMDGPU_SPACE_STRIDED_BUFFER
};

enum amdgpu_setting { AMDGPU_ANY = 1, AMDGPU_OFF, AMDGPU_ON }; /* as in the ELF flags, where 0 is unsupported */

struct amdgpu_subtarget {
  struct amdgpu_chip chip;
  uint8_t xnack, sramecc; /* enum amdgpu_setting */
  uint8_t code_object_version;
  bool is_cu_mode; /* a workgroup's waves share one first-level cache; always so without workgroup processors */
  bool has_trap_handler;
  uint8_t aligned_spaces; /* a bit for each address space, beyond LDS, in which features forbid misaligned accesses */
};

struct amdgpu_target {
  struct target base;
  struct amdgpu_subtarget subtarget;
  struct legality legality;
  struct register_class classes[AMDGPU_CLASS_COUNT];
  struct machine_target machine_with_agprs; /* base.machine leaves them out, which makes allocation faster */
  struct register_set call_clobbers;
  const struct hazard_index *hazards;
  struct known_timing *timings; /* by opcode; a target belongs to one worker */
};

static inline const struct amdgpu_target *amdgpu_of(const struct function *function) {
  return (const struct amdgpu_target *)function->target;
}

static inline const struct amdgpu_subtarget *amdgpu_subtarget_of(const struct function *function) {
  return &amdgpu_of(function)->subtarget;
}

static inline const struct amdgpu_chip *amdgpu_chip_of(const struct function *function) {
  return &amdgpu_of(function)->subtarget.chip;
}

/* Whether a page fault may repeat memory instructions. */
static inline bool amdgpu_may_replay(const struct amdgpu_subtarget *gpu) {
  return gpu->xnack == AMDGPU_ANY || gpu->xnack == AMDGPU_ON;
}

/* From the options and a function's attributes, which may be empty. Fails on a chip or feature that we refuse. */
struct amdgpu_subtarget amdgpu_subtarget_for(const struct options *options, struct span cpu, struct span features,
                                             struct failure *failure);

/* For what an object states once. */
struct amdgpu_subtarget amdgpu_module_subtarget(const struct options *options, struct failure *failure);

/* Such as "amdgcn-amd-amdhsa--gfx90a:xnack-". */
const char *amdgpu_target_id(const struct amdgpu_subtarget *gpu, struct arena *arena);

extern const struct target_family amdgpu_family;
