/* A block of constants. One may use a later one, so those with operands are kept as records and made at the end.
 * The module's arrays and structs, which are nearly all initializers, are only stepped over until someone needs them.
 */
#include "ir/make/constants.h"
#include "ir/bitcode/tables.h"

enum constant_code {
  SET_TYPE = 1,
  ZERO,
  UNDEF,
  INTEGER,
  WIDE_INTEGER,
  FLOAT,
  AGGREGATE,
  STRING,
  TERMINATED_STRING,
  BINARY,
  CAST,
  OLD_ADDRESS,
  SELECT,
  EXTRACT_ELEMENT,
  INSERT_ELEMENT,
  SHUFFLE,
  COMPARE,
  RESIZING_SHUFFLE = 19,
  OLD_INBOUNDS_ADDRESS,
  BLOCK_ADDRESS,
  DATA,
  OLD_ADDRESS_IN_RANGE = 24,
  UNARY,
  POISON,
  DSO_LOCAL_EQUIVALENT,
  NO_CFI = 29,
  INLINE_ASM,
  ADDRESS_IN_RANGE,
  ADDRESS,
  SIGNED_POINTER,
};

/* Stands in the table for a constant that is not made yet; only then is the type NULL. */
struct postponed {
  struct ir_constant marker;
  const struct ir_type *type;
  uint32_t code, count;
  uint64_t operands[];
};

struct constant_reader {
  const struct bitcode_module *bitcode;
  struct arena *arena;
  struct constant_table *table;

  /* The long ones that were unread, by their place: a few bits can name one many times. */
  struct number_map long_indices;
  constant_array long_ones;
};

static const struct ir_constant *read_data(const struct bit_block *block, const struct ir_type *type) {
  unsigned size = ir_data_element_size(type);
  uint32_t count = block->count;
  if (!size || type->count != (uint64_t)count + (block->code == TERMINATED_STRING))
    bit_corrupt(block->arena, "constant data does not fit its type");
  uint8_t *data = arena_allocate(block->arena, type->count * size + 8);
  const uint64_t *operands = block->operands;
  for (size_t i = 0; i < count; i++) store_integer(data + i * size, operands[i], 8, false);
  store_integer(data + (size_t)count * size, 0, 8, false);
  return ir_make_data(block->arena, type, data);
}

static const struct ir_constant *read_inline_asm(const struct bitcode_module *bitcode, const struct bit_block *block) {
  bit_need(block, 3);
  uint64_t flags = block->operands[1];
  struct ir_inline_asm *assembly = arena_raw(block->arena, struct ir_inline_asm, 1);
  *assembly = (struct ir_inline_asm){
      .text = bit_text(block, 3, block->operands[2]), .has_side_effects = flags & 1, .can_unwind = flags & 8};
  uint32_t next = 3 + (uint32_t)assembly->text.length;
  assembly->constraints = bit_text(block, next + 1, bit_optional(block, next));
  const struct ir_type *type = bitcode_type(bitcode, block->operands[0], block->arena);
  if (type->kind != IR_TYPE_FUNCTION) bit_corrupt(block->arena, "inline assembly has no function type");
  struct ir_constant *constant = ir_new_constant(block->arena, IR_CONSTANT_ASM, type);
  constant->assembly = assembly;
  return constant;
}

static const struct ir_constant *postpone(const struct bit_block *block, const struct ir_type *type) {
  struct postponed *postponed = arena_allocate(block->arena, sizeof *postponed + block->count * sizeof(uint64_t));
  postponed->marker.type = NULL;
  postponed->type = type;
  postponed->code = block->code;
  postponed->count = block->count;
  memcpy(postponed->operands, block->operands, block->count * sizeof(uint64_t));
  return &postponed->marker;
}

static const struct ir_constant *read_constant(const struct bitcode_module *bitcode, struct bit_block *block,
                                               const struct ir_type *type) {
  struct arena *arena = block->arena;
  switch (block->code) {
  case INTEGER: bit_need(block, 1); return ir_make_integer(arena, type, (int64_t)bit_signed(block->operands[0]));
  case ZERO: return ir_make_filler(arena, IR_CONSTANT_ZERO, type);
  case UNDEF: return ir_make_filler(arena, IR_CONSTANT_UNDEF, type);
  case POISON: return ir_make_filler(arena, IR_CONSTANT_POISON, type);
  case WIDE_INTEGER:
    for (uint32_t i = 0; i < block->count; i++) block->operands[i] = bit_signed(block->operands[i]);
    return ir_make_number(arena, type, block->operands, block->count, 0);
  case FLOAT: return ir_make_number(arena, type, block->operands, block->count, 0);
  case STRING:
  case TERMINATED_STRING:
  case DATA: return read_data(block, type);
  case INLINE_ASM: return read_inline_asm(bitcode, block);
  default: return postpone(block, type);
  }
}

static const struct ir_constant *resolve(struct constant_reader *reader, uint64_t number, unsigned depth);

static uint64_t operand(struct constant_reader *reader, const struct postponed *record, uint64_t index) {
  if (index >= record->count) bit_corrupt(reader->arena, "a constant's record is too short");
  return record->operands[index];
}

