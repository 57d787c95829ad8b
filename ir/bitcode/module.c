/* The file's outer blocks, and the module block with its globals. */
#include "ir/bitcode/tables.h"

enum module_code {
  VERSION = 1,
  TRIPLE,
  DATA_LAYOUT,
  ASSEMBLY,
  SECTION_NAME,
  VARIABLE = 7,
  FUNCTION,
  COMDAT = 12,
  ALIAS = 14,
  OTHER_IFUNC,
  SOURCE_FILENAME,
  IFUNC = 18,
};

#define MAGIC SPAN("BC\xc0\xde")
#define WRAPPER_MAGIC SPAN("\xde\xc0\x17\x0b")

/* The numbers, plus one, of the constants that a global refers to. They are defined after it. */
struct references {
  uint32_t initializer, personality, prefix, prologue;
};

struct module_reader {
  struct ir_module *module;
  struct bitcode_module *bitcode;
  struct arena *arena;
  struct bit_place places[BLOCK_ID_COUNT]; /* of the blocks that come once */
  span_array sections;
  struct references *references;
  uint32_t global_count, comdat_count;
  uint32_t next_body;
};

bool is_bitcode(struct span bytes) { return span_starts_with(bytes, MAGIC) || span_starts_with(bytes, WRAPPER_MAGIC); }

static struct span unwrap(struct span bytes, struct arena *arena) {
  enum { HEADER_SIZE = 20, OFFSET_FIELD = 8, SIZE_FIELD = 12 };
  if (span_starts_with(bytes, WRAPPER_MAGIC) && bytes.length >= HEADER_SIZE) {
    uint64_t offset = load_integer((const uint8_t *)bytes.data + OFFSET_FIELD, 4, false);
    uint64_t size = load_integer((const uint8_t *)bytes.data + SIZE_FIELD, 4, false);
    if (offset + size > bytes.length) invalid(arena, "the bitcode is truncated: its wrapper promises more bytes");
    bytes = (struct span){bytes.data + offset, size};
    if (!span_starts_with(bytes, MAGIC)) bit_corrupt(arena, "its wrapper holds something else");
  }
  if (bytes.length < HEADER_SIZE) invalid(arena, "the bitcode is truncated: it ends in its header");
  return bytes;
}

static void read_identification(struct ir_module *module, struct bit_place place, struct arena *arena) {
  enum { PRODUCER = 1, EPOCH };
  struct bit_block block;
  for (bit_open(&block, &module->bitcode->stream, place, arena); bit_next(&block);) {
    if (block.code == PRODUCER) module->producer = bit_rest(&block, 0);
    if (block.code == EPOCH && bit_optional(&block, 0)) unsupported(arena, "the bitcode is of an unknown generation");
  }
}

static struct span read_string_table(const struct bit_stream *stream, struct bit_place place, struct arena *arena) {
  struct bit_block block;
  for (bit_open(&block, stream, place, arena); bit_next(&block);)
    if (block.blob.data) return block.blob;
  return SPAN("");
}

static void find_outer_blocks(struct ir_module *module, struct arena *arena) {
  enum { SMALLEST_BLOCK = 96 };
  struct bitcode_module *bitcode = module->bitcode;
  struct bit_block file;
  bit_open(&file, &bitcode->stream, (struct bit_place){32, 8 * bitcode->stream.size, BLOCK_ID_COUNT, 2}, arena);
  while (file.position + SMALLEST_BLOCK <= file.end) {
    struct span rest = {(const char *)bitcode->stream.data + file.position / 8, 4};
    bool is_another = span_equal(rest, MAGIC);
    if (!is_another && !bit_next(&file)) break;
    if (!is_another && file.code != CODE_SUBBLOCK) bit_corrupt(arena, "a record is outside every block");
    if (is_another || (file.subblock.id == BLOCK_MODULE && bitcode->place.end))
      unsupported(arena,
                  "the file holds more than one module (made by %.*s); split it with llvm-modextract, or join "
                  "them with llvm-link",
                  SPAN_ARGUMENTS(module->producer));
    if (file.subblock.id == BLOCK_IDENTIFICATION) read_identification(module, file.subblock, arena);
    if (file.subblock.id == BLOCK_MODULE) bitcode->place = file.subblock;
    if (file.subblock.id == BLOCK_STRINGS) bitcode->strings = read_string_table(&bitcode->stream, file.subblock, arena);
  }
  if (!bitcode->place.end) invalid(arena, "the bitcode is truncated, or holds no module");
  if (!bitcode->strings.data) invalid(arena, "the bitcode is truncated, or older than LLVM 5: it has no string table");
}

