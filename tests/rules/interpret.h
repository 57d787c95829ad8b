/* Runs a graph. Tests take this as the meaning of a function, before and after each rewrite.
 *
 * Every address is valid, and holds a byte that depends on the address until it is written. Frame slots lie from
 * INTERPRETED_STACK up. */
#pragma once

#include "dag/evaluate.h"

enum { INTERPRETED_STACK = 0x7e000000 };

enum run_outcome {
  RUN_RETURNED,
  RUN_TRAPPED,
  RUN_UNDEFINED, /* the program did what has no meaning, such as an access that breaks its alignment */
  RUN_UNKNOWN,   /* a node has no meaning here */
  RUN_TOO_LONG
};

/* Start with `evaluator`, `arguments` and `steps` set, and the rest zero. */
struct interpreter {
  struct evaluator evaluator;    /* its graph is finished, not edited, and has its uses counted */
  const struct value *arguments; /* the outputs of the OP_ENTRY */
  uint64_t steps;                /* how many more blocks may run */

  /* Optional: the meaning of symbols, calls, intrinsics and the target's operations, or false. `result` of a site has
   * room for all its outputs. */
  bool (*evaluate_other)(struct interpreter *interpreter, const struct node *node, const struct value *inputs,
                         struct value *result);

  const struct value *results; /* the inputs of the OP_RETURN */
  uint32_t result_count;
  struct value **values;   /* by node: the last it had, or NULL */
  ARRAY(uint64_t) written; /* the addresses, in order */

  struct number_map memory;
  uint64_t *slot_addresses, stack;
  bool has_trapped;
};

enum run_outcome interpret(struct interpreter *interpreter);

enum { POISON_BYTE = 256 };

/* A byte, or POISON_BYTE. */
uint32_t interpreted_byte(const struct interpreter *interpreter, uint64_t address);
