/* The numbered things that bitcode refers to, and the readers of the blocks that define them. */
#pragma once

#include "ir/bitcode/bitcode.h"
#include "ir/bitcode/stream.h"
#include "ir/make/builder.h"
#include "ir/make/globals.h"

typedef ARRAY(const struct ir_constant *) constant_array;
typedef ARRAY(struct span) span_array;

/* The constants of a module or a body. They are the values from number `first` on. */
struct constant_table {
  const struct constant_table *shared; /* a body's module's */
  constant_array constants;
  uint32_t first;
};

/* The metadata of a module or a body: strings, then nodes, with the handles after those of `shared`. */
struct ir_metadata_index {
  const struct ir_metadata_index *shared;
  const struct constant_table *constants;
  struct bit_place place;
  abbreviation_array abbreviations;
  uint32_t first, string_count;
  const char *characters;
  const uint32_t *string_starts; /* and the end of the last */
  ARRAY(uint64_t) positions;
};

struct metadata_kind {
  struct span name;
  uint32_t flag; /* from ir_attachment_flag */
};

struct bitcode_module {
  struct bit_stream stream;
  struct bit_place place;
  struct span strings;
  uint32_t function_width;
  ARRAY(const struct ir_type *) types;
  const char **refused_types; /* the message for each of `types` that is NULL */
  ARRAY(const struct ir_attributes *) attribute_lists;
  struct constant_table constants;
  struct bit_place constants_place; /* with its abbreviations, for those that are unread */
  abbreviation_array constant_abbreviations;
  struct ir_metadata_index metadata;
  const struct ir_metadata_index **kept_metadata; /* by global, of its body; NULL without debug information */
  ARRAY(struct metadata_kind) metadata_kinds;
  span_array bundle_tags, sync_scopes;
};

static inline const struct ir_type *bitcode_type(const struct bitcode_module *bitcode, uint64_t number,
                                                 struct arena *arena) {
  if (unlikely(number >= bitcode->types.count)) bit_corrupt(arena, "a type is not defined");
  if (unlikely(!bitcode->types.items[number])) unsupported(arena, "%s", bitcode->refused_types[number]);
  return bitcode->types.items[number];
}

static inline const struct ir_attributes *bitcode_attributes(const struct bitcode_module *bitcode, uint64_t number,
                                                             struct arena *arena) {
  if (unlikely(number > bitcode->attribute_lists.count)) bit_corrupt(arena, "an attribute list is not defined");
  return number ? bitcode->attribute_lists.items[number - 1] : &ir_no_attributes;
}

static inline const struct metadata_kind *bitcode_metadata_kind(const struct bitcode_module *bitcode, uint64_t number,
                                                                struct arena *arena) {
  if (unlikely(number >= bitcode->metadata_kinds.count)) bit_corrupt(arena, "a kind of metadata is not defined");
  return &bitcode->metadata_kinds.items[number];
}

/* NULL if the value is no constant. */
static inline const struct ir_constant *bitcode_constant(const struct constant_table *table, uint64_t number) {
  if (table->shared && number < table->first) table = table->shared;
  return number - table->first < table->constants.count ? table->constants.items[number - table->first] : NULL;
}

/* For any use of a module's constant but as an initializer. */
static inline const struct ir_constant *bitcode_whole(const struct bitcode_module *bitcode,
                                                      const struct ir_constant *constant, struct arena *arena) {
  return constant && constant->kind == IR_CONSTANT_UNREAD ? bitcode_read_unread(bitcode, constant, arena) : constant;
}

/* The log2 of an alignment that is stored plus one, with 0 for `otherwise` bytes. */
static inline uint8_t bitcode_alignment(uint64_t encoded, uint64_t otherwise, struct arena *arena) {
  if (unlikely(encoded > IR_MAX_ALIGNMENT_LOG2 + 1)) bit_corrupt(arena, "an alignment is too large");
  return (uint8_t)(likely(encoded) ? encoded - 1 : log2_floor(otherwise));
}

static inline uint32_t bitcode_fast_math(uint64_t encoded) {
  return encoded & 1 ? IR_FAST_MATH : (uint32_t)(encoded << 8) & IR_FAST_MATH;
}

static inline uint32_t bitcode_address_flags(uint64_t encoded) {
  return (encoded & 1 ? IR_INBOUNDS | IR_NSW : 0) | (encoded & 2 ? IR_NSW : 0) | (encoded & 4 ? IR_NUW : 0);
}

