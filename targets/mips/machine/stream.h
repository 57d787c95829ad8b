/* MIPS's item stream, whose items are encoded as they are added:
 *
 *   frame.c    lays out the frame, and adds prologues and epilogues; interrupt.c holds a handler's
 *   expand.c   adds each machine instruction; moves.c and atomics.c hold the longer expansions
 *   jumps.c    adds jumps, with their delay slots filled from before
 *   stalls.c   moves instructions between slow ones and their users
 *   delay.c    fills the remaining slots from the blocks that follow
 *   hazards.c  adds the nops that old processors need
 *   emit.c     writes it all out, with the unwind and jump tables */
#pragma once

#include "targets/mips/machine/item.h"

/* By machine block, for the filling of delay slots. */
struct block_facts {
  resources defines;
  resources live;         /* on entry; at first only what the block itself reads */
  block_id successors[2]; /* or 0 */
  uint8_t entries;        /* counted only as far as 2 */
  bool has_more_successors, is_added, is_entered_from_below;
  bool has_fixed_first; /* some delay slot relies on which instruction is first */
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

typedef struct mips_stream {
  STREAM_HEAD;
  const struct mips_subtarget *cpu;
  struct block_facts *facts;                          /* only if it fills slots, and has several blocks */
  uint16_t add_immediate, add, load_word, store_word; /* for pointers, and for whole registers */
  uint8_t exceptions;                                 /* those of enum mips_exception that hold for the function */
  bool fills_slots, tracks_resources, has_asm;

  /* Of the block being added, if it tracks resources. */
  resources uses, defines;
  uint32_t first_movable; /* no item before this one may move later */

  /* If it fills slots, by timing class: all ones if a result is not ready for the next instruction, and the one after.
   */
  int8_t is_late[MIPS_TIMING_COUNT][2];

  struct {
    uint32_t from_before, from_target, from_next;
  } filled_slots;
  struct mips_frame frame;
} item_stream;

#include "machine/stream/stream.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static inline void stream_note(struct mips_stream *stream, resources reads, resources writes) {
  stream->uses |= reads & ~stream->defines;
  stream->defines |= writes;
}

/* The path of nearly every instruction, with no branch that depends on which it is. It sets all but the source. A
 * register that the row has no field for is NO_REGISTER, or repeats one that is read. */
ALWAYS_INLINE void fill_item(struct mips_stream *stream, bool tracks_resources, struct item *item,
                             const struct mips_template *template, struct template_operands operands) {
  size_t first = operands.registers[0], second = operands.registers[1], third = operands.registers[2];
  uint32_t word = template_word(template, operands);
  if (tracks_resources) {
    const resources *read = mips_register_uses.read, *written = mips_register_uses.written;
    resources reads = (read[first] & (resources) template->reads_first) | read[second] | read[third] | template->reads;
    resources writes = (written[first] & (resources) template->writes_first) | template->writes;
    item->reads = reads;
    item->writes = writes;
    stream_note(stream, reads, writes);
  }
  item->word = word;
  memcpy(item, template, offsetof(struct item, value));
}

/* The result is valid until the next. */
ALWAYS_INLINE struct item *add_from_template(struct mips_stream *stream, unsigned opcode, unsigned first,
                                             unsigned second, unsigned third, uint32_t number) {
  struct item *item = append_raw_item(stream);
  item->source = stream->source;
  fill_item(stream, stream->tracks_resources, item, &mips_templates[opcode],
            (struct template_operands){{first, second, third}, number});
  return item;
}

/* Gives an item whose number is zero a symbol in its place. Entries of the GOT never change, and are always there. */
static inline void set_symbol(struct item *item, struct operand symbol) {
  enum {
    ENTRIES = 1 << MIPS_GOT | 1 << MIPS_GOT_DISP | 1 << MIPS_GOT_PAGE | 1 << MIPS_CALL16 | 1 << MIPS_GOT_LO |
              1 << MIPS_CALL_LO | 1 << MIPS_GOTTPREL
  };
  item->flags |= ITEM_SYMBOL;
  item->word |= symbol.reg;
  item->value = symbol.value;
  if (!(ENTRIES >> symbol.reg & 1)) return;
  item->flags &= ~ITEM_UNSAFE;
  item->reads &= ~RESOURCE_MEMORY;
}

