#include "machine/regalloc/snapshot.h"

enum { HALF = 32 };

/* Written so that compilers turn it into a few vector instructions. */
static uint64_t same_in_half(const uint32_t *a, const uint32_t *b) {
#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
  static const uint32_t bits[HALF] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                      FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};
  typedef uint32_t lanes __attribute__((vector_size(16), aligned(4), may_alias));
  lanes same = {0};
#pragma GCC unroll 8
  for (size_t i = 0; i < HALF; i += 4)
    same |= (lanes)(*(const lanes *)(a + i) == *(const lanes *)(b + i)) & *(const lanes *)(bits + i);
  return same[0] | same[1] | same[2] | same[3];
}

uint64_t same_holders(const uint32_t *a, const uint32_t *b, uint64_t among) {
  if (!among) return 0;
  uint64_t same = same_in_half(a, b);
  if (among >> HALF) same |= same_in_half(a + HALF, b + HALF) << HALF;
  return same & among;
}

void start_snapshots(struct allocation *alloc) {
  size_t words = alloc->end_held_word - alloc->first_held_word;
  array_expect(alloc->arena, &alloc->held_words, WORD_LIMIT + 2 * words * alloc->block_count);
  array_expect(alloc->arena, &alloc->old_holders, (alloc->block_count + 2) * (size_t)(2 * HALF));
  array_reserve(alloc->arena, &alloc->held_words, alloc->end_held_word + 1);
  for_each_held_word (i, alloc) alloc->held_words.items[i] = (struct held_word){0};
  alloc->held_words.count = alloc->end_held_word;
}

snapshot_id take_snapshot(struct allocation *alloc) {
  snapshot_id id = alloc->held_words.count - alloc->first_held_word;
  array_reserve(alloc->arena, &alloc->held_words, alloc->end_held_word - alloc->first_held_word);
  for_each_held_word (i, alloc) {
    uint64_t occupied = alloc->occupied.words[i];
    alloc->held_words.items[alloc->held_words.count++] =
        (struct held_word){occupied, alloc->saved.words[i], alloc->old_holders.count};
    if (!occupied) continue;
    array_reserve(alloc->arena, &alloc->old_holders, 2 * HALF);
    uint32_t *copy = alloc->old_holders.items + alloc->old_holders.count;
    memcpy(copy, alloc->holders + i * 64, HALF * sizeof *copy);
    alloc->old_holders.count += HALF;
    if (!(occupied >> HALF)) continue;
    memcpy(copy + HALF, alloc->holders + i * 64 + HALF, HALF * sizeof *copy);
    alloc->old_holders.count += HALF;
  }
  return id;
}

void omit_from_snapshot(struct allocation *alloc, snapshot_id id, const struct live_value *value) {
  for (unsigned unit = value->reg; unit < value->reg + value->size; unit++)
    alloc->held_words.items[id + unit / 64].occupied &= ~(1ULL << unit % 64);
}

void restore_registers(struct allocation *alloc, const struct held_word *words) {
  uint64_t arriving[WORD_LIMIT];
  for_each_held_word (i, alloc) {
    uint64_t occupied = alloc->occupied.words[i];
    uint64_t alike = occupied & words[i].occupied & ~(alloc->saved.words[i] ^ words[i].saved);
    uint64_t staying = same_holders(alloc->holders + i * 64, old_holders(alloc, &words[i]), alike);
    for_each_bit (bit, occupied & ~staying) holder_of(alloc, i * 64 + bit)->reg = NO_REGISTER;
    arriving[i] = words[i].occupied & ~staying;
    alloc->occupied.words[i] = words[i].occupied;
    alloc->saved.words[i] = words[i].saved & words[i].occupied;
  }
  /* Only now, as a value may have left a register of a later word. */
  for_each_held_word (i, alloc) {
    const uint32_t *holders = old_holders(alloc, &words[i]);
    for_each_bit (bit, arriving[i]) {
      uint32_t holder = alloc->holders[i * 64 + bit] = holders[bit];
      struct live_value *value = &alloc->values[holder / UNIT_LIMIT];
      value->reg = (register_id)(i * 64 + bit - holder % UNIT_LIMIT);
      value->is_saved = words[i].saved >> bit & 1;
    }
  }
}

void release_dead_values(struct allocation *alloc) {
  uint32_t position = alloc->position;
  for_each_held_word (i, alloc) {
    uint64_t dead = 0;
    for_each_bit (bit, alloc->occupied.words[i]) {
      struct live_value *value = holder_of(alloc, i * 64 + bit);
      if (position < value->last && value->bits[position / 64 - first_word(value)] >> position % 64 & 1) continue;
      value->reg = NO_REGISTER;
      dead |= 1ULL << bit;
    }
    release_units(alloc, i, dead);
  }
}
