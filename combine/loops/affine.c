#include "combine/loops/affine.h"

enum { MAX_DEPTH = 8 };

/* Other verdicts are indices in `affines`. */
enum { UNSEEN = 0, VARIES = UINT32_MAX, INVARIANT = UINT32_MAX - 1 };

static bool is_affine(uint32_t verdict) { return verdict != VARIES && verdict != INVARIANT; }

static uint32_t add_affine(struct loop *loop, struct affine affine) {
  for (int i = 0; i < 2; i++) loop->affines.items[affine.inputs[i]].planned_uses++;
  array_push(loop->dag->arena, &loop->affines, affine);
  return loop->affines.count - 1;
}

static bool resolves_to_constant(const struct dag *dag, node_id id, uint64_t *value) {
  return match_signed(dag, dag_resolve(dag, id), (int64_t *)value);
}

static bool add_term(struct linear *form, node_id value, uint64_t factor) {
  for (struct term *term = form->terms; term != form->terms + form->term_count; term++) {
    if (term->value != value) continue;
    term->factor += factor;
    return true;
  }
  if (form->term_count == MAX_TERMS) return false;
  unsigned at = form->term_count++;
  for (; at && form->terms[at - 1].value > value; at--) form->terms[at] = form->terms[at - 1];
  form->terms[at] = (struct term){value, factor};
  return true;
}

static void multiply(struct linear *form, uint64_t factor) {
  form->scale *= factor;
  form->offset *= factor;
  for (unsigned i = 0; i < form->term_count; i++) form->terms[i].factor *= factor;
}

static bool extend(struct linear *form, const struct node *node) {
  bool is_signed = node->op == OP_SEXT || (node->flags & FLAG_NNEG && form->flags & FLAG_NSW);
  if (form->extension || !(form->flags & (is_signed ? FLAG_NSW : FLAG_NUW))) return false;
  form->extension = is_signed ? EXTEND_SIGN : EXTEND_ZERO;
  return true;
}

/* Applies a node to the form of its affine input; `other` is its invariant one. */
static bool apply(const struct dag *dag, struct linear *form, const struct node *node, node_id other, bool is_second) {
  uint64_t constant;
  bool is_constant = resolves_to_constant(dag, other, &constant),
       is_disjoint = node->op == OP_OR && node->flags & FLAG_DISJOINT;
  if (!is_disjoint) form->flags &= node->flags;
  if ((int64_t)constant < 0) form->flags &= ~FLAG_NUW;
  if (node->op == OP_ADD || node->op == OP_SUB || is_disjoint) {
    uint64_t sign = node->op == OP_SUB && !is_second ? UINT64_MAX : 1;
    if (node->op == OP_SUB && is_second) multiply(form, UINT64_MAX);
    form->offset += sign * constant;
    return is_constant || add_term(form, other, sign);
  }
  if (node->op == OP_SHL && (is_second || !is_constant || constant >= node->type - 1U)) return false;
  if (node->op != OP_SHL && node->op != OP_MUL) return false;
  if (is_constant) {
    multiply(form, node->op == OP_SHL ? 1ULL << constant : constant);
    return true;
  }
  if (form->stride || form->term_count) return false;
  form->stride = other;
  if (form->offset) add_term(form, other, form->offset);
  form->offset = 0;
  return true;
}

/* A product by a constant may have become a sum or a difference of shifts. */
static uint32_t join(struct loop *loop, node_id id, uint32_t first, uint32_t second) {
  struct linear form = loop->affines.items[first].form, other = loop->affines.items[second].form;
  unsigned op = node_op(loop->dag, id);
  if ((op != OP_ADD && op != OP_SUB) || form.induction != other.induction || form.stride != other.stride ||
      form.extension != other.extension)
    return VARIES;
  if (op == OP_SUB) multiply(&other, UINT64_MAX);
  form.scale += other.scale;
  form.offset += other.offset;
  form.flags = 0;
  for (unsigned i = 0; i < other.term_count; i++)
    if (!add_term(&form, other.terms[i].value, other.terms[i].factor)) return VARIES;
  return add_affine(loop, (struct affine){.node = id, .form = form, .inputs = {first, second}});
}

static uint32_t judge(struct loop *loop, node_id id, unsigned depth);

