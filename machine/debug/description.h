/* What the steps of describing a function's code share. */
#pragma once

#include "machine/debug/describe.h"
#include "machine/debug/emitted.h"
#include "machine/target.h"

/* What the graph knew of a debug record's value. */
struct record_facts {
  int32_t addend;    /* the value is so much more than what its place holds; of a slot, the offset in it */
  bool is_loaded;    /* the value is at that address in the slot, rather than being it */
  register_id entry; /* the register that it entered the function in, or NO_REGISTER */
};

/* The offsets of the code from which an instruction's neighbours in its block, and itself, have run. */
struct progress {
  uint32_t start;      /* all before it */
  uint32_t done;       /* itself; 0 if it has no bytes */
  uint32_t first_done; /* itself or any after it */
};

struct description {
  struct machine_code *code;
  struct dwarf_function *function;
  const struct dwarf_part *parts; /* by debug record */
  struct record_facts *facts;     /* likewise */
  struct emitted_code emitted;
  struct dwarf_code result;
  ARRAY(struct machine_debug_value) residents; /* what has one place throughout, and so needs no tracking */
  struct progress *progress;                   /* by instruction */
};

/* addresses.c */

/* Of the block at this position in the code's order. */
static inline uint32_t block_end(const struct description *description, uint32_t position) {
  const index_array *order = &description->code->order;
  return position + 1 < order->count ? description->emitted.block_offsets[order->items[position + 1]]
                                     : description->emitted.size;
}

/* The rows of the line table, for a target that keeps its instructions in order. */
void add_plain_rows(struct description *description);

/* Adds the rows of the line table, and fills `progress` if any value is tracked. */
void follow_marks(struct description *description);

/* Where a span really ends, as the instruction that overwrites its place may run before its turn. */
uint32_t cut_short(const struct description *description, const struct machine_block *block,
                   const struct debug_span *span, uint32_t end);

static inline const struct ir_debug_record *record_of(const struct description *description,
                                                      const struct machine_debug_value *value) {
  return &description->code->function->body->debug_records[value->record];
}

static inline const struct ir_constant *constant_of(const struct ir_body *body, const struct ir_debug_record *record) {
  return record->value == IR_NO_VALUE ? NULL : ir_value_constant(body, record->value);
}

/* NULL unless it is a number or null. */
static inline const struct ir_constant *recorded_number(const struct ir_body *body,
                                                        const struct ir_debug_record *record) {
  const struct ir_constant *constant = constant_of(body, record);
  if (!constant || constant->kind > IR_CONSTANT_ZERO) return NULL;
  return constant->type->sized && constant->type->store_size <= 8 ? constant : NULL;
}

/* describe.c: the slot's address, or with DWARF_MEMORY what is there. */
struct dwarf_place slot_place(const struct description *description, uint32_t slot, enum dwarf_place_kind kind);

/* calls.c */
void describe_calls(struct description *description);
