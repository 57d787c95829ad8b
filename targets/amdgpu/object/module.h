/* What every function must know of the whole module, which is found before any is compiled. */
#pragma once

#include "targets/amdgpu/subtarget.h"

struct amdgpu_module {
  const struct module_lds *lds;
  const struct assembler *assembly; /* the module-level assembly, or NULL */
  const struct ir_global *printf;   /* OpenCL's, if the module still calls it; otherwise NULL */
  uint32_t *first_formats;          /* by global: the number for the first of the function's calls of that */
  bool declares_functions;          /* so a pointer may lead to one outside the module */
};

const void *amdgpu_survey(struct survey *survey);

static inline const struct amdgpu_module *amdgpu_module_of(const struct function *function) { return function->survey; }

/* As LLVM text: the kernels that run the module's constructors and destructors, unless it has them. */
struct span amdgpu_constructor_kernels(const struct ir_module *module, struct arena *arena);
