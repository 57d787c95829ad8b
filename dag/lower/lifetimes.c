/* Stack coloring: allocas share a slot if none is live where another starts.
 *
 * The lifetime starts, in reverse postorder, are the points. A walk from its starts to its ends gives each alloca the
 * ranges of points where it is live. The largest allocas then choose first, among 64 slots at a time.
 *
 * Both steps draw on a budget that is linear in the function. Only hundreds of allocas that are live together over
 * thousands of blocks exhaust it. Those with the longest lives then keep slots of their own. */
#include "base/sort.h"
#include "dag/lower/lowering.h"

enum { LEAST_BUDGET = 1 << 21, BUDGET_PER_INSTRUCTION = 64, FIRST_WALK = 256, COST_OF_RANGE = 4, MAX_CASTS = 8 };

struct marker {
  uint32_t position; /* of its block */
  uint32_t point;    /* how many starts come before it */
  uint32_t alloca;
  uint32_t next; /* of the same alloca, or IR_NO_INDEX */
  bool is_start;
};

struct range {
  uint32_t from, to;
};

struct candidate {
  uint32_t alloca, first_marker;
  uint32_t first_range, end_range;
  struct slot slot;
};

/* What the current walk knows of a block. */
struct visit {
  uint32_t walk;
  uint32_t stop; /* the point of the alloca's first marker in it, or IR_NO_INDEX */
  bool is_entered;
};

typedef ARRAY(struct candidate *) candidate_array;

struct sharing {
  struct lowering *state;
  struct arena *arena;
  ARRAY(struct marker) markers;
  uint32_t *points; /* by position: the block's first, and at the end the count of all */
  uint32_t point_count;
  int64_t budget;

  struct visit *visits; /* by position */
  uint32_t walk;
  index_array stack; /* blocks that the alloca is live out of */
  ARRAY(struct range) ranges;

  /* Two segment trees over the points, with a bit for each of 64 slots. */
  uint64_t *live;   /* the slot is live at all of the node's points */
  uint64_t *starts; /* it starts at one of them */
};

static bool has_several_allocas(const struct ir_body *body) {
  unsigned count = 0;
  for (uint32_t i = body->blocks[0].first; i < body->blocks[0].end && count < 2; i++)
    count += body->instructions[i].opcode == IR_ALLOCA;
  return count == 2;
}

/* The alloca that a marker names, through the casts of typed pointers, or IR_NO_VALUE. */
static ir_value marked_alloca(const struct ir_body *body, ir_value value) {
  for (unsigned i = 0; i < MAX_CASTS && !ir_is_constant(value); i++) {
    const struct ir_instruction *instruction = &body->instructions[value];
    if (instruction->opcode == IR_ALLOCA) return value;
    if (instruction->opcode != IR_BITCAST && instruction->opcode != IR_ADDRSPACECAST &&
        instruction->opcode != IR_GETELEMENTPTR)
      break;
    for (uint32_t k = 1; k < instruction->operand_count; k++) {
      const struct ir_constant *index = ir_value_constant(body, instruction->operands[k]);
      if (!index || !ir_constant_is_zero(index)) return IR_NO_VALUE;
    }
    value = instruction->operands[0];
  }
  return IR_NO_VALUE;
}

/* False if lifetimes cannot be trusted: a marker may name any alloca, or a longjmp may return into one that ended. */
static bool find_markers(struct sharing *sharing) {
  const struct ir_body *body = &sharing->state->body;
  sharing->points = arena_raw(sharing->arena, uint32_t, body->reachable_count + 1);
  for (uint32_t i = 0; i < body->reachable_count; i++) {
    const struct ir_block *block = &body->blocks[body->order[i]];
    sharing->points[i] = sharing->point_count;
    for (const struct ir_instruction *call = &body->instructions[block->first], *end = &body->instructions[block->end];
         call != end; call++) {
      if (!ir_is_call(call->opcode)) continue;
      enum ir_intrinsic intrinsic = call->call->intrinsic;
      if (ir_call_has(call->call, IR_ATTRIBUTE_RETURNS_TWICE) || intrinsic == IR_INTRINSIC_EH_SJLJ_SETJMP) return false;
      bool is_start = intrinsic == IR_INTRINSIC_LIFETIME_START;
      if ((!is_start && intrinsic != IR_INTRINSIC_LIFETIME_END) || ir_is_constant(call->operands[0])) continue;
      ir_value alloca = marked_alloca(body, call->operands[0]);
      if (alloca == IR_NO_VALUE) return false;
      if (alloca >= body->blocks[0].end) continue;
      array_push(sharing->arena, &sharing->markers, (struct marker){i, sharing->point_count, alloca, 0, is_start});
      sharing->point_count += is_start;
    }
  }
  sharing->points[body->reachable_count] = sharing->point_count;
  return true;
}

