/* Relocations as they wait in an object's streams, until symbols have their numbers. They are most of what waits, so
 * a narrow format keeps only 32 bits of the offset, and no addend. */
#pragma once

#include "base/buffer.h"
#include "object/format.h"

struct object_relocation {
  uint64_t offset;
  int64_t addend;
  uint32_t symbol, type;
  bool has_addend;
  bool may_fold; /* its symbol was not placed yet, and may still turn into a section and an offset */
};

enum { NARROW_RELOCATION = 12, WIDE_RELOCATION = 24, STORED_TYPE_BITS = 30 };

static inline size_t stored_relocation_size(const struct object_format *format) {
  return format->is_64_bit || format->has_addends ? WIDE_RELOCATION : NARROW_RELOCATION;
}

static inline void put_stored_relocation(uint8_t *to, struct object_relocation entry, size_t size) {
  uint64_t flags = entry.has_addend | entry.may_fold << 1;
  store_integer(to, entry.symbol, 4, false);
  store_integer(to + 4, (entry.type & low_mask(STORED_TYPE_BITS)) | flags << STORED_TYPE_BITS, 4, false);
  if (size == NARROW_RELOCATION) {
    store_integer(to + 8, entry.offset, 4, false);
  } else {
    store_integer(to + 8, entry.offset, 8, false);
    store_integer(to + 16, (uint64_t)entry.addend, 8, false);
  }
}

static inline struct object_relocation get_stored_relocation(const uint8_t *from, size_t size) {
  uint64_t word = load_integer(from + 4, 4, false);
  bool is_narrow = size == NARROW_RELOCATION;
  return (struct object_relocation){.offset =
                                        is_narrow ? load_integer(from + 8, 4, false) : load_integer(from + 8, 8, false),
                                    .addend = is_narrow ? 0 : (int64_t)load_integer(from + 16, 8, false),
                                    .symbol = (uint32_t)load_integer(from, 4, false),
                                    .type = (uint32_t)(word & low_mask(STORED_TYPE_BITS)),
                                    .has_addend = word >> STORED_TYPE_BITS & 1,
                                    .may_fold = word >> STORED_TYPE_BITS & 2};
}
