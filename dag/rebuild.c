#include "dag/rebuild.h"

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

static inline void translate(struct rebuild *rebuild, node_id id) {
  const struct node *node = &rebuild->old.nodes[id];
  if (rebuild->old.locations) rebuild->dag->location = rebuild->old.locations[id];
  rebuild->values[id] = node->op == OP_ALIAS ? rebuild->values[node->in[0]]
                        : rebuild->hooks     ? rebuild->hooks->node(rebuild, id)
                                             : rebuild_copy(rebuild, id);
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
    translate(rebuild, id);
  }
}

static inline void require(struct rebuild *rebuild, node_id id) {
  if (likely(rebuild->values[id])) return;
  if (op_is(&rebuild->old, node_op(&rebuild->old, id), OP_LEAF))
    translate(rebuild, id);
  else
    translate_ahead(rebuild, id);
}

static __attribute__((noinline)) void require_each_input(struct rebuild *rebuild, const struct node *node) {
  const node_id *inputs = node_inputs(&rebuild->old, node);
  for (uint32_t i = 0, count = input_count(&rebuild->old, node); i < count; i++) require(rebuild, inputs[i]);
}

static inline void require_inputs(struct rebuild *rebuild, const struct node *node) {
  struct input_pair inputs = input_pair(&rebuild->old, node);
  const node_id *values = rebuild->values;
  bool lacks_first = (inputs.first != 0) & (values[inputs.first] == 0);
  bool lacks_second = (inputs.second != 0) & (values[inputs.second] == 0);
  if (inputs.has_more | lacks_first | lacks_second) require_each_input(rebuild, node);
}

static bool splits_params(const struct rebuild *rebuild) { return rebuild->hooks && rebuild->hooks->param_types; }

static void start_block(struct rebuild *rebuild, block_id id) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  uint32_t count = block_at(old, id)->params.count;
  rebuild->types.count = 0;
  for (uint32_t i = 0; i < count; i++) {
    node_id param = block_param(old, id, i);
    if (!old->uses[param]) continue;
    if (splits_params(rebuild))
      rebuild->hooks->param_types(rebuild, param);
    else
      array_push(dag->arena, &rebuild->types, node_type(old, param));
    rebuild->values[param] = rebuild->types.count; /* for now, where its new parameters end */
  }
  dag_start_block(dag, rebuild->blocks[id], rebuild->types.items, rebuild->types.count);
  const node_id *params = dag->words.items + block_at(dag, dag->current)->params.first;
  for (uint32_t i = 0, first = 0; i < count; i++) {
    node_id param = block_param(old, id, i);
    if (!old->uses[param]) continue;
    uint32_t end = rebuild->values[param];
    rebuild->values[param] = splits_params(rebuild)
                                 ? rebuild->hooks->param_value(rebuild, param, params + first, end - first)
                                 : params[first];
    first = end;
  }
}

/* Appends the new arguments of an edge to `arguments`, after a word that counts them. */
static void gather_arguments(struct rebuild *rebuild, uint32_t edge) {
  const struct dag *old = &rebuild->old;
  block_id to = edge_at(old, edge)->to;
  uint32_t head = rebuild->arguments.count;
  array_push(old->arena, &rebuild->arguments, 0);
  for (uint32_t i = 0; i < block_at(old, to)->params.count; i++) {
    node_id param = block_param(old, to, i), value = edge_argument(old, edge, i);
    if (!old->uses[param]) continue;
    require(rebuild, value);
    if (splits_params(rebuild))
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

static bool has_params(const struct dag *dag, uint32_t edge) {
  return block_at(dag, edge_at(dag, edge)->to)->params.count;
}

static void end_block(struct rebuild *rebuild, block_id id) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  const struct block *block = block_at(old, id);
  node_id terminator = block->end - 1;
  require_inputs(rebuild, node_at(old, terminator));
  int64_t decided = decided_edge(rebuild, node_at(old, terminator));
  uint32_t first = block->first_edge + (decided < 0 ? 0 : (uint32_t)decided);
  uint32_t end = first + (decided < 0 ? block->edge_count : 1);

  rebuild->arguments.count = 0;
  for (uint32_t edge = first; edge < end; edge++)
    if (has_params(old, edge)) gather_arguments(rebuild, edge);
  const uint32_t *arguments = rebuild->arguments.items;
  for (uint32_t edge = first; edge < end; edge++) {
    uint32_t count = has_params(old, edge) ? *arguments++ : 0;
    uint32_t copy = dag_add_edge(dag, rebuild->blocks[edge_at(old, edge)->to], arguments, count);
    edge_at(dag, copy)->probability = edge_at(old, edge)->probability;
    if (count) arguments += count;
  }
  if (old->locations) dag->location = old->locations[terminator];
  rebuild->values[terminator] =
      decided < 0 ? rebuild_copy(rebuild, terminator) : dag_make_exactly(dag, (struct node){.op = OP_JUMP});
}

/* Gives the debug values up to an old position their new one. Those of a dropped block get 0. */
static uint32_t move_debug_values(struct dag *dag, uint32_t next, node_id position, node_id new_position) {
  for (; next < dag->debug_values.count && dag->debug_values.items[next].position <= position; next++)
    dag->debug_values.items[next].position = new_position;
  return next;
}

static void copy_block(struct rebuild *rebuild, block_id id, uint32_t *next_debug) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  node_id terminator = block_terminator(old, id);
  bool has_debug_values = dag->debug_values.count;
  const uint32_t *uses = old->uses, *values = rebuild->values;
  for (node_id at = block_at(old, id)->first; at < terminator; at++) {
    if (unlikely(has_debug_values)) *next_debug = move_debug_values(dag, *next_debug, at, dag->node_count);
    if (!uses[at] || values[at]) continue;
    require_inputs(rebuild, node_at(old, at));
    translate(rebuild, at);
  }
  for (node_id added = rebuild->first_added[id]; added; added = rebuild->next_added[added]) require(rebuild, added);
  *next_debug = move_debug_values(dag, *next_debug, terminator, dag->node_count);
  end_block(rebuild, id);
}

