/* The conversions that involve an i64, an f16 or a truth value, and the saturating ones. */
#include "dag/known.h"
#include "targets/amdgpu/legal/internal.h"

/* An f32 that is rounded to odd can be rounded again without harm. */
static node_id double_to_half(struct dag *dag, node_id a) {
  node_id near = dag_cast(dag, OP_FPTRUNC, TYPE_F32, a), back = dag_cast(dag, OP_FPEXT, TYPE_F64, near);
  node_id size = dag_unary(dag, OP_FABS, a);
  node_id is_beyond = dag_compare(dag, F_OGT, dag_unary(dag, OP_FABS, back), size);
  node_id bits = as_integer(dag, near);
  bits = dag_binary(dag, OP_SUB, bits, dag_cast(dag, OP_ZEXT, TYPE_I32, is_beyond));
  bits = dag_binary(dag, OP_OR, bits, dag_cast(dag, OP_ZEXT, TYPE_I32, dag_compare(dag, F_ONE, back, a)));
  return dag_cast(dag, OP_FPTRUNC, TYPE_F16, reinterpret(dag, bits, TYPE_F32));
}

static node_id long_to_double(struct dag *dag, unsigned op, node_id a) {
  node_id high = scale_by(dag, dag_cast(dag, op, TYPE_F64, high_half(dag, a)), 32);
  return dag_binary(dag, OP_FADD, high, dag_cast(dag, OP_UITOFP, TYPE_F64, low_half(dag, a)));
}

/* Converts the top 32 significant bits, with the lowest standing for all below. */
static node_id long_to_float(struct dag *dag, node_id a, bool is_signed) {
  node_id size = is_signed ? dag_unary(dag, OP_ABS, a) : a;
  node_id zeros = dag_unary(dag, OP_CTLZ, high_half(dag, size));
  size = dag_binary(dag, OP_SHL, size, zeros);
  node_id sticky = dag_with_const(dag, OP_UMIN, low_half(dag, size), 1);
  node_id result = dag_cast(dag, OP_UITOFP, TYPE_F32, dag_binary(dag, OP_OR, high_half(dag, size), sticky));
  result = dag_binary(dag, OP_LDEXP, result, subtract_from(dag, 32, zeros));
  return is_signed ? dag_binary(dag, OP_COPYSIGN, result, reinterpret(dag, high_half(dag, a), TYPE_F32)) : result;
}

static node_id from_integer(struct dag *dag, const struct node *node) {
  node_id a = node->in[0];
  dag_type from = node_type(dag, a), to = node->type;
  bool is_signed = node->op == OP_SITOFP;
  if (!is_legal_type(dag, to)) return legalize_generic(dag, node);
  if (from == TYPE_I1) {
    node_id one = power_of_two(dag, to, 0);
    if (is_signed) one = dag_unary(dag, OP_FNEG, one);
    return dag_select(dag, a, one, dag_const(dag, to, 0));
  }
  if (to == TYPE_F16 && from <= TYPE_I16) {
    a = resize_to(dag, resize_to(dag, a, 16, is_signed ? EXTEND_SIGN : EXTEND_ZERO), 32, EXTEND_ANY);
    return instruction1(dag, is_signed ? AMDGPU_V_CVT_F16_I16 : AMDGPU_V_CVT_F16_U16, to, a);
  }
  if (to == TYPE_F16) return legalize_generic(dag, node);
  if (known_fits_unsigned(dag, a, 32)) return dag_cast(dag, OP_UITOFP, to, low_half(dag, a));
  if (is_signed && known_fits_signed(dag, a, 32)) return dag_cast(dag, OP_SITOFP, to, low_half(dag, a));
  if (to == TYPE_F64) return long_to_double(dag, node->op, a);
  /* Rounding a magnitude would swap upward and downward. */
  if (is_signed && heeds_rounding(dag)) return soft_pack(dag, soft_from_integer(dag, a, true), to, false);
  return long_to_float(dag, a, is_signed);
}

