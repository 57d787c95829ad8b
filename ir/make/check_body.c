/* Walks the reachable blocks: dominance, phis, terminators and calls. */
#include "base/sort.h"
#include "ir/make/check.h"

struct incoming {
  uint32_t phi; /* the last one that named this block */
  ir_value value;
};

struct checker {
  struct ir_builder *builder;
  struct arena *arena;
  struct ir_body *body;
  uint32_t *homes; /* by instruction: the block from which on its value exists, or IR_NO_INDEX if it never does */
  struct incoming *incoming; /* by block */
};

/* An invoke's result exists only where the edge to its normal successor dominates. */
static uint32_t home_of_invoke(const struct ir_body *body, const struct ir_block *block) {
  const struct ir_block *normal = &body->blocks[block->successors[0].block];
  if (block->successors[0].index) return IR_NO_INDEX;
  for (uint32_t i = 1; i < normal->predecessor_count; i++)
    if (!ir_dominates(normal, &body->blocks[normal->predecessors[i].block])) return IR_NO_INDEX;
  return block->successors[0].block;
}

/* A block writes whole strides, and the next one overwrites the excess. So few blocks need a second turn. */
static uint32_t *find_homes(const struct ir_body *body, struct arena *arena) {
  enum { STRIDE = 16 };
  uint32_t *homes = arena_raw(arena, uint32_t, (size_t)body->instruction_count + STRIDE);
  memset(homes, 0, body->argument_count * sizeof *homes);
  for (uint32_t index = 0; index < body->block_count; index++) {
    const struct ir_block *block = &body->blocks[index];
    uint32_t home = block->position == IR_NO_INDEX ? IR_NO_INDEX : index, four[4] = {home, home, home, home};
    for (uint32_t *at = homes + block->first; at < homes + block->end; at += STRIDE) {
      memcpy(at, four, sizeof four);
      memcpy(at + 4, four, sizeof four);
      memcpy(at + 8, four, sizeof four);
      memcpy(at + 12, four, sizeof four);
    }
    if (ir_terminator(body, block)->opcode == IR_INVOKE && home == index)
      homes[block->end - 1] = home_of_invoke(body, block);
  }
  return homes;
}

_Noreturn static void reject_use(const struct checker *checker) {
  invalid(checker->arena, "'%s' uses a value before it is defined: the definition does not dominate the use",
          ir_opcode_name(checker->body->instructions[checker->builder->checking].opcode));
}

static inline void check_available(const struct checker *checker, const struct ir_block *block, ir_value value) {
  uint32_t home = checker->homes[value];
  if (unlikely(home == IR_NO_INDEX || !ir_dominates(&checker->body->blocks[home], block))) reject_use(checker);
}

static inline void check_uses(const struct checker *checker, const struct ir_block *block, uint32_t user,
                              const struct ir_instruction *instruction) {
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    ir_value value = instruction->operands[i];
    if (ir_is_constant(value) || value - block->first < user - block->first) continue;
    if (unlikely(value >= user && value < block->end)) reject_use(checker);
    check_available(checker, block, value);
  }
}

static bool same_value(const struct ir_body *body, ir_value a, ir_value b) {
  return a == b || (ir_is_constant(a & b) && ir_constant_equal(ir_value_constant(body, a), ir_value_constant(body, b)));
}

/* Also puts the operands in the order of the predecessors. */
static void check_phi(const struct checker *checker, const struct ir_block *block, uint32_t index,
                      uint32_t edge_count) {
  const struct ir_body *body = checker->body;
  struct ir_instruction *phi = &body->instructions[index];
  if (phi->operand_count != edge_count || !edge_count)
    invalid(checker->arena, "a phi has %u values, but its block has %u predecessors", phi->operand_count, edge_count);
  if (!phi->type->first_class) ir_reject_types(checker->arena, body, phi);
  for (uint32_t i = 0; i < edge_count; i++) {
    ir_value value = phi->operands[i];
    uint32_t from = phi->operands[edge_count + i];
    if (ir_value_type(body, value) != phi->type) ir_reject_types(checker->arena, body, phi);
    if (from >= body->block_count) invalid(checker->arena, "a phi names a block that does not exist");
    struct incoming *incoming = &checker->incoming[from];
    if (incoming->phi == index && !same_value(body, incoming->value, value))
      invalid(checker->arena, "a phi has different values for one predecessor");
    *incoming = (struct incoming){index, value};
  }
  phi->operand_count = block->predecessor_count;
  for (uint32_t i = 0; i < block->predecessor_count; i++) {
    struct ir_edge edge = block->predecessors[i];
    const struct ir_block *from = &body->blocks[edge.block];
    struct incoming incoming = checker->incoming[edge.block];
    if (incoming.phi != index) invalid(checker->arena, "a phi has no value for one of its block's predecessors");
    phi->operands[i] = incoming.value;
    if (!ir_is_constant(incoming.value) && (incoming.value != from->end - 1 || edge.index))
      check_available(checker, from, incoming.value);
  }
}

