/* The data that points into a function's code. */
#include "dag/target.h"
#include "machine/stream/writer.h"

static unsigned pointer_bytes(const struct code_writer *writer) {
  return writer->code->function->target->pointer_type / 8U;
}

static void write_jump_table(const struct code_writer *writer, const struct machine_block *block,
                             enum reference_kind kind) {
  const struct machine_code *code = writer->code;
  struct fragment *fragment = writer->fragment;
  unsigned size = pointer_bytes(writer);
  struct section section = section_beside(fragment->arena, SECTION_READ_ONLY, &writer->piece->section);
  struct piece *table = fragment_piece(fragment, section, size);
  fragment_define(fragment, block->table_label, table, 0, 0);
  array_reserve(fragment->arena, &table->relocations, block->table.count);
  for (uint32_t i = 0; i < block->table.count; i++) {
    block_id to = code->edges.items[block->first_edge + code->words.items[block->table.first + i]].to;
    /* GNU as takes no addend in a .gpword. */
    if (writer->has_text)
      fragment_reference(fragment, table, kind, size, fragment_label_at(fragment, writer->piece, writer->offsets[to]),
                         0);
    else
      fragment_reference(fragment, table, kind, size, writer->start, writer->offsets[to]);
  }
}

void write_jump_tables(const struct code_writer *writer, enum reference_kind kind) {
  array_for_each (id, &writer->table_blocks) write_jump_table(writer, &writer->code->blocks.items[*id], kind);
}

/* The entry lives and dies with the function. */
void list_patchable_entry(const struct code_writer *writer, uint32_t prefix_bytes) {
  const struct ir_global *global = writer->code->function->global;
  const struct section *code = &writer->piece->section;
  struct fragment *fragment = writer->fragment;
  struct span name = ir_string_attribute(global->attributes->function, SPAN("patchable-function-entry-section"));
  struct section section = {.name = name.length ? name : SPAN("__patchable_function_entries"),
                            .group = code->group,
                            .is_plain_group = code->is_plain_group,
                            .type = SHT_PROGBITS,
                            .flags = SHF_ALLOC | SHF_WRITE};
  link_section(&section, fragment_symbol_name(fragment, global_symbol(global->index)));
  unsigned size = pointer_bytes(writer);
  fragment_reference(fragment, fragment_piece(fragment, section, size), REFERENCE_ABSOLUTE, size, writer->start,
                     -(int64_t)prefix_bytes);
}
