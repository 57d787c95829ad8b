/* Integers without a bound, for evaluating operations by their mathematical meaning. They are immutable, and live in
 * an arena. */
#pragma once

#include "base/arena.h"

/* Two's complement, lowest word first, in as few words as hold it and its sign. */
struct big {
  const uint32_t *words;
  uint32_t count;
  struct arena *arena; /* for the results of operations on it */
};

struct big big_of(struct arena *arena, int64_t value);

/* Never negative. */
struct big big_from_words(struct arena *arena, const uint32_t *words, uint32_t count);
struct big big_of_unsigned(struct arena *arena, uint64_t value);

static inline bool big_is_negative(struct big a) { return a.words[a.count - 1] >> 31; }
static inline bool big_is_zero(struct big a) { return a.count == 1 && !a.words[0]; }

static inline uint32_t big_word(struct big a, uint32_t index) {
  return index < a.count ? a.words[index] : big_is_negative(a) ? UINT32_MAX : 0;
}

static inline bool big_bit(struct big a, uint32_t bit) { return big_word(a, bit / 32) >> bit % 32 & 1; }
static inline uint64_t big_low(struct big a) { return big_word(a, 0) | (uint64_t)big_word(a, 1) << 32; }

/* The bits that a number which is not negative needs. */
uint32_t big_length(struct big a);

/* Negative, zero or positive as `a` is less than, equal to or greater than `b`. */
int big_compare(struct big a, struct big b);

struct big big_add(struct big a, struct big b);
struct big big_subtract(struct big a, struct big b);
struct big big_multiply(struct big a, struct big b);
struct big big_negate(struct big a);
static inline struct big big_abs(struct big a) { return big_is_negative(a) ? big_negate(a) : a; }
static inline struct big big_plus(struct big a, int64_t b) { return big_add(a, big_of(a.arena, b)); }

/* Rounds toward zero. `b` is not zero. */
struct big big_divide(struct big a, struct big b, struct big *remainder);

struct big big_and(struct big a, struct big b);
struct big big_or(struct big a, struct big b);
struct big big_xor(struct big a, struct big b);

/* Times two to this power, rounded down. */
struct big big_shift(struct big a, int64_t amount);
static inline struct big big_power(struct arena *arena, uint32_t power) { return big_shift(big_of(arena, 1), power); }

/* Its low `bits` bits, as a signed or an unsigned number. */
struct big big_wrap(struct big a, uint32_t bits, bool is_signed);

static inline struct big big_field(struct big a, uint32_t first, uint32_t bits) {
  return big_wrap(big_shift(a, -(int64_t)first), bits, false);
}

static inline bool big_fits(struct big a, uint32_t bits, bool is_signed) {
  return big_compare(a, big_wrap(a, bits, is_signed)) == 0;
}

/* The nearest number that fits. */
struct big big_clamp(struct big a, uint32_t bits, bool is_signed);
