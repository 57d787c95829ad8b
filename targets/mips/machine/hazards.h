#pragma once

#include "targets/mips/machine/stream.h"

/* As mips_exposed_delay, with the workarounds that the options ask for. */
unsigned stream_delay_after(const struct mips_stream *stream, unsigned opcode);

/* For a CPU with exposed delays, once every block is added. */
void stream_separate_hazards(struct mips_stream *stream);
