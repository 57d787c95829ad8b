/* The meaning of the operations that MIPS's rewrites make. HI and LO are held as one i128, with LO lowest. */
#include "targets/mips/lower.h"
#include "tests/rules/trial.h"

static struct value accumulator(struct evaluator *evaluator, struct value low, struct value high) {
  low.type = high.type = TYPE_I64;
  return apply(evaluator, OP_PAIR, TYPE_I128, low, high);
}

static struct value from_both(struct evaluator *evaluator, unsigned low_op, unsigned high_op, const struct value *in) {
  struct value low = apply(evaluator, low_op, in->type, in[0], in[1]);
  return accumulator(evaluator, low, apply(evaluator, high_op, in->type, in[0], in[1]));
}

static struct value accumulated(struct evaluator *evaluator, unsigned op, unsigned extension, const struct value *in) {
  struct value sum =
      apply(evaluator, OP_PAIR, TYPE_I64, field(evaluator, in[2], 0, TYPE_I32), field(evaluator, in[2], 64, TYPE_I32));
  struct value product = apply(evaluator, OP_MUL, TYPE_I64, apply(evaluator, extension, TYPE_I64, in[0], in[0]),
                               apply(evaluator, extension, TYPE_I64, in[1], in[1]));
  sum = apply(evaluator, op, TYPE_I64, sum, product);
  return accumulator(evaluator, field(evaluator, sum, 0, TYPE_I32), field(evaluator, sum, 32, TYPE_I32));
}

bool evaluate_mips(struct interpreter *interpreter, const struct node *node, const struct value *in,
                   struct value *result) {
  struct evaluator *evaluator = &interpreter->evaluator;
  switch (node->op) {
  case OP_MIPS_MULT: *result = from_both(evaluator, OP_MUL, OP_MULHS, in); break;
  case OP_MIPS_MULTU: *result = from_both(evaluator, OP_MUL, OP_MULHU, in); break;
  case OP_MIPS_DIV: *result = from_both(evaluator, OP_SDIV, OP_SREM, in); break;
  case OP_MIPS_DIVU: *result = from_both(evaluator, OP_UDIV, OP_UREM, in); break;
  case OP_MIPS_MADD: *result = accumulated(evaluator, OP_ADD, OP_SEXT, in); break;
  case OP_MIPS_MADDU: *result = accumulated(evaluator, OP_ADD, OP_ZEXT, in); break;
  case OP_MIPS_MSUB: *result = accumulated(evaluator, OP_SUB, OP_SEXT, in); break;
  case OP_MIPS_MSUBU: *result = accumulated(evaluator, OP_SUB, OP_ZEXT, in); break;
  case OP_MIPS_ACCUMULATOR: *result = accumulator(evaluator, in[0], in[1]); break;
  case OP_MIPS_LO:
  case OP_MIPS_HI:
    if (node_type(evaluator->dag, node->in[0]) != TYPE_SPECIAL) return false;
    *result = field(evaluator, in[0], node->op == OP_MIPS_HI ? 64 : 0, node->type);
    break;
  default: return false;
  }
  return true;
}
