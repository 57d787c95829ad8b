/* The values of one loop that are linear in an induction variable. */
#pragma once

#include "dag/edit.h"

enum { MAX_INDUCTIONS = 12, MAX_TERMS = 3 };

/* A parameter of the header that gains the same step on each trip. */
struct induction {
  node_id param, start, next, step;
  int64_t constant_step; /* or 0 */
  bool stays;            /* it is needed whatever becomes of the loop's exit */
  bool is_dereferenced;  /* on every trip */
};

struct term {
  node_id value; /* invariant */
  uint64_t factor;
};

/* induction * scale * stride + terms + offset, where narrower inputs are first extended. */
struct linear {
  uint32_t induction;
  node_id stride; /* invariant, or 0 for one */
  uint64_t scale, offset;
  struct term terms[MAX_TERMS];
  uint8_t term_count, extension;
  uint8_t flags; /* FLAG_NSW and FLAG_NUW, if they hold for all of it */
};

struct affine {
  node_id node;
  struct linear form;
  uint32_t inputs[2];    /* the affine ones, or 0 */
  uint32_t planned_uses; /* by other affine nodes, and by what the plan replaces */
  bool is_needed;
};

struct loop {
  struct dag *dag;
  block_id header, latch, before;
  uint32_t entry_edge, back_edge;
  struct induction inductions[2 * MAX_INDUCTIONS]; /* the new ones follow */
  uint32_t induction_count;
  ARRAY(struct affine) affines; /* from 1, each after its inputs */
  uint32_t *verdicts;           /* by node, for the nodes of the loops seen so far */
  uint32_t node_count;
  index_array used; /* the nodes that edits have given a user, over all loops */
};

/* Returns the node. Its count of uses is raised once all loops are done. */
static inline node_id put_to_use(struct loop *loop, node_id id) {
  array_push(loop->dag->arena, &loop->used, id);
  return id;
}

void find_inductions(struct loop *loop);

/* The index in `affines`, or 0. */
uint32_t find_affine(struct loop *loop, node_id id);

bool is_invariant(struct loop *loop, node_id id);

/* An invariant value, computed in the current block if the loop computed it. */
node_id outside_loop(struct loop *loop, node_id id);

/* A compare that ends the loop once its affine operand has moved by a known distance. */
struct exit_test {
  node_id compare, limit; /* without a limit, `trips` says when */
  uint32_t affine;
  uint64_t trips;
  bool exits_if_true;
  bool is_only_exit;
};

bool find_exit_test(struct loop *loop, block_id block, struct exit_test *test);
bool can_end_loop(const struct loop *loop, const struct exit_test *test, const struct induction *by, dag_type type);
void replace_exit_test(struct loop *loop, const struct exit_test *test, const struct induction *by);

/* Just after the latch, takes offsets from a variable's next value, so that the old one can die at the step. */
void rebase_after_loop(struct loop *loop, uint32_t induction_count);
