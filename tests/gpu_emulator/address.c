#include "access.h"

#include <inttypes.h>

static uint64_t source(struct wave *wave, const struct instruction *instruction, unsigned index, unsigned lane) {
  return read_operand(wave, &instruction->sources[index], lane);
}

static uint64_t last_source(struct wave *wave, const struct instruction *instruction) {
  return source(wave, instruction, instruction->source_count - 1, 0);
}

/* Resources hold 48 bits of an address. */
static uint64_t resource_base(uint64_t pointer) { return sign_extend(pointer, 48); }

static struct place scalar_place(struct wave *wave, const struct instruction *instruction, uint32_t further) {
  uint64_t base = source(wave, instruction, 0, 0), size = instruction->access.size;
  int64_t offset = (int64_t)source(wave, instruction, 1, 0) + (int32_t)instruction->modifiers[MOD_OFFSET] + further;
  /* LLVM's AMDGPUISelDAGToDAG: the immediate is signed, but the sum of the offsets is not. */
  if (offset < 0) refuse(wave, "negative-scalar-offset: the offsets add up to %" PRId64, offset);
  if (instruction->access.addressing == BY_SCALAR_BUFFER) {
    if (offset >= *word_of(wave, &instruction->sources[0], 2, 0)) return (struct place){SPACE_NOWHERE, 0};
    base = resource_base(base);
  }
  uint64_t address = base + offset;
  /* The hardware would drop the low bits, and so load other bytes than were meant. */
  if (address % least((int64_t)size, 4))
    refuse(wave, "the address 0x%" PRIx64 " is not a multiple of %d", address, (int)least((int64_t)size, 4));
  /* A load that is not aligned to its size can span two pages, and return a part before the other faults. */
  if (wave->dispatch->object->replays && (address - further) % size && clobbers_source(instruction, instruction, 2))
    refuse(wave, "hazard xnack-own-address: XNACK may repeat this load after a part of it has overwritten its address");
  return (struct place){SPACE_GLOBAL, address};
}

static enum space aperture_of(uint64_t address) {
  uint64_t base = address & ~(uint64_t)UINT32_MAX;
  return base == SHARED_APERTURE ? SPACE_LDS : base == PRIVATE_APERTURE ? SPACE_SCRATCH : SPACE_GLOBAL;
}

/* The aperture is chosen before the offset is added (AMDGPUUsage, and LLVM's AMDGPUISelDAGToDAG). */
static struct place flat_place(const struct wave *wave, uint64_t address, int32_t offset) {
  enum space space = aperture_of(address);
  if (space != aperture_of(address + offset))
    refuse(wave, "flat-aperture: the base 0x%" PRIx64 " picks another aperture than its sum with the offset is in",
           address);
  if (space == SPACE_SCRATCH && !chip_has(wave->chip, ARCHITECTED_SCRATCH) &&
      scalar_pair(wave, FLAT_SCRATCH) != wave->scratch_address)
    refuse(wave, "flat_scratch does not point at this wave's scratch");
  return (struct place){space, space == SPACE_GLOBAL ? address + offset : (uint32_t)(address + offset)};
}

static struct place scratch_place(struct wave *wave, const struct instruction *instruction, unsigned lane,
                                  int32_t offset) {
  uint32_t vector = source(wave, instruction, 0, lane), base = last_source(wave, instruction), scalar = base + offset;
  bool both = instruction->sources[0].count && instruction->sources[instruction->source_count - 1].count;
  if (both && chip_has(wave->chip, SCRATCH_CARRY_ERRATUM) && vector % 4 + scalar % 4 >= 4)
    refuse(wave, "erratum scratch-carry: the carry out of the low two bits of the address is lost");
  if (bit(vector | base, 31) && !chip_has(wave->chip, SIGNED_SCRATCH_BASE))
    refuse(wave, "negative-scratch-base: lane %u's address registers are unsigned, and do not wrap", lane);
  return flat_place(wave, PRIVATE_APERTURE + (uint32_t)(vector + scalar), 0);
}

/* The only swizzled resource emulated is the private segment buffer, whose offsets count for all lanes at once. */
static struct place swizzled_place(const struct wave *wave, uint64_t base, uint32_t offset) {
  uint64_t wave_offset = base - wave->scratch_address, lanes = wave->chip->lanes;
  if (wave_offset > UINT32_MAX || wave_offset % (4 * lanes))
    refuse(wave, "the resource and its scalar offset do not point at a row of this wave's scratch");
  return (struct place){SPACE_SCRATCH, (uint32_t)(wave_offset / lanes + offset)};
}

