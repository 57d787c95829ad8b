/* Where a memory instruction goes, and what an atomic one does there. */
#pragma once

#include "wave.h"

/* `further` is added to the instruction's offset. */
struct place place_of(struct wave *wave, const struct instruction *instruction, unsigned lane, uint32_t further);

/* Sets the access's `atomic` and `size`, and returns what is wrong, if anything. */
const char *find_atomic(struct instruction *instruction);
bool is_float_operation(const struct atomic *atomic);

/* One lane's atomic operation at a place. */
void update_atomically(struct wave *wave, const struct instruction *instruction, unsigned lane, struct place place);
void execute_atomic(struct wave *wave, const struct instruction *instruction);
