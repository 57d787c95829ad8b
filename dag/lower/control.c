/* Edges, branches, and the dispatch to the other terminators. */
#include "dag/lower/lowering.h"

/* How deep a tree of `and` and `or` is split into branches. */
enum { MAX_CONDITION_DEPTH = 4 };

struct exit prepare_exit(struct lowering *state, uint32_t successor) {
  struct ir_edge edge = state->block->successors[successor];
  const struct ir_block *to = &state->body.blocks[edge.block];
  if (!state->blocks[edge.block]) state->blocks[edge.block] = dag_new_block(state->dag);
  struct exit exit = {.to = state->blocks[edge.block], .first = state->arguments.count};
  if (!to->phi_count || !phis_are_params(to)) return exit;
  add_arguments(state, to, edge.index);
  exit.count = state->arguments.count - exit.first;
  return exit;
}

uint32_t number_exits(struct lowering *state, struct exit **exits, uint32_t **numbers) {
  const struct ir_block *block = state->block;
  if (!state->exit_numbers) state->exit_numbers = arena_new(state->arena, uint32_t, state->body.block_count);
  *exits = arena_raw(state->arena, struct exit, block->successor_count);
  *numbers = arena_raw(state->arena, uint32_t, block->successor_count);
  uint32_t count = 0;
  for (uint32_t i = 0; i < block->successor_count; i++) {
    uint32_t *number = &state->exit_numbers[block->successors[i].block];
    if (!*number) {
      (*exits)[count] = prepare_exit(state, i);
      *number = ++count;
    }
    (*numbers)[i] = *number - 1;
  }
  for (uint32_t i = 0; i < block->successor_count; i++) state->exit_numbers[block->successors[i].block] = 0;
  return count;
}

void add_exit(struct lowering *state, struct exit exit, uint32_t probability) {
  uint32_t edge =
      dag_add_edge(state->dag, exit.to, exit.count ? state->arguments.items + exit.first : NULL, exit.count);
  edge_at(state->dag, edge)->probability = probability;
}

void jump_to(struct lowering *state, struct exit exit) {
  dag_jump(state->dag, exit.to, exit.count ? state->arguments.items + exit.first : NULL, exit.count);
}

void branch_to(struct lowering *state, node_id condition, struct exit if_true, struct exit if_false,
               uint32_t probability) {
  add_exit(state, if_true, probability);
  add_exit(state, if_false, probability ? CERTAIN - probability : 0);
  dag_make_exactly(state->dag, (struct node){OP_BRANCH, 0, TYPE_VOID, {condition}});
}

uint32_t probability_of(uint64_t weight, uint64_t total) {
  if (!total) return 0;
  uint64_t share = (uint64_t)((double)weight / (double)total * CERTAIN);
  return (uint32_t)min_u64(max_u64(share, 1), CERTAIN - 1);
}

void start_block(struct lowering *state, block_id id) { dag_start_block(state->dag, id, NULL, 0); }

block_id begin_if(struct lowering *state, node_id condition, node_id otherwise, uint32_t probability) {
  block_id body = dag_new_block(state->dag), join = dag_new_block(state->dag);
  struct exit skip = {join, state->arguments.count, otherwise != 0};
  array_push(state->arena, &state->arguments, otherwise);
  branch_to(state, condition, exit_to(body), skip, probability);
  start_block(state, body);
  return join;
}

node_id end_if(struct lowering *state, block_id join, node_id value) {
  dag_type type = node_type(state->dag, value);
  dag_jump(state->dag, join, &value, value != 0);
  dag_start_block(state->dag, join, &type, value != 0);
  return value ? block_param(state->dag, join, 0) : 0;
}

/* Short circuits */

struct junction {
  ir_value first, second;
  bool is_or;
};

static bool is_truth(const struct lowering *state, ir_value value, bool truth) {
  const struct ir_constant *constant = ir_value_constant(&state->body, value);
  return constant && constant->kind == IR_CONSTANT_INTEGER && constant->bits == truth;
}

/* NULL unless the current block defines the value. */
static const struct ir_instruction *local_instruction(const struct lowering *state, ir_value value) {
  return value >= state->block->first && value < state->block->end ? &state->body.instructions[value] : NULL;
}

static bool match_junction(const struct lowering *state, const struct ir_instruction *instruction,
                           struct junction *junction) {
  const ir_value *in = instruction->operands;
  if (instruction->opcode == IR_AND || instruction->opcode == IR_OR)
    *junction = (struct junction){in[0], in[1], instruction->opcode == IR_OR};
  else if (instruction->opcode == IR_SELECT && is_truth(state, in[2], false))
    *junction = (struct junction){in[0], in[1], false};
  else if (instruction->opcode == IR_SELECT && is_truth(state, in[1], true))
    *junction = (struct junction){in[0], in[2], true};
  else
    return false;
  return true;
}

static bool compares_with_zero(const struct dag *dag, const struct node *node, unsigned predicate) {
  uint64_t value = 0;
  return node->in[2] == predicate && match_const(dag, node->in[1], &value) && !value;
}

