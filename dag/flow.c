/* Natural loops, and estimates of how often edges and blocks run. */
#include "dag/dag.h"

enum {
  MAX_LOOP_WALK = 32,
  /* Relative weights of a block's edges. */
  WEIGHT_COLD = 1,
  WEIGHT_LOOP_EXIT = 128,
  WEIGHT_UNLIKELY = 1200,
  WEIGHT_PLAIN = 2000
};

static const float FIRST_GUESS = 16, MIN_TRIPS = 2, MAX_TRIPS = 64, MIN_FREQUENCY = 1e-15F, MAX_FREQUENCY = 1e15F;

bool dag_loop_contains(const struct dag *dag, block_id header, block_id id) {
  block_id loop = block_at(dag, id)->loop;
  for (unsigned step = 0; loop > header && step < MAX_LOOP_WALK; step++) loop = block_at(dag, loop)->outer_loop;
  return loop == header;
}

/* The header of the outermost loop found so far around a block, or the block itself. */
static block_id outermost(block_id *merged, block_id id) {
  while (merged[id] != id) id = merged[id] = merged[merged[id]];
  return id;
}

static void collect_loop(struct dag *dag, block_id header, block_id *merged, index_array *work) {
  block_at(dag, header)->loop = header;
  while (work->count) {
    block_id id = outermost(merged, array_pop(work));
    if (id == header) continue;
    merged[id] = header;
    struct block *block = block_at(dag, id);
    *(block->loop ? &block->outer_loop : &block->loop) = header;
    for_each_incoming (edge, dag, id) array_push(dag->arena, work, edge_at(dag, edge)->from);
  }
}

/* Inner loops first, each then standing for all its blocks (Tarjan). */
static void find_loops(struct dag *dag) {
  block_id *merged = arena_raw(dag->arena, block_id, dag->blocks.count);
  for (block_id id = 0; id < dag->blocks.count; id++) merged[id] = id;
  index_array work = {0};
  bool *closes_cycle = arena_new(dag->arena, bool, dag->blocks.count);
  array_for_each (edge, &dag->edges) closes_cycle[edge->to] |= edge->from >= edge->to;
  for (block_id header = dag->blocks.count - 1; header; header--) {
    if (likely(!closes_cycle[header])) continue;
    for_each_incoming (edge, dag, header) {
      block_id from = edge_at(dag, edge)->from;
      if (from >= header && (!dag->is_irreducible || dag_dominates(dag, header, from)))
        array_push(dag->arena, &work, from);
    }
    if (work.count) collect_loop(dag, header, merged, &work);
  }
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    struct block *block = block_at(dag, id);
    block->loop_depth =
        block->loop == id ? block_at(dag, block->outer_loop)->loop_depth + 1 : block_at(dag, block->loop)->loop_depth;
  }
}

/* Which edge of a branch is the less likely, if either: values are seldom equal or negative. */
static int unlikely_side(const struct dag *dag, node_id terminator) {
  if (node_op(dag, terminator) != OP_BRANCH) return -1;
  const struct node *test = node_at(dag, node_in(dag, terminator, 0));
  uint64_t value;
  if (test->op == OP_FCMP) return test->in[2] == F_OEQ || test->in[2] == F_UNO ? 0 : test->in[2] == F_UNE ? 1 : -1;
  if (test->op != OP_ICMP || !match_const(dag, test->in[1], &value)) return -1;
  int64_t bound = sign_extend(value, lane_bits(dag, node_type(dag, test->in[1])));
  if (bound < -1 || bound > 1) return -1;
  switch (test->in[2]) {
  case EQ: return bound == 1 ? -1 : 0;
  case NE: return bound == 1 ? -1 : 1;
  case SLT:
  case SLE: return 0;
  case SGT:
  case SGE: return 1;
  default: return -1;
  }
}

static bool leaves_loop(const struct dag *dag, const struct edge *edge) {
  block_id loop = block_at(dag, edge->from)->loop;
  return loop && !dag_loop_contains(dag, loop, edge->to);
}

static void guess_probabilities(struct dag *dag, block_id id, const bool *ends_cold) {
  const struct block *block = block_at(dag, id);
  struct edge *edges = edge_at(dag, block->first_edge);
  int unlikely_edge = unlikely_side(dag, block->end - 1);
  uint64_t total = 0;
  for (uint32_t i = 0; i < block->edge_count; i++) {
    edges[i].probability = leaves_loop(dag, &edges[i]) && !block_at(dag, edges[i].to)->is_cold ? WEIGHT_LOOP_EXIT
                           : ends_cold[edges[i].to]                                            ? WEIGHT_COLD
                           : (int)i == unlikely_edge                                           ? WEIGHT_UNLIKELY
                                                                                               : WEIGHT_PLAIN;
    total += edges[i].probability;
  }
  for (uint32_t i = 0; i < block->edge_count; i++)
    edges[i].probability = max_u32((uint32_t)((uint64_t)edges[i].probability * CERTAIN / total), 1);
}

