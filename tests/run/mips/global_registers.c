/* A variable in a register keeps its value in functions that need every other one. */
#include <stdio.h>

register long counter __asm__("$18");
register char *stack __asm__("$sp");

__attribute__((noinline)) static long step(long x) { return counter += x; }

__attribute__((noinline)) static long crowded(volatile long *in) {
  long a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5], g = in[6], h = in[7], i = in[8];
  step(1);
  step(a);
  return a + b * c + d * e + f * g + h * i;
}

int main(void) {
  long saved = counter, numbers[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  counter = 40;
  long sum = crowded(numbers), result = counter;
  counter = saved;
  printf("%ld %ld %d\n", sum, result, stack <= (char *)numbers);
}
