/* Blocks, edges and the dominator tree. In a reducible graph a block's dominator is known when it is started, as the
 * edges still to come start below it. */
#include "base/dominators.h"
#include "dag/add.h"
#include "dag/edit.h"
#include "ir/module.h"

/* Skip pointers form a skew-binary ladder (Myers), so any ancestor is a logarithmic number of steps away. */
static void set_dominator(struct dag *dag, block_id id, block_id dominator) {
  struct block *block = block_at(dag, id);
  const struct block *parent = block_at(dag, dominator), *skipped = block_at(dag, parent->skip);
  bool spans_two = parent->depth - skipped->depth == skipped->depth - block_at(dag, skipped->skip)->depth;
  block->dominator = dominator;
  block->depth = parent->depth + 1;
  block->skip = dominator ^ ((dominator ^ skipped->skip) & mask_if(spans_two));
}

static block_id ancestor_at(const struct dag *dag, block_id id, uint32_t depth) {
  for (const struct block *block; (block = block_at(dag, id))->depth > depth;)
    id = block_at(dag, block->skip)->depth >= depth ? block->skip : block->dominator;
  return id;
}

bool dag_dominates(const struct dag *dag, block_id above, block_id below) {
  const struct subtree *subtrees = dag->subtrees;
  if (subtrees) return subtrees[below].first - subtrees[above].first < subtrees[above].count;
  return above == ENTRY_BLOCK || ancestor_at(dag, below, block_at(dag, above)->depth) == above;
}

block_id dag_common_dominator(const struct dag *dag, block_id a, block_id b) {
  if (a == b || block_at(dag, b)->dominator == a) return a;
  if (block_at(dag, a)->dominator == b) return b;
  if (dag->subtrees && dag_dominates(dag, min_u32(a, b), max_u32(a, b))) return min_u32(a, b);
  a = ancestor_at(dag, a, block_at(dag, b)->depth);
  b = ancestor_at(dag, b, block_at(dag, a)->depth);
  while (a != b) {
    const struct block *left = block_at(dag, a), *right = block_at(dag, b);
    bool can_skip = left->skip != right->skip;
    a = can_skip ? left->skip : left->dominator;
    b = can_skip ? right->skip : right->dominator;
  }
  return a;
}

void dag_number_subtrees(struct dag *dag) {
  struct subtree *subtrees = dag->subtrees = arena_new(dag->arena, struct subtree, dag->blocks.count);
  /* At first each `first` counts from its dominator's. */
  for (block_id id = dag->blocks.count - 1; id; id--) {
    struct subtree *above = &subtrees[block_at(dag, id)->dominator];
    subtrees[id].first = above->count + 1;
    above->count += ++subtrees[id].count;
  }
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++)
    subtrees[id].first += subtrees[block_at(dag, id)->dominator].first;
}

block_id dag_new_block(struct dag *dag) {
  array_reserve(dag->arena, &dag->blocks, 1);
  *block_at(dag, dag->blocks.count) = (struct block){0};
  return dag->blocks.count++;
}

static block_id dominator_so_far(const struct dag *dag, const struct block *block) {
  if (dag->is_irreducible) return ENTRY_BLOCK;
  const struct edge *edge = edge_at(dag, block->first_incoming);
  block_id dominator = edge->from;
  while (edge->next_incoming) {
    edge = edge_at(dag, edge->next_incoming);
    dominator = dag_common_dominator(dag, dominator, edge->from);
  }
  return dominator;
}

/* They go in the current block. */
static void add_params(struct dag *dag, struct block *block, const dag_type *types, uint32_t count) {
  array_reserve(dag->arena, &dag->words, count);
  for (uint32_t i = 0; i < count; i++)
    dag->words.items[dag->words.count++] =
        add_unshared(dag, pack((struct node){OP_PARAM, 0, types[i], {block->params.count++}}));
}

void dag_open_block(struct dag *dag, block_id id, const dag_type *param_types, uint32_t param_count) {
  struct block *block = block_at(dag, id);
  block->first = dag->node_count;
  block->params.first = dag->words.count;
  dag->current = id;
  array_push(dag->arena, &dag->started, id);
  if (param_count) add_params(dag, block, param_types, param_count);
}

void dag_start_block_below(struct dag *dag, block_id id, block_id dominator, const dag_type *param_types,
                           uint32_t param_count) {
  const struct block *block = block_at(dag, id);
  dag_ensure(dag, block_at(dag, dag->current)->end && block->incoming_count && !block->first);
  dag->subtrees = NULL;
  set_dominator(dag, id, dominator);
  dag_open_block(dag, id, param_types, param_count);
}

void dag_start_block(struct dag *dag, block_id id, const dag_type *param_types, uint32_t param_count) {
  dag_start_block_below(dag, id, dominator_so_far(dag, block_at(dag, id)), param_types, param_count);
}

