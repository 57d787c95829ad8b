/* Frames, branches and vectors that take the rarer paths of emission. It prints the same on every machine. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

/* Puts 140 KB of code on a path, so that branches round it cannot reach. */
#if defined(__mips__) && defined(FAR)
#define GAP() asm volatile(".fill 35000, 4, 0")
#else
#define GAP() asm volatile("")
#endif

static volatile int three = 3;

NOINLINE static void touch(void *memory, int size, unsigned long alignment) {
  if ((unsigned long)memory % alignment) puts("misaligned");
  memset(memory, size, size);
}

NOINLINE static int branches(int count, double limit) {
  int sum = 0;
  for (int i = 0; i < count; i++) {
    if (i & three) {
      GAP();
      sum += i;
    } else if (sum < limit) {
      GAP();
      touch(&sum, 1 - three / 3, 1);
      sum *= 3;
    } else {
      sum -= 7;
    }
  }
  return sum;
}

NOINLINE static double large(int a, int b, int c, int d, int e, int f, int g, int h, int i, double x) {
  char first[70000], second[70000];
  double kept = x * a;
  touch(first, sizeof first, 1);
  touch(second, b, 1);
  return kept + x + first[69999] + second[1] + c + d + e + f + g + h + i;
}

NOINLINE static int aligned(int size, ...) {
  va_list list;
  va_start(list, size);
  char fixed[64] __attribute__((aligned(256))), varying[size];
  touch(fixed, sizeof fixed, 256);
  touch(varying, size, 1);
  int sum = fixed[3] + varying[size - 1];
  for (int i = 0; i < 10; i++) sum += va_arg(list, int);
  va_end(list);
  return sum;
}

NOINLINE static double rotate(double a, double b, float c, float d, int turns) {
  while (turns--) {
    double wide = a;
    float narrow = c;
    a = b, b = wide, c = d, d = narrow;
    asm volatile("");
  }
  return a - 2 * b + 4 * c - 8 * d;
}

NOINLINE static double through_words(double value) {
  unsigned long long bits;
  memcpy(&bits, &value, sizeof bits);
  bits += 0x0010000000000000ULL;
  memcpy(&value, &bits, sizeof bits);
  return value;
}

NOINLINE static int choose(int key) {
  switch (key) {
  case 0: return three;
  case 1: return puts("one") > 0;
  case 2: return three * 5;
  case 3: return three << 4;
  case 5: return -three;
  default: return 9;
  }
}

typedef signed char bytes __attribute__((vector_size(4)));
typedef unsigned short halves __attribute__((vector_size(4)));
typedef short shorts __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));

NOINLINE static int lanes(bytes *a, halves *b, shorts *c, floats *d, int index) {
  (*a)[index] = (*a)[index - 2] + 1;
  *a = (*a > (bytes){0, 5, -9, 100}) ^ (*a >> 1) ^ __builtin_shufflevector(*a, *a, 3, 0, 1, 1);
  *b = (*b < (halves){40000, 7}) + (*b << (halves){1, 2}) + (*b >> (unsigned short)index);
  (*c)[index + 2] = (*c)[index];
  *c = __builtin_shufflevector(*c, *c + 3, 1, 2, 3, 4, 5, 6, 7, 8) * (shorts){1, 2, 3, 4, index, 6, 7, 8};
  (*d)[index] = (*d)[index - 1] * 2;
  *d += (floats){(*c)[0], 1, (*d)[0], 2};
  int sum = 0;
  for (int i = 0; i < 8; i++) sum = sum * 3 + (*a)[i % 4] + (*b)[i % 2] + (*c)[i] + (int)(*d)[i % 4];
  return sum;
}

int main(void) {
  printf("%d\n", branches(three * 7, 50));
  printf("%g\n", large(three, 20, three, 4, 5, 6, 7, 8, three, 1.5));
  printf("%d\n", aligned(three * 11, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  printf("%g %g\n", rotate(1, three, 5, three + 4, three), through_words(three + 0.1));
  for (int key = 0; key < three + 4; key++) printf("%d\n", choose(key));
  bytes a = {-3, 4, three, -128};
  halves b = {50000, three};
  shorts c = {1, -2, 3, -4, three, 6, 7, 8};
  floats d = {1, 2, three, 4};
  printf("%d\n", lanes(&a, &b, &c, &d, three));
}
