/* Selection copies a scalar to VGPRs for each use that needs it there, and makes every constant a scalar first where
 * it feeds a parameter or a call. */
#include "targets/amdgpu/select/select.h"

/* In instructions: further back, a copy is not worth the register that keeps it. */
enum { SHARING_DISTANCE = 32 };

struct origin {
  uint32_t constant; /* one more than the instruction that defines it, if that makes a constant */
  uint32_t copied_at;
  vreg_id copy, same_as;
};

static void remake_constant(struct machine_code *code, struct instruction *copy, const struct instruction *constant) {
  struct operand result = instruction_operands(code, copy)[0];
  copy->opcode = constant->opcode;
  copy->operand_count = constant->operand_count;
  copy->first_operand = code->operands.count;
  copy->flags |= INSTRUCTION_REMAT;
  array_push(code->arena, &code->operands, result);
  for (unsigned i = 1; i < constant->operand_count; i++)
    array_push(code->arena, &code->operands, instruction_operands(code, constant)[i]);
}

static void tidy_copy(struct machine_code *code, struct origin *origins, uint32_t at, uint32_t block_start) {
  struct instruction *copy = &code->instructions.items[at];
  struct operand *operands = instruction_operands(code, copy);
  if (operands[0].kind != OPERAND_VREG || operands[1].kind != OPERAND_VREG) return;
  unsigned to = code->classes.items[operands[0].value];
  if (!amdgpu_is_vector_class(to) || amdgpu_is_vector_class(code->classes.items[operands[1].value])) return;
  struct origin *origin = &origins[operands[1].value];
  if (origin->constant) {
    remake_constant(code, copy, &code->instructions.items[origin->constant - 1]);
  } else if (origin->copy && origin->copied_at >= block_start && at - origin->copied_at <= SHARING_DISTANCE &&
             code->classes.items[origin->copy] == to) {
    origins[operands[0].value].same_as = origin->copy;
  } else {
    origin->copy = operands[0].value;
    origin->copied_at = at;
  }
}

void amdgpu_tidy_copies(struct machine_code *code) {
  struct origin *origins = arena_new(code->arena, struct origin, code->classes.count);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    for (uint32_t at = block->first; at < block->end; at++) {
      const struct instruction *instruction = &code->instructions.items[at];
      struct operand *operands = instruction_operands(code, instruction);
      for (unsigned i = instruction->def_count; i < instruction->operand_count; i++)
        if (operands[i].kind == OPERAND_VREG && !operands[i].reg && !operands[i].flags &&
            instruction->opcode != M_COLLECT && origins[operands[i].value].same_as)
          operands[i].value = origins[operands[i].value].same_as;
      if (instruction->opcode == AMDGPU_CONSTANT || instruction->opcode == AMDGPU_SLOT_ADDRESS)
        origins[operands[0].value].constant = at + 1;
      if (instruction->opcode == M_COPY) tidy_copy(code, origins, at, block->first);
    }
  }
}
