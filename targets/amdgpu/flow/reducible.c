/* Irreducible control flow as one loop around a chain of tests. The vector registers are allocated by now, and each
 * lane still runs its blocks in the same order, so nothing needs repair. */
#include "base/dominators.h"
#include "targets/amdgpu/flow/flow.h"

/* Ends the instructions from `first` on as a block with these successors. */
static block_id add_block(struct machine_code *code, uint32_t first, const block_id *targets, uint32_t count) {
  array_push(code->arena, &code->blocks,
             (struct machine_block){.first = first,
                                    .end = code->instructions.count,
                                    .first_edge = code->edges.count,
                                    .edge_count = count,
                                    .frequency = 1});
  for (uint32_t i = 0; i < count; i++)
    array_push(code->arena, &code->edges, (struct machine_edge){.to = targets[i], .probability = CERTAIN / count});
  return code->blocks.count - 1;
}

static block_id add_jump(struct machine_code *code, uint32_t first, block_id to) {
  append_instruction(code, M_JUMP, 0, NULL, 0);
  return add_block(code, first, &to, 1);
}

/* A block that splits an edge stands where the edge starts. */
static bool leads_back(const struct machine_code *code, block_id from, block_id to) {
  const struct machine_block *source = &code->blocks.items[from];
  if (code->blocks.items[to].splits_edge) return false;
  block_id origin = source->splits_edge ? source->dominator : from;
  return origin == ENTRY_BLOCK || to <= origin;
}

static void add_dispatch(struct machine_code *code, register_id selector, const index_array *targets) {
  for (uint32_t i = 0; i + 1 < targets->count; i++) {
    uint32_t first = code->instructions.count;
    struct operand mask = lanes_that_hold(code, selector, targets->items[i]);
    append_instruction(code, AMDGPU_BRANCH_IF_SET, 0, OPERAND_LIST(mask));
    add_block(code, first, (block_id[]){targets->items[i], code->blocks.count + 1}, 2);
  }
  add_jump(code, code->instructions.count, array_last(targets));
}

/* Renumbers the blocks in reverse postorder. All that the dispatch dominates counts as its loop. */
static void order_blocks(struct machine_code *code, block_id dispatch) {
  uint32_t count = code->blocks.count - 1, edge_count = 0;
  uint32_t *starts = arena_raw(code->arena, uint32_t, count + 1),
           *targets = arena_raw(code->arena, uint32_t, code->edges.count);
  for (block_id id = ENTRY_BLOCK; id <= count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    starts[id - 1] = edge_count;
    for (uint32_t i = 0; i < block->edge_count; i++)
      targets[edge_count++] = code->edges.items[block->first_edge + i].to - 1;
  }
  starts[count] = edge_count;
  uint32_t *order = arena_raw(code->arena, uint32_t, count), *dominators = arena_raw(code->arena, uint32_t, count);
  count = find_dominators(code->arena, (struct flow_graph){count, starts, targets}, order, dominators);

  block_id *numbers = arena_new(code->arena, block_id, code->blocks.count);
  const struct machine_block *blocks = arena_copy(code->arena, code->blocks.items, code->blocks.count * sizeof *blocks);
  for (uint32_t i = 0; i < count; i++) {
    block_id id = numbers[order[i] + 1] = i + 1;
    struct machine_block *block = &code->blocks.items[id];
    *block = blocks[order[i] + 1];
    block->dominator = numbers[dominators[order[i]] + 1];
    block->loop = order[i] + 1 == dispatch ? id : code->blocks.items[block->dominator].loop;
    block->outer_loop = 0;
    block->splits_edge = false;
  }
  code->blocks.count = count + 1;
  array_for_each (edge, &code->edges) edge->to = numbers[edge->to];
}

void amdgpu_make_reducible(struct machine_code *code, register_id selector) {
  struct operand next = fixed_vgpr(selector);
  code->written.words[selector / 64] |= 1ULL << selector % 64;
  uint32_t count = code->blocks.count;
  bool *is_target = arena_new(code->arena, bool, count);
  index_array targets = {0}, setters = {0};
  for (block_id id = ENTRY_BLOCK; id < count; id++) {
    const struct machine_block block = code->blocks.items[id];
    for (uint32_t edge = block.first_edge; edge < block.first_edge + block.edge_count; edge++) {
      block_id to = code->edges.items[edge].to;
      if (!leads_back(code, id, to)) continue;
      if (!is_target[to]) array_push(code->arena, &targets, to);
      is_target[to] = true;
      uint32_t first = code->instructions.count;
      append_instruction(code, AMDGPU_CONSTANT, 1, OPERAND_LIST(next, immediate_operand(to)));
      array_push(code->arena, &setters, add_jump(code, first, 0));
      code->edges.items[edge].to = array_last(&setters);
    }
  }
  block_id dispatch = code->blocks.count;
  array_for_each (setter, &setters) code->edges.items[code->blocks.items[*setter].first_edge].to = dispatch;
  add_dispatch(code, selector, &targets);
  order_blocks(code, dispatch);
}
