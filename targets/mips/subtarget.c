#include "targets/mips/subtarget.h"

/* The first word of a triple. */
struct triple {
  const char *name;
  uint8_t release;
  bool is_64_bit, is_big_endian;
};

static const struct triple triples[] = {
    {"mips", 1, false, true},           {"mipseb", 1, false, true},     {"mipsel", 1, false, false},
    {"mips64", 1, true, true},          {"mips64eb", 1, true, true},    {"mips64el", 1, true, false},
    {"mipsn32", 1, true, true},         {"mipsn32el", 1, true, false},  {"mipsn32r6", 6, true, true},
    {"mipsn32r6el", 6, true, false},    {"mipsr6", 6, false, true},     {"mipsr6el", 6, false, false},
    {"mips64r6", 6, true, true},        {"mips64r6el", 6, true, false}, {"mipsisa32r6", 6, false, true},
    {"mipsisa32r6el", 6, false, false}, {"mipsisa64r6", 6, true, true}, {"mipsisa64r6el", 6, true, false}};

enum { OCTEON = MIPS_NEEDS_OCTEON, OCTEON_PLUS = OCTEON | MIPS_NEEDS_OCTEON_PLUS };

/* The names of CPUs and of the features that imply one. */
static const struct mips_architecture architectures[] = {
    /* clang-format off */
    {"mips2", 2, 0, false, 0}, {"mips3", 3, 0, true, 0}, {"mips4", 4, 0, true, 0}, {"mips5", 5, 0, true, 0},
    {"mips32", 0, 1, false, 0}, {"mips32r2", 0, 2, false, 0}, {"mips32r3", 0, 3, false, 0},
    {"mips32r5", 0, 5, false, 0}, {"mips32r6", 0, 6, false, 0},
    {"mips64", 0, 1, true, 0}, {"mips64r2", 0, 2, true, 0}, {"mips64r3", 0, 3, true, 0},
    {"mips64r5", 0, 5, true, 0}, {"mips64r6", 0, 6, true, 0},
    {"p5600", 0, 5, false, 0}, {"i6400", 0, 6, true, 0}, {"i6500", 0, 6, true, 0},
    {"octeon", 0, 2, true, OCTEON}, {"cnmips", 0, 2, true, OCTEON},
    {"octeon+", 0, 2, true, OCTEON_PLUS}, {"cnmipsp", 0, 2, true, OCTEON_PLUS}
    /* clang-format on */
};

enum { FLAG_CRC = 0x8000, FLAG_GINV = 0x20000 }; /* not in every elf.h */

const struct mips_module mips_modules[] = {{"mt", MIPS_NEEDS_MT, MIPS_AFL_ASE_MT},
                                           {"virt", MIPS_NEEDS_VIRT, MIPS_AFL_ASE_VIRT},
                                           {"eva", MIPS_NEEDS_EVA, MIPS_AFL_ASE_EVA},
                                           {"crc", MIPS_NEEDS_CRC, FLAG_CRC},
                                           {"ginv", MIPS_NEEDS_GINV, FLAG_GINV},
                                           {"xpa", MIPS_NEEDS_XPA, MIPS_AFL_ASE_XPA},
                                           {0}};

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
  FEATURE_STRICT_ALIGN = 1 << 16,
  FEATURE_IMPLIED_MSA = 1 << 17 /* the CPU has it, so it gives way to another kind of floats */
};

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
    {"use-indirect-jump-hazard", FEATURE_HAZARD_JUMPS}, {"xgot", FEATURE_XGOT}
    /* clang-format on */
};

const struct mips_architecture *mips_find_architecture(struct span name) {
  for (size_t i = 0; i < COUNT_OF(architectures); i++)
    if (span_is(name, architectures[i].name)) return &architectures[i];
  return NULL;
}

static const struct triple *triple_architecture(struct span triple) {
  struct span name = span_split(&triple, '-');
  for (size_t i = 0; i < COUNT_OF(triples); i++)
    if (span_is(name, triples[i].name)) return &triples[i];
  return NULL;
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
  const struct mips_architecture *found = mips_find_architecture(name);
  if (!found)
    fail(failure, FAILURE_UNSUPPORTED,
         "the MIPS CPU '%.*s'%s is not supported; use mips2 to mips5, mips32 or mips64 alone or followed by r2, r3, r5 "
         "or "
         "r6, p5600, i6400, i6500, octeon or octeon+",
         SPAN_ARGUMENTS(name), span_is(name, "mips1") ? " (MIPS I)" : "");
  cpu->level = found->level;
  cpu->release = found->release;
  cpu->is_64_bit_cpu = found->is_64_bit;
  cpu->extensions = found->extensions;
}

static void raise_architecture(struct mips_subtarget *cpu, const struct mips_architecture *least) {
  cpu->release = (uint8_t)max_u32(cpu->release, least->release);
  cpu->level = cpu->release ? 0 : (uint8_t)max_u32(cpu->level, least->level);
  cpu->is_64_bit_cpu |= least->is_64_bit;
  cpu->extensions |= least->extensions;
}

static uint32_t with_bit(uint32_t bits, uint32_t bit, bool is_on) { return is_on ? bits | bit : bits & ~bit; }

