#include "dag/rebuild.h"
#include "legalize/split.h"

static bool has_illegal_vectors(const struct dag *dag) {
  for (node_id id = 1; id < dag->node_count; id++)
    if (unlikely(is_illegal_vector(dag, node_type(dag, id)))) return true;
  return false;
}

/* A live one, or 0. The graph's own counts are left as they are. */
static node_id find_illegal_node(const struct dag *dag) {
  struct dag counted = *dag;
  dag_count_uses(&counted);
  for (node_id id = 1; id < dag->node_count; id++)
    if (counted.uses[id] && !is_legal_type(dag, node_type(dag, id))) return id;
  return 0;
}

static void verify_types(struct dag *dag) {
  node_id illegal = find_illegal_node(dag);
  if (!illegal) return;
  struct buffer text = {.arena = dag->arena};
  dag_print_node(dag, illegal, &text);
  dag_fail(dag, FAILURE_INTERNAL, "legalization left '%.*s'", SPAN_ARGUMENTS(buffer_span(&text)));
}

/* Whether a rebuild would do no more than drop dead nodes, which later passes skip anyway. */
static bool is_ready(struct dag *dag) {
  if (dag->is_edited || dag->node_count != array_last(&dag->blocks).end) return false;
  dag_bound_uses(dag);
  for (node_id id = 1; id < dag->node_count; id++)
    if (dag->uses[id] && !stays_whole(dag, node_at(dag, id))) return false;
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    const struct node *end = node_at(dag, block_terminator(dag, id));
    if ((end->op == OP_BRANCH || end->op == OP_TABLE_JUMP) && node_op(dag, end->in[0]) == OP_CONST) return false;
  }
  return true;
}

/* Returns whether there were any. */
static bool split_vectors(struct dag *dag, bool (*improve)(struct dag *dag)) {
  /* Folding what step 2 makes can bring back a vector of truth values, rarely. */
  enum { MAX_ROUNDS = 4 };
  unsigned round = 0;
  for (; has_illegal_vectors(dag); round++) {
    dag_ensure(dag, round < MAX_ROUNDS);
    legalize_vectors(dag);
    if (!round) improve(dag);
  }
  return round;
}

void legalize(struct dag *dag, bool (*improve)(struct dag *dag)) {
  if (dag->splits_early) finish_early_splits(dag);
  bool is_done = is_ready(dag) || (split_vectors(dag, improve) && is_ready(dag));
  dag->has_legal_types = true;
  if (is_done)
    dag_skip_rebuild(dag);
  else
    legalize_scalars(dag);
  if (dag->function->options->verify) verify_types(dag);
}
