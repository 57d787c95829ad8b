/* Makes each edge into a merging block turn what its source leaves into what its target expects. */
#include "machine/regalloc/snapshot.h"

static void pass_parameters(struct allocation *alloc, const struct machine_block *to, uint32_t edge) {
  for (uint32_t i = 0; i < to->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, to, i), *argument = edge_value(alloc, edge, i);
    if (!parameter || !argument) continue;
    if (argument->flags & VALUE_REMAT && defining_instruction(alloc, argument)->opcode == M_UNDEF) continue;
    if (parameter->def_reg && parameter->def_reg == argument->reg) {
      argument->is_read |= !argument->is_saved;
    } else if (parameter->def_reg || argument->flags & VALUE_REMAT ||
               web_leader(alloc, argument) != web_leader(alloc, parameter)) {
      array_push(
          alloc->arena, &alloc->moves,
          (struct move){value_id(alloc, argument), value_id(alloc, parameter), parameter->def_reg, argument->reg});
    } else if (argument->reg && !argument->is_saved) {
      emit_save(alloc, argument, argument->reg);
    }
  }
}

/* The units whose holders the edge brings as its target expects them. */
static uint64_t units_in_place(const struct allocation *alloc, const struct held_word *exit,
                               const struct held_word *entry) {
  uint64_t alike = exit->occupied & entry->occupied & (exit->saved | ~entry->saved);
  return same_holders(old_holders(alloc, exit), old_holders(alloc, entry), alike);
}

static void pass_live_values(struct allocation *alloc, const struct block_state *to, const struct held_word *exit,
                             const uint64_t *in_place) {
  const struct held_word *entry = snapshot_words(alloc, to->entry);
  uint32_t mark = next_mark(alloc, 1);
  for_each_held_word (i, alloc) {
    for_each_bit (bit, entry[i].occupied & ~in_place[i]) {
      struct live_value *value = first_unit_holder(alloc, &entry[i], bit);
      if (!value) continue;
      value->mark = mark;
      if (value->reg != i * 64 + bit) add_move(alloc, value, (register_id)(i * 64 + bit), value->reg);
      if (!value->reg || value->is_saved || !(entry[i].saved >> bit & 1)) continue;
      value->is_read = true;
      emit_save(alloc, value, value->reg);
    }
  }
  for_each_held_word (i, alloc) {
    for_each_bit (bit, exit[i].occupied & ~exit[i].saved & ~in_place[i]) {
      struct live_value *value = first_unit_holder(alloc, &exit[i], bit);
      if (value && value->mark != mark && is_live_in(value, to)) emit_save(alloc, value, value->reg);
    }
  }
}

/* The new block gets its jump when the code is rewritten. */
static void split_edge(struct allocation *alloc, struct incoming incoming) {
  struct machine_code *code = alloc->code;
  struct machine_edge edge = code->edges.items[incoming.edge];
  const struct machine_block *from = code_block(alloc, incoming.from), *to = code_block(alloc, edge.to);
  const struct machine_block *outer = from->loop_depth < to->loop_depth ? from : to;
  ensure(alloc->arena->failure, !to->label);
  struct machine_block middle = {.first_edge = code->edges.count,
                                 .edge_count = 1,
                                 .dominator = incoming.from,
                                 .loop = outer->loop,
                                 .loop_depth = outer->loop_depth,
                                 .frequency = alloc->frequency,
                                 .is_cold = from->is_cold || to->is_cold,
                                 .splits_edge = true};
  code->edges.items[incoming.edge].to = code->blocks.count;
  edge.probability = CERTAIN;
  array_push(code->arena, &code->edges, edge);
  array_push(code->arena, &code->blocks, middle);
}

static void resolve_edge(struct allocation *alloc, block_id id, struct incoming incoming, const uint64_t *in_place) {
  const struct block_state *from = &alloc->blocks[incoming.from], *to = &alloc->blocks[id];
  const struct machine_block *source = code_block(alloc, incoming.from);
  bool needs_block = false;
  if (to->incoming.count == 1) {
    begin_edits(alloc, to->start + 1, PHASE_ARRIVAL);
  } else if (alloc->code->instructions.items[source->end - 1].opcode == M_JUMP) {
    begin_edits(alloc, from->end, PHASE_OPERANDS);
  } else {
    begin_edits(alloc, alloc->position_count + (alloc->code->blocks.count - alloc->block_count), PHASE_OPERANDS);
    needs_block = true;
  }
  alloc->block = incoming.from;
  alloc->position = alloc->block_end = from->end;
  alloc->frequency = incoming_frequency(alloc, incoming);
  uint32_t first_edit = alloc->edits.count;

  const struct held_word *exit = snapshot_words(alloc, alloc->arrivals[incoming.edge]);
  restore_registers(alloc, exit);
  if (!to->is_agreed) pass_live_values(alloc, to, exit, in_place);
  pass_parameters(alloc, code_block(alloc, id), incoming.edge);
  if (alloc->moves.count) emit_moves(alloc, NULL);
  if (needs_block && alloc->edits.count > first_edit) split_edge(alloc, incoming);
}

/* Fills `in_place`, and tells whether the other units matter to nobody. */
static bool live_values_agree(const struct allocation *alloc, const struct block_state *to, uint32_t edge,
                              uint64_t *in_place) {
  const struct held_word *exit = snapshot_words(alloc, alloc->arrivals[edge]);
  const struct held_word *entry = snapshot_words(alloc, to->entry);
  uint64_t missing = 0;
  for_each_held_word (i, alloc) {
    in_place[i] = units_in_place(alloc, &exit[i], &entry[i]);
    missing |= entry[i].occupied & ~in_place[i];
  }
  if (missing) return false;
  for_each_held_word (i, alloc) {
    for_each_bit (bit, exit[i].occupied & ~exit[i].saved & ~in_place[i]) {
      const struct live_value *value = first_unit_holder(alloc, &exit[i], bit);
      if (value && is_live_in(value, to)) return false;
    }
  }
  return true;
}

static bool arguments_agree(struct allocation *alloc, const struct machine_block *to, uint32_t edge) {
  for (uint32_t i = 0; i < to->params.count; i++) {
    const struct live_value *parameter = block_parameter(alloc, to, i);
    if (!parameter) continue;
    if (!parameter->def_reg || argument_registers(alloc, edge)[i] != parameter->def_reg) return false;
    edge_value(alloc, edge, i)->is_read = true;
  }
  return true;
}

static void resolve_block(struct allocation *alloc, block_id id) {
  const struct block_state *state = &alloc->blocks[id];
  for (uint32_t i = 0; i < state->incoming.count; i++) {
    struct incoming incoming = alloc->incoming[state->incoming.first + i];
    uint64_t in_place[WORD_LIMIT];
    if (!(state->is_agreed || live_values_agree(alloc, state, incoming.edge, in_place)) ||
        !arguments_agree(alloc, code_block(alloc, id), incoming.edge))
      resolve_edge(alloc, id, incoming, in_place);
  }
}

void resolve_edges(struct allocation *alloc) {
  array_for_each (id, &alloc->unsettled) resolve_block(alloc, *id);
}
