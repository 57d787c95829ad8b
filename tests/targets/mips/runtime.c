/* Starts the generated program without a C library, so that it links for any ABI and float convention. */
#include <stddef.h>

#if _MIPS_SIM == _ABI64
#define POINTER ".dword"
#define LOAD "ld"
enum { WRITE = 5001, EXIT = 5058 };
#else
#define POINTER ".word"
#define LOAD "lw"
#if _MIPS_SIM == _ABIO32
enum { WRITE = 4004, EXIT = 4001 };
#else
enum { WRITE = 6001, EXIT = 6058 };
#endif
#endif

__asm__(".text; .set push; .set noreorder; .globl __start; .align 3\n"
        "__start: bal 1f; nop; " POINTER " start\n"
        "1: " LOAD " $25, 0($31); jr $25; nop; .set pop");

static void system_call(long number, long a, long b, long c) {
  register long result __asm__("$2") = number, first __asm__("$4") = a, second __asm__("$5") = b,
                       third __asm__("$6") = c;
  __asm__ volatile("syscall"
                   : "+r"(result)
                   : "r"(first), "r"(second), "r"(third)
                   : "$1", "$3", "$7", "$8", "$9", "$10", "$11", "$12", "$13", "$14", "$15", "$24", "$25", "memory");
}

static void print(const char *text) {
  for (; *text; text++) system_call(WRITE, 1, (long)text, 1);
}

void *memcpy(void *to, const void *from, size_t size) {
  while (size--) ((volatile char *)to)[size] = ((const char *)from)[size];
  return to;
}

void *memset(void *to, int byte, size_t size) {
  while (size--) ((volatile char *)to)[size] = (char)byte;
  return to;
}

void same(const void *a, const void *b, size_t size, const char *place) {
  while (size--)
    if (((const char *)a)[size] != ((const char *)b)[size]) return print(place);
}

void ours_calls(void), theirs_calls(void);

void start(void) {
  ours_calls();
  theirs_calls();
  print("done\n");
  system_call(EXIT, 0, 0, 0);
}
