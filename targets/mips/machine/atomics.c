/* Loops of ll and sc. They are made after allocation because a spill inside one could make it fail forever. */
#include "targets/mips/machine/stream.h"

struct linked_loop {
  struct mips_stream *stream;
  struct operand old, updated, address;
  bool is_wide;
  uint32_t first;
};

static struct linked_loop start_loop(struct mips_stream *stream, const struct operand *operands) {
  static const uint16_t loads[2][2] = {{MIPS_LL, MIPS_LLD}, {MIPS_LL_R6, MIPS_LLD_R6}};
  dag_ensure(stream->code, operands[5].value == 4 || operands[5].value == 8);
  struct linked_loop loop = {
      stream, operands[0], operands[1], operands[2], operands[5].value == 8, stream->items.count};
  STREAM_ADD(stream, loads[stream->cpu->release == 6][loop.is_wide], loop.old, loop.address, IMM(0));
  return loop;
}

static void end_loop(const struct linked_loop *loop) {
  static const uint16_t stores[2][2] = {{MIPS_SC, MIPS_SCD}, {MIPS_SC_R6, MIPS_SCD_R6}};
  struct mips_stream *stream = loop->stream;
  STREAM_ADD(stream, stores[stream->cpu->release == 6][loop->is_wide], loop->updated, loop->address, IMM(0));
  int64_t back = 4 * (int64_t)(stream->items.count + 1 - loop->first);
  STREAM_ADD(stream, MIPS_BEQ, loop->updated, REG(MIPS_ZERO), IMM(-back));
  stream_add(stream, MIPS_NOP, NULL);
  stream_pin(stream, loop->first);
}

static void add_extreme(const struct linked_loop *loop, struct operand value, unsigned operation) {
  struct mips_stream *stream = loop->stream;
  struct operand keeps_old = REG(MIPS_AT);
  unsigned compare = operation == ATOMIC_SMAX || operation == ATOMIC_SMIN ? MIPS_SLT : MIPS_SLTU;
  bool is_minimum = operation == ATOMIC_SMIN || operation == ATOMIC_UMIN;
  STREAM_ADD(stream, compare, keeps_old, is_minimum ? loop->old : value, is_minimum ? value : loop->old);
  if (stream->cpu->release < 6) {
    STREAM_ADD(stream, MIPS_MOVE, loop->updated, value);
    STREAM_ADD(stream, MIPS_MOVN, loop->updated, loop->old, keeps_old);
    return;
  }
  STREAM_ADD(stream, MIPS_SELEQZ, loop->updated, value, keeps_old);
  STREAM_ADD(stream, MIPS_SELNEZ, REG(MIPS_AT), loop->old, keeps_old);
  STREAM_ADD(stream, MIPS_OR, loop->updated, loop->updated, REG(MIPS_AT));
}

void stream_add_atomic(struct mips_stream *stream, const struct operand *operands) {
  static const uint16_t opcodes[][2] = {[ATOMIC_ADD] = {MIPS_ADDU, MIPS_DADDU}, [ATOMIC_SUB] = {MIPS_SUBU, MIPS_DSUBU},
                                        [ATOMIC_AND] = {MIPS_AND, MIPS_AND},    [ATOMIC_NAND] = {MIPS_AND, MIPS_AND},
                                        [ATOMIC_OR] = {MIPS_OR, MIPS_OR},       [ATOMIC_XOR] = {MIPS_XOR, MIPS_XOR}};
  struct linked_loop loop = start_loop(stream, operands);
  struct operand value = operands[3];
  unsigned operation = operands[4].value;
  dag_ensure(stream->code, operation <= ATOMIC_UMIN);
  if (operation == ATOMIC_SWAP)
    STREAM_ADD(stream, MIPS_MOVE, loop.updated, value);
  else if (operation <= ATOMIC_XOR)
    STREAM_ADD(stream, opcodes[operation][loop.is_wide], loop.updated, loop.old, value);
  else
    add_extreme(&loop, value, operation);
  if (operation == ATOMIC_NAND) STREAM_ADD(stream, MIPS_NOR, loop.updated, loop.updated, REG(MIPS_ZERO));
  end_loop(&loop);
}

void stream_add_compare_swap(struct mips_stream *stream, const struct operand *operands) {
  enum { PAST_THE_LOOP = 16 };
  struct linked_loop loop = start_loop(stream, operands);
  STREAM_ADD(stream, MIPS_BNE, loop.old, operands[3], IMM(PAST_THE_LOOP));
  STREAM_ADD(stream, MIPS_MOVE, loop.updated, operands[4]);
  end_loop(&loop);
}
