/* What passes need to follow control flow through the item stream.
 *
 * A forward analysis goes through the items in order, and leaves its state with the label at each branch. When a
 * backward branch brings something new, it goes through the items from that label again, up to a fixed point. A budget
 * keeps that linear: once it is spent, such a branch must first settle what is new. */
#pragma once

#include "targets/amdgpu/machine/stream.h"

struct jump {
  uint32_t position;
  uint32_t earlier; /* the one before it to the same label */
};

/* A jump is named by its index, and 0 is none. It all lives in scratch memory. */
struct walk {
  struct amdgpu_stream *stream;
  uint32_t *last_jumps; /* by label */
  ARRAY(struct jump) jumps;
  uint64_t budget; /* items that may still be visited again */
};

struct walk amdgpu_start_walk(struct amdgpu_stream *stream);

/* The position of the last backward branch to the label, or 0 if it starts no loop. */
static inline uint32_t loop_end(const struct walk *walk, block_id label) {
  uint32_t jump = walk->last_jumps[label];
  uint32_t position = jump ? walk->jumps.items[jump].position : 0;
  return position > walk->stream->labels.items[label] ? position : 0;
}

static inline bool is_backward(const struct amdgpu_stream *stream, const struct item *branch) {
  return stream->items.items + stream->labels.items[branch->value] < branch;
}

/* Takes back what was inserted from the target of the backward branch at `position` on, unless the budget is spent. */
bool amdgpu_walk_again(struct walk *walk, uint32_t position);

/* Whether the next item is reached only by branches. */
static inline bool ends_path(const struct item *item) {
  bool leaves =
      item->opcode == AMDGPU_S_BRANCH || item->opcode == AMDGPU_S_SETPC_B64 || item->opcode == AMDGPU_S_ENDPGM;
  return leaves && !(item->flags & ITEM_IN_ASM);
}

/* Whether nothing may come between it and the item before: it is in an asm, or is the second of a dual pair. */
static inline bool is_attached(const struct item *items, uint32_t position) {
  return items[position].flags & ITEM_IN_ASM || (position && items[position - 1].flags & ITEM_IS_DUAL);
}

/* The position after the item and those attached to it. */
static inline uint32_t group_end(const struct amdgpu_stream *stream, uint32_t position) {
  do position++;
  while (position < stream->items.count && is_attached(stream->items.items, position));
  return position;
}

static inline bool operands_overlap(const struct item *a, unsigned a_place, const struct item *b, unsigned b_place) {
  unsigned start = max_u32(a->regs[a_place], b->regs[b_place]);
  unsigned end = min_u32(a->regs[a_place] + a->units[a_place], b->regs[b_place] + b->units[b_place]);
  return start < end;
}

/* Sets of registers, by operand. One has at most 32 units, and the set a word to spare after the last register. */

static inline bool set_meets(const struct register_set *set, unsigned reg, unsigned units) {
  unsigned shift = reg % 64;
  uint64_t bits = set->words[reg / 64] >> shift | set->words[reg / 64 + 1] << 1 << (63 - shift);
  return bits & ((1ULL << units) - 1);
}

static inline void set_include(struct register_set *set, unsigned reg, unsigned units) {
  uint64_t bits = (1ULL << units) - 1;
  set->words[reg / 64] |= bits << reg % 64;
  set->words[reg / 64 + 1] |= bits >> 1 >> (63 - reg % 64);
}

static inline void set_exclude(struct register_set *set, unsigned reg, unsigned units) {
  uint64_t bits = (1ULL << units) - 1;
  set->words[reg / 64] &= ~(bits << reg % 64);
  set->words[reg / 64 + 1] &= ~(bits >> 1 >> (63 - reg % 64));
}

_Static_assert((AMDGPU_REGISTER_COUNT - 1) / 64 + 1 < REGISTER_LIMIT / 64, "a register set needs a spare word");

/* The fields of s_waitcnt_depctr, which gfx12 calls s_wait_alu. One that is zero waits for those writes. */
enum {
  DEPENDENCE_SALU_SGPR = 1 << 0,  /* sa_sdst */
  DEPENDENCE_VALU_VCC = 1 << 1,   /* va_vcc */
  DEPENDENCE_VALU_SGPR = 7 << 9,  /* va_sdst */
  DEPENDENCE_VALU_VGPR = 15 << 12 /* va_vdst */
};

/* See sgpr_hazards.c. */
static inline bool amdgpu_has_sgpr_hazards(const struct amdgpu_chip *chip) {
  return chip->errata & AMDGPU_BUG_VALU_READS_SGPR || (chip->errata & AMDGPU_BUG_MASK_WRITE && chip->wave_size == 64);
}

static inline void insert_dependence_wait(struct amdgpu_stream *stream, uint32_t position, unsigned fields) {
  amdgpu_insert(stream, position, AMDGPU_S_WAITCNT_DEPCTR)->extra = UINT16_MAX & ~fields;
}
