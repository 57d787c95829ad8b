/* Operations that take several instructions: on 64 bits, on tuples, and division. */
#include "dag/known.h"
#include "targets/amdgpu/select/select.h"

enum { MAX_SUM_SHIFT = 4 };

static bool add_in_one(struct selection *s, node_id a, node_id b) {
  const struct dag *dag = s->dag;
  uint64_t shift;
  for (unsigned side = 0; side < 2; side++) {
    node_id shifted = side ? a : b;
    if (node_op(dag, shifted) == OP_SHL && !is_scalar(s, shifted) &&
        match_const(dag, node_in(dag, shifted, 1), &shift) && shift <= MAX_SUM_SHIFT)
      return finish(s, AMDGPU_V_LSHL_ADD_U64, whole(node_in(dag, shifted, 0)), number(shift), whole(side ? b : a));
  }
  return finish(s, AMDGPU_V_LSHL_ADD_U64, whole(a), number(0), whole(b));
}

/* Whether its halves need not be brought together first. */
static bool is_in_one_pair(const struct selection *s, node_id id) {
  unsigned op = node_op(s->dag, id);
  return op != OP_PAIR && op != OP_ZEXT && op != OP_ANYEXT;
}

bool amdgpu_select_wide_sum(struct selection *s, node_id a, node_id b, bool subtracts) {
  struct source halves[2], carry;
  unsigned in_one = subtracts ? AMDGPU_S_SUB_NC_U64 : AMDGPU_S_ADD_NC_U64;
  if (is_scalar(s, s->root) && amdgpu_has(chip_of(s), in_one) && is_in_one_pair(s, a) && is_in_one_pair(s, b))
    return finish(s, in_one, whole(a), whole(b));
  if (is_scalar(s, s->root)) {
    halves[0] = compute(s, subtracts ? AMDGPU_S_SUB_U32 : AMDGPU_S_ADD_U32, dword(a, 0), dword(b, 0));
    halves[1] = compute(s, subtracts ? AMDGPU_S_SUBB_U32 : AMDGPU_S_ADDC_U32, dword(a, 1), dword(b, 1));
    return finish_tuple(s, halves, 2);
  }
  if (!subtracts && amdgpu_has(chip_of(s), AMDGPU_V_LSHL_ADD_U64)) return add_in_one(s, a, b);
  struct alu low = {subtracts ? AMDGPU_V_SUB_CO_U32 : AMDGPU_V_ADD_CO_U32, .result = TO_NEW, .carry = &carry};
  halves[0] = emit_alu(s, low, SOURCE_LIST(dword(a, 0), dword(b, 0)));
  halves[1] = compute(s, subtracts ? AMDGPU_V_SUBB_CO_U32 : AMDGPU_V_ADDC_CO_U32, dword(a, 1), dword(b, 1), carry);
  return finish_tuple(s, halves, 2);
}

/* Adds the low half of each factor times the high half of the other. */
static struct source add_cross_terms(struct selection *s, struct source high, node_id a, node_id b) {
  bool on_scalars = is_scalar(s, s->root);
  unsigned multiply = on_scalars ? AMDGPU_S_MUL_I32 : AMDGPU_V_MUL_LO_U32, count = 0;
  struct source terms[2];
  if (!known_fits_unsigned(s->dag, b, 32)) terms[count++] = compute(s, multiply, dword(a, 0), dword(b, 1));
  if (!known_fits_unsigned(s->dag, a, 32)) terms[count++] = compute(s, multiply, dword(b, 0), dword(a, 1));
  if (count == 2 && !on_scalars) return compute(s, AMDGPU_V_ADD3_U32, high, terms[0], terms[1]);
  while (count--) high = compute(s, on_scalars ? AMDGPU_S_ADD_I32 : AMDGPU_V_ADD_U32, high, terms[count]);
  return high;
}

