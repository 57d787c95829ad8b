/* Lists of ranges of code: the ranges of a scope, and the places of a variable. */
#pragma once

#include "object/dwarf/writer.h"

/* Starts a list in DEBUG_RANGES or DEBUG_LOCATIONS whose offsets count from `base`, the function's start, and returns
 * its label. */
symbol_ref start_list(struct dwarf_writer *writer, enum debug_section section, uint32_t function, symbol_ref base);

/* In DEBUG_LOCATIONS it takes an expression. */
void add_to_list(struct dwarf_writer *writer, enum debug_section section, uint32_t start, uint32_t end,
                 struct span expression);

void end_list(struct dwarf_writer *writer, enum debug_section section);
