#include "base/array.h"

void *array_grow(struct arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t extra, size_t each) {
  if (extra > UINT32_MAX - count) fail(arena->failure, FAILURE_MEMORY, "out of memory: a table passes 2^32 entries");
  uint64_t wanted = min_u64(max_u64(max_u64(count + extra, 8), 2ULL * *capacity), UINT32_MAX);
  void *grown = arena_allocate(arena, saturating_size(wanted, each));
  if (count) memcpy(grown, items, count * each);
  *capacity = (uint32_t)wanted;
  return grown;
}