/* The low half comes out exact, except from a negative f32. */
static node_id to_long(struct dag *dag, unsigned op, node_id a) {
  node_id whole = dag_unary(dag, OP_FTRUNC, a);
  node_id high = dag_unary(dag, OP_FLOOR, with_number(dag, OP_FMUL, whole, 0x1p-32));
  node_id low = dag_cast(dag, OP_FPTOUI, TYPE_I32, fused(dag, high, number(dag, node_type(dag, a), -0x1p32), whole));
  return pair_of(dag, low, dag_cast(dag, op, TYPE_I32, high));
}

static node_id to_integer(struct dag *dag, const struct node *node) {
  node_id a = node->in[0];
  dag_type from = node_type(dag, a), to = node->type;
  bool is_signed = node->op == OP_FPTOSI;
  if (from == TYPE_F16 && to <= TYPE_I16)
    return dag_cast(dag, OP_TRUNC, to,
                    instruction1(dag, is_signed ? AMDGPU_V_CVT_I16_F16 : AMDGPU_V_CVT_U16_F16, TYPE_I32, a));
  if (from == TYPE_F16 && lane_bits(dag, to) > 32)
    return dag_resize(dag, dag_cast(dag, node->op, TYPE_I32, a), to, is_signed ? EXTEND_SIGN : EXTEND_ZERO);
  if (from != TYPE_F32 && from != TYPE_F64) return legalize_generic(dag, node);
  if (from == TYPE_F64 || !is_signed) return to_long(dag, node->op, a);
  node_id sign = sign_mask(dag, as_integer(dag, a));
  sign = pair_of(dag, sign, sign);
  return apply_sign(dag, to_long(dag, OP_FPTOUI, dag_unary(dag, OP_FABS, a)), sign);
}

/* The instructions saturate, and give zero for a NaN. */
static node_id to_integer_saturated(struct dag *dag, const struct node *node) {
  if (node->type > TYPE_I32) return legalize_generic(dag, node);
  bool is_signed = node->op == OP_FPTOSI_SAT;
  node_id a = node->in[0];
  if (node_type(dag, a) == TYPE_F16) a = dag_cast(dag, OP_FPEXT, TYPE_F32, a);
  unsigned opcode = is_signed ? AMDGPU_V_CVT_I32_F32 : AMDGPU_V_CVT_U32_F32;
  if (node_type(dag, a) == TYPE_F64) opcode = is_signed ? AMDGPU_V_CVT_I32_F64 : AMDGPU_V_CVT_U32_F64;
  node_id result = instruction1(dag, opcode, TYPE_I32, a);
  if (node->type == TYPE_I32) return result;
  result = with_ones(dag, is_signed ? OP_SMIN : OP_UMIN, result, 0, node->type - is_signed);
  if (is_signed) result = with_ones(dag, OP_SMAX, result, node->type - 1U, 32);
  return dag_cast(dag, OP_TRUNC, node->type, result);
}

/* The instruction rounds two, and selection joins neighbours. */
static node_id to_bfloat(struct dag *dag, const struct node *node) {
  if (node_type(dag, node->in[0]) != TYPE_F32 || !amdgpu_has(amdgpu_chip_of(dag->function), AMDGPU_V_CVT_PK_BF16_F32))
    return legalize_generic(dag, node);
  node_id both =
      dag_make_list(dag, OP_INTRINSIC, TYPE_I32, (node_id[]){node->in[0], node->in[0]}, 2, AMDGPU_V_CVT_PK_BF16_F32);
  return reinterpret(dag, dag_cast(dag, OP_TRUNC, TYPE_I16, both), TYPE_BF16);
}

node_id amdgpu_convert(struct dag *dag, const struct node *node) {
  if (is_vector(dag, node->type)) return legalize_by_lanes(dag, node);
  dag_type from = node_type(dag, node->in[0]);
  switch (node->op) {
  case OP_FPEXT: return node->type == TYPE_F32 ? 0 : legalize_generic(dag, node);
  case OP_FPTRUNC:
    if (node->type == TYPE_BF16) return to_bfloat(dag, node);
    if (from == TYPE_F64 && !heeds_rounding(dag)) return double_to_half(dag, node->in[0]);
    return from == TYPE_F32 ? 0 : legalize_generic(dag, node);
  case OP_FPTOSI:
  case OP_FPTOUI: return to_integer(dag, node);
  case OP_FPTOSI_SAT:
  case OP_FPTOUI_SAT: return to_integer_saturated(dag, node);
  default: return from_integer(dag, node);
  }
}
