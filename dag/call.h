/* Helpers for calls, shared by lowering, legalization and the targets' conventions. */
#pragma once

#include "dag/target.h"

/* Gathers the inputs and outputs of one site. Start from {.dag = dag}. Another site may be made meanwhile, as long as
 * it is finished first. */
struct site_builder {
  struct dag *dag;
  struct site site;
  ARRAY(struct site_binding) inputs, outputs;
};

/* Optional, before the first input or output: about how many there will be. */
static inline void site_expect(struct site_builder *builder, uint32_t inputs, uint32_t outputs) {
  array_expect(builder->dag->arena, &builder->inputs, inputs);
  array_expect(builder->dag->arena, &builder->outputs, outputs);
}

static inline void site_input(struct site_builder *builder, node_id value, register_id reg) {
  struct dag *dag = builder->dag;
  array_push(dag->arena, &dag->site_inputs, value);
  array_push(dag->arena, &builder->inputs, (struct site_binding){.type = node_type(dag, value), .reg = reg});
}

/* Returns the output's index, for dag_result. */
static inline uint32_t site_output(struct site_builder *builder, dag_type type, register_id reg) {
  array_push(builder->dag->arena, &builder->outputs, (struct site_binding){.type = type, .reg = reg});
  return builder->outputs.count - 1;
}

/* Makes the node. A terminator's edges come first. */
node_id site_finish(struct site_builder *builder, unsigned op);

node_id dag_result(struct dag *dag, node_id site, uint32_t output);

/* Where one call's stack arguments start, in a frame with a dynamic stack. A slot will not do there: its address is a
 * pure value, which could be shared or hoisted across a move of the stack pointer. `*base` starts as 0 for each call.
 */
static inline node_id moving_argument_base(struct dag *dag, node_id *base) {
  if (!*base) *base = dag_op(dag, OP_GET_STACK, dag->target->stack_pointer_type, true, 0, 0);
  return *base;
}

/* Calls a function of the runtime library that does not throw, with the C convention. Narrow integer arguments are
 * sign-extended. Returns its result, or 0 for TYPE_VOID. */
node_id dag_call_runtime(struct dag *dag, const char *name, dag_type result, const node_id *arguments, uint32_t count);

/* memcpy, memmove and memset: inline if short and constant or if `must_inline`, or else a call or a loop. */
struct memory_block {
  node_id address;
  struct access access;
};

void dag_copy_memory(struct dag *dag, struct memory_block to, struct memory_block from, node_id size, bool may_overlap,
                     bool must_inline);
void dag_fill_memory(struct dag *dag, struct memory_block to, node_id byte, node_id size, bool must_inline);
