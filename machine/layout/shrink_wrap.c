/* Moves the prologue off the paths that need no frame. Once a path has the frame it keeps it, so a short way out that
 * paths with and without the frame share is copied. */
#include "base/bitset.h"
#include "machine/layout/steps.h"

enum { LONGEST_SHARED_EXIT = 6, EXIT_DEPTH = 2 };

struct wrapped_block {
  bool is_examined, needs_frame;
  bool has_frame;    /* it needs the frame, or follows a block that does */
  bool is_bare_exit; /* it has the frame, but it and its successor could do without */
  bool stays_bare;
  block_id stand_in; /* what the edges from bare blocks lead to instead */
  block_id origin;
  float bare_entries; /* how often those are taken */
};

struct wrapper {
  struct machine_code *code;
  struct wrapped_block *blocks;
  index_array work;
};

static bool touches_frame(const struct machine_code *code, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(code, instruction);
  uint32_t properties = opcode_info(code->target, instruction->opcode)->properties;
  if (instruction->opcode == M_ASM || (properties & (OPCODE_CALL | OPCODE_RETURN)) == OPCODE_CALL) return true;
  for (unsigned i = 0; i < instruction->operand_count; i++) {
    if (operands[i].kind == OPERAND_SLOT) return true;
    if (operands[i].kind != OPERAND_REGISTER || (!operands[i].value && properties & OPCODE_RETURN)) continue;
    unsigned size = operands[i].value ? code->target->classes[operands[i].value].size : 1;
    for (unsigned j = 0; j < size; j++)
      if (bitset_has(code->target->callee_saved.words, operands[i].reg + j)) return true;
  }
  return false;
}

static bool needs_frame(struct wrapper *wrapper, block_id id) {
  const struct machine_code *code = wrapper->code;
  const struct machine_block *block = &code->blocks.items[id];
  struct wrapped_block *state = &wrapper->blocks[id];
  for (uint32_t i = block->first; i < block->end && !state->is_examined && !state->needs_frame; i++)
    state->needs_frame = touches_frame(code, &code->instructions.items[i]);
  /* An edge that is taken by address cannot be led through a prologue. */
  for (uint32_t i = 0; i < block->edge_count && !state->is_examined; i++)
    state->needs_frame |= code->blocks.items[code->edges.items[block->first_edge + i].to].label != 0;
  state->is_examined = true;
  return state->needs_frame;
}

static void give_frame(struct wrapper *wrapper, block_id start) {
  const struct machine_code *code = wrapper->code;
  wrapper->blocks[start].has_frame = true;
  wrapper->work.items[wrapper->work.count++] = start;
  while (wrapper->work.count) {
    const struct machine_block *block = &code->blocks.items[array_pop(&wrapper->work)];
    for_each_edge (edge, block) {
      block_id to = code->edges.items[edge].to;
      if (wrapper->blocks[to].has_frame) continue;
      wrapper->blocks[to].has_frame = true;
      wrapper->work.items[wrapper->work.count++] = to;
    }
  }
}

/* The length of the bare, straight way from the block to a return; 0 if there is no short one. */
static unsigned bare_exit_length(struct wrapper *wrapper, block_id id) {
  const struct machine_code *code = wrapper->code;
  unsigned length = 1;
  for (unsigned depth = 0; depth < EXIT_DEPTH; depth++, id = jump_target(code, id)) {
    const struct machine_block *block = &code->blocks.items[id];
    length += block->end - block->first - 1;
    if (length > LONGEST_SHARED_EXIT || needs_frame(wrapper, id)) return 0;
    if (!block->edge_count) return code->instructions.items[block->end - 1].opcode == M_UNREACHABLE ? 0 : length;
    if (exit_of(code, block) != EXIT_JUMP) return 0;
  }
  return 0;
}

static bool leads_out_bare(struct wrapper *wrapper, block_id id, block_id to) {
  const struct machine_code *code = wrapper->code;
  if (wrapper->blocks[to].has_frame) return bare_exit_length(wrapper, to);
  /* A block that is not settled yet lies round a loop or on a split edge. */
  return wrapper->blocks[to].stays_bare || to <= id || code->blocks.items[to].splits_edge;
}

