/* Where a memory instruction goes, and what an atomic one does there. */
#pragma once

#include "wave.h"

/* `further` is added to the instruction's offset. */
struct place place_of(struct wave *wave, const struct instruction *instruction, unsigned lane, uint32_t further);

/* M0 holds the base of a segment, and below that its size. */
struct place gds_place(const struct wave *wave, uint32_t offset, unsigned size);

/* With tfe, a buffer load from outside all memory sets its last register, and no other. */
bool reports_missing_page(struct wave *wave, const struct instruction *instruction, unsigned lane);

/* Sets the access's `atomic` and `size`, and returns what is wrong, if anything. */
const char *find_atomic(struct instruction *instruction);
bool is_float_operation(const struct atomic *atomic);

/* One lane's atomic operation at a place. */
void update_atomically(struct wave *wave, const struct instruction *instruction, unsigned lane, struct place place);
void execute_atomic(struct wave *wave, const struct instruction *instruction);
