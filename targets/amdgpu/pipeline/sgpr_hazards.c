/* Once the vector unit has read an SGPR, a later write of it may not be seen by the next read, however long after the
 * first that comes. Such an SGPR is called watched here. A read of one waits, by s_waitcnt_depctr, for its write.
 *
 *   chips            watched after a read as   also ended by                          source, in LLVM 22
 *   gfx12            any source of its pair    a scalar or buffer access, and for     AMDGPUWaitSGPRHazards
 *                                              vector writes a scalar read
 *   gfx11 in wave64  a lane mask               nothing                                fixVALUMaskWriteHazard
 *
 * What is watched only grows, so it is taken to be all that is read up to here, or up to the end of the loop that this
 * is in. The writes under way follow control flow, as walk.h describes. */
#include "targets/amdgpu/pipeline/pipeline.h"
#include "targets/amdgpu/pipeline/walk.h"

/* The SGPRs, and VCC after them. */
__extension__ typedef unsigned __int128 sgpr_set __attribute__((aligned(8))); /* as arenas align */

struct writes {
  sgpr_set scalar, vector; /* by the unit that made them */
};

struct label_writes {
  struct writes jumped, fallen;
};

struct sgpr_hazards {
  struct walk walk;
  struct amdgpu_stream *stream;
  bool watches_any_source;
  sgpr_set watched;
  uint32_t watched_end; /* the items before it are in `watched` */
  struct writes now;
  struct label_writes *labels;
};

static const sgpr_set vcc_set = (sgpr_set)3 << (AMDGPU_VCC - AMDGPU_SGPR(0));

static inline bool names_sgpr(const struct item *item, unsigned place) {
  return item->regs[place] - (unsigned)AMDGPU_SGPR(0) <= AMDGPU_VCC_HI - AMDGPU_SGPR(0);
}

static sgpr_set operand_set(const struct item *item, unsigned place) {
  return names_sgpr(item, place) ? (sgpr_set)low_mask(item->units[place]) << (item->regs[place] - AMDGPU_SGPR(0)) : 0;
}

static sgpr_set sources_of(const struct item *item) {
  sgpr_set sources = item->flags & ITEM_KEEPS_RESULT ? operand_set(item, ITEM_RESULT) : 0;
  for (unsigned place = ITEM_A; place <= ITEM_D; place++)
    if (names_sgpr(item, place)) sources |= operand_set(item, place);
  return sources;
}

/* Most instructions: those of the vector unit that stand alone and name no SGPR. */
static inline bool is_unconcerned(const struct item *item) {
  if (!is_vector_alu(amdgpu_row(item->opcode)) || item->flags & ITEM_IS_DUAL) return false;
  bool has_results = names_sgpr(item, ITEM_RESULT) || item->units[ITEM_CARRY];
  bool has_sources = names_sgpr(item, ITEM_A) || names_sgpr(item, ITEM_B) || names_sgpr(item, ITEM_C);
  return !has_results && !has_sources && !item->units[ITEM_D];
}

/* What is watched */

static sgpr_set whole_pairs(sgpr_set set) {
  const sgpr_set low_halves = ~(sgpr_set)0 / 3;
  return 3 * ((set | set >> 1) & low_halves);
}

static inline void watch(struct sgpr_hazards *hazards, const struct item *item, sgpr_set sources) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (item->flags & ITEM_CALLS && !ends_path(item)) hazards->watched = ~(sgpr_set)0;
  if (!is_vector_alu(row) || !(sources & ~hazards->watched)) return;
  if (hazards->watches_any_source)
    hazards->watched |= whole_pairs(sources);
  else if (row->sources[2] == AMDGPU_MASK || row->info.properties & AMDGPU_READS_VCC)
    hazards->watched |= operand_set(item, row->sources[2] == AMDGPU_MASK ? ITEM_C : ITEM_D);
}

/* From the label at `position` to the end of its loop, and of the loops that start in that. */
static void watch_loop(struct sgpr_hazards *hazards, uint32_t position, uint32_t end) {
  if (!~hazards->watched) return;
  for (position = max_u32(position, hazards->watched_end); position <= end; position++) {
    const struct item *item = &hazards->stream->items.items[position];
    if (item->opcode == AMDGPU_LABEL) end = max_u32(end, loop_end(&hazards->walk, item->value));
    watch(hazards, item, sources_of(item));
    hazards->watched_end = position + 1;
  }
}

/* Writes and waits */

static unsigned fields_for(struct writes writes) {
  unsigned fields = writes.scalar ? DEPENDENCE_SALU_SGPR : 0;
  if (writes.vector & vcc_set) fields |= DEPENDENCE_VALU_VCC;
  if (writes.vector & ~vcc_set) fields |= DEPENDENCE_VALU_SGPR;
  return fields;
}

static void note_wait(struct writes *writes, unsigned fields) {
  if (fields & DEPENDENCE_SALU_SGPR) writes->scalar = 0;
  if (fields & DEPENDENCE_VALU_VCC) writes->vector &= ~vcc_set;
  if ((fields & DEPENDENCE_VALU_SGPR) == DEPENDENCE_VALU_SGPR) writes->vector &= vcc_set;
}

