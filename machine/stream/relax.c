#include "machine/stream/relax.h"

struct relaxation start_relaxation(const struct machine_code *code, uint32_t label_count, struct branch_reach reach) {
  return (struct relaxation){code, reach, .label_offsets = arena_raw(code->arena->scratch, uint32_t, label_count)};
}

void list_branch(struct relaxation *relaxation, uint32_t label, uint32_t position) {
  array_push(relaxation->code->arena->scratch, &relaxation->branches,
             (struct listed_branch){(uint32_t)relaxation->offset, label, position});
  relaxation->offset += relaxation->reach.far_bytes;
}

void keep_far_branches(struct relaxation *relaxation) {
  if (relaxation->offset > INT32_MAX)
    dag_fail(relaxation->code, FAILURE_UNSUPPORTED, "the function's code exceeds 2 GiB");
  uint32_t kept = 0;
  array_for_each (branch, &relaxation->branches) {
    int64_t distance = (int64_t)relaxation->label_offsets[branch->label] - branch->offset;
    if (distance < relaxation->reach.least || distance > relaxation->reach.most)
      relaxation->branches.items[kept++] = *branch;
  }
  relaxation->branches.count = kept;
}
