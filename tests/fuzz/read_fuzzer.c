/* A libFuzzer target for both readers and for the DWARF writer, which is what walks unchecked metadata. */
#include <stdlib.h>

#include "io/dwarf/dwarf.h"
#include "tests/ir/print.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Pretends that each instruction is four bytes, and each debug record's value is in a register from there on. */
static void describe_body(const struct dwarf_module *dwarf, struct fragment *fragment, const struct ir_body *body) {
  struct dwarf_function *function = dwarf_start_function(dwarf, fragment, body);
  const struct dwarf_part *parts = dwarf_record_parts(function);
  struct dwarf_code code = {.piece = fragment_piece(fragment, (struct section){0}, 4),
                            .size = 4 * body->instruction_count};
  for (uint32_t i = 0; i < body->instruction_count; i++)
    array_push(fragment->arena, &code.rows, (struct dwarf_row){4 * i, body->instructions[i].location});
  for (uint32_t i = 0; parts && i < body->debug_record_count; i++) {
    struct dwarf_range range = {
        4 * body->debug_records[i].instruction, code.size, i, parts[i], {DWARF_REGISTER, 4, 2, 0}};
    if (parts[i].start < parts[i].end && range.start < range.end) array_push(fragment->arena, &code.ranges, range);
  }
  dwarf_describe_function(function, &code);
}

static void describe_module(const struct ir_module *module, struct arena *arena) {
  static const struct object_format format = {.data_relocations[REFERENCE_ABSOLUTE] = {{.type = 1}, {.type = 2}}};
  const struct dwarf_module *dwarf = dwarf_prepare(arena, module);
  if (!dwarf || ir_layout_pointer(&module->layout, 0)->pointer_bits % 32 ||
      ir_layout_pointer(&module->layout, 0)->pointer_bits > 64)
    return;
  struct fragment fragment;
  fragment_init(&fragment, arena, &(struct object_context){.format = &format}, 0);
  dwarf_begin_unit(dwarf, &fragment);
  dwarf_describe_nodes(dwarf, &fragment, 1, module->metadata.shared_count + 1);
  for (const struct ir_global *global = module->globals; global < module->globals + module->global_count; global++)
    if (global->kind == IR_FUNCTION && ir_is_emitted(global))
      describe_body(dwarf, &fragment, ir_decode(module, global, arena));
  dwarf_end_unit(dwarf, &fragment);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static struct failure failure;
  static struct arena arena;
  arena_init(&arena, &system_allocator, &failure);
  struct span input = {(const char *)data, size};
  failure.line = 0;
  if (!setjmp(failure.jump)) {
    struct ir_module *module = ir_open(&arena, input);
    ir_freeze(module, module->data_layout, &arena);
    describe_module(module, &arena);
    print_module(module, &(struct buffer){.arena = &arena}, &arena);
  } else if (failure.kind == FAILURE_INTERNAL) {
    abort();
  } else if (failure.line) {
    ir_quote_line(input, failure.line, failure.column, &(struct buffer){.arena = &arena});
  }
  arena_destroy(&arena);
  return 0;
}
