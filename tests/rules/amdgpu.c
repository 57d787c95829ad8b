/* The meaning of the instructions that AMDGPU's rewrites make. */
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower.h"
#include "tests/rules/trial.h"

bool evaluate_amdgpu(struct interpreter *interpreter, const struct node *node, const struct value *in,
                     struct value *result) {
  struct evaluator *evaluator = &interpreter->evaluator;
  uint32_t byte = node->in[2] - AMDGPU_V_CVT_F32_UBYTE0;
  if (node->op == OP_GPU_REINTERPRET) {
    struct lane whole = pack_lanes(evaluator, in[0]);
    whole.bits = big_or(whole.bits, big_shift(garbage_bits(evaluator, 32), type_bits(evaluator->dag, in->type)));
    *result = unpack_lanes(evaluator, node->type, whole);
    return true;
  }
  if (node->op != OP_INTRINSIC) return false;
  if (byte < 4) {
    *result = apply(evaluator, OP_UITOFP, TYPE_F32, field(evaluator, in[0], 8 * byte, TYPE_I8), in[0]);
    return true;
  }
  if (node->in[2] != AMDGPU_V_MAD_U16) return false;
  struct value sum = apply(evaluator, OP_ADD, TYPE_I32, apply(evaluator, OP_MUL, TYPE_I32, in[0], in[1]), in[2]);
  *result = apply(evaluator, OP_ANYEXT, TYPE_I32, field(evaluator, sum, 0, TYPE_I16), sum);
  return true;
}
