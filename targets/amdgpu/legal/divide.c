/* Integer division, from a floating-point reciprocal. Every estimate errs low, so a remainder never wraps. */
#include "dag/known.h"
#include "targets/amdgpu/legal/internal.h"

/* Operands this short leave an f32 quotient more room than its error. */
enum { SHORT_BITS = 19 };

struct division {
  node_id quotient, remainder;
};

static struct division with_quotient(struct dag *dag, node_id a, node_id b, node_id quotient) {
  return (struct division){quotient, dag_binary(dag, OP_SUB, a, dag_binary(dag, OP_MUL, quotient, b))};
}

/* Adds one to a quotient that is too low. */
static struct division correct(struct dag *dag, struct division result, node_id b) {
  node_id is_low = dag_compare(dag, UGE, result.remainder, b);
  result.quotient = dag_binary(dag, OP_ADD, result.quotient, dag_cast(dag, OP_ZEXT, node_type(dag, b), is_low));
  result.remainder = dag_select(dag, is_low, dag_binary(dag, OP_SUB, result.remainder, b), result.remainder);
  return result;
}

static node_id reciprocal_of(struct dag *dag, unsigned conversion, node_id b) {
  return instruction1(dag, AMDGPU_V_RCP_IFLAG_F32, TYPE_F32, dag_cast(dag, conversion, TYPE_F32, b));
}

/* Half a unit more in the dividend keeps the exact quotient clear of every integer. */
static struct division divide_short(struct dag *dag, node_id a, node_id b) {
  node_id dividend = dag_cast(dag, OP_SITOFP, TYPE_F32, a), nudge = number(dag, TYPE_F32, 0.5);
  if (!known_nonnegative(dag, a)) nudge = dag_binary(dag, OP_COPYSIGN, nudge, dividend);
  dividend = dag_binary(dag, OP_FADD, dividend, nudge);
  node_id quotient = dag_binary(dag, OP_FMUL, dividend, reciprocal_of(dag, OP_SITOFP, b));
  return with_quotient(dag, a, b, dag_cast(dag, OP_FPTOSI, TYPE_I32, quotient));
}

/* Rodeheffer, "Software Integer Division" (2008): one Newton step on 2^32 / b leaves the quotient at most two short.
 * The estimate's bias outweighs its three roundings, in any mode. */
static struct division divide_word(struct dag *dag, node_id a, node_id b) {
  node_id estimate = with_number(dag, OP_FMUL, reciprocal_of(dag, OP_UITOFP, b), 0x1p32 - 0x1p11);
  node_id inverse = dag_cast(dag, OP_FPTOUI, TYPE_I32, estimate);
  node_id error = dag_binary(dag, OP_MUL, subtract_from(dag, 0, b), inverse);
  inverse = dag_binary(dag, OP_ADD, inverse, dag_binary(dag, OP_MULHU, inverse, error));
  return correct(dag, correct(dag, with_quotient(dag, a, b, dag_binary(dag, OP_MULHU, a, inverse)), b), b);
}

static node_id estimate_quotient(struct dag *dag, node_id a, node_id inverse, dag_type type) {
  return dag_cast(dag, OP_FPTOUI, type, dag_binary(dag, OP_FMUL, dag_cast(dag, OP_UITOFP, TYPE_F64, a), inverse));
}

/* The roundings of an estimate add up to less than 2^-49 of it, and the bias outweighs them. The first one is then
 * short by under 2^18, and the second by at most one. */
static struct division divide_double_word(struct dag *dag, node_id a, node_id b) {
  node_id inverse = amdgpu_refined_reciprocal(dag, dag_cast(dag, OP_UITOFP, TYPE_F64, b));
  inverse = with_number(dag, OP_FMUL, inverse, 1 - 0x1p-48);
  struct division first = with_quotient(dag, a, b, estimate_quotient(dag, a, inverse, TYPE_I64));
  node_id more = dag_cast(dag, OP_ZEXT, TYPE_I64, estimate_quotient(dag, first.remainder, inverse, TYPE_I32));
  struct division result = with_quotient(dag, first.remainder, b, more);
  result.quotient = dag_binary(dag, OP_ADD, first.quotient, more);
  return correct(dag, result, b);
}

static bool both_fit(struct dag *dag, const struct node *node, bool is_signed, unsigned bits) {
  if (is_signed) return known_fits_signed(dag, node->in[0], bits) && known_fits_signed(dag, node->in[1], bits);
  return known_fits_unsigned(dag, node->in[0], bits) && known_fits_unsigned(dag, node->in[1], bits);
}

node_id amdgpu_divide_integers(struct dag *dag, const struct node *node) {
  bool is_signed = node->op == OP_SDIV || node->op == OP_SREM;
  node_id a = node->in[0], b = node->in[1];
  /* A bit to spare holds the least number over -1. */
  if (node->type == TYPE_I64 && both_fit(dag, node, is_signed, 32 - is_signed)) {
    a = low_half(dag, a);
    node_id narrow = dag_binary(dag, node->op, a, low_half(dag, b));
    return dag_cast(dag, is_signed ? OP_SEXT : OP_ZEXT, TYPE_I64, narrow);
  }
  struct division result;
  if (both_fit(dag, node, is_signed, SHORT_BITS))
    result = divide_short(dag, a, b);
  else if (is_signed)
    return legalize_generic(dag, node);
  else
    result = node->type == TYPE_I32 ? divide_word(dag, a, b) : divide_double_word(dag, a, b);
  return node->op == OP_UDIV || node->op == OP_SDIV ? result.quotient : result.remainder;
}
