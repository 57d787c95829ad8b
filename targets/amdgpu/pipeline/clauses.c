/* Runs of accesses that the hardware takes as one. */
#include "machine/alias.h"
#include "targets/amdgpu/pipeline/pipeline.h"
#include "targets/amdgpu/pipeline/walk.h"

/* Soft clauses. With XNACK, a page fault repeats a run of scalar or vector accesses from its start. So none may
 * overwrite what one of them reads, in a register or in memory (LLVM 22's GCNHazardRecognizer). */

enum soft_kind { NOT_AN_ACCESS, SCALAR_ACCESS, VECTOR_ACCESS };

struct soft_clause {
  struct register_set reads, writes;
  bool loads, overwrites_a_source;
};

static inline enum soft_kind soft_kind_of(const struct amdgpu_row *row) {
  if (row->encoding == ENCODING_SMEM) return SCALAR_ACCESS;
  return is_vector_memory(row) ? VECTOR_ACCESS : NOT_AN_ACCESS;
}

/* Returns whether the clause can still be repeated. */
static bool extend_clause(struct soft_clause *clause, const struct item *item) {
  unsigned result = item->regs[ITEM_RESULT], units = item->units[ITEM_RESULT];
  bool stores_after_load = clause->loads && amdgpu_row(item->opcode)->info.properties & OPCODE_STORES;
  for (unsigned place = ITEM_A; place < ITEM_PLACES; place++) {
    if (!item->units[place]) continue;
    clause->overwrites_a_source |= set_meets(&clause->writes, item->regs[place], item->units[place]);
    set_include(&clause->reads, item->regs[place], item->units[place]);
  }
  clause->overwrites_a_source |= item->flags & ITEM_KEEPS_RESULT || set_meets(&clause->reads, result, units);
  set_include(&clause->writes, result, units);
  clause->loads |= units != 0;
  return !stores_after_load && !clause->overwrites_a_source;
}

/* From the access at `first`; returns the position after the run. */
static uint32_t break_run(struct amdgpu_stream *stream, uint32_t first, enum soft_kind kind) {
  const struct item *items = stream->items.items;
  struct soft_clause clause;
  uint32_t position = first + 1, length = 1;
  for (; position < stream->items.count; position++) {
    const struct item *item = &items[position];
    const struct amdgpu_row *row = amdgpu_row(item->opcode);
    if (row->encoding == ENCODING_PSEUDO) continue;
    if (soft_kind_of(row) != kind) break;
    if (length++ == 1) {
      clause = (struct soft_clause){0};
      extend_clause(&clause, &items[first]);
    }
    if (extend_clause(&clause, item)) continue;
    bool starts_asm = items[position - 1].opcode == AMDGPU_ASM;
    if (item->flags & ITEM_IN_ASM && !starts_asm) continue;
    amdgpu_insert(stream, item->flags & ITEM_IN_ASM ? position - 1 : position, AMDGPU_S_NOP);
    first = position;
    length = 1;
  }
  return position;
}

void amdgpu_break_clauses(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  if (!amdgpu_may_replay(stream->gpu)) return;
  for (uint32_t position = 0; position < stream->items.count;) {
    enum soft_kind kind = soft_kind_of(amdgpu_row(stream->items.items[position].opcode));
    position = kind ? break_run(stream, position, kind) : position + 1;
  }
  amdgpu_commit_insertions(stream);
}

/* Hard clauses. RDNA keeps a run together only after an s_clause, whose accesses must be of one type (RDNA 3 ISA guide,
 * "Instruction Clauses"). That helps the cache where they lie near each other. */

/* 0 for what no clause takes. */
static inline unsigned clause_type(const struct amdgpu_chip *chip, const struct item *item) {
  enum { SCALAR = 1 << 2, FLAT = 2 << 2, VECTOR = 3 << 2 };
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  unsigned direction = row->info.properties & (OPCODE_LOADS | OPCODE_STORES);
  if (!direction || item->flags & ITEM_IN_ASM || row->info.properties & AMDGPU_LOADS_TO_LDS) return 0;
  /* LLVM clusters stores only from gfx11 on. */
  if (direction != OPCODE_LOADS && !chip->has_dual_issue) return 0;
  switch (row->encoding) {
  case ENCODING_SMEM: return SCALAR | direction;
  case ENCODING_FLAT: return FLAT | direction;
  case ENCODING_SCRATCH:
  case ENCODING_GLOBAL:
  case ENCODING_MUBUF: return VECTOR | direction;
  default: return 0;
  }
}

static bool lie_together(const struct machine_code *code, const struct item *a, const struct item *b) {
  if (amdgpu_row(a->opcode)->encoding != amdgpu_row(b->opcode)->encoding) return false;
  unsigned place = a->regs[ITEM_BASE] ? ITEM_BASE : ITEM_ADDRESS;
  if (a->regs[place] == b->regs[place]) return true;
  const struct footprint *first = instruction_footprint(code, &code->instructions.items[a->source]);
  const struct footprint *second = instruction_footprint(code, &code->instructions.items[b->source]);
  if (!first || !second || !first->access.alias_class) return false;
  const struct alias_class *classes = code->aliases.table->classes.items;
  object_id object = classes[first->access.alias_class].object;
  return object && object == classes[second->access.alias_class].object;
}

void amdgpu_mark_clauses(struct machine_code *code) {
  enum { LONGEST_CLAUSE = 32 };
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  if (!amdgpu_has(stream->chip, AMDGPU_S_CLAUSE)) return;
  const struct item *items = stream->items.items;
  for (uint32_t first = 0, end = 1; end < stream->items.count; first = end++) {
    unsigned type = clause_type(stream->chip, &items[first]);
    if (!type) continue;
    uint32_t limit = min_u32(stream->items.count, first + LONGEST_CLAUSE);
    while (end < limit && clause_type(stream->chip, &items[end]) == type &&
           lie_together(code, &items[end - 1], &items[end]))
      end++;
    if (end - first > 1) amdgpu_insert(stream, first, AMDGPU_S_CLAUSE)->extra = end - first - 1;
  }
  amdgpu_commit_insertions(stream);
}
