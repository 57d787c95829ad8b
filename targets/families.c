#include "targets/amdgpu/subtarget.h"
#include "targets/mips/subtarget.h"

static const struct target_family *const families[] = {&mips_family, &amdgpu_family};

const struct target_family *target_family_at(size_t index) {
  return index < COUNT_OF(families) ? families[index] : NULL;
}

const struct target_family *find_target_family(struct span triple) {
  for (size_t i = 0; i < COUNT_OF(families); i++)
    if (families[i]->accepts(triple)) return families[i];
  return NULL;
}
