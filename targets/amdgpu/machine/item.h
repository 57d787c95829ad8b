/* One real instruction, as expansion and the assembler make it and the encoder and the printer take it. */
#pragma once

#include "machine/stream/item.h"
#include "targets/amdgpu/machine/instructions.h"

/* The places of operands. One that the encoding has no field for is implicit. */
enum {
  ITEM_RESULT,
  ITEM_CARRY,
  ITEM_A,
  ITEM_B,
  ITEM_C,
  ITEM_D,
  ITEM_E,
  ITEM_PLACES,

  ITEM_ADDRESS = ITEM_A,
  ITEM_DATA = ITEM_B,
  ITEM_BASE = ITEM_C,
  ITEM_SECOND_DATA = ITEM_C,
  ITEM_SCALAR_OFFSET = ITEM_D
};

/* Constants are numbered like registers, by one more than their code. */
enum { AMDGPU_ZERO = 1 + 128, AMDGPU_LITERAL_SOURCE = 1 + 255 };

enum amdgpu_relocation {
  RELOCATE_ABS32_LO = 1,
  RELOCATE_ABS32_HI,
  RELOCATE_ABS64,
  RELOCATE_REL32,
  RELOCATE_REL64,
  RELOCATE_ABS32,
  RELOCATE_GOTPCREL,
  RELOCATE_GOTPCREL32_LO,
  RELOCATE_GOTPCREL32_HI,
  RELOCATE_REL32_LO,
  RELOCATE_REL32_HI,
  RELOCATE_REL16 = 14
};

/* Beyond enum item_flag. */
enum {
  ITEM_IS_SHORT = ITEM_FIRST_TARGET_FLAG, /* VOP1, VOP2 or VOPC */
  ITEM_HAS_LITERAL = ITEM_IS_SHORT << 1,  /* in `value` */
  ITEM_IS_EXTENDED = ITEM_IS_SHORT << 2,  /* `extra` is an AMDGPU_DPP or AMDGPU_SDWA */
  ITEM_KEEPS_RESULT = ITEM_IS_SHORT << 3, /* it reads its result too */
  ITEM_CALLS = ITEM_IS_SHORT << 4,        /* or tail calls */
  ITEM_RETURNS = ITEM_IS_SHORT << 5,
  ITEM_IN_ASM = ITEM_IS_SHORT << 6,   /* see amdgpu_make_stream */
  ITEM_IS_DUAL = ITEM_IS_SHORT << 7,  /* it issues together with the next; both are short */
  ITEM_IS_OPAQUE = ITEM_IS_SHORT << 8 /* an asm that has branches or data, and its instructions, which may not run */
};

/* `value` is a literal or an offset; whether an asm has statements; or an AMDGPU_WAIT's amdgpu_wait bits. */
struct item {
  ITEM_HEAD;
  uint16_t modifiers;
  register_id regs[ITEM_PLACES];
  uint8_t units[ITEM_PLACES]; /* 0 for a constant */
  uint8_t relocation;         /* if set, the literal is the symbol `extra` plus `value` */
  uint32_t extra; /* otherwise the source of type AMDGPU_IMM; or two bits for the byte of each scale, D and E */
};

/* What an AMDGPU_WAIT lets finish, if any may be under way. */
enum amdgpu_wait {
  WAIT_LOADS = 1 << 0,
  WAIT_STORES = 1 << 1,
  WAIT_LDS = 1 << 2,
  WAIT_SCALAR = 1 << 3,
  WAIT_INVALIDATIONS = 1 << 4,
  WAIT_FOREIGN = 1 << 5, /* exports and ray tracing, which only a caller can have started */
  WAIT_EXPOSED = 1 << 6  /* loads that other waves' accesses could overtake: scalar ones, and those into LDS */
};

static inline bool item_is_sdwa(const struct item *item) {
  return item->flags & ITEM_IS_EXTENDED && (uint8_t)item->extra == (uint8_t)AMDGPU_SDWA(0, 0, 0);
}

static inline bool item_is_dpp(const struct item *item) {
  return item->flags & ITEM_IS_EXTENDED && !item_is_sdwa(item);
}

