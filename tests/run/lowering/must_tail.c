// flags: -O2
// flags: -O0
#include <stdio.h>

long long odd(int n, long long sum);

/* Ten million frames would overflow the stack. */
__attribute__((noinline, visibility("hidden"))) long long even(int n, long long sum) {
  if (!n) return sum;
  __attribute__((musttail)) return odd(n - 1, sum + n);
}

long long (*volatile next)(int, long long) = even;

__attribute__((noinline)) long long odd(int n, long long sum) { __attribute__((musttail)) return next(n - 1, sum + 1); }

int main(void) { printf("%lld\n", even(10000000, 0)); }
