/* Division, roots and elementary functions, from the hardware's approximations. Those are good to an ulp in f16 and
 * f32, but in f32 they treat subnormal numbers as zero. */
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/object/function.h"

bool amdgpu_flushes_f32(const struct dag *dag) { return amdgpu_function_of(dag->function)->flushes_f32; }

static bool may_be_subnormal(const struct dag *dag, node_id a) {
  unsigned op = node_op(dag, a);
  if (op == OP_FPEXT || op == OP_FREXP_FRACTION || op == OP_SITOFP || op == OP_UITOFP) return false;
  return node_type(dag, a) == TYPE_F32 && !amdgpu_flushes_f32(dag);
}

/* `a op value` where the condition holds. */
static node_id adjust_if(struct dag *dag, node_id condition, unsigned op, node_id a, double value) {
  return dag_select(dag, condition, with_number(dag, op, a, value), a);
}

/* Division */

static node_id reciprocal(struct dag *dag, node_id a) { return float_instruction(dag, AMDGPU_V_RCP_F16, a); }

node_id amdgpu_refined_reciprocal(struct dag *dag, node_id a) {
  node_id inverse = reciprocal(dag, a), one = number(dag, TYPE_F64, 1);
  for (int step = 0; step < 2; step++) inverse = fused(dag, residual(dag, a, inverse, one), inverse, inverse);
  return inverse;
}

static node_id refined_quotient(struct dag *dag, node_id a, node_id b, node_id inverse) {
  node_id quotient = dag_binary(dag, OP_FMUL, a, inverse);
  return fused(dag, residual(dag, b, quotient, a), inverse, quotient);
}

/* If the dividend is 1 or -1, the number whose reciprocal the quotient is; or else 0. */
static node_id inverted_operand(struct dag *dag, const struct node *node) {
  const struct node *dividend = node_at(dag, node->in[0]);
  if (dividend->op != OP_FCONST) return 0;
  struct float_format format = float_format(dag, node->type);
  uint64_t bits = constant_bits(dividend);
  if ((bits & low_mask(format.bits - 1)) != (uint64_t)format.bias << format.fraction_bits) return 0;
  return bits >> (format.bits - 1) ? dag_unary(dag, OP_FNEG, node->in[1]) : node->in[1];
}

static node_id divide_halves(struct dag *dag, node_id a, node_id b) {
  node_id wide_a = dag_cast(dag, OP_FPEXT, TYPE_F32, a), wide_b = dag_cast(dag, OP_FPEXT, TYPE_F32, b);
  node_id quotient = refined_quotient(dag, wide_a, wide_b, reciprocal(dag, wide_b));
  return instruction3(dag, AMDGPU_V_DIV_FIXUP_F16, dag_cast(dag, OP_FPTRUNC, TYPE_F16, quotient), b, a);
}

static node_id exponent_of(struct dag *dag, node_id a) { return dag_cast(dag, OP_FREXP_EXPONENT, TYPE_I32, a); }

/* Within 2.5 ulp: divides the fractions, which cannot leave the normal range. */
static node_id divide_inexactly(struct dag *dag, node_id a, node_id b, node_id inverted) {
  const struct node *divisor = node_at(dag, b);
  uint32_t field = divisor->in[0] >> 23 & 0xff;
  if (divisor->op == OP_FCONST && field >= 2 && field <= 251)
    return dag_binary(dag, OP_FMUL, a, dag_binary(dag, OP_FDIV, number(dag, TYPE_F32, 1), b));
  if (inverted && amdgpu_flushes_f32(dag)) return reciprocal(dag, inverted);
  node_id fraction = reciprocal(dag, dag_unary(dag, OP_FREXP_FRACTION, inverted ? inverted : b));
  if (!inverted) fraction = dag_binary(dag, OP_FMUL, dag_unary(dag, OP_FREXP_FRACTION, a), fraction);
  node_id exponent = inverted ? dag_const(dag, TYPE_I32, 0) : exponent_of(dag, a);
  return dag_binary(dag, OP_LDEXP, fraction, dag_binary(dag, OP_SUB, exponent, exponent_of(dag, b)));
}

