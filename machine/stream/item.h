/* The item stream: a function after allocation, as one array of real instructions and labels in their final order.
 * A target's expansion makes it, its passes reorder it and insert into it, and emit.h writes it out.
 *
 * An item's payload differs by target, and the loops over items must compile to code for just that one. So the stream
 * is a template, which a target instantiates:
 *
 *   struct item { ITEM_HEAD; ...its payload... };
 *   typedef struct { STREAM_HEAD; ...its own state... } item_stream;
 *   #include "machine/stream/stream.h"
 */
#pragma once

#include "machine/code.h"

/* A label is a block, or has a higher number if expansion added it. */
typedef uint32_t label_id;

/* `value` is the label of a label or a branch, and otherwise the target's. `source` is the machine instruction that
 * the item comes from, or NO_SOURCE. */
#define ITEM_HEAD         \
  uint16_t opcode, flags; \
  uint32_t value, source

#define NO_SOURCE UINT32_MAX

enum item_flag {
  ITEM_IS_LABEL = 1 << 0,
  ITEM_BRANCHES = 1 << 1,
  ITEM_IS_FAR = 1 << 2,     /* a branch whose label may be out of its reach */
  ITEM_IS_DROPPED = 1 << 3, /* it only keeps the positions of the others */
  ITEM_FIRST_TARGET_FLAG = 1 << 4
};

/* `arena` holds the arrays, but for `insertions`, which are those of the pass that is running. `labels` gives each
 * label's position, and `branches` those of the branches in order. New items get `source`. */
#define STREAM_HEAD                   \
  struct machine_code *code;          \
  struct arena *arena;                \
  ARRAY(struct item) items;           \
  index_array labels, branches;       \
  ARRAY(struct insertion) insertions; \
  uint32_t source
