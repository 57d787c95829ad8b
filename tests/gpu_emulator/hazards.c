/* Dependences that the hardware does not interlock. gfx90a and gfx942 need wait states between the two instructions:
 * any instruction is one, and s_nop N is N + 1. gfx1100 has few such, and counts vector instructions. */
#include "wave.h"

#include <inttypes.h>

enum { LONGEST_HAZARD = 19 };

/* `user` reads or writes `operand`, part of which `writer` was the last to write. */
struct dependence {
  const struct chip *chip;
  const struct instruction *writer, *user;
  const struct operand *operand;
};

static enum unit unit_of(const struct instruction *instruction) { return instruction->opcode->unit; }
static bool is_valu(const struct instruction *instruction) { return unit_of(instruction) == VALU; }
static bool is_vmem(const struct instruction *instruction) {
  return unit_of(instruction) == VMEM || unit_of(instruction) == FLAT;
}

static bool writes_part(const struct instruction *instruction) {
  return (instruction->results[0].half == HIGH_HALF && !is(instruction, MIXED)) ||
         (has(instruction, MOD_DST_SEL) && instruction->modifiers[MOD_DST_SEL] != DWORD);
}

static unsigned scalar_read_latency(const struct dependence *use) {
  const struct instruction *user = use->user;
  if (unit_of(use->writer) == SALU)
    return unit_of(user) == SALU && is(user, INDEXES_SOURCE | INDEXES_RESULT) && use->operand->implicit;
  if (!is_valu(use->writer)) return 0;
  if (is_vmem(user)) return 5;
  if (is(user, ONE_LANE) && use->operand == &user->sources[1]) return 4;
  if (is(user, DIVIDE_FMAS) && use->operand->implicit) return 4;
  return use->chip->generation == GFX942 && is_valu(user) ? 2 : 0;
}

static unsigned vector_read_latency(const struct dependence *use) {
  const struct instruction *writer = use->writer, *user = use->user;
  if (!is_valu(writer)) return 0;
  if (is(writer, MATRIX)) return matrix_latency(use->chip, writer, user, use->operand);
  if (is(writer, DOT)) return strcmp(writer->name, user->name) == 0 && use->operand == &user->sources[2] ? 0 : 3;
  if (user->dpp || is(user, MATRIX)) return 2;
  if (use->chip->generation != GFX942 || !is_valu(user)) return 0;
  return is(user, ONE_LANE) || writes_part(writer) || (is(writer, TRANSCENDENTAL) && !is(user, TRANSCENDENTAL));
}

static unsigned read_latency(const struct dependence *use) {
  return is_vector(use->operand) ? vector_read_latency(use) : scalar_read_latency(use);
}

static unsigned write_latency(const struct dependence *use) {
  const struct instruction *writer = use->writer, *user = use->user;
  if (!is_vector(use->operand) || is(user, MATRIX)) return 0;
  if (is(writer, MATRIX)) return matrix_latency(use->chip, writer, user, use->operand);
  if (is(writer, DOT)) return strcmp(writer->name, user->name) == 0 ? 0 : 3;
  bool merges = user->modifiers[MOD_DST_UNUSED] == UNUSED_PRESERVE;
  return merges && use->chip->generation == GFX942 && is_valu(writer) && writes_part(writer);
}

static unsigned exec_latency(const struct chip *chip, const struct instruction *user) {
  if (user->dpp) return 5;
  return is(user, MATRIX) || (chip->generation == GFX942 && is(user, ONE_LANE)) ? 4 : 0;
}

/* The source that an instruction goes on reading after it has issued, if any. */
static const struct operand *slow_source(const struct chip *chip, const struct instruction *instruction) {
  if (is(instruction, MATRIX)) {
    bool slow = chip->generation == GFX942 ? instruction->matrix.extended : instruction->results[0].type.bits != 64;
    return slow ? &instruction->sources[2] : NULL;
  }
  if (!is_vmem(instruction) || !is(instruction, STORES)) return NULL;
  if (instruction->access.addressing == BY_BUFFER && is_scalar(&instruction->sources[3])) return NULL;
  const struct operand *data = &instruction->sources[instruction->access.data];
  return data->count > 2 ? data : NULL;
}

static unsigned overwrite_latency(const struct chip *chip, const struct instruction *reader,
                                  const struct instruction *user) {
  if (is(reader, MATRIX)) return is(user, MATRIX) ? 0 : reader->matrix.passes - 1;
  return !is_valu(user) ? 0 : chip->generation == GFX942 ? 2 : 1;
}

static bool is_recent(const struct wave *wave, const struct event *event) {
  return event->instruction && wave->hazards.now.wait_states - event->after.wait_states < LONGEST_HAZARD;
}

static void require(const struct wave *wave, const struct event *event, unsigned needed, const char *subject) {
  uint64_t passed = wave->hazards.now.wait_states - event->after.wait_states;
  if (passed < needed)
    refuse(wave, "hazard on %s: it needs %u wait states after 0x%" PRIx64 " (%s), and has %" PRIu64, subject, needed,
           event->instruction->address, event->instruction->text, passed);
}

static void check_operand(const struct wave *wave, const struct instruction *user, const struct operand *operand,
                          bool written) {
  for (unsigned number = operand->first; number < operand->first + operand->count; number++) {
    const struct event *write = &wave->hazards.writes[number], *read = &wave->hazards.slow_reads[number];
    if (is_recent(wave, write)) {
      struct dependence use = {wave->chip, write->instruction, user, operand};
      unsigned needed = written ? write_latency(&use) : read_latency(&use);
      if (needed) require(wave, write, needed, register_name(number).text);
    }
    if (written && is_recent(wave, read))
      require(wave, read, overwrite_latency(wave->chip, read->instruction, user), register_name(number).text);
  }
}

