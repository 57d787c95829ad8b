/* An integer held in legal ones, lowest first. What the top limb holds above the value's own bits is unspecified
 * until `extended` says otherwise; known bits tell when that costs nothing. */
#pragma once

#include "legalize/expand.h"

struct limbs {
  dag_type type; /* of each limb */
  uint32_t count;
  uint32_t bits; /* of the value */
  node_id *at;
};

/* How many limbs of which type hold so many bits; `at` is left unset. */
static inline struct limbs limb_layout(struct dag *dag, uint32_t bits) {
  uint32_t word = word_bits(dag);
  if (bits <= word) return (struct limbs){bits == 1 ? TYPE_I1 : legal_int_for(dag, bits), 1, bits, NULL};
  if (bits > MAX_INTEGER_BITS)
    dag_fail(dag, FAILURE_UNSUPPORTED, "a value of %u bits is wider than the %u that are supported", bits,
             MAX_INTEGER_BITS);
  return (struct limbs){(dag_type)word, (bits + word - 1) / word, bits, NULL};
}

/* The same layout, with room for the limbs. */
static inline struct limbs new_limbs(struct dag *dag, struct limbs like) {
  like.at = arena_raw(dag->arena, node_id, like.count);
  return like;
}

static inline node_id top_limb(struct limbs a) { return a.at[a.count - 1]; }

/* With every bit from `from` up made zero or a copy of the one below. */
struct limbs extended_from(struct dag *dag, struct limbs a, uint32_t from, enum extension extension);

static inline struct limbs extended(struct dag *dag, struct limbs a, enum extension extension) {
  return a.bits == a.count * a.type ? a : extended_from(dag, a, a.bits, extension);
}

struct limbs limbs_resize(struct dag *dag, struct limbs a, uint32_t bits, enum extension extension);
struct limbs limbs_add(struct dag *dag, unsigned op, struct limbs a, struct limbs b); /* or subtract */
struct limbs limbs_multiply(struct dag *dag, struct limbs a, struct limbs b);
struct limbs limbs_shift(struct dag *dag, unsigned op, struct limbs a, node_id amount);
node_id limbs_compare(struct dag *dag, unsigned predicate, struct limbs a, struct limbs b);

/* To and from a legal type of the same size: an integer, a float or a vector. */
struct limbs limbs_of_legal(struct dag *dag, node_id value);
node_id limbs_to_legal(struct dag *dag, struct limbs a, dag_type type);

/* Accesses of any size and alignment. `wanted` is the extension to give where the access leaves it open. */
struct limbs limbs_load(struct dag *dag, uint32_t bits, node_id address, struct access access, enum extension wanted);
node_id limbs_store(struct dag *dag, node_id address, struct limbs value, struct access access);

/* Lanes of a legal vector that need more than one limb. `index` has a legal type. */
struct limbs limbs_extract(struct dag *dag, node_id vector, node_id index);
node_id limbs_insert(struct dag *dag, node_id vector, struct limbs lane, node_id index);
node_id limbs_build_vector(struct dag *dag, dag_type type, const struct limbs *lanes);

/* By node of a graph whose uses are counted: the extension that suits the users of a narrow integer. */
const uint8_t *choose_extensions(const struct dag *dag);
