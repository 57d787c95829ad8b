/* Sets of small numbers, as plain arrays of words whose length the owner knows. */
#pragma once

#include "base/arena.h"

static inline size_t bitset_words(size_t bits) { return (bits + 63) / 64; }
static inline uint64_t *bitset_new(struct arena *arena, size_t bits) {
  return arena_new(arena, uint64_t, bitset_words(bits));
}
static inline bool bitset_has(const uint64_t *set, size_t bit) { return set[bit / 64] >> bit % 64 & 1; }
static inline void bitset_add(uint64_t *set, size_t bit) { set[bit / 64] |= 1ULL << bit % 64; }
static inline void bitset_remove(uint64_t *set, size_t bit) { set[bit / 64] &= ~(1ULL << bit % 64); }

/* The first member at or after `from`, or `bits` if there is none. */
static inline size_t bitset_next(const uint64_t *set, size_t bits, size_t from) {
  for (; from < bits; from = (from | 63) + 1) {
    uint64_t rest = set[from / 64] >> from % 64;
    if (rest) return min_u64(from + trailing_zeros(rest), bits);
  }
  return bits;
}

#define bitset_for_each(bit, set, bits) \
  for (size_t bit = bitset_next(set, bits, 0); (bit) < (bits); (bit) = bitset_next(set, bits, (bit) + 1))
