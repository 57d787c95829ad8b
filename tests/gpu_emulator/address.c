#include "access.h"

#include <inttypes.h>

static uint64_t source(struct wave *wave, const struct instruction *instruction, unsigned index, unsigned lane) {
  return read_operand(wave, &instruction->sources[index], lane);
}

static uint64_t last_source(struct wave *wave, const struct instruction *instruction) {
  return source(wave, instruction, instruction->source_count - 1, 0);
}

static struct place scalar_place(struct wave *wave, const struct instruction *instruction) {
  uint64_t base = source(wave, instruction, 0, 0);
  uint64_t offset = source(wave, instruction, 1, 0) + instruction->modifiers[MOD_OFFSET];
  if (instruction->access.addressing == BY_SCALAR_BUFFER) {
    if (offset >= *word_of(wave, &instruction->sources[0], 2, 0)) return (struct place){SPACE_NOWHERE, 0};
    base = field(base, 0, 48);
  }
  /* The hardware would drop the low bits, and so load other bytes than were meant. */
  if ((base + offset) % 4) refuse(wave, "the address 0x%" PRIx64 " is not a multiple of 4", base + offset);
  return (struct place){SPACE_GLOBAL, base + offset};
}

/* The aperture is chosen before the offset is added. */
static struct place flat_place(const struct wave *wave, uint64_t address, int32_t offset) {
  uint32_t low = address;
  if (address - low == SHARED_APERTURE) return (struct place){SPACE_LDS, low + offset};
  if (address - low != PRIVATE_APERTURE) return (struct place){SPACE_GLOBAL, address + offset};
  if (!wave->chip->architected_scratch && scalar_pair(wave, FLAT_SCRATCH) != wave->scratch_address)
    refuse(wave, "flat_scratch does not point at this wave's scratch");
  return (struct place){SPACE_SCRATCH, low + offset};
}

static struct place scratch_place(struct wave *wave, const struct instruction *instruction, unsigned lane) {
  uint32_t vector = source(wave, instruction, 0, lane);
  uint32_t scalar = last_source(wave, instruction) + instruction->modifiers[MOD_OFFSET];
  bool both = instruction->sources[0].count && instruction->sources[instruction->source_count - 1].count;
  if (both && wave->chip->generation == GFX11 && vector % 4 + scalar % 4 >= 4)
    refuse(wave, "gfx1100 loses the carry out of the low two bits of a scratch address");
  return flat_place(wave, PRIVATE_APERTURE + (uint32_t)(vector + scalar), 0);
}

/* The only swizzled resource emulated is the private segment buffer, whose offsets count for all lanes at once. */
static struct place swizzled_place(const struct wave *wave, uint64_t base, uint32_t offset) {
  uint64_t wave_offset = base - wave->scratch_address;
  if (wave_offset > UINT32_MAX || wave_offset % (UINT64_C(4) * MAX_LANES))
    refuse(wave, "the resource and its scalar offset do not point at a row of this wave's scratch");
  return (struct place){SPACE_SCRATCH, (uint32_t)(wave_offset / MAX_LANES + offset)};
}

static struct place buffer_place(struct wave *wave, const struct instruction *instruction, unsigned lane) {
  const struct operand *resource = &instruction->sources[instruction->source_count - 2], *address = resource - 1;
  bool indexed = has(instruction, MOD_IDXEN);
  uint32_t index = indexed ? *word_of(wave, address, 0, lane) : 0, offset = instruction->modifiers[MOD_OFFSET];
  if (has(instruction, MOD_OFFEN)) offset += *word_of(wave, address, indexed, lane);
  uint64_t pointer = read_operand(wave, resource, 0), stride = field(pointer, 48, 14);
  uint64_t base = field(pointer, 0, 48) + (uint32_t)last_source(wave, instruction);
  uint32_t records = *word_of(wave, resource, 2, 0), format = *word_of(wave, resource, 3, 0);
  if (bit(pointer, 63) && bit(format, 23) && !indexed) return swizzled_place(wave, base, offset);
  if (bit(pointer, 63) || bit(format, 23)) refuse(wave, "this swizzled resource is not emulated");
  bool inside = indexed && stride ? index < records : offset < records;
  return (struct place){inside ? SPACE_GLOBAL : SPACE_NOWHERE, base + index * stride + offset};
}

static struct place lds_place(struct wave *wave, const struct instruction *instruction, unsigned lane, bool second) {
  const int32_t *modifiers = instruction->modifiers;
  uint32_t offset =
      modifiers[MOD_OFFSET] + modifiers[second ? MOD_OFFSET1 : MOD_OFFSET0] * instruction->access.pair_stride;
  return (struct place){SPACE_LDS, (uint32_t)(source(wave, instruction, 0, lane) + offset)};
}

struct place place_of(struct wave *wave, const struct instruction *instruction, unsigned lane, bool second) {
  int32_t offset = instruction->modifiers[MOD_OFFSET];
  switch (instruction->access.addressing) {
  case BY_SCALAR:
  case BY_SCALAR_BUFFER: return scalar_place(wave, instruction);
  case BY_FLAT: return flat_place(wave, source(wave, instruction, 0, lane), offset);
  case BY_SCRATCH: return scratch_place(wave, instruction, lane);
  case BY_BUFFER: return buffer_place(wave, instruction, lane);
  case BY_LDS: return lds_place(wave, instruction, lane, second);
  default:
    return (struct place){SPACE_GLOBAL, source(wave, instruction, 0, lane) + last_source(wave, instruction) + offset};
  }
}
