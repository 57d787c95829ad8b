/* .include and .incbin. */
#include "machine/assembler/files.h"

#include "io/included.h"

static struct span take_file(struct assembler *assembler) {
  struct failure *failure = assembler->fragment->arena->failure, problem;
  struct included_files *included = assembler->fragment->context->included;
  struct span name = asm_string(assembler), contents;
  if (!included) asm_fail(assembler, "no file can be read here");
  if (include_file(included, name, &contents, &problem)) return contents;
  if (problem.kind == FAILURE_MEMORY) fail(failure, FAILURE_MEMORY, "%s", problem.message);
  asm_fail(assembler, problem.message);
}

static void add_part_of_file(struct assembler *assembler) {
  struct span contents = take_file(assembler);
  uint64_t skipped = asm_take(assembler, ",") && asm_peek(assembler) != ',' ? (uint64_t)asm_number(assembler) : 0;
  uint64_t count = asm_take(assembler, ",") ? (uint64_t)asm_number(assembler) : contents.length - skipped;
  if (skipped > contents.length || count > contents.length - skipped) asm_fail(assembler, "the file is not that long");
  if (count) asm_add_bytes(assembler, (struct span){contents.data + skipped, count});
}

bool asm_file_directive(struct assembler *assembler, struct span name) {
  if (span_is(name, ".incbin")) {
    add_part_of_file(assembler);
  } else if (span_is(name, ".include")) {
    struct span text = take_file(assembler);
    if (asm_peek(assembler)) asm_fail(assembler, "unexpected text at the end");
    span_take(&text, "\xef\xbb\xbf"); /* an editor's byte-order mark */
    assemble_text(assembler, text);
  } else {
    return false;
  }
  return true;
}
