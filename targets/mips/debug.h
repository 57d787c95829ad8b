/* Fills code->emitted, which must be set. */
#pragma once

#include "targets/mips/machine/stream.h"

/* Lists the item at `offset` if it is the jump of a call. */
void mips_note_jump(const struct mips_stream *stream, const struct item *item, uint32_t offset);

/* After the code is written. */
void mips_record_places(const struct mips_stream *stream, uint32_t *block_offsets);
