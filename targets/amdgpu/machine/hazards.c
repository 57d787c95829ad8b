#include "targets/amdgpu/machine/hazards.h"

#include <stdlib.h>

enum { LONGEST_HAZARD = 19, TRANSCENDENTAL_REACH = 6, WAIT_FOR_VECTOR_RESULTS = 0xfff };
enum { NO_CLAUSE, SCALAR_CLAUSE, VECTOR_CLAUSE };

void amdgpu_start_hazards(struct hazards *hazards, const struct amdgpu_stream *stream) {
  const struct machine_code *code = stream->code;
  unsigned words = COUNT_OF(code->written.words);
  while (!stream->has_asm && words > AMDGPU_VGPR(0) / 64 && !code->written.words[words - 1]) words--;
  *hazards = (struct hazards){.stream = stream,
                              .registers = arena_new(code->arena, struct register_history, 64 * words + 1),
                              .now = LONGEST_HAZARD};
}

static bool has(unsigned opcode, uint32_t properties) { return amdgpu_row(opcode)->info.properties & properties; }
static unsigned left_of(uint32_t until, uint32_t now) { return until > now ? until - now : 0; }

/* Matrix multiplies before gfx11 */

struct matrix {
  unsigned size, passes;
  bool is_double, is_narrow; /* its inputs have 64 bits, or fewer than 32 */
};

static struct matrix matrix_of(const struct amdgpu_chip *chip, unsigned opcode) {
  const struct amdgpu_row *row = amdgpu_row(opcode);
  const char *name = row->info.name, *input = name + strlen(name) - strlen("f32");
  struct matrix matrix = {.size = (unsigned)strtoul(name + strlen("v_mfma_f32_"), NULL, 10),
                          .is_double = strcmp(input, "f64") == 0};
  matrix.is_narrow = !matrix.is_double && (strcmp(input, "f32") != 0 || input[-1] == 'x');
  matrix.passes = matrix.is_double && matrix.size == 4 ? 4 : matrix.size / 2;
  bool is_one_block = amdgpu_operand_units(chip, row->result) * chip->wave_size == matrix.size * matrix.size;
  if (chip->has_forwarding_hazards && matrix.is_narrow && is_one_block) matrix.passes /= 2;
  return matrix;
}

static unsigned matrix_latency(const struct amdgpu_chip *chip, const struct register_history *history,
                               const struct item *user, unsigned place) {
  struct matrix matrix = matrix_of(chip, history->writer);
  if (has(user->opcode, AMDGPU_IS_MATRIX) && place == ITEM_RESULT) return 0;
  if (has(user->opcode, AMDGPU_IS_MATRIX) && place == ITEM_C) {
    bool accumulates = user->opcode == history->writer && user->regs[ITEM_C] == history->detail;
    if (accumulates) return matrix.size == 4 ? matrix.passes : 0;
    return matrix.is_double && matrix.size > 4 ? 9 : matrix.passes + 1;
  }
  if (!matrix.is_double) return matrix.passes + 3;
  if (is_vector_alu(amdgpu_row(user->opcode)) || place == ITEM_RESULT) return matrix.size == 4 ? 6 : 11;
  return matrix.size == 4 ? 9 : 18;
}

/* Wait states before gfx11 */

static unsigned vector_latency(const struct amdgpu_chip *chip, const struct register_history *history,
                               const struct item *user, unsigned place) {
  const struct amdgpu_row *row = amdgpu_row(user->opcode);
  if (has(history->writer, AMDGPU_IS_MATRIX)) return matrix_latency(chip, history, user, place);
  bool reads = place >= ITEM_A || user->flags & ITEM_KEEPS_RESULT;
  if (has(history->writer, AMDGPU_IS_DOT))
    return user->opcode == history->writer && (place == ITEM_C || place == ITEM_RESULT) ? 0 : 3;
  if (!reads || !is_vector_alu(row)) return 0;
  if (item_is_dpp(user) || row->info.properties & AMDGPU_IS_MATRIX) return 2;
  return chip->has_forwarding_hazards &&
         (row->info.properties & AMDGPU_ONE_LANE || history->detail ||
          (has(history->writer, AMDGPU_IS_TRANSCENDENTAL) && !(row->info.properties & AMDGPU_IS_TRANSCENDENTAL)));
}

