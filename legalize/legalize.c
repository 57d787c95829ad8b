#include "dag/rebuild.h"
#include "legalize/split.h"

static bool has_illegal_vectors(const struct dag *dag, index_array to_split) {
  array_for_each (id, &to_split)
    if (unlikely(is_illegal_vector(dag, node_type(dag, *id)))) return true;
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

/* Whether a plain rebuild would do no more than drop dead nodes, which later passes skip anyway. */
static bool is_tidy(const struct dag *dag) {
  if (dag->is_edited || dag->node_count != array_last(&dag->blocks).end) return false;
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++)
    if (ends_on_constant(dag, block_at(dag, id))) return false;
  return true;
}

/* Returns the nodes that are left for step 3. */
static index_array split_vectors(struct dag *dag, bool (*improve)(struct dag *dag)) {
  /* Folding what step 2 makes can bring back a vector of truth values, rarely. */
  enum { MAX_ROUNDS = 4 };
  for (unsigned round = 0;; round++) {
    dag_bound_uses(dag);
    index_array to_split = find_nodes_to_split(dag);
    if (!has_illegal_vectors(dag, to_split)) return to_split;
    dag_ensure(dag, round < MAX_ROUNDS);
    legalize_vectors(dag);
    if (!round) improve(dag);
  }
}

/* Ends early splitting, and tells whether that did all the work. */
static bool leaves_nothing(struct dag *dag) {
  finish_early_splits(dag);
  dag_bound_uses(dag);
  if (!is_split_already(dag)) return false;
  if (dag->function->options->verify) dag_ensure(dag, !find_nodes_to_split(dag).count);
  return true;
}

void legalize(struct dag *dag, bool (*improve)(struct dag *dag)) {
  index_array to_split = dag->splits_early && leaves_nothing(dag) ? (index_array){0} : split_vectors(dag, improve);
  dag->has_legal_types = true;
  if (!to_split.count && is_tidy(dag))
    dag_skip_rebuild(dag);
  else
    legalize_scalars(dag, to_split);
  if (dag->function->options->verify) verify_types(dag);
}
