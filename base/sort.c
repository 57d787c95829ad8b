#include "base/sort.h"

enum { SHORT_RUN = 40 };

static void insertion_sort(struct keyed *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    struct keyed item = items[i];
    size_t at = i;
    for (; at && items[at - 1].key > item.key; at--) items[at] = items[at - 1];
    items[at] = item;
  }
}

static void distribute(const struct keyed *from, struct keyed *to, size_t count, unsigned shift) {
  size_t starts[257] = {0};
  for (size_t i = 0; i < count; i++) starts[(from[i].key >> shift & 255) + 1]++;
  for (unsigned digit = 1; digit < 256; digit++) starts[digit] += starts[digit - 1];
  for (size_t i = 0; i < count; i++) to[starts[from[i].key >> shift & 255]++] = from[i];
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
    distribute(from, to, count, shift);
    differing &= ~low_mask(shift + 8);
    struct keyed *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != items) memcpy(items, from, count * sizeof *items);
  arena_rewind(scratch, mark);
}
