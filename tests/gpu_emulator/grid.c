/* The dispatcher's part: the registers that a wave starts with, and the turns that waves take. */
#include "launch.h"

#include <stdlib.h>

/* A turn is long, so that a missing barrier shows, but it ends, so that a wave may spin on another. */
enum { TURN = 20000 };

/* Bits of the descriptor's `properties`, then of its `resources2`. */
enum {
  USER_SCRATCH_BUFFER,
  USER_PACKET,
  USER_QUEUE,
  USER_KERNARG,
  USER_DISPATCH_ID,
  USER_FLAT_SCRATCH,
  USER_SCRATCH_SIZE,
  WAVE32 = 10
};
enum {
  ENABLE_SCRATCH = 0,
  USER_SGPR_COUNT = 1,
  ENABLE_WORKGROUP_ID = 7,
  ENABLE_WORKGROUP_INFO = 10,
  WORKITEM_IDS = 11
};

static void grant_registers(struct dispatch *dispatch) {
  const struct kernel_descriptor *descriptor = &dispatch->kernel.descriptor;
  const struct chip *chip = dispatch->object->chip;
  const char *name = dispatch->kernel.name;
  if (bit(descriptor->properties, WAVE32) != (chip->lanes == 32))
    fail("kernel '%s': only waves of %u lanes run on %s", name, chip->lanes, chip->name);
  unsigned vectors = 8 * (field(descriptor->resources1, 0, 6) + 1);
  dispatch->vgprs = vectors;
  dispatch->sgprs = SGPR_COUNT;
  if (chip->generation == GFX11) {
    /* gfx1100 fills SGPRs wrongly in waves of 32 lanes, unless it is asked for at least 16. */
    unsigned system = __builtin_popcountll(field(descriptor->resources2, ENABLE_WORKGROUP_ID, 4));
    if (system && field(descriptor->resources2, USER_SGPR_COUNT, 5) + system < 16)
      fail("kernel '%s': on gfx1100, user and system SGPRs must be padded to 16", name);
    return;
  }
  dispatch->sgprs = 8 * (field(descriptor->resources1, 6, 4) + 1) - chip->reserved_sgprs;
  dispatch->vgprs = 4 * (field(descriptor->resources3, 0, 6) + 1);
  if (dispatch->vgprs > vectors) fail("kernel '%s': the accumulation offset is beyond its registers", name);
  dispatch->agprs = vectors - dispatch->vgprs;
}

static void push(struct wave *wave, unsigned *next, uint64_t value, unsigned words) {
  for (unsigned i = 0; i < words; i++) wave->scalars[(*next)++] = value >> 32 * i;
}

static void set_user_sgprs(struct wave *wave) {
  const struct dispatch *dispatch = wave->dispatch;
  const struct kernel_descriptor *descriptor = &dispatch->kernel.descriptor;
  unsigned next = 0, enabled = descriptor->properties;
  if (bit(enabled, USER_SCRATCH_BUFFER)) {
    push(wave, &next, SCRATCH_ADDRESS | UINT64_C(1) << 63, 2); /* swizzled */
    push(wave, &next, UINT64_C(0x00ea4facffffffff), 2);        /* by lane, 64 to a row, without a limit */
  }
  if (bit(enabled, USER_PACKET)) push(wave, &next, dispatch->packet_address, 2);
  if (bit(enabled, USER_QUEUE)) push(wave, &next, dispatch->queue_address, 2);
  if (bit(enabled, USER_KERNARG)) push(wave, &next, dispatch->kernarg_address, 2);
  if (bit(enabled, USER_DISPATCH_ID)) push(wave, &next, 0, 2);
  if (bit(enabled, USER_FLAT_SCRATCH)) push(wave, &next, SCRATCH_ADDRESS, 2);
  if (bit(enabled, USER_SCRATCH_SIZE)) push(wave, &next, dispatch->scratch_size, 1);
  unsigned preloaded = field(descriptor->preload, 0, 7);
  if (next + preloaded > field(descriptor->resources2, USER_SGPR_COUNT, 5))
    refuse(wave, "the descriptor enables more user SGPRs than it counts");
  struct place first = {SPACE_GLOBAL, dispatch->kernarg_address + 4 * field(descriptor->preload, 7, 9)};
  if (!preloaded) return;
  memory_read(wave, 0, first, &wave->scalars[next], 4 * preloaded);
  wave->pc += 256; /* past the code that would load them */
}

