/* The step before all others: it numbers the source files, and pairs variables with their globals. The workers read
 * through the metadata for the few nodes that it needs. */
#include "object/dwarf/module.h"

#include <ctype.h>

#include "ir/read.h"
#include "object/dwarf/abbreviations.h"
#include "object/packed.h"

enum { GLOBALS_PER_ITEM = 256, NODES_PER_ITEM = 16384, NODES_PER_COST = 8, COST_PER_GLOBAL = 32 };

/* Up to this size of input, what was found of each body's metadata is kept for its decoding. It takes a fifth as much.
 */
enum { LARGEST_KEPT_INPUT = 64 << 20 };

struct surveyor {
  struct parallel_for loop;
  uint32_t body_items; /* the rest are of shared nodes */
  struct dwarf_module *dwarf;
  struct arena *arena;
  struct name_map directory_numbers;
  struct number_map seen_expressions;
};

struct file_path {
  struct span directory, name, checksum, key;
};

static struct file_path read_path(const struct dwarf_module *dwarf, const struct ir_metadata_table *table,
                                  ir_metadata handle, struct arena *arena) {
  enum { MD5 = 1, MD5_DIGITS = 32 };
  struct ir_di file;
  ir_metadata_di(table, handle, &file, arena);
  struct file_path path = {0};
  path.directory = ir_metadata_node(table, file.directory, arena).string;
  path.name = ir_metadata_node(table, file.name, arena).string;
  struct span checksum = ir_metadata_node(table, file.checksum, arena).string;
  if (file.encoding == MD5 && checksum.length == MD5_DIGITS) path.checksum = checksum;
  struct buffer key = {.arena = arena};
  if (!path.directory.length) path.directory = dwarf->unit_directory;
  if (!span_starts_with(path.name, SPAN("/"))) buffer_print(&key, "%.*s/", SPAN_ARGUMENTS(path.directory));
  buffer_append(&key, path.name.data, path.name.length);
  path.key = buffer_span(&key);
  return path;
}

uint32_t dwarf_file_number(const struct dwarf_module *dwarf, const struct ir_metadata_table *table, ir_metadata file,
                           struct arena *arena) {
  uint32_t index = number_map_get(&dwarf->shared_files, file);
  if (index == MAP_ABSENT) index = name_map_get(&dwarf->file_indices, read_path(dwarf, table, file, arena).key);
  return (index == MAP_ABSENT ? 0 : index) + (dwarf->version < 5);
}

static uint32_t add_file(struct surveyor *surveyor, struct file_path path) {
  struct dwarf_module *dwarf = surveyor->dwarf;
  uint32_t *index = name_map_at(surveyor->arena, &dwarf->file_indices, path.key);
  if (*index != MAP_ABSENT) return *index;
  *index = dwarf->files.count;
  /* Headers share a few folders. The first file is named as its unit is. */
  const char *slash =
      *index && span_starts_with(path.name, SPAN("/")) ? memrchr(path.name.data, '/', path.name.length) : NULL;
  if (slash && slash != path.name.data && slash != path.name.data + path.name.length - 1) {
    path.directory = (struct span){path.name.data, (size_t)(slash - path.name.data)};
    path.name = (struct span){slash + 1, path.name.length - path.directory.length - 1};
  }
  uint32_t *directory = name_map_at(surveyor->arena, &surveyor->directory_numbers, path.directory);
  if (*directory == MAP_ABSENT) {
    *directory = dwarf->directories.count;
    array_push(surveyor->arena, &dwarf->directories, path.directory);
  }
  array_push(surveyor->arena, &dwarf->files,
             (struct source_file){path.name.length ? path.name : SPAN("<unknown>"), path.checksum, *directory});
  return *index;
}

