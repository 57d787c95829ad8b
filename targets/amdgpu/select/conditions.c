/* Compares, selects and branches: through SCC where all lanes agree, and through masks elsewhere. */
#include "dag/known.h"
#include "targets/amdgpu/select/select.h"

#define EXEC in_scalar(register_operand(AMDGPU_EXEC))

static bool is_compare(const struct node *node) { return node->op == OP_ICMP || node->op == OP_FCMP; }

static bool is_scalar_compare(const struct selection *s, const struct node *node) {
  if (!is_compare(node) || !is_scalar(s, node->in[0]) || !is_scalar(s, node->in[1])) return false;
  if (node->op == OP_FCMP) return chip_of(s)->has_scalar_floats && node_type(s->dag, node->in[0]) != TYPE_F64;
  return node_type(s->dag, node->in[0]) == TYPE_I32 || is_equality(node->in[2]);
}

static unsigned scalar_compare_row(const struct dag *dag, const struct node *compare) {
  dag_type type = node_type(dag, compare->in[0]);
  unsigned predicate = compare->in[2];
  if (compare->op == OP_FCMP) return (type == TYPE_F32 ? AMDGPU_S_CMP_EQ_F32 : AMDGPU_S_CMP_EQ_F16) + predicate - 1;
  if (type == TYPE_I32) return amdgpu_scalar_compare(predicate);
  return predicate == EQ ? AMDGPU_S_CMP_EQ_U64 : AMDGPU_S_CMP_LG_U64;
}

static void compare_scalars(struct selection *s, const struct node *compare) {
  compute(s, scalar_compare_row(s->dag, compare), whole(compare->in[0]), whole(compare->in[1]));
}

/* What a value extends from 16 bits, or 0. A constant counts if it could be such an extension. */
static node_id low_half(const struct dag *dag, node_id id, bool is_signed) {
  const struct node *node = node_at(dag, id);
  uint64_t bits;
  if (match_const(dag, id, &bits))
    return (is_signed ? fits_signed((int32_t)bits, 16) : fits_unsigned(bits, 16)) ? id : 0;
  if (is_signed) return node->op == OP_SEXT_IN && node->in[1] == 16 ? node->in[0] : 0;
  return node->op == OP_AND && match_const(dag, node->in[1], &bits) && bits == 0xffff ? node->in[0] : 0;
}

static node_id short_operand(struct dag *dag, node_id id, bool is_signed) {
  node_id half = low_half(dag, id, is_signed);
  return half ? half : (is_signed ? known_fits_signed : known_fits_unsigned)(dag, id, 16) ? id : 0;
}

/* Comparing halves saves extending them. Zero-extended ones are in the same order either way. */
static bool compare_halves(struct selection *s, const struct node *compare, bool is_signed) {
  struct dag *dag = s->dag;
  node_id a = compare->in[0], b = compare->in[1];
  if (!low_half(dag, a, is_signed) && (node_op(dag, b) == OP_CONST || !low_half(dag, b, is_signed))) return false;
  a = short_operand(dag, a, is_signed), b = short_operand(dag, b, is_signed);
  unsigned predicate = is_signed ? compare->in[2] : compare->in[2] & ~IF_SIGNED;
  return a && b && finish(s, amdgpu_integer_compare(16, predicate), whole(a), whole(b));
}

/* Its mask is clear for inactive lanes. */
static bool compare_lanes(struct selection *s, const struct node *compare) {
  unsigned bits = type_bits(s->dag, node_type(s->dag, compare->in[0])), predicate = compare->in[2];
  if (compare->op == OP_ICMP && bits == 32 && (compare_halves(s, compare, false) || compare_halves(s, compare, true)))
    return true;
  unsigned opcode =
      compare->op == OP_ICMP ? amdgpu_integer_compare(bits, predicate) : amdgpu_float_compare(bits, predicate);
  return finish(s, opcode, whole(compare->in[0]), whole(compare->in[1]));
}

static bool finish_mask_from_scc(struct selection *s) {
  return finish(s, on_masks(s, AMDGPU_S_CSELECT_B32), number(UINT64_MAX), number(0));
}

bool amdgpu_select_compare(struct selection *s, const struct node *compare) {
  if (!is_scalar_compare(s, compare)) return compare_lanes(s, compare);
  compare_scalars(s, compare);
  return finish_mask_from_scc(s);
}

