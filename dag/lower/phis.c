/* Phis become the parameters of blocks, and the arguments of edges. */
#include "dag/lower/lowering.h"

/* The parameters that carry one scalar or vector. */
struct carrier {
  dag_type type;
  uint32_t count;
};

/* Where integers are split early, a narrow one travels in an i32 and a double word as its halves. */
static inline struct carrier carrier_of(const struct dag *dag, dag_type type) {
  dag_type word = dag->target->word_type;
  if (likely(!dag->splits_early || type == word)) return (struct carrier){type, 1};
  if (type > TYPE_I1 && type < TYPE_I32) return (struct carrier){TYPE_I32, 1};
  return type == (word == TYPE_I64 ? TYPE_I128 : TYPE_I64) ? (struct carrier){word, 2} : (struct carrier){type, 1};
}

static inline void add_param_type(struct lowering *state, const struct ir_type *type) {
  struct carrier carrier = carrier_of(state->dag, lower_type(state, type));
  for (uint32_t i = 0; i < carrier.count; i++) array_push(state->arena, &state->param_types, carrier.type);
}

void add_param_types(struct lowering *state) {
  for (const struct ir_instruction *phi = &state->body.instructions[state->block->first]; phi->opcode == IR_PHI;
       phi++) {
    if (likely(!ir_is_aggregate(phi->type))) {
      add_param_type(state, phi->type);
      continue;
    }
    const struct leaf *leaves = type_leaves(state, phi->type);
    for (uint32_t i = 0; i < leaf_count(phi->type); i++) add_param_type(state, leaves[i].type);
  }
}

/* Takes a value from the current block's parameters, from `*next` on. */
static inline node_id take_param(struct lowering *state, const struct ir_type *ir_type, uint32_t *next) {
  struct dag *dag = state->dag;
  node_id first = block_param(dag, dag->current, (*next)++);
  if (likely(!dag->splits_early)) return first;
  dag_type type = lower_type(state, ir_type);
  if (carrier_of(dag, type).count == 1) return dag_resize(dag, first, type, EXTEND_ANY);
  return dag_op(dag, OP_PAIR, type, first, block_param(dag, dag->current, (*next)++), 0);
}

void bind_phis_to_params(struct lowering *state) {
  const struct ir_block *block = state->block;
  uint32_t next = 0;
  for (uint32_t i = block->first; i < block->first + block->phi_count; i++) {
    const struct ir_type *type = state->body.instructions[i].type;
    if (likely(!ir_is_aggregate(type))) {
      state->values[i] = take_param(state, type, &next);
      continue;
    }
    const struct leaf *layout = type_leaves(state, type);
    node_id *leaves = arena_raw(state->arena, node_id, leaf_count(type));
    for (uint32_t k = 0; k < leaf_count(type); k++) leaves[k] = take_param(state, layout[k].type, &next);
    state->values[i] = pack_leaves(state, type, leaves);
  }
}

void bind_phis_to_operands(struct lowering *state) {
  const struct ir_block *block = state->block;
  for (uint32_t i = block->first; i < block->first + block->phi_count; i++) {
    const struct ir_instruction *phi = &state->body.instructions[i];
    state->values[i] = ir_is_aggregate(phi->type)
                           ? pack_leaves(state, phi->type, (node_id *)leaves_of(state, phi->operands[0]))
                           : operand_of(state, phi, 0);
  }
}

static void add_split_argument(struct lowering *state, node_id value) {
  struct dag *dag = state->dag;
  struct carrier carrier = carrier_of(dag, node_type(dag, value));
  for (uint32_t i = 0; i < carrier.count; i++)
    array_push(state->arena, &state->arguments,
               carrier.count == 1 ? dag_resize(dag, value, carrier.type, EXTEND_ANY)
                                  : dag_op(dag, OP_HALF, carrier.type, value, i, 0));
}

static inline void add_argument(struct lowering *state, node_id value) {
  const struct dag *dag = state->dag;
  if (dag->splits_early && node_type(dag, value) != dag->target->word_type)
    add_split_argument(state, value);
  else
    array_push(state->arena, &state->arguments, value);
}

void add_arguments(struct lowering *state, const struct ir_block *to, uint32_t predecessor) {
  for (const struct ir_instruction *phi = &state->body.instructions[to->first]; phi->opcode == IR_PHI; phi++) {
    if (likely(!ir_is_aggregate(phi->type))) {
      add_argument(state, operand_of(state, phi, predecessor));
      continue;
    }
    const node_id *leaves = leaves_of(state, phi->operands[predecessor]);
    for (uint32_t i = 0; i < leaf_count(phi->type); i++) add_argument(state, leaves[i]);
  }
}
