/* The types of elements that matrix instructions and conversions name: integers, and floats of 4 to 64 bits. */
#pragma once

#include "chips.h"

enum special_values {
  INTEGERS,
  LIKE_IEEE,
  ONLY_NAN,     /* all ones but the sign */
  UNSIGNED_NAN, /* in place of the negative zero */
  ALL_FINITE,
};

struct format {
  const char *name;
  unsigned bits, fraction_bits;
  int bias;
  enum special_values specials;
};

/* The format that `text` starts with, or null. */
const struct format *format_named(const struct chip *chip, const char *text);

/* For floats only. Decoding is exact. */
double format_decode(const struct format *format, uint64_t bits);

struct rounding {
  bool stochastic; /* adds `random` / 2^32 of the last place and truncates, where the default is to nearest even */
  uint32_t random;
  bool saturates; /* MODE.FP16_OVFL */
};
uint64_t format_encode(const struct format *format, double value, struct rounding rounding);
