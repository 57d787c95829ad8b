/* The loop that checks and runs each instruction. */
#include "wave.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void refuse(const struct wave *wave, const char *format, ...) {
  char reason[1024], who[80] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  const struct instruction *instruction = wave->current;
  if (!instruction) fail("kernel '%s': %s", wave->dispatch->kernel.name, reason);
  if (wave->dispatch->executed)
    snprintf(who, sizeof who, ", workgroup (%u, %u, %u), wave %u", wave->group->id[0], wave->group->id[1],
             wave->group->id[2], wave->index);
  fail("0x%" PRIx64 ": %s: %s (in %s%s)", instruction->address, instruction->text, reason, instruction->function, who);
}

const char *register_name(unsigned number) {
  static char names[REGISTER_COUNT][16] = {
      [VCC] = "vcc_lo",
      [VCC + 1] = "vcc_hi",
      [M0] = "m0",
      [EXEC] = "exec_lo",
      [EXEC + 1] = "exec_hi",
      [FLAT_SCRATCH] = "flat_scratch_lo",
      [FLAT_SCRATCH + 1] = "flat_scratch_hi",
      [SCC] = "scc",
  };
  char *name = names[number];
  if (*name) return name;
  if (number >= FIRST_AGPR)
    snprintf(name, sizeof *names, "a%u", number - FIRST_AGPR);
  else if (number >= FIRST_VGPR)
    snprintf(name, sizeof *names, "v%u", number - FIRST_VGPR);
  else if (number >= FIRST_TTMP)
    snprintf(name, sizeof *names, "ttmp%u", number - FIRST_TTMP);
  else
    snprintf(name, sizeof *names, "s%u", number);
  return name;
}

static void check_granted(const struct wave *wave, const struct operand *operands, unsigned count) {
  const struct dispatch *dispatch = wave->dispatch;
  for (const struct operand *operand = operands; operand < operands + count; operand++) {
    if (!operand->count || (operand->first >= SGPR_COUNT && operand->first < FIRST_VGPR)) continue;
    unsigned base = operand->first >= FIRST_AGPR ? FIRST_AGPR : operand->first >= FIRST_VGPR ? FIRST_VGPR : 0;
    unsigned granted = base == FIRST_AGPR ? dispatch->agprs : base ? dispatch->vgprs : dispatch->sgprs;
    if (operand->first + operand->count > base + granted)
      refuse(wave, "%s is beyond the %u registers that the descriptor grants",
             register_name(operand->first + operand->count - 1), granted);
  }
}

static void add_index(const struct wave *wave, struct operand *operand, uint32_t index) {
  uint64_t end = is_vector(operand) ? FIRST_AGPR : SGPR_COUNT;
  if ((uint64_t)operand->first + operand->count + index > end) refuse(wave, "register index %u is too large", index);
  operand->first += index;
}

/* Adds M0 to register numbers, for movrel and for s_set_gpr_idx_on. */
static const struct instruction *apply_indexing(const struct wave *wave, const struct instruction *instruction,
                                                struct instruction *copy) {
  bool by_mode = bit(wave->mode, MODE_INDEXING) && is_valu(instruction);
  if (!by_mode && !is(instruction, INDEXES_SOURCE | INDEXES_RESULT)) return instruction;
  uint32_t m0 = wave->scalars[M0];
  *copy = *instruction;
  if (is(copy, INDEXES_SOURCE)) add_index(wave, &copy->sources[0], m0);
  if (is(copy, INDEXES_RESULT)) add_index(wave, &copy->results[0], m0);
  for (unsigned i = 0; by_mode && i < 4; i++) {
    struct operand *operand = i < 3 ? &copy->sources[i] : &copy->results[0];
    if (bit(m0, 12 + i) && is_vector(operand)) add_index(wave, operand, m0 & 0xff);
  }
  return copy;
}

void check_instruction(struct wave *wave, const struct instruction *instruction) {
  for (const struct instruction *part = instruction; part; part = part->partner) {
    check_granted(wave, part->results, part->result_count);
    check_granted(wave, part->sources, part->source_count);
    track_waits(wave, part);
  }
  track_hazards(wave, instruction);
}

static void step(struct wave *wave, const struct instruction *instruction) {
  struct dispatch *dispatch = wave->dispatch;
  struct instruction indexed;
  wave->current = instruction;
  if (++dispatch->executed > dispatch->options->max_instructions)
    refuse(wave, "still running after %" PRIu64 " instructions", dispatch->options->max_instructions);
  if (instruction->problem) refuse(wave, "%s", instruction->problem);
  instruction = apply_indexing(wave, instruction, &indexed);
  check_instruction(wave, instruction);
  wave->scalars[VCCZ] = field(scalar_pair(wave, VCC), 0, wave->chip->lanes) == 0;
  wave->scalars[EXECZ] = active_lanes(wave) == 0;
  wave->pc += instruction->size;
  if (instruction->opcode->execute) instruction->opcode->execute(wave, instruction);
  if (dispatch->options->trace) trace(wave, instruction);
}

void wave_run(struct wave *wave, unsigned budget) {
  const struct listing *listing = wave->dispatch->listing;
  for (struct line *line = NULL; wave->state == RUNNING && budget; budget--, line++) {
    uint64_t address = wave->pc - wave->dispatch->object->load_address;
    line = listing_find(listing, address, line);
    if (!line) refuse(wave, "control reaches 0x%" PRIx64 ", where no instruction starts", address);
    step(wave, listing_instruction(listing, line));
    /* The store may be a release, so the other waves get their chance to overtake the load. */
    if (wave->scalar_loads.in_flight && is(wave->current, STORES)) return;
  }
}
