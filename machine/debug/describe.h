/* Debug information for a function's machine code. Neither step changes the code. */
#pragma once

#include "machine/code.h"
#include "object/dwarf/dwarf.h"

/* Before allocation, while the graph lives: says which variable each debug value belongs to, and asks the target to
 * fill code->emitted. */
struct description *prepare_description(struct machine_code *code, const struct dag *dag,
                                        struct dwarf_function *function);

/* After emission. */
void describe_code(struct description *description);
