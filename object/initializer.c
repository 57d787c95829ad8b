#include "object/initializer.h"

enum { LONG_ZERO_RUN = 4096 };

static _Noreturn void refuse(const struct fragment *fragment, const char *what) {
  fail(fragment->arena->failure, FAILURE_UNSUPPORTED, "%s in an initializer", what);
}

static bool is_number(struct address value) { return !value.symbol && !value.minus; }

static struct address add(struct fragment *fragment, struct address a, struct address b) {
  if (a.symbol == b.minus) a.symbol = b.minus = 0;
  if (a.minus == b.symbol) a.minus = b.symbol = 0;
  if ((a.symbol && b.symbol) || (a.minus && b.minus)) refuse(fragment, "the sum of two addresses");
  return (struct address){a.symbol | b.symbol, a.minus | b.minus, a.offset + b.offset, min_u32(a.bits, b.bits)};
}

static int64_t evaluate_signed(struct fragment *fragment, const struct ir_constant *constant) {
  struct address value = evaluate_address(fragment, constant);
  if (!is_number(value)) refuse(fragment, "arithmetic on an address that no relocation can express");
  return sign_extend(value.offset, constant->type->bits);
}

static struct address evaluate_indexing(struct fragment *fragment, const struct ir_constant *constant) {
  struct address value = evaluate_address(fragment, constant->operands[0]);
  const struct ir_type *type = ir_as_expression(constant)->source_type;
  for (uint32_t i = 1; i < constant->operand_count; i++) {
    const struct ir_constant *operand = constant->operands[i];
    if (i == 1 && type->size == 1 && operand->kind == IR_CONSTANT_EXPRESSION &&
        operand->type->bits >= constant->type->bits) {
      value = add(fragment, value, evaluate_address(fragment, operand));
      continue;
    }
    uint64_t index = (uint64_t)evaluate_signed(fragment, operand);
    value.offset += i == 1 ? index * type->size : ir_member_offset(type, index);
    if (i > 1) type = ir_member_type(type, index);
  }
  return value;
}

static uint64_t evaluate_numbers(struct fragment *fragment, const struct ir_constant *constant) {
  if (constant->operand_count != 2) refuse(fragment, "this kind of constant expression");
  uint64_t mask = low_mask(constant->operands[0]->type->bits);
  int64_t signed_a = evaluate_signed(fragment, constant->operands[0]);
  uint64_t a = (uint64_t)signed_a & mask, b = (uint64_t)evaluate_signed(fragment, constant->operands[1]) & mask;
  switch (ir_as_expression(constant)->opcode) {
  case IR_MUL: return a * b;
  case IR_UDIV: return b ? a / b : 0;
  case IR_UREM: return b ? a % b : 0;
  case IR_SHL: return a << b % 64;
  case IR_LSHR: return a >> b % 64;
  case IR_ASHR: return (uint64_t)(signed_a >> b % 64);
  case IR_AND: return a & b;
  case IR_OR: return a | b;
  case IR_XOR: return a ^ b;
  default: refuse(fragment, "this kind of constant expression");
  }
}

static uint64_t null_in(const struct fragment *fragment, const struct ir_type *pointer) {
  uint32_t space = pointer->address_space;
  return space < 32 && fragment->context->format->all_ones_null_spaces >> space & 1 ? low_mask(pointer->bits) : 0;
}

static struct address evaluate_space_cast(struct fragment *fragment, const struct ir_constant *constant) {
  const struct ir_type *from = constant->operands[0]->type;
  struct address value = evaluate_address(fragment, constant->operands[0]);
  if (is_number(value) && value.offset == null_in(fragment, from))
    value.offset = null_in(fragment, constant->type);
  else if (null_in(fragment, from) || null_in(fragment, constant->type))
    refuse(fragment, "a cast between these address spaces");
  return value;
}

