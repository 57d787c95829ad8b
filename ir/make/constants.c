#include "ir/make/constants.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "ir/make/check.h"

const struct ir_constant *ir_make_filler(struct arena *arena, enum ir_constant_kind kind, const struct ir_type *type) {
  if (!type->sized && type->kind != IR_TYPE_TOKEN)
    invalid(arena, "a constant cannot be of type %s", ir_type_name(type).text);
  struct ir_constant *constant = ir_new_constant(arena, kind, type);
  if (kind == IR_CONSTANT_ZERO) *constant = ir_zero_constant(type);
  return constant;
}

const struct ir_constant *ir_make_number(struct arena *arena, const struct ir_type *type, const uint64_t *words,
                                         uint32_t count, uint64_t fill) {
  if (ir_is_vector(type)) return ir_make_splat(arena, type, ir_make_number(arena, type->element, words, count, fill));
  if (!ir_holds_integers(type) && !ir_holds_floats(type))
    invalid(arena, "a number cannot be of type %s", ir_type_name(type).text);
  struct ir_constant *constant =
      ir_new_constant(arena, ir_holds_integers(type) ? IR_CONSTANT_INTEGER : IR_CONSTANT_FLOAT, type);
  uint32_t needed = (type->bits + 63) / 64;
  uint64_t *copy = needed == 1 ? &constant->bits : arena_raw(arena, uint64_t, needed);
  for (uint32_t i = 0; i < needed; i++) copy[i] = (i < count ? words[i] : fill) & low_mask(type->bits - 64 * i);
  if (needed > 1) constant->words = copy;
  return constant;
}

static void set_operands(struct arena *arena, struct ir_constant *constant, const struct ir_constant *const *operands,
                         uint32_t count) {
  uint32_t depth = 0;
  for (uint32_t i = 0; i < count; i++) depth = max_u32(depth, operands[i]->depth);
  if (depth >= IR_MAX_NESTING) unsupported(arena, "a constant is nested more than %d deep", IR_MAX_NESTING);
  constant->depth = (uint8_t)(depth + 1);
  constant->operands = operands;
  constant->operand_count = count;
  uint64_t weight = constant->kind == IR_CONSTANT_EXPRESSION;
  for (uint32_t i = 0; i < count; i++) weight += operands[i]->weight;
  constant->weight = (uint16_t)min_u64(weight, UINT16_MAX);
}

static void check_member(struct arena *arena, const struct ir_type *wanted, const struct ir_constant *member) {
  if (member->type != wanted)
    invalid(arena, "a constant has a member of type %s where %s belongs", ir_type_name(member->type).text,
            ir_type_name(wanted).text);
}

const struct ir_constant *ir_make_splat(struct arena *arena, const struct ir_type *type,
                                        const struct ir_constant *lane) {
  if (!ir_is_vector(type)) invalid(arena, "a splat cannot be of type %s", ir_type_name(type).text);
  check_member(arena, type->element, lane);
  if (ir_constant_is_zero(lane)) return ir_new_constant(arena, IR_CONSTANT_ZERO, type);
  if (ir_constant_is_undefined(lane)) return ir_new_constant(arena, lane->kind, type);
  struct ir_constant *splat = ir_new_constant(arena, IR_CONSTANT_SPLAT, type);
  set_operands(arena, splat, arena_copy(arena, &lane, sizeof(const struct ir_constant *)), 1);
  return splat;
}

unsigned ir_data_element_size(const struct ir_type *type) {
  if (type->kind != IR_TYPE_ARRAY && !ir_is_vector(type)) return 0;
  const struct ir_type *element = type->element;
  bool is_number = element->kind == IR_TYPE_INTEGER || ir_kind_is_float(element->kind);
  return is_number && is_pow2(element->bits) && element->bits <= 64 ? element->bits / 8 : 0;
}

