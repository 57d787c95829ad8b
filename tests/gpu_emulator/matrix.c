/* Matrix multiply-adds, D = A * B + C: MFMA on gfx90a and gfx942, and WMMA on gfx1100. They ignore EXEC. */
#include "lane.h"

#include <stdlib.h>

struct element {
  const char *name;
  unsigned bits;
  enum { INTEGER, IEEE, BRAIN } format;
};

static const struct element elements[] = {
    {"f64", 64, IEEE},    {"f32", 32, IEEE},  {"f16", 16, IEEE},   {"bf16", 16, BRAIN},
    {"i32", 32, INTEGER}, {"i8", 8, INTEGER}, {"iu8", 8, INTEGER}, {"iu4", 4, INTEGER},
};

/* One number of an operand: a lane, and a count of elements into its registers. */
struct slot {
  unsigned lane, item;
};

static const struct element *element_named(const char *text) {
  for (size_t i = 0; i < LENGTH(elements); i++)
    if (strncmp(text, elements[i].name, strlen(elements[i].name)) == 0) return &elements[i];
  return NULL;
}

/* Mnemonics read v_mfma_f32_16x16x4f32, v_mfma_f32_4x4x1_16b_f32 or v_wmma_f32_16x16x16_f16. */
static const char *prepare_matrix(struct instruction *instruction, const struct chip *chip) {
  struct matrix_shape *shape = &instruction->matrix;
  char *text = instruction->name + strlen("v_mfma_");
  shape->output = element_named(text);
  shape->size = strtoul(strchr(text, '_') + 1, &text, 10);
  shape->depth = strtoul(strchr(text + 1, 'x') + 1, &text, 10);
  shape->input = element_named(*text == '_' ? strrchr(text, '_') + 1 : text);
  if (!shape->input || !shape->output) return "this element type is not emulated";
  bool wide = shape->output->bits == 64;
  if (has(instruction, MOD_NEG_HI) || (has(instruction, MOD_NEG_LO) && shape->input->format != INTEGER))
    return "negated matrices are not emulated";
  shape->blocks = instruction->results[0].count * chip->lanes / (shape->size * shape->size) / (wide ? 2 : 1);
  shape->extended = shape->input->bits < 32;
  shape->passes = shape->size == 4 && wide ? 4 : shape->size / 2;
  if (chip->generation == GFX942 && shape->extended && shape->blocks == 1) shape->passes /= 2;
  return NULL;
}

static double read_slot(struct wave *wave, const struct operand *operand, const struct element *element,
                        struct slot slot, bool is_signed) {
  unsigned start = slot.item * element->bits;
  uint64_t bits = operand->constant;
  if (operand->count) bits = *word_of(wave, operand, start / 32, slot.lane) >> start % 32;
  if (operand->count && element->bits == 64) bits |= (uint64_t)*word_of(wave, operand, start / 32 + 1, slot.lane) << 32;
  if (element->format == BRAIN) return bfloat_decode(bits);
  if (element->format == IEEE) return float_decode(bits, element->bits);
  return (double)(int64_t)extend(bits, (struct type){is_signed ? SIGNED : UNSIGNED, element->bits});
}

static void write_slot(struct wave *wave, const struct instruction *instruction, struct slot slot, double value) {
  const struct element *element = instruction->matrix.output;
  uint64_t bits = element->format == BRAIN ? bfloat_encode(value) : float_encode(value, element->bits);
  if (element->format == INTEGER)
    bits = has(instruction, MOD_CLAMP) ? within((int64_t)value, INT32_MIN, INT32_MAX) : (int64_t)value;
  for (unsigned done = 0, start = slot.item * element->bits; done < element->bits; done += 32) {
    uint32_t *word = word_of(wave, &instruction->results[0], (start + done) / 32, slot.lane);
    *word = with_field(*word, start % 32, element->bits, bits >> done);
  }
}

/* Of D, and of C. */
static struct slot output_slot(const struct wave *wave, const struct instruction *instruction, unsigned block,
                               unsigned row, unsigned column) {
  const struct matrix_shape *shape = &instruction->matrix;
  unsigned size = shape->size, groups = MAX_LANES / size;
  if (wave->chip->generation == GFX11) {
    unsigned high = bit(instruction->modifiers[MOD_OP_SEL], 2);
    return (struct slot){column + 16 * (row % 2), shape->output->bits == 16 ? row / 2 * 2 + high : row / 2};
  }
  if (shape->output->bits == 64) return (struct slot){column + 4 * block + 16 * (row % 4), row / 4};
  if (size == 4) return (struct slot){column + 4 * block, row};
  return (struct slot){column + size * (row / 4 % groups), row % 4 + 4 * (row / 4 / groups) + block * size / groups};
}