bool amdgpu_select_wide_product(struct selection *s, node_id a, node_id b, struct source addend) {
  struct dag *dag = s->dag;
  bool is_unsigned = known_fits_unsigned(dag, a, 32) && known_fits_unsigned(dag, b, 32);
  bool is_signed = !is_unsigned && known_fits_signed(dag, a, 32) && known_fits_signed(dag, b, 32);
  struct source halves[2];
  bool takes_two = is_unsigned || is_signed; /* and no pair need be made for that */
  if (is_scalar(s, s->root) && amdgpu_has(chip_of(s), AMDGPU_S_MUL_U64) && !takes_two)
    return finish(s, AMDGPU_S_MUL_U64, whole(a), whole(b));
  if (is_scalar(s, s->root)) {
    halves[0] = compute(s, AMDGPU_S_MUL_I32, dword(a, 0), dword(b, 0));
    halves[1] = compute(s, is_signed ? AMDGPU_S_MUL_HI_I32 : AMDGPU_S_MUL_HI_U32, dword(a, 0), dword(b, 0));
  } else {
    halves[0] = compute(s, is_signed ? AMDGPU_V_MAD_I64_I32 : AMDGPU_V_MAD_U64_U32, dword(a, 0), dword(b, 0), addend);
    if (is_signed || is_unsigned) return finish_as(s, halves[0]);
    halves[1] = halves[0];
    halves[0].part = 1;
    halves[1].part = 2;
  }
  if (!is_signed) halves[1] = add_cross_terms(s, halves[1], a, b);
  return finish_tuple(s, halves, 2);
}

static struct source bitwise_dword(struct selection *s, unsigned op, struct source a, struct source b) {
  a = simplify(s, a), b = simplify(s, b);
  if (a.kind == FROM_CONSTANT) {
    struct source constant = a;
    a = b;
    b = constant;
  }
  if (b.kind == FROM_CONSTANT && (uint32_t)b.bits == (op == OP_AND ? UINT32_MAX : 0)) return a;
  if (b.kind == FROM_CONSTANT && op != OP_XOR && (uint32_t)b.bits == (op == OP_AND ? 0 : UINT32_MAX)) return b;
  return compute(s, is_scalar(s, s->root) ? AMDGPU_S_AND_B32 + 2 * (op - OP_AND) : AMDGPU_V_AND_B32 + (op - OP_AND), a,
                 b);
}

bool amdgpu_select_bitwise(struct selection *s, unsigned op, struct source a, struct source b) {
  if (units_of(s, s->root) == 1) return finish_as(s, bitwise_dword(s, op, a, b));
  b = simplify(s, b);
  if (is_scalar(s, s->root) && b.kind != FROM_CONSTANT) return finish(s, AMDGPU_S_AND_B64 + 2 * (op - OP_AND), a, b);
  struct source halves[2];
  for (unsigned i = 0; i < 2; i++)
    halves[i] = bitwise_dword(s, op, dword(a.node, i),
                              b.kind == FROM_CONSTANT ? number((uint32_t)(b.bits >> 32 * i)) : dword(b.node, i));
  return finish_tuple(s, halves, 2);
}

enum {
  SINGLE_DENORMALS = 1 | 4 << 6 | (2 - 1) << 11,
  KEEPS_DENORMALS = 3
}; /* two bits, from the fourth, of the mode */

static void set_single_denormals(struct selection *s, struct operand mode) {
  unsigned opcode = mode.kind == OPERAND_IMMEDIATE ? AMDGPU_S_SETREG_IMM32_B32 : AMDGPU_S_SETREG_B32;
  select_emit(s, opcode, 0, OPERAND_LIST(immediate_operand(SINGLE_DENORMALS), mode));
}

/* The steps of a division need denormals, even where they are flushed. Returns the mode to restore, if any. */
static struct operand keep_single_denormals(struct selection *s) {
  const struct amdgpu_function *function = amdgpu_function_of(s->dag->function);
  struct operand before = immediate_operand(function->denormal_mode & KEEPS_DENORMALS);
  if (function->has_dynamic_f32_mode) {
    before = new_scalar(s, 1);
    select_emit(s, AMDGPU_S_GETREG_B32, 1, OPERAND_LIST(before, immediate_operand(SINGLE_DENORMALS)));
  } else if (before.value == KEEPS_DENORMALS) {
    return (struct operand){0};
  }
  set_single_denormals(s, immediate_operand(KEEPS_DENORMALS));
  return before;
}

/* The sequence that AMD's ISA guides give: scale both operands into range, refine a reciprocal and then the quotient
 * by Newton's method, and undo the scaling. */
