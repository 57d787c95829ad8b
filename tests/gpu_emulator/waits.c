/* Refuses the use of a register that a load may not have filled yet. The ISA guides' "Data Dependency Resolution" gives
 * the counters, and LLVM's SIInsertWaitcnts the exceptions to their order. */
#include "wave.h"

#include <inttypes.h>

#define UNORDERED UINT64_MAX

/* The counter that stands in on a chip that lacks one. */
static enum counter counter_on(const struct chip *chip, enum counter counter) {
  if (counter == STORE_COUNT) return chip_has(chip, STORE_COUNTER) ? counter : LOAD_COUNT;
  if (chip_has(chip, SPLIT_COUNTERS)) return counter;
  return counter == SAMPLE_COUNT ? LOAD_COUNT : counter == SCALAR_COUNT ? LDS_COUNT : counter;
}

static const char *wait_name(const struct chip *chip, enum counter counter) {
  static const char *const joint[COUNTER_COUNT] = {[EXPORT_COUNT] = "s_waitcnt expcnt",
                                                   [LOAD_COUNT] = "s_waitcnt vmcnt",
                                                   [STORE_COUNT] = "s_waitcnt_vscnt",
                                                   [LDS_COUNT] = "s_waitcnt lgkmcnt"};
  static const char *const split[COUNTER_COUNT] = {[LOAD_COUNT] = "s_wait_loadcnt",
                                                   [STORE_COUNT] = "s_wait_storecnt",
                                                   [SAMPLE_COUNT] = "s_wait_samplecnt",
                                                   [LDS_COUNT] = "s_wait_dscnt",
                                                   [SCALAR_COUNT] = "s_wait_kmcnt"};
  return (chip_has(chip, SPLIT_COUNTERS) ? split : joint)[counter];
}

static unsigned counters_of(const struct chip *chip, const struct instruction *instruction) {
  enum counter vector = is(instruction, STORES | WRITES_BACK) && !instruction->result_count ? STORE_COUNT : LOAD_COUNT;
  if (is(instruction, SAMPLES)) vector = SAMPLE_COUNT;
  switch (instruction->unit) {
  case SMEM: return 1 << counter_on(chip, SCALAR_COUNT);
  case LDS: return instruction->opcode->execute ? 1 << LDS_COUNT : 0;
  case VMEM: return 1 << counter_on(chip, vector);
  case FLAT: return 1 << counter_on(chip, vector) | 1 << LDS_COUNT;
  default: return 0;
  }
}

static bool finishes_in_order(const struct chip *chip, enum unit unit) {
  return unit != SMEM && (unit != FLAT || chip_has(chip, FLAT_IN_ORDER));
}

void require_finished(const struct wave *wave, const struct wave *issuer, const struct pending *pending,
                      const char *verb, const char *subject) {
  const struct waits *waits = &issuer->waits;
  for_each_lane (counter, pending->counters) {
    uint64_t position = pending->number[counter];
    if (position <= waits->counters[counter].finished || pending->issued_at < waits->counters[counter].emptied_at)
      continue;
    refuse(wave, "missing %s(%" PRIu64 "): it %s %s while 0x%" PRIx64 " (%s) may still be in flight",
           wait_name(wave->chip, counter), position == UNORDERED ? 0 : waits->counters[counter].issued - position, verb,
           subject, pending->instruction->address, pending->instruction->text);
  }
}

/* A load may overwrite the result of an earlier one that is sure to arrive first. */
static bool arrives_later(const struct chip *chip, const struct instruction *later, const struct instruction *load) {
  if (later->unit != load->unit) return false;
  if (later->unit != VMEM) return later->unit == LDS && has(later, MOD_GDS) == has(load, MOD_GDS);
  if (is(later, SAMPLES) != is(load, SAMPLES)) return false;
  if (is(later, SAMPLES) && chip_has(chip, POINT_SAMPLES_OVERTAKE))
    return !matches("image_sample image_sample_l*", later->name);
  return chip_has(chip, LOADS_WRITE_IN_ORDER);
}

