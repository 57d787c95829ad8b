#include "targets/amdgpu/pipeline/walk.h"

struct walk amdgpu_start_walk(struct amdgpu_stream *stream) {
  enum { ROUNDS = 3, SMALL_FUNCTION = 4096 };
  struct arena *scratch = stream->code->arena->scratch;
  struct walk walk = {.stream = stream,
                      .last_jumps = arena_new(scratch, uint32_t, stream->labels.count),
                      .budget = ROUNDS * (uint64_t)stream->items.count + SMALL_FUNCTION};
  if (!stream->branches.count) return walk;
  array_reserve(scratch, &walk.jumps, stream->branches.count + 1);
  walk.jumps.count = 1;
  array_for_each (position, &stream->branches) {
    label_id label = stream->items.items[*position].value;
    walk.jumps.items[walk.jumps.count] = (struct jump){*position, walk.last_jumps[label]};
    walk.last_jumps[label] = walk.jumps.count++;
  }
  return walk;
}

bool amdgpu_walk_again(struct walk *walk, uint32_t position) {
  struct amdgpu_stream *stream = walk->stream;
  uint32_t target = stream->labels.items[stream->items.items[position].value];
  if (position - target > walk->budget) return false;
  walk->budget -= position - target;
  while (stream->insertions.count && array_last(&stream->insertions).position >= target) stream->insertions.count--;
  return true;
}
