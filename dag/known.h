/* What is known about the bits of an integer, in every lane. It is worked out on demand, to a bounded depth, and
 * cached by node. Nothing is known about a float, or about a lane of more than 64 bits.
 *
 * It never rests on a node's flags, which sharing may clear later. */
#pragma once

#include "dag/dag.h"

struct known {
  uint64_t zeros, ones; /* within the lane's width */
  uint32_t sign_bits;   /* how many of the top bits are equal: at least 1 */
};

#define NOTHING_KNOWN ((struct known){0, 0, 1})

/* A target's `known` hook may call this for its node's inputs, and need not derive `sign_bits` from the masks. */
struct known known_bits(struct dag *dag, node_id id);

/* To be called after changing a node's value in place, for it and for each node that depends on it. */
void known_forget(struct dag *dag, node_id id);
void known_forget_all(struct dag *dag);

/* Whether all the bits of `mask` are. */
static inline bool known_zero(struct dag *dag, node_id id, uint64_t mask) {
  return !(mask & ~known_bits(dag, id).zeros);
}

/* Whether it equals the zero or sign extension of its low `bits` bits. */
static inline bool known_fits_unsigned(struct dag *dag, node_id id, unsigned bits) {
  uint32_t width = lane_bits(dag, node_type(dag, id));
  return bits >= width || (width <= 64 && known_zero(dag, id, low_mask(width) & ~low_mask(bits)));
}

static inline bool known_fits_signed(struct dag *dag, node_id id, unsigned bits) {
  return known_bits(dag, id).sign_bits + bits > lane_bits(dag, node_type(dag, id));
}

static inline bool known_nonnegative(struct dag *dag, node_id id) {
  return known_fits_unsigned(dag, id, lane_bits(dag, node_type(dag, id)) - 1);
}

static inline bool known_nonzero(struct dag *dag, node_id id) { return known_bits(dag, id).ones != 0; }

/* For an address, the log2 of its alignment. */
static inline unsigned known_trailing_zeros(struct dag *dag, node_id id) {
  return trailing_zeros(~known_bits(dag, id).zeros);
}
