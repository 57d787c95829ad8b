/* A libFuzzer target for the files that are not IR. The first byte picks the parser. */
#include <stdarg.h>
#include <stdlib.h>

#include "cli/command.h"
#include "io/archive.h"
#include "io/object.h"
#include "io/packed.h"
#include "io/sealed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct span input;

/* Every flag file has the same contents, so that the fuzzer opens nothing. */
struct span command_read(struct command *command, const char *path) {
  (void)command, (void)path;
  return input;
}

const char *command_path(struct command *command, const char *path) {
  (void)command, (void)path;
  return "";
}

const char *command_format(struct command *command, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_allocate(&command->arena, input.length + 1);
  vsnprintf(text, input.length + 1, format, arguments);
  va_end(arguments);
  return text;
}

static void read_archive(struct failure *failure) {
  struct archive archive;
  if (!archive_open(&archive, input, "a", failure)) return;
  for (struct span name, contents; archive_next(&archive, &name, &contents);) {
    hash_bytes(name.data, name.length);
    hash_bytes(contents.data, contents.length);
  }
}

/* What a merge does with a shard's batch once its checksum has passed. */
static void write_fragments(struct arena *arena, unsigned variant, struct output *scratch) {
  static struct name_guard guard;
  struct module_symbol symbols[64];
  for (size_t i = 0; i < COUNT_OF(symbols); i++)
    symbols[i] = (struct module_symbol){
        i % 2 ? SPAN(".Lprivate") : SPAN("public"), {.binding = i % 2 ? BINDING_LOCAL : BINDING_GLOBAL}, false};
  struct object_format format = {.is_64_bit = variant & 1,
                                 .is_big_endian = variant & 2,
                                 .has_addends = variant & 4,
                                 .packs_composed_types = variant & 8,
                                 .code_padding = variant & 16};
  struct object_context context = {&format, symbols, COUNT_OF(symbols)};
  struct output output;
  struct object object;
  output_open(&output, arena, &guard, NULL);
  output_open_scratch(scratch, arena, &guard);
  object_init(&object, arena, &context, &output, scratch);
  uint8_t *copy = arena_copy(arena, input.data, input.length);
  for (struct unpacker unpacker = {copy, copy + input.length, arena}; unpacker.next < unpacker.end;) {
    struct fragment fragment;
    unpack_fragment(&unpacker, &context, &fragment);
    object_commit(&object, &fragment);
  }
  object_finish(&object, SPAN("source"));
}

static void *allocate_little(void *context, size_t size) {
  (void)context;
  return size > 1 << 20 ? NULL : malloc(size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static struct command command;
  static struct output scratch;
  if (!size) return 0;
  input = (struct span){(const char *)data + 1, size - 1};
  command = (struct command){0};
  arena_init(&command.arena, &(struct allocator){allocate_little, system_allocator.release, NULL}, &command.failure);
  if (!setjmp(command.failure.jump)) {
    switch (data[0] % 4) {
    case 0: read_archive(&command.failure); break;
    case 1: expand_flag_files(&command, (const char *[]){"@flags"}, 1); break;
    case 2: unseal(&input, "dagmill-shard 1"); break;
    default: write_fragments(&command.arena, data[0] / 4, &scratch);
    }
  }
  output_close(&scratch);
  arena_destroy(&command.arena);
  return 0;
}
