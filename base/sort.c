#include "base/sort.h"

enum { SHORT_RUN = 24, WIDEST_DIGIT = 8 };

static void insertion_sort(struct keyed *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    struct keyed item = items[i];
    size_t at = i;
    for (; at && items[at - 1].key > item.key; at--) items[at] = items[at - 1];
    items[at] = item;
  }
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
