/* Rules that depend on how the code is run: with XNACK, with which registers, and in which float mode. */
#include "wave.h"

#include <inttypes.h>

static void check_clause(const struct wave *wave, const struct instruction *last) {
  const struct hazards *hazards = &wave->hazards;
  for (unsigned i = 0; i < hazards->clause_length; i++) {
    const struct instruction *writer = hazards->clause[i];
    if (is(last, STORES) && writer != last && writer->result_count)
      refuse(wave, "hazard xnack-store: XNACK may repeat this clause, and 0x%" PRIx64 " (%s) would then see this store",
             writer->address, writer->text);
    for (unsigned j = 0; j < hazards->clause_length; j++) {
      const struct instruction *reader = hazards->clause[j];
      if (clobbers_source(writer, reader, reader->source_count))
        refuse(wave,
               "hazard xnack-clause: XNACK may repeat this clause, in which 0x%" PRIx64
               " overwrites a source of 0x%" PRIx64,
               writer->address, reader->address);
    }
  }
}

/* With XNACK, a page fault repeats a whole run of memory instructions (CDNA ISA guides, Scalar Memory Operations). */
static void track_clause(struct wave *wave, const struct instruction *instruction) {
  struct hazards *hazards = &wave->hazards;
  bool is_memory = is_vmem(instruction) || instruction->unit == SMEM;
  if (!is_memory || (hazards->clause_length && is_vmem(hazards->clause[0]) != is_vmem(instruction)))
    hazards->clause_length = 0;
  if (!is_memory) return;
  bool loads = false;
  for (unsigned i = 0; i < hazards->clause_length; i++) loads |= hazards->clause[i]->result_count > 0;
  if (hazards->clause_length == LENGTH(hazards->clause))
    memmove(hazards->clause, hazards->clause + 1, --hazards->clause_length * sizeof(const struct instruction *));
  hazards->clause[hazards->clause_length++] = instruction->original;
  if (loads) check_clause(wave, instruction->original);
}

/* LLVM's GCNHazardRecognizer: the amount is misread if the register after it is not the wave's. */
static void check_shift(const struct wave *wave, const struct instruction *instruction) {
  const struct operand *amount = &instruction->sources[0];
  if (is_vector(amount) && amount->first + 1 == FIRST_VGPR + wave->dispatch->vgprs + wave->dispatch->agprs)
    refuse(wave, "erratum shift64: the amount is in the last VGPR that the descriptor grants");
}

/* The residuals of a scaled division are denormal for some operands, so its steps must not flush them. */
static void check_division(const struct wave *wave, const struct instruction *instruction) {
  for (unsigned i = 0; i < instruction->source_count; i++) {
    const struct operand *source = &instruction->sources[i];
    const struct instruction *writer = is_vector(source) ? wave->hazards.writes[source->first].instruction : NULL;
    if (writer && strcmp(writer->name, "v_div_scale_f32") == 0)
      refuse(wave, "division-denormals: this step of the division at 0x%" PRIx64 " runs while MODE flushes denormals",
             writer->address);
  }
}

void track_errata(struct wave *wave, const struct instruction *instruction) {
  if (wave->dispatch->object->replays) track_clause(wave, instruction);
  if (is(instruction, SHIFTS_PAIR) && chip_has(wave->chip, SHIFT64_ERRATUM)) check_shift(wave, instruction);
  if (is(instruction, FUSED) && float_mode(wave, MODE_DENORMALS, 32) != KEEP_DENORMALS)
    check_division(wave, instruction);
}