bool amdgpu_select_division(struct selection *s, node_id a, node_id b) {
  dag_type type = node_type(s->dag, a);
  bool is_double = type == TYPE_F64;
  unsigned fma = for_float(AMDGPU_V_FMA_F16, type);
  struct source one = number(is_double ? 0x3ff0000000000000 : 0x3f800000), scaled;
  struct source divisor = compute(s, AMDGPU_V_DIV_SCALE_F32 + is_double, whole(b), whole(b), whole(a));
  struct source inverse = compute(s, for_float(AMDGPU_V_RCP_F16, type), divisor);
  struct alu scale = {AMDGPU_V_DIV_SCALE_F32 + is_double, .result = TO_NEW, .carry = &scaled};
  struct source dividend = emit_alu(s, scale, SOURCE_LIST(whole(a), whole(b), whole(a)));
  struct operand mode = is_double ? (struct operand){0} : keep_single_denormals(s);
  for (unsigned step = 0; step < 1U + is_double; step++)
    inverse = compute(s, fma, compute(s, fma, negated(divisor), inverse, one), inverse, inverse);
  struct source quotient = compute(s, for_float(AMDGPU_V_MUL_F16, type), dividend, inverse);
  if (!is_double) quotient = compute(s, fma, compute(s, fma, negated(divisor), quotient, dividend), inverse, quotient);
  struct source error = compute(s, fma, negated(divisor), quotient, dividend);
  if (mode.kind) set_single_denormals(s, mode);
  quotient = compute(s, AMDGPU_V_DIV_FMAS_F32 + is_double, error, inverse, quotient, scaled);
  return finish(s, for_float(AMDGPU_V_DIV_FIXUP_F16, type), quotient, whole(b), whole(a));
}

/* An index past the end gives poison, but must not reach other registers. */
static struct operand bounded_index(struct selection *s, node_id index, unsigned units) {
  return compute(s, AMDGPU_S_MIN_U32, dword(index, 0), number(units - 1)).operand;
}

static struct source is_lane(struct selection *s, node_id index, unsigned lane) {
  return compute(s, amdgpu_integer_compare(32, EQ), number(lane), dword(index, 0));
}

bool amdgpu_select_lane(struct selection *s, node_id tuple, node_id index) {
  unsigned units = units_of(s, tuple);
  uint64_t lane;
  if (match_const(s->dag, index, &lane)) return finish_as(s, dword(tuple, (unsigned)min_u64(lane, units - 1)));
  if (is_scalar(s, index)) {
    struct operand position = bounded_index(s, index, units), all = select_use(s, tuple);
    select_emit(s, AMDGPU_READ_INDEXED, 1, OPERAND_LIST(select_result(s), all, position, immediate_operand(0)));
    return true;
  }
  struct source chosen = dword(tuple, 0);
  for (unsigned i = 1; i < units; i++)
    chosen = compute(s, AMDGPU_V_CNDMASK_B32, chosen, dword(tuple, i), is_lane(s, index, i));
  return finish_as(s, chosen);
}

bool amdgpu_select_new_lane(struct selection *s, node_id tuple, node_id value, node_id index) {
  unsigned units = units_of(s, tuple);
  uint64_t lane;
  bool is_constant = match_const(s->dag, index, &lane);
  if (!is_constant && is_scalar(s, index)) {
    struct operand (*in_bank)(struct selection *, struct source, unsigned) =
        is_scalar(s, s->root) ? scalar_register : vector_register;
    struct operand position = bounded_index(s, index, units), word = in_bank(s, whole(value), 1),
                   all = in_bank(s, whole(tuple), units);
    select_emit(s, AMDGPU_WRITE_INDEXED, 1, OPERAND_LIST(select_result(s), word, position, immediate_operand(0), all));
    return true;
  }
  struct source parts[32];
  for (unsigned i = 0; i < units; i++)
    parts[i] = !is_constant ? compute(s, AMDGPU_V_CNDMASK_B32, dword(tuple, i), whole(value), is_lane(s, index, i))
               : i == lane  ? whole(value)
                            : dword(tuple, i);
  return finish_tuple(s, parts, units);
}
