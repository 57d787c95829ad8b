/* Dependences that the hardware does not interlock, which hazards.def lists. Most need wait states between the two
 * instructions: any instruction is one, and s_nop N is N + 1. */
#include "access.h"

#include <inttypes.h>

/* How the second instruction of a hazard is tied to the first. */
enum link {
  FOLLOWS = 1 << 0, /* whatever its registers */
  SAME_HARDWARE_REGISTER = 1 << 1,
  READS_SGPR = 1 << 2,
  READS_HIDDEN_SGPR = 1 << 3, /* one that the text leaves out */
  SELECTS_LANE = 1 << 4,
  READS_ZERO_FLAG = 1 << 5, /* VCCZ or EXECZ, as a source */
  NEEDS_EXEC = 1 << 6,
  NEEDS_M0 = 1 << 7,
  READS_VGPR = 1 << 8,
  WRITES_VGPR = 1 << 9,
  READS_UNFORWARDED = 1 << 10,  /* other than as the addend of the same opcode */
  WRITES_UNFORWARDED = 1 << 11, /* with another opcode */
  READS_RESULT = 1 << 12,       /* other than as a matrix instruction's C */
  WRITES_RESULT = 1 << 13,      /* other than as a matrix instruction's D */
  ADDS_SAME = 1 << 14,          /* C is exactly the first's D */
  ADDS_PART = 1 << 15,          /* C overlaps it otherwise */
  READS_ACROSS_DGEMM = 1 << 16,
  OVERWRITES_SOURCE = 1 << 17, /* that the first goes on reading after it has issued */
};

typedef bool selector(const struct instruction *instruction);

#define SELECTOR(name, ...) \
  static bool name(UNUSED const struct instruction *it) { return __VA_ARGS__; }
#define NAMED(patterns) matches(patterns, it->name)

SELECTOR(is_any, true)
SELECTOR(is_salu, it->unit == SALU)
SELECTOR(is_memory, is_vmem(it) || it->unit == LDS)
SELECTOR(is_dpp, it->dpp)
SELECTOR(is_dot, is(it, DOT))
SELECTOR(is_permlane, is(it, PERMUTES))
SELECTOR(is_transcendental, is(it, TRANSCENDENTAL))
SELECTOR(is_other_valu, is_valu(it) && !is(it, TRANSCENDENTAL))
SELECTOR(is_plain_valu, is_valu(it) && !is(it, MATRIX | DOT))
SELECTOR(is_working_valu, is_valu(it) && !NAMED("v_nop"))
SELECTOR(is_valu_or_wait, is_valu(it) || NAMED("s_waitcnt s_waitcnt_*cnt s_wait_idle"))
SELECTOR(is_cmpx, is_valu(it) && is(it, WRITES_EXEC))
SELECTOR(is_div_fmas, NAMED("v_div_fmas_*"))
SELECTOR(is_double_fma, NAMED("v_fma_f64 v_fmac_f64"))
SELECTOR(moves_one_lane, is(it, ONE_LANE))
SELECTOR(shifts_result, is(it, SHIFTS_RESULT))
SELECTOR(sets_register, NAMED("s_setreg_*"))
SELECTOR(uses_hardware_register, NAMED("s_setreg_* s_getreg_*"))
SELECTOR(sets_denormal_mode, NAMED("s_denorm_mode"))
SELECTOR(reads_m0_early, is(it, FILLS_LDS) || NAMED("s_movrel* s_sendmsg* s_ttracedata ds_*_addtid_* ds_gws_*"))
SELECTOR(writes_half_of_vcc, it->results[0].count == 1 && it->results[0].first / 2 == VCC / 2)
SELECTOR(branches_on_vcc, NAMED("s_cbranch_vcc*"))
SELECTOR(is_float_atomic, is_vmem(it) && it->access.atomic && is_float_operation(it->access.atomic))
SELECTOR(is_not_nop, !NAMED("s_nop"))
SELECTOR(is_trap, NAMED("s_trap") && field(it->word, 0, 8) == TRAP_ABORT)
SELECTOR(is_halt, NAMED("s_sethalt"))
SELECTOR(goes_on, is(it, STORES) || NAMED("s_endpgm s_setpc_b64 s_swappc_b64 s_code_end"))
SELECTOR(is_wmma, it->matrix.pipeline == WMMA)
SELECTOR(is_mfma, is(it, MATRIX) && !is_wmma(it))
SELECTOR(is_not_mfma, !is_mfma(it))
SELECTOR(is_xdl, it->matrix.pipeline == XDL)
SELECTOR(is_sgemm, it->matrix.pipeline == SGEMM)
SELECTOR(is_dgemm, it->matrix.pipeline == DGEMM)
SELECTOR(is_gemm, is_sgemm(it) || is_dgemm(it))
SELECTOR(is_small_dgemm, is_dgemm(it) && it->matrix.size == 4)
SELECTOR(is_large_dgemm, is_dgemm(it) && it->matrix.size == 16)
SELECTOR(takes_two_passes, it->matrix.passes == 2)
SELECTOR(is_long_xdl, is_xdl(it) && !takes_two_passes(it))

