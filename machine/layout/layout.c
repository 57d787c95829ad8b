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
  uint8_t exit;            /* enum exit_kind, once it is reached */
  bool is_reached;         /* until it is placed */
  bool may_split;          /* an edge of it may lead to a block of copies */
};

struct layout {
  struct machine_code *code;
  struct chain_link *places;
  block_id *reached;
  uint32_t reached_count;
  uint32_t *jumps; /* the positions in the order where a chain ends in a jump */
  uint32_t jump_count;
};

static inline bool is_empty(const struct machine_code *code, const struct machine_block *block) {
  return block->end - block->first == 1 && code->instructions.items[block->first].opcode == M_JUMP && !block->label &&
         !block->opens_frame;
}

static block_id skip_empty_blocks(struct layout *layout, block_id start) {
  block_id end = start;
  /* Marking the way ends the search on a cycle of empty blocks. */
  for (; !layout->places[end].shortcut; end = jump_target(layout->code, end)) layout->places[end].shortcut = end;
  block_id target = layout->places[end].shortcut;
  for (block_id id = start; id != end; id = jump_target(layout->code, id)) layout->places[id].shortcut = target;
  return target;
}

static inline void reach(struct layout *layout, block_id id) {
  layout->reached[layout->reached_count] = id;
  layout->reached_count += !layout->places[id].is_reached;
  layout->places[id].is_reached = true;
}

/* Each block starts as a chain of its own. */
static void start_places(struct layout *layout) {
  const struct machine_code *code = layout->code;
  const struct machine_block *block = &code->blocks.items[ENTRY_BLOCK];
  for (block_id id = ENTRY_BLOCK, count = code->blocks.count; id < count; id++, block++) {
    layout->places[id] =
        (struct chain_link){.other_end = id, .may_split = true, .shortcut = is_empty(code, block) ? 0 : id};
    if (unlikely(block->label || id == ENTRY_BLOCK)) reach(layout, id);
  }
}

static void thread_edges(struct layout *layout) {
  struct machine_code *code = layout->code;
  struct chain_link *places = layout->places;
  const struct machine_block *blocks = code->blocks.items;
  for (uint32_t i = 0; i < layout->reached_count; i++) {
    const struct machine_block *block = &blocks[layout->reached[i]];
    struct chain_link *place = &places[layout->reached[i]];
    enum exit_kind exit = exit_of(code, block);
    place->exit = (uint8_t)exit;
    place->may_split = false;
    if (!block->edge_count) continue;
    struct machine_edge *edge = &code->edges.items[block->first_edge], *end = edge + block->edge_count;
    do {
      block_id to = exit == EXIT_SITE ? edge->to : places[edge->to].shortcut;
      if (!to) to = skip_empty_blocks(layout, edge->to);
      edge->to = to;
      place->may_split |= blocks[to].splits_edge;
      reach(layout, to);
    } while (++edge < end);
  }
}

/* For each run of the block. A branch needs no jump as long as either edge falls through. */
static inline float branch_gain(const struct machine_code *code, block_id id, const struct machine_edge *edge) {
  float share = (float)edge->probability / CERTAIN, rarer = share < 0.5F ? share : 1 - share;
  bool closes_loop = edge->to <= id && code->blocks.items[edge->to].loop == edge->to;
  return closes_loop ? rarer * 0.5F : rarer + share * TAKEN_COST + 1e-6F;
}

/* Appends the edge to the candidates if it may fall through, and returns their new end. */
static inline struct keyed *offer_edge(const struct machine_code *code, struct keyed *link, block_id id,
                                       const struct machine_block *block, unsigned index, float gain) {
  block_id to = code->edges.items[block->first_edge + index].to;
  if (gain == 0 || to == ENTRY_BLOCK) return link;
  /* Cold code stays out of the way, unless nothing hot is there to take the place. */
  if (block->is_cold != code->blocks.items[to].is_cold && (block->is_cold || block->edge_count > 1)) return link;
  *link = (struct keyed){heaviest_first(gain * block->frequency), id * 2 + index};
  return link + 1;
}

