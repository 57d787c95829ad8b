/* Dependences that the hardware does not interlock, found as the items are written. A branch looks ahead into its
 * target, so the state only ever follows the order of the items. */
#pragma once

#include "targets/amdgpu/machine/stream.h"

/* Before gfx11 time is in wait states, of which each instruction is one; on gfx11 it is in vector instructions. */
struct register_history {
  uint32_t written;    /* the time just after */
  uint32_t read_until; /* by an instruction that goes on reading after it issues */
  uint16_t writer;     /* its opcode, if it was a vector ALU instruction */
  uint16_t detail; /* a matrix multiply's first result; on gfx11, the count of transcendentals; else whether it wrote
                      only a part */
};

struct hazards {
  const struct amdgpu_stream *stream;
  struct register_history *registers;
  uint32_t now;

  /* No hazard lasts beyond these times: any at all, those of VGPRs on plain instructions, and those of matrices. */
  uint32_t horizon, vector_horizon, matrix_horizon;
  uint32_t scalar_horizon, mode_written, m0_written;

  uint32_t drained; /* gfx11: results up to this time have arrived */
  uint16_t transcendentals;

  /* A page fault repeats a whole run of memory instructions, so none may overwrite what one of them reads. */
  uint8_t clause;
  bool clause_loads;
  struct register_set clause_reads, clause_writes;
};

void amdgpu_start_hazards(struct hazards *hazards, const struct amdgpu_stream *stream);

static inline bool may_have_hazard(const struct hazards *hazards) {
  return hazards->now < hazards->horizon || hazards->clause;
}

/* Whether something must come before an item of the stream; if so it is `remedy`, after which ask again. */
bool amdgpu_find_hazard(const struct hazards *hazards, const struct item *item, struct item *remedy);

/* Tells of each real instruction that is written. */
void amdgpu_track_hazards(struct hazards *hazards, const struct item *item);
