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

bool start_flat_copy(struct flat_copy *copy, struct rebuild *rebuild, index_array changing) {
  const struct dag *old = &rebuild->old;
  struct arena *scratch = old->arena->scratch;
  uint8_t *stops = rebuild->stops = arena_new(scratch, uint8_t, old->node_count);
  copy_flow(rebuild->dag, old);
  array_for_each (id, &changing) stops[*id] = true;
  const node_id *first_added = rebuild->first_added;
  struct block *blocks = rebuild->dag->blocks.items;
  bool can_stop = true;
  for (size_t id = ENTRY_BLOCK, count = old->blocks.count; id < count; id++) {
    struct block *block = &blocks[id];
    stops[block->first] |= block->params.count != 0;
    can_stop &= (block->params.count == 0) | (node_op(old, block->first) == OP_PARAM);
    stops[block->end - 1] |= ends_on_constant(old, block) | (first_added && first_added[id]);
    block->end = block->params.count = 0;
  }
  for (const struct edge *edge = edge_at(old, 1), *end = array_end(&old->edges); edge != end; edge++)
    stops[block_terminator(old, edge->from)] |= block_at(old, edge->to)->params.count != 0;
  *copy = (struct flat_copy){.rebuild = rebuild, .sites = arena_raw(scratch, node_id, old->node_count)};
  if (old->locations || old->debug_values.count) copy->positions = arena_raw(scratch, node_id, old->node_count);
  return can_stop;
}

/* Through memory, the narrow stores could not be forwarded to the wide loads. */
static inline struct packed with_moved_inputs(const struct node *node, uint64_t first, uint64_t second,
                                              uint64_t third) {
  bool is_little = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
  struct packed old = pack(*node);
  return (struct packed){old.head ^ (is_little ? first << 32 : first),
                         old.tail ^ (is_little ? second | third << 32 : second << 32 | third)};
}

static void copy_debug_facts(const struct flat_copy *copy, node_id first, node_id end, node_id position) {
  const struct dag *old = &copy->rebuild->old;
  for (node_id id = first; id < end; id++) {
    copy->positions[id] = position;
    if (old->locations) copy->rebuild->dag->locations[position] = old->locations[id];
    position += old->uses[id] != 0;
  }
}

node_id copy_run(struct flat_copy *copy, node_id start, node_id end) {
  const struct rebuild *rebuild = copy->rebuild;
  const struct dag *old = &rebuild->old;
  struct dag *dag = rebuild->dag;
  uint32_t *moves = rebuild->moves, count = dag->node_count, room = dag->shared_room, site_count = copy->site_count;
  /* Making room is left to the constructor. */
  end = min_u32(end, start + min_u32(dag->node_capacity - count, room) - 1);
  size_t id = start;
  for (; id < end; id++) {
    if (unlikely(!old->uses[id] && !rebuild->stops[id])) continue;
    const struct node *source = &old->nodes[id];
    const struct op_info *info = &dag->ops[source->op];
    uint32_t first = moves[source->in[0] & info->masks[0]], second = moves[source->in[1] & info->masks[1]];
    uint32_t third = moves[source->in[2] & info->masks[2]], properties = info->properties;
    struct packed node = with_moved_inputs(source, first, second, third);

    /* So is a node that may have an equal, and a list that is no site. A pinned node stays out of the table. */
    bool is_shared = !(properties & OP_PINNED);
    node_id *slots[] = {&rebuild->values[id], &dag->shared[hash_plain(node) & dag->shared_mask]},
            *slot = slots[is_shared];
    uint32_t is_odd = (properties ^ properties / (OP_SITE / OP_LIST)) & (OP_LIST | OP_PLACEHOLDER);
    if (unlikely(any_changed(first | second | third) | is_odd | *slot | rebuild->stops[id])) break;

    *slot = count;
    room -= is_shared;
    store_node(dag, count, node, old->homes[id]);
    rebuild->values[id] = copy->sites[site_count] = count;
    site_count += properties / OP_SITE & 1;
    moves[id] = (node_id)id ^ count++;
  }
  if (unlikely(copy->positions)) copy_debug_facts(copy, start, (node_id)id, dag->node_count);
  dag->node_count = count;
  dag->shared_room = room;
  copy->site_count = site_count;
  return (node_id)id;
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
