/* The steps of layout that have files of their own. */
#pragma once

#include "machine/target.h"

/* Turns code->debug_values into each block's debug spans. */
void track_debug_values(struct machine_code *code);

/* Sets opens_frame and is_frameless. It may add blocks. */
void shrink_wrap(struct machine_code *code);

/* Replaces jumps to short blocks by copies of them, where that saves enough jumps. The blocks that end in one
 * are at `positions` in code->order. */
void copy_tails(struct machine_code *code, const uint32_t *positions, uint32_t count);

/* Replaces the block's terminator and edges by all of `tail`. */
void append_copy(struct machine_code *code, struct machine_block *block, const struct machine_block *tail);

/* Adds a block that only jumps to `to`, and is to be placed after `origin`. */
block_id add_jump_block(struct machine_code *code, block_id origin, block_id to, float frequency);

/* About how many instructions the prologue has, or the epilogue. */
unsigned frame_length(const struct machine_code *code);

enum exit_kind { EXIT_JUMP, EXIT_BRANCH, EXIT_SITE, EXIT_OTHER };

static inline bool ends_in_site(const struct machine_code *code, const struct machine_block *block) {
  static const struct operand none;
  const struct instruction *last = &code->instructions.items[block->end - 1];
  /* Jumps and branches come in no order that could be predicted, so this has no test for the ones with no operand. */
  const struct operand *ends[] = {&none + 1, code->operands.items + last->first_operand + last->operand_count};
  return ends[last->operand_count > 0][-1].kind == OPERAND_SITE;
}

static inline enum exit_kind exit_of(const struct machine_code *code, const struct machine_block *block) {
  const struct instruction *last = &code->instructions.items[block->end - 1];
  if (last->opcode == M_JUMP) return EXIT_JUMP;
  if (block->edge_count && ends_in_site(code, block)) return EXIT_SITE;
  return block->edge_count == 2 && !block->table.count ? EXIT_BRANCH : EXIT_OTHER;
}

static inline block_id jump_target(const struct machine_code *code, block_id id) {
  return code->edges.items[code->blocks.items[id].first_edge].to;
}

#define for_each_edge(edge, block) \
  for (uint32_t edge = (block)->first_edge, edge##_end = (edge) + (block)->edge_count; (edge) < edge##_end; (edge)++)
