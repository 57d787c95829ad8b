/* A work-stealing deque (Chase and Lev). Only its owner may push and pop; any thread may steal. It never blocks and
 * never grows. A zeroed deque is empty. */
#pragma once

#include "sched/atomics.h"

enum { DEQUE_CAPACITY = 64 };

struct deque {
  uint64_t top; /* thieves advance it */
  char own_line[CACHE_LINE];
  uint64_t bottom;
  void *items[DEQUE_CAPACITY];
};

/* False if the deque is full. */
bool deque_push(struct deque *deque, void *item);

/* The newest item, or NULL. */
void *deque_pop(struct deque *deque);

/* The oldest item, or NULL if the deque was seen empty. */
void *deque_steal(struct deque *deque);

static inline bool deque_is_empty(const struct deque *deque) {
  return (int64_t)(load_relaxed(&deque->bottom) - load_relaxed(&deque->top)) <= 0;
}
