#include "machine/lives.h"

enum { LOOP_LEVELS = 8 };

struct life_survey {
  const struct machine_code *code;
  ARRAY(struct life) values;
  uint32_t *loop_ends; /* by header: the last instruction of its loop */
  vreg_id newest;      /* of those whose definitions were seen */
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

/* The allocator lets each unit of a tuple die by itself, unless the tuple is read whole. */
static void find_whole_reads(const struct machine_code *code, struct life *values) {
  array_for_each (instruction, &code->instructions) {
    if (instruction->opcode == M_EXTRACT) continue;
    const struct operand *operands = instruction_operands(code, instruction),
                         *end = operands + instruction->operand_count;
    for (const struct operand *use = operands + instruction->def_count; use != end; use++)
      values[use->value & mask_if(use->kind == OPERAND_VREG)].is_read_whole = true;
  }
  array_for_each (edge, &code->edges)
    for (uint32_t i = 0; i < code->blocks.items[edge->to].params.count; i++)
      values[code->vregs.items[edge->arguments + i]].is_read_whole = true;
}

/* Returns whether there are tuples. */
static bool start_values(struct life_survey *survey) {
  const struct machine_code *code = survey->code;
  const struct register_class *classes = code->target->classes;
  const uint8_t *class_of = code->classes.items;
  uint32_t count = code->classes.count;
  struct arena *arena = code->arena->scratch;
  array_reserve(arena, &survey->values, count + count / 4);
  struct life *values = survey->values.items;
  bool has_tuples = false;
  for (vreg_id id = 0; id < count; id++) {
    const struct register_class *class = &classes[class_of[id]];
    values[id] = (struct life){.first_holder = id, .holder_count = 1, .size = class->size, .bank = class->bank};
    has_tuples |= class->size > 2;
  }
  survey->values.count = count;
  if (has_tuples) find_whole_reads(code, values);
  return has_tuples;
}

static void split_tuple(struct life_survey *survey, vreg_id id) {
  struct life *value = &survey->values.items[id];
  struct life unit = {.def = value->def, .block = value->block, .size = 1, .bank = value->bank};
  value->first_holder = survey->values.count;
  value->holder_count = value->size;
  for (unsigned count = value->size; count--;) array_push(survey->code->arena->scratch, &survey->values, unit);
}

static inline void note_def(struct life_survey *survey, vreg_id id, uint32_t at, block_id block) {
  struct life *value = &survey->values.items[id];
  value->def = at;
  value->block = block;
  survey->newest = id;
  if (unlikely(value->size > 2 && !value->is_read_whole)) split_tuple(survey, id);
}

static void note_part(struct life *values, const struct operand *operands) {
  struct life *part = &values[operands[0].value];
  const struct life *whole = &values[operands[1].value];
  bool is_split = whole->holder_count > 1;
  part->first_holder = whole->first_holder + (is_split ? operands[2].value : 0);
  part->holder_count = is_split ? (uint8_t)min_u32(part->size, whole->holder_count - operands[2].value) : 1;
}

/* The end of the outermost loop around a block that a value of `home` enters. */
static uint32_t end_of_entered_loop(const struct life_survey *survey, block_id loop, block_id home) {
  const struct machine_block *blocks = survey->code->blocks.items;
  for (unsigned level = 0; level < LOOP_LEVELS && blocks[loop].outer_loop > home; level++)
    loop = blocks[loop].outer_loop;
  return 2 * survey->loop_ends[loop] + 1;
}

static inline void note_use(struct life_survey *survey, vreg_id id, uint32_t last, block_id loop) {
  const struct life *value = &survey->values.items[id];
  struct life *holder = &survey->values.items[value->first_holder];
  if (loop > holder->block) last = end_of_entered_loop(survey, loop, holder->block);
  unsigned count = value->holder_count;
  do {
    holder->last = max_u32(holder->last, last);
    holder++->reads++;
  } while (unlikely(--count));
}

static void note_arguments(struct life_survey *survey, block_id id) {
  const struct machine_code *code = survey->code;
  const struct machine_block *block = &code->blocks.items[id];
  for (uint32_t index = block->first_edge; index < block->first_edge + block->edge_count; index++) {
    const struct machine_edge *edge = &code->edges.items[index];
    struct list params = code->blocks.items[edge->to].params;
    for (uint32_t i = 0; i < params.count; i++) {
      vreg_id argument = code->vregs.items[edge->arguments + i];
      if (!argument) continue;
      note_use(survey, argument, 2 * block->end - 1, block->loop);
      if (edge->to > id) continue;
      vreg_id param = survey->values.items[argument].passed_to = code->vregs.items[params.first + i];
      survey->values.items[param].reads++;
    }
  }
}

static void survey_block(struct life_survey *survey, block_id id) {
  const struct machine_code *code = survey->code;
  const struct machine_block *block = &code->blocks.items[id];
  for (uint32_t i = 0; i < block->params.count; i++)
    note_def(survey, code->vregs.items[block->params.first + i], block->first - 1, id);
  block_id loop = block->loop;
  for (uint32_t at = block->first, end = block->end; at < end; at++) {
    const struct instruction *instruction = &code->instructions.items[at];
    const struct operand *operand = instruction_operands(code, instruction);
    const struct operand *uses = operand + instruction->def_count, *uses_end = operand + instruction->operand_count;
    if (instruction->opcode == M_EXTRACT && uses->kind == OPERAND_VREG) {
      survey->values.items[operand->value].def = at;
      note_part(survey->values.items, operand);
      continue;
    }
    for (; operand != uses; operand++)
      if (operand->kind == OPERAND_VREG) note_def(survey, operand->value, at, id);
    for (; operand != uses_end; operand++)
      if (operand->kind == OPERAND_VREG) note_use(survey, operand->value, 2 * at, loop);
  }
  note_arguments(survey, id);
}

static struct lives survey_all(struct life_survey *survey) {
  for (block_id id = ENTRY_BLOCK; id < survey->code->blocks.count; id++) survey_block(survey, id);
  return (struct lives){survey->values.items, survey->values.count};
}

struct lives find_lives(const struct machine_code *code) {
  struct life_survey survey = {code, .loop_ends = find_loop_ends(code, code->arena->scratch)};
  start_values(&survey);
  return survey_all(&survey);
}

/* Some parts of the code */

/* Register 0 takes what is absent or no register, which saves a branch. */
static inline void note_mention(struct life *values, const struct operand *operands, size_t index, size_t end,
                                uint32_t last) {
  size_t if_present = -(size_t)(index < end);
  const struct operand *operand = &operands[index & if_present];
  values[operand->value & if_present & -(size_t)(operand->kind == OPERAND_VREG)].last = last;
}

/* Whatever the blocks from `first` to `end` name lives until they start. */
static void skim_blocks(struct life_survey *survey, block_id first, block_id end) {
  const struct machine_code *code = survey->code;
  const struct machine_block *blocks = code->blocks.items;
  const struct operand *operands = code->operands.items;
  struct life *values = survey->values.items;
  uint32_t last = 2 * blocks[first].first;
  const struct instruction *next = code->instructions.items + blocks[first].first;
  for (const struct instruction *stop = code->instructions.items + blocks[end - 1].end; next < stop; next++) {
    size_t use = next->first_operand + next->def_count, uses_end = next->first_operand + next->operand_count;
    note_mention(values, operands, use, uses_end, last);
    note_mention(values, operands, use + 1, uses_end, last);
    /* A third is mostly the offset of a store. */
    uses_end -= operands[uses_end - (uses_end > 0)].kind != OPERAND_VREG && uses_end;
    for (use += 2; unlikely(use < uses_end); use++) note_mention(values, operands, use, uses_end, last);
  }
  uint32_t vregs_end = end < code->blocks.count ? blocks[end].params.first : code->vregs.count;
  for (uint32_t i = blocks[first].params.first; i < vregs_end; i++) values[code->vregs.items[i]].last = last;
}

/* The blocks of the outermost loop around a block, or that block alone. `first` is where to stop looking. */
static struct list nest_around(const struct life_survey *survey, block_id id, block_id first) {
  const struct machine_block *blocks = survey->code->blocks.items;
  block_id start = id, end = id + 1;
  uint32_t last = 0;
  for (block_id loop = blocks[id].loop; loop >= first; loop = blocks[loop].outer_loop) {
    start = loop;
    last = survey->loop_ends[loop];
  }
  while (blocks[end - 1].end <= last) end++;
  return (struct list){start, end - start};
}

struct lives find_lives_around(const struct machine_code *code, index_array wanted) {
  struct life_survey survey = {code, .loop_ends = find_loop_ends(code, code->arena->scratch)};
  if (start_values(&survey) || !code->operands.count) return survey_all(&survey);
  struct life *values = survey.values.items;
  block_id done = ENTRY_BLOCK;
  array_for_each (id, &wanted) {
    if (*id < done) continue;
    struct list nest = nest_around(&survey, *id, done);
    bool has_gap = done > ENTRY_BLOCK && done < nest.first;
    uint32_t gap = has_gap ? code->blocks.items[done].first : 0;
    vreg_id skipped = survey.newest + 1;
    if (has_gap) skim_blocks(&survey, done, nest.first);
    for (done = nest.first; done < nest.first + nest.count; done++) survey_block(&survey, done);
    for (; has_gap && skipped <= survey.newest; skipped++) values[skipped].def = max_u32(values[skipped].def, gap);
  }
  if (done < code->blocks.count) skim_blocks(&survey, done, code->blocks.count);
  values[0].last = 0;
  return (struct lives){values, survey.newest + 1};
}

struct peak find_peak(const struct machine_code *code, struct lives lives, unsigned bank) {
  int32_t *changes = arena_new(code->arena->scratch, int32_t, code->instructions.count), live = 0;
  array_for_each (life, &lives) {
    if (life->bank != bank || !life->last) continue;
    changes[life->def] += life->size;
    changes[life->last / 2] -= life->size;
  }
  struct peak peak = {0};
  for (uint32_t at = 0; at < code->instructions.count; at++)
    if ((uint32_t)(live += changes[at]) > peak.live) peak = (struct peak){at, (uint32_t)live};
  return peak;
}
