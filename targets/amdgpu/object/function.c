#include "targets/amdgpu/object/function.h"

#include <ctype.h>

#include "base/search.h"
#include "targets/amdgpu/object/kernel.h"
#include "targets/amdgpu/object/lds.h"
#include "targets/amdgpu/options.h"

enum { HIDDEN_ARGUMENT_BYTES = 256 };

/* A bit for each input that the attributes disown, then for the workitem ids y and z. */
enum { NO_WORKITEM_Y = 1 << AMDGPU_INPUT_COUNT, NO_WORKITEM_Z = NO_WORKITEM_Y << 1 };

static unsigned disowned_inputs(const struct ir_attribute_set *attributes) {
  static const struct span names[] = {{"dispatch-ptr", 12},   {"queue-ptr", 9},       {"implicitarg-ptr", 15},
                                      {"dispatch-id", 11},    {"workgroup-id-x", 14}, {"workgroup-id-y", 14},
                                      {"workgroup-id-z", 14}, {"lds-kernel-id", 13},  {"workitem-id-x", 13},
                                      {"workitem-id-y", 13},  {"workitem-id-z", 13}};
  unsigned disowned = 0;
  for (uint32_t i = 0; i < attributes->string_count; i++) {
    struct span key = attributes->strings[i].key;
    if (!span_take(&key, "amdgpu-no-")) continue;
    for (unsigned j = 0; j < COUNT_OF(names); j++)
      if (span_equal(key, names[j])) disowned |= 1U << j;
  }
  return disowned;
}

unsigned amdgpu_inputs_of(const struct function *function, const struct ir_attribute_set *attributes) {
  unsigned wanted = ~disowned_inputs(attributes);
  if (wanted & (NO_WORKITEM_Y | NO_WORKITEM_Z)) wanted |= 1U << AMDGPU_WORKITEM_IDS;
  if (amdgpu_has_lds_tables(function)) wanted |= 1U << AMDGPU_KERNEL_ID;
  return wanted & ((1U << AMDGPU_INPUT_COUNT) - 1);
}

uint32_t amdgpu_attribute_number(const struct ir_attribute_set *attributes, struct span key, unsigned index,
                                 uint32_t otherwise) {
  struct span rest = ir_string_attribute(attributes, key), text = span_split(&rest, ',');
  while (index--) text = span_split(&rest, ',');
  uint64_t number = 0, base = span_take(&text, "0x") ? 16 : 10;
  for (size_t i = 0; i < text.length; i++) {
    uint8_t letter = (uint8_t)text.data[i];
    if (!(base == 16 ? isxdigit(letter) : isdigit(letter))) return otherwise;
    number = min_u64(base * number + (letter & 15U) + (letter > '9' ? 9 : 0), UINT32_MAX);
  }
  return text.length ? (uint32_t)number : otherwise;
}

/* Two bits of the mode register: whether denormal inputs, and results, are kept. */
static unsigned denormal_bits(struct span mode) {
  struct span results = span_split(&mode, ','), inputs = mode.length ? mode : results;
  return (span_starts_with(inputs, SPAN("p")) ? 0 : 1) | (span_starts_with(results, SPAN("p")) ? 0 : 2);
}

/* The attribute, or else the flag's choice, or else NULL data. */
static struct span denormal_mode(const struct ir_attribute_set *attributes, struct span key, unsigned choice) {
  struct span mode = ir_string_attribute(attributes, key), modes = SPAN(DENORMAL_MODES);
  if (mode.data) return mode;
  while (choice--) mode = span_split(&modes, '|');
  return mode;
}

static void read_modes(const struct function *function, struct amdgpu_function *state) {
  const struct ir_attribute_set *attributes = function->global->attributes->function;
  const struct amdgpu_options *options = amdgpu_options_of(function->options);
  struct span all = denormal_mode(attributes, SPAN("denormal-fp-math"), options->denormals);
  struct span singles = denormal_mode(attributes, SPAN("denormal-fp-math-f32"), options->single_denormals);
  state->denormal_mode = (uint8_t)(denormal_bits(singles.data ? singles : all) | denormal_bits(all) << 2);
  state->flushes_f32 = !(state->denormal_mode & 2);
  state->has_dynamic_f32_mode = span_find(singles.data ? singles : all, "dynamic");
  state->is_ieee = !span_is(ir_string_attribute(attributes, SPAN("amdgpu-ieee")), "false");
  state->has_dx10_clamp = !span_is(ir_string_attribute(attributes, SPAN("amdgpu-dx10-clamp")), "false");
}

uint32_t amdgpu_register_room(const struct amdgpu_chip *chip, uint32_t workgroup, bool is_cu_mode, uint32_t waves) {
  uint32_t lanes = chip->wave_size * (chip->has_workgroup_processors && is_cu_mode ? 2U : 4U);
  waves = max_u32((workgroup + lanes - 1) / lanes, max_u32(waves, 1));
  return chip->vgpr_file / min_u32(waves, chip->max_waves) / chip->vgpr_granule * chip->vgpr_granule;
}

