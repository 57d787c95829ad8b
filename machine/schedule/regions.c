/* Cuts blocks into regions, and counts the registers that are live in each. */
#include "machine/schedule/state.h"

static bool is_boundary(struct scheduler *scheduler, const struct instruction *instruction) {
  const struct machine_code *code = scheduler->code;
  bool writes_reserved = instruction->def_count && instruction_operands(code, instruction)->kind == OPERAND_REGISTER;
  const struct opcode_info *info = opcode_info(code->target, instruction->opcode);
  scheduler->written_specials |= info->writes;
  if (instruction->def_count)
    scheduler->written_specials |= operand_specials(code, instruction_operands(code, instruction));
  if (likely(!(info->properties & OPCODE_EFFECT) && !writes_reserved)) return false;
  if (instruction->opcode == M_ENTRY || instruction_site(code, instruction)) return true;
  unsigned role = scheduler->pipeline->timing(code, instruction).role;
  scheduler->has_barriers |= role == ROLE_BARRIER;
  return role == ROLE_BOUNDARY;
}

static unsigned specials_read_by(const struct machine_code *code, const struct instruction *instruction) {
  unsigned specials = opcode_info(code->target, instruction->opcode)->reads;
  for (unsigned i = instruction->def_count; i < instruction->operand_count; i++)
    specials |= operand_specials(code, &instruction_operands(code, instruction)[i]);
  return specials;
}

/* What outlives a block is written only by effects, which keep their order anyway. */
static void cut_block(struct scheduler *scheduler, const struct machine_block *block) {
  for (uint32_t first = block->first, end = first + 1; end <= block->end; end++) {
    const struct instruction *last = &scheduler->code->instructions.items[end - 1];
    if (!is_boundary(scheduler, last) && end < block->end && end - first < LONGEST_REGION) continue;
    unsigned kept = end == block->end ? specials_read_by(scheduler->code, last) : UINT8_MAX;
    array_push(scheduler->arena, &scheduler->regions,
               (struct region){.first = first, .end = end, .kept_specials = (uint8_t)kept});
    scheduler->longest = max_u32(scheduler->longest, end - first);
    first = end;
  }
}

static void count_live(struct scheduler *scheduler, struct lives lives) {
  int32_t(*changes)[PRESSURE_SETS] =
      arena_zeroed(scheduler->arena, sizeof *changes * scheduler->code->instructions.count);
  array_for_each (value, &lives) {
    if (!value->last) continue;
    changes[value->def][set_of(value)] += value->size;
    changes[value->last / 2][set_of(value)] -= value->size;
  }
  int32_t live[PRESSURE_SETS] = {0};
  uint32_t at = 0;
  array_for_each (region, &scheduler->regions) {
    for (; at < region->first; at++)
      for (unsigned set = 0; set < PRESSURE_SETS; set++) live[set] += changes[at][set];
    memcpy(region->live_in, live, sizeof live);
    memcpy(region->peak, live, sizeof live);
    for (; at + 1 < region->end; at++) {
      for (unsigned set = 0; set < PRESSURE_SETS; set++) {
        live[set] += changes[at][set];
        if (live[set] > region->peak[set]) region->peak[set] = live[set];
      }
    }
  }
}

void find_regions(struct scheduler *scheduler) {
  const struct machine_code *code = scheduler->code;
  const struct pipeline *pipeline = scheduler->pipeline;
  for (const struct machine_block *block = code->blocks.items + ENTRY_BLOCK; block < array_end(&code->blocks); block++)
    if (block->frequency >= pipeline->least_frequency && block->end - block->first >= pipeline->shortest)
      cut_block(scheduler, block);
  if (!scheduler->regions.count) return;
  struct lives lives = find_lives(code);
  count_live(scheduler, lives);
  scheduler->values = lives.items;
}
