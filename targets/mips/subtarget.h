/* One MIPS CPU, ABI and set of features, and the target that is built for it. */
#pragma once

#include "isel/target.h"
#include "legalize/legalize.h"
#include "targets/mips/machine/registers.h"

enum mips_abi { MIPS_O32, MIPS_N32, MIPS_N64 };

/* How a double sits in the floating-point registers: in an even and odd pair, in one, or so that either works. */
enum mips_fp_mode { MIPS_FP32, MIPS_FPXX, MIPS_FP64 };

struct mips_subtarget {
  uint8_t abi;               /* enum mips_abi */
  uint8_t release;           /* 1, 2, 3, 5 or 6 */
  uint8_t fp_mode;           /* enum mips_fp_mode */
  bool is_64_bit_cpu;        /* even under o32 */
  bool has_64_bit_registers; /* n32 and n64 */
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

bool mips_accepts_triple(struct span triple);

/* From the options and a function's attributes, which may be empty. Fails on a CPU, ABI or feature that we refuse. */
struct mips_subtarget mips_subtarget_for(const struct options *options, struct span cpu, struct span features,
                                         struct failure *failure);

extern const struct target_family mips_family;
