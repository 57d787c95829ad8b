/* Joins blocks into chains along the edges where falling through saves the most (Pettis and Hansen). A loop that
 * jumps back to its test is rotated by that alone: the jump is its most valuable edge. */
#include "machine/layout.h"

#include "base/sort.h"
#include "machine/layout/steps.h"

/* What a taken branch costs beyond its instruction. */
#define TAKEN_COST 0.25F

struct chain_link {
  block_id next, previous; /* in its chain */
  block_id other_end;      /* of a chain's first or last block */
  block_id shortcut;       /* where its edges may lead instead; 0 until known */
  bool is_reached;         /* until it is placed */
};

struct layout {
  struct machine_code *code;
  struct chain_link *places;
  index_array reached;
};

static bool is_empty(const struct machine_code *code, block_id id) {
  const struct machine_block *block = &code->blocks.items[id];
  return block->end - block->first == 1 && code->instructions.items[block->first].opcode == M_JUMP && !block->label &&
         !block->opens_frame;
}

static block_id skip_empty_blocks(struct layout *layout, block_id start) {
  block_id end = start;
  /* Marking the way ends the search on a cycle of empty blocks. */
  for (; !layout->places[end].shortcut && is_empty(layout->code, end); end = jump_target(layout->code, end))
    layout->places[end].shortcut = end;
  block_id target = layout->places[end].shortcut ? layout->places[end].shortcut : end;
  for (block_id id = start; id != end; id = jump_target(layout->code, id)) layout->places[id].shortcut = target;
  return target;
}

static void reach(struct layout *layout, block_id id) {
  if (layout->places[id].is_reached) return;
  layout->places[id].is_reached = true;
  layout->places[id].other_end = id;
  layout->reached.items[layout->reached.count++] = id;
}

static void thread_edges(struct layout *layout) {
  struct machine_code *code = layout->code;
  array_reserve(code->arena->scratch, &layout->reached, code->blocks.count);
  reach(layout, ENTRY_BLOCK);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++)
    if (code->blocks.items[id].label) reach(layout, id);
  for (uint32_t i = 0; i < layout->reached.count; i++) {
    const struct machine_block *block = &code->blocks.items[layout->reached.items[i]];
    uint32_t movable = exit_of(code, block) == EXIT_SITE ? 0 : block->edge_count;
    for (uint32_t j = 0; j < block->edge_count; j++) {
      struct machine_edge *edge = &code->edges.items[block->first_edge + j];
      if (j < movable) edge->to = skip_empty_blocks(layout, edge->to);
      reach(layout, edge->to);
    }
  }
}

/* For each run of the block. A branch needs no jump as long as either edge falls through. */
static float fall_through_gain(const struct machine_code *code, block_id id, uint32_t index) {
  const struct machine_block *block = &code->blocks.items[id];
  const struct machine_edge *edges = &code->edges.items[block->first_edge];
  enum exit_kind kind = exit_of(code, block);
  if (kind != EXIT_BRANCH) return kind != EXIT_OTHER && index == 0 ? 1 + TAKEN_COST : 0;
  float share = (float)edges[index].probability / CERTAIN, rarer = share < 0.5F ? share : 1 - share;
  bool closes_loop = edges[index].to <= id && code->blocks.items[edges[index].to].loop == edges[index].to;
  return closes_loop ? rarer * 0.5F : rarer + share * TAKEN_COST + 1e-6F;
}

static void form_chains(struct layout *layout) {
  const struct machine_code *code = layout->code;
  struct keyed *links = arena_raw(code->arena->scratch, struct keyed, 2 * (size_t)layout->reached.count);
  uint32_t count = 0;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    for (uint32_t i = 0; layout->places[id].is_reached && i < min_u32(block->edge_count, 2); i++) {
      block_id to = code->edges.items[block->first_edge + i].to;
      float gain = fall_through_gain(code, id, i);
      if (gain == 0 || to == ENTRY_BLOCK) continue;
      /* Cold code stays out of the way, unless nothing hot is there to take the place. */
      if (block->is_cold != code->blocks.items[to].is_cold && (block->is_cold || block->edge_count > 1)) continue;
      links[count++] = (struct keyed){heaviest_first(gain * block->frequency), id * 2 + i};
    }
  }
  sort_keyed(code->arena->scratch, links, count);

  struct chain_link *places = layout->places;
  for (uint32_t i = 0; i < count; i++) {
    block_id from = links[i].value / 2;
    block_id to = code->edges.items[code->blocks.items[from].first_edge + links[i].value % 2].to;
    if (places[from].next || places[to].previous || places[from].other_end == to) continue;
    block_id head = places[from].other_end, tail = places[to].other_end;
    places[from].next = to;
    places[to].previous = from;
    places[head].other_end = tail;
    places[tail].other_end = head;
  }
}

static void place_chain(struct layout *layout, block_id id) {
  struct chain_link *places = layout->places;
  index_array *order = &layout->code->order;
  if (!places[id].is_reached) return;
  while (places[id].previous) id = places[id].previous;
  for (; id; id = places[id].next) {
    places[id].is_reached = false;
    order->items[order->count++] = id;
  }
}

/* Chains keep the order of their earliest blocks, which keeps loops together; cold ones go last. */
static void order_chains(struct layout *layout) {
  struct machine_code *code = layout->code;
  const struct machine_block *blocks = code->blocks.items;
  array_reserve(code->arena, &code->order, layout->reached.count);
  place_chain(layout, ENTRY_BLOCK);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    if (blocks[id].is_cold) continue;
    place_chain(layout, id);
    for_each_edge (edge, &blocks[id]) {
      block_id to = code->edges.items[edge].to;
      if (blocks[to].splits_edge && !blocks[to].is_cold) place_chain(layout, to);
    }
  }
  for (block_id id = ENTRY_BLOCK; code->order.count < layout->reached.count; id++) place_chain(layout, id);
}

void lay_out_blocks(struct machine_code *code) {
  if (code->debug_values.count) track_debug_values(code);
  shrink_wrap(code);
  if (code->blocks.count == ENTRY_BLOCK + 1) {
    array_push(code->arena, &code->order, ENTRY_BLOCK);
    return;
  }
  struct layout layout = {code, .places = arena_new(code->arena->scratch, struct chain_link, code->blocks.count)};
  thread_edges(&layout);
  if (code->function->level) form_chains(&layout);
  order_chains(&layout);
  if (code->function->level) copy_tails(code);
}
