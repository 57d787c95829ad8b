#include "floats.h"

#include <fenv.h>

double narrow_decode(uint64_t bits, unsigned width) {
  unsigned precision = fraction_bits(width);
  int exponent = biased_exponent(bits, width), bias = width == 16 ? 15 : 127;
  uint64_t fraction = field(bits, 0, precision), sign = field(bits, width - 1, 1) << 63;
  if (exponent == 0) return bits_double(sign | double_bits(ldexp((double)fraction, 1 - bias - (int)precision)));
  uint64_t wide_exponent = exponent == 2 * bias + 1 ? 2047 : exponent - bias + 1023;
  return bits_double(sign | wide_exponent << 52 | fraction << (52 - precision));
}

uint64_t half_encode(double value) {
  enum { INFINITE = 0x7c00, QUIET = 0x200 };
  uint64_t sign = signbit(value) ? 0x8000 : 0;
  if (isnan(value)) return sign | INFINITE | QUIET | field(double_bits(value), 42, 10);
  if (isinf(value)) return sign | INFINITE;
  if (value == 0) return sign;
  int exponent = (int)most(ilogb(value), -14);
  uint64_t bits = ((uint64_t)(exponent + 14) << 10) + (uint64_t)fabs(nearbyint(ldexp(value, 10 - exponent)));
  if (bits < INFINITE) return sign | bits;
  bool outward = fegetround() == FE_TONEAREST || fegetround() == (sign ? FE_DOWNWARD : FE_UPWARD);
  return sign | (outward ? INFINITE : INFINITE - 1);
}

uint64_t bfloat_encode(double value) {
  uint64_t bits = float_encode(value, 32);
  return (isnan(value) ? bits : bits + 0x7fff + bit(bits, 16)) >> 16;
}

uint64_t half_toward_zero(double value) {
  int mode = fegetround();
  fesetround(FE_TOWARDZERO);
  uint64_t bits = half_encode(value);
  fesetround(mode);
  return bits;
}

double fused(double x, double y, double z, unsigned width) {
  if (width == 64) return fma(x, y, z);
  double product = x * y, sum = product + z; /* narrow operands make the product exact */
  double share = sum - product, error = (product - (sum - share)) + (z - share);
  /* Rounding to odd remembers that the sum was inexact. Directed rounding is safe to repeat. */
  if (!isfinite(sum) || error == 0 || bit(double_bits(sum), 0) || fegetround() != FE_TONEAREST) return sum;
  return nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}

double float_min(double x, double y, bool ieee) {
  if (ieee && is_signalling(x)) return x;
  if (ieee && is_signalling(y)) return y;
  if (isnan(x) || isnan(y)) return isnan(x) ? y : x;
  return x < y || (x == y && signbit(x)) ? x : y;
}

double float_max(double x, double y, bool ieee) { return -float_min(-x, -y, ieee); }

double float_minimum(double x, double y) { return isnan(x) ? x : isnan(y) ? y : float_min(x, y, false); }
double float_maximum(double x, double y) { return -float_minimum(-x, -y); }

void set_rounding(unsigned mode) {
  static const int host_modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  fesetround(host_modes[mode]);
}
