/* The helpers of alu.rules, and the entry to selection. */
#include "dag/known.h"
#include "ir/module.h"
#include "rules/support.h"
#include "targets/amdgpu/machine/memory_model.h"
#include "targets/amdgpu/select/select.h"

#define on(s, SCALAR, VECTOR) (is_scalar(s, (s)->root) ? AMDGPU_##SCALAR : AMDGPU_##VECTOR)

static bool two(struct selection *s, unsigned opcode, node_id a, node_id b) {
  return finish(s, opcode, whole(a), whole(b));
}

static bool three(struct selection *s, unsigned opcode, node_id a, node_id b, node_id c) {
  return amdgpu_has(chip_of(s), opcode) && finish(s, opcode, whole(a), whole(b), whole(c));
}

static bool clamped(struct selection *s, unsigned opcode, node_id a, node_id b) {
  emit_alu(s, (struct alu){opcode, AMDGPU_CLAMP, .result = TO_ROOT}, SOURCE_LIST(whole(a), whole(b)));
  return true;
}

static unsigned scalar_logic(unsigned op) { return AMDGPU_S_AND_B32 + 2 * (op - OP_AND); }

static uint64_t sign_bits(dag_type type) {
  return type == TYPE_V2F16 ? 0x80008000 : 1ULL << (fixed_types[type].bits - 1);
}

static bool select_constant(struct selection *s, uint64_t bits, unsigned units) {
  struct operand operands[3] = {select_result(s), immediate_operand((int64_t)bits),
                                immediate_operand((int64_t)(bits >> 32))};
  select_emit(s, AMDGPU_CONSTANT, 1, operands, 1 + units);
  return true;
}

static bool select_address(struct selection *s, symbol_ref symbol, uint32_t offset) {
  struct dag *dag = s->dag;
  const struct ir_global *global =
      symbol_kind(symbol) == SYMBOL_GLOBAL ? &dag->function->module->globals[symbol_index(symbol)] : NULL;
  bool is_near = !global || (global->dso_local && global->linkage != IR_LINKAGE_EXTERN_WEAK);
  if (!is_near && offset) return false;
  struct operand name = select_symbol(s, symbol, (int32_t)offset, 0);
  select_emit(s, is_near ? AMDGPU_ADDRESS : AMDGPU_GOT_ADDRESS, 1, OPERAND_LIST(select_result(s), name));
  return true;
}

static bool select_low_part(struct selection *s, node_id value) {
  return node_type(s->dag, s->root) == TYPE_I1 ? amdgpu_select_low_bit(s, value) : finish_as(s, dword(value, 0));
}

static bool select_inverted_logic(struct selection *s, node_id logic, node_id a, node_id b) {
  return two(s, on_masks(s, AMDGPU_S_NAND_B32 + 2 * (node_op(s->dag, logic) - OP_AND)), a, b);
}

static bool select_regrouped(struct selection *s, unsigned op, node_id a, node_id b, node_id varying) {
  unsigned first = op == OP_ADD ? AMDGPU_S_ADD_I32 : op == OP_MUL ? AMDGPU_S_MUL_I32 : scalar_logic(op);
  unsigned second = op == OP_ADD   ? AMDGPU_V_ADD_U32
                    : op == OP_MUL ? AMDGPU_V_MUL_LO_U32
                                   : AMDGPU_V_AND_B32 + (op - OP_AND);
  return finish(s, second, compute(s, first, whole(a), whole(b)), whole(varying));
}

/* A 24-bit multiply reads no more of a factor than that. */
static struct source low_24_bits(const struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id), *inner = node_at(dag, node->in[0] < id ? node->in[0] : 0);
  uint64_t constant, up;
  if (node->op == OP_SEXT_IN && node->in[1] >= 24) return whole(node->in[0]);
  if (node->op == OP_AND && match_const(dag, node->in[1], &constant) && !(~constant & 0xffffff))
    return whole(node->in[0]);
  bool is_extension = node->op == OP_ASHR && inner->op == OP_SHL && match_const(dag, node->in[1], &constant) &&
                      match_const(dag, inner->in[1], &up) && up == constant && up <= 8;
  return whole(is_extension ? inner->in[0] : id);
}

/* The one of two 24-bit rows that the factors fit, or 0. */
static unsigned row_for_24_bits(struct selection *s, node_id a, node_id b, unsigned if_unsigned, unsigned if_signed) {
  struct dag *dag = s->dag;
  if (is_scalar(s, s->root)) return 0;
  if (if_unsigned && known_fits_unsigned(dag, a, 24) && known_fits_unsigned(dag, b, 24)) return if_unsigned;
  return known_fits_signed(dag, a, 24) && known_fits_signed(dag, b, 24) ? if_signed : 0;
}

