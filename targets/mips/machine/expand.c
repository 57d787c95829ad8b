#include "ir/module.h"
#include "targets/mips/machine/hazards.h"

static bool suits_field(const struct mips_field *field, const struct operand *operand) {
  bool is_register = operand->kind == OPERAND_REGISTER;
  switch (field->kind) {
  case KIND_GPR: return operand->kind == OPERAND_SLOT || (is_register && mips_is_gpr(operand->reg));
  case KIND_FPR:
  case KIND_VECTOR: return is_register && mips_is_fpr(operand->reg);
  case KIND_ACC: return is_register && mips_is_acc(operand->reg);
  case KIND_FCC: return is_register && operand->reg >= MIPS_FCC(0);
  case KIND_ZERO: return is_register && operand->reg == MIPS_ACC(0);
  case KIND_HIDDEN: return is_register;
  default:
    return operand->kind == OPERAND_IMMEDIATE || (operand->kind == OPERAND_SYMBOL && field->flags & FIELD_RELOCATABLE);
  }
}

/* Before MIPS IV, a conditional move is a plain one in the slot of a branch that annuls it unless taken. */
static const struct annulled_move {
  uint16_t conditional, branch, move;
} annulled_moves[] = {{MIPS_MOVZ, MIPS_BEQL, MIPS_MOVE},     {MIPS_MOVN, MIPS_BNEL, MIPS_MOVE},
                      {MIPS_MOVF, MIPS_BC1FL, MIPS_MOVE},    {MIPS_MOVT, MIPS_BC1TL, MIPS_MOVE},
                      {MIPS_MOVZ_S, MIPS_BEQL, MIPS_MOV_S},  {MIPS_MOVN_S, MIPS_BNEL, MIPS_MOV_S},
                      {MIPS_MOVF_S, MIPS_BC1FL, MIPS_MOV_S}, {MIPS_MOVT_S, MIPS_BC1TL, MIPS_MOV_S},
                      {MIPS_MOVZ_D, MIPS_BEQL, MIPS_MOV_D},  {MIPS_MOVN_D, MIPS_BNEL, MIPS_MOV_D},
                      {MIPS_MOVF_D, MIPS_BC1FL, MIPS_MOV_D}, {MIPS_MOVT_D, MIPS_BC1TL, MIPS_MOV_D}};

static inline const struct annulled_move *find_annulled_move(const struct mips_subtarget *cpu, unsigned opcode) {
  if (likely(!cpu->level || cpu->level >= 4)) return NULL;
  for (size_t i = 0; i < COUNT_OF(annulled_moves); i++)
    if (annulled_moves[i].conditional == opcode) return &annulled_moves[i];
  return NULL;
}

static void add_annulled_move(struct mips_stream *stream, unsigned opcode, const struct operand *operands) {
  enum { PAST_THE_SLOT = 4 };
  const struct annulled_move *form = find_annulled_move(stream->cpu, opcode);
  uint32_t first = stream->items.count;
  stream_note(stream, resource_of(operands[0].reg), 0);
  STREAM_ADD(stream, form->branch, operands[2], mips_is_gpr(operands[2].reg) ? REG(MIPS_ZERO) : IMM(PAST_THE_SLOT),
             IMM(PAST_THE_SLOT));
  STREAM_ADD(stream, form->move, operands[0], operands[1]);
  stream_pin(stream, first);
}

/* NULL if the instruction is what its row says. */
static const char *find_fault(const struct mips_stream *stream, const struct instruction *instruction) {
  const struct mips_row *row = mips_row(instruction->opcode);
  const struct operand *operands = instruction_operands(stream->code, instruction);
  if (row->needs & ~mips_abilities(stream->cpu) && !find_annulled_move(stream->cpu, instruction->opcode))
    return "is not in the CPU's instruction set";
  if (row->info.properties & MIPS_IS_PSEUDO) return NULL;
  unsigned count = 0;
  for (; row->fields[count] && mips_fields[row->fields[count]].kind != KIND_TARGET; count++) {
    if (count == instruction->operand_count) return "has too few operands";
    if (!suits_field(&mips_fields[row->fields[count]], &operands[count])) return "has an operand of the wrong kind";
    if (row->fields[count] == FIELD_OLD && operands[count].reg != operands[0].reg) return "is not tied";
  }
  return count == instruction->operand_count ? NULL : "has too many operands";
}

