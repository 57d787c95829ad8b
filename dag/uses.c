/* Liveness and use counts, in one backward sweep. */
#include "dag/dag.h"

struct counter {
  const struct dag *dag;
  uint32_t *uses;
  node_id cursor;
  index_array passed; /* found live after the sweep went by: through a back edge, or an edit */
};

static inline void count_use(struct counter *counter, node_id id) {
  if (unlikely(id > counter->cursor) && !counter->uses[id]) array_push(counter->dag->arena, &counter->passed, id);
  counter->uses[id]++;
}

/* For any node. The sweep itself does the common ones. */
static __attribute__((noinline)) void count_inputs(struct counter *counter, node_id id, node_id cursor) {
  const struct dag *dag = counter->dag;
  for (counter->cursor = cursor;; id = array_pop(&counter->passed)) {
    const struct node *node = node_at(dag, id);
    if (node->op == OP_PARAM) {
      for_each_incoming (edge, dag, dag->homes[id]) count_use(counter, edge_argument(dag, edge, node->in[0]));
    } else {
      const node_id *inputs = node_inputs(dag, node);
      for (const node_id *end = inputs + input_count(dag, node); inputs != end; inputs++) count_use(counter, *inputs);
    }
    if (!counter->passed.count) return;
  }
}

void dag_count_uses(struct dag *dag) {
  dag->uses_capacity = dag->node_count + dag->node_count / 8; /* edits add some */
  uint32_t *uses = arena_allocate_array(dag->arena, dag->uses_capacity * sizeof *uses);
  memset(uses, 0, dag->node_count * sizeof *uses);
  struct counter counter = {.dag = dag, .uses = uses};
  const struct node *node = dag->nodes + dag->node_count - 1;
  for (size_t id = dag->node_count - 1; id; id--, node--) {
    uint32_t count = uses[id] += has_effect(dag, node);
    struct input_pair inputs = input_pair(dag, node);
    if (unlikely(inputs.has_more || node->op == OP_PARAM || max_u32(inputs.first, inputs.second) >= id)) {
      if (count) count_inputs(&counter, (node_id)id, (node_id)id);
      continue;
    }
    /* No branch could learn which nodes are dead. */
    uses[inputs.first] += count != 0;
    uses[inputs.second] += count != 0;
  }
  uses[0] = 0;
  dag->uses = uses;
  dag->counted = dag->node_count;
  dag->has_kept_uses = false;
}

void dag_extend_uses(struct dag *dag) {
  index_array uses = {dag->uses, dag->counted, dag->uses_capacity};
  array_reserve(dag->arena, &uses, dag->node_count - dag->counted);
  memset(uses.items + dag->counted, 0, (dag->node_count - dag->counted) * sizeof *uses.items);
  dag->uses = uses.items;
  dag->counted = dag->node_count;
  dag->uses_capacity = uses.capacity;
}

void dag_add_use(struct dag *dag, node_id id) {
  if (dag->counted != dag->node_count) dag_extend_uses(dag);
  if (!dag->uses[id]++) count_inputs(&(struct counter){.dag = dag, .uses = dag->uses}, id, 0);
}

/* The counts of a graph without edits stay exact. */
void dag_bound_uses(struct dag *dag) {
  if ((dag->is_edited && !dag->has_kept_uses) || dag->counted != dag->node_count) dag_count_uses(dag);
  dag->has_kept_uses = true;
}
