#pragma once

#include "machine/assembler/assembler.h"

/* False for a directive that reads no file. */
bool asm_file_directive(struct assembler *assembler, struct span name);
