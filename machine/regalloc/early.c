/* Finds the likely paths from the entry to a return that need no frame. Their blocks keep out of callee-saved
 * registers, so that layout can move the prologue past them. */
#include "machine/regalloc/state.h"

/* The share of runs that must leave early to pay for the copies on the other paths. */
#define EARLY_SHARE 0.2F

static bool is_bare(const struct allocation *alloc, block_id id) {
  const struct machine_block *block = code_block(alloc, id);
  uint32_t call = alloc->blocks[id].first_call;
  bool is_tail_call = call == alloc->blocks[id].end && !block->edge_count;
  return !block->loop && (call == NO_POSITION || is_tail_call);
}

static bool returns(const struct allocation *alloc, const struct machine_block *block) {
  return opcode_info(alloc->target, alloc->code->instructions.items[block->end - 1].opcode)->properties & OPCODE_RETURN;
}

void find_early_blocks(struct allocation *alloc) {
  if (!alloc->has_calls || !is_bare(alloc, ENTRY_BLOCK) || !frame_may_wait(alloc->code)) return;
  /* By block: the chance of reaching a return from it through bare blocks. */
  float *chances = arena_new(alloc->arena, float, alloc->block_count);
  for (block_id id = alloc->block_count - 1; id >= ENTRY_BLOCK; id--) {
    const struct machine_block *block = code_block(alloc, id);
    if (!is_bare(alloc, id)) continue;
    if (returns(alloc, block)) chances[id] = 1;
    for (uint32_t i = 0; i < block->edge_count; i++) {
      const struct machine_edge *edge = &alloc->code->edges.items[block->first_edge + i];
      chances[id] += chances[edge->to] * (float)edge->probability / CERTAIN;
    }
  }
  for (block_id id = ENTRY_BLOCK; id < alloc->block_count; id++) {
    struct block_state *state = &alloc->blocks[id];
    state->is_early = chances[id] >= EARLY_SHARE;
    for (uint32_t i = 0; state->is_early && i < state->incoming.count; i++)
      state->is_early = alloc->blocks[alloc->incoming[state->incoming.first + i].from].is_early;
  }
}