static unsigned scalar_latency(const struct amdgpu_chip *chip, const struct amdgpu_row *row, unsigned place) {
  if (is_vector_memory(row)) return 5;
  if (row->info.properties & (place == ITEM_B ? AMDGPU_ONE_LANE : place == ITEM_D ? AMDGPU_READS_VCC : 0)) return 4;
  return chip->has_forwarding_hazards && is_vector_alu(row) ? 2 : 0;
}

static unsigned states_for_sgprs(const struct hazards *hazards, const struct item *item, uint32_t now) {
  const struct amdgpu_chip *chip = hazards->stream->chip;
  unsigned states = 0;
  for (unsigned place = ITEM_A; place < ITEM_PLACES; place++) {
    if (!item->units[place] || amdgpu_is_vgpr(item->regs[place])) continue;
    const struct register_history *history = &hazards->registers[item->regs[place]],
                                  *end = history + item->units[place];
    for (; history < end; history++)
      if (history->writer)
        states =
            max_u32(states, left_of(history->written + scalar_latency(chip, amdgpu_row(item->opcode), place), now));
  }
  const struct register_history *exec = &hazards->registers[AMDGPU_EXEC];
  if (!exec->writer) return states;
  unsigned latency = item_is_dpp(item) ? 5 : has(item->opcode, AMDGPU_IS_MATRIX | AMDGPU_ONE_LANE) ? 4 : 0;
  return max_u32(states, left_of(exec->written + latency, now));
}

static unsigned states_for_vgprs(const struct hazards *hazards, const struct item *item, uint32_t now) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  bool overtakes = !(row->info.properties & AMDGPU_IS_MATRIX) && (is_vector_alu(row) || now < hazards->matrix_horizon);
  unsigned states = 0;
  for (unsigned place = 0; place < ITEM_PLACES; place++) {
    if (!amdgpu_is_vgpr(item->regs[place])) continue;
    const struct register_history *history = &hazards->registers[item->regs[place]],
                                  *end = history + item->units[place];
    for (; history < end; history++) {
      if (place < ITEM_A && overtakes) states = max_u32(states, left_of(history->read_until, now));
      if (history->writer && now - history->written < LONGEST_HAZARD)
        states = max_u32(states,
                         left_of(history->written + vector_latency(hazards->stream->chip, history, item, place), now));
    }
  }
  return states;
}

static unsigned states_needed(const struct hazards *hazards, const struct item *item, uint32_t now) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (row->info.properties & AMDGPU_READS_M0) return left_of(hazards->m0_written + 1, now);
  if (row->encoding < ENCODING_VALU) {
    bool uses_mode = item->opcode >= AMDGPU_S_GETREG_B32 && item->opcode <= AMDGPU_S_SETREG_IMM32_B32;
    return uses_mode ? left_of(hazards->mode_written + 2, now) : 0;
  }
  bool reads_early = item->flags & ITEM_IS_EXTENDED || row->info.properties & (AMDGPU_IS_MATRIX | AMDGPU_ONE_LANE);
  unsigned states = now < hazards->scalar_horizon ? states_for_sgprs(hazards, item, now) : 0;
  return reads_early || now < hazards->vector_horizon ? max_u32(states, states_for_vgprs(hazards, item, now)) : states;
}

/* gfx11 */

enum { NEEDS_NOP = 1, NEEDS_DRAIN };

static unsigned remedy_on_gfx11(const struct hazards *hazards, const struct item *item, uint32_t now) {
  if (!is_vector_alu(amdgpu_row(item->opcode))) return 0;
  unsigned remedy = 0;
  for (unsigned place = item->flags & ITEM_KEEPS_RESULT ? 0 : ITEM_A; place < ITEM_PLACES; place++) {
    const struct register_history *history = &hazards->registers[item->regs[place]],
                                  *end = history + item->units[place];
    for (; history < end; history++) {
      if (!history->writer) continue;
      if (has(history->writer, AMDGPU_IS_TRANSCENDENTAL) && history->written > hazards->drained &&
          now < history->written + TRANSCENDENTAL_REACH && (uint16_t)(hazards->transcendentals - history->detail) <= 1)
        return NEEDS_DRAIN;
      if (has(history->writer, AMDGPU_IS_MATRIX) && has(item->opcode, AMDGPU_IS_MATRIX) && place < ITEM_C &&
          history->written == now)
        remedy = NEEDS_NOP;
    }
  }
  return remedy;
}

