#include "lane.h"

#include <stdlib.h>

/* The two usual meanings of SCC. Each gives back the result. */
#define NONZERO(result) nonzero(lane, result)
#define OVERFLOWS(result) overflows(lane, result)

static uint64_t nonzero(struct lane *lane, uint64_t result) {
  return flagged(lane, result, result & low_mask(lane->bits));
}

static uint64_t overflows(struct lane *lane, uint64_t result) {
  return flagged(lane, result, result != extend(result, lane->instruction->results[0].type));
}

/* Each group of `from` bits becomes `to` bits, all set if any was. */
static uint64_t regroup(uint64_t value, unsigned from, unsigned to) {
  uint64_t result = 0;
  for (unsigned at = 0; value; value >>= from, at += to) result |= field(value, 0, from) ? low_mask(to) << at : 0;
  return result;
}

static void execute_scalar(struct wave *wave, const struct instruction *instruction) {
  static struct batch batch = {.lanes = 1};
  batch.instruction = instruction;
  batch.flags = wave->scalars[SCC];
  for (unsigned i = 0; i < instruction->source_count; i++)
    batch.integers[i][0] = extend(read_operand(wave, &instruction->sources[i], 0), instruction->sources[i].type);
  instruction->opcode->evaluate(&batch);
  uint64_t value = batch.values[0], old_exec = scalar_pair(wave, EXEC);
  for (unsigned i = 0; i < instruction->result_count; i++)
    write_operand(wave, &instruction->results[i], 0, i == 0 && is(instruction, SAVES_EXEC) ? old_exec : value);
  wave->scalars[SCC] = batch.flags;
}

#define OP(names, signature, flags, result) LANE_FUNCTION(__LINE__, result)
#include "scalar_ops.def"
#undef OP

const struct opcode scalar_opcodes[] = {
#define OP(names, signature, flags, result) \
  {names, signature, SALU, flags, execute_scalar, LANE_FUNCTION_NAME(__LINE__), NULL},
#include "scalar_ops.def"
    {0},
};
