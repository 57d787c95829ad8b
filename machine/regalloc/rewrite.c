/* The last pass: settles where values are spilled, shares out slots, and merges the edits into the code. */
#include "base/sort.h"
#include "machine/regalloc/state.h"

/* One store after the definition replaces all the others, if it runs less often. */
static void settle_spills(struct allocation *alloc) {
  array_for_each (id, &alloc->saved_values) {
    struct live_value *value = &alloc->values[*id];
    if (value->def_reg && !(value->flags & VALUE_OF_TERMINATOR) &&
        value->spill_cost > (code_block(alloc, value->block)->frequency + SIZE_COST) * 1.001F)
      value->flags |= VALUE_SPILLED_AT_DEF;
    if (!(value->flags & VALUE_SPILLED_AT_DEF)) continue;
    begin_edits(alloc, value->def + 1, PHASE_DEF_SPILLS);
    emit_store(alloc, value, value->def_reg);
  }
}

static void drop_unread_constants(struct allocation *alloc) {
  array_for_each (id, &alloc->constants) {
    const struct live_value *value = &alloc->values[*id];
    defining_instruction(alloc, value)->flags |= value->is_read ? 0 : INSTRUCTION_DROPPED;
  }
}

/* The room in front of one position. */
struct gap {
  uint32_t edits[PHASE_COUNT - 1]; /* by phase: at first how many there are, and then where the next one goes */
  uint32_t location;
};

static inline uint32_t *gap_for(struct gap *gaps, const struct edit *edit) {
  return &gaps[edit->when / PHASE_COUNT].edits[edit->when % PHASE_COUNT];
}

/* Leaves no edit that needs its value, and counts them. */
static void settle_edits(struct allocation *alloc, struct gap *gaps) {
  array_for_each (edit, &alloc->edits) {
    if (edit->kind == EDIT_REMAT) {
      const struct instruction *def = defining_instruction(alloc, &alloc->values[edit->subject]);
      edit->subject = (uint32_t)(def - alloc->code->instructions.items);
      if (def->opcode == M_UNDEF) edit->kind = EDIT_NOTHING;
    } else if (edit->kind == EDIT_SAVE) {
      struct live_value *value = &alloc->values[edit->subject];
      edit->subject = web_leader(alloc, value)->spill;
      edit->kind = edit->subject && !(value->flags & VALUE_SPILLED_AT_DEF) ? EDIT_STORE : EDIT_NOTHING;
    }
    *gap_for(gaps, edit) += edit->kind != EDIT_NOTHING;
  }
}

static uint32_t new_slot(struct allocation *alloc, unsigned class_id) {
  unsigned bytes = alloc->target->classes[class_id].spill_bytes;
  uint8_t align_log2 = (uint8_t)min_u32(trailing_zeros(bytes), alloc->target->stack_align_log2);
  array_push(alloc->code->arena, &alloc->code->frame->slots, (struct slot){bytes, 0, SLOT_SPILL, align_log2});
  return alloc->code->frame->slots.count - 1;
}

/* Spills of one class share a slot if one ends before the other starts. */
static void share_slots(struct allocation *alloc) {
  struct spill *spills = alloc->spills.items;
  uint32_t count = alloc->spills.count - 1;
  if (!count) return;
  /* Before the mark, as the two arenas may be one. */
  array_reserve(alloc->code->arena, &alloc->code->frame->slots, count);
  struct arena_mark mark = arena_mark(alloc->arena);
  struct keyed *events = arena_raw(alloc->arena, struct keyed, 2 * (size_t)count);
  for (uint32_t i = 0; i < count; i++) {
    events[2 * (size_t)i] = (struct keyed){2 * (uint64_t)spills[i + 1].first, i + 1};
    events[2 * (size_t)i + 1] = (struct keyed){2 * (uint64_t)spills[i + 1].last + 1, i + 1};
  }
  sort_keyed(alloc->arena, events, 2 * (size_t)count);
  uint32_t *ended = arena_new(alloc->arena, uint32_t, alloc->target->class_count); /* lists through `stand_in` */
  for (size_t i = 0; i < 2 * (size_t)count; i++) {
    struct spill *spill = &spills[events[i].value];
    uint32_t *list = &ended[spill->class_id];
    if (events[i].key & 1) {
      spill->stand_in = *list;
      *list = events[i].value;
    } else if (*list && !alloc->code->frame->calls_returns_twice) {
      spill->slot = spills[*list].slot;
      *list = spills[*list].stand_in;
    } else {
      spill->slot = new_slot(alloc, spill->class_id);
    }
  }
  arena_rewind(alloc->arena, mark);
}

