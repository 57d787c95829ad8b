/* Arithmetic that each kind of processor does in its own way. It needs no C library, so it runs on the old ones. */
typedef unsigned long long u64;

static u64 sum;
static volatile u64 seeds[] = {0, 1, 255, 511, 0x80000000, 0xfedcba9876543210, -1, 0x100000000, 12345, -512};

static void mix(u64 value) { sum = (sum << 7 | sum >> 57) ^ value; }

__attribute__((noinline)) static void words(int a, int b, int c) {
  mix((unsigned)a * b + (c ? a : b) + __builtin_clz(a | 1) + (signed char)b + (a >> 3 & 31));
  mix(__builtin_popcount(a) + __builtin_ctz(b | 256) + __builtin_bswap32(c) + (a == b) + 2 * (a != 255));
  mix((long long)a * b + sum);
  mix((unsigned char)((unsigned)a + b) ^ (b & 0xff) << 9 ^ (int)((unsigned)a << 5) >> 20 ^ (a & 0xffU) << 24);
  if (b > 0) mix(a / b * (unsigned)c + a % b);
  if (a & 0x100) mix(1);
  if (!(b & 0x80000000)) mix(2);
  __builtin_prefetch(&sum);
}

__attribute__((noinline)) static void longs(u64 a, u64 b) {
  mix(a * b + (a < b ? a : b) + __builtin_popcountll(a) + __builtin_clzll(b | 1) + (a == -512ULL));
  mix((a & 0xfff) << 40 ^ (long long)(b << 7) >> 45 ^ a << (b & 63) ^ (long long)(a << 40) >> 50);
  if (a >> 32 & 1) mix(3);
  if (!(b >> 44 & 1)) mix(4);
}

/* The optimizer would give these other shapes. */
__attribute__((noinline, optnone)) static void fields(u64 a, int b) {
  mix((long long)(short)(a >> 9) + (signed char)(b >> 5));
  mix((long long)(_BitInt(11))(a + b));
  mix(((a & 0xfff) << 35) + ((b & 0x3f) << 7));
}

__attribute__((noinline)) static void floats(double a, float b, int c) {
  double chosen = a < b ? a * 0.5 : b + 1;
  float other = c & 1 ? b : -b;
  mix((int)(chosen / 4) + (int)(other / 4) + (a == b) + (a >= 0 ? c & 15 : 7));
  mix((int)(__builtin_fabs(a) * 0.25 + 0.125));
}

static void compute(char *line) {
  for (unsigned i = 0; i < sizeof seeds / sizeof *seeds; i++)
    for (unsigned k = 0; k < sizeof seeds / sizeof *seeds; k++) {
      words((int)seeds[i], (int)seeds[k], (int)(i & k));
      longs(seeds[i], seeds[k]);
      fields(seeds[i], (int)seeds[k]);
#ifndef NO_FLOATS
      floats((int)seeds[i], (float)(short)seeds[k], (int)k);
#endif
    }
  for (int i = 0; i < 16; i++) line[i] = "0123456789abcdef"[sum >> 4 * i & 15];
}

#ifdef SYSTEM_CALLS
static void system_call(long number, long first, const char *second, long third) {
  register long v0 __asm__("$2") = SYSTEM_CALLS + number, a0 __asm__("$4") = first, a2 __asm__("$6") = third;
  register const char *a1 __asm__("$5") = second;
  __asm__ volatile("syscall" : "+r"(v0) : "r"(a0), "r"(a1), "r"(a2) : "$7", "memory");
}

void __start(void) {
  enum { WRITE = 1, EXIT = 58 };
  static char line[16];
  compute(line);
  system_call(WRITE, 1, line, sizeof line);
  system_call(EXIT, 0, 0, 0);
}
#else
#include <stdio.h>

int main(void) {
  char line[17] = "";
  compute(line);
  fputs(line, stdout);
}
#endif
