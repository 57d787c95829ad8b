/* One lane of an operation on integers. */
#include "dag/evaluate.h"

static uint32_t width(const struct lane_operation *operation) {
  return lane_bits(operation->evaluator->dag, operation->from);
}

static struct big number(const struct lane_operation *operation, int64_t value) {
  return big_of(operation->evaluator->arena, value);
}

static struct big truth(const struct lane_operation *operation, bool holds) {
  return number(operation, -(int64_t)holds);
}

static struct big input(const struct lane_operation *operation, unsigned index, bool is_signed) {
  return is_signed ? big_wrap(operation->in[index], width(operation), true) : operation->in[index];
}

/* The second input, or the width if it is any larger, which makes the result poison. */
static uint32_t shift_amount(struct lane_operation *operation) {
  if (big_compare(operation->in[1], number(operation, width(operation))) < 0) return big_word(operation->in[1], 0);
  operation->is_poison = true;
  return width(operation);
}

/* The true result of OP_ADD, OP_SUB, OP_MUL, OP_SHL or OP_TRUNC. */
static struct big unbounded(struct lane_operation *operation, unsigned op, bool is_signed) {
  struct big a = input(operation, 0, is_signed);
  if (op == OP_TRUNC) return a;
  if (op == OP_SHL) return big_shift(a, shift_amount(operation));
  struct big b = input(operation, 1, is_signed);
  return op == OP_ADD ? big_add(a, b) : op == OP_SUB ? big_subtract(a, b) : big_multiply(a, b);
}

static bool overflows(struct lane_operation *operation, unsigned op, bool is_signed) {
  uint32_t bits = op == OP_TRUNC ? lane_bits(operation->evaluator->dag, operation->to) : width(operation);
  return !big_fits(unbounded(operation, op, is_signed), bits, is_signed);
}

static struct big wrapping(struct lane_operation *operation) {
  const struct node *node = operation->node;
  if (node->flags & FLAG_NSW && overflows(operation, node->op, true)) operation->is_poison = true;
  if (node->flags & FLAG_NUW && overflows(operation, node->op, false)) operation->is_poison = true;
  return unbounded(operation, node->op, false);
}

static struct big saturating(struct lane_operation *operation, unsigned op, bool is_signed) {
  return big_clamp(unbounded(operation, op, is_signed), width(operation), is_signed);
}

static struct big poison_unless(struct lane_operation *operation, bool holds, struct big result) {
  operation->is_poison |= !holds;
  return result;
}

static struct big divided(struct lane_operation *operation, bool is_signed, bool gives_remainder) {
  struct big a = input(operation, 0, is_signed), b = input(operation, 1, is_signed), remainder = a;
  struct big quotient = big_is_zero(b) ? b : big_divide(a, b, &remainder);
  if (big_is_zero(b) || !big_fits(quotient, width(operation), is_signed)) operation->evaluator->is_undefined = true;
  if (gives_remainder) return remainder;
  return poison_unless(operation, !(operation->node->flags & FLAG_EXACT) || big_is_zero(remainder), quotient);
}

/* Rounds down. */
static struct big fixed_point(struct lane_operation *operation) {
  uint32_t mode = operation->node->in[2], scale = mode & FIX_SCALE;
  bool is_signed = mode & FIX_SIGNED;
  struct big a = input(operation, 0, is_signed), b = input(operation, 1, is_signed), result = b, remainder;
  if (operation->node->op == OP_MUL_FIX) {
    result = big_shift(big_multiply(a, b), -(int64_t)scale);
  } else if (big_is_zero(b)) {
    operation->evaluator->is_undefined = true;
  } else {
    result = big_divide(big_shift(a, scale), b, &remainder);
    if (!big_is_zero(remainder) && big_is_negative(a) != big_is_negative(b)) result = big_plus(result, -1);
  }
  if (mode & FIX_SATURATES) return big_clamp(result, width(operation), is_signed);
  return poison_unless(operation, big_fits(result, width(operation), is_signed), result);
}

static struct big shifted_right(struct lane_operation *operation, bool is_signed) {
  uint32_t amount = shift_amount(operation);
  bool is_exact = big_is_zero(big_wrap(operation->in[0], amount, false));
  return poison_unless(operation, is_exact || !(operation->node->flags & FLAG_EXACT),
                       big_shift(input(operation, 0, is_signed), -(int64_t)amount));
}

static struct big funnel(const struct lane_operation *operation, struct big low, struct big amount, bool is_left) {
  uint32_t bits = width(operation);
  big_divide(amount, number(operation, bits), &amount);
  struct big both = big_or(big_shift(operation->in[0], bits), low);
  return big_field(both, is_left ? bits - big_word(amount, 0) : big_word(amount, 0), bits);
}

static struct big chosen(const struct lane_operation *operation, bool is_signed, bool wants_least) {
  return operation
      ->in[(big_compare(input(operation, 0, is_signed), input(operation, 1, is_signed)) < 0) != wants_least];
}