static node_id divide(struct dag *dag, const struct node *node) {
  node_id a = node->in[0], b = node->in[1];
  bool is_rough = node->flags & (node->type == TYPE_F16 ? FLAG_AFN | FLAG_ARCP : FLAG_AFN);
  if (node->type == TYPE_F64) return is_rough ? refined_quotient(dag, a, b, amdgpu_refined_reciprocal(dag, b)) : 0;
  if (node->type == TYPE_F32 && !is_rough && !(node->flags & FLAG_INEXACT)) return 0;
  node_id inverted = inverted_operand(dag, node);
  if (inverted && (is_rough || node->type == TYPE_F16)) return reciprocal(dag, inverted);
  if (is_rough) return dag_make(dag, (struct node){OP_FMUL, node->flags, node->type, {a, reciprocal(dag, b)}});
  return node->type == TYPE_F16 ? divide_halves(dag, a, b) : divide_inexactly(dag, a, b, inverted);
}

/* Square roots. A tiny number is scaled up first, so that residuals do not underflow. */

static node_id neighbour(struct dag *dag, node_id a, int step) {
  return reinterpret(dag, dag_with_const(dag, OP_ADD, as_integer(dag, a), step), TYPE_F32);
}

/* The product of two neighbours stands for the square of the tie between them. */
static node_id rounded_root_f32(struct dag *dag, node_id a) {
  node_id root = float_instruction(dag, AMDGPU_V_SQRT_F16, a);
  node_id below = neighbour(dag, root, -1), above = neighbour(dag, root, 1);
  node_id result = dag_select(dag, compare_number(dag, F_OLE, residual(dag, below, root, a), 0), below, root);
  return dag_select(dag, compare_number(dag, F_OGT, residual(dag, above, root, a), 0), above, result);
}

static node_id root_f32(struct dag *dag, node_id a, bool is_exact) {
  if (!is_exact && !may_be_subnormal(dag, a)) return float_instruction(dag, AMDGPU_V_SQRT_F16, a);
  node_id is_tiny = compare_number(dag, F_OLT, a, 0x1p-96);
  a = adjust_if(dag, is_tiny, OP_FMUL, a, 0x1p64);
  node_id root = is_exact ? rounded_root_f32(dag, a) : float_instruction(dag, AMDGPU_V_SQRT_F16, a);
  return adjust_if(dag, is_tiny, OP_FMUL, root, 0x1p-32);
}

static node_id scale_if(struct dag *dag, node_id condition, node_id a, int32_t exponent) {
  return dag_binary(dag, OP_LDEXP, a, select_const(dag, condition, exponent, dag_const(dag, TYPE_I32, 0)));
}

/* One step of Goldschmidt's iteration on the root and half its reciprocal, and two of Newton's. */
static node_id root_f64(struct dag *dag, node_id a) {
  enum { ZEROS_AND_PLUS_INFINITY = 0x260 };
  node_id is_tiny = compare_number(dag, F_OLT, a, 0x1p-767);
  a = scale_if(dag, is_tiny, a, 256);
  node_id inverse = float_instruction(dag, AMDGPU_V_RSQ_F16, a);
  node_id root = dag_binary(dag, OP_FMUL, a, inverse), slope = with_number(dag, OP_FMUL, inverse, 0.5);
  node_id error = residual(dag, slope, root, number(dag, TYPE_F64, 0.5));
  root = fused(dag, root, error, root);
  slope = fused(dag, slope, error, slope);
  for (int step = 0; step < 2; step++) root = fused(dag, residual(dag, root, root, a), slope, root);
  root = scale_if(dag, is_tiny, root, -128);
  return dag_select(dag, dag_op(dag, OP_IS_FPCLASS, TYPE_I1, a, ZEROS_AND_PLUS_INFINITY, 0), a, root);
}

static node_id square_root(struct dag *dag, const struct node *node) {
  if (node->type == TYPE_F64) return root_f64(dag, node->in[0]);
  if (node->type == TYPE_F16 || node->flags & FLAG_AFN) return float_instruction(dag, AMDGPU_V_SQRT_F16, node->in[0]);
  return root_f32(dag, node->in[0], !(node->flags & FLAG_INEXACT));
}

