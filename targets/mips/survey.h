/* What every function must know of its module. */
#pragma once

#include "targets/mips/subtarget.h"

struct mips_survey {
  const struct assembler *assembly; /* the module-level assembly, with its macros and constants; or NULL */
  uint32_t variable_registers;      /* a bit for each general register that a global variable lives in */
};

const void *mips_survey_module(struct survey *survey);

static inline const struct mips_survey *mips_survey_of(const struct function *function) { return function->survey; }
