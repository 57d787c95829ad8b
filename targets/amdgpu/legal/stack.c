/* Dynamic allocas. Lanes allocate and restore at different times, so each has its own top of the stack, in a slot that
 * mem2reg usually removes. The wave's one stack pointer, where callees start, stays at or above them all: a callee
 * also writes the memory of inactive lanes, when it saves whole registers. */
#include "dag/rebuild.h"
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower.h"

enum { STACK_ALIGNMENT = 16 };

struct lane_stack {
  node_id top;       /* its slot's address */
  node_id all_lanes; /* those that entered the function */
};

static const struct access top_access = {.space = AMDGPU_SPACE_PRIVATE, .align_log2 = 2};

static node_id wave_pointer(struct dag *dag) { return dag_op(dag, OP_GET_STACK, TYPE_I32, true, 0, 0); }

static node_id active_lanes(struct dag *dag) {
  node_id always = dag_const(dag, TYPE_I1, 1);
  return dag_make_list(dag, OP_EFFECT_INTRINSIC, amdgpu_chip_of(dag->function)->wave_size, &always, 1, AMDGPU_BALLOT);
}

static node_id aligned_up(struct dag *dag, node_id address, uint64_t alignment) {
  return dag_with_const(dag, OP_AND, dag_with_const(dag, OP_ADD, address, (int64_t)alignment - 1), -(int64_t)alignment);
}

static node_id allocate(struct dag *dag, const struct lane_stack *stack, node_id bytes, uint64_t alignment) {
  node_id top = dag_load(dag, TYPE_I32, stack->top, top_access);
  node_id start = alignment > STACK_ALIGNMENT ? aligned_up(dag, top, alignment) : top;
  node_id size = aligned_up(dag, dag_resize(dag, bytes, TYPE_I32, EXTEND_ZERO), STACK_ALIGNMENT);
  node_id end = dag_binary(dag, OP_ADD, start, size);
  dag_store(dag, stack->top, end, top_access);
  dag_op(dag, OP_SET_STACK, TYPE_VOID, dag_binary(dag, OP_UMAX, end, wave_pointer(dag)), 0, 0);
  return start;
}

/* The wave's pointer comes down only if no lane is away, with a top that is not known here. */
static node_id restore(struct dag *dag, const struct lane_stack *stack, node_id top) {
  dag_store(dag, stack->top, top, top_access);
  node_id is_whole_wave = dag_compare(dag, EQ, active_lanes(dag), stack->all_lanes);
  return dag_op(dag, OP_SET_STACK, TYPE_VOID, dag_select(dag, is_whole_wave, top, wave_pointer(dag)), 0, 0);
}

static node_id enter(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  struct lane_stack *stack = rebuild->context;
  node_id entry = rebuild_copy(rebuild, id);
  stack->top = dag_slot(dag, (struct slot){.size = 4, .kind = SLOT_LOCAL, .align_log2 = 2});
  stack->all_lanes = active_lanes(dag);
  dag_store(dag, stack->top, wave_pointer(dag), top_access);
  return entry;
}

static node_id translate(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  struct lane_stack *stack = rebuild->context;
  const struct node *node = node_at(&rebuild->old, id);
  switch (node->op) {
  case OP_ENTRY: return enter(rebuild, id);
  case OP_ALLOCA: return allocate(dag, stack, rebuild->values[node->in[0]], 1ULL << node->in[1]);
  case OP_SET_STACK: return restore(dag, stack, rebuild->values[node->in[0]]);
  case OP_GET_STACK: return node->in[0] ? rebuild_copy(rebuild, id) : dag_load(dag, TYPE_I32, stack->top, top_access);
  default: return rebuild_copy(rebuild, id);
  }
}

void amdgpu_split_stack(struct dag *dag) {
  static const struct rebuild_hooks hooks = {.node = translate};
  if (dag->function->frame.has_dynamic_stack) dag_rebuild(dag, &hooks, &(struct lane_stack){0});
}
