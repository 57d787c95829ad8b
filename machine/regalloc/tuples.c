/* Takes the copies out of M_EXTRACT before the scan.
 *
 * A part of a tuple that is only collected to be taken apart is the value that went in. A tuple that is only ever
 * taken apart is scattered where it is born, so that each piece dies by itself. Otherwise an instruction reads a part
 * in place, by naming the whole tuple until allocation is over. */
#include "machine/regalloc/state.h"

struct tuple_facts {
  const struct instruction *collect; /* that defines it */
  vreg_id *pieces;                   /* by unit, of one that is to be scattered */
  vreg_id same;                      /* what to call it instead, or 0 */
  bool stays_whole, is_piece;
  bool is_argument;
  struct part paired; /* of an argument: the pair that it has gone into */
  block_id paired_in;
};

/* What is asked of every operand, apart from the facts so that it stays in the cache. */
enum {
  IS_USED = 1 << 0,       /* by other than an extract */
  IS_OWN = 1 << 1,        /* of a bank that this run allocates */
  LIES_IN_OTHER = 1 << 2, /* a part, or the half of a pair */
  IS_SCATTERED = 1 << 3
};

struct splitter {
  struct allocation *alloc;
  uint8_t *traits;           /* by value */
  struct tuple_facts *facts; /* by value */
  block_id block;            /* being rewritten */
  bool pairs_arguments;
  index_array parts; /* in the order of their definitions */
};

static bool is_used(const struct splitter *splitter, vreg_id id) { return splitter->traits[id] & IS_USED; }

static struct part resolve(const struct allocation *alloc, vreg_id whole, unsigned offset) {
  struct part outer = alloc->parts[whole];
  return outer.whole ? (struct part){outer.whole, outer.offset + offset} : (struct part){whole, offset};
}

/* Where the parts of a collect already lie side by side in one tuple, if they do. */
static struct part common_source(const struct allocation *alloc, const struct operand *parts, unsigned count) {
  struct part first = {0};
  for (unsigned i = 0, offset = 0; i < count; offset += collected_units(alloc->code, &parts[i++])) {
    if (parts[i].kind != OPERAND_VREG) return (struct part){0};
    struct part part = alloc->parts[parts[i].value];
    if (!i) first = part;
    if (part.whole != first.whole || part.offset != first.offset + offset) return (struct part){0};
  }
  return first;
}

static bool is_ordinary(const struct allocation *alloc, const struct instruction *instruction) {
  const struct opcode_info *info = opcode_info(alloc->target, instruction->opcode);
  return instruction->opcode >= M_FIRST_TARGET && !info->clobbers && !(info->properties & OPCODE_RETURN) &&
         !instruction_site(alloc->code, instruction);
}

static void note_instruction(struct splitter *splitter, struct instruction *instruction, bool is_terminator) {
  struct allocation *alloc = splitter->alloc;
  const struct operand *operands = instruction_operands(alloc->code, instruction);
  if ((instruction->opcode == M_EXTRACT || instruction->opcode == M_COLLECT) && operand_value(alloc, operands)) {
    struct part part = {0};
    if (instruction->opcode == M_EXTRACT)
      part = resolve(alloc, operands[1].value, operands[2].value);
    else if (instruction->operand_count > 2)
      part = common_source(alloc, operands + 1, instruction->operand_count - 1U);
    if (part.whole) {
      alloc->parts[operands[0].value] = part;
      splitter->traits[operands[0].value] |= LIES_IN_OTHER;
      array_push(alloc->arena, &splitter->parts, operands[0].value);
      return;
    }
    splitter->facts[operands[0].value].collect = instruction;
    splitter->pairs_arguments |= operands[1].kind == OPERAND_VREG && splitter->facts[operands[1].value].is_argument;
  }
  for (unsigned i = 0; instruction->opcode == M_ENTRY && i < instruction->def_count; i++)
    if (operands[i].kind == OPERAND_VREG) splitter->facts[operands[i].value].is_argument = true;
  uint8_t *traits = splitter->traits;
  size_t first_use = is_terminator ? 0 : instruction->def_count;
  unsigned any = 0;
  /* Value 0 stands in for the operands of other kinds, which come in no order that a branch could learn. */
  for (size_t i = 0, count = instruction->operand_count; i < count; i++)
    any |= traits[operands[i].value & mask_if(operands[i].kind == OPERAND_VREG)] |= IS_USED * (i >= first_use);
  /* Where banks are allocated apart, that spares each run the operands of most instructions of the other. */
  if (!(any & IS_OWN) && is_ordinary(alloc, instruction)) instruction->flags |= INSTRUCTION_DEMANDS;
}

