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
  block_id shortcut;       /* where its edges may lead instead; at first 0 if it is empty */
  uint8_t exit;            /* enum exit_kind; a site is known once it is reached */
  bool is_reached;         /* until it is placed */
  bool is_cold;
  bool may_split; /* an edge of it may lead to a block of copies */
};

struct layout {
  struct machine_code *code;
  struct chain_link *places;
  block_id *reached;
  uint32_t reached_count;
  uint32_t *jumps; /* the positions in the order where a chain ends in a jump */
  uint32_t jump_count;
};

/* Blocks are short and of every kind, so the walks over them choose by masks where they can, and not by branches. Block
 * 0 takes the stores that are not wanted. */
static inline uint32_t only_if(bool condition, uint32_t value) { return value & -(uint32_t)condition; }

static void skip_empty_blocks(struct layout *layout, block_id start) {
  block_id end = start;
  /* Marking the way ends the search on a cycle of empty blocks. */
  for (; !layout->places[end].shortcut; end = jump_target(layout->code, end)) layout->places[end].shortcut = end;
  block_id target = layout->places[end].shortcut;
  for (block_id id = start; id != end; id = jump_target(layout->code, id)) layout->places[id].shortcut = target;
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
  struct chain_link *places = layout->places;
  block_id *empty = arena_raw(code->arena->scratch, block_id, code->blocks.count), *end = empty;
  places[0] = (struct chain_link){0};
  for (block_id id = ENTRY_BLOCK, count = code->blocks.count; id < count; id++, block++) {
    bool jumps = code->instructions.items[block->end - 1].opcode == M_JUMP;
    bool is_empty = jumps & !((block->end - block->first - 1) | block->label | block->opens_frame);
    bool branches = (block->edge_count == 2) & !block->table.count;
    places[id] =
        (struct chain_link){.other_end = id,
                            .shortcut = only_if(!is_empty, id),
                            .exit = (uint8_t)only_if(!jumps, EXIT_OTHER - only_if(branches, EXIT_OTHER - EXIT_BRANCH)),
                            .is_cold = block->is_cold,
                            .may_split = true};
    *end = id;
    end += is_empty;
    if (unlikely(block->label || id == ENTRY_BLOCK)) reach(layout, id);
  }
  for (; empty < end; empty++) {
    block_id target = places[jump_target(code, *empty)].shortcut;
    if (likely(target))
      places[*empty].shortcut = target;
    else
      skip_empty_blocks(layout, *empty);
  }
}

/* Returns whether it then leads to a block of copies. */
static inline bool thread_edge(struct layout *layout, struct machine_edge *edge, bool may_skip) {
  block_id to = edge->to ^= only_if(may_skip, edge->to ^ layout->places[edge->to].shortcut);
  reach(layout, to);
  return layout->code->blocks.items[to].splits_edge;
}

static void thread_edges(struct layout *layout) {
  const struct machine_code *code = layout->code;
  for (uint32_t i = 0; i < layout->reached_count; i++) {
    const struct machine_block *block = &code->blocks.items[layout->reached[i]];
    struct chain_link *place = &layout->places[layout->reached[i]];
    uint32_t count = block->edge_count;
    place->may_split = false;
    if (!count) continue;
    struct machine_edge *edges = &code->edges.items[block->first_edge];
    bool is_site = ends_in_site(code, block);
    place->exit ^= only_if(is_site, place->exit ^ EXIT_SITE);
    bool may_split = thread_edge(layout, &edges[0], !is_site);
    may_split |= thread_edge(layout, &edges[count - 1], !is_site);
    for (uint32_t index = 1; unlikely(index < count - 1); index++)
      may_split |= thread_edge(layout, &edges[index], !is_site);
    place->may_split = may_split;
  }
}

/* For each run of the block. A branch needs no jump as long as either edge falls through. */
static inline float branch_gain(const struct machine_code *code, block_id id, const struct machine_edge *edge) {
  float share = (float)edge->probability / CERTAIN, rest = 1 - share, rarer = share < rest ? share : rest;
  bool closes_loop = (edge->to <= id) & (code->blocks.items[edge->to].loop == edge->to);
  const float gains[] = {rarer + share * TAKEN_COST + 1e-6F, rarer * 0.5F};
  return gains[closes_loop];
}

/* Appends the edge to the candidates if it may fall through, and returns their new end. */
static inline struct keyed *offer_edge(const struct layout *layout, struct keyed *link, block_id id, unsigned index,
                                       float gain) {
  const struct machine_block *block = &layout->code->blocks.items[id];
  block_id to = layout->code->edges.items[block->first_edge + index].to;
  /* Cold code stays out of the way, unless nothing hot is there to take the place. */
  bool crosses = (block->is_cold != layout->places[to].is_cold) & (block->is_cold | (block->edge_count > 1));
  *link = (struct keyed){heaviest_first(gain * block->frequency), id * 2 + index};
  return link + ((gain > 0) & (to != ENTRY_BLOCK) & !crosses);
}

static struct keyed *offer_edges(const struct layout *layout, struct keyed *end) {
  const struct machine_code *code = layout->code;
  const struct chain_link *places = layout->places;
  for (block_id id = ENTRY_BLOCK, count = code->blocks.count; id < count; id++) {
    if (!places[id].is_reached | (places[id].exit == EXIT_OTHER)) continue;
    const struct machine_edge *edges = &code->edges.items[code->blocks.items[id].first_edge];
    if (places[id].exit == EXIT_BRANCH) {
      end = offer_edge(layout, end, id, 0, branch_gain(code, id, &edges[0]));
      end = offer_edge(layout, end, id, 1, branch_gain(code, id, &edges[1]));
    } else {
      end = offer_edge(layout, end, id, 0, 1 + TAKEN_COST);
    }
  }
  return end;
}

static void form_chains(struct layout *layout) {
  const struct machine_code *code = layout->code;
  struct chain_link *places = layout->places;
  struct keyed *links = arena_raw(code->arena->scratch, struct keyed, 2 * (size_t)layout->reached_count);
  const struct keyed *end = offer_edges(layout, links);
  sort_keyed(code->arena->scratch, links, (size_t)(end - links));
  for (const struct keyed *link = links; link < end; link++) {
    block_id from = link->value / 2;
    block_id to = code->edges.items[code->blocks.items[from].first_edge + link->value % 2].to;
    block_id head = places[from].other_end, tail = places[to].other_end;
    bool joins = !(places[from].next | places[to].previous) & (head != to);
    places[only_if(joins, from)].next = to;
    places[only_if(joins, to)].previous = from;
    places[only_if(joins, head)].other_end = tail;
    places[only_if(joins, tail)].other_end = head;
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
  layout->jumps[layout->jump_count] = order->count - 1;
  layout->jump_count += places[placed[-1]].exit == EXIT_JUMP;
}

/* Chains keep the order of their earliest blocks, which keeps loops together; cold ones go last. */
static void order_chains(struct layout *layout) {
  struct machine_code *code = layout->code;
  const struct machine_block *blocks = code->blocks.items;
  code->order.items = arena_raw(code->arena, block_id, layout->reached_count);
  code->order.capacity = layout->reached_count;
  layout->jumps = arena_raw(code->arena->scratch, uint32_t, layout->reached_count);
  place_chain(layout, ENTRY_BLOCK);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct chain_link *place = &layout->places[id];
    if (place->is_cold | !(place->is_reached | place->may_split)) continue;
    place_chain(layout, id);
    if (!place->may_split) continue;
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
