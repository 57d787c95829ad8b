/* Images and samplers, as far as a kernel's operands matter. An image has one level and one sample, and its texels lie
 * in rows without padding or tiling. So levels of detail, biases and gradients are passed over. */
#include "floats.h"
#include "texels.h"

enum dimension { DIM_1D, DIM_2D, DIM_3D, DIM_CUBE, DIM_1D_ARRAY, DIM_2D_ARRAY, DIM_2D_MSAA, DIM_2D_MSAA_ARRAY };
enum address_mode { REPEAT, MIRROR, CLAMP_TO_EDGE, CLAMP_TO_BORDER = 6 };
enum { FORCE_UNNORMALIZED = 15, MAG_FILTER = 84 };

/* The first `axes` coordinates are filtered, and a further one picks a layer. */
static const struct shape {
  unsigned axes;
  bool layered;
} shapes[] = {
    [DIM_1D] = {1, false},      [DIM_2D] = {2, false},      [DIM_3D] = {3, false},      [DIM_CUBE] = {2, true},
    [DIM_1D_ARRAY] = {1, true}, [DIM_2D_ARRAY] = {2, true}, [DIM_2D_MSAA] = {2, false}, [DIM_2D_MSAA_ARRAY] = {2, true},
};

struct image {
  uint64_t address;
  struct texel_format format;
  struct shape shape;
  int64_t sizes[3]; /* by coordinate */
  const struct operand *resource;
};

static bool has_sampler(const struct instruction *instruction) {
  return matches("image_sample* image_gather4* image_get_lod", instruction->name);
}

/* The fields are those of SQ_IMG_RSRC_WORD0 to 4 in the ROCr runtime and in Mesa's register tables. */
static struct image describe(struct wave *wave, const struct instruction *instruction) {
  const struct operand *resource = &instruction->sources[instruction->source_count - 1 - has_sampler(instruction)];
  bool is_unified = chip_has(wave->chip, UNIFIED_FORMATS), is_wide = chip_has(wave->chip, WIDE_IMAGE_SIZES);
  unsigned size_bits = is_wide ? 16 : 14, code = read_bits(wave, resource, 0, is_wide ? 49 : 52, 8);
  if (!is_unified) code = (code & 15) | read_bits(wave, resource, 0, 58, 3) << 4;
  enum dimension dimension = read_bits(wave, resource, 0, 124, 3);
  if (has(instruction, MOD_DIM) && (enum dimension)instruction->modifiers[MOD_DIM] != dimension)
    refuse(wave, "the resource has other dimensions than the instruction");
  struct image image = {
      .address = sign_extend(read_bits(wave, resource, 0, 0, 40) << 8, 48),
      .format = texel_format(wave, code, read_bits(wave, resource, 0, 96, 12)),
      .shape = shapes[dimension],
      .sizes = {1, 1, 1},
      .resource = resource,
  };
  int64_t depth = (int64_t)read_bits(wave, resource, 0, 128, 13) + 1;
  image.sizes[0] += (int64_t)read_bits(wave, resource, 0, is_unified ? 62 : 64, size_bits);
  if (image.shape.axes > 1) image.sizes[1] += (int64_t)read_bits(wave, resource, 0, 78, size_bits);
  if (image.shape.axes == 3) image.sizes[2] = depth;
  if (image.shape.layered) image.sizes[image.shape.axes] = depth;
  return image;
}

/* The address is the vector sources after any data, taken as one row of bits. */
static uint32_t address_bits(struct wave *wave, const struct instruction *instruction, unsigned lane, unsigned start,
                             unsigned bits) {
  for (const struct operand *source = &instruction->sources[is(instruction, STORES)]; is_vector(source); source++) {
    if (start < 32 * source->count) return read_bits(wave, source, lane, start, bits);
    start -= 32 * source->count;
  }
  refuse(wave, "its address has too few registers");
}

static unsigned coordinate_bits(const struct instruction *instruction) { return has(instruction, MOD_A16) ? 16 : 32; }

static struct place texel_place(const struct image *image, const int64_t *at) {
  for (unsigned i = 0; i < 3; i++)
    if (at[i] < 0 || at[i] >= image->sizes[i]) return (struct place){SPACE_NOWHERE, 0};
  return (struct place){SPACE_GLOBAL,
                        image->address +
                            image->format.size * (at[0] + image->sizes[0] * (at[1] + image->sizes[1] * at[2]))};
}

static void access_image(struct wave *wave, const struct instruction *instruction) {
  struct image image = describe(wave, instruction);
  unsigned mask = instruction->modifiers[MOD_DMASK], bits = coordinate_bits(instruction);
  for_each_lane (lane, active_lanes(wave)) {
    int64_t at[3] = {0};
    for (unsigned i = 0; i < image.shape.axes + image.shape.layered; i++)
      at[i] = address_bits(wave, instruction, lane, i * bits, bits);
    struct place place = texel_place(&image, at);
    if (instruction->access.atomic) {
      update_atomically(wave, instruction, lane, place);
    } else if (is(instruction, STORES)) {
      store_texel(wave, instruction, lane, place, &image.format, mask);
    } else {
      double components[4];
      read_texel(wave, lane, place, &image.format, components);
      put_components(wave, instruction, lane, image.format.type, mask, components);
    }
  }
}

static void get_sizes(struct wave *wave, const struct instruction *instruction) {
  struct image image = describe(wave, instruction);
  double sizes[4] = {(double)image.sizes[0], (double)image.sizes[1], (double)image.sizes[2], 1};
  for_each_lane (lane, active_lanes(wave))
    put_components(wave, instruction, lane, UINT, instruction->modifiers[MOD_DMASK], sizes);
}

