/* What assembly shares between the module and its functions, and what it may say of later text. */
#include <stdio.h>

__asm__(".macro triple to, from\n addu \\to, \\from, \\from\n addu \\to, \\from\n.endm\n"
        "STEP = 2f - 1f\n.pushsection .rodata\n1: .space 12\n2: .popsection");

int table[4] = {1, 2, 3, 4};
extern const char once[];

static inline __attribute__((always_inline)) void define_once(void) {
  __asm__ volatile(".ifndef once\n.pushsection .rodata.once, \"a?\"\nonce: .asciz \"once\"\n.popsection\n.endif");
}

__attribute__((noinline)) int tripled(int x) {
  int result;
  define_once();
  __asm__("triple %0, %1\n addiu %0, STEP" : "=&r"(result) : "r"(x));
  return result;
}

__attribute__((noinline)) int ahead(void) {
  int result;
  define_once();
  __asm__("li %0, (2f - 1f) / 4 | LATE\n1: nop; nop; nop\n2: LATE = 0x10000" : "=r"(result));
  return result;
}

int main(void) {
  int *third, low;
  long wide;
  __asm__ volatile(".pushsection .data\n.byte 1\n1: .word %1 - 2f\n2: .popsection\n"
                   "la %0, 1b"
                   : "=r"(third)
                   : "i"(&table[2]));
  __asm__(".if %1 > 0\n li %0, 1\n.else\n li %0, 0\n.endif" : "=r"(wide) : "i"(0x180000000LL));
  __asm__("mult %1, %2" : "=l"(low) : "r"(6), "r"(7) : "hi");
  /* Two halves of a nop. */
  __asm__ volatile(".2byte 0");
  __asm__ volatile(".2byte 0");
  printf("%d %x %s %d %ld %d\n", tripled(5), ahead(), once, *(int *)((char *)(third + 1) + *third), wide, low);
}