static void check_operand(struct wave *wave, const struct instruction *instruction, const struct operand *operand,
                          bool written) {
  for (unsigned number = operand->first; number < operand->first + operand->count; number++) {
    struct pending *pending = &wave->waits.registers[number];
    if (!pending->instruction || (written && arrives_later(wave->chip, instruction, pending->instruction))) continue;
    require_finished(wave, wave, pending, written ? "writes" : "reads", register_name(number));
    if (!written && number < SGPR_COUNT) check_scalar_result(wave, number);
    pending->instruction = NULL;
  }
}

static void wait_until(struct wave *wave, enum counter counter, uint64_t left) {
  struct waits *waits = &wave->waits;
  if (left == 0) waits->counters[counter].emptied_at = waits->issued + 1;
  if (left == 0 && counter == counter_on(wave->chip, SCALAR_COUNT)) wave->scalar_loads.in_flight = 0;
  if (waits->counters[counter].issued - waits->counters[counter].finished > left)
    waits->counters[counter].finished = waits->counters[counter].issued - left;
}

static void issue(struct wave *wave, const struct instruction *instruction, unsigned counters) {
  struct waits *waits = &wave->waits;
  struct pending pending = {instruction->original, counters, .issued_at = ++waits->issued};
  bool ordered = finishes_in_order(wave->chip, instruction->unit) && !has(instruction, MOD_GDS);
  for_each_lane (counter, counters) pending.number[counter] = ordered ? ++waits->counters[counter].issued : UNORDERED;
  const struct operand *result = &instruction->results[0];
  for (unsigned i = 0; i < result->count; i++) waits->registers[result->first + i] = pending;
  waits->last = pending;
  if (has(instruction, MOD_GDS))
    waits->last_gds =
        (struct pending){instruction->original, 1 << EXPORT_COUNT, waits->issued, {[EXPORT_COUNT] = UNORDERED}};
  if (instruction->unit == VMEM && result->count) waits->last_load = pending;
  /* Scratch is accessed in order, so a reload that has arrived vouches for the spills before it. */
  if (instruction->access.addressing == BY_SCRATCH) waits->last_scratch = pending;
}

/* An access to GDS reads its VGPRs and EXEC only once it is granted. */
static void check_after_gds(struct wave *wave, const struct instruction *instruction) {
  const struct pending *access = &wave->waits.last_gds;
  const struct operand exec = {.first = EXEC, .count = 2};
  for (unsigned i = 0; i < instruction->result_count; i++) {
    const struct operand *result = &instruction->results[i];
    if (overlap(result, &exec) ||
        (is_vector(result) && clobbers_source(instruction, access->instruction, access->instruction->source_count)))
      require_finished(wave, wave, access, "writes", register_name(result->first));
  }
}

void track_waits(struct wave *wave, const struct instruction *instruction) {
  for_each_lane (counter, instruction->awaited) wait_until(wave, counter, instruction->left[counter]);
  if (is(instruction, AWAITS_BARRIER)) wave->waits.registers[SCC].instruction = NULL; /* s_barrier_signal_isfirst's */
  if (is(instruction, INVALIDATES)) require_finished(wave, wave, &wave->waits.last_load, "invalidates", "the cache");
  if (frees_vgprs(instruction)) require_finished(wave, wave, &wave->waits.last_scratch, "frees", "the wave's scratch");
  if (wave->waits.last_gds.instruction) check_after_gds(wave, instruction);
  for (unsigned i = 0; i < instruction->source_count; i++)
    check_operand(wave, instruction, &instruction->sources[i], false);
  for (unsigned i = 0; i < instruction->result_count; i++)
    check_operand(wave, instruction, &instruction->results[i], true);
  unsigned counters = counters_of(wave->chip, instruction);
  if (counters) issue(wave, instruction, counters);
}
