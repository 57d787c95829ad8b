/* Selection copies a scalar to VGPRs for each use that needs it there, and makes every constant a scalar first where
 * it feeds a parameter or a call. */
#include "targets/amdgpu/select/select.h"

/* In instructions: further back, a copy is not worth the register that keeps it. */
enum { SHARING_DISTANCE = 32 };

struct origin {
  uint32_t constant; /* one more than the instruction that defines it, if that makes a constant */
  uint32_t tuple;    /* likewise, if that makes a tuple in VGPRs from constants or parts */
  uint32_t copied_at;
  vreg_id copy, same_as;
};

static void remake_constant(struct machine_code *code, struct instruction *copy, const struct instruction *constant) {
  struct operand result = instruction_operands(code, copy)[0];
  copy->opcode = constant->opcode;
  copy->operand_count = constant->operand_count;
  copy->first_operand = code->operands.count;
  copy->flags |= INSTRUCTION_REMAT;
  array_push(code->arena, &code->operands, result);
  for (unsigned i = 1; i < constant->operand_count; i++)
    array_push(code->arena, &code->operands, instruction_operands(code, constant)[i]);
}

/* A tuple of one word throughout, such as a sum's first zeros, is a constant too. */
static uint32_t constant_of_splat(const struct machine_code *code, const struct origin *origins,
                                  const struct instruction *collect) {
  const struct operand *parts = instruction_operands(code, collect), *word = NULL;
  uint32_t constant = 0;
  for (unsigned i = 1; i < collect->operand_count; i++) {
    constant = parts[i].kind == OPERAND_VREG ? origins[parts[i].value].constant : 0;
    if (!constant || collected_units(code, &parts[i]) != 1) return 0;
    const struct instruction *maker = &code->instructions.items[constant - 1];
    const struct operand *bits = &instruction_operands(code, maker)[1];
    if (maker->opcode != AMDGPU_CONSTANT || (word && word->value != bits->value)) return 0;
    word = bits;
  }
  return constant;
}

/* Returns whether an earlier copy can stand for it. */
static bool tidy_copy(struct machine_code *code, struct origin *origins, uint32_t at, uint32_t block_start) {
  struct instruction *copy = &code->instructions.items[at];
  struct operand *operands = instruction_operands(code, copy);
  if (operands[0].kind != OPERAND_VREG || operands[1].kind != OPERAND_VREG) return false;
  unsigned to = code->classes.items[operands[0].value];
  if (!amdgpu_is_vector_class(to) || amdgpu_is_vector_class(code->classes.items[operands[1].value])) return false;
  struct origin *origin = &origins[operands[1].value];
  if (origin->constant) {
    remake_constant(code, copy, &code->instructions.items[origin->constant - 1]);
  } else if (origin->copy && origin->copied_at >= block_start && at - origin->copied_at <= SHARING_DISTANCE &&
             code->classes.items[origin->copy] == to) {
    origins[operands[0].value].same_as = origin->copy;
    return true;
  } else {
    origin->copy = operands[0].value;
    origin->copied_at = at;
  }
  return false;
}

static void note_result(struct machine_code *code, struct origin *origins, uint32_t at) {
  struct instruction *instruction = &code->instructions.items[at];
  vreg_id id = instruction_operands(code, instruction)->value;
  unsigned class = code->classes.items[id];
  bool is_wide = amdgpu_class_units(class) >= 4;
  if (instruction->opcode != M_COLLECT) {
    origins[id].constant = at + 1;
  } else if (is_wide) {
    origins[id].constant = constant_of_splat(code, origins, instruction);
    if (origins[id].constant && amdgpu_is_vector_class(class))
      remake_constant(code, instruction, &code->instructions.items[origins[id].constant - 1]);
  }
  if (is_wide && amdgpu_is_vector_class(class)) origins[id].tuple = at + 1;
}

static bool are_equal_tuples(const struct machine_code *code, const struct origin *origins, vreg_id a, vreg_id b) {
  const struct instruction *first = &code->instructions.items[origins[a].tuple - 1];
  const struct instruction *second = &code->instructions.items[origins[b].tuple - 1];
  if (code->classes.items[a] != code->classes.items[b] || first->operand_count != second->operand_count) return false;
  for (unsigned i = 1; i < first->operand_count; i++) {
    struct operand x = instruction_operands(code, first)[i], y = instruction_operands(code, second)[i];
    if (x.kind != y.kind || x.value != y.value) return false;
  }
  return true;
}

/* The arguments of both ways are live at a branch. Where it skips a loop or enters it, they are the same sums. */
static void share_arguments(struct machine_code *code, const struct origin *origins, const struct machine_edge *edges) {
  const vreg_id *first = code->vregs.items + edges[0].arguments;
  const vreg_id *end = first + code->blocks.items[edges[0].to].params.count;
  vreg_id *second = code->vregs.items + edges[1].arguments;
  for (uint32_t i = 0; i < code->blocks.items[edges[1].to].params.count; i++) {
    while (first < end && !origins[*first].tuple) first++;
    if (first < end && origins[second[i]].tuple && are_equal_tuples(code, origins, *first, second[i]))
      second[i] = *first++;
  }
}

static void use_shared_copies(const struct machine_code *code, const struct origin *origins,
                              const struct instruction *instruction) {
  struct operand *operands = instruction_operands(code, instruction);
  for (unsigned i = instruction->def_count; instruction->opcode != M_COLLECT && i < instruction->operand_count; i++)
    if (operands[i].kind == OPERAND_VREG && !operands[i].reg && !operands[i].flags &&
        origins[operands[i].value].same_as)
      operands[i].value = origins[operands[i].value].same_as;
}

/* Most copies are made for one use, which soon follows. A later use keeps its own. */
static void tidy_block(struct machine_code *code, struct origin *origins, const struct machine_block *block) {
  uint32_t shared_until = 0;
  const struct instruction *instruction = &code->instructions.items[block->first];
  for (uint32_t at = block->first, end = block->end; at < end; at++, instruction++) {
    if (unlikely(at < shared_until)) use_shared_copies(code, origins, instruction);
    if (instruction->opcode == M_COPY && tidy_copy(code, origins, at, block->first))
      shared_until = at + SHARING_DISTANCE;
    unsigned opcode = instruction->opcode;
    if ((opcode == AMDGPU_CONSTANT || opcode == AMDGPU_SLOT_ADDRESS || opcode == M_COLLECT) &&
        instruction_operands(code, instruction)->kind == OPERAND_VREG)
      note_result(code, origins, at);
  }
}

void amdgpu_tidy_copies(struct machine_code *code) {
  struct origin *origins = arena_new(code->arena->scratch, struct origin, code->classes.count);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    tidy_block(code, origins, block);
    if (block->edge_count == 2) share_arguments(code, origins, &code->edges.items[block->first_edge]);
  }
}