/* More than 64 bits of data, unless it is a buffer's with its offset in an SGPR. */
static bool is_wide_store(const struct instruction *instruction) {
  if (!is_vmem(instruction) || !is(instruction, STORES) || instruction->access.addressing == BY_IMAGE) return false;
  if (instruction->access.addressing == BY_BUFFER && is_scalar(&instruction->sources[3])) return false;
  return instruction->sources[instruction->access.data].count > 2;
}

enum { PASSES = 1 << 8, FOREVER = 1 << 30, MOST_WAIT_STATES = 20 };

static const struct hazard {
  const char *name;
  enum feature feature;
  selector *first;
  unsigned links;
  selector *second;
  unsigned wait_states;
  selector *ended_by;
  const char *source;
} table[] = {
#define HAZARD(...) {__VA_ARGS__},
#include "hazards.def"
};

_Static_assert(LENGTH(table) <= MAX_HAZARDS, "an instruction's rows are the bits of one word");

void find_hazards(struct instruction *instruction, const struct chip *chip) {
  struct hazard_rows *rows = &instruction->hazards;
  for (unsigned i = 0; i < LENGTH(table); i++) {
    const struct hazard *row = &table[i];
    if (!chip_has(chip, row->feature)) continue;
    uint64_t mask = UINT64_C(1) << i;
    if (row->second(instruction)) rows->as_second |= mask;
    if (row->ended_by && row->ended_by(instruction)) rows->ended |= mask;
    if (!row->first(instruction)) continue;
    if (row->links & (FOLLOWS | SAME_HARDWARE_REGISTER))
      rows->as_leader |= mask;
    else
      rows->as_first |= mask;
    rows->lasting |= row->wait_states == FOREVER;
  }
}

static void require(const struct wave *wave, unsigned row_number, const struct event *first, const char *subject) {
  const struct hazard *row = &table[row_number];
  uint64_t passed = wave->hazards.now.wait_states - first->after.wait_states;
  unsigned needed = row->wait_states;
  if (needed != FOREVER && needed > MOST_WAIT_STATES) needed += first->instruction->matrix.passes - PASSES;
  if (passed >= needed || first->after.wait_states < wave->hazards.ended[row_number]) return;
  if (needed == FOREVER)
    refuse(wave, "hazard %s on %s: no wait states separate it from 0x%" PRIx64 " (%s) [%s]", row->name, subject,
           first->instruction->address, first->instruction->text, row->source);
  refuse(wave, "hazard %s on %s: it needs %u wait states after 0x%" PRIx64 " (%s), and has %" PRIu64 " [%s]", row->name,
         subject, needed, first->instruction->address, first->instruction->text, passed, row->source);
}

static unsigned read_links(const struct wave *wave, const struct instruction *first, const struct instruction *second,
                           const struct operand *source) {
  bool is_addend = source == &second->sources[2];
  if (is_scalar(source))
    return READS_SGPR | (source->implicit ? READS_HIDDEN_SGPR : 0) | (source == &second->sources[1] ? SELECTS_LANE : 0);
  unsigned links = READS_VGPR;
  if (!is_addend || strcmp(first->name, second->name) != 0) links |= READS_UNFORWARDED;
  if (wave->hazards.previous && is_dgemm(wave->hazards.previous)) links |= READS_ACROSS_DGEMM;
  if (!is_addend || !is(second, MATRIX)) return links | READS_RESULT;
  bool same = source->first == first->results[0].first && source->count == first->results[0].count;
  return links | (same ? ADDS_SAME : ADDS_PART);
}

static unsigned write_links(const struct instruction *first, const struct instruction *second) {
  unsigned links = WRITES_VGPR;
  if (strcmp(first->name, second->name) != 0) links |= WRITES_UNFORWARDED;
  return is(second, MATRIX) ? links : links | WRITES_RESULT;
}