/* Across branches and calls */

static unsigned needed_for_anything(const struct hazards *hazards, uint32_t now) {
  if (hazards->stream->chip->has_wait_states) return left_of(hazards->horizon, now);
  return now < hazards->vector_horizon ? NEEDS_DRAIN : now < hazards->matrix_horizon ? NEEDS_NOP : 0;
}

/* A callee starts with a wait, and a caller takes all VGPRs as just written. */
static unsigned needed_to_leave(const struct hazards *hazards, const struct item *item, uint32_t now) {
  if (!hazards->stream->chip->has_wait_states) return needed_for_anything(hazards, now);
  if (item->flags & ITEM_CALLS) return left_of(hazards->horizon, now + 2);
  return left_of(hazards->stream->frame.saved_sgprs.count ? hazards->horizon : hazards->vector_horizon, now + 1);
}

static inline unsigned needed_at(const struct hazards *hazards, const struct item *item, uint32_t now) {
  if (item->flags & (ITEM_CALLS | ITEM_RETURNS)) return needed_to_leave(hazards, item, now);
  if (item->opcode >= AMDGPU_CONSTANT)
    return item->opcode == AMDGPU_ASM && item->value ? needed_for_anything(hazards, now) : 0;
  return !hazards->stream->chip->has_wait_states ? remedy_on_gfx11(hazards, item, now)
                                                 : states_needed(hazards, item, now);
}

static bool drains(const struct amdgpu_row *row) {
  return row->encoding >= ENCODING_DS && row->encoding != ENCODING_PSEUDO;
}

/* The most that any path from a label needs, if it starts at `now`. `fuel` bounds the search. */
static unsigned needed_ahead(const struct hazards *hazards, block_id block, uint32_t now, unsigned *fuel) {
  const struct amdgpu_stream *stream = hazards->stream;
  bool interlocks = !stream->chip->has_wait_states;
  unsigned most = 0;
  const struct item *item = stream->items.items + stream->labels.items[block],
                    *end = stream->items.items + stream->items.count;
  for (; item < end && now < hazards->horizon; item++) {
    if (!*fuel) return max_u32(most, needed_for_anything(hazards, now));
    --*fuel;
    const struct amdgpu_row *row = amdgpu_row(item->opcode);
    most = max_u32(most, needed_at(hazards, item, now));
    now += interlocks ? is_vector_alu(row) : row->encoding != ENCODING_PSEUDO;
    if (item->flags & ITEM_BRANCHES) most = max_u32(most, needed_ahead(hazards, item->value, now, fuel));
    if (item->opcode == AMDGPU_S_BRANCH || item->opcode == AMDGPU_S_ENDPGM || item->flags & (ITEM_CALLS | ITEM_RETURNS))
      break;
  }
  return most;
}

/* Clauses */

static unsigned clause_of(const struct amdgpu_row *row) {
  return row->encoding == ENCODING_SMEM ? SCALAR_CLAUSE : is_vector_memory(row) ? VECTOR_CLAUSE : NO_CLAUSE;
}

static bool overlap(const struct item *item, unsigned a, unsigned b) {
  return item->regs[a] < item->regs[b] + item->units[b] && item->regs[b] < item->regs[a] + item->units[a];
}

static bool meets(const struct register_set *set, const struct item *item, unsigned place) {
  for (unsigned i = 0; i < item->units[place]; i++)
    if (bitset_has(set->words, item->regs[place] + i)) return true;
  return false;
}

static bool breaks_clause(const struct hazards *hazards, const struct item *item) {
  if (hazards->clause != clause_of(amdgpu_row(item->opcode))) return false;
  if (item->flags & ITEM_KEEPS_RESULT || meets(&hazards->clause_reads, item, ITEM_RESULT)) return true;
  for (unsigned place = ITEM_A; place < ITEM_PLACES; place++)
    if (meets(&hazards->clause_writes, item, place) || overlap(item, ITEM_RESULT, place)) return true;
  uint64_t common = 0;
  for (size_t i = 0; i < COUNT_OF(hazards->clause_reads.words); i++)
    common |= hazards->clause_reads.words[i] & hazards->clause_writes.words[i];
  return common;
}

