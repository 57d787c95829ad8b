/* Runs the vector ALU's instructions: operand selection, modifiers and float modes, around a table's expression.
 * Each step is a loop over the lanes up to the last enabled one, and is skipped where it does not apply. */
#include "lane.h"

static unsigned selection_bits(int selection) { return selection == DWORD ? 32 : selection >= WORD_0 ? 16 : 8; }
static unsigned lane_count(uint64_t lanes) { return lanes ? 64 - __builtin_clzll(lanes) : 0; }

uint64_t enabled_lanes(const struct wave *wave, const struct instruction *instruction) {
  if (is(instruction, ONCE)) return 1;
  uint64_t lanes = active_lanes(wave);
  for_each_lane (lane, instruction->dpp ? lanes : 0)
    if (dpp_source(wave, instruction, lane) == DPP_DISABLED) lanes &= ~(UINT64_C(1) << lane);
  return lanes;
}

static void read_lanes(struct wave *wave, const struct operand *operand, unsigned count, uint64_t *values) {
  if (!is_vector(operand)) {
    uint64_t value = read_operand(wave, operand, 0);
    for (unsigned i = 0; i < count; i++) values[i] = operand->type.kind == LANE_MASK ? bit(value, i) : value;
    return;
  }
  const uint32_t *low = word_of(wave, operand, 0, 0);
  for (unsigned i = 0; i < count; i++) values[i] = low[i];
  if (operand->count == 1) return;
  const uint32_t *high = word_of(wave, operand, 1, 0);
  for (unsigned i = 0; i < count; i++) values[i] |= (uint64_t)high[i] << 32;
}

static uint64_t packed_element(const struct instruction *instruction, unsigned source, uint64_t value, unsigned bits,
                               bool high) {
  const int32_t *modifiers = instruction->modifiers;
  value = field(value, bit(modifiers[high ? MOD_OP_SEL_HI : MOD_OP_SEL], source) * bits, bits);
  return value ^ (uint64_t)bit(modifiers[high ? MOD_NEG_HI : MOD_NEG_LO], source) << (bits - 1);
}

static void select_part(const struct instruction *instruction, unsigned source, bool high, unsigned count,
                        uint64_t *values) {
  const struct operand *operand = &instruction->sources[source];
  if (instruction->packed) {
    for (unsigned i = 0; i < count; i++)
      values[i] = packed_element(instruction, source, values[i], operand->type.bits, high);
  } else if (operand->type.kind == HALF_PAIR || operand->type.kind == BRAIN_PAIR) {
    for (unsigned i = 0; i < count; i++)
      values[i] = halves(packed_element(instruction, source, values[i], 16, false),
                         packed_element(instruction, source, values[i], 16, true));
  } else if (instruction->sdwa && source < 2 && has(instruction, MOD_SRC0_SEL + source)) {
    int selection = instruction->modifiers[MOD_SRC0_SEL + source];
    struct type part = {operand->sign_extend ? SIGNED : UNSIGNED, selection_bits(selection)};
    for (unsigned i = 0; i < count; i++) values[i] = extend(values[i] >> selection_start(selection), part);
  } else if (operand->half == HIGH_HALF) {
    for (unsigned i = 0; i < count; i++) values[i] >>= 16;
  }
}

/* `direction` is 0 for inputs and 1 for outputs, as in the mode register. */
static bool flushes(const struct wave *wave, const struct instruction *instruction, unsigned width,
                    unsigned direction) {
  if (direction == 0 && is(instruction, READS_DENORMALS)) return false;
  return (width == 32 && is(instruction, FLUSHES_F32)) || !bit(float_mode(wave, MODE_DENORMALS, width), direction);
}

static void set_source(struct wave *wave, struct batch *batch, unsigned source, bool high) {
  const struct instruction *instruction = batch->instruction;
  const struct operand *operand = &instruction->sources[source];
  const struct type type = operand->type;
  unsigned count = lane_count(batch->lanes);
  uint64_t *values = batch->integers[source];
  read_lanes(wave, operand, count, values);
  if (type.kind == LANE_MASK || type.kind == UNTYPED) return;
  for_each_lane (lane, instruction->dpp && source == 0 ? batch->lanes : 0) {
    int from = dpp_source(wave, instruction, lane);
    values[lane] = from == DPP_ZERO ? 0 : read_operand(wave, operand, from);
  }
  select_part(instruction, source, high, count, values);
  uint64_t kept = low_mask(type.bits - operand->absolute), flipped = (uint64_t)operand->negate << (type.bits - 1);
  for (unsigned i = 0; i < count; i++) values[i] = (values[i] & kept) ^ flipped;
  if (type.kind == SIGNED)
    for (unsigned i = 0; i < count; i++) values[i] = sign_extend(values[i], type.bits);
  if (type.kind != FLOATING) return;
  if (flushes(wave, instruction, type.bits, 0))
    for (unsigned i = 0; i < count; i++) values[i] = flush_denormal(values[i], type.bits);
  for (unsigned i = 0; i < count; i++) batch->floats[source][i] = float_decode(values[i], type.bits);
}

static double modified(const struct wave *wave, const struct instruction *instruction, double value) {
  if (has(instruction, MOD_MUL)) value *= instruction->modifiers[MOD_MUL];
  if (has(instruction, MOD_DIV)) value *= 0.5;
  bool keeps_nan = chip_has(wave->chip, IEEE_MODE) && !bit(wave->mode, MODE_DX10_CLAMP);
  if (!has(instruction, MOD_CLAMP) || (isnan(value) && keeps_nan)) return value;
  return value > 1 ? 1 : value > 0 ? value : 0;
}

