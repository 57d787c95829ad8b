#include "dag/rebuild.h"

#include "dag/add.h"
#include "dag/flat_copy.h"
#include "dag/known.h"

node_id rebuild_parts(struct rebuild *rebuild, const node_id *parts, uint32_t count) {
  struct arena *arena = rebuild->dag->arena;
  uint32_t first = rebuild->parts.count;
  array_reserve(arena, &rebuild->parts, count + 1);
  rebuild->parts.items[rebuild->parts.count++] = count;
  for (uint32_t i = 0; i < count; i++) rebuild->parts.items[rebuild->parts.count++] = parts[i];
  return first | VALUE_PARTS;
}

static node_id copy_list(struct rebuild *rebuild, struct node node) {
  struct dag *dag = rebuild->dag;
  uint32_t first = dag_add_words(dag, rebuild->old.words.items + node.in[0], node.in[1]);
  for (node_id *input = dag->words.items + first, *end = input + node.in[1]; input != end; input++)
    *input = rebuild->values[*input];
  node.in[0] = first;
  return op_is(dag, node.op, OP_SITE) ? dag_make_exactly(dag, node) : dag_make(dag, node);
}

/* Notes if it has become another kind of node. */
static inline node_id translated(const struct rebuild *rebuild, node_id input, bool *has_changed) {
  node_id value = rebuild->values[input];
  *has_changed |= node_op(rebuild->dag, value) != rebuild->old.nodes[input].op;
  return value;
}

node_id rebuild_copy(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct node *old = &rebuild->old.nodes[id];
  const struct op_info *info = &dag->ops[old->op];
  if (!info->inputs) return info->properties & OP_LIST ? copy_list(rebuild, *old) : dag_make_exactly(dag, *old);
  bool has_changed = false;
  node_id a = translated(rebuild, old->in[0], &has_changed);
  node_id b = info->inputs > 1 ? translated(rebuild, old->in[1], &has_changed) : old->in[1];
  node_id c = info->inputs > 2 ? translated(rebuild, old->in[2], &has_changed) : old->in[2];
  struct node node = {old->op, old->flags, old->type, {a, b, c}};
  return has_changed && !(info->properties & OP_PINNED) ? dag_make(dag, node) : dag_make_exactly(dag, node);
}

static inline void set_value(struct rebuild *rebuild, node_id id, node_id value) {
  rebuild->values[id] = value;
  if (value & VALUE_PARTS) return;
  const struct node *old = node_at(&rebuild->old, id), *made = node_at(rebuild->dag, value);
  if (made->op == old->op && made->type == old->type) rebuild->moves[id] = id ^ value;
}

static void translate(struct rebuild *rebuild, node_id id) {
  const struct node *node = &rebuild->old.nodes[id];
  if (rebuild->old.locations) rebuild->dag->location = rebuild->old.locations[id];
  set_value(rebuild, id,
            node->op == OP_ALIAS ? rebuild->values[node->in[0]]
            : rebuild->hooks     ? rebuild->hooks->node(rebuild, id)
                                 : rebuild_copy(rebuild, id));
}

static void translate_early(struct rebuild *rebuild, node_id id) {
  if (rebuild->stops) rebuild->stops[id] = true;
  translate(rebuild, id);
}

/* Translates a pure node that its user comes before, and whatever it needs in turn. */
static void translate_ahead(struct rebuild *rebuild, node_id root) {
  const struct dag *old = &rebuild->old;
  index_array *pending = &rebuild->pending;
  array_push(old->arena, pending, root);
  while (pending->count) {
    node_id id = array_last(pending);
    const struct node *node = node_at(old, id);
    const node_id *inputs = node_inputs(old, node);
    uint32_t before = pending->count;
    for (uint32_t i = input_count(old, node); i--;)
      if (!rebuild->values[inputs[i]]) array_push(old->arena, pending, inputs[i]);
    /* Deeper than all uses together, it can only be a cycle that an edit made. */
    dag_ensure(old, pending->count <= 3ULL * old->node_count + old->words.count);
    if (pending->count != before) continue;
    pending->count--;
    if (rebuild->values[id]) continue;
    dag_ensure(old, id && !op_is(old, node->op, OP_PINNED));
    translate_early(rebuild, id);
  }
}

