/* eh.return leaves a frame for a handler, with the stack moved and the callee-saved registers as they were. */
// targets: o32 n64be
#include <stdio.h>
#include <stdlib.h>

char *stack_before;

void report(char *stack, long kept) {
  printf("%d %ld\n", (int)(stack - stack_before), kept);
  exit(0);
}

void handler(void);
__asm__("handler: move $4, $sp\n move $5, $16\n move $25, $17\n jalr $25");

__attribute__((noinline)) void leave(long bytes, void *to) {
  __builtin_unwind_init();
  __asm__ volatile("li $16, 0\n li $17, 0" ::: "$16", "$17");
  __builtin_eh_return(bytes, to);
}

int main(void) {
  register long kept __asm__("$16") = 99, bytes __asm__("$4") = -64;
  register void *next __asm__("$17") = report, *to __asm__("$5") = handler, *callee __asm__("$25") = leave;
  __asm__ volatile("move %0, $sp" : "=r"(stack_before));
  __asm__ volatile("jalr $25" : : "r"(kept), "r"(bytes), "r"(next), "r"(to), "r"(callee) : "memory");
}
