/* What the expressions in the .def tables work on: one lane's sources, with their modifiers applied. */
#pragma once

#include "floats.h"
#include "wave.h"

struct lane {
  const struct instruction *instruction;
  unsigned index;
  unsigned bits;        /* of the first source */
  uint64_t integers[4]; /* extended as their types say; a lane mask gives this lane's bit */
  double floats[4];
  bool flag; /* SCC, or the carry */
  bool ieee;
};

/* An expression sees the sources as a, b, c and d; signed as sa, sb and sc; and as floats x, y and z. */
#define LANE_FUNCTION_AT(line, ...)                                                                                   \
  static uint64_t evaluate_##line(struct lane *lane) {                                                                \
    UNUSED const uint64_t a = lane->integers[0], b = lane->integers[1], c = lane->integers[2], d = lane->integers[3]; \
    UNUSED const int64_t sa = (int64_t)a, sb = (int64_t)b, sc = (int64_t)c;                                           \
    UNUSED const double x = lane->floats[0], y = lane->floats[1], z = lane->floats[2];                                \
    UNUSED const unsigned bits = lane->bits;                                                                          \
    return __VA_ARGS__;                                                                                               \
  }
#define LANE_FUNCTION(line, ...) LANE_FUNCTION_AT(line, __VA_ARGS__)
#define LANE_FUNCTION_NAME_AT(line) evaluate_##line
#define LANE_FUNCTION_NAME(line) LANE_FUNCTION_NAME_AT(line)

/* Runs `evaluate` in every active lane. Where the result's type is a float, `evaluate` returns a double's bits. */
void execute_vector(struct wave *wave, const struct instruction *instruction);

/* The lane whose first source a DPP instruction reads in `lane`. */
enum { DPP_ZERO = -1, DPP_DISABLED = -2 };
int dpp_source(const struct wave *wave, const struct instruction *instruction, unsigned lane);

static inline uint64_t extend(uint64_t value, struct type type) {
  return type.kind == SIGNED ? (uint64_t)sign_extend(value, type.bits)
         : type.bits         ? value & low_mask(type.bits)
                             : value;
}

/* Sets the flag, and returns the value. */
static inline uint64_t flagged(struct lane *lane, uint64_t value, bool flag) {
  lane->flag = flag;
  return value;
}

static inline int64_t within(int64_t value, int64_t low, int64_t high) { return least(most(value, low), high); }
static inline uint64_t halves(uint64_t low, uint64_t high) { return (low & 0xffff) | high << 16; }

/* Each gives -1 if there is no such bit. */
static inline int64_t first_one(uint64_t value) { return value ? __builtin_ctzll(value) : -1; }

static inline int64_t leading_zeros(uint64_t value, unsigned bits) {
  return value & low_mask(bits) ? __builtin_clzll(value << (64 - bits)) : -1;
}

static inline int64_t leading_signs(int64_t value, unsigned bits) {
  return leading_zeros(value < 0 ? ~value : value, bits);
}

static inline uint64_t reverse_bits(uint64_t value, unsigned bits) {
  uint64_t reversed = 0;
  for (unsigned i = 0; i < bits; i++) reversed = reversed << 1 | bit(value, i);
  return reversed;
}

static inline int64_t signed_field(int64_t value, unsigned from, unsigned bits) {
  return sign_extend(value >> from, least(bits, 64));
}