/* Lists the nodes that edits added, by block: other blocks may need them, so they cannot wait for a first use. */
static void list_added_nodes(struct rebuild *rebuild) {
  const struct dag *old = &rebuild->old;
  node_id first = array_last(&old->blocks).end;
  rebuild->first_added = arena_new(old->arena->scratch, node_id, old->blocks.count);
  if (first == old->node_count) return;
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

static void keep_flow_if_unchanged(struct rebuild *rebuild, bool has_new_blocks) {
  struct dag *dag = rebuild->dag;
  const struct dag *old = &rebuild->old;
  dag->has_flow = old->has_flow && !has_new_blocks && dag->edges.count == old->edges.count;
  for (block_id id = ENTRY_BLOCK; dag->has_flow && id < dag->blocks.count; id++) {
    struct block *block = block_at(dag, id);
    const struct block *before = block_at(old, id);
    block->loop = before->loop;
    block->outer_loop = before->outer_loop;
    block->loop_depth = before->loop_depth;
    block->frequency = before->frequency;
  }
}

void dag_rebuild(struct dag *dag, const struct rebuild_hooks *hooks, void *context) {
  dag_bound_uses(dag);
  dag->has_kept_uses = false;
  struct rebuild rebuild = {.dag = dag, .old = *dag, .hooks = hooks, .context = context};
  const struct dag *old = &rebuild.old;
  rebuild.values = arena_new(dag->arena->scratch, node_id, old->node_count);
  rebuild.blocks = arena_raw(dag->arena->scratch, block_id, old->blocks.count);
  list_added_nodes(&rebuild);
  dag_restart(dag, old->node_count + old->node_count / 8);
  for (block_id id = ENTRY_BLOCK; id < old->blocks.count; id++) {
    rebuild.blocks[id] = id == ENTRY_BLOCK ? id : dag_new_block(dag);
    block_at(dag, id)->label = block_at(old, id)->label;
    block_at(dag, id)->is_cold = block_at(old, id)->is_cold;
  }

  uint32_t next_debug = 0;
  for (block_id id = ENTRY_BLOCK; id < old->blocks.count; id++) {
    if (id != ENTRY_BLOCK && !block_at(dag, rebuild.blocks[id])->incoming_count) {
      next_debug = move_debug_values(dag, next_debug, block_terminator(old, id), 0);
      continue;
    }
    if (id != ENTRY_BLOCK) start_block(&rebuild, id);
    copy_block(&rebuild, id, &next_debug);
  }
  move_debug_values(dag, next_debug, UINT32_MAX, 0);
  bool has_new_blocks = dag->blocks.count != old->blocks.count;
  dag_finish(dag);
  keep_flow_if_unchanged(&rebuild, has_new_blocks);
  translate_debug_values(&rebuild);
}

void dag_skip_rebuild(struct dag *dag) {
  array_for_each (variable, &dag->debug_values)
    while (variable->value && !dag->uses[variable->value] && !op_is(dag, node_op(dag, variable->value), OP_LEAF))
      salvage_debug_value(dag, variable);
  dag->known = NULL;
}
