/* Chooses how narrow loads, parameters and constants are extended. Users vote, and the votes flow back through the
 * operations that keep an extension. The choice is only ever a matter of cost. */
#include "dag/edit.h"
#include "legalize/limbs.h"

enum { WANTS_ZERO = 1, WANTS_SIGN = 2, WANTS_EITHER = 4, VOTES = 7, HAS_OWN_VOTE = 8 };

struct ballot {
  const struct dag *dag;
  uint8_t *votes; /* by node */
  index_array voted, pending;
};

static bool is_narrow(const struct dag *dag, node_id id) {
  dag_type type = node_type(dag, id);
  return type < TYPE_I64 && !legality_of(dag)->is_legal[type];
}

static void vote(struct ballot *ballot, node_id id, unsigned votes) {
  const struct dag *dag = ballot->dag;
  if (!is_narrow(dag, id)) return;
  id = dag_resolve(dag, id);
  if (!(votes & ~ballot->votes[id])) return;
  if (!ballot->votes[id]) array_push(dag->arena, &ballot->voted, id);
  ballot->votes[id] |= votes;
  array_push(dag->arena, &ballot->pending, id);
}

static void cast_own_votes(struct ballot *ballot) {
  static const uint8_t first_input_votes[OP_LIMIT] = {[OP_ZEXT] = WANTS_ZERO,
                                                      [OP_LSHR] = WANTS_ZERO,
                                                      [OP_SEXT] = WANTS_SIGN,
                                                      [OP_ASHR] = WANTS_SIGN,
                                                      [OP_ICMP] = WANTS_EITHER};
  const struct dag *dag = ballot->dag;
  const struct node *nodes = dag->nodes;
  const bool *is_legal = legality_of(dag)->is_legal;
  for (size_t id = 1, count = dag->node_count; id < count; id++) {
    const struct node *node = &nodes[id];
    unsigned votes = first_input_votes[node->op];
    /* Node 0 stands in where there is no vote, which spares a branch that is hard to predict. */
    dag_type type = nodes[node->in[0] & mask_if(votes)].type;
    if (likely(type >= TYPE_I64 || is_legal[type]) || !dag->uses[id]) continue;
    if (node->op == OP_ICMP && node->in[2] & IF_SIGNED) votes = WANTS_SIGN;
    vote(ballot, node->in[0], votes | HAS_OWN_VOTE);
    if (node->op == OP_ICMP) vote(ballot, node->in[1], votes | HAS_OWN_VOTE);
  }
}

/* Extending a sum on an edge, for a user that may run far less often, is a loss unless something needs it anyway. */
static bool gains_from_extension(struct ballot *ballot, node_id param) {
  const struct dag *dag = ballot->dag;
  uint32_t index = node_in(dag, param, 0);
  for_each_incoming (edge, dag, dag->homes[param]) {
    node_id argument = dag_resolve(dag, edge_argument(dag, edge, index));
    unsigned op = node_op(dag, argument);
    bool overflows = op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_SHL;
    if (overflows && !(ballot->votes[argument] & HAS_OWN_VOTE)) return false;
  }
  return true;
}

static void pass_votes_on(struct ballot *ballot, node_id id) {
  const struct dag *dag = ballot->dag;
  const struct node *node = node_at(dag, id);
  unsigned votes = ballot->votes[id] & VOTES;
  switch (node->op) {
  case OP_PARAM:
    if (!gains_from_extension(ballot, id)) return;
    for_each_incoming (edge, dag, dag->homes[id]) vote(ballot, edge_argument(dag, edge, node->in[0]), votes);
    return;
  case OP_FREEZE:
  case OP_SELECT:
  case OP_AND ... OP_XOR:
    for (unsigned i = 0; i < dag->ops[node->op].inputs; i++) vote(ballot, node->in[i], votes);
    return;
  default: return;
  }
}

const uint8_t *choose_extensions(const struct dag *dag) {
  struct ballot ballot = {.dag = dag, .votes = arena_new(dag->arena, uint8_t, dag->node_count)};
  cast_own_votes(&ballot);
  while (ballot.pending.count) pass_votes_on(&ballot, array_pop(&ballot.pending));

  uint8_t *extensions = arena_new(dag->arena, uint8_t, dag->node_count);
  array_for_each (id, &ballot.voted) {
    if (node_op(dag, *id) == OP_PARAM && !gains_from_extension(&ballot, *id)) continue;
    extensions[*id] = ballot.votes[*id] & WANTS_SIGN ? EXTEND_SIGN : EXTEND_ZERO;
  }
  return extensions;
}
