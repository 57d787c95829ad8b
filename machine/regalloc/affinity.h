/* For the plan: the webs that it should place together. */
#pragma once

#include "machine/regalloc/state.h"

struct group_member {
  struct live_value *leader;
  int offset; /* of its register from the seed's */
};

struct affinities {
  struct allocation *alloc;
  ARRAY(struct group_member) members; /* of the group that was gathered last, its seed first */
  uint32_t *first_edges;              /* by range; NULL where there are no tuples */
  ARRAY(struct affinity) edges;
  const uint32_t *lasting_units; /* by range */
  uint64_t *taken;               /* the positions of the growing group, by word and offset */
};

void find_affinities(struct affinities *groups);

/* Fills `members` with unplanned webs that never overlap at their offsets. */
void gather_group(struct affinities *groups, struct live_value *seed);
