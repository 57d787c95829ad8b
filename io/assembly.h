/* Fragments as text for GNU as and llvm-mc. */
#pragma once

#include "io/fragment.h"

/* Turns the fragment's pieces and symbols into text at the end of its preamble, and removes them. */
void fragment_to_assembly(struct fragment *fragment);
