/* The state of reading one function block. */
#pragma once

#include "ir/bitcode/tables.h"

struct typed_value {
  const struct ir_type *type;
  ir_value value;
  uint32_t home; /* the block that defines it */
};

struct forward_reference {
  ir_value *place;
  uint32_t number;
};

/* What a debug record refers to, until all values and metadata are known. */
struct debug_source {
  ir_metadata value, location; /* or 0 if the record has it already */
  ir_metadata address;         /* of a dbg.assign */
};

struct body_reader {
  struct ir_builder builder;
  const struct bitcode_module *bitcode;
  struct arena *arena;
  const uint64_t *next, *end; /* the rest of the record */
  uint32_t shared_count;      /* the module's values, which are numbered first */
  ARRAY(struct typed_value) values;
  ARRAY(struct forward_reference) forward;
  struct constant_table constants;
  struct number_map read_values; /* of the module's unread constants, by their place */

  ARRAY(uint64_t) bundle_records; /* for the next call: each a length, then that many operands */
  ARRAY(struct debug_source) debug_sources;
  index_array dropped;   /* the calls of debug intrinsics, by their place among the block's instructions */
  uint32_t last_dropped; /* the instruction count when the last of them was read */
  uint32_t last_location;
  bool needs_metadata;
  struct bit_place metadata_place;
};

/* Reads the record between `next` and `end`. False if its code is no instruction's. */
bool bitcode_read_instruction(struct body_reader *reader, uint32_t code);

ir_value bitcode_use_unread(struct body_reader *reader, const struct ir_constant *unread);

/* For an operand of the last instruction. */
void bitcode_refer_forward(struct body_reader *reader, ir_value *place, uint32_t local);

/* Takes a call's arguments. */
void bitcode_read_debug_intrinsic(struct body_reader *reader, enum ir_intrinsic intrinsic);

static inline uint64_t take(struct body_reader *reader) {
  if (unlikely(reader->next == reader->end)) bit_corrupt(reader->arena, "an instruction's record is too short");
  return *reader->next++;
}

static inline uint64_t take_optional(struct body_reader *reader) {
  return reader->next == reader->end ? 0 : *reader->next++;
}

static inline uint32_t remaining(const struct body_reader *reader) { return (uint32_t)(reader->end - reader->next); }

/* Most operands count back from the next value's number, modulo 2^32. */
static inline uint32_t absolute(const struct body_reader *reader, uint64_t relative) {
  return reader->shared_count + reader->values.count - (uint32_t)relative;
}

/* Stores a value, or notes where a forward reference is to go. Returns its type if it is known. */
static inline __attribute__((always_inline)) const struct ir_type *use_value(struct body_reader *reader,
                                                                             uint32_t number, ir_value *place) {
  uint32_t local = number - reader->shared_count;
  if (likely(local < reader->values.count)) {
    *place = reader->values.items[local].value;
    return reader->values.items[local].type;
  }
  if (number < reader->shared_count) {
    const struct ir_constant *constant = reader->bitcode->constants.constants.items[number];
    *place = likely(constant->kind != IR_CONSTANT_UNREAD) ? ir_add_constant(&reader->builder, constant)
                                                          : bitcode_use_unread(reader, constant);
    return constant->type;
  }
  bitcode_refer_forward(reader, place, local);
  return NULL;
}

static inline void note_metadata(struct body_reader *reader, ir_metadata handle) {
  reader->needs_metadata |= handle > reader->builder.body->metadata.shared_count;
}
