/* Fragments as text for GNU as and llvm-mc. */
#pragma once

#include "object/fragment.h"

/* Turns the fragment's pieces and symbols into text at the end of its preamble, and removes them. */
void fragment_to_assembly(struct fragment *fragment);

/* Appends the directive that assembles to a data field. */
void print_data_field(const struct fragment *fragment, struct buffer *text, const struct relocation *field);

/* Appends an .ascii directive. */
void print_string(struct buffer *text, const uint8_t *bytes, size_t size);
