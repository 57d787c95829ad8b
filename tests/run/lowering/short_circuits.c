#include <stdio.h>

#define TEST(name, condition)                                                \
  __attribute__((noinline)) static int name(int a, int b, int c, double d) { \
    int result = a;                                                          \
    if (condition)                                                           \
      result = putchar('#') + b;                                             \
    else                                                                     \
      putchar('.');                                                          \
    return result;                                                           \
  }

TEST(both, (a < 1) & (b != c))
TEST(either, (a == 1) | (d > b))
TEST(mixed, ((a > b) & (b > c)) | ((c == 2) & !(d < a)))
TEST(negated, !((a == b) | (b == c)) & (a != 0))
TEST(zeros, (a == 0) & (b == 0))
TEST(likely, __builtin_expect((a != 2) && (b < c || d != 1), 1))

int main(void) {
  static int (*const volatile tests[])(int, int, int, double) = {both, either, mixed, negated, zeros, likely};
  for (int i = 0; i < 6; i++) {
    int sum = 0;
    for (int k = 0; k < 81; k++) sum += tests[i](k % 3, k / 3 % 3, k / 9 % 3, k / 27);
    printf(" %d\n", sum);
  }
}
