#include "targets/amdgpu/subtarget.h"

#define GFX9                                                                                                \
  .wave_size = 64, .constant_bus = 1, .has_sdwa = true, .has_even_tuples = true, .has_xnack = true,         \
  .has_sramecc = true, .sgprs = 102, .extra_sgprs = 6, .max_waves = 8, .vgpr_granule = 8, .vgpr_file = 512, \
  .max_scratch = 131056, .has_accumulators = true

static const struct amdgpu_chip chips[AMDGPU_CHIP_COUNT] = {
    {.name = "gfx90a", .id = AMDGPU_GFX90A, .elf_machine = 0x3f, GFX9, .flushes_atomic_sums = true},
    {.name = "gfx942",
     .id = AMDGPU_GFX942,
     .elf_machine = 0x4c,
     GFX9,
     .has_flat_scratch = true,
     .has_fine_grained_atomics = true,
     .has_forwarding_hazards = true},
    {.name = "gfx1100",
     .id = AMDGPU_GFX1100,
     .elf_machine = 0x41,
     .wave_size = 32,
     .is_gfx11 = true,
     .constant_bus = 2,
     .has_long_literals = true,
     .has_flat_scratch = true,
     .sgprs = 106,
     .extra_sgprs = 2,
     .max_waves = 16,
     .vgpr_granule = 24,
     .vgpr_file = 1536,
     .max_scratch = 262136}};

static const struct amdgpu_chip *find_chip(struct span name, struct failure *failure) {
  for (size_t i = 0; i < COUNT_OF(chips); i++)
    if (span_is(name, chips[i].name)) return &chips[i];
  if (!name.length) fail(failure, FAILURE_UNSUPPORTED, "no AMDGPU chip is named; use -mcpu=gfx90a, gfx942 or gfx1100");
  fail(failure, FAILURE_UNSUPPORTED, "the chip '%.*s' is not supported; gfx90a, gfx942 and gfx1100 are",
       SPAN_ARGUMENTS(name));
}

/* Most features only repeat what the chip has. */
static void apply_features(struct amdgpu_subtarget *gpu, struct span features, struct failure *failure) {
  const struct amdgpu_chip *chip = &gpu->chip;
  while (features.length) {
    struct span whole = span_split(&features, ','), name = whole;
    bool is_on = span_take(&name, "+") || !span_take(&name, "-");
    if (span_is(name, "xnack") && chip->has_xnack) gpu->xnack = is_on ? AMDGPU_ON : AMDGPU_OFF;
    if (span_is(name, "sramecc") && chip->has_sramecc) gpu->sramecc = is_on ? AMDGPU_ON : AMDGPU_OFF;
    if (span_is(name, "cumode") && chip->is_gfx11) gpu->is_cu_mode = is_on;
    if (is_on && (span_is(name, chip->wave_size == 64 ? "wavefrontsize32" : "wavefrontsize64") ||
                  span_is(name, "tgsplit") || span_is(name, "precise-memory")))
      fail(failure, FAILURE_UNSUPPORTED, "the feature '%.*s' is not supported on %s", SPAN_ARGUMENTS(whole),
           chip->name);
  }
}

struct amdgpu_subtarget amdgpu_subtarget_for(const struct options *options, struct span cpu, struct span features,
                                             struct failure *failure) {
  const struct amdgpu_chip *chip = find_chip(span_of(*options->cpu ? options->cpu : options->module_cpu), failure);
  if (cpu.length && !span_is(cpu, chip->name))
    fail(failure, FAILURE_UNSUPPORTED, "a function is for the chip '%.*s', but the object is for %s",
         SPAN_ARGUMENTS(cpu), chip->name);
  struct amdgpu_subtarget gpu = {.chip = *chip,
                                 .xnack = chip->has_xnack ? AMDGPU_ANY : 0,
                                 .sramecc = chip->has_sramecc ? AMDGPU_ANY : 0,
                                 .code_object_version = options->code_object_version ? options->code_object_version : 6,
                                 .is_cu_mode = !chip->is_gfx11};
  if (gpu.code_object_version != 5 && gpu.code_object_version != 6)
    fail(failure, FAILURE_UNSUPPORTED, "code object version %u is not supported; 5 and 6 are", gpu.code_object_version);
  apply_features(&gpu, span_of(options->features), failure);
  apply_features(&gpu, features, failure);
  return gpu;
}

struct amdgpu_subtarget amdgpu_module_subtarget(const struct options *options, struct failure *failure) {
  return amdgpu_subtarget_for(options, SPAN(""), span_of(options->module_features), failure);
}

const char *amdgpu_target_id(const struct amdgpu_subtarget *gpu, struct arena *arena) {
  struct buffer text = {.arena = arena};
  buffer_print(&text, "amdgcn-amd-amdhsa--%s", gpu->chip.name);
  if (gpu->sramecc > AMDGPU_ANY) buffer_print(&text, ":sramecc%c", gpu->sramecc == AMDGPU_ON ? '+' : '-');
  if (gpu->xnack > AMDGPU_ANY) buffer_print(&text, ":xnack%c", gpu->xnack == AMDGPU_ON ? '+' : '-');
  return (const char *)text.data;
}
