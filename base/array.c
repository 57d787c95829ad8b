#include "base/array.h"

enum { SHORTEST = 8, GENEROUS_FROM = 2 << 20 };

void *array_grow(struct arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t extra, size_t each) {
  if (likely(!*capacity && extra <= SHORTEST)) {
    void *first = arena_allocate(arena, SHORTEST * each);
    *capacity = SHORTEST;
    return first;
  }
  if (extra > UINT32_MAX - count) fail(arena->failure, FAILURE_MEMORY, "out of memory: a table passes 2^32 entries");
  uint64_t wanted = min_u64(max_u64(max_u64(count + extra, SHORTEST), 2ULL * *capacity), UINT32_MAX);
  /* Pages cost only once they are touched, but outgrowing a large array holds all of it twice. */
  if (saturating_size(wanted, each) >= GENEROUS_FROM) wanted = min_u64(wanted * 2, UINT32_MAX);
  void *grown = arena_allocate(arena, saturating_size(wanted, each));
  if (count) memcpy(grown, items, count * each);
  arena_retire(arena, items);
  *capacity = (uint32_t)wanted;
  return grown;
}
