/* Matrix multiply-adds, D = A * B + C: MFMA and WMMA, dense or with a sparse A. They ignore EXEC.
 * The layouts are from the CDNA4 ISA guide and, for WMMA, from AMD's Matrix Instruction Calculator. */
#include "lane.h"

#include <stdlib.h>

/* The sources after A, B and C. */
enum { SPARSE_INDICES = 3, SCALE_OF_A = 3, SCALE_BLOCK = 32 };

/* One number of an operand: a lane, and a count of elements into its registers. */
struct slot {
  unsigned lane, item;
};

/* The rows of A and the columns of B, block after block, each `depth` long. */
struct factors {
  double a[2048], b[2048];
};

/* A pass takes four cycles, and each generation's has its own width (the guides' tables of MFMA opcodes). */
static unsigned count_passes(const struct chip *chip, const struct matrix_shape *shape) {
  if (shape->pipeline == DGEMM) return shape->size == 4 ? 4 : chip_has(chip, CDNA4_MATRIX_PIPELINE) ? 16 : 8;
  unsigned passes = shape->size / 2;
  if (shape->pipeline != XDL || shape->blocks > 1 || !chip_has(chip, CDNA3_MATRIX_PIPELINE)) return passes;
  bool is_slow = shape->mixed && (shape->a->bits == 8 || shape->b->bits == 8);
  return is_slow ? passes : passes / 2;
}

static void find_inputs(struct instruction *instruction, const struct chip *chip, const char *text) {
  static const char *const by_number[8] = {"fp8", "bf8", "fp6", "bf6", "fp4", "", "", ""};
  struct matrix_shape *shape = &instruction->matrix;
  if (matches("_*b_*", text) && text[1] <= '9') text = strchr(text + 1, '_');
  text += *text == '_';
  shape->mixed = strcmp(text, "f8f6f4") == 0;
  const char *second = matches("??8_??8", text) ? text + strlen("fp8_") : text;
  shape->a = format_named(chip, shape->mixed ? by_number[instruction->modifiers[MOD_CBSZ]] : text);
  shape->b = format_named(chip, shape->mixed ? by_number[instruction->modifiers[MOD_BLGP]] : second);
}

/* Mnemonics read v_mfma_f32_16x16x4f32, v_mfma_f32_4x4x1_16b_f32 or v_wmma_f32_16x16x16_fp8_bf8. */
static const char *prepare_matrix(struct instruction *instruction, const struct chip *chip) {
  struct matrix_shape *shape = &instruction->matrix;
  const char *name = instruction->name;
  shape->scaled = matches("v_mfma_scale_*", name);
  shape->sparse = matches("v_s*", name);
  char *text = strchr(name + strlen(shape->scaled ? "v_mfma_s" : "v_"), '_') + 1;
  shape->output = format_named(chip, text);
  shape->size = strtoul(strchr(text, '_') + 1, &text, 10);
  shape->depth = strtoul(strchr(text + 1, 'x') + 1, &text, 10);
  find_inputs(instruction, chip, text);
  if (!shape->a || !shape->b || !shape->output) return "this element type is not emulated";
  if (shape->sparse) {
    struct operand indices = instruction->sources[2];
    instruction->sources[2] = instruction->sources[SPARSE_INDICES];
    instruction->sources[SPARSE_INDICES] = indices;
  }
  struct operand *addend = &instruction->sources[2];
  if (addend->inline_float && shape->output->bits == 16)
    addend->constant = format_encode(shape->output, float_decode(addend->constant, 32), (struct rounding){0});
  shape->blocks = 1;
  shape->pipeline = WMMA;
  if (!strstr(name, "mfma")) return NULL;
  shape->blocks = instruction->results[0].count * MAX_LANES * 32 / (shape->size * shape->size * shape->output->bits);
  bool is_single = strcmp(shape->a->name, "f32") == 0 && chip_has(chip, CDNA3_MATRIX_PIPELINE);
  shape->pipeline = shape->output->bits == 64 ? DGEMM : is_single ? SGEMM : XDL;
  shape->passes = count_passes(chip, shape);
  return NULL;
}

/* In a wave of 64, the upper lanes take the second half of the `items` that a lane would have in a wave of 32. */
static struct slot spread(const struct wave *wave, struct slot slot, unsigned items) {
  if (wave->chip->lanes == 32) return slot;
  return (struct slot){slot.lane + 32 * (slot.item / (items / 2)), slot.item % (items / 2)};
}

