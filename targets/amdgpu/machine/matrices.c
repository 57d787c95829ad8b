/* A matrix multiply writes its result either exactly over its addend or apart from all its sources, and selection asks
 * for the second. This asks for the first where nothing else reads the addend, so that a sum stays in place.
 *
 * Sums come from legalization in their lanes, whose extracts can be half of the code. Those that only go back together
 * are dropped here, before the scheduler and the allocator spend their time on them. */
#include "targets/amdgpu/machine/banks.h"
#include "targets/amdgpu/machine/instructions.h"

enum { ADDEND = 3 }; /* among the operands */

struct value_facts {
  struct instruction *definition; /* NULL for a parameter */
  block_id loop;
  uint32_t uses;
  vreg_id same_as; /* of a tuple that only puts another together again */
};

static struct value_facts *survey_values(const struct machine_code *code) {
  struct value_facts *facts = arena_new(code->arena->scratch, struct value_facts, code->classes.count);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    for (uint32_t i = 0; i < block->params.count; i++)
      facts[code->vregs.items[block->params.first + i]].loop = block->loop;
    for (uint32_t at = block->first; at < block->end; at++) {
      struct instruction *instruction = &code->instructions.items[at];
      const struct operand *operands = instruction_operands(code, instruction);
      for (unsigned i = 0; i < instruction->operand_count; i++) {
        if (operands[i].kind != OPERAND_VREG) continue;
        if (i < instruction->def_count)
          facts[operands[i].value] = (struct value_facts){instruction, block->loop, 0, 0};
        else
          facts[operands[i].value].uses++;
      }
    }
  }
  array_for_each (edge, &code->edges)
    for (uint32_t i = 0; i < code->blocks.items[edge->to].params.count; i++)
      facts[code->vregs.items[edge->arguments + i]].uses++;
  return facts;
}

static bool is_zero(const struct machine_code *code, const struct instruction *definition) {
  if (!definition || definition->opcode != AMDGPU_CONSTANT) return false;
  const struct operand *operands = instruction_operands(code, definition);
  return !operands[1].value && !operands[definition->operand_count - 1].value;
}

static void place_sum(struct machine_code *code, struct value_facts *facts, const struct instruction *multiply,
                      block_id loop) {
  struct operand *addend = &instruction_operands(code, multiply)[ADDEND];
  if (addend->kind != OPERAND_VREG || opcode_info(code->target, multiply->opcode)->properties & OPCODE_TIES_LAST)
    return;
  struct value_facts *value = &facts[addend->value];
  if (is_zero(code, value->definition)) {
    *addend = immediate_operand(0);
    if (--value->uses) return;
    value->definition->opcode = M_UNDEF;
    value->definition->operand_count = 1;
  } else if (value->uses == 1 && value->loop == loop) {
    addend->flags |= OPERAND_TIED;
  }
}

/* Lanes */

/* The tuple whose lanes a collect takes, all and in order, or 0. */
static vreg_id source_of_lanes(const struct machine_code *code, const struct value_facts *facts,
                               const struct instruction *collect) {
  const struct operand *operands = instruction_operands(code, collect);
  vreg_id source = 0;
  for (unsigned i = 1; i < collect->operand_count; i++) {
    const struct instruction *lane = operands[i].kind == OPERAND_VREG ? facts[operands[i].value].definition : NULL;
    if (!lane || lane->opcode != M_EXTRACT || collected_units(code, &operands[i]) != 1) return 0;
    const struct operand *from = instruction_operands(code, lane) + 1;
    if (from->kind != OPERAND_VREG || (source && from->value != source) || from[1].value != i - 1) return 0;
    source = from->value;
  }
  return code->classes.items[source] == code->classes.items[operands->value] ? source : 0;
}

static void forward_tuples(struct machine_code *code, struct value_facts *facts) {
  array_for_each (instruction, &code->instructions) {
    struct operand *operands = instruction_operands(code, instruction), *end = operands + instruction->operand_count;
    for (struct operand *use = operands + instruction->def_count; use < end; use++)
      if (use->kind == OPERAND_VREG && facts[use->value].same_as) use->value = facts[use->value].same_as;
    if (instruction->opcode != M_COLLECT || operands->kind != OPERAND_VREG) continue;
    struct value_facts *tuple = &facts[operands->value];
    if (!(tuple->same_as = source_of_lanes(code, facts, instruction))) continue;
    facts[tuple->same_as].uses += tuple->uses;
    tuple->uses = 0;
  }
  array_for_each (argument, &code->vregs)
    if (facts[*argument].same_as) *argument = facts[*argument].same_as;
}

static inline bool is_dead(const struct machine_code *code, const struct value_facts *facts,
                           const struct instruction *instruction) {
  unsigned opcode = instruction->opcode;
  if (opcode != M_EXTRACT && opcode != M_COLLECT && opcode != M_UNDEF && opcode != AMDGPU_CONSTANT) return false;
  const struct operand *result = instruction_operands(code, instruction);
  return result->kind == OPERAND_VREG && !facts[result->value].uses;
}

struct sweeper {
  struct machine_code *code;
  const struct value_facts *facts;
};

static void keep_if_live(void *context, struct instruction old, uint32_t block_start) {
  const struct sweeper *sweeper = context;
  (void)block_start;
  if (!is_dead(sweeper->code, sweeper->facts, &old))
    array_push(sweeper->code->arena, &sweeper->code->instructions, old);
}

static void drop_dead_lanes(struct machine_code *code, struct value_facts *facts) {
  for (const struct instruction *instruction = array_end(&code->instructions);
       instruction > code->instructions.items;) {
    if (!is_dead(code, facts, --instruction)) continue;
    const struct operand *operands = instruction_operands(code, instruction);
    for (unsigned i = 1; i < instruction->operand_count; i++)
      if (operands[i].kind == OPERAND_VREG) facts[operands[i].value].uses--;
  }
  array_for_each (variable, &code->debug_values)
    if (variable->place.kind == OPERAND_VREG && !facts[variable->place.value].uses)
      variable->place = (struct operand){0};
  rewrite_instructions(code, keep_if_live, &(struct sweeper){code, facts});
}

void amdgpu_tie_sums(struct machine_code *code) {
  if (!amdgpu_function_of(code->function)->has_matrices) return;
  struct value_facts *facts = survey_values(code);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    for (uint32_t at = block->first; at < block->end; at++) {
      const struct instruction *instruction = &code->instructions.items[at];
      if (opcode_info(code->target, instruction->opcode)->properties & AMDGPU_IS_MATRIX)
        place_sum(code, facts, instruction, block->loop);
    }
  }
  forward_tuples(code, facts);
  drop_dead_lanes(code, facts);
}
