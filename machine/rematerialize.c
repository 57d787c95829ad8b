/* The allocator repeats only instructions that read no register. This also repeats those that read one, if that source
 * lives on anyway or stands in for several values: typically a base from which LICM made many addresses. */
#include "machine/rematerialize.h"

#include "base/sort.h"
#include "machine/lives.h"

/* In instructions: the shortest life worth ending, and how long one copy serves. */
enum { LONG_LIFE = 64, REUSE_DISTANCE = 24 };

enum { FEWEST_SHARERS = 3 };

struct recipe {
  struct instruction instruction; /* with no result if the value cannot be repeated */
  float uses;
  uint32_t sharers; /* the values that could be made from this one */
  uint32_t copied_at;
  vreg_id copy;
  bool is_source, is_chosen;
};

struct rematerializer {
  struct machine_code *code;
  unsigned bank;
  struct lives lives;
  struct recipe *recipes; /* by virtual register */
  uint32_t count;
};

static struct recipe *source_in_bank(const struct rematerializer *self, const struct operand *operand) {
  bool is_in_bank = operand->kind == OPERAND_VREG && self->lives.items[operand->value].bank == self->bank;
  return is_in_bank ? &self->recipes[operand->value] : NULL;
}

static void survey_block(const struct rematerializer *self, const struct machine_block *block,
                         bool (*is_cheap)(const struct machine_code *code, const struct instruction *instruction)) {
  const struct machine_code *code = self->code;
  for (uint32_t at = block->first; at < block->end; at++) {
    const struct instruction *instruction = &code->instructions.items[at];
    const struct operand *operands = instruction_operands(code, instruction);
    struct recipe *result = instruction->def_count == 1 && !block->loop ? source_in_bank(self, operands) : NULL;
    bool is_candidate =
        result && self->lives.items[operands->value].last / 2 > at + LONG_LIFE && is_cheap(code, instruction);
    if (is_candidate) result->instruction = *instruction;
    for (unsigned i = instruction->def_count; i < instruction->operand_count; i++) {
      struct recipe *source = source_in_bank(self, &operands[i]);
      if (!source) continue;
      source->uses += block->frequency;
      source->sharers += is_candidate;
    }
  }
}

static bool try_choosing(const struct rematerializer *self, vreg_id id) {
  struct recipe *recipe = &self->recipes[id];
  const struct operand *operands = instruction_operands(self->code, &recipe->instruction);
  if (recipe->is_source || recipe->sharers >= FEWEST_SHARERS) return false;
  for (unsigned i = 1; i < recipe->instruction.operand_count; i++) {
    const struct recipe *source = source_in_bank(self, &operands[i]);
    if (!source) continue;
    bool lives_on = self->lives.items[operands[i].value].last >= self->lives.items[id].last;
    if (source->is_chosen || !(lives_on || source->sharers >= FEWEST_SHARERS)) return false;
  }
  for (unsigned i = 1; i < recipe->instruction.operand_count; i++)
    if (source_in_bank(self, &operands[i])) self->recipes[operands[i].value].is_source = true;
  return recipe->is_chosen = true;
}

/* The least used go first, of those that are live where the most is. */
static bool choose_values(const struct rematerializer *self, uint32_t room) {
  struct arena *arena = self->code->arena->scratch;
  struct peak peak = find_peak(self->code, self->lives, self->bank);
  ARRAY(struct keyed) turns = {0};
  for (vreg_id id = 1; id < self->count; id++) {
    const struct life *life = &self->lives.items[id];
    if (self->recipes[id].instruction.def_count && life->def <= peak.at && life->last / 2 > peak.at)
      array_push(arena, &turns, (struct keyed){UINT16_MAX - heaviest_first(self->recipes[id].uses), id});
  }
  sort_keyed(arena, turns.items, turns.count);
  uint32_t live = peak.live;
  for (uint32_t i = 0; i < turns.count && live > room; i++) live -= try_choosing(self, turns.items[i].value);
  return live < peak.live;
}

static vreg_id copy_of(const struct rematerializer *self, vreg_id id, uint32_t block_start, uint32_t location) {
  struct machine_code *code = self->code;
  struct recipe *recipe = &self->recipes[id];
  uint32_t here = code->instructions.count;
  if (recipe->copy && recipe->copied_at >= block_start && here - recipe->copied_at <= REUSE_DISTANCE)
    return recipe->copy;
  struct instruction copy = recipe->instruction;
  copy.first_operand = code->operands.count;
  copy.location = location;
  array_push(code->arena, &code->classes, code->classes.items[id]);
  recipe->copy = code->classes.count - 1;
  recipe->copied_at = here;
  array_push(code->arena, &code->operands, vreg_operand(recipe->copy));
  for (unsigned i = 1; i < copy.operand_count; i++)
    array_push(code->arena, &code->operands, instruction_operands(code, &recipe->instruction)[i]);
  array_push(code->arena, &code->instructions, copy);
  return recipe->copy;
}

static void rewrite_instruction(void *context, struct instruction instruction, uint32_t block_start) {
  const struct rematerializer *self = context;
  struct machine_code *code = self->code;
  for (uint32_t i = instruction.def_count; i < instruction.operand_count; i++) {
    struct operand use = instruction_operands(code, &instruction)[i];
    if (use.kind != OPERAND_VREG || !self->recipes[use.value].is_chosen) continue;
    vreg_id copy = copy_of(self, use.value, block_start, instruction.location);
    instruction_operands(code, &instruction)[i].value = copy;
  }
  array_push(code->arena, &code->instructions, instruction);
}

bool rematerialize(struct machine_code *code, unsigned bank, uint32_t room,
                   bool (*is_cheap)(const struct machine_code *code, const struct instruction *instruction)) {
  struct rematerializer self = {code, bank, find_lives(code),
                                arena_new(code->arena->scratch, struct recipe, code->classes.count),
                                code->classes.count};
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) survey_block(&self, &code->blocks.items[id], is_cheap);
  array_for_each (argument, &code->vregs) self.recipes[*argument].is_source = true;
  if (!choose_values(&self, room)) return false;
  rewrite_instructions(code, rewrite_instruction, &self);
  return true;
}