void dag_add_params(struct dag *dag, block_id id, const dag_type *types, uint32_t count) {
  struct block *block = block_at(dag, id);
  uint32_t had = block->params.count;
  dag->is_edited = true;
  for_each_incoming (edge, dag, id) {
    edge_at(dag, edge)->arguments = dag_add_words(dag, dag->words.items + edge_at(dag, edge)->arguments, had);
    for (uint32_t i = 0; i < count; i++) array_push(dag->arena, &dag->words, 0);
  }
  block->params.first = dag_add_words(dag, dag->words.items + block->params.first, had);
  dag->current = id;
  add_params(dag, block, types, count);
}

uint32_t dag_add_edge(struct dag *dag, block_id to, const node_id *arguments, uint32_t count) {
  link_edge(dag, to, count ? dag_add_words(dag, arguments, count) : 0, 0);
  return dag->edges.count - 1;
}

void dag_jump(struct dag *dag, block_id to, const node_id *arguments, uint32_t count) {
  dag_add_edge(dag, to, arguments, count);
  dag_make_exactly(dag, (struct node){.op = OP_JUMP});
}

void dag_branch(struct dag *dag, node_id condition, block_id if_true, block_id if_false) {
  dag_add_edge(dag, if_true, NULL, 0);
  dag_add_edge(dag, if_false, NULL, 0);
  dag_make_exactly(dag, (struct node){OP_BRANCH, 0, TYPE_VOID, {condition}});
}

static void drop_unstarted(struct dag *dag, const struct block *block) {
  dag_ensure(dag, !block->incoming_count);
  if (symbol_kind(block->label) != SYMBOL_NAME) return;
  struct symbol_definition alias = {
      .symbol = block->label, .place = PLACE_ALIAS, .base = global_symbol(dag->function->global->index)};
  fragment_add_definition(dag->function->fragment, alias);
}

static bool is_in_order(const struct dag *dag) {
  for (uint32_t i = 0; i < dag->started.count; i++)
    if (dag->started.items[i] != i + 1) return false;
  return true;
}

/* Blocks that were never started are dropped. Moving the rest in place would wait for one cache miss after another. */
static void renumber_blocks(struct dag *dag) {
  const block_id *started = dag->started.items;
  uint32_t count = dag->started.count;
  block_id *numbers = arena_new(dag->arena->scratch, block_id, dag->blocks.count);
  struct block *blocks = arena_allocate_array(dag->arena, (count + 1) * sizeof *blocks);
  blocks[0] = *block_at(dag, 0);
  for (block_id id = ENTRY_BLOCK; id <= count; id++) {
    numbers[started[id - 1]] = id;
    blocks[id] = *block_at(dag, started[id - 1]);
    blocks[id].dominator = numbers[blocks[id].dominator];
    blocks[id].skip = numbers[blocks[id].skip];
  }
  array_retire(dag->arena, &dag->blocks);
  dag->blocks.items = blocks;
  dag->blocks.capacity = count + 1;
  array_for_each (edge, &dag->edges) {
    edge->from = numbers[edge->from];
    edge->to = numbers[edge->to];
  }
  for (block_id *home = dag->homes, *end = home + dag->node_count; home != end; home++) *home = numbers[*home];
}

/* Blocks end in the order they start, so their edges are in that order too. */
static void find_general_dominators(struct dag *dag) {
  struct arena_mark mark = arena_mark(dag->arena);
  uint32_t count = dag->blocks.count - 1;
  uint32_t *starts = arena_new(dag->arena, uint32_t, count + 1),
           *targets = arena_raw(dag->arena, uint32_t, dag->edges.count);
  for (uint32_t i = 0; i < count; i++) starts[i + 1] = starts[i] + block_at(dag, i + ENTRY_BLOCK)->edge_count;
  for (uint32_t edge = 1; edge < dag->edges.count; edge++) targets[edge - 1] = edge_at(dag, edge)->to - ENTRY_BLOCK;
  uint32_t *order = arena_raw(dag->arena, uint32_t, count), *dominators = arena_raw(dag->arena, uint32_t, count);
  find_dominators(dag->arena, (struct flow_graph){count, starts, targets}, order, dominators);
  for (uint32_t i = 1; i < count; i++) set_dominator(dag, i + ENTRY_BLOCK, dominators[i] + ENTRY_BLOCK);
  arena_rewind(dag->arena, mark);
}

void dag_finish(struct dag *dag) {
  dag_ensure(dag, block_at(dag, dag->current)->end);
  if (dag->started.count + 1 != dag->blocks.count)
    for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++)
      if (!block_at(dag, id)->first) drop_unstarted(dag, block_at(dag, id));
  if (!is_in_order(dag)) renumber_blocks(dag);
  dag->blocks.count = dag->started.count + 1;
  dag->current = ENTRY_BLOCK;
  if (dag->is_irreducible) find_general_dominators(dag);
}
