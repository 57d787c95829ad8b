#include "machine/layout/labels.h"

struct labels start_labels(struct machine_code *code, struct piece *piece, uint32_t label_count) {
  struct labels labels = {code, piece, code->function->options->file_type == FILE_ASSEMBLY,
                          .offsets = arena_raw(code->arena, uint32_t, label_count)};
  if (code->emitted) memset(labels.offsets, 0, label_count * sizeof *labels.offsets);
  array_expect(code->arena->scratch, &labels.fixups, code->order.count + code->order.count / 4);
  return labels;
}

void place_code_label(struct labels *labels, uint32_t label) {
  const struct machine_code *code = labels->code;
  symbol_ref symbol = label < code->blocks.count ? code->blocks.items[label].label : 0;
  labels->offsets[label] = next_offset(labels);
  if (symbol) fragment_define(code->function->fragment, symbol, labels->piece, next_offset(labels), 0);
  if (labels->has_text) buffer_text(&labels->piece->text, label_text(labels, "", label, ":\n").data);
}
