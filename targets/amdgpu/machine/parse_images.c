/* The operands and modifiers of instructions on images. */
#include "targets/amdgpu/machine/images.h"
#include "targets/amdgpu/machine/parser.h"

enum { MOST_ADDRESS_UNITS = 15 };

static unsigned data_place(const struct parser *parser) { return parser->row->sources[0] ? ITEM_DATA : ITEM_RESULT; }

static void take_tuple(struct parser *parser, unsigned place, unsigned wanted) {
  register_id first;
  unsigned units = amdgpu_parse_tuple(parser, !wanted, &first);
  require(parser, !wanted || units == wanted, "a register has the wrong size");
  item_set(&parser->item, place, first, units);
  asm_take(parser->text, ",");
}

static void take_address_list(struct parser *parser) {
  struct item *item = &parser->item;
  for (take_tuple(parser, ITEM_ADDRESS, 0); !asm_take(parser->text, "]"); asm_take(parser->text, ",")) {
    register_id next;
    unsigned units = amdgpu_parse_tuple(parser, true, &next);
    require(parser, next == item->regs[ITEM_ADDRESS] + item->units[ITEM_ADDRESS],
            "an address in registers that are not consecutive is not supported");
    item->units[ITEM_ADDRESS] = (uint8_t)min_u32(item->units[ITEM_ADDRESS] + units, MOST_ADDRESS_UNITS + 1);
  }
  asm_take(parser->text, ",");
}

void amdgpu_parse_image_operands(struct parser *parser) {
  take_tuple(parser, data_place(parser), 0);
  if (asm_take(parser->text, "["))
    take_address_list(parser);
  else
    take_tuple(parser, ITEM_ADDRESS, 0);
  take_tuple(parser, ITEM_BASE, AMDGPU_IMAGE_UNITS);
  if (parser->row->info.properties & AMDGPU_SAMPLES && parser->item.opcode != AMDGPU_IMAGE_MSAA_LOAD)
    take_tuple(parser, ITEM_SCALAR_OFFSET, AMDGPU_SAMPLER_UNITS);
}

bool amdgpu_parse_image_modifier(struct parser *parser) {
  const struct amdgpu_chip *chip = parser->chip;
  union amdgpu_image_controls controls = {.bits = parser->item.extra};
  bool has_dimensions = chip->encodings != AMDGPU_GFX9_ENCODINGS;
  bool is_plain_gfx12 = chip->encodings == AMDGPU_GFX12_ENCODINGS && !(parser->row->info.properties & AMDGPU_SAMPLES);
  if (take_key(parser, "dmask")) {
    controls.components = take_number(parser, 0, 15) & 15;
  } else if (has_dimensions && take_key(parser, "dim")) {
    asm_take(parser->text, "SQ_RSRC_IMG_");
    controls.dimensions = take_choice(parser, amdgpu_dimension_names, COUNT_OF(amdgpu_dimension_names)) & 7;
  } else if (!has_dimensions && take_word(parser, "da")) {
    controls.dimensions = AMDGPU_1D_ARRAY;
  } else if (!is_plain_gfx12 && take_word(parser, "unorm")) {
    controls.is_unnormalized = true;
  } else if (take_word(parser, "a16")) {
    controls.has_short_address = true;
  } else if (take_word(parser, "d16")) {
    controls.has_short_data = true;
  } else if (!chip->has_accumulators && take_word(parser, "tfe")) {
    controls.reports_missing = true;
  } else if (!is_plain_gfx12 && take_word(parser, "lwe")) {
    controls.reports_level = true;
  } else {
    return false;
  }
  parser->item.extra = controls.bits;
  return true;
}

static bool gives_four(const struct parser *parser) {
  if (parser->item.opcode == AMDGPU_IMAGE_MSAA_LOAD) return parser->chip->encodings >= AMDGPU_GFX11_ENCODINGS;
  return strstr(parser->row->info.name, "gather4");
}

/* The text counts the register of a report only with tfe. */
void amdgpu_finish_image(struct parser *parser) {
  struct item *item = &parser->item;
  union amdgpu_image_controls controls = {.bits = item->extra};
  unsigned place = data_place(parser), units = gives_four(parser) ? 4 : max_u32(count_ones(controls.components), 1);
  if (controls.has_short_data) units = (units + 1) / 2;
  require(parser, item->units[place] == units + controls.reports_missing, "the data has the wrong size");
  require(parser, item->units[ITEM_ADDRESS] <= MOST_ADDRESS_UNITS, "the address has the wrong size");
  bool reports = controls.reports_missing || controls.reports_level;
  controls.data_units = (units + reports) & 7;
  controls.address_units = item->units[ITEM_ADDRESS] & 15;
  item->units[place] = controls.data_units;
  item->extra = controls.bits;
  if (reports) item->flags |= ITEM_KEEPS_RESULT;
  if (parser->row->result && parser->row->sources[0] && item->modifiers & AMDGPU_GLC)
    item_set(item, ITEM_RESULT, item->regs[ITEM_DATA], controls.data_units);
}
