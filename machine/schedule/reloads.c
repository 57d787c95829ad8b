/* The allocator stores a value just before it needs the register, and loads one just before its use. Where memory is
 * slow, this lifts each store and reload as far as its registers, its slot and its latency allow. */
#include "base/sort.h"
#include "machine/schedule.h"

/* Places count from the block's start, in halves: instruction N is at 2N + 1, and what is lifted above it at 2N. They
 * grow through the whole function, so nothing needs clearing between blocks. */
struct lifter {
  struct machine_code *code;
  const struct pipeline *pipeline;
  uint32_t *written, *touched; /* by register: the last place where that happened */
  uint32_t *slots;             /* likewise by slot */
  uint32_t floor;              /* nothing rises above it */
};

static bool is_spill_code(const struct instruction *instruction) {
  return instruction->opcode == M_SPILL || instruction->opcode == M_RELOAD;
}

static unsigned units_of(const struct machine_code *code, const struct operand *operand) {
  return operand->kind == OPERAND_REGISTER ? code->target->classes[operand->value].size : 0;
}

static void note_operands(const struct lifter *lifter, const struct instruction *instruction, uint32_t place) {
  const struct operand *operands = instruction_operands(lifter->code, instruction);
  for (unsigned i = 0; i < instruction->operand_count; i++) {
    for (unsigned unit = operands[i].reg, end = unit + units_of(lifter->code, &operands[i]); unit < end; unit++) {
      lifter->touched[unit] = max_u32(lifter->touched[unit], place);
      if (i < instruction->def_count) lifter->written[unit] = place;
    }
  }
}

static uint32_t highest_place(const struct lifter *lifter, const struct instruction *instruction, uint32_t lowest) {
  const struct operand *operands = instruction_operands(lifter->code, instruction);
  const uint32_t *conflicts = instruction->opcode == M_SPILL ? lifter->written : lifter->touched;
  uint32_t place = max_u32(max_u32(lifter->floor, lowest), lifter->slots[operands[1].value]);
  for (unsigned i = 0; i < units_of(lifter->code, operands); i++) place = max_u32(place, conflicts[operands->reg + i]);
  return (place + 1) & ~1U;
}

static void lift_in_block(struct lifter *lifter, const struct machine_block *block, uint32_t start) {
  struct machine_code *code = lifter->code;
  struct arena *arena = code->arena->scratch;
  struct instruction *instructions = code->instructions.items + block->first;
  uint32_t count = block->end - block->first, far_enough = 0;
  struct keyed *order = arena_raw(arena, struct keyed, count);
  uint32_t *times = arena_raw(arena, uint32_t, count), now = 0;
  lifter->floor = start;
  for (uint32_t i = 0; i < count; i++) {
    const struct instruction *instruction = &instructions[i];
    struct timing timing = lifter->pipeline->timing(code, instruction);
    uint32_t place = start + 2 * i + 1;
    times[i] = now;
    if (is_spill_code(instruction) && timing.latency) {
      while (far_enough < i && times[far_enough + 1] + timing.latency <= now) far_enough++;
      uint32_t lowest = instruction->opcode == M_SPILL ? 0 : start + 2 * far_enough;
      place = min_u32(place, highest_place(lifter, instruction, lowest));
      lifter->slots[instruction_operands(code, instruction)[1].value] = place;
    } else if (timing.role == ROLE_BOUNDARY || instruction_site(code, instruction)) {
      lifter->floor = place;
    }
    now += max_u32(timing.issue, timing.busy);
    note_operands(lifter, instruction, place);
    order[i] = (struct keyed){place, i};
  }
  sort_keyed(arena, order, count);
  const struct instruction *old = arena_copy(arena, instructions, count * sizeof *old);
  for (uint32_t i = 0; i < count; i++) instructions[i] = old[order[i].value];
}

/* A variable's register or slot may now be overwritten before its record. */
static void forget_variables(struct machine_code *code, const struct machine_block *block, uint32_t *next) {
  for (; *next < code->debug_values.count && code->debug_values.items[*next].position < block->end; ++*next) {
    struct machine_debug_value *value = &code->debug_values.items[*next];
    if (value->position < block->first) continue;
    if (value->place.kind == OPERAND_REGISTER) value->place = (struct operand){0};
    value->spilled_to = 0;
  }
}

static bool has_reload(const struct machine_code *code, const struct machine_block *block) {
  for (uint32_t i = block->first; i < block->end; i++)
    if (code->instructions.items[i].opcode == M_RELOAD) return true;
  return false;
}

void lift_reloads(struct machine_code *code, const struct pipeline *pipeline) {
  if (!code->frame->slots.count || array_last(&code->frame->slots).kind != SLOT_SPILL) return;
  struct arena *arena = code->arena->scratch;
  struct lifter lifter = {code,
                          pipeline,
                          arena_new(arena, uint32_t, REGISTER_LIMIT),
                          arena_new(arena, uint32_t, REGISTER_LIMIT),
                          arena_new(arena, uint32_t, code->frame->slots.count),
                          0};
  uint32_t start = 0, next_debug_value = 0;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    if (!has_reload(code, block)) continue;
    struct arena_mark mark = arena_mark(arena);
    lift_in_block(&lifter, block, start);
    arena_rewind(arena, mark);
    forget_variables(code, block, &next_debug_value);
    start += 2 * (block->end - block->first);
  }
}
