/* Finds where metadata is, and reads strings, constants and tuples. */
#include "ir/bitcode/tables.h"

enum {
  TUPLE = 3,
  NAME,
  DISTINCT_TUPLE,
  KIND,
  NAMED_NODES = 10,
  STRINGS = 35,
  GLOBAL_ATTACHMENTS,
  INDEX_OFFSET = 38,
  INDEX,
};

struct module_indexer {
  struct ir_module *module;
  ARRAY(struct ir_named_metadata) named;
  global_attachment_array attachments;
  struct span name;
};

/* The blob has each string's length, then all their characters. */
static void index_strings(struct ir_metadata_index *index, const struct bit_block *block) {
  bit_need(block, 2);
  uint64_t count = block->operands[0], offset = block->operands[1];
  if (index->string_count || index->positions.count || !block->blob.data || block->blob.length > UINT32_MAX ||
      offset > block->blob.length || count > offset * 8 / 6)
    bit_corrupt(block->arena, "the metadata strings are malformed");
  uint32_t *starts = arena_raw(block->arena, uint32_t, count + 1);
  uint64_t position = 8 * (uint64_t)((const uint8_t *)block->blob.data - block->stream->data);
  starts[0] = 0;
  for (uint64_t i = 0; i < count; i++) {
    uint64_t length = bit_read_number(block->stream, &position, block->arena);
    if (length > block->blob.length - offset - starts[i]) bit_corrupt(block->arena, "a metadata string is too long");
    starts[i + 1] = starts[i] + (uint32_t)length;
  }
  index->string_count = (uint32_t)count;
  index->string_starts = starts;
  index->characters = block->blob.data + offset;
}

/* Jumps over the nodes, to the record that lists where they are. */
static void read_node_index(struct ir_metadata_index *index, struct bit_block *block) {
  bit_need(block, 2);
  uint64_t position = block->position, distance = block->operands[0] + (block->operands[1] << 32);
  if (distance > block->end - position) bit_corrupt(block->arena, "the metadata index is out of place");
  block->position += distance;
  if (!bit_next(block) || block->code != INDEX || index->positions.count)
    bit_corrupt(block->arena, "the metadata index is out of place");
  for (uint32_t i = 0; i < block->count; i++) block->operands[i] = position += block->operands[i];
  if (block->count <= COUNT_OF(block->storage)) {
    index->positions.items = arena_copy(block->arena, block->operands, block->count * sizeof(uint64_t));
  } else {
    index->positions.items = block->operands;
    block->operands = block->storage;
    block->capacity = COUNT_OF(block->storage);
  }
  index->positions.count = index->positions.capacity = block->count;
}

static void read_global_attachments(struct module_indexer *indexer, const struct bit_block *block) {
  const struct ir_module *module = indexer->module;
  if (block->count % 2 == 0 || block->operands[0] >= module->global_count)
    bit_corrupt(block->arena, "metadata is attached to no global");
  uint32_t count = block->count / 2;
  struct ir_attachment *items = arena_new(block->arena, struct ir_attachment, count);
  for (uint32_t i = 0; i < count; i++) {
    items[i].name = bitcode_metadata_kind(module->bitcode, block->operands[2 * i + 1], block->arena)->name;
    items[i].node = bitcode_handle(block->operands[2 * i + 2]);
  }
  array_push(block->arena, &indexer->attachments, (struct global_attachments){block->operands[0], {items, count}});
}

static void read_module_record(struct module_indexer *indexer, const struct bit_block *block) {
  if (block->code == NAME) indexer->name = bit_rest(block, 0);
  if (block->code == GLOBAL_ATTACHMENTS) read_global_attachments(indexer, block);
  if (block->code != NAMED_NODES) return;
  ir_metadata *nodes = arena_raw(block->arena, ir_metadata, block->count);
  for (uint32_t i = 0; i < block->count; i++) nodes[i] = bitcode_handle(block->operands[i]);
  array_push(block->arena, &indexer->named, (struct ir_named_metadata){indexer->name, nodes, block->count});
}

