/* RDNA's hazards that s_waitcnt_depctr mends (s_wait_alu from gfx12), in which a result is read before it is forwarded.
 * LLVM's GCNHazardRecognizer and AMDGPUWaitSGPRHazards are the sources. */
#include "wave.h"

#include <inttypes.h>

static _Noreturn void refuse_early_read(const struct wave *wave, const char *name, unsigned number,
                                        const char *counter) {
  const struct instruction *writer = wave->hazards.writes[number].instruction;
  refuse(wave, "hazard %s on %s: it needs s_waitcnt_depctr %s(0) after 0x%" PRIx64 " (%s)", name, register_name(number),
         counter, writer->address, writer->text);
}

/* The last write of a VGPR, if it is a vector instruction's and nothing has waited for it. */
static const struct event *undrained_write(const struct wave *wave, unsigned number) {
  const struct event *write = &wave->hazards.writes[number];
  bool counts = number >= FIRST_VGPR && write->instruction && is_valu(write->instruction);
  return counts && write->after.drains == wave->hazards.now.drains ? write : NULL;
}

/* A transcendental result is not interlocked for five vector instructions, or one more transcendental. */
static void check_transcendental_use(const struct wave *wave, const struct operand *source) {
  const struct moment *now = &wave->hazards.now;
  for (unsigned number = source->first; number < source->first + source->count; number++) {
    const struct event *write = undrained_write(wave, number);
    if (!write || !is(write->instruction, TRANSCENDENTAL)) continue;
    enum half written = write->instruction->results[0].half;
    if (written && source->half && written != source->half) continue;
    if (now->valu - write->after.valu <= 5 && now->transcendentals - write->after.transcendentals <= 1)
      refuse_early_read(wave, "transcendental-use", number, "va_vdst");
  }
}

/* The most recently written of the sources, apart from those written under the same EXEC as `later`. */
static const struct event *latest_source(const struct wave *wave, const struct instruction *instruction,
                                         const struct event *later) {
  const struct event *latest = NULL;
  for (const struct operand *source = instruction->sources; source < instruction->sources + instruction->source_count;
       source++) {
    for (unsigned number = source->first; number < source->first + source->count; number++) {
      const struct event *write = undrained_write(wave, number);
      if (!write || (later && write->after.exec_writes == later->after.exec_writes)) continue;
      if (!latest || write->after.valu > latest->after.valu) latest = write;
    }
  }
  return latest;
}

/* In a wave of 64, two sources that were written close together, either side of a change of EXEC. */
static void check_partial_forwarding(const struct wave *wave, const struct instruction *instruction) {
  const struct event *after = latest_source(wave, instruction, NULL);
  if (!after || wave->hazards.now.valu - after->after.valu > 4) return;
  const struct event *before = latest_source(wave, instruction, after);
  if (before && after->after.valu - before->after.valu - 1 <= 2)
    refuse_early_read(wave, "partial-forwarding", before - wave->hazards.writes, "va_vdst");
}

static sgpr_set sgprs_of(const struct operand *operand) {
  return operand->count && operand->first < M0 ? (sgpr_set)low_mask(operand->count) << operand->first : 0;
}

static unsigned first_sgpr(sgpr_set set) {
  return (uint64_t)set ? __builtin_ctzll((uint64_t)set) : 64 + __builtin_ctzll((uint64_t)(set >> 64));
}

#define VCC_SET ((sgpr_set)3 << VCC)

static void read_sgprs(struct wave *wave, const struct instruction *instruction, const struct operand *source) {
  struct sgpr_hazards *state = &wave->hazards.sgprs;
  bool any_read = chip_has(wave->chip, SGPR_READ_HAZARD);
  const char *name = any_read ? "sgpr-read" : "mask-write";
  sgpr_set read = sgprs_of(source);
  if (!read) return;
  if (read & state->by_salu) refuse_early_read(wave, name, first_sgpr(read & state->by_salu), "sa_sdst");
  if (!is_valu(instruction)) {
    state->by_valu &= read & VCC_SET ? ~VCC_SET : VCC_SET; /* the scalar unit waits for them */
    return;
  }
  if (read & state->by_valu)
    refuse_early_read(wave, name, first_sgpr(read & state->by_valu), read & VCC_SET ? "va_vcc" : "va_sdst");
  if (any_read) state->exposed |= (sgpr_set)3 << (source->first & ~1U);
  if (source->type.kind == LANE_MASK) state->exposed |= read;
}

static void write_sgprs(struct wave *wave, const struct instruction *instruction, const struct operand *result) {
  struct sgpr_hazards *state = &wave->hazards.sgprs;
  sgpr_set written = sgprs_of(result), late = written & state->exposed;
  if (written & VCC_SET) {
    state->by_salu &= ~VCC_SET;
    state->by_valu &= ~VCC_SET;
  }
  /* A call's return address is there by the time it has jumped. */
  if (instruction->unit == SALU && !is(instruction, LEAVES_FUNCTION)) state->by_salu |= late;
  if (is_valu(instruction)) state->by_valu |= late;
  if (!chip_has(wave->chip, SGPR_READ_HAZARD)) state->exposed &= ~written;
}

/* Once a vector instruction has read an SGPR, a new value of it may be read too early. On gfx11 that takes a read as a
 * lane mask in a wave of 64, and lasts for one write. On gfx12 any read of its pair will do, and it lasts. */
static void track_sgprs(struct wave *wave, const struct instruction *instruction) {
  struct sgpr_hazards *state = &wave->hazards.sgprs;
  bool any_read = chip_has(wave->chip, SGPR_READ_HAZARD);
  bool is_alu = is_valu(instruction) || instruction->unit == SALU;
  bool drains = any_read && (instruction->unit == SMEM || uses_resource(instruction));
  if (drains || awaits_alu(instruction, SA_SDST)) state->by_salu = 0;
  if (drains || awaits_alu(instruction, VA_SDST)) state->by_valu &= VCC_SET;
  if (drains || awaits_alu(instruction, VA_VCC)) state->by_valu &= ~VCC_SET;
  for (const struct instruction *part = instruction; is_alu && part; part = part->partner)
    for (unsigned i = 0; i < part->source_count; i++) read_sgprs(wave, part, &part->sources[i]);
  for (unsigned i = 0; i < instruction->result_count; i++) write_sgprs(wave, instruction, &instruction->results[i]);
  /* A run of ds_nop empties the cache of SGPRs. LLVM follows masks only within a function. */
  state->nops = instruction->unit == LDS && !instruction->opcode->execute ? state->nops + 1 : 0;
  if (any_read ? state->nops >= wave->chip->lanes / 8 : is(instruction, LEAVES_FUNCTION)) state->exposed = 0;
}

void track_forwarding(struct wave *wave, const struct instruction *instruction) {
  const struct chip *chip = wave->chip;
  bool is_wave64 = chip->lanes == 64;
  if (chip_has(chip, SGPR_READ_HAZARD) || (is_wave64 && chip_has(chip, MASK_WRITE_HAZARD)))
    track_sgprs(wave, instruction);
  if (!is_valu(instruction)) return;
  if (is_wave64 && chip_has(chip, PARTIAL_FORWARDING_HAZARD)) check_partial_forwarding(wave, instruction);
  if (!chip_has(chip, TRANSCENDENTAL_USE_HAZARD)) return;
  for (const struct instruction *part = instruction; part; part = part->partner)
    for (unsigned i = 0; i < part->source_count; i++) check_transcendental_use(wave, &part->sources[i]);
}