static struct operand edit_operand(const struct edit *edit, register_id reg) {
  return (struct operand){OPERAND_REGISTER, 0, reg, edit->class_id};
}

static void write_remat(struct machine_code *code, const struct edit *edit, struct instruction *out) {
  const struct instruction *def = &code->instructions.items[edit->subject];
  array_reserve(code->arena, &code->operands, def->operand_count);
  struct operand *operands = instruction_operands(code, out);
  for (unsigned i = 1; i < def->operand_count; i++) operands[i] = instruction_operands(code, def)[i];
  operands[0] = edit_operand(edit, edit->to);
  out->opcode = def->opcode;
  out->operand_count = def->operand_count;
  out->def_count = 1;
  out->flags = def->flags & ~INSTRUCTION_PASSING_FLAGS;
  out->modifiers = def->modifiers;
}

/* Copies, stores and loads come in no order that a branch could learn, so a table tells them apart. */
static void write_move(const struct allocation *alloc, const struct edit *edit, struct instruction *out) {
  static const struct {
    uint8_t opcode, operand_count, def_count;
  } forms[] = {[EDIT_COPY] = {M_COPY, 2, 1},
               [EDIT_SWAP] = {M_SWAP, 2, 2},
               [EDIT_STORE] = {M_SPILL, 3, 0},
               [EDIT_LOAD] = {M_RELOAD, 3, 1}};
  out->opcode = forms[edit->kind].opcode;
  out->operand_count = forms[edit->kind].operand_count;
  out->def_count = forms[edit->kind].def_count;
  bool names_slot = out->operand_count == 3;
  array_reserve(alloc->code->arena, &alloc->code->operands, 3);
  struct operand *operands = instruction_operands(alloc->code, out);
  const struct operand sources[] = {edit_operand(edit, edit->from),
                                    slot_operand(alloc->spills.items[edit->subject * names_slot].slot)};
  operands[0] = edit_operand(edit, edit->to | edit->from * !edit->to);
  operands[1] = sources[names_slot];
  operands[2] = immediate_operand(0);
}

static void write_edits(const struct allocation *alloc, struct gap *gaps, struct instruction *rewritten) {
  struct machine_code *code = alloc->code;
  array_for_each (edit, &alloc->edits) {
    if (edit->kind == EDIT_NOTHING) continue;
    struct instruction *out = &rewritten[(*gap_for(gaps, edit))++];
    *out = (struct instruction){.first_operand = code->operands.count,
                                .location = gaps[edit->when / PHASE_COUNT].location};
    if (edit->kind == EDIT_REMAT)
      write_remat(code, edit, out);
    else
      write_move(alloc, edit, out);
    code->operands.count += out->operand_count;
  }
}

static void count_spills(const struct allocation *alloc) {
  uint64_t spills = 0, reloads = 0;
  array_for_each (edit, &alloc->edits) {
    spills += edit->kind == EDIT_STORE;
    reloads += edit->kind == EDIT_LOAD;
  }
  fragment_count(alloc->code->function->fragment, "spills", spills);
  fragment_count(alloc->code->function->fragment, "reloads", reloads);
}

/* Leaves the parameters of other banks, and their arguments. */
static void drop_parameters(struct allocation *alloc, block_id id) {
  struct machine_block *block = code_block(alloc, id);
  const struct list incoming = alloc->blocks[id].incoming;
  uint32_t *vregs = alloc->code->vregs.items, kept = 0;
  for (uint32_t i = 0; i < block->params.count; i++) {
    if (alloc->classes[alloc->code->classes.items[vregs[block->params.first + i]]].end_word) continue;
    for (uint32_t j = 0; j < incoming.count; j++) {
      uint32_t *arguments = vregs + alloc->code->edges.items[alloc->incoming[incoming.first + j].edge].arguments;
      arguments[kept] = arguments[i];
    }
    vregs[block->params.first + kept++] = vregs[block->params.first + i];
  }
  block->params.count = kept;
}