/* Of D, and of C. */
static struct slot output_slot(const struct wave *wave, const struct instruction *instruction, unsigned block,
                               unsigned row, unsigned column) {
  const struct matrix_shape *shape = &instruction->matrix;
  unsigned size = shape->size, groups = wave->chip->lanes / size;
  if (chip_has(wave->chip, WMMA_COPIES)) {
    unsigned item = row / groups, high = bit(instruction->modifiers[MOD_OP_SEL], 2);
    return (struct slot){column + size * (row % groups), shape->output->bits == 16 ? 2 * item + high : item};
  }
  if (shape->pipeline == WMMA) return spread(wave, (struct slot){column + size * (row / 8), row % 8}, 8);
  if (shape->pipeline == DGEMM) return (struct slot){column + 4 * block + 16 * (row % 4), row / 4};
  if (size == 4) return (struct slot){column + 4 * block, row};
  return (struct slot){column + size * (row / 4 % groups), row % 4 + 4 * (row / 4 / groups) + block * size / groups};
}

/* Where element `step` of `depth` is, for the first row of A or column of B. The others are in the next lanes.
 * Groups of lanes take turns to hold a run of steps. */
static struct slot input_slot(const struct wave *wave, const struct matrix_shape *shape, unsigned bits, unsigned depth,
                              unsigned step) {
  if (chip_has(wave->chip, WMMA_COPIES)) return (struct slot){0, step};
  bool is_wmma = shape->pipeline == WMMA, is_doubled = shape->sparse && depth == shape->depth;
  unsigned width = shape->size * shape->blocks, groups = (is_wmma ? 32 : MAX_LANES) / width, items = depth / groups;
  unsigned run = bits == 6 ? items : least(items, (is_wmma && !is_doubled ? 64 : 128) / bits);
  struct slot slot = {width * (step / run % groups), step % run + run * (step / run / groups)};
  return is_wmma && items * bits > 32 ? spread(wave, slot, items) : slot;
}

static double read_slot(struct wave *wave, const struct operand *operand, const struct format *format, struct slot slot,
                        bool is_signed) {
  uint64_t bits = read_bits(wave, operand, slot.lane, operand->count ? slot.item * format->bits : 0, format->bits);
  if (format->specials == INTEGERS) return (double)(is_signed ? sign_extend(bits, format->bits) : (int64_t)bits);
  if (format->name[0] == 'x') bits &= ~low_mask(13); /* xf32 keeps ten bits of the fraction */
  return format_decode(format, bits);
}

static bool broadcasts(const struct matrix_shape *shape) {
  return shape->pipeline != DGEMM && !shape->mixed && !shape->sparse;
}

/* The lane that stands in for another: `cbsz` and `abid` repeat a block of A, and `blgp` moves B's lanes. */
static unsigned broadcast_lane(const struct instruction *instruction, unsigned source, unsigned lane) {
  const struct matrix_shape *shape = &instruction->matrix;
  const int32_t *modifiers = instruction->modifiers;
  if (!broadcasts(shape)) return lane;
  if (source == 0) return with_field(lane, __builtin_ctz(shape->size), modifiers[MOD_CBSZ], modifiers[MOD_ABID]);
  unsigned pattern = modifiers[MOD_BLGP];
  if (pattern >= 4) return lane % 16 + 16 * (pattern - 4);
  if (pattern == 3) return (lane + 16) % MAX_LANES;
  return pattern ? lane % 32 + 32 * (pattern - 1) : lane;
}

/* Two bits for each item of A say which of four steps it stands for. A register holds several sets of them. */
static unsigned sparse_step(struct wave *wave, const struct instruction *instruction, struct slot slot, unsigned step) {
  const int32_t *modifiers = instruction->modifiers;
  unsigned items = instruction->sources[0].count * 32 / instruction->matrix.a->bits;
  unsigned set = modifiers[MOD_CBSZ] ? 0 : modifiers[MOD_ABID] + modifiers[MOD_INDEX_KEY];
  unsigned start = 2 * (set * items + slot.item) % 32;
  return step / 2 * 4 + read_bits(wave, &instruction->sources[SPARSE_INDICES], slot.lane, start, 2);
}

static double scale_of(struct wave *wave, const struct instruction *instruction, unsigned source, unsigned index,
                       unsigned step) {
  const int32_t *modifiers = instruction->modifiers;
  const struct operand *scales = &instruction->sources[SCALE_OF_A + source];
  unsigned byte = bit(modifiers[MOD_OP_SEL], source) + 2 * bit(modifiers[MOD_OP_SEL_HI], source);
  unsigned lane = index + instruction->matrix.size * (step / SCALE_BLOCK);
  return block_scale(read_bits(wave, scales, lane, scales->inline_float ? 23 : 8 * byte, 8));
}

