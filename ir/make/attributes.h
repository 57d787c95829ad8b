/* Gives attributes their meaning, whichever format spelt them. */
#pragma once

#include "ir/attributes.h"
#include "ir/make/errors.h"

static inline void ir_add_attribute(struct ir_attribute_set *set, enum ir_attribute attribute) {
  set->flags |= 1ULL << attribute;
}

/* Whether an argument with these attributes is the address of something of `type`. */
static inline bool ir_passes_in_memory(const struct ir_attribute_set *set) {
  return set->flags & (1ULL << IR_ATTRIBUTE_BYVAL | 1ULL << IR_ATTRIBUTE_BYREF | 1ULL << IR_ATTRIBUTE_SRET);
}

static inline void ir_set_strings(struct ir_attribute_set *set, const struct ir_string_attribute *strings,
                                  uint32_t count) {
  set->strings = strings;
  set->string_count = count;
  for (uint32_t i = 0; i < count; i++)
    if (span_equal(strings[i].key, SPAN("dontcall-error")) || span_equal(strings[i].key, SPAN("dontcall-warn")))
      ir_add_attribute(set, IR_ATTRIBUTE_DONT_CALL);
}

/* From memory(...). */
static inline void ir_add_memory_effects(struct ir_attribute_set *set, bool reads, bool writes) {
  if (!reads) ir_add_attribute(set, writes ? IR_ATTRIBUTE_WRITEONLY : IR_ATTRIBUTE_READNONE);
  if (reads && !writes) ir_add_attribute(set, IR_ATTRIBUTE_READONLY);
}

static inline void ir_add_range(struct ir_attribute_set *set, uint64_t bits, uint64_t start, uint64_t end) {
  if (bits > 64) return;
  ir_add_attribute(set, IR_ATTRIBUTE_RANGE);
  set->range_start = start & low_mask((unsigned)bits);
  set->range_end = end & low_mask((unsigned)bits);
}

static inline uint64_t ir_checked_alignment(struct arena *arena, uint64_t bytes) {
  if (!is_pow2(bytes) || bytes > 1ULL << 32) invalid(arena, "an alignment must be a power of two, at most 2^32");
  return bytes;
}

static inline void ir_check_attribute_set(struct arena *arena, const struct ir_attribute_set *set) {
  if (ir_passes_in_memory(set) && !(set->type && set->type->sized))
    invalid(arena, "byval, byref and sret need a type that has a size");
}
