/* Where s_waitcnt is needed, in one pass over the items. A block starts with what is under way at the ends of its
 * earlier predecessors; a backward branch first waits for all registers. */
#pragma once

#include "targets/amdgpu/machine/stream.h"

enum { COUNTER_VECTOR, COUNTER_LGKM, COUNTERS };
enum { MOST_PENDING = 64, NO_WAIT = 255 };

/* Registers that a load is filling. */
struct pending_load {
  register_id reg;
  uint8_t units;
  uint8_t encoding; /* enum amdgpu_encoding */
  /* The largest count at which it has surely arrived: later accesses that finish after it. NO_WAIT if it does not
   * depend on that counter. */
  uint8_t counts[COUNTERS];
};

struct wait_state {
  uint32_t count;
  unsigned under_way; /* enum amdgpu_wait */
  struct pending_load *loads;
};

struct waits {
  const struct amdgpu_stream *stream;
  struct wait_state now;
  struct register_set pending; /* at least the registers of `now` */
  struct wait_state *incoming; /* by block */
  struct pending_load storage[MOST_PENDING];
};

/* An s_waitcnt, and on gfx11 an s_waitcnt_vscnt. */
struct wait {
  uint8_t counts[COUNTERS];
  bool for_stores;
};

static inline bool is_no_wait(struct wait wait) {
  return (wait.counts[0] & wait.counts[1]) == NO_WAIT && !wait.for_stores;
}

void amdgpu_start_waits(struct waits *waits, const struct amdgpu_stream *stream);

/* What must come before the item, which may be a pseudo. */
struct wait amdgpu_wait_before(const struct waits *waits, const struct item *item);

/* Tells of each item that is written, the waits included, unless it is plain arithmetic. */
void amdgpu_track_waits(struct waits *waits, const struct item *item);

/* Such an instruction need not be tracked, and needs no wait while no load is pending. */
static inline bool is_plain_arithmetic(const struct amdgpu_row *row) {
  return row->encoding <= ENCODING_VOP3P && !(row->info.properties & OPCODE_EFFECT);
}
