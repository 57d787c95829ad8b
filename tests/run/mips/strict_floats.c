/* Conversions and compares raise exactly the exceptions that IEEE 754 gives them, and heed the rounding mode. */
// targets: o32 o32be o32r6 n64r6
// cflags: -ffp-model=strict -Xclang -fexperimental-strict-floating-point
#include <fenv.h>
#include <stdio.h>

volatile unsigned word;
volatile unsigned long long unsigned_long;
volatile long long signed_long;
volatile int truth;
volatile double five = 5, large = 4e9, huge = 1e19, negative = -3, zero, not_a_number;
volatile long double long_one = 1, long_nan;

#define RAISES(statement)                                                                                 \
  do {                                                                                                    \
    feclearexcept(FE_ALL_EXCEPT);                                                                         \
    statement;                                                                                            \
    int flags = fetestexcept(FE_ALL_EXCEPT);                                                              \
    printf("%s: %s\n", #statement, flags &FE_INVALID ? "invalid" : flags ? "something else" : "nothing"); \
  } while (0)

int main(void) {
  fesetround(FE_DOWNWARD);
  volatile double from_word = word, from_long = unsigned_long;
  fesetround(FE_TONEAREST);
  printf("%g %g\n", from_word, from_long);
  RAISES((void)(zero / zero));
  long_nan = not_a_number = zero / zero;
  RAISES(word = five);
  RAISES(word = large);
  RAISES(signed_long = negative);
  RAISES(unsigned_long = huge);
  printf("%u %lld %llu\n", word, signed_long, unsigned_long);
  RAISES(word = huge);
  RAISES(word = negative);
  RAISES(signed_long = huge);
  RAISES(signed_long = not_a_number);
  RAISES(truth = five < not_a_number);
  RAISES(truth = five >= not_a_number);
  RAISES(truth = five == not_a_number);
  RAISES(truth = __builtin_isless(five, not_a_number));
  RAISES(truth = long_one < long_nan);
  RAISES(truth = __builtin_isless(long_one, long_nan));
}
