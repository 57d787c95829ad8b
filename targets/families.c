#include "targets/amdgpu/subtarget.h"
#include "targets/mips/subtarget.h"

const struct target_family *find_target_family(struct span triple) {
  static const struct target_family *const families[] = {&mips_family, &amdgpu_family};
  for (size_t i = 0; i < COUNT_OF(families); i++)
    if (families[i]->accepts(triple)) return families[i];
  return NULL;
}