static inline void require(struct rebuild *rebuild, node_id id) {
  if (likely(rebuild->values[id])) return;
  if (op_is(&rebuild->old, node_op(&rebuild->old, id), OP_LEAF))
    translate_early(rebuild, id);
  else
    translate_ahead(rebuild, id);
}

static void require_inputs(struct rebuild *rebuild, const struct node *node) {
  const node_id *inputs = node_inputs(&rebuild->old, node);
  for (uint32_t i = 0, count = input_count(&rebuild->old, node); i < count; i++) require(rebuild, inputs[i]);
}

static __attribute__((noinline)) void translate_here(struct rebuild *rebuild, node_id id) {
  require_inputs(rebuild, node_at(&rebuild->old, id));
  translate(rebuild, id);
}

/* For a node with a list or a third input. Returns the inputs' moves or'ed together. */
static inline uint32_t move_further_inputs(struct rebuild *rebuild, struct node *node) {
  struct dag *dag = rebuild->dag;
  const uint32_t *moves = rebuild->moves;
  if (!op_is(dag, node->op, OP_LIST)) {
    uint32_t move = moves[node->in[2]];
    node->in[2] ^= move;
    return move;
  }
  /* Any other list goes through the constructor. */
  if (!op_is(dag, node->op, OP_SITE)) return CHANGED;
  uint32_t count = node->in[1], all = 0;
  array_reserve(dag->arena, &dag->words, count);
  const node_id *from = rebuild->old.words.items + node->in[0];
  node_id *to = dag->words.items + dag->words.count;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t move = moves[from[i]];
    all |= move;
    to[i] = from[i] ^ move;
  }
  node->in[0] = dag->words.count;
  if (!any_changed(all)) dag->words.count += count;
  return all;
}

/* Gives a node its new inputs, unless one has changed or has not been translated yet. */
static inline __attribute__((always_inline)) bool move_inputs(struct rebuild *rebuild, struct node *node) {
  struct input_pair inputs = input_pair(&rebuild->old, node);
  uint32_t first = rebuild->moves[inputs.first], second = rebuild->moves[inputs.second];
  node->in[0] ^= first;
  node->in[1] ^= second;
  return !any_changed(first | second | (inputs.has_more ? move_further_inputs(rebuild, node) : 0));
}

static bool keeps_all(const struct dag *old, const struct node *node) {
  (void)old, (void)node;
  return true;
}

static bool keeps_none(const struct dag *old, const struct node *node) {
  (void)old, (void)node;
  return false;
}

/* What was folded once need not be again. It is shared only so that new nodes can find it. */
static inline void copy_node(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct node *old = node_at(&rebuild->old, id);
  struct node node = *old;
  if (unlikely(node.op == OP_ALIAS || !rebuild->keeps(&rebuild->old, old) || !move_inputs(rebuild, &node))) {
    translate_here(rebuild, id);
    return;
  }
  if (unlikely(rebuild->old.locations)) dag->location = rebuild->old.locations[id];
  unsigned properties = dag->ops[node.op].properties;
  bool is_shared = !(properties & OP_PINNED) && dag->function->level;
  node_id copy = properties & OP_LEAF ? dag_make_leaf(dag, node)
                 : is_shared          ? dag_make_exactly(dag, node)
                                      : add_unshared(dag, pack(node));
  rebuild->values[id] = copy;
  rebuild->moves[id] = id ^ copy;
}