/* The rows that may still hold between an event and the instruction. */
static uint64_t open_rows(const struct wave *wave, const struct event *first, const struct instruction *second) {
  if (!first->instruction) return 0;
  const struct hazard_rows *rows = &first->instruction->hazards;
  bool is_recent = wave->hazards.now.wait_states - first->after.wait_states < MOST_WAIT_STATES;
  return is_recent || rows->lasting ? rows->as_first & second->hazards.as_second : 0;
}

static void check_rows(const struct wave *wave, uint64_t rows, unsigned links, const struct event *first,
                       unsigned number) {
  for_each_lane (row, rows)
    if (table[row].links & links) require(wave, row, first, register_name(number));
}

static void check_register(const struct wave *wave, const struct instruction *second, unsigned number, unsigned links) {
  const struct event *write = &wave->hazards.writes[number];
  check_rows(wave, open_rows(wave, write, second), links, write, number);
}

static void check_source(const struct wave *wave, const struct instruction *second, const struct operand *source) {
  if (source->count && (source->first == VCCZ || source->first == EXECZ))
    check_register(wave, second, source->first == VCCZ ? VCC : EXEC, READS_ZERO_FLAG);
  for (unsigned number = source->first; number < source->first + source->count; number++) {
    const struct event *write = &wave->hazards.writes[number];
    uint64_t rows = open_rows(wave, write, second);
    if (rows) check_rows(wave, rows, read_links(wave, write->instruction, second, source), write, number);
  }
}

static void check_result(const struct wave *wave, const struct instruction *second, const struct operand *result) {
  for (unsigned number = result->first; is_vector(result) && number < result->first + result->count; number++) {
    const struct event *write = &wave->hazards.writes[number], *read = &wave->hazards.slow_reads[number];
    uint64_t rows = open_rows(wave, write, second);
    if (rows) check_rows(wave, rows, write_links(write->instruction, second), write, number);
    check_rows(wave, open_rows(wave, read, second), OVERWRITES_SOURCE, read, number);
  }
}

static void check(const struct wave *wave, const struct instruction *instruction) {
  for (unsigned i = 0; i < instruction->source_count; i++) check_source(wave, instruction, &instruction->sources[i]);
  for (unsigned i = 0; i < instruction->result_count; i++) check_result(wave, instruction, &instruction->results[i]);
  check_register(wave, instruction, EXEC, NEEDS_EXEC);
  check_register(wave, instruction, M0, NEEDS_M0);
  for_each_lane (row, instruction->hazards.as_second & wave->hazards.led) {
    const struct event *first = &wave->hazards.leaders[row];
    if (table[row].links & FOLLOWS || field(first->instruction->word ^ instruction->word, 0, 6) == 0)
      require(wave, row, first, "the order");
  }
}

static void advance(struct moment *now, const struct instruction *instruction) {
  now->wait_states += is(instruction, IDLES) ? field(instruction->word, 0, 4) + 1 : 1;
  now->valu += is_valu(instruction);
  now->transcendentals += is(instruction, TRANSCENDENTAL);
  now->drains += is_memory(instruction) || awaits_alu(instruction, VA_VDST);
  for (unsigned i = 0; is_salu(instruction) && i < instruction->result_count; i++)
    now->exec_writes += instruction->results[i].first / 2 == EXEC / 2;
}

static void mark(struct event *events, const struct operand *operand, const struct event *event) {
  for (unsigned i = 0; i < operand->count; i++) events[operand->first + i] = *event;
}

static void record(struct hazards *hazards, const struct instruction *instruction) {
  advance(&hazards->now, instruction);
  struct event event = {instruction->original, hazards->now};
  for (const struct instruction *part = instruction; part; part = part->partner)
    for (unsigned i = 0; i < part->result_count; i++) mark(hazards->writes, &part->results[i], &event);
  if (is_xdl(instruction)) mark(hazards->slow_reads, &instruction->sources[2], &event);
  if (is_wide_store(instruction)) mark(hazards->slow_reads, &instruction->sources[instruction->access.data], &event);
  for_each_lane (row, instruction->hazards.ended) hazards->ended[row] = hazards->now.wait_states;
  for_each_lane (row, instruction->hazards.as_leader) hazards->leaders[row] = event;
  hazards->led |= instruction->hazards.as_leader;
  hazards->previous = instruction->original;
}

void track_hazards(struct wave *wave, const struct instruction *instruction) {
  if (instruction->hazards.as_second) check(wave, instruction);
  track_forwarding(wave, instruction);
  track_errata(wave, instruction);
  record(&wave->hazards, instruction);
}
