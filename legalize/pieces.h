/* A vector held in legal vectors of one type, or in scalars. The spare lanes of the last piece are unspecified.
 * Truth values in vector pieces are masks, of whatever width they were made with. */
#pragma once

#include "legalize/expand.h"

struct pieces {
  dag_type whole; /* a scalar counts as one lane */
  dag_type type;  /* of each piece */
  uint32_t count;
  node_id *at;
};

static inline bool holds_truths(const struct dag *dag, dag_type type) { return element_type(dag, type) == TYPE_I1; }

/* What a value is held in unless it has a reason to differ. */
dag_type usual_piece(const struct dag *dag, dag_type whole);

/* What holds the truth values that go with a piece's lanes. */
static inline dag_type mask_piece(struct dag *dag, dag_type piece) {
  return is_vector(dag, piece) ? int_lanes(dag, piece, lane_bits(dag, piece)) : TYPE_I1;
}

/* With room for the pieces. */
struct pieces new_pieces(struct dag *dag, dag_type whole, dag_type piece);

node_id pieces_lane(struct dag *dag, struct pieces a, uint32_t lane);
struct pieces pieces_from_lanes(struct dag *dag, dag_type whole, dag_type piece, const node_id *lanes);

/* The same value in other pieces. */
struct pieces pieces_as(struct dag *dag, struct pieces a, dag_type piece);

/* These give the usual pieces, or any for truth values. */
struct pieces pieces_resize(struct dag *dag, struct pieces a, dag_type whole, enum extension extension);
struct pieces pieces_shuffle(struct dag *dag, dag_type whole, struct pieces a, struct pieces b, const uint32_t *lanes);
struct pieces pieces_bitcast(struct dag *dag, struct pieces a, dag_type whole);
struct pieces pieces_load(struct dag *dag, dag_type whole, node_id address, struct access access);

/* The words that a vector of bytes is kept in between blocks, on a target with tuples of them; or else `whole`. */
dag_type packed_view(struct dag *dag, dag_type whole);

node_id pieces_store(struct dag *dag, node_id address, struct pieces a, struct access access);
node_id pieces_extract(struct dag *dag, struct pieces a, node_id index);
struct pieces pieces_insert(struct dag *dag, struct pieces a, node_id lane, node_id index);

/* Whether illegal vectors are cut into this type. All such types have one size. */
static inline bool is_common_piece(const struct dag *dag, dag_type type) {
  return is_vector(dag, type) && element_type(dag, type) < TYPE_SPECIAL &&
         legality_of(dag)->piece_types[element_type(dag, type)] == type;
}
