/* Invokes and landing pads, and the tables that the personality routine reads for them. */
#include "dag/lower/lowering.h"

uint32_t exception_type_id(struct lowering *state, const struct ir_constant *type) {
  struct exception_tables *tables = &state->dag->function->frame.exceptions;
  const struct ir_global *global = type ? constant_global(type) : NULL;
  if (!global && !(type && ir_constant_is_zero(type)))
    refuse(state, "the type of an exception must be a global or null");
  symbol_ref symbol = global ? global_symbol(global->index) : 0;
  uint32_t *id = number_map_at(state->arena, &state->type_ids, symbol);
  if (*id == MAP_ABSENT) {
    array_push(state->arena, &tables->types, symbol);
    *id = tables->types.count;
  }
  return *id;
}

/* A filter goes by the negated place of its list, counting from one. */
static int32_t filter_id(struct lowering *state, const struct ir_constant *types) {
  struct buffer *filters = &state->dag->function->frame.exceptions.filters;
  int32_t id = -1 - (int32_t)filters->length;
  if (types->kind == IR_CONSTANT_EXPRESSION) refuse(state, "an exception filter must be a list of types");
  for (uint64_t i = 0; i < types->type->count; i++) {
    struct ir_constant storage;
    buffer_uleb(filters, exception_type_id(state, ir_constant_member(types, i, &storage)));
    if (types->kind != IR_CONSTANT_AGGREGATE) break; /* all are the same */
  }
  buffer_byte(filters, 0);
  return id;
}

/* The action that tries `id` and then `next`. Pads share the common tails of their chains. */
static uint32_t chain_action(struct lowering *state, int32_t id, uint32_t next) {
  struct buffer *actions = &state->dag->function->frame.exceptions.actions;
  uint32_t *action = number_map_at(state->arena, &state->actions, (uint64_t)next << 32 | (uint32_t)id);
  if (*action == MAP_ABSENT) {
    *action = (uint32_t)actions->length + 1;
    buffer_sleb(actions, id);
    buffer_sleb(actions, next ? (int64_t)next - 1 - (int64_t)actions->length : 0);
  }
  return *action;
}

static uint32_t pad_action(struct lowering *state, const struct ir_block *block) {
  uint32_t index = block->first + block->phi_count;
  const struct ir_instruction *pad = &state->body.instructions[index];
  if (!pad->operand_count) return 0;
  uint32_t action = number_map_get(&state->pad_actions, index);
  if (action != MAP_ABSENT) return action;
  action = pad->flags & IR_CLEANUP ? chain_action(state, 0, 0) : 0;
  for (uint32_t i = pad->operand_count; i--;) {
    const struct ir_constant *clause = ir_value_constant(&state->body, pad->operands[i]);
    bool is_filter = clause->type->kind == IR_TYPE_ARRAY;
    action =
        chain_action(state, is_filter ? filter_id(state, clause) : (int32_t)exception_type_id(state, clause), action);
  }
  return *number_map_at(state->arena, &state->pad_actions, index) = action;
}

static void set_personality(struct lowering *state) {
  struct exception_tables *tables = &state->dag->function->frame.exceptions;
  if (tables->personality) return;
  const struct ir_constant *personality = state->body.function->personality;
  const struct ir_global *global = personality ? constant_global(personality) : NULL;
  if (!global) dag_fail(state->dag, FAILURE_INPUT, "'invoke' needs a personality function");
  tables->personality = global_symbol(global->index);
  tables->actions.arena = tables->filters.arena = state->arena;
}

/* Takes the exception and its selector from their registers, at the start of the block that an invoke unwinds to. */
static void catch_values(struct dag *dag, node_id values[2]) {
  const struct edge *edge = edge_at(dag, block_at(dag, dag->current)->first_incoming);
  node_id call = block_terminator(dag, edge->from);
  uint32_t outputs = node_site(dag, node_at(dag, call))->output_count;
  node_id exception = dag_result(dag, call, outputs - 2), selector = dag_result(dag, call, outputs - 1);
  values[0] = dag_resize(dag, exception, dag->target->pointer_type, EXTEND_ZERO);
  values[1] = dag_resize(dag, selector, TYPE_I32, EXTEND_SIGN);
}

void lower_landings(struct lowering *state) {
  struct dag *dag = state->dag;
  array_for_each (landing, &state->landings) {
    state->block = landing->invoker;
    state->arguments.count = 0;
    dag->location = ir_terminator(&state->body, landing->invoker)->location;
    start_block(state, landing->block);
    node_id caught[2];
    catch_values(dag, caught);
    struct exit exit = prepare_exit(state, 1);
    for (unsigned i = 0; i < COUNT_OF(caught); i++) array_push(state->arena, &state->arguments, caught[i]);
    exit.count += COUNT_OF(caught);
    jump_to(state, exit);
  }
  state->landings.count = 0;
}

void lower_invoke(struct lowering *state, const struct ir_instruction *instruction) {
  uint32_t *value = &state->values[instruction_index(state, instruction)];
  const struct ir_inline_asm *assembly = called_asm(state, instruction);
  if (assembly || instruction->call->intrinsic) {
    if (assembly && assembly->can_unwind) refuse(state, "inline assembly that unwinds is not supported");
    if (state->dag->is_irreducible && successor_block(state, 1)->predecessor_count > 1)
      refuse(state, "an invoke of an intrinsic or of assembly is not supported in irreducible control flow");
    *value = lower_call(state, instruction);
    return;
  }
  set_personality(state);
  struct abi_call call = {.action = pad_action(state, successor_block(state, 1))};
  call.normal = dag_new_block(state->dag);
  call.unwind = dag_new_block(state->dag);
  *value = emit_call(state, instruction, &call);
  block_at(state->dag, call.unwind)->is_cold = true;
  if (is_shared_pad(successor_block(state, 1)))
    array_push(state->arena, &state->landings, (struct landing){state->block, call.unwind});
  else
    state->blocks[state->block->successors[1].block] = call.unwind;
}

uint32_t lower_landing_pad(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  const struct ir_type *type = instruction->type;
  block_id id = state->blocks[state->block - state->body.blocks];
  node_id caught[2];
  if (is_shared_pad(state->block))
    for (uint32_t i = 0; i < COUNT_OF(caught); i++)
      caught[i] = block_param(dag, id, block_at(dag, id)->params.count - 2 + i);
  else
    catch_values(dag, caught);
  block_at(dag, id)->is_cold = true;
  uint32_t count = leaf_count(type);
  const struct leaf *layout = type_leaves(state, type);
  node_id *leaves = arena_raw(state->arena, node_id, count);
  for (uint32_t i = 0; i < count; i++) {
    if (i >= 2 || (layout[i].type->kind != IR_TYPE_POINTER && layout[i].type->kind != IR_TYPE_INTEGER))
      refuse(state, "a landingpad of type %s is not supported", ir_type_name(type).text);
    leaves[i] = dag_resize(dag, caught[i], lower_type(state, layout[i].type), EXTEND_SIGN);
  }
  return pack_leaves(state, type, leaves);
}
