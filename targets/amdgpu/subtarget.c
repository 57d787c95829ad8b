#include "targets/amdgpu/subtarget.h"

#include "targets/amdgpu/options.h"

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

bool amdgpu_is_named(const struct amdgpu_chip *chip, struct span name) { return span_is(name, chip->name); }

static const struct amdgpu_chip *find_chip(struct span name, struct failure *failure) {
  for (size_t i = 0; i < COUNT_OF(chips); i++)
    if (amdgpu_is_named(&chips[i], name)) return &chips[i];
  if (!name.length) fail(failure, FAILURE_UNSUPPORTED, "no AMDGPU chip is named; give -mcpu one of%s", chip_names);
  fail(failure, FAILURE_UNSUPPORTED, "the chip '%.*s' is not supported; these are:%s", SPAN_ARGUMENTS(name),
       chip_names);
}

void amdgpu_set_wave_size(struct amdgpu_chip *chip, unsigned lanes) {
  unsigned before = chip->wave_size;
  chip->wave_size = (uint8_t)lanes;
  chip->vgpr_file = (uint16_t)(chip->vgpr_file * before / lanes);
  chip->vgpr_granule = (uint8_t)(chip->vgpr_granule * before / lanes);
  chip->max_scratch = chip->max_scratch * before / lanes;
}

/* Features */

#define SPACE(NAME) (1 << AMDGPU_SPACE_##NAME)
enum {
  GLOBAL_SPACES = SPACE(FLAT) | SPACE(GLOBAL) | SPACE(CONSTANT) | SPACE(CONSTANT_32),
  PRIVATE_SPACES = SPACE(FLAT) | SPACE(PRIVATE)
};

/* What the features of a function have said so far. */
struct choices {
  struct amdgpu_subtarget gpu;
  const struct amdgpu_chip *row;
  bool aligns_all, aligns_global, aligns_private;
};

/* Those that change how code is called or how it waits, in ways that are not implemented. */
static bool is_refused(const struct amdgpu_chip *chip, struct span name, bool is_on) {
  if (span_is(name, "wavefrontsize32")) return is_on && !chip->has_wave32;
  if (span_is(name, "enable-flat-scratch")) return is_on && !chip->has_flat_scratch;
  if (span_is(name, "architected-flat-scratch")) return is_on != chip->has_flat_scratch;
  if (span_is(name, "architected-sgprs")) return is_on != chip->has_architected_ids;
  if (span_is(name, "packed-tid")) return is_on != chip->has_packed_ids;
  return is_on && (span_is(name, "tgsplit") || span_is(name, "precise-memory") || span_is(name, "wavefrontsize16"));
}

/* Any other only says what the chip has, or tunes LLVM; ir/meanings.def lists them all. */
static void apply_feature(struct choices *choices, struct span name, bool is_on) {
  struct amdgpu_subtarget *gpu = &choices->gpu;
  struct amdgpu_chip *chip = &gpu->chip;
  const struct amdgpu_chip *row = choices->row;
  if (span_is(name, "xnack") && row->has_xnack) gpu->xnack = is_on ? AMDGPU_ON : AMDGPU_OFF;
  if (span_is(name, "sramecc") && row->has_sramecc) gpu->sramecc = is_on ? AMDGPU_ON : AMDGPU_OFF;
  if (span_is(name, "cumode") && row->has_workgroup_processors) gpu->is_cu_mode = is_on;
  if (span_is(name, "wavefrontsize32") && is_on) amdgpu_set_wave_size(chip, 32);
  if (span_is(name, "wavefrontsize64")) amdgpu_set_wave_size(chip, is_on ? 64 : row->wave_size);
  if (span_is(name, "trap-handler")) gpu->has_trap_handler = is_on;
  if (span_is(name, "unaligned-access-mode")) choices->aligns_all = !is_on;
  if (span_is(name, "unaligned-buffer-access")) choices->aligns_global = !is_on;
  if (span_is(name, "unaligned-scratch-access")) choices->aligns_private = !is_on;
  if (span_is(name, "packed-fp32-ops")) chip->has_packed_f32 = is_on && row->has_packed_f32;
  if (span_is(name, "salu-float")) chip->has_scalar_floats = is_on && row->has_scalar_floats;
  if (span_is(name, "vopd")) chip->has_dual_issue = is_on && row->has_dual_issue;
  if (span_is(name, "kernarg-preload")) chip->has_argument_preload = is_on && row->has_argument_preload;
}

