/* sched/deque.c, with a store buffer for the owner's `bottom`: without FENCE a thief can read a stale value. */
#define CAPACITY 2
#define ITEMS 4

short top, bottom, buffered_bottom;
byte items[CAPACITY], taken[ITEMS + 1];

inline fence() {
#ifdef FENCE
  bottom = buffered_bottom
#else
  skip
#endif
}

inline take(item) { atomic { taken[item]++; assert(item != 0 && taken[item] == 1) } }

inline pop() {
  mine = buffered_bottom - 1;
  buffered_bottom = mine;
  fence();
  seen = top;
  if
  :: mine > seen -> take(items[mine % CAPACITY])
  :: mine == seen ->
    item = items[mine % CAPACITY];
    atomic { bottom = buffered_bottom; if :: top == seen -> top++; take(item) :: else fi };
    buffered_bottom = mine + 1
  :: mine < seen -> buffered_bottom = mine + 1
  fi
}

active proctype owner() {
  short mine, seen;
  byte item, next = 1;
  do
  :: next <= ITEMS && buffered_bottom - top < CAPACITY ->
    items[buffered_bottom % CAPACITY] = next;
    buffered_bottom++;
    next++
  :: pop()
  :: next > ITEMS && buffered_bottom == top -> break
  od;
  for (next : 1 .. ITEMS) { assert(taken[next] == 1) }
}

active proctype memory() {
end:
  do :: atomic { bottom != buffered_bottom -> bottom = buffered_bottom } od
}

active [2] proctype thief() {
  short seen;
  byte item;
  do
  :: seen = top;
    if
    :: bottom > seen ->
      item = items[seen % CAPACITY];
      atomic { if :: top == seen -> top++; take(item) :: else fi; item = 0 }
    :: else
    fi
  :: break
  od
}
