/* Branch relaxation: finds the branches whose labels may be out of their reach. The stream lists its labels, its
 * branches and the most bytes between them, and the target writes a longer sequence for each far one. It takes one
 * pass, as the offsets are those that the code would have if every branch were far. */
#pragma once

#include "machine/code.h"

/* The distances from a branch's first byte that it can go, and its bytes if it is far. */
struct branch_reach {
  int32_t least, most;
  uint32_t far_bytes;
};

struct listed_branch {
  uint32_t offset, label;
  uint32_t position; /* in the stream */
};

struct relaxation {
  const struct machine_code *code;
  struct branch_reach reach;
  uint64_t offset;
  uint32_t *label_offsets;
  ARRAY(struct listed_branch) branches;
};

/* In scratch memory. */
struct relaxation start_relaxation(const struct machine_code *code, uint32_t label_count, struct branch_reach reach);

static inline void list_bytes(struct relaxation *relaxation, uint64_t most) { relaxation->offset += most; }

static inline void list_label(struct relaxation *relaxation, uint32_t label) {
  relaxation->label_offsets[label] = (uint32_t)relaxation->offset;
}

void list_branch(struct relaxation *relaxation, uint32_t label, uint32_t position);

/* Leaves only the far ones in `branches`. */
void keep_far_branches(struct relaxation *relaxation);