/* Those that some marker starts. It also links each alloca's markers. */
static candidate_array find_candidates(struct sharing *sharing) {
  struct lowering *state = sharing->state;
  uint32_t *firsts = arena_new(sharing->arena, uint32_t, state->body.blocks[0].end); /* plus one */
  for (uint32_t i = sharing->markers.count; i--;) {
    struct marker *marker = &sharing->markers.items[i];
    marker->next = firsts[marker->alloca] - 1;
    firsts[marker->alloca] = i + 1;
  }
  candidate_array candidates = {0};
  array_for_each (marker, &sharing->markers) {
    if (!marker->is_start || !firsts[marker->alloca]) continue;
    struct candidate candidate = {.alloca = marker->alloca, .first_marker = firsts[marker->alloca] - 1};
    firsts[marker->alloca] = 0;
    if (is_static_alloca(state, &state->body.instructions[marker->alloca], &candidate.slot))
      array_push(sharing->arena, &candidates, arena_copy(sharing->arena, &candidate, sizeof candidate));
  }
  return candidates;
}

#define for_each_marker(marker, sharing, candidate)                                                \
  for (const struct marker *marker = &(sharing)->markers.items[(candidate)->first_marker]; marker; \
       marker = marker->next == IR_NO_INDEX ? NULL : &(sharing)->markers.items[marker->next])

/* Liveness */

static void add_range(struct sharing *sharing, const struct candidate *candidate, uint32_t from, uint32_t to) {
  if (from == to) return;
  if (sharing->ranges.count > candidate->first_range && array_last(&sharing->ranges).to == from)
    array_last(&sharing->ranges).to = to;
  else
    array_push(sharing->arena, &sharing->ranges, (struct range){from, to});
}

/* Covers each start's own block, and returns the steps that it took. */
static uint64_t start_walk(struct sharing *sharing, struct candidate *candidate) {
  uint64_t steps = 0;
  sharing->walk++;
  sharing->stack.count = 0;
  candidate->first_range = sharing->ranges.count;
  for_each_marker(marker, sharing, candidate) {
    struct visit *visit = &sharing->visits[marker->position];
    if (visit->walk != sharing->walk) *visit = (struct visit){sharing->walk, marker->point, false};
    steps++;
    if (!marker->is_start) continue;
    const struct marker *next = marker->next == IR_NO_INDEX ? NULL : &sharing->markers.items[marker->next];
    bool leaves = !next || next->position != marker->position;
    add_range(sharing, candidate, marker->point, leaves ? sharing->points[marker->position + 1] : next->point);
    if (leaves) array_push(sharing->arena, &sharing->stack, marker->position);
  }
  return steps;
}

static void enter(struct sharing *sharing, const struct candidate *candidate, uint32_t position) {
  struct visit *visit = &sharing->visits[position];
  if (visit->walk != sharing->walk) *visit = (struct visit){sharing->walk, IR_NO_INDEX, false};
  if (visit->is_entered) return;
  visit->is_entered = true;
  bool passes = visit->stop == IR_NO_INDEX;
  add_range(sharing, candidate, sharing->points[position], passes ? sharing->points[position + 1] : visit->stop);
  if (passes) array_push(sharing->arena, &sharing->stack, position);
}

/* False if it takes more than `limit` steps. */
static bool find_ranges(struct sharing *sharing, struct candidate *candidate, uint64_t limit) {
  const struct ir_body *body = &sharing->state->body;
  uint64_t steps = start_walk(sharing, candidate);
  while (sharing->stack.count) {
    const struct ir_block *block = &body->blocks[body->order[array_last(&sharing->stack)]];
    if (steps + block->successor_count > limit) break;
    steps += block->successor_count;
    sharing->stack.count--;
    for (uint32_t i = 0; i < block->successor_count; i++)
      enter(sharing, candidate, body->blocks[block->successors[i].block].position);
  }
  sharing->budget -= (int64_t)steps;
  if (sharing->stack.count) sharing->ranges.count = candidate->first_range;
  candidate->end_range = sharing->ranges.count;
  return !sharing->stack.count;
}