static void apply_features(struct choices *choices, struct span features, struct failure *failure) {
  while (features.length) {
    struct span whole = span_split(&features, ','), name = whole;
    bool is_on = span_take(&name, "+") || !span_take(&name, "-");
    if (is_refused(choices->row, name, is_on))
      fail(failure, FAILURE_UNSUPPORTED, "the feature '%.*s' is not supported on %s", SPAN_ARGUMENTS(whole),
           choices->row->name);
    apply_feature(choices, name, is_on);
  }
}

/* The rest of a target ID, such as "sramecc+:xnack-". */
static void apply_target_id(struct choices *choices, struct span settings, struct failure *failure) {
  while (settings.data) {
    struct span setting = span_split(&settings, ':'), sign = setting;
    bool is_known = (choices->row->has_xnack && span_take(&sign, "xnack")) ||
                    (choices->row->has_sramecc && span_take(&sign, "sramecc"));
    if (!is_known || (!span_is(sign, "+") && !span_is(sign, "-")))
      fail(failure, FAILURE_UNSUPPORTED, "'%.*s' is not a setting of %s, which has %s", SPAN_ARGUMENTS(setting),
           choices->row->name, choices->row->has_xnack ? "sramecc and xnack, each followed by + or -" : "none");
    apply_feature(choices, (struct span){setting.data, setting.length - 1}, span_is(sign, "+"));
  }
}

static uint8_t code_object_version(const struct options *options, const struct amdgpu_chip *chip,
                                   struct failure *failure) {
  uint32_t asked = amdgpu_options_of(options)->code_object_version, version = asked ? asked : 6;
  if (version != 5 && version != 6)
    fail(failure, FAILURE_UNSUPPORTED, "code object version %u is not supported; 5 and 6 are", version);
  if (version < 6 && chip->generic_version)
    fail(failure, FAILURE_UNSUPPORTED, "%s needs code object version 6", chip->name);
  return (uint8_t)version;
}

struct amdgpu_subtarget amdgpu_subtarget_for(const struct options *options, struct span cpu, struct span features,
                                             struct failure *failure) {
  struct span settings = span_of(*options->cpu ? options->cpu : options->module_cpu);
  const struct amdgpu_chip *chip = find_chip(span_split(&settings, ':'), failure);
  if (cpu.length && !span_is(span_split(&(struct span){cpu.data, cpu.length}, ':'), chip->name))
    fail(failure, FAILURE_UNSUPPORTED, "a function is for the chip '%.*s', but the object is for %s",
         SPAN_ARGUMENTS(cpu), chip->name);
  struct choices choices = {.row = chip,
                            .gpu = {.chip = *chip,
                                    .xnack = chip->has_xnack ? AMDGPU_ANY : 0,
                                    .sramecc = chip->has_sramecc ? AMDGPU_ANY : 0,
                                    .code_object_version = code_object_version(options, chip, failure),
                                    .is_cu_mode = !chip->has_workgroup_processors,
                                    .has_trap_handler = true}};
  apply_target_id(&choices, settings, failure);
  apply_features(&choices, span_of(options->features), failure);
  apply_features(&choices, features, failure);
  choices.gpu.aligned_spaces = (choices.aligns_all || choices.aligns_global ? GLOBAL_SPACES : 0) |
                               (choices.aligns_all || choices.aligns_private ? PRIVATE_SPACES : 0);
  return choices.gpu;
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