void bitcode_open(struct ir_module *module, struct arena *arena) {
  struct span bytes = unwrap(module->input, arena);
  struct bitcode_module *bitcode = module->bitcode = arena_new(arena, struct bitcode_module, 1);
  bitcode->stream.data = (const uint8_t *)bytes.data;
  bitcode->stream.size = bytes.length;
  bitcode->stream.last_word = bytes.length - 8;
  find_outer_blocks(module, arena);
  struct bit_block block;
  for (bit_open(&block, &bitcode->stream, bitcode->place, arena); bit_next(&block);) {
    if (block.code == VERSION && bit_optional(&block, 0) != 2) bit_corrupt(arena, "the module's version is unknown");
    if (block.code == TRIPLE) module->triple = bit_rest(&block, 0);
    if (block.code == DATA_LAYOUT) module->data_layout = bit_rest(&block, 0);
    if (block.code == VARIABLE || block.code == FUNCTION || (module->triple.data && module->data_layout.data)) break;
  }
}

static struct span read_name(const struct module_reader *reader, const struct bit_block *block) {
  struct span strings = reader->bitcode->strings;
  bit_need(block, 3);
  if (block->operands[0] > strings.length || block->operands[1] > strings.length - block->operands[0])
    bit_corrupt(reader->arena, "a name is outside the string table");
  return (struct span){strings.data + block->operands[0], block->operands[1]};
}

static void read_comdat(struct module_reader *reader, const struct bit_block *block) {
  struct ir_comdat *comdat = &reader->module->comdats[reader->comdat_count];
  comdat->name = read_name(reader, block);
  comdat->kind = block->operands[2] - 1 <= IR_COMDAT_SAME_SIZE ? block->operands[2] - 1 : IR_COMDAT_ANY;
  comdat->index = reader->comdat_count++;
}

/* Where a kind of global's record keeps each field, or 0. */
struct global_layout {
  enum ir_global_kind kind;
  uint8_t least_count, linkage, visibility, tls_model, unnamed_addr, dso_local, address_space, alignment, section,
      comdat, attributes, partition_length;
};

static const struct global_layout *layout_of(uint32_t code) {
  static const struct global_layout variable = {IR_VARIABLE, 8, 5, 8, 9, 10, 15, 0, 6, 7, 13, 14, 17},
                                    function = {IR_FUNCTION, 10, 5, 9, 0, 11, 17, 18, 7, 8, 14, 6, 20},
                                    alias = {IR_ALIAS, 6, 5, 6, 8, 9, 10, 3, 0, 0, 0, 0, 12},
                                    ifunc = {IR_IFUNC, 6, 5, 6, 0, 0, 7, 3, 0, 0, 0, 0, 9};
  switch (code) {
  case VARIABLE: return &variable;
  case FUNCTION: return &function;
  case ALIAS: return &alias;
  case IFUNC:
  case OTHER_IFUNC: return &ifunc;
  default: return NULL;
  }
}

static uint64_t field(const struct bit_block *block, uint8_t place, uint64_t largest) {
  uint64_t value = place ? bit_optional(block, place) : 0;
  if (value > largest) bit_corrupt(block->arena, "a global has a field that is out of range");
  return value;
}

static uint32_t reference_at(const struct bit_block *block, uint8_t place) {
  return (uint32_t)field(block, place, UINT32_MAX);
}

