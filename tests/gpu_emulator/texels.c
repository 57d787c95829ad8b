/* The formats of texels (the ISA guides, Data Formats), and the buffer instructions that convert them. */
#include "texels.h"
#include "lane.h"

enum { FIXED = 0x3f, ANY_TYPE = FIXED | 1 << FLOAT, WORDS = 1 << UINT | 1 << SINT | 1 << FLOAT, UNSCALED = 0x33 };
enum { CHANNELS_IN_ORDER = 07654 };

/* Unified formats are numbered from 1, through the types of each layout in turn. */
static const struct {
  uint8_t bits[4], types, fewer_types;
} layouts[] = {
    {{8}, FIXED, FIXED},
    {{16}, ANY_TYPE, ANY_TYPE},
    {{8, 8}, FIXED, FIXED},
    {{32}, WORDS, WORDS},
    {{16, 16}, ANY_TYPE, ANY_TYPE},
    {{11, 11, 10}, ANY_TYPE, 1 << FLOAT},
    {{10, 11, 11}, ANY_TYPE, 1 << FLOAT},
    {{2, 10, 10, 10}, FIXED, UNSCALED},
    {{10, 10, 10, 2}, FIXED, FIXED},
    {{8, 8, 8, 8}, FIXED, FIXED},
    {{32, 32}, WORDS, WORDS},
    {{16, 16, 16, 16}, ANY_TYPE, ANY_TYPE},
    {{32, 32, 32}, WORDS, WORDS},
    {{32, 32, 32, 32}, WORDS, WORDS},
};

struct texel_format texel_format(const struct wave *wave, unsigned code, unsigned selections) {
  unsigned unified = 0;
  for (unsigned layout = 0; layout < LENGTH(layouts); layout++) {
    const uint8_t *bits = layouts[layout].bits;
    for_each_lane (type, chip_has(wave->chip, FEWER_FORMATS) ? layouts[layout].fewer_types : layouts[layout].types) {
      if (code != (chip_has(wave->chip, UNIFIED_FORMATS) ? ++unified : (layout + 1) | type << 4)) continue;
      if (type == FLOAT && bits[0] < 16) refuse(wave, "floats of 10 and 11 bits are not emulated");
      return (struct texel_format){bits, type, (bits[0] + bits[1] + bits[2] + bits[3]) / 8, selections};
    }
  }
  refuse(wave, "format %u is not emulated", code);
}

static bool is_signed(enum number_type type) { return type == SNORM || type == SSCALED || type == SINT; }

static double decode_channel(enum number_type type, uint64_t value, unsigned bits) {
  if (type == FLOAT) return float_decode(value, bits);
  double number = (double)(is_signed(type) ? sign_extend(value, bits) : (int64_t)value);
  return type > SNORM ? number : fmax(number / (double)low_mask(bits - is_signed(type)), -1);
}

static uint64_t encode_channel(enum number_type type, double number, unsigned bits) {
  if (type == FLOAT) return float_encode(number, bits);
  double highest = (double)low_mask(bits - is_signed(type)), lowest = !is_signed(type) ? 0 : -highest - (type != SNORM);
  if (type <= SNORM) number *= highest;
  return isnan(number) ? 0 : (int64_t)fmin(fmax(roundeven(number), lowest), highest);
}

void read_texel(struct wave *wave, unsigned lane, struct place place, const struct texel_format *format,
                double *components) {
  uint32_t words[4] = {0};
  double choices[8] = {0, 1, [7] = place.space != SPACE_NOWHERE};
  memory_read(wave, lane, place, words, format->size);
  for (unsigned i = 0, start = 0; i < 4 && format->bits[i]; start += format->bits[i++])
    choices[4 + i] =
        decode_channel(format->type, field(words[start / 32], start % 32, format->bits[i]), format->bits[i]);
  for (unsigned i = 0; i < 4; i++) components[i] = choices[field(format->selections, 3 * i, 3)];
}

/* Registers hold integers as they are, and all else as floats. */
static enum number_type register_type(enum number_type type) { return type == UINT || type == SINT ? type : FLOAT; }
static unsigned register_bits(const struct instruction *instruction) { return instruction->access.half ? 16 : 32; }
static unsigned first_bit(const struct instruction *instruction) {
  return instruction->access.half == HIGH_HALF ? 16 : 0;
}

void put_components(struct wave *wave, const struct instruction *instruction, unsigned lane, enum number_type type,
                    unsigned mask, const double *components) {
  unsigned bits = register_bits(instruction), start = first_bit(instruction);
  for_each_lane (i, mask) {
    write_bits(wave, &instruction->results[0], lane, start, bits,
               encode_channel(register_type(type), components[i], bits));
    start += bits;
  }
}

void store_texel(struct wave *wave, const struct instruction *instruction, unsigned lane, struct place place,
                 const struct texel_format *format, unsigned mask) {
  unsigned bits = register_bits(instruction), from = first_bit(instruction);
  uint32_t words[4] = {0};
  for (unsigned i = 0, start = 0; i < 4 && format->bits[i]; start += format->bits[i++]) {
    if (!bit(mask, i)) continue;
    double number =
        decode_channel(register_type(format->type), read_bits(wave, &instruction->sources[0], lane, from, bits), bits);
    words[start / 32] |= field(encode_channel(format->type, number, format->bits[i]), 0, format->bits[i]) << start % 32;
    from += bits;
  }
  memory_write(wave, lane, place, words, format->size);
}

static struct texel_format buffer_format(struct wave *wave, const struct instruction *instruction) {
  if (instruction->name[0] == 't') {
    unsigned code = instruction->size == 12 ? field(instruction->second_word, 23, 7) : field(instruction->word, 19, 7);
    return texel_format(wave, code, CHANNELS_IN_ORDER);
  }
  uint32_t word = *word_of(wave, &instruction->sources[instruction->source_count - 2], 3, 0);
  unsigned code = field(word, 12, chip_has(wave->chip, FEWER_FORMATS) ? 6 : 7);
  if (!chip_has(wave->chip, UNIFIED_FORMATS)) code = code >> 3 | (code & 7) << 4;
  return texel_format(wave, code, field(word, 0, 12));
}

static void access_buffer(struct wave *wave, const struct instruction *instruction) {
  struct texel_format format = buffer_format(wave, instruction);
  unsigned mask = low_mask(strlen(strrchr(instruction->name, '_') + 1));
  for_each_lane (lane, active_lanes(wave)) {
    struct place place = place_of(wave, instruction, lane, 0);
    if (is(instruction, STORES)) {
      store_texel(wave, instruction, lane, place, &format, mask);
    } else if (!reports_missing_page(wave, instruction, lane)) {
      double components[4];
      read_texel(wave, lane, place, &format, components);
      put_components(wave, instruction, lane, format.type, mask, components);
    }
  }
}

static const char *prepare_buffer(struct instruction *instruction, UNUSED const struct chip *chip) {
  const char *name = instruction->name;
  instruction->access.addressing = BY_BUFFER;
  instruction->access.half = strstr(name, "_d16_hi") ? HIGH_HALF : strstr(name, "_d16") ? LOW_HALF : WHOLE;
  return is(instruction, FILLS_LDS) ? "typed loads into LDS are not emulated" : NULL;
}

const struct opcode texel_opcodes[] = {
    {"*buffer_load_*format_*", "any =", VMEM, 0, .execute = access_buffer, .prepare = prepare_buffer},
    {"*buffer_store_*format_*", "=", VMEM, STORES, .execute = access_buffer, .prepare = prepare_buffer},
    {0},
};
