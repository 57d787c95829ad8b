/* A trial builds one small random function without folding, rewrites it, and runs both versions in the interpreter. */
#pragma once

#include "dag/call.h"
#include "legalize/legalize.h"
#include "rules/compiler/rulec.h"
#include "tests/rules/interpret.h"

enum { ARGUMENT_LIMIT = 32 };

/* What a trial compiles for. */
struct machine {
  const char *name;
  const struct dag_target *target;
  bool (*evaluate_other)(struct interpreter *, const struct node *, const struct value *, struct value *);
  size_t state_size; /* of the target_state in which its rules leave notes, or 0 */
};

typedef ARRAY(struct machine) machine_array;

/* machines.c: those of the target that `ops` lists the operations of. With NULL, made-up ones that differ in all that
 * the generic rules ask about. */
machine_array test_machines(struct arena *arena, const char *ops);

/* For the targets' meanings: a generic operation of one or two inputs, and some bits of a scalar. */
struct value apply(struct evaluator *evaluator, unsigned op, dag_type type, struct value a, struct value b);
struct value field(struct evaluator *evaluator, struct value whole, uint32_t first, dag_type type);

bool evaluate_amdgpu(struct interpreter *interpreter, const struct node *node, const struct value *in,
                     struct value *result);
bool evaluate_mips(struct interpreter *interpreter, const struct node *node, const struct value *in,
                   struct value *result);

struct trial {
  struct function function;
  struct dag dag;
  struct compiler *rules;
  const struct machine *machine;
  uint64_t random;
  node_id entry;
  struct site_binding arguments[ARGUMENT_LIMIT];
  uint32_t argument_count;
  index_array results;
  uint64_t last_constant;
  bool may_fuse; /* so products must be exact */
};

/* trial.c. C leaves open the order of a call's arguments, of an operator's operands and of initializers, so only one
 * of them may draw a number or make a node. */
uint64_t random_bits(struct trial *trial);
static inline uint32_t random_below(struct trial *trial, uint32_t limit) {
  return (uint32_t)(random_bits(trial) >> 32) % limit;
}
static inline bool one_in(struct trial *trial, uint32_t count) { return !random_below(trial, count); }
#define random_of(trial, ...) \
  ((const uint32_t[]){__VA_ARGS__}[random_below(trial, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))])

/* Mostly a value at some boundary. */
uint64_t random_number(struct trial *trial, uint32_t bits);

void start_trial(struct trial *trial, struct arena *arena, const struct machine *machine);
node_id new_argument(struct trial *trial, dag_type type);
void add_result(struct trial *trial, node_id value);

/* Ends the function. Fails with FAILURE_INTERNAL if its types do not fit. */
void finish_trial(struct trial *trial);

/* Folds and combines it, and returns the graph as it was. */
struct dag rewrite_trial(struct trial *trial, struct rule_log *log);

/* Returns on how many inputs the two were compared. Prints both and exits if they differ. */
uint32_t compare_trial(struct trial *trial, const struct dag *before);

/* instance.c: a random match for a rule's pattern, with a random user. */
void build_instance(struct trial *trial, const struct source_rule *rule);
dag_type random_integer_type(struct trial *trial);

/* Undef or poison. */
node_id random_undef(struct trial *trial, dag_type type);
/* A value about which something may be known, or which other rules may match. */
node_id random_value(struct trial *trial, dag_type type, unsigned depth);

/* programs.c: what no single pattern describes. */
void build_accesses(struct trial *trial);
void build_joined_bytes(struct trial *trial);
void build_lanes(struct trial *trial);
void build_loop(struct trial *trial);
void build_products(struct trial *trial);

/* loops.c */
void build_counted_loop(struct trial *trial);
