/* The intrinsics that compute on integers and floats, lane by lane. */
#include "dag/lower/lowering.h"

#define ID(NAME) IR_INTRINSIC_##NAME

enum shape {
  SHAPE_NONE,
  SHAPE_INTEGER, /* the operation, on as many arguments as it has inputs */
  SHAPE_FLOAT,   /* the same, with fast-math flags */
  SHAPE_COUNT,   /* the second argument says whether zero gives poison */
  SHAPE_CHECKED, /* the result, and from the second operation whether it overflowed */
  SHAPE_FIXED,   /* the third argument is the scale */
  SHAPE_MATH,
  SHAPE_ROUNDED /* the operation, then a conversion to an integer */
};

static const struct meaning {
  uint8_t shape, op;
  uint32_t detail;
} meanings[IR_INTRINSIC_COUNT] = {
#define INTEGER(NAME) [ID(NAME)] = {SHAPE_INTEGER, OP_##NAME, 0}
#define FLOAT(NAME) [ID(NAME)] = {SHAPE_FLOAT, OP_##NAME, 0}
#define CHECKED(NAME, OP) [ID(NAME##_WITH_OVERFLOW)] = {SHAPE_CHECKED, OP_##OP, OP_##NAME##_OVERFLOWS}
#define F(NAME, name) [ID(NAME)] = {SHAPE_MATH, MATH_##NAME >= MATH_POW ? OP_MATH2 : OP_MATH1, MATH_##NAME},
    /* clang-format off */
    INTEGER(ABS), INTEGER(CTPOP), INTEGER(BSWAP), INTEGER(BITREVERSE), INTEGER(FSHL), INTEGER(FSHR),
    INTEGER(SMIN), INTEGER(SMAX), INTEGER(UMIN), INTEGER(UMAX), INTEGER(FPTOSI_SAT), INTEGER(FPTOUI_SAT),
    INTEGER(SADD_SAT), INTEGER(UADD_SAT), INTEGER(SSUB_SAT), INTEGER(USUB_SAT), INTEGER(SSHL_SAT), INTEGER(USHL_SAT),
    FLOAT(FABS), FLOAT(SQRT), FLOAT(CANONICALIZE), FLOAT(COPYSIGN), FLOAT(FMA),
    FLOAT(FLOOR), FLOAT(CEIL), FLOAT(RINT), FLOAT(NEARBYINT), FLOAT(ROUND), FLOAT(ROUNDEVEN),
    FLOAT(MINNUM), FLOAT(MAXNUM), FLOAT(MINIMUM), FLOAT(MAXIMUM), FLOAT(MINIMUMNUM), FLOAT(MAXIMUMNUM),
    CHECKED(SADD, ADD), CHECKED(UADD, ADD), CHECKED(SSUB, SUB), CHECKED(USUB, SUB),
    CHECKED(SMUL, MUL), CHECKED(UMUL, MUL),
    MATH_FUNCTIONS(F)
    [ID(TRUNC)] = {SHAPE_FLOAT, OP_FTRUNC, 0},
    /* clang-format on */
    [ID(ARITHMETIC_FENCE)] = {SHAPE_INTEGER, OP_BARRIER, 0},
    [ID(CTLZ)] = {SHAPE_COUNT, OP_CTLZ, 0},
    [ID(CTTZ)] = {SHAPE_COUNT, OP_CTTZ, 0},
    [ID(SMUL_FIX)] = {SHAPE_FIXED, OP_MUL_FIX, FIX_SIGNED},
    [ID(UMUL_FIX)] = {SHAPE_FIXED, OP_MUL_FIX, 0},
    [ID(SDIV_FIX)] = {SHAPE_FIXED, OP_DIV_FIX, FIX_SIGNED},
    [ID(UDIV_FIX)] = {SHAPE_FIXED, OP_DIV_FIX, 0},
    [ID(SMUL_FIX_SAT)] = {SHAPE_FIXED, OP_MUL_FIX, FIX_SIGNED | FIX_SATURATES},
    [ID(UMUL_FIX_SAT)] = {SHAPE_FIXED, OP_MUL_FIX, FIX_SATURATES},
    [ID(SDIV_FIX_SAT)] = {SHAPE_FIXED, OP_DIV_FIX, FIX_SIGNED | FIX_SATURATES},
    [ID(UDIV_FIX_SAT)] = {SHAPE_FIXED, OP_DIV_FIX, FIX_SATURATES},
    [ID(LROUND)] = {SHAPE_ROUNDED, OP_ROUND, 0},
    [ID(LLROUND)] = {SHAPE_ROUNDED, OP_ROUND, 0},
    [ID(LRINT)] = {SHAPE_ROUNDED, OP_RINT, 0},
    [ID(LLRINT)] = {SHAPE_ROUNDED, OP_RINT, 0},
#undef INTEGER
#undef FLOAT
#undef CHECKED
#undef F
};

