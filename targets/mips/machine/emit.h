#pragma once

#include "targets/mips/machine/instructions.h"

void mips_emit(struct machine_code *code);
