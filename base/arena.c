#include "base/arena.h"

#include <stdlib.h>

#include "base/page_pool.h"

/* Under AddressSanitizer each allocation is followed by a poisoned gap, so overruns inside a chunk are caught.
 * And even modest tests have large allocations there, so reading a retired one is caught too. */
#ifdef ARENA_POISONS
#include <sanitizer/asan_interface.h>
enum { GAP = 16, LARGE = 8 << 10, ROOM_STEP = 4 << 10 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
enum { GAP = 0, LARGE = 1 << 20, ROOM_STEP = HUGE_PAGE };
#endif

enum { FIRST_CHUNK = 64 << 10, USUAL_STEP = 1 << 20, SPARES_TRIED = 8 };

/* Allocators keep small blocks for reuse, so a giant takes ones that will go back to the system. In a towering
 * one, even an array of a megabyte does. */
enum { GIANT = 16 << 20, TOWERING = 64 << 20, GIANT_STEP = 4 << 20 };

/* Pages cost only once they are touched, but outgrowing a large allocation holds all of it twice. */
enum { GENEROUS_FROM = 2 << 20 };

struct arena_chunk {
  struct arena_chunk *older;
  size_t size;        /* with this header */
  size_t backed;      /* how much of that has been made usable */
  size_t total;       /* of a usual one that is in use: its size, with those of the older ones */
  size_t number : 63; /* of a large one */
  bool is_retired : 1;
};

struct hole {
  struct hole *next;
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
  *arena = (struct arena){.allocator = *allocator, .failure = failure, .scratch = arena};
}

void arena_destroy(struct arena *arena) { arena_reset(arena, 0); }

static char *chunk_end(struct arena_chunk *chunk) { return (char *)chunk + chunk->size; }

static void release_chunk(struct arena *arena, struct arena_chunk **link) {
  struct arena_chunk *chunk = *link;
  *link = chunk->older;
  arena->reserved -= chunk->size;
  ASAN_UNPOISON_MEMORY_REGION(chunk, chunk->size);
  if (arena->pages && chunk->size >= GIANT_STEP)
    page_pool_add(arena->pages, &arena->allocator, chunk, chunk->size, chunk->backed);
  else
    arena->allocator.release(arena->allocator.context, chunk, chunk->size);
}

static void forget_holes(struct arena *arena) { arena->hole_bytes = arena->hole_bins = arena->retired_count = 0; }

void arena_rewind(struct arena *arena, struct arena_mark mark) {
  if (unlikely(arena->retirements != mark.retirements)) forget_holes(arena);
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
  arena_rewind(arena, (struct arena_mark){first, first ? (char *)(first + 1) : NULL, 0, 0});
}

void arena_reset(struct arena *arena, size_t keep) {
#ifndef ARENA_POISONS
  /* This runs after every pass, and most use only the first chunk. */
  if (likely(arena->used && !arena->used->older && !arena->large && arena->reserved <= keep)) {
    arena->next = (char *)(arena->used + 1);
    forget_holes(arena);
    return;
  }
#endif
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

static struct arena_chunk *find_large(const struct arena *arena, const void *memory) {
  enum { MOST_TRIED = 256 };
  struct arena_chunk *chunk = arena->large;
  for (unsigned tried = 0; chunk && tried < MOST_TRIED; chunk = chunk->older, tried++)
    if (chunk + 1 == memory) return chunk;
  return NULL;
}

bool arena_retire_large(struct arena *arena, const void *memory) {
  struct arena_chunk *chunk = find_large(arena, memory);
  if (chunk) chunk->is_retired = true;
  return chunk;
}

void arena_release_large(struct arena *arena, const void *memory) {
  struct arena_chunk *chunk = find_large(arena, memory), **link = &arena->large;
  if (!chunk) return;
  while (*link != chunk) link = &(*link)->older;
  release_chunk(arena, link);
}

static void add_hole(struct arena *arena, void *memory, size_t size) {
  unsigned bin = min_u32(log2_floor(size), HOLE_BINS - 1);
  struct hole *hole = memory;
  ASAN_POISON_MEMORY_REGION(hole, size);
  ASAN_UNPOISON_MEMORY_REGION(hole, sizeof *hole);
  *hole = (struct hole){arena->hole_bins >> bin & 1 ? arena->holes[bin] : NULL, size};
  arena->holes[bin] = hole;
  arena->hole_bins |= 1U << bin;
  arena->hole_bytes += size;
}

/* The first hole of its own bin, or else of the next that has any. */
void *arena_fill_hole(struct arena *arena, size_t size) {
  if (size >= LARGE) return arena_allocate(arena, size);
  size_t padded = align_up(size, 8) + GAP;
  unsigned bin = log2_floor(padded);
  uint32_t bins = arena->hole_bins >> bin << bin;
  if (bins >> bin & 1 && arena->holes[bin]->size < padded) bins &= bins - 1;
  if (!bins) return arena_allocate(arena, size);
  bin = trailing_zeros(bins);
  struct hole *memory = arena->holes[bin], hole = *memory;
  arena->holes[bin] = hole.next;
  arena->hole_bins ^= (uint32_t)!hole.next << bin;
  arena->hole_bytes -= hole.size;
  if (hole.size - padded >= SMALLEST_REUSED) add_hole(arena, (char *)memory + padded, hole.size - padded);
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  return memory;
}

void arena_collect_slow(struct arena *arena) {
  while (arena->retired_count) {
    struct room retired = arena->retired[--arena->retired_count];
    add_hole(arena, retired.memory, retired.size);
  }
  for (struct arena_chunk **link = &arena->large; *link;) {
    if ((*link)->is_retired)
      release_chunk(arena, link);
    else
      link = &(*link)->older;
  }
}

size_t arena_used(const struct arena *arena) {
  size_t total = arena->used ? arena->used->total : 0;
  for (const struct arena_chunk *chunk = arena->large; chunk; chunk = chunk->older) total += chunk->backed;
  return total - (size_t)(arena->end - arena->next) - arena->hole_bytes;
}

static _Noreturn void run_out(const struct arena *arena) { fail(arena->failure, FAILURE_MEMORY, "out of memory"); }

/* Makes a chunk usable from `from` on until at least `needed`, and returns how far; or 0 if memory ran out. */
static size_t back(struct arena *arena, char *chunk, size_t size, size_t from, size_t needed) {
  size_t end = min_u64(align_up((uintptr_t)chunk + needed, ROOM_STEP) - (uintptr_t)chunk, size);
  ASAN_UNPOISON_MEMORY_REGION(chunk + from, end - from);
  if (!from) ASAN_POISON_MEMORY_REGION(chunk + end, size - end);
  return !arena->pages || page_pool_back(arena->pages, &arena->allocator, chunk + from, chunk + end) ? end : 0;
}

static struct arena_chunk *new_chunk(struct arena *arena, size_t size, size_t needed) {
  struct arena_chunk *chunk = arena->allocator.allocate(arena->allocator.context, size);
  size_t backed = chunk ? back(arena, (char *)chunk, size, 0, needed) : 0;
  if (!backed) run_out(arena);
  *chunk = (struct arena_chunk){.size = size, .backed = backed};
  arena->reserved += size;
  return chunk;
}

static struct arena_chunk *new_large(struct arena *arena, size_t size, size_t needed) {
  size = sizeof(struct arena_chunk) + align_up(size, 8);
  if (size >= USUAL_STEP && arena->reserved >= TOWERING) size = max_u64(size, GIANT_STEP);
  if (size >= GIANT_STEP) size = align_up(size, ROOM_STEP);
  struct arena_chunk *chunk = new_chunk(arena, size, sizeof *chunk + needed);
  chunk->older = arena->large;
  chunk->number = arena->large_count++;
  return arena->large = chunk;
}

static struct arena_chunk *take_chunk(struct arena *arena, size_t size) {
  struct arena_chunk **link = &arena->spare;
  for (unsigned tried = 0; *link && tried < SPARES_TRIED; link = &(*link)->older, tried++) {
    struct arena_chunk *chunk = *link;
    if (chunk->size < size) continue;
    *link = chunk->older;
    return chunk;
  }
  /* Growth is slow, because the unused end of a chunk may lie in a huge page, which is cleared whole. */
  size_t step = arena->reserved >= GIANT ? GIANT_STEP : min_u64(max_u64(arena->reserved / 4, FIRST_CHUNK), USUAL_STEP);
  size = align_up(max_u64(size, step), 4096);
  struct arena_chunk *chunk = new_chunk(arena, size, size);
  ASAN_POISON_MEMORY_REGION(chunk + 1, size - sizeof *chunk);
  return chunk;
}

void *arena_allocate_slow(struct arena *arena, size_t size) {
  if (size > SIZE_MAX / 4) run_out(arena);
  if (size >= LARGE) return new_large(arena, size, size) + 1;
  size_t padded = align_up(size, 8) + GAP;
  if (padded >= (size_t)(arena->end - arena->next)) {
    struct arena_chunk *chunk = take_chunk(arena, padded + sizeof *chunk);
    chunk->older = arena->used;
    chunk->total = chunk->size + (arena->used ? arena->used->total : 0);
    arena->used = chunk;
    arena->next = (char *)(chunk + 1);
    arena->end = chunk_end(chunk);
  }
  void *memory = arena->next;
  arena->next += padded;
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  return memory;
}

struct room arena_grow(struct arena *arena, void *old, struct growth growth) {
  struct arena_chunk *chunk = unlikely(old && arena->large) ? find_large(arena, old) : NULL;
  if (chunk && growth.needed <= chunk->size - sizeof *chunk) {
    size_t backed =
        back(arena, (char *)chunk, chunk->size, chunk->backed, max_u64(sizeof *chunk + growth.needed, chunk->backed));
    if (!backed) run_out(arena);
    chunk->backed = backed;
    return (struct room){old, backed - sizeof *chunk};
  }
  struct room room = {.size = max_u64(growth.needed, growth.expected)};
  if (likely(room.size < LARGE)) {
    room.memory = arena_allocate_array(arena, room.size);
  } else {
    if (room.size > SIZE_MAX / 4) run_out(arena);
    chunk = new_large(arena, room.size >= GENEROUS_FROM ? 2 * room.size : room.size, growth.needed);
    room = (struct room){chunk + 1, chunk->backed - sizeof *chunk};
  }
  if (growth.used) memcpy(room.memory, old, growth.used);
  return room;
}
