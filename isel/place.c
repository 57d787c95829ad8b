#include "isel/place.h"

enum { MAX_LOOP_LEVELS = 8 };

/* A move must save this share of a node's runs, to pay for the longer life of the value or of its inputs. */
static const float HOIST_BELOW = 0.6F, SINK_BELOW = 0.95F;

/* Blocks are numbered after their dominators, so among the dominators of one block a lower number is further up. */
block_id hoisted_block(const struct dag *dag, block_id block, block_id ready) {
  if (keeps_to_blocks(dag)) return block;
  block_id best = block, loop = block_at(dag, block)->loop;
  bool is_outside = true;
  for (unsigned level = 0; loop > ready && level < MAX_LOOP_LEVELS; level++) {
    block_id before = block_at(dag, loop)->dominator, around = block_at(dag, before)->loop;
    /* The dominator may lie in an earlier nest of loops, which a value must not come to leave. */
    is_outside =
        (is_outside && around == block_at(dag, loop)->outer_loop) || !around || dag_loop_contains(dag, around, block);
    if (is_outside && block_at(dag, before)->frequency < HOIST_BELOW * block_at(dag, best)->frequency) best = before;
    loop = around;
  }
  return best;
}

static void hoist_invariants(struct dag *dag, block_id id) {
  for (node_id at = block_at(dag, id)->first; at < block_at(dag, id)->end; at++) {
    const struct node *node = node_at(dag, at);
    if (!dag->uses[at] || dag->ops[node->op].properties & (OP_PINNED | OP_LEAF | OP_MAY_TRAP)) continue;
    const node_id *inputs = node_inputs(dag, node);
    block_id ready = ENTRY_BLOCK;
    for (uint32_t i = 0, count = input_count(dag, node); i < count; i++) ready = max_u32(ready, dag->homes[inputs[i]]);
    dag->homes[at] = hoisted_block(dag, id, ready);
  }
}

/* `needed` is the lowest block that dominates all uses. */
static block_id sunk_block(const struct dag *dag, const struct node *node, block_id home, block_id needed) {
  for (unsigned level = 0; block_at(dag, needed)->loop > home; level++) {
    if (level == MAX_LOOP_LEVELS) return home;
    needed = block_at(dag, block_at(dag, needed)->loop)->dominator;
  }
  block_id loop = block_at(dag, home)->loop;
  if (dag->target->has_lanes && loop && !dag_loop_contains(dag, loop, needed)) return home;
  bool runs_less = block_at(dag, needed)->frequency < SINK_BELOW * block_at(dag, home)->frequency;
  return runs_less || is_step(dag, node) ? needed : home;
}

static inline bool can_sink(const struct dag *dag, const struct node *node) {
  return !(dag->ops[node->op].properties & (OP_LEAF | OP_PINNED | OP_FOLLOWS));
}

/* In `needed`, beside 0 for a node with no use so far: it stays at home. */
enum { AT_HOME = ENTRY_BLOCK };

/* A node's home dominates all its uses, and so has the lowest number. */
static block_id join_needs(const struct dag *dag, node_id id, block_id a, block_id b) {
  if (min_u32(a, b) == dag->homes[id] || !can_sink(dag, node_at(dag, id))) return AT_HOME;
  return dag_common_dominator(dag, a, b);
}

static inline void note_use(const struct dag *dag, block_id *needed, node_id id, block_id block) {
  block_id before = needed[id], now = before | (block & -(uint32_t)!before);
  /* One test, as either of its two would be hard to predict. */
  if (unlikely(min_u32(now ^ block, now ^ AT_HOME))) now = join_needs(dag, id, before, block);
  needed[id] = now;
}

static void note_arguments(const struct dag *dag, block_id *needed) {
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    for (uint32_t i = 0; i < block_at(dag, id)->params.count; i++) {
      if (!dag->uses[block_param(dag, id, i)]) continue;
      for_each_incoming (edge, dag, id) note_use(dag, needed, edge_argument(dag, edge, i), edge_at(dag, edge)->from);
    }
  }
}

static void sink_to_uses(struct dag *dag) {
  struct arena_mark mark = arena_mark(dag->arena);
  block_id *needed = arena_new(dag->arena, block_id, dag->node_count), *homes = dag->homes;
  const uint32_t *uses = dag->uses;
  needed[0] = AT_HOME;
  note_arguments(dag, needed);
  for (size_t id = dag->node_count - 1; id; id--) {
    const struct node *node = &dag->nodes[id];
    if (!uses[id]) continue;
    block_id home = homes[id];
    if (unlikely(needed[id] > home) && can_sink(dag, node)) home = homes[id] = sunk_block(dag, node, home, needed[id]);
    struct input_pair pair = input_pair(dag, node);
    if (likely(!pair.has_more)) {
      note_use(dag, needed, pair.first, home);
      note_use(dag, needed, pair.second, home);
      continue;
    }
    const node_id *inputs = node_inputs(dag, node);
    for (uint32_t i = 0, count = input_count(dag, node); i < count; i++) note_use(dag, needed, inputs[i], home);
  }
  arena_rewind(dag->arena, mark);
}

static struct placement list_nodes(const struct dag *dag) {
  node_id *last = arena_new(dag->arena->scratch, node_id, dag->blocks.count);
  node_id *previous = arena_raw(dag->arena->scratch, node_id, dag->node_count);
  const uint32_t *uses = dag->uses;
  const block_id *homes = dag->homes;
  previous[0] = 0;
  for (size_t id = 1, count = dag->node_count; id < count; id++) {
    unsigned op = dag->nodes[id].op;
    unsigned leaf_or_terminator = dag->ops[op].properties & (OP_LEAF | (OP_TERMINATOR & ~OP_EFFECT));
    bool is_listed = !(leaf_or_terminator | (op == OP_PARAM) | !uses[id]);
    node_id before = previous[id] = last[homes[id]];
    last[homes[id]] = max_u32(before, (node_id)id & -(uint32_t)is_listed);
  }
  return (struct placement){last, previous};
}

/* Makes a loop's compare the last node of its block, so that a step that it reads can wait until then. */
static void delay_compare(const struct dag *dag, struct placement *placement, block_id block) {
  node_id terminator = block_terminator(dag, block);
  if (node_op(dag, terminator) != OP_BRANCH) return;
  node_id condition = node_in(dag, terminator, 0), *link = &placement->last[block];
  if (node_op(dag, condition) != OP_ICMP || dag->uses[condition] != 1 || dag->homes[condition] != block) return;
  while (*link != condition) link = &placement->previous[*link];
  *link = placement->previous[condition];
  placement->previous[condition] = placement->last[block];
  placement->last[block] = condition;
}

struct placement place_nodes(struct dag *dag) {
  dag_bound_uses(dag);
  dag_analyze_flow(dag);
  if (dag->function->level && dag->blocks.count > ENTRY_BLOCK + 1 && !keeps_to_blocks(dag)) {
    for (block_id id = ENTRY_BLOCK; dag->has_loops && id < dag->blocks.count; id++)
      if (block_at(dag, id)->loop) hoist_invariants(dag, id);
    sink_to_uses(dag);
  }
  struct placement placement = list_nodes(dag);
  if (!dag->function->level || !dag->has_loops) return placement;

  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++)
    if (block_at(dag, id)->loop) delay_compare(dag, &placement, id);
  return placement;
}
