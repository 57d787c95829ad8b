#include "targets/amdgpu/object/directives.h"

enum presence {
  ALWAYS,
  BUFFER_SCRATCH,
  FLAT_SCRATCH,
  CDNA,
  RDNA,
  IEEE_MODE,
  SHARED_VGPRS,
  SHORT_PREFETCH,
  NO_IEEE_MODE
};
enum { RESOURCES_3 = 44, RESOURCES_1 = 48, RESOURCES_2 = 52, PROPERTIES = 56 };

/* From AMDGPUUsage, "Kernel Descriptor" and "AMDHSA Kernel Assembler Directives". */
static const struct field {
  const char *name;
  uint8_t offset, bit, width, presence, otherwise;
  uint8_t user_sgprs; /* for each unit of its value */
} fields[] = {{"group_segment_fixed_size", 0, 0, 32, ALWAYS, 0, 0},
              {"private_segment_fixed_size", 4, 0, 32, ALWAYS, 0, 0},
              {"kernarg_size", 8, 0, 32, ALWAYS, 0, 0},
              {"user_sgpr_count", RESOURCES_2, 1, 5, ALWAYS, 0, 0},
              {"user_sgpr_private_segment_buffer", PROPERTIES, 0, 1, BUFFER_SCRATCH, 0, 4},
              {"user_sgpr_dispatch_ptr", PROPERTIES, 1, 1, ALWAYS, 0, 2},
              {"user_sgpr_queue_ptr", PROPERTIES, 2, 1, ALWAYS, 0, 2},
              {"user_sgpr_kernarg_segment_ptr", PROPERTIES, 3, 1, ALWAYS, 0, 2},
              {"user_sgpr_dispatch_id", PROPERTIES, 4, 1, ALWAYS, 0, 2},
              {"user_sgpr_flat_scratch_init", PROPERTIES, 5, 1, BUFFER_SCRATCH, 0, 2},
              {"user_sgpr_private_segment_size", PROPERTIES, 6, 1, ALWAYS, 0, 1},
              {"user_sgpr_kernarg_preload_length", PROPERTIES, 16, 7, CDNA, 0, 1},
              {"user_sgpr_kernarg_preload_offset", PROPERTIES, 23, 9, CDNA, 0, 0},
              {"wavefront_size32", PROPERTIES, 10, 1, RDNA, 0, 0},
              {"uses_dynamic_stack", PROPERTIES, 11, 1, ALWAYS, 0, 0},
              {"system_sgpr_private_segment_wavefront_offset", RESOURCES_2, 0, 1, BUFFER_SCRATCH, 0, 0},
              {"enable_private_segment", RESOURCES_2, 0, 1, FLAT_SCRATCH, 0, 0},
              {"system_sgpr_workgroup_id_x", RESOURCES_2, 7, 1, ALWAYS, 1, 0},
              {"system_sgpr_workgroup_id_y", RESOURCES_2, 8, 1, ALWAYS, 0, 0},
              {"system_sgpr_workgroup_id_z", RESOURCES_2, 9, 1, ALWAYS, 0, 0},
              {"system_sgpr_workgroup_info", RESOURCES_2, 10, 1, ALWAYS, 0, 0},
              {"system_vgpr_workitem_id", RESOURCES_2, 11, 2, ALWAYS, 0, 0},
              {"float_round_mode_32", RESOURCES_1, 12, 2, ALWAYS, 0, 0},
              {"float_round_mode_16_64", RESOURCES_1, 14, 2, ALWAYS, 0, 0},
              {"float_denorm_mode_32", RESOURCES_1, 16, 2, ALWAYS, 0, 0},
              {"float_denorm_mode_16_64", RESOURCES_1, 18, 2, ALWAYS, 3, 0},
              {"dx10_clamp", RESOURCES_1, 21, 1, IEEE_MODE, 1, 0},
              {"ieee_mode", RESOURCES_1, 23, 1, IEEE_MODE, 1, 0},
              {"fp16_overflow", RESOURCES_1, 26, 1, ALWAYS, 0, 0},
              {"tg_split", RESOURCES_3, 16, 1, CDNA, 0, 0},
              {"workgroup_processor_mode", RESOURCES_1, 29, 1, RDNA, 0, 0},
              {"memory_ordered", RESOURCES_1, 30, 1, RDNA, 1, 0},
              {"forward_progress", RESOURCES_1, 31, 1, RDNA, 1, 0},
              {"shared_vgpr_count", RESOURCES_3, 0, 4, SHARED_VGPRS, 0, 0},
              {"inst_pref_size", RESOURCES_3, 4, 6, SHORT_PREFETCH, 0, 0},
              {"inst_pref_size", RESOURCES_3, 4, 8, NO_IEEE_MODE, 0, 0},
              {"round_robin_scheduling", RESOURCES_1, 21, 1, NO_IEEE_MODE, 0, 0},
              {"exception_fp_ieee_invalid_op", RESOURCES_2, 24, 1, ALWAYS, 0, 0},
              {"exception_fp_denorm_src", RESOURCES_2, 25, 1, ALWAYS, 0, 0},
              {"exception_fp_ieee_div_zero", RESOURCES_2, 26, 1, ALWAYS, 0, 0},
              {"exception_fp_ieee_overflow", RESOURCES_2, 27, 1, ALWAYS, 0, 0},
              {"exception_fp_ieee_underflow", RESOURCES_2, 28, 1, ALWAYS, 0, 0},
              {"exception_fp_ieee_inexact", RESOURCES_2, 29, 1, ALWAYS, 0, 0},
              {"exception_int_div_zero", RESOURCES_2, 30, 1, ALWAYS, 0, 0}};