static uint32_t judge_node(struct loop *loop, node_id id, unsigned depth) {
  const struct dag *dag = loop->dag;
  const struct node *node = node_at(dag, id);
  const struct op_info *info = &dag->ops[node->op];
  if (depth == MAX_DEPTH || info->properties & (OP_PINNED | OP_LIST | OP_MAY_TRAP) || !info->inputs ||
      info->inputs > 2 || node->type > TYPE_I64)
    return VARIES;
  uint32_t first = judge(loop, node->in[0], depth + 1);
  if (first == VARIES) return VARIES;
  uint32_t second = info->inputs == 2 ? judge(loop, node->in[1], depth + 1) : INVARIANT;
  if (first == INVARIANT && second == INVARIANT) return INVARIANT;
  if (second == VARIES) return VARIES;
  if (is_affine(first) && is_affine(second)) return join(loop, id, first, second);

  bool is_second = first == INVARIANT;
  struct affine affine = {.node = id, .inputs = {is_second ? second : first}};
  affine.form = loop->affines.items[affine.inputs[0]].form;
  bool is_linear = node->op == OP_SEXT || node->op == OP_ZEXT ? extend(&affine.form, node)
                   : info->inputs == 2 ? apply(dag, &affine.form, node, node->in[!is_second], is_second)
                                       : node->op == OP_ALIAS;
  return is_linear ? add_affine(loop, affine) : VARIES;
}

/* What a loop uses from outside dominates its header, and so has a lower number. */
static uint32_t judge(struct loop *loop, node_id id, unsigned depth) {
  const struct dag *dag = loop->dag;
  if (dag->homes[id] < loop->header) return INVARIANT;
  if (id >= loop->node_count || block_at(dag, dag->homes[id])->loop != loop->header) return VARIES;
  if (loop->verdicts[id] == UNSEEN) loop->verdicts[id] = judge_node(loop, id, depth);
  return loop->verdicts[id];
}

uint32_t find_affine(struct loop *loop, node_id id) {
  uint32_t verdict = judge(loop, id, 0);
  return is_affine(verdict) ? verdict : 0;
}

/* Verdicts are remembered, so a chain of invariants may be longer than any one search was deep. */
static bool is_shallow(const struct loop *loop, node_id id, unsigned depth) {
  const struct dag *dag = loop->dag;
  if (dag->homes[id] < loop->header) return true;
  const struct node *node = node_at(dag, id);
  for (unsigned i = 0; i < dag->ops[node->op].inputs; i++)
    if (depth == MAX_DEPTH / 2 || !is_shallow(loop, node->in[i], depth + 1)) return false;
  return true;
}

bool is_invariant(struct loop *loop, node_id id) { return judge(loop, id, 0) == INVARIANT && is_shallow(loop, id, 0); }

node_id outside_loop(struct loop *loop, node_id id) {
  struct dag *dag = loop->dag;
  id = dag_resolve(dag, id);
  if (dag->homes[id] < loop->header) return id;
  struct node node = *node_at(dag, id);
  for (unsigned i = 0; i < dag->ops[node.op].inputs; i++) node.in[i] = outside_loop(loop, node.in[i]);
  return dag_make(dag, node);
}

static bool find_step(struct loop *loop, struct induction *induction) {
  const struct dag *dag = loop->dag;
  const struct node *next = node_at(dag, dag_resolve(dag, induction->next));
  if (next->op != OP_ADD || (next->in[0] != induction->param && next->in[1] != induction->param)) return false;
  induction->step = next->in[next->in[0] == induction->param];
  uint64_t constant;
  if (resolves_to_constant(dag, induction->step, &constant)) induction->constant_step = (int64_t)constant;
  return dag->homes[induction->step] < loop->header;
}

void find_inductions(struct loop *loop) {
  struct dag *dag = loop->dag;
  loop->induction_count = loop->affines.count = 0;
  array_push(dag->arena, &loop->affines, (struct affine){0});
  for (uint32_t i = 0; i < block_at(dag, loop->header)->params.count && loop->induction_count < MAX_INDUCTIONS; i++) {
    struct induction induction = {.param = block_param(dag, loop->header, i),
                                  .start = edge_argument(dag, loop->entry_edge, i),
                                  .next = edge_argument(dag, loop->back_edge, i)};
    if (node_type(dag, induction.param) > TYPE_I64 || !dag->uses[induction.param] || !find_step(loop, &induction))
      continue;
    struct linear form = {.induction = loop->induction_count, .scale = 1};
    form.flags = node_at(dag, dag_resolve(dag, induction.next))->flags & (FLAG_NSW | FLAG_NUW);
    if (induction.constant_step < 0) form.flags &= ~FLAG_NUW;
    loop->verdicts[induction.param] = add_affine(loop, (struct affine){.node = induction.param, .form = form});
    loop->inductions[loop->induction_count++] = induction;
  }
}
