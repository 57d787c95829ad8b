#include "base/array.h"

enum { SHORTEST = 8 };

/* In bytes. Up to here an array grows fourfold, as a move costs more than the idle room. */
enum { SMALL = 1024 };

void *array_grow(struct arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t extra, size_t each) {
  if (likely(!*capacity && extra <= SHORTEST)) {
    void *first = arena_allocate(arena, SHORTEST * each);
    *capacity = SHORTEST;
    return first;
  }
  if (likely(*capacity * each <= SMALL && count + extra <= 4 * (size_t)*capacity && extra <= SMALL)) {
    void *moved = arena_allocate(arena, 4 * each * *capacity);
    *capacity *= 4;
    return count ? memcpy(moved, items, count * each) : moved;
  }
  if (extra > UINT32_MAX - count) fail(arena->failure, FAILURE_MEMORY, "out of memory: a table passes 2^32 entries");
  size_t doubled = min_u64(max_u64(SHORTEST, 2ULL * *capacity), UINT32_MAX);
  struct room room =
      arena_grow(arena, items,
                 (struct growth){count * each, saturating_size(count + extra, each), saturating_size(doubled, each)});
  if (room.memory != items) arena_retire(arena, items, 0); /* others may share it */
  *capacity = (uint32_t)min_u64(room.size / each, UINT32_MAX);
  return room.memory;
}

void *array_start_large(struct arena *arena, uint32_t *capacity, size_t expected, size_t each) {
  struct room room = arena_grow(arena, NULL, (struct growth){0, each, saturating_size(expected, each)});
  *capacity = (uint32_t)min_u64(room.size / each, UINT32_MAX);
  return room.memory;
}
