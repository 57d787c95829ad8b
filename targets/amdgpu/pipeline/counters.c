#include "targets/amdgpu/pipeline/counters.h"

/* Events */

enum { SHARED, STORES_APART, SPLIT, SCHEME_COUNT };

/* With split counters, vector loads count down in order but no longer write their registers so (LLVM 22's feature
 * "vmem-write-vgpr-in-order"). */
#define ANY_ORDER(scheme) false, false
#define IN_ORDER(scheme) true, false
#define RESULT_ORDER(scheme) true, (scheme) != SPLIT
#define IN(counter, kind) ((activity)WAIT_##kind << 8 * COUNTER_##counter)

static const struct event_row event_rows[SCHEME_COUNT][EVENT_COUNT] = {
#define EVENT(NAME, order, shared, apart, split)                                                                 \
  [SHARED][EVENT_##NAME] = {shared, order(SHARED)}, [STORES_APART][EVENT_##NAME] = {apart, order(STORES_APART)}, \
  [SPLIT][EVENT_##NAME] = {split, order(SPLIT)},
#include "targets/amdgpu/pipeline/events.def"
#undef EVENT
};

const struct event_row *amdgpu_event_rows(const struct amdgpu_chip *chip) {
  if (chip->has_split_counters) return event_rows[SPLIT];
  return event_rows[chip->counts_stores_apart ? STORES_APART : SHARED];
}

enum event amdgpu_event_of(const struct item *item, const struct amdgpu_row *row) {
  uint32_t properties = row->info.properties;
  bool has_result = item->units[ITEM_RESULT];
  if (row->encoding == ENCODING_SMEM) return EVENT_SCALAR;
  if (row->encoding == ENCODING_DS) return item->modifiers & AMDGPU_GDS ? EVENT_GDS : EVENT_LDS;
  if (row->encoding == ENCODING_FLAT) return has_result ? EVENT_FLAT_LOAD : EVENT_FLAT_STORE;
  if (is_vector_memory(row) && properties & (OPCODE_LOADS | OPCODE_STORES)) {
    if (properties & AMDGPU_LOADS_TO_LDS) return EVENT_LOAD_TO_LDS;
    if (properties & AMDGPU_SAMPLES) return EVENT_SAMPLE;
    return has_result ? EVENT_LOAD : EVENT_STORE;
  }
  switch (item->opcode) {
  case AMDGPU_S_BARRIER_SIGNAL_ISFIRST:
  case AMDGPU_S_BARRIER_LEAVE:
  case AMDGPU_S_GET_BARRIER_STATE:
  case AMDGPU_S_SENDMSG:
  case AMDGPU_S_SENDMSGHALT:
  case AMDGPU_S_SENDMSG_RTN_B32:
  case AMDGPU_S_SENDMSG_RTN_B64: return EVENT_SCALAR;
  case AMDGPU_BUFFER_WBL2:
  case AMDGPU_GLOBAL_WB:
  case AMDGPU_GLOBAL_WBINV: return EVENT_WRITE_BACK;
  case AMDGPU_GLOBAL_INV: return EVENT_INVALIDATE;
  default: return is_vector_memory(row) && has_result ? EVENT_LOAD : EVENT_NONE;
  }
}

/* Wait instructions */

enum { SPLIT_COUNT_MASK = 63, HIGH_COUNT_SHIFT = 8, ALONE = COUNTER_COUNT };

/* Those of split counters. The ones for two come first, and have the first one's count in the high byte. */
static const struct split_wait {
  uint16_t opcode;
  uint8_t high, low;
} split_waits[] = {{AMDGPU_S_WAIT_LOADCNT_DSCNT, COUNTER_LOAD, COUNTER_LDS},
                   {AMDGPU_S_WAIT_STORECNT_DSCNT, COUNTER_STORE, COUNTER_LDS},
                   {AMDGPU_S_WAIT_LOADCNT, ALONE, COUNTER_LOAD},
                   {AMDGPU_S_WAIT_DSCNT, ALONE, COUNTER_LDS},
                   {AMDGPU_S_WAIT_EXPCNT, ALONE, COUNTER_EXPORT},
                   {AMDGPU_S_WAIT_STORECNT, ALONE, COUNTER_STORE},
                   {AMDGPU_S_WAIT_SAMPLECNT, ALONE, COUNTER_SAMPLE},
                   {AMDGPU_S_WAIT_BVHCNT, ALONE, COUNTER_RAY},
                   {AMDGPU_S_WAIT_KMCNT, ALONE, COUNTER_SCALAR}};

/* A field of all ones does not wait. Only lgkmcnt has had fewer than six bits, of those that count in order. */
unsigned amdgpu_largest_count(const struct amdgpu_chip *chip, enum counter counter) {
  if (counter != COUNTER_LDS || chip->has_split_counters) return SPLIT_COUNT_MASK - 1;
  return amdgpu_decode_counts(chip, UINT16_MAX).lgkm - 1;
}

static void read_count(const struct amdgpu_chip *chip, struct wait *wait, enum counter counter, unsigned count) {
  if (count <= amdgpu_largest_count(chip, counter)) wait_for_count(wait, counter, count);
}

struct wait amdgpu_wait_of(const struct amdgpu_chip *chip, const struct item *item) {
  struct wait wait = {0};
  if (item->opcode == AMDGPU_S_WAITCNT && !chip->has_split_counters) {
    struct amdgpu_counts counts = amdgpu_decode_counts(chip, item->extra);
    read_count(chip, &wait, COUNTER_LOAD, counts.vector);
    read_count(chip, &wait, COUNTER_LDS, counts.lgkm);
    read_count(chip, &wait, COUNTER_EXPORT, counts.exports);
  } else if (item->opcode == AMDGPU_S_WAITCNT_VSCNT && item->regs[ITEM_A] == AMDGPU_NULL) {
    read_count(chip, &wait, COUNTER_STORE, item->extra & SPLIT_COUNT_MASK);
  }
  for (size_t i = 0; chip->has_split_counters && i < COUNT_OF(split_waits); i++) {
    const struct split_wait *row = &split_waits[i];
    if (row->opcode != item->opcode) continue;
    read_count(chip, &wait, row->low, item->extra & SPLIT_COUNT_MASK);
    if (row->high != ALONE) read_count(chip, &wait, row->high, item->extra >> HIGH_COUNT_SHIFT & SPLIT_COUNT_MASK);
  }
  return wait;
}

static void insert_split_waits(struct amdgpu_stream *stream, uint32_t position, struct wait wait) {
  for (const struct split_wait *row = split_waits; wait.counters; row++) {
    unsigned counters = 1U << row->low | (row->high == ALONE ? 0 : 1U << row->high);
    if (counters & ~wait.counters) continue;
    unsigned high = row->high == ALONE ? 0 : wait.counts[row->high];
    amdgpu_insert(stream, position, row->opcode)->extra = high << HIGH_COUNT_SHIFT | wait.counts[row->low];
    wait.counters &= ~counters;
  }
}

static unsigned count_in(struct wait wait, enum counter counter) {
  return wait.counters >> counter & 1 ? wait.counts[counter] : UINT8_MAX;
}

void amdgpu_insert_wait(struct amdgpu_stream *stream, uint32_t position, struct wait wait) {
  if (stream->chip->has_split_counters) {
    insert_split_waits(stream, position, wait);
    return;
  }
  if (wait.counters & ~(1U << COUNTER_STORE)) {
    struct amdgpu_counts counts = {.vector = count_in(wait, COUNTER_LOAD),
                                   .exports = count_in(wait, COUNTER_EXPORT),
                                   .lgkm = count_in(wait, COUNTER_LDS)};
    amdgpu_insert(stream, position, AMDGPU_S_WAITCNT)->extra = amdgpu_encode_counts(stream->chip, counts);
  }
  if (wait.counters >> COUNTER_STORE & 1) {
    struct item *item = amdgpu_insert(stream, position, AMDGPU_S_WAITCNT_VSCNT);
    item->regs[ITEM_A] = AMDGPU_NULL;
    item->extra = wait.counts[COUNTER_STORE];
  }
}
