/* What is kept while a function's items become bytes: the labels, the fields that wait for them, and the marks from
 * which debug information and unwind tables are made. */
#pragma once

#include "ir/module.h"
#include "machine/debug/emitted.h"
#include "machine/stream/item.h"
#include "machine/unwind/unwind.h"

struct fixup {
  uint32_t offset;
  label_id label;
  uint16_t kind, addend; /* the target's */
};

struct code_writer {
  struct machine_code *code;
  struct fragment *fragment;
  struct piece *piece;
  struct emitted_code *emitted; /* the code's */
  bool has_text;
  uint32_t *offsets; /* by label */
  ARRAY(struct fixup) fixups;
  block_id block;           /* being written */
  index_array table_blocks; /* those that end in a table jump */
  symbol_ref start;         /* a label at offset 0, which a target sets if it has jump tables or unwind rules */
  bool is_in_frame;         /* at the end of the block before */

  /* From start_unwind; without it, zero. */
  void (*describe_frame)(struct code_writer *writer);
  struct unwind unwind;
};

/* writer.c */

void start_code_writer(struct code_writer *writer, struct machine_code *code, struct piece *piece, uint32_t label_count,
                       uint32_t branch_count);

static inline uint32_t next_offset(const struct code_writer *writer) { return (uint32_t)writer->piece->bytes.length; }

struct span format_label(const struct code_writer *writer, const char *before, label_id label, const char *after);

/* A label's name in assembly, between two texts. It is empty, with no data, unless text is wanted. */
static inline struct span label_text(const struct code_writer *writer, const char *before, label_id label,
                                     const char *after) {
  return unlikely(writer->has_text) ? format_label(writer, before, label, after) : (struct span){0};
}

void announce_label(struct code_writer *writer, label_id label);

/* Puts it at the next byte. Most need no symbol, text, jump table or unwind rule. */
static inline void place_code_label(struct code_writer *writer, label_id label) {
  const struct machine_code *code = writer->code;
  writer->offsets[label] = next_offset(writer);
  bool is_plain = !writer->has_text;
  if (likely(label < code->blocks.count)) {
    const struct machine_block *block = &code->blocks.items[label];
    writer->block = label;
    is_plain &= !(block->label | block->table_label | block->opens_frame) && block->is_frameless != writer->is_in_frame;
  }
  if (unlikely(!is_plain)) announce_label(writer, label);
}

/* The instruction that comes next will need the label's offset. */
static inline void await_label(struct code_writer *writer, label_id label, unsigned kind, unsigned addend) {
  array_push(writer->code->arena->scratch, &writer->fixups,
             (struct fixup){next_offset(writer), label, (uint16_t)kind, (uint16_t)addend});
}

/* The bytes from `offset` on are from this machine instruction. */
static inline void mark_source(const struct code_writer *writer, uint32_t offset, uint32_t instruction) {
  if (unlikely(writer->emitted)) mark_code(writer->code, writer->emitted, offset, instruction);
}

void define_function(const struct code_writer *writer);

/* frames.c */

/* Does nothing if the function needs no unwind rules. The target describes each step of a prologue as it writes it.
 * `describe_frame` is for all of them at once, where a block with the frame follows one without. */
void start_unwind(struct code_writer *writer, const struct unwind_convention *convention,
                  void (*describe_frame)(struct code_writer *writer));

static inline bool has_unwind(const struct code_writer *writer) { return writer->describe_frame; }

/* At a block's label. */
void mark_block_frame(struct code_writer *writer, const struct machine_block *block);

/* The next `bytes` are a call that may throw, from the machine instruction `source`. */
void mark_throwing_call(struct code_writer *writer, uint32_t source, uint32_t bytes);

void finish_unwind(struct code_writer *writer);

/* tables.c */

/* Once all labels are placed. */
void write_jump_tables(const struct code_writer *writer, enum reference_kind kind);

/* Lists a function that has no-ops for a tracer to patch; `prefix_bytes` of them stand before its entry. */
void list_patchable_entry(const struct code_writer *writer, uint32_t prefix_bytes);
