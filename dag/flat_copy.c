#include "dag/flat_copy.h"

#include "dag/add.h"

static void copy_flow(struct dag *dag, const struct dag *old) {
  dag->blocks.count = old->blocks.count;
  dag->edges.count = old->edges.count;
  memcpy(dag->blocks.items, old->blocks.items, old->blocks.count * sizeof(struct block));
  memcpy(dag->edges.items, old->edges.items, old->edges.count * sizeof(struct edge));
  if (old->subtrees) dag->subtrees = arena_copy(dag->arena, old->subtrees, old->blocks.count * sizeof(struct subtree));
  dag->has_loops = old->has_loops;
  dag->has_flow = old->has_flow;
}

struct flat_copy start_flat_copy(struct rebuild *rebuild, index_array changing) {
  const struct dag *old = &rebuild->old;
  struct arena *scratch = old->arena->scratch;
  uint8_t *stops = arena_new(scratch, uint8_t, old->node_count);
  copy_flow(rebuild->dag, old);
  array_for_each (id, &changing) stops[*id] = true;
  const node_id *first_added = rebuild->first_added;
  struct block *blocks = rebuild->dag->blocks.items;
  for (size_t id = ENTRY_BLOCK, count = old->blocks.count; id < count; id++) {
    struct block *block = &blocks[id];
    stops[block->first] |= block->params.count != 0;
    stops[block->end - 1] |= ends_on_constant(old, block) | (first_added && first_added[id]);
    block->end = block->params.count = 0;
  }
  for (const struct edge *edge = edge_at(old, 1), *end = array_end(&old->edges); edge != end; edge++)
    stops[block_terminator(old, edge->from)] |= block_at(old, edge->to)->params.count != 0;
  return (struct flat_copy){.rebuild = rebuild,
                            .stops = stops,
                            .positions = arena_raw(scratch, node_id, old->node_count),
                            .block = ENTRY_BLOCK,
                            .sites = arena_raw(scratch, node_id, old->node_count)};
}

static inline struct packed with_moved_inputs(const struct node *node, uint32_t first, uint32_t second,
                                              uint32_t third) {
  struct packed old = pack(*node), moves = pack((struct node){.in = {first, second, third}});
  return (struct packed){old.head ^ moves.head, old.tail ^ moves.tail};
}

/* Each node is written out, and a dead one is then overwritten by the next. */
node_id copy_run(struct flat_copy *copy, node_id id, node_id end) {
  static const uint32_t input_masks[4][4] = {{0}, {~0U}, {~0U, ~0U}, {~0U, ~0U, ~0U}};
  const struct rebuild *rebuild = copy->rebuild;
  const struct dag *old = &rebuild->old;
  struct dag *dag = rebuild->dag;
  uint32_t *moves = rebuild->moves, count = dag->node_count;
  /* Making room is left to the constructor. */
  end = min_u32(end, id + min_u32(dag->node_capacity - count, dag->shared_room) - 1);
  for (; id < end; id++) {
    const struct node *source = node_at(old, id);
    unsigned properties = dag->ops[source->op].properties;
    const uint32_t *masks = input_masks[dag->ops[source->op].inputs];
    uint32_t first = moves[source->in[0] & masks[0]], second = moves[source->in[1] & masks[1]];
    uint32_t third = moves[source->in[2] & masks[2]], live = mask_if(old->uses[id]);
    struct packed node = with_moved_inputs(source, first, second, third);

    /* A node that may have an equal is left to the constructor too. */
    node_id *slot = &dag->shared[hash_plain(node) & dag->shared_mask];
    uint32_t shared = mask_if(!(properties & OP_PINNED)) & live;
    uint32_t is_odd = (properties & OP_PLACEHOLDER) | ((properties & (OP_LIST | OP_SITE)) == OP_LIST);
    uint32_t doubts = any_changed(first | second | third) | is_odd | rebuild->values[id] | (*slot & shared);
    if (unlikely((doubts & live) | copy->stops[id])) break;

    *slot |= count & shared;
    dag->shared_room += shared;
    store_node(dag, count, node, old->homes[id]);
    if (unlikely(old->locations)) dag->locations[count] = old->locations[id];
    copy->positions[id] = count;
    rebuild->values[id] = count & live;
    moves[id] = (id ^ count) | ~live;
    copy->sites[copy->site_count] = count;
    copy->site_count += !!(properties & OP_SITE);
    copy->block += !!(properties & OP_TERMINATOR & ~OP_EFFECT);
    count -= live;
  }
  dag->node_count = count;
  return id;
}

static bool move_site_inputs(const struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  struct node *site = &dag->nodes[id];
  uint32_t count = site->in[1], latest = 0;
  array_reserve(dag->arena, &dag->words, count);
  const node_id *from = rebuild->old.words.items + site->in[0];
  node_id *to = dag->words.items + dag->words.count;
  for (uint32_t i = 0; i < count; i++) {
    to[i] = rebuild->values[from[i]];
    latest = max_u32(latest, to[i] - 1);
  }
  site->in[0] = dag->words.count;
  dag->words.count += count;
  return latest < id;
}

bool finish_flat_copy(const struct flat_copy *copy) {
  const struct rebuild *rebuild = copy->rebuild;
  struct dag *dag = rebuild->dag;
  for (uint32_t i = 0; i < copy->site_count; i++)
    if (!move_site_inputs(rebuild, copy->sites[i])) return false;
  node_id first = 1;
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    block_at(dag, id)->first = first;
    first = block_at(dag, id)->end = rebuild->values[block_terminator(&rebuild->old, id)] + 1;
  }
  node_id end = array_last(&rebuild->old.blocks).end;
  array_for_each (debug, &dag->debug_values)
    debug->position = debug->position < end ? copy->positions[max_u32(debug->position, 1)] : 0;
  dag->current = ENTRY_BLOCK;
  return true;
}
