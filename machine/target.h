/* What the passes over machine code need from a target. */
#pragma once

#include "machine/code.h"

/* Where a value may live: `size` units in a row from an allowed first one. Classes of one bank compete, and there
 * are at most four banks. */
struct register_class {
  const char *name;
  uint8_t bank, size;
  uint8_t spill_bytes;
  bool dies_in_calls;         /* it is wider than what callees preserve of its registers */
  struct register_set starts; /* the allowed first units */
};

struct machine_target {
  /* Rows of `opcode_stride` bytes from M_FIRST_TARGET on, each of which starts with a struct opcode_info. */
  const void *opcodes;
  size_t opcode_stride;

  const struct register_class *classes; /* class 0 is none */
  uint32_t class_count, register_count;
  const uint8_t *specials; /* by register: its bit, if an operand may name a special one; or NULL */
  struct register_set callee_saved;
  register_id frame_pointer; /* not allocated where frame_needs_pointer */
  register_id base_pointer;  /* not allocated where the frame is both dynamic and realigned; may be NO_REGISTER */
  uint8_t stack_align_log2;
  uint8_t reload_reaches[4]; /* by bank: how many instructions ahead a reload should start, where that is many */
  bool shrink_wraps;         /* the prologue may stand in other blocks than the entry */
  bool spills_cheaply;       /* so at -O0 the allocator does without liveness */
  bool swaps_cheaply;        /* M_SWAP beats three copies through a free register */
  void (*print_register)(struct buffer *out, register_id reg);
};

extern const struct opcode_info generic_opcodes[M_FIRST_TARGET];

static inline const struct opcode_info *opcode_info(const struct machine_target *target, unsigned opcode) {
  if (opcode < M_FIRST_TARGET) return &generic_opcodes[opcode];
  return (const struct opcode_info *)((const char *)target->opcodes +
                                      (opcode - M_FIRST_TARGET) * target->opcode_stride);
}

static inline unsigned operand_specials(const struct machine_code *code, const struct operand *operand) {
  return unlikely(operand->kind == OPERAND_REGISTER) && code->target->specials ? code->target->specials[operand->reg]
                                                                               : 0;
}

/* How many units an operand of M_COLLECT fills. One of OPERAND_NONE leaves a unit undefined. */
static inline unsigned collected_units(const struct machine_code *code, const struct operand *part) {
  return part->kind == OPERAND_VREG ? code->target->classes[code->classes.items[part->value]].size : 1;
}

/* What the prologue must align the stack pointer to whatever the slots need, or 0. Under a module's own alignment, a
 * larger one matters only to callees, and a smaller one means that the usual one cannot be assumed. */
static inline unsigned forced_stack_align_log2(const struct machine_code *code) {
  unsigned own = code->function->stack_align_log2, shared = code->function->module_stack_align_log2;
  unsigned usual = code->target->stack_align_log2;
  if (likely(!(own | shared)) || code->frame->is_naked) return 0;
  if (!own && (shared == usual || (shared > usual && !code->has_calls))) return 0;
  return max_u32(usual, max_u32(own, shared));
}

/* Whether that is so, or some slot needs more alignment than the stack has. Spill slots never do. */
static inline bool frame_is_realigned(const struct machine_code *code) {
  if (forced_stack_align_log2(code)) return true;
  array_for_each (slot, &code->frame->slots)
    if (slot->align_log2 > code->target->stack_align_log2) return true;
  return false;
}

static inline bool frame_needs_pointer(const struct machine_code *code) {
  return code->frame->needs_frame_pointer || code->frame->has_dynamic_stack || frame_is_realigned(code);
}

/* Whether some paths may run without the frame. */
static inline bool frame_may_wait(const struct machine_code *code) {
  return code->target->shrink_wraps && code->function->level && !code->frame->is_naked &&
         !code->frame->calls_returns_twice && !frame_needs_pointer(code);
}
