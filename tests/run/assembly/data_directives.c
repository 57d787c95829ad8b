#include <stdio.h>

asm(".data\n .balign 8\n .globl reals, single, varying\n .type reals, @object\n"
    "reals: .double 1.5, -2e10\n"
    "single: .float 0.25\n"
    "varying: .uleb128 300\n .sleb128 -300\n"
    ".comm shared, 64, 32\n");

extern double reals[2];
extern float single;
extern unsigned char varying[4], shared[64];

int main(void) {
  printf("%g %g %g\n", reals[0], reals[1], single);
  printf("%02x %02x %02x %02x\n", varying[0], varying[1], varying[2], varying[3]);
  shared[63] += 9;
  printf("%d %d\n", (int)((unsigned long)shared % 32), shared[63]);
}
