/* What the schedulers know of a MIPS processor. */
#pragma once

#include "targets/mips/machine/instructions.h"

struct mips_processor {
  const char *names; /* how the names of its cores start, between spaces */
  uint8_t width;
  uint8_t latencies[MIPS_TIMING_COUNT];
};

/* The generic one if the name is not known. */
const struct mips_processor *mips_find_processor(struct span name);

void mips_schedule(struct machine_code *code);