/* `places` has a digit for each operand: where the record holds its number. */
static struct ir_expression *start_expression(struct constant_reader *reader, const struct postponed *record,
                                              enum ir_opcode opcode, const char *places, unsigned depth) {
  struct ir_expression *expression = ir_start_expression(reader->arena, record->type, opcode);
  expression->base.operand_count = (uint32_t)strlen(places);
  const struct ir_constant **operands =
      arena_raw(reader->arena, const struct ir_constant *, expression->base.operand_count);
  for (uint32_t i = 0; i < expression->base.operand_count; i++)
    operands[i] = resolve(reader, operand(reader, record, (uint64_t)(places[i] - '0')), depth);
  expression->base.operands = operands;
  return expression;
}

/* The source type, flags and a range, by the record's code; then a type and a value for each operand. */
static struct ir_expression *start_address(struct constant_reader *reader, const struct postponed *record,
                                           unsigned depth) {
  struct ir_expression *expression = start_expression(reader, record, IR_GETELEMENTPTR, "", depth);
  expression->source_type = bitcode_type(reader->bitcode, operand(reader, record, 0), reader->arena);
  bool has_flags = record->code != OLD_ADDRESS && record->code != OLD_INBOUNDS_ADDRESS;
  uint64_t flags = has_flags ? operand(reader, record, 1) : record->code == OLD_INBOUNDS_ADDRESS, first = 1 + has_flags;
  expression->flags = (uint16_t)bitcode_address_flags(record->code == OLD_ADDRESS_IN_RANGE ? flags & 1 : flags);
  if (record->code == ADDRESS_IN_RANGE) {
    uint64_t words = operand(reader, record, 3);
    first = operand(reader, record, 2) <= 64 ? 5 : 4 + (words & UINT32_MAX) + (words >> 32);
  }
  operand(reader, record, first + 1);
  expression->base.operand_count = (uint32_t)(record->count - first) / 2;
  const struct ir_constant **operands =
      arena_raw(reader->arena, const struct ir_constant *, expression->base.operand_count);
  for (uint32_t i = 0; i < expression->base.operand_count; i++)
    operands[i] = resolve(reader, record->operands[first + 2ULL * i + 1], depth);
  expression->base.operands = operands;
  return expression;
}

static struct ir_expression *read_expression(struct constant_reader *reader, const struct postponed *record,
                                             unsigned depth) {
  struct arena *arena = reader->arena;
  uint64_t first = operand(reader, record, 0);
  struct ir_expression *expression;
  switch (record->code) {
  case BINARY:
    expression = start_expression(reader, record, bitcode_binary_opcode(first, record->type, arena), "12", depth);
    expression->flags = (uint16_t)bitcode_flags(expression->opcode, record->count > 3 ? record->operands[3] : 0);
    return expression;
  case COMPARE:
    expression = start_expression(reader, record, IR_ICMP, "12", depth);
    expression->predicate = (enum ir_predicate)min_u64(operand(reader, record, 3), UINT8_MAX);
    if (expression->predicate <= IR_FCMP_TRUE) expression->opcode = IR_FCMP;
    return expression;
  case UNARY: return start_expression(reader, record, IR_FNEG, "1", depth);
  case CAST: return start_expression(reader, record, bitcode_cast_opcode(first, arena), "2", depth);
  case SELECT: return start_expression(reader, record, IR_SELECT, "012", depth);
  case EXTRACT_ELEMENT: return start_expression(reader, record, IR_EXTRACTELEMENT, "13", depth);
  case INSERT_ELEMENT: return start_expression(reader, record, IR_INSERTELEMENT, "013", depth);
  case SHUFFLE: return start_expression(reader, record, IR_SHUFFLEVECTOR, "012", depth);
  case RESIZING_SHUFFLE: return start_expression(reader, record, IR_SHUFFLEVECTOR, "123", depth);
  case OLD_ADDRESS:
  case OLD_INBOUNDS_ADDRESS:
  case OLD_ADDRESS_IN_RANGE:
  case ADDRESS_IN_RANGE:
  case ADDRESS: return start_address(reader, record, depth);
  case SIGNED_POINTER: unsupported(arena, "ptrauth constants are not supported");
  default: bit_corrupt(arena, "a kind of constant is unknown");
  }
}

static const struct ir_constant *make_aggregate(struct constant_reader *reader, const struct ir_type *type,
                                                const uint64_t *numbers, uint32_t count, unsigned depth) {
  const struct ir_constant **members = arena_raw(reader->arena, const struct ir_constant *, count);
  for (uint32_t i = 0; i < count; i++) members[i] = resolve(reader, numbers[i], depth);
  return ir_make_aggregate(reader->arena, type, members, count);
}

