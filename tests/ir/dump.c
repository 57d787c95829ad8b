/* ir-dump [--count] FILE: prints a module as ir/ reads it, or only decodes it and prints its number of instructions. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tests/ir/print.h"

static struct failure failure;
static struct arena arena;
static struct span input;

static bool map_input(const char *path) {
  struct stat status;
  int file = open(path, O_RDONLY);
  if (file < 0 || fstat(file, &status) != 0) return false;
  input.length = (size_t)status.st_size;
  input.data = input.length ? mmap(NULL, input.length, PROT_READ, MAP_PRIVATE, file, 0) : "";
  return input.data != MAP_FAILED;
}

static size_t count_instructions(const struct ir_module *module) {
  size_t count = 0;
  struct arena_mark mark = arena_mark(&arena);
  for (const struct ir_global *global = module->globals; global < module->globals + module->global_count; global++) {
    if (global->kind != IR_FUNCTION || !global->is_defined) continue;
    const struct ir_body *body = ir_decode(module, global, &arena);
    count += body->instruction_count - body->argument_count;
    arena_rewind(&arena, mark);
  }
  return count;
}

int main(int argc, char **argv) {
  if (argc < 2 || !map_input(argv[argc - 1])) {
    fputs("usage: ir-dump [--count] FILE\n", stderr);
    return 2;
  }
  arena_init(&arena, &system_allocator, &failure);
  if (setjmp(failure.jump)) {
    struct buffer quote = {.arena = &arena};
    if (failure.line) ir_quote_line(input, failure.line, failure.column, &quote);
    fprintf(stderr, "%u:%u: %s\n%.*s", failure.line, failure.column, failure.message,
            SPAN_ARGUMENTS(buffer_span(&quote)));
    return 1;
  }
  struct ir_module *module = ir_open(&arena, input);
  ir_freeze(module, module->data_layout, &arena, NULL);
  struct buffer out = {.arena = &arena};
  if (argc > 2)
    buffer_print(&out, "%zu\n", count_instructions(module));
  else
    print_module(module, &out, &arena);
  printf("%.*s", SPAN_ARGUMENTS(buffer_span(&out)));
  return 0;
}
