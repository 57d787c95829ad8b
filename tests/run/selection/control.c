// targets: o32 o32be n64 n64be n32 o32r6 n64r6
// flags: -O2
// flags: -relocation-model=static
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

static volatile int two = 2;
__thread int counter __attribute__((tls_model("initial-exec"))) = 5;
static long long table[40];
static int shared;

NOINLINE void fill(char *text, int size) { memset(text, 'a' + size, size); }

NOINLINE int growing(int rounds) {
  int sum = 0;
  for (int i = 1; i <= rounds; i++) {
    char text[i], fixed[8];
    fill(text, i);
    fill(fixed + 3, 2);
    sum += text[i - 1] + fixed[4];
  }
  return sum + ((char *)__builtin_frame_address(0) <= (char *)&sum + 4096);
}

NOINLINE int dispatch(int key) {
  static void *const places[] = {&&first, &&second, &&third};
  goto *places[key];
first:
  return two;
second:
  return puts("second");
third:
  switch (two + key) {
  case 1: return puts("one");
  case 2: return growing(1);
  case 3: return two * 9;
  case 4: return growing(key);
  case 5: return -two;
  default: __builtin_trap();
  }
}

NOINLINE void scale(double *to, const float *from, long index) {
  __builtin_prefetch(from);
  to[index] = from[index + two] * 1.5;
}

NOINLINE int atomics(void) {
  int expected = 7;
  __atomic_fetch_add(&shared, 7, __ATOMIC_SEQ_CST);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  __atomic_compare_exchange_n(&shared, &expected, 30, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  return __atomic_fetch_nand(&shared, 6, __ATOMIC_RELAXED);
}

NOINLINE long long *last_entry(void) { return &table[39]; }

NOINLINE int toggled(_Bool is_on, int rounds) {
  _Bool was_on = 1;
#pragma nounroll
  while (rounds--) {
    if (was_on) two = 2;
    was_on = is_on;
    is_on = rounds & two;
  }
  return was_on;
}

int main(void) {
  double doubles[3];
  float singles[] = {1, 2, 3, 4, 5};
  scale(doubles, singles, two);
  *last_entry() = counter += two;
  printf("%d %g %lld %d", dispatch(two), doubles[2], table[37 + two], atomics());
  printf(" %d %d\n", shared, toggled(two, two - 1));
}
