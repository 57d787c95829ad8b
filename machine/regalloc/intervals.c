/* What stands for liveness at -O0. A value that leaves its block counts as live from its definition to its last use.
 * It may lose its register at any time, and is stored at its definition if it ever has to be loaded. */
#include "machine/regalloc/state.h"

/* The blocks from the target of an edge back to the last source of one. */
struct cycle {
  uint32_t start; /* a position */
  block_id last;
};

void find_cycles(struct allocation *alloc) {
  ARRAY(struct cycle) open = {0};
  for (block_id id = ENTRY_BLOCK; id < alloc->block_count; id++) {
    struct block_state *state = &alloc->blocks[id];
    while (open.count && array_last(&open).last < id) open.count--;
    if (state->has_edge_back) {
      block_id last = alloc->incoming[state->incoming.first + state->incoming.count - 1].from;
      array_push(alloc->arena, &open, (struct cycle){state->start, last});
    }
    state->cycle_start = open.count ? array_last(&open).start : 0;
  }
}

static void place_parameter(struct allocation *alloc, struct live_value *parameter, register_id reg) {
  parameter->def_reg = reg;
  open_register(alloc, reg, parameter->size);
  occupy(alloc, parameter, reg, false);
}

/* Lets the values of the next turn be born where the parameters are. */
static void hint_arguments(struct allocation *alloc, const struct machine_block *block, uint32_t edge) {
  for (uint32_t i = 0; i < block->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, block, i), *argument = edge_value(alloc, edge, i);
    if (parameter && argument && !argument->hint) argument->hint = parameter->def_reg;
  }
}

void place_parameters(struct allocation *alloc, uint32_t forward_edges) {
  const struct machine_block *block = code_block(alloc, alloc->block);
  const struct block_state *state = &alloc->blocks[alloc->block];
  const struct incoming *incoming = alloc->incoming + state->incoming.first;
  /* The last edge is the likeliest to fall through. */
  for (uint32_t i = 0; forward_edges && i < block->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, block, i);
    register_id reg = argument_registers(alloc, incoming[forward_edges - 1].edge)[i];
    if (parameter && reg && !set_meets(&alloc->occupied, reg, parameter->size) && may_hold(alloc, parameter, reg))
      place_parameter(alloc, parameter, reg);
  }
  for (uint32_t i = 0; i < block->params.count; i++) {
    struct live_value *parameter = block_parameter(alloc, block, i);
    register_id reg = parameter && !parameter->reg ? choose_free(alloc, parameter, NO_REGISTER, NULL) : NO_REGISTER;
    if (reg) place_parameter(alloc, parameter, reg);
  }
  if (state->has_edge_back) hint_arguments(alloc, block, incoming[state->incoming.count - 1].edge);
}
