#include "dag/call.h"

node_id site_finish(struct site_builder *builder, unsigned op) {
  struct dag *dag = builder->dag;
  struct frame *frame = &dag->function->frame;
  uint32_t count = builder->inputs.count;
  array_reserve(dag->arena, &frame->sites, 1);
  struct site *site = &frame->sites.items[frame->sites.count++];
  *site = builder->site;
  site->inputs = builder->inputs.items;
  site->input_count = count;
  site->outputs = builder->outputs.items;
  site->output_count = builder->outputs.count;
  dag->site_inputs.count -= count;
  uint32_t first = dag_add_words(dag, array_end(&dag->site_inputs), count);
  return dag_make_exactly(dag, (struct node){(uint8_t)op, 0, TYPE_VOID, {first, count, frame->sites.count - 1}});
}

node_id dag_result(struct dag *dag, node_id site, uint32_t output) {
  dag_type type = node_site(dag, node_at(dag, site))->outputs[output].type;
  return dag_make_exactly(dag, (struct node){OP_RESULT, 0, type, {site, output}});
}

static struct abi_value runtime_value(const struct dag *dag, dag_type type, uint32_t index) {
  return (struct abi_value){
      .type = type, .align_log2 = (uint8_t)log2_ceil(type_bytes(dag, type)), .is_first = true, .index = index};
}

node_id dag_call_runtime(struct dag *dag, const char *name, dag_type result, const node_id *arguments, uint32_t count) {
  if (!dag->target->has_runtime_library)
    dag_fail(dag, FAILURE_UNSUPPORTED, "it needs the runtime function '%s', which the target lacks", name);
  struct abi_value *values = arena_raw(dag->arena, struct abi_value, count);
  for (uint32_t i = 0; i < count; i++) {
    values[i] = runtime_value(dag, node_type(dag, arguments[i]), i);
    values[i].value = arguments[i];
    values[i].extension = values[i].type <= TYPE_I32 ? EXTEND_SIGN : EXTEND_ANY;
  }
  struct abi_value returned = runtime_value(dag, result, 0);
  struct abi_call call = {
      .signature = {values, &returned, count, result != TYPE_VOID, .result_bytes = type_bytes(dag, result)},
      .callee = dag_symbol(dag, dag->target->pointer_type, fragment_format_name(dag->function->fragment, "%s", name)),
      .never_throws = true};
  dag->target->lower_call(dag, &call);
  return returned.value;
}