/* neg_lo and neg_hi negate the even and the odd steps, and for doubles `blgp` negates them all. */
static bool is_negated(const struct instruction *instruction, unsigned source, unsigned step) {
  const int32_t *modifiers = instruction->modifiers;
  if (instruction->matrix.a->specials == INTEGERS) return false;
  if (instruction->matrix.pipeline == DGEMM) return bit(modifiers[MOD_BLGP] | modifiers[MOD_NEG], source);
  return bit(modifiers[step % 2 ? MOD_NEG_HI : MOD_NEG_LO], source);
}

/* `count` rows or columns: those of all blocks, or of all copies. */
static void gather(struct wave *wave, const struct instruction *instruction, unsigned source, unsigned count,
                   double *values) {
  const struct matrix_shape *shape = &instruction->matrix;
  const struct format *format = source ? shape->b : shape->a;
  bool is_packed = shape->sparse && source == 0;
  bool is_signed = format->name[1] != 'u' || bit(instruction->modifiers[MOD_NEG_LO], source);
  unsigned depth = is_packed ? shape->depth / 2 : shape->depth;
  if (is_packed) memset(values, 0, sizeof *values * count * shape->depth);
  for (unsigned step = 0; step < depth; step++) {
    struct slot first = input_slot(wave, shape, format->bits, depth, step);
    double sign = is_negated(instruction, source, step) ? -1 : 1;
    for (unsigned index = 0; index < count; index++) {
      struct slot slot = {broadcast_lane(instruction, source, first.lane + index), first.item};
      double value = sign * read_slot(wave, &instruction->sources[source], format, slot, is_signed);
      if (shape->scaled) value *= scale_of(wave, instruction, source, index, step);
      values[index * shape->depth + (is_packed ? sparse_step(wave, instruction, slot, step) : step)] = value;
    }
  }
}

/* Floats and doubles are rounded at each step. The sum of narrower products is rounded once. */
static double accumulate(const struct matrix_shape *shape, const double *row, const double *column, double sum) {
  if (shape->a->bits < 32) {
    for (unsigned step = 0; step < shape->depth; step++) sum += row[step] * column[step];
  } else if (shape->a->bits == 32) {
    for (unsigned step = 0; step < shape->depth; step++) sum = fmaf((float)row[step], (float)column[step], (float)sum);
  } else {
    for (unsigned step = 0; step < shape->depth; step++) sum = fma(row[step], column[step], sum);
  }
  return sum;
}

static uint64_t encode_sum(const struct instruction *instruction, double sum) {
  const struct format *format = instruction->matrix.output;
  if (format->specials != INTEGERS) return format_encode(format, sum, (struct rounding){0});
  return has(instruction, MOD_CLAMP) ? within((int64_t)sum, INT32_MIN, INT32_MAX) : (int64_t)sum;
}

static void multiply(struct wave *wave, const struct instruction *instruction) {
  const struct matrix_shape *shape = &instruction->matrix;
  unsigned size = shape->size, bits = shape->output->bits, count = 0;
  unsigned copies = chip_has(wave->chip, WMMA_COPIES) ? wave->chip->lanes / size : 1;
  struct factors factors;
  struct {
    struct slot slot;
    uint64_t bits;
  } results[32 * MAX_LANES];
  gather(wave, instruction, 0, size * shape->blocks * copies, factors.a);
  gather(wave, instruction, 1, size * shape->blocks * copies, factors.b);
  for (unsigned row = 0; row < size * shape->blocks; row++) {
    unsigned block = row / size, first = size * (block + row % copies); /* a row uses the copy in its own lanes */
    for (unsigned column = 0; column < size; column++, count++) {
      struct slot slot = results[count].slot = output_slot(wave, instruction, block, row % size, column);
      double sum = read_slot(wave, &instruction->sources[2], shape->output, slot, true);
      if (bit(instruction->modifiers[MOD_NEG_HI], 2)) sum = fabs(sum);
      if (is_negated(instruction, 2, 0)) sum = -sum;
      sum = accumulate(shape, &factors.a[(first + row % size) * shape->depth],
                       &factors.b[(first + column) * shape->depth], sum);
      results[count].bits = encode_sum(instruction, sum);
    }
  }
  for (unsigned i = 0; i < count; i++)
    write_bits(wave, &instruction->results[0], results[i].slot.lane, results[i].slot.item * bits, bits,
               results[i].bits);
}

const struct opcode matrix_opcodes[] = {
    {"v_mfma_f64_*", "f64 = any any f64", VALU, MATRIX, .execute = multiply, .prepare = prepare_matrix},
    {"v_mfma_* v_wmma_*", "b32 = any any b32", VALU, MATRIX, .execute = multiply, .prepare = prepare_matrix},
    {"v_smfmac_* v_swmmac_*", "b32 = any any any dest", VALU, MATRIX, .execute = multiply, .prepare = prepare_matrix},
    {0},
};
