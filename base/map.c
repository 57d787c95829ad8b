#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct number_slot {
  uint64_t key;
  uint32_t value, is_used;
};

/* Slots are visited at random, so they are kept small. */
struct name_slot {
  uint32_t hash, entry; /* a used slot's hash is never 0 */
};

struct name_entry {
  struct span key;
  uint32_t value;
};

uint64_t hash_bytes(const void *data, size_t size) { return XXH3_64bits(data, size); }

static uint32_t grown_capacity(struct arena *arena, uint32_t capacity) {
  if (capacity > UINT32_MAX / 2) fail(arena->failure, FAILURE_MEMORY, "out of memory: a table passes 2^30 entries");
  /* Small tables grow faster: clearing slots costs less than moving entries. */
  return capacity ? capacity * (capacity < 1024 ? 4 : 2) : 16;
}

static struct number_slot *find_number(const struct number_map *map, uint64_t key) {
  for (uint32_t at = (uint32_t)(mix_bits(key) >> 32);; at++) {
    struct number_slot *slot = &map->slots[at & (map->capacity - 1)];
    if (!slot->is_used || slot->key == key) return slot;
  }
}

uint32_t number_map_get(const struct number_map *map, uint64_t key) {
  if (!map->count) return MAP_ABSENT;
  const struct number_slot *slot = find_number(map, key);
  return slot->is_used ? slot->value : MAP_ABSENT;
}

void number_map_reserve(struct arena *arena, struct number_map *map, uint32_t count) {
  if (count <= map->capacity / 2) return;
  struct number_map grown = *map;
  while (count > grown.capacity / 2) grown.capacity = grown_capacity(arena, grown.capacity);
  grown.slots = arena_new(arena, struct number_slot, grown.capacity);
  /* No branch could learn which slots are used, so those are packed first. */
  for (size_t i = 0, packed = 0; packed < map->count; i++) packed += (map->slots[packed] = map->slots[i]).is_used;
  for (uint32_t i = 0; i < map->count; i++) *find_number(&grown, map->slots[i].key) = map->slots[i];
  *map = grown;
}

uint32_t *number_map_at(struct arena *arena, struct number_map *map, uint64_t key) {
  if (map->count >= map->capacity / 2) number_map_reserve(arena, map, map->count + 1);
  struct number_slot *slot = find_number(map, key);
  if (!slot->is_used) {
    *slot = (struct number_slot){key, MAP_ABSENT, true};
    map->count++;
  }
  return &slot->value;
}

static uint32_t hash_name(struct span key) { return (uint32_t)hash_bytes(key.data, key.length) | 1U << 31; }

static struct name_slot *find_name(const struct name_map *map, struct span key, uint32_t hash) {
  for (uint32_t at = hash;; at++) {
    struct name_slot *slot = &map->slots[at & (map->capacity - 1)];
    if (!slot->hash || (slot->hash == hash && span_equal(map->entries[slot->entry].key, key))) return slot;
  }
}

uint32_t name_map_get(const struct name_map *map, struct span key) {
  if (!map->count) return MAP_ABSENT;
  const struct name_slot *slot = find_name(map, key, hash_name(key));
  return slot->hash ? map->entries[slot->entry].value : MAP_ABSENT;
}

void name_map_prefetch(const struct name_map *map, struct span key) {
  if (map->capacity) __builtin_prefetch(&map->slots[hash_name(key) & (map->capacity - 1)]);
}

void name_map_reserve(struct arena *arena, struct name_map *map, uint32_t count) {
  if (count <= map->capacity / 2) return;
  struct name_map grown = *map;
  while (count > grown.capacity / 2) grown.capacity = grown_capacity(arena, grown.capacity);
  grown.slots = arena_new(arena, struct name_slot, grown.capacity);
  grown.entries = arena_raw(arena, struct name_entry, grown.capacity / 2);
  if (map->count) memcpy(grown.entries, map->entries, map->count * sizeof *map->entries);
  for (const struct name_slot *old = map->slots; map->capacity--; old++)
    if (old->hash) *find_name(&grown, grown.entries[old->entry].key, old->hash) = *old;
  *map = grown;
}

uint32_t *name_map_at(struct arena *arena, struct name_map *map, struct span key) {
  if (map->count >= map->capacity / 2) name_map_reserve(arena, map, map->count + 1);
  uint32_t hash = hash_name(key);
  struct name_slot *slot = find_name(map, key, hash);
  if (!slot->hash) {
    *slot = (struct name_slot){hash, map->count};
    map->entries[map->count++] = (struct name_entry){key, MAP_ABSENT};
  }
  return &map->entries[slot->entry].value;
}
