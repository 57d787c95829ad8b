/* Conversions to and from the small floats. Their mnemonics read v_cvt_[scalef32_][sr_][pk_|pk32_|2xpk16_]TO_FROM,
 * and their sources are the values, then a random number if they round stochastically, then any scale. */
#include "lane.h"

enum { MOST_ELEMENTS = 32 };

/* The encoding's op_sel, which the text abridges differently for each count of sources. */
static unsigned op_sel_of(const struct instruction *instruction) {
  bool is_vop3 = field(instruction->word, 27, 5) == 0x1a;
  return is_vop3 ? field(instruction->word, 11, 4) : 0;
}

/* The bit at which `width` bits of the first source start. */
static unsigned source_start(const struct instruction *instruction, unsigned width) {
  if (width >= 32) return 0;
  if (instruction->sdwa) return selection_start(instruction->modifiers[MOD_SRC0_SEL]);
  if (has(instruction, MOD_BYTE_SEL)) return 8 * instruction->modifiers[MOD_BYTE_SEL];
  if (instruction->sources[0].half) return instruction->sources[0].half == HIGH_HALF ? 16 : 0;
  return width * field(op_sel_of(instruction), 0, width == 8 ? 2 : 1);
}

static unsigned result_start(const struct instruction *instruction, unsigned width) {
  if (width >= 32) return 0;
  return width * (op_sel_of(instruction) >> (width == 8 ? 2 : 3));
}

static const char *prepare_conversion(struct instruction *instruction, const struct chip *chip) {
  struct conversion *conversion = &instruction->conversion;
  const char *name = instruction->name, *from = strrchr(name, '_'), *to = memrchr(name, '_', from - name);
  conversion->from = format_named(chip, from + 1);
  conversion->to = format_named(chip, to + 1);
  if (!conversion->from || !conversion->to) return "unknown instruction";
  if (has(instruction, MOD_CLAMP) || has(instruction, MOD_MUL) || has(instruction, MOD_DIV))
    return "output modifiers of this conversion are not emulated";
  conversion->scaled = strstr(name, "_scalef32_");
  conversion->stochastic = strstr(name, "_sr_");
  conversion->count = matches("*pk32_* *2xpk16_*", name) ? MOST_ELEMENTS : strstr(name, "_pk_") ? 2 : 1;
  conversion->inputs = instruction->source_count - conversion->scaled - conversion->stochastic;
  conversion->from_start = source_start(instruction, conversion->count * conversion->from->bits);
  conversion->to_start = result_start(instruction, conversion->count * conversion->to->bits);
  if (conversion->to_start || conversion->to->bits == 4) instruction->flags |= SHIFTS_RESULT;
  struct operand *first = &instruction->sources[0];
  if (first->inline_float && conversion->from->bits == 16)
    first->constant = format_encode(conversion->from, float_decode(first->constant, 32), (struct rounding){0});
  return NULL;
}

static double read_element(struct wave *wave, const struct instruction *instruction, unsigned element, unsigned lane) {
  const struct conversion *conversion = &instruction->conversion;
  const struct operand *source = &instruction->sources[element % conversion->inputs];
  int from = instruction->dpp && source == instruction->sources ? dpp_source(wave, instruction, lane) : (int)lane;
  unsigned bits = conversion->from->bits, start = conversion->from_start + element / conversion->inputs * bits;
  double value = format_decode(conversion->from, from == DPP_ZERO ? 0 : read_bits(wave, source, from, start, bits));
  if (source->absolute) value = fabs(value);
  return source->negate ? -value : value;
}

static void convert_lane(struct wave *wave, const struct instruction *instruction, unsigned lane, uint64_t *results) {
  const struct conversion *conversion = &instruction->conversion;
  struct rounding rounding = {conversion->stochastic, .saturates = bit(wave->mode, MODE_SATURATE)};
  if (conversion->stochastic) rounding.random = read_operand(wave, &instruction->sources[conversion->inputs], lane);
  double scale = 1;
  if (conversion->scaled)
    scale = block_scale(field(read_operand(wave, &instruction->sources[instruction->source_count - 1], lane), 23, 8));
  if (conversion->to->bits < conversion->from->bits) scale = 1 / scale;
  for (unsigned i = 0; i < conversion->count; i++, rounding.random = next_random(rounding.random))
    results[i] = format_encode(conversion->to, scale * read_element(wave, instruction, i, lane), rounding);
}

static void convert(struct wave *wave, const struct instruction *instruction) {
  const struct conversion *conversion = &instruction->conversion;
  uint64_t results[MAX_LANES][MOST_ELEMENTS], lanes = enabled_lanes(wave, instruction);
  unsigned bits = conversion->to->bits;
  for_each_lane (lane, lanes) convert_lane(wave, instruction, lane, results[lane]);
  for_each_lane (lane, lanes)
    for (unsigned i = 0; i < conversion->count; i++)
      write_bits(wave, &instruction->results[0], lane, conversion->to_start + i * bits, bits, results[lane][i]);
}

/* v_dot4_f32_fp8_bf8 and its like. */
static const char *prepare_dot(struct instruction *instruction, const struct chip *chip) {
  instruction->matrix.a = format_named(chip, instruction->name + strlen("v_dot4_f32_"));
  instruction->matrix.b = format_named(chip, strrchr(instruction->name, '_') + 1);
  return NULL;
}

static void dot(struct wave *wave, const struct instruction *instruction) {
  const struct operand *sources = instruction->sources;
  for_each_lane (lane, active_lanes(wave)) {
    double sum = float_decode(read_operand(wave, &sources[2], lane), 32);
    if (bit(instruction->modifiers[MOD_NEG_HI], 2)) sum = fabs(sum);
    if (bit(instruction->modifiers[MOD_NEG_LO], 2)) sum = -sum;
    for (unsigned start = 0; start < 32; start += 8)
      sum += format_decode(instruction->matrix.a, read_bits(wave, &sources[0], lane, start, 8)) *
             format_decode(instruction->matrix.b, read_bits(wave, &sources[1], lane, start, 8));
    write_operand(wave, &instruction->results[0], lane, float_encode(sum, 32));
  }
}

const struct opcode conversion_opcodes[] = {
    {"v_cvt_scalef32_* v_cvt_sr_* v_cvt_*[fb][pf]8* v_cvt_pk_f16_f32 v_cvt_pk_bf16_f32 v_cvt_f32_bf16", "any =", VALU,
     .execute = convert, .prepare = prepare_conversion},
    {"v_dot4_f32_??8_??8", "f32 = u32 u32 f32", VALU, DOT, .execute = dot, .prepare = prepare_dot},
    {0},
};
