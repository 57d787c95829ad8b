/* Growable arrays in an arena. A zeroed array is empty. Growing moves the items, so keep indices, not pointers.
 * The old items stay readable until the next arena_collect. The macros evaluate `array` more than once. */
#pragma once

#include "base/arena.h"

#define ARRAY(type)           \
  struct {                    \
    type *items;              \
    uint32_t count, capacity; \
  }

typedef ARRAY(uint32_t) index_array;

void *array_grow(struct arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t extra, size_t each)
    __attribute__((returns_nonnull));

/* Makes room for `extra` more items. */
#define array_reserve(arena, array, extra)                                                                    \
  (likely((size_t)(extra) <= (size_t)((array)->capacity - (array)->count))                                    \
       ? (void)0                                                                                              \
       : (void)((array)->items = array_grow(arena, (array)->items, (array)->count, &(array)->capacity, extra, \
                                            sizeof *(array)->items)))

void *array_start_large(struct arena *arena, uint32_t *capacity, size_t expected, size_t each)
    __attribute__((returns_nonnull));

static inline void *array_start(struct arena *arena, uint32_t *capacity, size_t expected, size_t each) {
  enum { FEW = 4096 };
  if (unlikely(expected > FEW)) return array_start_large(arena, capacity, expected, each);
  *capacity = (uint32_t)expected;
  return arena_allocate_array(arena, expected * each);
}

/* For an empty array: lets it grow to about `expected` items without being copied. It promises no room. */
#define array_expect(arena, array, expected) \
  ((void)((array)->items = array_start(arena, &(array)->capacity, expected, sizeof *(array)->items)))

/* The value is computed first, so it may itself push to the array. */
#define array_push(arena, array, ...)                    \
  do {                                                   \
    __typeof__(*(array)->items) pushed_ = (__VA_ARGS__); \
    array_reserve(arena, array, 1);                      \
    (array)->items[(array)->count++] = pushed_;          \
  } while (0)

#define array_bytes(array) ((array)->capacity * sizeof *(array)->items)
#define array_retire(arena, array) arena_retire(arena, (array)->items, array_bytes(array))

#define array_pop(array) ((array)->items[--(array)->count])
#define array_last(array) ((array)->items[(array)->count - 1])
#define array_end(array) ((array)->items ? (array)->items + (array)->count : (array)->items)

/* `item` points at each in turn; the array must not grow meanwhile. */
#define array_for_each(item, array) \
  for (__typeof__((array)->items + 0) item = (array)->items, item##_end = array_end(array); item != item##_end; item++)
