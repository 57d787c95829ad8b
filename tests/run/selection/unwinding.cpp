// Callee-saved registers come back through frames of every shape.
// flags: -O2
// flags: -O0
// flags: -relocation-model=static
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int one = 1;
static volatile double half = 0.5;

NOINLINE void leave(const void *memory) {
  if (memory) throw one + 6;
}

// Holds other values than its caller's in the callee-saved registers.
#define BUSY(memory)                            \
  int a = one + 10, b = one + 20, c = one + 30; \
  double x = half * 3, y = half * 5;            \
  leave(memory);                                \
  return a * b * c + x * y

NOINLINE double large() {
  char memory[100000];
  BUSY(memory);
}

NOINLINE double dynamic() {
  alignas(128) char aligned[8];
  BUSY(one ? __builtin_alloca(one * 100) : aligned);
}

NOINLINE double late() {
  if (!one) return 0;
  if (one > 5) return half;
  BUSY("");
}

int main() {
  double (*const volatile functions[])() = {large, dynamic, late};
  for (auto function : functions) {
    int a = one + 1, b = one + 2, c = one + 3;
    double x = half + 1, y = half + 2;
    try {
      function();
    } catch (int thrown) {
      printf("%d %d %d %d %g %g\n", thrown, a, b, c, x, y);
    }
  }
}
