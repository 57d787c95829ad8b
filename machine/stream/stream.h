/* Appends to an item stream, and inserts into it. A template; see item.h. */
#pragma once

#include "machine/stream/item.h"

struct insertion {
  uint32_t position;
  struct item item;
};

static inline void start_stream(item_stream *stream, size_t expected_items) {
  const struct machine_code *code = stream->code;
  array_expect(stream->arena, &stream->items, expected_items);
  array_expect(stream->arena, &stream->branches, code->order.count + code->order.count / 4);
  stream->labels.items = arena_raw(stream->arena, uint32_t, code->blocks.count);
  stream->labels.count = stream->labels.capacity = code->blocks.count;
}

/* Uninitialized, and valid until the next. */
static inline struct item *append_raw_item(item_stream *stream) {
  array_reserve(stream->arena, &stream->items, 1);
  return &stream->items.items[stream->items.count++];
}

/* With a payload of zeros. */
static inline struct item *append_item(item_stream *stream, unsigned opcode) {
  struct item *item = append_raw_item(stream);
  *item = (struct item){.opcode = (uint16_t)opcode, .source = stream->source};
  return item;
}

/* `opcode` is the target's row for a label. */
static inline struct item *append_label(item_stream *stream, unsigned opcode, label_id label) {
  stream->labels.items[label] = stream->items.count;
  struct item *item = append_item(stream, opcode);
  item->flags = ITEM_IS_LABEL;
  item->value = label;
  return item;
}

/* To be appended before the next is made. */
static inline label_id new_label(item_stream *stream) {
  array_push(stream->arena, &stream->labels, 0);
  return stream->labels.count - 1;
}

/* Makes the item at `position`, which is past every branch so far, a branch to `label`. Only insertions move it. */
static inline void aim_branch(item_stream *stream, uint32_t position, label_id label) {
  struct item *branch = &stream->items.items[position];
  branch->flags |= ITEM_BRANCHES;
  branch->value = label;
  array_push(stream->arena, &stream->branches, position);
}

/* A new item that will go before the one at `position`, which is not below that of the last call. */
static inline struct item *insert_item(item_stream *stream, uint32_t position, unsigned opcode) {
  array_reserve(stream->code->arena->scratch, &stream->insertions, 1);
  struct insertion *insertion = &stream->insertions.items[stream->insertions.count++];
  uint32_t source = stream->items.items[min_u32(position, stream->items.count - 1)].source;
  *insertion = (struct insertion){position, {.opcode = (uint16_t)opcode, .source = source}};
  return &insertion->item;
}

/* Adds the insertions up to a position to it. `passed` counts those up to the one before, which was not higher. */
static inline void move_position(const item_stream *stream, uint32_t *position, uint32_t *passed) {
  while (*passed < stream->insertions.count && stream->insertions.items[*passed].position <= *position) ++*passed;
  *position += *passed;
}

static inline void move_positions(item_stream *stream) {
  const struct machine_code *code = stream->code;
  uint32_t passed = 0;
  array_for_each (position, &stream->branches) move_position(stream, position, &passed);
  passed = 0;
  array_for_each (id, &code->order) move_position(stream, &stream->labels.items[*id], &passed);
  passed = 0;
  for (label_id label = code->blocks.count; label < stream->labels.count; label++)
    move_position(stream, &stream->labels.items[label], &passed);
}

/* Moves the insertions into the stream. */
static inline void commit_insertions(item_stream *stream) {
  uint32_t count = stream->insertions.count, end = stream->items.count;
  const struct insertion *insertions = stream->insertions.items;
  if (!insertions) return;
  move_positions(stream);
  array_reserve(stream->arena, &stream->items, count);
  struct item *items = stream->items.items;
  for (uint32_t left = count; left; left--) {
    const struct insertion *insertion = &insertions[left - 1];
    uint32_t first = insertion->position;
    memmove(items + first + left, items + first, (end - first) * sizeof *items);
    items[first + left - 1] = insertion->item;
    end = first;
  }
  stream->items.count += count;
  memset(&stream->insertions, 0, sizeof stream->insertions); /* its memory ends with the pass */
}