static uint32_t lower_by_meaning(struct lowering *state, const struct ir_instruction *instruction,
                                 struct meaning meaning, const node_id *in) {
  struct dag *dag = state->dag;
  if (meaning.shape == SHAPE_CHECKED) {
    node_id result = dag_binary(dag, meaning.op, in[0], in[1]);
    dag_type truth = with_element(dag, node_type(dag, in[0]), TYPE_I1);
    return pack_pair(state, instruction->type, result, dag_op(dag, meaning.detail, truth, in[0], in[1], 0));
  }
  struct node node = {.op = meaning.op, .type = lower_type(state, instruction->type)};
  uint32_t inputs = dag->ops[node.op].inputs;
  memcpy(node.in, in, inputs * sizeof *in);
  switch (meaning.shape) {
  case SHAPE_ROUNDED: return dag_cast(dag, OP_FPTOSI, node.type, dag_unary(dag, node.op, in[0]));
  case SHAPE_COUNT: node.flags = immediate_operand(state, instruction, 1) ? FLAG_NONZERO : 0; break;
  case SHAPE_FLOAT: node.flags = float_flags(state, instruction); break;
  case SHAPE_MATH:
    node.flags = float_flags(state, instruction);
    node.in[inputs] = meaning.detail;
    break;
  case SHAPE_FIXED:
    if (immediate_operand(state, instruction, 2) > lane_bits(dag, node.type))
      dag_fail(dag, FAILURE_INPUT, "the scale of a fixed-point operation exceeds its width");
    node.in[2] = meaning.detail | (uint32_t)immediate_operand(state, instruction, 2);
    break;
  default: break;
  }
  return dag_make(dag, node);
}

static node_id three_way_compare(struct dag *dag, const node_id *in, dag_type type, unsigned sign) {
  node_id above = dag_resize(dag, dag_compare(dag, UGT | sign, in[0], in[1]), type, EXTEND_ZERO);
  node_id below = dag_resize(dag, dag_compare(dag, ULT | sign, in[0], in[1]), type, EXTEND_ZERO);
  return dag_binary(dag, OP_SUB, above, below);
}

static node_id carryless_product(struct dag *dag, node_id a, node_id b) {
  node_id product = dag_const(dag, node_type(dag, a), 0);
  for (uint32_t i = 0; i < lane_bits(dag, node_type(dag, a)); i++) {
    node_id bit = dag_with_const(dag, OP_AND, dag_with_const(dag, OP_LSHR, b, i), 1);
    node_id mask = dag_with_const(dag, OP_MUL, bit, -1);
    product = dag_binary(dag, OP_XOR, product, dag_binary(dag, OP_AND, mask, dag_with_const(dag, OP_SHL, a, i)));
  }
  return product;
}

/* Brings an exponent to 32 bits in each lane; one that does not fit saturates. */
static node_id with_exponent(struct lowering *state, const struct ir_instruction *instruction, unsigned op,
                             const node_id *in) {
  struct dag *dag = state->dag;
  dag_type type = node_type(dag, in[0]);
  node_id exponent = in[1];
  if (lane_bits(dag, node_type(dag, exponent)) > 32)
    exponent = dag_with_const(dag, OP_SMAX, dag_with_const(dag, OP_SMIN, exponent, INT32_MAX), INT32_MIN);
  exponent = dag_resize(dag, exponent, with_element(dag, node_type(dag, exponent), TYPE_I32), EXTEND_SIGN);
  if (is_vector(dag, type) && !is_vector(dag, node_type(dag, exponent)))
    exponent = dag_cast(dag, OP_SPLAT, with_element(dag, type, TYPE_I32), exponent);
  return dag_make(dag, (struct node){(uint8_t)op, float_flags(state, instruction), type, {in[0], exponent}});
}

static node_id multiply_add(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  struct dag *dag = state->dag;
  struct node node = {OP_FMULADD, float_flags(state, instruction), node_type(dag, in[0]), {in[0], in[1], in[2]}};
  if (dag->function->options->fp_contract != FP_CONTRACT_OFF) return dag_make(dag, node);
  node_id product = dag_make(dag, (struct node){OP_FMUL, node.flags, node.type, {in[0], in[1]}});
  return dag_make(dag, (struct node){OP_FADD, node.flags, node.type, {product, in[2]}});
}