static void read_common_fields(const struct module_reader *reader, const struct bit_block *block,
                               const struct global_layout *layout, struct ir_global *global) {
  static const uint8_t linkages[] = {[1] = IR_LINKAGE_WEAK,          [2] = IR_LINKAGE_APPENDING,
                                     [3] = IR_LINKAGE_INTERNAL,      [4] = IR_LINKAGE_LINKONCE,
                                     [7] = IR_LINKAGE_EXTERN_WEAK,   [8] = IR_LINKAGE_COMMON,
                                     [9] = IR_LINKAGE_PRIVATE,       [10] = IR_LINKAGE_WEAK_ODR,
                                     [11] = IR_LINKAGE_LINKONCE_ODR, [12] = IR_LINKAGE_AVAILABLE_EXTERNALLY,
                                     [13] = IR_LINKAGE_PRIVATE,      [14] = IR_LINKAGE_PRIVATE,
                                     [16] = IR_LINKAGE_WEAK,         [17] = IR_LINKAGE_WEAK_ODR,
                                     [18] = IR_LINKAGE_LINKONCE,     [19] = IR_LINKAGE_LINKONCE_ODR};
  global->kind = layout->kind;
  global->type = bitcode_type(reader->bitcode, block->operands[2], reader->arena);
  global->linkage = linkages[field(block, layout->linkage, COUNT_OF(linkages) - 1)];
  global->visibility = field(block, layout->visibility, IR_VISIBILITY_PROTECTED);
  global->tls_model = field(block, layout->tls_model, IR_TLS_LOCAL_EXEC);
  global->unnamed_addr = field(block, layout->unnamed_addr, IR_LOCAL_UNNAMED_ADDR);
  global->dso_local = field(block, layout->dso_local, UINT64_MAX) == 1; /* Zig writes 2 where it is implied */
  global->address_space = (uint32_t)field(block, layout->address_space, IR_MAX_ADDRESS_SPACE);
  global->attributes = bitcode_attributes(reader->bitcode, field(block, layout->attributes, UINT32_MAX), reader->arena);
  global->alignment = 1ULL << field(block, layout->alignment, IR_MAX_ALIGNMENT_LOG2 + 1) >> 1;
  if (bit_optional(block, layout->partition_length))
    unsupported(reader->arena, "loadable partitions are not supported");
  uint64_t section = field(block, layout->section, reader->sections.count);
  if (section) global->section = reader->sections.items[section - 1];
  uint64_t comdat = field(block, layout->comdat, reader->module->comdat_count);
  if (comdat) global->comdat = &reader->module->comdats[comdat - 1];
}

static void read_global(struct module_reader *reader, const struct bit_block *block,
                        const struct global_layout *layout) {
  struct references *references = &reader->references[reader->global_count];
  struct ir_global *global = &reader->module->globals[reader->global_count++];
  const uint64_t *operands = block->operands;
  bit_need(block, layout->least_count);
  read_common_fields(reader, block, layout, global);
  if (reader->global_count > 1 && global->kind < global[-1].kind)
    bit_corrupt(reader->arena, "the globals are out of order");
  if (global->kind == IR_VARIABLE) {
    global->is_constant = operands[3] & 1;
    global->address_space = (uint32_t)min_u64(operands[3] >> 2, UINT32_MAX);
    global->externally_initialized = bit_optional(block, 11);
    references->initializer = reference_at(block, 4);
    global->is_defined = operands[4];
  } else if (global->kind == IR_FUNCTION) {
    global->convention = (uint16_t)field(block, 3, 1023);
    global->is_defined = !operands[4];
    *references = (struct references){0, reference_at(block, 16), reference_at(block, 15), reference_at(block, 12)};
  } else {
    global->is_defined = true;
    references->initializer = (uint32_t)field(block, 4, UINT32_MAX - 1) + 1;
  }
  global->name = read_name(reader, block);
  array_push(reader->arena, &reader->bitcode->constants.constants, &global->address);
}

/* A large table of names is seldom in the cache, so it is asked some way ahead. */
static void name_globals(const struct module_reader *reader) {
  enum { AHEAD = 8 };
  struct ir_module *module = reader->module;
  for (uint32_t i = 0; i < module->global_count; i++) {
    if (module->global_count - i > AHEAD) name_map_prefetch(&module->global_names, module->globals[i + AHEAD].name);
    ir_name_global(module, &module->globals[i], module->globals[i].name, reader->arena);
  }
}