static bool select_product(struct selection *s, node_id a, node_id b, unsigned if_unsigned, unsigned if_signed) {
  unsigned opcode = row_for_24_bits(s, a, b, if_unsigned, if_signed);
  return opcode && finish(s, opcode, low_24_bits(s->dag, a), low_24_bits(s->dag, b));
}

static bool select_multiply_add(struct selection *s, node_id a, node_id b, node_id c) {
  unsigned opcode = row_for_24_bits(s, a, b, AMDGPU_V_MAD_U32_U24, AMDGPU_V_MAD_I32_I24);
  if (opcode) return finish(s, opcode, low_24_bits(s->dag, a), low_24_bits(s->dag, b), whole(c));
  if (is_scalar(s, c)) return false;
  struct operand addend = new_vector(s, 2);
  collect(s, addend, AMDGPU_VECTOR, SOURCE_LIST(whole(c), whole(dag_undef(s->dag, TYPE_I32))));
  struct source sum = compute(s, AMDGPU_V_MAD_U64_U32, whole(a), whole(b), in_vector(addend));
  sum.part = 1;
  return finish_as(s, sum);
}

static bool select_field(struct selection *s, node_id value, uint64_t at, uint64_t width, bool is_signed) {
  if (width >= 32) return false;
  if (is_scalar(s, s->root))
    return finish(s, is_signed ? AMDGPU_S_BFE_I32 : AMDGPU_S_BFE_U32, whole(value), number(at | width << 16));
  return finish(s, is_signed ? AMDGPU_V_BFE_I32 : AMDGPU_V_BFE_U32, whole(value), number(at), number(width));
}

/* The hardware reads only the low bits of an amount. */
static struct source amount(const struct selection *s, node_id id) {
  const struct dag *dag = s->dag;
  uint64_t mask, needed = node_type(dag, s->root) - 1U;
  if (node_op(dag, id) == OP_ZEXT && node_type(dag, node_in(dag, id, 0)) == TYPE_I32) id = node_in(dag, id, 0);
  if (node_op(dag, id) == OP_AND && match_const(dag, node_in(dag, id, 1), &mask) && !(~mask & needed))
    id = node_in(dag, id, 0);
  return dword(id, 0);
}

static struct source shifted(struct selection *s, unsigned op, struct source value, struct source count) {
  bool is_wide = units_of(s, value.node) == 2;
  if (is_scalar(s, s->root)) return compute(s, AMDGPU_S_LSHL_B32 + 2 * (op - OP_SHL) + is_wide, value, count);
  return compute(s, (is_wide ? AMDGPU_V_LSHLREV_B64 : AMDGPU_V_LSHLREV_B32) + (op - OP_SHL), count, value);
}

/* The hardware gives all ones for zero. */
static bool select_count(struct selection *s, unsigned opcode, const struct node *node) {
  if (node->flags & FLAG_NONZERO) return finish(s, opcode, whole(node->in[0]));
  return finish(s, on(s, S_MIN_U32, V_MIN_U32), number(32), compute(s, opcode, whole(node->in[0])));
}

static float as_single(uint64_t bits) {
  float value;
  memcpy(&value, &(uint32_t){(uint32_t)bits}, sizeof value);
  return value;
}

static bool is_plain_vector(const struct selection *s, node_id id) {
  unsigned op = node_op(s->dag, id);
  return op != OP_FNEG && op != OP_FABS && !is_scalar(s, id);
}

static bool is_literal(const struct selection *s, node_id id, struct operand *literal) {
  struct source source = simplify(s, whole(id));
  return source.kind == FROM_CONSTANT && amdgpu_constant(AMDGPU_F32, source.bits, literal) == AMDGPU_LITERAL;
}

/* Two short forms have room for a literal where the long one has none. */
static bool select_single_fma(struct selection *s, node_id a, node_id b, node_id c) {
  struct operand literal;
  if (chip_of(s)->has_long_literals || !amdgpu_has(chip_of(s), AMDGPU_V_FMAAK_F32) || !is_plain_vector(s, a))
    return false;
  bool adds_literal = is_literal(s, c, &literal);
  if (!is_plain_vector(s, adds_literal ? b : c) || (!adds_literal && !is_literal(s, b, &literal))) return false;
  struct operand first = select_use(s, a), other = select_use(s, adds_literal ? b : c);
  select_emit(s, adds_literal ? AMDGPU_V_FMAAK_F32 : AMDGPU_V_FMAMK_F32, 1,
              OPERAND_LIST(select_result(s), first, adds_literal ? other : literal, adds_literal ? literal : other));
  return true;
}

