/* -pg calls _mcount by its own convention. */
// targets: o32 n64be
// cflags: -pg -fno-inline
#include <stdio.h>

void *volatile parent;

#if _MIPS_SIM == _ABIO32
#define STORE_AND_POP "sw $1, 0($2)\n addiu $sp, 8"
#else
#define STORE_AND_POP "sd $1, 0($2)"
#endif
__asm__(".set push\n.set noat\n.globl _mcount\n_mcount: la $2, parent\n" STORE_AND_POP "\n move $2, $ra\n"
        "move $ra, $1\n jr $2\n.set pop");

int leaf(int a, int b, int c, int d, int on_stack) {
  return (parent == __builtin_return_address(0)) + a + b + c + d + on_stack;
}

int main(void) { printf("%d\n", leaf(10, 20, 30, 40, 50)); }
