/* The helpers of dsp.rules. */
#include "rules/support.h"
#include "targets/mips/vector/vector.h"

#define either(on_bytes, on_halves) (node->type == TYPE_V4I8 ? MIPS_##on_bytes : MIPS_##on_halves)

/* Bytes compare only as unsigned and halfwords only as signed; flipping the top bits gives the other order. */
static struct operand compared(struct selection *s, node_id id, unsigned predicate) {
  bool has_bytes = node_type(s->dag, id) == TYPE_V4I8;
  struct operand value = select_use(s, id);
  if (is_equality(predicate) || has_bytes == !(predicate & IF_SIGNED)) return value;
  struct operand top_bits = select_use(s, dag_const(s->dag, TYPE_I32, has_bytes ? 0x80808080 : 0x80008000));
  return emit_value(s, MIPS_XOR, select_temporary(s, TYPE_I32), value, top_bits);
}

static bool pick(struct selection *s, node_id a, node_id b, unsigned predicate, node_id if_true, node_id if_false) {
  bool has_bytes = node_type(s->dag, a) == TYPE_V4I8, is_inverted = predicate & IF_GREATER;
  unsigned outcomes = (is_inverted ? invert_int_predicate(predicate) : predicate) & ~IF_SIGNED;
  struct operand left = compared(s, a, predicate), right = compared(s, b, predicate);
  struct operand set = select_use(s, is_inverted ? if_false : if_true),
                 clear = select_use(s, is_inverted ? if_true : if_false);
  /* The rows are in the order equal, less, less or equal. */
  unsigned opcode = (has_bytes ? MIPS_CMPU_EQ_QB : MIPS_CMP_EQ_PH) + (outcomes == EQ ? 0 : outcomes == ULT ? 1 : 2);
  emit_effect(s, opcode, left, right);
  emit_value(s, has_bytes ? MIPS_PICK_QB : MIPS_PICK_PH, select_result(s), set, clear);
  return true;
}

static bool select_mask(struct selection *s, node_id a, node_id b, unsigned predicate) {
  node_id ones = dag_signed_const(s->dag, TYPE_I32, -1);
  return pick(s, a, b, predicate, ones, dag_const(s->dag, TYPE_I32, 0));
}

#include "targets/mips/vector/dsp.rules.inc"

static void select_constant(struct selection *s, const struct vector_bytes *constant, unsigned lane_bytes) {
  uint8_t bytes[4];
  for (unsigned i = 0; i < sizeof bytes; i++)
    bytes[i] = constant->bytes[s->dag->target->is_big_endian ? i ^ (4 - lane_bytes) : i];
  mips_select_integer(s, (int32_t)load_integer(bytes, sizeof bytes, false));
}

bool select_dsp(struct selection *s, const struct node *node) {
  if (!is_dsp_type(node->type)) return select_from_packed(s, node);
  struct vector_bytes constant;
  if (node->op == OP_BITCAST || !find_vector_bytes(s->dag, s->root, &constant)) return select_on_packed(s, node);
  select_constant(s, &constant, lane_bits(s->dag, node->type) / 8);
  return true;
}
