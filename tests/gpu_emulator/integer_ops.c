#include "lane.h"

#include <stdlib.h>

static uint64_t carried(struct lane *lane, uint64_t sum) { return flagged(lane, sum, sum >> 32); }

static uint64_t differences(uint64_t a, uint64_t b, unsigned bits, bool skip_zeros) {
  uint64_t sum = 0;
  for (unsigned at = 0; at < 32; at += bits)
    if (!skip_zeros || field(b, at, bits)) sum += llabs((int64_t)(field(a, at, bits) - field(b, at, bits)));
  return sum;
}

static uint64_t byte_means(uint64_t a, uint64_t b, uint64_t round_up) {
  uint64_t means = 0;
  for (unsigned at = 0; at < 32; at += 8) means |= (field(a, at, 8) + field(b, at, 8) + bit(round_up, at)) / 2 << at;
  return means;
}

static uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (unsigned at = 0; at < 32; at += 8) {
    unsigned selector = field(selectors, at, 8);
    bool ones = selector > 12 || (selector >= 8 && selector < 12 && bit(bytes, 16 * (selector - 8) + 15));
    result |= (selector < 8 ? field(bytes, 8 * selector, 8) : ones ? 0xff : 0) << at;
  }
  return result;
}

/* Four sums of differences, at each byte of the first source, each added to its own part of `sums`. */
static uint64_t sliding_differences(uint64_t a, uint64_t b, uint64_t sums, bool skip_zeros) {
  for (unsigned i = 0; i < 4; i++)
    sums = with_field(sums, 16 * i, 16, field(sums, 16 * i, 16) + differences(a >> 8 * i, b, 8, skip_zeros));
  return sums;
}

static void wide_sliding_differences(struct wave *wave, const struct instruction *instruction) {
  const struct operand *sources = instruction->sources;
  for_each_lane (lane, active_lanes(wave)) {
    uint64_t a = read_operand(wave, &sources[0], lane), b = read_operand(wave, &sources[1], lane);
    for (unsigned i = 0; i < 4; i++)
      *word_of(wave, &instruction->results[0], i, lane) =
          read_bits(wave, &sources[2], lane, 32 * i, 32) + differences(a >> 8 * i, b, 8, true);
  }
}

/* Bit 4a + 2b + c of the table is the result for those bits of the sources. */
static uint64_t look_up_bits(unsigned table, uint64_t a, uint64_t b, uint64_t c) {
  uint64_t result = 0;
  for (unsigned row = 0; row < 8; row++)
    if (bit(table, row)) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

static uint64_t bytes(uint64_t low, uint64_t high) { return (low & 0xff) | high << 8; }

/* The mnemonic gives the count and the type of the elements. With `iu`, neg_lo says which sources are signed. */
static uint64_t dot(const struct lane *lane) {
  const struct instruction *instruction = lane->instruction;
  const char *type = strrchr(instruction->name, '_') + 1;
  unsigned bits = 32 / (instruction->name[strlen("v_dot")] - '0');
  unsigned signs = type[1] == 'u' ? instruction->modifiers[MOD_NEG_LO] : type[0] == 'i' ? 3 : 0;
  struct type first = {bit(signs, 0) ? SIGNED : UNSIGNED, bits}, second = {bit(signs, 1) ? SIGNED : UNSIGNED, bits};
  uint64_t sum = 0;
  for (unsigned at = 0; at < 32; at += bits)
    sum += extend(lane->integers[0] >> at, first) * extend(lane->integers[1] >> at, second);
  return sum;
}

#define OP(names, signature, flags, result) LANE_FUNCTION(__LINE__, result)
#include "integer_ops.def"
#undef OP

const struct opcode integer_opcodes[] = {
#define OP(names, signature, flags, result) \
  {names, signature, VALU, flags, execute_vector, LANE_FUNCTION_NAME(__LINE__), NULL},
#include "integer_ops.def"
    {"v_mqsad_u32_u8", "any = u64 u32 any", VALU, .execute = wide_sliding_differences},
    {0},
};