/* Elementary functions */

/* A constant to twice the precision of an f32. Both parts are positive, so that an infinity survives. */
struct long_factor {
  float high, low;
};

static struct long_factor split_factor(double value) {
  double unit = 0x1p-22; /* suits values from 1/4 to 4 */
  double high = (double)(int32_t)(value / unit) * unit;
  return (struct long_factor){(float)high, (float)(value - high)};
}

static node_id exp2_of(struct dag *dag, node_id a) {
  if (node_type(dag, a) == TYPE_F16 || amdgpu_flushes_f32(dag)) return float_instruction(dag, AMDGPU_V_EXP_F16, a);
  node_id is_tiny = compare_number(dag, F_OLT, a, -126);
  node_id power = float_instruction(dag, AMDGPU_V_EXP_F16, adjust_if(dag, is_tiny, OP_FADD, a, 32));
  return adjust_if(dag, is_tiny, OP_FMUL, power, 0x1p-32);
}

static node_id log2_of(struct dag *dag, node_id a) {
  if (!may_be_subnormal(dag, a)) return float_instruction(dag, AMDGPU_V_LOG_F16, a);
  node_id is_tiny = compare_number(dag, F_OLT, a, 0x1p-126);
  node_id logarithm = float_instruction(dag, AMDGPU_V_LOG_F16, adjust_if(dag, is_tiny, OP_FMUL, a, 0x1p32));
  return adjust_if(dag, is_tiny, OP_FADD, logarithm, -32);
}

static node_id logarithm(struct dag *dag, node_id a, double log_of_two, bool is_rough) {
  node_id binary = log2_of(dag, a);
  if (is_rough) return with_number(dag, OP_FMUL, binary, (float)log_of_two);
  struct long_factor factor = split_factor(log_of_two);
  node_id tail = with_number(dag, OP_FMUL, binary, factor.low);
  return fused(dag, binary, number(dag, TYPE_F32, factor.high), tail);
}

static node_id exponential(struct dag *dag, node_id a, double log2_of_base, bool is_rough) {
  enum { OUT_OF_RANGE = 128 }; /* for any base from e on */
  if (is_rough) return exp2_of(dag, with_number(dag, OP_FMUL, a, (float)log2_of_base));
  struct long_factor factor = split_factor(log2_of_base);
  node_id high = number(dag, TYPE_F32, factor.high);
  node_id whole = dag_unary(dag, OP_RINT, dag_binary(dag, OP_FMUL, a, high));
  node_id rest = fused(dag, a, high, dag_unary(dag, OP_FNEG, whole));
  node_id power = float_instruction(dag, AMDGPU_V_EXP_F16, fused(dag, a, number(dag, TYPE_F32, factor.low), rest));
  power = dag_binary(dag, OP_LDEXP, power, instruction1(dag, AMDGPU_V_CVT_I32_F32, TYPE_I32, whole));
  node_id zero = number(dag, TYPE_F32, 0), infinity = power_of_two(dag, TYPE_F32, INT16_MAX);
  power = dag_select(dag, compare_number(dag, F_OLT, a, -OUT_OF_RANGE), zero, power);
  return dag_select(dag, compare_number(dag, F_OGT, a, OUT_OF_RANGE), infinity, power);
}

/* The instructions count in turns. */
static node_id circular(struct dag *dag, unsigned f16_opcode, node_id a) {
  return float_instruction(dag, f16_opcode, with_number(dag, OP_FMUL, a, (float)0.15915494309189535));
}

