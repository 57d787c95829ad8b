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

/* Leaves no edit that needs its value. */
static void settle_edits(struct allocation *alloc) {
  array_for_each (edit, &alloc->edits) {
    if (edit->kind == EDIT_REMAT) {
      edit->subject =
          (uint32_t)(defining_instruction(alloc, &alloc->values[edit->subject]) - alloc->code->instructions.items);
    } else if (edit->kind == EDIT_SAVE) {
      struct live_value *value = &alloc->values[edit->subject];
      edit->subject = web_leader(alloc, value)->spill;
      edit->kind = edit->subject && !(value->flags & VALUE_SPILLED_AT_DEF) ? EDIT_STORE : EDIT_NOTHING;
    }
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

struct rewriter {
  struct allocation *alloc;
  const struct keyed *next; /* the edits, in order */
  struct instruction *out;
  uint32_t count;
  uint32_t location;
};

static struct operand *append(struct rewriter *rewriter, unsigned opcode, unsigned def_count, unsigned operand_count) {
  struct machine_code *code = rewriter->alloc->code;
  rewriter->out[rewriter->count++] = (struct instruction){.opcode = (uint16_t)opcode,
                                                          .operand_count = (uint16_t)operand_count,
                                                          .def_count = (uint8_t)def_count,
                                                          .first_operand = code->operands.count,
                                                          .location = rewriter->location};
  array_reserve(code->arena, &code->operands, operand_count);
  code->operands.count += operand_count;
  return code->operands.items + code->operands.count - operand_count;
}

static struct operand edit_operand(const struct edit *edit, register_id reg) {
  return (struct operand){OPERAND_REGISTER, 0, reg, edit->class_id};
}

static void write_memory_edit(struct rewriter *rewriter, const struct edit *edit) {
  bool loads = edit->kind == EDIT_LOAD;
  fragment_count(rewriter->alloc->code->function->fragment, loads ? "reloads" : "spills");
  struct operand *operands = append(rewriter, loads ? M_RELOAD : M_SPILL, loads, 3);
  operands[0] = edit_operand(edit, loads ? edit->to : edit->from);
  operands[1] = slot_operand(rewriter->alloc->spills.items[edit->subject].slot);
  operands[2] = immediate_operand(0);
}

static void write_remat(struct rewriter *rewriter, const struct edit *edit) {
  struct allocation *alloc = rewriter->alloc;
  const struct instruction *def = &alloc->code->instructions.items[edit->subject];
  if (def->opcode == M_UNDEF) return;
  struct operand *operands = append(rewriter, def->opcode, 1, def->operand_count);
  memcpy(operands, instruction_operands(alloc->code, def), def->operand_count * sizeof *operands);
  operands[0] = edit_operand(edit, edit->to);
  rewriter->out[rewriter->count - 1].flags = def->flags & ~INSTRUCTION_PASSING_FLAGS;
  rewriter->out[rewriter->count - 1].modifiers = def->modifiers;
}

static void write_edit(struct rewriter *rewriter, const struct edit *edit) {
  switch (edit->kind) {
  case EDIT_NOTHING: break;
  case EDIT_STORE:
  case EDIT_LOAD: write_memory_edit(rewriter, edit); break;
  case EDIT_REMAT: write_remat(rewriter, edit); break;
  default: {
    bool swaps = edit->kind == EDIT_SWAP;
    struct operand *operands = append(rewriter, swaps ? M_SWAP : M_COPY, 1U + swaps, 2);
    operands[0] = edit_operand(edit, edit->to);
    operands[1] = edit_operand(edit, edit->from);
  }
  }
}

static inline void write_edits(struct rewriter *rewriter, uint32_t position, enum edit_phase phase) {
  for (; unlikely(rewriter->next->key <= position * PHASE_COUNT + phase); rewriter->next++)
    write_edit(rewriter, &rewriter->alloc->edits.items[rewriter->next->value]);
}

/* Leaves the parameters of other banks, and their arguments. */
static void drop_parameters(struct allocation *alloc, block_id id) {
  struct machine_block *block = code_block(alloc, id);
  const struct list incoming = alloc->blocks[id].incoming;
  uint32_t *vregs = alloc->code->vregs.items, kept = 0;
  for (uint32_t i = 0; alloc->banks != UINT32_MAX && i < block->params.count; i++) {
    if (alloc->classes[alloc->code->classes.items[vregs[block->params.first + i]]].end_word) continue;
    for (uint32_t j = 0; j < incoming.count; j++) {
      uint32_t *arguments = vregs + alloc->code->edges.items[alloc->incoming[incoming.first + j].edge].arguments;
      arguments[kept] = arguments[i];
    }
    vregs[block->params.first + kept++] = vregs[block->params.first + i];
  }
  block->params.count = kept;
}

static void write_split_block(struct rewriter *rewriter, block_id id) {
  struct allocation *alloc = rewriter->alloc;
  rewriter->location = rewriter->out[code_block(alloc, code_block(alloc, id)->dominator)->end - 1].location;
  write_edits(rewriter, alloc->position_count + (id - alloc->block_count), PHASE_OPERANDS);
  append(rewriter, M_JUMP, 0, 0);
}

/* Writes what goes before an old instruction, and returns the next one that has anything before it. */
static uint32_t write_insertions(struct rewriter *rewriter, uint32_t index, uint32_t position) {
  struct allocation *alloc = rewriter->alloc;
  rewriter->location = alloc->code->instructions.items[index].location;
  if (unlikely(index >= alloc->next_debug_position)) {
    write_edits(rewriter, position, PHASE_DEF_SPILLS);
    move_debug_values(alloc, index, rewriter->count);
  }
  write_edits(rewriter, position, PHASE_OPERANDS);
  return (uint32_t)min_u64(rewriter->next->key / PHASE_COUNT - position + index, alloc->next_debug_position);
}

static void write_block(struct rewriter *rewriter, block_id id) {
  struct allocation *alloc = rewriter->alloc;
  const struct machine_block *block = code_block(alloc, id);
  const struct instruction *old = alloc->code->instructions.items;
  uint32_t to_position = alloc->blocks[id].start + 1 - block->first;
  for (uint32_t i = block->first; i < block->end;) {
    uint32_t end = min_u32(write_insertions(rewriter, i, i + to_position), block->end);
    struct instruction *out = rewriter->out + rewriter->count;
    for (const struct instruction *from = old + i; from < old + end; from++) {
      *out = *from;
      out->flags &= ~INSTRUCTION_PASSING_FLAGS;
      out += !(from->flags & INSTRUCTION_DROPPED);
    }
    rewriter->count = (uint32_t)(out - rewriter->out);
    i = end;
  }
  if (block->params.count) drop_parameters(alloc, id);
}

/* The walk's edits are in order already, and the few that came later are merged in. The list ends with a key that
 * is never reached. */
static const struct keyed *order_edits(struct allocation *alloc) {
  const struct edit *edits = alloc->edits.items;
  uint32_t count = alloc->edits.count, ordered = min_u32(count, 1);
  while (ordered < count && edits[ordered - 1].when <= edits[ordered].when) ordered++;
  struct keyed *order = arena_raw(alloc->arena, struct keyed, count + 1), *late = order + ordered, *out = order;
  for (uint32_t i = ordered; i < count; i++) order[i] = (struct keyed){edits[i].when, i};
  sort_keyed(alloc->arena, late, count - ordered);
  order[count].key = UINT64_MAX;
  for (uint32_t i = 0; i < ordered; i++) {
    while (late->key < edits[i].when) *out++ = *late++;
    *out++ = (struct keyed){edits[i].when, i};
  }
  return order;
}

void rewrite_code(struct allocation *alloc) {
  struct machine_code *code = alloc->code;
  drop_unread_constants(alloc);
  settle_spills(alloc);
  settle_edits(alloc);
  share_slots(alloc);
  /* From here on, only debug values ask about values. */
  if (!code->debug_values.count) {
    arena_drop(alloc->arena, alloc->values);
    arena_drop(alloc->arena, alloc->ranges.items);
    arena_collect(alloc->arena);
  }
  rewind_debug_values(alloc);

  uint32_t edit_count = alloc->edits.count;
  const struct keyed *order = order_edits(alloc);

  /* Layout will add a few more. */
  size_t most = (size_t)code->instructions.count + edit_count + (code->blocks.count - alloc->block_count);
  ARRAY(struct instruction) rewritten = {0};
  array_expect(code->arena, &rewritten, most + 2 * (size_t)code->blocks.count);
  array_reserve(code->arena, &rewritten, most);
  struct rewriter rewriter = {alloc, order, rewritten.items, 0, 0};
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    uint32_t first = rewriter.count;
    if (id < alloc->block_count)
      write_block(&rewriter, id);
    else
      write_split_block(&rewriter, id);
    code_block(alloc, id)->first = first;
    code_block(alloc, id)->end = rewriter.count;
  }
  code->instructions.items = rewriter.out;
  code->instructions.count = rewriter.count;
  code->instructions.capacity = rewritten.capacity;
}
