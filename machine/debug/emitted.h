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

struct emitted_code {
  const struct piece *piece;
  uint32_t size;
  ARRAY(struct code_mark) marks; /* by offset */

  /* A target that leaves these NULL gets lines and inlined frames, but no locations of variables. */
  uint32_t *block_offsets;   /* by block */
  struct frame_place *slots; /* by slot; `base` is NO_REGISTER for one that has no place */
  unsigned (*dwarf_register)(register_id reg);
  bool pairs_registers; /* eight bytes in a register are its four and the next one's, the low half first */
};

static inline void mark_code(struct machine_code *code, struct emitted_code *emitted, uint32_t offset,
                             uint32_t instruction) {
  if (!emitted->marks.count || array_last(&emitted->marks).instruction != instruction)
    array_push(code->arena, &emitted->marks, (struct code_mark){offset, instruction});
}
