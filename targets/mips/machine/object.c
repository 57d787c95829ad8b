#include "targets/mips/machine/object.h"

#include <stdlib.h>

#include "targets/mips/options.h"

#define FLAG_32_BIT_MODE 0x100U
#define FLAG_O32 0x1000U
#define FLAG_ARCH_32R6 0x90000000U
#define FLAG_ARCH_64R6 0xa0000000U
#define FLAG_OCTEON 0x8b0000U
#define SECTION_ABI_FLAGS 0x7000002aU

struct mips_subtarget mips_module_subtarget(const struct options *options, struct failure *failure) {
  return mips_subtarget_for(options, span_of(options->module_cpu), span_of(options->module_features), failure);
}

static uint32_t header_flags(const struct mips_subtarget *cpu) {
  static const uint32_t levels[] = {[2] = EF_MIPS_ARCH_2, EF_MIPS_ARCH_3, EF_MIPS_ARCH_4, EF_MIPS_ARCH_5};
  static const uint32_t architectures[3][2] = {
      {EF_MIPS_ARCH_32, EF_MIPS_ARCH_64}, {EF_MIPS_ARCH_32R2, EF_MIPS_ARCH_64R2}, {FLAG_ARCH_32R6, FLAG_ARCH_64R6}};
  uint32_t flags = EF_MIPS_NOREORDER;
  flags |=
      cpu->level ? levels[cpu->level] : architectures[(cpu->release >= 2) + (cpu->release == 6)][cpu->is_64_bit_cpu];
  if (cpu->extensions & MIPS_NEEDS_OCTEON) flags |= FLAG_OCTEON;
  if (cpu->is_pic) flags |= EF_MIPS_PIC;
  if (cpu->has_abicalls) flags |= EF_MIPS_CPIC;
  if (cpu->is_nan2008) flags |= EF_MIPS_NAN2008;
  if (cpu->abi == MIPS_N32) flags |= EF_MIPS_ABI2;
  if (cpu->abi == MIPS_O32) flags |= FLAG_O32 | (cpu->is_64_bit_cpu ? FLAG_32_BIT_MODE : 0);
  return flags;
}

const char *const mips_fp_mode_names[] = {[MIPS_FP32] = "32", [MIPS_FPXX] = "xx", [MIPS_FP64] = "64"};

static const char *assembly_header(const struct mips_subtarget *cpu, struct arena *arena) {
  struct buffer text = {.arena = arena};
  buffer_print(&text, "\t.nan\t%s\n", cpu->is_nan2008 ? "2008" : "legacy");
  if (cpu->is_soft_float) buffer_print(&text, "\t.module\tsoftfloat\n");
  if (cpu->abi == MIPS_O32 && !cpu->is_soft_float)
    buffer_print(&text, "\t.module\tfp=%s\n\t.module\t%soddspreg\n", mips_fp_mode_names[cpu->fp_mode],
                 cpu->has_odd_singles ? "" : "no");
  /* llvm-mc has no directive for the other two. */
  for (const struct mips_module *module = mips_modules; module->name; module++)
    if (cpu->extensions & module->need & ~(MIPS_NEEDS_EVA | MIPS_NEEDS_XPA))
      buffer_print(&text, "\t.module\t%s\n", module->name);
  if (cpu->has_abicalls) buffer_print(&text, "\t.abicalls\n\t.option\tpic%d\n", cpu->is_pic ? 2 : 0);
  return (const char *)text.data;
}

static struct small_data choose_small_data(const struct options *options, struct failure *failure) {
  enum { USUAL_LIMIT = 8 };
  const struct mips_options *own = mips_options_of(options);
  char *end;
  unsigned long limit = strtoul(own->small_data_limit, &end, 10);
  if (*end || limit > UINT32_MAX) fail(failure, FAILURE_INPUT, "-mips-ssection-threshold needs a number of bytes");
  if (!own->uses_small_data || options->is_pic) return (struct small_data){0};
  return (struct small_data){.limit = *own->small_data_limit ? (uint32_t)limit : USUAL_LIMIT,
                             .section_flags = SHF_MIPS_GPREL,
                             .omits_local = own->local_small_data >= ANSWER_NO,
                             .omits_external = own->external_small_data >= ANSWER_NO,
                             .omits_constants = own->embeds_constants};
}

