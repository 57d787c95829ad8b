/* Turns the virtual registers of debug values into places. It only looks on, so it never changes the code. */
#include "base/sort.h"
#include "machine/regalloc/state.h"

enum { MOST_DOMINATORS = 16 };

static void seek(struct allocation *alloc, uint32_t index) {
  const struct machine_code *code = alloc->code;
  alloc->next_debug_value = index;
  alloc->next_debug_position =
      index < code->debug_values.count ? code->debug_values.items[index].position : NO_POSITION;
}

void rewind_debug_values(struct allocation *alloc) { seek(alloc, 0); }

/* What a walk from the end knows of a variable: where its next record takes effect. */
struct horizon {
  uint32_t record, position;
  uint32_t records; /* of the variable, in all */
  uint32_t beyond;  /* the same for the record after that, as several pieces share one */
};

static uint32_t limit_for(struct horizon *horizon, uint32_t record) {
  if (horizon->record != record + 1)
    *horizon = (struct horizon){record + 1, NO_POSITION, horizon->records, horizon->position};
  return horizon->beyond ? horizon->beyond : NO_POSITION;
}

static bool is_nearly_above(const struct allocation *alloc, block_id above, block_id block) {
  for (unsigned steps = 0; block > above && steps < MOST_DOMINATORS; steps++)
    block = code_block(alloc, block)->dominator;
  return block == above;
}

/* A value that is yet to be computed has no place until then. It gets one if the variable's next value comes later
 * still. Of one that has sunk to another block, that is sure only if no record follows at all. Returns where the record
 * takes effect within its own block. */
static uint32_t delay(struct allocation *alloc, uint32_t index, block_id block, uint32_t limit) {
  struct machine_code *code = alloc->code;
  struct machine_debug_value debug = code->debug_values.items[index];
  const struct live_value *value = operand_value(alloc, &debug.place);
  uint32_t position = debug.position;
  if (!value || !value->block) return position;
  debug.position = code_block(alloc, value->block)->first + value->def - alloc->blocks[value->block].start;
  if (debug.position <= position) return position;
  code->debug_values.items[index].place = (struct operand){0};
  bool is_next = value->block == block ? debug.position < limit
                                       : limit == NO_POSITION && is_nearly_above(alloc, block, value->block);
  if (!is_next || value->flags & (VALUE_DEAD | VALUE_OF_TERMINATOR)) return position;
  array_push(code->arena, &code->debug_values, debug);
  return value->block == block ? debug.position : position;
}

/* Scheduling may have put all of a value's uses before its record. A variable with no other can have it from the
 * start. */
static bool advance(const struct allocation *alloc, struct machine_debug_value *debug, block_id block) {
  const struct live_value *value = operand_value(alloc, &debug->place);
  if (!value || value->block != block || value->flags & VALUE_DEAD) return false;
  uint32_t first = code_block(alloc, block)->first, start = alloc->blocks[block].start;
  if (first + value->last - start > debug->position + 1) return false;
  debug->position = min_u32(debug->position, first + value->def - start);
  return true;
}

void delay_debug_values(struct allocation *alloc) {
  struct machine_code *code = alloc->code;
  /* Between the runs for several banks, the target reorders the code. */
  if (alloc->banks != UINT32_MAX) code->debug_values.count = 0;
  uint32_t count = code->debug_values.count;
  if (!count) return;
  uint32_t variables = 0;
  array_for_each (debug, &code->debug_values)
    if (debug->variable <= INT32_MAX) variables = max_u32(variables, debug->variable);
  struct horizon *horizons = arena_new(alloc->arena, struct horizon, variables + 1);
  array_for_each (debug, &code->debug_values)
    if (debug->variable <= variables) horizons[debug->variable].records++;
  block_id block = code->blocks.count - 1;
  bool has_advanced = false;
  for (uint32_t i = count; i--;) {
    const struct machine_debug_value *debug = &code->debug_values.items[i];
    while (block > ENTRY_BLOCK && code_block(alloc, block)->first > debug->position) block--;
    /* A label, and a later argument of an expression, is a variable of its own. */
    struct horizon alone = {0}, *horizon = debug->variable - 1 < variables ? &horizons[debug->variable] : &alone;
    if (horizon->records == 1) has_advanced |= advance(alloc, &code->debug_values.items[i], block);
    uint32_t position = delay(alloc, i, block, limit_for(horizon, debug->record));
    horizon->position = min_u32(horizon->position, max_u32(position, 1));
  }
  if (code->debug_values.count == count && !has_advanced) return;

  count = code->debug_values.count;
  struct keyed *order = arena_raw(alloc->arena, struct keyed, count);
  const struct machine_debug_value *old = arena_copy(alloc->arena, code->debug_values.items, count * sizeof *old);
  for (uint32_t i = 0; i < count; i++) order[i] = (struct keyed){old[i].position, i};
  sort_keyed(alloc->arena, order, count);
  for (uint32_t i = 0; i < count; i++) code->debug_values.items[i] = old[order[i].value];
}

/* Until the slots are known, the operand keeps its value, with its register and whether it is saved. */
static void locate(const struct allocation *alloc, struct operand *place) {
  const struct live_value *value = &alloc->values[place->value];
  bool is_live = value->flags & VALUE_GLOBAL ? is_live_at(value, alloc->position)
                                             : value->block == alloc->block && value->def <= alloc->position &&
                                                   value->next_use <= alloc->block_end;
  if (value->reg || is_live)
    *place = (struct operand){OPERAND_VREG, !value->reg || value->is_saved, value->reg, place->value};
  else
    *place = (struct operand){0};
}

void locate_debug_values(struct allocation *alloc, uint32_t instruction) {
  for (; alloc->next_debug_position <= instruction; seek(alloc, alloc->next_debug_value + 1)) {
    struct operand *place = &alloc->code->debug_values.items[alloc->next_debug_value].place;
    if (place->kind == OPERAND_VREG) locate(alloc, place);
  }
}

void move_debug_values(struct allocation *alloc, uint32_t instruction, uint32_t new_position) {
  for (; alloc->next_debug_position <= instruction; seek(alloc, alloc->next_debug_value + 1)) {
    struct machine_debug_value *debug = &alloc->code->debug_values.items[alloc->next_debug_value];
    debug->position = new_position;
    if (debug->place.kind != OPERAND_VREG) continue;
    struct live_value *value = &alloc->values[debug->place.value];
    uint32_t spill = value->flags & VALUE_REMAT ? 0 : web_leader(alloc, value)->spill;
    if (spill && (debug->place.flags || value->flags & VALUE_SPILLED_AT_DEF))
      debug->spilled_to = alloc->spills.items[spill].slot + 1;
    bool is_there = debug->place.reg && (value->is_read || !(value->flags & VALUE_REMAT));
    debug->place =
        is_there ? (struct operand){OPERAND_REGISTER, 0, debug->place.reg, value->class_id} : (struct operand){0};
  }
}
