/* Copies the live part of a graph into fresh arrays, in order, and folds what has changed. That drops dead nodes,
 * aliases, unused parameters, constant branches and the blocks behind them. A pass with hooks rewrites on the way,
 * and may turn one value into several. Edges lead to new blocks with the old numbers. */
#pragma once

#include "dag/dag.h"

struct rebuild {
  struct dag *dag;   /* the new graph, at the same address as before */
  struct dag old;    /* read only; its types, lists of numbers, sites and slots keep their indices in the new one */
  node_id *values;   /* by old node: the new one. With VALUE_PARTS, an index into `parts` instead. */
  index_array parts; /* each run is a count and then as many new nodes */
  const struct rebuild_hooks *hooks;
  void *context;

  /* The copier's own. */
  uint32_t *moves; /* by old node: its id xor the new one's, if that is of the same operation and type; else CHANGED */
  bool (*keeps)(const struct dag *old, const struct node *node);
  uint8_t *stops; /* by old node, during a flat copy */
  bool has_lost_edges;
  index_array pending, arguments;
  ARRAY(dag_type) types;
  node_id *next_added, *first_added;
};

#define VALUE_PARTS (1U << 31)
#define CHANGED UINT32_MAX

/* Of several moves or'ed together. */
static inline bool any_changed(uint32_t moves) { return moves >> 31; }

/* Whether a rebuild would find that only one of the block's edges can be taken. */
static inline bool ends_on_constant(const struct dag *dag, const struct block *block) {
  const struct node *end = node_at(dag, block->end - 1);
  uint32_t chooses = (end->op == OP_BRANCH) | (end->op == OP_TABLE_JUMP);
  return node_op(dag, end->in[0] & -chooses) == OP_CONST;
}

struct rebuild_hooks {
  /* Returns what goes in `values` for a live node that is no parameter, alias or terminator; its inputs have theirs.
   * It may add blocks. A site's inputs stay one node each, and so does the input of a terminator. */
  node_id (*node)(struct rebuild *rebuild, node_id id);

  /* Optional, but all three or none. The first appends to `types` the parameters that an old one becomes, the second
   * gives its entry in `values` from them, and the third appends to `arguments` what an old value passes for it. */
  void (*param_types)(struct rebuild *rebuild, node_id param);
  node_id (*param_value)(struct rebuild *rebuild, node_id param, const node_id *new_params, uint32_t count);
  void (*argument)(struct rebuild *rebuild, node_id param, node_id value);

  /* Optional: whether the other hooks would leave a node or a parameter as it is, should each of its inputs keep its
   * operation and type. Such a node is copied without them, several times as fast. */
  bool (*keeps)(const struct dag *old, const struct node *node);
};

/* `hooks` may be NULL for a plain copy. `rebuild->old.uses` is up to date when they run, but may be too high. */
void dag_rebuild(struct dag *dag, const struct rebuild_hooks *hooks, void *context);

/* The same, but faster, given all the live nodes that `keeps` denies. The hooks may be run twice over the graph. */
void dag_rebuild_at(struct dag *dag, const struct rebuild_hooks *hooks, void *context, index_array changing);

/* In place of a rebuild, for a graph that was not edited and whose uses are counted. It leaves what a
 * rebuild would, but for the dead nodes. */
void dag_skip_rebuild(struct dag *dag);

/* The plain copy of a node whose inputs are one node each. It is folded again only if an input has changed. */
node_id rebuild_copy(struct rebuild *rebuild, node_id id);

/* An entry for `values` that stands for several nodes. */
node_id rebuild_parts(struct rebuild *rebuild, const node_id *parts, uint32_t count);
