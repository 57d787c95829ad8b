/* The part of a stack frame that is the same on every target. */
#pragma once

#include "machine/target.h"

/* The offset of a slot that no instruction names. */
#define SLOT_UNPLACED INT64_MIN

struct frame_extent {
  uint64_t end;       /* past the last slot; `start` if there is none */
  uint8_t align_log2; /* the largest of any slot: the address that offsets count from must be aligned to it */
};

/* Gives offsets, upward from `start`, to the local, protector and spill slots. The protector comes last. If all of them
 * end within `reach`, the offset up to which an access costs the same, the smallest come first. Otherwise those with
 * the most accesses for their size do. Slots that the code does not name are left out. At -O0, slots within reach are
 * all kept, and are sorted only for a protector. */
struct frame_extent lay_out_slots(struct machine_code *code, uint64_t start, uint64_t reach);

/* Notes the finished frame's size, and warns if it is larger than the function's "warn-stack-size". */
void check_frame_size(const struct machine_code *code, uint64_t size);

/* For -print-stack-usage and -stack-size-section, once the code is emitted. */
void report_frame_size(const struct function *function);
