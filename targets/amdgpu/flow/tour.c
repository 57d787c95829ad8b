#include "targets/amdgpu/flow/tour.h"

struct branch_point {
  block_id parent;
  bool is_exit;
  uint32_t size, inside, offset; /* in stops: its subtree, its children but the exits, and those before it */
  uint32_t filled[2];
};

static bool is_header(const struct tour_block *blocks, block_id id) { return blocks[id].loop == id; }

static void find_parent(const struct tour_block *blocks, block_id id, struct branch_point *point) {
  block_id around = is_header(blocks, id) ? blocks[id].outer_loop : blocks[id].loop;
  point->parent = blocks[id].dominator;
  for (block_id loop = blocks[point->parent].loop; loop != around && loop; loop = blocks[loop].outer_loop) {
    point->parent = loop;
    point->is_exit = true;
  }
}

static struct branch_point *shape_tree(struct arena *arena, const struct tour_block *blocks, uint32_t count) {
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

static void place_stops(struct tour *tour, const struct tour_block *blocks, const struct branch_point *points,
                        uint32_t count) {
  for (block_id id = ENTRY_BLOCK; id < count; id++) {
    const struct branch_point *point = &points[id];
    uint32_t parent = tour->stop_of[point->parent], at = tour->stop_of[id] = parent + 1 + point->offset;
    struct stop *stop = &tour->stops[at];
    *stop = (struct stop){.block = id, .end = at + point->size, .loop = tour->stop_of[blocks[id].loop]};
    stop->leaves = point->is_exit ? parent : 0;
    if (!is_header(blocks, id)) continue;
    stop->outer_loop = tour->stop_of[blocks[id].outer_loop];
    stop->repeat = at + 1 + point->inside;
    tour->stops[stop->repeat] = (struct stop){.block = id, .end = stop->repeat + 1, .loop = at, .kind = STOP_REPEAT};
  }
  tour->stops[tour->count - 1] = (struct stop){.end = tour->count, .rejoin = tour->count - 1, .kind = STOP_END};
}

static void note_exit(struct arena *arena, struct tour *tour, uint32_t from, uint32_t to, struct number_map *known) {
  for (uint32_t loop = tour->stops[from].loop; loop && to > tour->stops[loop].repeat;
       loop = tour->stops[loop].outer_loop) {
    uint32_t *seen = number_map_at(arena, known, (uint64_t)loop << 32 | to);
    if (*seen != MAP_ABSENT) return;
    *seen = 1;
    array_push(arena, &tour->stops[loop].exits, to);
  }
}

static uint32_t meet(const struct tour *tour, uint32_t a, uint32_t b) {
  while (a && a != b) {
    if (a < b)
      a = tour->stops[a].rejoin;
    else
      b = tour->stops[b].rejoin;
  }
  return b;
}

/* Going round again counts as a way to each of the loop's exits. */
static void find_rejoins(struct tour *tour, const struct tour_block *blocks, const block_id *targets) {
  for (uint32_t at = tour->count - 2; at; at--) {
    struct stop *stop = &tour->stops[at];
    uint32_t rejoin = 0;
    if (stop->kind == STOP_REPEAT) {
      array_for_each (exit, &tour->stops[stop->loop].exits) rejoin = meet(tour, rejoin, *exit);
    } else {
      struct list successors = blocks[stop->block].successors;
      for (uint32_t i = 0; i < successors.count; i++)
        rejoin = meet(tour, rejoin, tour_target(tour, at, targets[successors.first + i]));
    }
    stop->rejoin = rejoin ? rejoin : tour->count - 1;
  }
}

struct tour plan_tour(struct arena *arena, const struct tour_block *blocks, uint32_t block_count,
                      const block_id *targets) {
  struct branch_point *points = shape_tree(arena, blocks, block_count);
  struct tour tour = {.count = points[0].size + 2, .stop_of = arena_new(arena, uint32_t, block_count)};
  tour.stops = arena_raw(arena, struct stop, tour.count);
  tour.stops[0] = (struct stop){0};
  place_stops(&tour, blocks, points, block_count);
  struct number_map known_exits = {0};
  for (block_id id = ENTRY_BLOCK; id < block_count; id++) {
    for (uint32_t i = 0; i < blocks[id].successors.count; i++) {
      uint32_t to = tour_target(&tour, tour.stop_of[id], targets[blocks[id].successors.first + i]);
      tour.stops[to].arrivals++;
      note_exit(arena, &tour, tour.stop_of[id], to, &known_exits);
    }
  }
  find_rejoins(&tour, blocks, targets);
  return tour;
}

static bool set(bool *flag) { return !*flag && (*flag = true); }

/* Lanes can wait only for a stop whose dominator is not after the branch, so whole subtrees are skipped. */
bool tour_diverge(struct tour *tour, uint32_t at) {
  uint32_t rejoin = tour->stops[at].rejoin;
  bool changes_earlier = false;
  for (uint32_t next = at + 1; next <= rejoin && tour->stops[next].marked_to < rejoin; next = tour->stops[next].end) {
    struct stop *stop = &tour->stops[next];
    stop->marked_to = rejoin;
    changes_earlier |= set(&stop->is_awaited) && stop->kind == STOP_REPEAT;
    if (stop->leaves) changes_earlier |= set(&tour->stops[stop->leaves].leaks);
    if (stop->kind == STOP_REPEAT && next < rejoin) {
      tour->stops[stop->loop].is_divergent = true;
      changes_earlier |= set(&tour->stops[stop->loop].leaks);
    }
  }
  return changes_earlier;
}
