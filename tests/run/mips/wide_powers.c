/* 128-bit division by powers of two, which takes shifts at every level. */
// targets: n64 n64be
// cflags: -O0
#include <stdio.h>

static void show(__int128 x) { printf("%llx:%llx ", (unsigned long long)(x >> 64), (unsigned long long)x); }

int main(void) {
  const __int128 large = (__int128)1 << 70;
  for (__int128 x = (__int128)0x123456789abcdef << 40 | 77, i = 0; i < 4; i++, x = i == 2 ? 5 : -x) {
    show(x / 2), show(x % 4096), show(x / ((__int128)1 << 70)), show(x % large);
    show((unsigned __int128)x / 4096), show((unsigned __int128)x % ((unsigned __int128)1 << 127));
    puts("");
  }
}
