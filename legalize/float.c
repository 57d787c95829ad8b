/* Operations on floats: by their bits, by other operations, in a wider type, by a call, or else in software. */
#include "legalize/soft_float.h"

static const char *const libm_names[OP_FIRST_TARGET] = {
    [OP_FREM] = "fmod",   [OP_SQRT] = "sqrt",    [OP_FMA] = "fma",   [OP_FLOOR] = "floor",
    [OP_CEIL] = "ceil",   [OP_FTRUNC] = "trunc", [OP_RINT] = "rint", [OP_NEARBYINT] = "nearbyint",
    [OP_ROUND] = "round", [OP_LDEXP] = "ldexp",
};

static const char *const math_names[] = {
#define F(NAME, name) [MATH_##NAME] = #name,
    MATH_FUNCTIONS(F)
#undef F
};

static node_id copy_sign(struct dag *dag, node_id a, node_id from) {
  uint32_t bits = value_bits(dag, a);
  node_id sign = with_ones(dag, OP_AND, as_integer(dag, from), bits - 1, bits);
  return reinterpret(dag, dag_binary(dag, OP_OR, magnitude_bits(dag, a), sign), node_type(dag, a));
}

static node_id unless_nan(struct dag *dag, node_id a, node_id otherwise) {
  return dag_select(dag, dag_compare(dag, F_UNO, a, a), otherwise, a);
}

static node_id extreme(struct dag *dag, const struct node *node) {
  unsigned op = node->op;
  bool is_least = op == OP_MINNUM || op == OP_MINIMUM || op == OP_MINIMUMNUM;
  bool has_nans = !(node->flags & FLAG_NNAN), keeps_nans = op == OP_MINIMUM || op == OP_MAXIMUM;
  node_id a = node->in[0], b = node->in[1];
  if (has_nans && !keeps_nans) b = unless_nan(dag, b, a);
  node_id result = dag_select(dag, dag_compare(dag, is_least ? F_OLT : F_OGT, a, b), a, b);
  if (op != OP_MINNUM && op != OP_MAXNUM && !(node->flags & FLAG_NSZ)) {
    /* Equal numbers differ at most in the sign of zero. */
    node_id a_bits = as_integer(dag, a);
    node_id merged = dag_binary(dag, is_least ? OP_OR : OP_AND, a_bits, as_integer(dag, b));
    merged = reinterpret(dag, merged, node->type);
    result = dag_select(dag, dag_compare(dag, F_OEQ, a, b), merged, result);
  }
  if (!has_nans || !keeps_nans) return result;
  node_id nan = dag_binary(dag, OP_FADD, a, b);
  return dag_select(dag, dag_compare(dag, F_UNO, a, b), nan, result);
}

/* Adding a number so large that it has no fraction rounds in the current mode. */
static node_id round_by_adding(struct dag *dag, node_id a) {
  dag_type type = node_type(dag, a);
  node_id large = power_of_two(dag, type, (int32_t)float_format(dag, type).fraction_bits);
  node_id offset = dag_binary(dag, OP_COPYSIGN, large, a);
  node_id rounded = dag_binary(dag, OP_FSUB, dag_binary(dag, OP_FADD, a, offset), offset);
  return dag_select(dag, dag_compare(dag, F_OLT, dag_unary(dag, OP_FABS, a), large), rounded, a);
}

/* `a op 1` where the condition holds. */
static node_id step_if(struct dag *dag, node_id condition, unsigned op, node_id a) {
  return dag_select(dag, condition, dag_binary(dag, op, a, power_of_two(dag, node_type(dag, a), 0)), a);
}

/* A tie has gone to an odd number if half of that is not whole. */
static node_id round_to_even_in_any_mode(struct dag *dag, node_id a) {
  node_id size = dag_unary(dag, OP_FABS, a), near = dag_unary(dag, OP_ROUND, size);
  node_id half = power_of_two(dag, node_type(dag, a), -1), halved = dag_binary(dag, OP_FMUL, near, half);
  node_id is_tie = dag_compare(dag, F_OEQ, dag_binary(dag, OP_FSUB, near, size), half);
  node_id is_odd = dag_compare(dag, F_OLT, dag_unary(dag, OP_FLOOR, halved), halved);
  return step_if(dag, dag_binary(dag, OP_AND, is_tie, is_odd), OP_FSUB, near);
}

/* The result may have the wrong sign. */
static node_id round_in_line(struct dag *dag, unsigned op, node_id a) {
  if (op == OP_ROUNDEVEN && heeds_rounding(dag)) return round_to_even_in_any_mode(dag, a);
  if (op == OP_FTRUNC || op == OP_ROUND) {
    node_id size = dag_unary(dag, OP_FABS, a), whole = dag_unary(dag, OP_FLOOR, size);
    if (op == OP_FTRUNC) return whole;
    node_id half = power_of_two(dag, node_type(dag, a), -1);
    return step_if(dag, dag_compare(dag, F_OGE, dag_binary(dag, OP_FSUB, size, whole), half), OP_FADD, whole);
  }
  if (op != OP_FLOOR && op != OP_CEIL) return round_by_adding(dag, a);
  node_id near = dag_unary(dag, OP_RINT, a);
  bool is_floor = op == OP_FLOOR;
  return step_if(dag, dag_compare(dag, is_floor ? F_OGT : F_OLT, near, a), is_floor ? OP_FSUB : OP_FADD, near);
}

