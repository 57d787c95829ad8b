/* Tail duplication. */
#include "base/bitset.h"
#include "machine/layout/steps.h"

enum { LONGEST_COPY = 6 }; /* instructions */

unsigned frame_length(const struct machine_code *code) {
  unsigned length = code->has_calls + (code->has_calls || code->frame->slots.count);
  for (size_t i = 0; i < bitset_words(code->target->register_count); i++)
    length += count_ones(code->written.words[i] & code->target->callee_saved.words[i]);
  return length;
}

/* How many jumps a copy of `tail` saves for each one to it, with `next` following the copy; 0 if it cannot be copied.
 */
static float copy_gain(const struct machine_code *code, const struct machine_block *tail, block_id next) {
  if (tail->end - tail->first > LONGEST_COPY || tail->label || tail->opens_frame) return 0;
  for (uint32_t i = tail->first; i < tail->end; i++) {
    const struct instruction *instruction = &code->instructions.items[i];
    uint32_t properties = opcode_info(code->target, instruction->opcode)->properties;
    if (instruction_site(code, instruction) && !(properties & OPCODE_RETURN)) return 0;
    if (properties & (OPCODE_CALL | OPCODE_EFFECT) && i + 1 < tail->end) return 0;
  }
  const struct machine_edge *edges = &code->edges.items[tail->first_edge];
  switch (exit_of(code, tail)) {
  case EXIT_JUMP: return 1;
  case EXIT_BRANCH:
    if (code->blocks.items[edges[0].to].label) return 0;
    if (edges[0].to == next || edges[1].to == next) return 1;
    return (float)max_u32(edges[0].probability, edges[1].probability) / CERTAIN - 0.4F;
  default: return tail->edge_count ? 0 : 1;
  }
}

static void copy_spans(struct machine_code *code, const struct machine_block *block, uint32_t first, uint32_t length) {
  for (uint32_t i = 0; i < block->debug_spans.count; i++) {
    struct debug_span span = code->debug_spans.items[block->debug_spans.first + i];
    span.first = span.first - block->first + first;
    span.end = min_u32(span.end - block->first, length) + first;
    if (span.first < span.end) array_push(code->arena, &code->debug_spans, span);
  }
}

void append_copy(struct machine_code *code, struct machine_block *block, const struct machine_block *tail) {
  uint32_t first = code->instructions.count, kept = block->end - 1 - block->first;
  array_reserve(code->arena, &code->instructions, kept + tail->end - tail->first);
  struct instruction *instructions = code->instructions.items;
  memcpy(instructions + first, instructions + block->first, kept * sizeof *instructions);
  code->instructions.count += kept;
  for (uint32_t i = tail->first; i < tail->end; i++) {
    struct instruction copy = instructions[i];
    array_reserve(code->arena, &code->operands, copy.operand_count + 1);
    memcpy(code->operands.items + code->operands.count, instruction_operands(code, &copy),
           copy.operand_count * sizeof(struct operand));
    copy.first_operand = code->operands.count;
    code->operands.count += copy.operand_count;
    instructions[code->instructions.count++] = copy;
  }
  uint32_t first_span = code->debug_spans.count;
  copy_spans(code, block, first, kept);
  copy_spans(code, tail, first + kept, tail->end - tail->first);
  block->debug_spans = (struct list){first_span, code->debug_spans.count - first_span};
  block->first = first;
  block->end = code->instructions.count;
  block->first_edge = code->edges.count;
  block->edge_count = tail->edge_count;
  for (uint32_t i = 0; i < tail->edge_count; i++)
    array_push(code->arena, &code->edges, code->edges.items[tail->first_edge + i]);
}

void copy_tails(struct machine_code *code, const uint32_t *positions, uint32_t count) {
  /* A copied instruction must save this many jumps in each run of the function. */
  const float price = 0.2F;
  for (const uint32_t *at = positions; at < positions + count; at++) {
    block_id id = code->order.items[*at], next = *at + 1 < code->order.count ? code->order.items[*at + 1] : 0;
    struct machine_block *block = &code->blocks.items[id];
    block_id to = jump_target(code, id);
    const struct machine_block *tail = &code->blocks.items[to];
    unsigned growth = tail->end - tail->first - 1;
    /* No copy gains more than 1, so most are turned down unread. */
    if (to == next || to == id || block->frequency < price * (float)growth) continue;
    float gain = copy_gain(code, tail, next);
    if (gain <= 0) continue;
    if (!tail->edge_count && !tail->is_frameless) growth += frame_length(code);
    if (growth > LONGEST_COPY || (code->function->prefers_size && (growth || gain < 1))) continue;
    if (gain * block->frequency >= price * ((float)growth + (gain < 1 ? 2 : 0))) append_copy(code, block, tail);
  }
}

block_id add_jump_block(struct machine_code *code, block_id origin, block_id to, float frequency) {
  const struct machine_block *target = &code->blocks.items[to];
  struct machine_block block = {.first = code->instructions.count,
                                .end = code->instructions.count + 1,
                                .first_edge = code->edges.count,
                                .edge_count = 1,
                                .dominator = origin,
                                .frequency = frequency,
                                .is_cold = target->is_cold,
                                .splits_edge = true};
  uint32_t location = code->instructions.items[target->first].location;
  array_push(code->arena, &code->instructions, (struct instruction){.opcode = M_JUMP, .location = location});
  array_push(code->arena, &code->edges, (struct machine_edge){to, 0, CERTAIN});
  array_push(code->arena, &code->blocks, block);
  return code->blocks.count - 1;
}
