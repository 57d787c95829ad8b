/* The module block, in four steps whose tasks run side by side. A step may also have a task for each run of globals. */
#include "ir/bitcode/index.h"

enum { RECORDS_PER_RUN = 1024, BYTES_PER_COST = 64, TABLE_BITS_PER_COST = 64, COST_PER_GLOBAL = 3 };

/* The blocks that globals refer to come before the first of them. */
static void find_leading_blocks(struct module_reader *reader, struct arena *arena) {
  struct bit_block block;
  bit_open(&block, &reader->bitcode->stream, reader->bitcode->place, arena);
  struct bit_place *places = reader->places;
  while (!places[BLOCK_TYPES].end || !places[BLOCK_ATTRIBUTE_GROUPS].end || !places[BLOCK_ATTRIBUTE_LISTS].end) {
    if (!bit_skim(&block, 0) || is_global_record(block.code)) break;
    if (block.code == CODE_SUBBLOCK && block.subblock.id < BLOCK_ID_COUNT) places[block.subblock.id] = block.subblock;
  }
  if (places[BLOCK_INFO].end) bit_read_block_info(&reader->bitcode->stream, places[BLOCK_INFO], arena);
}

static void read_types_and_attributes(struct module_reader *reader, struct arena *arena) {
  const struct bit_place *places = reader->places;
  reader->module->types->arena = arena;
  if (places[BLOCK_TYPES].end) bitcode_read_types(reader->module, places[BLOCK_TYPES], arena);
  if (places[BLOCK_ATTRIBUTE_GROUPS].end && places[BLOCK_ATTRIBUTE_LISTS].end)
    bitcode_read_attributes(reader->bitcode, places[BLOCK_ATTRIBUTE_GROUPS], places[BLOCK_ATTRIBUTE_LISTS], arena);
}

static void note_block(struct module_reader *reader, struct bit_place place, struct arena *arena) {
  bool is_leading = place.id == BLOCK_TYPES || place.id == BLOCK_ATTRIBUTE_GROUPS || place.id == BLOCK_ATTRIBUTE_LISTS;
  if (place.id == BLOCK_FUNCTION)
    array_push(arena, &reader->bodies, place);
  else if (place.id < BLOCK_ID_COUNT && !is_leading && !reader->bodies.count)
    reader->places[place.id] = place;
}

/* Counts the globals and finds the blocks, so that globals never move and the next step can start anywhere. */
static void survey(struct module_reader *reader, struct arena *arena) {
  struct ir_module *module = reader->module;
  uint32_t globals = 0, comdats = 0;
  struct bit_block block;
  bit_open(&block, &reader->bitcode->stream, reader->bitcode->place, arena);
  for (uint64_t start = block.position; bit_skim(&block, 1 << ASSEMBLY | 1 << SOURCE_FILENAME | 1 << SECTION_NAME);
       start = block.position) {
    if (is_global_record(block.code) || block.code == COMDAT) {
      if (reader->bodies.count) bit_corrupt(arena, "a global comes after a body");
      if ((globals + comdats) % RECORDS_PER_RUN == 0)
        array_push(arena, &reader->runs, (struct record_run){start, globals, comdats, false});
      (*(block.code == COMDAT ? &comdats : &globals))++;
    } else if (block.code == CODE_SUBBLOCK) {
      note_block(reader, block.subblock, arena);
    } else if (block.code == ASSEMBLY || block.code == SOURCE_FILENAME) {
      *(block.code == ASSEMBLY ? &module->assembly : &module->source_filename) = bit_rest(&block, 0);
    } else if (block.code == SECTION_NAME) {
      array_push(arena, &reader->sections, bit_rest(&block, 0));
    }
  }
  array_push(arena, &reader->runs, (struct record_run){block.position, globals, comdats, false});
  reader->abbreviations = block.abbreviations;
  module->global_count = globals;
  module->comdat_count = comdats;
  module->globals = arena_raw(arena, struct ir_global, (size_t)globals + IR_MOST_ADDED_GLOBALS);
  memset(module->globals + globals, 0, IR_MOST_ADDED_GLOBALS * sizeof *module->globals);
  module->comdats = arena_raw(arena, struct ir_comdat, comdats);
  reader->references = arena_raw(arena, struct references, globals);
}

