/* A function as encoded instructions in their final order, between allocation and the fragment:
 *
 *   frame.c    lays out the frame, and adds prologues and epilogues; interrupt.c holds a handler's
 *   expand.c   adds each machine instruction; moves.c and atomics.c hold the longer expansions
 *   jumps.c    adds jumps, with their delay slots filled from before
 *   stalls.c   moves instructions between slow ones and their users
 *   delay.c    fills the remaining slots from the blocks that follow
 *   hazards.c  adds the nops that old processors need
 *   emit.c     writes it all out, with the unwind and jump tables */
#pragma once

#include "targets/mips/machine/instructions.h"

/* What an instruction reads or writes: a bit for each general and floating-point register. Those of $zero, $k0 and $k1
 * stand for other things. */
typedef uint64_t resources;

#define RESOURCE_MEMORY ((resources)1)
#define RESOURCE_ACCUMULATORS ((resources)1 << 26)
#define RESOURCE_STATUS ((resources)1 << 27) /* condition codes and control registers */
#define EVERY_RESOURCE UINT64_MAX

static inline resources resource_of(register_id reg) { return (resources)1 << (reg - 1); }
static inline resources resources_of(const struct register_set *set) {
  return set->words[0] >> 1 | set->words[1] << 63;
}

enum item_flag {
  ITEM_STAYS = 1 << 0,      /* never goes into a delay slot */
  ITEM_UNSAFE = 1 << 1,     /* must not run on a path where it would not have */
  ITEM_SYMBOL = 1 << 2,     /* relocated by symbols[extra] and `modifier` */
  ITEM_FROM_START = 1 << 3, /* the offset of its lui and addiu pair in the function adds to the symbol */
  ITEM_HINT = 1 << 4,       /* jumps to symbols[extra] */
  ITEM_CALL = 1 << 5,       /* may throw */
  ITEM_FRAME = 1 << 6, /* a step of the prologue: `modifier` is its enum frame_step, and `extra` a saved register */
  ITEM_ASM = 1 << 7,   /* stands for a whole inline asm */
  ITEM_IS_SPECIAL = 0xff & ~(ITEM_STAYS | ITEM_UNSAFE)
};

enum frame_step { STEP_OPEN, STEP_SAVE, STEP_GROW, STEP_SET_POINTER };

struct item {
  resources reads, writes;
  uint32_t word;
  uint16_t opcode;
  uint8_t flags, modifier;
  uint32_t extra;
  uint32_t source; /* the machine instruction that it comes from, or UINT32_MAX in a prologue */
};

/* A machine block, or the jump that follows its conditional branch. */
struct item_run {
  uint32_t first, end;  /* items */
  uint32_t branch;      /* the item that goes to `target`; only its slot may follow it */
  block_id block;       /* 0 for such a jump */
  block_id target;      /* or 0 */
  bool skips_first;     /* the branch goes to its target's second instruction */
  bool has_fixed_first; /* some delay slot relies on which instruction is first */
  bool is_far;          /* the target may be out of the branch's reach */
};

/* By machine block. */
struct block_facts {
  resources defines;
  resources live; /* on entry; at first only what the block itself reads */
  uint32_t first_edge, end_edge;
  uint32_t run;
  uint8_t entries; /* counted only as far as 2 */
  bool is_added, is_entered_from_below;
};

/* From the top: variadic arguments, saved registers, slots, outgoing arguments. The frame pointer is the stack pointer
 * as the prologue leaves it, before any realignment. */
struct mips_frame {
  uint64_t size;
  uint32_t opening; /* the part that is allocated before registers are saved */
  resources saved;
  uint16_t depths[MIPS_ACC(0)]; /* of each saved register, below the caller's stack pointer */
  register_id slot_base;
  uint8_t realign_log2; /* or 0 */
  bool has_pointer;
};

struct mips_stream {
  struct machine_code *code;
  const struct mips_subtarget *cpu;
  ARRAY(struct item) items;
  ARRAY(struct item_run) runs;
  struct block_facts *facts;
  struct mips_frame frame;
  uint16_t add_immediate, add, load_word, store_word; /* for pointers, and for whole registers */
  uint32_t far_jumps;
  bool is_strict, fills_slots, has_asm;

  /* Of the block being added. */
  resources uses, defines;
  uint32_t source;
  uint32_t first_movable; /* no item before this one may move later */
};

/* stream.c */

/* Appends one instruction, whose operands are registers, immediates that fit, and symbols. The result is valid until
 * the next. */
struct item *stream_add(struct mips_stream *stream, unsigned opcode, const struct operand *operands);
#define STREAM_ADD(stream, opcode, ...) \
  stream_add(stream, opcode, (const struct operand[MIPS_MAX_OPERANDS]){__VA_ARGS__})
#define REG(reg) register_operand(reg)
#define IMM(value) immediate_operand(value)

/* Keeps the items from `first` on together, in order, and out of delay slots. */
void stream_pin(struct mips_stream *stream, uint32_t first);

struct operand stream_symbol(struct mips_stream *stream, symbol_ref symbol, int32_t offset, unsigned modifier);
void stream_constant(struct mips_stream *stream, register_id to, int64_t value);

static inline void stream_note(struct mips_stream *stream, resources reads, resources writes) {
  stream->uses |= reads & ~stream->defines;
  stream->defines |= writes;
}

/* frame.c */

struct frame_address {
  register_id base;
  int64_t offset;
};

void stream_lay_out_frame(struct mips_stream *stream);
struct frame_address stream_slot_address(const struct mips_stream *stream, uint32_t slot);
void stream_add_prologue(struct mips_stream *stream);
void stream_add_epilogue(struct mips_stream *stream);
void stream_add_handler_return(struct mips_stream *stream); /* MIPS_EH_RETURN */

/* moves.c */

/* A load, a store or an addiu, whose base may be a slot and whose offset may be of any size. */
struct item *stream_add_access(struct mips_stream *stream, unsigned opcode, const struct operand *operands);
struct item *stream_add_access_at(struct mips_stream *stream, unsigned opcode, struct operand value,
                                  struct frame_address address);

void stream_add_copy(struct mips_stream *stream, struct operand to, struct operand from);
void stream_add_swap(struct mips_stream *stream, struct operand one, struct operand other);
void stream_add_spill(struct mips_stream *stream, const struct operand *operands, bool is_reload);
void stream_add_make_double(struct mips_stream *stream, const struct operand *operands);
void stream_add_double_half(struct mips_stream *stream, const struct operand *operands);

/* atomics.c */

void stream_add_atomic(struct mips_stream *stream, const struct operand *operands);
void stream_add_compare_swap(struct mips_stream *stream, const struct operand *operands);

/* jumps.c */

void stream_add_call(struct mips_stream *stream, const struct instruction *call);
void stream_add_exit(struct mips_stream *stream, const struct instruction *exit,
                     bool has_frame); /* a return or a tail call */
void stream_add_register_jump(struct mips_stream *stream, register_id reg);

/* These end the last run. `next` is the block that follows in memory, or 0. */
void stream_add_branch(struct mips_stream *stream, const struct instruction *branch, block_id taken, block_id other,
                       block_id next);
void stream_add_jump(struct mips_stream *stream, block_id target, block_id next);
void stream_start_run(struct mips_stream *stream, block_id block);

/* expand.c */

void stream_expand(struct mips_stream *stream);

/* stalls.c */

/* Reorders the movable items before `end`, but for a last one that is a jump. */
void stream_fill_stalls(struct mips_stream *stream, uint32_t end, bool ends_in_jump);

/* delay.c */

void stream_fill_slots(struct mips_stream *stream);
