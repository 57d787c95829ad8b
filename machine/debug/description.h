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

struct description {
  struct machine_code *code;
  struct dwarf_function *function;
  const struct dwarf_part *parts; /* by debug record */
  struct record_facts *facts;     /* likewise */
  struct emitted_code emitted;
  struct dwarf_code result;
  ARRAY(struct machine_debug_value) residents; /* what has one place throughout, and so needs no tracking */
  uint32_t *boundaries; /* by instruction: the offset from which all before it in its block has run */
};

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