/* The other features permit instructions that we never select, or follow from the CPU. */
static uint32_t apply_feature(struct mips_subtarget *cpu, uint32_t features, struct span name,
                              struct failure *failure) {
  bool is_on = !span_take(&name, "-");
  span_take(&name, "+");
  for (size_t i = 0; i < COUNT_OF(known_features); i++)
    if (span_is(name, known_features[i].name)) return with_bit(features, known_features[i].bit, is_on);
  for (const struct mips_module *module = mips_modules; module->name; module++)
    if (span_is(name, module->name)) cpu->extensions = with_bit(cpu->extensions, module->need, is_on);
  if (is_on && (span_is(name, "mips16") || span_is(name, "micromips")))
    fail(failure, FAILURE_UNSUPPORTED, "the MIPS feature '%.*s' (%s) is not supported", SPAN_ARGUMENTS(name),
         span_is(name, "mips16") ? "MIPS16" : "microMIPS");
  const struct mips_architecture *implied = mips_find_architecture(name);
  if (implied && is_on) raise_architecture(cpu, implied);
  if (implied && !is_on && implied->extensions)
    cpu->extensions &= ~(uint32_t)(implied->extensions == OCTEON ? OCTEON_PLUS : MIPS_NEEDS_OCTEON_PLUS);
  return features;
}

static enum mips_fp_mode choose_fp_mode(const struct mips_subtarget *cpu, uint32_t features) {
  if (cpu->abi != MIPS_O32 || features & FEATURE_FP64) return MIPS_FP64;
  if (features & FEATURE_FPXX) return MIPS_FPXX;
  return cpu->release == 6 || cpu->is_64_bit_cpu ? MIPS_FP64 : MIPS_FP32;
}

static void set_features(struct mips_subtarget *cpu, uint32_t features) {
  /* No CPU has DSP without release 2. */
  if (features & (FEATURE_DSP | FEATURE_DSPR2)) raise_architecture(cpu, &(struct mips_architecture){.release = 2});
  cpu->fp_mode = choose_fp_mode(cpu, features);
  cpu->is_soft_float = features & FEATURE_SOFT_FLOAT;
  cpu->is_single_float = features & FEATURE_SINGLE_FLOAT;
  cpu->has_odd_singles = cpu->abi != MIPS_O32 || !(features & FEATURE_NO_ODD_SINGLES);
  cpu->is_nan2008 = cpu->release == 6 || features & FEATURE_NAN2008;
  cpu->is_abs2008 = cpu->release == 6 || features & FEATURE_ABS2008;
  bool lacks_doubles = cpu->is_soft_float || cpu->is_single_float || cpu->fp_mode != MIPS_FP64;
  cpu->has_msa = features & FEATURE_MSA && !(features & FEATURE_IMPLIED_MSA && lacks_doubles);
  cpu->has_dspr2 = features & FEATURE_DSPR2;
  cpu->has_dsp = features & (FEATURE_DSP | FEATURE_DSPR2);
  cpu->has_madd4 = cpu->release < 6 && (cpu->release >= 2 || cpu->is_64_bit_cpu) && cpu->level != 3 &&
                   !(features & FEATURE_NO_MADD4);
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
  if (cpu->has_msa && cpu->level) return "MSA needs MIPS32 or MIPS64";
  if (cpu->has_msa && cpu->fp_mode != MIPS_FP64) return "MSA needs 64-bit floating-point registers; add '+fp64'";
  if (cpu->fp_mode == MIPS_FP64 && cpu->release < 2 && !cpu->is_64_bit_cpu) return "'+fp64' needs release 2 or later";
  if (cpu->has_hazard_jumps && cpu->release < 2) return "'+use-indirect-jump-hazard' needs release 2 or later";
  return NULL;
}

struct mips_subtarget mips_subtarget_for(const struct options *options, struct span cpu_name, struct span features,
                                         struct failure *failure) {
  const struct triple *triple = triple_architecture(span_of(options->triple));
  ensure(failure, triple);
  struct mips_subtarget cpu = {.abi = choose_abi(options, triple->is_64_bit, failure),
                               .release = triple->release,
                               .is_big_endian = triple->is_big_endian,
                               .is_pic = options->is_pic};
  cpu.is_64_bit_cpu = cpu.has_64_bit_registers = cpu.abi != MIPS_O32;
  if (!cpu_name.length) cpu_name = span_of(options->cpu);
  choose_cpu(&cpu, cpu_name, failure);

  uint32_t bits = options->float_abi == FLOAT_ABI_SOFT ? FEATURE_SOFT_FLOAT : 0;
  if (span_is(cpu_name, "i6400") || span_is(cpu_name, "i6500")) bits |= FEATURE_MSA | FEATURE_IMPLIED_MSA;
  for (struct span rest = span_of(options->features); rest.length;)
    bits = apply_feature(&cpu, bits, span_split(&rest, ','), failure);
  while (features.length) bits = apply_feature(&cpu, bits, span_split(&features, ','), failure);
  set_features(&cpu, bits);

  const char *conflict = find_conflict(&cpu);
  if (conflict) fail(failure, FAILURE_UNSUPPORTED, "%s", conflict);
  return cpu;
}
