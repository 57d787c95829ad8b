/* From RDNA 3 on, an instruction whose source is not ready stalls its ALU for all waves. After s_delay_alu only its own
 * wave waits (RDNA 3 ISA guide, "ALU Instruction Software Scheduling"). Results are right without it, so this follows
 * the order of the items and not their branches. */
#include "targets/amdgpu/pipeline/pipeline.h"
#include "targets/amdgpu/pipeline/walk.h"

enum unit { UNIT_VECTOR, UNIT_TRANSCENDENTAL, UNIT_SCALAR, UNIT_COUNT };

/* A delay is named by `first` plus how many instructions of the unit back it is; for the scalar unit, plus cycles. The
 * latencies are those of LLVM 22's GFX11SpeedModel. */
static const struct unit_row {
  uint8_t first, most, latency, double_latency;
} unit_rows[UNIT_COUNT] = {{0, 4, 5, 38}, {4, 3, 10, 40}, {8, 3, 2, 2}};

enum { SKIP_SHIFT = 4, LONGEST_SKIP = 5, SECOND_DELAY_SHIFT = 7, LONGEST_LATENCY = 40 };

/* The last write of a register. From the top: the cycle in which it is ready, the low bits of its number among the
 * instructions of its unit, and the unit. So the largest is the last to be ready. */
typedef uint64_t last_write;
enum { READY_SHIFT = 32, NUMBER_SHIFT = 8 };

struct delays {
  struct amdgpu_stream *stream;
  last_write *writes;
  uint32_t now;
  uint16_t issued[UNIT_COUNT];

  /* Whether the last s_delay_alu has room for another delay, and the instructions since. */
  bool has_room;
  uint32_t skipped;
};

static inline enum unit unit_of(const struct amdgpu_row *row) {
  if (!is_vector_alu(row)) return UNIT_SCALAR;
  return row->info.properties & AMDGPU_IS_TRANSCENDENTAL ? UNIT_TRANSCENDENTAL : UNIT_VECTOR;
}

/* A tuple goes by its first and its middle unit, which are all of a pair. */
static inline last_write latest_source(const struct delays *delays, const struct item *item) {
  last_write latest = 0;
  for (unsigned place = ITEM_A; place <= ITEM_C; place++) {
    const last_write *writes = &delays->writes[item->regs[place]];
    latest = max_u64(latest, max_u64(writes[0], writes[item->units[place] / 2]));
  }
  return latest;
}

static void put_delay(struct delays *delays, uint32_t position, unsigned delay) {
  struct amdgpu_stream *stream = delays->stream;
  bool joins_last = delays->has_room && delays->skipped <= LONGEST_SKIP;
  if (joins_last)
    array_last(&stream->insertions).item.extra |= delays->skipped << SKIP_SHIFT | delay << SECOND_DELAY_SHIFT;
  else
    amdgpu_insert(stream, position, AMDGPU_S_DELAY_ALU)->extra = delay;
  delays->has_room = !joins_last;
  delays->skipped = 0;
}

/* A scalar instruction waits for the vector unit's SGPRs by itself. */
static void wait_for_write(struct delays *delays, uint32_t position, enum unit reader, last_write write) {
  uint32_t ready = (uint32_t)(write >> READY_SHIFT);
  enum unit unit = (uint8_t)write;
  unsigned instructions_back = (uint16_t)(delays->issued[unit] - (write >> NUMBER_SHIFT)) + 1U;
  unsigned distance = unit == UNIT_SCALAR ? ready - delays->now : instructions_back;
  if (distance > unit_rows[unit].most) return;
  if (reader != UNIT_SCALAR || unit == UNIT_SCALAR) put_delay(delays, position, unit_rows[unit].first + distance);
  delays->now = ready;
}

static inline void note_results(struct delays *delays, const struct item *item, last_write write) {
  last_write *writes = &delays->writes[item->regs[ITEM_RESULT]];
  if (item->units[ITEM_RESULT]) writes[0] = writes[item->units[ITEM_RESULT] / 2] = write;
  if (item->units[ITEM_CARRY]) delays->writes[item->regs[ITEM_CARRY]] = write;
}

/* Of one instruction, which may be a dual pair. */
static inline void visit_arithmetic(struct delays *delays, uint32_t position, const struct item *item,
                                    const struct amdgpu_row *row) {
  enum unit unit = unit_of(row);
  bool is_dual = item->flags & ITEM_IS_DUAL, is_double = row->sources[0] == AMDGPU_F64;
  last_write source = latest_source(delays, item);
  if (is_dual) source = max_u64(source, latest_source(delays, item + 1));
  /* Tools recognize the sum after s_getpc_b64, so that stays whole. */
  if (source >> READY_SHIFT > delays->now && !(item->flags & ITEM_IN_ASM) && !item->relocation)
    wait_for_write(delays, position, unit, source);
  uint32_t ready = delays->now + (is_double ? unit_rows[unit].double_latency : unit_rows[unit].latency);
  last_write write = (last_write)ready << READY_SHIFT | (last_write)++delays->issued[unit] << NUMBER_SHIFT | unit;
  note_results(delays, item, write);
  if (is_dual) note_results(delays, item + 1, write);
}

/* The registers up to the last word of the set that has any. */
static unsigned register_limit(const struct register_set *written) {
  unsigned words = COUNT_OF(written->words);
  while (words > AMDGPU_VGPR(0) / 64 + 1 && !written->words[words - 1]) words--;
  return 64 * words;
}

void amdgpu_insert_delays(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  if (!amdgpu_has(stream->chip, AMDGPU_S_DELAY_ALU)) return;
  struct delays delays = {.stream = stream,
                          .writes = arena_new(code->arena->scratch, last_write, register_limit(&code->written))};
  for (uint32_t position = 0; position < stream->items.count; position++) {
    const struct item *item = &stream->items.items[position];
    const struct amdgpu_row *row = amdgpu_row(item->opcode);
    bool drains = item->opcode == AMDGPU_S_WAITCNT_DEPCTR && !(item->extra & DEPENDENCE_VALU_VGPR);
    if (row->encoding == ENCODING_PSEUDO || item->flags & (ITEM_BRANCHES | ITEM_CALLS)) {
      delays.has_room = false;
      if (row->encoding == ENCODING_PSEUDO) continue;
    } else if (row->encoding >= ENCODING_DS || drains) {
      /* It issues only when all vector results are there. */
      delays.now += LONGEST_LATENCY;
    } else if (row->encoding <= ENCODING_VOP3P) {
      visit_arithmetic(&delays, position, item, row);
      if (item->flags & ITEM_IS_DUAL) position++;
    }
    delays.now++;
    delays.skipped++;
  }
  amdgpu_commit_insertions(stream);
}
