/* The loop that checks and runs each instruction. */
#include "wave.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void refuse(const struct wave *wave, const char *format, ...) {
  char reason[1024], who[80] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  const struct instruction *instruction = wave->current;
  if (!instruction) fail("kernel '%s': %s", wave->dispatch->kernel.name, reason);
  if (wave->dispatch->executed)
    snprintf(who, sizeof who, ", workgroup (%u, %u, %u), wave %u", wave->workgroup[0], wave->workgroup[1],
             wave->workgroup[2], wave->index);
  fail("0x%" PRIx64 ": %s: %s (in %s%s)", instruction->address, instruction->text, reason, instruction->function, who);
}

struct register_name register_name(unsigned number) {
  static const char *const special[FIRST_VGPR] = {
      [VCC] = "vcc_lo",   [VCC + 1] = "vcc_hi",   [FLAT_SCRATCH] = "flat_scratch_lo",     [M0] = "m0",
      [EXEC] = "exec_lo", [EXEC + 1] = "exec_hi", [FLAT_SCRATCH + 1] = "flat_scratch_hi",
  };
  struct register_name name;
  if (number >= FIRST_AGPR)
    snprintf(name.text, sizeof name.text, "a%u", number - FIRST_AGPR);
  else if (number >= FIRST_VGPR)
    snprintf(name.text, sizeof name.text, "v%u", number - FIRST_VGPR);
  else if (special[number])
    snprintf(name.text, sizeof name.text, "%s", special[number]);
  else
    snprintf(name.text, sizeof name.text, "s%u", number);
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
             register_name(operand->first + operand->count - 1).text, granted);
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
  bool by_mode = bit(wave->mode, MODE_INDEXING) && instruction->opcode->unit == VALU;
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

static void trace_register(struct wave *wave, const struct operand *operand, unsigned index) {
  fprintf(stderr, "  %s=", register_name(operand->first + index).text);
  const char *separator = "";
  for_each_lane (lane, is_vector(operand) ? active_lanes(wave) : 1) {
    fprintf(stderr, "%s%x", separator, *word_of(wave, operand, index, lane));
    separator = ",";
  }
}

static void trace(struct wave *wave, const struct instruction *instruction) {
  fprintf(stderr, "%u.%u 0x%" PRIx64 ": %-56s exec=%" PRIx64 " scc=%d", wave->workgroup[0], wave->index,
          instruction->address, instruction->text, active_lanes(wave), wave->scc);
  for (const struct instruction *part = instruction; part; part = part->partner)
    for (unsigned i = 0; i < part->result_count; i++)
      for (unsigned j = 0; j < part->results[i].count; j++) trace_register(wave, &part->results[i], j);
  fputc('\n', stderr);
}

static void step(struct wave *wave, const struct instruction *instruction) {
  struct dispatch *dispatch = wave->dispatch;
  struct instruction indexed;
  wave->current = instruction;
  if (++dispatch->executed > dispatch->options->max_instructions)
    refuse(wave, "still running after %" PRIu64 " instructions", dispatch->options->max_instructions);
  if (instruction->problem) refuse(wave, "%s", instruction->problem);
  instruction = apply_indexing(wave, instruction, &indexed);
  for (const struct instruction *part = instruction; part; part = part->partner) {
    check_granted(wave, part->results, part->result_count);
    check_granted(wave, part->sources, part->source_count);
    track_waits(wave, part);
  }
  track_hazards(wave, instruction);
  wave->pc += instruction->size;
  if (instruction->opcode->execute) instruction->opcode->execute(wave, instruction);
  if (dispatch->options->trace) trace(wave, instruction);
}

void wave_run(struct wave *wave, unsigned budget) {
  const struct listing *listing = wave->dispatch->listing;
  for (struct line *line = NULL; wave->state == RUNNING && budget; budget--, line++) {
    line = listing_find(listing, wave->pc - LOAD_ADDRESS, line);
    if (!line) refuse(wave, "control reaches 0x%" PRIx64 ", where no instruction starts", wave->pc - LOAD_ADDRESS);
    step(wave, listing_instruction(listing, line));
  }
}

size_t check_listing(const struct code_object *object, const struct listing *listing) {
  struct dispatch *dispatch = allocate(sizeof *dispatch, 0);
  struct wave *wave = allocate(sizeof *wave, 0);
  dispatch->object = object;
  wave->dispatch = dispatch;
  wave->chip = object->chip;
  size_t problems = 0;
  for (struct line *line = listing->lines; line < listing->lines + listing->count; line++) {
    const struct instruction *instruction = wave->current = listing_instruction(listing, line);
    if (!instruction->word) continue; /* the linker's padding */
    if (instruction->problem) {
      fprintf(stderr, "0x%" PRIx64 ": %s: %s (in %s)\n", line->address, line->text, instruction->problem,
              line->function);
      problems++;
    } else {
      for (const struct instruction *part = instruction; part; part = part->partner) track_waits(wave, part);
      track_hazards(wave, instruction);
    }
    if (instruction->problem || is(instruction, ENDS_PATH) || line[1].function != line->function) {
      memset(&wave->waits, 0, sizeof wave->waits);
      memset(&wave->hazards, 0, sizeof wave->hazards);
    }
  }
  free(wave);
  free(dispatch);
  return problems;
}
