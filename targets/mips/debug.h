/* Fills code->emitted, which must be set. */
#pragma once

#include "targets/mips/machine/stream.h"

/* After the code is written. */
void mips_record_places(const struct mips_stream *stream, uint32_t *block_offsets);
