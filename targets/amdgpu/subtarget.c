#include "targets/amdgpu/subtarget.h"

/* A row repeats the fields of its generation that it changes. */
#pragma GCC diagnostic ignored "-Woverride-init"

static const struct amdgpu_chip chips[] = {
#define CHIP(chip_name, machine, ...) {.name = chip_name, .elf_machine = machine, __VA_ARGS__},
#include "targets/amdgpu/chips.def"
#undef CHIP
};

static const char chip_names[] =
#define CHIP(name, ...) " " name
#include "targets/amdgpu/chips.def"
#undef CHIP
    ;

static const struct amdgpu_chip *find_chip(struct span name, struct failure *failure) {
  for (size_t i = 0; i < COUNT_OF(chips); i++)
    if (span_is(name, chips[i].name)) return &chips[i];
  if (!name.length) fail(failure, FAILURE_UNSUPPORTED, "no AMDGPU chip is named; give -mcpu one of%s", chip_names);
  fail(failure, FAILURE_UNSUPPORTED, "the chip '%.*s' is not supported; these are:%s", SPAN_ARGUMENTS(name),
       chip_names);
}

/* Most features only repeat what the chip has. */
static void apply_features(struct amdgpu_subtarget *gpu, struct span features, struct failure *failure) {
  const struct amdgpu_chip *chip = &gpu->chip;
  while (features.length) {
    struct span whole = span_split(&features, ','), name = whole;
    bool is_on = span_take(&name, "+") || !span_take(&name, "-");
    if (span_is(name, "xnack") && chip->has_xnack) gpu->xnack = is_on ? AMDGPU_ON : AMDGPU_OFF;
    if (span_is(name, "sramecc") && chip->has_sramecc) gpu->sramecc = is_on ? AMDGPU_ON : AMDGPU_OFF;
    if (span_is(name, "cumode") && chip->has_workgroup_processors) gpu->is_cu_mode = is_on;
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
                                 .is_cu_mode = !chip->has_workgroup_processors};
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
