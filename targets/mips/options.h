#pragma once

#include "object/options.h"

enum { COMPACT_NEVER = 2 };
enum { ANSWER_NO = 2 }; /* and more, of "true|1|false|0" */

struct mips_options {
#include "targets/mips/options.def"
};

static inline const struct mips_options *mips_options_of(const struct options *options) { return options->target; }

extern const struct option_table mips_option_table;
