/* What allocation must know: where a kernel's inputs are, and which results need registers of their own. */
#include "targets/amdgpu/machine/emit.h"
#include "targets/amdgpu/machine/stream.h"
#include "targets/amdgpu/object/kernel.h"

static enum amdgpu_input input_in(const struct machine_code *code, register_id reg) {
  for (enum amdgpu_input input = 0; input < AMDGPU_INPUT_COUNT; input++)
    if (amdgpu_input_register(input) == reg) return input;
  dag_fail(code, FAILURE_INTERNAL, "a kernel has an argument in a register");
}

static bool is_preloaded(register_id reg) {
  return reg >= AMDGPU_FIRST_PRELOAD && reg < AMDGPU_FIRST_PRELOAD + AMDGPU_USER_SGPRS;
}

static void enable(const struct machine_code *code, struct amdgpu_function *function, const struct operand *input) {
  enum amdgpu_input needed = is_preloaded(input->reg) ? AMDGPU_ARGUMENT_POINTER : input_in(code, input->reg);
  function->enabled_inputs |= 1U << needed;
  if (is_preloaded(input->reg))
    function->preloaded_dwords =
        (uint8_t)(input->reg - AMDGPU_FIRST_PRELOAD + amdgpu_class_units(code->classes.items[input->value]));
}

/* A bit for each of the registers from `first` that is used. */
static uint64_t find_used(const struct machine_code *code, vreg_id first, unsigned count) {
  uint64_t used = 0;
  uint32_t inputs = min_u32(count, 64);
  const struct operand *entry_end =
      code->operands.items + code->instructions.items[code->blocks.items[ENTRY_BLOCK].first].first_operand + count;
  array_for_each (operand, &code->operands)
    if (unlikely(((operand->value - first) | mask_if(operand->kind != OPERAND_VREG)) < inputs) &&
        (operand >= entry_end || operand < entry_end - count))
      used |= 1ULL << (operand->value - first);
  array_for_each (vreg, &code->vregs)
    if (*vreg - first < 64) used |= 1ULL << (*vreg - first);
  return used;
}

/* Enables the inputs that are used, and moves them from their places in a call to where the hardware puts them. */
static void bind_kernel_inputs(struct machine_code *code, struct amdgpu_function *function) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(code->function);
  struct instruction *entry = &code->instructions.items[code->blocks.items[ENTRY_BLOCK].first];
  dag_ensure(code, entry->opcode == M_ENTRY);
  struct operand *inputs = instruction_operands(code, entry);
  vreg_id first = entry->def_count ? inputs[0].value : 0;
  uint64_t used = find_used(code, first, entry->def_count);
  unsigned count = 0;
  for (unsigned i = 0; i < entry->def_count; i++) {
    dag_ensure(code, inputs[i].value - first < 64);
    if (!(used >> (inputs[i].value - first) & 1)) continue;
    enable(code, function, &inputs[i]);
    inputs[count++] = inputs[i];
  }
  entry->def_count = (uint8_t)count;
  entry->operand_count = (uint16_t)count;
  function->initializes_flat_scratch =
      !chip->has_flat_scratch && (code->has_calls || code->frame->slots.count || code->frame->has_dynamic_stack);
  struct amdgpu_preloads preloads = amdgpu_preloads(chip, function);
  for (unsigned i = 0; i < count; i++)
    inputs[i].reg = is_preloaded(inputs[i].reg)
                        ? (register_id)(preloads.arguments + inputs[i].reg - AMDGPU_FIRST_PRELOAD)
                        : preloads.inputs[input_in(code, inputs[i].reg)];
}

static void separate_wide_products(struct machine_code *code) {
  array_for_each (instruction, &code->instructions)
    if (instruction->opcode == AMDGPU_V_MAD_U64_U32 || instruction->opcode == AMDGPU_V_MAD_I64_I32)
      instruction_operands(code, instruction)->flags |= OPERAND_EARLY;
}

void amdgpu_prepare_allocation(struct machine_code *code) {
  struct amdgpu_function *function = amdgpu_function_of(code->function);
  code->has_no_caller = function->is_kernel;
  if (function->is_kernel) bind_kernel_inputs(code, function);
  /* Beside calls, AGPRs would have to be saved, and would count for every kernel that makes the call. */
  if (!function->is_kernel || code->has_calls) function->agpr_limit = 0;
  if (amdgpu_chip_of(code->function)->errata & AMDGPU_BUG_MAD_INTRA_FORWARDING) separate_wide_products(code);
}
