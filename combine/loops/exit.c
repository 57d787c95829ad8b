/* Handing a loop's exit test from one induction variable to another. */
#include "combine/loops/affine.h"

enum { SMALL_BITS = 24 }; /* numbers whose sums and products cannot wrap in a word or in our own arithmetic */

enum { MAX_REBASED = 48 }; /* how many nodes after a loop are looked at */

static bool small_constant(const struct dag *dag, node_id id, int64_t *value) {
  const struct node *node = node_at(dag, dag_resolve(dag, id));
  *value = node->op == OP_CONST ? sign_extend(constant_bits(node), node->type) : 0;
  return node->op == OP_CONST && fits_signed(*value, SMALL_BITS);
}

static const struct induction *counter_of(const struct loop *loop, const struct exit_test *test) {
  return &loop->inductions[loop->affines.items[test->affine].form.induction];
}

/* The trips that pass a test between constants, where the loop goes on while `predicate` holds. */
static bool count_trips(const struct loop *loop, struct exit_test *test, unsigned predicate) {
  const struct dag *dag = loop->dag;
  const struct induction *counter = counter_of(loop, test);
  int64_t first, bound, step = counter->constant_step, offset = (int64_t)loop->affines.items[test->affine].form.offset;
  if (node_type(dag, counter->param) < TYPE_I32 || !fits_signed(step, SMALL_BITS) || !fits_signed(offset, SMALL_BITS) ||
      !small_constant(dag, counter->start, &first) || !small_constant(dag, test->limit, &bound))
    return false;
  first += offset;
  int64_t distance = step > 0 ? bound - first : first - bound, stride = step > 0 ? step : -step;
  if (predicate != NE && (predicate & NE) != (step > 0 ? IF_LESS : IF_GREATER)) return false;
  if (predicate & IF_EQUAL) distance++;
  if (distance < 0 || (predicate == NE && distance % stride)) return false;
  int64_t trips = (distance + stride - 1) / stride;
  if (predicate != NE && !(predicate & IF_SIGNED) && (first < 0 || bound < 0 || first + trips * step < 0)) return false;
  test->trips = (uint64_t)trips;
  test->limit = 0;
  return true;
}

bool find_exit_test(struct loop *loop, block_id block, struct exit_test *test) {
  struct dag *dag = loop->dag;
  const struct node *branch = node_at(dag, block_terminator(dag, block));
  if (branch->op != OP_BRANCH) return false;
  const struct edge *edges = edge_at(dag, block_at(dag, block)->first_edge);
  const struct node *compare = node_at(dag, dag_resolve(dag, branch->in[0]));
  *test =
      (struct exit_test){.compare = branch->in[0], .exits_if_true = block_at(dag, edges[0].to)->loop < loop->header};
  if (compare->op != OP_ICMP || use_count(dag, test->compare) != 1 ||
      use_count(dag, dag_resolve(dag, test->compare)) != 1 ||
      block_at(dag, dag->homes[test->compare])->loop != loop->header ||
      block_at(dag, edges[!test->exits_if_true].to)->loop >= loop->header || !dag_dominates(dag, block, loop->latch))
    return false;
  bool is_swapped = is_invariant(loop, compare->in[0]);
  test->limit = compare->in[!is_swapped];
  test->affine = find_affine(loop, compare->in[is_swapped]);
  const struct linear *form = &loop->affines.items[test->affine].form;
  if (!test->affine || form->scale != 1 || form->stride || form->term_count || form->extension ||
      !counter_of(loop, test)->constant_step || !is_invariant(loop, test->limit))
    return false;
  unsigned predicate = is_swapped ? swap_predicate(compare->in[2]) : compare->in[2];
  if (test->exits_if_true) predicate = invert_int_predicate(predicate);
  return count_trips(loop, test, predicate) || predicate == NE;
}

/* The new test must not come true early, by wrapping round. A pointer that is followed on every trip of a loop with
 * no other way out cannot. */
bool can_end_loop(const struct loop *loop, const struct exit_test *test, const struct induction *by, dag_type type) {
  const struct induction *counter = counter_of(loop, test);
  dag_type counted = node_type(loop->dag, counter->param);
  int64_t step = by->constant_step;
  if (!step || !fits_signed(step, SMALL_BITS) || type < TYPE_I32) return false;
  uint64_t stride = (uint64_t)(step > 0 ? step : -step);
  if (!test->limit) return fits_unsigned(test->trips * stride, type - 1);
  if (type < counted || step % counter->constant_step) return false;
  if (type > counted)
    return (counter->constant_step == 1 || counter->constant_step == -1) && counted + log2_ceil(stride) < type;
  return step / counter->constant_step % 2 || (by->is_dereferenced && test->is_only_exit);
}

