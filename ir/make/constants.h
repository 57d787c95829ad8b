/* Constructors of constants. They give the same form whichever way the input spells a value. */
#pragma once

#include "ir/constant.h"
#include "ir/make/errors.h"

static inline struct ir_constant *ir_new_constant(struct arena *arena, enum ir_constant_kind kind,
                                                  const struct ir_type *type) {
  struct ir_constant *constant = arena_raw(arena, struct ir_constant, 1);
  *constant = (struct ir_constant){.type = type, .kind = kind};
  return constant;
}

/* `kind` is IR_CONSTANT_ZERO, IR_CONSTANT_UNDEF or IR_CONSTANT_POISON. */
const struct ir_constant *ir_make_filler(struct arena *arena, enum ir_constant_kind kind, const struct ir_type *type);

/* An integer or float, or a splat of one if the type is a vector. The words are cut to the type's width, or extended
 * with copies of `fill`. */
const struct ir_constant *ir_make_number(struct arena *arena, const struct ir_type *type, const uint64_t *words,
                                         uint32_t count, uint64_t fill);

static inline const struct ir_constant *ir_make_integer(struct arena *arena, const struct ir_type *type,
                                                        int64_t value) {
  uint64_t word = (uint64_t)value;
  if (unlikely(type->kind != IR_TYPE_INTEGER || type->bits > 64))
    return ir_make_number(arena, type, &word, 1, value < 0 ? UINT64_MAX : 0);
  struct ir_constant *constant = ir_new_constant(arena, IR_CONSTANT_INTEGER, type);
  constant->bits = word & UINT64_MAX >> (64 - type->bits);
  return constant;
}

const struct ir_constant *ir_make_splat(struct arena *arena, const struct ir_type *type,
                                        const struct ir_constant *lane);

/* The size of an element in IR_CONSTANT_DATA of this type, or 0 if there can be no such constant. */
unsigned ir_data_element_size(const struct ir_type *type);

/* These keep the array that they are given. `data` holds all the type's elements. */
const struct ir_constant *ir_make_data(struct arena *arena, const struct ir_type *type, const uint8_t *data);
const struct ir_constant *ir_make_aggregate(struct arena *arena, const struct ir_type *type,
                                            const struct ir_constant *const *members, uint64_t count);

static inline struct ir_expression *ir_start_expression(struct arena *arena, const struct ir_type *type,
                                                        enum ir_opcode opcode) {
  struct ir_expression *expression = arena_raw(arena, struct ir_expression, 1);
  *expression = (struct ir_expression){{.type = type, .kind = IR_CONSTANT_EXPRESSION}, .opcode = opcode};
  return expression;
}

/* Checks an expression whose predicate, flags, operands and source type are filled in. */
const struct ir_constant *ir_finish_expression(struct arena *arena, struct ir_expression *expression);

static inline const struct ir_constant *ir_make_unread(struct arena *arena, const struct ir_type *type,
                                                       uint64_t place) {
  struct ir_constant *constant = ir_new_constant(arena, IR_CONSTANT_UNREAD, type);
  constant->bits = place;
  return constant;
}
