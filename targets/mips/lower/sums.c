/* Keeps the sum of a multiply-accumulate loop in HI and LO. Legalization has made each 64-bit parameter two words, low
 * then high; those that carry such a sum, round the loop and out of it, become one accumulator again. */
#include "dag/rebuild.h"
#include "targets/mips/lower.h"

/* A sum goes by its low word: a parameter, or an OP_MIPS_LO. */
struct sum {
  node_id accumulator; /* in the new graph, of a parameter */
  block_id consumer;   /* the first block that adds to it, which overwrites it; or 0 */
  bool is_kept;        /* of a parameter: it and the next become one */
};

struct keeper {
  struct dag *dag;
  struct sum *sums; /* by node */
  uint8_t *needs;   /* by loop: how many accumulators, or TOO_MANY */
  node_id low;      /* the parameter or argument just before */
  bool follows_low;
};

enum { TOO_MANY = 5 };

static bool are_halves(const struct dag *dag, node_id low, node_id high) {
  const struct node *first = node_at(dag, low), *second = node_at(dag, high);
  if (first->op == OP_MIPS_LO) return second->op == OP_MIPS_HI && first->in[0] == second->in[0];
  return first->op == OP_PARAM && second->op == OP_PARAM && dag->homes[low] == dag->homes[high] &&
         second->in[0] == first->in[0] + 1;
}

static block_id loop_of(const struct dag *dag, node_id id) { return block_at(dag, dag->homes[id])->loop; }

static void add_need(struct keeper *keeper, block_id loop, unsigned count) {
  keeper->needs[loop] = (uint8_t)min_u32(keeper->needs[loop] + count, TOO_MANY);
}

static void note_consumer(struct keeper *keeper, node_id id) {
  const struct dag *dag = keeper->dag;
  node_id low = node_in(dag, id, 0);
  block_id loop = loop_of(dag, id);
  struct sum *sum = &keeper->sums[low];
  if (!are_halves(dag, low, node_in(dag, id, 1)) || loop_of(dag, low) != loop) {
    add_need(keeper, loop, 1);
  } else if (!sum->consumer) {
    sum->consumer = dag->homes[id];
    sum->is_kept = node_op(dag, low) == OP_PARAM && dag->homes[low] == loop;
    add_need(keeper, loop, sum->is_kept);
  }
}

static void count_needs(struct keeper *keeper) {
  const struct dag *dag = keeper->dag;
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    const struct block *block = block_at(dag, id);
    if (block->loop == id) add_need(keeper, block->outer_loop, TOO_MANY);
    for (node_id at = block->first; block->loop && at < block->end; at++) {
      unsigned op = node_op(dag, at);
      if (!dag->uses[at]) continue;
      if (op == OP_MIPS_ACCUMULATOR) note_consumer(keeper, at);
      if (op == OP_MUL || (op >= OP_MIPS_MULT && op <= OP_MIPS_DIVU) || op_is(dag, op, OP_SITE))
        add_need(keeper, block->loop, TOO_MANY);
    }
  }
}

static bool has_room(const struct keeper *keeper, block_id loop) {
  return loop && keeper->needs[loop] <= (mips_subtarget_of(keeper->dag->function)->has_dsp ? 4 : 1);
}

/* Whether the two words are in an accumulator of the block's loop, at some point of that block. */
static bool is_in_accumulator(const struct keeper *keeper, const struct dag *dag, node_id low, node_id high,
                              block_id block) {
  block_id loop = block_at(dag, block)->loop;
  return has_room(keeper, loop) && are_halves(dag, low, high) && loop_of(dag, low) == loop &&
         (node_op(dag, low) == OP_MIPS_LO || keeper->sums[low].is_kept);
}

static bool leaves_in_accumulator(const struct keeper *keeper, const struct dag *dag, node_id low, node_id high,
                                  block_id block) {
  block_id consumer = keeper->sums[low].consumer;
  return is_in_accumulator(keeper, dag, low, high, block) && (!consumer || consumer > block);
}

static bool gets_sum(const struct keeper *keeper, block_id id, uint32_t index) {
  const struct dag *dag = keeper->dag;
  for_each_incoming (edge, dag, id)
    if (leaves_in_accumulator(keeper, dag, edge_argument(dag, edge, index), edge_argument(dag, edge, index + 1),
                              edge_at(dag, edge)->from))
      return true;
  return false;
}

/* A header keeps the sums that its loop adds to, and any other block those that reach it. */
static bool choose_params(struct keeper *keeper) {
  const struct dag *dag = keeper->dag;
  bool has_any = false;
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    const struct block *block = block_at(dag, id);
    bool is_high = false;
    for (uint32_t i = 0; i + 1 < block->params.count; i++) {
      node_id low = block_param(dag, id, i);
      struct sum *sum = &keeper->sums[low];
      bool is_wanted = block->loop == id ? sum->is_kept && has_room(keeper, id) : has_any && gets_sum(keeper, id, i);
      is_high = sum->is_kept = is_wanted && !is_high && dag->uses[low] && dag->uses[block_param(dag, id, i + 1)];
      has_any |= sum->is_kept;
    }
  }
  return has_any;
}

