/* Conversions among floats, and between floats and integers. */
#include "legalize/soft_float.h"

static bool has_conversion(const struct dag *dag, unsigned op, dag_type from, dag_type to) {
  return is_legal_op(dag, op, from) && is_legal_op(dag, op, to);
}

/* The widths that targets and runtime libraries convert. */
static uint32_t usual_bits(uint32_t bits) { return bits > 128 ? bits : 1U << log2_ceil(max_u32(bits, 32)); }

static bool has_runtime_conversion(const struct dag *dag, dag_type real, dag_type integer) {
  return has_float_runtime(dag, real) && lane_bits(dag, integer) <= legality_of(dag)->runtime_int_bits;
}

/* A bfloat is the high half of a float. */
static node_id to_bfloat(struct dag *dag, node_id a) {
  node_id bits = as_integer(dag, a), high = shift_by(dag, OP_LSHR, bits, 16);
  node_id bias = dag_with_const(dag, OP_ADD, dag_with_const(dag, OP_AND, high, 1), 0x7fff);
  node_id rounded = dag_binary(dag, OP_ADD, bits, bias), quieted = dag_with_const(dag, OP_OR, bits, 0x400000);
  node_id result = shift_by(dag, OP_LSHR, dag_select(dag, dag_compare(dag, F_UNO, a, a), quieted, rounded), 16);
  return reinterpret(dag, resize_to(dag, result, 16, EXTEND_ANY), TYPE_BF16);
}

static node_id between_floats(struct dag *dag, const struct node *node) {
  unsigned op = node->op;
  node_id a = node->in[0];
  dag_type from = node_type(dag, a), to = node->type;
  if (is_short_float(from) && to != TYPE_F32) return dag_cast(dag, op, to, dag_cast(dag, OP_FPEXT, TYPE_F32, a));
  if (from == TYPE_BF16 && !raises_flags(dag))
    return reinterpret(dag, shift_by(dag, OP_SHL, resize_to(dag, as_integer(dag, a), 32, EXTEND_ANY), 16), to);
  if (from == TYPE_F32 && to == TYPE_BF16 && !heeds_rounding(dag)) return to_bfloat(dag, a);
  if (has_float_runtime(dag, from) && has_float_runtime(dag, to))
    return call_named(dag, to, &a, 1, "__%s%s%s2", op == OP_FPEXT ? "extend" : "trunc", runtime_mode(from),
                      runtime_mode(to));
  struct unpacked parts = soft_unpack(dag, a);
  soft_signal(dag, node, parts);
  return soft_pack(dag, parts, to, op == OP_FPEXT && from != TYPE_BF16);
}

static node_id to_unsigned_by_signed(struct dag *dag, node_id a, dag_type to) {
  uint32_t bits = lane_bits(dag, to);
  node_id limit = power_of_two(dag, node_type(dag, a), (int32_t)bits - 1);
  if (is_strict(dag)) {
    /* Only the conversion that counts may run. */
    node_id is_small = dag_compare(dag, F_OLT, a, limit), zero = dag_const(dag, node_type(dag, a), 0);
    node_id low = dag_cast(dag, OP_FPTOSI, to, dag_binary(dag, OP_FSUB, a, dag_select(dag, is_small, zero, limit)));
    return dag_select(dag, is_small, low, with_ones(dag, OP_XOR, low, bits - 1, bits));
  }
  node_id small = dag_cast(dag, OP_FPTOSI, to, a);
  node_id large = dag_cast(dag, OP_FPTOSI, to, dag_binary(dag, OP_FSUB, a, limit));
  large = with_ones(dag, OP_XOR, large, bits - 1, bits);
  return dag_select(dag, dag_compare(dag, F_OLT, a, limit), small, large);
}

/* As an instruction for just this conversion would. An infinity less itself is invalid. */
static void raise_if_out_of_range(struct dag *dag, node_id a, uint32_t bits, bool is_signed) {
  dag_type type = node_type(dag, a);
  node_id limit = power_of_two(dag, type, (int32_t)(bits - is_signed)), zero = dag_const(dag, type, 0);
  node_id below = a;
  if (is_signed) {
    node_id least = dag_unary(dag, OP_FNEG, limit);
    below = dag_binary(dag, OP_FADD, dag_select(dag, dag_compare(dag, F_OLT, a, least), a, least), limit);
  }
  node_id is_low = dag_compare(dag, F_OLE, below, dag_unary(dag, OP_FNEG, power_of_two(dag, type, 0)));
  node_id is_outside = dag_binary(dag, OP_OR, is_low, dag_compare(dag, F_UGE, a, limit));
  node_id term = dag_select(dag, is_outside, power_of_two(dag, type, INT16_MAX), zero);
  dag_unary(dag, OP_BARRIER, dag_binary(dag, OP_FSUB, term, term));
}

static node_id to_integer(struct dag *dag, unsigned op, node_id a, dag_type to) {
  dag_type from = node_type(dag, a);
  uint32_t bits = lane_bits(dag, to);
  bool is_signed = op == OP_FPTOSI;
  if (is_short_float(from)) return dag_cast(dag, op, to, dag_cast(dag, OP_FPEXT, TYPE_F32, a));
  bool has_flags = is_strict(dag) && is_legal_type(dag, from);
  if (has_flags) raise_if_out_of_range(dag, a, bits, is_signed);
  dag_type wide = int_type(dag, usual_bits(bits));
  if (to == TYPE_I32 && !is_signed && has_conversion(dag, OP_FPTOSI, from, TYPE_I64)) wide = TYPE_I64;
  if (wide != to) return dag_cast(dag, OP_TRUNC, to, dag_cast(dag, OP_FPTOSI, wide, a));
  if (!is_signed && has_conversion(dag, OP_FPTOSI, from, to)) return to_unsigned_by_signed(dag, a, to);
  /* The runtime converts in halves, which is inexact even where the whole is not. */
  if (has_runtime_conversion(dag, from, to) && !has_flags)
    return call_named(dag, to, &a, 1, "__fix%s%s%s", is_signed ? "" : "uns", runtime_mode(from), runtime_mode(to));
  return soft_to_integer(dag, soft_unpack(dag, a), to, is_signed);
}

