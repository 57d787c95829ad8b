/* Cuts blocks into regions, and counts the registers that are live in each.
 *
 * A value counts as live from its definition to its last use in the order of the code, or to the end of a loop that it
 * enters. That is too much only for a value that one arm of a branch leaves to the other, and needs no iteration. */
#include "machine/schedule/state.h"

enum { LOOP_LEVELS = 8 };

struct life_survey {
  struct scheduler *scheduler;
  ARRAY(struct tracked_value) values;
  uint32_t *loop_ends; /* by header: the last instruction of its loop */
};

static uint32_t *find_loop_ends(const struct machine_code *code, struct arena *arena) {
  uint32_t *ends = arena_new(arena, uint32_t, code->blocks.count);
  for (block_id id = code->blocks.count; --id;) {
    const struct machine_block *block = &code->blocks.items[id];
    ends[block->loop] = max_u32(ends[block->loop], block->end - 1);
    if (block->loop == id) ends[block->outer_loop] = max_u32(ends[block->outer_loop], ends[id]);
  }
  return ends;
}

/* Returns the units of all tuples. The allocator lets each unit die by itself unless the tuple is read whole. */
static size_t find_whole_reads(const struct machine_code *code, struct tracked_value *values) {
  size_t units = 0;
  for (vreg_id id = 1; id < code->classes.count; id++) units += values[id].size > 2 ? values[id].size : 0;
  if (!units) return 0;
  array_for_each (instruction, &code->instructions) {
    const struct operand *operands = instruction_operands(code, instruction);
    for (unsigned i = instruction->def_count; instruction->opcode != M_EXTRACT && i < instruction->operand_count; i++)
      if (operands[i].kind == OPERAND_VREG) values[operands[i].value].is_read_whole = true;
  }
  array_for_each (edge, &code->edges)
    for (uint32_t i = 0; i < code->blocks.items[edge->to].params.count; i++)
      values[code->vregs.items[edge->arguments + i]].is_read_whole = true;
  return units;
}

static void start_values(struct life_survey *survey) {
  const struct machine_code *code = survey->scheduler->code;
  struct arena *arena = survey->scheduler->arena;
  array_reserve(arena, &survey->values, code->classes.count);
  struct tracked_value *values = survey->values.items;
  for (vreg_id id = 0; id < code->classes.count; id++) {
    const struct register_class *class = &code->target->classes[code->classes.items[id]];
    values[id] =
        (struct tracked_value){.first_holder = id, .holder_count = 1, .size = class->size, .set = !!class->bank};
  }
  survey->values.count = code->classes.count;
  size_t units = find_whole_reads(code, values);
  array_reserve(arena, &survey->values, units);
}

static inline void note_def(struct life_survey *survey, vreg_id id, uint32_t at, block_id block) {
  struct tracked_value *value = &survey->values.items[id];
  value->def = at;
  value->block = block;
  if (likely(value->size <= 2 || value->is_read_whole)) return;
  value->first_holder = survey->values.count;
  value->holder_count = value->size;
  for (unsigned i = 0; i < value->size; i++)
    survey->values.items[survey->values.count++] =
        (struct tracked_value){.def = at, .block = block, .size = 1, .set = value->set};
}

static void note_part(struct tracked_value *values, const struct operand *operands) {
  struct tracked_value *part = &values[operands[0].value];
  const struct tracked_value *whole = &values[operands[1].value];
  bool is_split = whole->holder_count > 1;
  part->first_holder = whole->first_holder + (is_split ? operands[2].value : 0);
  part->holder_count = is_split ? (uint8_t)min_u32(part->size, whole->holder_count - operands[2].value) : 1;
}

/* The end of the outermost loop around a block that a value of `home` enters. */
static uint32_t end_of_entered_loop(const struct life_survey *survey, block_id loop, block_id home) {
  const struct machine_block *blocks = survey->scheduler->code->blocks.items;
  for (unsigned level = 0; level < LOOP_LEVELS && blocks[loop].outer_loop > home; level++)
    loop = blocks[loop].outer_loop;
  return 2 * survey->loop_ends[loop] + 1;
}

static inline void note_use(struct life_survey *survey, vreg_id id, uint32_t last, block_id loop) {
  struct tracked_value *holder = &survey->values.items[survey->values.items[id].first_holder];
  if (loop > holder->block) last = end_of_entered_loop(survey, loop, holder->block);
  for (unsigned count = survey->values.items[id].holder_count; count--; holder++)
    holder->last = max_u32(holder->last, last);
}

static void note_arguments(struct life_survey *survey, block_id id) {
  const struct machine_code *code = survey->scheduler->code;
  const struct machine_block *block = &code->blocks.items[id];
  for (uint32_t index = block->first_edge; index < block->first_edge + block->edge_count; index++) {
    const struct machine_edge *edge = &code->edges.items[index];
    struct list params = code->blocks.items[edge->to].params;
    for (uint32_t i = 0; i < params.count; i++) {
      vreg_id argument = code->vregs.items[edge->arguments + i];
      if (!argument) continue;
      note_use(survey, argument, 2 * block->end - 1, block->loop);
      if (edge->to <= id) survey->values.items[argument].passed_to = code->vregs.items[params.first + i];
    }
  }
}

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

static void add_region(struct scheduler *scheduler, const struct machine_block *block, uint32_t first, uint32_t end) {
  if (block->frequency < scheduler->pipeline->least_frequency) return;
  array_push(scheduler->arena, &scheduler->regions, (struct region){.first = first, .end = end});
  scheduler->longest = max_u32(scheduler->longest, end - first);
}

static void survey_block(struct life_survey *survey, block_id id) {
  struct scheduler *scheduler = survey->scheduler;
  const struct machine_code *code = scheduler->code;
  const struct machine_block *block = &code->blocks.items[id];
  for (uint32_t i = 0; i < block->params.count; i++)
    note_def(survey, code->vregs.items[block->params.first + i], block->first - 1, id);
  for (uint32_t at = block->first, first = at; at < block->end; at++) {
    const struct instruction *instruction = &code->instructions.items[at];
    const struct operand *operands = instruction_operands(code, instruction);
    if (instruction->opcode == M_EXTRACT && operands[1].kind == OPERAND_VREG) {
      survey->values.items[operands->value].def = at;
      note_part(survey->values.items, operands);
    } else {
      for (unsigned i = 0; i < instruction->operand_count; i++) {
        if (operands[i].kind != OPERAND_VREG) continue;
        if (i < instruction->def_count)
          note_def(survey, operands[i].value, at, id);
        else
          note_use(survey, operands[i].value, 2 * at, block->loop);
      }
    }
    if (is_boundary(scheduler, instruction) || at + 1 == block->end || at + 1 - first == LONGEST_REGION) {
      add_region(scheduler, block, first, at + 1);
      first = at + 1;
    }
  }
  note_arguments(survey, id);
}

static void count_live(struct life_survey *survey) {
  struct scheduler *scheduler = survey->scheduler;
  int32_t(*changes)[PRESSURE_SETS] =
      arena_zeroed(scheduler->arena, sizeof *changes * scheduler->code->instructions.count);
  array_for_each (value, &survey->values) {
    if (!value->last) continue;
    changes[value->def][value->set] += value->size;
    changes[value->last / 2][value->set] -= value->size;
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
  struct life_survey survey = {scheduler, .loop_ends = find_loop_ends(code, scheduler->arena)};
  start_values(&survey);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) survey_block(&survey, id);
  count_live(&survey);
  scheduler->values = survey.values.items;
}
