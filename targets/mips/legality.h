/* The types and operations that a MIPS subtarget has. */
#pragma once

#include "legalize/legalize.h"
#include "targets/mips/subtarget.h"

void mips_legality(const struct mips_subtarget *subtarget, struct legality *table);

/* For strict functions: MSA has a rounding mode and flags of its own, which <fenv.h> does not reach. */
void mips_keep_floats_scalar(struct legality *table);