void mips_object_format(const struct options *options, struct arena *arena, struct object_format *format) {
  struct mips_subtarget cpu = mips_module_subtarget(options, arena->failure);
  *format = (struct object_format){
      .machine = EM_MIPS,
      .os_abi = strstr(options->triple, "freebsd") ? ELFOSABI_FREEBSD : ELFOSABI_NONE,
      .flags = header_flags(&cpu),
      .is_64_bit = cpu.abi == MIPS_N64,
      .is_big_endian = cpu.is_big_endian,
      .has_addends = cpu.abi != MIPS_O32,
      .packs_composed_types = cpu.abi == MIPS_N64,
      .debug_section_type = SHT_MIPS_DWARF,
      .emulates_tls = options->emulates_tls || strstr(options->triple, "android") || strstr(options->triple, "openbsd"),
      .small_data = choose_small_data(options, arena->failure),
      .tls_offset_bias = 0x8000,
      .table_relocations = 1 << R_MIPS_GOT16 | 1 << R_MIPS_CALL16 | 1 << R_MIPS_GOT_DISP,
      .table_capacity = (1 << 16) / mips_pointer_bytes(&cpu) - 8,
      .table_advice = "the module needs more GOT entries than 16-bit offsets reach, so linking will fail; compile with "
                      "clang -mxgot, or with -mattr=+xgot if its functions list no features",
      .assembly_header = assembly_header(&cpu, arena),
      .data_relocations = {
          [REFERENCE_ABSOLUTE] = {{R_MIPS_32, NULL}, {R_MIPS_64, NULL}},
          [REFERENCE_RELATIVE] = {{MIPS_PC32, NULL}},
          [REFERENCE_BASE_RELATIVE] = {{R_MIPS_GPREL32, ".gpword"}},
          [REFERENCE_TLS_OFFSET] = {{R_MIPS_TLS_DTPREL32, ".dtprelword"}, {R_MIPS_TLS_DTPREL64, ".dtpreldword"}}}};
  if (cpu.abi == MIPS_O32) return;
  format->data_relocations[REFERENCE_RELATIVE][1].type = COMPOSED_RELOCATION(MIPS_PC32, R_MIPS_64, 0);
  format->data_relocations[REFERENCE_BASE_RELATIVE][1] =
      (struct data_relocation){COMPOSED_RELOCATION(R_MIPS_GPREL32, R_MIPS_64, 0), ".gpdword"};
}

static uint8_t float_abi(const struct mips_subtarget *cpu) {
  if (cpu->is_soft_float) return Val_GNU_MIPS_ABI_FP_SOFT;
  if (cpu->is_single_float) return Val_GNU_MIPS_ABI_FP_SINGLE;
  if (cpu->abi != MIPS_O32 || cpu->fp_mode == MIPS_FP32) return Val_GNU_MIPS_ABI_FP_DOUBLE;
  if (cpu->fp_mode == MIPS_FPXX) return Val_GNU_MIPS_ABI_FP_XX;
  return cpu->has_odd_singles ? Val_GNU_MIPS_ABI_FP_64 : Val_GNU_MIPS_ABI_FP_64A;
}

static uint8_t float_register_size(const struct mips_subtarget *cpu) {
  if (cpu->is_soft_float) return MIPS_AFL_REG_NONE;
  return cpu->has_msa ? MIPS_AFL_REG_128 : cpu->fp_mode == MIPS_FP64 ? MIPS_AFL_REG_64 : MIPS_AFL_REG_32;
}

uint32_t mips_extension_flags(const struct mips_subtarget *cpu) {
  uint32_t flags = (cpu->has_dsp ? MIPS_AFL_ASE_DSP : 0) | (cpu->has_dspr2 ? MIPS_AFL_ASE_DSPR2 : 0) |
                   (cpu->has_msa ? MIPS_AFL_ASE_MSA : 0);
  for (const struct mips_module *module = mips_modules; module->name; module++)
    if (cpu->extensions & module->need) flags |= module->flag;
  return flags;
}

