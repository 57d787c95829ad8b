/* Where a memory instruction goes, and what an atomic one does there. */
#pragma once

#include "wave.h"

/* `second` picks the other address of an LDS instruction that has two. */
struct place place_of(struct wave *wave, const struct instruction *instruction, unsigned lane, bool second);

/* Sets the access's `atomic` and `size`, and returns what is wrong, if anything. */
const char *find_atomic(struct instruction *instruction);
void execute_atomic(struct wave *wave, const struct instruction *instruction);
