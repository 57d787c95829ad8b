#include "base/decimal.h"

#include <locale.h>
#include <stdlib.h>

/* The C library keeps this one in static storage, so asking for it cannot fail and needs no release. */
static locale_t plain_locale(void) { return newlocale(LC_ALL_MASK, "C", (locale_t)0); }

double decimal_to_double(const char *text, char **end) { return strtod_l(text, end, plain_locale()); }
float decimal_to_float(const char *text, char **end) { return strtof_l(text, end, plain_locale()); }
