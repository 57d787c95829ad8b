/* A function block: its subblocks, debug information and forward references. */
#include "ir/bitcode/body.h"

enum body_code {
  BLOCK_COUNT = 1,
  SAME_LOCATION = 33,
  LOCATION = 35,
  BUNDLE = 55,
  BLOCK_ADDRESS_USERS = 60,
  DEBUG_VALUE,
  DEBUG_DECLARE,
  DEBUG_ASSIGN,
  DEBUG_SIMPLE_VALUE,
  DEBUG_LABEL,
  DEBUG_DECLARE_VALUE,
};

static bool keeps_debug_info(const struct body_reader *reader) { return reader->builder.body->module->has_debug_info; }

static struct bit_place place_of_body(const struct ir_module *module, const struct ir_global *function) {
  const struct bitcode_module *bitcode = module->bitcode;
  uint64_t start = function->body_offset - (uint64_t)((const char *)bitcode->stream.data - module->input.data);
  return (struct bit_place){8 * start, 8 * (start + function->body_size), BLOCK_FUNCTION, bitcode->function_width};
}

static struct constant_table empty_constants(const struct bitcode_module *bitcode, const struct ir_global *function) {
  return (struct constant_table){.shared = &bitcode->constants,
                                 .first = bitcode->constants.constants.count + (uint32_t)function->type->count};
}

/* One of the blocks that come before a function's instructions. Its `end` is 0 if there is none. */
static struct bit_place find_leading_block(const struct ir_module *module, const struct ir_global *function,
                                           enum block_id id, struct arena *arena) {
  struct bit_block block;
  bit_open(&block, &module->bitcode->stream, place_of_body(module, function), arena);
  while (bit_next(&block) && (block.code == BLOCK_COUNT || block.code == CODE_SUBBLOCK))
    if (block.code == CODE_SUBBLOCK && block.subblock.id == id) return block.subblock;
  return (struct bit_place){0};
}

void bitcode_read_body_metadata(const struct ir_module *module, const struct ir_global *function,
                                struct ir_metadata_table *table, struct arena *arena) {
  struct bit_place place = find_leading_block(module, function, BLOCK_METADATA, arena);
  struct constant_table constants = empty_constants(module->bitcode, function);
  if (place.end) table->index = bitcode_index_body_metadata(module->bitcode, function, &constants, place, arena);
}

/* The record lists the other functions whose constants hold addresses of this one's blocks. */
static void read_block_address_users(struct body_reader *reader) {
  const struct ir_module *module = reader->builder.body->module;
  while (remaining(reader)) {
    uint64_t number = take(reader);
    if (number >= module->global_count || !module->globals[number].body_offset)
      bit_corrupt(reader->arena, "a block's address is used by no function");
    struct bit_place place = find_leading_block(module, &module->globals[number], BLOCK_CONSTANTS, reader->arena);
    struct constant_table table = empty_constants(reader->bitcode, &module->globals[number]);
    if (place.end) bitcode_read_constants(reader->bitcode, &reader->builder.types, &table, place);
    array_for_each (constant, &table.constants) ir_note_block_address(&reader->builder, *constant);
  }
}

static void read_constants(struct body_reader *reader, struct bit_place place) {
  struct ir_builder *builder = &reader->builder;
  struct constant_table *table = &reader->constants;
  if (reader->values.count != builder->body->argument_count) bit_corrupt(reader->arena, "constants are out of place");
  array_reserve(reader->arena, &table->constants, (place.end - place.start) / 24);
  bitcode_read_constants(reader->bitcode, &builder->types, table, place);
  array_for_each (item, &table->constants) {
    const struct ir_constant *constant = *item;
    ir_note_block_address(builder, constant);
    array_push(reader->arena, &reader->values,
               (struct typed_value){constant->type, ir_add_constant(builder, constant), HOME_EVERYWHERE});
  }
}

ir_value bitcode_use_unread(struct body_reader *reader, const struct ir_constant *unread) {
  uint32_t *value = number_map_at(reader->arena, &reader->read_values, unread->bits);
  if (*value == MAP_ABSENT)
    *value = ir_add_constant(&reader->builder, bitcode_read_unread(reader->bitcode, unread, reader->arena));
  return *value;
}

