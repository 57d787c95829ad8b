/* One MIPS CPU, ABI and set of features, and the target that is built for it. */
#pragma once

#include "isel/target.h"
#include "legalize/legalize.h"
#include "targets/mips/machine/registers.h"

enum mips_abi { MIPS_O32, MIPS_N32, MIPS_N64 };

/* How a double sits in the floating-point registers: in an even and odd pair, in one, or so that either works. */
enum mips_fp_mode { MIPS_FP32, MIPS_FPXX, MIPS_FP64 };

/* What a CPU must have for an instruction. */
enum mips_need {
  MIPS_NEEDS_MIPS3 = 1 << 0, /* these two are also in every release */
  MIPS_NEEDS_MIPS4 = 1 << 1,
  MIPS_NEEDS_R1 = 1 << 2,
  MIPS_NEEDS_R2 = 1 << 3,
  MIPS_NEEDS_R5 = 1 << 4,
  MIPS_NEEDS_R6 = 1 << 5,
  MIPS_NEEDS_PRE6 = 1 << 6,
  MIPS_NEEDS_WIDE = 1 << 7, /* a 64-bit CPU */
  MIPS_NEEDS_FPU = 1 << 8,
  MIPS_NEEDS_FPU64 = 1 << 9,       /* a 64-bit CPU, or release 2 */
  MIPS_NEEDS_HI_LO = 1 << 10,      /* before release 6, or DSP */
  MIPS_NEEDS_SCALED_ADD = 1 << 11, /* release 6, or MSA */
  MIPS_NEEDS_MSA = 1 << 12,
  MIPS_NEEDS_DSP = 1 << 13,
  MIPS_NEEDS_DSP2 = 1 << 14,
  MIPS_NEEDS_COP2 = 1 << 15, /* all but Octeon */
  MIPS_NEEDS_OCTEON = 1 << 16,
  MIPS_NEEDS_OCTEON_PLUS = 1 << 17,
  MIPS_NEEDS_MT = 1 << 18,
  MIPS_NEEDS_VIRT = 1 << 19,
  MIPS_NEEDS_EVA = 1 << 20,
  MIPS_NEEDS_CRC = 1 << 21,
  MIPS_NEEDS_GINV = 1 << 22,
  MIPS_NEEDS_XPA = 1 << 23,
  MIPS_NEEDS_MODULE = (MIPS_NEEDS_XPA << 1) - MIPS_NEEDS_MT /* any of mips_modules */
};

/* The optional modules that only assembly uses, each with its bit in the ABI flags. A row of zeros ends them. */
extern const struct mips_module {
  const char *name;
  uint32_t need, flag;
} mips_modules[];

/* What a CPU's name says of its instructions; the fields are as in struct mips_subtarget. */
struct mips_architecture {
  const char *name;
  uint8_t level, release;
  bool is_64_bit;
  uint32_t extensions;
};

/* NULL if the name is unknown. */
const struct mips_architecture *mips_find_architecture(struct span name);

struct mips_subtarget {
  const struct mips_processor *processor; /* to schedule for */
  uint32_t extensions;                    /* Octeon's and the modules' bits of enum mips_need */
  uint8_t abi;                            /* enum mips_abi */
  uint8_t level;                          /* 2 to 5 for MIPS II to V, or else 0 */
  uint8_t release;                        /* of MIPS32 or MIPS64: 1, 2, 3, 5 or 6, or else 0 */
  uint8_t fp_mode;                        /* enum mips_fp_mode */
  bool is_64_bit_cpu;                     /* even under o32 */
  bool has_64_bit_registers;              /* n32 and n64 */
  bool is_big_endian;
  bool is_soft_float, is_single_float;
  bool has_odd_singles; /* the ABI allows them; we allocate odd registers only under MIPS_FP64 */
  bool is_nan2008, is_abs2008;
  bool has_msa, has_dsp, has_dspr2;
  bool has_madd4; /* the unfused madd.fmt family */
  bool is_pic;
  bool has_abicalls;
  bool has_xgot;
  bool has_long_calls;
  bool has_32_bit_symbols;   /* %hi and %lo reach every symbol: all but n64 without sym32 */
  bool has_hazard_jumps;     /* indirect jumps and calls use the .hb forms */
  bool has_unaligned_access; /* by plain loads and stores */
  bool has_compact_branches;
  bool has_call_hints;  /* R_MIPS_JALR */
  bool spaces_products; /* the VR4300 may get a product wrong right after one of floats */
};

struct mips_target {
  struct target base;
  struct mips_subtarget subtarget;
  struct register_class classes[MIPS_CLASS_COUNT];
  struct register_set call_clobbers;
  struct legality legality;
};

static inline const struct mips_target *mips_of(const struct function *function) {
  return (const struct mips_target *)function->target;
}

static inline const struct mips_subtarget *mips_subtarget_of(const struct function *function) {
  return &mips_of(function)->subtarget;
}
static inline unsigned mips_register_bytes(const struct mips_subtarget *cpu) { return cpu->abi == MIPS_O32 ? 4 : 8; }
static inline unsigned mips_pointer_bytes(const struct mips_subtarget *cpu) { return cpu->abi == MIPS_N64 ? 8 : 4; }

static inline bool mips_is_octeon(const struct mips_subtarget *cpu) { return cpu->extensions & MIPS_NEEDS_OCTEON; }

/* Its own instructions work on whole registers. */
static inline bool mips_selects_octeon(const struct mips_subtarget *cpu) {
  return mips_is_octeon(cpu) && cpu->has_64_bit_registers;
}

static inline bool mips_has_exposed_delays(const struct mips_subtarget *cpu) {
  return cpu->level == 2 || cpu->level == 3 || cpu->spaces_products;
}

static inline uint8_t mips_isa_level(const struct mips_subtarget *cpu) {
  return cpu->level ? cpu->level : cpu->is_64_bit_cpu ? 64 : 32;
}

bool mips_accepts_triple(struct span triple);

/* From the options and a function's attributes, which may be empty. Fails on a CPU, ABI or feature that we refuse. */
struct mips_subtarget mips_subtarget_for(const struct options *options, struct span cpu, struct span features,
                                         struct failure *failure);

extern const struct target_family mips_family;