/* Leaves room for the edits of a gap from `count` on, and returns its end. */
static inline uint32_t open_gap(struct gap *gap, uint32_t count, uint32_t location) {
  uint32_t spills = count + gap->edits[PHASE_ARRIVAL], operands = spills + gap->edits[PHASE_DEF_SPILLS];
  uint32_t end = operands + gap->edits[PHASE_OPERANDS];
  *gap = (struct gap){{count, spills, operands}, location};
  return end;
}

static uint32_t spread_block(struct allocation *alloc, block_id id, struct gap *gaps, struct instruction *out,
                             uint32_t count) {
  const struct machine_block *block = code_block(alloc, id);
  const struct instruction *old = alloc->code->instructions.items;
  struct gap *first_gap = gaps + alloc->blocks[id].start + 1, *gap = first_gap;
  for (const struct instruction *from = old + block->first, *end = old + block->end; from < end; from++) {
    count = open_gap(gap++, count, from->location);
    unsigned flags = from->flags;
    out[count] = *from;
    out[count].flags = flags & ~INSTRUCTION_PASSING_FLAGS;
    count += !(flags & INSTRUCTION_DROPPED);
  }
  while (unlikely(alloc->next_debug_position < block->end)) {
    uint32_t index = max_u32(alloc->next_debug_position, block->first);
    move_debug_values(alloc, index, first_gap[index - block->first].edits[PHASE_OPERANDS]);
  }
  if (unlikely(alloc->banks != UINT32_MAX)) drop_parameters(alloc, id);
  return count;
}

static uint32_t spread_split_block(struct allocation *alloc, block_id id, struct gap *gaps, struct instruction *out,
                                   uint32_t count) {
  uint32_t location = out[code_block(alloc, code_block(alloc, id)->dominator)->end - 1].location;
  count = open_gap(&gaps[alloc->position_count + (id - alloc->block_count)], count, location);
  out[count] = (struct instruction){.opcode = M_JUMP, .location = location};
  return count + 1;
}

void rewrite_code(struct allocation *alloc) {
  struct machine_code *code = alloc->code;
  uint32_t split_blocks = code->blocks.count - alloc->block_count;
  struct gap *gaps = arena_new(alloc->arena, struct gap, alloc->position_count + split_blocks);
  drop_unread_constants(alloc);
  settle_spills(alloc);
  settle_edits(alloc, gaps);
  share_slots(alloc);
  /* From here on, only debug values ask about values. */
  if (!code->debug_values.count) {
    arena_drop(alloc->arena, alloc->values);
    arena_drop(alloc->arena, alloc->ranges.items);
    arena_collect(alloc->arena);
  }
  rewind_debug_values(alloc);

  /* Layout will add a few more. */
  size_t most = (size_t)code->instructions.count + alloc->edits.count + split_blocks;
  ARRAY(struct instruction) rewritten = {0};
  array_expect(code->arena, &rewritten, most + 2 * (size_t)code->blocks.count);
  array_reserve(code->arena, &rewritten, most);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    uint32_t first = rewritten.count;
    rewritten.count = id < alloc->block_count ? spread_block(alloc, id, gaps, rewritten.items, first)
                                              : spread_split_block(alloc, id, gaps, rewritten.items, first);
    struct machine_block *block = code_block(alloc, id);
    block->first = first;
    block->end = rewritten.count;
    if (alloc->banks == UINT32_MAX) block->params.count = 0;
  }
  write_edits(alloc, gaps, rewritten.items);
  if (is_watching(code->function->fragment->counter)) count_spills(alloc);
  code->instructions.items = rewritten.items;
  code->instructions.count = rewritten.count;
  code->instructions.capacity = rewritten.capacity;
}
