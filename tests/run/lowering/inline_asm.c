// flags: -O2
// flags: -O0
#include <stdio.h>

static volatile int five = 5;

__attribute__((noinline)) static int leave_early(int x) {
  int doubled;
  __asm__ goto("addu %0, %1, %1\n\tbltz %1, %l[negative]" : "=&r"(doubled) : "r"(x) : : negative);
  return doubled + 1;
negative:
  return doubled - 1;
}

int main(void) {
  int sum = five, product, word = 0, copy;
  __asm__("addiu %0, %0, %1" : "+r"(sum) : "I"(37));
  __asm__("mult %1, %2\n\tmflo %0" : "=r"(product) : "r"(sum), "r"(five) : "hi", "lo");
  __asm__("sw %1, %0" : "=m"(word) : "r"(product));
  __asm__("" : "=g"(word) : "0"(word));
  __asm__("lw %0, %1" : "=r"(copy) : "m"(word));
  printf("%d %d %d %d\n", sum, product, word, copy);

  int early, late;
  __asm__("li %0, 1\n\taddu %0, %0, %2\n\taddu %1, %2, %z3" : "=&r"(early), "=r"(late) : "r"(five), "Jr"(0));
  printf("%d %d\n", early, late);

  register int fixed __asm__("$9") = five;
  __asm__("sll $9, $9, 2" : "+r"(fixed));
  int moved = fixed;
  double real = five;
  __asm__("add.d %0, %1, %1" : "=f"(real) : "f"(real));
  long long wide = 0x100000002LL * five;
  char narrow = (char)five;
  __asm__("" : "+r"(wide), "+r"(narrow));
  __asm__ volatile("" : : "r,m"(wide) : "memory");
  __asm__ volatile("" : : "X"(real), "g"(narrow));
  printf("%d %g %llx %d\n", moved, real, wide, narrow);

  int before = five;
  __asm__ volatile("li $16, 0\n\tli $2, 0\n\tli $8, 0" : : : "$16", "$2", "$8");
  printf("%d %d %d\n", before, leave_early(five), leave_early(-five));
}
