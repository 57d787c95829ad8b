#include "ir/read.h"

#include "ir/bitcode/bitcode.h"
#include "ir/make/globals.h"
#include "ir/text/lines.h"
#include "ir/text/text.h"

enum { OLDEST_LLVM = 14, NEWEST_LLVM = 22 };

static void refuse_other_files(struct span bytes, struct arena *arena) {
  static const struct {
    const char *start, *description;
  } kinds[] = {
      {"\177ELF", "an ELF object or program, not LLVM IR; compile the source with clang -emit-llvm or -flto"},
      {"\xcf\xfa\xed\xfe", "a Mach-O object, not LLVM IR; compile the source with clang -emit-llvm"},
      {"!<arch>\n", "an archive, not one module; extract its members with ar x"},
      {"!<thin>\n", "a thin archive, not one module; name its members instead"},
      {"__CLANG_OFFLOAD_BUNDLE__",
       "an offload bundle; compile with --no-gpu-bundle-output, or run clang-offload-bundler"},
      {"\x1f\x8b", "compressed with gzip; decompress it first"},
      {"\xfd"
       "7zXZ",
       "compressed with xz; decompress it first"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first"},
      {"BZh", "compressed with bzip2; decompress it first"},
      {"PK\3\4", "a compressed zip archive; extract the module first"},
      {"\xff\xfe", "UTF-16 text; save it as UTF-8"},
      {"\xfe\xff", "UTF-16 text; save it as UTF-8"},
  };
  if (!bytes.length) invalid(arena, "the file is empty");
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (span_starts_with(bytes, span_of(kinds[i].start))) invalid(arena, "the file is %s", kinds[i].description);
  if (span_starts_with(SPAN("BC\xc0\xde"), bytes)) invalid(arena, "the bitcode is truncated: it ends in its header");
  if (memchr(bytes.data, 0, min_u64(bytes.length, 64)))
    invalid(arena, "the file is neither LLVM bitcode nor LLVM text");
}

/* Whether the producer is a version of LLVM that we know. */
static bool has_known_producer(const struct ir_module *module) {
  struct span rest = module->producer;
  unsigned version = 0;
  if (!span_take(&rest, "LLVM")) return !rest.length;
  for (size_t i = 0; i < min_u64(rest.length, 4) && rest.data[i] >= '0' && rest.data[i] <= '9'; i++)
    version = version * 10 + (unsigned)(rest.data[i] - '0');
  return version >= OLDEST_LLVM && version <= NEWEST_LLVM;
}

struct reading {
  struct ir_module *module;
  const struct ir_global *function;
  const struct ir_body *body;
  struct arena *arena;
  struct executor *executor;
};

/* Bitcode of another version is read as far as it goes. If that fails, the version is the likely cause. */
static void read_naming_producer(void (*step)(struct reading *), struct reading *reading) {
  struct failure *failure = reading->arena->failure;
  jmp_buf outer;
  memcpy(outer, failure->jump, sizeof outer);
  if (!setjmp(failure->jump)) {
    step(reading);
    memcpy(failure->jump, outer, sizeof outer);
    return;
  }
  memcpy(failure->jump, outer, sizeof outer);
  if (has_known_producer(reading->module) || failure->kind > FAILURE_UNSUPPORTED) longjmp(failure->jump, 1);
  char cause[sizeof failure->message];
  memcpy(cause, failure->message, sizeof cause);
  unsupported(reading->arena, "the file was written by '%.*s', and only bitcode of LLVM %d to %d is supported (%s)",
              SPAN_ARGUMENTS(reading->module->producer), OLDEST_LLVM, NEWEST_LLVM, cause);
}

static void open_bitcode(struct reading *reading) { bitcode_open(reading->module, reading->arena); }
static void freeze_bitcode(struct reading *reading) {
  bitcode_read_module(reading->module, reading->arena, reading->executor);
}
static void decode_bitcode(struct reading *reading) {
  reading->body = bitcode_read_body(reading->module, reading->function, reading->arena);
}

struct ir_module *ir_open(struct arena *arena, struct span bytes) {
  struct ir_module *module = arena_new(arena, struct ir_module, 1);
  module->input = bytes;
  module->is_text = !is_bitcode(bytes);
  if (module->is_text) {
    refuse_other_files(bytes, arena);
    text_open(module, arena);
  } else {
    read_naming_producer(open_bitcode, &(struct reading){.module = module, .arena = arena});
  }
  return module;
}

void ir_freeze(struct ir_module *module, struct span data_layout, struct arena *arena, struct executor *executor) {
  ir_layout_parse(&module->layout, data_layout, arena->failure);
  module->types = ir_new_types(arena, &module->layout);
  if (module->is_text)
    text_read_module(module, arena);
  else
    read_naming_producer(freeze_bitcode, &(struct reading){.module = module, .arena = arena, .executor = executor});
}

void ir_supplement(struct ir_module *module, struct span text, struct span data_layout, struct arena *arena) {
  struct ir_module *supplement = ir_open(arena, text);
  ir_freeze(supplement, data_layout, arena, NULL);
  if (supplement->global_count > IR_MOST_ADDED_GLOBALS)
    fail(arena->failure, FAILURE_INTERNAL, "too many added globals");
  module->supplement = supplement;
  for (struct ir_global *each = supplement->globals; each < supplement->globals + supplement->global_count; each++) {
    if (!ir_find_global(module, each->name)) {
      struct ir_global *added = &module->globals[module->global_count++];
      module->added_count++;
      *added = *each;
      added->body_offset = 0;
      ir_name_global(module, added, each->name, arena);
    }
    if (!each->is_defined) each->index = ir_find_global(module, each->name)->index;
  }
}

static bool is_added(const struct ir_module *module, const struct ir_global *function) {
  return function->index >= module->global_count - module->added_count;
}

static const struct ir_body *decode_added(const struct ir_module *supplement, const struct ir_global *function,
                                          struct arena *arena) {
  struct ir_body *body =
      (struct ir_body *)text_read_body(supplement, ir_find_global(supplement, function->name), arena);
  body->function = function;
  return body;
}

const struct ir_body *ir_decode(const struct ir_module *module, const struct ir_global *function, struct arena *arena) {
  if (unlikely(is_added(module, function))) return decode_added(module->supplement, function, arena);
  if (module->is_text) return text_read_body(module, function, arena);
  if (likely(has_known_producer(module))) return bitcode_read_body(module, function, arena);
  struct reading reading = {.module = (struct ir_module *)module, .function = function, .arena = arena};
  read_naming_producer(decode_bitcode, &reading);
  return reading.body;
}

void ir_prefetch_body(const struct ir_module *module, const struct ir_global *function) {
  enum { MOST_BYTES = 4096 }; /* by then the processor has seen the pattern */
  prefetch_bytes(module->input.data + function->body_offset, min_u64(function->body_size, MOST_BYTES));
}

const struct ir_constant *ir_initializer(const struct ir_module *module, const struct ir_global *global,
                                         struct arena *arena) {
  const struct ir_constant *constant = global->initializer;
  if (!constant || constant->kind != IR_CONSTANT_UNREAD) return constant;
  return module->is_text ? text_read_initializer(module, constant, arena)
                         : bitcode_read_unread(module->bitcode, constant, arena);
}

struct ir_node ir_metadata_node(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena) {
  if (!handle) return (struct ir_node){0};
  return table->module->is_text ? text_read_node(table, handle, arena) : bitcode_read_node(table, handle, arena);
}

void ir_metadata_di(const struct ir_metadata_table *table, ir_metadata handle, struct ir_di *node,
                    struct arena *arena) {
  *node = (struct ir_di){0};
  if (handle) (table->module->is_text ? text_read_di : bitcode_read_di)(table, handle, node, arena);
}

enum ir_di_kind ir_metadata_di_kind(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena) {
  return handle ? (table->module->is_text ? text_di_kind : bitcode_di_kind)(table, handle, arena) : IR_DI_NONE;
}

void ir_metadata_di_kinds(const struct ir_metadata_table *table, ir_metadata first, uint32_t count, uint8_t *kinds,
                          struct arena *arena) {
  if (!table->module->is_text) {
    bitcode_di_kinds(table, first, count, kinds, arena);
    return;
  }
  for (uint32_t i = 0; i < count; i++) kinds[i] = text_di_kind(table, first + i, arena);
}

uint32_t ir_own_metadata_count(const struct ir_metadata_table *table) {
  return table->module->is_text ? 0 : bitcode_own_metadata_count(table);
}

struct ir_metadata_table ir_body_metadata(const struct ir_module *module, const struct ir_global *function,
                                          struct arena *arena) {
  struct ir_metadata_table table = module->metadata;
  if (!module->is_text && !is_added(module, function)) bitcode_read_body_metadata(module, function, &table, arena);
  return table;
}

void ir_keep_body_metadata(const struct ir_global *function, struct ir_metadata_table *table,
                           const struct ir_metadata_table *previous, struct arena *arena) {
  if (ir_own_metadata_count(table)) bitcode_keep_body_metadata(function, table, previous, arena);
}

void ir_quote_line(struct span input, uint32_t line, uint32_t column, struct buffer *out) {
  enum { MARGIN = 100 }; /* bytes shown on each side of the caret */
  span_take(&input, "\xef\xbb\xbf");
  struct span text = {0};
  for (uint32_t i = 0; i < line; i++) text = take_line(&input);
  size_t caret = min_u64(column ? column - 1 : 0, text.length), first = caret - min_u64(caret, MARGIN);
  size_t end = min_u64(text.length, caret + MARGIN);
  for (size_t i = first; i < end; i++)
    buffer_byte(out, (uint8_t)text.data[i] < ' ' && text.data[i] != '\t' ? '?' : (uint8_t)text.data[i]);
  buffer_byte(out, '\n');
  for (size_t i = first; i < caret; i++) {
    bool continues_character = (text.data[i] & 0xc0) == 0x80;
    if (!continues_character) buffer_byte(out, text.data[i] == '\t' ? '\t' : ' ');
  }
  buffer_text(out, "^\n");
}