const struct ir_constant *ir_make_data(struct arena *arena, const struct ir_type *type, const uint8_t *data) {
  if (!type->count) return ir_new_constant(arena, IR_CONSTANT_ZERO, type);
  unsigned size = ir_data_element_size(type);
  uint64_t first = load_integer(data, size, false);
  if ((!first || ir_is_vector(type)) && memcmp(data, data + size, (type->count - 1) * size) == 0)
    return first ? ir_make_number(arena, type, &first, 1, 0) : ir_new_constant(arena, IR_CONSTANT_ZERO, type);
  struct ir_constant *constant = ir_new_constant(arena, IR_CONSTANT_DATA, type);
  constant->data = data;
  return constant;
}

static const struct ir_constant *pack(struct arena *arena, const struct ir_type *type,
                                      const struct ir_constant *const *members) {
  unsigned size = ir_data_element_size(type);
  uint8_t *data = arena_allocate(arena, type->count * size);
  for (uint64_t i = 0; i < type->count; i++) store_integer(data + i * size, members[i]->bits, size, false);
  return ir_make_data(arena, type, data);
}

const struct ir_constant *ir_make_aggregate(struct arena *arena, const struct ir_type *type,
                                            const struct ir_constant *const *members, uint64_t count) {
  if (!type->sized || (!ir_is_aggregate(type) && !ir_is_vector(type)) || type->count != count || count > UINT32_MAX)
    invalid(arena, "a constant of type %s cannot have %" PRIu64 " members", ir_type_name(type).text, count);
  bool zeros = true, undefined = true, numbers = true, equal = ir_is_vector(type);
  for (uint64_t i = 0; i < count; i++) {
    const struct ir_constant *member = members[i];
    check_member(arena, ir_member_type(type, i), member);
    zeros = zeros && ir_constant_is_zero(member);
    undefined = undefined && ir_constant_is_undefined(member) && member->kind == members[0]->kind;
    numbers = numbers && member->kind <= IR_CONSTANT_FLOAT;
    equal = equal && ir_constant_equal(member, members[0]);
  }
  /* Shared members of no size could otherwise make a small file into a vast tree. */
  if (zeros || !type->size) return ir_new_constant(arena, IR_CONSTANT_ZERO, type);
  if (undefined) return ir_new_constant(arena, members[0]->kind, type);
  if (equal) return ir_make_splat(arena, type, members[0]);
  if (numbers && ir_data_element_size(type)) return pack(arena, type, members);
  struct ir_constant *aggregate = ir_new_constant(arena, IR_CONSTANT_AGGREGATE, type);
  set_operands(arena, aggregate, members, (uint32_t)count);
  return aggregate;
}

/* An expression obeys the rules of the instruction with its opcode. */
static void check_as_instruction(struct arena *arena, const struct ir_expression *expression) {
  uint32_t count = expression->base.operand_count;
  struct arena_mark mark = arena_mark(arena);
  struct ir_instruction instruction = {.opcode = expression->opcode,
                                       .predicate = expression->predicate,
                                       .type = expression->base.type,
                                       .operand_count = count,
                                       .operands = arena_raw(arena, ir_value, count),
                                       .source_type = expression->source_type};
  for (uint32_t i = 0; i < count; i++) instruction.operands[i] = IR_CONSTANT_BIT | i;
  struct ir_body body = {.constants = (const struct ir_constant **)expression->base.operands};
  ir_check_operation(arena, &body, &instruction);
  arena_rewind(arena, mark);
}

const struct ir_constant *ir_finish_expression(struct arena *arena, struct ir_expression *expression) {
  check_as_instruction(arena, expression);
  const struct ir_constant *first = expression->base.operands[0];
  if (expression->opcode == IR_BITCAST && first->type == expression->base.type) return first;
  set_operands(arena, &expression->base, expression->base.operands, expression->base.operand_count);
  if (expression->base.weight > IR_MAX_EXPRESSION_SIZE)
    unsupported(arena, "a constant expression has more than %d operators", IR_MAX_EXPRESSION_SIZE);
  return &expression->base;
}
