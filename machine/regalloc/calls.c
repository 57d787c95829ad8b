/* Making way for an instruction, and a short cut for the entry, calls and returns, whose operands all name their
 * registers. */
#include "machine/regalloc/state.h"

/* A register for a displaced value to wait in, if that is cheaper than memory. */
static register_id find_refuge(struct allocation *alloc, struct live_value *value, bool is_call,
                               const struct register_set *avoid) {
  if (!is_call) return value->flags & VALUE_REMAT ? NO_REGISTER : choose_free(alloc, value, NO_REGISTER, avoid);
  if (alloc->classes[value->class_id].dies_in_calls) return NO_REGISTER;
  register_id planned = value->planned;
  if (planned && !set_meets(avoid, planned, value->size) && !set_meets(&alloc->occupied, planned, value->size))
    return planned;
  bool is_cheap_to_spill = value->is_saved || value->flags & VALUE_REMAT || value->next_use > alloc->block_end;
  return is_cheap_to_spill ? NO_REGISTER : find_free(alloc, value, TIER_OPEN, avoid, alloc->block_end + 1);
}

void step_aside(struct allocation *alloc, struct live_value *value, bool is_call, const struct register_set *avoid) {
  register_id origin = value->reg;
  release(alloc, value);
  register_id refuge = find_refuge(alloc, value, is_call, avoid);
  if (refuge) {
    add_move(alloc, value, refuge, origin);
    occupy(alloc, value, refuge, value->is_saved);
  } else if (!value->is_saved) {
    emit_save(alloc, value, origin);
  }
}

/* Adds the registers that it reads to `reads`, and those whose holders it replaces to `lost`. */
static void move_uses(struct allocation *alloc, const struct instruction *instruction, struct register_set *reads,
                      struct register_set *lost) {
  struct operand *operands = instruction_operands(alloc->code, instruction);
  const uint32_t *next_uses = alloc->next_uses + instruction->first_operand;
  for (size_t i = instruction->def_count; i < instruction->operand_count; i++) {
    if (operands[i].kind != OPERAND_VREG) continue;
    struct live_value *value = &alloc->values[operands[i].value];
    register_id reg = operands[i].reg;
    bitset_add(reads->words, reg);
    if (value->reg == reg) {
      value->is_read |= !value->is_saved;
    } else {
      add_move(alloc, value, reg, value->reg);
      bitset_add(lost->words, reg);
    }
    value->next_use = next_uses[i];
    if (value->reg && !survives(alloc, value)) release(alloc, value);
    assign_operand(&operands[i], value, reg);
  }
}

void assign_demanded(struct allocation *alloc, struct instruction *instruction) {
  struct operand *operands = instruction_operands(alloc->code, instruction);
  const struct site *site = instruction_site(alloc->code, instruction);
  bool is_call = site && site->clobbers;
  struct register_set reads = {0}, lost = is_call ? *site->clobbers : reads;
  move_uses(alloc, instruction, &reads, &lost);
  for (size_t i = 0; i < instruction->def_count; i++)
    if (operands[i].kind == OPERAND_VREG) bitset_add(lost.words, operands[i].reg);

  set_join(alloc, &reads, &lost);
  for (size_t i = 0; i < alloc->set_words; i++)
    for (uint64_t units = alloc->occupied.words[i] & lost.words[i]; units; units &= units - 1)
      step_aside(alloc, holder_of(alloc, i * 64 + trailing_zeros(units)), is_call, &reads);
  if (alloc->moves.count) emit_moves(alloc, &reads);

  for (size_t i = 0; i < instruction->def_count; i++) {
    if (operands[i].kind != OPERAND_VREG) continue;
    struct live_value *value = &alloc->values[operands[i].value];
    assign_operand(&operands[i], value, operands[i].reg);
    define(alloc, value, operands[i].reg);
  }
  if (instruction->opcode == M_ENTRY) instruction->flags |= INSTRUCTION_DROPPED;
}
