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

double narrow_decode(uint64_t bits, unsigned width);
uint64_t half_encode(double value);

/* Decoding is exact, and keeps a NaN signalling. */
static inline double float_decode(uint64_t bits, unsigned width) {
  if (width == 64) return bits_double(bits);
  if (width == 16 || biased_exponent(bits, 32) == 255) return narrow_decode(bits, width);
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Encoding makes it quiet. */
static inline uint64_t float_encode(double value, unsigned width) {
  if (width == 64) return double_bits(value) | (uint64_t)(isnan(value) != 0) << 51;
  if (width == 16) return half_encode(value);
  float narrow = (float)value;
  uint32_t bits;
  memcpy(&bits, &narrow, sizeof bits);
  return bits;
}

static inline double bfloat_decode(uint64_t bits) { return float_decode((bits & 0xffff) << 16, 32); }
uint64_t bfloat_encode(double value);
uint64_t half_toward_zero(double value);

/* x * y + z, such that encoding it in `width` bits rounds only once. */
double fused(double x, double y, double z, unsigned width);

/* v_min and v_max. In IEEE mode, a signalling NaN wins over a number. */
double float_min(double x, double y, bool ieee);
double float_max(double x, double y, bool ieee);

/* v_minimum and v_maximum, in which any NaN wins. */
double float_minimum(double x, double y);
double float_maximum(double x, double y);

/* Takes the mode register's numbering. */
void set_rounding(unsigned mode);
