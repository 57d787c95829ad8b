/* An independent check of an allocation. It shares nothing with the allocator but the code before and after. */
#pragma once

#include "machine/target.h"

/* A copy of the code before the banks are allocated. */
struct machine_code *remember_code(const struct machine_code *code);

/* Fails with an internal error unless every operand meets its demands and, on every path, holds its value. */
void check_allocation(const struct machine_code *before, const struct machine_code *after, uint32_t banks);
