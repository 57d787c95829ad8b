#include "targets/mips/subtarget.h"

/* An instruction set: its release, and whether it has 64 bits. */
struct architecture {
  const char *name;
  uint8_t release;
  bool is_64_bit, is_big_endian;
};

static const struct architecture triples[] = {
    {"mips", 1, false, true},           {"mipseb", 1, false, true},     {"mipsel", 1, false, false},
    {"mips64", 1, true, true},          {"mips64eb", 1, true, true},    {"mips64el", 1, true, false},
    {"mipsn32", 1, true, true},         {"mipsn32el", 1, true, false},  {"mipsn32r6", 6, true, true},
    {"mipsn32r6el", 6, true, false},    {"mipsr6", 6, false, true},     {"mipsr6el", 6, false, false},
    {"mips64r6", 6, true, true},        {"mips64r6el", 6, true, false}, {"mipsisa32r6", 6, false, true},
    {"mipsisa32r6el", 6, false, false}, {"mipsisa64r6", 6, true, true}, {"mipsisa64r6el", 6, true, false}};

/* Each is also the name of a feature. */
static const struct architecture cpus[] = {{"mips32", 1, false, false},   {"mips32r2", 2, false, false},
                                           {"mips32r3", 3, false, false}, {"mips32r5", 5, false, false},
                                           {"mips32r6", 6, false, false}, {"mips64", 1, true, false},
                                           {"mips64r2", 2, true, false},  {"mips64r3", 3, true, false},
                                           {"mips64r5", 5, true, false},  {"mips64r6", 6, true, false}};

enum feature {
  FEATURE_ABS2008 = 1 << 0,
  FEATURE_DSP = 1 << 1,
  FEATURE_DSPR2 = 1 << 2,
  FEATURE_FP64 = 1 << 3,
  FEATURE_FPXX = 1 << 4,
  FEATURE_LONG_CALLS = 1 << 5,
  FEATURE_MSA = 1 << 6,
  FEATURE_NAN2008 = 1 << 7,
  FEATURE_NO_ABICALLS = 1 << 8,
  FEATURE_NO_MADD4 = 1 << 9,
  FEATURE_NO_ODD_SINGLES = 1 << 10,
  FEATURE_SINGLE_FLOAT = 1 << 11,
  FEATURE_SOFT_FLOAT = 1 << 12,
  FEATURE_SYM32 = 1 << 13,
  FEATURE_HAZARD_JUMPS = 1 << 14,
  FEATURE_XGOT = 1 << 15,
  FEATURE_STRICT_ALIGN = 1 << 16
};

/* Those without a bit permit instructions that we never select, or follow from the CPU. */
static const struct {
  const char *name;
  uint32_t bit;
} known_features[] = {
    /* clang-format off */
    {"abs2008", FEATURE_ABS2008}, {"dsp", FEATURE_DSP}, {"dspr2", FEATURE_DSPR2}, {"dspr3", FEATURE_DSPR2},
    {"fp64", FEATURE_FP64}, {"fpxx", FEATURE_FPXX}, {"long-calls", FEATURE_LONG_CALLS}, {"msa", FEATURE_MSA},
    {"nan2008", FEATURE_NAN2008}, {"noabicalls", FEATURE_NO_ABICALLS}, {"nomadd4", FEATURE_NO_MADD4},
    {"nooddspreg", FEATURE_NO_ODD_SINGLES}, {"single-float", FEATURE_SINGLE_FLOAT},
    {"soft-float", FEATURE_SOFT_FLOAT}, {"strict-align", FEATURE_STRICT_ALIGN}, {"sym32", FEATURE_SYM32},
    {"use-indirect-jump-hazard", FEATURE_HAZARD_JUMPS}, {"xgot", FEATURE_XGOT},
    {"crc", 0}, {"eva", 0}, {"ginv", 0}, {"gp64", 0}, {"mips3d", 0}, {"mt", 0}, {"ptr64", 0}, {"vfpu", 0}, {"virt", 0},
    {"use-compact-branches", 0}, {"use-tcc-in-div", 0}, {"mips1", 0}, {"mips2", 0}, {"mips3", 0}, {"mips4", 0},
    {"mips5", 0}, {"mips3_32", 0}, {"mips3_32r2", 0}, {"mips4_32", 0}, {"mips4_32r2", 0}, {"mips5_32r2", 0}
    /* clang-format on */
};

static const struct architecture *find_architecture(const struct architecture *table, size_t count, struct span name) {
  for (size_t i = 0; i < count; i++)
    if (span_is(name, table[i].name)) return &table[i];
  return NULL;
}

static const struct architecture *triple_architecture(struct span triple) {
  return find_architecture(triples, COUNT_OF(triples), span_split(&triple, '-'));
}

bool mips_accepts_triple(struct span triple) { return triple_architecture(triple) != NULL; }

static enum mips_abi choose_abi(const struct options *options, bool is_64_bit, struct failure *failure) {
  struct span name = span_of(options->abi);
  if (!name.length) return strstr(options->triple, "n32") ? MIPS_N32 : is_64_bit ? MIPS_N64 : MIPS_O32;
  if (span_is(name, "o32") || span_is(name, "32")) return MIPS_O32;
  if (span_is(name, "n32")) return MIPS_N32;
  if (span_is(name, "n64") || span_is(name, "64")) return MIPS_N64;
  fail(failure, FAILURE_UNSUPPORTED, "the MIPS ABI '%s' is not supported; use o32, n32 or n64", options->abi);
}