static bool select_copysign(struct selection *s, node_id size, node_id sign) {
  dag_type type = node_type(s->dag, size);
  if (type != TYPE_F64) return finish(s, AMDGPU_V_BFI_B32, number(~sign_bits(type)), whole(size), whole(sign));
  struct source high = compute(s, AMDGPU_V_BFI_B32, number(INT32_MAX), dword(size, 1), dword(sign, 1));
  return finish_tuple(s, SOURCE_LIST(dword(size, 0), high));
}

static struct source to_short(struct selection *s, node_id id) {
  if (known_fits_signed(s->dag, id, 16)) return whole(id);
  return compute(s, AMDGPU_V_MED3_I32, whole(id), number((uint32_t)INT16_MIN), number(INT16_MAX));
}

static bool select_tuple(struct selection *s, const struct node *node) {
  struct source parts[32];
  unsigned count = units_of(s, s->root);
  for (unsigned i = 0; i < count; i++) parts[i] = whole(node_inputs(s->dag, node)[i]);
  return finish_tuple(s, parts, count);
}

/* Of f32 and f16, on the scalar unit. It has no modifiers. */
static bool select_scalar_fma(struct selection *s, dag_type type, node_id a, node_id b, node_id c) {
  struct operand literal;
  if (type == TYPE_F32 && is_literal(s, c, &literal) && simplify(s, whole(b)).kind != FROM_CONSTANT) {
    struct operand first = scalar_register(s, whole(a), 1), second = scalar_register(s, whole(b), 1);
    select_emit(s, AMDGPU_S_FMAAK_F32, 1, OPERAND_LIST(select_result(s), first, second, literal));
    return true;
  }
  struct source addend = in_scalar(scalar_register(s, whole(c), 1));
  return finish(s, for_float(AMDGPU_S_FMAC_F16, type), whole(a), whole(b), addend);
}

/* Some chips have only the row with three sources. */
static bool select_strict_extreme(struct selection *s, const struct node *node) {
  bool is_least = node->op == OP_MINIMUM, is_packed = node->type == TYPE_V2F16;
  unsigned of_two = is_packed ? (is_least ? AMDGPU_V_PK_MINIMUM_F16 : AMDGPU_V_PK_MAXIMUM_F16)
                              : for_float(is_least ? AMDGPU_V_MINIMUM_F16 : AMDGPU_V_MAXIMUM_F16, node->type);
  unsigned of_three = is_packed  ? (is_least ? AMDGPU_V_PK_MINIMUM3_F16 : AMDGPU_V_PK_MAXIMUM3_F16)
                      : is_least ? AMDGPU_V_MINIMUM3_F32
                                 : AMDGPU_V_MAXIMUM3_F32;
  if (amdgpu_has(chip_of(s), of_two)) return two(s, of_two, node->in[0], node->in[1]);
  return three(s, of_three, node->in[0], node->in[1], node->in[1]);
}

static unsigned apply_logic(unsigned op, unsigned a, unsigned b) {
  return op == OP_AND ? a & b : op == OP_OR ? a | b : a ^ b;
}

/* (a inner b) outer c, by its truth table. */
static bool select_truth_table(struct selection *s, unsigned outer, unsigned inner, node_id a, node_id b, node_id c) {
  enum { FIRST = 0xf0, SECOND = 0xcc, THIRD = 0xaa };
  if (!amdgpu_has(chip_of(s), AMDGPU_V_BITOP3_B32)) return false;
  unsigned table = apply_logic(outer, apply_logic(inner, FIRST, SECOND), THIRD);
  emit_alu(s, (struct alu){AMDGPU_V_BITOP3_B32, AMDGPU_TRUTH(table), .result = TO_ROOT},
           SOURCE_LIST(whole(a), whole(b), whole(c)));
  return true;
}

static bool select_trap(struct selection *s, bool is_for_debugger) {
  enum { TRAP_DEBUG = 3 };
  if (!is_for_debugger)
    select_emit(s, AMDGPU_TRAP, 0, NULL, 0);
  else if (amdgpu_subtarget_of(s->dag->function)->has_trap_handler)
    select_emit(s, AMDGPU_S_TRAP, 0, OPERAND_LIST(immediate_operand(TRAP_DEBUG)));
  return true;
}

static bool select_return(struct selection *s) {
  select_site(s, AMDGPU_RETURN, NULL, 0, 0);
  return true;
}

#include "targets/amdgpu/select/alu.rules.inc"

bool amdgpu_select(struct selection *s, const struct node *node) { return select_operation(s, node); }
