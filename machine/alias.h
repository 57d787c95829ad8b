/* Which instructions depend on each other through memory. It works before allocation and after it. */
#pragma once

#include "machine/target.h"

/* NULL if nothing is known of what it touches, as at -O0. */
static inline const struct footprint *instruction_footprint(const struct machine_code *code,
                                                            const struct instruction *instruction) {
  return instruction->footprint ? &code->footprints.items[instruction->footprint - 1] : NULL;
}

/* Whether it is a load of memory that nothing changes while the function runs. */
bool reads_constant_memory(const struct machine_code *code, const struct instruction *instruction);

/* may_alias and may_ever_alias of dag/alias/alias.h, for two instructions that load or store. */
bool instructions_may_alias(const struct machine_code *code, const struct instruction *a, const struct instruction *b);
bool instructions_may_ever_alias(const struct machine_code *code, const struct instruction *a,
                                 const struct instruction *b);

/* Whether two instructions of one block that load or store must keep their order: one writes what the other may touch,
 * both are volatile or atomic, or one acquires or releases. */
bool accesses_conflict(const struct machine_code *code, const struct instruction *a, const struct instruction *b);
