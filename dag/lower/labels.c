/* Blocks whose address is taken, and indirect branches.
 *
 * An indirect jump leads to blocks that nothing else does, so each destination gets a labelled block in front of it.
 * That cannot serve two indirect branches, and sending both through one dispatch block would break dominance. In a
 * function with several, the labels are consecutive bytes of data, and each branch is a switch on the address. */
#include "dag/lower/switch.h"

enum { LABEL_AWAITS_BLOCK, LABEL_AWAITS_BRANCH, LABEL_PLACED };

static symbol_ref block_label(const struct lowering *state, uint32_t block) {
  return fragment_block_address(state->dag->function->fragment, state->dag->function->global->index, block);
}

/* Returns the number of indirect branches. */
static uint32_t mark_destinations(struct lowering *state) {
  const struct ir_body *body = &state->body;
  uint32_t count = 0;
  for (uint32_t i = 0; i < body->reachable_count; i++) {
    const struct ir_block *block = &body->blocks[body->order[i]];
    if (ir_terminator(body, block)->opcode != IR_INDIRECTBR) continue;
    for (uint32_t k = 0; k < block->successor_count; k++)
      state->labels[block->successors[k].block] = LABEL_AWAITS_BRANCH;
    count++;
  }
  return count;
}

void plan_labels(struct lowering *state) {
  const struct ir_body *body = &state->body;
  uint32_t first = 0;
  while (first < body->block_count && !body->blocks[first].address_taken) first++;
  if (likely(first == body->block_count)) return;
  state->labels = arena_new(state->arena, uint8_t, body->block_count);
  if (mark_destinations(state) < 2) return;
  struct fragment *fragment = state->dag->function->fragment;

  struct piece *piece = fragment_piece(fragment, standard_section(SECTION_READ_ONLY), 1);
  state->label_numbers = arena_new(state->arena, uint32_t, body->block_count);
  state->first_label = block_label(state, first);
  for (uint32_t i = first; i < body->block_count; i++) {
    if (!body->blocks[i].address_taken) continue;
    state->label_numbers[i] = (uint32_t)piece->bytes.length;
    state->labels[i] = LABEL_PLACED;
    fragment_define(fragment, block_label(state, i), piece, piece->bytes.length, 0);
    buffer_byte(&piece->bytes, 0);
  }
}

void lower_indirect_branch(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  node_id address = usual_address(state, operand_of(state, instruction, 0), "an indirect branch");
  struct exit *exits;
  uint32_t *numbers;
  uint32_t exit_count = number_exits(state, &exits, &numbers), count = 0, seen = 0;
  struct switch_case *cases = arena_raw(state->arena, struct switch_case, exit_count);
  for (uint32_t i = 0; i < state->block->successor_count; i++) {
    if (numbers[i] != seen) continue;
    uint32_t block = state->block->successors[i].block;
    /* No address leads to a destination without a label, but its edge stays, as a case that never occurs. */
    bool has_label = state->body.blocks[block].address_taken;
    int64_t number = !state->label_numbers ? (int64_t)block : has_label ? state->label_numbers[block] : -1 - (int64_t)i;
    cases[count++] = (struct switch_case){.value = number, .exit = seen++};
  }
  if (!count) {
    dag_op(dag, OP_UNREACHABLE, TYPE_VOID, 0, 0, 0);
    return;
  }
  if (state->label_numbers) {
    node_id first = dag_symbol(dag, node_type(dag, address), state->first_label);
    node_id number = dag_resize(dag, dag_binary(dag, OP_SUB, address, first), TYPE_I32, EXTEND_ZERO);
    lower_multiway(state, &(struct multiway){number, INT32_MIN, INT32_MAX, cases, count, exits, .exit_count = count});
    return;
  }
  block_id *doors = arena_raw(state->arena, block_id, count);
  for (uint32_t i = 0; i < count; i++) add_exit(state, exit_to(doors[i] = dag_new_block(dag)), 0);
  dag_op(dag, OP_INDIRECT_JUMP, TYPE_VOID, address, 0, 0);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t block = (uint32_t)cases[i].value;
    bool has_label = state->body.blocks[block].address_taken;
    block_at(dag, doors[i])->label = has_label ? block_label(state, block) : fragment_label(dag->function->fragment);
    if (has_label) state->labels[block] = LABEL_PLACED;
    start_block(state, doors[i]);
    jump_to(state, exits[i]);
  }
}

/* A labelled block must have one predecessor, even if nothing jumps to the label. */
void place_label(struct lowering *state) {
  uint32_t block = (uint32_t)(state->block - state->body.blocks);
  if (state->labels[block] != LABEL_AWAITS_BLOCK) return;
  state->labels[block] = LABEL_PLACED;
  block_id id = dag_new_block(state->dag);
  block_at(state->dag, id)->label = block_label(state, block);
  jump_to(state, exit_to(id));
  start_block(state, id);
}

/* Nothing may jump to the remaining labels, so they can have any address. */
void finish_labels(struct lowering *state) {
  struct symbol_definition alias = {.place = PLACE_ALIAS, .base = global_symbol(state->dag->function->global->index)};
  for (uint32_t i = 0; state->labels && i < state->body.block_count; i++) {
    if (!state->body.blocks[i].address_taken || state->labels[i] == LABEL_PLACED) continue;
    alias.symbol = block_label(state, i);
    fragment_add_definition(state->dag->function->fragment, alias);
  }
}