static void set_system_sgprs(struct wave *wave, unsigned wave_count) {
  uint32_t resources = wave->dispatch->kernel.descriptor.resources2;
  unsigned next = field(resources, USER_SGPR_COUNT, 5);
  for (unsigned i = 0; i < 3; i++)
    if (bit(resources, ENABLE_WORKGROUP_ID + i)) push(wave, &next, wave->workgroup[i], 1);
  if (bit(resources, ENABLE_WORKGROUP_INFO)) push(wave, &next, (uint64_t)(wave->index == 0) << 31 | wave_count, 1);
  if (bit(resources, ENABLE_SCRATCH) && !wave->chip->architected_scratch)
    push(wave, &next, wave->scratch_address - SCRATCH_ADDRESS, 1);
}

static void set_lanes(struct wave *wave) {
  const uint32_t *size = wave->dispatch->workgroup;
  unsigned first = wave->index * wave->chip->lanes, next = EXEC;
  unsigned count = least(size[0] * size[1] * size[2] - first, wave->chip->lanes);
  unsigned dimensions = field(wave->dispatch->kernel.descriptor.resources2, WORKITEM_IDS, 2) + 1;
  push(wave, &next, low_mask(count), 2);
  for (unsigned lane = 0, item = first; lane < count; lane++, item++) {
    uint32_t packed = item % size[0] | item / size[0] % size[1] << 10 | item / size[0] / size[1] << 20;
    wave->vectors[0][lane] = field(packed, 0, 10 * dimensions);
  }
}

static void start_wave(struct wave *wave, unsigned wave_count) {
  const struct dispatch *dispatch = wave->dispatch;
  const struct kernel *kernel = &dispatch->kernel;
  uint32_t resources = kernel->descriptor.resources1;
  uint64_t scratch_size = dispatch->scratch_size * wave->chip->lanes;
  wave->pc = LOAD_ADDRESS + kernel->address + kernel->descriptor.entry_offset;
  if (wave->pc % 256) refuse(wave, "its entry is not aligned to 256 bytes");
  wave->mode = field(resources, 12, 8) | bit(resources, 21) << MODE_DX10_CLAMP | bit(resources, 23) << MODE_IEEE;
  wave->scratch = allocate(scratch_size, GARBAGE);
  wave->scratch_address = SCRATCH_ADDRESS + (wave->index + 1) * align_up(scratch_size + 1, 1024);
  memset(wave->scalars, GARBAGE, sizeof wave->scalars);
  memset(wave->vectors, GARBAGE, sizeof wave->vectors);
  set_user_sgprs(wave);
  set_system_sgprs(wave, wave_count);
  set_lanes(wave);
}

/* A barrier opens when every wave has reached it or ended. */
static void run_waves(struct wave *waves, unsigned count) {
  for (bool alive = true; alive;) {
    bool running = false;
    for (unsigned i = 0; i < count; i++) {
      wave_run(&waves[i], TURN);
      running |= waves[i].state == RUNNING;
    }
    alive = running;
    for (unsigned i = 0; !running && i < count; i++) {
      if (waves[i].state != AT_BARRIER) continue;
      waves[i].state = RUNNING;
      alive = true;
    }
  }
}

static void run_workgroup(struct dispatch *dispatch, uint32_t x, uint32_t y, uint32_t z) {
  const struct chip *chip = dispatch->object->chip;
  unsigned items = dispatch->workgroup[0] * dispatch->workgroup[1] * dispatch->workgroup[2];
  unsigned count = (items + chip->lanes - 1) / chip->lanes;
  struct wave *waves = allocate(count * sizeof *waves, 0);
  uint8_t *lds = allocate(dispatch->lds_size, GARBAGE);
  for (unsigned i = 0; i < count; i++) {
    struct wave *wave = &waves[i];
    wave->dispatch = dispatch;
    wave->chip = chip;
    wave->index = i;
    wave->lds = lds;
    memcpy(wave->workgroup, (uint32_t[]){x, y, z}, sizeof wave->workgroup);
    start_wave(wave, count);
  }
  run_waves(waves, count);
  for (unsigned i = 0; i < count; i++) free(waves[i].scratch);
  free(lds);
  free(waves);
}

void run_grid(struct dispatch *dispatch) {
  grant_registers(dispatch);
  for (uint32_t z = 0; z < dispatch->grid[2] / dispatch->workgroup[2]; z++)
    for (uint32_t y = 0; y < dispatch->grid[1] / dispatch->workgroup[1]; y++)
      for (uint32_t x = 0; x < dispatch->grid[0] / dispatch->workgroup[0]; x++) run_workgroup(dispatch, x, y, z);
}