bool amdgpu_select_low_bit(struct selection *s, node_id value) {
  if (!is_scalar(s, value))
    return finish(s, amdgpu_integer_compare(32, NE), number(0),
                  compute(s, AMDGPU_V_AND_B32, number(1), dword(value, 0)));
  compute(s, AMDGPU_S_BITCMP1_B32, dword(value, 0), number(0));
  return finish_mask_from_scc(s);
}

/* For a condition that all lanes agree on. */
static void set_scc(struct selection *s, node_id condition) {
  const struct node compare = *node_at(s->dag, condition);
  if (is_scalar_compare(s, &compare)) {
    compare_scalars(s, &compare);
    return;
  }
  struct alu test = {on_masks(s, AMDGPU_S_AND_B32), .result = register_operand(AMDGPU_VCC)};
  emit_alu(s, test, SOURCE_LIST(whole(condition), EXEC));
}

static struct source part_of(struct source source, unsigned index) {
  if (source.kind == FROM_CONSTANT) return number((uint32_t)(source.bits >> 32 * min_u32(index, 1)));
  return dword(source.node, index);
}

static bool are_same(const struct selection *s, struct source a, struct source b) {
  a = simplify(s, a), b = simplify(s, b);
  return a.kind == b.kind && (a.kind == FROM_CONSTANT ? a.bits == b.bits : a.node == b.node && a.part == b.part);
}

bool amdgpu_select_choice(struct selection *s, node_id condition, struct source if_true, struct source if_false) {
  bool is_inverted, is_on_scalars = is_scalar(s, s->root);
  condition = positive_condition(s->dag, condition, &is_inverted);
  struct source if_set = is_inverted ? if_false : if_true, if_clear = is_inverted ? if_true : if_false, parts[32];
  unsigned units = units_of(s, s->root);
  if (is_on_scalars) set_scc(s, condition);
  if (is_on_scalars && units <= 2) return finish(s, AMDGPU_S_CSELECT_B32 + units - 1, if_set, if_clear);
  struct source mask = is_on_scalars ? whole(0) : in_scalar(scalar_register(s, whole(condition), mask_units(s)));
  if (units == 1) return finish(s, AMDGPU_V_CNDMASK_B32, if_clear, if_set, mask);
  for (unsigned i = 0; i < units; i++) {
    struct source set = part_of(if_set, i), clear = part_of(if_clear, i);
    parts[i] = are_same(s, set, clear) ? set
               : is_on_scalars         ? compute(s, AMDGPU_S_CSELECT_B32, set, clear)
                                       : compute(s, AMDGPU_V_CNDMASK_B32, clear, set, mask);
  }
  return finish_tuple(s, parts, units);
}

bool amdgpu_select_truth_choice(struct selection *s, node_id condition, node_id if_true, node_id if_false) {
  struct source mask = in_scalar(scalar_register(s, whole(condition), mask_units(s)));
  struct source chosen = compute(s, on_masks(s, AMDGPU_S_AND_B32), whole(if_true), mask);
  return finish(s, on_masks(s, AMDGPU_S_OR_B32), chosen,
                compute(s, on_masks(s, AMDGPU_S_ANDN2_B32), whole(if_false), mask));
}

bool amdgpu_select_branch(struct selection *s, node_id condition) {
  bool is_inverted;
  condition = positive_condition(s->dag, condition, &is_inverted);
  if (is_scalar(s, condition)) {
    set_scc(s, condition);
    select_emit(s, is_inverted ? AMDGPU_S_CBRANCH_SCC0 : AMDGPU_S_CBRANCH_SCC1, 0, NULL, 0);
    return true;
  }
  struct operand mask = scalar_register(s, whole(condition), mask_units(s));
  select_emit(s, is_inverted ? AMDGPU_BRANCH_IF_CLEAR : AMDGPU_BRANCH_IF_SET, 0, &mask, 1);
  return true;
}

bool amdgpu_select_ballot(struct selection *s, node_id condition) {
  const struct node compare = *node_at(s->dag, condition);
  uint64_t always;
  if (match_const(s->dag, condition, &always) && always) return finish(s, on_masks(s, AMDGPU_S_MOV_B32), EXEC);
  if (!is_compare(&compare)) return finish(s, on_masks(s, AMDGPU_S_AND_B32), whole(condition), EXEC);
  return compare_lanes(s, &compare);
}
