/* From here on, a file of options gives the `struct option_row`s of OPTION_STRUCT. Include it after all headers. */
#pragma once

#include "object/options.h"

#undef OPTION
#define OPTION(type, field, kind, first, name, value, help) \
  {{name, value, help}, kind, first, offsetof(OPTION_STRUCT, field)},
