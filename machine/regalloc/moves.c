/* Copies, spills and reloads, singly and in parallel. */
#include "machine/regalloc/state.h"

static void add_edit(struct allocation *alloc, enum edit_kind kind, unsigned class_id, uint32_t subject, register_id to,
                     register_id from) {
  if (to) open_register(alloc, to, alloc->classes[class_id].size);
  array_push(alloc->arena, &alloc->edits,
             (struct edit){alloc->when, subject, to, from, (uint8_t)kind, (uint8_t)class_id});
}

static uint32_t new_spill(struct allocation *alloc, unsigned class_id, uint32_t first, uint32_t last) {
  array_push(alloc->arena, &alloc->spills, (struct spill){.first = first, .last = last, .class_id = (uint8_t)class_id});
  return alloc->spills.count - 1;
}

/* A slot for the moves at the current position only. */
static uint32_t passing_spill(struct allocation *alloc, unsigned class_id) {
  return new_spill(alloc, class_id, alloc->position, alloc->position);
}

uint32_t spill_of(struct allocation *alloc, struct live_value *value) {
  struct live_value *leader = web_leader(alloc, value);
  if (leader->spill) return leader->spill;
  uint32_t first = leader->def, last = leader->last;
  /* A result is stored in all successors. */
  if (leader->flags & VALUE_RESIDENT && (leader->flags & (VALUE_GLOBAL | VALUE_OF_TERMINATOR)) != VALUE_GLOBAL) {
    first = 0;
    last = alloc->position_count;
  }
  for_each_member (member, alloc, leader) {
    first = min_u32(first, alloc->values[member->value].def);
    last = max_u32(last, alloc->values[member->value].last);
  }
  return leader->spill = new_spill(alloc, leader->class_id, first, last);
}

void emit_copy(struct allocation *alloc, struct live_value *value, register_id to, register_id from) {
  value->is_read |= !value->is_saved;
  add_edit(alloc, EDIT_COPY, value->class_id, value_id(alloc, value), to, from);
}

static void keep_resident(struct allocation *alloc, struct live_value *value, struct spill *spill) {
  /* An interval falls short of the later turns of a cycle. */
  if (alloc->blocks[alloc->block].cycle_start > value->def) spill->last = alloc->position_count;
  if (!value->def_reg || value->flags & (VALUE_SPILLED_AT_DEF | VALUE_OF_TERMINATOR)) return;
  value->flags |= VALUE_SPILLED_AT_DEF;
  array_push(alloc->arena, &alloc->saved_values, value_id(alloc, value));
}

void emit_reload(struct allocation *alloc, struct live_value *value, register_id to) {
  if (value->flags & VALUE_REMAT) {
    add_edit(alloc, EDIT_REMAT, value->class_id, value_id(alloc, value), to, NO_REGISTER);
    return;
  }
  uint32_t spill = spill_of(alloc, value);
  if (value->flags & VALUE_RESIDENT) keep_resident(alloc, value, &alloc->spills.items[spill]);
  add_edit(alloc, EDIT_LOAD, value->class_id, spill, to, NO_REGISTER);
}

void emit_result_save(struct allocation *alloc, struct live_value *value) {
  add_edit(alloc, EDIT_SAVE, value->class_id, value_id(alloc, value), NO_REGISTER, value->def_reg);
}

void emit_save(struct allocation *alloc, struct live_value *value, register_id from) {
  if (value->flags & (VALUE_REMAT | VALUE_RESIDENT)) return;
  if (value->spill_cost == 0) array_push(alloc->arena, &alloc->saved_values, value_id(alloc, value));
  value->spill_cost += alloc->frequency + SIZE_COST;
  spill_of(alloc, value);
  add_edit(alloc, EDIT_SAVE, value->class_id, value_id(alloc, value), NO_REGISTER, from);
}

void emit_store(struct allocation *alloc, struct live_value *value, register_id from) {
  add_edit(alloc, EDIT_STORE, value->class_id, spill_of(alloc, value), NO_REGISTER, from);
}

