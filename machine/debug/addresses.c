/* After emission: where each instruction ended up. Those that fill stalls and delay slots are out of their order. */
#include "base/bitset.h"
#include "machine/debug/description.h"

/* There is room for a row for each mark. */
static inline void add_row(struct dwarf_code *result, uint32_t offset, uint32_t location) {
  if (location && (!result->rows.count || array_last(&result->rows).location != location))
    result->rows.items[result->rows.count++] = (struct dwarf_row){offset, location};
}

void add_plain_rows(struct description *description) {
  const struct machine_code *code = description->code;
  array_reserve(code->arena, &description->result.rows, description->emitted.marks.count);
  array_for_each (mark, &description->emitted.marks)
    if (mark->instruction < code->instructions.count)
      add_row(&description->result, mark->offset, code->instructions.items[mark->instruction].location);
}

/* The instructions that have bytes in two places, which only the filling of slots and stalls brings about. */
static const uint64_t *find_repeated(const struct description *description) {
  const struct machine_code *code = description->code;
  uint32_t count = code->instructions.count;
  uint64_t *repeated = bitset_new(code->arena, count);
  if (!code->function->level) return repeated;
  uint64_t *seen = bitset_new(code->arena, count);
  array_for_each (mark, &description->emitted.marks) {
    uint32_t index = mark->instruction;
    if (index >= count) continue;
    repeated[index / 64] |= seen[index / 64] & 1ULL << index % 64;
    seen[index / 64] |= 1ULL << index % 64;
  }
  return repeated;
}

static bool has_delay_slot(const struct machine_code *code, const struct machine_block *block, uint32_t index) {
  return index + 1 == block->end || instruction_site(code, &code->instructions.items[index]);
}

/* Whether it has run ahead of the next one, and cannot fault. Its own row would only make a debugger jump about. */
static bool is_quietly_early(const struct description *description, const struct machine_block *block,
                             const struct code_mark *mark) {
  const struct machine_code *code = description->code;
  if (mark + 1 == array_end(&description->emitted.marks) || mark[1].instruction >= mark->instruction ||
      mark[1].instruction < block->first || has_delay_slot(code, block, mark->instruction))
    return false;
  const struct instruction *instruction = &code->instructions.items[mark->instruction];
  return instruction->flags & INSTRUCTION_REMAT || instruction->opcode == M_RELOAD || instruction->opcode == M_SPILL ||
         !(opcode_info(code->target, instruction->opcode)->properties & (OPCODE_LOADS | OPCODE_STORES | OPCODE_EFFECT));
}

static void find_boundaries(struct progress *progress, const struct machine_block *block, uint32_t start) {
  uint32_t earliest = UINT32_MAX;
  for (uint32_t i = block->first; i < block->end; i++) {
    progress[i].start = start;
    start = max_u32(start, progress[i].done);
  }
  for (uint32_t i = block->end; i-- > block->first;) {
    if (progress[i].done) earliest = min_u32(earliest, progress[i].done);
    progress[i].first_done = earliest;
  }
}

/* Takes the marks that are in their order, as most are, up to the first that may not be. `progress` may be NULL. */
static inline const struct code_mark *follow_plain_marks(struct description *description, const struct code_mark *mark,
                                                         uint32_t end, uint32_t end_instruction,
                                                         struct progress *progress) {
  const struct instruction *instructions = description->code->instructions.items;
  const struct code_mark *last = &array_last(&description->emitted.marks);
  struct dwarf_row *rows = description->result.rows.items, *row = rows + description->result.rows.count;
  uint32_t location = row == rows ? 0 : row[-1].location;
  for (; mark < last && mark[1].offset < end && mark->instruction < mark[1].instruction &&
         mark[1].instruction < end_instruction;
       mark++) {
    uint32_t own = instructions[mark->instruction].location;
    own = own ? own : location;
    *row = (struct dwarf_row){mark->offset, own};
    row += own != location;
    location = own;
    if (progress) progress[mark->instruction].done = mark[1].offset;
  }
  description->result.rows.count = (uint32_t)(row - rows);
  return mark;
}

static bool has_labels(const struct description *description) {
  array_for_each (value, &description->code->debug_values)
    if (record_of(description, value)->kind == IR_DEBUG_LABEL) return true;
  return false;
}

/* A debugger sees a delay slot as part of its branch, and takes a return address less one to be inside the call. So
 * the instruction there starts no row, and counts as done from its own start. */
void follow_marks(struct description *description) {
  enum { SLOT_BYTES = 4 };
  const uint64_t *repeated = find_repeated(description);
  const struct machine_code *code = description->code;
  const struct code_mark *mark = description->emitted.marks.items, *last = array_end(&description->emitted.marks);
  if (code->debug_values.count)
    description->progress = arena_new(code->arena, struct progress, code->instructions.count + 1);
  bool needs_all = has_labels(description);
  array_reserve(code->arena, &description->result.rows, description->emitted.marks.count);
  for (uint32_t position = 0; position < code->order.count; position++) {
    const struct machine_block *block = &code->blocks.items[code->order.items[position]];
    struct progress *progress = needs_all || block->debug_spans.count ? description->progress : NULL;
    uint32_t start = description->emitted.block_offsets[code->order.items[position]];
    uint32_t end = block_end(description, position), latest = block->first;
    for (; mark != last && mark->offset < end; mark++) {
      if (mark->instruction < block->first || mark->instruction >= block->end) continue;
      /* A branch may run its target's first instruction in its slot and jump past it. A breakpoint must not be there.
       */
      bool is_skipped = mark->offset == start && bitset_has(repeated, mark->instruction);
      if (mark->instruction >= latest && !is_skipped && mark + 1 != last && mark[1].offset != start)
        mark = follow_plain_marks(description, mark, end, block->end, progress);
      bool is_in_slot = mark->instruction < latest && has_delay_slot(code, block, latest);
      if (is_in_slot && bitset_has(repeated, mark->instruction)) continue;
      if (!is_in_slot && !is_quietly_early(description, block, mark))
        add_row(&description->result, mark->offset + (is_skipped ? SLOT_BYTES : 0),
                code->instructions.items[mark->instruction].location);
      latest = max_u32(latest, mark->instruction);
      if (progress)
        progress[mark->instruction].done = is_in_slot ? mark->offset : mark + 1 != last ? mark[1].offset : end;
    }
    if (progress) find_boundaries(progress, block, start);
  }
}

static bool overwrites(const struct machine_code *code, uint32_t index, const struct debug_span *span) {
  const struct instruction *instruction = &code->instructions.items[index];
  const struct operand *operands = instruction_operands(code, instruction);
  if (span->place >= FIRST_SLOT_PLACE) return instruction->opcode == M_SPILL;
  for (unsigned i = 0; i < instruction->def_count && span->place != CONSTANT_PLACE; i++)
    if (operands[i].kind == OPERAND_REGISTER && operands[i].reg == span->place) return true;
  return false;
}

uint32_t cut_short(const struct description *description, const struct machine_block *block,
                   const struct debug_span *span, uint32_t end) {
  const struct progress *progress = description->progress;
  for (uint32_t i = span->end - 1; i < block->end && progress[i].first_done < end; i++)
    if (progress[i].done && overwrites(description->code, i, span)) end = min_u32(end, progress[i].done);
  return end;
}