/* Lists the handle, or 0 for one that is a body's own, and the path. */
static void list_file(const struct dwarf_module *dwarf, const struct ir_metadata_table *table, ir_metadata handle,
                      struct buffer *out, struct arena *arena) {
  struct file_path path = read_path(dwarf, table, handle, arena);
  pack_number(out, handle <= table->shared_count ? handle : 0);
  pack_span(out, path.directory);
  pack_span(out, path.name);
  pack_span(out, path.checksum);
  pack_span(out, path.key);
}

static void list_files_among(const struct dwarf_module *dwarf, const struct ir_metadata_table *table, ir_metadata first,
                             uint32_t count, uint8_t *kinds, struct buffer *out, struct arena *arena) {
  ir_metadata_di_kinds(table, first, count, kinds, arena);
  for (const uint8_t *at = kinds; (at = memchr(at, IR_DI_FILE, (size_t)(kinds + count - at))); at++)
    list_file(dwarf, table, first + (uint32_t)(at - kinds), out, arena);
}

/* Bitcode keeps a file that only one function mentions with that function. */
static void list_files_of_bodies(const struct surveyor *surveyor, uint32_t first, struct buffer *out,
                                 struct arena *arena) {
  const struct ir_module *module = surveyor->dwarf->module;
  struct arena *scratch = surveyor->loop.keeps_memory ? arena->scratch : arena;
  struct ir_metadata_table previous = module->metadata;
  for (uint32_t i = first; i < min_u64((uint64_t)first + GLOBALS_PER_ITEM, module->global_count); i++) {
    const struct ir_global *function = &module->globals[i];
    if (function->kind != IR_FUNCTION || !ir_is_emitted(function)) continue;
    if (i + 1 < module->global_count) ir_prefetch_body(module, function + 1);
    struct arena_mark mark = arena_mark(scratch);
    struct ir_metadata_table table = ir_body_metadata(module, function, scratch);
    uint32_t count = ir_own_metadata_count(&table);
    if (count)
      list_files_among(surveyor->dwarf, &table, table.shared_count + 1, count, arena_raw(scratch, uint8_t, count), out,
                       scratch);
    if (count && surveyor->loop.keeps_memory) {
      ir_keep_body_metadata(function, &table, &previous, arena);
      previous = table;
    }
    arena_rewind(scratch, mark);
  }
}

static bool may_be_name(struct span text) {
  enum { HASH_DIGITS = 32, TAIL_BYTES = 16 };
  if (span_starts_with(text, SPAN("_ZTS")) || span_starts_with(text, SPAN("llvm.")) ||
      span_starts_with(text, SPAN("/")))
    return false;
  /* Inlining names an alias scope "FUNCTION: argument 0". */
  const char *tail = text.length > HASH_DIGITS ? text.data + text.length - TAIL_BYTES : NULL;
  const char *colon = tail ? memrchr(tail, ':', TAIL_BYTES - 1) : NULL;
  if (colon && colon[1] == ' ') return false;
  for (size_t i = 0; text.length == HASH_DIGITS && i < text.length; i++)
    if (!isxdigit((unsigned char)text.data[i])) return true;
  return text.length != HASH_DIGITS;
}

static void list_files(const struct parallel_for *loop, uint32_t item, struct buffer *out, struct arena *arena) {
  const struct surveyor *surveyor = (const struct surveyor *)loop;
  const struct dwarf_module *dwarf = surveyor->dwarf;
  if (item < surveyor->body_items) {
    list_files_of_bodies(surveyor, item * GLOBALS_PER_ITEM, out, arena);
    return;
  }
  const struct ir_metadata_table *table = &dwarf->module->metadata;
  uint32_t done = (item - surveyor->body_items) * NODES_PER_ITEM,
           count = min_u32(table->shared_count - done, NODES_PER_ITEM);
  struct arena *scratch = loop->keeps_memory ? arena->scratch : arena;
  if (count) list_files_among(dwarf, table, done + 1, count, dwarf->kinds + done + 1, out, scratch);
  for (ir_metadata handle = done + 1; handle <= min_u32(done + count, dwarf->indexed_strings); handle++)
    if (may_be_name(ir_metadata_node(table, handle, scratch).string)) dwarf->kinds[handle] = INDEXED_STRING;
}

