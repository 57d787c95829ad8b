#include "targets/amdgpu/machine/emit.h"
#include "targets/amdgpu/machine/item.h"

void amdgpu_cluster_loads(struct machine_code *code) {
  if (!amdgpu_chip_of(code->dag)->is_gfx11) return;
  array_for_each (instruction, &code->instructions)
    if (instruction->opcode == AMDGPU_V_MAD_U64_U32 || instruction->opcode == AMDGPU_V_MAD_I64_I32)
      instruction_operands(code, instruction)->flags |= OPERAND_EARLY;
}