static inline void add_nop(struct mips_stream *stream) { append_item(stream, MIPS_NOP); }

/* Nothing moves it, or moves past it. */
static inline void pin_item(struct item *item) {
  item->flags |= ITEM_STAYS;
  item->reads = item->writes = EVERY_RESOURCE;
}

/* Keeps the items from `first` on together, in order, and out of delay slots. */
static inline void stream_pin(struct mips_stream *stream, uint32_t first) {
  if (!stream->tracks_resources) return;
  struct item *item = stream->items.items + first, *end = stream->items.items + stream->items.count;
  for (; item < end; item++) pin_item(item);
  stream->first_movable = stream->items.count;
}

/* stream.c */

/* Appends one instruction, whose operands are registers, immediates that fit, and symbols. The result is valid until
 * the next. */
struct item *stream_add(struct mips_stream *stream, unsigned opcode, const struct operand *operands);
#define STREAM_ADD(stream, opcode, ...) \
  stream_add(stream, opcode, (const struct operand[MIPS_MAX_OPERANDS]){__VA_ARGS__})
#define REG(reg) register_operand(reg)
#define IMM(value) immediate_operand(value)

struct operand stream_symbol(struct mips_stream *stream, symbol_ref symbol, int32_t offset, unsigned modifier);
void stream_constant(struct mips_stream *stream, register_id to, int64_t value);

/* frame.c */

struct frame_address {
  register_id base;
  int64_t offset;
};

void stream_lay_out_frame(struct mips_stream *stream);

static inline struct frame_address stream_slot_address(const struct mips_stream *stream, const struct slot *slot) {
  const struct mips_frame *frame = &stream->frame;
  if (likely(slot->kind < SLOT_INCOMING)) return (struct frame_address){frame->slot_base, slot->offset};
  if (slot->kind == SLOT_OUTGOING) return (struct frame_address){MIPS_SP, slot->offset};
  return (struct frame_address){frame->has_pointer ? MIPS_FP : MIPS_SP, slot->offset + (int64_t)frame->size};
}

void stream_add_prologue(struct mips_stream *stream);
void stream_add_epilogue(struct mips_stream *stream);
void stream_add_handler_return(struct mips_stream *stream); /* MIPS_EH_RETURN */

/* moves.c */

/* A load, a store or an addiu, whose base may be a slot and whose offset may be of any size. */
struct item *stream_add_access(struct mips_stream *stream, unsigned opcode, const struct operand *operands);
struct item *stream_add_unusual_access(struct mips_stream *stream, unsigned opcode, struct operand value,
                                       struct frame_address address);

ALWAYS_INLINE struct item *add_access_at(struct mips_stream *stream, unsigned opcode, struct operand value,
                                         struct frame_address address) {
  const struct mips_template *template = &mips_templates[opcode];
  if (unlikely(template->exceptions & stream->exceptions || !template_reaches(template, address.offset)))
    return stream_add_unusual_access(stream, opcode, value, address);
  return add_from_template(stream, opcode, value.reg, address.base, NO_REGISTER, (uint32_t)address.offset);
}

/* The same, for paths that are seldom taken. */
struct item *stream_add_access_at(struct mips_stream *stream, unsigned opcode, struct operand value,
                                  struct frame_address address);

/* By register class, up to MIPS_CLASS_ACC: the store that spills it, and the load. */
extern const uint16_t mips_spill_opcodes[MIPS_CLASS_ACC][2];

/* Whether a load at `offset` in the slot, which is at `address`, may run on any path. */
bool mips_is_safe_load(unsigned opcode, const struct slot *slot, int32_t offset, struct frame_address address);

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

/* These end a block. `next` is the one that follows in memory, or 0. */
void stream_add_branch(struct mips_stream *stream, const struct instruction *branch, const struct machine_edge edges[2],
                       block_id next);
void stream_add_jump(struct mips_stream *stream, block_id target, block_id next);

/* expand.c */

/* The last item is a dropped one, which ends every search. */
void stream_expand(struct mips_stream *stream);

/* stalls.c */

void stream_learn_latencies(struct mips_stream *stream);

/* Reorders the movable items before `end`, but for a last one that is a jump. */
void stream_fill_stalls(struct mips_stream *stream, uint32_t end, bool ends_in_jump);

/* delay.c */

void stream_fill_slots(struct mips_stream *stream);
