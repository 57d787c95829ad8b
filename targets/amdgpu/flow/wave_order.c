#include "targets/amdgpu/flow/wave_order.h"

struct branch_point {
  block_id parent;
  bool is_exit;
  uint32_t size, inside, offset; /* in stops: its subtree, its children but the exits, and those before it */
  uint32_t filled[2];
};

static bool is_header(const struct wave_order_block *blocks, block_id id) { return blocks[id].loop == id; }

static void find_parent(const struct wave_order_block *blocks, block_id id, struct branch_point *point) {
  block_id around = is_header(blocks, id) ? blocks[id].outer_loop : blocks[id].loop;
  point->parent = blocks[id].dominator;
  for (block_id loop = blocks[point->parent].loop; loop != around && loop; loop = blocks[loop].outer_loop) {
    point->parent = loop;
    point->is_exit = true;
  }
}

static struct branch_point *shape_tree(struct arena *arena, const struct wave_order_block *blocks, uint32_t count) {
  struct branch_point *points = arena_new(arena, struct branch_point, count);
  for (block_id id = count - 1; id; id--) {
    struct branch_point *point = &points[id];
    find_parent(blocks, id, point);
    point->size += 1 + is_header(blocks, id);
    points[point->parent].size += point->size;
    if (!point->is_exit) points[point->parent].inside += point->size;
  }
  for (unsigned round = 0; round < 2; round++) {
    for (block_id id = ENTRY_BLOCK; id < count; id++) {
      if (blocks[id].comes_first == round) continue;
      struct branch_point *point = &points[id], *parent = &points[point->parent];
      point->offset = parent->filled[point->is_exit] + (point->is_exit ? parent->inside + 1 : 0);
      parent->filled[point->is_exit] += point->size;
    }
  }
  return points;
}

static void place_stops(struct wave_order *order, const struct wave_order_block *blocks,
                        const struct branch_point *points, uint32_t count) {
  for (block_id id = ENTRY_BLOCK; id < count; id++) {
    const struct branch_point *point = &points[id];
    uint32_t parent = order->stop_of[point->parent], at = order->stop_of[id] = parent + 1 + point->offset;
    struct stop *stop = &order->stops[at];
    *stop = (struct stop){.block = id, .end = at + point->size, .loop = order->stop_of[blocks[id].loop]};
    stop->leaves = point->is_exit ? parent : 0;
    if (!is_header(blocks, id)) continue;
    stop->outer_loop = order->stop_of[blocks[id].outer_loop];
    stop->repeat = at + 1 + point->inside;
    order->stops[stop->repeat] = (struct stop){.block = id, .end = stop->repeat + 1, .loop = at, .kind = STOP_REPEAT};
  }
  uint32_t last = order->count - 1;
  order->stops[last] = (struct stop){.end = order->count, .rejoin = last, .shortcut = last, .kind = STOP_END};
}

static void note_exit(struct arena *arena, struct wave_order *order, uint32_t from, uint32_t to,
                      struct number_map *known) {
  for (uint32_t loop = order->stops[from].loop; loop && to > order->stops[loop].repeat;
       loop = order->stops[loop].outer_loop) {
    uint32_t *seen = number_map_at(arena, known, (uint64_t)loop << 32 | to);
    if (*seen != MAP_ABSENT) return;
    *seen = 1;
    array_push(arena, &order->stops[loop].exits, to);
  }
}

/* The first stop that follows both by `rejoin`s; `a` may be 0 for none. */
static uint32_t meet(const struct wave_order *order, uint32_t a, uint32_t b) {
  const struct stop *stops = order->stops;
  if (!a) return b;
  if (stops[a].depth < stops[b].depth) return meet(order, b, a);
  while (stops[a].depth > stops[b].depth)
    a = stops[stops[a].shortcut].depth >= stops[b].depth ? stops[a].shortcut : stops[a].rejoin;
  while (a != b) {
    bool may_skip = stops[a].shortcut != stops[b].shortcut;
    a = may_skip ? stops[a].shortcut : stops[a].rejoin;
    b = may_skip ? stops[b].shortcut : stops[b].rejoin;
  }
  return a;
}

