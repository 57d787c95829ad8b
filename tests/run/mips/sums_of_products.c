/* Loops whose sum stays in HI and LO, and neighbours of theirs where it cannot. */
// targets: o32 o32be dsp
#include <stdio.h>

typedef long long sum;
#define LOOP(name, ...)                                                       \
  __attribute__((noinline)) sum name(const int *a, const int *b, int count) { \
    sum s = 7, t = -1;                                                        \
    _Pragma("nounroll") for (int i = 0; i < count; i++) { __VA_ARGS__; }      \
    return s ^ t;                                                             \
  }

LOOP(plain, s += (sum)a[i] * b[i])
LOOP(twice, s += (sum)a[i] * b[i]; s -= (sum)a[i + 1] * a[i + 2])
LOOP(sometimes, if (a[i] & 16) s += (sum)(unsigned)b[i] * (unsigned)b[i + 1])
LOOP(either, if (a[i] & 16) s += (sum)a[i + 2] * b[i]; else s -= (sum)b[i + 1] * a[i + 1])
LOOP(two_sums, s += (sum)a[i] * b[i]; t -= (sum)a[i] * a[i])
LOOP(leaves_before, if (a[i] % 2 && i > 5) break; s += (sum)a[i] * b[i])
LOOP(leaves_after, t = s; s += (sum)a[i] * b[i]; if (s < 0 && i > 3) break)
LOOP(scaled, s = (s + (sum)a[i] * b[i]) >> 3)
LOOP(multiplies, s += (sum)(int)((unsigned)a[i] * b[i]) * b[i])
LOOP(nested, for (int k = 0; k < i; k++) s += (sum)a[k] * b[i])

int main(void) {
  sum (*const loops[])(const int *, const int *, int) = {plain,         twice,        sometimes, either,     two_sums,
                                                         leaves_before, leaves_after, scaled,    multiplies, nested};
  int numbers[40];
  for (unsigned i = 0, x = 1; i < 40; i++) numbers[i] = (int)(x = x * 1664525 + 1013904223) >> 3;
  for (int i = 0; i < 10; i++)
    printf("%llx %llx %llx\n", loops[i](numbers, numbers, 0), loops[i](numbers, numbers + 9, 1),
           loops[i](numbers, numbers + 20, 15));
}