void bitcode_refer_forward(struct body_reader *reader, ir_value *place, uint32_t local) {
  *place = 0;
  array_push(reader->arena, &reader->forward, (struct forward_reference){place, local});
  ir_doubt(&reader->builder);
}

static void read_function_attachments(struct body_reader *reader, const struct bit_block *block) {
  for (uint32_t i = 0; i < block->count; i += 2) {
    struct span name = bitcode_metadata_kind(reader->bitcode, block->operands[i], reader->arena)->name;
    ir_metadata node = bitcode_handle(block->operands[i + 1]);
    note_metadata(reader, node);
    array_push(reader->arena, &reader->builder.attachments, (struct ir_attachment){.name = name, .node = node});
  }
}

/* An instruction's record begins with its place, which counts the calls that became debug records. */
static void read_attachments(struct body_reader *reader, struct bit_place place) {
  struct ir_builder *builder = &reader->builder;
  uint32_t dropped = 0;
  uint64_t previous = 0;
  struct bit_block block;
  for (bit_open(&block, &reader->bitcode->stream, place, reader->arena); bit_next(&block);) {
    if (block.count % 2 == 0) {
      read_function_attachments(reader, &block);
      continue;
    }
    for (uint32_t i = 1; i < block.count; i += 2) {
      const struct metadata_kind *kind = bitcode_metadata_kind(reader->bitcode, block.operands[i], reader->arena);
      if (!kind->flag) continue;
      uint64_t number = block.operands[0];
      while (dropped < reader->dropped.count && reader->dropped.items[dropped] < number) dropped++;
      if (dropped < reader->dropped.count && reader->dropped.items[dropped] == number) break;
      if (number < previous || number - dropped >= builder->instructions.count - builder->body->argument_count)
        bit_corrupt(reader->arena, "metadata is attached to no instruction");
      previous = number;
      uint32_t instruction = (uint32_t)number - dropped + builder->body->argument_count;
      ir_metadata node = bitcode_handle(block.operands[i + 1]);
      if (kind->flag & (IR_HAS_ATTACHMENTS | IR_HAS_TYPE_TAG)) note_metadata(reader, node);
      ir_attach(builder, kind->flag, (struct ir_attachment){kind->name, node, instruction});
    }
  }
}

static void read_argument_names(const struct body_reader *reader, struct bit_place place) {
  enum { VALUE_NAME = 1 };
  const struct ir_body *body = reader->builder.body;
  struct bit_block block;
  for (bit_open(&block, &reader->bitcode->stream, place, reader->arena); body->argument_names && bit_next(&block);) {
    uint64_t index = bit_optional(&block, 0) - reader->shared_count;
    if (block.code == VALUE_NAME && index < body->argument_count) body->argument_names[index] = bit_rest(&block, 1);
  }
}

static void add_debug_record(struct body_reader *reader, struct ir_debug_record record, struct debug_source source) {
  array_push(reader->arena, &reader->builder.debug_records, record);
  array_push(reader->arena, &reader->debug_sources, source);
}

void bitcode_read_debug_intrinsic(struct body_reader *reader, enum ir_intrinsic intrinsic) {
  struct ir_builder *builder = &reader->builder;
  array_push(reader->arena, &reader->dropped,
             builder->instructions.count - builder->body->argument_count + reader->dropped.count);
  reader->last_dropped = builder->instructions.count;
  if (!keeps_debug_info(reader)) return;
  struct ir_debug_record record = {
      .kind = ir_debug_intrinsic_record(intrinsic), .instruction = builder->instructions.count, .value = IR_NO_VALUE};
  struct debug_source source = {0};
  if (record.kind != IR_DEBUG_LABEL) source.value = bitcode_handle(absolute(reader, take(reader)));
  record.variable = bitcode_handle(absolute(reader, take(reader)));
  if (record.kind != IR_DEBUG_LABEL) record.expression = bitcode_handle(absolute(reader, take(reader)));
  if (remaining(reader) > 1) source.address = bitcode_handle(absolute(reader, reader->next[1]));
  add_debug_record(reader, record, source);
}

static ir_value known_value(struct body_reader *reader, uint64_t number) {
  ir_value value = IR_NO_VALUE;
  if (number < absolute(reader, 0)) use_value(reader, (uint32_t)number, &value);
  return value;
}

