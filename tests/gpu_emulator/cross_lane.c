/* Instructions that move values between lanes. */
#include "lane.h"

enum { NO_LANE = -1 };

static int neighbour(const struct instruction *instruction, int lane) {
  const int32_t *value = instruction->modifiers;
  int row = lane & ~15, column = lane & 15;
  if (has(instruction, MOD_QUAD_PERM)) return (lane & ~3) + (int)field(value[MOD_QUAD_PERM], lane % 4 * 2, 2);
  if (has(instruction, MOD_DPP8)) return (lane & ~7) + (int)field(value[MOD_DPP8], lane % 8 * 3, 3);
  if (has(instruction, MOD_ROW_SHL)) return column + value[MOD_ROW_SHL] < 16 ? lane + value[MOD_ROW_SHL] : NO_LANE;
  if (has(instruction, MOD_ROW_SHR)) return column >= value[MOD_ROW_SHR] ? lane - value[MOD_ROW_SHR] : NO_LANE;
  if (has(instruction, MOD_ROW_ROR)) return row + ((column - value[MOD_ROW_ROR]) & 15);
  if (has(instruction, MOD_WAVE_SHL)) return lane < 63 ? lane + 1 : NO_LANE;
  if (has(instruction, MOD_WAVE_SHR)) return lane > 0 ? lane - 1 : NO_LANE;
  if (has(instruction, MOD_WAVE_ROL)) return (lane + 1) & 63;
  if (has(instruction, MOD_WAVE_ROR)) return (lane - 1) & 63;
  if (has(instruction, MOD_ROW_MIRROR)) return lane ^ 15;
  if (has(instruction, MOD_ROW_HALF_MIRROR)) return lane ^ 7;
  if (has(instruction, MOD_ROW_XMASK)) return lane ^ value[MOD_ROW_XMASK];
  if (value[MOD_ROW_BCAST] == 15) return row ? row - 1 : NO_LANE;
  if (value[MOD_ROW_BCAST] == 31) return lane >= 32 ? 31 : NO_LANE;
  return row + value[has(instruction, MOD_ROW_SHARE) ? MOD_ROW_SHARE : MOD_ROW_NEWBCAST];
}

int dpp_source(const struct wave *wave, const struct instruction *instruction, unsigned lane) {
  const int32_t *value = instruction->modifiers;
  bool by_eight = has(instruction, MOD_DPP8);
  if (!by_eight && !(bit(value[MOD_ROW_MASK], lane / 16) && bit(value[MOD_BANK_MASK], lane / 4 % 4)))
    return DPP_DISABLED;
  int from = neighbour(instruction, (int)lane);
  if (from != NO_LANE && (value[MOD_FI] || bit(active_lanes(wave), from))) return from;
  return by_eight || has(instruction, MOD_BOUND_CTRL) ? DPP_ZERO : DPP_DISABLED;
}

static uint32_t source(struct wave *wave, const struct instruction *instruction, unsigned index, unsigned lane) {
  return read_operand(wave, &instruction->sources[index], lane);
}

static unsigned chosen_lane(struct wave *wave, const struct instruction *instruction) {
  return source(wave, instruction, 1, 0) % wave->chip->lanes;
}

static void read_lane(struct wave *wave, const struct instruction *instruction) {
  write_operand(wave, &instruction->results[0], 0, source(wave, instruction, 0, chosen_lane(wave, instruction)));
}

static void read_first_lane(struct wave *wave, const struct instruction *instruction) {
  write_operand(wave, &instruction->results[0], 0,
                source(wave, instruction, 0, most(first_one(active_lanes(wave)), 0)));
}

static void write_lane(struct wave *wave, const struct instruction *instruction) {
  write_operand(wave, &instruction->results[0], chosen_lane(wave, instruction), source(wave, instruction, 0, 0));
}

