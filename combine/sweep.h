/* What the parts of the sweep share. */
#pragma once

#include "base/bitset.h"
#include "dag/alias/alias.h"
#include "dag/edit.h"

struct sweep {
  struct node node; /* a copy of the one being visited; first, so that a rule's `node` leads here */
  node_id cursor;   /* its index. The nodes after it have been visited, or are new. */
  uint64_t wanted;  /* the bits of it that its users read */
  struct dag *dag;
  uint64_t *demanded;  /* by node, so far; 0 stands for all */
  uint64_t *addresses; /* the set of nodes that some access takes as its address */
  uint64_t *altered;   /* the set of nodes whose unread bits may have changed */
  index_array dying;
  bool has_edited;
  bool has_asked; /* a rule has looked at `wanted` */
};

static inline struct sweep *sweep_of(const struct node *node) { return (struct sweep *)node; }

/* Whether some access takes the visited node, perhaps plus a constant, as its address. */
static inline bool is_address_base(const struct node *node) {
  return bitset_has(sweep_of(node)->addresses, sweep_of(node)->cursor);
}

/* Rewrites a plain load that only the visited node reads, `offset` bytes further on if not 0, and returns it. */
node_id reshape_load(struct sweep *sweep, node_id load, dag_type type, node_id offset, struct access access);

/* Where in memory the `bytes` bytes from byte `first` of a value of `size` bytes are; and the reverse. */
uint32_t memory_offset(const struct dag *dag, uint32_t size, uint32_t first, uint32_t bytes);

/* Whether one access of this size at this address is cheaper than its parts. Raises the alignment to what is known. */
bool can_access_whole(struct dag *dag, node_id address, uint32_t bytes, struct access *access);

/* A byte of a scalar integer, counted from the lowest; or with no node, a constant. */
struct byte {
  node_id node;
  uint32_t index;
};

/* Follows a byte back through shifts, masks and changes of width. With `is_private`, it also goes through `or`, but
 * stops at a node that has other uses. */
struct byte trace_byte(const struct dag *dag, node_id id, uint32_t index, bool is_private);

/* Whether the bytes are consecutive ones of one node, in this direction: 1 or -1. */
bool are_consecutive(const struct byte *bytes, uint32_t count, int direction);

/* The integer of `count` bytes from `first` on. */
node_id take_bytes(struct dag *dag, struct byte first, uint32_t count);

/* loads.c. Each gives what replaces the visited node, or 0. */
node_id extend_load(struct sweep *sweep, node_id load, enum extension extension);
node_id narrow_load(struct sweep *sweep, node_id load, uint64_t first_bit, uint64_t bits, enum extension extension);
node_id narrow_shifted_load(struct sweep *sweep, node_id load, uint64_t amount);
node_id load_lane(struct sweep *sweep, node_id load, dag_type vector, node_id index);
node_id join_bytes(struct sweep *sweep);

/* stores.c: forwards stores to loads, merges them, and drops those that are overwritten, all within a block. Appends
 * the values that it gave new users to `used`, and returns whether it did anything. */
bool combine_stores(struct dag *dag, index_array *used);
