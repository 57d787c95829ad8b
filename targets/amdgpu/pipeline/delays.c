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

enum { SKIP_SHIFT = 4, LONGEST_SKIP = 5, SECOND_DELAY_SHIFT = 7 };

/* The last write of a register. */
struct write {
  uint32_t ready;       /* in cycles */
  uint32_t number : 30; /* among the instructions of its unit */
  uint32_t unit : 2;
};

struct delays {
  struct amdgpu_stream *stream;
  struct write *writes;
  uint32_t now;
  uint32_t issued[UNIT_COUNT], finished[UNIT_COUNT];

  /* Whether the last s_delay_alu has room for another delay, and the instructions since. */
  bool has_room;
  uint32_t skipped;
};

static inline enum unit unit_of(const struct amdgpu_row *row) {
  if (!is_vector_alu(row)) return UNIT_SCALAR;
  return row->info.properties & AMDGPU_IS_TRANSCENDENTAL ? UNIT_TRANSCENDENTAL : UNIT_VECTOR;
}

/* Notes in `latest`, by unit, the last unfinished write that it reads. The halves of a pair are written together. */
static inline bool find_unfinished(const struct delays *delays, const struct item *item, struct write *latest) {
  bool is_found = false;
  for (unsigned place = ITEM_A; place <= ITEM_C; place++) {
    if (!item->units[place]) continue;
    const struct write *low = &delays->writes[item->regs[place]], *high = low + item->units[place] - 1;
    struct write write = high->ready > low->ready ? *high : *low;
    if (write.ready <= delays->now || write.number <= delays->finished[write.unit]) continue;
    if (write.number > latest[write.unit].number) latest[write.unit] = write;
    is_found = true;
  }
  return is_found;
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

/* A scalar instruction waits for the vector unit's SGPRs by itself. An instruction takes at most two delays. */
static void put_delays(struct delays *delays, uint32_t position, enum unit reader, const struct write *latest) {
  unsigned names[UNIT_COUNT], count = 0;
  for (unsigned unit = reader == UNIT_SCALAR ? UNIT_SCALAR : 0; unit < UNIT_COUNT; unit++) {
    const struct write *write = &latest[unit];
    if (write->ready <= delays->now) continue;
    unsigned distance = unit == UNIT_SCALAR ? write->ready - delays->now : delays->issued[unit] - write->number + 1;
    if (distance > unit_rows[unit].most) continue;
    names[count++] = unit_rows[unit].first + distance;
    delays->finished[unit] = write->number;
    delays->now = write->ready;
  }
  if (count > 1) delays->has_room = false;
  for (unsigned i = 0; i < min_u32(count, 2); i++) put_delay(delays, position, names[i]);
}

static inline void note_writes(struct delays *delays, const struct item *item, enum unit unit) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  bool is_double = row->result == AMDGPU_F64 || row->sources[0] == AMDGPU_F64;
  unsigned latency = is_double ? unit_rows[unit].double_latency : unit_rows[unit].latency;
  struct write write = {delays->now + latency, delays->issued[unit] & ((1U << 30) - 1), unit & 3U};
  for (unsigned place = ITEM_RESULT; place <= ITEM_CARRY; place++) {
    if (!item->units[place]) continue;
    delays->writes[item->regs[place]] = write;
    delays->writes[item->regs[place] + item->units[place] - 1] = write;
  }
}

/* Of one instruction, which may be a dual pair. */
static inline void visit_arithmetic(struct delays *delays, uint32_t position, const struct item *item, enum unit unit) {
  struct write latest[UNIT_COUNT] = {0};
  bool is_dual = item->flags & ITEM_IS_DUAL, is_early = find_unfinished(delays, item, latest);
  if (is_dual) is_early |= find_unfinished(delays, item + 1, latest);
  if (is_early && !(item->flags & ITEM_IN_ASM)) put_delays(delays, position, unit, latest);
  delays->issued[unit]++;
  note_writes(delays, item, unit);
  if (is_dual) note_writes(delays, item + 1, unit);
}

void amdgpu_insert_delays(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  if (!amdgpu_has(stream->chip, AMDGPU_S_DELAY_ALU)) return;
  struct delays delays = {.stream = stream, .writes = arena_new(code->arena->scratch, struct write, AMDGPU_VGPR(256))};
  for (uint32_t position = 0; position < stream->items.count; position++) {
    const struct item *item = &stream->items.items[position];
    const struct amdgpu_row *row = amdgpu_row(item->opcode);
    bool drains = item->opcode == AMDGPU_S_WAITCNT_DEPCTR && !(item->extra & DEPENDENCE_VALU_VGPR);
    if (row->encoding == ENCODING_PSEUDO || item->flags & (ITEM_BRANCHES | ITEM_CALLS)) {
      delays.has_room = false;
      if (row->encoding == ENCODING_PSEUDO) continue;
    } else if (row->encoding >= ENCODING_DS || drains) {
      /* It issues only when all vector results are there. */
      memcpy(delays.finished, delays.issued, sizeof delays.finished);
    } else if (row->encoding <= ENCODING_VOP3P) {
      visit_arithmetic(&delays, position, item, unit_of(row));
      if (item->flags & ITEM_IS_DUAL) position++;
    }
    delays.now++;
    delays.skipped++;
  }
  amdgpu_commit_insertions(stream);
}