static void swap(struct wave *wave, const struct instruction *instruction) {
  const struct operand *first = &instruction->results[0], *second = &instruction->results[1];
  unsigned bits = first->type.bits, starts[] = {first->half == HIGH_HALF ? 16 : 0, second->half == HIGH_HALF ? 16 : 0};
  for_each_lane (lane, active_lanes(wave)) {
    uint64_t old = read_bits(wave, first, lane, starts[0], bits);
    write_bits(wave, first, lane, starts[0], bits, read_bits(wave, second, lane, starts[1], bits));
    write_bits(wave, second, lane, starts[1], bits, old);
  }
}

static const char *prepare_swap(struct instruction *instruction, UNUSED const struct chip *chip) {
  instruction->source_count = 2;
  memcpy(instruction->sources, instruction->results, 2 * sizeof *instruction->results);
  return NULL;
}

static void write_lanes(struct wave *wave, const struct instruction *instruction, uint64_t lanes,
                        const uint64_t *values) {
  for_each_lane (lane, lanes) write_operand(wave, &instruction->results[0], lane, values[lane]);
}

/* Inactive lanes give zero. */
static uint32_t fetch(struct wave *wave, const struct instruction *instruction, unsigned index, unsigned lane) {
  return bit(active_lanes(wave), lane) ? source(wave, instruction, index, lane) : 0;
}

/* The two bits of op_sel stand for DPP's `fi` and `bound_ctrl`. */
static void permute_rows(struct wave *wave, const struct instruction *instruction) {
  uint64_t values[MAX_LANES] = {0}, lanes = active_lanes(wave);
  uint64_t selectors = source(wave, instruction, 1, 0) | (uint64_t)source(wave, instruction, 2, 0) << 32;
  bool by_lane = is_vector(&instruction->sources[1]);
  unsigned other_row = strchr(instruction->name, 'x') ? 16 : 0, controls = instruction->modifiers[MOD_OP_SEL];
  for_each_lane (lane, active_lanes(wave)) {
    unsigned column = by_lane ? source(wave, instruction, 1, lane) % 16 : field(selectors, lane % 16 * 4, 4);
    unsigned from = ((lane & ~15U) ^ other_row) + column;
    if (bit(controls, 0) || bit(active_lanes(wave), from))
      values[lane] = source(wave, instruction, 0, from);
    else if (!bit(controls, 1))
      lanes &= ~(UINT64_C(1) << lane);
  }
  write_lanes(wave, instruction, lanes, values);
}

/* It does nothing in a wave of 32. */
static void exchange_halves(struct wave *wave, const struct instruction *instruction) {
  uint64_t values[MAX_LANES] = {0}, lanes = wave->chip->lanes == 64 ? active_lanes(wave) : 0;
  for_each_lane (lane, lanes) values[lane] = source(wave, instruction, 0, lane ^ 32);
  write_lanes(wave, instruction, lanes, values);
}

/* The first register's odd groups of 16 or 32 lanes change places with the second's even groups. */
static void swap_groups(struct wave *wave, const struct instruction *instruction) {
  unsigned size = strstr(instruction->name, "16") ? 16 : 32;
  uint32_t values[MAX_LANES];
  uint64_t lanes = active_lanes(wave);
  for_each_lane (lane, active_lanes(wave)) {
    bool readable = has(instruction, MOD_FI) || bit(active_lanes(wave), lane ^ size);
    values[lane] = readable ? source(wave, instruction, lane & size ? 1 : 0, lane ^ size) : 0;
    if (!readable && !has(instruction, MOD_BOUND_CTRL)) lanes &= ~(UINT64_C(1) << lane);
  }
  for_each_lane (lane, lanes) write_operand(wave, &instruction->results[lane & size ? 0 : 1], lane, values[lane]);
}

static unsigned addressed_lane(struct wave *wave, const struct instruction *instruction, unsigned lane) {
  unsigned reach = chip_has(wave->chip, HALF_WAVE_PERMUTE) ? 32 : wave->chip->lanes;
  return lane / reach * reach + (source(wave, instruction, 0, lane) + instruction->modifiers[MOD_OFFSET]) / 4 % reach;
}

