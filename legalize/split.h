/* Step 3 for one node: its work, done on limbs. */
#pragma once

#include "legalize/limbs.h"

/* Where a node's inputs come from, and what becomes of its result. */
struct splitter {
  struct dag *dag;
  const struct dag *old; /* holds the node's inputs; it may be `dag` */

  node_id (*legal_input)(struct splitter *splitter, node_id input);
  struct limbs (*integer_input)(struct splitter *splitter, node_id input); /* or a float without registers */
  node_id (*illegal_result)(struct splitter *splitter, struct limbs a, dag_type type);

  /* The extension that suits the users of the node's narrow result. */
  enum extension (*wanted_extension)(struct splitter *splitter);
};

/* Whether a node needs no splitting, provided that its inputs' types are legal. */
bool stays_whole(const struct dag *dag, const struct node *node);

/* The live nodes that do not, in scratch memory. Uses must be counted. */
index_array find_nodes_to_split(const struct dag *dag);

/* For a graph that was split early: true only if there are none. It is several times as fast. */
bool is_split_already(const struct dag *dag);

/* stays_whole, with a look at the inputs too. */
bool is_legal_node(const struct dag *dag, const struct node *node);

/* For a node that is not legal. Returns a legal node, or what `illegal_result` gives. */
node_id split_node(struct splitter *splitter, const struct node *node);

/* Of an OP_CONST, an OP_FCONST or an OP_WIDE_CONST. */
struct limbs limbs_of_constant(struct dag *dag, const struct node *node);

/* Takes a node that is being made without optimization. Returns what stands for it, or 0 to leave it to the rebuild. */
node_id split_early(struct dag *dag, const struct node *node);

/* Ends that, once the graph is finished. */
void finish_early_splits(struct dag *dag);
