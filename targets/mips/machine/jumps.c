/* Jumps, branches, calls and returns. Each takes an earlier instruction into its delay slot if it can. Otherwise it
 * takes its compact form on release 6, or else a nop that delay.c may yet replace. */
#include "targets/mips/lower.h"
#include "targets/mips/machine/hazards.h"

enum { SEARCH_WINDOW = 12 };

static unsigned base_number(const struct item *item) { return item->word >> 21 & 31; }

/* An access can move past `addiu base, base, n` if n comes off its offset. */
static bool move_past_step(const struct mips_stream *stream, struct item *access, const struct item *step) {
  const uint8_t *fields = mips_row(access->opcode)->fields;
  unsigned base = base_number(step);
  int32_t offset = (int16_t)access->word - (int16_t)step->word;
  if (step->opcode != stream->add_immediate || step->flags || step->reads != step->writes) return false;
  if (fields[1] != FIELD_BASE || fields[2] != FIELD_SIGNED16 || access->flags & ITEM_IS_SPECIAL) return false;
  if (base_number(access) != base || (fields[0] == FIELD_RT && (access->word >> 16 & 31) == base)) return false;
  if (!fits_signed(offset, 16)) return false;
  access->word = (access->word & ~0xffffU) | (uint16_t)offset;
  return true;
}

/* The one item after `item` that writes what it reads, or NULL. */
static const struct item *only_conflict(const struct item *item, const struct item *last) {
  const struct item *found = NULL;
  for (const struct item *later = item + 1; later <= last; later++) {
    if (!(later->writes & item->reads)) continue;
    if (found) return NULL;
    found = later;
  }
  return found;
}

/* Moves an earlier item to just after the last one, which is a jump. */
static bool fill_from_before(struct mips_stream *stream) {
  struct item *jump = &array_last(&stream->items);
  uint32_t reach = min_u32(stream->items.count - 1 - stream->first_movable, SEARCH_WINDOW);
  resources written = jump->writes, touched = jump->reads | written;
  for (struct item *item = jump; item-- > jump - reach;) {
    if (!(item->flags & ITEM_STAYS) && !(item->writes & touched)) {
      bool is_free = !(item->reads & written);
      if (!is_free && (item->reads | item->writes) & RESOURCE_MEMORY) {
        const struct item *step = only_conflict(item, jump);
        is_free = step && move_past_step(stream, item, step);
      }
      if (is_free && likely(!mips_has_exposed_delays(stream->cpu) || !stream_delay_after(stream, item->opcode))) {
        struct item filler = *item;
        for (; item < jump; item++) item[0] = item[1];
        *jump = filler;
        return true;
      }
    }
    written |= item->writes;
    touched |= item->reads | item->writes;
  }
  return false;
}

/* Replaces the last item with a form that has no delay slot, if there is one. These are its registers. */
static void make_compact(struct mips_stream *stream, register_id first, register_id second) {
  static const uint16_t forms[][2] = {{MIPS_BEQ, MIPS_BEQC},   {MIPS_BNE, MIPS_BNEC},   {MIPS_BLEZ, MIPS_BLEZC},
                                      {MIPS_BGTZ, MIPS_BGTZC}, {MIPS_BLTZ, MIPS_BLTZC}, {MIPS_BGEZ, MIPS_BGEZC},
                                      {MIPS_B, MIPS_BC},       {MIPS_JR_R6, MIPS_JIC},  {MIPS_JALR, MIPS_JIALC}};
  for (size_t i = 0; i < COUNT_OF(forms); i++) {
    if (forms[i][0] != array_last(&stream->items).opcode) continue;
    unsigned opcode = forms[i][1];
    struct operand changed[MIPS_MAX_OPERANDS] = {REG(first), REG(second)};
    if (mips_is_conditional(opcode)) opcode = mips_choose_form(opcode, changed);
    stream->items.count--;
    stream_add(stream, opcode, changed);
    return;
  }
}