static void verify_block(const struct mips_stream *stream, const struct machine_block *block) {
  for (uint32_t i = block->first; i < block->end; i++) {
    const struct instruction *instruction = &stream->code->instructions.items[i];
    const char *fault = instruction->opcode >= M_FIRST_TARGET ? find_fault(stream, instruction) : NULL;
    if (fault) dag_fail(stream->code, FAILURE_INTERNAL, "'%s' %s", mips_row(instruction->opcode)->info.name, fault);
  }
}

static void add_global_pointer(struct mips_stream *stream, struct operand result, struct operand entry) {
  const struct function *function = stream->code->function;
  if (stream->cpu->abi != MIPS_O32) {
    symbol_ref self = global_symbol(function->global->index);
    STREAM_ADD(stream, MIPS_LUI, result, stream_symbol(stream, self, 0, MIPS_GP_OFFSET_HI));
    STREAM_ADD(stream, stream->add, result, result, entry);
    STREAM_ADD(stream, stream->add_immediate, result, result, stream_symbol(stream, self, 0, MIPS_GP_OFFSET_LO));
    return;
  }
  /* _gp_disp counts from the lui, which the addiu must follow at once. */
  symbol_ref distance = fragment_name(function->fragment, SPAN("_gp_disp"));
  STREAM_ADD(stream, MIPS_LUI, result, stream_symbol(stream, distance, 0, MIPS_HI))->flags |=
      ITEM_STAYS | ITEM_FROM_START;
  STREAM_ADD(stream, MIPS_ADDIU, result, result, stream_symbol(stream, distance, 0, MIPS_LO))->flags |=
      ITEM_STAYS | ITEM_FROM_START;
  STREAM_ADD(stream, MIPS_ADDU, result, result, entry);
}

static void add_branch_value(struct mips_stream *stream, const struct operand *operands) {
  enum { PAST_THE_ZERO = 8 };
  uint32_t first = stream->items.count;
  unsigned opcode = operands[1].value;
  STREAM_ADD(stream, opcode, opcode == MIPS_BPOSGE32 ? IMM(PAST_THE_ZERO) : operands[2], IMM(PAST_THE_ZERO));
  stream_constant(stream, operands[0].reg, 1);
  stream_constant(stream, operands[0].reg, 0);
  stream_pin(stream, first);
}

static void add_asm(struct mips_stream *stream) {
  append_item(stream, MIPS_NOP)->flags = ITEM_ASM;
  stream_pin(stream, stream->items.count - 1);
  stream_note(stream, EVERY_RESOURCE, 0);
  stream->has_asm = true;
}

