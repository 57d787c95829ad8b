/* Vectors of floats, whose lanes some chips compute two at a time. Every result is exact. */
#include "case.h"

typedef float four __attribute__((vector_size(16), aligned(4)));
typedef float two __attribute__((vector_size(8), aligned(4)));

static inline four small(const GLOBAL u32 *words) {
  return (four){words[0] % 64, words[1] % 64, words[2] % 64, words[3] % 64};
}

static inline u32 digest(four x) { return (int)x[0] + 3 * (int)x[1] + 5 * (int)x[2] + 7 * (int)x[3]; }

NOINLINE four blend(four a, four b, float scale) { return (a * b - a * scale + 2) * 24 - b; }

NOINLINE two rotate(two a, two b) { return (two){a[0] * b[0], a[0] * b[1]} + (two){-a[1] * b[1], a[1] * b[0]}; }

NOINLINE four swizzle(const four *in) {
  four a = in[0], b = in[1];
  return (four){a[1], a[0], a[3], a[3]} * -b + (four){b[0], b[0], b[3], b[2]} * (four){1, 0, 3, 5} - a * 0.5F * 4;
}

CASE(arguments) { return digest(blend(small(table + id), small(table + 9), n % 8)); }

CASE(complex_product) {
  two product = rotate((two){id, table[id] % 99}, (two){n % 50, table[id + 1] % 70});
  return (int)product[0] * 65536U + (int)product[1];
}

CASE(loaded) {
  four both[2] = {small(table + id), small(table + id + 4)};
  return digest(swizzle(both));
}

NOINLINE four accumulate(const four *in, u32 count) {
  four sum = {0};
  for (u32 i = 0; i < count; i++) sum += in[i % 2] * (float)i;
  return sum;
}

CASE(accumulated) {
  four both[2] = {small(table + id), small(table + 7)};
  return digest(accumulate(both, id % 7));
}
