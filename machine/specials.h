/* The special registers that an instruction reads and writes, through its row or its operands; see SPECIAL_LIMIT. */
#pragma once

#include "machine/target.h"

static inline unsigned specials_read_by(const struct machine_code *code, const struct instruction *instruction) {
  unsigned specials = opcode_info(code->target, instruction->opcode)->reads;
  for (unsigned i = instruction->def_count; i < instruction->operand_count; i++)
    specials |= operand_specials(code, &instruction_operands(code, instruction)[i]);
  return specials;
}

static inline unsigned specials_written_by(const struct machine_code *code, const struct instruction *instruction) {
  unsigned specials = opcode_info(code->target, instruction->opcode)->writes;
  for (unsigned i = 0; i < instruction->def_count; i++)
    specials |= operand_specials(code, &instruction_operands(code, instruction)[i]);
  return specials;
}

/* The first instruction from `first` on that reads or writes one of `specials`, or else `end`. */
static inline uint32_t next_special_access(const struct machine_code *code, uint32_t first, uint32_t end,
                                           unsigned specials) {
  for (; first < end; first++) {
    const struct instruction *instruction = &code->instructions.items[first];
    if ((specials_read_by(code, instruction) | specials_written_by(code, instruction)) & specials) break;
  }
  return first;
}