static bool is_present(const struct amdgpu_chip *chip, const struct field *field) {
  switch (field->presence) {
  case BUFFER_SCRATCH: return !chip->has_flat_scratch;
  case FLAT_SCRATCH: return chip->has_flat_scratch;
  case CDNA: return chip->has_accumulators;
  case RDNA: return chip->has_workgroup_processors;
  case IEEE_MODE: return chip->has_ieee_mode;
  case SHARED_VGPRS: return chip->has_workgroup_processors && chip->has_ieee_mode;
  case SHORT_PREFETCH: return chip->encodings == AMDGPU_GFX11_ENCODINGS;
  case NO_IEEE_MODE: return !chip->has_ieee_mode;
  default: return true;
  }
}

static uint32_t value_of(const uint8_t *descriptor, const struct field *field) {
  return (uint32_t)(load_integer(descriptor + field->offset, 4, false) >> field->bit & low_mask(field->width));
}

static void set_field(uint8_t *descriptor, const struct field *field, uint64_t value) {
  uint64_t others = load_integer(descriptor + field->offset, 4, false) & ~(low_mask(field->width) << field->bit);
  store_integer(descriptor + field->offset, others | value << field->bit, 4, false);
}

void amdgpu_print_descriptor(struct buffer *text, const struct amdgpu_chip *chip, const struct amdgpu_usage *usage,
                             const uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]) {
  buffer_print(text, "\t\t.amdhsa_next_free_vgpr %u\n", amdgpu_total_vgprs(usage));
  buffer_print(text, "\t\t.amdhsa_next_free_sgpr %u\n", usage->sgprs - chip->extra_sgprs);
  if (chip->has_accumulators)
    buffer_print(text, "\t\t.amdhsa_accum_offset %u\n", (uint32_t)align_up(max_u32(usage->vgprs, 1), 4));
  for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
    if (is_present(chip, field)) buffer_print(text, "\t\t.amdhsa_%s %u\n", field->name, value_of(descriptor, field));
}

/* Reading */

/* The lines that are no field, but go into the counts of registers. */
enum {
  NEXT_VGPR,
  NEXT_SGPR,
  ACCUMULATOR_OFFSET,
  RESERVES_VCC,
  RESERVES_FLAT_SCRATCH,
  RESERVES_XNACK,
  COUNTS,
  UNSTATED = -1
};

struct reading {
  struct assembler *text;
  const struct amdgpu_subtarget *gpu;
  const struct amdgpu_usage *named;
  uint8_t *descriptor;
  int64_t counts[COUNTS];
};

/* NULL if the chip lacks it. */
static const struct field *find_field(const struct amdgpu_chip *chip, struct span name) {
  for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
    if (span_is(name, field->name) && is_present(chip, field)) return field;
  return NULL;
}

static uint32_t take_value(const struct reading *reading, uint64_t highest) {
  struct assembler *text = reading->text;
  int64_t value = asm_take(text, ".amdgcn.next_free_vgpr")   ? amdgpu_total_vgprs(reading->named)
                  : asm_take(text, ".amdgcn.next_free_sgpr") ? reading->named->sgprs
                                                             : asm_number(text);
  if ((uint64_t)value > highest) asm_fail(text, "a number is out of range");
  if (asm_peek(text)) asm_fail(text, "unexpected text at the end");
  return (uint32_t)value;
}

/* Its value, which the piece's text gets as a plain number. */
static uint32_t take_line(struct reading *reading, struct span name, uint64_t highest) {
  uint32_t value = take_value(reading, highest);
  if (reading->text->has_text)
    buffer_print(&reading->text->piece->text, "\t\t.amdhsa_%.*s %u\n", SPAN_ARGUMENTS(name), value);
  return value;
}

