#include <stdio.h>

unsigned fibonacci(unsigned n);

int main(int count, char **words) {
  (void)words;
  printf("fibonacci(%d) = %u\n", 29 + count, fibonacci(29 + (unsigned)count));
  return 0;
}