void evict(struct allocation *alloc, register_id reg, unsigned size) {
  for (unsigned unit = reg; unit < reg + size; unit++) {
    if (!set_has(&alloc->occupied, unit)) continue;
    struct live_value *value = holder_of(alloc, unit);
    if (!value->is_saved) emit_save(alloc, value, value->reg);
    release(alloc, value);
  }
}

/* Parallel moves: first all that writes memory, then the copies between registers, and last the loads. */

struct shuffle {
  struct allocation *alloc;
  struct register_set busy;
  uint32_t mark;
  ARRAY(struct edit) afterwards; /* loads of values that stepped aside */
};

static struct live_value *moved(const struct shuffle *shuffle, const struct move *move) {
  return &shuffle->alloc->values[move->value];
}

/* A register to pass a value through. Lacking a free one, the holders of some step aside until give_back. */
static register_id borrow(struct shuffle *shuffle, const struct live_value *value) {
  struct allocation *alloc = shuffle->alloc;
  register_id reg = find_free(alloc, value, TIER_OPEN, &shuffle->busy, 0);
  if (reg) return reg;
  reg = choose_victim(alloc, value, NULL);
  ensure(alloc->arena->failure, reg);
  for (unsigned unit = reg; unit < reg + value->size; unit++) {
    if (!set_has(&alloc->occupied, unit)) continue;
    struct live_value *holder = holder_of(alloc, unit);
    uint32_t spill = passing_spill(alloc, holder->class_id);
    add_edit(alloc, EDIT_STORE, holder->class_id, spill, NO_REGISTER, holder->reg);
    array_push(alloc->arena, &shuffle->afterwards,
               (struct edit){0, spill, holder->reg, 0, EDIT_LOAD, holder->class_id});
    unit = holder->reg + holder->size - 1U;
  }
  return reg;
}

static void give_back(struct shuffle *shuffle) {
  array_for_each (edit, &shuffle->afterwards)
    add_edit(shuffle->alloc, EDIT_LOAD, edit->class_id, edit->subject, edit->to, NO_REGISTER);
  shuffle->afterwards.count = 0;
}

static void load(struct shuffle *shuffle, struct live_value *value, register_id to) {
  struct allocation *alloc = shuffle->alloc;
  if (!(value->flags & VALUE_REMAT)) {
    uint32_t index = spill_of(alloc, value);
    const struct spill *spill = &alloc->spills.items[index];
    if (spill->read_mark == shuffle->mark) {
      add_edit(alloc, EDIT_LOAD, value->class_id, spill->stand_in, to, NO_REGISTER);
      return;
    }
  }
  emit_reload(alloc, value, to);
}

static void copy_to_slot(struct shuffle *shuffle, struct live_value *value, uint32_t spill) {
  register_id reg = borrow(shuffle, value);
  load(shuffle, value, reg);
  add_edit(shuffle->alloc, EDIT_STORE, value->class_id, spill, NO_REGISTER, reg);
  give_back(shuffle);
}

/* Copies aside each slot that one move writes and another reads. */
static void protect_slots(struct shuffle *shuffle) {
  struct allocation *alloc = shuffle->alloc;
  array_for_each (move, &alloc->moves) {
    if (move->to) continue;
    uint32_t index = spill_of(alloc, &alloc->values[move->parameter]);
    struct spill *spill = &alloc->spills.items[index];
    spill->write_mark = shuffle->mark;
    spill->first = min_u32(spill->first, alloc->position);
    spill->last = max_u32(spill->last, alloc->position);
  }
  array_for_each (move, &alloc->moves) {
    struct live_value *value = moved(shuffle, move);
    if (move->from || value->flags & VALUE_REMAT) continue;
    uint32_t index = spill_of(alloc, value);
    if (alloc->spills.items[index].write_mark != shuffle->mark || alloc->spills.items[index].read_mark == shuffle->mark)
      continue;
    uint32_t stand_in = passing_spill(alloc, value->class_id);
    copy_to_slot(shuffle, value, stand_in);
    alloc->spills.items[index].read_mark = shuffle->mark;
    alloc->spills.items[index].stand_in = stand_in;
  }
}