static uint32_t lower_two_results(struct lowering *state, const struct ir_instruction *instruction,
                                  enum ir_intrinsic intrinsic, node_id a) {
  struct dag *dag = state->dag;
  dag_type type = node_type(dag, a);
  node_id first, second;
  if (intrinsic == ID(SINCOS)) {
    first = dag_op(dag, OP_MATH1, type, a, MATH_SIN, 0);
    second = dag_op(dag, OP_MATH1, type, a, MATH_COS, 0);
  } else if (intrinsic == ID(FREXP)) {
    first = dag_unary(dag, OP_FREXP_FRACTION, a);
    second = dag_cast(dag, OP_FREXP_EXPONENT, with_element(dag, type, TYPE_I32), a);
    second = dag_resize(dag, second, lower_type(state, instruction->type->members[1]), EXTEND_SIGN);
  } else { /* modf; an infinity has no fraction, though subtracting would give a NaN */
    second = dag_unary(dag, OP_FTRUNC, a);
    node_id is_whole = dag_compare(dag, F_OEQ, a, second), zero = dag_const(dag, type, 0);
    first = dag_binary(dag, OP_COPYSIGN, dag_select(dag, is_whole, zero, dag_binary(dag, OP_FSUB, a, second)), a);
  }
  return pack_pair(state, instruction->type, first, second);
}

/* From one float type to another, which may be the same. */
static node_id convert_float(struct dag *dag, node_id a, dag_type to) {
  if (node_type(dag, a) == to) return a;
  return dag_cast(dag, lane_bits(dag, to) > lane_bits(dag, node_type(dag, a)) ? OP_FPEXT : OP_FPTRUNC, to, a);
}

static node_id lower_conversion(struct lowering *state, const struct ir_instruction *instruction,
                                enum ir_intrinsic intrinsic, node_id a) {
  struct dag *dag = state->dag;
  dag_type type = lower_type(state, instruction->type), half = with_element(dag, type, TYPE_F16);
  dag_type bits = with_element(dag, type, TYPE_I16);
  if (intrinsic == ID(CONVERT_TO_FP16))
    return dag_resize(dag, dag_cast(dag, OP_BITCAST, bits, convert_float(dag, a, half)), type, EXTEND_ZERO);
  return convert_float(dag, dag_cast(dag, OP_BITCAST, half, dag_resize(dag, a, bits, EXTEND_ZERO)), type);
}

/* Bits of the pointer above the mask's stay. */
static node_id mask_pointer(struct dag *dag, node_id pointer, node_id mask) {
  node_id cleared = dag_resize(dag, dag_with_const(dag, OP_XOR, mask, -1), node_type(dag, pointer), EXTEND_ZERO);
  return dag_binary(dag, OP_AND, pointer, dag_with_const(dag, OP_XOR, cleared, -1));
}

uint32_t lower_arithmetic(struct lowering *state, const struct ir_instruction *instruction, enum ir_intrinsic intrinsic,
                          const node_id *in) {
  struct dag *dag = state->dag;
  if (meanings[intrinsic].shape) return lower_by_meaning(state, instruction, meanings[intrinsic], in);
  switch (intrinsic) {
  case ID(FMULADD): return multiply_add(state, instruction, in);
  case ID(SCMP): return three_way_compare(dag, in, lower_type(state, instruction->type), IF_SIGNED);
  case ID(UCMP): return three_way_compare(dag, in, lower_type(state, instruction->type), 0);
  case ID(CLMUL): return carryless_product(dag, in[0], in[1]);
  case ID(PTRMASK): return mask_pointer(dag, in[0], in[1]);
  case ID(POWI): return with_exponent(state, instruction, OP_POWI, in);
  case ID(LDEXP): return with_exponent(state, instruction, OP_LDEXP, in);
  case ID(IS_FPCLASS):
    return dag_op(dag, OP_IS_FPCLASS, lower_type(state, instruction->type), in[0],
                  immediate_operand(state, instruction, 1) & low_mask(10), 0);
  case ID(SINCOS):
  case ID(FREXP):
  case ID(MODF): return lower_two_results(state, instruction, intrinsic, in[0]);
  case ID(CONVERT_TO_FP16):
  case ID(CONVERT_FROM_FP16): return lower_conversion(state, instruction, intrinsic, in[0]);
  default: return 0;
  }
}

uint32_t lower_as_plain(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  const struct ir_intrinsic_info *info = &ir_intrinsics[instruction->call->intrinsic];
  if (info->opcode == IR_CALL) return lower_arithmetic(state, instruction, info->plain, in);
  return lower_operation(state, instruction, info->opcode, in[0], in[1]);
}