/* The fields that the instruction must wait for. */
static unsigned note_reads(struct sgpr_hazards *hazards, const struct item *item, sgpr_set sources) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  struct writes *now = &hazards->now;
  bool is_unseen =
      item->flags & (ITEM_CALLS | ITEM_RETURNS) || (item->opcode == AMDGPU_ASM && item->flags & ITEM_IS_OPAQUE);
  if (is_unseen) return fields_for(*now);
  if (item->opcode == AMDGPU_S_WAITCNT_DEPCTR && !(item->flags & ITEM_IS_OPAQUE)) note_wait(now, ~item->extra);
  if (hazards->watches_any_source && !is_vector_alu(row)) {
    if (sources && (row->encoding == ENCODING_SMEM || row->encoding == ENCODING_MUBUF)) *now = (struct writes){0};
    if (row->encoding > ENCODING_VOP3P) return 0;
    note_wait(now, fields_for((struct writes){.vector = sources & hazards->watched}));
  }
  if (hazards->watches_any_source && sources & vcc_set) sources |= vcc_set;
  return fields_for((struct writes){now->scalar & sources, now->vector & sources});
}

static inline void note_writes(struct sgpr_hazards *hazards, const struct item *item) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (!names_sgpr(item, ITEM_RESULT) && !item->units[ITEM_CARRY]) return;
  sgpr_set results = (operand_set(item, ITEM_RESULT) | operand_set(item, ITEM_CARRY)) & hazards->watched;
  if (is_vector_alu(row))
    hazards->now.vector |= results;
  else if (row->encoding < ENCODING_VALU)
    hazards->now.scalar |= results;
}

static void wait_before(struct sgpr_hazards *hazards, uint32_t position, unsigned fields) {
  if (fields) insert_dependence_wait(hazards->stream, position, fields);
  note_wait(&hazards->now, fields);
}

/* An item and those attached to it share one wait, for what was written before them. */
static void visit_group(struct sgpr_hazards *hazards, uint32_t first, uint32_t end) {
  const struct item *items = hazards->stream->items.items;
  unsigned fields = 0;
  for (uint32_t position = first; position < end; position++) {
    if (!(hazards->now.scalar | hazards->now.vector) && !~hazards->watched) break;
    sgpr_set sources = sources_of(&items[position]);
    if (hazards->now.scalar | hazards->now.vector) fields |= note_reads(hazards, &items[position], sources);
    watch(hazards, &items[position], sources);
  }
  wait_before(hazards, first, fields);
  for (uint32_t position = first; position < end; position++) note_writes(hazards, &items[position]);
}

/* Control flow */

static void add_writes(struct writes *to, struct writes from) {
  to->scalar |= from.scalar;
  to->vector |= from.vector;
}

/* True if the walk goes back to the target. */
static bool follow_branch(struct sgpr_hazards *hazards, const struct item *branch, uint32_t position) {
  struct label_writes *target = &hazards->labels[branch->value];
  struct writes known = target->jumped;
  add_writes(&known, target->fallen);
  unsigned news = fields_for((struct writes){hazards->now.scalar & ~known.scalar, hazards->now.vector & ~known.vector});
  bool goes_back = news && is_backward(hazards->stream, branch);
  if (goes_back && !amdgpu_walk_again(&hazards->walk, position)) {
    wait_before(hazards, position, news);
    return false;
  }
  add_writes(&target->jumped, hazards->now);
  if (goes_back) hazards->now = target->fallen;
  return goes_back;
}

void amdgpu_resolve_sgpr_hazards(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  if (!amdgpu_has_sgpr_hazards(stream->chip)) return;
  struct sgpr_hazards hazards = {.walk = amdgpu_start_walk(stream),
                                 .stream = stream,
                                 .watches_any_source = stream->chip->errata & AMDGPU_BUG_VALU_READS_SGPR,
                                 .watched = stream->function->is_kernel ? 0 : ~(sgpr_set)0,
                                 .labels = arena_new(code->arena->scratch, struct label_writes, stream->labels.count)};
  for (uint32_t position = 0, next; position < stream->items.count; position = next) {
    const struct item *item = &stream->items.items[position];
    next = position + 1;
    if (is_unconcerned(item)) continue;
    if (item->opcode == AMDGPU_LABEL) {
      watch_loop(&hazards, position, loop_end(&hazards.walk, item->value));
      hazards.labels[item->value].fallen = hazards.now;
      add_writes(&hazards.now, hazards.labels[item->value].jumped);
      continue;
    }
    next = group_end(stream, position);
    visit_group(&hazards, position, next);
    if (item->flags & ITEM_BRANCHES && follow_branch(&hazards, item, position))
      next = stream->labels.items[item->value];
    else if (ends_path(item))
      hazards.now = (struct writes){0};
  }
  amdgpu_commit_insertions(stream);
}