static void choose_cpu(struct mips_subtarget *cpu, struct span name, struct failure *failure) {
  if (!name.length || span_is(name, "generic")) return;
  const struct architecture *found = find_architecture(cpus, COUNT_OF(cpus), name);
  if (!found)
    fail(failure, FAILURE_UNSUPPORTED,
         "the MIPS CPU '%.*s' is not supported; use mips32 or mips64, alone or followed by r2, r3, r5 or r6",
         SPAN_ARGUMENTS(name));
  cpu->release = found->release;
  cpu->is_64_bit_cpu = found->is_64_bit;
}

static uint32_t apply_feature(struct mips_subtarget *cpu, uint32_t features, struct span name,
                              struct failure *failure) {
  bool is_on = !span_take(&name, "-");
  span_take(&name, "+");
  for (size_t i = 0; i < COUNT_OF(known_features); i++)
    if (span_is(name, known_features[i].name))
      return is_on ? features | known_features[i].bit : features & ~known_features[i].bit;
  if (!is_on || !name.length) return features;

  const struct architecture *level = find_architecture(cpus, COUNT_OF(cpus), name);
  if (!level) {
    const char *mode = span_is(name, "mips16") ? " (MIPS16)" : span_is(name, "micromips") ? " (microMIPS)" : "";
    fail(failure, FAILURE_UNSUPPORTED, "the MIPS feature '%.*s'%s is not supported", SPAN_ARGUMENTS(name), mode);
  }
  cpu->release = (uint8_t)max_u32(cpu->release, level->release);
  cpu->is_64_bit_cpu |= level->is_64_bit;
  return features;
}

static enum mips_fp_mode choose_fp_mode(const struct mips_subtarget *cpu, uint32_t features) {
  if (cpu->abi != MIPS_O32 || features & FEATURE_FP64) return MIPS_FP64;
  if (features & FEATURE_FPXX) return MIPS_FPXX;
  return cpu->release == 6 || cpu->is_64_bit_cpu ? MIPS_FP64 : MIPS_FP32;
}

static void set_features(struct mips_subtarget *cpu, uint32_t features) {
  /* No CPU has DSP without release 2. */
  if (features & (FEATURE_DSP | FEATURE_DSPR2) && cpu->release == 1) cpu->release = 2;
  cpu->fp_mode = choose_fp_mode(cpu, features);
  cpu->is_soft_float = features & FEATURE_SOFT_FLOAT;
  cpu->is_single_float = features & FEATURE_SINGLE_FLOAT;
  cpu->has_odd_singles = cpu->abi != MIPS_O32 || !(features & FEATURE_NO_ODD_SINGLES);
  cpu->is_nan2008 = cpu->release == 6 || features & FEATURE_NAN2008;
  cpu->is_abs2008 = cpu->release == 6 || features & FEATURE_ABS2008;
  cpu->has_msa = features & FEATURE_MSA;
  cpu->has_dspr2 = features & FEATURE_DSPR2;
  cpu->has_dsp = features & (FEATURE_DSP | FEATURE_DSPR2);
  cpu->has_madd4 = cpu->release < 6 && (cpu->release >= 2 || cpu->is_64_bit_cpu) && !(features & FEATURE_NO_MADD4);
  cpu->has_abicalls = !(features & FEATURE_NO_ABICALLS);
  cpu->has_xgot = features & FEATURE_XGOT;
  cpu->has_long_calls = features & FEATURE_LONG_CALLS;
  cpu->has_32_bit_symbols = cpu->abi != MIPS_N64 || features & FEATURE_SYM32;
  cpu->has_hazard_jumps = features & FEATURE_HAZARD_JUMPS;
  cpu->has_unaligned_access = cpu->release == 6 && !(features & FEATURE_STRICT_ALIGN);
}

/* NULL if there is none. */
static const char *find_conflict(const struct mips_subtarget *cpu) {
  if (cpu->has_64_bit_registers && !cpu->is_64_bit_cpu) return "the n32 and n64 ABIs need a 64-bit CPU";
  if (cpu->is_pic && !cpu->has_abicalls) return "position-independent code cannot be built with '+noabicalls'";
  if (cpu->has_msa && (cpu->is_soft_float || cpu->is_single_float))
    return "MSA cannot be used with soft or single float";
  if (cpu->has_msa && cpu->fp_mode != MIPS_FP64) return "MSA needs 64-bit floating-point registers; add '+fp64'";
  if (cpu->fp_mode == MIPS_FP64 && cpu->release == 1 && !cpu->is_64_bit_cpu) return "'+fp64' needs release 2 or later";
  if (cpu->has_hazard_jumps && cpu->release == 1) return "'+use-indirect-jump-hazard' needs release 2 or later";
  return NULL;
}

struct mips_subtarget mips_subtarget_for(const struct options *options, struct span cpu_name, struct span features,
                                         struct failure *failure) {
  const struct architecture *triple = triple_architecture(span_of(options->triple));
  ensure(failure, triple);
  struct mips_subtarget cpu = {.abi = choose_abi(options, triple->is_64_bit, failure),
                               .release = triple->release,
                               .is_big_endian = triple->is_big_endian,
                               .is_pic = options->is_pic};
  cpu.is_64_bit_cpu = cpu.has_64_bit_registers = cpu.abi != MIPS_O32;
  choose_cpu(&cpu, cpu_name.length ? cpu_name : span_of(options->cpu), failure);

  uint32_t bits = options->float_abi == FLOAT_ABI_SOFT ? FEATURE_SOFT_FLOAT : 0;
  for (struct span rest = span_of(options->features); rest.length;)
    bits = apply_feature(&cpu, bits, span_split(&rest, ','), failure);
  while (features.length) bits = apply_feature(&cpu, bits, span_split(&features, ','), failure);
  set_features(&cpu, bits);

  const char *conflict = find_conflict(&cpu);
  if (conflict) fail(failure, FAILURE_UNSUPPORTED, "%s", conflict);
  return cpu;
}
