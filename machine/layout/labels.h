/* The labels of a function while its bytes are written, and the fields that wait for them. A label is a block, or has
 * a higher number if the target added it. */
#pragma once

#include "ir/module.h"
#include "machine/debug/emitted.h"

struct fixup {
  uint32_t offset, label;
  uint16_t kind, addend; /* the target's */
};

struct labels {
  struct machine_code *code;
  struct piece *piece;
  bool has_text;
  uint32_t *offsets; /* by label */
  ARRAY(struct fixup) fixups;
};

struct labels start_labels(struct machine_code *code, struct piece *piece, uint32_t label_count);

static inline uint32_t next_offset(const struct labels *labels) { return (uint32_t)labels->piece->bytes.length; }

/* A label's name in assembly, between two texts. It is empty, with no data, unless text is wanted. */
static inline struct span label_text(const struct labels *labels, const char *before, uint32_t label,
                                     const char *after) {
  const struct fragment *fragment = labels->code->function->fragment;
  if (likely(!labels->has_text)) return (struct span){0};
  struct buffer text = {.arena = fragment->arena};
  buffer_print(&text, "%s" OWN_LABEL "BB%u_%u%s", before, fragment->number, label, after);
  return buffer_span(&text);
}

/* Puts it at the next byte, with its block's symbol if that has one. */
void place_code_label(struct labels *labels, uint32_t label);

/* The instruction that comes next will need the label's offset. */
static inline void await_label(struct labels *labels, uint32_t label, unsigned kind, unsigned addend) {
  array_push(labels->code->arena->scratch, &labels->fixups,
             (struct fixup){next_offset(labels), label, (uint16_t)kind, (uint16_t)addend});
}

/* The bytes that come next are from this machine instruction. */
static inline void mark_source(const struct labels *labels, uint32_t instruction) {
  struct machine_code *code = labels->code;
  if (unlikely(code->emitted)) mark_code(code, code->emitted, next_offset(labels), instruction);
}

/* Ends the code: defines the function's symbol, and calls `patch` for each fixup with the offset that it waits for. */
static inline void patch_labels(struct labels *labels, const void *context,
                                void (*patch)(const void *context, const struct fixup *fixup, uint32_t to)) {
  const struct function *function = labels->code->function;
  array_for_each (fixup, &labels->fixups) patch(context, fixup, labels->offsets[fixup->label] + fixup->addend);
  fragment_define(function->fragment, global_symbol(function->global->index), labels->piece, 0, next_offset(labels));
  struct emitted_code *emitted = labels->code->emitted;
  if (!emitted) return;
  emitted->piece = labels->piece;
  emitted->size = next_offset(labels);
}