static const struct ir_constant *read_unread(struct constant_reader *reader, const struct ir_constant *unread,
                                             unsigned depth) {
  bool is_long = unread->type->size > IR_SMALL_INITIALIZER;
  uint32_t known = is_long ? number_map_get(&reader->long_indices, unread->bits) : MAP_ABSENT;
  if (known != MAP_ABSENT) return reader->long_ones.items[known];
  const struct bitcode_module *bitcode = reader->bitcode;
  struct bit_block block;
  bit_open_with(&block, &bitcode->stream, bitcode->constants_place, bitcode->constant_abbreviations, reader->arena);
  block.position = unread->bits;
  bit_next(&block);
  const struct ir_constant *constant = block.code == AGGREGATE
                                           ? make_aggregate(reader, unread->type, block.operands, block.count, depth)
                                           : read_data(&block, unread->type);
  if (!is_long) return constant;
  *number_map_at(reader->arena, &reader->long_indices, unread->bits) = reader->long_ones.count;
  array_push(reader->arena, &reader->long_ones, constant);
  return constant;
}

static const struct ir_constant *make(struct constant_reader *reader, struct postponed *record, unsigned depth) {
  struct arena *arena = reader->arena;
  if (record->code == AGGREGATE) return make_aggregate(reader, record->type, record->operands, record->count, depth);
  if (record->code != BLOCK_ADDRESS && record->code != DSO_LOCAL_EQUIVALENT && record->code != NO_CFI)
    return ir_finish_expression(arena, read_expression(reader, record, depth));
  const struct ir_constant *function = resolve(reader, operand(reader, record, 1), depth);
  if (function->kind != IR_CONSTANT_GLOBAL) bit_corrupt(arena, "a constant needs a global");
  if (record->code != BLOCK_ADDRESS) return function;
  return &ir_make_block_address(arena, function->global, (uint32_t)min_u64(operand(reader, record, 2), UINT32_MAX))
              ->base;
}

static const struct ir_constant *resolve(struct constant_reader *reader, uint64_t number, unsigned depth) {
  const struct ir_constant *constant = bitcode_constant(reader->table, number);
  if (!constant) bit_corrupt(reader->arena, "a constant is not defined");
  if (constant->type && constant->kind != IR_CONSTANT_UNREAD) return constant;
  if (depth >= IR_MAX_NESTING)
    unsupported(reader->arena, "a constant contains itself, or is nested more than %d deep", IR_MAX_NESTING);
  if (constant->type) return read_unread(reader, constant, depth + 1);
  constant = make(reader, (struct postponed *)constant, depth + 1);
  return reader->table->constants.items[number - reader->table->first] = constant;
}

const struct ir_constant *bitcode_read_unread(const struct bitcode_module *bitcode, const struct ir_constant *unread,
                                              struct arena *arena) {
  /* Nothing in the module's table is postponed by now, so it is not written. */
  struct constant_reader reader = {bitcode, arena, .table = (struct constant_table *)&bitcode->constants};
  return read_unread(&reader, unread, 0);
}

/* The codes of the records of this type that can wait. */
static uint64_t unread_codes(const struct ir_type *type) {
  if (!ir_is_aggregate(type) || !type->sized || !type->size) return 0;
  return 1 << AGGREGATE | 1 << STRING | 1 << TERMINATED_STRING | 1 << DATA;
}

static void finish_table(struct constant_reader *reader, uint32_t first) {
  const struct constant_table *table = reader->table;
  for (uint32_t i = first; i < table->constants.count; i++)
    if (!table->constants.items[i]->type) resolve(reader, (uint64_t)table->first + i, 0);
}

/* Returns the block's abbreviations. */
static abbreviation_array read_block(struct constant_reader *reader, const struct ir_type *type, struct bit_place place,
                                     bool may_wait) {
  struct arena *arena = reader->arena;
  constant_array *constants = &reader->table->constants;
  struct bit_block block;
  bit_open(&block, &reader->bitcode->stream, place, arena);
  for (uint64_t start = block.position, waiting = 0; waiting ? bit_skim(&block, ~waiting) : bit_next(&block);
       start = block.position) {
    if (block.code == SET_TYPE) {
      type = bitcode_type(reader->bitcode, bit_optional(&block, 0), arena);
      waiting = may_wait ? unread_codes(type) : 0;
    } else if (block.code < 64 && waiting >> block.code & 1) {
      array_push(arena, constants, ir_make_unread(arena, type, start));
    } else if (block.code != CODE_SUBBLOCK) {
      array_push(arena, constants, read_constant(reader->bitcode, &block, type));
    }
  }
  return block.abbreviations;
}

void bitcode_read_constants(const struct bitcode_module *bitcode, struct ir_types *types, struct constant_table *table,
                            struct bit_place place) {
  struct constant_reader reader = {bitcode, types->arena, .table = table};
  uint32_t first = table->constants.count;
  read_block(&reader, types->common->integers[32], place, false);
  finish_table(&reader, first);
}

void bitcode_index_constants(struct bitcode_module *bitcode, const struct ir_types *types, struct bit_place place,
                             struct arena *arena) {
  struct constant_reader reader = {bitcode, arena, .table = &bitcode->constants};
  bitcode->constants_place = place;
  bitcode->constant_abbreviations = read_block(&reader, types->common->integers[32], place, true);
}

void bitcode_finish_constants(struct bitcode_module *bitcode, uint32_t first, struct arena *arena) {
  finish_table(&(struct constant_reader){bitcode, arena, .table = &bitcode->constants}, first);
}