static void index_block(const struct bitcode_module *bitcode, struct ir_metadata_index *index,
                        struct module_indexer *indexer, struct arena *arena) {
  struct bit_block block;
  bit_open(&block, &bitcode->stream, index->place, arena);
  uint64_t wanted =
      1ULL << STRINGS | 1ULL << INDEX_OFFSET | 1ULL << NAME | 1ULL << NAMED_NODES | 1ULL << GLOBAL_ATTACHMENTS;
  if (!indexer) array_reserve(arena, &index->positions, (index->place.end - index->place.start) / 48);
  for (uint64_t start = block.position; bit_skim(&block, wanted); start = block.position) {
    switch (block.code) {
    case STRINGS: index_strings(index, &block); break;
    case INDEX_OFFSET: read_node_index(index, &block); break;
    case NAME:
    case NAMED_NODES:
    case GLOBAL_ATTACHMENTS:
      if (indexer) read_module_record(indexer, &block);
      break;
    case KIND:
    case INDEX:
    case CODE_SUBBLOCK: break;
    default:
      /* Whoever reads the node must not define an abbreviation again. */
      start = max_u64(start, block.defined_until);
      array_push(arena, &index->positions, start | (uint64_t)min_u32(block.code, UINT8_MAX) << METADATA_CODE_SHIFT);
    }
  }
  index->abbreviations = block.abbreviations;
  if ((uint64_t)index->first + index->string_count + index->positions.count >= UINT32_MAX)
    unsupported(arena, "there are more than 2^32 metadata nodes");
}

global_attachment_array bitcode_index_module_metadata(struct ir_module *module, struct bit_place place,
                                                      struct arena *arena) {
  struct ir_metadata_index *index = &module->bitcode->metadata;
  struct module_indexer indexer = {.module = module};
  *index = (struct ir_metadata_index){.constants = &module->bitcode->constants, .place = place};
  if (place.end) index_block(module->bitcode, index, &indexer, arena);
  module->metadata = (struct ir_metadata_table){module, index->string_count + index->positions.count, index};
  module->named_metadata = indexer.named.items;
  module->named_metadata_count = indexer.named.count;
  return indexer.attachments;
}

const struct ir_metadata_index *bitcode_index_body_metadata(const struct bitcode_module *bitcode,
                                                            const struct ir_global *function,
                                                            const struct constant_table *constants,
                                                            struct bit_place place, struct arena *arena) {
  const struct ir_metadata_index *shared = &bitcode->metadata;
  struct ir_metadata_index *index = arena_raw(arena, struct ir_metadata_index, 1);
  const struct ir_metadata_index *kept = bitcode->kept_metadata ? bitcode->kept_metadata[function->index] : NULL;
  if (kept && kept->place.start == place.start) {
    *index = *kept;
  } else {
    *index = (struct ir_metadata_index){
        .shared = shared, .place = place, .first = shared->string_count + shared->positions.count};
    index_block(bitcode, index, NULL, arena);
  }
  index->constants = arena_copy(arena, constants, sizeof *constants);
  return index;
}

uint32_t bitcode_own_metadata_count(const struct ir_metadata_table *table) {
  return table->index->shared ? table->index->string_count + table->index->positions.count : 0;
}

static size_t field_bytes(const struct abbreviation *abbreviation) {
  bool has_element = abbreviation->tail == TAIL_ARRAY || abbreviation->tail == TAIL_CHARACTERS;
  return (abbreviation->scalar_count + has_element) * sizeof *abbreviation->fields;
}

static bool is_same_abbreviation(const struct abbreviation *a, const struct abbreviation *b) {
  if (a->scalar_count != b->scalar_count || a->tail != b->tail) return false;
  for (size_t i = 0; i < field_bytes(a) / sizeof *a->fields; i++)
    if (a->fields[i].literal != b->fields[i].literal || a->fields[i].width != b->fields[i].width ||
        a->fields[i].mask != b->fields[i].mask)
      return false;
  return true;
}

/* Each body defines its own, but they are nearly always the same, and larger than the rest of its index. */
static abbreviation_array keep_abbreviations(abbreviation_array own, abbreviation_array previous, struct arena *arena) {
  uint32_t same = 0;
  while (same < min_u32(own.count, previous.count) && is_same_abbreviation(&own.items[same], &previous.items[same]))
    same++;
  if (same == own.count) return (abbreviation_array){previous.items, same, same};
  own.items = arena_copy(arena, own.items, own.count * sizeof *own.items);
  for (uint32_t i = 0; i < own.count; i++)
    own.items[i].fields =
        i < same ? previous.items[i].fields : arena_copy(arena, own.items[i].fields, field_bytes(&own.items[i]));
  return own;
}

