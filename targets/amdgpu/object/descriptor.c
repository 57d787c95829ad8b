/* Kernel descriptors, and the registers that they make the hardware fill. */
#include "targets/amdgpu/object/kernel.h"

/* The offsets of its fields. */
enum {
  LDS_BYTES = 0,
  SCRATCH_BYTES = 4,
  ARGUMENT_BYTES = 8,
  RESOURCES_3 = 44,
  RESOURCES_1 = 48,
  RESOURCES_2 = 52,
  PROPERTIES = 56
};

/* Bit numbers in those. */
enum {
  VGPR_BLOCKS = 0,
  SGPR_BLOCKS = 6,
  DENORMAL_MODE = 16,
  DX10_CLAMP = 21,
  IEEE_MODE = 23,
  WGP_MODE = 29,
  MEMORY_ORDERED,
  FORWARD_PROGRESS
};
enum { HAS_SCRATCH = 0, USER_SGPRS = 1, WORKGROUP_IDS = 7, WORKITEM_IDS = 11 };
enum { ACCUMULATOR_OFFSET = 0, PREFETCH_LINES = 4 };
enum {
  SCRATCH_BUFFER = 0,
  FIRST_POINTER = 1,
  FLAT_SCRATCH_INIT = 5,
  WAVE_32 = 10,
  DYNAMIC_STACK = 11,
  PRELOAD_LENGTH = 16
};

struct amdgpu_preloads amdgpu_preloads(const struct amdgpu_chip *chip, const struct amdgpu_function *kernel) {
  unsigned enabled_inputs = kernel->enabled_inputs;
  struct amdgpu_preloads preloads = {.inputs[AMDGPU_WORKITEM_IDS] = AMDGPU_VGPR(0)};
  unsigned next = chip->has_flat_scratch ? 0 : 4;
  for (enum amdgpu_input input = 0; input <= AMDGPU_DISPATCH_ID; input++) {
    if (!(enabled_inputs >> input & 1)) continue;
    preloads.inputs[input] = (register_id)AMDGPU_SGPR(next);
    next += 2;
  }
  if (kernel->initializes_flat_scratch) {
    preloads.flat_scratch = (register_id)AMDGPU_SGPR(next);
    next += 2;
  }
  preloads.arguments = (register_id)AMDGPU_SGPR(next);
  next += kernel->preloaded_dwords;

  unsigned ids = count_ones(enabled_inputs >> AMDGPU_WORKGROUP_X & 7);
  if (chip->errata & AMDGPU_BUG_USER_SGPR_INIT16 && chip->wave_size == 32) next = max_u32(next, 16 - ids);
  preloads.user_sgprs = (uint8_t)next;
  for (enum amdgpu_input input = AMDGPU_WORKGROUP_X; input <= AMDGPU_WORKGROUP_Z; input++)
    if (enabled_inputs >> input & 1) preloads.inputs[input] = (register_id)AMDGPU_SGPR(next++);
  if (!chip->has_flat_scratch) preloads.wave_offset = (register_id)AMDGPU_SGPR(next++);
  preloads.sgprs = (uint8_t)next;
  return preloads;
}

static void add_field(uint8_t *descriptor, unsigned offset, unsigned bit, uint32_t value) {
  store_integer(descriptor + offset, load_integer(descriptor + offset, 4, false) | value << bit, 4, false);
}

void amdgpu_start_descriptor(struct function *function, uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]) {
  enum { CACHE_LINE_BYTES = 128 };
  const struct amdgpu_function *state = amdgpu_function_of(function);
  const struct amdgpu_subtarget *gpu = amdgpu_subtarget_of(function);
  const struct amdgpu_chip *chip = &gpu->chip;
  unsigned inputs = state->enabled_inputs, ids = inputs;
  /* Any callee can read these without being passed them. */
  if (chip->has_architected_ids)
    ids = amdgpu_inputs_of(function, function->global->attributes->function) | 1U << AMDGPU_WORKGROUP_X;
  memset(descriptor, 0, AMDGPU_DESCRIPTOR_BYTES);
  add_field(descriptor, LDS_BYTES, 0, amdgpu_static_lds_bytes(function));
  add_field(descriptor, ARGUMENT_BYTES, 0, state->argument_bytes);
  add_field(descriptor, RESOURCES_1, DENORMAL_MODE, state->denormal_mode);
  add_field(descriptor, RESOURCES_1, DX10_CLAMP, chip->has_ieee_mode && state->has_dx10_clamp);
  add_field(descriptor, RESOURCES_1, IEEE_MODE, chip->has_ieee_mode && state->is_ieee);
  add_field(descriptor, RESOURCES_1, WGP_MODE, !gpu->is_cu_mode);
  add_field(descriptor, RESOURCES_1, MEMORY_ORDERED, chip->has_workgroup_processors);
  add_field(descriptor, RESOURCES_1, FORWARD_PROGRESS, chip->has_workgroup_processors);
  add_field(descriptor, RESOURCES_2, USER_SGPRS, amdgpu_preloads(chip, state).user_sgprs);
  add_field(descriptor, RESOURCES_2, WORKGROUP_IDS, ids >> AMDGPU_WORKGROUP_X & 7);
  add_field(descriptor, RESOURCES_2, WORKITEM_IDS, state->dimensions - 1U);
  add_field(descriptor, PROPERTIES, SCRATCH_BUFFER, !chip->has_flat_scratch);
  add_field(descriptor, PROPERTIES, FIRST_POINTER, inputs & 15);
  add_field(descriptor, PROPERTIES, FLAT_SCRATCH_INIT, state->initializes_flat_scratch);
  add_field(descriptor, PROPERTIES, WAVE_32, chip->wave_size == 32);
  add_field(descriptor, PROPERTIES, PRELOAD_LENGTH, state->preloaded_dwords);
  uint32_t lines = (state->code_bytes + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES;
  add_field(descriptor, RESOURCES_3, PREFETCH_LINES, min_u32(lines, chip->most_prefetch_lines));
}

unsigned amdgpu_descriptor_wave_size(const uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]) {
  return load_integer(descriptor + PROPERTIES, 2, false) >> WAVE_32 & 1 ? 32 : 64;
}

uint32_t amdgpu_descriptor_lds_bytes(const uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]) {
  return (uint32_t)load_integer(descriptor + LDS_BYTES, 4, false);
}

void amdgpu_complete_descriptor(const struct amdgpu_chip *chip, const struct amdgpu_usage *usage,
                                uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]) {
  uint32_t last_vgpr = max_u32(amdgpu_total_vgprs(usage), 1) - 1;
  uint32_t block = chip->has_wave32 && chip->wave_size == 64 ? 4 : 8;
  add_field(descriptor, SCRATCH_BYTES, 0, usage->frame_bytes);
  add_field(descriptor, RESOURCES_1, VGPR_BLOCKS, last_vgpr / block);
  add_field(descriptor, RESOURCES_2, HAS_SCRATCH, usage->frame_bytes || usage->has_dynamic_stack);
  add_field(descriptor, PROPERTIES, DYNAMIC_STACK, usage->has_dynamic_stack);
  if (chip->shares_sgprs) add_field(descriptor, RESOURCES_1, SGPR_BLOCKS, (usage->sgprs - 1) / 8);
  if (chip->has_accumulators)
    add_field(descriptor, RESOURCES_3, ACCUMULATOR_OFFSET, (max_u32(usage->vgprs, 1) - 1) / 4);
}
