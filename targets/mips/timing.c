#include "targets/mips/timing.h"

#include "machine/schedule.h"

static const struct mips_processor processors[] = {
#define PROCESSOR(names, width, ...) {names, width, {__VA_ARGS__}},
#include "targets/mips/processors.def"
#undef PROCESSOR
};

const struct mips_processor *mips_find_processor(struct span name) {
  for (size_t i = 0; i < COUNT_OF(processors); i++)
    for (struct span rest = span_of(processors[i].names); rest.length;)
      if (span_starts_with(name, span_split(&rest, ' '))) return &processors[i];
  return processors;
}

enum { UNIT_MEMORY = 1 };

/* Effects that later code depends on only through memory and the special registers. */
static bool is_understood(const struct mips_row *row, unsigned opcode) {
  return row->info.writes || opcode == MIPS_TEQ || opcode == MIPS_PREF || opcode == MIPS_PREF_R6;
}

/* Time is counted in issue slots. */
static struct timing timing_of(const struct machine_code *code, const struct instruction *instruction) {
  const struct mips_processor *processor = mips_subtarget_of(code->function)->processor;
  if (instruction->opcode < M_FIRST_TARGET) return (struct timing){.latency = processor->width, .issue = 1};
  const struct mips_row *row = mips_row(instruction->opcode);
  struct timing timing = {.latency = processor->latencies[row->timing] * processor->width, .issue = 1, .memories = 1};
  if (row->info.properties & (OPCODE_LOADS | OPCODE_STORES)) {
    timing.unit = UNIT_MEMORY;
    timing.busy = processor->width;
  }
  const struct operand *result = instruction_operands(code, instruction);
  bool moves_stack = instruction->def_count && result->kind == OPERAND_REGISTER && mips_is_gpr(result->reg);
  if (moves_stack || (row->info.properties & OPCODE_EFFECT && !is_understood(row, instruction->opcode)))
    timing.role = ROLE_BOUNDARY;
  return timing;
}

/* All that can be allocated, but one for the allocator's own needs. */
static uint32_t room(const struct machine_code *code, unsigned set, uint32_t needed) {
  (void)needed;
  const uint64_t *starts = code->target->classes[set ? MIPS_CLASS_FPR32 : MIPS_CLASS_GPR32].starts.words;
  return max_u32(count_ones(starts[0]) + count_ones(starts[1]), 1) - 1;
}

void mips_schedule(struct machine_code *code) {
  static const struct pipeline pipeline = {timing_of, room, .least_frequency = 2, .shortest = 7,
                                           .spills_around_loops = true};
  schedule_code(code, &pipeline);
}
