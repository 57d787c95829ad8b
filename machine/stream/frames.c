/* The unwind marks that do not depend on a target's prologue. */
#include "machine/stream/writer.h"

void start_unwind(struct code_writer *writer, const struct unwind_convention *convention,
                  void (*describe_frame)(struct code_writer *writer)) {
  const struct machine_code *code = writer->code;
  if (!code->frame->needs_unwind_table && !code->function->has_locations) return;
  writer->describe_frame = describe_frame;
  writer->unwind.convention = convention;
  writer->unwind.rules.arena = code->arena;
  writer->unwind.is_big_endian = writer->fragment->context->format->is_big_endian;
  if (code->blocks.items[code->order.items[0]].is_frameless) unwind_remember(&writer->unwind);
}

/* Blocks with and without the frame may follow each other in any order. */
void mark_block_frame(struct code_writer *writer, const struct machine_block *block) {
  bool starts_in_frame = !block->is_frameless && !block->opens_frame;
  if (starts_in_frame && !writer->is_in_frame) writer->describe_frame(writer);
  if (!starts_in_frame && writer->is_in_frame) {
    unwind_advance(&writer->unwind, next_offset(writer));
    unwind_restore(&writer->unwind);
    unwind_remember(&writer->unwind);
  }
}

/* Until the code is written, a call's landing pad is a block. */
void mark_throwing_call(struct code_writer *writer, uint32_t source, uint32_t bytes) {
  const struct machine_code *code = writer->code;
  const struct machine_block *block = &code->blocks.items[writer->block];
  struct unwind_call call = {.start = next_offset(writer), .end = next_offset(writer) + bytes};
  if (source + 1 == block->end && block->edge_count == 2) {
    call.landing_pad = code->edges.items[block->first_edge + 1].to;
    call.action = instruction_site(code, &code->instructions.items[source])->action;
  }
  array_push(code->arena, &writer->unwind.calls, call);
}

void finish_unwind(struct code_writer *writer) {
  if (!has_unwind(writer)) return;
  array_for_each (call, &writer->unwind.calls)
    if (call->landing_pad) call->landing_pad = writer->offsets[call->landing_pad];
  unwind_emit(&writer->unwind, writer->code, &writer->piece->section, writer->start, next_offset(writer));
}