/* Myers's skew-binary jump pointers. */
static void set_rejoin(struct wave_order *order, struct stop *stop, uint32_t rejoin) {
  const struct stop *parent = &order->stops[rejoin], *jump = &order->stops[parent->shortcut];
  bool are_equal = parent->depth - jump->depth == jump->depth - order->stops[jump->shortcut].depth;
  stop->rejoin = rejoin;
  stop->depth = parent->depth + 1;
  stop->shortcut = are_equal ? jump->shortcut : rejoin;
}

/* Going round again counts as a way to each of the loop's exits. */
static void find_rejoins(struct wave_order *order, const struct wave_order_block *blocks, const block_id *targets) {
  for (uint32_t at = order->count - 2; at; at--) {
    struct stop *stop = &order->stops[at];
    uint32_t rejoin = 0;
    if (stop->kind == STOP_REPEAT) {
      array_for_each (exit, &order->stops[stop->loop].exits) rejoin = meet(order, rejoin, *exit);
    } else {
      struct list successors = blocks[stop->block].successors;
      for (uint32_t i = 0; i < successors.count; i++)
        rejoin = meet(order, rejoin, wave_order_target(order, at, targets[successors.first + i]));
    }
    set_rejoin(order, stop, rejoin ? rejoin : order->count - 1);
  }
}

struct wave_order plan_wave_order(struct arena *arena, const struct wave_order_block *blocks, uint32_t block_count,
                                  const block_id *targets) {
  struct branch_point *points = shape_tree(arena, blocks, block_count);
  struct wave_order order = {.count = points[0].size + 2, .stop_of = arena_new(arena, uint32_t, block_count)};
  order.stops = arena_raw(arena, struct stop, order.count);
  order.stops[0] = (struct stop){0};
  place_stops(&order, blocks, points, block_count);
  struct number_map known_exits = {0};
  for (block_id id = ENTRY_BLOCK; id < block_count; id++) {
    for (uint32_t i = 0; i < blocks[id].successors.count; i++) {
      uint32_t to = wave_order_target(&order, order.stop_of[id], targets[blocks[id].successors.first + i]);
      struct stop *target = &order.stops[to];
      if (!target->arrivals++ || order.stop_of[id] < target->earliest) target->earliest = order.stop_of[id];
      note_exit(arena, &order, order.stop_of[id], to, &known_exits);
    }
  }
  find_rejoins(&order, blocks, targets);
  return order;
}

static bool set(bool *flag) { return !*flag && (*flag = true); }

/* Lanes can wait only for a stop whose dominator is not after the branch, so whole subtrees are skipped. */
bool wave_order_diverge(struct wave_order *order, uint32_t at) {
  uint32_t rejoin = order->stops[at].rejoin;
  bool changes_earlier = false;
  for (uint32_t next = at + 1; next <= rejoin && order->stops[next].marked_to < rejoin; next = order->stops[next].end) {
    struct stop *stop = &order->stops[next];
    stop->marked_to = rejoin;
    changes_earlier |= set(&stop->is_awaited) && stop->kind == STOP_REPEAT;
    if (stop->leaves) changes_earlier |= set(&order->stops[stop->leaves].leaks);
    if (stop->kind == STOP_REPEAT && next < rejoin) {
      order->stops[stop->loop].is_divergent = true;
      changes_earlier |= set(&order->stops[stop->loop].leaks);
    }
  }
  return changes_earlier;
}

uint32_t wave_order_most_awaited(struct arena *arena, const struct wave_order *order) {
  uint32_t *starts = arena_new(arena, uint32_t, order->count), awaited = 0, most = 0;
  for (uint32_t at = order->count - 1; at; at--) {
    const struct stop *stop = &order->stops[at];
    awaited -= starts[at];
    if (!stop->is_awaited) continue;
    starts[stop->earliest]++;
    most = max_u32(most, ++awaited);
  }
  return most;
}
