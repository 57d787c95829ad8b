/* What the expressions in the .def tables work on: one lane's sources, with their modifiers applied. */
#pragma once

#include "floats.h"
#include "wave.h"

enum { LANE_SOURCES = 4 };

struct lane {
  const struct instruction *instruction;
  unsigned index;
  unsigned bits;                   /* of the first source */
  uint64_t integers[LANE_SOURCES]; /* extended as their types say; a lane mask gives this lane's bit */
  double floats[3];
  bool flag; /* SCC, or the carry */
  bool ieee;
};

/* The same for all lanes, so that each choice about an operand is made once for a wave. */
struct batch {
  const struct instruction *instruction;
  uint64_t lanes, flags;
  bool ieee;
  uint64_t integers[LANE_SOURCES][MAX_LANES];
  double floats[3][MAX_LANES];
  uint64_t values[MAX_LANES]; /* where the result's type is a float, a double's bits */
};

/* An expression sees the sources as a, b, c and d; signed as sa, sb and sc; and as floats x, y and z. */
#define LANE_FUNCTION_AT(line, ...)                                                                                  \
  static void evaluate_##line(struct batch *batch) {                                                                 \
    const unsigned bits = batch->instruction->sources[0].type.bits;                                                  \
    uint64_t flags = 0;                                                                                              \
    for_each_lane (i, batch->lanes) {                                                                                \
      const uint64_t a = batch->integers[0][i], b = batch->integers[1][i];                                           \
      const uint64_t c = batch->integers[2][i], d = batch->integers[3][i];                                           \
      UNUSED const int64_t sa = (int64_t)a, sb = (int64_t)b, sc = (int64_t)c;                                        \
      const double x = batch->floats[0][i], y = batch->floats[1][i], z = batch->floats[2][i];                        \
      struct lane lane[1] = {{batch->instruction, i, bits, {a, b, c, d}, {x, y, z}, batch->flags & 1, batch->ieee}}; \
      batch->values[i] = __VA_ARGS__;                                                                                \
      flags |= (uint64_t)lane->flag << i;                                                                            \
    }                                                                                                                \
    batch->flags = flags;                                                                                            \
  }
#define LANE_FUNCTION(line, ...) LANE_FUNCTION_AT(line, __VA_ARGS__)
#define LANE_FUNCTION_NAME_AT(line) evaluate_##line
#define LANE_FUNCTION_NAME(line) LANE_FUNCTION_NAME_AT(line)

/* Runs the opcode's `evaluate` in the enabled lanes. */
void execute_vector(struct wave *wave, const struct instruction *instruction);

/* The lane whose first source a DPP instruction reads in `lane`. */
enum { DPP_ZERO = -1, DPP_DISABLED = -2 };
int dpp_source(const struct wave *wave, const struct instruction *instruction, unsigned lane);

/* The active lanes that DPP does not disable, or the first alone for an instruction with a scalar result. */
uint64_t enabled_lanes(const struct wave *wave, const struct instruction *instruction);

/* Of SDWA's selections. */
static inline unsigned selection_start(int selection) {
  return selection == DWORD ? 0 : selection >= WORD_0 ? 16 * (selection - WORD_0) : 8 * selection;
}

static inline uint64_t extend(uint64_t value, struct type type) {
  return type.kind == SIGNED ? (uint64_t)sign_extend(value, type.bits)
         : type.bits         ? value & low_mask(type.bits)
                             : value;
}

/* v_prng_b32, which also steps the random number between the elements of a conversion. */
static inline uint32_t next_random(uint32_t value) { return value << 1 ^ (bit(value, 31) ? 197 : 0); }

/* An 8-bit exponent, with no sign and no fraction. */
static inline double block_scale(unsigned exponent) { return exponent == 255 ? NAN : ldexp(1, (int)exponent - 127); }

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
