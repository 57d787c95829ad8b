/* Reads TBAA tags, and each node of them once. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "ir/metadata.h"

/* A tag, as the types that enclose its bytes: the outermost struct, its member, and so on down to a scalar, and then
 * that scalar's parents. Each step is a hash of a type's name and of the offset in it. The last is the root. */
struct type_path {
  uint32_t count;
  uint64_t steps[];
};

/* The nodes that were read. One with only its arena set is empty. */
struct tbaa_cache {
  struct arena *arena;
  struct number_map numbers; /* by handle */
  ARRAY(struct tbaa_node *) nodes;
};

struct tbaa_reader {
  const struct ir_metadata_table *metadata;
  struct tbaa_cache *shared; /* for the module's nodes; a worker keeps it from one function to the next */
  struct tbaa_cache own;     /* for the body's */
};

/* NULL if the tag is malformed, or in a format that says nothing. */
const struct type_path *read_type_path(struct tbaa_reader *reader, ir_metadata tag);