static struct address evaluate_expression(struct fragment *fragment, const struct ir_constant *constant) {
  const struct ir_constant *const *operands = constant->operands;
  switch (ir_as_expression(constant)->opcode) {
  case IR_GETELEMENTPTR: return evaluate_indexing(fragment, constant);
  case IR_ADDRSPACECAST: return evaluate_space_cast(fragment, constant);
  case IR_TRUNC:
  case IR_ZEXT:
  case IR_PTRTOINT:
  case IR_INTTOPTR:
  case IR_BITCAST: return evaluate_address(fragment, operands[0]);
  case IR_SEXT: return (struct address){.offset = (uint64_t)evaluate_signed(fragment, operands[0]), .bits = 64};
  case IR_SELECT: return evaluate_address(fragment, operands[evaluate_signed(fragment, operands[0]) ? 1 : 2]);
  case IR_ADD:
  case IR_SUB: {
    struct address a = evaluate_address(fragment, operands[0]), b = evaluate_address(fragment, operands[1]);
    return add(fragment, a,
               ir_is_expression(constant, IR_ADD) ? b : (struct address){b.minus, b.symbol, -b.offset, b.bits});
  }
  default: return (struct address){.offset = evaluate_numbers(fragment, constant), .bits = 64};
  }
}

struct address evaluate_address(struct fragment *fragment, const struct ir_constant *constant) {
  uint32_t bits = constant->type->bits;
  if (ir_is_vector(constant->type) || !bits || bits > 64) refuse(fragment, "an expression on vectors or wide numbers");
  struct address value = {.bits = bits};
  switch (constant->kind) {
  case IR_CONSTANT_INTEGER:
  case IR_CONSTANT_FLOAT: value.offset = constant->bits; break;
  case IR_CONSTANT_ZERO:
  case IR_CONSTANT_UNDEF:
  case IR_CONSTANT_POISON: break;
  case IR_CONSTANT_GLOBAL:
    if (constant->global->intrinsic || constant->global->index == IR_NO_INDEX)
      refuse(fragment, "an intrinsic's address");
    value.symbol = global_symbol(constant->global->index);
    break;
  case IR_CONSTANT_BLOCK_ADDRESS:
    value.symbol = fragment_block_address(fragment, constant->global->index, ir_addressed_block(constant));
    break;
  case IR_CONSTANT_EXPRESSION: value = evaluate_expression(fragment, constant); break;
  default: refuse(fragment, "this kind of constant");
  }
  value.bits = is_number(value) ? 64 : min_u32(value.bits, bits);
  value.offset = is_number(value) ? value.offset & low_mask(bits) : (uint64_t)sign_extend(value.offset, value.bits);
  return value;
}

struct emitter {
  struct fragment *fragment;
  struct piece *piece;
  symbol_ref owner;
  uint64_t position; /* in the constant, of the end of the piece's bytes */
  bool is_big_endian;
  struct initializer_facts facts;
};

/* Zeros are written only when something follows them. Returns the bytes, ready for `size` more at `offset`. */
static struct buffer *move_to(struct emitter *emitter, uint64_t offset, uint64_t size) {
  uint64_t gap = offset - emitter->position;
  if (gap >= LONG_ZERO_RUN) {
    emitter->piece->zeros = gap;
    emitter->piece = fragment_piece(emitter->fragment, emitter->piece->section, 1);
  } else if (gap) {
    buffer_zeros(&emitter->piece->bytes, gap);
  }
  emitter->position = offset + size;
  emitter->facts.is_zero = false;
  return &emitter->piece->bytes;
}

static void emit_integer(struct emitter *emitter, uint64_t offset, uint64_t value, unsigned size) {
  if (value) buffer_integer(move_to(emitter, offset, size), value, size, emitter->is_big_endian);
}

/* `bytes` is little-endian. */
static void emit_wide(struct emitter *emitter, uint64_t offset, const uint8_t *bytes, uint64_t size) {
  for (uint64_t i = 0; i < size; i++)
    emit_integer(emitter, offset + i, bytes[emitter->is_big_endian ? size - 1 - i : i], 1);
}

static void emit_address(struct emitter *emitter, uint64_t offset, const struct ir_constant *constant) {
  struct address value = evaluate_address(emitter->fragment, constant);
  unsigned size = (unsigned)constant->type->store_size;
  if (is_number(value)) {
    emit_integer(emitter, offset, value.offset, size);
    return;
  }
  bool is_widened = value.bits < constant->type->bits;
  bool was_cut = is_widened && value.bits < 8 * format_word_size(emitter->fragment->context->format);
  if (!value.symbol || was_cut || value.bits % 8)
    refuse(emitter->fragment, "an address that no relocation can express");
  if (is_widened && !value.minus) {
    if (emitter->is_big_endian) offset += size - value.bits / 8;
    size = value.bits / 8;
  }
  emitter->facts.has_addresses = true;
  move_to(emitter, offset, size);
  if (!value.minus)
    fragment_reference(emitter->fragment, emitter->piece, REFERENCE_ABSOLUTE, size, value.symbol,
                       (int64_t)value.offset);
  else if (value.minus == emitter->owner)
    fragment_reference(emitter->fragment, emitter->piece, REFERENCE_RELATIVE, size, value.symbol,
                       (int64_t)(value.offset + offset));
  else
    fragment_difference(emitter->fragment, emitter->piece, size, value.symbol, value.minus, (int64_t)value.offset);
}

