/* Whether two accesses may touch the same memory. Every query takes bounded time.
 *
 * Lowering gives each load, store and atomic an alias class, which stands for what the IR says of it: the object that
 * its address is based on, its TBAA tag and its scopes. The class is part of `struct access`, so the pieces of a
 * split access inherit it. Whoever merges accesses must call join_alias_classes. Class 0 says nothing. */
#pragma once

#include "dag/dag.h"

enum object_kind {
  OBJECT_UNKNOWN,
  OBJECT_OUTSIDE, /* what a plain argument points to: anything but a slot or a noalias argument's object */
  OBJECT_GLOBAL,
  OBJECT_SLOT,
  OBJECT_NOALIAS /* a noalias argument's */
};

/* A kind, and above it the index of the global, the slot or the argument. */
typedef uint32_t object_id;
enum { OBJECT_KIND_BITS = 3 };

static inline object_id make_object(enum object_kind kind, uint32_t index) {
  return index >> (32 - OBJECT_KIND_BITS) ? OBJECT_UNKNOWN : kind | index << OBJECT_KIND_BITS;
}

static inline enum object_kind object_kind(object_id object) { return object & low_mask(OBJECT_KIND_BITS); }

enum { MAX_SCOPES = 64 };

struct alias_class {
  object_id object;
  bool is_read_only;            /* nothing changes the object while the function runs */
  const struct type_path *type; /* tbaa.h; or NULL */
  uint64_t scopes, noalias;     /* sets of scopes, by their numbers in the function */
};

struct alias_table {
  ARRAY(struct alias_class) classes;
  uint64_t *domains;             /* by scope: the scopes of its domain */
  struct classifier *classifier; /* during lowering */
};

/* A place in memory. */
struct base_offset {
  node_id base;
  int64_t offset;
};

static inline struct base_offset address_of(const struct dag *dag, node_id address) {
  const struct node *node = node_at(dag, address);
  if (node->op != OP_ADD || node_op(dag, node->in[1]) != OP_CONST) return (struct base_offset){address, 0};
  int64_t offset = sign_extend(constant_bits(node_at(dag, node->in[1])), node->type);
  return fits_signed(offset, 31) ? (struct base_offset){node->in[0], offset} : (struct base_offset){address, 0};
}

static inline uint32_t access_bytes(const struct dag *dag, struct access access, dag_type type) {
  return access.narrow ? access.narrow : type_bytes(dag, type);
}

/* The bytes that an access touches. It outlives the graph, so `base` is only a name: equal ones are one value. */
struct footprint {
  uint32_t base; /* a node, ABSOLUTE_BASE, a slot from FIRST_SLOT_BASE on, or 0 if unknown */
  int32_t offset;
  uint32_t bytes;
  struct access access;
};

enum { ABSOLUTE_BASE = 1 << 30, FIRST_SLOT_BASE };

static inline struct footprint footprint_at(const struct dag *dag, node_id address, uint32_t bytes,
                                            struct access access) {
  struct base_offset place = address_of(dag, address);
  const struct node *base = node_at(dag, place.base);
  if (base->op == OP_SLOT)
    place.base = FIRST_SLOT_BASE + base->in[0];
  else if (base->op == OP_CONST && fits_unsigned(constant_bits(base), 30))
    place = (struct base_offset){ABSOLUTE_BASE, place.offset + base->in[0]};
  return (struct footprint){place.base, (int32_t)place.offset, bytes, access};
}

/* Of a load, a store or an atomic operation. */
static inline struct footprint node_footprint(const struct dag *dag, const struct node *node) {
  struct access access = node_access(node);
  dag_type type = node->op == OP_STORE ? node_type(dag, node->in[1]) : node->type;
  node_id address = node->op == OP_COMPARE_SWAP ? node_inputs(dag, node)[0] : node->in[0];
  return footprint_at(dag, address, access_bytes(dag, access, type), access);
}

/* What the queries need of a function. */
struct alias_context {
  const struct alias_table *table; /* NULL if all classes are 0 */
  const uint8_t *space_memories;   /* see dag_target */
  const struct frame *frame;
};

struct alias_context dag_alias_context(const struct dag *dag);

/* For two accesses of which at least one writes, with no back edge taken between them. Orderings are not considered. */
bool may_alias(const struct alias_context *context, const struct footprint *a, const struct footprint *b);

/* The same for any two runs of them. Bases and scopes then say nothing, as they may differ in each turn of a loop. */
bool may_ever_alias(const struct alias_context *context, const struct footprint *a, const struct footprint *b);

object_id access_object(const struct alias_context *context, struct access access);

/* Whether nothing changes what a load reads while the function runs. */
bool is_read_only(const struct alias_context *context, struct access access);

/* The class of one access that does the work of two. */
unsigned join_alias_classes(struct dag *dag, unsigned a, unsigned b);

/* Returns its number, or 0 if the table is full. */
unsigned add_alias_class(struct dag *dag, struct alias_class alias_class);
