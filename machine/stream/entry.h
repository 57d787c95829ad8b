/* What stands before a function's first instruction. */
#pragma once

#include "dag/function.h"

/* Returns the empty piece for the function's code. Before it come its prefix data, its !kcfi_type, `gap` zeros
 * and its !func_sanitize, in that order. The entry, not that data, is aligned. */
struct piece *start_function_piece(const struct function *function, uint64_t alignment, uint32_t gap);
