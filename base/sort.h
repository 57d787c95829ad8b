#pragma once

#include "base/arena.h"

struct keyed {
  uint64_t key;
  uint32_t value;
};

/* Sorts by key, stably and in linear time. There are fewer than 2^32 items. */
void sort_keyed(struct arena *scratch, struct keyed *items, size_t count);