static node_id split_exponent(struct dag *dag, const struct node *node) {
  node_id a = node->in[0];
  struct unpacked parts = soft_unpack(dag, a);
  node_id is_special = dag_binary(dag, OP_OR, dag_binary(dag, OP_OR, parts.is_zero, parts.is_infinite), parts.is_nan);
  if (node->op == OP_FREXP_EXPONENT)
    return select_const(dag, is_special, 0, dag_with_const(dag, OP_ADD, parts.exponent, 1));
  parts.exponent = dag_signed_const(dag, TYPE_I32, -1);
  parts.is_zero = parts.is_infinite = parts.is_nan = dag_const(dag, TYPE_I1, 0);
  return dag_select(dag, is_special, a, soft_pack(dag, parts, node->type, true));
}

/* libgcc's compares give an integer that stands to zero as a does to b, and fail their own test on a NaN. */
static node_id compare_by_call(struct dag *dag, unsigned predicate, const node_id *operands) {
  static const char *const names[] = {
      [F_OEQ] = "eq", [F_OGT] = "gt", [F_OGE] = "ge", [F_OLT] = "lt", [F_OLE] = "le", [F_ORD] = "unord"};
  if (predicate & IF_UNORDERED) return invert(dag, compare_by_call(dag, invert_float_predicate(predicate), operands));
  if (predicate == F_ONE) {
    node_id is_less = compare_by_call(dag, F_OLT, operands);
    return dag_binary(dag, OP_OR, is_less, compare_by_call(dag, F_OGT, operands));
  }
  const char *mode = runtime_mode(node_type(dag, operands[0]));
  node_id order = call_named(dag, TYPE_I32, operands, 2, "__%s%s2", names[predicate], mode);
  return dag_compare_const(dag, predicate == F_OEQ || predicate == F_ORD ? EQ : predicate | IF_SIGNED, order, 0);
}

/* The runtime's tests for order raise "invalid" on a quiet NaN, and the others do not. */
static node_id compare_strictly_by_call(struct dag *dag, const struct node *node) {
  unsigned predicate = node->in[2];
  if (node->flags & FLAG_SIGNALS) {
    bool tests_order = !(predicate & IF_LESS) != !(predicate & IF_GREATER);
    if (!tests_order) dag_unary(dag, OP_BARRIER, compare_by_call(dag, F_OLT, node->in));
    return compare_by_call(dag, predicate, node->in);
  }
  node_id is_ordered = compare_by_call(dag, F_ORD, node->in), zero = dag_const(dag, node_type(dag, node->in[0]), 0);
  node_id numbers[2];
  for (unsigned i = 0; i < 2; i++) numbers[i] = dag_select(dag, is_ordered, node->in[i], zero);
  return dag_select(dag, is_ordered, compare_by_call(dag, predicate, numbers),
                    dag_const(dag, TYPE_I1, predicate >= F_UNO));
}

static node_id compare(struct dag *dag, const struct node *node) {
  unsigned predicate = node->in[2];
  if (is_vector(dag, node->type)) return 0;
  if (has_float_runtime(dag, node_type(dag, node->in[0])))
    return is_strict(dag) ? compare_strictly_by_call(dag, node) : compare_by_call(dag, predicate, node->in);
  return soft_compare(dag, predicate, node->in[0], node->in[1]);
}

/* The wider type has over twice the precision, so rounding twice gives what rounding once would. */
static node_id in_wider(struct dag *dag, const struct node *node, dag_type wide) {
  struct node widened = *node;
  widened.type = wide;
  for (unsigned i = 0; i < dag->ops[node->op].inputs; i++)
    if (node_type(dag, node->in[i]) == node->type) widened.in[i] = dag_cast(dag, OP_FPEXT, wide, node->in[i]);
  return dag_cast(dag, OP_FPTRUNC, node->type, dag_make(dag, widened));
}

static node_id by_call(struct dag *dag, const struct node *node) {
  static const char *const arithmetic[] = {"add", "sub", "mul", "div"}; /* from OP_FADD on */
  uint32_t count = dag->ops[node->op].inputs;
  const char *mode = runtime_mode(node->type), *name = libm_names[node->op];
  if (node->op <= OP_FDIV)
    return call_named(dag, node->type, node->in, count, "__%s%s3", arithmetic[node->op - OP_FADD], mode);
  if (node->op == OP_POWI) return call_named(dag, node->type, node->in, count, "__powi%s2", mode);
  if (!name) name = math_names[node->in[count]];
  const char *suffix = node->type == TYPE_F32 ? "f" : node->type == TYPE_F128 ? "l" : "";
  return call_named(dag, node->type, node->in, count, "%s%s", name, suffix);
}