/* The values of a resource's OOB_SELECT. */
enum range_check { BY_INDEX_AND_OFFSET, BY_INDEX, UNLESS_EMPTY, BY_OFFSET };

static bool in_range(enum range_check check, uint32_t records, uint32_t stride, uint32_t index, uint32_t offset) {
  switch (check) {
  case BY_INDEX_AND_OFFSET: return index < records && offset < stride;
  case BY_INDEX: return index < records;
  case UNLESS_EMPTY: return records != 0;
  default: return offset < records;
  }
}

static struct place buffer_place(struct wave *wave, const struct instruction *instruction, unsigned lane,
                                 uint32_t offset) {
  const struct operand *resource = &instruction->sources[instruction->source_count - 2], *address = resource - 1;
  bool indexed = has(instruction, MOD_IDXEN);
  uint32_t index = indexed ? *word_of(wave, address, 0, lane) : 0;
  if (has(instruction, MOD_OFFEN)) offset += *word_of(wave, address, indexed, lane);
  uint64_t pointer = read_operand(wave, resource, 0), stride = field(pointer, 48, 14);
  uint64_t base = resource_base(pointer) + (uint32_t)last_source(wave, instruction);
  uint32_t records = *word_of(wave, resource, 2, 0), format = *word_of(wave, resource, 3, 0);
  if (bit(pointer, 63) && bit(format, 23) && !indexed) return swizzled_place(wave, base, offset);
  if (bit(pointer, 63) || bit(format, 23)) refuse(wave, "this swizzled resource is not emulated");
  enum range_check check = indexed && stride ? BY_INDEX : BY_OFFSET;
  if (chip_has(wave->chip, RANGE_CHECK_SELECT)) check = field(format, 28, 2);
  bool inside = in_range(check, records, stride, index, offset);
  return (struct place){inside ? SPACE_GLOBAL : SPACE_NOWHERE, base + index * stride + offset};
}

struct place gds_place(const struct wave *wave, uint32_t offset, unsigned size) {
  uint32_t segment = wave->scalars[M0];
  if ((uint64_t)offset + size > field(segment, 0, 16))
    refuse(wave, "out of bounds: offset %" PRIu32 " is past the size of GDS that M0 gives", offset);
  return (struct place){SPACE_GDS, field(segment, 16, 16) + offset};
}

static struct place lds_place(struct wave *wave, const struct instruction *instruction, unsigned lane,
                              uint32_t offset) {
  uint32_t base =
      instruction->access.by_lane ? field(wave->scalars[M0], 0, 16) + 4 * lane : source(wave, instruction, 0, lane);
  if (!has(instruction, MOD_GDS)) return (struct place){SPACE_LDS, (uint32_t)(base + offset)};
  return gds_place(wave, base + offset, instruction->access.size);
}

struct place place_of(struct wave *wave, const struct instruction *instruction, unsigned lane, uint32_t further) {
  int32_t offset = instruction->modifiers[MOD_OFFSET] + (int32_t)further;
  switch (instruction->access.addressing) {
  case BY_SCALAR:
  case BY_SCALAR_BUFFER: return scalar_place(wave, instruction, further);
  case BY_FLAT: return flat_place(wave, source(wave, instruction, 0, lane), offset);
  case BY_SCRATCH: return scratch_place(wave, instruction, lane, offset);
  case BY_BUFFER: return buffer_place(wave, instruction, lane, offset);
  case BY_LDS: return lds_place(wave, instruction, lane, offset);
  default: {
    uint64_t vector = instruction->access.by_lane ? 4 * lane : source(wave, instruction, 0, lane);
    return (struct place){SPACE_GLOBAL, vector + last_source(wave, instruction) + offset};
  }
  }
}

bool reports_missing_page(struct wave *wave, const struct instruction *instruction, unsigned lane) {
  if (!has(instruction, MOD_TFE)) return false;
  struct place place = place_of(wave, instruction, lane, 0);
  if (place.space != SPACE_GLOBAL || memory_find(&wave->dispatch->memory, place.address)) return false;
  *word_of(wave, &instruction->results[0], instruction->results[0].count - 1, lane) = 1;
  return true;
}