/* Gives the last item, a jump, what must follow it. Returns the jump's position. */
static __attribute__((noinline)) uint32_t end_transfer(struct mips_stream *stream, register_id first,
                                                       register_id second) {
  uint32_t position = stream->items.count - 1;
  if (stream->fills_slots && position > stream->first_movable &&
      mips_properties(array_last(&stream->items).opcode) & MIPS_HAS_DELAY_SLOT && fill_from_before(stream)) {
    stream->filled_slots.from_before++;
    position--;
  } else if (likely(stream->cpu->release < 6)) {
    add_nop(stream);
  } else {
    if (stream->cpu->has_compact_branches) make_compact(stream, first, second);
    if (mips_properties(array_last(&stream->items).opcode) & (MIPS_HAS_DELAY_SLOT | MIPS_HAS_FORBIDDEN_SLOT))
      add_nop(stream);
  }
  if (stream->fills_slots && position > stream->first_movable + 1) stream_fill_stalls(stream, position + 1, true);
  stream_pin(stream, position);
  return position;
}

/* A jump that names up to two registers. Any target is left zero. */
ALWAYS_INLINE uint32_t add_transfer(struct mips_stream *stream, unsigned opcode, register_id first,
                                    register_id second) {
  add_from_template(stream, opcode, first, second, NO_REGISTER, 0);
  if (stream->tracks_resources || unlikely(stream->cpu->release == 6)) return end_transfer(stream, first, second);
  add_nop(stream);
  return stream->items.count - 2;
}

static struct item *add_register_transfer(struct mips_stream *stream, unsigned opcode, register_id reg) {
  uint32_t position = add_transfer(stream, opcode, reg, NO_REGISTER);
  return &stream->items.items[position];
}

/* Calls and returns */

static unsigned register_jump(const struct mips_subtarget *cpu, bool has_hazard) {
  static const uint16_t opcodes[2][2] = {{MIPS_JR, MIPS_JR_HB}, {MIPS_JR_R6, MIPS_JR_HB_R6}};
  return opcodes[cpu->release == 6][has_hazard];
}

void stream_add_register_jump(struct mips_stream *stream, register_id reg) {
  add_register_transfer(stream, register_jump(stream->cpu, stream->cpu->has_hazard_jumps), reg);
}

static resources registers_among(const struct operand *first, const struct operand *end) {
  resources found = 0;
  for (; first < end; first++) found |= mips_register_uses.read[first->reg & -(first->kind == OPERAND_REGISTER)];
  return found;
}

static struct item *add_direct(struct mips_stream *stream, unsigned opcode, struct operand callee) {
  struct item *jump = add_register_transfer(stream, opcode, NO_REGISTER);
  set_symbol(jump, callee);
  return jump;
}

/* `uses` are the hint and the callee. */
static struct item *add_indirect(struct mips_stream *stream, unsigned opcode, const struct operand *uses) {
  struct item *jump = add_register_transfer(stream, opcode, uses[1].reg);
  if (uses[0].kind == OPERAND_SYMBOL && jump->opcode == opcode && stream->cpu->has_call_hints) {
    jump->flags |= ITEM_HINT;
    jump->value = uses[0].value;
  }
  return jump;
}

/* _mcount takes the return address in $at. Under o32 it pops two words, and Linux expects their push in the slot. */
static struct item *add_profiler_call(struct mips_stream *stream, bool is_direct, const struct operand *uses) {
  uint32_t first = stream->items.count;
  STREAM_ADD(stream, MIPS_MOVE, REG(MIPS_AT), REG(MIPS_RA));
  STREAM_ADD(stream, is_direct ? MIPS_JAL : stream->cpu->has_hazard_jumps ? MIPS_JALR_HB : MIPS_JALR, uses[!is_direct]);
  if (stream->cpu->abi == MIPS_O32)
    STREAM_ADD(stream, MIPS_ADDIU, REG(MIPS_SP), REG(MIPS_SP), IMM(-8));
  else
    stream_add(stream, MIPS_NOP, NULL);
  stream_pin(stream, first);
  return &stream->items.items[first + 1];
}