/* It follows the instruction that it comes before. */
static void read_debug_record(struct body_reader *reader, uint32_t code) {
  if (reader->builder.instructions.count == reader->builder.body->argument_count)
    bit_corrupt(reader->arena, "a debug record is out of place");
  struct ir_debug_record record = {.instruction = reader->builder.instructions.count - 1, .value = IR_NO_VALUE};
  struct debug_source source = {.location = bitcode_handle(take(reader))};
  record.kind = code == DEBUG_LABEL ? IR_DEBUG_LABEL : code == DEBUG_DECLARE ? IR_DEBUG_DECLARE : IR_DEBUG_VALUE;
  record.variable = bitcode_handle(take(reader));
  if (code != DEBUG_LABEL) record.expression = bitcode_handle(take(reader));
  if (code == DEBUG_SIMPLE_VALUE)
    record.value = known_value(reader, absolute(reader, take(reader)));
  else if (code != DEBUG_LABEL)
    source.value = bitcode_handle(take(reader));
  if (code == DEBUG_ASSIGN && remaining(reader) > 2) source.address = bitcode_handle(reader->next[2]);
  add_debug_record(reader, record, source);
}

/* It belongs to the last instruction, even if that became a debug record. */
static void read_location(struct body_reader *reader, uint32_t code) {
  struct ir_builder *builder = &reader->builder;
  if (code == LOCATION) {
    const uint64_t *operands = reader->next;
    if (remaining(reader) < 4) bit_corrupt(reader->arena, "a location's record is too short");
    reader->last_location =
        ir_add_location(builder, (struct ir_location){(uint32_t)operands[0], (uint32_t)operands[1],
                                                      (uint32_t)operands[2], (uint32_t)operands[3]});
  }
  if (reader->last_dropped == builder->instructions.count)
    array_last(&builder->debug_records).location = reader->last_location;
  else if (builder->instructions.count)
    array_last(&builder->instructions).location = reader->last_location;
}

static void read_other_entry(struct body_reader *reader, const struct bit_block *block) {
  switch (block->code) {
  case LOCATION:
  case SAME_LOCATION:
    if (keeps_debug_info(reader)) read_location(reader, block->code);
    break;
  case DEBUG_VALUE ... DEBUG_DECLARE_VALUE:
    if (keeps_debug_info(reader)) read_debug_record(reader, block->code);
    break;
  case BLOCK_COUNT:
    array_reserve(reader->arena, &reader->builder.blocks,
                  min_u64(bit_optional(block, 0), (block->end - block->position) / 4));
    break;
  case BUNDLE:
    array_push(reader->arena, &reader->bundle_records, block->count);
    while (remaining(reader)) array_push(reader->arena, &reader->bundle_records, take(reader));
    break;
  case CODE_SUBBLOCK:
    if (block->subblock.id == BLOCK_CONSTANTS) read_constants(reader, block->subblock);
    if (block->subblock.id == BLOCK_ATTACHMENTS) read_attachments(reader, block->subblock);
    if (block->subblock.id == BLOCK_VALUE_NAMES) read_argument_names(reader, block->subblock);
    if (block->subblock.id == BLOCK_METADATA) reader->metadata_place = block->subblock;
    break;
  case BLOCK_ADDRESS_USERS: read_block_address_users(reader); break;
  default: bit_corrupt(reader->arena, "a kind of instruction is unknown");
  }
}

/* Gives one value, or those of a DIArgList, and returns their count. */
static uint32_t values_of_metadata(struct body_reader *reader, ir_metadata handle, ir_value *values, uint32_t limit) {
  enum { ARGUMENT_LIST = 46 };
  struct bit_block block;
  values[0] = IR_NO_VALUE;
  if (!bitcode_metadata_record(&reader->builder.body->metadata, handle, &block, reader->arena)) return 1;
  if (block.code == METADATA_VALUE && block.count > 1) values[0] = known_value(reader, block.operands[1]);
  if (block.code != ARGUMENT_LIST || limit == 1 || !block.count || block.count > limit) return 1;
  for (uint32_t i = 0; i < block.count; i++)
    values_of_metadata(reader, bitcode_handle(block.operands[i]), &values[i], 1);
  return block.count;
}

