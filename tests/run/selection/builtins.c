// The builtins that tests/targets/mips/test_intrinsics.py cannot compare with gcc's.
// targets: msa dsp
#include <stdio.h>

static volatile int one = 1;

#ifdef __mips_msa
typedef int words __attribute__((vector_size(16)));

static void check(void) {
  words some = {one, 0, 2, 3}, all = {one, 4, 2, 3};
  if (__builtin_msa_bnz_w(some)) puts("wrong: bnz");
  if (!__builtin_msa_bnz_w(all)) puts("wrong: not bnz");
  if (!__builtin_msa_bz_w(some)) puts("wrong: bz");

  unsigned char memory[24] = {0, 1, 2, 3, 4, 5, 6, 7, one};
  __builtin_msa_str_w(__builtin_msa_ldr_w(memory + 1, 4), memory + 1, 8);
  __builtin_msa_str_d(__builtin_msa_ldr_d(memory + 1, 0), memory + 7, 8);
  if (memory[9] != 5 || memory[12] != 1 || memory[15] != 1 || memory[21] != 7) puts("wrong: ldr and str");

  enum { STATUS = 1, UPWARD = 2 };
  __builtin_msa_ctcmsa(STATUS, UPWARD);
  if (__builtin_msa_cfcmsa(STATUS) != UPWARD) puts("wrong: control register");
}
#else
static void check(void) {
  __builtin_mips_wrdsp(31 * one, 1);
  if (__builtin_mips_bposge32()) puts("wrong: position 31");
  __builtin_mips_wrdsp(32 * one, 1);
  if (!__builtin_mips_bposge32()) puts("wrong: position 32");
  __builtin_mips_addsc(-one, one);
  if (__builtin_mips_addwc(one, one) != 3) puts("wrong: a carry whose sum is unused");
}
#endif

int main(void) {
  check();
  puts("done");
}