void stream_add_call(struct mips_stream *stream, const struct instruction *call) {
  const struct operand *defs = instruction_operands(stream->code, call), *uses = defs + call->def_count;
  const struct operand *last = defs + call->operand_count - 1;
  const struct site *site = &stream->code->frame->sites.items[last->value];
  if (stream->fills_slots) stream_note(stream, registers_among(uses, last), 0);
  struct item *jump;
  if (unlikely(last[-1].kind == OPERAND_REGISTER && last[-1].reg == MIPS_RA)) {
    jump = add_profiler_call(stream, call->opcode == MIPS_CALL_DIRECT, uses);
  } else if (call->opcode == MIPS_CALL) {
    jump = add_indirect(stream, stream->cpu->has_hazard_jumps ? MIPS_JALR_HB : MIPS_JALR, uses);
  } else {
    jump = add_direct(stream, MIPS_JAL, uses[0]);
  }
  if (stream->code->emitted) jump->flags |= ITEM_CALLS;
  if (stream->code->frame->exceptions.personality) jump->flags |= !site->never_throws * ITEM_THROWS;
  if (stream->fills_slots && site->clobbers) stream_note(stream, 0, resources_of(site->clobbers));
}

void stream_add_exit(struct mips_stream *stream, const struct instruction *exit, bool has_frame) {
  const struct operand *operands = instruction_operands(stream->code, exit), *uses = operands + exit->def_count;
  if (has_frame) stream_add_epilogue(stream);
  if (stream->fills_slots) {
    resources results = registers_among(uses, operands + exit->operand_count);
    stream_note(stream, results | resources_of(&stream->code->target->callee_saved), 0);
  }
  if (unlikely(mips_state_of(stream->code->function)->interrupt)) {
    stream_add(stream, MIPS_ERET, NULL);
  } else if (exit->opcode == MIPS_RETURN) {
    add_register_transfer(stream, register_jump(stream->cpu, false), MIPS_RA);
  } else {
    struct item *jump = exit->opcode == MIPS_TAIL_CALL
                            ? add_indirect(stream, register_jump(stream->cpu, stream->cpu->has_hazard_jumps), uses)
                            : add_direct(stream, MIPS_J, uses[0]);
    if (stream->code->emitted) jump->flags |= ITEM_CALLS;
  }
}

/* Branches between blocks */

static void add_jump(struct mips_stream *stream, block_id target) {
  aim_branch(stream, add_transfer(stream, MIPS_B, NO_REGISTER, NO_REGISTER), target);
}

void stream_add_jump(struct mips_stream *stream, block_id target, block_id next) {
  if (target != next)
    add_jump(stream, target);
  else if (stream->fills_slots && stream->items.count > stream->first_movable + 2)
    stream_fill_stalls(stream, stream->items.count, false);
}

static uint32_t add_other_branch(struct mips_stream *stream, unsigned opcode, const struct operand *given,
                                 unsigned count) {
  struct operand operands[MIPS_MAX_OPERANDS] = {0};
  for (unsigned i = 0; i < count; i++) operands[i] = given[i];
  if (mips_properties(opcode) & MIPS_HAS_FORMS) opcode = mips_choose_form(opcode, operands);
  stream_add(stream, opcode, operands);
  return end_transfer(stream, operands[0].reg, operands[1].reg);
}

/* If neither edge leads to the next block, the likelier one gets the branch and the other a jump. */
void stream_add_branch(struct mips_stream *stream, const struct instruction *branch, const struct machine_edge edges[2],
                       block_id next) {
  if (unlikely(edges[0].to == edges[1].to)) {
    stream_add_jump(stream, edges[0].to, next);
    return;
  }
  bool inverts = (edges[0].to == next) | ((edges[1].to != next) & (edges[1].probability > edges[0].probability));
  unsigned opcode = inverts ? mips_opposite_branch(branch->opcode) : branch->opcode;
  const struct operand *given = instruction_operands(stream->code, branch);
  uint32_t position =
      likely(mips_is_integer_branch(opcode))
          ? add_transfer(stream, opcode, given[0].reg, branch->operand_count > 1 ? given[1].reg : NO_REGISTER)
          : add_other_branch(stream, opcode, given, branch->operand_count);
  aim_branch(stream, position, edges[inverts].to);
  stream->items.items[position].flags |= edges[inverts].probability > CERTAIN / 2 ? ITEM_IS_LIKELY : 0;
  if (edges[!inverts].to != next) add_jump(stream, edges[!inverts].to);
}