static inline bool is_vector_alu(const struct amdgpu_row *row) {
  return row->encoding == ENCODING_VALU || row->encoding == ENCODING_VOP3P;
}

static inline bool is_vector_memory(const struct amdgpu_row *row) {
  return row->encoding >= ENCODING_FLAT && row->encoding <= ENCODING_PRIVATE;
}

/* Whether it is a plain load's opcode with a bit that sends the data to LDS. */
static inline bool has_lds_bit(const struct amdgpu_chip *chip, const struct amdgpu_row *row) {
  return row->info.properties & AMDGPU_LOADS_TO_LDS && (row->encoding == ENCODING_MUBUF || !chip->has_flat_scratch);
}

/* With temporal hints: the scope, and above it the hint. */
static inline uint32_t item_cache_policy(const struct item *item) {
  return (item->modifiers / AMDGPU_SCOPE(1U) & 3) | (item->modifiers & AMDGPU_TH(7U)) << 2;
}

static inline bool amdgpu_is_constant(unsigned reg) {
  return reg >= AMDGPU_ZERO && reg <= AMDGPU_LITERAL_SOURCE && reg != AMDGPU_SCC &&
         (reg < AMDGPU_SHARED_BASE || reg > AMDGPU_PRIVATE_LIMIT);
}

static inline bool is_exec_compare(const struct amdgpu_row *row) {
  return row->result == AMDGPU_MASK && row->info.properties & AMDGPU_SETS_EXEC;
}

static inline void item_set(struct item *item, unsigned place, unsigned reg, unsigned units) {
  item->regs[place] = (register_id)reg;
  item->units[place] = (uint8_t)units;
}

/* From an immediate operand, of amdgpu_constant or not. False if it cannot be encoded beside the item's literal. */
bool item_set_constant(struct item *item, unsigned place, enum amdgpu_type type, struct operand constant);

/* The units of an access's VGPR address, given its base and modifiers. */
unsigned item_address_units(const struct item *item);

/* encode.c */

/* Gives a vector instruction its 32-bit encoding if it can have it; `may_swap` lets it become another row for that. */
bool amdgpu_shorten(const struct amdgpu_chip *chip, struct item *item, bool may_swap);

void amdgpu_encode(const struct amdgpu_chip *chip, const struct item *item, struct piece *piece);

/* A row's code in a dual-issue pair, or UINT_MAX. The first of a pair needs one below AMDGPU_DUAL_FIRST_CODES. */
enum { AMDGPU_DUAL_FIRST_CODES = 16 };
static inline unsigned amdgpu_dual_code(const struct amdgpu_chip *chip, unsigned opcode) {
  return (chip->has_dual_issue && chip->wave_size == 32 ? amdgpu_row(opcode)->dual_code : 0) - 1U;
}

/* How many different SGPRs and literals are among those sources. */
unsigned amdgpu_count_scalars(const register_id *regs, unsigned count);

/* Whether two short items fit the encoding of a pair, and its rules for banks and scalar sources. Whether one reads
 * the other's result is the caller's concern. */
bool amdgpu_can_pair(const struct amdgpu_chip *chip, const struct item *first, const struct item *second);

void amdgpu_encode_dual(const struct amdgpu_chip *chip, const struct item *first, const struct item *second,
                        struct piece *piece);

/* The immediate of an s_waitcnt. A count above the counter's range does not wait. */
struct amdgpu_counts {
  unsigned vector, exports, lgkm;
};

unsigned amdgpu_encode_counts(const struct amdgpu_chip *chip, struct amdgpu_counts counts);
struct amdgpu_counts amdgpu_decode_counts(const struct amdgpu_chip *chip, unsigned immediate);

/* print.c */

/* Appends a line to the piece's text. `operand`, if not NULL, stands for its immediate or literal. */
void amdgpu_print_item(const struct amdgpu_chip *chip, const struct fragment *fragment, const struct item *item,
                       struct piece *piece, const char *operand);

void amdgpu_print_dual(const struct amdgpu_chip *chip, const struct fragment *fragment, const struct item *first,
                       const struct item *second, struct piece *piece);
