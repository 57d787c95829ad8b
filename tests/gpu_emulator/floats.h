/* Floats of 16, 32 and 64 bits. The emulator computes in doubles and rounds once, in the host's rounding mode. */
#pragma once

#include "support.h"

#include <math.h>
#include <string.h>

static inline uint64_t double_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline double bits_double(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline unsigned fraction_bits(unsigned width) { return width == 16 ? 10 : width == 32 ? 23 : 52; }

static inline int biased_exponent(uint64_t bits, unsigned width) {
  return (int)field(bits, fraction_bits(width), width - 1 - fraction_bits(width));
}

static inline uint64_t flush_denormal(uint64_t bits, unsigned width) {
  return biased_exponent(bits, width) ? bits : bits & UINT64_C(1) << (width - 1);
}

static inline bool is_signalling(double value) { return isnan(value) && !bit(double_bits(value), 51); }

/* Decoding is exact, and keeps a NaN signalling. Encoding makes it quiet. */
double float_decode(uint64_t bits, unsigned width);
uint64_t float_encode(double value, unsigned width);

static inline double bfloat_decode(uint64_t bits) { return float_decode((bits & 0xffff) << 16, 32); }
uint64_t bfloat_encode(double value);
uint64_t half_toward_zero(double value);

/* x * y + z, such that encoding it in `width` bits rounds only once. */
double fused(double x, double y, double z, unsigned width);

/* v_min and v_max. In IEEE mode, a signalling NaN wins over a number. */
double float_min(double x, double y, bool ieee);
double float_max(double x, double y, bool ieee);

/* Takes the mode register's numbering. */
void set_rounding(unsigned mode);
