/* A function's unwind tables: its entry in .eh_frame or .debug_frame, and its language-specific data area. The target
 * describes the frame and the calls as it writes the code, in order of address. Registers go by their DWARF numbers. */
#pragma once

#include "machine/code.h"

/* The state on entry to any function: the frame's address is the stack pointer, or without one is not stated. */
struct unwind_convention {
  uint8_t code_step;
  int8_t slot_bytes; /* negative if the stack grows upward */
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
  int64_t frame_size;
  ARRAY(int64_t) remembered_sizes;
  ARRAY(struct unwind_call) calls; /* all that may throw */
};

/* The rules that follow hold from this offset on. */
void unwind_advance(struct unwind *unwind, uint32_t offset);

/* DWARF's numbers for the rules. */
enum unwind_rule {
  CFA_ADVANCE4 = 0x04,
  CFA_OFFSET_EXTENDED = 0x05,
  CFA_RESTORE_EXTENDED = 0x06,
  CFA_UNDEFINED = 0x07,
  CFA_SAME_VALUE = 0x08,
  CFA_REGISTER = 0x09,
  CFA_REMEMBER = 0x0a,
  CFA_RESTORE = 0x0b,
  CFA_DEFINE = 0x0c,
  CFA_DEFINE_REGISTER = 0x0d,
  CFA_DEFINE_OFFSET = 0x0e,
  CFA_OFFSET_SIGNED = 0x11,
  CFA_DEFINE_SIGNED = 0x12,
  CFA_DEFINE_OFFSET_SIGNED = 0x13,
  CFA_VALUE_OFFSET_SIGNED = 0x15,
  CFA_ADVANCE = 0x40, /* these two hold a small operand */
  CFA_OFFSET = 0x80
};

void unwind_rule(struct unwind *unwind, enum unwind_rule rule, uint64_t operand);

/* A size is the frame's address less its register. A negative one, and any `below_frame`, is a multiple of a slot. */
void unwind_frame_size(struct unwind *unwind, int64_t size);
void unwind_frame_register(struct unwind *unwind, unsigned reg);
void unwind_define_frame(struct unwind *unwind, unsigned reg, int64_t size);
void unwind_saved(struct unwind *unwind, unsigned reg, int64_t below_frame);
void unwind_points_at(struct unwind *unwind, unsigned reg, int64_t below_frame);

/* Goes back to the state that unwind_remember saw last, and forgets it. */
void unwind_remember(struct unwind *unwind);
void unwind_restore(struct unwind *unwind);

/* For the `size` bytes of code at `start` in `section`. */
void unwind_emit(const struct unwind *unwind, const struct machine_code *code, const struct section *section,
                 symbol_ref start, uint64_t size);

/* Entries that assembly describes. */

/* How a pointer is stored: the DW_EH_PE encodings that we choose. */
enum { POINTER_ULEB = 0x01, POINTER_RELATIVE = 0x1b, POINTER_INDIRECT = 0x9b, POINTER_OMITTED = 0xff };

struct unwind_pointer {
  symbol_ref symbol; /* or 0 */
  uint8_t encoding;
};

/* 0 if no relocation can make a pointer of this encoding. */
unsigned unwind_pointer_size(const struct fragment *fragment, unsigned encoding);

struct unwind_entry {
  symbol_ref start;
  uint64_t size;
  struct unwind_pointer personality, table;
  symbol_ref common;   /* if set, names a CIE that all entries with this name share */
  bool is_common_made; /* by an earlier fragment */
  uint8_t return_address;
  bool is_signal_frame;
  bool is_simple; /* it starts without the convention's state */
};

/* To .eh_frame, and to .debug_frame. */
void unwind_emit_entry(const struct unwind *unwind, struct fragment *fragment, const struct unwind_entry *entry);
void unwind_emit_debug_entry(const struct unwind *unwind, struct fragment *fragment, const struct unwind_entry *entry);
