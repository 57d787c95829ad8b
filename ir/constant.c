#include "ir/constant.h"

#include "base/buffer.h"

bool ir_constant_is_zero(const struct ir_constant *constant) {
  if (constant->kind > IR_CONSTANT_FLOAT) return constant->kind == IR_CONSTANT_ZERO;
  for (uint32_t i = 0; i * 64 < constant->type->bits; i++)
    if (ir_constant_word(constant, i)) return false;
  return true;
}

uint64_t ir_data_element(const struct ir_constant *data, uint64_t index) {
  unsigned size = data->type->element->bits / 8;
  return load_integer(data->data + index * size, size, false);
}

struct ir_constant ir_zero_constant(const struct ir_type *type) {
  static const uint64_t zeros[IR_MAX_INTEGER_BITS / 64];
  struct ir_constant zero = {.type = type, .kind = IR_CONSTANT_ZERO};
  if (type->kind != IR_TYPE_INTEGER && !ir_kind_is_float(type->kind)) return zero;
  zero.kind = type->kind == IR_TYPE_INTEGER ? IR_CONSTANT_INTEGER : IR_CONSTANT_FLOAT;
  if (type->bits > 64) zero.words = zeros;
  return zero;
}

const struct ir_constant *ir_constant_member(const struct ir_constant *constant, uint64_t index,
                                             struct ir_constant *storage) {
  if (constant->kind == IR_CONSTANT_AGGREGATE) return constant->operands[index];
  if (constant->kind == IR_CONSTANT_SPLAT) return constant->operands[0];
  struct ir_constant member = ir_zero_constant(ir_member_type(constant->type, index));
  if (constant->kind == IR_CONSTANT_DATA) member.bits = ir_data_element(constant, index);
  if (ir_constant_is_undefined(constant)) member.kind = constant->kind;
  *storage = member;
  return storage;
}

bool ir_constant_uniform_integer(const struct ir_constant *constant, uint64_t *value) {
  if (constant->kind == IR_CONSTANT_INTEGER) {
    *value = ir_constant_word(constant, 0);
    return true;
  }
  if (!ir_is_vector(constant->type) || constant->kind == IR_CONSTANT_EXPRESSION) return false;
  /* The readers turn every vector of equal lanes into a splat or a zero. */
  if (constant->kind == IR_CONSTANT_AGGREGATE || constant->kind == IR_CONSTANT_DATA) return false;
  struct ir_constant storage;
  return ir_constant_uniform_integer(ir_constant_member(constant, 0, &storage), value);
}

int32_t ir_shuffle_lane(const struct ir_constant *mask, uint32_t lane) {
  struct ir_constant storage;
  const struct ir_constant *member = ir_constant_member(mask, lane, &storage);
  return member->kind == IR_CONSTANT_INTEGER ? (int32_t)member->bits : -1;
}

static bool is_same_operator(const struct ir_expression *a, const struct ir_expression *b) {
  return a->opcode == b->opcode && a->predicate == b->predicate && a->source_type == b->source_type;
}

bool ir_constant_equal(const struct ir_constant *a, const struct ir_constant *b) {
  if (a == b) return true;
  if (a->type != b->type || a->kind != b->kind || a->operand_count != b->operand_count) return false;
  switch (a->kind) {
  case IR_CONSTANT_INTEGER:
  case IR_CONSTANT_FLOAT:
    for (uint32_t i = 0; i * 64 < a->type->bits; i++)
      if (ir_constant_word(a, i) != ir_constant_word(b, i)) return false;
    return true;
  case IR_CONSTANT_GLOBAL: return a->global == b->global;
  case IR_CONSTANT_BLOCK_ADDRESS: return a->global == b->global && ir_addressed_block(a) == ir_addressed_block(b);
  case IR_CONSTANT_DATA: return memcmp(a->data, b->data, a->type->count * (a->type->element->bits / 8)) == 0;
  case IR_CONSTANT_ASM:
  case IR_CONSTANT_METADATA: return false;
  default:
    for (uint32_t i = 0; i < a->operand_count; i++)
      if (!ir_constant_equal(a->operands[i], b->operands[i])) return false;
    return a->kind != IR_CONSTANT_EXPRESSION || is_same_operator(ir_as_expression(a), ir_as_expression(b));
  }
}
