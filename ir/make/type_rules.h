/* The type rules of the most common instructions, for the check of a body and for a reader that has the types at hand.
 */
#pragma once

#include "ir/function.h"
#include "ir/make/attributes.h"
#include "ir/make/builder.h"

static inline bool ir_is_valid_binary(enum ir_opcode opcode, const struct ir_type *a, const struct ir_type *b) {
  return a == b && (opcode <= IR_XOR ? ir_holds_integers(a) : ir_holds_floats(a));
}

static inline bool ir_is_valid_compare(enum ir_opcode opcode, enum ir_predicate predicate, const struct ir_type *a,
                                       const struct ir_type *b) {
  if (opcode == IR_FCMP) return a == b && ir_holds_floats(a) && predicate <= IR_FCMP_TRUE;
  return a == b && (ir_holds_integers(a) || ir_holds_pointers(a)) && predicate >= IR_ICMP_EQ &&
         predicate <= IR_ICMP_SLE;
}

bool ir_is_valid_cast(enum ir_opcode opcode, const struct ir_type *from, const struct ir_type *to);

/* Of a load or a store, aside from its ordering. */
static inline bool ir_is_valid_access(const struct ir_type *address, const struct ir_type *value) {
  return address->kind == IR_TYPE_POINTER && value->first_class;
}

/* What index `place` of a getelementptr, counting from 1, selects in `indexed`; or NULL if it selects nothing.
 * `constant` is the index, or NULL if that is not a constant. */
static inline const struct ir_type *ir_selected_type(const struct ir_type *indexed, uint32_t place,
                                                     const struct ir_constant *constant) {
  if (place == 1) return indexed->sized ? indexed : NULL;
  if (indexed->kind != IR_TYPE_STRUCT)
    return indexed->kind == IR_TYPE_ARRAY || ir_is_vector(indexed) ? indexed->element : NULL;
  uint64_t field;
  if (!constant || constant->type->bits > 64 || !ir_constant_uniform_integer(constant, &field)) return NULL;
  return field < indexed->count ? indexed->members[field] : NULL;
}

/* A getelementptr as a reader meets its operands. */
struct ir_address_types {
  const struct ir_type *result;
  const struct ir_type *indexed; /* NULL if it is left to the check of the body */
};

static inline struct ir_address_types ir_start_address(const struct ir_type *source, const struct ir_type *base) {
  return (struct ir_address_types){base, base->kind == IR_TYPE_POINTER ? source : NULL};
}

static inline void ir_follow_index(struct ir_builder *builder, struct ir_address_types *address, uint32_t place,
                                   const struct ir_type *type, ir_value index) {
  if (likely(address->indexed && type->kind == IR_TYPE_INTEGER))
    address->indexed = ir_selected_type(address->indexed, place, ir_added_constant(builder, index));
  else
    *address = (struct ir_address_types){ir_shaped_like(&builder->types, address->result, type), NULL};
}

/* These two are for a call of anything but an intrinsic, which may also take metadata and take or give tokens. */
static inline bool ir_is_valid_argument(const struct ir_call *call, uint32_t index, const struct ir_type *type) {
  return type->kind == IR_TYPE_POINTER ||
         (type->first_class && !ir_passes_in_memory(ir_parameter_attributes(call->attributes, index)));
}

static inline bool ir_is_valid_result(const struct ir_type *type) {
  return type->first_class || type->kind == IR_TYPE_VOID;
}