static const struct ir_constant *referenced(const struct module_reader *reader, uint64_t number, bool may_wait) {
  if (!number) return NULL;
  const struct ir_constant *constant = bitcode_constant(&reader->bitcode->constants, number - 1);
  if (!constant) bit_corrupt(reader->arena, "a global's constant is not defined");
  return may_wait ? constant : bitcode_whole(reader->bitcode, constant, reader->arena);
}

/* Bodies come in the order of their functions. */
static void index_body(struct module_reader *reader, struct bit_place place) {
  for (; reader->next_body < reader->global_count; reader->next_body++) {
    struct ir_global *function = &reader->module->globals[reader->next_body];
    if (function->kind != IR_FUNCTION || !function->is_defined || function->body_offset) continue;
    if (reader->bitcode->function_width && reader->bitcode->function_width != place.width) break;
    reader->bitcode->function_width = place.width;
    function->body_offset =
        place.start / 8 + (uint64_t)((const char *)reader->bitcode->stream.data - reader->module->input.data);
    function->body_size = (place.end - place.start) / 8;
    return;
  }
  bit_corrupt(reader->arena, "a body belongs to no function");
}

/* Counts first, so that globals never move and nothing is allocated twice. */
static void survey(struct module_reader *reader) {
  struct ir_module *module = reader->module;
  struct bit_block block;
  for (bit_open(&block, &reader->bitcode->stream, reader->bitcode->place, reader->arena); bit_skim(&block, 0);) {
    if (block.code == CODE_SUBBLOCK && block.subblock.id == BLOCK_FUNCTION) break;
    if (block.code == CODE_SUBBLOCK && block.subblock.id < BLOCK_ID_COUNT)
      reader->places[block.subblock.id] = block.subblock;
    module->comdat_count += block.code == COMDAT;
    module->global_count += layout_of(block.code) != NULL;
  }
  module->globals = arena_new(reader->arena, struct ir_global, module->global_count + IR_MOST_ADDED_GLOBALS);
  name_map_reserve(reader->arena, &module->global_names, module->global_count);
  array_reserve(reader->arena, &reader->bitcode->constants.constants, 2 * (size_t)module->global_count);
  module->comdats = arena_new(reader->arena, struct ir_comdat, module->comdat_count);
  reader->references = arena_new(reader->arena, struct references, module->global_count);
}

static void read_records(struct module_reader *reader) {
  struct ir_module *module = reader->module;
  struct bit_block block;
  for (bit_open(&block, &reader->bitcode->stream, reader->bitcode->place, reader->arena); bit_next(&block);) {
    const struct global_layout *layout = layout_of(block.code);
    if (layout ? reader->global_count == module->global_count
               : block.code == COMDAT && reader->comdat_count == module->comdat_count)
      bit_corrupt(reader->arena, "a global comes after a body");
    if (layout) read_global(reader, &block, layout);
    if (block.code == CODE_SUBBLOCK && block.subblock.id == BLOCK_FUNCTION) index_body(reader, block.subblock);
    if (block.code == COMDAT) read_comdat(reader, &block);
    if (block.code == ASSEMBLY) module->assembly = bit_rest(&block, 0);
    if (block.code == SOURCE_FILENAME) module->source_filename = bit_rest(&block, 0);
    if (block.code == SECTION_NAME) array_push(reader->arena, &reader->sections, bit_rest(&block, 0));
  }
}

static void read_names(const struct module_reader *reader, enum block_id id, span_array *names) {
  if (!reader->places[id].end) return;
  struct bit_block block;
  for (bit_open(&block, &reader->bitcode->stream, reader->places[id], reader->arena); bit_next(&block);)
    array_push(reader->arena, names, bit_rest(&block, 0));
}

