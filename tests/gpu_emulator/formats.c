/* The small floats follow the CDNA4 ISA guide, "BF8 / FP8 and Smaller Formats and Conversions". */
#include "formats.h"
#include "floats.h"

static const struct format formats[] = {
    {"f64", 64, 52, 1023, LIKE_IEEE}, {"f32", 32, 23, 127, LIKE_IEEE},   {"xf32", 32, 23, 127, LIKE_IEEE},
    {"f16", 16, 10, 15, LIKE_IEEE},   {"bf16", 16, 7, 127, LIKE_IEEE},   {"fp8", 8, 3, 7, ONLY_NAN},
    {"bf8", 8, 2, 15, LIKE_IEEE},     {"fp6", 6, 3, 1, ALL_FINITE},      {"bf6", 6, 2, 3, ALL_FINITE},
    {"fp4", 4, 1, 1, ALL_FINITE},     {"i32", 32, .specials = INTEGERS}, {"i8", 8, .specials = INTEGERS},
    {"iu8", 8, .specials = INTEGERS}, {"iu4", 4, .specials = INTEGERS},
};

static const struct format fnuz_formats[] = {{"fp8", 8, 3, 8, UNSIGNED_NAN}, {"bf8", 8, 2, 16, UNSIGNED_NAN}};

static const struct format *search(const struct format *table, size_t count, const char *text) {
  for (const struct format *format = table; format < table + count; format++)
    if (strncmp(text, format->name, strlen(format->name)) == 0) return format;
  return NULL;
}

const struct format *format_named(const struct chip *chip, const char *text) {
  const struct format *format = chip_has(chip, FNUZ_FLOAT8) ? search(fnuz_formats, LENGTH(fnuz_formats), text) : NULL;
  return format ? format : search(formats, LENGTH(formats), text);
}

static uint64_t sign_bit(const struct format *format) { return UINT64_C(1) << (format->bits - 1); }

static uint64_t largest_finite(const struct format *format) {
  uint64_t ones = sign_bit(format) - 1;
  if (format->specials == LIKE_IEEE) return ones - (UINT64_C(1) << format->fraction_bits);
  return format->specials == ONLY_NAN ? ones - 1 : ones;
}

double format_decode(const struct format *format, uint64_t bits) {
  if (format->bits >= 16) return format->fraction_bits == 7 ? bfloat_decode(bits) : float_decode(bits, format->bits);
  uint64_t magnitude = field(bits, 0, format->bits - 1), fraction = field(bits, 0, format->fraction_bits);
  bool negative = bits & sign_bit(format);
  if (format->specials == UNSIGNED_NAN && negative && !magnitude) return NAN;
  int exponent = (int)(magnitude >> format->fraction_bits);
  double value;
  if (magnitude > largest_finite(format)) {
    value = fraction ? NAN : INFINITY;
  } else {
    if (exponent) fraction |= UINT64_C(1) << format->fraction_bits;
    value = ldexp((double)fraction, (int)most(exponent, 1) - format->bias - (int)format->fraction_bits);
  }
  return negative ? -value : value;
}

static uint64_t not_a_number(const struct format *format, uint64_t sign) {
  if (format->specials == UNSIGNED_NAN) return sign_bit(format);
  if (format->specials != LIKE_IEEE) return sign | (sign_bit(format) - 1);
  return sign | (largest_finite(format) + 1) | UINT64_C(1) << (format->fraction_bits - 1);
}

uint64_t format_encode(const struct format *format, double value, struct rounding rounding) {
  if (format->bits >= 32) return float_encode(value, format->bits);
  uint64_t sign = signbit(value) ? sign_bit(format) : 0, largest = largest_finite(format), magnitude = largest + 1;
  if (isnan(value)) return not_a_number(format, sign);
  if (isfinite(value)) {
    int exponent = (int)most(value == 0 ? INT16_MIN : ilogb(value), 1 - format->bias);
    double places = ldexp(fabs(value), (int)format->fraction_bits - exponent);
    places = rounding.stochastic ? floor(places + ldexp(rounding.random, -32)) : roundeven(places);
    magnitude = ((uint64_t)(exponent + format->bias - 1) << format->fraction_bits) + (uint64_t)places;
  }
  if (magnitude == 0 && format->specials == UNSIGNED_NAN) return 0;
  if (magnitude <= largest) return sign | magnitude;
  bool keeps_infinity = isinf(value) && format->bits == 16;
  if (format->specials == ALL_FINITE || (rounding.saturates && !keeps_infinity)) return sign | largest;
  return format->specials == LIKE_IEEE ? sign | (largest + 1) : not_a_number(format, sign);
}