/* Whether the hooks have a say in what becomes of a parameter. */
static bool may_split(const struct rebuild *rebuild, node_id param) {
  return rebuild->hooks && rebuild->hooks->param_types && !rebuild->keeps(&rebuild->old, node_at(&rebuild->old, param));
}

/* While no block is added and no edge is lost, the old dominators and frequencies hold. */
static bool has_same_flow(const struct rebuild *rebuild) {
  return rebuild->dag->blocks.count == rebuild->old.blocks.count && !rebuild->has_lost_edges;
}

static inline void open_block(struct rebuild *rebuild, block_id id, uint32_t param_count) {
  if (likely(has_same_flow(rebuild) && !rebuild->old.is_irreducible))
    dag_open_block(rebuild->dag, id, rebuild->types.items, param_count);
  else
    dag_start_block(rebuild->dag, id, rebuild->types.items, param_count);
}

static void open_block_with_params(struct rebuild *rebuild, block_id id) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  const node_id *old_params = old->words.items + block_at(old, id)->params.first;
  uint32_t count = block_at(old, id)->params.count;
  rebuild->types.count = 0;
  for (uint32_t i = 0; i < count; i++) {
    node_id param = old_params[i];
    if (!old->uses[param]) continue;
    if (may_split(rebuild, param))
      rebuild->hooks->param_types(rebuild, param);
    else
      array_push(dag->arena, &rebuild->types, node_type(old, param));
    rebuild->values[param] = rebuild->types.count; /* for now, where its new parameters end */
  }
  open_block(rebuild, id, rebuild->types.count);
  const node_id *params = dag->words.items + block_at(dag, id)->params.first;
  for (uint32_t i = 0, first = 0; i < count; i++) {
    node_id param = old_params[i];
    if (!old->uses[param]) continue;
    uint32_t end = rebuild->values[param];
    set_value(rebuild, param,
              may_split(rebuild, param) ? rebuild->hooks->param_value(rebuild, param, params + first, end - first)
                                        : params[first]);
    first = end;
  }
}

/* Appends the new arguments of an edge to `arguments`, after a word that counts them. */
static void gather_arguments(struct rebuild *rebuild, const struct edge *edge) {
  const struct dag *old = &rebuild->old;
  struct list params = block_at(old, edge->to)->params;
  uint32_t head = rebuild->arguments.count;
  array_push(old->arena, &rebuild->arguments, 0);
  for (uint32_t i = 0; i < params.count; i++) {
    node_id param = old->words.items[params.first + i], value = old->words.items[edge->arguments + i];
    if (!old->uses[param]) continue;
    require(rebuild, value);
    if (rebuild->moves[value] == CHANGED ? rebuild->hooks && rebuild->hooks->argument : may_split(rebuild, param))
      rebuild->hooks->argument(rebuild, param, value);
    else
      array_push(old->arena, &rebuild->arguments, rebuild->values[value]);
  }
  rebuild->arguments.items[head] = rebuild->arguments.count - head - 1;
}

/* The one edge that a terminator can take, counted from its first, or -1. An irreducible graph keeps all its edges,
 * as a block may be reachable only through one that comes later. */
static int64_t decided_edge(const struct rebuild *rebuild, const struct node *terminator) {
  const struct dag *dag = rebuild->dag;
  uint64_t value;
  if ((terminator->op != OP_BRANCH && terminator->op != OP_TABLE_JUMP) || dag->is_irreducible ||
      !match_const(dag, rebuild->values[terminator->in[0]], &value))
    return -1;
  if (terminator->op == OP_BRANCH) return !value;
  return value < number_count(dag, terminator->in[1]) ? number_items(dag, terminator->in[1])[value] : 0;
}

static bool has_params(const struct dag *dag, const struct edge *edge) { return block_at(dag, edge->to)->params.count; }

/* Every argument is made before the first edge, as making one may end the block. Returns where they are in dag.words:
 * for each edge whose target had parameters, a count and then as many nodes. */
