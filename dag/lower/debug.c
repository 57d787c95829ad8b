/* Debug records. They only name nodes that exist anyway, so they never change the code. */
#include "dag/lower/lowering.h"

/* Larger aggregates may be updated in place. */
enum { MAX_DESCRIBED_LEAVES = 8 };

static void set_next_record(struct lowering *state, uint32_t record) {
  const struct ir_body *body = &state->body;
  state->next_record = record;
  state->next_recorded_instruction =
      record < body->debug_record_count ? body->debug_records[record].instruction : UINT32_MAX;
}

void seek_debug_records(struct lowering *state, uint32_t instruction) {
  /* Most blocks follow the one that was lowered before. */
  if (state->next_record && state->body.debug_records[state->next_record - 1].instruction < instruction &&
      state->next_recorded_instruction >= instruction)
    return;
  uint32_t low = 0, high = state->body.debug_record_count;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (state->body.debug_records[middle].instruction < instruction)
      low = middle + 1;
    else
      high = middle;
  }
  set_next_record(state, low);
}

static void add_debug_value(struct lowering *state, uint32_t record, node_id value, uint64_t offset) {
  struct dag *dag = state->dag;
  if (value && !dag_dominates(dag, dag->homes[value], dag->current) && !dag->is_irreducible) value = 0;
  array_push(state->arena, &dag->debug_values,
             (struct debug_value){dag->node_count, value, record, (uint32_t)(8 * offset), 0});
}

static void lower_debug_record(struct lowering *state, uint32_t record) {
  ir_value value = state->body.debug_records[record].value;
  uint32_t lowered = ir_is_constant(value) ? 0 : state->values[value];
  const struct ir_type *type = lowered ? state->body.instructions[value].type : NULL;
  if (!type || !ir_is_aggregate(type) || !type->leaves || type->leaves > MAX_DESCRIBED_LEAVES) {
    add_debug_value(state, record, type && !ir_is_aggregate(type) ? lowered : 0, 0);
    return;
  }
  const struct leaf *layout = type_leaves(state, type);
  const node_id *leaves = leaves_of(state, value);
  for (uint32_t i = 0; i < leaf_count(type); i++) add_debug_value(state, record, leaves[i], layout[i].offset);
}

void lower_debug_records(struct lowering *state, uint32_t instruction) {
  for (; state->next_recorded_instruction <= instruction; set_next_record(state, state->next_record + 1))
    lower_debug_record(state, state->next_record);
}

/* The optimizer may move an instruction past the record that names it. The variable then has no place until that. */
void complete_debug_values(struct lowering *state) {
  struct dag *dag = state->dag;
  array_for_each (debug, &dag->debug_values) {
    const struct ir_debug_record *record = &state->body.debug_records[debug->record];
    if (debug->value || ir_is_constant(record->value) || record->value < record->instruction) continue;
    node_id id = ir_is_aggregate(state->body.instructions[record->value].type) ? 0 : state->values[record->value];
    if (id >= debug->position && block_at(dag, dag->homes[id])->first <= debug->position &&
        !op_is(dag, node_op(dag, id), OP_LEAF))
      debug->value = id;
  }
}

void note_argument_registers(struct lowering *state) {
  struct dag *dag = state->dag;
  register_id *registers = arena_new(state->arena, register_id, state->body.argument_count);
  for (uint32_t i = 0; i < state->body.argument_count; i++) {
    const struct ir_type *type = state->body.instructions[i].type;
    node_id id = type->kind == IR_TYPE_INTEGER || type->kind == IR_TYPE_POINTER ? state->values[i] : 0;
    while (id && debug_stand_in(dag, id)) id = debug_stand_in(dag, id);
    const struct node *result = node_at(dag, id);
    if (id && result->op == OP_RESULT && node_op(dag, result->in[0]) == OP_ENTRY)
      registers[i] = node_site(dag, node_at(dag, result->in[0]))->outputs[result->in[1]].reg;
  }
  dag->function->argument_registers = registers;
}