static void finish_floats(const struct wave *wave, struct batch *batch) {
  const struct instruction *instruction = batch->instruction;
  unsigned width = instruction->results[0].type.bits;
  uint64_t *values = batch->values;
  bool flush = flushes(wave, instruction, width, 1), scales = has(instruction, MOD_MUL) || has(instruction, MOD_DIV);
  if (scales && (!flush || batch->ieee)) refuse(wave, "output modifiers are ignored in IEEE mode or with denormals");
  if (scales || has(instruction, MOD_CLAMP))
    for_each_lane (i, batch->lanes) values[i] = double_bits(modified(wave, instruction, bits_double(values[i])));
  for_each_lane (i, batch->lanes) values[i] = float_encode(bits_double(values[i]), width);
  if (flush)
    for_each_lane (i, batch->lanes) values[i] = flush_denormal(values[i], width);
}

static void saturate_integers(const struct wave *wave, struct batch *batch) {
  struct type type = batch->instruction->results[0].type;
  if (type.bits == 64) refuse(wave, "clamping to 64 bits is not emulated");
  int64_t highest = (int64_t)low_mask(type.bits - (type.kind == SIGNED));
  for_each_lane (i, batch->lanes)
    batch->values[i] = within((int64_t)batch->values[i], type.kind == SIGNED ? -highest - 1 : 0, highest);
}

static void evaluate(struct wave *wave, struct batch *batch, bool high) {
  const struct instruction *instruction = batch->instruction;
  enum kind kind = instruction->results[0].type.kind;
  for (unsigned i = 0; i < instruction->source_count; i++) set_source(wave, batch, i, high);
  batch->flags = 0;
  instruction->opcode->evaluate(batch);
  if (kind == FLOATING) {
    finish_floats(wave, batch);
  } else if (kind == LANE_MASK) {
    for_each_lane (i, batch->lanes) batch->flags |= (batch->values[i] & 1) << i;
  } else if (has(instruction, MOD_CLAMP)) {
    saturate_integers(wave, batch);
  }
}

static void compute(struct wave *wave, const struct instruction *instruction, struct batch *batch) {
  struct type type = instruction->results[0].type;
  batch->instruction = instruction;
  batch->lanes = enabled_lanes(wave, instruction);
  batch->ieee = bit(wave->mode, MODE_IEEE) && chip_has(wave->chip, IEEE_MODE);
  unsigned rounding = type.kind == FLOATING ? float_mode(wave, MODE_ROUND, type.bits) : 0;
  if (rounding) set_rounding(rounding);
  evaluate(wave, batch, instruction->packed);
  if (instruction->packed) {
    uint64_t high[MAX_LANES];
    memcpy(high, batch->values, sizeof high);
    evaluate(wave, batch, false);
    for_each_lane (i, batch->lanes) batch->values[i] = with_field(batch->values[i], type.bits, type.bits, high[i]);
  }
  if (rounding) set_rounding(0);
}

/* What a register holds once a result has gone into part of it. */
static uint64_t merge(const struct wave *wave, const struct instruction *instruction, uint64_t old, uint64_t value) {
  const struct operand *result = &instruction->results[0];
  value &= low_mask(result->type.bits);
  if (has(instruction, MOD_DST_SEL)) {
    int selection = instruction->modifiers[MOD_DST_SEL], unused = instruction->modifiers[MOD_DST_UNUSED];
    unsigned start = selection_start(selection), bits = selection_bits(selection);
    if (unused == UNUSED_SEXT) return (uint64_t)sign_extend(value, bits) << start;
    return with_field(unused == UNUSED_PRESERVE ? old : 0, start, bits, value);
  }
  bool clears = chip_has(wave->chip, CLEARS_HIGH_HALF) && !result->half && !is(instruction, KEEPS_HIGH_HALF);
  return with_field(clears || is_scalar(result) ? 0 : old, result->half == HIGH_HALF ? 16 : 0, 16, value);
}

static void write_lanes(struct wave *wave, const struct batch *batch) {
  const struct instruction *instruction = batch->instruction;
  const struct operand *result = &instruction->results[0];
  if (has(instruction, MOD_DST_SEL) || (result->type.bits == 16 && !instruction->packed)) {
    for_each_lane (i, batch->lanes)
      write_operand(wave, result, i, merge(wave, instruction, read_operand(wave, result, i), batch->values[i]));
    return;
  }
  for (unsigned word = 0; word < result->count; word++) {
    uint32_t *lanes = word_of(wave, result, word, 0);
    for_each_lane (i, batch->lanes) lanes[i] = batch->values[i] >> 32 * word;
  }
}

static void commit(struct wave *wave, const struct batch *batch) {
  const struct instruction *instruction = batch->instruction;
  for (unsigned i = 0; i < instruction->result_count; i++) {
    if (instruction->results[i].type.kind == LANE_MASK)
      write_operand(wave, &instruction->results[i], 0, batch->flags);
    else
      write_lanes(wave, batch);
  }
}

void execute_vector(struct wave *wave, const struct instruction *instruction) {
  const struct instruction *partner = instruction->partner;
  static struct batch first, second;
  compute(wave, instruction, &first);
  if (partner) compute(wave, partner, &second);
  commit(wave, &first);
  if (partner) commit(wave, &second);
}