static void note_uses(struct splitter *splitter) {
  struct allocation *alloc = splitter->alloc;
  for (block_id id = ENTRY_BLOCK; id < alloc->block_count; id++) {
    const struct machine_block *block = code_block(alloc, id);
    for (uint32_t i = block->first; i < block->end; i++)
      note_instruction(splitter, &alloc->code->instructions.items[i], i + 1 == block->end);
    for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count; edge++) {
      const struct machine_edge *leaving = &alloc->code->edges.items[edge];
      for (uint32_t i = 0; i < code_block(alloc, leaving->to)->params.count; i++)
        splitter->traits[alloc->code->vregs.items[leaving->arguments + i]] |= IS_USED;
    }
  }
}

static vreg_id final_name(const struct splitter *splitter, vreg_id id) {
  while (splitter->facts[id].same) id = splitter->facts[id].same;
  return id;
}

/* Makes a value another name for its whole, if it is all of it. */
static void try_renaming(struct splitter *splitter, vreg_id id) {
  const struct allocation *alloc = splitter->alloc;
  vreg_id whole = alloc->parts[id].whole;
  if (alloc->values[whole].class_id != alloc->values[id].class_id) return;
  splitter->facts[id].same = whole;
  splitter->traits[whole] |= splitter->traits[id] & IS_USED;
}

static void look_through_collect(struct splitter *splitter, vreg_id id) {
  struct allocation *alloc = splitter->alloc;
  struct part *part = &alloc->parts[id];
  const struct tuple_facts *whole = &splitter->facts[part->whole];
  if (!whole->collect || is_used(splitter, part->whole)) return;
  const struct operand *operands = instruction_operands(alloc->code, whole->collect);
  unsigned start = 0;
  for (unsigned i = 1; i < whole->collect->operand_count && start <= part->offset; i++) {
    unsigned end = start + collected_units(alloc->code, &operands[i]);
    if (operands[i].kind == OPERAND_VREG && part->offset + alloc->values[id].size <= end) {
      *part = resolve(alloc, operands[i].value, part->offset - start);
      return;
    }
    start = end;
  }
}

/* Larger parts come first, so a part is either a piece, or lies in one, or spoils the scatter. */
static void choose_piece(struct splitter *splitter, vreg_id id) {
  struct allocation *alloc = splitter->alloc;
  struct part part = alloc->parts[id];
  struct tuple_facts *whole = &splitter->facts[part.whole];
  if (!whole->pieces) whole->pieces = arena_new(alloc->arena, vreg_id, alloc->values[part.whole].size);
  splitter->traits[part.whole] |= IS_SCATTERED;
  vreg_id *pieces = whole->pieces + part.offset;
  unsigned size = alloc->values[id].size;
  for (unsigned i = 1; i < size; i++) whole->stays_whole |= pieces[i] != pieces[0];
  if (pieces[0]) return;
  for (unsigned i = 0; i < size; i++) pieces[i] = id;
}

static bool may_scatter(const struct splitter *splitter, vreg_id id) {
  return !is_used(splitter, id) && !splitter->facts[id].stays_whole;
}

static bool is_live_part(const struct splitter *splitter, vreg_id id) {
  return is_used(splitter, id) && !splitter->facts[id].same;
}

static void choose_pieces(struct splitter *splitter) {
  struct allocation *alloc = splitter->alloc;
  uint64_t sizes = 0;
  array_for_each (id, &splitter->parts) {
    look_through_collect(splitter, *id);
    try_renaming(splitter, *id);
    sizes |= 1ULL << alloc->values[*id].size;
  }
  for (; sizes; sizes ^= 1ULL << log2_floor(sizes))
    array_for_each (id, &splitter->parts)
      if (alloc->values[*id].size == log2_floor(sizes) && is_live_part(splitter, *id) &&
          may_scatter(splitter, alloc->parts[*id].whole))
        choose_piece(splitter, *id);

  array_for_each (id, &splitter->parts) {
    struct part *part = &alloc->parts[*id];
    if (!is_live_part(splitter, *id) || !may_scatter(splitter, part->whole)) continue;
    vreg_id piece = splitter->facts[part->whole].pieces[part->offset];
    splitter->facts[piece].is_piece = true;
    if (piece == *id) continue;
    *part = (struct part){piece, part->offset - alloc->parts[piece].offset};
    try_renaming(splitter, *id);
  }
}

