/* llvm.amdgcn.image.OPERATION.DIMENSIONS. Its arguments are any data; the components, unless it is atomic; the address;
 * the resource; any sampler, and whether it is unnormalized; whether to report missing pages; and the cache's bits.
 * The effect's inputs are the resource, the address, the sampler, the modifiers, the controls, and any data,
 * which for a load is what its result starts as. */
#include <stdio.h>

#include "base/search.h"
#include "targets/amdgpu/lower.h"
#include "targets/amdgpu/machine/images.h"

enum { MAX_ADDRESS_WORDS = 16, MAX_DATA_WORDS = 8 };

struct image_access {
  struct dag *dag;
  const struct intrinsic_call *call;
  char spelling[48];
  unsigned prefix_count; /* of an offset, a bias and a value to compare, which come first in the address */
  bool has_gradients, gives_four;
  union amdgpu_image_controls controls;
  const struct abi_value *next;
  node_id words[MAX_ADDRESS_WORDS];
};

static void expect(const struct image_access *access, bool holds) {
  if (!holds) amdgpu_refuse_arguments(access->dag, access->call);
}

static void spell(struct image_access *access, struct span part) {
  size_t length = strlen(access->spelling);
  snprintf(access->spelling + length, sizeof access->spelling - length, "_%.*s", SPAN_ARGUMENTS(part));
}

/* False if it names no dimensions, as ray tracing does not. */
static bool read_name(struct image_access *access, struct span name) {
  static const char *const dimensions[] = {"1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"};
  while (name.length) {
    struct span part = span_split(&name, '.');
    for (unsigned i = 0; i < COUNT_OF(dimensions); i++) {
      if (!span_is(part, dimensions[i])) continue;
      access->controls.dimensions = i & 7;
      return true;
    }
    access->prefix_count += span_is(part, "o") || span_is(part, "b") || span_is(part, "c");
    access->has_gradients |= span_is(part, "d") || span_is(part, "cd");
    access->gives_four |= span_starts_with(part, SPAN("gather4")) || span_is(part, "msaa");
    if (span_is(part, "x")) {
      access->gives_four = false;
      continue;
    }
    if (span_take(&part, "get")) spell(access, SPAN("get"));
    spell(access, part);
  }
  return false;
}

static unsigned count_gradients(const struct image_access *access) {
  unsigned dimensions = access->controls.dimensions;
  if (!access->has_gradients) return 0;
  return dimensions == AMDGPU_3D ? 3 : dimensions == AMDGPU_1D || dimensions == AMDGPU_1D_ARRAY ? 1 : 2;
}

/* The next `count` arguments start a register, and those of 16 bits go two to each. */
static void add_to_address(struct image_access *access, unsigned count) {
  struct dag *dag = access->dag;
  for (unsigned i = 0; i < count; i++) {
    const struct abi_value *part = access->next++;
    unsigned bits = type_bits(dag, part->type), units = access->controls.address_units;
    expect(access, (bits == 16 || bits == 32) && units + 1 < MAX_ADDRESS_WORDS);
    node_id word;
    amdgpu_split_words(dag, part->value, EXTEND_ZERO, &word);
    if (bits == 16 && i % 2) {
      access->words[units - 1] =
          dag_binary(dag, OP_OR, access->words[units - 1], dag_with_const(dag, OP_SHL, word, 16));
    } else {
      access->words[access->controls.address_units++] = word;
    }
  }
}

/* Chips whose tuples are even want even a single address register to be so. */
static node_id make_address(struct image_access *access, const struct abi_value *end) {
  struct dag *dag = access->dag;
  unsigned gradients = count_gradients(access);
  expect(access, end - access->next > (ptrdiff_t)(access->prefix_count + 2 * gradients));
  for (unsigned i = 0; i < access->prefix_count; i++) add_to_address(access, 1);
  for (unsigned direction = 0; direction < 2; direction++) add_to_address(access, gradients);
  access->controls.has_short_address = type_bits(dag, access->next->type) == 16;
  add_to_address(access, (unsigned)(end - access->next));
  unsigned units = access->controls.address_units;
  dag_type tuple = amdgpu_tuple_type(dag, max_u32(units, 1U + amdgpu_chip_of(dag->function)->has_even_tuples));
  for (; units < amdgpu_units(dag, tuple); units++) access->words[units] = dag_undef(dag, TYPE_I32);
  return amdgpu_join_words(dag, tuple, access->words);
}

static unsigned find_image_row(struct image_access *access) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(access->dag->function);
  const struct abi_signature *signature = &access->call->signature;
  unsigned first_gradient = 1 + access->prefix_count;
  if (access->has_gradients && first_gradient < signature->argument_count &&
      signature->arguments[first_gradient].type == TYPE_F16)
    spell(access, SPAN("g16"));
  for (unsigned opcode = AMDGPU_IMAGE_LOAD; amdgpu_row(opcode)->encoding == ENCODING_IMAGE; opcode++)
    if (amdgpu_is_spelled(chip, opcode, span_of(access->spelling))) return opcode;
  return 0;
}

/* The value's first words, and then undefined ones. */
static node_id with_units(struct dag *dag, node_id value, dag_type type) {
  node_id words[MAX_DATA_WORDS];
  amdgpu_split_words(dag, value, EXTEND_ANY, words);
  for (unsigned i = amdgpu_units(dag, node_type(dag, value)); i < COUNT_OF(words); i++)
    words[i] = dag_undef(dag, TYPE_I32);
  return amdgpu_join_words(dag, type, words);
}