/* Two comparisons of the same operands fold into one, and two tests for zero into a test of their `or`. */
static bool is_better_joined(struct lowering *state, struct junction junction) {
  const struct dag *dag = state->dag;
  if (ir_is_constant(junction.first) || ir_is_constant(junction.second)) return true;
  const struct node *a = node_at(dag, state->values[junction.first]), *b = node_at(dag, state->values[junction.second]);
  if (a->op != b->op || (a->op != OP_ICMP && a->op != OP_FCMP)) return a->op == OP_CONST || b->op == OP_CONST;
  if (a->in[0] == b->in[0] && a->in[1] == b->in[1]) return true;
  unsigned predicate = junction.is_or ? NE : EQ;
  return a->op == OP_ICMP && node_type(dag, a->in[0]) == node_type(dag, b->in[0]) &&
         compares_with_zero(dag, a, predicate) && compares_with_zero(dag, b, predicate);
}

/* The nodes of both sides exist already; placement sinks those of the second into its block. */
static void branch_on(struct lowering *state, ir_value condition, struct exit if_true, struct exit if_false,
                      uint32_t probability, unsigned depth) {
  const struct ir_instruction *instruction = depth ? local_instruction(state, condition) : NULL;
  struct junction junction;
  if (instruction && instruction->opcode == IR_XOR && is_truth(state, instruction->operands[1], true)) {
    branch_on(state, instruction->operands[0], if_false, if_true, probability ? CERTAIN - probability : 0, depth - 1);
    return;
  }
  if (!instruction || !match_junction(state, instruction, &junction) || is_better_joined(state, junction) ||
      !has_one_use(state, condition)) {
    branch_to(state, value_of(state, condition), if_true, if_false, probability);
    return;
  }
  /* Each side is taken to decide half of the early outcomes. */
  uint32_t early = (junction.is_or ? probability : CERTAIN - probability) / 2;
  uint32_t first = probability_of(junction.is_or ? early : CERTAIN - early, probability ? CERTAIN : 0);
  uint32_t second = probability_of(junction.is_or ? early : probability, probability ? CERTAIN - early : 0);
  struct exit rest = exit_to(dag_new_block(state->dag));
  branch_on(state, junction.first, junction.is_or ? if_true : rest, junction.is_or ? rest : if_false, first, depth - 1);
  start_block(state, rest.to);
  branch_on(state, junction.second, if_true, if_false, second, depth - 1);
}

/* Most weights come from __builtin_expect, so a function has few distinct ones. */
static uint32_t profiled_probability(struct lowering *state) {
  ir_metadata profile = ir_instruction_attachment(&state->body, state->block->end - 1, SPAN("prof"));
  if (!profile) return 0;
  uint32_t *known = number_map_at(state->arena, &state->probabilities, profile);
  if (*known != MAP_ABSENT) return *known;
  const uint32_t *weights = ir_branch_weights(&state->body, state->block, state->arena);
  return *known = weights ? probability_of(weights[0], (uint64_t)weights[0] + weights[1]) : 0;
}

/* In an irreducible graph every edge is kept: a block that lost its forward edges could still be reached later. */
static void lower_branch(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  const struct ir_edge *successors = state->block->successors;
  if (!instruction->operand_count || successors[0].block == successors[1].block) {
    jump_to(state, prepare_exit(state, 0));
    return;
  }
  uint64_t truth = 0;
  if (match_const(dag, operand_of(state, instruction, 0), &truth) && !dag->is_irreducible) {
    jump_to(state, prepare_exit(state, !truth));
    return;
  }
  uint32_t probability = instruction->flags & IR_HAS_ATTACHMENTS ? profiled_probability(state) : 0;
  struct exit if_true = prepare_exit(state, 0), if_false = prepare_exit(state, 1);
  unsigned depth = dag->function->level && dag->target->has_cheap_branches ? MAX_CONDITION_DEPTH : 0;
  branch_on(state, instruction->operands[0], if_true, if_false, probability, depth);
}

/* For an `unreachable`: whether the call before it is trusted not to return, or is a trap itself. */
static bool needs_no_trap(const struct lowering *state, const struct ir_instruction *instruction) {
  if (instruction_index(state, instruction) == state->block->first || instruction[-1].opcode != IR_CALL) return false;
  const struct ir_call *call = instruction[-1].call;
  if (call->intrinsic == IR_INTRINSIC_TRAP || call->intrinsic == IR_INTRINSIC_UBSANTRAP) return true;
  return state->dag->function->options->trusts_noreturn &&
         (ir_has(call->attributes->function, IR_ATTRIBUTE_NORETURN) ||
          ir_has(ir_callee_attributes(call)->function, IR_ATTRIBUTE_NORETURN));
}

void lower_terminator(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  switch (instruction->opcode) {
  case IR_BR: lower_branch(state, instruction); break;
  case IR_RET: lower_return(state, instruction); break;
  case IR_SWITCH: lower_switch(state, instruction); break;
  case IR_INDIRECTBR: lower_indirect_branch(state, instruction); break;
  case IR_INVOKE: jump_to(state, prepare_exit(state, 0)); break;
  case IR_CALLBR: lower_asm(state, instruction); break;
  case IR_RESUME:
    if (!leaf_count(operand_type(state, instruction, 0))) refuse(state, "'resume' without an exception");
    call_forever(state, "_Unwind_Resume", *leaves_of(state, instruction->operands[0]), false);
    break;
  default:
    if (dag->current != ENTRY_BLOCK) block_at(dag, dag->current)->is_cold = true;
    if (unlikely(dag->function->options->traps_unreachable) && !needs_no_trap(state, instruction))
      dag_op(dag, OP_TRAP, TYPE_VOID, 0, 0, 0);
    dag_op(dag, OP_UNREACHABLE, TYPE_VOID, 0, 0, 0);
  }
}
