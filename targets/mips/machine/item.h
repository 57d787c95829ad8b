/* One encoded instruction, and for each row the template that makes it without a look at the row's fields. */
#pragma once

#include <stddef.h>

#include "machine/stream/item.h"
#include "targets/mips/machine/instructions.h"

/* What an instruction reads or writes: a bit for each general and floating-point register. Those of $zero, $k0 and $k1
 * stand for other things. */
typedef uint64_t resources;

#define RESOURCE_MEMORY ((resources)1)
#define RESOURCE_ACCUMULATORS ((resources)1 << 26)
#define RESOURCE_STATUS ((resources)1 << 27) /* condition codes and control registers */
#define EVERY_RESOURCE UINT64_MAX
#define RESOURCE_OF(reg) ((resources)1 << ((reg)-1) % 64U)

static inline resources resource_of(register_id reg) { return RESOURCE_OF(reg); }
static inline resources resources_of(const struct register_set *set) {
  return set->words[0] >> 1 | set->words[1] << 63;
}

/* Beyond enum item_flag. */
enum {
  ITEM_STAYS = ITEM_FIRST_TARGET_FLAG,  /* never goes into a delay slot */
  ITEM_UNSAFE = ITEM_STAYS << 1,        /* must not run on a path where it would not have */
  ITEM_SYMBOL = ITEM_STAYS << 2,        /* relocated by symbols[value]; meanwhile the field holds the modifier */
  ITEM_FROM_START = ITEM_STAYS << 3,    /* the offset of its lui and addiu pair in the function adds to the symbol */
  ITEM_HINT = ITEM_STAYS << 4,          /* jumps to symbols[value] */
  ITEM_CALLS = ITEM_STAYS << 5,         /* or tail calls; set only for debug information */
  ITEM_THROWS = ITEM_STAYS << 6,        /* a call that may; set only in a function with a personality */
  ITEM_FRAME = ITEM_STAYS << 7,         /* `value` is a step of the prologue */
  ITEM_ASM = ITEM_STAYS << 8,           /* stands for a whole inline asm */
  ITEM_IS_LIKELY = ITEM_STAYS << 9,     /* a branch that is mostly taken */
  ITEM_SKIPS_FIRST = ITEM_STAYS << 10,  /* a branch to the second instruction from its label */
  ITEM_IS_ANNOUNCED = ITEM_STAYS << 11, /* a label that a symbol, a jump table or the unwind tables depend on */
  ITEM_IS_SPECIAL = UINT16_MAX & ~(ITEM_STAYS | ITEM_UNSAFE) /* it is more than its word */
};

enum { ITEM_MODIFIER_MASK = 0xff };

/* A register stands for the step that saves it. */
enum frame_step { STEP_OPEN = MIPS_REGISTER_COUNT, STEP_GROW, STEP_SET_POINTER };

struct item {
  ITEM_HEAD;
  uint32_t word;
  union {
    resources reads; /* only if the stream tracks them, like `writes` */
    uint32_t offset; /* once it is written */
  };
  resources writes;
};

/* Why a row may need more than its template. */
enum mips_exception {
  EXCEPT_FIELDS = 1 << 0, /* they do not fit a template */
  EXCEPT_STATUS = 1 << 1, /* in strict code it writes the exception flags */
  EXCEPT_TIED = 1 << 2,   /* it may be a conditional move, which old CPUs lack */
  EXCEPT_DOUBLE = 1 << 3  /* an access that an option splits */
};

/* For up to three operands, of which only the first may be written and only the last may be a number. The word is
 * `base` plus each register's id and the number, times their places. The flags and resources hold for every row. */
struct mips_template {
  uint16_t opcode, flags; /* as they start an item */
  uint32_t base, places[3];
  uint32_t number_place, number_mask, number_bias; /* a number fits if it is within the mask once biased */
  uint32_t reads, writes;                          /* resources that no operand names */
  int8_t reads_first, writes_first;                /* all ones or zero */
  uint8_t last;                                    /* the last operand's index */
  uint8_t exceptions;
};

/* By opcode. */
extern const struct mips_template mips_templates[MIPS_OPCODE_LIMIT];
extern const uint8_t mips_timings[MIPS_OPCODE_LIMIT]; /* the rows', close together */

static inline bool template_holds(const struct mips_template *template, uint32_t number) {
  return number + template->number_bias <= template->number_mask;
}

static inline bool template_reaches(const struct mips_template *template, int64_t offset) {
  return (uint64_t)offset + template->number_bias <= template->number_mask;
}

struct template_operands {
  unsigned registers[3];
  uint32_t number;
};

static inline __attribute__((always_inline)) uint32_t template_word(const struct mips_template *template,
                                                                    struct template_operands operands) {
  uint32_t word = template->base + (operands.number & template->number_mask) * template->number_place;
  word += operands.registers[0] * template->places[0];
  word += operands.registers[1] * template->places[1];
  return word + operands.registers[2] * template->places[2];
}

/* By register, or NO_REGISTER. */
extern const struct mips_register_uses {
  resources read[MIPS_REGISTER_COUNT], written[MIPS_REGISTER_COUNT];
} mips_register_uses;

_Static_assert(offsetof(struct item, value) == offsetof(struct mips_template, base), "they start alike");