static void read_line(struct reading *reading, struct span name) {
  static const char *const counts[COUNTS] = {"next_free_vgpr", "next_free_sgpr",       "accum_offset",
                                             "reserve_vcc",    "reserve_flat_scratch", "reserve_xnack_mask"};
  const struct amdgpu_chip *chip = &reading->gpu->chip;
  const uint32_t highest[COUNTS] = {chip->has_accumulators ? 512 : 256, chip->sgprs, 256, 1, 1, 1};
  if (!span_take(&name, ".amdhsa_")) asm_fail(reading->text, "expected an .amdhsa_ directive or .end_amdhsa_kernel");
  for (unsigned i = 0; i < COUNTS; i++) {
    if (!span_is(name, counts[i])) continue;
    reading->counts[i] = take_line(reading, name, highest[i]);
    return;
  }
  const struct field *field = find_field(chip, name);
  if (!field) asm_fail(reading->text, "this chip's descriptor has no such field");
  set_field(reading->descriptor, field, take_line(reading, name, low_mask(field->width)));
}

static void count_user_sgprs(const struct reading *reading) {
  const struct amdgpu_chip *chip = &reading->gpu->chip;
  const struct field *total = find_field(chip, SPAN("user_sgpr_count"));
  uint32_t needed = 0, stated = value_of(reading->descriptor, total);
  for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
    if (is_present(chip, field)) needed += field->user_sgprs * value_of(reading->descriptor, field);
  if (needed > AMDGPU_USER_SGPRS || (stated && stated < needed))
    asm_fail(reading->text, "too many user SGPRs are enabled");
  set_field(reading->descriptor, total, max_u32(stated, needed));
}

/* VCC, the XNACK mask and the flat scratch pair lie after a wave's other SGPRs, in that order. */
static uint32_t reserved_sgprs(const struct reading *reading) {
  const int64_t *counts = reading->counts;
  if (counts[RESERVES_FLAT_SCRATCH] || reading->gpu->chip.has_flat_scratch) return 6;
  return counts[RESERVES_XNACK] ? 4 : counts[RESERVES_VCC] ? 2 : 0;
}

static void count_registers(const struct reading *reading) {
  struct amdgpu_chip chip = reading->gpu->chip;
  const int64_t *counts = reading->counts;
  if (counts[NEXT_VGPR] == UNSTATED || counts[NEXT_SGPR] == UNSTATED)
    asm_fail(reading->text, ".amdhsa_next_free_vgpr and .amdhsa_next_free_sgpr are required");
  uint32_t vgprs = (uint32_t)counts[NEXT_VGPR], offset = (uint32_t)counts[ACCUMULATOR_OFFSET];
  if (chip.has_accumulators && (!offset || offset % 4 || offset > align_up(max_u32(vgprs, 1), 4)))
    asm_fail(reading->text, ".amdhsa_accum_offset must be a multiple of 4, within the VGPRs");
  struct amdgpu_usage usage = {.sgprs = max_u32((uint32_t)counts[NEXT_SGPR] + reserved_sgprs(reading), 1),
                               .vgprs = vgprs};
  if (chip.has_accumulators && offset < vgprs)
    usage = (struct amdgpu_usage){usage.sgprs, offset, .agprs = vgprs - offset};
  amdgpu_set_wave_size(&chip, amdgpu_descriptor_wave_size(reading->descriptor));
  amdgpu_complete_descriptor(&chip, &usage, reading->descriptor);
}

void amdgpu_read_descriptor(struct assembler *assembler, const struct amdgpu_subtarget *gpu,
                            const struct amdgpu_usage *named, uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]) {
  const struct amdgpu_chip *chip = &gpu->chip;
  struct reading reading = {assembler, gpu, named, descriptor, {UNSTATED, UNSTATED, 0, 1, 1, amdgpu_may_replay(gpu)}};
  memset(descriptor, 0, AMDGPU_DESCRIPTOR_BYTES);
  for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
    if (is_present(chip, field)) set_field(descriptor, field, field->otherwise);
  if (chip->has_workgroup_processors) {
    set_field(descriptor, find_field(chip, SPAN("wavefront_size32")), chip->wave_size == 32);
    set_field(descriptor, find_field(chip, SPAN("workgroup_processor_mode")), !gpu->is_cu_mode);
  }
  for (;;) {
    if (!assembler->following->length) asm_fail(assembler, "expected .end_amdhsa_kernel");
    assembler->statement = assembler->rest = asm_next_statement(assembler, assembler->following);
    if (!asm_peek(assembler)) continue;
    struct span name = asm_take_name(assembler);
    if (span_is(name, ".end_amdhsa_kernel")) break;
    read_line(&reading, name);
  }
  count_user_sgprs(&reading);
  count_registers(&reading);
}
