#include "chips.h"

_Static_assert(FEATURE_COUNT <= 64, "features are the bits of one word");

#define F(feature) (UINT64_C(1) << (feature))

#define CDNA                                                                                                           \
  (F(ACCUMULATORS) | F(COUNTED_SGPRS) | F(PACKED_ITEM_IDS) | F(KERNARG_PRELOAD) | F(IEEE_MODE) | F(CLEARS_HIGH_HALF) | \
   F(LOADS_WRITE_IN_ORDER) | F(WAIT_STATES) | F(STALE_VCCZ) | F(NEGATIVE_SCRATCH_OFFSET_ERRATUM))
#define CDNA2 (CDNA | F(CDNA2_MATRIX_PIPELINE) | F(SHIFT64_ERRATUM))
#define CDNA3 (CDNA | F(ARCHITECTED_SCRATCH) | F(CDNA3_MATRIX_PIPELINE) | F(VALU_COEXECUTION) | F(DOT_OP_SEL_ERRATUM))
#define CDNA4 (CDNA3 | F(CDNA4_MATRIX_PIPELINE) | F(PERMLANE_WAIT_STATES) | F(LARGE_LDS))

#define RDNA \
  (F(WAVE32) | F(WIDE_CONSTANT_BUS) | F(STORE_COUNTER) | F(FLAT_IN_ORDER) | F(RANGE_CHECK_SELECT) | F(UNIFIED_FORMATS))
#define BEFORE_RDNA4 (F(IEEE_MODE) | F(HALF_WAVE_PERMUTE) | F(LOADS_WRITE_IN_ORDER))
#define FROM_RDNA3                                                                               \
  (F(PACKED_ITEM_IDS) | F(ARCHITECTED_SCRATCH) | F(TRUE16) | F(FREES_VGPRS) | F(FEWER_FORMATS) | \
   F(CMPX_PERMLANE_HAZARD) | F(DOT_OP_SEL_ERRATUM))
#define RDNA2 (RDNA | BEFORE_RDNA4 | F(ATOMIC_DENORM_MODE_HAZARD))
#define RDNA3_5                                                                                              \
  (RDNA | BEFORE_RDNA4 | FROM_RDNA3 | F(WMMA_COPIES) | F(PARTIAL_FORWARDING_HAZARD) | F(MASK_WRITE_HAZARD) | \
   F(SCRATCH_CARRY_ERRATUM))
#define RDNA3 (RDNA3_5 | F(TRANSCENDENTAL_USE_HAZARD) | F(MAD64_FORWARDING_ERRATUM) | F(IGNORED_TRAP_ERRATUM))
#define RDNA4                                                                                                    \
  (RDNA | FROM_RDNA3 | F(ARCHITECTED_IDS) | F(DUAL_MOVE_ANY_BANK) | F(SPLIT_COUNTERS) | F(SIGNED_SCRATCH_BASE) | \
   F(WIDE_IMAGE_SIZES) | F(SGPR_READ_HAZARD) | F(SHORT_PC_ERRATUM))

/* A generic target has the errata of all its chips. */
static const struct chip chips[] = {
    {"gfx90a", 0x3f, .features = CDNA2},
    {"gfx942", 0x4c, .features = CDNA3 | F(FNUZ_FLOAT8) | F(FLOAT8_VOP1_ERRATUM)},
    {"gfx950", 0x4f, .features = CDNA4},
    {"gfx9-4-generic", 0x5f, .features = CDNA3},
    {"gfx1030", 0x36, .features = RDNA2},
    {"gfx1031", 0x37, .features = RDNA2},
    {"gfx1032", 0x38, .features = RDNA2},
    {"gfx1033", 0x39, .features = RDNA2},
    {"gfx1034", 0x3e, .features = RDNA2},
    {"gfx1035", 0x3d, .features = RDNA2},
    {"gfx1036", 0x45, .features = RDNA2},
    {"gfx10-3-generic", 0x53, .features = RDNA2},
    {"gfx1100", 0x41, .features = RDNA3 | F(USER_SGPR_ERRATUM)},
    {"gfx1101", 0x46, .features = RDNA3},
    {"gfx1102", 0x47, .features = RDNA3 | F(USER_SGPR_ERRATUM)},
    {"gfx1103", 0x44, .features = RDNA3},
    {"gfx1150", 0x43, .features = RDNA3_5 | F(POINT_SAMPLES_OVERTAKE)},
    {"gfx1151", 0x4a, .features = RDNA3_5 | F(POINT_SAMPLES_OVERTAKE)},
    {"gfx1152", 0x55, .features = RDNA3_5 | F(POINT_SAMPLES_OVERTAKE)},
    {"gfx1153", 0x58, .features = RDNA3_5},
    {"gfx11-generic", 0x54, .features = RDNA3 | F(USER_SGPR_ERRATUM)},
    {"gfx1200", 0x48, .features = RDNA4},
    {"gfx1201", 0x4e, .features = RDNA4},
    {"gfx12-generic", 0x59, .features = RDNA4},
};

const struct chip *chip_numbered(unsigned elf_machine) {
  for (size_t i = 0; i < LENGTH(chips); i++)
    if (chips[i].elf_machine == elf_machine) return &chips[i];
  return NULL;
}
