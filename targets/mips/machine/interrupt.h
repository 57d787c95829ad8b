/* What an interrupt handler adds to its frame: at the top, the state that a nested interrupt would lose. */
#pragma once

#include "targets/mips/machine/stream.h"

enum { INTERRUPT_WORDS = 4 };

/* In this order. The general registers are saved between the first two, and restored between the last two. */
void stream_enter_interrupt(struct mips_stream *stream, unsigned kind);
void stream_save_hi_lo(struct mips_stream *stream);
void stream_restore_hi_lo(struct mips_stream *stream);
void stream_leave_interrupt(struct mips_stream *stream);