/* Rewriting */

/* Whether the part is in a register of its class wherever its whole is. */
static bool fits_in_place(const struct allocation *alloc, vreg_id id, struct part part) {
  const struct class_state *whole = &alloc->classes[alloc->values[part.whole].class_id];
  const uint64_t *allowed = alloc->classes[alloc->values[id].class_id].starts;
  unsigned offset = part.offset;
  for (unsigned i = whole->first_word; i < whole->end_word; i++) {
    uint64_t spilled = offset ? whole->starts[i] >> (64 - offset) : 0;
    if (whole->starts[i] << offset & ~allowed[i] || (spilled && spilled & ~allowed[i + 1])) return false;
  }
  return true;
}

static bool changes_bank(const struct allocation *alloc, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(alloc->code, instruction);
  if (instruction->opcode != M_COPY || operands[1].kind != OPERAND_VREG) return false;
  const struct live_value *to = &alloc->values[operands[0].value], *from = &alloc->values[operands[1].value];
  return alloc->classes[to->class_id].bank != alloc->classes[from->class_id].bank;
}

static void rewrite_use(struct splitter *splitter, const struct instruction *instruction, struct operand *use) {
  struct allocation *alloc = splitter->alloc;
  const struct operand *operands = instruction_operands(alloc->code, instruction);
  vreg_id id = use->value = final_name(splitter, use->value);
  const struct tuple_facts *facts = &splitter->facts[id];
  bool is_paired = facts->paired_in == ENTRY_BLOCK || facts->paired_in == splitter->block;
  struct part part = is_paired ? facts->paired : alloc->parts[id];
  if (!part.whole || facts->is_piece || use->reg || use->flags || instruction->opcode == M_ASM) return;
  bool only_moves = instruction->opcode < M_ASM && instruction->def_count && operand_value(alloc, operands) &&
                    !changes_bank(alloc, instruction);
  if (only_moves || !fits_in_place(alloc, id, part)) return;
  use->value = part.whole;
  array_push(alloc->arena, &alloc->part_reads,
             (struct part_read){(uint32_t)(use - alloc->code->operands.items), (uint8_t)part.offset,
                                alloc->values[id].class_id});
}

/* Only a part has another name. */
static inline void rewrite_uses(struct splitter *splitter, const struct instruction *instruction) {
  struct operand *operands = instruction_operands(splitter->alloc->code, instruction);
  for (struct operand *use = operands + instruction->def_count, *end = operands + instruction->operand_count; use < end;
       use++)
    if (splitter->traits[use->value & mask_if(use->kind == OPERAND_VREG)] & LIES_IN_OTHER)
      rewrite_use(splitter, instruction, use);
}

static void add_scatter(struct splitter *splitter, vreg_id whole, uint32_t location) {
  struct machine_code *code = splitter->alloc->code;
  const vreg_id *pieces = splitter->facts[whole].pieces;
  if (!pieces || !may_scatter(splitter, whole)) return;
  struct instruction scatter = {
      .opcode = M_EXTRACT, .flags = INSTRUCTION_SCATTERS, .first_operand = code->operands.count, .location = location};
  for (unsigned i = 0; i < splitter->alloc->values[whole].size; i++) {
    if (!pieces[i] || (i && pieces[i] == pieces[i - 1])) continue;
    array_push(code->arena, &code->operands, vreg_operand(pieces[i]));
    scatter.def_count++;
  }
  array_push(code->arena, &code->operands, vreg_operand(whole));
  scatter.operand_count = scatter.def_count + 1;
  array_push(splitter->alloc->arena, &code->instructions, scatter);
}

