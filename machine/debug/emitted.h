/* Where a function's code ended up, for its debug information. A target's `emit` fills it if code->emitted is set.
 * Offsets count from the start of the piece. */
#pragma once

#include "machine/code.h"

/* The bytes from `offset` on come from this machine instruction. */
struct code_mark {
  uint32_t offset, instruction;
};

struct frame_place {
  register_id base;
  int64_t offset;
};

/* What an instruction gives its one definition: `addend`, plus a register or a slot's address if there is one. */
struct known_sum {
  struct operand base;
  int64_t addend;
};

struct emitted_code {
  const struct piece *piece;
  uint32_t size;
  ARRAY(struct code_mark) marks; /* by offset */

  /* By slot. Its address is (base >> frame_shift) + offset. Without a base it has no place, unless the frame is at
   * address 0 and the offset is not negative. */
  struct frame_place *slots;
  uint8_t frame_shift;
  bool is_frame_at_zero;
  unsigned (*dwarf_register)(register_id reg);

  /* A target that leaves these zero gets no call sites, and locations only of the variables that never move. */
  uint32_t *block_offsets;                /* by block */
  ARRAY(struct code_mark) calls;          /* each with its return address; tail calls too */
  struct register_set argument_registers; /* those whose values are worth describing */
  bool (*find_sum)(const struct machine_code *code, const struct instruction *instruction, struct known_sum *sum);
  bool pairs_registers; /* eight bytes in a register are its four and the next one's, the low half first */
};

static inline void mark_code(struct machine_code *code, struct emitted_code *emitted, uint32_t offset,
                             uint32_t instruction) {
  if (!emitted->marks.count || array_last(&emitted->marks).instruction != instruction)
    array_push(code->arena, &emitted->marks, (struct code_mark){offset, instruction});
}
