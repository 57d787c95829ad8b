/* Runs the vector ALU's instructions: operand selection, modifiers and float modes, around a table's expression. */
#include "lane.h"

struct outcome {
  uint64_t lanes, flags;
  uint64_t values[MAX_LANES];
};

static unsigned selection_start(int selection) {
  return selection == DWORD ? 0 : selection >= WORD_0 ? 16 * (selection - WORD_0) : 8 * selection;
}
static unsigned selection_bits(int selection) { return selection == DWORD ? 32 : selection >= WORD_0 ? 16 : 8; }

static uint64_t packed_element(const struct instruction *instruction, unsigned source, uint64_t value, unsigned bits,
                               bool high) {
  const int32_t *modifiers = instruction->modifiers;
  value = field(value, bit(modifiers[high ? MOD_OP_SEL_HI : MOD_OP_SEL], source) * bits, bits);
  return value ^ (uint64_t)bit(modifiers[high ? MOD_NEG_HI : MOD_NEG_LO], source) << (bits - 1);
}

static uint64_t select_part(const struct instruction *instruction, unsigned source, uint64_t value, bool high) {
  const struct operand *operand = &instruction->sources[source];
  if (instruction->packed) return packed_element(instruction, source, value, operand->type.bits, high);
  if (operand->type.kind == HALF_PAIR)
    return halves(packed_element(instruction, source, value, 16, false),
                  packed_element(instruction, source, value, 16, true));
  if (instruction->sdwa && source < 2 && has(instruction, MOD_SRC0_SEL + source)) {
    int selection = instruction->modifiers[MOD_SRC0_SEL + source];
    value = field(value, selection_start(selection), selection_bits(selection));
    return operand->sign_extend ? (uint64_t)sign_extend(value, selection_bits(selection)) : value;
  }
  return operand->half == HIGH_HALF ? value >> 16 : value;
}

/* `direction` is 0 for inputs and 1 for outputs, as in the mode register. */
static bool flushes(const struct wave *wave, const struct instruction *instruction, unsigned width,
                    unsigned direction) {
  if (direction == 0 && is(instruction, READS_DENORMALS)) return false;
  return (width == 32 && is(instruction, FLUSHES_F32)) || !bit(float_mode(wave, MODE_DENORMALS, width), direction);
}

static void set_source(const struct wave *wave, struct lane *lane, unsigned source, uint64_t value, bool high) {
  const struct instruction *instruction = lane->instruction;
  const struct operand *operand = &instruction->sources[source];
  unsigned bits = operand->type.bits;
  if (operand->type.kind == LANE_MASK) {
    lane->integers[source] = bit(value, lane->index);
    return;
  }
  value = select_part(instruction, source, value, high);
  if (operand->absolute) value &= low_mask(bits - 1);
  if (operand->negate) value ^= UINT64_C(1) << (bits - 1);
  value = extend(value, operand->type);
  if (operand->type.kind == FLOATING) {
    if (flushes(wave, instruction, bits, 0)) value = flush_denormal(value, bits);
    lane->floats[source] = float_decode(value, bits);
  }
  lane->integers[source] = value;
}

static uint64_t finish_float(const struct wave *wave, const struct instruction *instruction, double value) {
  unsigned width = instruction->results[0].type.bits;
  bool flush = flushes(wave, instruction, width, 1);
  if (has(instruction, MOD_MUL) || has(instruction, MOD_DIV)) {
    if (!flush || bit(wave->mode, MODE_IEEE))
      refuse(wave, "output modifiers are ignored in IEEE mode or with denormals");
    value *= has(instruction, MOD_MUL) ? instruction->modifiers[MOD_MUL] : 0.5;
  }
  if (has(instruction, MOD_CLAMP) && (!isnan(value) || bit(wave->mode, MODE_DX10_CLAMP)))
    value = value > 1 ? 1 : value > 0 ? value : 0;
  uint64_t bits = float_encode(value, width);
  return flush ? flush_denormal(bits, width) : bits;
}