/* Of A, where `index` is a row, and of B, where it is a column. WMMA wants a copy in each half of the wave. */
static struct slot input_slot(const struct wave *wave, const struct matrix_shape *shape, struct slot output,
                              unsigned block, unsigned index, unsigned step) {
  if (wave->chip->generation == GFX11) return (struct slot){index + (output.lane & 16), step};
  unsigned per_lane = shape->depth * shape->size * shape->blocks / MAX_LANES;
  return (struct slot){index + shape->size * (block + shape->blocks * (step / per_lane)), step % per_lane};
}

static unsigned broadcast_lane(unsigned pattern, unsigned lane) {
  if (pattern >= 4) return lane % 16 + 16 * (pattern - 4);
  if (pattern == 3) return (lane + 16) % MAX_LANES;
  return pattern ? lane % 32 + 32 * (pattern - 1) : lane;
}

static double output_value(struct wave *wave, const struct instruction *instruction, unsigned block, unsigned row,
                           unsigned column) {
  const struct matrix_shape *shape = &instruction->matrix;
  const int32_t *modifiers = instruction->modifiers;
  struct slot output = output_slot(wave, instruction, block, row, column);
  unsigned signs = wave->chip->generation == GFX11 ? modifiers[MOD_NEG_LO] : 3;
  unsigned block_of_a = with_field(block, 0, modifiers[MOD_CBSZ], modifiers[MOD_ABID]) % shape->blocks;
  double sum = read_slot(wave, &instruction->sources[2], shape->output, output, true);
  for (unsigned step = 0; step < shape->depth; step++) {
    struct slot of_a = input_slot(wave, shape, output, block_of_a, row, step);
    struct slot of_b = input_slot(wave, shape, output, block, column, step);
    of_b.lane = broadcast_lane(modifiers[MOD_BLGP], of_b.lane);
    sum = fused(read_slot(wave, &instruction->sources[0], shape->input, of_a, bit(signs, 0)),
                read_slot(wave, &instruction->sources[1], shape->input, of_b, bit(signs, 1)), sum, shape->output->bits);
    if (shape->input->bits == 32) sum = (float)sum;
  }
  return sum;
}

static void multiply(struct wave *wave, const struct instruction *instruction) {
  double values[32 * MAX_LANES];
  unsigned size = instruction->matrix.size, count = instruction->matrix.blocks * size * size;
  for (unsigned i = 0; i < count; i++)
    values[i] = output_value(wave, instruction, i / size / size, i / size % size, i % size);
  for (unsigned i = 0; i < count; i++)
    write_slot(wave, instruction, output_slot(wave, instruction, i / size / size, i / size % size, i % size),
               values[i]);
}

static bool is_double(const struct instruction *instruction) { return instruction->results[0].type.bits == 64; }

static unsigned accumulator_latency(const struct chip *chip, const struct instruction *writer,
                                    const struct instruction *user) {
  const struct matrix_shape *shape = &writer->matrix;
  const struct operand *result = &writer->results[0], *addend = &user->sources[2];
  bool gfx942 = chip->generation == GFX942;
  if (result->first == addend->first && result->count == addend->count) {
    if (is_double(writer)) return is_double(user) && shape->size == 4 ? 4 : 0;
    return gfx942 && shape->passes == 2 ? 2 : 0;
  }
  if (is_double(writer)) return !is_double(user) ? 0 : shape->size == 4 ? 4 : 9;
  if (!gfx942) return shape->passes + is_double(user);
  return shape->extended ? shape->passes + 1 : user->matrix.extended ? 0 : shape->passes;
}

unsigned matrix_latency(const struct chip *chip, const struct instruction *writer, const struct instruction *user,
                        const struct operand *operand) {
  const struct matrix_shape *shape = &writer->matrix;
  if (is(user, MATRIX) && operand == &user->sources[2]) return accumulator_latency(chip, writer, user);
  if (!is_double(writer)) return shape->passes + (chip->generation == GFX942 && !shape->extended ? 2 : 3);
  bool stored = user->opcode->unit != VALU && operand != &user->results[0];
  if (shape->size == 4) return stored ? 9 : 6;
  return stored ? 18 : 11;
}

const struct opcode matrix_opcodes[] = {
    {"v_mfma_f64_*", "f64 = any any f64", VALU, MATRIX, .execute = multiply, .prepare = prepare_matrix},
    {"v_wmma_f16_*", "f16 = any any f16", VALU, MATRIX, .execute = multiply, .prepare = prepare_matrix},
    {"v_mfma_* v_wmma_*", "b32 = any any b32", VALU, MATRIX, .execute = multiply, .prepare = prepare_matrix},
    {0},
};