static void emit_data(struct emitter *emitter, uint64_t offset, const struct ir_constant *constant) {
  uint64_t width = constant->type->element->store_size, size = width * constant->type->count;
  if (!size || (!constant->data[0] && memcmp(constant->data, constant->data + 1, size - 1) == 0)) return;
  if (ir_member_offset(constant->type, 1) == width && (width == 1 || !emitter->is_big_endian)) {
    buffer_append(move_to(emitter, offset, size), constant->data, size);
    return;
  }
  for (uint64_t i = 0; i < constant->type->count; i++)
    emit_integer(emitter, offset + ir_member_offset(constant->type, i), ir_data_element(constant, i), (unsigned)width);
}

/* A number, or a vector of numbers that are not whole bytes, which is stored as one long number. */
static void emit_bits(struct emitter *emitter, uint64_t offset, const struct ir_constant *constant) {
  uint32_t lanes = ir_lanes(constant->type), bits = constant->type->bits;
  uint8_t *bytes = arena_zeroed(emitter->fragment->arena, constant->type->store_size);
  for (uint32_t i = 0; i < lanes; i++) {
    struct ir_constant storage;
    const struct ir_constant *lane =
        ir_is_vector(constant->type) ? ir_constant_member(constant, i, &storage) : constant;
    if (ir_constant_is_undefined(lane)) continue;
    if (lane->kind > IR_CONSTANT_FLOAT) refuse(emitter->fragment, "an expression in a vector of odd-sized numbers");
    uint64_t place = (uint64_t)(emitter->is_big_endian ? lanes - 1 - i : i) * bits;
    for (uint32_t bit = 0; bit < bits; bit++, place++)
      bytes[place / 8] |= (ir_constant_word(lane, bit / 64) >> bit % 64 & 1) << place % 8;
  }
  emit_wide(emitter, offset, bytes, constant->type->store_size);
}

static void emit_constant(struct emitter *emitter, uint64_t offset, const struct ir_constant *constant) {
  const struct ir_type *type = constant->type;
  if (!type->size || constant->kind == IR_CONSTANT_ZERO || ir_constant_is_undefined(constant)) return;
  if (constant->kind <= IR_CONSTANT_FLOAT && type->bits <= 64) {
    emit_integer(emitter, offset, constant->bits, (unsigned)type->store_size);
  } else if (constant->kind == IR_CONSTANT_DATA) {
    emit_data(emitter, offset, constant);
  } else if (ir_is_expression(constant, IR_BITCAST)) {
    emit_constant(emitter, offset, constant->operands[0]);
  } else if (constant->kind > IR_CONSTANT_FLOAT && constant->kind != IR_CONSTANT_AGGREGATE &&
             constant->kind != IR_CONSTANT_SPLAT) {
    emit_address(emitter, offset, constant);
  } else if (constant->kind <= IR_CONSTANT_FLOAT || (ir_is_vector(type) && type->bits % 8)) {
    emit_bits(emitter, offset, constant);
  } else {
    for (uint64_t i = 0; i < type->count; i++)
      emit_constant(emitter, offset + ir_member_offset(type, i),
                    constant->operands[constant->kind == IR_CONSTANT_SPLAT ? 0 : i]);
  }
}

struct initializer_facts emit_initializer(struct fragment *fragment, struct piece *piece,
                                          const struct ir_constant *constant, const struct ir_global *owner) {
  struct emitter emitter = {.fragment = fragment,
                            .piece = piece,
                            .owner = owner ? global_symbol(owner->index) : 0,
                            .is_big_endian = fragment->context->format->is_big_endian,
                            .facts.is_zero = true};
  emit_constant(&emitter, 0, constant);
  emitter.piece->zeros = constant->type->size - emitter.position;
  return emitter.facts;
}