/* Reading the halves of an argument from their pair lets the pair stay where they arrive. */
static void note_pairing(struct splitter *splitter, const struct instruction *collect) {
  const struct operand *operands = instruction_operands(splitter->alloc->code, collect);
  const struct live_value *pair = operand_value(splitter->alloc, operands);
  if (!pair || pair->size != 2 || collect->operand_count != 3 || !is_used(splitter, operands->value)) return;
  for (unsigned i = 0; i < 2; i++) {
    if (operands[i + 1].kind != OPERAND_VREG) continue;
    struct tuple_facts *half = &splitter->facts[operands[i + 1].value];
    if (!half->is_argument || half->paired_in == ENTRY_BLOCK) continue;
    half->paired = (struct part){operands->value, i};
    half->paired_in = splitter->block;
    splitter->traits[operands[i + 1].value] |= LIES_IN_OTHER;
  }
}

static inline void rewrite_instruction(struct splitter *splitter, const struct instruction *old) {
  struct allocation *alloc = splitter->alloc;
  struct machine_code *code = alloc->code;
  struct operand *operands = instruction_operands(code, old);
  bool is_part = (old->opcode == M_EXTRACT || old->opcode == M_COLLECT) && operands->kind == OPERAND_VREG &&
                 alloc->parts[operands->value].whole;
  if (is_part && (!is_live_part(splitter, operands->value) || splitter->facts[operands->value].is_piece)) return;
  array_reserve(alloc->arena, &code->instructions, 1);
  struct instruction *copy = memcpy(&code->instructions.items[code->instructions.count++], old, sizeof *old);
  if (old->flags & INSTRUCTION_DEMANDS) return;
  if (is_part) {
    operands[1] = vreg_operand(alloc->parts[operands->value].whole);
    operands[2] = immediate_operand(alloc->parts[operands->value].offset);
    copy->opcode = M_EXTRACT;
    copy->operand_count = 3;
  } else {
    rewrite_uses(splitter, old);
    if (old->opcode == M_COLLECT) note_pairing(splitter, old);
  }
  for (unsigned i = 0; i < old->def_count; i++) {
    const struct operand *def = &instruction_operands(code, old)[i];
    if (def->kind == OPERAND_VREG && splitter->traits[def->value] & IS_SCATTERED)
      add_scatter(splitter, def->value, old->location);
  }
}

static void rewrite_blocks(struct splitter *splitter) {
  struct machine_code *code = splitter->alloc->code;
  const struct instruction *old = code->instructions.items;
  /* Allocation will write them all again. */
  code->instructions.items = arena_raw(splitter->alloc->arena, struct instruction, code->instructions.count);
  code->instructions.capacity = code->instructions.count;
  code->instructions.count = 0;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    struct machine_block *block = &code->blocks.items[id];
    uint32_t first = code->instructions.count;
    splitter->block = id;
    for (uint32_t i = 0; i < block->params.count; i++)
      add_scatter(splitter, code->vregs.items[block->params.first + i], old[block->first].location);
    for (uint32_t i = block->first; i < block->end; i++) rewrite_instruction(splitter, &old[i]);
    block->first = first;
    block->end = code->instructions.count;
  }
  array_for_each (id, &code->vregs) *id = final_name(splitter, *id);
  code->debug_values.count = 0; /* their positions are lost */
}

void simplify_tuples(struct allocation *alloc) {
  if (!alloc->has_tuples) return;
  uint32_t count = alloc->code->classes.count;
  struct splitter splitter = {alloc, arena_raw(alloc->arena, uint8_t, count),
                              .facts = arena_new(alloc->arena, struct tuple_facts, count)};
  alloc->parts = arena_new(alloc->arena, struct part, count);
  for (vreg_id id = 0; id < count; id++)
    splitter.traits[id] = alloc->classes[alloc->code->classes.items[id]].end_word ? IS_OWN : 0;
  note_uses(&splitter);
  if (!splitter.parts.count && !splitter.pairs_arguments) return;
  choose_pieces(&splitter);
  rewrite_blocks(&splitter);
}

void narrow_part_reads(struct allocation *alloc) {
  array_for_each (read, &alloc->part_reads) {
    struct operand *operand = &alloc->code->operands.items[read->operand];
    operand->reg += read->offset;
    operand->value = read->class_id;
  }
}
