#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

static volatile double two = 2, minus = -1;
static jmp_buf place;

#define EQUAL(size) (memcmp(a, b, size) == 0)

__attribute__((noinline)) static void compare(const char *a, const char *b) {
  printf("%d%d%d%d%d%d%d%d\n", EQUAL(2), EQUAL(3), EQUAL(4), EQUAL(7), EQUAL(8), EQUAL(13), EQUAL(16),
         memcmp(a, b, 8) < 0);
}

__attribute__((noinline)) static void jump(int value) { longjmp(place, value); }

int main(void) {
  for (int i = 0; i < 17; i += 2) {
    char a[] = "-0123456789abcdefg", b[] = "--0123456789abcdefg";
    b[2 + i]++;
    compare(a + 1, b + 2);
  }

  errno = 0;
  double root = sqrt(two);
  printf("%.6f %d", root, errno);
  root = sqrt(minus);
  printf(" %d %d\n", isnan(root) != 0, errno == EDOM);

  volatile int jumps = 0;
  double kept = two * 3;
  if (setjmp(place) < 3) jump(++jumps);
  printf("%d %g\n", jumps, kept);
}