static void pull(struct wave *wave, const struct instruction *instruction) {
  uint64_t values[MAX_LANES] = {0};
  bool reads_inactive = strstr(instruction->name, "_fi_");
  for_each_lane (lane, active_lanes(wave))
    values[lane] = (reads_inactive ? source : fetch)(wave, instruction, 1, addressed_lane(wave, instruction, lane));
  write_lanes(wave, instruction, active_lanes(wave), values);
}

static void push(struct wave *wave, const struct instruction *instruction) {
  uint64_t values[MAX_LANES] = {0};
  for_each_lane (lane, active_lanes(wave))
    values[addressed_lane(wave, instruction, lane)] = source(wave, instruction, 1, lane);
  write_lanes(wave, instruction, active_lanes(wave), values);
}

/* Within a group of 32 lanes. */
static unsigned swizzled(unsigned pattern, unsigned lane) {
  unsigned mask = field(pattern, 0, 5), amount = field(pattern, 5, 5);
  if (pattern >= 0xe000) return (reverse_bits(lane, 5) >> __builtin_popcount(mask)) | (lane & mask);
  if (pattern >= 0xc000) return (lane & mask) | ((bit(pattern, 10) ? lane - amount : lane + amount) & ~mask & 31);
  if (pattern >= 0x8000) return (lane & ~3U) | field(pattern, lane % 4 * 2, 2);
  return ((lane & mask) | amount) ^ field(pattern, 10, 5);
}

static void swizzle(struct wave *wave, const struct instruction *instruction) {
  uint64_t values[MAX_LANES] = {0};
  for_each_lane (lane, active_lanes(wave))
    values[lane] = fetch(wave, instruction, 0, (lane & 32) | swizzled(field(instruction->word, 0, 16), lane % 32));
  write_lanes(wave, instruction, active_lanes(wave), values);
}

static void move_pair(struct wave *wave, const struct instruction *instruction) {
  for_each_lane (lane, active_lanes(wave)) {
    uint64_t pair = 0;
    for (unsigned i = 0; i < 2; i++) {
      unsigned start = 32 * bit(instruction->modifiers[MOD_OP_SEL], i);
      pair |= field(read_operand(wave, &instruction->sources[i], lane), start, 32) << 32 * i;
    }
    write_operand(wave, &instruction->results[0], lane, pair);
  }
}

const struct opcode cross_lane_opcodes[] = {
    {"v_readlane_b32", "T = T T", VALU, ONE_LANE, .execute = read_lane},
    {"v_readfirstlane_b32", "T = T", VALU, ONE_LANE, .execute = read_first_lane},
    {"v_writelane_b32", "T = T T", VALU, ONE_LANE, .execute = write_lane},
    {"v_permlane16_b32 v_permlanex16_b32", "T = T T T", VALU, PERMUTES, .execute = permute_rows},
    {"v_permlane16_var_b32 v_permlanex16_var_b32", "T = T T", VALU, PERMUTES, .execute = permute_rows},
    {"v_permlane64_b32", "T = T", VALU, PERMUTES, .execute = exchange_halves},
    {"v_permlane??_swap_b32", "T T =", VALU, PERMUTES, .execute = swap_groups, .prepare = prepare_swap},
    {"ds_bpermute_b32 ds_bpermute_fi_b32", "T = T T", LDS, .execute = pull},
    {"ds_permute_b32", "T = T T", LDS, .execute = push},
    {"ds_swizzle_b32", "T = T", LDS, .execute = swizzle},
    /* These two move values only between registers. */
    {"v_swap_b32 v_swap_b16", "T T =", VALU, .execute = swap, .prepare = prepare_swap},
    {"v_pk_mov_b32", "T = T T", VALU, .execute = move_pair},
    {0},
};