static void track_clause(struct hazards *hazards, const struct item *item, unsigned clause) {
  if (hazards->clause != clause) {
    hazards->clause_reads = hazards->clause_writes = (struct register_set){0};
    hazards->clause_loads = false;
  }
  hazards->clause_loads |= item->units[ITEM_RESULT] != 0;
  for (unsigned place = 0; place < ITEM_PLACES; place++) {
    for (unsigned reg = item->regs[place]; reg < item->regs[place] + item->units[place] + 0U; reg++) {
      if (place < ITEM_A) bitset_add(hazards->clause_writes.words, reg);
      if (place >= ITEM_A || item->flags & ITEM_KEEPS_RESULT) bitset_add(hazards->clause_reads.words, reg);
    }
  }
}

bool amdgpu_find_hazard(const struct hazards *hazards, const struct item *item, struct item *remedy) {
  enum { FUEL = 48, LONGEST_NOP = 8 };
  bool interlocks = !hazards->stream->chip->has_wait_states;
  unsigned needed = 0, fuel = FUEL;
  if (hazards->now < hazards->horizon) {
    needed = needed_at(hazards, item, hazards->now);
    if (item->flags & ITEM_BRANCHES)
      needed = max_u32(needed, needed_ahead(hazards, item->value, hazards->now + !interlocks, &fuel));
  }
  if (likely(!needed) && !(hazards->clause && hazards->clause_loads && breaks_clause(hazards, item))) return false;
  *remedy = (struct item){
      .opcode = AMDGPU_S_NOP, .extra = min_u32(max_u32(needed, 1), LONGEST_NOP) - 1, .source = item->source};
  if (!interlocks) return true;
  remedy->opcode = needed == NEEDS_DRAIN ? AMDGPU_S_WAITCNT_DEPCTR : AMDGPU_V_NOP;
  remedy->extra = WAIT_FOR_VECTOR_RESULTS;
  remedy->flags = needed == NEEDS_DRAIN ? 0 : ITEM_IS_SHORT;
  return true;
}

/* Tracking */

static void extend(struct hazards *hazards, uint32_t *horizon, unsigned length) {
  *horizon = max_u32(*horizon, hazards->now + length);
  hazards->horizon = max_u32(hazards->horizon, *horizon);
}

static inline void note_results(struct hazards *hazards, const struct item *item, unsigned writer, unsigned detail) {
  for (unsigned place = 0; place < ITEM_A; place++) {
    struct register_history *history = &hazards->registers[item->regs[place]], *end = history + item->units[place];
    for (; history < end; history++)
      *history = (struct register_history){hazards->now, 0, (uint16_t)writer, (uint16_t)detail};
  }
}

static void note_slow_read(struct hazards *hazards, const struct item *item, unsigned place, unsigned length) {
  for (unsigned i = 0; i < item->units[place]; i++)
    hazards->registers[item->regs[place] + i].read_until = hazards->now + length;
  extend(hazards, &hazards->vector_horizon, length);
}

static bool writes_part(const struct item *item) {
  if (item_is_sdwa(item)) return (item->extra >> 8 & 7) != AMDGPU_DWORD;
  return item->modifiers & AMDGPU_HIGH(3) || item->opcode == AMDGPU_V_FMA_MIXHI_F16 ||
         item->opcode == AMDGPU_V_FMA_MIXLO_F16;
}

static void track_vector_alu(struct hazards *hazards, const struct item *item, uint32_t properties) {
  const struct amdgpu_chip *chip = hazards->stream->chip;
  unsigned detail = chip->has_forwarding_hazards && writes_part(item);
  hazards->horizon = max_u32(hazards->horizon, hazards->now + 2);
  if (!amdgpu_is_vgpr(item->regs[ITEM_RESULT]) || properties & AMDGPU_CARRIES)
    extend(hazards, &hazards->scalar_horizon, 5);
  if (detail || (properties & AMDGPU_IS_TRANSCENDENTAL && chip->has_forwarding_hazards))
    extend(hazards, &hazards->vector_horizon, 1);
  if (properties & AMDGPU_IS_DOT) extend(hazards, &hazards->vector_horizon, 3);
  if (properties & AMDGPU_IS_MATRIX) {
    struct matrix matrix = matrix_of(chip, item->opcode);
    unsigned longest = matrix.is_double ? LONGEST_HAZARD : matrix.passes + 3;
    detail = item->regs[ITEM_RESULT];
    note_slow_read(hazards, item, ITEM_C, matrix.passes - 1);
    extend(hazards, &hazards->vector_horizon, longest);
    extend(hazards, &hazards->matrix_horizon, longest);
  }
  note_results(hazards, item, item->opcode, detail);
}