static void add_files(struct parallel_for *loop, uint32_t item, struct span list) {
  (void)item;
  if (!list.length) return;
  struct surveyor *surveyor = (struct surveyor *)loop;
  uint8_t *copy = arena_copy(surveyor->arena, list.data, list.length);
  for (struct unpacker unpacker = {copy, copy + list.length, surveyor->arena}; unpacker.next < unpacker.end;) {
    uint64_t handle = unpack_number(&unpacker);
    struct file_path path;
    path.directory = unpack_span(&unpacker);
    path.name = unpack_span(&unpacker);
    path.checksum = unpack_span(&unpacker);
    path.key = unpack_span(&unpacker);
    uint32_t index = add_file(surveyor, path);
    if (handle) *number_map_at(surveyor->arena, &surveyor->dwarf->shared_files, handle) = index;
  }
}

ir_metadata dwarf_enclosing_function(const struct ir_metadata_table *table, ir_metadata scope, struct arena *arena) {
  for (unsigned depth = 0; depth < IR_MAX_NESTING; depth++) {
    enum ir_di_kind kind = ir_metadata_di_kind(table, scope, arena);
    if (kind == IR_DI_SUBPROGRAM) return scope;
    if (kind != IR_DI_LEXICAL_BLOCK && kind != IR_DI_LEXICAL_BLOCK_FILE) break;
    struct ir_di block;
    ir_metadata_di(table, scope, &block, arena);
    scope = block.scope;
  }
  return 0;
}

/* Returns whether the list was empty. */
static bool add_link(struct surveyor *surveyor, struct number_map *lists, ir_metadata key, struct variable_link link) {
  uint32_t *head = number_map_at(surveyor->arena, lists, key);
  link.next = *head;
  *head = surveyor->dwarf->links.count;
  array_push(surveyor->arena, &surveyor->dwarf->links, link);
  return link.next == MAP_ABSENT;
}

static void add_variable(struct surveyor *surveyor, ir_metadata handle, uint32_t global) {
  struct dwarf_module *dwarf = surveyor->dwarf;
  const struct ir_metadata_table *table = &dwarf->module->metadata;
  uint32_t *seen = number_map_at(surveyor->arena, &surveyor->seen_expressions, handle);
  if (*seen != MAP_ABSENT) return;
  *seen = 0;
  struct ir_di pair, variable;
  ir_metadata_di(table, handle, &pair, surveyor->arena);
  ir_metadata_di(table, pair.entity, &variable, surveyor->arena);
  if (variable.kind != IR_DI_GLOBAL_VARIABLE) return;
  struct variable_link link = {.variable = pair.entity, .expression = pair.expression, .global = global};
  if (!add_link(surveyor, &dwarf->parts_of_variable, pair.entity, link)) return;
  ir_metadata function = dwarf_enclosing_function(table, variable.scope, surveyor->arena);
  if (function) add_link(surveyor, &dwarf->statics_of_function, function, link);
}

static void number_files(struct surveyor *surveyor, struct executor *executor) {
  struct dwarf_module *dwarf = surveyor->dwarf;
  const struct ir_module *module = dwarf->module;
  uint64_t nodes = module->metadata.shared_count;
  struct file_path own = read_path(dwarf, &module->metadata, dwarf->unit.file, surveyor->arena);
  add_file(surveyor, own);
  dwarf->unit_directory = own.directory;
  dwarf->kinds = arena_new(surveyor->arena, uint8_t, nodes + 1);
  surveyor->body_items = module->global_count / GLOBALS_PER_ITEM + 1;
  surveyor->loop =
      (struct parallel_for){surveyor->body_items + (uint32_t)(nodes / NODES_PER_ITEM) + 1,
                            nodes / NODES_PER_COST + (uint64_t)module->global_count * COST_PER_GLOBAL, list_files,
                            add_files, !executor->is_frugal && module->input.length <= LARGEST_KEPT_INPUT};
  executor->run(executor, &surveyor->loop);
}

