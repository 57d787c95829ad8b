/* Choosing which addresses get pointers of their own, and making them. */
#include "combine/loops/affine.h"
#include "combine/loops/loops.h"
#include "dag/target.h"

enum { MAX_POINTERS = MAX_INDUCTIONS, MAX_OFFSET = 16000 };

/* In runs for each trip: how often a pointer must be followed to be worth its step, and what it costs to set up. */
static const float MIN_USE = 0.3F, SETUP_COST = 0.1F;

/* Addresses that differ only by a small constant. */
struct pointer {
  struct linear form;
  dag_type type;
  float frequency;
  bool is_dereferenced;
  node_id param; /* once made */
};

struct memory_use {
  node_id node;
  uint32_t affine, pointer;
};

struct reducer {
  struct loop loop;
  struct pointer pointers[MAX_POINTERS];
  uint32_t pointer_count;
  ARRAY(struct memory_use) uses;
  struct exit_test test;
  bool has_test;
};

static bool same_pointer(const struct linear *a, const struct linear *b) {
  if (a->induction != b->induction || a->scale != b->scale || a->stride != b->stride || a->extension != b->extension ||
      a->term_count != b->term_count || a->offset - b->offset + MAX_OFFSET > 2ULL * MAX_OFFSET)
    return false;
  for (unsigned i = 0; i < a->term_count; i++)
    if (a->terms[i].value != b->terms[i].value || a->terms[i].factor != b->terms[i].factor) return false;
  return true;
}

static bool can_be_made(struct loop *loop, const struct linear *form) {
  for (unsigned i = 0; i < form->term_count; i++)
    if (!is_invariant(loop, form->terms[i].value)) return false;
  return !form->stride || is_invariant(loop, form->stride);
}

/* Where an access keeps its address, or NULL for any other node. */
static node_id *address_in(const struct dag *dag, node_id id) {
  struct node *node = &dag->nodes[id];
  if (node->op == OP_LOAD || node->op == OP_STORE) return node->in;
  int input = node->op == OP_EFFECT_INTRINSIC && dag->target->address_input ? dag->target->address_input(node) : -1;
  return input < 0 ? NULL : &dag->words.items[node->in[0] + (uint32_t)input];
}

static void note_access(struct reducer *reducer, node_id id, node_id address, bool on_every_trip) {
  struct loop *loop = &reducer->loop;
  struct dag *dag = loop->dag;
  uint32_t affine = find_affine(loop, address), index = 0;
  if (!affine) return;
  struct linear form = loop->affines.items[affine].form;
  if (form.scale == 1 && !form.stride && !form.term_count && !form.extension) {
    loop->inductions[form.induction].is_dereferenced |= on_every_trip;
    return;
  }
  while (index < reducer->pointer_count && !same_pointer(&reducer->pointers[index].form, &form)) index++;
  if (index == reducer->pointer_count) {
    if (index == MAX_POINTERS || !can_be_made(loop, &form)) return;
    if (form.offset + MAX_OFFSET <= 2ULL * MAX_OFFSET) form.offset = 0;
    reducer->pointers[reducer->pointer_count++] = (struct pointer){form, .type = node_type(dag, address)};
  }
  reducer->pointers[index].frequency += block_at(dag, dag->homes[id])->frequency;
  reducer->pointers[index].is_dereferenced |= on_every_trip;
  array_push(dag->arena, &reducer->uses, (struct memory_use){id, affine, index});
}

static void survey(struct reducer *reducer, const block_id *next_block, bool has_inner_loops) {
  struct loop *loop = &reducer->loop;
  struct dag *dag = loop->dag;
  uint32_t exits = has_inner_loops;
  reducer->pointer_count = reducer->uses.count = 0;
  reducer->has_test = false;
  for (block_id id = loop->header; id; id = next_block[id]) {
    const struct block *block = block_at(dag, id);
    bool on_every_trip = dag_dominates(dag, id, loop->latch);
    for (node_id at = block->first; at < block->end; at++) {
      unsigned op = node_op(dag, at);
      const node_id *address = op >= OP_LOAD && dag->uses[at] ? address_in(dag, at) : NULL;
      /* An intrinsic's offset may wrap. */
      if (address) note_access(reducer, at, *address, on_every_trip && op != OP_EFFECT_INTRINSIC);
      exits += op_is(dag, op, OP_SITE);
    }
    for (uint32_t i = 0; i < block->edge_count; i++)
      exits += block_at(dag, edge_at(dag, block->first_edge + i)->to)->loop < loop->header;
    if (on_every_trip && !reducer->has_test) reducer->has_test = find_exit_test(loop, id, &reducer->test);
  }
  reducer->test.is_only_exit = exits == 1;
}

static bool is_chosen(const struct reducer *reducer, const struct pointer *pointer, uint32_t induction) {
  const struct loop *loop = &reducer->loop;
  return pointer->form.induction == induction &&
         pointer->frequency >= MIN_USE * block_at(loop->dag, loop->latch)->frequency;
}

