#include <stdio.h>

__attribute__((noinline)) static int by_distance(int which) {
  static const int distances[] = {&&a - &&a, &&b - &&a, &&c - &&a};
  goto *(&&a + distances[which]);
a:
  return puts("a");
b:
  return puts("b") + 1;
c:
  return puts("c") + 2;
}

__attribute__((noinline)) static int by_address(int which) {
  static void *const places[] = {&&a, &&b};
  goto *places[which];
a:
  return puts("first");
b:
  return puts("second") + 1;
}

int main(void) {
  for (volatile int i = 2; i >= 0; i--) by_distance(i);
  for (volatile int i = 0; i < 2; i++) by_address(i);
  return 0;
}
