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

/* The lowest block that defines one of its inputs. */
static inline block_id ready_block(const struct dag *dag, const struct node *node) {
  const node_id *inputs = node_inputs(dag, node);
  block_id ready = ENTRY_BLOCK;
  for (uint32_t i = 0, count = input_count(dag, node); i < count; i++) ready = max_u32(ready, dag->homes[inputs[i]]);
  return ready;
}

static void hoist_invariants(struct dag *dag, node_id first, node_id end) {
  for (node_id at = first; at < end; at++) {
    const struct node *node = node_at(dag, at);
    struct input_pair pair = input_pair(dag, node);
    uint32_t stays =
        mask_if((dag->uses[at] == 0) | (dag->ops[node->op].properties & (OP_PINNED | OP_LEAF | OP_MAY_TRAP)));
    block_id home = dag->homes[at], ready = max_u32(dag->homes[pair.first], dag->homes[pair.second]);
    if (unlikely((ready | stays) < block_at(dag, home)->loop))
      dag->homes[at] = hoisted_block(dag, home, ready_block(dag, node));
  }
}

static void hoist_from_loops(struct dag *dag) {
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    if (!block_at(dag, id)->loop) continue;
    node_id first = block_at(dag, id)->first;
    while (id + 1 < dag->blocks.count && block_at(dag, id + 1)->loop) id++;
    hoist_invariants(dag, first, block_at(dag, id)->end);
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

/* A use in the node's home, which dominates all the others, settles the matter. */
static inline void note_use(const struct dag *dag, block_id *needed, node_id id, block_id block) {
  block_id before = needed[id];
  /* One test, as either of its two would be hard to predict. */
  if (likely(!min_u32(before ^ AT_HOME, block ^ dag->homes[id])))
    needed[id] = AT_HOME;
  else
    needed[id] = before ? dag_common_dominator(dag, before, block) : block;
}

static void note_arguments(const struct dag *dag, block_id *needed, const node_id *params, uint32_t count) {
  for (const node_id *param = params; param != params + count; param++) {
    uint32_t index = node_in(dag, *param, 0);
    for_each_incoming (edge, dag, dag->homes[*param])
      note_use(dag, needed, edge_argument(dag, edge, index), edge_at(dag, edge)->from);
  }
}

/* Returns `needed` as it is before any use but those by edges. */
static block_id *start_needs(const struct dag *dag) {
  size_t count = dag->node_count;
  block_id *needed = arena_raw(dag->arena->scratch, block_id, count);
  node_id *params = arena_raw(dag->arena->scratch, node_id, count);
  uint32_t param_count = 0;
  for (size_t id = 1; id < count; id++) {
    needed[id] = AT_HOME & mask_if(!can_sink(dag, &dag->nodes[id]));
    params[param_count] = (node_id)id;
    param_count += (dag->nodes[id].op == OP_PARAM) & (dag->uses[id] != 0);
  }
  needed[0] = AT_HOME;
  note_arguments(dag, needed, params, param_count);
  return needed;
}

static void sink_to_uses(struct dag *dag) {
  struct arena_mark mark = arena_mark(dag->arena->scratch);
  block_id *needed = start_needs(dag), *homes = dag->homes;
  const uint32_t *uses = dag->uses;
  for (size_t id = dag->node_count - 1; id; id--) {
    const struct node *node = &dag->nodes[id];
    if (!uses[id]) continue;
    block_id home = homes[id];
    if (unlikely(needed[id] > home)) home = homes[id] = sunk_block(dag, node, home, needed[id]);
    struct input_pair pair = input_pair(dag, node);
    if (likely(!pair.has_more)) {
      note_use(dag, needed, pair.first, home);
      note_use(dag, needed, pair.second, home);
      continue;
    }
    const node_id *inputs = node_inputs(dag, node);
    for (uint32_t i = 0, count = input_count(dag, node); i < count; i++) note_use(dag, needed, inputs[i], home);
  }
  arena_rewind(dag->arena->scratch, mark);
}

static struct placement list_nodes(const struct dag *dag) {
  node_id *last = arena_new(dag->arena->scratch, node_id, dag->blocks.count);
  node_id *previous = arena_raw(dag->arena->scratch, node_id, dag->node_count);
  const struct node *nodes = dag->nodes;
  const struct op_info *ops = dag->ops;
  const uint32_t *uses = dag->uses;
  const block_id *homes = dag->homes;
  previous[0] = 0;
  for (size_t id = 1, count = dag->node_count; id < count; id++) {
    node_id *latest = &last[homes[id]], before = previous[id] = *latest;
    unsigned op = nodes[id].op, leaf_or_terminator = ops[op].properties & (OP_LEAF | (OP_TERMINATOR & ~OP_EFFECT));
    *latest = uses[id] > mask_if(leaf_or_terminator | (op == OP_PARAM)) ? (node_id)id : before;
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
    if (dag->has_loops) hoist_from_loops(dag);
    sink_to_uses(dag);
  }
  struct placement placement = list_nodes(dag);
  if (!dag->function->level || !dag->has_loops) return placement;

  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++)
    if (block_at(dag, id)->loop) delay_compare(dag, &placement, id);
  return placement;
}