/* A block that no bare path leaves may as well open the frame, which makes for fewer prologues. */
static void find_bare_blocks(struct wrapper *wrapper) {
  const struct machine_code *code = wrapper->code;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++)
    if (!wrapper->blocks[id].has_frame && needs_frame(wrapper, id)) give_frame(wrapper, id);
  for (block_id id = code->blocks.count - 1; id >= ENTRY_BLOCK; id--) {
    const struct machine_block *block = &code->blocks.items[id];
    struct wrapped_block *state = &wrapper->blocks[id];
    if (state->has_frame) continue;
    state->stays_bare = !block->edge_count;
    for_each_edge (edge, block) state->stays_bare |= leads_out_bare(wrapper, id, code->edges.items[edge].to);
    if (!state->stays_bare) give_frame(wrapper, id);
  }
}

/* Whether the instructions saved are worth the copies of the prologue and the exits. */
static bool is_worthwhile(struct wrapper *wrapper) {
  const struct machine_code *code = wrapper->code;
  unsigned length = frame_length(code);
  float bare_exits = 0, growth = -(float)length;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    if (wrapper->blocks[id].has_frame) continue;
    if (!block->edge_count) bare_exits += block->frequency;
    for_each_edge (edge, block) {
      block_id to = code->edges.items[edge].to;
      struct wrapped_block *target = &wrapper->blocks[to];
      if (!target->has_frame) continue;
      unsigned exit_length = bare_exit_length(wrapper, to);
      if (!target->origin) growth += (float)(exit_length ? exit_length + 1 : length);
      if (exit_length) bare_exits += edge_frequency(code, block, edge);
      target->is_bare_exit = exit_length;
      target->origin = block->splits_edge ? block->dominator : id;
      target->bare_entries += edge_frequency(code, block, edge);
    }
  }
  float gain = bare_exits * 2 * (float)length;
  return gain > 0 && (code->function->prefers_size ? growth <= 0 : gain >= growth * 0.4F);
}

static block_id make_stand_in(struct machine_code *code, block_id to, const struct wrapped_block *state) {
  block_id id = add_jump_block(code, state->origin, to, state->bare_entries);
  struct machine_block *block = &code->blocks.items[id];
  block->is_frameless = state->is_bare_exit;
  block->opens_frame = !state->is_bare_exit;
  while (state->is_bare_exit && block->edge_count) append_copy(code, block, &code->blocks.items[jump_target(code, id)]);
  return id;
}

static void wrap(struct wrapper *wrapper) {
  struct machine_code *code = wrapper->code;
  uint32_t count = code->blocks.count;
  for (block_id id = ENTRY_BLOCK; id < count; id++) {
    if (wrapper->blocks[id].has_frame) continue;
    code->blocks.items[id].is_frameless = true;
    for_each_edge (edge, &code->blocks.items[id]) {
      block_id to = code->edges.items[edge].to;
      struct wrapped_block *target = &wrapper->blocks[to];
      if (!target->has_frame) continue;
      if (!target->stand_in) target->stand_in = make_stand_in(code, to, target);
      code->edges.items[edge].to = target->stand_in;
    }
  }
}

static bool try_wrapping(struct machine_code *code) {
  if (code->blocks.count <= ENTRY_BLOCK + 1 || !frame_may_wait(code) || !frame_length(code)) return false;
  struct wrapper wrapper = {code, .blocks = arena_new(code->arena->scratch, struct wrapped_block, code->blocks.count)};
  if (needs_frame(&wrapper, ENTRY_BLOCK)) return false;
  array_reserve(code->arena->scratch, &wrapper.work, code->blocks.count);
  find_bare_blocks(&wrapper);
  if (wrapper.blocks[ENTRY_BLOCK].has_frame || !is_worthwhile(&wrapper)) return false;
  wrap(&wrapper);
  return true;
}

void shrink_wrap(struct machine_code *code) {
  if (!try_wrapping(code)) code->blocks.items[ENTRY_BLOCK].opens_frame = true;
}