static node_id to_integer_saturated(struct dag *dag, node_id a, dag_type to, bool is_signed) {
  if (is_short_float(node_type(dag, a))) a = dag_cast(dag, OP_FPEXT, TYPE_F32, a);
  dag_type from = node_type(dag, a);
  uint32_t bits = lane_bits(dag, to);
  node_id limit = power_of_two(dag, from, (int32_t)(bits - is_signed));
  node_id result = dag_cast(dag, is_signed ? OP_FPTOSI : OP_FPTOUI, to, a);
  node_id greatest = ones_between(dag, to, 0, bits - is_signed);
  result = dag_select(dag, dag_compare(dag, F_OGE, a, limit), greatest, result);
  if (!is_signed) return select_const(dag, dag_compare(dag, F_ULE, a, dag_const(dag, from, 0)), 0, result);
  node_id least = ones_between(dag, to, bits - 1, bits);
  result = dag_select(dag, dag_compare(dag, F_OLE, a, dag_unary(dag, OP_FNEG, limit)), least, result);
  return select_const(dag, dag_compare(dag, F_UNO, a, a), 0, result);
}

static node_id from_unsigned_by_signed(struct dag *dag, node_id a, dag_type to) {
  if (node_type(dag, a) == TYPE_I32 && to == TYPE_F64) {
    /* As the low word of 2^52 it adds just its own value. */
    node_id offset = power_of_two(dag, to, 52);
    node_id sum = dag_op(dag, OP_PAIR, to, a, dag_op(dag, OP_HALF, TYPE_I32, offset, 1, 0), 0);
    node_id value = dag_binary(dag, OP_FSUB, sum, offset);
    return is_strict(dag) ? dag_unary(dag, OP_FABS, value)
                          : value; /* rounding down, a difference of zero is negative */
  }
  /* Halving keeps the lowest bit, which decides ties. */
  node_id odd = dag_with_const(dag, OP_AND, a, 1);
  node_id halved = dag_binary(dag, OP_OR, shift_by(dag, OP_LSHR, a, 1), odd);
  node_id is_large = dag_compare_const(dag, SLT, a, 0);
  node_id converted = dag_cast(dag, OP_SITOFP, to, dag_select(dag, is_large, halved, a));
  return dag_select(dag, is_large, dag_binary(dag, OP_FADD, converted, converted), converted);
}

static node_id from_integer(struct dag *dag, unsigned op, node_id a, dag_type to) {
  dag_type from = node_type(dag, a);
  bool is_signed = op == OP_SITOFP;
  /* What an f32 has to round is out of a half's range. */
  if (to == TYPE_F16) return dag_cast(dag, OP_FPTRUNC, to, dag_cast(dag, op, TYPE_F32, a));
  dag_type wide = int_type(dag, usual_bits(lane_bits(dag, from)));
  if (from == TYPE_I32 && !is_signed && has_conversion(dag, OP_SITOFP, TYPE_I64, to)) wide = TYPE_I64;
  if (wide != from)
    return dag_cast(dag, OP_SITOFP, to, dag_resize(dag, a, wide, is_signed ? EXTEND_SIGN : EXTEND_ZERO));
  if (!is_signed && has_conversion(dag, OP_SITOFP, from, to)) return from_unsigned_by_signed(dag, a, to);
  if (has_runtime_conversion(dag, to, from))
    return call_named(dag, to, &a, 1, "__float%s%s%s", is_signed ? "" : "un", runtime_mode(from), runtime_mode(to));
  return soft_pack(dag, soft_from_integer(dag, a, is_signed), to, false);
}

/* An integer lane that is narrower than the float's is converted at the float's width. */
static node_id convert_lanes(struct dag *dag, const struct node *node) {
  node_id a = node->in[0];
  uint32_t from_bits = value_bits(dag, a), to_bits = lane_bits(dag, node->type);
  if ((node->op == OP_FPTOSI || node->op == OP_FPTOUI) && from_bits > to_bits)
    return dag_cast(dag, OP_TRUNC, node->type, dag_cast(dag, node->op, int_lanes(dag, node->type, from_bits), a));
  if ((node->op == OP_SITOFP || node->op == OP_UITOFP) && from_bits < to_bits)
    return dag_cast(dag, node->op, node->type,
                    resize_to(dag, a, to_bits, node->op == OP_SITOFP ? EXTEND_SIGN : EXTEND_ZERO));
  return 0;
}

node_id expand_conversion(struct dag *dag, const struct node *node) {
  if (is_vector(dag, node->type)) return convert_lanes(dag, node);
  switch (node->op) {
  case OP_FPEXT:
  case OP_FPTRUNC: return between_floats(dag, node);
  case OP_FPTOSI:
  case OP_FPTOUI: return to_integer(dag, node->op, node->in[0], node->type);
  case OP_FPTOSI_SAT:
  case OP_FPTOUI_SAT: return to_integer_saturated(dag, node->in[0], node->type, node->op == OP_FPTOSI_SAT);
  default: {
    bool is_nonnegative = node->op == OP_UITOFP && node->flags & FLAG_NNEG;
    if (is_nonnegative) return dag_cast(dag, OP_SITOFP, node->type, node->in[0]);
    return from_integer(dag, node->op, node->in[0], node->type);
  }
  }
}
