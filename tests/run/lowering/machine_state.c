// targets: o32 o32be
#include <fenv.h>
#include <stdio.h>

register char *stack_pointer __asm__("sp");

/* The labels are never jumped to, and the second is where two paths meet. */
__attribute__((noinline)) static void labels(int count, void *volatile *places) {
first:
  places[0] = &&first;
  for (int i = 0; i < count; i++) {
    if (i == 2) goto second;
    putchar('.');
  }
second:
  places[1] = &&second;
}

int main(void) {
  static const int modes[] = {FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
  for (int i = 0; i < 4; i++) {
    fesetround(modes[i]);
    printf("%d", __builtin_flt_rounds());
  }
  void *volatile places[2] = {0, 0};
  labels(printf("\nxyz"), places);
  printf("%d %d\n", (char *)places[1] > (char *)places[0], (unsigned long)((char *)places - stack_pointer) < 256);
}