static float instruction_count(const struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id);
  bool is_offset = (node->op == OP_ADD || node->op == OP_OR) && node_op(dag, node->in[1]) == OP_CONST;
  return node->op == OP_MUL                                                                 ? 2
         : node->op == OP_PARAM || node->op == OP_ALIAS || node->op == OP_SEXT || is_offset ? 0
                                                                                            : 1;
}

/* The instructions that stop running once the planned uses are gone, aside from the induction's own step. */
static float find_savings(struct loop *loop, uint32_t induction) {
  const struct dag *dag = loop->dag;
  float saved = 0;
  for (struct affine *affine = &array_last(&loop->affines); affine != loop->affines.items; affine--) {
    if (affine->form.induction != induction) continue;
    affine->is_needed |= dag->uses[affine->node] > affine->planned_uses;
    for (int i = 0; i < 2; i++) loop->affines.items[affine->inputs[i]].is_needed |= affine->is_needed;
    if (!affine->is_needed)
      saved += instruction_count(dag, affine->node) * block_at(dag, dag->homes[affine->node])->frequency;
    if (affine->node == loop->inductions[induction].param) loop->inductions[induction].stays = affine->is_needed;
  }
  return saved;
}

static node_id extended(struct loop *loop, const struct pointer *pointer, node_id value) {
  return dag_resize(loop->dag, outside_loop(loop, value), pointer->type, pointer->form.extension);
}

static node_id scaled(struct loop *loop, const struct pointer *pointer, node_id value) {
  struct dag *dag = loop->dag;
  if (pointer->form.stride) value = dag_binary(dag, OP_MUL, value, extended(loop, pointer, pointer->form.stride));
  return dag_with_const(dag, OP_MUL, value, (int64_t)pointer->form.scale);
}

static int64_t constant_step(const struct loop *loop, const struct pointer *pointer) {
  uint64_t step = (uint64_t)loop->inductions[pointer->form.induction].constant_step * pointer->form.scale;
  return pointer->form.stride ? 0 : sign_extend(step, pointer->type);
}

static void make_pointer(struct loop *loop, struct pointer *pointer) {
  struct dag *dag = loop->dag;
  const struct induction *source = &loop->inductions[pointer->form.induction];
  struct induction made = {.constant_step = constant_step(loop, pointer), .stays = true};
  made.is_dereferenced = pointer->is_dereferenced;
  dag_edit_at(dag, source->next);
  dag->current = loop->before;
  made.start = scaled(loop, pointer, extended(loop, pointer, source->start));
  for (const struct term *term = pointer->form.terms; term != pointer->form.terms + pointer->form.term_count; term++) {
    node_id part = dag_with_const(dag, OP_MUL, extended(loop, pointer, term->value), (int64_t)term->factor);
    made.start = dag_binary(dag, OP_ADD, part, made.start);
  }
  made.start = dag_with_const(dag, OP_ADD, made.start, (int64_t)pointer->form.offset);
  made.step = scaled(loop, pointer, extended(loop, pointer, source->step));

  uint32_t index = block_at(dag, loop->header)->params.count;
  dag_add_params(dag, loop->header, &pointer->type, 1);
  pointer->param = made.param = block_param(dag, loop->header, index);
  dag->current = loop->latch;
  made.next = dag_binary(dag, OP_ADD, made.param, made.step);
  dag_set_argument(dag, loop->entry_edge, index, made.start);
  dag_set_argument(dag, loop->back_edge, index, made.next);
  loop->inductions[loop->induction_count++] = made;
}

static void redirect_uses(struct reducer *reducer) {
  struct dag *dag = reducer->loop.dag;
  array_for_each (use, &reducer->uses) {
    const struct pointer *pointer = &reducer->pointers[use->pointer];
    if (!pointer->param) continue;
    dag_edit_at(dag, use->node);
    uint64_t offset = reducer->loop.affines.items[use->affine].form.offset - pointer->form.offset;
    node_id address = dag_with_const(dag, OP_ADD, pointer->param, (int64_t)offset);
    *address_in(dag, use->node) = put_to_use(&reducer->loop, address);
  }
}

static const struct induction *find_heir(const struct reducer *reducer) {
  const struct loop *loop = &reducer->loop;
  for (const struct induction *heir = loop->inductions + loop->induction_count; heir-- != loop->inductions;)
    if (heir->stays && can_end_loop(loop, &reducer->test, heir, node_type(loop->dag, heir->param))) return heir;
  return NULL;
}

static bool would_have_heir(const struct reducer *reducer, uint32_t induction) {
  for (const struct pointer *pointer = reducer->pointers; pointer != reducer->pointers + reducer->pointer_count;
       pointer++) {
    struct induction heir = {.constant_step = constant_step(&reducer->loop, pointer),
                             .is_dereferenced = pointer->is_dereferenced};
    if (is_chosen(reducer, pointer, induction) && can_end_loop(&reducer->loop, &reducer->test, &heir, pointer->type))
      return true;
  }
  return find_heir(reducer);
}

