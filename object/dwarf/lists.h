/* Lists of ranges of a function's code: the ranges of a scope, and the places of a variable. */
#pragma once

#include "object/dwarf/function.h"

/* Offsets count from the function's start. In DEBUG_LOCATIONS it takes an expression. */
void add_to_list(const struct dwarf_writer *writer, struct buffer *list, enum debug_section section,
                 struct code_span code, struct span expression);

/* Returns its label, or 0 if it has no entries. Equal lists are written once. */
symbol_ref write_list(struct dwarf_function *function, enum debug_section section, struct span entries);

void end_list(struct dwarf_writer *writer, enum debug_section section);
