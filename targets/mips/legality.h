/* The types and operations that a MIPS subtarget has. */
#pragma once

#include "legalize/legalize.h"
#include "targets/mips/subtarget.h"

void mips_legality(const struct mips_subtarget *subtarget, struct legality *table);