static bool has_valid_arguments(const struct ir_body *body, const struct ir_instruction *instruction) {
  const struct ir_call *call = instruction->call;
  const struct ir_type *signature = call->type;
  bool is_intrinsic = call->intrinsic != IR_NOT_INTRINSIC;
  if (call->argument_count < signature->count || (call->argument_count > signature->count && !signature->variadic))
    return false;
  for (uint32_t i = 0; i < call->argument_count; i++) {
    const struct ir_type *type = ir_value_type(body, instruction->operands[i]);
    if (i < signature->count && type != signature->members[i]) return false;
    bool is_special = is_intrinsic && (type->kind == IR_TYPE_METADATA || type->kind == IR_TYPE_TOKEN);
    if (!is_special && !ir_is_valid_argument(call, i, type)) return false;
  }
  return ir_is_valid_result(instruction->type) || (is_intrinsic && instruction->type->kind == IR_TYPE_TOKEN);
}

static void check_call(const struct checker *checker, struct ir_instruction *instruction) {
  const struct ir_body *body = checker->body;
  struct ir_call *call = instruction->call;
  const struct ir_constant *callee = ir_value_constant(body, ir_callee(instruction));
  bool is_assembly = callee && callee->kind == IR_CONSTANT_ASM;
  if (callee && callee->kind == IR_CONSTANT_GLOBAL) {
    call->callee = callee->global;
    call->intrinsic = callee->global->intrinsic;
  }
  if (is_assembly
          ? callee->type != call->type
          : ir_value_type(body, ir_callee(instruction))->kind != IR_TYPE_POINTER || instruction->opcode == IR_CALLBR)
    invalid(checker->arena, "'%s' has the wrong kind of callee", ir_opcode_name(instruction->opcode));
  if (!has_valid_arguments(body, instruction)) ir_reject_types(checker->arena, body, instruction);
  if (call->intrinsic <= IR_INTRINSIC_OTHER) return;
  ir_check_intrinsic_call(checker->builder, instruction);
  if (call->intrinsic == IR_INTRINSIC_STACKRESTORE) checker->builder->body->moves_stack = true;
}

static void check_distinct_cases(const struct checker *checker, const struct ir_instruction *instruction) {
  struct arena_mark mark = arena_mark(checker->arena);
  uint32_t count = instruction->operand_count - 1;
  struct keyed *cases = arena_raw(checker->arena, struct keyed, count);
  for (uint32_t i = 0; i < count; i++) {
    ir_value value = instruction->operands[i + 1];
    const struct ir_constant *label = ir_value_constant(checker->body, value);
    uint32_t words = (label->type->bits + 63) / 64;
    cases[i] = (struct keyed){words > 1 ? hash_bytes(label->words, words * sizeof(uint64_t)) : label->bits, value};
  }
  sort_keyed(checker->arena, cases, count);
  for (uint32_t i = 1; i < count; i++)
    if (cases[i - 1].key == cases[i].key && ir_constant_equal(ir_value_constant(checker->body, cases[i - 1].value),
                                                              ir_value_constant(checker->body, cases[i].value)))
      invalid(checker->arena, "a switch has the same case twice");
  arena_rewind(checker->arena, mark);
}

static bool is_valid_switch(const struct checker *checker, const struct ir_instruction *instruction) {
  const struct ir_type *type = ir_value_type(checker->body, instruction->operands[0]);
  uint64_t seen = 0; /* most switches have cases that differ in their low six bits */
  for (uint32_t i = 1; i < instruction->operand_count; i++) {
    const struct ir_constant *label = ir_value_constant(checker->body, instruction->operands[i]);
    if (!label || label->kind != IR_CONSTANT_INTEGER || label->type != type) return false;
    seen |= 1ULL << ir_constant_word(label, 0) % 64;
  }
  if (count_ones(seen) < instruction->operand_count - 1) check_distinct_cases(checker, instruction);
  return type->kind == IR_TYPE_INTEGER;
}

static void check_terminator(const struct checker *checker, struct ir_instruction *instruction) {
  const struct ir_body *body = checker->body;
  const struct ir_type *first = instruction->operand_count ? ir_value_type(body, instruction->operands[0]) : NULL;
  const struct ir_type *result = body->function->type->element;
  bool valid = true;
  switch (instruction->opcode) {
  case IR_RET:
    if (first ? first != result : result->kind != IR_TYPE_VOID)
      invalid(checker->arena, "'ret' gives %s, but the function's result type is %s",
              first ? ir_type_name(first).text : "void", ir_type_name(result).text);
    break;
  case IR_BR: valid = !first || ir_is_integer(first, 1); break;
  case IR_SWITCH: valid = is_valid_switch(checker, instruction); break;
  case IR_INDIRECTBR: valid = first && first->kind == IR_TYPE_POINTER; break;
  case IR_RESUME: valid = first && first->first_class; break;
  case IR_INVOKE:
  case IR_CALLBR: check_call(checker, instruction); break;
  default: break;
  }
  if (!valid) ir_reject_types(checker->arena, body, instruction);
}

