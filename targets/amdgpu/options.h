#pragma once

#include "object/options.h"

#define DENORMAL_MODES "ieee|preserve-sign|positive-zero|dynamic"

struct amdgpu_options {
#include "targets/amdgpu/options.def"
};

static inline const struct amdgpu_options *amdgpu_options_of(const struct options *options) { return options->target; }

extern const struct option_table amdgpu_option_table;
