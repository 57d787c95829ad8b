/* The calls that profilers ask for at a function's entry and exits. LLVM adds these in its back end, after inlining. */
#include "dag/lower/lowering.h"

void call_profiler(struct lowering *state, struct span name) {
  struct dag *dag = state->dag;
  if (dag->function->frame.is_naked) return;
  struct buffer text = {.arena = state->arena};
  span_take(&name, "\1"); /* which only asks that the name be left as it is */
  buffer_print(&text, "%.*s", SPAN_ARGUMENTS(name));
  node_id arguments[2] = {0};
  bool has_arguments = span_is(name, "__cyg_profile_func_enter") || span_is(name, "__cyg_profile_func_exit");
  if (has_arguments) {
    arguments[0] = dag_symbol(dag, dag->target->pointer_type, global_symbol(dag->function->global->index));
    arguments[1] = dag->target->lower_return_address(dag);
  }
  dag_call_runtime(dag, (const char *)text.data, TYPE_VOID, arguments, has_arguments ? 2 : 0);
  state->has_calls = true;
}
