/* Makes each edge into a merging block turn what its source leaves into what its target expects. */
#include "machine/regalloc/state.h"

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

static void pass_live_values(struct allocation *alloc, const struct block_state *to, struct list exit,
                             struct register_set *busy) {
  uint32_t mark = next_mark(alloc, 1);
  for (uint32_t i = 0; i < to->entry.count; i++) {
    struct holding wanted = alloc->holdings.items[to->entry.first + i];
    struct live_value *value = &alloc->values[wanted.value];
    set_add(busy, wanted.reg, value->size);
    if (value->def == to->start) continue;
    value->mark = mark;
    if (value->reg != wanted.reg) add_move(alloc, value, wanted.reg, value->reg);
    if (!value->reg || value->is_saved || !wanted.is_saved) continue;
    value->is_read = true;
    emit_save(alloc, value, value->reg);
  }
  for (uint32_t i = 0; i < exit.count; i++) {
    struct holding held = alloc->holdings.items[exit.first + i];
    struct live_value *value = &alloc->values[held.value];
    if (!held.is_saved && value->mark != mark && is_live_in(value, to)) emit_save(alloc, value, held.reg);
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

static void resolve_edge(struct allocation *alloc, block_id id, struct incoming incoming) {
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
  alloc->position = alloc->block_end = from->end;
  alloc->frequency = incoming_frequency(alloc, incoming);
  uint32_t first_edit = alloc->edits.count;

  for (uint32_t i = 0; i < from->exit.count; i++) {
    struct holding held = alloc->holdings.items[from->exit.first + i];
    struct live_value *value = &alloc->values[held.value];
    occupy(alloc, value, held.reg, held.is_saved);
    if (unlikely(value->flags & VALUE_RESIDENT) && value->def == from->end) emit_store(alloc, value, held.reg);
  }
  struct register_set busy = {0};
  pass_live_values(alloc, to, from->exit, &busy);
  pass_parameters(alloc, code_block(alloc, id), incoming.edge);
  if (alloc->moves.count) emit_moves(alloc, &busy);
  for (uint32_t i = 0; i < from->exit.count; i++)
    alloc->values[alloc->holdings.items[from->exit.first + i].value].reg = NO_REGISTER;
  memset(alloc->occupied.words, 0, sizeof alloc->occupied.words);
  if (needs_block && alloc->edits.count > first_edit) split_edge(alloc, incoming);
}

/* Whether the edge needs nothing, as most do. alloc->agreements holds what the block expects. */
static bool agrees(struct allocation *alloc, block_id id, struct incoming incoming) {
  const struct block_state *to = &alloc->blocks[id];
  struct list exit = alloc->blocks[incoming.from].exit;
  const struct machine_block *block = code_block(alloc, id);
  if (exit.first == to->entry.first && exit.count == to->entry.count && !block->params.count) return true;
  const struct holding *holdings = alloc->holdings.items + exit.first;
  uint32_t missing = to->entry.count;
  for (uint32_t i = 0; i < exit.count; i++) {
    const struct agreement *wanted = &alloc->agreements[holdings[i].reg];
    const struct live_value *value = &alloc->values[holdings[i].value];
    if (wanted->value == holdings[i].value && wanted->is_saved <= holdings[i].is_saved)
      missing--;
    else if (!holdings[i].is_saved && (is_live_in(value, to) || value->flags & VALUE_RESIDENT))
      return false;
  }
  for (uint32_t i = 0; i < block->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, block, i), *argument = edge_value(alloc, incoming.edge, i);
    if (!parameter) continue;
    if (!argument || !parameter->def_reg ||
        held_in(holdings, exit.count, value_id(alloc, argument)) != parameter->def_reg)
      return false;
    argument->is_read = true;
    missing--;
  }
  return !missing;
}

static void resolve_block(struct allocation *alloc, block_id id) {
  const struct block_state *state = &alloc->blocks[id];
  const struct holding *entry = alloc->holdings.items + state->entry.first;
  for (uint32_t i = 0; i < state->entry.count; i++)
    if (alloc->values[entry[i].value].def != state->start)
      alloc->agreements[entry[i].reg] = (struct agreement){entry[i].value, 0, entry[i].is_saved};
  for (uint32_t i = 0; i < state->incoming.count; i++) {
    struct incoming incoming = alloc->incoming[state->incoming.first + i];
    if (!agrees(alloc, id, incoming)) resolve_edge(alloc, id, incoming);
  }
  for (uint32_t i = 0; i < state->entry.count; i++) alloc->agreements[entry[i].reg].value = 0;
}

void resolve_edges(struct allocation *alloc) {
  if (alloc->block_count == ENTRY_BLOCK + 1) return;
  for (uint32_t i = 0; i < alloc->unit_count; i++) alloc->agreements[i].value = 0;
  for (block_id id = ENTRY_BLOCK + 1; id < alloc->block_count; id++)
    if (alloc->blocks[id].merges) resolve_block(alloc, id);
}