/* Reads the data and the components. Returns the data's tuple, or 0 if there is none. */
static node_id take_data(struct image_access *access, unsigned opcode, dag_type type) {
  struct dag *dag = access->dag;
  const struct amdgpu_row *row = amdgpu_row(opcode);
  const struct abi_value *data = access->next;
  unsigned count = !row->sources[0] ? 0 : opcode == AMDGPU_IMAGE_ATOMIC_CMPSWAP ? 2 : 1;
  expect(access, amdgpu_units(dag, type) * max_u32(count, 1) <= 4 &&
                     (!count || (data->type == type && data[count - 1].type == type)));
  access->next += count;
  if (row->result && count) {
    access->controls.data_units = count * amdgpu_units(dag, type) & 7;
    access->controls.components = low_mask(access->controls.data_units) & 15;
    return amdgpu_atomic_data(dag, data, count);
  }
  access->controls.components = amdgpu_immediate(dag, access->call, count) & 15;
  access->next++;
  unsigned lanes = access->gives_four ? 4 : count_ones(access->controls.components);
  access->controls.has_short_data = lane_bits(dag, type) == 16;
  access->controls.data_units = max_u32(access->controls.has_short_data ? (lanes + 1) / 2 : lanes, 1) & 7;
  return count ? with_units(dag, data->value, amdgpu_tuple_type(dag, access->controls.data_units)) : 0;
}

/* A load may report, in one more register, that a page is missing or that the level is finer than the resource allows.
 * It may then leave any register unwritten, so all start as zeros, which this returns. */
static node_id ask_for_report(struct image_access *access, unsigned opcode, uint32_t request) {
  enum { TFE = 1, LWE = 2 };
  struct dag *dag = access->dag;
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  const struct amdgpu_row *row = amdgpu_row(opcode);
  expect(access, request <= (TFE | LWE));
  /* CDNA uses the bit of tfe to name AGPRs. */
  if (row->sources[0] || (request & TFE && chip->has_accumulators))
    dag_fail(dag, FAILURE_UNSUPPORTED, "'%.*s' cannot report missing pages on %s", SPAN_ARGUMENTS(access->call->name),
             chip->name);
  bool has_lwe = chip->encodings != AMDGPU_GFX12_ENCODINGS || row->info.properties & AMDGPU_SAMPLES;
  access->controls.reports_missing = !!(request & TFE);
  access->controls.reports_level = request & LWE && has_lwe;
  if (!access->controls.components) access->controls.components = 1;
  node_id zeros = amdgpu_zero_tuple(dag, access->controls.data_units + 1U);
  if (access->controls.reports_missing || access->controls.reports_level) access->controls.data_units++;
  return zeros;
}

bool amdgpu_lower_image_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name) {
  struct abi_signature *signature = &call->signature;
  struct image_access access = {dag, call, "image", .next = signature->arguments};
  if (!span_take(&name, "image.") || !read_name(&access, name)) return false;
  unsigned opcode = find_image_row(&access), count = signature->argument_count;
  if (!opcode) return false;
  /* Up to gfx10 it loads components of one sample, and from gfx11 one component of four. */
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  if (opcode == AMDGPU_IMAGE_MSAA_LOAD && access.gives_four != (chip->encodings >= AMDGPU_GFX11_ENCODINGS))
    return false;
  /* A sample without a result only warms the cache. */
  if (span_find(name, ".nortn")) return !signature->result_count;
  const struct amdgpu_row *row = amdgpu_row(opcode);
  bool has_sampler = row->info.properties & AMDGPU_SAMPLES && opcode != AMDGPU_IMAGE_MSAA_LOAD;
  expect(&access, count >= 5U + 2 * has_sampler && signature->result_count >= !!row->result);
  uint32_t request = amdgpu_immediate(dag, call, count - 2);
  expect(&access, signature->result_count <= 1U + !!request);
  const struct abi_value *resource = &signature->arguments[count - 3 - 2 * has_sampler];
  expect(&access, type_bits(dag, resource->type) == 32 * AMDGPU_IMAGE_UNITS &&
                      (!has_sampler || type_bits(dag, resource[1].type) == 32 * AMDGPU_SAMPLER_UNITS));
  dag_type type = row->result ? signature->results[0].type : signature->arguments[0].type;
  node_id data = take_data(&access, opcode, type), address = make_address(&access, resource);
  /* Before gfx12, an access without a sampler must say that it counts in texels. */
  bool counts_texels = chip->encodings != AMDGPU_GFX12_ENCODINGS || opcode == AMDGPU_IMAGE_MSAA_LOAD;
  access.controls.is_unnormalized = has_sampler ? amdgpu_immediate(dag, call, count - 3) != 0 : counts_texels;
  bool is_atomic = data && row->result;
  unsigned report_word = access.controls.data_units;
  if (request) data = ask_for_report(&access, opcode, request);
  if (!access.controls.components && !data) return (signature->results[0].value = dag_undef(dag, type));

  unsigned modifiers = amdgpu_auxiliary_bits(dag, amdgpu_immediate(dag, call, count - 1), is_atomic);
  node_id inputs[] = {amdgpu_to_tuple(dag, resource->value),
                      address,
                      has_sampler ? amdgpu_to_tuple(dag, resource[1].value) : dag_const(dag, TYPE_I32, 0),
                      dag_const(dag, TYPE_I32, modifiers),
                      dag_const(dag, TYPE_I32, access.controls.bits),
                      data};
  dag_type tuple = amdgpu_tuple_type(dag, is_atomic ? amdgpu_units(dag, type) : report_word + !!request);
  node_id result = amdgpu_effect(dag, call, opcode, row->result ? tuple : TYPE_VOID, inputs, data ? 6 : 5);
  if (row->result) signature->results[0].value = with_units(dag, result, type);
  if (signature->result_count > 1) {
    node_id words[MAX_DATA_WORDS];
    amdgpu_split_words(dag, result, EXTEND_ANY, words);
    signature->results[1].value = words[report_word];
  }
  return true;
}