static void form_chains(struct layout *layout) {
  const struct machine_code *code = layout->code;
  struct chain_link *places = layout->places;
  struct keyed *links = arena_raw(code->arena->scratch, struct keyed, 2 * (size_t)layout->reached_count), *end = links;
  const struct machine_block *block = &code->blocks.items[ENTRY_BLOCK];
  for (block_id id = ENTRY_BLOCK, count = code->blocks.count; id < count; id++, block++) {
    if (!places[id].is_reached || places[id].exit == EXIT_OTHER) continue;
    const struct machine_edge *edges = &code->edges.items[block->first_edge];
    if (places[id].exit == EXIT_BRANCH) {
      end = offer_edge(code, end, id, block, 0, branch_gain(code, id, &edges[0]));
      end = offer_edge(code, end, id, block, 1, branch_gain(code, id, &edges[1]));
    } else {
      end = offer_edge(code, end, id, block, 0, 1 + TAKEN_COST);
    }
  }
  sort_keyed(code->arena->scratch, links, (size_t)(end - links));

  for (const struct keyed *link = links; link < end; link++) {
    block_id from = link->value / 2;
    if (places[from].next) continue;
    block_id to = code->edges.items[code->blocks.items[from].first_edge + link->value % 2].to;
    if (places[to].previous || places[from].other_end == to) continue;
    block_id head = places[from].other_end, tail = places[to].other_end;
    places[from].next = to;
    places[to].previous = from;
    places[head].other_end = tail;
    places[tail].other_end = head;
  }
}

static inline void place_chain(struct layout *layout, block_id id) {
  struct chain_link *places = layout->places;
  if (!places[id].is_reached) return;
  while (places[id].previous) id = places[id].previous;
  index_array *order = &layout->code->order;
  block_id *placed = order->items + order->count;
  for (; id; id = places[id].next) {
    places[id].is_reached = false;
    *placed++ = id;
  }
  order->count = (uint32_t)(placed - order->items);
  if (places[placed[-1]].exit == EXIT_JUMP) layout->jumps[layout->jump_count++] = order->count - 1;
}

/* Chains keep the order of their earliest blocks, which keeps loops together; cold ones go last. */
static void order_chains(struct layout *layout) {
  struct machine_code *code = layout->code;
  const struct machine_block *blocks = code->blocks.items;
  array_reserve(code->arena, &code->order, layout->reached_count);
  layout->jumps = arena_raw(code->arena->scratch, uint32_t, layout->reached_count);
  place_chain(layout, ENTRY_BLOCK);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    if (blocks[id].is_cold) continue;
    place_chain(layout, id);
    if (!layout->places[id].may_split) continue;
    for_each_edge (edge, &blocks[id]) {
      block_id to = code->edges.items[edge].to;
      if (blocks[to].splits_edge && !blocks[to].is_cold) place_chain(layout, to);
    }
  }
  for (block_id id = ENTRY_BLOCK; code->order.count < layout->reached_count; id++) place_chain(layout, id);
}

/* For -O0: the blocks as they are, with an edge's copies after its origin, and cold ones last. */
static void keep_order(struct machine_code *code) {
  const struct machine_block *blocks = code->blocks.items;
  uint32_t count = code->blocks.count;
  block_id *followers = arena_new(code->arena->scratch, block_id, count);
  block_id *placed = code->order.items = arena_raw(code->arena, block_id, count), *cold = placed + count - 1;
  code->order.count = code->order.capacity = count - 1;
  for (block_id id = count - 1; id > ENTRY_BLOCK; id--) {
    if (likely(!(blocks[id].is_cold | blocks[id].splits_edge))) continue;
    block_id origin = blocks[id].dominator;
    if (!origin || blocks[id].is_cold || blocks[origin].is_cold || blocks[origin].splits_edge) {
      *--cold = id;
    } else {
      followers[id] = followers[origin];
      followers[origin] = id;
    }
  }
  for (block_id id = ENTRY_BLOCK; placed < cold; id++) {
    if (unlikely(blocks[id].is_cold | blocks[id].splits_edge) && id != ENTRY_BLOCK) continue;
    for (block_id next = id; next; next = followers[next]) *placed++ = next;
  }
}

void lay_out_blocks(struct machine_code *code) {
  if (code->debug_values.count) track_debug_values(code);
  shrink_wrap(code);
  if (code->blocks.count == ENTRY_BLOCK + 1) {
    array_push(code->arena, &code->order, ENTRY_BLOCK);
    return;
  }
  if (!code->function->level) {
    keep_order(code);
    return;
  }
  struct layout layout = {code, .places = arena_raw(code->arena->scratch, struct chain_link, code->blocks.count),
                          .reached = arena_raw(code->arena->scratch, block_id, code->blocks.count)};
  start_places(&layout);
  thread_edges(&layout);
  form_chains(&layout);
  order_chains(&layout);
  copy_tails(code, layout.jumps, layout.jump_count);
}
