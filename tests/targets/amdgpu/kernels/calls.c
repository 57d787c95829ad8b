#include "case.h"

static NOINLINE u32 twice(u32 x) { return 2 * x + 1; }
static NOINLINE u32 square(u32 x) { return x * x; }
static NOINLINE u32 scramble(u32 x) { return twice(x) ^ square(x >> 3); }
static u32 (*const operations[])(u32) = {twice, square, scramble};

CASE(direct) { return scramble(table[id]) + twice(n) + id; }
CASE(divergent_call) { return id % 3 ? table[id] + scramble(id) : n; }
CASE(uniform_pointer) { return operations[n % 3](table[id]) + id; }
CASE(divergent_pointer) { return operations[table[id] % 3](id + n) + id; }

static NOINLINE u32 fibonacci(u32 x) { return x < 2 ? x : fibonacci(x - 1) * 3 + fibonacci(x - 2); }
CASE(recursive) { return fibonacci(table[id] % 9); }

static NOINLINE u32 odd(u32 x, u32 sum);
static NOINLINE u32 even(u32 x, u32 sum) { return x ? odd(x - 1, sum * 5) : sum; }
static NOINLINE u32 odd(u32 x, u32 sum) { return x ? even(x - 1, sum + x) : ~sum; }
CASE(mutual) { return even(id % 7, n); }

NOINLINE u32 forward(u32 x, u32 y) { return scramble(x + y); }
CASE(tail) { return forward(id, n) + 1; }

typedef u32 sixteen __attribute__((vector_size(64)));
NOINLINE u32 many(sixteen a, sixteen b, sixteen c, u64 d, uint8_t e) {
  return a[1] + b[15] * c[0] - c[14] + (d >> 31) + e;
}
NOINLINE u32 many_again(sixteen a, sixteen b, sixteen c, u64 d) { return many(c, a, b, d + 1, 3) ^ c[9]; }
CASE(stack_arguments) {
  sixteen a, b, c;
  for (u32 i = 0; i < 16; i++) a[i] = id + i, b[i] = table[i], c[i] = table[id + i];
  return many(a, b, c, (u64)n * table[id], id) + many_again(a, b, c, id);
}

struct big {
  u32 words[40];
};
NOINLINE struct big shuffle(struct big in, u32 by) {
  struct big out;
  for (u32 i = 0; i < 40; i++) out.words[(i + by) % 40] = in.words[i] += i;
  return out;
}
CASE(by_value) {
  struct big in;
  for (u32 i = 0; i < 40; i++) in.words[i] = table[id + i];
  return shuffle(in, id).words[n % 40] + in.words[id % 40];
}

NOINLINE void fill(u32 *words, u32 count, u32 seed) {
  for (u32 i = 0; i < count; i++) words[i] = seed *= 77;
}
NOINLINE u32 aligned_array(u32 seed) {
  _Alignas(256) u32 words[9];
  u32 *volatile address = words;
  fill(words, 9, seed);
  return words[seed % 9] + (uintptr_t)address % 256;
}
CASE(realigned) {
  u32 words[3];
  fill(words, 3, id);
  return aligned_array(words[2]) + words[id % 3];
}

NOINLINE u32 variable_array(u32 count, u32 seed) {
  u32 words[count];
  fill(words, count, seed);
  return words[count - 1] + words[seed % count];
}
CASE(dynamic_stack) { return variable_array(n % 20 + 1, id) + variable_array(id % 11 + 1, n); }

NOINLINE u32 far_array(u32 seed) {
  volatile u32 words[1500];
  words[1] = seed, words[1499] = ~seed, words[1200 + seed % 50] = 5;
  return words[1] * words[1499] + words[1200 + seed % 50];
}
CASE(large_frame) { return far_array(table[id]); }

/* The second passes its arguments on in other registers, and has a frame and saved registers to undo first. */
NOINLINE u64 last_step(u32 a, u64 b, u32 c) { return a % 7 ? b * c : b + a; }
NOINLINE u64 only_forwards(u32 a, u32 b) { return last_step(b, a, a ^ b); }
NOINLINE u64 forwards_later(u32 a, u32 b) { return only_forwards(only_forwards(a, 3) >> 5, a + b); }

CASE(tail_calls) { return id % 3 ? forwards_later(table[id], n) >> 9 : id; }

/* Together these arrays would overflow the stack, so each must be freed, though only some lanes make them. */
NOINLINE u32 ends_of(volatile u32 *words, u32 count) { return words[0] + words[count - 1]; }

CASE(arrays_freed_in_a_branch) {
  u32 sum = 0;
  for (u32 round = 0; id % 4 && round < 40; round++) {
    u32 count = 200 + id % 3, words[count];
    words[0] = round, words[count - 1] = id;
    sum += ends_of(words, count);
  }
  return sum;
}
