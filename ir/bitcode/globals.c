/* The records of globals and comdats, a run of them at a time. */
#include "ir/bitcode/index.h"

static struct span read_name(const struct module_reader *reader, const struct bit_block *block) {
  struct span strings = reader->bitcode->strings;
  bit_need(block, 3);
  if (block->operands[0] > strings.length || block->operands[1] > strings.length - block->operands[0])
    bit_corrupt(block->arena, "a name is outside the string table");
  return (struct span){strings.data + block->operands[0], block->operands[1]};
}

static void read_comdat(const struct module_reader *reader, const struct bit_block *block, uint32_t index) {
  struct ir_comdat *comdat = &reader->module->comdats[index];
  comdat->name = read_name(reader, block);
  comdat->kind = block->operands[2] - 1 <= IR_COMDAT_SAME_SIZE ? block->operands[2] - 1 : IR_COMDAT_ANY;
  comdat->index = index;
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

static inline uint64_t field(const struct bit_block *block, uint8_t place, uint64_t largest) {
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
  global->type = bitcode_type(reader->bitcode, block->operands[2], block->arena);
  global->linkage = linkages[field(block, layout->linkage, COUNT_OF(linkages) - 1)];
  global->visibility = field(block, layout->visibility, IR_VISIBILITY_PROTECTED);
  global->tls_model = field(block, layout->tls_model, IR_TLS_LOCAL_EXEC);
  global->unnamed_addr = field(block, layout->unnamed_addr, IR_LOCAL_UNNAMED_ADDR);
  global->dso_local = field(block, layout->dso_local, UINT64_MAX) == 1; /* Zig writes 2 where it is implied */
  global->address_space = (uint32_t)field(block, layout->address_space, IR_MAX_ADDRESS_SPACE);
  global->attributes = bitcode_attributes(reader->bitcode, field(block, layout->attributes, UINT32_MAX), block->arena);
  global->alignment = 1ULL << field(block, layout->alignment, IR_MAX_ALIGNMENT_LOG2 + 1) >> 1;
  if (bit_optional(block, layout->partition_length)) unsupported(block->arena, "loadable partitions are not supported");
  uint64_t section = field(block, layout->section, reader->sections.count);
  if (section) global->section = reader->sections.items[section - 1];
  uint64_t comdat = field(block, layout->comdat, reader->module->comdat_count);
  if (comdat) global->comdat = &reader->module->comdats[comdat - 1];
}

/* Returns whether it is complete. */
static bool read_global(const struct module_reader *reader, const struct bit_block *block,
                        const struct global_layout *layout, uint32_t index) {
  struct references *references = &reader->references[index];
  struct ir_global *global = &reader->module->globals[index];
  *references = (struct references){0};
  const uint64_t *operands = block->operands;
  bit_need(block, layout->least_count);
  read_common_fields(reader, block, layout, global);
  if (global->kind == IR_VARIABLE) {
    global->is_constant = operands[3] & 1;
    global->address_space = (uint32_t)min_u64(operands[3] >> 2, UINT32_MAX);
    global->externally_initialized = bit_optional(block, 11);
    references->initializer = reference_at(block, 4);
    global->is_defined = operands[4];
  } else if (global->kind == IR_FUNCTION) {
    global->convention = (uint16_t)field(block, 3, 1023);
    global->is_defined = !operands[4];
    *references =
        (struct references){{0}, 0, reference_at(block, 16), reference_at(block, 15), reference_at(block, 12)};
  } else {
    global->is_defined = true;
    references->initializer = (uint32_t)field(block, 4, UINT32_MAX - 1) + 1;
  }
  references->name = read_name(reader, block);
  return ir_start_global(reader->module, global, references->name, block->arena);
}

void bitcode_read_globals(const struct module_reader *reader, struct record_run *run, struct arena *arena) {
  uint32_t global = run->first_global, comdat = run->first_comdat;
  const struct record_run *next = run + 1;
  memset(reader->module->globals + global, 0, (next->first_global - global) * sizeof(struct ir_global));
  struct bit_block block;
  bit_open_with(&block, &reader->bitcode->stream, reader->bitcode->place, reader->abbreviations, arena);
  for (block.position = run->position; global < next->first_global || comdat < next->first_comdat;) {
    bool has_record = bit_next(&block);
    const struct global_layout *layout = layout_of(block.code);
    /* The survey skipped what this reads, and in a damaged file the two can part ways. */
    if (!has_record || block.position > next->position || (layout && global == next->first_global) ||
        (block.code == COMDAT && comdat == next->first_comdat))
      bit_corrupt(arena, "its records do not end where their lengths say");
    if (layout) run->is_incomplete |= !read_global(reader, &block, layout, global++);
    if (block.code == COMDAT) read_comdat(reader, &block, comdat++);
  }
}

static inline const struct ir_constant *referenced(const struct bitcode_module *bitcode, uint64_t number, bool may_wait,
                                                   struct arena *arena) {
  if (!number) return NULL;
  const struct ir_constant *constant = bitcode_constant(&bitcode->constants, number - 1);
  if (!constant) bit_corrupt(arena, "a global's constant is not defined");
  return may_wait ? constant : bitcode_whole(bitcode, constant, arena);
}

void bitcode_finish_globals(const struct module_reader *reader, struct record_run *run, struct arena *arena) {
  const struct bitcode_module *bitcode = reader->bitcode;
  for (uint32_t i = run->first_global; i < run[1].first_global; i++) {
    struct ir_global *global = &reader->module->globals[i];
    const struct references *references = &reader->references[i];
    if (i && global->kind < global[-1].kind) bit_corrupt(arena, "the globals are out of order");
    global->initializer = referenced(bitcode, references->initializer, ir_may_read_later(global), arena);
    global->personality = referenced(bitcode, references->personality, false, arena);
    global->prefix = referenced(bitcode, references->prefix, false, arena);
    global->prologue = referenced(bitcode, references->prologue, false, arena);
    if (global->kind == IR_FUNCTION && global->is_defined && !global->body_offset)
      bit_corrupt(arena, "a function's body is missing");
    ir_finish_global(reader->module, global, arena);
  }
}
