/* The device libraries keep functions for other chips behind a test of the chip's version, which -O0 does not fold.
 * llc deletes such a function. Here it stays, and traps where it would need what the chip lacks. */
#include "ir/module.h"
#include "targets/amdgpu/lower.h"

/* Groups of instructions by LLVM's names, each with one of its rows. */
static const struct {
  const char *feature;
  uint16_t opcode;
} groups[] = {{"+gfx10-insts", AMDGPU_V_PERMLANE16_B32},
              {"+gfx11-insts", AMDGPU_V_PERMLANE64_B32},
              {"+gfx12-insts", AMDGPU_S_BARRIER_SIGNAL},
              {"+dot1-insts", AMDGPU_V_DOT4_I32_I8},
              {"+dot2-insts", AMDGPU_V_DOT2_I32_I16},
              {"+dot8-insts", AMDGPU_V_DOT4_I32_IU8},
              {"+image-insts", AMDGPU_IMAGE_LOAD},
              {"+extended-image-insts", AMDGPU_IMAGE_SAMPLE_LZ},
              {"+s-memrealtime", AMDGPU_S_MEMREALTIME},
              {"+s-memtime-inst", AMDGPU_S_MEMTIME},
              {"+gws", AMDGPU_DS_GWS_INIT}};

static bool is_for_another_chip(const struct function *function) {
  struct span features = ir_string_attribute(function->global->attributes->function, SPAN("target-features"));
  while (features.length) {
    struct span feature = span_split(&features, ',');
    for (size_t i = 0; i < COUNT_OF(groups); i++)
      if (span_is(feature, groups[i].feature) && !amdgpu_has(amdgpu_chip_of(function), groups[i].opcode)) return true;
  }
  return false;
}

bool amdgpu_trap_if_foreign(struct dag *dag) {
  if (amdgpu_function_of(dag->function)->is_kernel || !is_for_another_chip(dag->function)) return false;
  dag_op(dag, OP_TRAP, TYPE_VOID, 0, 0, 0);
  return true;
}
