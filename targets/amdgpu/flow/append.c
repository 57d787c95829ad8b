#include "targets/amdgpu/flow/flow.h"

void append_instruction(struct machine_code *code, unsigned opcode, unsigned def_count, const struct operand *operands,
                        unsigned count) {
  struct instruction instruction = {.opcode = (uint16_t)opcode,
                                    .operand_count = (uint16_t)count,
                                    .def_count = (uint8_t)def_count,
                                    .first_operand = code->operands.count,
                                    .location =
                                        code->instructions.count ? array_last(&code->instructions).location : 0};
  array_push(code->arena, &code->instructions, instruction);
  for (unsigned i = 0; i < count; i++) array_push(code->arena, &code->operands, operands[i]);
}

struct operand new_lane_mask(struct machine_code *code) {
  array_push(code->arena, &code->classes,
             (uint8_t)amdgpu_class(AMDGPU_SCALAR, amdgpu_chip_of(code->function)->wave_size / 32));
  return vreg_operand(code->classes.count - 1);
}

struct operand lanes_that_hold(struct machine_code *code, register_id vgpr, uint32_t value) {
  array_push(code->arena, &code->classes, (uint8_t)amdgpu_class(AMDGPU_SCALAR, 1));
  struct operand number = vreg_operand(code->classes.count - 1), mask = new_lane_mask(code);
  append_instruction(code, AMDGPU_CONSTANT, 1, OPERAND_LIST(number, immediate_operand(value)));
  append_instruction(code, amdgpu_integer_compare(32, EQ), 1, OPERAND_LIST(mask, number, fixed_vgpr(vgpr)));
  return mask;
}
