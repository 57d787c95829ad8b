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

static void add_pseudo(struct mips_stream *stream, const struct instruction *instruction,
                       const struct operand *operands) {
  enum { THREAD_REGISTER = 29 };
  switch (instruction->opcode) {
  case M_ENTRY:
  case M_UNDEF:
  case M_JUMP:
  case M_UNREACHABLE: break;
  case M_SWAP: stream_add_swap(stream, operands[0], operands[1]); break;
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

static inline bool is_plain_copy(const struct operand *operands) {
  return operands[0].reg != operands[1].reg && mips_is_gpr(operands[0].reg) && mips_is_gpr(operands[1].reg);
}

/* Most instructions are registers and a number that fits, and go straight to their template. */
ALWAYS_INLINE void add_instruction(struct mips_stream *stream, const struct instruction *instruction,
                                   const struct operand *operands) {
  unsigned opcode = instruction->opcode;
  const struct mips_template *template = &mips_templates[opcode];
  if (likely(!(template->exceptions & stream->exceptions))) {
    const struct operand *second = &operands[template->second], *last = &operands[template->last];
    if (unlikely(second->kind == OPERAND_SLOT || last->kind == OPERAND_SYMBOL ||
                 !template_holds(template, last->value) || instruction->flags & INSTRUCTION_ORDERED))
      expand_instruction(stream, instruction, operands);
    else
      add_from_template(stream, opcode, operands[0].reg, second->reg, last->reg, last->value);
  } else if (opcode == M_COPY) {
    if (likely(is_plain_copy(operands)))
      add_from_template(stream, MIPS_MOVE, operands[0].reg, operands[1].reg, NO_REGISTER, 0);
    else
      stream_add_copy(stream, operands[0], operands[1]);
  } else if (opcode == M_SPILL || opcode == M_RELOAD) {
    stream_add_spill(stream, operands, opcode == M_RELOAD);
  } else {
    expand_instruction(stream, instruction, operands);
  }
}

static inline void add_terminator(struct mips_stream *stream, const struct machine_block *block,
                                  const struct instruction *last, block_id next) {
  const struct machine_edge *edges = block->edge_count ? &stream->code->edges.items[block->first_edge] : NULL;
  if (edges && mips_is_conditional(last->opcode)) {
    stream_add_branch(stream, last, edges, next);
  } else if (last->opcode >= M_FIRST_TARGET && mips_properties(last->opcode) & OPCODE_RETURN) {
    stream_add_exit(stream, last, !block->is_frameless);
  } else {
    if (last->opcode != M_JUMP) expand_instruction(stream, last, instruction_operands(stream->code, last));
    if (edges && last->opcode != MIPS_JUMP_REGISTER) stream_add_jump(stream, edges[0].to, next);
  }
}

static inline void record_facts(struct mips_stream *stream, block_id id, const struct machine_block *block) {
  struct block_facts *facts = &stream->facts[id];
  facts->live = stream->uses;
  facts->defines = stream->defines;
  facts->is_added = true;
  facts->entries += block->label || id == ENTRY_BLOCK;
  facts->has_more_successors = block->edge_count > 2;
  for (uint32_t i = 0; i < block->edge_count; i++) {
    block_id to = facts->successors[i % 2] = stream->code->edges.items[block->first_edge + i].to;
    struct block_facts *successor = &stream->facts[to];
    successor->entries += successor->entries < 2;
    successor->is_entered_from_below |= successor->is_added;
  }
  stream->uses = stream->defines = 0;
}

static inline void add_block(struct mips_stream *stream, block_id id, block_id next) {
  const struct machine_code *code = stream->code;
  const struct machine_block *block = &code->blocks.items[id];
  pin_item(append_label(stream, MIPS_LABEL, id));
  stream->first_movable = stream->items.count;
  if (unlikely(block->opens_frame)) {
    stream->source = NO_SOURCE;
    stream_add_prologue(stream);
  }
  const struct operand *operands = code->operands.items;
  const struct instruction *instruction = &code->instructions.items[block->first];
  const struct instruction *last = &code->instructions.items[block->end - 1];
  for (stream->source = block->first; instruction < last; instruction++, stream->source++)
    add_instruction(stream, instruction, operands + instruction->first_operand);
  add_terminator(stream, block, last, next);
  if (stream->fills_slots) record_facts(stream, id, block);
}

void stream_expand(struct mips_stream *stream) {
  const struct machine_code *code = stream->code;
  const block_id *order = code->order.items;
  uint32_t count = code->order.count;
  if (unlikely(code->function->options->verify))
    array_for_each (id, &code->order) verify_block(stream, &code->blocks.items[*id]);
  if (stream->fills_slots) stream->facts = arena_new(stream->arena, struct block_facts, code->blocks.count);
  start_stream(stream, code->instructions.count + 2 * (size_t)count + 32);
  for (uint32_t i = 0; i < count; i++) add_block(stream, order[i], i + 1 < count ? order[i + 1] : 0);
  struct item *end = append_item(stream, MIPS_LABEL);
  end->flags = ITEM_IS_DROPPED;
  pin_item(end);
  if (mips_has_exposed_delays(stream->cpu)) stream_separate_hazards(stream);
}
