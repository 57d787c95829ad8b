#include "legalize/expand.h"

static bool has_illegal_vectors(const struct dag *dag) {
  for (node_id id = 1; id < dag->node_count; id++) {
    dag_type type = node_type(dag, id);
    if (unlikely(type > TYPE_SPECIAL) && is_vector(dag, type) && !is_legal_type(dag, type)) return true;
  }
  return false;
}

void legalize(struct dag *dag) {
  if (has_illegal_vectors(dag)) refuse_operation(dag, OP_BUILD_VECTOR, TYPE_V4I32);
  legalize_scalars(dag);
}