static uint64_t finish(const struct wave *wave, const struct instruction *instruction, uint64_t value) {
  struct type type = instruction->results[0].type;
  if (type.kind == FLOATING) return finish_float(wave, instruction, bits_double(value));
  if (has(instruction, MOD_CLAMP) && type.kind != LANE_MASK) {
    if (type.bits == 64) refuse(wave, "clamping to 64 bits is not emulated");
    int64_t highest = (int64_t)low_mask(type.bits - (type.kind == SIGNED));
    value = within((int64_t)value, type.kind == SIGNED ? -highest - 1 : 0, highest);
  }
  return value & low_mask(type.bits);
}

static uint64_t evaluate(struct wave *wave, struct lane *lane, int first_source_lane, bool high) {
  const struct instruction *instruction = lane->instruction;
  for (unsigned i = 0; i < instruction->source_count; i++) {
    int from = i ? (int)lane->index : first_source_lane;
    set_source(wave, lane, i, from == DPP_ZERO ? 0 : read_operand(wave, &instruction->sources[i], from), high);
  }
  return finish(wave, instruction, instruction->opcode->evaluate(lane));
}

static void compute(struct wave *wave, const struct instruction *instruction, struct outcome *outcome) {
  struct type type = instruction->results[0].type;
  struct lane lane = {instruction, .bits = instruction->sources[0].type.bits, .ieee = bit(wave->mode, MODE_IEEE)};
  unsigned rounding = type.kind == FLOATING ? float_mode(wave, MODE_ROUND, type.bits) : 0;
  if (rounding) set_rounding(rounding);
  outcome->lanes = outcome->flags = 0;
  for_each_lane (index, active_lanes(wave)) {
    int from = instruction->dpp ? dpp_source(wave, instruction, index) : (int)index;
    if (from == DPP_DISABLED) continue;
    lane.index = index;
    uint64_t value = evaluate(wave, &lane, from, false);
    if (instruction->packed) value |= evaluate(wave, &lane, from, true) << type.bits;
    outcome->values[index] = value;
    outcome->lanes |= UINT64_C(1) << index;
    outcome->flags |= (type.kind == LANE_MASK ? value & 1 : lane.flag) << index;
  }
  if (rounding) set_rounding(0);
}

/* What a register holds once a result has gone into part of it. */
static uint64_t merge(const struct wave *wave, const struct instruction *instruction, uint64_t old, uint64_t value) {
  const struct operand *result = &instruction->results[0];
  if (has(instruction, MOD_DST_SEL)) {
    int selection = instruction->modifiers[MOD_DST_SEL], unused = instruction->modifiers[MOD_DST_UNUSED];
    unsigned start = selection_start(selection), bits = selection_bits(selection);
    if (unused == UNUSED_SEXT) return (uint64_t)sign_extend(value, bits) << start;
    return with_field(unused == UNUSED_PRESERVE ? old : 0, start, bits, value);
  }
  if (result->type.bits != 16 || instruction->packed) return value;
  bool clears = wave->chip->generation != GFX11 && !result->half && !is(instruction, KEEPS_HIGH_HALF);
  return with_field(clears ? 0 : old, result->half == HIGH_HALF ? 16 : 0, 16, value);
}

static void commit(struct wave *wave, const struct instruction *instruction, const struct outcome *outcome) {
  for (unsigned i = 0; i < instruction->result_count; i++) {
    const struct operand *result = &instruction->results[i];
    if (result->type.kind == LANE_MASK) {
      write_operand(wave, result, 0, outcome->flags);
      continue;
    }
    for_each_lane (lane, outcome->lanes)
      write_operand(wave, result, lane,
                    merge(wave, instruction, read_operand(wave, result, lane), outcome->values[lane]));
  }
}

void execute_vector(struct wave *wave, const struct instruction *instruction) {
  const struct instruction *partner = instruction->partner;
  struct outcome first, second;
  compute(wave, instruction, &first);
  if (partner) compute(wave, partner, &second);
  commit(wave, instruction, &first);
  if (partner) commit(wave, partner, &second);
}
