// Accesses whose offsets pass 16 bits, on both sides of each place where the low half changes its sign.
// targets: o32 o32be n64 n64be msa
#include <stdio.h>
#include <string.h>

typedef int lanes __attribute__((vector_size(16)));
typedef long long __attribute__((aligned(1))) loose_long;
typedef int __attribute__((aligned(1))) loose_int;

enum { REACH = 0x30000 };
static _Alignas(16) unsigned char memory[2 * REACH];
static unsigned char *volatile middle = memory + REACH;
static int checked;

static void fill(void) {
  for (unsigned i = 0; i < sizeof memory; i++) memory[i] = (unsigned char)(i % 61 + i / 0x10000);
}

static __attribute__((noinline)) void expect(const char *access, long offset, const void *value, size_t size) {
  checked++;
  if (memcmp(memory + REACH + offset, value, size) != 0) printf("%s at %ld is wrong\n", access, offset);
}

#define CHECK(type, offset)                                    \
  do {                                                         \
    type value = *(type *)(middle + (offset));                 \
    expect("a load of " #type, offset, &value, sizeof value);  \
    value = value + 1;                                         \
    *(type *)(middle + (offset)) = value;                      \
    expect("a store of " #type, offset, &value, sizeof value); \
  } while (0)

#define AROUND(offset)          \
  CHECK(char, (offset)-1);      \
  CHECK(char, offset);          \
  CHECK(short, (offset)-2);     \
  CHECK(int, (offset)-4);       \
  CHECK(double, (offset)-8);    \
  CHECK(lanes, (offset)-16);    \
  CHECK(lanes, offset);         \
  CHECK(loose_int, (offset)-2); \
  CHECK(loose_long, (offset)-3)

int main(void) {
  fill();
  AROUND(0x8000);
  AROUND(0x10000);
  AROUND(0x18000);
  AROUND(-0x8000);
  AROUND(-0x10000);
  AROUND(-0x28000);
  printf("%d checked\n", checked);
}