/* The rebuild */

static node_id accumulator_of(const struct rebuild *rebuild, node_id low) {
  const struct keeper *keeper = rebuild->context;
  return node_op(&rebuild->old, low) == OP_PARAM ? keeper->sums[low].accumulator
                                                 : rebuild->values[node_in(&rebuild->old, low, 0)];
}

/* A sum that nothing more is added to in this round need not be read until the loop is left. */
static node_id read_half(const struct rebuild *rebuild, node_id low, node_id accumulator, bool is_high) {
  const struct keeper *keeper = rebuild->context;
  bool may_wait = !keeper->sums[low].consumer && has_room(keeper, loop_of(&rebuild->old, low));
  unsigned op = (may_wait ? OP_MIPS_LAST_LO : OP_MIPS_LO) + is_high;
  return dag_make_exactly(rebuild->dag, (struct node){(uint8_t)op, 0, TYPE_I32, {accumulator}});
}

/* Each arm of a branch may add to the same sum. */
static bool is_overwritten(const struct dag *dag, const struct sum *sum, block_id block) {
  return sum->consumer != block && dag_dominates(dag, sum->consumer, block);
}

static bool adds_product(unsigned op) { return op >= OP_MIPS_MADD && op <= OP_MIPS_MSUBU; }

static node_id translate(struct rebuild *rebuild, node_id id) {
  const struct keeper *keeper = rebuild->context;
  const struct dag *old = &rebuild->old;
  const struct node *node = node_at(old, id);
  if (node->op == OP_MIPS_ACCUMULATOR && is_in_accumulator(keeper, old, node->in[0], node->in[1], old->homes[id]) &&
      !is_overwritten(old, &keeper->sums[node->in[0]], old->homes[id]))
    return accumulator_of(rebuild, node->in[0]);
  /* The two halves are made together, the low one first. */
  bool is_high = node->op == OP_MIPS_HI;
  if ((is_high || node->op == OP_MIPS_LO) && adds_product(node_op(old, node->in[0])) &&
      are_halves(old, id - is_high, id - is_high + 1) && old->uses[node->in[0]] == 2)
    return read_half(rebuild, id - is_high, rebuild->values[node->in[0]], is_high);
  return rebuild_copy(rebuild, id);
}

/* Whether this is the high word of a kept sum. Each hook meets a block's parameters in order. */
static bool is_second(struct keeper *keeper, node_id param) {
  bool follows_low = keeper->follows_low;
  keeper->follows_low = keeper->sums[param].is_kept;
  return follows_low;
}

static void param_types(struct rebuild *rebuild, node_id param) {
  struct keeper *keeper = rebuild->context;
  bool is_high = is_second(keeper, param);
  if (!keeper->sums[param].is_kept)
    array_push(rebuild->dag->arena, &rebuild->types, is_high ? TYPE_SPECIAL : node_type(&rebuild->old, param));
}

static node_id param_value(struct rebuild *rebuild, node_id param, const node_id *new_params, uint32_t count) {
  struct keeper *keeper = rebuild->context;
  bool is_high = is_second(keeper, param);
  if (count && !is_high) return new_params[0];
  if (!is_high) keeper->sums[keeper->low = param].accumulator = new_params[0];
  return read_half(rebuild, keeper->low, new_params[0], is_high);
}

static void argument(struct rebuild *rebuild, node_id param, node_id value) {
  struct keeper *keeper = rebuild->context;
  struct dag *dag = rebuild->dag;
  bool is_high = is_second(keeper, param);
  node_id low = keeper->low, passed = rebuild->values[value];
  keeper->low = value;
  if (keeper->sums[param].is_kept) return;
  if (is_high && leaves_in_accumulator(keeper, &rebuild->old, low, value, dag->current))
    passed = accumulator_of(rebuild, low);
  else if (is_high)
    passed = dag_make_exactly(dag, (struct node){OP_MIPS_ACCUMULATOR, 0, TYPE_SPECIAL, {rebuild->values[low], passed}});
  array_push(dag->arena, &rebuild->arguments, passed);
}

void mips_keep_sums(struct dag *dag) {
  static const struct rebuild_hooks hooks = {translate, param_types, param_value, argument, NULL};
  if (likely(!mips_function_of(dag)->adds_products)) return;
  dag_bound_uses(dag);
  dag_analyze_flow(dag);
  if (!dag->has_loops || dag->is_irreducible) return;
  struct keeper keeper = {.dag = dag,
                          .sums = arena_new(dag->arena->scratch, struct sum, dag->node_count),
                          .needs = arena_new(dag->arena->scratch, uint8_t, dag->blocks.count)};
  count_needs(&keeper);
  if (choose_params(&keeper)) dag_rebuild(dag, &hooks, &keeper);
}
