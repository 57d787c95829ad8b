/* What reaches the selection rules that no single expression does. */
#include "case.h"

#ifdef __AMDGPU__
static __attribute__((address_space(3), loader_uninitialized)) u32 rows[128][8];
#else
static u32 rows[128][8];
#endif

CASE(constants_in_phis) {
  float sum = 0.3F;
  _Bool was_large = 1, was_odd = id > 9;
#pragma nounroll
  for (u32 i = 0; i < n % 7; i++) {
    sum = was_large ? sum + id : sum * 0.5F;
    if (was_odd) sum += 3;
    was_large = table[i] > n;
    was_odd = table[id + i] > n;
  }
  return sum * 64;
}

CASE(uniform_truth_after_divergent_loop) {
  _Bool is_large;
  u32 i = 0;
  do is_large = table[i] > n;
  while (table[++i] % 16 != id % 16);
  return is_large ? table[id] : id;
}

static NOINLINE u32 scribble(u32 *words, u32 count) { return (words[count - 1] = count) + (words[0] ^= 5); }
CASE(arrays_in_a_loop) {
  u32 sum = id;
  for (u32 i = 2; i < n % 5 + 4; i++) {
    u32 words[i];
    words[0] = sum;
    sum += scribble(words, i);
  }
  return sum;
}

CASE(hints_and_traps) {
  __builtin_prefetch((const void *)(table + id));
  if (table[id] == n) __builtin_trap();
  return id;
}

CASE(two_words_of_a_row) {
  for (u32 i = 0; i < 8; i++) rows[id][i ^ n % 8] = table[id + i];
  return rows[id][1] - rows[id][6];
}
