/* Types are interned by structure, so within a module and one decoded body two types are equal exactly when their
 * pointers are. Struct names are dropped and every pointer is opaque. Scalable vectors and other machines' types are
 * refused. */
#pragma once

#include "base/span.h"

enum ir_type_kind {
  IR_TYPE_VOID,
  IR_TYPE_INTEGER,
  IR_TYPE_HALF,
  IR_TYPE_BFLOAT,
  IR_TYPE_FLOAT,
  IR_TYPE_DOUBLE,
  IR_TYPE_FP128,
  IR_TYPE_POINTER,
  IR_TYPE_VECTOR,
  IR_TYPE_ARRAY,
  IR_TYPE_STRUCT,
  IR_TYPE_FUNCTION,
  IR_TYPE_LABEL,
  IR_TYPE_METADATA,
  IR_TYPE_TOKEN,
  IR_TYPE_OPAQUE, /* a struct without a body */
};

struct ir_type {
  enum ir_type_kind kind : 8;
  enum ir_type_kind scalar_kind : 8; /* of a vector's elements, else `kind` */
  bool packed;                       /* struct */
  bool variadic;                     /* function */
  bool sized;                        /* can be in memory */
  bool first_class;                  /* can be an instruction's operand or result */
  uint8_t depth;
  uint32_t bits;                 /* of a scalar, or of a vector's element; a pointer's come from the data layout */
  uint32_t address_space;        /* of a pointer, or of a vector's pointers */
  uint64_t count;                /* elements, fields or parameters */
  uint64_t leaves;               /* scalars and vectors in it once it is flattened, saturating */
  uint64_t parts;                /* the same, counting an empty member as one */
  const struct ir_type *element; /* of a vector or array; a function's result */
  const struct ir_type *const *members; /* a struct's fields, a function's parameters */

  /* In bytes, for sized types. */
  uint64_t size;       /* the distance between array elements */
  uint64_t store_size; /* what a store may write */
  uint32_t alignment, preferred_alignment;
  const uint64_t *offsets; /* of a struct's fields */
};

static inline bool ir_kind_is_float(enum ir_type_kind kind) { return kind >= IR_TYPE_HALF && kind <= IR_TYPE_FP128; }
static inline bool ir_is_vector(const struct ir_type *type) { return type->kind == IR_TYPE_VECTOR; }
static inline bool ir_is_aggregate(const struct ir_type *type) {
  return type->kind == IR_TYPE_ARRAY || type->kind == IR_TYPE_STRUCT;
}

/* These three hold for vectors of such scalars too. */
static inline bool ir_holds_integers(const struct ir_type *type) { return type->scalar_kind == IR_TYPE_INTEGER; }
static inline bool ir_holds_floats(const struct ir_type *type) { return ir_kind_is_float(type->scalar_kind); }
static inline bool ir_holds_pointers(const struct ir_type *type) { return type->scalar_kind == IR_TYPE_POINTER; }

static inline bool ir_is_integer(const struct ir_type *type, uint32_t bits) {
  return type->kind == IR_TYPE_INTEGER && type->bits == bits;
}

static inline const struct ir_type *ir_scalar_type(const struct ir_type *type) {
  return ir_is_vector(type) ? type->element : type;
}

/* 1 for a scalar. */
static inline uint32_t ir_lanes(const struct ir_type *type) { return ir_is_vector(type) ? (uint32_t)type->count : 1; }

/* The type and the byte offset of a part of a struct, an array, or a vector of whole bytes. */
static inline const struct ir_type *ir_member_type(const struct ir_type *type, uint64_t index) {
  return type->kind == IR_TYPE_STRUCT ? type->members[index] : type->element;
}
static inline uint64_t ir_member_offset(const struct ir_type *type, uint64_t index) {
  if (type->kind == IR_TYPE_STRUCT) return type->offsets[index];
  return index * (ir_is_vector(type) ? type->element->store_size : type->element->size);
}

/* For messages: fail(..., "%s", ir_type_name(type).text). A long name ends in "...". */
struct ir_type_name {
  char text[96];
};
struct ir_type_name ir_type_name(const struct ir_type *type);