static bool has_indices(const struct dwarf_module *dwarf) { return dwarf->version >= 5 && !dwarf->is_split; }

static void number_functions(struct dwarf_module *dwarf, struct arena *arena) {
  const struct ir_module *module = dwarf->module;
  dwarf->function_indices = arena_raw(arena, uint32_t, module->global_count + 1);
  for (uint32_t i = 0, count = 0; i < module->global_count; i++) {
    dwarf->function_indices[i] = count;
    count += module->globals[i].kind == IR_FUNCTION && ir_is_emitted(&module->globals[i]);
  }
}

void dwarf_pair_variables(struct dwarf_module *dwarf, struct arena *arena) {
  const struct ir_module *module = dwarf->module;
  struct surveyor *surveyor = &(struct surveyor){.dwarf = dwarf, .arena = arena};
  if (has_indices(dwarf)) number_functions(dwarf, arena);
  for (const struct ir_global *global = module->globals; global < module->globals + module->global_count; global++)
    for (uint32_t i = 0; global->kind == IR_VARIABLE && i < global->attachments.count; i++)
      if (span_is(global->attachments.items[i].name, "dbg"))
        add_variable(surveyor, global->attachments.items[i].node, global->index);
  for (ir_metadata handle = 0; handle++ < module->metadata.shared_count;)
    if (dwarf->kinds[handle] == IR_DI_GLOBAL_VARIABLE_EXPRESSION) add_variable(surveyor, handle, IR_NO_INDEX);
}

/* Bitcode numbers its strings first. */
static void count_strings(struct dwarf_module *dwarf, struct arena *arena) {
  const struct ir_module *module = dwarf->module;
  for (uint32_t high = module->is_text ? 0 : module->metadata.shared_count; dwarf->indexed_strings < high;) {
    uint32_t middle = high - (high - dwarf->indexed_strings) / 2;
    if (ir_metadata_node(&module->metadata, middle, arena).kind == IR_NODE_STRING)
      dwarf->indexed_strings = middle;
    else
      high = middle - 1;
  }
}

const struct dwarf_module *dwarf_prepare(struct arena *arena, const struct ir_module *module,
                                         const struct options *options, uint64_t identity, struct executor *executor) {
  if (!module->has_debug_info) return NULL;
  struct dwarf_module *dwarf = arena_new(arena, struct dwarf_module, 1);
  struct ir_named_metadata units = ir_find_named_metadata(module, SPAN("llvm.dbg.cu"));
  for (uint32_t i = 0; i < units.count && dwarf->unit.index == IR_DI_NO_DEBUG; i++)
    ir_metadata_di(&module->metadata, units.nodes[i], &dwarf->unit, arena);
  if (dwarf->unit.kind != IR_DI_COMPILE_UNIT || dwarf->unit.index == IR_DI_NO_DEBUG) return NULL;
  dwarf->module = module;
  dwarf->options = options;
  dwarf->identity = identity;
  dwarf->is_split = *options->split_dwarf_file;
  uint64_t version =
      options->dwarf_version ? options->dwarf_version : ir_node_bits(ir_module_flag(module, SPAN("Dwarf Version")), 4);
  dwarf->version = dwarf->is_split ? 5 : (unsigned)min_u64(max_u64(version, 2), 5);
  if (3ULL * module->global_count + module->metadata.shared_count >= 1U << (SYMBOL_INDEX_BITS - 1))
    fail(arena->failure, FAILURE_UNSUPPORTED, "the debug information has more than 2^29 nodes");
  dwarf->address_size = ir_layout_pointer(&module->layout, 0)->pointer_bits / 8;
  choose_forms(dwarf);
  struct surveyor surveyor = {.dwarf = dwarf, .arena = arena};
  if (has_indices(dwarf)) count_strings(dwarf, arena);
  number_files(&surveyor, executor);
  return dwarf;
}
