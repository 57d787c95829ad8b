/* Hash tables from a number or a name to an index, in an arena. A zeroed map is empty. They cannot be iterated, so
 * no output depends on their order. */
#pragma once

#include "base/arena.h"
#include "base/span.h"

#define MAP_ABSENT UINT32_MAX

struct number_map {
  struct number_slot *slots;
  uint32_t count, capacity;
};

/* The value, or MAP_ABSENT. */
uint32_t number_map_get(const struct number_map *map, uint64_t key);

/* The value's place, which holds MAP_ABSENT for a new key and is valid until the next insertion. */
uint32_t *number_map_at(struct arena *arena, struct number_map *map, uint64_t key);

/* Makes room for `count` keys in all. */
void number_map_reserve(struct arena *arena, struct number_map *map, uint32_t count);

/* The names' bytes are not copied. */
struct name_map {
  struct name_slot *slots;
  struct name_entry *entries;
  uint32_t count, capacity;
};

uint32_t name_map_get(const struct name_map *map, struct span key);
uint32_t *name_map_at(struct arena *arena, struct name_map *map, struct span key);

/* Starts to load the place where a name would go, for a caller that has other work to do first. */
void name_map_prefetch(const struct name_map *map, struct span key);

/* Makes room for `count` names in all. */
void name_map_reserve(struct arena *arena, struct name_map *map, uint32_t count);

uint64_t hash_bytes(const void *data, size_t size);
