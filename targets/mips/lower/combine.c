/* The helpers of combine.rules. */
#include "dag/known.h"
#include "rules/support.h"
#include "targets/mips/lower.h"

/* In nodes, for each accumulator. Anything further back may have lost HI and LO to another instruction. */
enum { ACCUMULATOR_REACH = 16 };

static bool is_word(const struct dag *dag, dag_type type) { return type == TYPE_I32 || type == dag->target->word_type; }

/* Both halves are made at once, so that one that is wanted later is read early, and the accumulator is freed. */
static node_id read_half(struct dag *dag, unsigned op, node_id a, node_id b, unsigned half) {
  dag_type type = node_type(dag, a);
  node_id both = dag_op(dag, op, TYPE_SPECIAL, a, b, 0);
  node_id low = dag_cast(dag, OP_MIPS_LO, type, both), high = dag_cast(dag, OP_MIPS_HI, type, both);
  return half == OP_MIPS_LO ? low : high;
}

static node_id recent_low_product(struct dag *dag, node_id a, node_id b) {
  for (node_id id = dag->node_count - 1; id && id + 4 >= dag->node_count; id--) {
    const struct node *node = node_at(dag, id);
    if ((node->op == OP_MIPS_MULT || node->op == OP_MIPS_MULTU) && node->in[0] == a && node->in[1] == b &&
        dag->homes[id] == dag->current)
      return dag_cast(dag, OP_MIPS_LO, node_type(dag, a), id);
  }
  return 0;
}

static bool is_still_in_accumulator(const struct dag *dag, node_id sum) {
  bool has_four = mips_subtarget_of(dag->function)->has_dsp;
  unsigned unused = has_four ? 4 : 1;
  if (dag->homes[sum] != dag->current || dag->node_count - sum > unused * ACCUMULATOR_REACH) return false;
  for (node_id id = sum + 1; id < dag->node_count; id++) {
    const struct node *node = node_at(dag, id);
    if (has_four && node->op == OP_MIPS_ACCUMULATOR) continue; /* what it is filled for counts instead */
    if (op_is(dag, node->op, OP_SITE) || ((node->op == OP_MUL || node->type == TYPE_SPECIAL) && !--unused))
      return false;
  }
  return true;
}

static node_id accumulate(struct dag *dag, node_id sum, node_id a, node_id b, unsigned if_signed,
                          unsigned if_unsigned) {
  unsigned op = known_fits_signed(dag, a, 32) && known_fits_signed(dag, b, 32)       ? if_signed
                : known_fits_unsigned(dag, a, 32) && known_fits_unsigned(dag, b, 32) ? if_unsigned
                                                                                     : 0;
  if (!op) return 0;
  mips_function_of(dag)->adds_products = true;
  node_id left = dag_cast(dag, OP_TRUNC, TYPE_I32, a), right = dag_cast(dag, OP_TRUNC, TYPE_I32, b);
  node_id low = dag_op(dag, OP_HALF, TYPE_I32, sum, 0, 0), high = dag_op(dag, OP_HALF, TYPE_I32, sum, 1, 0);
  node_id both =
      dag_op(dag, op, TYPE_SPECIAL, left, right, dag_op(dag, OP_MIPS_ACCUMULATOR, TYPE_SPECIAL, low, high, 0));
  low = dag_cast(dag, OP_MIPS_LO, TYPE_I32, both);
  high = dag_cast(dag, OP_MIPS_HI, TYPE_I32, both);
  return dag_op(dag, OP_PAIR, TYPE_I64, low, high, 0);
}

#include "targets/mips/lower/combine.rules.inc"

node_id mips_fold(struct dag *dag, const struct node *node) {
  return mips_subtarget_of(dag->function)->release < 6 ? fold_into_accumulator(dag, node) : 0;
}

node_id mips_combine(struct dag *dag, const struct node *node) {
  const struct mips_subtarget *cpu = mips_subtarget_of(dag->function);
  return cpu->release && cpu->release < 6 && !cpu->has_64_bit_registers ? combine_products(dag, node) : 0;
}
