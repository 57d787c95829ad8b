// flags: -O2
// flags: -O0
#include <stdio.h>

__attribute__((noinline)) static long interpret(const char *code) {
  static const void *const labels[] = {&&push, &&add, &&multiply, &&again, &&stop};
  long stack[8], *top = stack, rounds = 3;
  const char *next = code;
  goto *labels[*next++ - 'a'];
push:
  *top++ = *next++ - '0';
  goto *labels[*next++ - 'a'];
add:
  top--, top[-1] += *top;
  goto *labels[*next++ - 'a'];
multiply:
  top--, top[-1] *= *top;
  goto *labels[*next++ - 'a'];
again:
  if (--rounds) next = code + 2;
  goto *labels[*next++ - 'a'];
stop:
  return top[-1];
}

/* A loop with two entries. */
__attribute__((noinline)) static int irreducible(int n, int enters_late) {
  int sum = 0;
  if (enters_late) goto late;
  while (n > 0) {
    sum += printf("%d", n);
  late:
    switch (n-- & 3) {
    case 0: sum *= 3; break;
    case 1: sum += 7; break;
    case 2: sum ^= 5; break;
    case 3: sum -= printf("."); break;
    }
  }
  return sum;
}

int main(void) {
  static const char *volatile code = "a1a2ba3cde";
  static volatile int n = 6;
  printf("%ld\n", interpret(code));
  printf(" %d\n", irreducible(n, n & 1));
  printf(" %d\n", irreducible(n, n & 2));
}
