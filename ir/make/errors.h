/* ir/make/ is what the two readers share: constructors that check what they are given, and the checks of a finished
 * body or module. Nothing outside ir/ includes it. */
#pragma once

#include "base/arena.h"

#define invalid(arena, ...) fail((arena)->failure, FAILURE_INPUT, __VA_ARGS__)
#define unsupported(arena, ...) fail((arena)->failure, FAILURE_UNSUPPORTED, __VA_ARGS__)
