// targets: o32 o32be n64 n64be n32 o32r6 n64r6
// flags: -O2
// flags: -O0 -relocation-model=static
#include <stdio.h>

static volatile int seven = 7;
static int cell = 40;

__attribute__((noinline)) static int jumps_if_odd(int value) {
  asm goto("andi $1, %0, 1\n bnez $1, %l[odd]" : : "r"(value) : : odd);
  return 10;
odd:
  return 11;
}

int main(void) {
  int sum, count = seven, loaded;
  asm("addu %0, %1, %2" : "=r"(sum) : "r"(count), "I"(-3));
  printf("%d\n", sum);

  asm("move %0, $0\n1: addu %0, %0, %1\n addiu %1, -1\n bnez %1, 1b" : "=&r"(sum), "+r"(count));
  printf("%d %d\n", sum, count);

  asm volatile(".set push; .set noreorder; b 1f; li %0, 5; li %0, 6; 1: .set pop" : "=r"(sum));
  printf("%d\n", sum);

  asm volatile("1: ll %0, %1\n addiu $1, %0, 2\n sc $1, %1\n beqz $1, 1b" : "=&r"(loaded), "+ZC"(cell));
  printf("%d %d\n", loaded, cell);

  asm("or %0, %z1, %x2\n addiu %0, %0, %m3 # a comment\n sll %0, %0, %y4"
      : "=r"(sum)
      : "Jr"(0), "i"(-1), "i"(2), "i"(4));
  printf("%x\n", sum);

  asm("li %0, 0x12345678 /* another */\n xor %0, %0, 0x10000 * 3\n subu %0, 8" : "=r"(sum));
  printf("%x\n", sum);

  double twice;
  asm("add.d %0, %1, %1" : "=f"(twice) : "f"(seven + 0.25));
  printf("%g\n", twice);

  register int fixed asm("$16") = seven;
  asm("sll $16, $16, 1\n li $17, 1\n li $31, 2" : "+r"(fixed) : : "$17", "$31");
  printf("%d\n", fixed);

  long long wide = 0x100000002LL * seven;
  int low, high;
#if _MIPS_SIM == _ABIO32
  asm("move %0, %L2\n move %1, %M2" : "=&r"(low), "=r"(high) : "r"(wide));
#else
  asm("sll %0, %2, 0\n dsra %1, %2, 32" : "=&r"(low), "=r"(high) : "r"(wide));
#endif
  printf("%d %d\n", low, high);

  printf("%d %d\n", jumps_if_odd(seven), jumps_if_odd(seven + 1));
}
