#pragma once

#include "object/options.h"

struct mips_options {
#include "targets/mips/options.def"
};

static inline const struct mips_options *mips_options_of(const struct options *options) { return options->target; }

extern const struct option_table mips_option_table;
