/* A bump allocator for one thread. Only arrays are freed singly: the arena is rewound to a mark, and keeps its chunks
 * for the next use. Allocation never returns NULL; it fails through `failure`.
 *
 * Work that goes in steps calls arena_collect between them, so that it holds only what the next step can read. */
#pragma once

#include <string.h>

#include "base/failure.h"
#include "base/span.h"

/* Where chunks come from. `allocate` returns memory aligned to 16 bytes, or NULL. */
struct allocator {
  void *(*allocate)(void *context, size_t size);
  void (*release)(void *context, void *memory, size_t size);
  void *context;
};

extern const struct allocator system_allocator;

#if defined(__SANITIZE_ADDRESS__)
#define ARENA_POISONS 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ARENA_POISONS 1
#endif
#endif

#ifdef ARENA_POISONS
enum { SMALLEST_REUSED = 32 }; /* so that even a small function's stale pointers are caught */
#else
enum { SMALLEST_REUSED = 256 };
#endif

enum { MOST_RETIRED = 16, HOLE_BINS = 32 };

struct room {
  void *memory;
  size_t size;
};

struct arena {
  char *next, *end;
  struct arena_chunk *used, *spare;
  struct arena_chunk *large; /* each holds one allocation, and is given back instead of kept */
  size_t large_count;        /* ever made */
  size_t reserved;           /* bytes in all chunks */
  struct arena *scratch;     /* for what is dead at the next arena_collect; at first the arena itself */
  struct page_pool *pages;   /* where its giant chunks get pages and leave them, or NULL */
  struct allocator allocator;
  struct failure *failure;

  /* Retired arrays that are not large become holes at the next arena_collect, and later arrays fill those while they
   * are still in the cache. An arena that is its own scratch has no steps, and so no holes. */
  uint32_t hole_bins; /* a bit for each list that has any */
  uint32_t retired_count;
  size_t retirements; /* ever */
  size_t hole_bytes;
  struct room retired[MOST_RETIRED];
  struct hole *holes[HOLE_BINS]; /* by the logarithm of their size */
};

struct arena_mark {
  struct arena_chunk *chunk;
  char *next;
  size_t large_count, retirements;
};

void arena_init(struct arena *arena, const struct allocator *allocator, struct failure *failure);
void arena_destroy(struct arena *arena);

static inline struct arena_mark arena_mark(const struct arena *arena) {
  return (struct arena_mark){arena->used, arena->next, arena->large_count, arena->retirements};
}

/* Frees all that was allocated since the mark, the new storage of arrays that grew since then included. */
void arena_rewind(struct arena *arena, struct arena_mark mark);

/* The same for its scratch arena, if that is a separate one. */
static inline void arena_rewind_scratch(struct arena *arena, struct arena_mark mark) {
  if (arena->scratch != arena) arena_rewind(arena->scratch, mark);
}

/* Frees everything. */
void arena_empty(struct arena *arena);

/* The same, and gives back chunks until at most `keep` bytes stay reserved. */
void arena_reset(struct arena *arena, size_t keep);

/* Returns whether the memory is a large allocation. */
bool arena_retire_large(struct arena *arena, const void *memory);

/* For the owner of an array that may still be read until the next arena_collect. It is one of this arena's, with at
 * least `size` bytes; with a size of 0 it may be any pointer. */
static inline void arena_retire(struct arena *arena, const void *memory, size_t size) {
  if (unlikely(arena->large) && arena_retire_large(arena, memory)) return;
  if (size < SMALLEST_REUSED || arena->retired_count == MOST_RETIRED || arena->scratch == arena) return;
  arena->retired[arena->retired_count++] = (struct room){(void *)memory, size};
  arena->retirements++;
}

void arena_release_large(struct arena *arena, const void *memory);

/* Gives back a large allocation at once. It clears the variable, so that a later use fails whatever the size. */
#define arena_drop(arena, pointer) \
  ((void)(unlikely((arena)->large) ? arena_release_large(arena, pointer) : (void)0), (void)((pointer) = NULL))

void arena_collect_slow(struct arena *arena);

static inline void arena_collect_retired(struct arena *arena) {
  if (arena->retired_count || unlikely(arena->large)) arena_collect_slow(arena);
}

/* Gives back what was retired, and empties a separate scratch arena. */
static inline void arena_collect(struct arena *arena) {
  enum { KEPT_SCRATCH = 6 << 20 };
  arena_collect_retired(arena);
  if (arena->scratch != arena) arena_reset(arena->scratch, KEPT_SCRATCH);
}

/* The bytes handed out, counting the unused ends of full chunks. */
size_t arena_used(const struct arena *arena);

void *arena_allocate_slow(struct arena *arena, size_t size) __attribute__((returns_nonnull));

/* Of something that grows: its bytes in use, those that it needs now, and those that it may come to need. */
struct growth {
  size_t used, needed, expected;
};

/* Makes at least the needed room for the contents of `old`, which may be NULL. A large allocation gets its room step by
 * step and in place, so that it takes no pages that it will not use; anything else is copied. */
struct room arena_grow(struct arena *arena, void *old, struct growth growth);

/* Uninitialized, aligned to 8 bytes, and never NULL, even for no bytes. */
static inline void *arena_allocate(struct arena *arena, size_t size) {
#ifndef ARENA_POISONS
  if (likely(size < (size_t)(arena->end - arena->next))) {
    void *memory = arena->next;
    arena->next += (size + 7) & ~(size_t)7;
    return memory;
  }
#endif
  return arena_allocate_slow(arena, size);
}

void *arena_fill_hole(struct arena *arena, size_t size) __attribute__((returns_nonnull));

/* The same, in a hole if one fits. */
static inline void *arena_allocate_array(struct arena *arena, size_t size) {
  return arena->hole_bins && size >= SMALLEST_REUSED ? arena_fill_hole(arena, size) : arena_allocate(arena, size);
}

static inline size_t saturating_size(size_t count, size_t each) {
  size_t size;
  return __builtin_mul_overflow(count, each, &size) ? SIZE_MAX : size;
}

static inline void *arena_zeroed(struct arena *arena, size_t size) {
  return memset(arena_allocate(arena, size), 0, size);
}

static inline void *arena_copy(struct arena *arena, const void *data, size_t size) {
  void *copy = arena_allocate(arena, size);
  return size ? memcpy(copy, data, size) : copy;
}

static inline struct span arena_copy_span(struct arena *arena, struct span span) {
  return (struct span){arena_copy(arena, span.data, span.length), span.length};
}

/* `count` objects: zeroed by arena_new, uninitialized by arena_raw. */
#define arena_new(arena, type, count) ((type *)arena_zeroed(arena, saturating_size(count, sizeof(type))))
#define arena_raw(arena, type, count) ((type *)arena_allocate(arena, saturating_size(count, sizeof(type))))