static struct big counted(struct lane_operation *operation) {
  struct big a = operation->in[0];
  uint32_t bits = width(operation), count = 0;
  if (operation->node->op == OP_CTPOP) {
    for (uint32_t i = 0; i < a.count; i++) count += count_ones(a.words[i]);
    return number(operation, count);
  }
  while (count < bits && !big_bit(a, operation->node->op == OP_CTTZ ? count : bits - 1 - count)) count++;
  return poison_unless(operation, count < bits || !(operation->node->flags & FLAG_NONZERO), number(operation, count));
}

static struct big reversed(const struct lane_operation *operation, uint32_t unit) {
  uint32_t bits = width(operation), count = bits / 32 + 1;
  uint32_t *words = arena_new(operation->evaluator->arena, uint32_t, count);
  for (uint32_t i = 0; i < bits; i++)
    words[i / 32] |= (uint32_t)big_bit(operation->in[0], bits - unit - i / unit * unit + i % unit) << i % 32;
  return big_from_words(operation->evaluator->arena, words, count);
}

static struct big compared(const struct lane_operation *operation) {
  unsigned predicate = operation->node->in[2];
  int order = big_compare(input(operation, 0, predicate & IF_SIGNED), input(operation, 1, predicate & IF_SIGNED));
  return truth(operation, predicate & (order < 0 ? IF_LESS : order > 0 ? IF_GREATER : IF_EQUAL));
}

struct big evaluate_integer(struct lane_operation *operation) {
  const struct node *node = operation->node;
  struct big a = operation->in[0], b = operation->in[1];
  uint32_t bits = width(operation);
  switch (node->op) {
  case OP_ASSUME_ZEXT: return poison_unless(operation, big_fits(a, node->in[1], false), a);
  case OP_ASSUME_SEXT: return poison_unless(operation, big_fits(input(operation, 0, true), node->in[1], true), a);
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
  case OP_SHL:
  case OP_TRUNC: return wrapping(operation);
  case OP_MULHU: return big_field(unbounded(operation, OP_MUL, false), bits, bits);
  case OP_MULHS: return big_field(unbounded(operation, OP_MUL, true), bits, bits);
  case OP_UDIV: return divided(operation, false, false);
  case OP_SDIV: return divided(operation, true, false);
  case OP_UREM: return divided(operation, false, true);
  case OP_SREM: return divided(operation, true, true);
  case OP_AND: return big_and(a, b);
  case OP_OR:
    return poison_unless(operation, !(node->flags & FLAG_DISJOINT) || big_is_zero(big_and(a, b)), big_or(a, b));
  case OP_XOR: return big_xor(a, b);
  case OP_LSHR: return shifted_right(operation, false);
  case OP_ASHR: return shifted_right(operation, true);
  case OP_ROTR: return funnel(operation, a, b, false);
  case OP_FSHL: return funnel(operation, b, operation->in[2], true);
  case OP_FSHR: return funnel(operation, b, operation->in[2], false);
  case OP_SMIN: return chosen(operation, true, true);
  case OP_SMAX: return chosen(operation, true, false);
  case OP_UMIN: return chosen(operation, false, true);
  case OP_UMAX: return chosen(operation, false, false);
  case OP_ABS: return big_abs(input(operation, 0, true));
  case OP_CTLZ:
  case OP_CTTZ:
  case OP_CTPOP: return counted(operation);
  case OP_BSWAP: return reversed(operation, 8);
  case OP_BITREVERSE: return reversed(operation, 1);
  case OP_SEXT_IN: return big_wrap(a, node->in[1], true);
  case OP_SADD_SAT: return saturating(operation, OP_ADD, true);
  case OP_UADD_SAT: return saturating(operation, OP_ADD, false);
  case OP_SSUB_SAT: return saturating(operation, OP_SUB, true);
  case OP_USUB_SAT: return saturating(operation, OP_SUB, false);
  case OP_SSHL_SAT: return saturating(operation, OP_SHL, true);
  case OP_USHL_SAT: return saturating(operation, OP_SHL, false);
  case OP_MUL_FIX:
  case OP_DIV_FIX: return fixed_point(operation);
  case OP_ICMP: return compared(operation);
  case OP_SADD_OVERFLOWS: return truth(operation, overflows(operation, OP_ADD, true));
  case OP_UADD_OVERFLOWS: return truth(operation, overflows(operation, OP_ADD, false));
  case OP_SSUB_OVERFLOWS: return truth(operation, overflows(operation, OP_SUB, true));
  case OP_USUB_OVERFLOWS: return truth(operation, overflows(operation, OP_SUB, false));
  case OP_SMUL_OVERFLOWS: return truth(operation, overflows(operation, OP_MUL, true));
  case OP_UMUL_OVERFLOWS: return truth(operation, overflows(operation, OP_MUL, false));
  case OP_ZEXT: return poison_unless(operation, !(node->flags & FLAG_NNEG) || !big_bit(a, bits - 1), a);
  case OP_SEXT: return input(operation, 0, true);
  case OP_PAIR: return big_or(a, big_shift(b, bits));
  case OP_HALF: return big_field(a, node->in[1] * (bits / 2), bits / 2);
  default: operation->is_unknown = true; return a;
  }
}
