/* The rules' helpers for lanes. Those that return a node give 0 when they do not apply. */
#pragma once

#include "dag/dag.h"

/* Whether making an OP_BUILD_VECTOR of this type is a step forward. */
bool may_gather(const struct dag *dag, dag_type type);

/* Whether it is undef, a splat or an OP_BUILD_VECTOR, and one of its lanes if so. */
bool has_plain_lanes(const struct dag *dag, node_id vector);
node_id lane_of(struct dag *dag, node_id vector, uint64_t lane);

/* A lane's scalar, at the width that an OP_EXTRACT of `type` gives. */
node_id as_lane(struct dag *dag, node_id scalar, dag_type type);

/* An OP_BUILD_VECTOR of plain lanes, with one replaced. */
node_id gather_with_lane(struct dag *dag, node_id vector, node_id scalar, uint64_t lane);

node_id simplify_build_vector(struct dag *dag, const struct node *node);
node_id simplify_shuffle(struct dag *dag, dag_type type, node_id a, node_id b, uint32_t numbers);

node_id extract_past_inserts(struct dag *dag, dag_type type, node_id vector, uint64_t lane);
node_id extract_shuffled(struct dag *dag, dag_type type, node_id a, node_id b, uint32_t source);

/* A lane of `source` cast to the type `vector`. */
node_id extract_cast(struct dag *dag, dag_type type, dag_type vector, node_id source, uint64_t lane);

/* For the sweep: an OP_BUILD_VECTOR of extracts as a shuffle, and a chain of inserts without those it overwrites. */
node_id shuffle_of_extracts(struct dag *dag, const struct node *node);
node_id shorten_inserts(struct dag *dag, const struct node *node);
