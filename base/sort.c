#include "base/sort.h"

enum { TINY_RUN = 4, SHORT_RUN = 24, RANKED_RUN = 40, INDEX_BITS = 6, WIDEST_DIGIT = 8 };

static void insertion_sort(struct keyed *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    struct keyed item = items[i];
    size_t at = i;
    for (; at && items[at - 1].key > item.key; at--) items[at] = items[at - 1];
    items[at] = item;
  }
}

/* An item's place is the number of those below it. Counting them four at a time takes no branch that depends on a key,
 * while insertion mispredicts one for each item. Returns false if a key is too wide to share a lane with an index. */
static bool sort_by_rank(struct keyed *items, size_t count) {
  typedef int32_t lanes __attribute__((vector_size(16)));
  enum { LANES = 4, STEP = 2 * LANES };
  _Static_assert(RANKED_RUN % STEP == 0 && RANKED_RUN <= 1 << INDEX_BITS, "whole steps, and each index fits");
  union {
    int32_t each[RANKED_RUN];
    lanes groups[RANKED_RUN / LANES];
  } keys, ranks;
  uint32_t values[RANKED_RUN];
  size_t groups = align_up(count, STEP) / LANES;
  keys.groups[groups - 2] = keys.groups[groups - 1] = (lanes){0} + INT32_MAX;
  uint64_t bits = 0;
  for (size_t i = 0; i < count; i++) {
    bits |= items[i].key;
    keys.each[i] = (int32_t)(items[i].key << INDEX_BITS | i);
    values[i] = items[i].value;
  }
  if (bits >> (31 - INDEX_BITS)) return false;
  for (size_t group = 0; group < groups; group += 2) {
    lanes low = keys.groups[group], high = keys.groups[group + 1], low_ranks = {0}, high_ranks = {0};
    for (const int32_t *next = keys.each; next < keys.each + groups * LANES; next += STEP) {
#pragma GCC unroll 8
      for (size_t i = 0; i < STEP; i++) {
        low_ranks -= low > next[i];
        high_ranks -= high > next[i];
      }
    }
    ranks.groups[group] = low_ranks;
    ranks.groups[group + 1] = high_ranks;
  }
  for (size_t i = 0; i < count; i++)
    items[ranks.each[i]] = (struct keyed){(uint32_t)keys.each[i] >> INDEX_BITS, values[i]};
  return true;
}

static void distribute(const struct keyed *from, struct keyed *to, size_t count, unsigned shift, unsigned width) {
  uint32_t starts[1 << WIDEST_DIGIT], mask = (1U << width) - 1;
  memset(starts, 0, sizeof *starts << width);
  for (const struct keyed *item = from; item < from + count; item++) starts[item->key >> shift & mask]++;
  for (uint32_t digit = 0, sum = 0; digit <= mask; digit++) {
    uint32_t members = starts[digit];
    starts[digit] = sum;
    sum += members;
  }
  for (const struct keyed *item = from; item < from + count; item++) to[starts[item->key >> shift & mask]++] = *item;
}

void sort_keyed(struct arena *scratch, struct keyed *items, size_t count) {
  if (count > TINY_RUN && count <= RANKED_RUN && sort_by_rank(items, count)) return;
  if (count <= SHORT_RUN) {
    insertion_sort(items, count);
    return;
  }
  uint64_t differing = 0;
  for (size_t i = 1; i < count; i++) differing |= items[i].key ^ items[0].key;
  struct arena_mark mark = arena_mark(scratch);
  struct keyed *from = items, *to = arena_raw(scratch, struct keyed, count);
  while (differing) {
    unsigned shift = trailing_zeros(differing);
    /* Narrow digits have fewer counters, so the bits are spread evenly over the passes that they need. */
    unsigned bits = log2_floor(differing) + 1 - shift, passes = (bits + WIDEST_DIGIT - 1) / WIDEST_DIGIT;
    unsigned width = (bits + passes - 1) / passes;
    distribute(from, to, count, shift, width);
    differing &= ~low_mask(shift + width);
    struct keyed *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != items) memcpy(items, from, count * sizeof *items);
  arena_rewind(scratch, mark);
}
