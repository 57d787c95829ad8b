#include "base/arena.h"

#include <stdlib.h>

/* Under AddressSanitizer each allocation is followed by a poisoned gap, so overruns inside a chunk are caught.
 * And even modest tests have large allocations there, so reading a retired one is caught too. */
#ifdef ARENA_POISONS
#include <sanitizer/asan_interface.h>
enum { GAP = 16, LARGE = 8 << 10 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
enum { GAP = 0, LARGE = 1 << 20 };
#endif

enum { FIRST_CHUNK = 64 << 10, USUAL_STEP = 1 << 20, SPARES_TRIED = 8 };

/* Allocators keep small blocks for reuse, so a giant takes ones that will go back to the system. */
enum { GIANT = 16 << 20, GIANT_STEP = 4 << 20 };

struct arena_chunk {
  struct arena_chunk *older;
  size_t size;   /* with this header */
  size_t number; /* of a large one */
  bool is_retired;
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
  *arena = (struct arena){.allocator = *allocator, .failure = failure, .scratch = arena};
}

void arena_destroy(struct arena *arena) { arena_reset(arena, 0); }

static char *chunk_end(struct arena_chunk *chunk) { return (char *)chunk + chunk->size; }

static void release_chunk(struct arena *arena, struct arena_chunk **link) {
  struct arena_chunk *chunk = *link;
  *link = chunk->older;
  arena->reserved -= chunk->size;
  ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->size);
  arena->allocator.release(arena->allocator.context, chunk, chunk->size);
}

void arena_rewind(struct arena *arena, struct arena_mark mark) {
  while (arena->large && arena->large->number >= mark.large_count) release_chunk(arena, &arena->large);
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

void arena_empty(struct arena *arena) {
  struct arena_chunk *first = arena->used;
  while (first && first->older) first = first->older;
  arena_rewind(arena, (struct arena_mark){first, first ? (char *)(first + 1) : NULL, 0});
}

void arena_reset(struct arena *arena, size_t keep) {
  arena_empty(arena);
  if (arena->reserved <= keep) return;
  arena_rewind(arena, (struct arena_mark){0});
  for (struct arena_chunk **link = &arena->spare; *link;) {
    struct arena_chunk *chunk = *link;
    if (chunk->size <= keep) {
      keep -= chunk->size;
      link = &chunk->older;
    } else {
      release_chunk(arena, link);
    }
  }
}

void arena_retire_large(struct arena *arena, const void *memory) {
  enum { MOST_TRIED = 256 };
  struct arena_chunk *chunk = arena->large;
  for (unsigned tried = 0; chunk && tried < MOST_TRIED; chunk = chunk->older, tried++)
    chunk->is_retired |= chunk + 1 == memory;
}

void arena_collect_slow(struct arena *arena) {
  for (struct arena_chunk **link = &arena->large; *link;) {
    if ((*link)->is_retired)
      release_chunk(arena, link);
    else
      link = &(*link)->older;
  }
}

size_t arena_used(const struct arena *arena) {
  size_t total = 0;
  for (const struct arena_chunk *chunk = arena->used; chunk; chunk = chunk->older) total += chunk->size;
  for (const struct arena_chunk *chunk = arena->large; chunk; chunk = chunk->older) total += chunk->size;
  return total - (size_t)(arena->end - arena->next);
}

static struct arena_chunk *new_chunk(struct arena *arena, size_t size) {
  struct arena_chunk *chunk = arena->allocator.allocate(arena->allocator.context, size);
  if (!chunk) fail(arena->failure, FAILURE_MEMORY, "out of memory");
  chunk->size = size;
  arena->reserved += size;
  return chunk;
}

static void *allocate_large(struct arena *arena, size_t size) {
  struct arena_chunk *chunk =
      new_chunk(arena, max_u64(sizeof *chunk + align_up(size, 8), arena->reserved >= 4 * GIANT ? GIANT_STEP : 0));
  *chunk = (struct arena_chunk){arena->large, chunk->size, arena->large_count++, false};
  arena->large = chunk;
  return chunk + 1;
}

static struct arena_chunk *take_chunk(struct arena *arena, size_t size) {
  struct arena_chunk **link = &arena->spare;
  for (unsigned tried = 0; *link && tried < SPARES_TRIED; link = &(*link)->older, tried++) {
    struct arena_chunk *chunk = *link;
    if (chunk->size < size) continue;
    *link = chunk->older;
    return chunk;
  }
  size_t step = arena->reserved >= GIANT ? GIANT_STEP : min_u64(max_u64(arena->reserved, FIRST_CHUNK), USUAL_STEP);
  size = max_u64(align_up(size, 4096), step);
  struct arena_chunk *chunk = new_chunk(arena, size);
  ASAN_POISON_MEMORY_REGION(chunk + 1, size - sizeof *chunk);
  return chunk;
}

void *arena_allocate_slow(struct arena *arena, size_t size) {
  if (size > SIZE_MAX / 4) fail(arena->failure, FAILURE_MEMORY, "out of memory");
  if (size >= LARGE) return allocate_large(arena, size);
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
