#include "targets/amdgpu/subtarget.h"
#include "targets/mips/subtarget.h"

static const struct target_family *const families[] = {&mips_family, &amdgpu_family};

#define MEANING IR_MEANING_ROW
static const struct ir_meaning mips_meanings[] = {
#include "targets/mips/meanings.def"
    {0}};
static const struct ir_meaning amdgpu_meanings[] = {
#include "targets/amdgpu/meanings.def"
    {0}};
#undef MEANING

const struct ir_meaning *target_meanings(const struct target_family *family) {
  return family == &mips_family ? mips_meanings : amdgpu_meanings;
}

const struct target_family *target_family_at(size_t index) {
  return index < COUNT_OF(families) ? families[index] : NULL;
}

const struct target_family *find_target_family(struct span triple) {
  for (size_t i = 0; i < COUNT_OF(families); i++)
    if (families[i]->accepts(triple)) return families[i];
  return NULL;
}