/* With XNACK, a page fault repeats a whole run of memory instructions, so none may overwrite what one of them reads. */
static void track_clause(struct wave *wave, const struct instruction *instruction) {
  struct hazards *hazards = &wave->hazards;
  bool is_memory = is_vmem(instruction) || unit_of(instruction) == SMEM;
  if (!is_memory || (hazards->clause_length && is_vmem(hazards->clause[0]) != is_vmem(instruction)))
    hazards->clause_length = 0;
  if (!is_memory) return;
  bool loads = false;
  for (unsigned i = 0; i < hazards->clause_length; i++) loads |= hazards->clause[i]->result_count > 0;
  if (hazards->clause_length == LENGTH(hazards->clause))
    memmove(hazards->clause, hazards->clause + 1, --hazards->clause_length * sizeof(const struct instruction *));
  hazards->clause[hazards->clause_length++] = instruction->original;
  for (unsigned i = 0; loads && i < hazards->clause_length; i++) {
    for (unsigned j = 0; j < hazards->clause_length; j++) {
      const struct instruction *writer = hazards->clause[i], *reader = hazards->clause[j];
      if (clobbers_source(writer, reader, reader->source_count))
        refuse(wave, "hazard: XNACK may repeat this clause, in which 0x%" PRIx64 " overwrites a source of 0x%" PRIx64,
               writer->address, reader->address);
    }
  }
}

static void check_gfx9(struct wave *wave, const struct instruction *instruction) {
  const struct event *exec = &wave->hazards.writes[EXEC], *setreg = &wave->hazards.setreg;
  for (unsigned i = 0; i < instruction->source_count; i++)
    check_operand(wave, instruction, &instruction->sources[i], false);
  for (unsigned i = 0; i < instruction->result_count; i++)
    check_operand(wave, instruction, &instruction->results[i], true);
  if (is_recent(wave, exec) && is_valu(exec->instruction))
    require(wave, exec, exec_latency(wave->chip, instruction), "exec");
  if (is(instruction, HARDWARE_REGISTER) && is_recent(wave, setreg) &&
      field(setreg->instruction->word ^ instruction->word, 0, 6) == 0)
    require(wave, setreg, 2, "a hardware register");
  if (wave->dispatch->object->replays) track_clause(wave, instruction);
}

static void check_transcendental_use(const struct wave *wave, const struct operand *source) {
  const struct moment *now = &wave->hazards.now;
  for (unsigned number = source->first; number < source->first + source->count; number++) {
    const struct event *write = &wave->hazards.writes[number];
    if (!write->instruction || !is(write->instruction, TRANSCENDENTAL)) continue;
    enum half written = write->instruction->results[0].half;
    if (written && source->half && written != source->half) continue;
    if (now->drains == write->after.drains && now->valu - write->after.valu <= 5 &&
        now->transcendentals - write->after.transcendentals <= 1)
      refuse(wave, "hazard on %s: it needs s_waitcnt_depctr 0xfff after 0x%" PRIx64 " (%s)", register_name(number).text,
             write->instruction->address, write->instruction->text);
  }
}

static void check_gfx11(const struct wave *wave, const struct instruction *instruction) {
  if (!is_valu(instruction)) return;
  for (const struct instruction *part = instruction; part; part = part->partner)
    for (unsigned i = 0; i < part->source_count; i++) check_transcendental_use(wave, &part->sources[i]);
  const struct event *last = &wave->hazards.last_valu;
  const struct instruction *previous = last->instruction;
  if (!previous) return;
  bool after_cmpx = is(instruction, PERMUTES) && is(previous, WRITES_EXEC);
  bool after_wmma = is(instruction, MATRIX) && is(previous, MATRIX) && last->after.valu == wave->hazards.now.valu &&
                    clobbers_source(previous, instruction, 2);
  if (after_cmpx || after_wmma)
    refuse(wave, "hazard: it needs another vector instruction after 0x%" PRIx64 " (%s)", previous->address,
           previous->text);
}

static void advance(struct moment *now, const struct instruction *instruction) {
  bool pacing = is(instruction, PACING);
  now->wait_states += pacing && strcmp(instruction->name, "s_nop") == 0 ? field(instruction->word, 0, 4) + 1 : 1;
  now->valu += is_valu(instruction);
  now->transcendentals += is(instruction, TRANSCENDENTAL);
  /* These wait for all vector results. */
  now->drains += is_vmem(instruction) || unit_of(instruction) == LDS ||
                 (pacing && strcmp(instruction->name, "s_waitcnt_depctr") == 0 && field(instruction->word, 12, 4) == 0);
}

static void mark(struct event *events, const struct operand *operand, struct event event) {
  for (unsigned i = 0; operand && i < operand->count; i++) events[operand->first + i] = event;
}

void track_hazards(struct wave *wave, const struct instruction *instruction) {
  struct hazards *hazards = &wave->hazards;
  if (wave->chip->generation == GFX11)
    check_gfx11(wave, instruction);
  else
    check_gfx9(wave, instruction);
  advance(&hazards->now, instruction);
  struct event event = {instruction->original, hazards->now};
  for (const struct instruction *part = instruction; part; part = part->partner)
    for (unsigned i = 0; i < part->result_count; i++) mark(hazards->writes, &part->results[i], event);
  mark(hazards->slow_reads, slow_source(wave->chip, instruction), event);
  if (is(instruction, HARDWARE_REGISTER) && !instruction->result_count) hazards->setreg = event;
  if (is_valu(instruction) && !is(instruction, NO_WORK)) hazards->last_valu = event;
}
