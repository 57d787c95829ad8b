/* Random counted loops over memory, for strength reduction. They run a few trips, often close to wrapping round. */
#include "tests/rules/trial.h"

enum { COUNTER, OTHER, SUM, PARAM_COUNT };

struct counted_loop {
  struct trial *trial;
  dag_type type, pointer;
  uint8_t flags;
  node_id bases[2], invariant;
  node_id values[PARAM_COUNT];
};

static node_id flagged(struct counted_loop *loop, unsigned op, node_id a, node_id b) {
  uint8_t flags = one_in(loop->trial, 8) ? 0 : loop->flags;
  return dag_make(&loop->trial->dag, (struct node){(uint8_t)op, flags, node_type(&loop->trial->dag, a), {a, b}});
}

static node_id number(struct counted_loop *loop, int64_t value) {
  return dag_signed_const(&loop->trial->dag, loop->type, value);
}

static node_id random_index(struct counted_loop *loop) {
  struct trial *trial = loop->trial;
  node_id index = loop->values[COUNTER];
  for (uint32_t i = random_below(trial, 3); i--;) {
    node_id other = one_in(trial, 2) ? loop->invariant : number(loop, (int64_t)random_below(trial, 9) - 2);
    if (one_in(trial, 8))
      index = flagged(loop, OP_SUB, other, index);
    else
      index = flagged(loop, random_of(trial, OP_ADD, OP_ADD, OP_SUB, OP_MUL), index, other);
  }
  return index;
}

static void add_access(struct counted_loop *loop) {
  struct trial *trial = loop->trial;
  struct dag *dag = &trial->dag;
  node_id address = loop->values[OTHER];
  if (!one_in(trial, 4)) {
    node_id index = random_index(loop);
    index =
        dag_resize(dag, index, loop->pointer, loop->flags & FLAG_NUW || one_in(trial, 8) ? EXTEND_ZERO : EXTEND_SIGN);
    index = dag_with_const(dag, OP_MUL, index, random_of(trial, 1, 2, 4, 4, 12));
    address = dag_binary(dag, OP_ADD, loop->bases[one_in(trial, 2)], index);
  }
  address = dag_with_const(dag, OP_ADD, address, random_of(trial, 0, 0, 4, 40000));
  if (one_in(trial, 2)) {
    dag_store(dag, address, loop->values[SUM], (struct access){0});
    return;
  }
  node_id loaded = dag_load(dag, TYPE_I32, address, (struct access){0});
  loop->values[SUM] = dag_binary(dag, OP_ADD, dag_with_const(dag, OP_MUL, loop->values[SUM], 3), loaded);
}

/* Ends the block with edges to `onward` and to `after`, in either order. */
static void add_exit(struct counted_loop *loop, node_id goes_on, block_id onward, uint32_t count, block_id after) {
  struct dag *dag = &loop->trial->dag;
  bool is_inverted = one_in(loop->trial, 2);
  node_id condition = is_inverted ? dag_with_const(dag, OP_XOR, goes_on, 1) : goes_on;
  if (!is_inverted) dag_add_edge(dag, onward, loop->values, count);
  dag_add_edge(dag, after, loop->values, PARAM_COUNT);
  if (is_inverted) dag_add_edge(dag, onward, loop->values, count);
  dag_op(dag, OP_BRANCH, TYPE_VOID, condition, 0, 0);
}

static void start_with_params(struct counted_loop *loop, block_id block) {
  struct dag *dag = &loop->trial->dag;
  dag_start_block(dag, block, (dag_type[]){loop->type, loop->pointer, TYPE_I32}, PARAM_COUNT);
  for (uint32_t i = 0; i < PARAM_COUNT; i++) loop->values[i] = block_param(dag, block, i);
}

static void add_inner_exit(struct counted_loop *loop, node_id goes_on, block_id after) {
  block_id rest = dag_new_block(&loop->trial->dag);
  add_exit(loop, goes_on, rest, 0, after);
  dag_start_block(&loop->trial->dag, rest, NULL, 0);
}

static node_id random_limit(struct counted_loop *loop, node_id start, int64_t step) {
  struct trial *trial = loop->trial;
  node_id trips = one_in(trial, 2) ? number(loop, random_below(trial, 8))
                                   : dag_with_const(&trial->dag, OP_AND, new_argument(trial, loop->type), 7);
  node_id distance = dag_with_const(&trial->dag, OP_MUL, trips, one_in(trial, 8) ? 1 : step);
  return dag_binary(&trial->dag, OP_ADD, start, distance);
}

void build_counted_loop(struct trial *trial) {
  struct dag *dag = &trial->dag;
  struct counted_loop loop = {.trial = trial, .pointer = random_of(trial, TYPE_I32, TYPE_I64)};
  loop.type = random_of(trial, TYPE_I8, TYPE_I32, TYPE_I32, loop.pointer);
  loop.flags = (uint8_t)random_below(trial, 4);
  for (int i = 0; i < 2; i++) loop.bases[i] = new_argument(trial, loop.pointer);
  loop.invariant = new_argument(trial, loop.type);
  int64_t step = (int32_t)random_of(trial, 1, 1, 1, -1, -1, 2, 3, -4);
  loop.values[COUNTER] =
      one_in(trial, 2) ? new_argument(trial, loop.type) : number(&loop, (int64_t)random_below(trial, 12) - 2);
  loop.values[OTHER] = one_in(trial, 16) ? dag_undef(dag, loop.pointer) : loop.bases[0];
  loop.values[SUM] = new_argument(trial, TYPE_I32);
  node_id limit = random_limit(&loop, loop.values[COUNTER], step);
  unsigned order = (step > 0 ? IF_LESS : IF_GREATER) | random_of(trial, 0, IF_SIGNED);
  unsigned predicate = random_of(trial, NE, NE, NE, NE, order, order, order, order | IF_EQUAL);
  block_id header = dag_new_block(dag), after = dag_new_block(dag);
  dag_jump(dag, header, loop.values, PARAM_COUNT);

  start_with_params(&loop, header);
  node_id counter = loop.values[COUNTER], other = loop.values[OTHER];
  bool tests_first = one_in(trial, 4);
  if (tests_first) add_inner_exit(&loop, dag_compare(dag, predicate, counter, limit), after);
  for (uint32_t i = random_below(trial, 4); i--;) {
    add_access(&loop);
    if (one_in(trial, 8)) add_inner_exit(&loop, dag_compare_const(dag, UGT, loop.values[SUM], 1 << 28), after);
  }
  loop.values[COUNTER] = flagged(&loop, OP_ADD, counter, one_in(trial, 16) ? loop.invariant : number(&loop, step));
  node_id stride = dag_signed_const(dag, loop.pointer, (int32_t)random_of(trial, 1, 4, -8, 6));
  loop.values[OTHER] = flagged(&loop, OP_ADD, loop.values[OTHER], stride);
  if (one_in(trial, 4)) add_access(&loop);
  if (tests_first)
    dag_jump(dag, header, loop.values, PARAM_COUNT);
  else
    add_exit(&loop, dag_compare(dag, predicate, one_in(trial, 4) ? counter : loop.values[COUNTER], limit), header,
             PARAM_COUNT, after);

  start_with_params(&loop, after);
  if (one_in(trial, 3)) add_result(trial, dag_with_const(dag, OP_ADD, one_in(trial, 2) ? counter : other, 5));
  for (uint32_t i = 0; i < PARAM_COUNT; i++)
    if (i == SUM || one_in(trial, 4)) add_result(trial, loop.values[i]);
}
