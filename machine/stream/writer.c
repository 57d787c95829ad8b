#include "machine/stream/writer.h"

void start_code_writer(struct code_writer *writer, struct machine_code *code, struct piece *piece, uint32_t label_count,
                       uint32_t branch_count) {
  *writer = (struct code_writer){.code = code,
                                 .fragment = code->function->fragment,
                                 .piece = piece,
                                 .emitted = code->emitted,
                                 .has_text = code->function->options->file_type == FILE_ASSEMBLY,
                                 .offsets = arena_raw(code->arena, uint32_t, label_count)};
  array_expect(code->arena->scratch, &writer->fixups, branch_count);
  if (!code->emitted) return;
  memset(writer->offsets, 0, label_count * sizeof *writer->offsets);
  array_expect(code->arena, &code->emitted->marks, code->instructions.count + code->order.count / 2 + 8);
}

struct span format_label(const struct code_writer *writer, const char *before, label_id label, const char *after) {
  struct buffer text = {.arena = writer->fragment->arena};
  buffer_print(&text, "%s" OWN_LABEL "BB%u_%u%s", before, writer->fragment->number, label, after);
  return buffer_span(&text);
}

void announce_label(struct code_writer *writer, label_id label) {
  const struct machine_code *code = writer->code;
  if (writer->has_text) buffer_text(&writer->piece->text, format_label(writer, "", label, ":\n").data);
  if (label >= code->blocks.count) return;
  const struct machine_block *block = &code->blocks.items[label];
  if (block->label) fragment_define(writer->fragment, block->label, writer->piece, next_offset(writer), 0);
  if (block->table_label) array_push(code->arena, &writer->table_blocks, label);
  if (has_unwind(writer)) mark_block_frame(writer, block);
  writer->is_in_frame = !block->is_frameless;
}

void define_function(const struct code_writer *writer) {
  symbol_ref symbol = global_symbol(writer->code->function->global->index);
  fragment_define(writer->fragment, symbol, writer->piece, 0, next_offset(writer));
  if (!writer->emitted) return;
  writer->emitted->piece = writer->piece;
  writer->emitted->size = next_offset(writer);
}