static node_id elementary(struct dag *dag, const struct node *node) {
  node_id a = node->in[0];
  unsigned function = node->in[dag->ops[node->op].inputs];
  if (node->type != TYPE_F64 && function == MATH_EXP2) return exp2_of(dag, a);
  if (node->type != TYPE_F64 && function == MATH_LOG2) return log2_of(dag, a);
  bool is_rough = node->flags & FLAG_AFN;
  if (node->type == TYPE_F16) {
    struct node rough = *node;
    rough.flags |= FLAG_AFN;
    return legalize_generic(dag, &rough);
  }
  if (node->type == TYPE_F64) return legalize_generic(dag, node);
  switch (function) {
  case MATH_EXP: return exponential(dag, a, 1.4426950408889634, is_rough);
  case MATH_EXP10: return exponential(dag, a, 3.321928094887362, is_rough);
  case MATH_LOG: return logarithm(dag, a, 0.6931471805599453, is_rough);
  case MATH_LOG10: return logarithm(dag, a, 0.3010299956639812, is_rough);
  case MATH_SIN: return circular(dag, AMDGPU_V_SIN_F16, a);
  case MATH_COS: return circular(dag, AMDGPU_V_COS_F16, a);
  case MATH_POW: {
    node_id factors[] = {node->in[1], log2_of(dag, a)}; /* zero times anything is zero in this product */
    return exp2_of(dag, dag_make_list(dag, OP_INTRINSIC, TYPE_F32, factors, 2, AMDGPU_V_MUL_LEGACY_F32));
  }
  default: return legalize_generic(dag, node);
  }
}

/* The refinements above hold only when rounding to nearest. Canonical numbers are flushed as the function asks. */
static node_id in_any_rounding_mode(struct dag *dag, const struct node *node) {
  struct node flushed = *node;
  for (unsigned i = 0; i < dag->ops[node->op].inputs; i++) flushed.in[i] = dag_unary(dag, OP_CANONICALIZE, node->in[i]);
  return dag_unary(dag, OP_CANONICALIZE, legalize_generic(dag, &flushed));
}

/* Integer powers, by squaring. A negative one is the reciprocal of the other, as in the runtime libraries. */

static node_id constant_power(struct dag *dag, node_id base, uint32_t exponent) {
  node_id product = exponent ? 0 : number(dag, node_type(dag, base), 1);
  for (; exponent; exponent >>= 1) {
    if (exponent & 1) product = product ? dag_binary(dag, OP_FMUL, product, base) : base;
    if (exponent > 1) base = dag_binary(dag, OP_FMUL, base, base);
  }
  return product;
}

static node_id power_in_loop(struct dag *dag, node_id base, node_id exponent) {
  enum { PRODUCT, SQUARE, BITS, STATE_COUNT };
  node_id state[STATE_COUNT] = {number(dag, node_type(dag, base), 1), base, exponent}, next[STATE_COUNT];
  block_id loop = begin_loop(dag, state, STATE_COUNT);
  node_id is_odd = dag_compare_const(dag, NE, dag_with_const(dag, OP_AND, state[BITS], 1), 0);
  next[PRODUCT] = dag_select(dag, is_odd, dag_binary(dag, OP_FMUL, state[PRODUCT], state[SQUARE]), state[PRODUCT]);
  next[SQUARE] = dag_binary(dag, OP_FMUL, state[SQUARE], state[SQUARE]);
  next[BITS] = shift_by(dag, OP_LSHR, state[BITS], 1);
  end_loop(dag, loop, dag_compare_const(dag, NE, next[BITS], 0), next, STATE_COUNT);
  return next[PRODUCT];
}

static node_id integer_power(struct dag *dag, const struct node *node) {
  node_id is_negative = dag_compare_const(dag, SLT, node->in[1], 0), size = dag_unary(dag, OP_ABS, node->in[1]);
  uint64_t constant;
  node_id power = match_const(dag, size, &constant) ? constant_power(dag, node->in[0], (uint32_t)constant)
                                                    : power_in_loop(dag, node->in[0], size);
  if (match_const(dag, is_negative, &constant) && !constant) return power;
  node_id inverse = dag_make(dag, (struct node){OP_FDIV, node->flags, node->type, {number(dag, node->type, 1), power}});
  return dag_select(dag, is_negative, inverse, power);
}

node_id amdgpu_expand_float(struct dag *dag, const struct node *node) {
  if (node->op == OP_POWI) return integer_power(dag, node);
  if (heeds_rounding(dag) && (node->op == OP_FDIV || node->op == OP_SQRT)) return in_any_rounding_mode(dag, node);
  if (node->op == OP_FDIV) return divide(dag, node);
  return node->op == OP_SQRT ? square_root(dag, node) : elementary(dag, node);
}
