/* A handler runs with interrupts of higher priority enabled. The registers' fields are from MIPS Architecture, volume
 * III: "Status Register" and "Cause Register". */
#include "targets/mips/machine/interrupt.h"

#include "targets/mips/lower.h"

enum { STATUS = 12, CAUSE = 13, EPC = 14 };
enum { MODE_BIT = 1, MODE_BITS = 4, MASK_BIT = 8, PRIORITY_BIT = 10, PRIORITY_BITS = 6, FPU_BIT = 29 };
enum { SAVED_EPC = 1, SAVED_STATUS, SAVED_HI, SAVED_LO };

static void access_word(struct mips_stream *stream, unsigned opcode, register_id reg, unsigned word) {
  struct frame_address address = {MIPS_SP, stream->frame.opening - word * mips_register_bytes(stream->cpu)};
  stream_add_access_at(stream, opcode, REG(reg), address);
}

static void set_status_field(struct mips_stream *stream, register_id from, unsigned first, unsigned count) {
  STREAM_ADD(stream, MIPS_INS, REG(MIPS_K1), REG(from), IMM(first), IMM(count));
}

void stream_enter_interrupt(struct mips_stream *stream, unsigned kind) {
  STREAM_ADD(stream, stream->cpu->has_64_bit_registers ? MIPS_DMFC0 : MIPS_MFC0, REG(MIPS_K1), IMM(EPC), IMM(0));
  access_word(stream, stream->store_word, MIPS_K1, SAVED_EPC);
  STREAM_ADD(stream, MIPS_MFC0, REG(MIPS_K1), IMM(STATUS), IMM(0));
  access_word(stream, stream->store_word, MIPS_K1, SAVED_STATUS);
  if (kind == INTERRUPT_EXTERNAL) {
    STREAM_ADD(stream, MIPS_MFC0, REG(MIPS_K0), IMM(CAUSE), IMM(0));
    STREAM_ADD(stream, MIPS_EXT, REG(MIPS_K0), REG(MIPS_K0), IMM(PRIORITY_BIT), IMM(PRIORITY_BITS));
    set_status_field(stream, MIPS_K0, PRIORITY_BIT, PRIORITY_BITS);
  } else {
    set_status_field(stream, MIPS_ZERO, MASK_BIT, kind);
  }
  set_status_field(stream, MIPS_ZERO, MODE_BIT, MODE_BITS);
  /* The FPU's registers are not saved, so it is turned off. */
  if (!stream->cpu->is_soft_float) set_status_field(stream, MIPS_ZERO, FPU_BIT, 1);
  STREAM_ADD(stream, MIPS_MTC0, REG(MIPS_K1), IMM(STATUS), IMM(0));
}

void stream_save_hi_lo(struct mips_stream *stream) {
  for (unsigned word = SAVED_HI; word <= SAVED_LO && stream->cpu->release < 6; word++) {
    STREAM_ADD(stream, word == SAVED_HI ? MIPS_MFHI : MIPS_MFLO, REG(MIPS_AT), REG(MIPS_ACC(0)));
    access_word(stream, stream->store_word, MIPS_AT, word);
  }
}

void stream_restore_hi_lo(struct mips_stream *stream) {
  for (unsigned word = SAVED_HI; word <= SAVED_LO && stream->cpu->release < 6; word++) {
    access_word(stream, stream->load_word, MIPS_AT, word);
    STREAM_ADD(stream, word == SAVED_HI ? MIPS_MTHI : MIPS_MTLO, REG(MIPS_ACC(0)), REG(MIPS_AT));
  }
}

void stream_leave_interrupt(struct mips_stream *stream) {
  STREAM_ADD(stream, MIPS_DI, REG(MIPS_ZERO));
  stream_add(stream, MIPS_EHB, NULL);
  access_word(stream, stream->load_word, MIPS_K1, SAVED_EPC);
  STREAM_ADD(stream, stream->cpu->has_64_bit_registers ? MIPS_DMTC0 : MIPS_MTC0, REG(MIPS_K1), IMM(EPC), IMM(0));
  access_word(stream, stream->load_word, MIPS_K1, SAVED_STATUS);
  STREAM_ADD(stream, MIPS_MTC0, REG(MIPS_K1), IMM(STATUS), IMM(0));
  stream_add(stream, MIPS_EHB, NULL);
}
