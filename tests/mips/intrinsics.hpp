// Calls builtins on seeded values, and prints a digest of each one's results. The test appends the calls.
#include <stdio.h>
#include <string.h>

#ifdef __clang__
#define IS_GCC 0
#else
#define IS_GCC 1
#endif

static unsigned long long seed, digest;
static unsigned char memory[64] __attribute__((aligned(16)));

static unsigned next() {
  seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
  return seed >> 33;
}

// Becomes whatever type the builtin takes.
struct Any {
  unsigned char bytes[16];
  template <class T> operator T() const {
    T value;
    memcpy(&value, bytes, sizeof value);
    return value;
  }
};

static Any in[3];

__attribute__((noinline)) static void absorb(const void *data, unsigned size) {
  for (unsigned i = 0; i < size; i++) digest = (digest ^ ((const unsigned char *)data)[i]) * 1099511628211ULL;
}

template <class T> static void keep(T value) { absorb(&value, sizeof value); }

// Bytes lean to the extremes, where arithmetic saturates. Floats stay clear of NaNs, whose bits compilers may change.
static void fill(Any &value, bool has_floats) {
  static const unsigned char edges[] = {0, 0, 1, 0x7f, 0x80, 0xff, 0xff};
  for (unsigned i = 0; i < sizeof value.bytes; i++) {
    value.bytes[i] = next() % 2 ? edges[next() % sizeof edges] : next();
    if (has_floats && i % 2) value.bytes[i] = (value.bytes[i] & 0x83) | 0x40;
  }
}

__attribute__((noinline)) static void check(const char *name, void (*call)()) {
  seed = digest = 1;
  for (int round = 0; round < 40; round++) {
    for (Any &value : in) fill(value, name[0] == 'f');
    for (unsigned char &byte : memory) byte = next();
#ifdef __mips_dsp
    // Any conditions and carry, with a position and a size that every instruction accepts.
    unsigned control = (next() & 0x0f002000) | 5 << 7 | 20;
    asm volatile("wrdsp %0, 63" : : "r"(control) : "memory");
    call();
    asm volatile("rddsp %0, 63" : "=r"(control) : : "memory");
    keep(control);
#else
    call();
#endif
    absorb(memory, sizeof memory);
  }
  printf("%s %llx\n", name, digest);
}
