/* Legalization passes a vector from block to block in its lanes. In a function with matrices, this makes the
 * parameters that take the lanes of a product or a load one tuple again, so that allocation need not rediscover that
 * they belong side by side. */
#include "targets/amdgpu/machine/banks.h"
#include "targets/amdgpu/machine/instructions.h"
#include "targets/amdgpu/object/function.h"

enum { MOST_LANES = 32 };

/* A product, a load, or a parameter that is made here. */
struct tuple {
  vreg_id id;
  uint32_t units;
  uint32_t params[MOST_LANES]; /* the indices of those that it replaces */

  /* Of the edge that was last seen to pass lanes of it: which, and to which parameters. */
  const struct machine_edge *edge;
  uint32_t passed, receivers[MOST_LANES];
};

struct lane {
  struct tuple *own;  /* if the value is such a tuple */
  struct tuple *from; /* if it is a lane of one */
  uint8_t unit;
};

struct joiner {
  struct machine_code *code;
  struct arena *arena;
  struct lane *lanes; /* by virtual register */
  bool has_joined;

  /* While rewriting. */
  block_id block;
  uint32_t at;
};

static vreg_id add_tuple(struct machine_code *code, unsigned units) {
  array_push(code->arena, &code->classes, (uint8_t)amdgpu_class(AMDGPU_VECTOR, units));
  return code->classes.count - 1;
}

static struct tuple *describe_tuple(const struct joiner *joiner, vreg_id id) {
  struct tuple *tuple = arena_new(joiner->arena, struct tuple, 1);
  tuple->id = id;
  tuple->units = amdgpu_class_units(joiner->code->classes.items[id]);
  return tuple;
}

static bool is_matrix(const struct machine_code *code, const struct instruction *instruction) {
  return opcode_info(code->target, instruction->opcode)->properties & AMDGPU_IS_MATRIX;
}

static void note_result(const struct joiner *joiner, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(joiner->code, instruction);
  struct lane *result = &joiner->lanes[operands->value];
  unsigned units = amdgpu_class_units(joiner->code->classes.items[operands->value]);
  bool is_loaded = opcode_info(joiner->code->target, instruction->opcode)->properties & OPCODE_LOADS &&
                   amdgpu_is_vector_class(joiner->code->classes.items[operands->value]);
  if ((is_loaded || is_matrix(joiner->code, instruction)) && units > 1)
    result->own = describe_tuple(joiner, operands->value);
  else if (instruction->opcode == M_EXTRACT && operands[1].kind == OPERAND_VREG && units == 1)
    *result = (struct lane){.from = joiner->lanes[operands[1].value].own, .unit = (uint8_t)operands[2].value};
}

static void join(struct joiner *joiner, const vreg_id *params, const struct tuple *source) {
  struct tuple *tuple = describe_tuple(joiner, add_tuple(joiner->code, source->units));
  for (unsigned unit = 0; unit < tuple->units; unit++) {
    tuple->params[unit] = source->receivers[unit];
    joiner->lanes[params[tuple->params[unit]]] = (struct lane){.from = tuple, .unit = (uint8_t)unit};
  }
  joiner->has_joined = true;
}

static void follow_edge(struct joiner *joiner, const struct machine_edge *edge) {
  const struct machine_code *code = joiner->code;
  struct list list = code->blocks.items[edge->to].params;
  const vreg_id *params = code->vregs.items + list.first;
  for (uint32_t i = 0; i < list.count; i++) {
    struct lane lane = joiner->lanes[code->vregs.items[edge->arguments + i]];
    struct tuple *tuple = lane.from;
    if (!tuple || joiner->lanes[params[i]].from) continue;
    if (tuple->edge != edge) tuple->passed = 0;
    tuple->edge = edge;
    tuple->passed |= 1U << lane.unit;
    tuple->receivers[lane.unit] = i;
    if (tuple->passed != low_mask(tuple->units)) continue;
    tuple->edge = NULL;
    join(joiner, params, tuple);
  }
}

/* Rewriting */