static uint32_t make_arguments(struct rebuild *rebuild, const struct edge *first, const struct edge *end) {
  rebuild->arguments.count = 0;
  for (const struct edge *edge = first; edge != end; edge++)
    if (has_params(&rebuild->old, edge)) gather_arguments(rebuild, edge);
  return dag_add_words(rebuild->dag, rebuild->arguments.items, rebuild->arguments.count);
}

static void copy_edges_with_arguments(struct rebuild *rebuild, const struct edge *first, const struct edge *end) {
  struct dag *dag = rebuild->dag;
  uint32_t at = make_arguments(rebuild, first, end);
  for (const struct edge *edge = first; edge != end; edge++) {
    uint32_t count = has_params(&rebuild->old, edge) ? dag->words.items[at++] : 0;
    link_edge(dag, edge->to, at, edge->probability);
    at += count;
  }
}

static inline void copy_edges(struct rebuild *rebuild, const struct edge *first, const struct edge *end) {
  uint32_t arguments = 0;
  for (const struct edge *edge = first; edge != end; edge++) arguments |= has_params(&rebuild->old, edge);
  if (arguments) {
    copy_edges_with_arguments(rebuild, first, end);
    return;
  }
  for (const struct edge *edge = first; edge != end; edge++) link_edge(rebuild->dag, edge->to, 0, edge->probability);
}

static void end_block(struct rebuild *rebuild, const struct block *block) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  node_id terminator = block->end - 1;
  struct node node = *node_at(old, terminator);
  bool is_moved = move_inputs(rebuild, &node);
  if (!is_moved) require_inputs(rebuild, node_at(old, terminator));
  int64_t decided = decided_edge(rebuild, node_at(old, terminator));
  const struct edge *first = edge_at(old, block->first_edge + (decided < 0 ? 0 : (uint32_t)decided));
  copy_edges(rebuild, first, first + (decided < 0 ? block->edge_count : 1));
  if (old->locations) dag->location = old->locations[terminator];
  if (unlikely(decided >= 0)) {
    rebuild->has_lost_edges |= block->edge_count > 1;
    rebuild->values[terminator] = dag_make_exactly(dag, (struct node){.op = OP_JUMP});
    return;
  }
  node_id copy = rebuild->values[terminator] =
      is_moved ? dag_make_exactly(dag, node) : rebuild_copy(rebuild, terminator);
  rebuild->moves[terminator] = terminator ^ copy;
}

/* Gives the debug values up to an old position their new one. Those of a dropped block get 0. */
static uint32_t move_debug_values(struct dag *dag, uint32_t next, node_id position, node_id new_position) {
  for (; next < dag->debug_values.count && dag->debug_values.items[next].position <= position; next++)
    dag->debug_values.items[next].position = new_position;
  return next;
}

static void require_added(struct rebuild *rebuild, block_id id) {
  if (!rebuild->first_added) return;
  for (node_id added = rebuild->first_added[id]; added; added = rebuild->next_added[added]) require(rebuild, added);
}

static void copy_block(struct rebuild *rebuild, block_id id, uint32_t *next_debug) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  const struct block *block = block_at(old, id);
  if (block->params.count)
    open_block_with_params(rebuild, id);
  else if (id != ENTRY_BLOCK)
    open_block(rebuild, id, 0);
  node_id terminator = block->end - 1;
  bool has_debug_values = dag->debug_values.count;
  const uint32_t *uses = old->uses, *values = rebuild->values;
  for (node_id at = block->first; at < terminator; at++) {
    if (unlikely(has_debug_values)) *next_debug = move_debug_values(dag, *next_debug, at, dag->node_count);
    if (uses[at] && !values[at]) copy_node(rebuild, at);
  }
  require_added(rebuild, id);
  if (unlikely(has_debug_values)) *next_debug = move_debug_values(dag, *next_debug, terminator, dag->node_count);
  end_block(rebuild, block);
}