static __attribute__((noinline)) void add_pseudo(struct mips_stream *stream, const struct instruction *instruction,
                                                 const struct operand *operands) {
  enum { THREAD_REGISTER = 29 };
  switch (instruction->opcode) {
  case M_ENTRY:
  case M_UNDEF:
  case M_JUMP:
  case M_UNREACHABLE: break;
  case M_SWAP: stream_add_swap(stream, operands[0], operands[1]); break;
  case M_COPY: stream_add_copy(stream, operands[0], operands[1]); break;
  case M_SPILL: stream_add_spill(stream, operands, false); break;
  case M_RELOAD: stream_add_spill(stream, operands, true); break;
  case M_ASM: add_asm(stream); break;
  case MIPS_CALL:
  case MIPS_CALL_DIRECT: stream_add_call(stream, instruction); break;
  case MIPS_EH_RETURN: stream_add_handler_return(stream); break;
  case MIPS_JUMP_REGISTER: stream_add_register_jump(stream, operands[0].reg); break;
  case MIPS_GLOBAL_POINTER: add_global_pointer(stream, operands[0], operands[1]); break;
  case MIPS_THREAD_POINTER: STREAM_ADD(stream, MIPS_RDHWR, operands[0], IMM(THREAD_REGISTER)); break;
  case MIPS_MAKE_WORD: stream_constant(stream, operands[0].reg, (int32_t)operands[1].value); break;
  case MIPS_MAKE_DOUBLE: stream_add_make_double(stream, operands); break;
  case MIPS_DOUBLE_HALF: stream_add_double_half(stream, operands); break;
  case MIPS_ATOMIC: stream_add_atomic(stream, operands); break;
  case MIPS_COMPARE_SWAP: stream_add_compare_swap(stream, operands); break;
  case MIPS_BRANCH_VALUE: add_branch_value(stream, operands); break;
  case MIPS_MAKE_ACC:
    STREAM_ADD(stream, MIPS_MTLO, operands[0], operands[1]);
    STREAM_ADD(stream, MIPS_MTHI, operands[0], operands[2]);
    break;
  default:
    dag_fail(stream->code, FAILURE_INTERNAL, "'%s' is left inside a block after allocation",
             opcode_info(stream->code->target, instruction->opcode)->name);
  }
}

static __attribute__((noinline)) void
expand_instruction(struct mips_stream *stream, const struct instruction *instruction, const struct operand *operands) {
  enum { ACCESSES = OPCODE_LOADS | OPCODE_STORES | MIPS_FORMS_ADDRESS };
  unsigned opcode = instruction->opcode;
  uint32_t properties = opcode < M_FIRST_TARGET ? MIPS_IS_PSEUDO : mips_properties(opcode);
  if (properties & ACCESSES) {
    struct item *access = stream_add_access(stream, opcode, operands);
    if (unlikely(instruction->flags & INSTRUCTION_ORDERED) && stream->tracks_resources)
      access->writes |= RESOURCE_MEMORY;
  } else if (properties & MIPS_IS_PSEUDO) {
    add_pseudo(stream, instruction, operands);
  } else if (properties & MIPS_HAS_FORMS) {
    struct operand changed[MIPS_MAX_OPERANDS] = {0};
    for (unsigned i = 0; i < instruction->operand_count; i++) changed[i] = operands[i];
    stream_add(stream, mips_choose_form(opcode, changed), changed);
  } else if (unlikely(properties & OPCODE_TIES_LAST) && find_annulled_move(stream->cpu, opcode)) {
    add_annulled_move(stream, opcode, operands);
  } else {
    stream_add(stream, opcode, operands);
  }
}

/* What the loop over instructions reads, in a local that the stores to items cannot alias. */
struct encoder {
  struct mips_stream *stream;
  const struct operand *operands;
  const struct slot *slots;
  uint8_t exceptions;
  bool tracks; /* a constant */
};

/* What one template can encode. Each of these fills `item`, or returns false and leaves it to expand_instruction. */

ALWAYS_INLINE bool encode_slot_access(const struct encoder *encoder, struct item *item, size_t opcode,
                                      const struct operand *operands, bool is_spill) {
  const struct mips_template *template = &mips_templates[opcode];
  const struct slot *slot = &encoder->slots[operands[1].value];
  struct frame_address address = stream_slot_address(encoder->stream, slot);
  address.offset += (int32_t)operands[2].value;
  if (unlikely(!template_reaches(template, address.offset))) return false;
  fill_item(encoder->stream, encoder->tracks, item, template,
            (struct template_operands){{operands[0].reg, address.base}, (uint32_t)address.offset});
  if (encoder->tracks && (is_spill || (item->flags & ITEM_UNSAFE &&
                                       mips_is_safe_load((unsigned)opcode, slot, (int32_t)operands[2].value, address))))
    item->flags &= ~ITEM_UNSAFE;
  return true;
}

