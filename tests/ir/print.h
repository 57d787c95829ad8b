/* Prints all that ir/ knows of a module, in a form that does not depend on the format or the version of the input. */
#pragma once

#include "ir/read.h"

/* Fails through the arena. */
void print_module(const struct ir_module *module, struct buffer *out, struct arena *arena);