static node_id distance_to_exit(struct loop *loop, const struct exit_test *test, const struct induction *by) {
  struct dag *dag = loop->dag;
  const struct induction *counter = counter_of(loop, test);
  dag_type type = node_type(dag, by->param);
  if (!test->limit) return dag_const(dag, type, test->trips * (uint64_t)by->constant_step);
  node_id limit = outside_loop(loop, test->limit), start = dag_resolve(dag, counter->start);
  bool falls = counter->constant_step < 0;
  uint64_t offset = loop->affines.items[test->affine].form.offset;
  node_id span = dag_binary(dag, OP_SUB, falls ? start : limit, falls ? limit : start);
  int64_t adjustment = (int64_t)(falls ? offset : 0 - offset);
  int64_t ratio = by->constant_step / counter->constant_step * (falls ? -1 : 1);
  if (node_type(dag, span) != type)
    return dag_with_const(dag, OP_MUL, dag_cast(dag, OP_ZEXT, type, dag_with_const(dag, OP_ADD, span, adjustment)),
                          ratio);
  /* With the constant outermost, it can cancel the step to the next value. */
  return dag_with_const(dag, OP_ADD, dag_with_const(dag, OP_MUL, span, ratio),
                        (int64_t)((uint64_t)adjustment * (uint64_t)ratio));
}

/* A variable that no branch has depended on may be poison or undef. Returns its start, which then is neither. */
static node_id make_well_defined(struct loop *loop, const struct induction *induction) {
  struct dag *dag = loop->dag;
  node_id start = dag_resolve(dag, induction->start);
  dag->nodes[dag_resolve(dag, induction->next)].flags = 0;
  if (op_is(dag, node_op(dag, start), OP_LEAF) && node_op(dag, start) != OP_UNDEF) return start;
  start = dag_unary(dag, OP_FREEZE, start);
  dag_set_argument(dag, loop->entry_edge, node_in(dag, induction->param, 0), put_to_use(loop, start));
  return start;
}

void replace_exit_test(struct loop *loop, const struct exit_test *test, const struct induction *by) {
  struct dag *dag = loop->dag;
  bool tests_next = dag_dominates(dag, dag->homes[by->next], dag->homes[test->compare]);
  dag_edit_at(dag, test->compare);
  dag->current = loop->before;
  node_id distance = distance_to_exit(loop, test, by);
  if (tests_next) {
    distance = dag_with_const(dag, OP_ADD, distance, by->constant_step);
    dag->nodes[dag_resolve(dag, by->next)].flags = 0; /* its last value may not have been used before */
  }
  node_id start = by == counter_of(loop, test) ? dag_resolve(dag, by->start) : make_well_defined(loop, by);
  node_id end = dag_binary(dag, OP_ADD, start, distance);
  dag_edit_at(dag, test->compare);
  /* Folding would move the step to the other side, and keep the old value alive past the new one. */
  struct node compare = {OP_ICMP, 0, TYPE_I1, {tests_next ? by->next : by->param, end, test->exits_if_true ? EQ : NE}};
  dag_replace(dag, test->compare, put_to_use(loop, dag_make_exactly(dag, compare)));
}

static void rebase_on_next(struct loop *loop, node_id id, const struct induction *induction) {
  struct dag *dag = loop->dag;
  node_id next = dag_resolve(dag, induction->next);
  dag_type type = node_type(dag, id);
  if (!induction->stays || !induction->constant_step || !dag_dominates(dag, loop->latch, dag->homes[id])) return;
  dag->nodes[next].flags = 0; /* its last value may not have been used before */
  dag_edit_at(dag, id);
  node_id offset =
      dag_const(dag, type, constant_bits(node_at(dag, node_in(dag, id, 1))) - (uint64_t)induction->constant_step);
  /* Folding would go back to the old value. */
  dag_replace(dag, id, put_to_use(loop, dag_make_exactly(dag, (struct node){OP_ADD, 0, type, {next, offset}})));
}

void rebase_after_loop(struct loop *loop, uint32_t induction_count) {
  const struct dag *dag = loop->dag;
  const struct block *latch = block_at(dag, loop->latch);
  if (latch->edge_count != 2) return;
  block_id after = edge_at(dag, latch->first_edge + (loop->back_edge == latch->first_edge))->to;
  node_id first = block_at(dag, after)->first, end = min_u32(first + MAX_REBASED, array_last(&dag->blocks).end);
  for (node_id id = first; id < end; id++) {
    const struct node *node = node_at(dag, id);
    if (node->op != OP_ADD || dag->homes[node->in[0]] != loop->header || node_op(dag, node->in[1]) != OP_CONST)
      continue;
    const struct induction *induction = loop->inductions;
    while (induction != loop->inductions + induction_count && induction->param != node->in[0]) induction++;
    if (induction != loop->inductions + induction_count && dag->homes[id] != loop->latch)
      rebase_on_next(loop, id, induction);
  }
}
