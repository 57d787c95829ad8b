/* Liveness and use counts, in one backward sweep. */
#include "dag/dag.h"

struct counter {
  struct dag *dag;
  uint32_t *uses;
  index_array passed; /* found live after the sweep went by: through a back edge, or an edit */
};

static inline void count_use(struct counter *counter, node_id id, node_id cursor) {
  if (unlikely(id > cursor) && !counter->uses[id]) array_push(counter->dag->arena, &counter->passed, id);
  counter->uses[id]++;
}

static inline void count_inputs(struct counter *counter, node_id id, node_id cursor) {
  const struct dag *dag = counter->dag;
  const struct node *node = node_at(dag, id);
  if (node->op == OP_PARAM) {
    for_each_incoming(edge, dag, dag->homes[id]) count_use(counter, edge_argument(dag, edge, node->in[0]), cursor);
    return;
  }
  const node_id *inputs = node_inputs(dag, node);
  for (uint32_t i = 0, count = input_count(dag, node); i < count; i++) count_use(counter, inputs[i], cursor);
}

void dag_count_uses(struct dag *dag) {
  struct counter counter = {.dag = dag, .uses = arena_new(dag->arena, uint32_t, dag->node_count)};
  for (node_id cursor = dag->node_count - 1; cursor; cursor--) {
    counter.uses[cursor] += has_effect(dag, node_at(dag, cursor));
    if (!counter.uses[cursor]) continue;
    count_inputs(&counter, cursor, cursor);
    while (unlikely(counter.passed.count)) count_inputs(&counter, array_pop(&counter.passed), cursor);
  }
  dag->uses = counter.uses;
  dag->counted = dag->node_count;
}
