/* The counters of accesses that are under way, and the instructions that wait on them. */
#pragma once

#include "targets/amdgpu/machine/stream.h"

/* As gfx12 has them. Before it, LOAD is vmcnt, STORE is vscnt, LDS is lgkmcnt and EXPORT is expcnt. */
enum counter {
  COUNTER_LOAD,
  COUNTER_STORE,
  COUNTER_LDS,
  COUNTER_SCALAR,
  COUNTER_SAMPLE,
  COUNTER_RAY,
  COUNTER_EXPORT,
  COUNTER_COUNT
};

enum event {
  EVENT_NONE,
#define EVENT(NAME, ...) EVENT_##NAME,
#include "targets/amdgpu/pipeline/events.def"
#undef EVENT
  EVENT_COUNT
};

/* What may be under way: for each counter, a byte of enum amdgpu_wait. */
typedef uint64_t activity;

static inline activity counter_activity(unsigned counter) { return 0xffULL << 8 * counter; }
static inline activity kind_activity(unsigned kinds) { return kinds * 0x0101010101010101ULL; }

/* The lowest counter that has any. */
static inline unsigned first_counter(activity under_way) { return trailing_zeros(under_way) / 8; }

struct event_row {
  activity starts;
  bool is_ordered;      /* it ends after the earlier ordered events of its counter */
  bool writes_in_order; /* so a second one need not wait for the first, whose result it overwrites */
};

/* By event. */
const struct event_row *amdgpu_event_rows(const struct amdgpu_chip *chip);

enum event amdgpu_event_of(const struct item *item, const struct amdgpu_row *row);

/* Lets a counter fall to its count, if it is in `counters`. */
struct wait {
  unsigned counters;
  uint8_t counts[COUNTER_COUNT];
};

static inline void wait_for_count(struct wait *wait, unsigned counter, unsigned count) {
  if (!(wait->counters >> counter & 1) || count < wait->counts[counter]) wait->counts[counter] = (uint8_t)count;
  wait->counters |= 1U << counter;
}

/* The largest count that waits. */
unsigned amdgpu_largest_count(const struct amdgpu_chip *chip, enum counter counter);

/* What an instruction waits for; most wait for nothing. */
struct wait amdgpu_wait_of(const struct amdgpu_chip *chip, const struct item *item);

void amdgpu_insert_wait(struct amdgpu_stream *stream, uint32_t position, struct wait wait);
