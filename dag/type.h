/* The types of graph values: integers, floats and vectors of them. A pointer is an integer, and an aggregate is
 * several values. A type is an index into its graph's table, and equal types have equal indices. */
#pragma once

#include "base/array.h"
#include "base/map.h"

typedef uint16_t dag_type;

/* The vector types that have a fixed index: name, element, its bits, lanes. */
#define FIXED_VECTOR_TYPES(VECTOR) \
  VECTOR(V16I8, I8, 8, 16)         \
  VECTOR(V8I16, I16, 16, 8)        \
  VECTOR(V4I32, I32, 32, 4)        \
  VECTOR(V2I64, I64, 64, 2)        \
  VECTOR(V8F16, F16, 16, 8)        \
  VECTOR(V4F32, F32, 32, 4)        \
  VECTOR(V2F64, F64, 64, 2)        \
  VECTOR(V4I8, I8, 8, 4)           \
  VECTOR(V2I16, I16, 16, 2)        \
  VECTOR(V2F16, F16, 16, 2)        \
  VECTOR(V2F32, F32, 32, 2)        \
  VECTOR(V2I32, I32, 32, 2)        \
  VECTOR(V3I32, I32, 32, 3)        \
  VECTOR(V8I32, I32, 32, 8)        \
  VECTOR(V16I32, I32, 32, 16)      \
  VECTOR(V32I32, I32, 32, 32)

/* An integer type of up to 64 bits is its own width. */
enum {
  TYPE_VOID,
  TYPE_I1 = 1,
  TYPE_I8 = 8,
  TYPE_I16 = 16,
  TYPE_I32 = 32,
  TYPE_I64 = 64,
  TYPE_I128,
  TYPE_F16,
  TYPE_BF16,
  TYPE_F32,
  TYPE_F64,
  TYPE_F128,
  TYPE_SPECIAL, /* lives in a special register of the target's, and only the target's own operations touch it */
#define VECTOR(name, element, bits, lanes) TYPE_##name,
  FIXED_VECTOR_TYPES(VECTOR)
#undef VECTOR
      FIXED_TYPE_COUNT
};

struct type_info {
  uint32_t bits;    /* of one lane */
  uint32_t lanes;   /* 0 for a scalar */
  dag_type element; /* a scalar's is itself */
};

struct type_table {
  ARRAY(struct type_info) added; /* the types from FIXED_TYPE_COUNT on */
  struct number_map indices;
};

extern const struct type_info fixed_types[FIXED_TYPE_COUNT];

static inline bool is_scalar_float(dag_type type) { return type >= TYPE_F16 && type <= TYPE_F128; }
