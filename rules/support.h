/* What the code that rulec generates builds on, and the hook that watches it. */
#pragma once

#include <assert.h>

#include "dag/dag.h"

/* One for each rule, in static storage. */
struct rule {
  const char *file; /* from the root of the sources */
  uint32_t line;
  const char *text;
};

/* Set dag->rule_log to watch. A rule whose pattern matches fires if its guard and its `try` hold, and else declines.
 * `result` is 0 in a selection. An expansion by the legalizer fires with no rule. `node` is valid only during the
 * call. */
struct rule_log {
  void (*declined)(struct rule_log *log, const struct rule *rule);
  void (*fired)(struct rule_log *log, const struct rule *rule, struct dag *dag, const struct node *node,
                node_id result);
};

#define RULE_UNUSED __attribute__((unused))
#define RULE_INLINE static inline __attribute__((always_inline))
#define RULE_OUTLINE static __attribute__((noinline))

RULE_INLINE void rule_declined(struct dag *dag, const struct rule *rule) {
  if (is_watching(dag->rule_log)) dag->rule_log->declined(dag->rule_log, rule);
}

RULE_INLINE void rule_fired(struct dag *dag, const struct rule *rule, const struct node *node, node_id result) {
  if (is_watching(dag->rule_log)) dag->rule_log->fired(dag->rule_log, rule, dag, node, result);
}

RULE_INLINE node_id rule_rewrote(struct dag *dag, const struct rule *rule, const struct node *node, node_id result) {
  assert(!result || node_type(dag, result) == node->type);
  if (result) rule_fired(dag, rule, node, result);
  return result;
}

/* Whether every bit of `part` is in `whole`. */
static inline bool is_within(uint64_t part, uint64_t whole) { return !(part & ~whole); }

/* These take an OP_CONST, an OP_FCONST or an OP_SPLAT. */
RULE_INLINE bool rule_is_constant(const struct dag *dag, const struct node *node, unsigned op) {
  return likely(node->op != OP_SPLAT) || node_op(dag, node->in[0]) == op;
}

RULE_INLINE uint64_t rule_constant(const struct dag *dag, const struct node *node) {
  if (likely(node->op != OP_SPLAT)) return constant_bits(node);
  return constant_bits(node_at(dag, node->in[0])) & low_mask(lane_bits(dag, node->type));
}

RULE_INLINE bool rule_constant_is(const struct dag *dag, const struct node *node, int64_t value) {
  uint64_t bits = rule_constant(dag, node);
  return value >= 0 ? bits == (uint64_t)value : sign_extend(bits, lane_bits(dag, node->type)) == value;
}
