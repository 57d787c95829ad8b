// cflags: -mstack-alignment=128
/* Callees find the stack so aligned, after a variable-length array too. */
#include <stdio.h>

__attribute__((noinline)) static unsigned misalignment(volatile char *room) {
  unsigned long stack;
  __asm__ volatile("move %0, $sp" : "=r"(stack) : "r"(room));
  return stack % 128;
}

__attribute__((noinline)) static unsigned with_array(int size) {
  volatile char room[size];
  return misalignment(room) + 1;
}

int main(void) {
  volatile char room[3] = {5};
  printf("%u %u\n", misalignment(room), with_array(room[0]));
}