static inline enum ir_opcode bitcode_binary_opcode(uint64_t number, const struct ir_type *type, struct arena *arena) {
  static const uint8_t of_floats[IR_XOR - IR_ADD + 1] = {IR_FADD, IR_FSUB, IR_FMUL, [IR_SDIV - IR_ADD] = IR_FDIV,
                                                         [IR_SREM - IR_ADD] = IR_FREM};
  if (unlikely(number > IR_XOR - IR_ADD)) bit_corrupt(arena, "an operator is unknown");
  return unlikely(ir_holds_floats(type)) && of_floats[number] ? of_floats[number] : IR_ADD + number;
}

static inline enum ir_opcode bitcode_cast_opcode(uint64_t number, struct arena *arena) {
  enum { POINTER_TO_ADDRESS = 13 };
  if (unlikely(number > POINTER_TO_ADDRESS)) bit_corrupt(arena, "a cast is unknown");
  return number == POINTER_TO_ADDRESS ? IR_PTRTOINT : IR_TRUNC + number;
}

/* The flags of a binary operator, a cast or a comparison. */
static inline uint32_t bitcode_flags(enum ir_opcode opcode, uint64_t encoded) {
  switch (opcode) {
  case IR_ADD:
  case IR_SUB:
  case IR_MUL:
  case IR_SHL:
  case IR_TRUNC: return encoded & (IR_NUW | IR_NSW);
  case IR_UDIV:
  case IR_SDIV:
  case IR_LSHR:
  case IR_ASHR: return encoded & 1 ? IR_EXACT : 0;
  case IR_OR: return encoded & 1 ? IR_DISJOINT : 0;
  case IR_ZEXT:
  case IR_UITOFP: return encoded & 1 ? IR_NNEG : 0;
  case IR_ICMP: return encoded & 1 ? IR_SAMESIGN : 0;
  case IR_FADD ... IR_FNEG:
  case IR_FPTRUNC:
  case IR_FPEXT:
  case IR_FCMP: return bitcode_fast_math(encoded);
  default: return 0;
  }
}

void bitcode_read_types(struct ir_module *module, struct bit_place place, struct arena *arena);
void bitcode_read_attributes(struct bitcode_module *bitcode, struct bit_place groups, struct bit_place lists,
                             struct arena *arena);

/* Appends the module's constants to its table in two steps, of which the first needs no global. */
void bitcode_index_constants(struct bitcode_module *bitcode, const struct ir_types *types, struct bit_place place,
                             struct arena *arena);
void bitcode_finish_constants(struct bitcode_module *bitcode, uint32_t first, struct arena *arena);

/* Appends a body's constants to the table. */
void bitcode_read_constants(const struct bitcode_module *bitcode, struct ir_types *types, struct constant_table *table,
                            struct bit_place place);

struct global_attachments {
  uint64_t global;
  struct ir_attachments attachments;
};
typedef ARRAY(struct global_attachments) global_attachment_array;

/* Finds where each string and node of the module is, and reads named metadata and the attachments of globals. */
global_attachment_array bitcode_index_module_metadata(struct ir_module *module, struct bit_place place,
                                                      struct arena *arena);

const struct ir_metadata_index *bitcode_index_body_metadata(const struct bitcode_module *bitcode,
                                                            const struct ir_global *function,
                                                            const struct constant_table *constants,
                                                            struct bit_place place, struct arena *arena);

enum metadata_code { METADATA_VALUE = 2, METADATA_LOCATION = 7, METADATA_ARGUMENT_LIST = 46 };

/* The code of a node's record, or 0. */
uint32_t bitcode_metadata_code(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena);

/* Above its position, a node may have its record's code. */
enum { METADATA_CODE_SHIFT = 56 };

static inline const struct ir_metadata_index *bitcode_index_of(const struct ir_metadata_table *table,
                                                               ir_metadata handle) {
  return handle <= table->index->first && table->index->shared ? table->index->shared : table->index;
}

/* Reads a node's record into `block`. False for a null handle or a string. */
bool bitcode_metadata_record(const struct ir_metadata_table *table, ir_metadata handle, struct bit_block *block,
                             struct arena *arena);

/* The handle of the node that has this number when counting from 0. */
static inline ir_metadata bitcode_handle(uint64_t number) { return (ir_metadata)min_u64(number, UINT32_MAX - 1) + 1; }
