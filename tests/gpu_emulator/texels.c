#include "access.h"

const struct opcode texel_opcodes[] = {{0}};
