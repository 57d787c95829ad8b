/* Operations over the active lanes, and the atomics that one lane does for a whole wave. */
#include "targets/amdgpu/select/select.h"

/* What `count` copies of a value come to. */
static struct source repeated(struct selection *s, unsigned scalar_row, struct source value, struct source count) {
  bool is_vector = count.kind == FROM_VECTOR;
  if (scalar_row == AMDGPU_S_XOR_B32)
    count = compute(s, is_vector ? AMDGPU_V_AND_B32 : AMDGPU_S_AND_B32, number(1), count);
  struct source known = simplify(s, value);
  if (known.kind == FROM_CONSTANT && known.bits == 1) return count;
  return compute(s, is_vector ? AMDGPU_V_MUL_LO_U32 : AMDGPU_S_MUL_I32, value, count);
}

static bool counts_copies(unsigned scalar_row) {
  return scalar_row == AMDGPU_S_ADD_U32 || scalar_row == AMDGPU_S_XOR_B32;
}

struct source amdgpu_reduce_lanes(struct selection *s, unsigned scalar_row, node_id value) {
  if (uniformity_of(s->dag, value) == DIVERGENT) {
    struct operand each = vector_register(s, dword(value, 0), 1), total = new_scalar(s, 1);
    select_emit(s, AMDGPU_WAVE_REDUCE, 1, OPERAND_LIST(total, each, immediate_operand(scalar_row)));
    return in_scalar(total);
  }
  if (!counts_copies(scalar_row)) return in_scalar(scalar_register(s, dword(value, 0), 1));
  struct source count = compute(s, on_masks(s, AMDGPU_S_BCNT1_I32_B32), in_scalar(register_operand(AMDGPU_EXEC)));
  return repeated(s, scalar_row, dword(value, 0), count);
}

static const struct wave_update {
  uint16_t scalar_row, vector_row;
} updates[ATOMIC_OPERATION + 1] = {
    [ATOMIC_ADD] = {AMDGPU_S_ADD_U32, AMDGPU_V_ADD_U32},  [ATOMIC_SUB] = {AMDGPU_S_ADD_U32, AMDGPU_V_SUB_U32},
    [ATOMIC_AND] = {AMDGPU_S_AND_B32, AMDGPU_V_AND_B32},  [ATOMIC_OR] = {AMDGPU_S_OR_B32, AMDGPU_V_OR_B32},
    [ATOMIC_XOR] = {AMDGPU_S_XOR_B32, AMDGPU_V_XOR_B32},  [ATOMIC_SMIN] = {AMDGPU_S_MIN_I32, AMDGPU_V_MIN_I32},
    [ATOMIC_SMAX] = {AMDGPU_S_MAX_I32, AMDGPU_V_MAX_I32}, [ATOMIC_UMIN] = {AMDGPU_S_MIN_U32, AMDGPU_V_MIN_U32},
    [ATOMIC_UMAX] = {AMDGPU_S_MAX_U32, AMDGPU_V_MAX_U32},
};

/* Lanes with different values would each need the sum of those before them, if they use the result. */
bool amdgpu_updates_once(const struct selection *s, const struct node *node) {
  const struct dag *dag = s->dag;
  if (node->op != OP_ATOMIC || node->type != TYPE_I32 || !updates[node->flags & ATOMIC_OPERATION].scalar_row)
    return false;
  struct access access = node_access(node);
  if (access.is_volatile || (access.space != AMDGPU_SPACE_GLOBAL && access.space != AMDGPU_SPACE_LDS) ||
      !dag->function->level || amdgpu_function_of(dag->function)->max_workgroup == 1)
    return false;
  return uniformity_of(dag, node->in[0]) != DIVERGENT &&
         (use_count(dag, s->root) == 1 || uniformity_of(dag, node->in[1]) != DIVERGENT);
}

struct wave_share amdgpu_share_update(struct selection *s, const struct node *node) {
  struct wave_share share = {.rank = number(0)};
  for (unsigned half = 0; half < mask_units(s); half++)
    share.rank = compute(s, AMDGPU_V_MBCNT_LO_U32_B32 + half,
                         in_scalar(register_operand((register_id)(AMDGPU_EXEC + half))), share.rank);
  share.leader = compute(s, amdgpu_integer_compare(32, EQ), number(0), share.rank);
  share.total = amdgpu_reduce_lanes(s, updates[node->flags & ATOMIC_OPERATION].scalar_row, node->in[1]);
  return share;
}

/* Each lane gets what it would have, had they taken their turns in order. */
void amdgpu_finish_update(struct selection *s, const struct node *node, const struct wave_share *share,
                          struct operand first) {
  const struct wave_update *update = &updates[node->flags & ATOMIC_OPERATION];
  struct source old = in_scalar(scalar_register(s, in_vector(first), 1)), value = whole(node->in[1]);
  if (counts_copies(update->scalar_row)) {
    struct source earlier = repeated(s, update->scalar_row, value, share->rank);
    (void)finish(s, update->vector_row, old, earlier);
    return;
  }
  struct source later = compute(s, update->vector_row, old, value);
  (void)finish(s, AMDGPU_V_CNDMASK_B32, later, old, share->leader);
}