static void track_gfx11(struct hazards *hazards, const struct item *item, const struct amdgpu_row *row) {
  if (drains(row) || (item->opcode == AMDGPU_S_WAITCNT_DEPCTR && item->extra <= WAIT_FOR_VECTOR_RESULTS)) {
    hazards->drained = hazards->vector_horizon = hazards->now;
    hazards->horizon = hazards->matrix_horizon;
  }
  if (!is_vector_alu(row)) return;
  hazards->now++;
  if (row->info.properties & AMDGPU_IS_MATRIX) extend(hazards, &hazards->matrix_horizon, 1);
  if (row->info.properties & AMDGPU_IS_TRANSCENDENTAL) {
    hazards->transcendentals++;
    extend(hazards, &hazards->vector_horizon, TRANSCENDENTAL_REACH);
  }
  if (hazards->now < hazards->horizon) note_results(hazards, item, item->opcode, hazards->transcendentals);
}

/* The callee's last instruction but one may have written any result. */
static void note_return(struct hazards *hazards) {
  enum { RESULT_REGISTERS = 32 };
  const uint64_t *written = hazards->stream->code->written.words;
  for (unsigned reg = AMDGPU_VGPR(0); reg < AMDGPU_VGPR(RESULT_REGISTERS); reg++)
    if (bitset_has(written, reg))
      hazards->registers[reg] = (struct register_history){hazards->now, 0, AMDGPU_V_MOV_B32, 0};
  hazards->now++;
  extend(hazards, &hazards->horizon, 1);
}

void amdgpu_track_hazards(struct hazards *hazards, const struct item *item) {
  const struct amdgpu_stream *stream = hazards->stream;
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (!stream->chip->has_wait_states) {
    track_gfx11(hazards, item, row);
    return;
  }
  hazards->now += item->opcode == AMDGPU_S_NOP ? (item->extra & 15) + 1 : 1;
  if (is_vector_alu(row)) {
    hazards->clause = NO_CLAUSE;
    track_vector_alu(hazards, item, row->info.properties);
    return;
  }
  unsigned clause = amdgpu_may_replay(stream->gpu) ? clause_of(row) : NO_CLAUSE;
  if (clause) track_clause(hazards, item, clause);
  hazards->clause = (uint8_t)clause;
  if (hazards->now < hazards->horizon) note_results(hazards, item, 0, 0);
  if (is_vector_memory(row) && item->units[ITEM_DATA] > 2)
    note_slow_read(hazards, item, ITEM_DATA, stream->chip->has_forwarding_hazards ? 2 : 1);
  if (item->regs[ITEM_RESULT] == AMDGPU_M0) {
    hazards->m0_written = hazards->now;
    extend(hazards, &hazards->horizon, 1);
  }
  if (item->opcode == AMDGPU_S_SETREG_B32 || item->opcode == AMDGPU_S_SETREG_IMM32_B32) {
    hazards->mode_written = hazards->now;
    extend(hazards, &hazards->horizon, 2);
  }
  if (item->flags & ITEM_CALLS) note_return(hazards);
}

void amdgpu_resolve_hazards(struct amdgpu_stream *stream) {
  struct hazards hazards;
  amdgpu_start_hazards(&hazards, stream);
  for (uint32_t i = 0; i < stream->items.count; i++) {
    const struct item *item = &stream->items.items[i];
    if (item->opcode == AMDGPU_LABEL) continue;
    struct item remedy;
    while (!(item->flags & ITEM_IN_ASM) && may_have_hazard(&hazards) && amdgpu_find_hazard(&hazards, item, &remedy)) {
      *amdgpu_insert(stream, i, remedy.opcode) = remedy;
      amdgpu_track_hazards(&hazards, &remedy);
    }
    if (item->opcode < AMDGPU_CONSTANT) amdgpu_track_hazards(&hazards, item);
  }
  amdgpu_commit_insertions(stream);
}