ALWAYS_INLINE bool encode_generic(const struct encoder *encoder, struct item *item, size_t opcode,
                                  const struct operand *operands) {
  if (opcode == M_COPY) {
    register_id to = operands[0].reg, from = operands[1].reg;
    if (unlikely(to == from || !mips_is_gpr(to) || !mips_is_gpr(from))) return false;
    fill_item(encoder->stream, encoder->tracks, item, &mips_templates[MIPS_MOVE],
              (struct template_operands){.registers = {to, from}});
    return true;
  }
  if ((opcode != M_SPILL && opcode != M_RELOAD) || operands[0].value >= MIPS_CLASS_ACC) return false;
  size_t access = mips_spill_opcodes[operands[0].value][opcode == M_RELOAD];
  return !(mips_templates[access].exceptions & encoder->exceptions) &&
         encode_slot_access(encoder, item, access, operands, true);
}

ALWAYS_INLINE bool encode_at_once(const struct encoder *encoder, struct item *item,
                                  const struct instruction *instruction, const struct operand *operands) {
  size_t opcode = instruction->opcode;
  const struct mips_template *template = &mips_templates[opcode];
  if (unlikely(template->exceptions & encoder->exceptions)) return encode_generic(encoder, item, opcode, operands);
  if (encoder->tracks && unlikely(instruction->flags & INSTRUCTION_ORDERED)) return false;
  if (unlikely(operands[1].kind == OPERAND_SLOT)) return encode_slot_access(encoder, item, opcode, operands, false);
  const struct operand *last = &operands[template->last];
  if (unlikely(last->kind == OPERAND_SYMBOL)) {
    unsigned second = template->last > 1 ? operands[1].reg : NO_REGISTER;
    fill_item(encoder->stream, encoder->tracks, item, template,
              (struct template_operands){.registers = {operands[0].reg, second}});
    set_symbol(item, *last);
    return true;
  }
  if (unlikely(!template_holds(template, last->value))) return false;
  fill_item(encoder->stream, encoder->tracks, item, template,
            (struct template_operands){{operands[0].reg, operands[1].reg, last->reg}, last->value});
  return true;
}

/* Blocks */

/* Adds the instructions from `source` to `end`. */
ALWAYS_INLINE void add_instructions(const struct encoder *encoder, uint32_t source, uint32_t end) {
  struct mips_stream *stream = encoder->stream;
  const struct operand *operands = encoder->operands;
  const struct instruction *instruction = &stream->code->instructions.items[source];
  while (source < end) {
    array_reserve(stream->arena, &stream->items, end - source);
    struct item *item = stream->items.items + stream->items.count;
    do {
      if (!encode_at_once(encoder, item, instruction, operands + instruction->first_operand)) break;
      item++->source = source++;
      instruction++;
    } while (source < end);
    stream->items.count = (uint32_t)(item - stream->items.items);
    if (source == end) return;
    stream->source = source++;
    if (instruction->opcode == MIPS_CALL || instruction->opcode == MIPS_CALL_DIRECT)
      stream_add_call(stream, instruction);
    else if (instruction->opcode != M_ENTRY)
      expand_instruction(stream, instruction, operands + instruction->first_operand);
    instruction++;
  }
}

