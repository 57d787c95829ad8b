/* A function's unwind tables: its entry in .eh_frame or .debug_frame, and its language-specific data area. The target
 * describes the frame and the calls as it writes the code, in order of address. Registers go by their DWARF numbers. */
#pragma once

#include "machine/code.h"

/* The state on entry to any function: the frame's address is the stack pointer. */
struct unwind_convention {
  uint8_t code_step, slot_bytes;
  uint8_t stack_pointer, return_address;
};

/* Offsets count from the start of the function. */
struct unwind_call {
  uint32_t start, end;
  uint32_t landing_pad; /* 0 if exceptions pass through */
  uint32_t action;      /* as in struct site */
};

struct unwind {
  const struct unwind_convention *convention;
  struct buffer rules;
  uint32_t offset; /* that the rules have reached */
  bool is_big_endian;
  ARRAY(struct unwind_call) calls; /* all that may throw */
};

/* The rules that follow hold from this offset on. */
void unwind_advance(struct unwind *unwind, uint32_t offset);

void unwind_frame_size(struct unwind *unwind, uint64_t size); /* the frame's address less its register */
void unwind_frame_register(struct unwind *unwind, unsigned reg);
void unwind_saved(struct unwind *unwind, unsigned reg, uint64_t below_frame);

/* Goes back to the state that unwind_remember saw last, and forgets it. */
void unwind_remember(struct unwind *unwind);
void unwind_restore(struct unwind *unwind);

/* For the `size` bytes of code at `start` in `section`. */
void unwind_emit(const struct unwind *unwind, const struct machine_code *code, const struct section *section,
                 symbol_ref start, uint64_t size);
