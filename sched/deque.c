/* The fences are those that Lê, Pop, Cohen and Zappa Nardelli proved enough for weak memory. */
#include "sched/deque.h"

bool deque_push(struct deque *deque, void *item) {
  uint64_t bottom = load_relaxed(&deque->bottom);
  if (bottom - load_acquire(&deque->top) >= DEQUE_CAPACITY) return false;
  ck_pr_store_ptr(&deque->items[bottom % DEQUE_CAPACITY], item);
  store_release(&deque->bottom, bottom + 1);
  return true;
}

void *deque_pop(struct deque *deque) {
  uint64_t bottom = load_relaxed(&deque->bottom) - 1;
  store_release(&deque->bottom, bottom);
  full_fence();
  uint64_t top = load_relaxed(&deque->top);
  int64_t others = (int64_t)(bottom - top);
  void *item = others < 0 ? NULL : ck_pr_load_ptr(&deque->items[bottom % DEQUE_CAPACITY]);
  if (others > 0) return item;
  /* The last item goes to whoever advances the top. */
  if (item && !compare_and_swap(&deque->top, top, top + 1)) item = NULL;
  store_release(&deque->bottom, bottom + 1);
  return item;
}

void *deque_steal(struct deque *deque) {
  for (;;) {
    uint64_t top = load_acquire(&deque->top);
    full_fence();
    if ((int64_t)(load_acquire(&deque->bottom) - top) <= 0) return NULL;
    void *item = ck_pr_load_ptr(&deque->items[top % DEQUE_CAPACITY]);
    if (compare_and_swap(&deque->top, top, top + 1)) return item;
  }
}
