/* The intrinsics that convert from and to small floats, which are the rows of machine/conversions.def. The inputs of
 * the OP_INTRINSIC are the row's sources, and then, if it is tied, the value whose other parts the result keeps. */
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower.h"

static _Noreturn void refuse(struct dag *dag, const struct intrinsic_call *call) {
  dag_fail(dag, FAILURE_INPUT, "'%.*s' is declared with the wrong types", SPAN_ARGUMENTS(call->name));
}

static bool suits(const struct dag *dag, dag_type type, enum amdgpu_type operand) {
  return amdgpu_units(dag, type) == amdgpu_operand_units(amdgpu_chip_of(dag->function), operand);
}

/* A float stays one, so that its sign can become a modifier. */
static node_id source_from(struct dag *dag, const struct intrinsic_call *call, uint32_t index, enum amdgpu_type type) {
  const struct abi_value *argument = &call->signature.arguments[index];
  if (!suits(dag, argument->type, type)) refuse(dag, call);
  return argument->type == TYPE_F32 ? argument->value : amdgpu_to_tuple(dag, argument->value);
}

/* From the last arguments, which pick parts of the source and of the result. */
static unsigned part_modifiers(struct dag *dag, const struct intrinsic_call *call, enum amdgpu_controls controls) {
  uint32_t last = call->signature.argument_count - 1;
  if (!controls) return 0;
  uint32_t part = amdgpu_immediate(dag, call, last);
  switch (controls) {
  case AMDGPU_SOURCE_BYTE: return (part & 3) * AMDGPU_HIGH(0);
  case AMDGPU_SOURCE_HALF: return (part & 1) * AMDGPU_HIGH(0);
  case AMDGPU_RESULT_BYTE: return (part & 3) * AMDGPU_HIGH(2);
  case AMDGPU_RESULT_HALF: return (part & 1) * AMDGPU_HIGH(3);
  default: return (amdgpu_immediate(dag, call, last - 1) & 3) * AMDGPU_HIGH(0) | (part & 1) * AMDGPU_HIGH(3);
  }
}

bool amdgpu_lower_conversion(struct dag *dag, struct intrinsic_call *call, struct span name) {
  if (!span_starts_with(name, SPAN("cvt."))) return false;
  unsigned opcode =
      amdgpu_find_row(amdgpu_chip_of(dag->function), AMDGPU_V_CVT_F32_FP8, AMDGPU_V_MFMA_F32_32X32X1F32 - 1, name);
  if (!opcode) return false;
  amdgpu_require(dag, call, opcode);
  const struct amdgpu_row *row = amdgpu_row(opcode);
  struct abi_signature *signature = &call->signature;
  uint32_t count = 1U + (row->sources[1] != 0) + (row->sources[2] != 0),
           keeps = (row->info.properties & OPCODE_TIES_LAST) != 0;
  uint32_t parts = (row->controls != 0) + (row->controls == AMDGPU_BYTE_TO_HALF);
  if (signature->argument_count != count + keeps + parts || signature->result_count != 1 ||
      !suits(dag, signature->results[0].type, row->result))
    refuse(dag, call);

  /* The intrinsics that came before gfx950 have the old value after the sources, and the later ones before. */
  uint32_t first = keeps && opcode >= AMDGPU_V_CVT_SR_F16_F32;
  node_id inputs[4];
  for (uint32_t i = 0; i < count; i++) inputs[i] = source_from(dag, call, first + i, row->sources[i]);
  if (keeps) inputs[count] = source_from(dag, call, first ? 0 : count, AMDGPU_B32);
  dag_type type = signature->results[0].type, tuple = amdgpu_tuple_type(dag, amdgpu_units(dag, type));
  uint32_t number = opcode | part_modifiers(dag, call, row->controls) << AMDGPU_MODIFIER_SHIFT;
  signature->results[0].value =
      amdgpu_from_tuple(dag, type, dag_make_list(dag, OP_INTRINSIC, tuple, inputs, count + keeps, number));
  return true;
}