void bitcode_keep_body_metadata(const struct ir_global *function, struct ir_metadata_table *table,
                                const struct ir_metadata_table *previous, struct arena *arena) {
  struct ir_metadata_index *index = arena_copy(arena, table->index, sizeof *index);
  index->constants = NULL;
  index->abbreviations = keep_abbreviations(index->abbreviations, previous->index->abbreviations, arena);
  if (index->string_count)
    index->string_starts = arena_copy(arena, index->string_starts, (index->string_count + 1) * sizeof(uint32_t));
  index->positions.items = arena_copy(arena, index->positions.items, index->positions.count * sizeof(uint64_t));
  table->index = table->module->bitcode->kept_metadata[function->index] = index;
}

/* 0 for a null handle or a string. */
static inline uint64_t find_node(const struct ir_metadata_index *index, ir_metadata handle, struct arena *arena) {
  if (handle - index->first <= index->string_count) return 0;
  uint32_t node = handle - index->first - index->string_count - 1;
  if (node >= index->positions.count ||
      (index->positions.items[node] & low_mask(METADATA_CODE_SHIFT)) - 1 >= index->place.end)
    bit_corrupt(arena, "a metadata node is not defined");
  return index->positions.items[node];
}

static inline void open_at(struct bit_block *block, const struct ir_metadata_table *table,
                           const struct ir_metadata_index *index, uint64_t node, struct arena *arena) {
  struct bit_place place = index->place;
  place.start = node & low_mask(METADATA_CODE_SHIFT);
  bit_open_with(block, &table->module->bitcode->stream, place, index->abbreviations, arena);
}

uint32_t bitcode_metadata_code(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena) {
  const struct ir_metadata_index *index = bitcode_index_of(table, handle);
  uint64_t node = find_node(index, handle, arena);
  if (!node || node >> METADATA_CODE_SHIFT) return (uint32_t)(node >> METADATA_CODE_SHIFT);
  struct bit_block block;
  open_at(&block, table, index, node, arena);
  return bit_peek_code(&block);
}

bool bitcode_metadata_record(const struct ir_metadata_table *table, ir_metadata handle, struct bit_block *block,
                             struct arena *arena) {
  const struct ir_metadata_index *index = bitcode_index_of(table, handle);
  uint64_t node = find_node(index, handle, arena);
  if (!node) return false;
  open_at(block, table, index, node, arena);
  if (!bit_next(block)) bit_corrupt(arena, "the metadata index is wrong");
  return true;
}

static __attribute__((noinline)) struct ir_node read_record(const struct ir_metadata_table *table,
                                                            const struct ir_metadata_index *index, ir_metadata handle,
                                                            struct arena *arena) {
  struct bit_block block;
  if (!bitcode_metadata_record(table, handle, &block, arena)) return (struct ir_node){0};
  if (block.code == METADATA_VALUE) {
    bit_need(&block, 2);
    const struct ir_constant *constant =
        bitcode_whole(table->module->bitcode, bitcode_constant(index->constants, block.operands[1]), arena);
    return (struct ir_node){.kind = constant ? IR_NODE_CONSTANT : IR_NODE_NULL, .constant = constant};
  }
  if (block.code != TUPLE && block.code != DISTINCT_TUPLE) return (struct ir_node){.kind = IR_NODE_DEBUG};
  ir_metadata *elements = arena_raw(arena, ir_metadata, block.count);
  for (uint32_t i = 0; i < block.count; i++) elements[i] = (ir_metadata)block.operands[i];
  return (struct ir_node){.kind = IR_NODE_TUPLE, .count = block.count, .elements = elements};
}

struct ir_node bitcode_read_node(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena) {
  const struct ir_metadata_index *index = bitcode_index_of(table, handle);
  if (handle - index->first > index->string_count) return read_record(table, index, handle, arena);
  const uint32_t *start = index->string_starts + (handle - index->first - 1);
  return (struct ir_node){.kind = IR_NODE_STRING, .string = {index->characters + start[0], start[1] - start[0]}};
}
