/* The chips. All other code asks for a feature or an erratum, and never for which chip it has.
 * The facts are from AMD's ISA guides and from the subtarget features in LLVM's AMDGPU.td. */
#pragma once

#include "support.h"

enum feature {
  /* Registers and waves */
  WAVE32,              /* besides waves of 64 */
  ACCUMULATORS,        /* AGPRs share the VGPRs' file, and tuples of either start at even numbers */
  COUNTED_SGPRS,       /* the descriptor says how many a wave gets */
  PACKED_ITEM_IDS,     /* in v0, and not in v0 to v2 */
  ARCHITECTED_SCRATCH, /* the dispatcher sets up flat scratch */
  ARCHITECTED_IDS,     /* the workgroup's id is in ttmp7 and ttmp9 */
  KERNARG_PRELOAD,
  IEEE_MODE,        /* MODE has the IEEE and DX10_CLAMP bits */
  CLEARS_HIGH_HALF, /* most 16-bit results do */
  TRUE16,           /* operands name the halves of VGPRs */
  WIDE_CONSTANT_BUS,
  DUAL_MOVE_ANY_BANK,
  HALF_WAVE_PERMUTE, /* ds_permute stays within 32 lanes */
  FREES_VGPRS,       /* by a message */
  /* Memory */
  STORE_COUNTER,
  SPLIT_COUNTERS, /* for samples and for scalar loads too */
  FLAT_IN_ORDER,
  LOADS_WRITE_IN_ORDER,
  POINT_SAMPLES_OVERTAKE,
  SIGNED_SCRATCH_BASE,
  RANGE_CHECK_SELECT, /* a buffer resource says how its range is checked */
  UNIFIED_FORMATS,    /* one number gives a texel's layout and its type */
  FEWER_FORMATS,      /* and the numbers of the packed ones without use are left out */
  WIDE_IMAGE_SIZES,   /* 16 bits, in a resource whose format has moved */
  LARGE_LDS,
  /* Numbers and matrices */
  FNUZ_FLOAT8, /* 8-bit floats have no negative zero and no infinity, unlike OCP's */
  WMMA_COPIES, /* each 16 lanes hold all of A and B */
  CDNA2_MATRIX_PIPELINE,
  CDNA3_MATRIX_PIPELINE,
  CDNA4_MATRIX_PIPELINE, /* CDNA3's, with later results */
  /* Hazards */
  WAIT_STATES,
  VALU_COEXECUTION, /* vector results are forwarded less than under WAIT_STATES alone */
  PERMLANE_WAIT_STATES,
  STALE_VCCZ,
  ATOMIC_DENORM_MODE_HAZARD,
  CMPX_PERMLANE_HAZARD,
  TRANSCENDENTAL_USE_HAZARD,
  PARTIAL_FORWARDING_HAZARD,
  MASK_WRITE_HAZARD,
  SGPR_READ_HAZARD,
  /* Errata */
  SHIFT64_ERRATUM,
  DOT_OP_SEL_ERRATUM,
  FLOAT8_VOP1_ERRATUM,
  NEGATIVE_SCRATCH_OFFSET_ERRATUM,
  SCRATCH_CARRY_ERRATUM,
  MAD64_FORWARDING_ERRATUM,
  USER_SGPR_ERRATUM,
  IGNORED_TRAP_ERRATUM,
  SHORT_PC_ERRATUM, /* s_getpc_b64 does not extend bit 47 */
  FEATURE_COUNT,
};

struct chip {
  const char *name;
  unsigned elf_machine;
  uint64_t features;
  unsigned lanes; /* of the code at hand; zero in the table of chips */
};

static inline bool chip_has(const struct chip *chip, enum feature feature) { return bit(chip->features, feature); }

/* Null if there is none. */
const struct chip *chip_numbered(unsigned elf_machine);
