/* The two walks that end an item stream: one finds the far branches, and one writes bytes or text. A template; see
 * item.h. The file that includes it has defined
 *
 *   struct emitter { struct code_writer writer; item_stream *stream; ...its own state... };
 *
 * and goes on to define the hooks. */
#pragma once

#include "machine/stream/relax.h"
#include "machine/stream/writer.h"

/* Hooks */

/* At least the bytes of an item that is no branch. Items are asked about once each, in order. */
static uint64_t most_bytes(struct emitter *emitter, const struct item *item);

/* Readies a branch that has just been flagged ITEM_IS_FAR, or takes the flag back. */
static void lengthen_branch(struct emitter *emitter, struct item *branch);

/* These write an item whose source is marked, and any number that follow it, short of the next label or branch. They
 * return the first that they have not written. A branch calls await_label. */
static const struct item *put_items(struct emitter *emitter, const struct item *item);
static const struct item *put_branch(struct emitter *emitter, const struct item *branch);

/* Completes a branch, now that its label is known to be at the offset `to`. */
static void patch_branch(const struct emitter *emitter, const struct fixup *fixup, uint32_t to);

/* Walks */

/* A function that is too small for a far branch can do without. */
static inline void relax_branches(struct emitter *emitter, struct branch_reach reach) {
  item_stream *stream = emitter->stream;
  struct relaxation relaxation = start_relaxation(stream->code, stream->labels.count, reach);
  for (uint32_t position = 0; position < stream->items.count; position++) {
    const struct item *item = &stream->items.items[position];
    if (item->flags & ITEM_IS_LABEL) list_label(&relaxation, item->value);
    if (item->flags & ITEM_BRANCHES)
      list_branch(&relaxation, item->value, position);
    else if (!(item->flags & ITEM_IS_DROPPED))
      list_bytes(&relaxation, most_bytes(emitter, item));
  }
  keep_far_branches(&relaxation);
  array_for_each (far, &relaxation.branches) {
    stream->items.items[far->position].flags |= ITEM_IS_FAR;
    lengthen_branch(emitter, &stream->items.items[far->position]);
  }
}

static inline void write_items(struct emitter *emitter) {
  struct code_writer *writer = &emitter->writer;
  const struct item *item = emitter->stream->items.items, *end = item + emitter->stream->items.count;
  while (item < end) {
    if (item->flags & (ITEM_IS_LABEL | ITEM_IS_DROPPED)) {
      if (item->flags & ITEM_IS_LABEL) place_code_label(writer, item->value);
      item++;
      continue;
    }
    mark_source(writer, next_offset(writer), item->source);
    item = item->flags & ITEM_BRANCHES ? put_branch(emitter, item) : put_items(emitter, item);
  }
}

/* Completes the branches, and defines the function's symbol. */
static inline void end_code(struct emitter *emitter) {
  const struct code_writer *writer = &emitter->writer;
  array_for_each (fixup, &writer->fixups) patch_branch(emitter, fixup, writer->offsets[fixup->label] + fixup->addend);
  define_function(writer);
}