/* Lists the nodes that edits added, by block: other blocks may need them, so they cannot wait for a first use. */
static void list_added_nodes(struct rebuild *rebuild) {
  const struct dag *old = &rebuild->old;
  node_id first = array_last(&old->blocks).end;
  if (first == old->node_count) return;
  rebuild->first_added = arena_new(old->arena->scratch, node_id, old->blocks.count);
  rebuild->next_added = arena_raw(old->arena->scratch, node_id, old->node_count);
  for (node_id id = old->node_count; id-- > first;) {
    if (!old->uses[id] || op_is(old, node_op(old, id), OP_LEAF)) continue;
    rebuild->next_added[id] = rebuild->first_added[old->homes[id]];
    rebuild->first_added[old->homes[id]] = id;
  }
}

static void translate_debug_values(struct rebuild *rebuild) {
  struct dag *dag = rebuild->dag;
  memset(&dag->debug_values, 0, sizeof dag->debug_values);
  array_expect(dag->arena, &dag->debug_values, rebuild->old.debug_values.count);
  array_for_each (old, &rebuild->old.debug_values) {
    if (!old->position) continue;
    struct debug_value moved = *old;
    while (moved.value && !rebuild->values[moved.value]) salvage_debug_value(&rebuild->old, &moved);
    node_id source = moved.value;
    moved.value = rebuild->values[source];
    if (moved.value & VALUE_PARTS && moved.addend) moved.value = 0;
    if (!(moved.value & VALUE_PARTS)) {
      array_push(dag->arena, &dag->debug_values, moved);
      continue;
    }
    const uint32_t *parts = rebuild->parts.items + (moved.value & ~VALUE_PARTS);
    bool is_scalar = !is_vector(dag, node_type(&rebuild->old, source));
    for (uint32_t i = 1; i <= (is_scalar ? parts[0] : 1); i++) {
      moved.value = is_scalar ? parts[i] : 0;
      array_push(dag->arena, &dag->debug_values, moved);
      moved.bit_offset += type_bits(dag, node_type(dag, moved.value));
    }
  }
}

/* Each new block starts as the old one without its nodes and edges. */
static void copy_blocks(struct rebuild *rebuild) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  node_id first = block_at(dag, ENTRY_BLOCK)->first;
  dag->blocks.count = old->blocks.count;
  for (block_id id = ENTRY_BLOCK; id < old->blocks.count; id++) {
    *block_at(dag, id) = *block_at(old, id);
    memset(block_at(dag, id), 0, offsetof(struct block, dominator));
  }
  block_at(dag, ENTRY_BLOCK)->first = first;
}

static void forget_flow(struct dag *dag) {
  array_for_each (block, &dag->blocks) block->loop = block->outer_loop = block->loop_depth = 0;
}

static void start_rebuild(struct rebuild *rebuild) {
  const struct rebuild_hooks *hooks = rebuild->hooks;
  struct arena *scratch = rebuild->dag->arena->scratch;
  uint32_t count = rebuild->old.node_count;
  rebuild->keeps = !hooks ? keeps_all : hooks->keeps ? hooks->keeps : keeps_none;
  rebuild->values = arena_new(scratch, node_id, count);
  rebuild->moves = memset(arena_raw(scratch, uint32_t, count), 0xff, count * sizeof(uint32_t));
  rebuild->moves[0] = 0; /* for the inputs that a node lacks */
  dag_restart(rebuild->dag, count);
}

static void note_position(const struct flat_copy *copy, node_id id) {
  if (unlikely(copy->positions)) copy->positions[id] = copy->rebuild->dag->node_count;
}