static node_id in_software(struct dag *dag, const struct node *node) {
  enum { MAX_SCALE = 1 << 16 }; /* takes any float out of range */
  struct unpacked a = soft_unpack(dag, node->in[0]);
  switch (node->op) {
  case OP_FADD: a = soft_add(dag, a, soft_unpack(dag, node->in[1]), node->type); break;
  case OP_FSUB: a = soft_add(dag, a, soft_unpack(dag, dag_unary(dag, OP_FNEG, node->in[1])), node->type); break;
  case OP_FMUL: a = soft_multiply(dag, a, soft_unpack(dag, node->in[1])); break;
  case OP_FDIV: a = soft_divide(dag, a, soft_unpack(dag, node->in[1])); break;
  case OP_SQRT: a = soft_square_root(dag, a); break;
  case OP_FREM: {
    node_id rest = soft_remainder(dag, node->in[0], node->in[1]);
    if (raises_flags(dag)) soft_signal(dag, node, soft_unpack(dag, rest));
    return rest;
  }
  case OP_FMA:
    a = soft_multiply(dag, a, soft_unpack(dag, node->in[1]));
    a = soft_add(dag, a, soft_unpack(dag, node->in[2]), node->type);
    break;
  case OP_LDEXP: {
    node_id scale = dag_with_const(dag, OP_SMAX, dag_with_const(dag, OP_SMIN, node->in[1], MAX_SCALE), -MAX_SCALE);
    a.exponent = dag_binary(dag, OP_ADD, a.exponent, scale);
    break;
  }
  case OP_MATH1:
  case OP_MATH2: refuse_named(dag, math_names[node->in[dag->ops[node->op].inputs]], node->type);
  default: refuse_operation(dag, node->op, node->type);
  }
  soft_signal(dag, node, a);
  return soft_pack(dag, a, node->type, false);
}

static node_id compute(struct dag *dag, const struct node *node) {
  unsigned op = node->op;
  bool is_rounding = op >= OP_FLOOR && op <= OP_ROUNDEVEN;
  if (is_short_float(node->type) && !(is_rounding && is_legal_op(dag, OP_FLOOR, node->type))) {
    /* No wider type would spare these a second rounding. */
    if (op == OP_FMA || op == OP_LDEXP) return in_software(dag, node);
    return in_wider(dag, node, TYPE_F32);
  }
  /* Not every C library has roundeven. */
  bool is_scalar = !is_vector(dag, node->type);
  if (is_scalar && op != OP_ROUNDEVEN && has_float_runtime(dag, node->type)) return by_call(dag, node);
  if (is_rounding) return dag_binary(dag, OP_COPYSIGN, round_in_line(dag, op, node->in[0]), node->in[0]);
  return is_scalar ? in_software(dag, node) : 0;
}

static node_id multiply_and_add(struct dag *dag, const struct node *node) {
  struct node step = *node;
  dag_type held = is_vector(dag, node->type) ? piece_type(dag, node->type) : node->type;
  if (is_legal_op(dag, OP_FMA, held) && dag->function->options->fp_contract != FP_CONTRACT_OFF) {
    step.op = OP_FMA;
    return dag_make(dag, step);
  }
  uint8_t flags = node->flags | (dag->function->options->fp_contract != FP_CONTRACT_OFF ? FLAG_CONTRACT : 0);
  node_id product = dag_make(dag, (struct node){OP_FMUL, flags, node->type, {node->in[0], node->in[1]}});
  return dag_make(dag, (struct node){OP_FADD, flags, node->type, {product, node->in[2]}});
}

node_id expand_float(struct dag *dag, const struct node *node) {
  node_id a = node->in[0];
  uint32_t bits = value_bits(dag, a);
  switch (node->op) {
  case OP_FCMP: return compare(dag, node);
  case OP_IS_FPCLASS: return soft_classify(dag, a, node->in[1]);
  case OP_FNEG: return reinterpret(dag, with_ones(dag, OP_XOR, as_integer(dag, a), bits - 1, bits), node->type);
  case OP_FABS: return reinterpret(dag, magnitude_bits(dag, a), node->type);
  case OP_COPYSIGN: return copy_sign(dag, a, node->in[1]);
  case OP_FMULADD: return multiply_and_add(dag, node);
  case OP_MINNUM ... OP_MAXIMUMNUM: return extreme(dag, node);
  case OP_CANONICALIZE: return unless_nan(dag, a, dag_binary(dag, OP_FADD, a, a));
  case OP_FREXP_FRACTION:
  case OP_FREXP_EXPONENT: return is_vector(dag, node->type) ? 0 : split_exponent(dag, node);
  default: return compute(dag, node);
  }
}
