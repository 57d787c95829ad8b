/* The walk over a body's blocks. */
#include "dag/add.h"
#include "dag/lower/lowering.h"

/* The parameters are the leaves of the phis, then for a shared landing pad the exception and its selector. */
static void enter_block(struct lowering *state, block_id id) {
  const struct ir_block *block = state->block;
  const struct ir_instruction *phis = &state->body.instructions[block->first];
  uint32_t latest = state->body.blocks[block->predecessors[block->predecessor_count - 1].block].position;
  if (latest >= block->position) state->loops_end = max_u32(state->loops_end, latest + 1);
  state->has_stored = false;
  state->param_types.count = 0;
  if (block->phi_count && phis_are_params(block)) add_param_types(state);
  if (unlikely(phis[block->phi_count].opcode == IR_LANDINGPAD) && is_shared_pad(block)) {
    array_push(state->arena, &state->param_types, state->dag->target->pointer_type);
    array_push(state->arena, &state->param_types, TYPE_I32);
  }
  /* A wave's order needs the immediate dominator, and an irreducible graph finds its own. */
  struct dag *dag = state->dag;
  block_id dominator = dag->target->has_lanes || dag->is_irreducible ? 0 : state->branches[block->dominator];
  if (likely(dominator))
    dag_start_block_below(dag, id, dominator, state->param_types.items, state->param_types.count);
  else
    dag_start_block(dag, id, state->param_types.items, state->param_types.count);
  if (block->phi_count) (phis_are_params(block) ? bind_phis_to_params : bind_phis_to_operands)(state);
  if (unlikely(block->address_taken)) place_label(state);
}

/* The block's only successor, or the one that its invoke returns to, if it can go on in the current block of the graph.
 * Without optimization a jump stays, as a debugger may want to stop at it. */
static const struct ir_block *continuation(const struct lowering *state, const struct ir_instruction *terminator) {
  bool is_jump = terminator->opcode == IR_BR && !terminator->operand_count && state->dag->function->level;
  if (!is_jump && terminator->opcode != IR_INVOKE) return NULL;
  const struct ir_block *next = successor_block(state, 0);
  return next->predecessor_count == 1 && !next->address_taken ? next : NULL;
}

/* Returns its continuation, or NULL once the graph's block has ended. */
static const struct ir_block *lower_block(struct lowering *state) {
  const struct ir_block *block = state->block;
  const struct ir_instruction *instruction = &state->body.instructions[block->first + block->phi_count];
  state->arguments.count = 0;
  state->has_left = false;
  if (state->body.debug_record_count) seek_debug_records(state, block->first);
  struct dag *dag = state->dag;
  uint32_t *values = state->values;
  for (uint32_t i = block->first + block->phi_count, last = block->end - 1;; i++, instruction++) {
    if (unlikely(i >= state->next_recorded_instruction)) lower_debug_records(state, i);
    dag->location = instruction->location;
    if (i == last) break;
    values[i] = lower_instruction(state, instruction);
    if (unlikely(state->has_left)) return NULL;
  }
  if (instruction->opcode == IR_INVOKE) lower_invoke(state, instruction);
  const struct ir_block *next = continuation(state, instruction);
  if (next) return next;
  block_id last = dag->current;
  lower_terminator(state, instruction);
  state->branches[block - state->body.blocks] = last & mask_if((instruction->opcode == IR_BR) & (dag->current == last));
  return NULL;
}

static void lower_blocks(struct lowering *state) {
  for (const struct ir_block *next; (next = lower_block(state));) {
    state->block = next;
    bind_phis_to_operands(state);
  }
  if (state->landings.count) lower_landings(state);
}

void dag_lower(struct dag *dag, const struct ir_body *body) {
  struct arena *arena = dag->arena;
  dag->is_irreducible = body->is_irreducible;
  /* A GPU's graph is copied in any case. */
  dag->splits_early = !dag->function->level && !dag->target->has_lanes;
  dag->function->has_locations = body->location_count != 0;
  dag_init(dag, body->instruction_count + body->constant_count, body->edge_count, dag->function->has_locations);
  array_expect(arena, &dag->function->frame.sites, body->instruction_count / 8 + 4);

  struct lowering state = {.dag = dag, .arena = arena, .body = *body, .next_recorded_instruction = UINT32_MAX};
  state.values = arena_new(arena->scratch, uint32_t, body->instruction_count);
  state.constants = arena_new(arena->scratch, node_id, body->constant_count);
  state.blocks = arena_new(arena->scratch, block_id, body->block_count);
  state.branches = arena_new(arena->scratch, block_id, body->block_count);
  state.blocks[0] = ENTRY_BLOCK;
  state.block = &body->blocks[0];

  lower_attributes(&state);
  lower_entry(&state);
  if (body->debug_record_count) note_argument_registers(&state);
  plan_labels(&state);
  if (dag->function->level) share_slots(&state);
  set_up_protector(&state);
  if (unlikely(state.entry_profiler.length)) call_profiler(&state, state.entry_profiler);
  lower_blocks(&state);
  for (uint32_t i = 1; i < body->reachable_count; i++) {
    /* The first edge into a block makes it, so one without any was a continuation, or cut off by a branch on a
     * constant. */
    block_id id = state.blocks[body->order[i]];
    if (!id || !block_at(dag, id)->incoming_count) continue;
    state.block = &body->blocks[body->order[i]];
    dag->location = 0;
    enter_block(&state, id);
    lower_blocks(&state);
  }
  if (dag->function->level) complete_debug_values(&state);
  finish_frame(&state);
  finish_labels(&state);
  dag_finish(dag);
}
