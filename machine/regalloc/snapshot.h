/* What the registers hold at one point of the walk. Blocks are short and most registers keep their values for long,
 * so snapshots are copied and compared a word of units at a time, and only the units that differ are looked at. */
#pragma once

#include "machine/regalloc/state.h"

/* 64 units of a snapshot. */
struct held_word {
  uint64_t occupied, saved;
  uint32_t holders; /* where theirs start in allocation.old_holders, up to the last half that has any */
};

enum { WORD_LIMIT = REGISTER_LIMIT / 64 };

/* Its words are numbered as those of a register_set, and exist from first_held_word to end_held_word. The pointer lasts
 * until the next snapshot is taken. */
static inline const struct held_word *snapshot_words(const struct allocation *alloc, snapshot_id id) {
  return alloc->held_words.items + id;
}

#define for_each_held_word(word, alloc) \
  for (size_t word = (alloc)->first_held_word; (word) < (alloc)->end_held_word; (word)++)

static inline const uint32_t *old_holders(const struct allocation *alloc, const struct held_word *word) {
  return alloc->old_holders.items + word->holders;
}

/* NULL for the later units of a tuple. */
static inline struct live_value *first_unit_holder(const struct allocation *alloc, const struct held_word *word,
                                                   size_t bit) {
  uint32_t holder = old_holders(alloc, word)[bit];
  return unlikely(holder % UNIT_LIMIT) ? NULL : &alloc->values[holder / UNIT_LIMIT];
}

/* The units of `among` that have the same holder in both. */
uint64_t same_holders(const uint32_t *a, const uint32_t *b, uint64_t among);

void start_snapshots(struct allocation *alloc);
snapshot_id take_snapshot(struct allocation *alloc);

/* Leaves a value out of the snapshot that was just taken. */
void omit_from_snapshot(struct allocation *alloc, snapshot_id id, const struct live_value *value);

/* Makes the registers hold what these words say. */
void restore_registers(struct allocation *alloc, const struct held_word *words);

/* Frees the registers of the values that are not live at the start of the current block. */
void release_dead_values(struct allocation *alloc);