ALWAYS_INLINE void add_terminator(struct mips_stream *stream, const struct machine_block *block,
                                  const struct instruction *last, block_id next) {
  const struct machine_edge *edges = block->edge_count ? &stream->code->edges.items[block->first_edge] : NULL;
  if (edges && last->opcode == M_JUMP) {
    stream_add_jump(stream, edges[0].to, next);
  } else if (edges && mips_is_conditional(last->opcode)) {
    stream_add_branch(stream, last, edges, next);
  } else if (last->opcode >= M_FIRST_TARGET && mips_properties(last->opcode) & OPCODE_RETURN) {
    stream_add_exit(stream, last, !block->is_frameless);
  } else {
    /* The landing pad of a call is found from its block. */
    if (edges) stream->items.items[stream->labels.items[block - stream->code->blocks.items]].flags |= ITEM_IS_ANNOUNCED;
    expand_instruction(stream, last, instruction_operands(stream->code, last));
    if (edges && last->opcode != MIPS_JUMP_REGISTER) stream_add_jump(stream, edges[0].to, next);
  }
}

static inline block_id count_entry(struct mips_stream *stream, const struct machine_edge *edge) {
  struct block_facts *successor = &stream->facts[edge->to];
  successor->entries += successor->entries < 2;
  successor->is_entered_from_below |= successor->is_added;
  return edge->to;
}

static inline void record_facts(struct mips_stream *stream, block_id id, const struct machine_block *block) {
  struct block_facts *facts = &stream->facts[id];
  facts->live = stream->uses;
  facts->defines = stream->defines;
  stream->uses = stream->defines = 0;
  facts->is_added = true;
  if (unlikely(block->label)) facts->entries++;
  if (!block->edge_count) return;
  const struct machine_edge *edges = &stream->code->edges.items[block->first_edge];
  facts->successors[0] = count_entry(stream, &edges[0]);
  if (block->edge_count == 1) return;
  facts->successors[1] = count_entry(stream, &edges[1]);
  for (uint32_t i = 2; i < block->edge_count; i++) {
    facts->has_more_successors = true;
    count_entry(stream, &edges[i]);
  }
}

/* Compiled twice, so that -O0 has no test for what it leaves out. */
ALWAYS_INLINE void add_blocks(struct mips_stream *stream, bool tracks) {
  const struct machine_code *code = stream->code;
  const struct encoder encoder = {stream, code->operands.items, code->frame->slots.items, stream->exceptions, tracks};
  bool was_frameless = true;
  array_for_each (id, &code->order) {
    const struct machine_block *block = &code->blocks.items[*id];
    struct item *label = append_label(stream, MIPS_LABEL, *id);
    uint32_t needs = block->label | block->table_label | block->opens_frame | (block->is_frameless ^ was_frameless);
    label->flags |= (needs != 0) * ITEM_IS_ANNOUNCED;
    was_frameless = block->is_frameless;
    if (tracks) {
      pin_item(label);
      stream->first_movable = stream->items.count;
    }
    if (unlikely(block->opens_frame)) {
      stream->source = NO_SOURCE;
      stream_add_prologue(stream);
    }
    add_instructions(&encoder, block->first, block->end - 1);
    stream->source = block->end - 1;
    add_terminator(stream, block, &code->instructions.items[block->end - 1], id + 1 < id_end ? id[1] : 0);
    if (tracks && stream->facts) record_facts(stream, *id, block);
  }
}

void stream_expand(struct mips_stream *stream) {
  const struct machine_code *code = stream->code;
  if (unlikely(code->function->options->verify))
    array_for_each (id, &code->order) verify_block(stream, &code->blocks.items[*id]);
  if (stream->fills_slots && code->blocks.count > ENTRY_BLOCK + 1) {
    stream->facts = arena_new(stream->arena, struct block_facts, code->blocks.count);
    stream->facts[ENTRY_BLOCK].entries = 1;
  }
  if (stream->fills_slots) stream_learn_latencies(stream);
  start_stream(stream, code->instructions.count + 2 * (size_t)code->order.count + 32);
  if (stream->tracks_resources)
    add_blocks(stream, true);
  else
    add_blocks(stream, false);
  struct item *end = append_item(stream, MIPS_LABEL);
  end->flags = ITEM_IS_DROPPED;
  pin_item(end);
  if (mips_has_exposed_delays(stream->cpu)) stream_separate_hazards(stream);
}
