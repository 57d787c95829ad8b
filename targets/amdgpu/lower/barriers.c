/* Split and named barriers. The effect's input is what M0 would hold: the barrier's number, and above it any new count
 * of its members. */
#include "targets/amdgpu/lower.h"
#include "targets/amdgpu/object/lds.h"

enum naming { BY_NUMBER, BY_POINTER, BY_POINTER_AND_COUNT };

static const struct barrier_intrinsic {
  const char *name;
  uint16_t opcode;
  uint8_t naming;
  dag_type result;
} intrinsics[] = {
    {"s.barrier.signal", AMDGPU_S_BARRIER_SIGNAL, BY_NUMBER, TYPE_VOID},
    {"s.barrier.signal.isfirst", AMDGPU_S_BARRIER_SIGNAL_ISFIRST, BY_NUMBER, TYPE_I1},
    {"s.get.barrier.state", AMDGPU_S_GET_BARRIER_STATE, BY_NUMBER, TYPE_I32},
    {"s.barrier.init", AMDGPU_S_BARRIER_INIT, BY_POINTER_AND_COUNT, TYPE_VOID},
    {"s.barrier.signal.var", AMDGPU_S_BARRIER_SIGNAL, BY_POINTER_AND_COUNT, TYPE_VOID},
    {"s.barrier.join", AMDGPU_S_BARRIER_JOIN, BY_POINTER, TYPE_VOID},
    {"s.get.named.barrier.state", AMDGPU_S_GET_BARRIER_STATE, BY_POINTER, TYPE_I32},
};

static node_id name_barrier(struct dag *dag, const struct intrinsic_call *call, enum naming naming) {
  enum { COUNT_SHIFT = 16 };
  node_id barrier = amdgpu_argument(dag, call, 0, TYPE_I32);
  if (naming == BY_NUMBER) return barrier;
  barrier =
      dag_with_const(dag, OP_AND, dag_with_const(dag, OP_LSHR, barrier, AMDGPU_BARRIER_SHIFT), AMDGPU_BARRIER_MASK);
  if (naming == BY_POINTER) return barrier;
  return dag_binary(dag, OP_OR, barrier,
                    dag_with_const(dag, OP_SHL, amdgpu_argument(dag, call, 1, TYPE_I32), COUNT_SHIFT));
}

bool amdgpu_lower_barrier_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name) {
  for (const struct barrier_intrinsic *row = intrinsics; row < intrinsics + COUNT_OF(intrinsics); row++) {
    if (!span_is(name, row->name)) continue;
    node_id barrier = name_barrier(dag, call, row->naming);
    node_id result = amdgpu_effect(dag, call, row->opcode, row->result, &barrier, 1);
    if (call->signature.result_count) call->signature.results[0].value = result;
    return true;
  }
  return false;
}