static void index_constants(struct module_reader *reader, struct arena *arena) {
  enum { BITS_PER_CONSTANT = 96 };
  const struct ir_module *module = reader->module;
  struct bit_place place = reader->places[BLOCK_CONSTANTS];
  constant_array *constants = &reader->bitcode->constants.constants;
  array_reserve(arena, constants,
                module->global_count +
                    min_u64((place.end - place.start) / BITS_PER_CONSTANT, 2ULL * module->global_count));
  for (; constants->count < module->global_count; constants->count++)
    constants->items[constants->count] = &module->globals[constants->count].address;
  if (place.end) bitcode_index_constants(reader->bitcode, module->types, place, arena);
}

static void read_names(const struct module_reader *reader, enum block_id id, span_array *names, struct arena *arena) {
  if (!reader->places[id].end) return;
  struct bit_block block;
  for (bit_open(&block, &reader->bitcode->stream, reader->places[id], arena); bit_next(&block);)
    array_push(arena, names, bit_rest(&block, 0));
}

/* Each record has a number and a name. LLVM lists all in order; Zig leaves out those that it does not use. */
static void read_metadata_kinds(const struct module_reader *reader, struct arena *arena) {
  struct bitcode_module *bitcode = reader->bitcode;
  struct bit_block block;
  for (bit_open(&block, &bitcode->stream, reader->places[BLOCK_METADATA_KINDS], arena); bit_next(&block);) {
    bit_need(&block, 1);
    if (block.operands[0] > UINT16_MAX) unsupported(arena, "there are more than 65536 kinds of metadata");
    while (bitcode->metadata_kinds.count <= block.operands[0])
      array_push(arena, &bitcode->metadata_kinds, (struct metadata_kind){0});
    struct span name = bit_rest(&block, 1);
    bitcode->metadata_kinds.items[block.operands[0]] = (struct metadata_kind){name, ir_attachment_flag(name)};
  }
}

static void read_name_tables(const struct module_reader *reader, struct arena *arena) {
  struct bitcode_module *bitcode = reader->bitcode;
  read_names(reader, BLOCK_BUNDLE_TAGS, &bitcode->bundle_tags, arena);
  read_names(reader, BLOCK_SYNC_SCOPES, &bitcode->sync_scopes, arena);
  if (!bitcode->sync_scopes.count) {
    array_push(arena, &bitcode->sync_scopes, SPAN("singlethread"));
    array_push(arena, &bitcode->sync_scopes, SPAN(""));
  }
  if (bitcode->sync_scopes.count > IR_MAX_SYNC_SCOPES)
    unsupported(arena, "there are more than %d synchronization scopes", IR_MAX_SYNC_SCOPES);
  if (reader->places[BLOCK_METADATA_KINDS].end) read_metadata_kinds(reader, arena);
}

static void index_metadata(struct module_reader *reader, struct arena *arena) {
  read_name_tables(reader, arena);
  reader->attachments = bitcode_index_module_metadata(reader->module, reader->places[BLOCK_METADATA], arena);
}

/* A large table of names is seldom in the cache, so it is asked some way ahead. */
static void register_names(struct module_reader *reader, struct arena *arena) {
  enum { AHEAD = 8, LARGE = 1 << 15 };
  struct ir_module *module = reader->module;
  name_map_reserve(arena, &module->global_names, module->global_count);
  for (uint32_t i = 0; i < module->global_count; i++) {
    if (module->global_count >= LARGE && module->global_count - i > AHEAD)
      name_map_prefetch(&module->global_names, reader->references[i + AHEAD].name);
    ir_register_global(module, i, reader->references[i].name, arena);
  }
}

static void finish_constants(struct module_reader *reader, struct arena *arena) {
  const constant_array *constants = &reader->bitcode->constants.constants;
  bitcode_finish_constants(reader->bitcode, reader->module->global_count, arena);
  for (uint32_t i = reader->module->global_count; i < constants->count; i++) {
    const struct ir_constant *constant = constants->items[i];
    if (constant->kind == IR_CONSTANT_BLOCK_ADDRESS)
      array_push(arena, &reader->taken_blocks,
                 (struct ir_taken_block){constant->global->index, ir_addressed_block(constant)});
  }
}

