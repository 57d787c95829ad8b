/* Blocks whose address is taken, and indirect branches.
 *
 * An indirect jump leads to blocks that nothing else does, so each destination gets a labelled block in front of it.
 * That cannot serve two indirect branches, and sending both through one dispatch block would break dominance. In a
 * function with several, the labels are consecutive bytes of data, and each branch is a switch on the address. */
#include "dag/lower/switch.h"

static symbol_ref block_label(const struct lowering *state, uint32_t block) {
  return fragment_block_address(state->dag->fragment, state->dag->function->index, block);
}

static uint32_t count_indirect_branches(const struct ir_body *body) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < body->reachable_count; i++)
    count += ir_terminator(body, &body->blocks[body->order[i]])->opcode == IR_INDIRECTBR;
  return count;
}

void plan_labels(struct lowering *state) {
  const struct ir_body *body = &state->body;
  uint32_t first = 0;
  while (first < body->block_count && !body->blocks[first].address_taken) first++;
  if (likely(first == body->block_count)) return;
  state->is_label_placed = arena_new(state->arena, bool, body->block_count);
  if (count_indirect_branches(body) < 2) return;
  struct fragment *fragment = state->dag->fragment;

  struct piece *piece = fragment_piece(fragment, standard_section(SECTION_READ_ONLY), 1);
  state->label_numbers = arena_new(state->arena, uint32_t, body->block_count);
  state->first_label = block_label(state, first);
  for (uint32_t i = first; i < body->block_count; i++) {
    if (!body->blocks[i].address_taken) continue;
    state->label_numbers[i] = (uint32_t)piece->bytes.length;
    state->is_label_placed[i] = true;
    fragment_define(fragment, block_label(state, i), piece, piece->bytes.length, 0);
    buffer_byte(&piece->bytes, 0);
  }
}

void lower_indirect_branch(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  node_id address = operand_of(state, instruction, 0);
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
    block_at(dag, doors[i])->label = has_label ? block_label(state, block) : fragment_label(dag->fragment);
    if (has_label) state->is_label_placed[block] = true;
    start_block(state, doors[i]);
    jump_to(state, exits[i]);
  }
}

/* Nothing may jump to the remaining labels, so that of a block without code can be any address. */
void finish_labels(struct lowering *state) {
  struct dag *dag = state->dag;
  for (uint32_t i = 0; state->is_label_placed && i < state->body.block_count; i++) {
    if (!state->body.blocks[i].address_taken || state->is_label_placed[i]) continue;
    if (state->blocks[i] && block_at(dag, state->blocks[i])->first)
      block_at(dag, state->blocks[i])->label = block_label(state, i);
    else
      fragment_add_definition(dag->fragment, (struct symbol_definition){.symbol = block_label(state, i),
                                                                        .place = PLACE_ALIAS,
                                                                        .base = global_symbol(dag->function->index)});
  }
}
