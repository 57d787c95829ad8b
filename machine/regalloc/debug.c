/* Turns the virtual registers of debug values into places. It only looks on, so it never changes the code. */
#include "base/sort.h"
#include "machine/regalloc/state.h"

enum { LOOKAHEAD = 64 };

static void seek(struct allocation *alloc, uint32_t index) {
  const struct machine_code *code = alloc->code;
  alloc->next_debug_value = index;
  alloc->next_debug_position =
      index < code->debug_values.count ? code->debug_values.items[index].position : NO_POSITION;
}

void rewind_debug_values(struct allocation *alloc) { seek(alloc, 0); }

/* The instruction after its value's definition, if that is yet to come in the same block and the variable gets no
 * other value meanwhile; otherwise 0. */
static uint32_t delayed_position(const struct allocation *alloc, const struct machine_debug_value *debug) {
  const struct machine_code *code = alloc->code;
  const struct live_value *value = operand_value(alloc, &debug->place);
  if (!value || !value->block || value->flags & (VALUE_DEAD | VALUE_OF_TERMINATOR)) return 0;
  uint32_t first = code_block(alloc, value->block)->first,
           after = first + value->def - alloc->blocks[value->block].start;
  if (debug->position < first || debug->position >= after) return 0;
  const struct machine_debug_value *end = array_end(&code->debug_values);
  for (const struct machine_debug_value *other = debug + 1; other < end && other->position <= after; other++)
    if (other - debug > LOOKAHEAD || (other->variable == debug->variable && other->record != debug->record)) return 0;
  return after;
}

void delay_debug_values(struct allocation *alloc) {
  struct machine_code *code = alloc->code;
  /* Between the runs for several banks, the target reorders the code. */
  if (alloc->banks != UINT32_MAX) code->debug_values.count = 0;
  uint32_t count = code->debug_values.count;
  for (uint32_t i = 0; i < count; i++) {
    struct machine_debug_value later = code->debug_values.items[i];
    later.position = delayed_position(alloc, &code->debug_values.items[i]);
    if (later.position) array_push(code->arena, &code->debug_values, later);
  }
  if (code->debug_values.count == count) return;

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
