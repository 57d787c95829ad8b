/* A matrix multiply writes its result either exactly over its addend or apart from all its sources, and selection asks
 * for the second. This asks for the first where nothing else reads the addend, so that a sum stays in place. */
#include "targets/amdgpu/machine/banks.h"
#include "targets/amdgpu/machine/instructions.h"

enum { ADDEND = 3 }; /* among the operands */

struct value_facts {
  struct instruction *definition; /* NULL for a parameter */
  block_id loop;
  uint32_t uses;
};

static struct value_facts *survey_values(const struct machine_code *code) {
  struct value_facts *facts = arena_new(code->arena->scratch, struct value_facts, code->classes.count);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    for (uint32_t i = 0; i < block->params.count; i++)
      facts[code->vregs.items[block->params.first + i]].loop = block->loop;
    for (uint32_t at = block->first; at < block->end; at++) {
      struct instruction *instruction = &code->instructions.items[at];
      const struct operand *operands = instruction_operands(code, instruction);
      for (unsigned i = 0; i < instruction->operand_count; i++) {
        if (operands[i].kind != OPERAND_VREG) continue;
        if (i < instruction->def_count)
          facts[operands[i].value] = (struct value_facts){instruction, block->loop, 0};
        else
          facts[operands[i].value].uses++;
      }
    }
  }
  array_for_each (edge, &code->edges)
    for (uint32_t i = 0; i < code->blocks.items[edge->to].params.count; i++)
      facts[code->vregs.items[edge->arguments + i]].uses++;
  return facts;
}

static bool is_zero(const struct machine_code *code, const struct instruction *definition) {
  if (!definition || definition->opcode != AMDGPU_CONSTANT) return false;
  const struct operand *operands = instruction_operands(code, definition);
  return !operands[1].value && !operands[definition->operand_count - 1].value;
}

static void place_sum(struct machine_code *code, struct value_facts *facts, const struct instruction *multiply,
                      block_id loop) {
  struct operand *addend = &instruction_operands(code, multiply)[ADDEND];
  if (addend->kind != OPERAND_VREG || opcode_info(code->target, multiply->opcode)->properties & OPCODE_TIES_LAST)
    return;
  struct value_facts *value = &facts[addend->value];
  if (is_zero(code, value->definition)) {
    *addend = immediate_operand(0);
    if (--value->uses) return;
    value->definition->opcode = M_UNDEF;
    value->definition->operand_count = 1;
  } else if (value->uses == 1 && value->loop == loop) {
    addend->flags |= OPERAND_TIED;
  }
}

void amdgpu_tie_sums(struct machine_code *code) {
  if (!amdgpu_function_of(code->function)->has_matrices) return;
  struct value_facts *facts = survey_values(code);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    for (uint32_t at = block->first; at < block->end; at++) {
      const struct instruction *instruction = &code->instructions.items[at];
      if (opcode_info(code->target, instruction->opcode)->properties & AMDGPU_IS_MATRIX)
        place_sum(code, facts, instruction, block->loop);
    }
  }
}