/* end_block, where the edges are there already. False if one of them is lost. */
static bool end_flat_block(struct flat_copy *copy, node_id terminator) {
  struct rebuild *rebuild = copy->rebuild;
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  const struct block *block = block_at(old, dag->current);
  require_added(rebuild, dag->current);
  note_position(copy, terminator);
  require_inputs(rebuild, node_at(old, terminator));
  if (decided_edge(rebuild, node_at(old, terminator)) >= 0) return false;
  const struct edge *first = edge_at(old, block->first_edge);
  uint32_t at = make_arguments(rebuild, first, first + block->edge_count);
  for (uint32_t i = 0; i < block->edge_count; i++) {
    if (!has_params(old, &first[i])) continue;
    edge_at(dag, block->first_edge + i)->arguments = at + 1;
    at += dag->words.items[at] + 1;
  }
  if (old->locations) dag->location = old->locations[terminator];
  set_value(rebuild, terminator, rebuild_copy(rebuild, terminator));
  return true;
}

/* False, with the new graph in no useful state, once it turns out that the blocks or the edges change. */
static bool copy_flat(struct rebuild *rebuild, index_array changing) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  start_rebuild(rebuild);
  struct flat_copy copy;
  if (!start_flat_copy(&copy, rebuild, changing)) return false;
  for (node_id id = 1, end = array_last(&old->blocks).end; (id = copy_run(&copy, id, end)) != end; id++) {
    const struct block *block = block_at(old, dag->current = old->homes[id]);
    if (old->locations) dag->location = dag->locations[dag->node_count - 1];
    if (node_op(old, id) == OP_PARAM) {
      open_block_with_params(rebuild, dag->current);
      for (; node_op(old, id + 1) == OP_PARAM; id++) note_position(&copy, id);
      note_position(&copy, id);
    } else if (id == block->end - 1) {
      if (!end_flat_block(&copy, id)) return false;
    } else {
      note_position(&copy, id);
      if (old->uses[id] && !rebuild->values[id]) copy_node(rebuild, id);
    }
    if (!has_same_flow(rebuild)) return false;
  }
  return has_same_flow(rebuild) && finish_flat_copy(&copy);
}

static void copy_by_blocks(struct rebuild *rebuild) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  start_rebuild(rebuild);
  copy_blocks(rebuild);
  uint32_t next_debug = 0;
  for (block_id id = ENTRY_BLOCK; id < old->blocks.count; id++) {
    if (id == ENTRY_BLOCK || block_at(dag, id)->incoming_count)
      copy_block(rebuild, id, &next_debug);
    else
      next_debug = move_debug_values(dag, next_debug, block_terminator(old, id), 0);
  }
  move_debug_values(dag, next_debug, UINT32_MAX, 0);
  dag->has_flow = old->has_flow && has_same_flow(rebuild);
  dag_finish(dag);
  if (old->has_flow && !dag->has_flow) forget_flow(dag);
}

/* `changing` is NULL if the hooks may change any node. */
static void run_rebuild(struct dag *dag, const struct rebuild_hooks *hooks, void *context,
                        const index_array *changing) {
  dag_bound_uses(dag);
  dag->has_kept_uses = false;
  struct rebuild rebuild = {.dag = dag, .old = *dag, .hooks = hooks, .context = context};
  list_added_nodes(&rebuild);
  bool may_be_flat = changing && dag->function->level && !dag->is_irreducible;
  if (!may_be_flat || !copy_flat(&rebuild, *changing)) copy_by_blocks(&rebuild);
  translate_debug_values(&rebuild);
}

void dag_rebuild(struct dag *dag, const struct rebuild_hooks *hooks, void *context) {
  run_rebuild(dag, hooks, context, hooks ? NULL : &(index_array){0});
}

void dag_rebuild_at(struct dag *dag, const struct rebuild_hooks *hooks, void *context, index_array changing) {
  run_rebuild(dag, hooks, context, &changing);
}

void dag_skip_rebuild(struct dag *dag) {
  array_for_each (variable, &dag->debug_values)
    while (variable->value && !dag->uses[variable->value] && !op_is(dag, node_op(dag, variable->value), OP_LEAF))
      salvage_debug_value(dag, variable);
  known_forget_all(dag);
}
