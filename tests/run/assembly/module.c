// targets: o32 o32be n64 n64be n32 o32r6 n64r6
// flags: -O2
// flags: -relocation-model=static
#include <stdio.h>

asm(".macro function name\n .text\n .globl \\name\n .ent \\name\n\\name:\n .endm\n"
    ".macro times reg, count=2\n .rept \\count\n addu \\reg, \\reg, \\reg\n .endr\n .endm\n"
    "function times_32\n"
    "  move $v0, $a0\n times $v0\n times $v0, 3\n jr $ra\n"
    ".end times_32\n"

    "function read_table\n"
    "  .set noreorder\n .cpload $25\n .set reorder\n .cpsetup $25, $15, read_table\n"
    "  lw $v0, table + 4\n"
    "  la $v1, table\n lw $v1, 8($v1)\n"
    "  blt $v0, $v1, .Lless\n neg $v1\n"
    ".Lless: addu $v0, $v1\n .cpreturn\n j $ra\n"
    ".end read_table\n"

    ".data\n .p2align 2\n .globl table\n"
    "base = 10\n"
    "table: .irp n, 1, 2, 3\n .word base * \\n\n .endr\n"
    "  .if base > 20\n .word 1\n .elseif base == 10\n .word 2f - 1f\n .else\n .word 3\n .endif\n"
    ".pushsection .rodata.words, \"a\", @progbits\n .globl words\n"
    "words:\n1: .asciz \"a;b#c\\t\\x41\\101\"\n2:\n"
    ".popsection\n .word (1 << 4) | 3, 'a', . - table\n .previous\n");

int times_32(int), read_table(void);
extern int table[];
extern const char words[];

extern const struct note { int distance, value; } __start_notes[], __stop_notes[];

int main(void) {
  printf("%d %d %s\n", times_32(3), read_table(), words);
  for (int i = 0; i < 7; i++) printf("%d\n", table[i]);
  asm volatile("1: nop\n .pushsection notes, \"a\"\n .balign 4\n .word 1b - ., %0\n .popsection" : : "i"(77));
  const struct note *note = __start_notes;
  printf("%d %d %d\n", (int)(__stop_notes - note), note->value, *(const int *)((const char *)note + note->distance));
}
