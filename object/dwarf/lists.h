/* Lists of ranges of a function's code: the ranges of a scope, and the places of a variable. One is built at a time. */
#pragma once

#include "object/dwarf/function.h"

/* Offsets count from the function's start. In DEBUG_LOCATIONS it takes an expression. */
void add_to_list(struct dwarf_function *function, enum debug_section section, uint32_t start, uint32_t end,
                 struct span expression);

/* Returns the label of what was added, or 0 if nothing was. Equal lists are written once. */
symbol_ref finish_list(struct dwarf_function *function, enum debug_section section);

void end_list(struct dwarf_writer *writer, enum debug_section section);
