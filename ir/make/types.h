/* The table that interns types. A body's table overlays its module's, which it only reads. */
#pragma once

#include "ir/layout.h"
#include "ir/make/errors.h"
#include "ir/type.h"

struct ir_common_types {
  const struct ir_type *of_kind[IR_TYPE_OPAQUE + 1]; /* the kinds without parameters, and address space 0 */
  const struct ir_type *integers[65];                /* by width */
  const struct ir_type *named_barrier;
};

struct ir_types {
  struct arena *arena;
  const struct ir_layout *layout;
  const struct ir_common_types *common;
  const struct ir_types *shared;
  const struct ir_type **slots;
  uint32_t count, capacity;
};

struct ir_types *ir_new_types(struct arena *arena, const struct ir_layout *layout);

static inline struct ir_types ir_overlay_types(const struct ir_types *shared, struct arena *arena) {
  return (struct ir_types){.arena = arena, .layout = shared->layout, .common = shared->common, .shared = shared};
}

static inline const struct ir_type *ir_simple_type(const struct ir_types *types, enum ir_type_kind kind) {
  return types->common->of_kind[kind];
}

const struct ir_type *ir_integer_type(struct ir_types *types, uint64_t bits);
const struct ir_type *ir_pointer_type(struct ir_types *types, uint64_t address_space);
const struct ir_type *ir_vector_type(struct ir_types *types, const struct ir_type *element, uint64_t count);
const struct ir_type *ir_array_type(struct ir_types *types, const struct ir_type *element, uint64_t count);

/* The one target extension type that is known has the layout of four words, but is not equal to that array. NULL for
 * any other name. */
const struct ir_type *ir_target_type(const struct ir_types *types, struct span name);

/* These two copy the list. */
const struct ir_type *ir_struct_type(struct ir_types *types, const struct ir_type *const *fields, uint32_t count,
                                     bool packed);
const struct ir_type *ir_function_type(struct ir_types *types, const struct ir_type *result,
                                       const struct ir_type *const *parameters, uint32_t count, bool variadic);

/* `scalar`, in as many lanes as `shape` has. */
static inline const struct ir_type *ir_shaped_like(struct ir_types *types, const struct ir_type *scalar,
                                                   const struct ir_type *shape) {
  return unlikely(ir_is_vector(shape)) ? ir_vector_type(types, ir_scalar_type(scalar), shape->count) : scalar;
}

static inline const struct ir_type *ir_compare_type(struct ir_types *types, const struct ir_type *operand) {
  return ir_shaped_like(types, types->common->integers[1], operand);
}

/* What a cmpxchg of `value` gives. */
const struct ir_type *ir_exchange_type(struct ir_types *types, const struct ir_type *value);

/* The part of an aggregate that extractvalue's indices lead to. */
const struct ir_type *ir_indexed_type(struct arena *arena, const struct ir_type *type, const uint32_t *indices,
                                      uint32_t count);

/* Fails if only its size keeps the type from being that of an operand or a result. */
void ir_refuse_large_value(struct arena *arena, const struct ir_type *type);