/* Short lives come first, so that long ones cannot take their budget. Returns those found, the largest first. */
static candidate_array find_lives(struct sharing *sharing, candidate_array waiting) {
  const struct ir_body *body = &sharing->state->body;
  ARRAY(struct keyed) by_size = {0};
  candidate_array found = {0}, sorted = {0};
  sharing->visits = arena_new(sharing->arena, struct visit, body->reachable_count);
  for (uint64_t limit = FIRST_WALK; waiting.count && sharing->budget > 0; limit *= 8) {
    uint32_t left = 0;
    array_for_each (each, &waiting) {
      if (sharing->budget <= 0 || !find_ranges(sharing, *each, limit)) {
        waiting.items[left++] = *each;
        continue;
      }
      array_push(sharing->arena, &by_size, (struct keyed){~(*each)->slot.size, found.count});
      array_push(sharing->arena, &found, *each);
    }
    waiting.count = left;
  }
  sort_keyed(sharing->arena, by_size.items, by_size.count);
  array_for_each (item, &by_size) array_push(sharing->arena, &sorted, found.items[item->value]);
  return sorted;
}

/* Coloring */

/* Returns the slots that start in the range, and makes `slots` live there. */
static uint64_t visit_range(struct sharing *sharing, struct range range, uint64_t slots) {
  uint64_t found = 0;
  for (size_t low = (size_t)range.from + sharing->point_count, high = (size_t)range.to + sharing->point_count;
       low < high; low /= 2, high /= 2) {
    if (low & 1) {
      found |= sharing->starts[low];
      sharing->live[low++] |= slots;
    }
    if (high & 1) {
      found |= sharing->starts[--high];
      sharing->live[high] |= slots;
    }
  }
  return found;
}

/* Returns the slots that are live at the point, and makes `slots` start there. */
static uint64_t visit_start(struct sharing *sharing, uint32_t point, uint64_t slots) {
  uint64_t found = 0;
  for (size_t node = (size_t)point + sharing->point_count; node; node /= 2) {
    found |= sharing->live[node];
    sharing->starts[node] |= slots;
  }
  return found;
}

/* Returns the slots that it conflicts with, and enters it in `slots`. */
static uint64_t visit_life(struct sharing *sharing, const struct candidate *candidate, uint64_t slots) {
  uint64_t taken = 0;
  for (uint32_t i = candidate->first_range; i < candidate->end_range; i++) {
    taken |= visit_range(sharing, sharing->ranges.items[i], slots);
    sharing->budget -= COST_OF_RANGE;
  }
  for_each_marker(marker, sharing, candidate) {
    if (marker->is_start) taken |= visit_start(sharing, marker->point, slots);
    sharing->budget--;
  }
  return taken;
}

/* Fills 64 new slots, and leaves in `waiting` the allocas that fit none. */
static void fill_slots(struct sharing *sharing, candidate_array *waiting) {
  struct dag *dag = sharing->state->dag;
  node_id addresses[64];
  uint32_t used = 0, left = 0;
  memset(sharing->live, 0, 4 * sizeof(uint64_t) * sharing->point_count);
  sharing->budget -= sharing->point_count / 8;
  array_for_each (each, waiting) {
    uint64_t open = ~visit_life(sharing, *each, 0);
    if (!open) {
      waiting->items[left++] = *each;
      continue;
    }
    unsigned index = trailing_zeros(open);
    visit_life(sharing, *each, 1ULL << index);
    if (index == used) addresses[used++] = dag_slot(dag, (*each)->slot);
    struct slot *slot = &dag->function->frame.slots.items[node_in(dag, addresses[index], 0)];
    slot->align_log2 = (uint8_t)max_u32(slot->align_log2, (*each)->slot.align_log2);
    sharing->state->values[(*each)->alloca] = addresses[index];
  }
  waiting->count = left;
}

void share_slots(struct lowering *state) {
  if (!has_several_allocas(&state->body)) return;
  int64_t budget =
      LEAST_BUDGET + BUDGET_PER_INSTRUCTION * ((int64_t)state->body.instruction_count + state->body.edge_count);
  struct sharing sharing = {.state = state, .arena = state->arena->scratch, .budget = budget};
  if (!find_markers(&sharing) || sharing.point_count < 2) return;
  candidate_array waiting = find_lives(&sharing, find_candidates(&sharing));
  sharing.live = arena_raw(sharing.arena, uint64_t, 4 * (size_t)sharing.point_count);
  sharing.starts = sharing.live + 2 * (size_t)sharing.point_count;
  for (sharing.budget = budget; waiting.count && sharing.budget > 0;) fill_slots(&sharing, &waiting);
}