static void write_slots(struct shuffle *shuffle) {
  struct allocation *alloc = shuffle->alloc;
  protect_slots(shuffle);
  array_for_each (move, &alloc->moves) {
    if (move->to) continue;
    struct live_value *parameter = &alloc->values[move->parameter];
    if (move->from)
      emit_store(alloc, parameter, move->from);
    else
      copy_to_slot(shuffle, moved(shuffle, move), spill_of(alloc, parameter));
  }
}

static void count_readers(const struct shuffle *shuffle, const struct move *move, int change) {
  for (unsigned i = 0; i < moved(shuffle, move)->size; i++)
    shuffle->alloc->unit_scratch[move->from + i] += (uint32_t)change;
}

static bool is_ready(const struct shuffle *shuffle, const struct move *move) {
  unsigned size = moved(shuffle, move)->size;
  for (unsigned unit = move->to; unit < move->to + size; unit++)
    if (shuffle->alloc->unit_scratch[unit] > (unit - move->from < size)) return false;
  return true;
}

/* Swapping serves a move if it exchanges whole values and disturbs nothing that has to stay. */
static bool try_swap(struct shuffle *shuffle, struct move *copies, uint32_t count) {
  struct allocation *alloc = shuffle->alloc;
  const struct live_value *value = moved(shuffle, copies);
  register_id from = copies->from, to = copies->to;
  unsigned class_id = value->class_id, size = value->size;
  const struct register_class *classes = alloc->target->classes;
  bool is_overwritten = false;
  for (const struct move *move = copies; move < copies + count; move++) {
    const struct live_value *other = moved(shuffle, move);
    is_overwritten |= move->to == from && other->size == size;
    if (move->from == from || move->from == to) {
      if (other->size != size || classes[other->class_id].bank != classes[class_id].bank) return false;
      if (classes[other->class_id].spill_bytes > classes[class_id].spill_bytes) class_id = other->class_id;
    } else if (move->from < to + size && to < move->from + other->size) {
      return false;
    }
  }
  if (!is_overwritten || (from < to + size && to < from + size)) return false;
  /* It may not be open yet, if it holds a parameter that nothing has defined. */
  open_register(alloc, from, size);
  add_edit(alloc, EDIT_SWAP, class_id, copies->value, to, from);
  for (struct move *move = copies; move < copies + count; move++) {
    if (move->from != from && move->from != to) continue;
    count_readers(shuffle, move, -1);
    move->from = move->from == from ? to : from;
    count_readers(shuffle, move, 1);
  }
  return true;
}

/* No copy can go, so each is on a cycle. Returns how many are left. */
static uint32_t break_cycle(struct shuffle *shuffle, struct move *copies, uint32_t count) {
  struct allocation *alloc = shuffle->alloc;
  struct live_value *value = moved(shuffle, copies);
  bool prefers_swap = alloc->target->swaps_cheaply;
  if (prefers_swap && try_swap(shuffle, copies, count)) return count;
  register_id spare = find_free(alloc, value, TIER_OPEN, &shuffle->busy, 0);
  if (!spare && !prefers_swap && try_swap(shuffle, copies, count)) return count;
  count_readers(shuffle, copies, -1);
  struct edit later = {0, copies->value, copies->to, spare, EDIT_COPY, value->class_id};
  if (spare) {
    add_edit(alloc, EDIT_COPY, value->class_id, copies->value, spare, copies->from);
    set_add(&shuffle->busy, spare, value->size);
  } else {
    later.kind = EDIT_LOAD;
    later.subject = passing_spill(alloc, value->class_id);
    add_edit(alloc, EDIT_STORE, value->class_id, later.subject, NO_REGISTER, copies->from);
  }
  array_push(alloc->arena, &shuffle->afterwards, later);
  copies[0] = copies[count - 1];
  return count - 1;
}

