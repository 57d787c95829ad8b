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
  USER_SCRATCH_SIZE
};
enum {
  ENABLE_SCRATCH = 0,
  USER_SGPR_COUNT = 1,
  ENABLE_WORKGROUP_ID = 7,
  ENABLE_WORKGROUP_INFO = 10,
  WORKITEM_IDS = 11
};

/* With architected scratch, these at the top of a wave's SGPRs are VCC, FLAT_SCRATCH and XNACK_MASK. */
enum { RESERVED_SGPRS = 6 };

void grant_registers(struct dispatch *dispatch) {
  const struct kernel_descriptor *descriptor = &dispatch->kernel.descriptor;
  const struct chip *chip = dispatch->object->chip;
  const char *name = dispatch->kernel.name;
  bool is_wave32 = dispatch->kernel.lanes == 32;
  if (is_wave32 && !chip_has(chip, WAVE32)) fail("kernel '%s': only waves of 64 lanes run on %s", name, chip->name);
  unsigned system = __builtin_popcountll(field(descriptor->resources2, ENABLE_WORKGROUP_ID, 4));
  if (chip_has(chip, USER_SGPR_ERRATUM) && is_wave32 && system &&
      field(descriptor->resources2, USER_SGPR_COUNT, 5) + system < 16)
    fail("kernel '%s': erratum user-sgprs: on %s, user and system SGPRs must be padded to 16", name, chip->name);
  if (field(descriptor->preload, 0, 7) && !chip_has(chip, KERNARG_PRELOAD))
    fail("kernel '%s': %s does not preload arguments", name, chip->name);
  unsigned vectors = (is_wave32 || chip_has(chip, ACCUMULATORS) ? 8 : 4) * (field(descriptor->resources1, 0, 6) + 1);
  dispatch->vgprs = least(vectors, 256);
  if (chip_has(chip, ACCUMULATORS)) dispatch->vgprs = 4 * (field(descriptor->resources3, 0, 6) + 1);
  if (dispatch->vgprs > vectors) fail("kernel '%s': the accumulation offset is beyond its registers", name);
  dispatch->agprs = least(vectors - dispatch->vgprs, 256);
  dispatch->sgprs = SGPR_COUNT;
  if (chip_has(chip, COUNTED_SGPRS))
    dispatch->sgprs =
        8 * (field(descriptor->resources1, 6, 4) + 1) - (chip_has(chip, ARCHITECTED_SCRATCH) ? RESERVED_SGPRS : 0);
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
    push(wave, &next, UINT64_C(0x00ea4facffffffff), 2);        /* by lane, without a limit */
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

/* The third id leaves the upper half of ttmp7 zero unless it is enabled. */
static void set_architected_ids(struct wave *wave, unsigned enabled) {
  const uint32_t *id = wave->group->id;
  wave->scalars[FIRST_TTMP + 9] = id[0];
  wave->scalars[FIRST_TTMP + 8] = with_field(wave->scalars[FIRST_TTMP + 8], 25, 5, wave->index);
  if (enabled >> 1) wave->scalars[FIRST_TTMP + 7] = id[1] | (bit(enabled, 2) ? id[2] << 16 : 0);
}

static void set_system_sgprs(struct wave *wave) {
  uint32_t resources = wave->dispatch->kernel.descriptor.resources2;
  unsigned next = field(resources, USER_SGPR_COUNT, 5), ids = field(resources, ENABLE_WORKGROUP_ID, 3);
  if (chip_has(wave->chip, ARCHITECTED_IDS))
    set_architected_ids(wave, ids);
  else
    for_each_lane (axis, ids) push(wave, &next, wave->group->id[axis], 1);
  if (bit(resources, ENABLE_WORKGROUP_INFO))
    push(wave, &next, (uint64_t)(wave->index == 0) << 31 | wave->group->wave_count, 1);
  if (bit(resources, ENABLE_SCRATCH) && !chip_has(wave->chip, ARCHITECTED_SCRATCH))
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
    if (chip_has(wave->chip, PACKED_ITEM_IDS))
      wave->vectors[0][lane] = field(packed, 0, 10 * dimensions);
    else
      for (unsigned i = 0; i < dimensions; i++) wave->vectors[i][lane] = field(packed, 10 * i, 10);
  }
}

static void start_wave(struct wave *wave) {
  const struct dispatch *dispatch = wave->dispatch;
  const struct kernel *kernel = &dispatch->kernel;
  uint32_t resources = kernel->descriptor.resources1;
  uint64_t scratch_size = dispatch->scratch_size * wave->chip->lanes;
  wave->pc = dispatch->object->load_address + kernel->address + kernel->descriptor.entry_offset;
  if (wave->pc % 256) refuse(wave, "its entry is not aligned to 256 bytes");
  wave->mode = field(resources, 12, 8) | bit(resources, 21) << MODE_DX10_CLAMP | bit(resources, 23) << MODE_IEEE |
               bit(resources, 26) << MODE_SATURATE;
  wave->scratch = allocate(scratch_size, GARBAGE);
  wave->scratch_address = SCRATCH_ADDRESS + (wave->index + 1) * align_up(scratch_size + 1, 1024);
  memset(wave->scalars, GARBAGE, sizeof wave->scalars);
  wave->scalars[SCC] = 0;
  memset(wave->vectors, GARBAGE, dispatch->vgprs * sizeof *wave->vectors);
  memset(wave->vectors[FIRST_AGPR - FIRST_VGPR], GARBAGE, dispatch->agprs * sizeof *wave->vectors);
  set_user_sgprs(wave);
  set_system_sgprs(wave);
  set_lanes(wave);
}

static void run_workgroup(struct dispatch *dispatch, struct workgroup group) {
  const struct chip *chip = &dispatch->listing->chip;
  unsigned items = dispatch->workgroup[0] * dispatch->workgroup[1] * dispatch->workgroup[2];
  group.wave_count = (items + chip->lanes - 1) / chip->lanes;
  group.waves = malloc(group.wave_count * sizeof *group.waves);
  if (!group.waves) fail("no memory for a workgroup");
  group.lds = allocate(dispatch->lds_size, GARBAGE);
  for (unsigned i = 0; i < group.wave_count; i++) {
    struct wave *wave = memset(&group.waves[i], 0, offsetof(struct wave, calls));
    wave->dispatch = dispatch;
    wave->chip = chip;
    wave->group = &group;
    wave->index = i;
    start_wave(wave);
  }
  do {
    for (unsigned i = 0; i < group.wave_count; i++) wave_run(&group.waves[i], TURN);
  } while (open_barriers(&group));
  for (unsigned i = 0; i < group.wave_count; i++) free(group.waves[i].scratch);
  free(group.fills);
  free(group.lds);
  free(group.waves);
}

void run_grid(struct dispatch *dispatch) {
  uint32_t serial = 0;
  for (uint32_t z = 0; z < dispatch->grid[2] / dispatch->workgroup[2]; z++)
    for (uint32_t y = 0; y < dispatch->grid[1] / dispatch->workgroup[1]; y++)
      for (uint32_t x = 0; x < dispatch->grid[0] / dispatch->workgroup[0]; x++)
        run_workgroup(dispatch, (struct workgroup){{x, y, z}, .serial = ++serial});
}
