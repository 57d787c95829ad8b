/* AMDGPU registers and register classes. A unit is 32 bits, and its number is one more than gfx9's code for it.
 *
 * Never allocated: all special registers; s[30:31], the return address, which lowering need not mention; the stack,
 * frame and base pointers; the temporaries of expansions; and s[0:3] on a chip that reaches scratch by a buffer. */
#pragma once

#include "machine/target.h"

#define AMDGPU_SGPR(n) (1 + (n))
#define AMDGPU_VGPR(n) (257 + (n))
#define AMDGPU_AGPR(n) AMDGPU_VGPR(256 + (n)) /* the accumulation registers count as VGPRs wherever either will do */
#define AMDGPU_TTMP(n) (1 + 108 + (n))        /* the trap handler's 16 */

enum {
  AMDGPU_RETURN_ADDRESS = AMDGPU_SGPR(30),
  AMDGPU_SP = AMDGPU_SGPR(32), /* the stack grows up; without flat scratch these count bytes for the whole wave */
  AMDGPU_FP = AMDGPU_SGPR(33),
  AMDGPU_BP = AMDGPU_SGPR(34),
  AMDGPU_BUFFER_TEMPORARIES = AMDGPU_SGPR(72), /* for waterfall loops */
  AMDGPU_PLAIN_LANES = AMDGPU_SGPR(88),        /* keeps EXEC in whole-wave mode */
  AMDGPU_TEMPORARIES = AMDGPU_SGPR(92),        /* four, so that some are always free */
  AMDGPU_FLAT_SCRATCH = 1 + 102,               /* where waves share the SGPRs */
  AMDGPU_VCC = 1 + 106,
  AMDGPU_VCC_HI,
  AMDGPU_M0 = 1 + 124,
  AMDGPU_NULL, /* on some chips: reads as zero, and drops what is written */
  AMDGPU_EXEC,
  AMDGPU_EXEC_HI,
  AMDGPU_SHARED_BASE = 1 + 235, /* read these four as 64 bits; the aperture is the high half */
  AMDGPU_SHARED_LIMIT,
  AMDGPU_PRIVATE_BASE,
  AMDGPU_PRIVATE_LIMIT,
  AMDGPU_SCC = 1 + 253, /* as a source */
  AMDGPU_REGISTER_COUNT = AMDGPU_AGPR(256)
};

/* How many of them a loop takes: the resource, what goes with it, and a lane mask. */
enum { AMDGPU_BUFFER_WATERFALL = 8, AMDGPU_IMAGE_WATERFALL = 14 };

/* See SPECIAL_LIMIT. A row's follow from its encoding and properties. */
enum amdgpu_special {
  AMDGPU_SPECIAL_SCC = 1 << 0,
  AMDGPU_SPECIAL_VCC = 1 << 1,
  AMDGPU_SPECIAL_M0 = 1 << 2,
  AMDGPU_SPECIAL_EXEC = 1 << 3,
  AMDGPU_SPECIAL_MODE = 1 << 4 /* rounding and denormals */
};

enum amdgpu_bank { AMDGPU_SCALAR, AMDGPU_VECTOR, AMDGPU_ACCUMULATOR };

enum {
  AMDGPU_CLASS_SIZES = 7, /* 1, 2, 3, 4, 8, 16 and 32 units */
  AMDGPU_CLASS_COUNT = 1 + 3 * AMDGPU_CLASS_SIZES
};

/* The smallest class of at least that many units, which are 1 to 32. */
static inline unsigned amdgpu_class(enum amdgpu_bank bank, unsigned units) {
  return bank * AMDGPU_CLASS_SIZES + (units <= 4 ? units : 2 + log2_ceil(units));
}

/* Of VGPRs or of AGPRs. */
static inline bool amdgpu_is_vector_class(unsigned register_class) { return register_class > AMDGPU_CLASS_SIZES; }

static inline unsigned amdgpu_class_units(unsigned register_class) {
  static const uint8_t units[AMDGPU_CLASS_COUNT] = {0, 1, 2,  3,  4, 8, 16, 32, 1, 2,  3,
                                                    4, 8, 16, 32, 1, 2, 3,  4,  8, 16, 32};
  return units[register_class];
}

static inline bool amdgpu_is_vgpr(unsigned reg) { return reg >= AMDGPU_VGPR(0); }
static inline bool amdgpu_is_agpr(unsigned reg) { return reg >= AMDGPU_AGPR(0); }

struct amdgpu_target;

/* From its subtarget, fills the classes, the call clobbers and the registers of both its machine targets. */
void amdgpu_init_registers(struct amdgpu_target *target);

void amdgpu_print_register(struct buffer *out, register_id reg);

/* For a chip with that many SGPRs. */
void amdgpu_print_tuple(struct buffer *out, register_id reg, unsigned units, unsigned sgprs);

/* The registers that are named by a prefix and a number. */
struct amdgpu_register_file {
  const char *prefix;
  register_id first;
  uint16_t count;
};

/* NULL if there is no such prefix. */
const struct amdgpu_register_file *amdgpu_find_register_file(struct span prefix);

/* A name such as "v1", "s[4:7]", "vcc", "exec_lo" or "m0", and its units, 0 if any will do; NO_REGISTER if unknown. */
register_id amdgpu_find_register(struct span name, unsigned *units);