static void find_probabilities(struct dag *dag) {
  bool *ends_cold = arena_new(dag->arena, bool, dag->blocks.count);
  for (block_id id = dag->blocks.count - 1; id; id--) {
    const struct block *block = block_at(dag, id);
    struct edge *edges = edge_at(dag, block->first_edge);
    bool all_cold = block->edge_count || node_op(dag, block->end - 1) == OP_UNREACHABLE, is_given = false;
    for (uint32_t i = 0; i < block->edge_count; i++) {
      all_cold &= ends_cold[edges[i].to];
      is_given |= edges[i].probability != 0;
    }
    if (block->edge_count == 1)
      edges[0].probability = CERTAIN;
    else if (block->edge_count && !is_given)
      guess_probabilities(dag, id, ends_cold);
    ends_cold[id] = all_cold || block->is_cold;
  }
}

static float clamp(float value, float low, float high) { return value < low ? low : value > high ? high : value; }

static float edge_frequency(const struct dag *dag, const struct edge *edge) {
  return block_at(dag, edge->from)->frequency * (float)edge->probability / CERTAIN;
}

/* One forward sweep; a header runs trips[header] times for each entry. */
static void propagate_frequencies(struct dag *dag, const float *trips) {
  block_at(dag, ENTRY_BLOCK)->frequency = 1;
  for (block_id id = ENTRY_BLOCK + 1; id < dag->blocks.count; id++) {
    float sum = 0;
    for_each_incoming (edge, dag, id)
      if (edge_at(dag, edge)->from < id) sum += edge_frequency(dag, edge_at(dag, edge));
    struct block *block = block_at(dag, id);
    if (block->loop == id) sum *= trips ? trips[id] : FIRST_GUESS;
    block->frequency = clamp(sum, MIN_FREQUENCY, MAX_FREQUENCY);
  }
}

/* The trip counts with which as much leaves each loop as enters it, judging by a first guess. */
static float *balance_loops(struct dag *dag) {
  float *trips = arena_new(dag->arena, float, dag->blocks.count);
  for (uint32_t index = 1; index < dag->edges.count; index++) {
    const struct edge *edge = edge_at(dag, index);
    block_id loop = block_at(dag, edge->from)->loop;
    for (unsigned step = 0; loop && step < 4 && !dag_loop_contains(dag, loop, edge->to); step++) {
      trips[loop] += edge_frequency(dag, edge);
      loop = block_at(dag, loop)->outer_loop;
    }
  }
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    const struct block *block = block_at(dag, id);
    if (block->loop != id) continue;
    trips[id] = trips[id] > 0 ? clamp(block->frequency / trips[id], MIN_TRIPS, MAX_TRIPS) : MAX_TRIPS;
  }
  return trips;
}

/* Without optimization, all that counts is how deep in loops a block is. */
static void guess_by_depth(struct dag *dag) {
  static const float frequencies[] = {1, 0x1p4F, 0x1p8F, 0x1p12F, 0x1p16F, 0x1p20F};
  static const float cold_share = (float)WEIGHT_COLD / WEIGHT_PLAIN;
  for (struct block *block = block_at(dag, ENTRY_BLOCK), *end = array_end(&dag->blocks); block != end; block++) {
    block->frequency = frequencies[min_u32(block->loop_depth, COUNT_OF(frequencies) - 1)];
    if (block->is_cold) block->frequency *= cold_share;
  }
  for (struct edge *edge = edge_at(dag, 1), *end = array_end(&dag->edges); edge != end; edge++) {
    uint32_t count = block_at(dag, edge->from)->edge_count;
    edge->probability = count <= 2 ? 2U * CERTAIN >> count : max_u32(CERTAIN / count, 1);
  }
}

void dag_analyze_flow(struct dag *dag) {
  if (!dag->subtrees) dag_number_subtrees(dag);
  if (dag->has_flow) return;
  dag->has_flow = true;
  if (dag->edges.count == 1) {
    block_at(dag, ENTRY_BLOCK)->frequency = 1;
    return;
  }
  struct arena_mark mark = arena_mark(dag->arena);
  if (dag->has_loops) find_loops(dag);
  if (dag->function->level) {
    find_probabilities(dag);
    propagate_frequencies(dag, NULL);
    if (dag->has_loops) propagate_frequencies(dag, balance_loops(dag));
  } else {
    guess_by_depth(dag);
  }
  arena_rewind(dag->arena, mark);
}