/* A whole workgroup must fit, and so must as many waves as the function asks for. */
static void limit_registers(const struct function *function, struct amdgpu_function *state) {
  const struct amdgpu_subtarget *gpu = amdgpu_subtarget_of(function);
  const struct amdgpu_chip *chip = &gpu->chip;
  const struct ir_attribute_set *attributes = function->global->attributes->function;
  uint32_t limit = amdgpu_register_room(chip, state->max_workgroup, gpu->is_cu_mode,
                                        amdgpu_attribute_number(attributes, SPAN("amdgpu-waves-per-eu"), 0, 1));
  uint32_t asked = amdgpu_attribute_number(attributes, SPAN("amdgpu-num-vgpr"), 0, 0);
  if (asked) limit = min_u32(limit, asked);
  state->vgpr_limit = max_u32(min_u32(limit, 256), AMDGPU_FEWEST_VGPRS);
  state->agpr_limit = chip->has_accumulators && limit > 256 ? limit - 256 : 0;
}

static void read_workgroup(const struct function *function, struct amdgpu_function *state) {
  const struct ir_metadata_table *table = &function->body->metadata;
  struct ir_node sizes = ir_metadata_node(
      table, ir_attachment(function->body->attachments, SPAN("reqd_work_group_size")), function->arena);
  for (unsigned i = 0; sizes.count == 3 && i < 3; i++)
    state->required_workgroup[i] = (uint32_t)ir_node_bits(ir_node_element(table, sizes, i, function->arena), 0);
  unsigned disowned = disowned_inputs(function->global->attributes->function);
  bool has_y = !(disowned & NO_WORKITEM_Y) && state->required_workgroup[1] != 1;
  bool has_z = !(disowned & NO_WORKITEM_Z) && state->required_workgroup[2] != 1;
  state->dimensions = has_z ? 3 : has_y ? 2 : 1;
}

bool amdgpu_is_hidden_argument(const struct ir_global *kernel, uint32_t index) {
  return ir_string_attribute(ir_parameter_attributes(kernel->attributes, index), SPAN("amdgpu-hidden-argument")).data;
}

static void lay_out_arguments(const struct function *function, struct amdgpu_function *state) {
  const struct ir_global *kernel = function->global;
  uint64_t end = 0, explicit_end = 0;
  state->argument_alignment = 4;
  state->arguments = arena_raw(function->arena, struct amdgpu_argument, kernel->type->count);
  for (uint32_t i = 0; i < kernel->type->count; i++) {
    const struct ir_attribute_set *attributes = ir_parameter_attributes(kernel->attributes, i);
    const struct ir_type *type = amdgpu_argument_type(kernel, i);
    uint64_t alignment =
        ir_has(attributes, IR_ATTRIBUTE_BYREF) && attributes->alignment ? attributes->alignment : type->alignment;
    bool is_hidden = amdgpu_is_hidden_argument(kernel, i);
    uint64_t offset = align_up(end, is_hidden && end == explicit_end ? 8 : max_u64(alignment, 1));
    end = offset + type->size;
    if (!is_hidden) explicit_end = end;
    if (!type->sized || end > INT32_MAX || end < offset)
      dag_fail(function, FAILURE_UNSUPPORTED, "the kernel's arguments are too large");
    state->arguments[i] = (struct amdgpu_argument){(uint32_t)offset, (uint32_t)type->size, (uint32_t)alignment};
    state->argument_alignment = max_u32(state->argument_alignment, (uint32_t)alignment);
  }
  const struct ir_attribute_set *attributes = kernel->attributes->function;
  uint32_t hidden = amdgpu_attribute_number(attributes, SPAN("amdgpu-implicitarg-num-bytes"), 0, HIDDEN_ARGUMENT_BYTES);
  if (disowned_inputs(attributes) >> AMDGPU_ARGUMENT_POINTER & 1 && end == explicit_end) hidden = 0;
  state->hidden_offset = (uint32_t)align_up(explicit_end, 8);
  state->has_hidden_arguments = hidden;
  state->argument_bytes = (uint32_t)align_up(max_u64(hidden ? state->hidden_offset + (uint64_t)hidden : 0, end), 4);
  if (hidden) state->argument_alignment = max_u32(state->argument_alignment, 8);
}

struct amdgpu_function *amdgpu_function_of(struct function *function) {
  if (function->target_state) return function->target_state;
  struct amdgpu_function *state = function->target_state = arena_new(function->arena, struct amdgpu_function, 1);
  const struct ir_attribute_set *attributes = function->global->attributes->function;
  state->is_kernel = amdgpu_is_kernel(function->global);
  state->dimensions = 3;
  state->max_workgroup = amdgpu_attribute_number(attributes, SPAN("amdgpu-flat-work-group-size"), 1, 0);
  if (!state->max_workgroup || state->max_workgroup > AMDGPU_LARGEST_WORKGROUP)
    state->max_workgroup = AMDGPU_LARGEST_WORKGROUP;
  limit_registers(function, state);
  read_modes(function, state);
  if (!state->is_kernel) return state;
  read_workgroup(function, state);
  lay_out_arguments(function, state);
  amdgpu_bind_lds(function, state);
  return state;
}
