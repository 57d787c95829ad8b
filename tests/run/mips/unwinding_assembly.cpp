// Exceptions pass through frames that assembly describes: its own, and a compiled function's that it has changed.
// targets: o32
#include <cstdio>
#include <initializer_list>

extern "C" void through_module(void (*)());
asm(".globl through_module\n.set push\n.set noreorder\nthrough_module: .cfi_startproc\n"
    "addiu $sp, -24\n.cfi_def_cfa_offset 24\nsw $ra, 20($sp)\n.cfi_offset $ra, -4\n"
    "move $25, $4\njalr $25\nnop\nlw $ra, 20($sp)\njr $ra\naddiu $sp, 24\n.cfi_endproc\n.set pop");

extern "C" __attribute__((naked, noinline)) void through_naked(void (*)()) {
  asm("addiu $sp, -32\n.cfi_adjust_cfa_offset 32\nsw $ra, 28($sp)\n.cfi_rel_offset $ra, 28\n"
      "move $25, $4\njalr $25\nlw $ra, 28($sp)\naddiu $sp, 32\njr $ra");
}

extern "C" void through_shared(void (*)());
static inline __attribute__((always_inline)) void define_shared() {
  asm volatile(".ifndef through_shared\n.pushsection .text\n.globl through_shared\nthrough_shared: .cfi_startproc\n"
               "addiu $sp, -24\n.cfi_def_cfa_offset 24\nsw $ra, 20($sp)\n.cfi_offset $ra, -4\n"
               "move $25, $4\njalr $25\n.cfi_endproc\n.popsection\n.endif");
}

void defines_it_too() { define_shared(); }

int main() {
  define_shared();
  for (auto *volatile through : {through_module, through_naked, through_shared}) {
    try {
      through([] { throw 7; });
    } catch (int number) {
      std::printf("caught %d\n", number);
    }
  }
}