/* All of an induction's pointers are made, or none, as they share the work of scaling it. */
static void reduce_induction(struct reducer *reducer, uint32_t index, bool is_counter) {
  struct loop *loop = &reducer->loop;
  struct induction *induction = &loop->inductions[index];
  float trip = block_at(loop->dag, loop->latch)->frequency, cost = 0;
  for (uint32_t i = 0; i < reducer->pointer_count; i++)
    if (is_chosen(reducer, &reducer->pointers[i], index)) cost += (1 + SETUP_COST) * trip;
  array_for_each (use, &reducer->uses)
    loop->affines.items[use->affine].planned_uses += is_chosen(reducer, &reducer->pointers[use->pointer], index);
  uint32_t next = find_affine(loop, induction->next); /* may move the items */
  loop->affines.items[next].planned_uses++;
  if (is_counter && would_have_heir(reducer, index)) loop->affines.items[reducer->test.affine].planned_uses++;
  float saved = find_savings(loop, index);
  if (!induction->stays) saved += trip;
  if (saved <= cost) {
    induction->stays = true;
    return;
  }
  for (uint32_t i = 0; i < reducer->pointer_count; i++)
    if (is_chosen(reducer, &reducer->pointers[i], index)) make_pointer(loop, &reducer->pointers[i]);
}

static void settle_exit(struct reducer *reducer, const struct induction *counter) {
  struct loop *loop = &reducer->loop;
  const struct exit_test *test = &reducer->test;
  const struct dag *dag = loop->dag;
  /* A test of the old value keeps it alive beside the new one, and an ordering takes an instruction of its own. */
  bool is_costly = !is_equality(node_in(dag, dag_resolve(dag, test->compare), 2)) ||
                   (loop->affines.items[test->affine].node == counter->param &&
                    dag->homes[counter->next] == dag->homes[test->compare]);
  if (!counter->stays)
    replace_exit_test(loop, test, find_heir(reducer));
  else if (is_costly && can_end_loop(loop, test, counter, node_type(loop->dag, counter->param)))
    replace_exit_test(loop, test, counter);
}

static void reduce_loop(struct reducer *reducer, const block_id *next_block, bool has_inner_loops) {
  struct loop *loop = &reducer->loop;
  find_inductions(loop);
  uint32_t count = loop->induction_count;
  if (!count) return;
  survey(reducer, next_block, has_inner_loops);
  uint32_t counter = reducer->has_test ? loop->affines.items[reducer->test.affine].form.induction : count;
  for (uint32_t i = 0; i < count; i++)
    if (i != counter) reduce_induction(reducer, i, false);
  if (reducer->has_test) {
    reduce_induction(reducer, counter, true);
    settle_exit(reducer, &loop->inductions[counter]);
  }
  redirect_uses(reducer);
  rebase_after_loop(loop, count);
}

static bool enter_loop(struct loop *loop, block_id header) {
  const struct dag *dag = loop->dag;
  const struct block *block = block_at(dag, header);
  if (block->loop != header || block->incoming_count != 2 || !block->params.count) return false;
  loop->header = header;
  loop->back_edge = block->first_incoming;
  loop->entry_edge = edge_at(dag, loop->back_edge)->next_incoming;
  loop->latch = edge_at(dag, loop->back_edge)->from;
  loop->before = edge_at(dag, loop->entry_edge)->from;
  return loop->before < header && block_at(dag, loop->latch)->loop == header;
}

void reduce_loops(struct dag *dag) {
  if (!dag->has_loops || dag->is_irreducible || dag->function->prefers_size) return;
  dag_bound_uses(dag);
  dag_analyze_flow(dag);
  struct reducer reducer = {.loop = {.dag = dag, .node_count = dag->node_count}};
  reducer.loop.verdicts = arena_new(dag->arena->scratch, uint32_t, dag->node_count);

  /* Each header starts the list of its loop's own blocks. */
  block_id *next_block = arena_new(dag->arena->scratch, block_id, dag->blocks.count);
  bool *has_inner_loops = arena_new(dag->arena->scratch, bool, dag->blocks.count);
  for (block_id id = dag->blocks.count - 1; id; id--) {
    block_id header = block_at(dag, id)->loop;
    if (header == id) has_inner_loops[block_at(dag, id)->outer_loop] = true;
    if (!header || header == id) continue;
    next_block[id] = next_block[header];
    next_block[header] = id;
  }
  /* Outer loops first: their use counts would not show what an inner loop's new pointers start from. */
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++)
    if (enter_loop(&reducer.loop, id)) reduce_loop(&reducer, next_block, has_inner_loops[id]);
  if (!reducer.loop.used.count) return;
  /* What the edits have left unused still counts, until the graph is rebuilt and counted anew. */
  array_for_each (id, &reducer.loop.used) dag_add_use(dag, *id);
  dag->has_kept_uses = true;
}
