/* For the plan: the webs that it should place together. */
#pragma once

#include "isel/machine/allocate/state.h"

struct relative {
  struct value *leader;
  int offset; /* of its register from the seed's */
};

struct families {
  struct allocation *alloc;
  ARRAY(struct relative) members; /* of the family that was gathered last, its seed first */
  uint32_t *first_kinships;       /* by range; NULL where there are no tuples */
  ARRAY(struct kinship) kinships;
  const uint32_t *lasting_units; /* by range */
  uint64_t *taken;               /* the positions of the growing family, by word and offset */
};

void find_kinships(struct families *families);

/* Fills `members` with unplanned webs that never overlap at their offsets. */
void gather_family(struct families *families, struct value *seed);
