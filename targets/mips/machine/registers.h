/* MIPS registers, register classes and relocation modifiers.
 *
 * Every value takes one unit. An MSA register shares the unit of the floating-point register that it extends. Where
 * doubles are pairs (all but MIPS_FP64) only even registers are allocated, and each stands for its pair.
 *
 * $at is never allocated: expansions use it freely. */
#pragma once

#include "machine/target.h"

#define MIPS_GPR(n) (1 + (n))
#define MIPS_FPR(n) (33 + (n))
#define MIPS_ACC(n) (65 + (n)) /* a HI and LO pair; 1 to 3 need DSP */
#define MIPS_FCC(n) (69 + (n)) /* never allocated */

enum {
  MIPS_ZERO = MIPS_GPR(0),
  MIPS_AT = MIPS_GPR(1),
  MIPS_V0 = MIPS_GPR(2),
  MIPS_V1 = MIPS_GPR(3),
  MIPS_A0 = MIPS_GPR(4),
  MIPS_A1 = MIPS_GPR(5),
  MIPS_T9 = MIPS_GPR(25),
  MIPS_K0 = MIPS_GPR(26),
  MIPS_K1 = MIPS_GPR(27),
  MIPS_GP = MIPS_GPR(28),
  MIPS_SP = MIPS_GPR(29),
  MIPS_FP = MIPS_GPR(30),
  MIPS_RA = MIPS_GPR(31),
  MIPS_REGISTER_COUNT = MIPS_FCC(8)
};

enum mips_bank { MIPS_BANK_GPR, MIPS_BANK_FPR, MIPS_BANK_ACC };

enum mips_class {
  MIPS_CLASS_GPR32 = 1,
  MIPS_CLASS_GPR64,
  MIPS_CLASS_FPR32,
  MIPS_CLASS_FPR64,
  MIPS_CLASS_MSA,
  MIPS_CLASS_ACC,
  MIPS_CLASS_AC0, /* for instructions that cannot name their accumulator; without DSP the same as MIPS_CLASS_ACC */
  MIPS_CLASS_COUNT
};

/* The `reg` of an OPERAND_SYMBOL. */
enum mips_modifier {
  MIPS_PLAIN,
  MIPS_HI,
  MIPS_LO,
  MIPS_HIGHER,
  MIPS_HIGHEST,
  MIPS_GOT,
  MIPS_GOT_DISP,
  MIPS_GOT_PAGE,
  MIPS_GOT_OFST,
  MIPS_CALL16,
  MIPS_GOT_HI,
  MIPS_GOT_LO,
  MIPS_CALL_HI,
  MIPS_CALL_LO,
  MIPS_TLSGD,
  MIPS_TLSLDM,
  MIPS_DTPREL_HI,
  MIPS_DTPREL_LO,
  MIPS_GOTTPREL,
  MIPS_TPREL_HI,
  MIPS_TPREL_LO,
  MIPS_GP_REL,
  MIPS_GP_OFFSET_HI, /* of the global pointer from the symbol */
  MIPS_GP_OFFSET_LO,
  MIPS_PCREL_HI,
  MIPS_PCREL_LO,
  MIPS_MODIFIER_COUNT
};

static inline bool mips_is_gpr(register_id reg) { return reg >= MIPS_GPR(0) && reg < MIPS_FPR(0); }
static inline bool mips_is_fpr(register_id reg) { return reg >= MIPS_FPR(0) && reg < MIPS_ACC(0); }
static inline bool mips_is_acc(register_id reg) { return reg >= MIPS_ACC(0) && reg < MIPS_FCC(0); }

/* As instructions encode it. */
static inline unsigned mips_register_number(register_id reg) {
  return (reg < MIPS_FCC(0) ? reg - 1U : reg - MIPS_FCC(0) + 0U) & 31;
}

struct mips_target;

/* From its subtarget, fills the classes, the call clobbers and the registers of base.machine. */
void mips_init_registers(struct mips_target *target);

void mips_print_register(struct buffer *out, register_id reg);

/* A name without its dollar sign, such as "2", "t9", "f4", "w1", "ac1", "hi" or "fcc0"; NO_REGISTER if unknown. */
register_id mips_find_register(struct span name, bool is_o32);
