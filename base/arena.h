/* A bump allocator for one thread. Nothing is freed singly: the arena is rewound to a mark, and keeps its chunks
 * for the next use. Allocation never returns NULL; it fails through `failure`. */
#pragma once

#include <string.h>

#include "base/failure.h"

/* Where chunks come from. `allocate` returns memory aligned to 16 bytes, or NULL. */
struct allocator {
  void *(*allocate)(void *context, size_t size);
  void (*release)(void *context, void *memory, size_t size);
  void *context;
};

extern const struct allocator system_allocator;

struct arena {
  char *next, *end;
  struct arena_chunk *used, *spare;
  size_t reserved; /* bytes in all chunks */
  struct allocator allocator;
  struct failure *failure;
};

struct arena_mark {
  struct arena_chunk *chunk;
  char *next;
};

void arena_init(struct arena *arena, const struct allocator *allocator, struct failure *failure);
void arena_destroy(struct arena *arena);

static inline struct arena_mark arena_mark(const struct arena *arena) {
  return (struct arena_mark){arena->used, arena->next};
}

/* Frees all that was allocated since the mark, the new storage of arrays that grew since then included. */
void arena_rewind(struct arena *arena, struct arena_mark mark);

/* Frees everything, and gives back chunks until at most `keep` bytes stay reserved. */
void arena_reset(struct arena *arena, size_t keep);

/* The bytes handed out, counting the unused ends of full chunks. */
size_t arena_used(const struct arena *arena);

void *arena_allocate_slow(struct arena *arena, size_t size) __attribute__((returns_nonnull));

#if defined(__SANITIZE_ADDRESS__)
#define ARENA_POISONS 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ARENA_POISONS 1
#endif
#endif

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

/* `count` objects: zeroed by arena_new, uninitialized by arena_raw. */
#define arena_new(arena, type, count) ((type *)arena_zeroed(arena, saturating_size(count, sizeof(type))))
#define arena_raw(arena, type, count) ((type *)arena_allocate(arena, saturating_size(count, sizeof(type))))
