/* The encodings and the text of instructions on images: MIMG, and from gfx12 VIMAGE and VSAMPLE. */
#include "targets/amdgpu/machine/images.h"

const char *const amdgpu_dimension_names[] = {"1D",       "2D",       "3D",      "CUBE",
                                              "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"};

static uint32_t field_of(const struct item *item, unsigned place) {
  return item->regs[place] ? (item->regs[place] - 1U) & 255 : 0;
}

static unsigned data_place(const struct item *item) { return item->regs[ITEM_DATA] ? ITEM_DATA : ITEM_RESULT; }

static bool is_layered(union amdgpu_image_controls controls) {
  return controls.dimensions >= AMDGPU_CUBE && controls.dimensions != AMDGPU_2D_MSAA;
}

/* gfx12 names each register of the address, but for a last field that stands for all the rest. */
static unsigned address_fields(const struct item *item) {
  return amdgpu_row(item->opcode)->info.properties & AMDGPU_SAMPLES ? 4 : 5;
}

static void encode_gfx12(const struct item *item, uint32_t code, uint32_t *words) {
  union amdgpu_image_controls controls = {.bits = item->extra};
  uint32_t addresses[5] = {0};
  for (unsigned i = 0; i < min_u32(controls.address_units, address_fields(item)); i++)
    addresses[i] = field_of(item, ITEM_ADDRESS) + i;
  bool samples = address_fields(item) == 4;
  words[0] = (samples ? 0xe4000000 : 0xd0000000) | (uint32_t)controls.components << 22 | code << 14 |
             (uint32_t)controls.is_unnormalized << 13 | (uint32_t)controls.has_short_address << 6 |
             (uint32_t)controls.has_short_data << 5 | controls.dimensions;
  words[1] = field_of(item, data_place(item)) | field_of(item, ITEM_BASE) << 9 | item_cache_policy(item) << 18 |
             field_of(item, ITEM_SCALAR_OFFSET) << 23 | addresses[4] << 24;
  if (samples) words[0] |= (uint32_t)controls.reports_missing << 3;
  words[1] |= samples ? (uint32_t)controls.reports_level << 8 : (uint32_t)controls.reports_missing << 23;
  words[2] = addresses[0] | addresses[1] << 8 | addresses[2] << 16 | addresses[3] << 24;
}

void amdgpu_encode_image(const struct amdgpu_chip *chip, const struct item *item, struct piece *piece) {
  union amdgpu_image_controls controls = {.bits = item->extra};
  uint32_t code = amdgpu_code(chip, amdgpu_row(item->opcode)), sampler = field_of(item, ITEM_SCALAR_OFFSET) >> 2;
  uint32_t glc = !!(item->modifiers & AMDGPU_GLC), slc = !!(item->modifiers & AMDGPU_SLC);
  uint32_t dlc = !!(item->modifiers & AMDGPU_DLC), dimensions = controls.dimensions;
  uint32_t unnormalized = controls.is_unnormalized, a16 = controls.has_short_address, d16 = controls.has_short_data;
  uint32_t reports = (uint32_t)controls.reports_level << 1 | controls.reports_missing;
  uint32_t words[3] = {0xf0000000 | (uint32_t)controls.components << 8, field_of(item, ITEM_ADDRESS) |
                                                                            field_of(item, data_place(item)) << 8 |
                                                                            field_of(item, ITEM_BASE) >> 2 << 16};
  if (chip->encodings <= AMDGPU_GFX10_ENCODINGS) {
    words[0] |= slc << 25 | (code & 127) << 18 | reports << 16 | glc << 13 | unnormalized << 12 | code >> 7;
    words[1] |= d16 << 31 | sampler << 21;
  }
  switch (chip->encodings) {
  case AMDGPU_GFX9_ENCODINGS:
    words[0] |=
        (uint32_t)amdgpu_is_agpr(item->regs[data_place(item)]) << 16 | a16 << 15 | (uint32_t)is_layered(controls) << 14;
    break;
  case AMDGPU_GFX10_ENCODINGS:
    words[0] |= dlc << 7 | dimensions << 3;
    words[1] |= a16 << 30;
    break;
  case AMDGPU_GFX11_ENCODINGS:
    words[0] |=
        code << 18 | d16 << 17 | a16 << 16 | glc << 14 | dlc << 13 | slc << 12 | unnormalized << 7 | dimensions << 2;
    words[1] |= sampler << 26 | reports << 21;
    break;
  default: encode_gfx12(item, code, words);
  }
  for (unsigned i = 0; i < (chip->encodings == AMDGPU_GFX12_ENCODINGS ? 3U : 2U); i++)
    buffer_integer(&piece->bytes, words[i], 4, false);
}

static void print_place(const struct amdgpu_chip *chip, const struct item *item, unsigned place, struct buffer *text) {
  if (!item->regs[place]) return;
  buffer_text(text, ", ");
  amdgpu_print_tuple(text, item->regs[place], item->units[place], chip->sgprs);
}

static void print_address_list(const struct item *item, struct buffer *text) {
  unsigned units = item->units[ITEM_ADDRESS], fields = min_u32(units, address_fields(item));
  for (unsigned i = 0; i < fields; i++) {
    buffer_text(text, i ? ", " : ", [");
    amdgpu_print_tuple(text, (register_id)(item->regs[ITEM_ADDRESS] + i), i + 1 < fields ? 1 : units - i, 0);
  }
  buffer_byte(text, ']');
}

void amdgpu_print_image(const struct amdgpu_chip *chip, const struct item *item, struct buffer *text) {
  union amdgpu_image_controls controls = {.bits = item->extra};
  buffer_byte(text, ' ');
  /* llvm-mc counts the report's register only with tfe. */
  unsigned units = controls.data_units - (controls.reports_level && !controls.reports_missing);
  amdgpu_print_tuple(text, item->regs[data_place(item)], units, chip->sgprs);
  if (chip->encodings == AMDGPU_GFX12_ENCODINGS && controls.address_units > 1)
    print_address_list(item, text);
  else
    print_place(chip, item, ITEM_ADDRESS, text);
  print_place(chip, item, ITEM_BASE, text);
  print_place(chip, item, ITEM_SCALAR_OFFSET, text);
  buffer_print(text, " dmask:0x%x", controls.components);
  if (chip->encodings != AMDGPU_GFX9_ENCODINGS)
    buffer_print(text, " dim:SQ_RSRC_IMG_%s", amdgpu_dimension_names[controls.dimensions]);
  if (controls.is_unnormalized) buffer_text(text, " unorm");
}

void amdgpu_print_image_sizes(const struct amdgpu_chip *chip, const struct item *item, struct buffer *text) {
  union amdgpu_image_controls controls = {.bits = item->extra};
  if (controls.has_short_address) buffer_text(text, " a16");
  if (controls.reports_missing) buffer_text(text, " tfe");
  if (controls.reports_level) buffer_text(text, " lwe");
  if (chip->encodings == AMDGPU_GFX9_ENCODINGS && is_layered(controls)) buffer_text(text, " da");
  if (controls.has_short_data) buffer_text(text, " d16");
}