/* Bodies come in the order of their functions. */
static void attach_bodies_and_metadata(struct module_reader *reader, struct arena *arena) {
  struct ir_module *module = reader->module;
  struct bitcode_module *bitcode = reader->bitcode;
  struct ir_global *function = module->globals, *end = function + module->global_count;
  array_for_each (place, &reader->bodies) {
    while (function < end && (function->kind != IR_FUNCTION || !function->is_defined)) function++;
    if (function == end || place->width != reader->bodies.items->width)
      bit_corrupt(arena, "a body belongs to no function");
    bitcode->function_width = place->width;
    function->body_offset = place->start / 8 + (uint64_t)((const char *)bitcode->stream.data - module->input.data);
    function++->body_size = (place->end - place->start) / 8;
  }
  array_for_each (each, &reader->attachments) module->globals[each->global].attachments = each->attachments;
}

struct step {
  unsigned task_count;
  void (*tasks[3])(struct module_reader *reader, struct arena *arena);
  void (*for_run)(const struct module_reader *reader, struct record_run *run, struct arena *arena); /* or NULL */
};

struct step_loop {
  struct parallel_for loop;
  struct module_reader *reader;
  struct step step;
};

static void run_task(const struct parallel_for *loop, uint32_t item, struct buffer *out, struct arena *arena) {
  (void)out;
  const struct step_loop *self = (const struct step_loop *)loop;
  if (item < self->step.task_count)
    self->step.tasks[item](self->reader, arena);
  else
    self->step.for_run(self->reader, &self->reader->runs.items[item - self->step.task_count], arena);
}

static void run_step(struct module_reader *reader, struct step step, uint64_t cost, struct arena *arena,
                     struct executor *executor) {
  uint32_t count = step.task_count + (step.for_run ? reader->runs.count - 1 : 0);
  struct step_loop self = {{count, cost, run_task, NULL, .keeps_memory = true}, reader, step};
  if (executor) executor->run(executor, &self.loop);
  for (uint32_t item = 0; !executor && item < count; item++) run_task(&self.loop, item, NULL, arena);
}

static uint64_t cost_of_tables(const struct module_reader *reader) {
  struct bit_place constants = reader->places[BLOCK_CONSTANTS], metadata = reader->places[BLOCK_METADATA];
  return (uint64_t)reader->module->global_count * COST_PER_GLOBAL +
         (constants.end - constants.start + (metadata.end - metadata.start) / 8) / TABLE_BITS_PER_COST;
}

void bitcode_read_module(struct ir_module *module, struct arena *arena, struct executor *executor) {
  struct bitcode_module *bitcode = module->bitcode;
  struct module_reader reader = {.module = module, .bitcode = bitcode};
  find_leading_blocks(&reader, arena);
  run_step(&reader, (struct step){2, {survey, read_types_and_attributes}, NULL}, bitcode->stream.size / BYTES_PER_COST,
           arena, executor);
  module->types->arena = arena;
  if (reader.places[BLOCK_INFO].end && !bitcode->stream.predefined_from)
    bit_read_block_info(&bitcode->stream, reader.places[BLOCK_INFO], arena);

  uint64_t cost = cost_of_tables(&reader);
  run_step(&reader, (struct step){2, {index_constants, index_metadata}, bitcode_read_globals}, cost, arena, executor);
  array_for_each (run, &reader.runs)
    for (uint32_t i = run->first_global; run->is_incomplete && i < run[1].first_global; i++)
      ir_complete_global(module, &module->globals[i], arena);
  run_step(&reader, (struct step){3, {register_names, finish_constants, attach_bodies_and_metadata}, NULL}, cost, arena,
           executor);
  run_step(&reader, (struct step){.for_run = bitcode_finish_globals}, cost, arena, executor);
  ir_finish_module(module, &reader.taken_blocks, arena);
  if (module->has_debug_info)
    bitcode->kept_metadata = arena_new(arena, const struct ir_metadata_index *, module->global_count);
}