static int64_t wrapped(const struct wave *wave, enum address_mode mode, int64_t at, int64_t size) {
  int64_t twice = (at % (2 * size) + 2 * size) % (2 * size);
  switch (mode) {
  case REPEAT: return twice % size;
  case MIRROR: return twice < size ? twice : 2 * size - 1 - twice;
  case CLAMP_TO_EDGE: return least(most(at, 0), size - 1);
  case CLAMP_TO_BORDER: return at; /* which is transparent black */
  default: refuse(wave, "address mode %u is not emulated", mode);
  }
}

static bool has_part(const struct instruction *instruction, const char *patterns) {
  return matches(patterns, instruction->name);
}

/* In texels. Before the coordinates come any offsets, bias and gradients, each in whole registers. */
static void find_position(struct wave *wave, const struct instruction *instruction, const struct image *image,
                          unsigned lane, double *position) {
  bool has_offsets = has_part(instruction, "*_o *_o_*");
  unsigned axes = image->shape.axes, bits = coordinate_bits(instruction);
  unsigned start = 32 * (has_offsets + has_part(instruction, "*_b *_b_*"));
  if (has_part(instruction, "*_d *_d_* *_cd *_cd_*"))
    start += 2 * (has_part(instruction, "*_g16") ? align_up(16 * axes, 32) : 32 * axes);
  bool normalized = !has(instruction, MOD_UNORM) && !read_bits(wave, image->resource + 1, 0, FORCE_UNNORMALIZED, 1);
  for (unsigned i = 0; i < axes + image->shape.layered; i++) {
    position[i] = float_decode(address_bits(wave, instruction, lane, start + i * bits, bits), bits);
    if (i == axes) continue;
    if (normalized) position[i] *= (double)image->sizes[i];
    if (has_offsets) position[i] += (double)sign_extend(address_bits(wave, instruction, lane, 8 * i, 6), 6);
  }
}

/* Reads one corner of the box of texels around a position, and returns its weight. */
static double read_corner(struct wave *wave, const struct image *image, unsigned lane, const double *position,
                          bool linear, unsigned corner, double *components) {
  int64_t at[3] = {0};
  double weight = 1;
  unsigned axes = image->shape.axes;
  for (unsigned i = 0; i < axes; i++) {
    double place = fmin(fmax(position[i] - (linear ? 0.5 : 0), INT32_MIN), INT32_MAX), fraction = place - floor(place);
    if (linear) weight *= bit(corner, i) ? fraction : 1 - fraction;
    at[i] = wrapped(wave, read_bits(wave, image->resource + 1, 0, 3 * i, 3), (int64_t)floor(place) + bit(corner, i),
                    image->sizes[i]);
  }
  if (image->shape.layered)
    at[axes] = (int64_t)fmin(fmax(roundeven(position[axes]), 0), (double)image->sizes[axes] - 1);
  read_texel(wave, lane, texel_place(image, at), &image->format, components);
  return weight;
}

static void sample(struct wave *wave, const struct instruction *instruction) {
  static const unsigned gathered_as[] = {3, 2, 0, 1};
  if (has_part(instruction, "*_c *_c_* *gather4h")) refuse(wave, "depth comparisons and gather4h are not emulated");
  struct image image = describe(wave, instruction);
  bool gathers = has_part(instruction, "image_gather4*");
  bool linear = gathers || read_bits(wave, image.resource + 1, 0, MAG_FILTER, 1);
  unsigned mask = instruction->modifiers[MOD_DMASK];
  for_each_lane (lane, active_lanes(wave)) {
    double position[4], sums[4] = {0}, components[4];
    find_position(wave, instruction, &image, lane, position);
    for (unsigned corner = 0; corner < (linear ? 1U << image.shape.axes : 1); corner++) {
      double weight = read_corner(wave, &image, lane, position, linear, corner, components);
      if (gathers) sums[gathered_as[corner % 4]] = components[__builtin_ctz(mask | 8)];
      for (unsigned i = 0; !gathers && i < 4; i++) sums[i] += weight * components[i];
    }
    put_components(wave, instruction, lane, image.format.type, gathers ? 15 : mask, sums);
  }
}

static void not_emulated(struct wave *wave, UNUSED const struct instruction *instruction) {
  refuse(wave, "this image instruction is checked, but not emulated");
}

static const char *prepare_image(struct instruction *instruction, UNUSED const struct chip *chip) {
  instruction->access.addressing = BY_IMAGE;
  instruction->access.half = has(instruction, MOD_D16) ? LOW_HALF : WHOLE;
  return is(instruction, MAY_RETURN) ? find_atomic(instruction) : NULL;
}

const struct opcode image_opcodes[] = {
    {"image_load image_load_mip", "any =", VMEM, 0, .execute = access_image, .prepare = prepare_image},
    {"image_store image_store_mip", "=", VMEM, STORES, .execute = access_image, .prepare = prepare_image},
    {"image_atomic_*", "=", VMEM, STORES | MAY_RETURN, .execute = access_image, .prepare = prepare_image},
    {"image_get_resinfo", "any =", VMEM, 0, .execute = get_sizes, .prepare = prepare_image},
    {"image_sample* image_gather4*", "any =", VMEM, SAMPLES, .execute = sample, .prepare = prepare_image},
    {"image_get_lod image_msaa_load", "any =", VMEM, SAMPLES, .execute = not_emulated, .prepare = prepare_image},
    {0},
};
