/* Refuses the use of a register that a load may not have filled yet. */
#include "wave.h"

#include <inttypes.h>

#define UNORDERED UINT64_MAX

enum { NO_COUNTER = 0, VM = 1 << VM_COUNTER, LGKM = 1 << LGKM_COUNTER };

static unsigned counters_of(const struct chip *chip, const struct instruction *instruction) {
  /* From gfx10, stores have a counter of their own, on which no register depends. */
  unsigned vector = chip->generation == GFX11 && !instruction->result_count ? NO_COUNTER : VM;
  switch (instruction->opcode->unit) {
  case SMEM:
  case LDS: return LGKM;
  case VMEM: return vector;
  case FLAT: return vector | LGKM;
  default: return NO_COUNTER;
  }
}

static bool finishes_in_order(const struct chip *chip, enum unit unit) {
  return unit != SMEM && (unit != FLAT || chip->generation == GFX11);
}

static bool is_outstanding(const struct waits *waits, const struct pending_load *pending, enum counter counter) {
  return pending->number[counter] > waits->counters[counter].finished &&
         pending->times_empty[counter] == waits->counters[counter].times_empty;
}

/* A load may overwrite the result of an earlier one that is sure to arrive first. */
static bool arrives_later(const struct instruction *instruction, const struct instruction *load) {
  enum unit unit = instruction->opcode->unit;
  return (unit == VMEM || unit == LDS) && unit == load->opcode->unit;
}

static void check_operand(struct wave *wave, const struct instruction *instruction, const struct operand *operand,
                          bool written) {
  for (unsigned number = operand->first; number < operand->first + operand->count; number++) {
    struct pending_load *pending = &wave->waits.registers[number];
    if (!pending->load || (written && arrives_later(instruction, pending->load))) continue;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
      if (!is_outstanding(&wave->waits, pending, counter)) continue;
      uint64_t position = pending->number[counter];
      refuse(wave, "missing s_waitcnt %s(%" PRIu64 "): it %s %s while 0x%" PRIx64 " (%s) may still be loading it",
             counter == VM_COUNTER ? "vmcnt" : "lgkmcnt",
             position == UNORDERED ? 0 : wave->waits.counters[counter].issued - position, written ? "writes" : "reads",
             register_name(number).text, pending->load->address, pending->load->text);
    }
    pending->load = NULL;
  }
}

static void wait_until(struct waits *waits, enum counter counter, uint64_t left) {
  if (left == 0) waits->counters[counter].times_empty++;
  if (waits->counters[counter].issued - waits->counters[counter].finished > left)
    waits->counters[counter].finished = waits->counters[counter].issued - left;
}

static void issue(struct wave *wave, const struct instruction *instruction, unsigned counters) {
  struct waits *waits = &wave->waits;
  struct pending_load pending = {.load = instruction->original};
  bool ordered = finishes_in_order(wave->chip, instruction->opcode->unit);
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
    if (!bit(counters, counter)) continue;
    pending.number[counter] = ordered ? ++waits->counters[counter].issued : UNORDERED;
    pending.times_empty[counter] = waits->counters[counter].times_empty;
  }
  const struct operand *result = &instruction->results[0];
  for (unsigned i = 0; i < result->count; i++) waits->registers[result->first + i] = pending;
}

void track_waits(struct wave *wave, const struct instruction *instruction) {
  if (has(instruction, MOD_VMCNT)) wait_until(&wave->waits, VM_COUNTER, instruction->modifiers[MOD_VMCNT]);
  if (has(instruction, MOD_LGKMCNT)) wait_until(&wave->waits, LGKM_COUNTER, instruction->modifiers[MOD_LGKMCNT]);
  for (unsigned i = 0; i < instruction->source_count; i++)
    check_operand(wave, instruction, &instruction->sources[i], false);
  for (unsigned i = 0; i < instruction->result_count; i++)
    check_operand(wave, instruction, &instruction->results[i], true);
  unsigned counters = counters_of(wave->chip, instruction);
  if (counters) issue(wave, instruction, counters);
}
