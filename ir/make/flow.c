/* The order of the blocks, their predecessors and their dominators. */
#include "base/dominators.h"
#include "ir/make/check.h"

static struct flow_graph list_edges(struct ir_builder *builder) {
  struct ir_body *body = builder->body;
  uint32_t *starts = arena_raw(builder->arena, uint32_t, (size_t)body->block_count + 1);
  uint32_t *targets = arena_raw(builder->arena, uint32_t, builder->edge_count), count = 0;
  for (uint32_t index = 0; index < body->block_count; index++) {
    const struct ir_block *block = &body->blocks[index];
    starts[index] = count;
    for (uint32_t i = 0; i < block->successor_count; i++) {
      uint32_t target = block->successors[i].block;
      if (unlikely(!target || target >= body->block_count)) {
        builder->checking = block->end - 1;
        invalid(builder->arena, "a branch leads to %s", target ? "a block that does not exist" : "the entry block");
      }
      body->blocks[target].phi_count++;
      targets[count++] = target;
    }
  }
  starts[body->block_count] = count;
  return (struct flow_graph){body->block_count, starts, targets};
}

/* First each `dominator_exit` counts the blocks below; then it is the next number to hand to a child, which ends as
 * the end of the interval. A dominator comes before its children in the order. */
static void number_dominator_tree(struct ir_body *body) {
  for (uint32_t position = body->reachable_count - 1; position; position--) {
    struct ir_block *block = &body->blocks[body->order[position]];
    block->position = position;
    body->blocks[block->dominator].dominator_exit += block->dominator_exit + 1;
  }
  body->blocks[0].position = 0;
  body->blocks[0].dominator_exit = 1;
  for (uint32_t position = 1; position < body->reachable_count; position++) {
    struct ir_block *block = &body->blocks[body->order[position]], *dominator = &body->blocks[block->dominator];
    block->dominator_entry = dominator->dominator_exit;
    dominator->dominator_exit += block->dominator_exit + 1;
    block->dominator_exit = block->dominator_entry + 1;
  }
}

static void link_predecessors(struct ir_body *body) {
  for (uint32_t position = 0; position < body->reachable_count; position++) {
    uint32_t index = body->order[position];
    struct ir_block *block = &body->blocks[index];
    for (uint32_t i = 0; i < block->successor_count; i++) {
      struct ir_block *target = &body->blocks[block->successors[i].block];
      block->successors[i].index = target->predecessor_count;
      target->predecessors[target->predecessor_count++] = (struct ir_edge){index, i};
      if (target->position <= position && !ir_dominates(target, block)) body->is_irreducible = true;
    }
  }
}

void ir_analyze_flow(struct ir_builder *builder) {
  struct ir_body *body = builder->body;
  struct arena *arena = builder->arena;
  body->order = arena_raw(arena, uint32_t, body->block_count);
  if (body->block_count == 1 && !builder->edge_count) {
    body->order[0] = 0;
    body->reachable_count = 1;
    body->blocks[0].dominator = NO_DOMINATOR;
    number_dominator_tree(body);
    return;
  }
  struct ir_edge *edges = arena_raw(arena, struct ir_edge, builder->edge_count);
  struct arena_mark mark = arena_mark(arena);
  uint32_t *dominators = arena_raw(arena, uint32_t, body->block_count);
  body->reachable_count = find_dominators(arena, list_edges(builder), body->order, dominators);
  for (uint32_t i = 0; i < body->block_count; i++) {
    body->blocks[i].dominator = dominators[i];
    body->blocks[i].predecessors = edges;
    edges += body->blocks[i].phi_count;
  }
  number_dominator_tree(body);
  link_predecessors(body);
  arena_rewind(arena, mark);
}
