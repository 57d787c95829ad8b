// cflags: -fsanitize=function -fsanitize-trap=function -ftrap-function=stop
/* The words before a function are its own, and a trap calls the handler. */
#include <stdio.h>
#include <stdlib.h>

void stop(void) {
  puts("stopped");
  exit(0);
}

static int twice(int x) { return 2 * x; }
int (*volatile pointer)(int) = twice;

int main(void) {
  printf("%d\n", pointer(21));
  __builtin_trap();
}