/* Each record has a number and a name. LLVM lists all in order; Zig leaves out those that it does not use. */
static void read_metadata_kinds(const struct module_reader *reader) {
  struct bitcode_module *bitcode = reader->bitcode;
  struct bit_block block;
  for (bit_open(&block, &bitcode->stream, reader->places[BLOCK_METADATA_KINDS], reader->arena); bit_next(&block);) {
    bit_need(&block, 1);
    if (block.operands[0] > UINT16_MAX) unsupported(reader->arena, "there are more than 65536 kinds of metadata");
    while (bitcode->metadata_kinds.count <= block.operands[0])
      array_push(reader->arena, &bitcode->metadata_kinds, (struct metadata_kind){0});
    struct span name = bit_rest(&block, 1);
    bitcode->metadata_kinds.items[block.operands[0]] = (struct metadata_kind){name, ir_attachment_flag(name)};
  }
}

static void read_name_tables(const struct module_reader *reader) {
  struct bitcode_module *bitcode = reader->bitcode;
  read_names(reader, BLOCK_BUNDLE_TAGS, &bitcode->bundle_tags);
  read_names(reader, BLOCK_SYNC_SCOPES, &bitcode->sync_scopes);
  if (!bitcode->sync_scopes.count) {
    array_push(reader->arena, &bitcode->sync_scopes, SPAN("singlethread"));
    array_push(reader->arena, &bitcode->sync_scopes, SPAN(""));
  }
  if (bitcode->sync_scopes.count > IR_MAX_SYNC_SCOPES)
    unsupported(reader->arena, "there are more than %d synchronization scopes", IR_MAX_SYNC_SCOPES);
  if (reader->places[BLOCK_METADATA_KINDS].end) read_metadata_kinds(reader);
}

static void finish_globals(const struct module_reader *reader) {
  for (uint32_t i = 0; i < reader->global_count; i++) {
    struct ir_global *global = &reader->module->globals[i];
    global->initializer = referenced(reader, reader->references[i].initializer, ir_may_read_later(global));
    global->personality = referenced(reader, reader->references[i].personality, false);
    global->prefix = referenced(reader, reader->references[i].prefix, false);
    global->prologue = referenced(reader, reader->references[i].prologue, false);
    if (global->kind == IR_FUNCTION && global->is_defined && !global->body_offset)
      bit_corrupt(reader->arena, "a function's body is missing");
    ir_finish_global(reader->module, global, reader->arena);
  }
}

void bitcode_read_module(struct ir_module *module, struct arena *arena) {
  struct bitcode_module *bitcode = module->bitcode;
  struct module_reader reader = {.module = module, .bitcode = bitcode, .arena = arena};
  const struct bit_place *places = reader.places;
  survey(&reader);
  if (places[BLOCK_INFO].end) bit_read_block_info(&bitcode->stream, places[BLOCK_INFO], arena);
  if (places[BLOCK_TYPES].end) bitcode_read_types(module, places[BLOCK_TYPES], arena);
  if (places[BLOCK_ATTRIBUTE_GROUPS].end && places[BLOCK_ATTRIBUTE_LISTS].end)
    bitcode_read_attributes(bitcode, places[BLOCK_ATTRIBUTE_GROUPS], places[BLOCK_ATTRIBUTE_LISTS], arena);
  read_name_tables(&reader);
  read_records(&reader);
  /* The survey skips what this reads, and in a damaged file the two can part ways. */
  if (reader.global_count != module->global_count || reader.comdat_count != module->comdat_count)
    bit_corrupt(arena, "its records do not end where their lengths say");
  name_globals(&reader);
  if (places[BLOCK_CONSTANTS].end) bitcode_index_constants(bitcode, module->types, places[BLOCK_CONSTANTS]);
  finish_globals(&reader);
  bitcode_index_module_metadata(module, places[BLOCK_METADATA], arena);
  taken_block_array taken = {0};
  array_for_each (constant, &bitcode->constants.constants) {
    if ((*constant)->kind == IR_CONSTANT_BLOCK_ADDRESS)
      array_push(arena, &taken, (struct ir_taken_block){(*constant)->global->index, ir_addressed_block(*constant)});
  }
  ir_finish_module(module, &taken, arena);
}
