#include "machine/alias.h"

bool reads_constant_memory(const struct machine_code *code, const struct instruction *instruction) {
  const struct footprint *footprint = instruction_footprint(code, instruction);
  return footprint && is_plain_access(footprint->access) && is_read_only(&code->aliases, footprint->access);
}

static bool is_spill_code(const struct instruction *instruction) {
  return instruction->opcode == M_SPILL || instruction->opcode == M_RELOAD;
}

/* For two instructions of which one has no footprint. Only spill code touches the slots of spills. */
static bool may_alias_unknown(const struct machine_code *code, const struct instruction *a,
                              const struct instruction *b) {
  if (is_spill_code(a) && is_spill_code(b))
    return instruction_operands(code, a)[1].value == instruction_operands(code, b)[1].value;
  if ((is_spill_code(a) && b->footprint) || (is_spill_code(b) && a->footprint)) return false;
  return !reads_constant_memory(code, a) && !reads_constant_memory(code, b);
}

bool instructions_may_alias(const struct machine_code *code, const struct instruction *a, const struct instruction *b) {
  const struct footprint *first = instruction_footprint(code, a), *second = instruction_footprint(code, b);
  return first && second ? may_alias(&code->aliases, first, second) : may_alias_unknown(code, a, b);
}

bool instructions_may_ever_alias(const struct machine_code *code, const struct instruction *a,
                                 const struct instruction *b) {
  const struct footprint *first = instruction_footprint(code, a), *second = instruction_footprint(code, b);
  return first && second ? may_ever_alias(&code->aliases, first, second) : may_alias_unknown(code, a, b);
}

/* Whether plain accesses of any memory may not pass it. */
static bool synchronizes(const struct machine_code *code, const struct instruction *instruction) {
  if (!(instruction->flags & INSTRUCTION_ORDERED)) return false;
  const struct footprint *footprint = instruction_footprint(code, instruction);
  return !footprint || footprint->access.ordering > ORDER_RELAXED;
}

bool accesses_conflict(const struct machine_code *code, const struct instruction *a, const struct instruction *b) {
  if (unlikely((a->flags | b->flags) & INSTRUCTION_ORDERED)) {
    if (a->flags & b->flags & INSTRUCTION_ORDERED) return true;
    if (synchronizes(code, a)) return !reads_constant_memory(code, b);
    if (synchronizes(code, b)) return !reads_constant_memory(code, a);
  }
  uint32_t properties = opcode_info(code->target, a->opcode)->properties;
  properties |= opcode_info(code->target, b->opcode)->properties;
  return properties & OPCODE_STORES && instructions_may_alias(code, a, b);
}