static uint32_t location_of_metadata(struct body_reader *reader, ir_metadata handle) {
  struct bit_block block;
  if (!bitcode_metadata_record(&reader->builder.body->metadata, handle, &block, reader->arena) ||
      block.code != METADATA_LOCATION)
    bit_corrupt(reader->arena, "a debug record has no location");
  bit_need(&block, 5);
  return ir_add_location(&reader->builder,
                         (struct ir_location){(uint32_t)block.operands[1], (uint32_t)block.operands[2],
                                              bitcode_handle(block.operands[3]), (uint32_t)block.operands[4]});
}

/* The records are rewritten in place, until one of several values needs more room. */
static void finish_debug_records(struct body_reader *reader) {
  struct ir_builder *builder = &reader->builder;
  const struct ir_debug_record *read = builder->debug_records.items;
  uint32_t total = reader->debug_sources.count;
  if (!total) return;
  /* The records of one variable, and of one call's parameters, share a location. */
  struct recent_location {
    ir_metadata handle;
    uint32_t index;
  } recent[32] = {0};
  builder->debug_records.count = 0;
  for (uint32_t i = 0; i < total; i++) {
    struct ir_debug_record record = read[i];
    struct debug_source source = reader->debug_sources.items[i];
    ir_value values[IR_MAX_DEBUG_ARGUMENTS], address;
    values[0] = record.value;
    uint32_t count = source.value ? values_of_metadata(reader, source.value, values, COUNT_OF(values)) : 1;
    if (source.address && count == 1) {
      values_of_metadata(reader, source.address, &address, 1);
      record.value = values[0];
      ir_apply_assignment(builder, &record, address);
      values[0] = record.value;
    }
    if (source.location) {
      struct recent_location *known = &recent[source.location % COUNT_OF(recent)];
      if (known->handle != source.location)
        *known = (struct recent_location){source.location, location_of_metadata(reader, source.location)};
      record.location = known->index;
    }
    if (count > 1 && read == builder->debug_records.items) read = arena_copy(reader->arena, read, total * sizeof *read);
    ir_add_debug_records(builder, record, values, count);
  }
}

const struct ir_body *bitcode_read_body(const struct ir_module *module, const struct ir_global *function,
                                        struct arena *arena) {
  const struct bitcode_module *bitcode = module->bitcode;
  struct body_reader reader = {.bitcode = bitcode, .arena = arena, .last_dropped = IR_NO_INDEX};
  uint32_t expected = (uint32_t)min_u64(function->body_size / (module->has_debug_info ? 24 : 6), 1 << 24) + 4;
  ir_start_body(&reader.builder, module, function, expected, arena);
  struct ir_body *body = reader.builder.body;
  body->sync_scopes = bitcode->sync_scopes.items;
  array_expect(arena, &reader.builder.far_uses, expected / 2 + 8);
  array_expect(arena, &reader.forward, expected / 8 + 8);
  reader.shared_count = bitcode->constants.constants.count;
  reader.constants = empty_constants(bitcode, function);
  if (module->has_debug_info) {
    array_expect(arena, &reader.builder.debug_records, expected);
    array_expect(arena, &reader.debug_sources, expected);
  }
  array_expect(arena, &reader.values, (size_t)body->argument_count + expected);
  for (uint32_t i = 0; i < body->argument_count; i++)
    array_push(arena, &reader.values, (struct typed_value){function->type->members[i], i, HOME_EVERYWHERE});

  struct bit_block block;
  for (bit_open(&block, &bitcode->stream, place_of_body(module, function), arena); bit_next(&block);) {
    reader.next = block.operands;
    reader.end = block.operands + block.count;
    if (block.code == LOCATION || !bitcode_read_instruction(&reader, block.code)) read_other_entry(&reader, &block);
  }

  array_for_each (reference, &reader.forward) {
    if (reference->number >= reader.values.count) bit_corrupt(arena, "a value is not defined");
    *reference->place = reader.values.items[reference->number].value;
  }
  if (reader.metadata_place.end && (reader.needs_metadata || module->has_debug_info))
    body->metadata.index =
        bitcode_index_body_metadata(bitcode, function, &reader.constants, reader.metadata_place, arena);
  finish_debug_records(&reader);
  array_retire(arena, &reader.values);
  array_retire(arena, &reader.forward);
  array_retire(arena, &reader.debug_sources);
  arena_collect_retired(arena);
  ir_finish_body(&reader.builder);
  array_retire(arena, &reader.builder.far_uses);
  return body;
}
