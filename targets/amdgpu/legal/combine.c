/* The helpers of the rules. */
#include "combine/sweep.h"
#include "dag/known.h"
#include "rules/support.h"
#include "targets/amdgpu/legal/internal.h"

/* That of a node's first input. */
static enum extension extension_of(const struct dag *dag, const struct node *node) {
  unsigned op = node_op(dag, node->in[0]);
  return op == OP_ZEXT ? EXTEND_ZERO : op == OP_SEXT ? EXTEND_SIGN : EXTEND_ANY;
}

static bool has_fma(const struct dag *dag, dag_type type) {
  return is_legal_op(dag, OP_FMA, is_vector(dag, type) ? piece_type(dag, type) : type);
}

/* Arithmetic quiets NaNs and flushes as the mode says. */
static bool is_canonical(const struct dag *dag, node_id a) {
  static const bool ops[OP_LIMIT] = {[OP_FADD... OP_FDIV] = true,     [OP_FMA] = true,
                                     [OP_FLOOR... OP_LDEXP] = true,   [OP_FREXP_FRACTION] = true,
                                     [OP_FPEXT... OP_FPTRUNC] = true, [OP_SITOFP... OP_UITOFP] = true};
  return ops[node_op(dag, a)];
}

/* Of the lowest byte. */
static node_id byte_to_float(struct dag *dag, node_id a) {
  uint64_t shift;
  bool is_shifted = (node_op(dag, a) == OP_LSHR || node_op(dag, a) == OP_ASHR) &&
                    match_const(dag, node_in(dag, a, 1), &shift) && shift % 8 == 0 && shift < 32;
  if (!is_shifted) return instruction1(dag, AMDGPU_V_CVT_F32_UBYTE0, TYPE_F32, a);
  return instruction1(dag, AMDGPU_V_CVT_F32_UBYTE0 + (unsigned)shift / 8, TYPE_F32, node_in(dag, a, 0));
}

static node_id short_mad(struct dag *dag, node_id a, node_id b, node_id c) {
  a = resize_to(dag, a, 32, EXTEND_ANY);
  b = resize_to(dag, b, 32, EXTEND_ANY);
  return dag_cast(dag, OP_TRUNC, TYPE_I16,
                  instruction3(dag, AMDGPU_V_MAD_U16, a, b, resize_to(dag, c, 32, EXTEND_ANY)));
}

/* The bits that an xor with `flipped` only sets in an address, if an offset could set them instead. */
static uint64_t offset_bits(struct dag *dag, const struct node *node, node_id x, uint64_t flipped) {
  return is_address_base(node) ? flipped & known_bits(dag, x).zeros & UINT16_MAX : 0;
}

#include "targets/amdgpu/legal/combine.rules.inc"
#include "targets/amdgpu/legal/floats.rules.inc"

node_id amdgpu_fold(struct dag *dag, const struct node *node) {
  node_id result = fold_for_gpu(dag, node);
  return result ? result : fold_floats(dag, node);
}

node_id amdgpu_combine(struct dag *dag, const struct node *node) {
  node_id result = combine_for_gpu(dag, node);
  return result ? result : combine_floats(dag, node);
}