static uint32_t processor_flag(const struct mips_subtarget *cpu) {
  if (cpu->extensions & MIPS_NEEDS_OCTEON_PLUS) return MIPS_AFL_EXT_OCTEONP;
  return cpu->extensions & MIPS_NEEDS_OCTEON ? MIPS_AFL_EXT_OCTEON : 0;
}

static void emit_abi_flags(struct fragment *fragment, const struct mips_subtarget *cpu, uint32_t extensions) {
  struct section section = {
      .name = SPAN(".MIPS.abiflags"), .type = SECTION_ABI_FLAGS, .flags = SHF_ALLOC, .entry_size = 24};
  struct piece *piece = fragment_piece(fragment, section, 8);
  uint8_t sizes[8] = {
      [2] = mips_isa_level(cpu), cpu->release,      cpu->has_64_bit_registers ? MIPS_AFL_REG_64 : MIPS_AFL_REG_32,
      float_register_size(cpu),  MIPS_AFL_REG_NONE, float_abi(cpu)};
  uint32_t words[4] = {processor_flag(cpu), extensions, cpu->has_odd_singles ? MIPS_AFL_FLAGS1_ODDSPREG : 0, 0};
  buffer_append(&piece->bytes, sizes, sizeof sizes);
  for (size_t i = 0; i < COUNT_OF(words); i++) fragment_integer(fragment, piece, words[i], 4);
}

/* Linkers read only the value of $gp from this, which is zero. The masks say that any register may be used. */
static void emit_register_info(struct fragment *fragment, const struct mips_subtarget *cpu) {
  enum { INFO_BYTES = 24, OPTION_BYTES = 40 };
  bool is_option = cpu->abi == MIPS_N64;
  struct section info = {
      .name = SPAN(".reginfo"), .type = SHT_MIPS_REGINFO, .flags = SHF_ALLOC, .entry_size = INFO_BYTES};
  struct section options = {
      .name = SPAN(".MIPS.options"), .type = SHT_MIPS_OPTIONS, .flags = SHF_ALLOC | SHF_MIPS_NOSTRIP, .entry_size = 1};
  struct piece *piece = fragment_piece(fragment, is_option ? options : info, mips_register_bytes(cpu));
  if (is_option) buffer_append(&piece->bytes, (uint8_t[8]){ODK_REGINFO, OPTION_BYTES}, 8);
  fragment_integer(fragment, piece, UINT32_MAX, 4);
  buffer_zeros(&piece->bytes, is_option ? 8 : 4);
  fragment_integer(fragment, piece, cpu->is_soft_float ? 0 : UINT32_MAX, 4);
  buffer_zeros(&piece->bytes, (is_option ? OPTION_BYTES : INFO_BYTES) - piece->bytes.length);
}

void mips_finish_object(const struct options *options, const struct span *summaries, size_t count,
                        struct fragment *fragment) {
  /* Debuggers tell the ABI by these names. */
  static const char *const markers[] = {
      [MIPS_O32] = ".mdebug.abi32", [MIPS_N32] = ".mdebug.abiN32", [MIPS_N64] = ".mdebug.abi64"};
  struct mips_subtarget cpu = mips_module_subtarget(options, fragment->arena->failure);
  fragment_piece(fragment, (struct section){.name = span_of(markers[cpu.abi]), .type = SHT_PROGBITS}, 1);
  fragment_piece(fragment, (struct section){.name = SPAN(".note.GNU-stack"), .type = SHT_PROGBITS}, 1);
  if (options->file_type == FILE_ASSEMBLY) return;
  emit_register_info(fragment, &cpu);
  uint32_t extensions = mips_extension_flags(&cpu);
  for (size_t i = 0; i < count; i++)
    for (size_t at = 0; at + 4 <= summaries[i].length; at += 4)
      extensions |= (uint32_t)load_integer((const uint8_t *)summaries[i].data + at, 4, false);
  emit_abi_flags(fragment, &cpu, extensions);
}