static void append(struct machine_code *code, unsigned opcode, const struct operand *operands, unsigned count,
                   uint32_t location) {
  array_push(code->arena, &code->instructions,
             (struct instruction){(uint16_t)opcode, (uint16_t)count, 1, .first_operand = code->operands.count,
                                  .location = location});
  for (unsigned i = 0; i < count; i++) array_push(code->arena, &code->operands, operands[i]);
}

static vreg_id tuple_argument(const struct joiner *joiner, const struct tuple *param, uint32_t arguments,
                              uint32_t location) {
  struct machine_code *code = joiner->code;
  struct operand operands[1 + MOST_LANES] = {0};
  const struct tuple *source = joiner->lanes[code->vregs.items[arguments + param->params[0]]].from;
  bool is_whole = source && source->units == param->units, is_defined = false;
  for (unsigned unit = 0; unit < param->units; unit++) {
    vreg_id id = code->vregs.items[arguments + param->params[unit]];
    is_whole &= joiner->lanes[id].from == source && joiner->lanes[id].unit == unit;
    is_defined |= id != 0;
    if (id) operands[1 + unit] = vreg_operand(id);
  }
  if (is_whole || !is_defined) return is_whole ? source->id : 0;
  operands[0] = vreg_operand(add_tuple(code, param->units));
  append(code, M_COLLECT, operands, 1 + param->units, location);
  return operands[0].value;
}

static void rewrite_arguments(const struct joiner *joiner, struct machine_edge *edge, uint32_t location) {
  struct machine_code *code = joiner->code;
  struct list params = code->blocks.items[edge->to].params;
  uint32_t old = edge->arguments;
  edge->arguments = code->vregs.count;
  for (uint32_t i = 0; i < params.count; i++) {
    struct lane lane = joiner->lanes[code->vregs.items[params.first + i]];
    if (lane.unit) continue;
    vreg_id argument = lane.from ? tuple_argument(joiner, lane.from, old, location) : code->vregs.items[old + i];
    array_push(code->arena, &code->vregs, argument);
  }
}

static void rewrite_instruction(void *context, struct instruction old, uint32_t block_start) {
  struct joiner *joiner = context;
  struct machine_code *code = joiner->code;
  bool is_first = code->instructions.count == block_start;
  const struct machine_block *block = &code->blocks.items[joiner->block += is_first];
  if (is_first) joiner->at = block->first;
  for (uint32_t i = 0; is_first && i < block->params.count; i++) {
    vreg_id id = code->vregs.items[block->params.first + i];
    struct lane lane = joiner->lanes[id];
    if (!lane.from) continue;
    const struct operand operands[] = {vreg_operand(id), vreg_operand(lane.from->id), immediate_operand(lane.unit)};
    append(code, M_EXTRACT, operands, COUNT_OF(operands), old.location);
  }
  if (++joiner->at == block->end)
    for (uint32_t i = 0; i < block->edge_count; i++)
      rewrite_arguments(joiner, &code->edges.items[block->first_edge + i], old.location);
  array_push(code->arena, &code->instructions, old);
}

static void rewrite_params(const struct joiner *joiner, struct list *list) {
  vreg_id *params = joiner->code->vregs.items + list->first;
  uint32_t count = 0;
  for (uint32_t i = 0; i < list->count; i++) {
    struct lane lane = joiner->lanes[params[i]];
    if (!lane.unit) params[count++] = lane.from ? lane.from->id : params[i];
  }
  list->count = count;
}

void amdgpu_join_parameters(struct machine_code *code) {
  if (!amdgpu_function_of(code->function)->has_matrices) return;
  struct arena *arena = code->arena->scratch;
  struct joiner joiner = {code, arena, arena_new(arena, struct lane, code->classes.count), .block = ENTRY_BLOCK - 1};
  array_for_each (instruction, &code->instructions)
    if (instruction->def_count && instruction_operands(code, instruction)->kind == OPERAND_VREG)
      note_result(&joiner, instruction);
  /* The second round follows what the back edges brought to headers. */
  for (unsigned round = 0; round < 2; round++)
    array_for_each (edge, &code->edges) follow_edge(&joiner, edge);
  if (!joiner.has_joined) return;
  rewrite_instructions(code, rewrite_instruction, &joiner);
  array_for_each (block, &code->blocks) rewrite_params(&joiner, &block->params);
}