static void check_landing_pad(const struct checker *checker, const struct ir_block *block, uint32_t index) {
  const struct ir_body *body = checker->body;
  bool valid = index == block->first + block->phi_count && block->predecessor_count;
  for (uint32_t i = 0; valid && i < block->predecessor_count; i++) {
    struct ir_edge edge = block->predecessors[i];
    valid = edge.index == 1 && ir_terminator(body, &body->blocks[edge.block])->opcode == IR_INVOKE;
  }
  if (!valid) invalid(checker->arena, "a landingpad must begin a block that only invokes unwind to");
  if (!body->function->personality) invalid(checker->arena, "a function with a landingpad needs a personality");
}

static void check_unwind_target(const struct checker *checker, const struct ir_block *block) {
  const struct ir_block *pad = &checker->body->blocks[block->successors[1].block];
  if (checker->body->instructions[pad->first + pad->phi_count].opcode != IR_LANDINGPAD)
    invalid(checker->arena, "an invoke must unwind to a landingpad");
}

static void check_phis(const struct checker *checker, struct ir_block *block) {
  uint32_t edge_count = block->phi_count, index = block->first;
  for (; checker->body->instructions[index].opcode == IR_PHI; index++) {
    checker->builder->checking = index;
    if (block->position != IR_NO_INDEX) check_phi(checker, block, index, edge_count);
  }
  block->phi_count = index - block->first;
}

static inline void check_instruction(const struct checker *checker, const struct ir_block *block, uint32_t index) {
  const struct ir_body *body = checker->body;
  struct ir_instruction *instruction = &body->instructions[index];
  checker->builder->checking = index;
  if (unlikely(instruction->opcode == IR_PHI)) invalid(checker->arena, "a phi comes after another instruction");
  check_uses(checker, block, index, instruction);
  if (instruction->opcode > IR_CALL) {
    ir_check_operation(checker->arena, body, instruction);
    if (unlikely(instruction->opcode == IR_LANDINGPAD)) check_landing_pad(checker, block, index);
    if (unlikely(instruction->opcode == IR_ALLOCA) && !ir_is_static_alloca(body, instruction))
      checker->builder->body->moves_stack = true;
  } else if (instruction->opcode == IR_CALL) {
    check_call(checker, instruction);
  } else {
    check_terminator(checker, instruction);
    if (instruction->opcode == IR_INVOKE) check_unwind_target(checker, block);
  }
}

static void check_doubts(const struct checker *checker) {
  array_for_each (doubt, &checker->builder->doubts) {
    const struct ir_block *block = &checker->body->blocks[doubt->block];
    if (block->position != IR_NO_INDEX && doubt->instruction >= block->first + block->phi_count)
      check_instruction(checker, block, doubt->instruction);
  }
}

/* A use that is not plainly right has all of its block looked at, once. */
static void check_far_uses(const struct checker *checker) {
  const struct ir_body *body = checker->body;
  const struct ir_block *blocks = body->blocks, *checked = NULL;
  uint32_t block_count = body->block_count;
  array_for_each (use, &checker->builder->far_uses) {
    const struct ir_block *block = &blocks[use->block];
    if (likely(use->home < block_count && ir_dominates(&blocks[use->home], block))) continue;
    if (block == checked || block->position == IR_NO_INDEX) continue;
    checked = block;
    for (uint32_t i = block->first + block->phi_count; i < block->end; i++) {
      checker->builder->checking = i;
      if (body->instructions[i].opcode != IR_PHI) check_uses(checker, block, i, &body->instructions[i]);
    }
  }
}

void ir_check_body(struct ir_builder *builder) {
  struct ir_body *body = builder->body;
  struct arena *arena = builder->arena;
  if (body->block_count == 1 && !builder->doubts.count && !builder->far_uses.count) return;
  struct arena_mark mark = arena_mark(arena);
  struct checker checker = {.builder = builder, .arena = arena, .body = body};
  checker.homes = find_homes(body, arena);
  checker.incoming = arena_raw(arena, struct incoming, body->block_count);
  memset(checker.incoming, 0xff, body->block_count * sizeof *checker.incoming);
  for (uint32_t i = 0; i < body->block_count; i++) check_phis(&checker, &body->blocks[i]);
  check_far_uses(&checker);
  check_doubts(&checker);
  arena_rewind(arena, mark);
}