static void copy_registers(struct shuffle *shuffle, struct move *copies, uint32_t count) {
  struct allocation *alloc = shuffle->alloc;
  for (uint32_t i = 0; i < count; i++) count_readers(shuffle, &copies[i], 1);
  while (count) {
    uint32_t left = 0;
    for (uint32_t i = 0; i < count; i++) {
      struct move move = copies[i];
      if (move.to != move.from && !is_ready(shuffle, &move)) {
        copies[left++] = move;
        continue;
      }
      count_readers(shuffle, &move, -1);
      if (move.to != move.from)
        add_edit(alloc, EDIT_COPY, moved(shuffle, &move)->class_id, move.value, move.to, move.from);
    }
    count = left < count ? left : break_cycle(shuffle, copies, count);
  }
  array_for_each (edit, &shuffle->afterwards)
    add_edit(alloc, edit->kind, edit->class_id, edit->subject, edit->to, edit->from);
}

/* Whether repeating its definition is as cheap as a copy. */
static bool is_cheap_to_repeat(const struct allocation *alloc, const struct live_value *value) {
  return value->flags & VALUE_REMAT &&
         !(opcode_info(alloc->target, defining_instruction(alloc, value)->opcode)->properties & OPCODE_LOADS);
}

/* Whether they all go to registers and none spoils the source of a later one, as is usual. */
static bool are_in_order(const struct allocation *alloc) {
  enum { FEW = 8 };
  const struct move *end = alloc->moves.items + alloc->moves.count;
  if (alloc->has_tuples || alloc->moves.count > FEW) return false;
  for (const struct move *move = alloc->moves.items; move < end; move++) {
    if (!move->to) return false;
    for (const struct move *later = move + 1; later < end; later++)
      if (later->from == move->to) return false;
  }
  return true;
}

static void shuffle_moves(struct allocation *alloc, const struct register_set *busy) {
  struct shuffle shuffle = {.alloc = alloc, .mark = next_mark(alloc, 1)};
  if (busy) shuffle.busy = *busy;
  bool writes_memory = false;
  array_for_each (move, &alloc->moves) {
    struct live_value *value = moved(&shuffle, move);
    if (move->to) set_add(&shuffle.busy, move->to, value->size);
    if (move->from) set_add(&shuffle.busy, move->from, value->size);
    value->is_read |= move->from != NO_REGISTER;
    writes_memory |= !move->to;
  }
  if (writes_memory) write_slots(&shuffle);

  struct move *moves = alloc->moves.items;
  uint32_t copy_count = 0;
  for (uint32_t i = 0; i < alloc->moves.count; i++) {
    if (!moves[i].to || !moves[i].from) continue;
    struct move copy = moves[i];
    moves[i] = moves[copy_count];
    moves[copy_count++] = copy;
  }
  copy_registers(&shuffle, moves, copy_count);
  for (uint32_t i = copy_count; i < alloc->moves.count; i++)
    if (moves[i].to) load(&shuffle, moved(&shuffle, &moves[i]), moves[i].to);
}

void emit_moves(struct allocation *alloc, const struct register_set *busy) {
  array_for_each (move, &alloc->moves)
    if (move->to && is_cheap_to_repeat(alloc, &alloc->values[move->value])) move->from = NO_REGISTER;
  if (!are_in_order(alloc)) {
    shuffle_moves(alloc, busy);
  } else {
    array_for_each (move, &alloc->moves) {
      struct live_value *value = &alloc->values[move->value];
      value->is_read |= move->from != NO_REGISTER;
      if (move->from)
        emit_copy(alloc, value, move->to, move->from);
      else
        emit_reload(alloc, value, move->to);
    }
  }
  alloc->moves.count = 0;
}
