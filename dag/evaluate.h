/* The meaning of each generic operation without an effect, at any width. Constant folding and the interpreter share
 * it. Floats are computed exactly and rounded once, to nearest, without the host's arithmetic.
 *
 * Poison is as in LLVM IR, but for one thing: on truth values, `and` with false and `or` with true are not poison.
 * That makes them the same as the selects that they replace. */
#pragma once

#include "dag/dag.h"
#include "dag/evaluate_big.h"

struct lane {
  struct big bits; /* never negative */
  bool is_poison;
};

struct value {
  dag_type type;
  struct lane *lanes; /* one for a scalar */
};

struct evaluator {
  const struct dag *dag;
  struct arena *arena;
  uint64_t garbage; /* what undef and unspecified bits hold: all zeros, all ones, or else the seed of random bits */

  /* Set, and never cleared, by an operation whose behavior is undefined, such as a division by zero, and by one on
   * which hardware may differ: arithmetic that meets a NaN or a subnormal number. */
  bool is_undefined, is_unportable;
};

/* With its lanes left to fill. */
struct value new_value(const struct evaluator *evaluator, dag_type type);
struct big garbage_bits(struct evaluator *evaluator, uint32_t bits);

/* A value as one number, the way a bitcast sees it, and back. */
struct lane pack_lanes(const struct evaluator *evaluator, struct value value);
struct value unpack_lanes(const struct evaluator *evaluator, dag_type type, struct lane whole);

/* False for an operation that has no meaning here: a pinned one, an address, libm's or the target's. */
bool evaluate(struct evaluator *evaluator, const struct node *node, const struct value *inputs, struct value *result);

/* One lane of an operation, for evaluate. The result may be negative or too wide, and is wrapped. */
struct lane_operation {
  struct evaluator *evaluator;
  const struct node *node;
  dag_type from, to; /* the elements of the first input and of the result */
  struct big in[3];
  bool is_poison, is_unknown;
};

struct big evaluate_integer(struct lane_operation *operation);
struct big evaluate_float(struct lane_operation *operation);
