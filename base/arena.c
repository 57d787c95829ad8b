#include "base/arena.h"

#include <stdlib.h>

/* Under AddressSanitizer each allocation is followed by a poisoned gap, so overruns inside a chunk are caught. */
#ifdef ARENA_POISONS
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
enum { GAP = 0 };
#endif

enum { FIRST_CHUNK = 64 << 10, LARGEST_STEP = 4 << 20, SPARES_TRIED = 8 };

struct arena_chunk {
  struct arena_chunk *older;
  size_t size; /* with this header */
};

static void *system_allocate(void *context, size_t size) {
  (void)context;
  return malloc(size);
}

static void system_release(void *context, void *memory, size_t size) {
  (void)context, (void)size;
  free(memory);
}

const struct allocator system_allocator = {system_allocate, system_release, NULL};

void arena_init(struct arena *arena, const struct allocator *allocator, struct failure *failure) {
  *arena = (struct arena){.allocator = *allocator, .failure = failure};
}

void arena_destroy(struct arena *arena) { arena_reset(arena, 0); }

static char *chunk_end(struct arena_chunk *chunk) { return (char *)chunk + chunk->size; }

void arena_rewind(struct arena *arena, struct arena_mark mark) {
  while (arena->used != mark.chunk) {
    struct arena_chunk *chunk = arena->used;
    arena->used = chunk->older;
    chunk->older = arena->spare;
    arena->spare = chunk;
    ASAN_POISON_MEMORY_REGION(chunk + 1, chunk->size - sizeof *chunk);
  }
  arena->next = mark.next;
  arena->end = mark.chunk ? chunk_end(mark.chunk) : NULL;
  if (mark.chunk) ASAN_POISON_MEMORY_REGION(arena->next, (size_t)(arena->end - arena->next));
}

void arena_reset(struct arena *arena, size_t keep) {
  arena_rewind(arena, (struct arena_mark){0});
  if (arena->reserved <= keep) return;
  for (struct arena_chunk **link = &arena->spare; *link;) {
    struct arena_chunk *chunk = *link;
    if (chunk->size <= keep) {
      keep -= chunk->size;
      link = &chunk->older;
      continue;
    }
    *link = chunk->older;
    arena->reserved -= chunk->size;
    ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->size);
    arena->allocator.release(arena->allocator.context, chunk, chunk->size);
  }
}

size_t arena_used(const struct arena *arena) {
  size_t total = 0;
  for (const struct arena_chunk *chunk = arena->used; chunk; chunk = chunk->older) total += chunk->size;
  return total - (size_t)(arena->end - arena->next);
}

static struct arena_chunk *take_chunk(struct arena *arena, size_t size) {
  struct arena_chunk **link = &arena->spare;
  for (unsigned tried = 0; *link && tried < SPARES_TRIED; link = &(*link)->older, tried++) {
    struct arena_chunk *chunk = *link;
    if (chunk->size < size) continue;
    *link = chunk->older;
    return chunk;
  }
  size = max_u64(align_up(size, 4096), min_u64(max_u64(arena->reserved, FIRST_CHUNK), LARGEST_STEP));
  struct arena_chunk *chunk = arena->allocator.allocate(arena->allocator.context, size);
  if (!chunk) fail(arena->failure, FAILURE_MEMORY, "out of memory");
  chunk->size = size;
  arena->reserved += size;
  ASAN_POISON_MEMORY_REGION(chunk + 1, size - sizeof *chunk);
  return chunk;
}

void *arena_allocate_slow(struct arena *arena, size_t size) {
  if (size > SIZE_MAX / 4) fail(arena->failure, FAILURE_MEMORY, "out of memory");
  size_t padded = align_up(size, 8) + GAP;
  if (padded >= (size_t)(arena->end - arena->next)) {
    struct arena_chunk *chunk = take_chunk(arena, padded + sizeof *chunk);
    chunk->older = arena->used;
    arena->used = chunk;
    arena->next = (char *)(chunk + 1);
    arena->end = chunk_end(chunk);
  }
  void *memory = arena->next;
  arena->next += padded;
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  return memory;
}
