#include "targets/mips/survey.h"

#include "ir/module.h"
#include "targets/mips/machine/assembler.h"

/* Only a register that calls leave alone can hold a variable. $23 and $30 are the frame's. */
static bool may_hold_variable(register_id reg) { return reg == MIPS_GP || (reg >= MIPS_GPR(16) && reg < MIPS_GPR(23)); }

/* Clang names each such register in the module's metadata. */
static uint32_t find_variable_registers(const struct ir_module *module) {
  uint32_t found = 0;
  for (uint32_t i = 0; i < module->named_metadata_count; i++) {
    struct span name = module->named_metadata[i].name;
    if (!span_take(&name, "llvm.named.register.")) continue;
    span_take(&name, "$");
    register_id reg = mips_find_register(name, false);
    if (may_hold_variable(reg)) found |= 1U << mips_register_number(reg);
  }
  return found;
}

const void *mips_survey_module(struct survey *survey) {
  struct mips_survey *result = arena_raw(survey->arena, struct mips_survey, 1);
  *result = (struct mips_survey){mips_survey_assembly(survey), find_variable_registers(survey->module)};
  return result;
}
