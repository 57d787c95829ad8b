/* Loads, stores and atomic operations. */
#include "dag/alias/classify.h"
#include "dag/lower/lowering.h"

/* An aggregate with more leaves is copied as a block of memory. */
enum { MAX_LOADED_LEAVES = 32, SPACE_LIMIT = 16 };

_Static_assert((int)IR_RMW_FMINIMUM == ATOMIC_FMINIMUM && (int)IR_RMW_FADD == ATOMIC_FADD, "operations carry over");

static const uint8_t orderings[] = {
    [IR_NOT_ATOMIC] = ORDER_NONE,   [IR_UNORDERED] = ORDER_RELAXED,       [IR_MONOTONIC] = ORDER_RELAXED,
    [IR_ACQUIRE] = ORDER_ACQUIRE,   [IR_ACQ_REL] = ORDER_ACQUIRE_RELEASE, [IR_RELEASE] = ORDER_RELEASE,
    [IR_SEQ_CST] = ORDER_SEQUENTIAL};

/* No target gives a meaning to the spaces that do not fit, so they are the generic one. */
struct access plain_access(const struct ir_type *pointer, unsigned align_log2) {
  return (struct access){.align_log2 = min_u32(align_log2, MAX_ALIGN_LOG2),
                         .space = pointer->address_space < SPACE_LIMIT ? pointer->address_space : 0};
}

struct access stack_access(const struct lowering *state, unsigned align_log2) {
  return (struct access){.align_log2 = min_u32(align_log2, MAX_ALIGN_LOG2), .space = state->dag->target->stack_space};
}

/* A scope that is not listed is as wide as the system, which is always safe. */
static struct access with_ordering(const struct lowering *state, const struct ir_instruction *instruction,
                                   struct access access) {
  static const struct {
    const char *name;
    enum scope scope;
  } scopes[] = {{"singlethread", SCOPE_THREAD},
                {"wavefront", SCOPE_WAVEFRONT},
                {"workgroup", SCOPE_WORKGROUP},
                {"cluster", SCOPE_AGENT},
                {"agent", SCOPE_AGENT}};
  access.ordering = orderings[instruction->atomic.ordering];
  struct span name = state->body.sync_scopes[instruction->atomic.scope];
  for (size_t i = 0; i < COUNT_OF(scopes); i++)
    if (span_take(&name, scopes[i].name)) access.scope = scopes[i].scope;
  access.is_one_space = span_is(name, "one-as") || span_is(name, "-one-as");
  return access;
}

/* Without lanes only loops are scheduled. Elsewhere a load is compared only with the stores shortly before it. */
static inline bool may_be_queried(const struct lowering *state) {
  return state->has_stored || state->block->position < state->loops_end || state->dag->target->has_lanes;
}

static inline struct access access_of(const struct lowering *state, const struct ir_instruction *instruction) {
  struct access access = plain_access(operand_type(state, instruction, 0), instruction->alignment_log2);
  if (unlikely(instruction->flags)) {
    access.is_volatile = !!(instruction->flags & IR_VOLATILE);
    access.is_nontemporal = !!(instruction->flags & IR_NONTEMPORAL);
    access.is_invariant = !!(instruction->flags & IR_INVARIANT_LOAD);
  }
  if (state->dag->function->level && may_be_queried(state))
    access.alias_class =
        classify_access(state->dag, &state->body, state->values, instruction, instruction->operands[0]);
  return unlikely(instruction->atomic.ordering) ? with_ordering(state, instruction, access) : access;
}

node_id *load_leaves(struct lowering *state, const struct ir_type *type, node_id address, struct access access) {
  const struct leaf *layout = type_leaves(state, type);
  node_id *leaves = arena_raw(state->arena, node_id, leaf_count(type));
  for (uint32_t i = 0; i < leaf_count(type); i++) {
    node_id place = dag_with_const(state->dag, OP_ADD, address, (int64_t)layout[i].offset);
    leaves[i] = dag_load(state->dag, lower_type(state, layout[i].type), place, access_at(access, layout[i].offset));
  }
  return leaves;
}

void store_leaves(struct lowering *state, const struct ir_type *type, node_id address, const node_id *leaves,
                  struct access access) {
  const struct leaf *layout = type_leaves(state, type);
  for (uint32_t i = 0; i < leaf_count(type); i++) {
    node_id place = dag_with_const(state->dag, OP_ADD, address, (int64_t)layout[i].offset);
    dag_store(state->dag, place, leaves[i], access_at(access, layout[i].offset));
  }
}

static node_id size_of(struct lowering *state, const struct ir_type *type) {
  return dag_const(state->dag, state->dag->target->pointer_type, type->store_size);
}

uint32_t lower_load(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_type *type = instruction->type;
  struct memory_block from = {operand_of(state, instruction, 0), access_of(state, instruction)};
  if (likely(!ir_is_aggregate(type))) return dag_load(state->dag, lower_type(state, type), from.address, from.access);
  if (type->leaves <= MAX_LOADED_LEAVES)
    return pack_leaves(state, type, load_leaves(state, type, from.address, from.access));
  struct memory_block to = {keep_in_memory(state, instruction), stack_access(state, log2_floor(type->alignment))};
  dag_copy_memory(state->dag, to, from, size_of(state, type), false, false);
  return 0;
}

static void store_aggregate(struct lowering *state, struct memory_block to, ir_value value) {
  const struct ir_type *type = ir_value_type(&state->body, value);
  const struct ir_constant *constant = ir_value_constant(&state->body, value);
  struct memory_block from = {kept_address(state, value), stack_access(state, log2_floor(type->alignment))};
  if (constant && ir_constant_is_undefined(constant) && !to.access.is_volatile) return;
  if (from.address) {
    dag_copy_memory(state->dag, to, from, size_of(state, type), false, false);
  } else if (constant && type->leaves > MAX_LOADED_LEAVES && ir_constant_is_zero(constant)) {
    node_id zero = dag_const(state->dag, TYPE_I8, 0);
    dag_fill_memory(state->dag, to, zero, size_of(state, type), false);
  } else {
    store_leaves(state, type, to.address, leaves_of(state, value), to.access);
  }
}

void lower_store(struct lowering *state, const struct ir_instruction *instruction) {
  state->has_stored = true;
  struct memory_block to = {operand_of(state, instruction, 0), access_of(state, instruction)};
  if (unlikely(ir_is_aggregate(operand_type(state, instruction, 1))))
    store_aggregate(state, to, instruction->operands[1]);
  else
    dag_store(state->dag, to.address, operand_of(state, instruction, 1), to.access);
}

node_id dag_update_atomically(struct dag *dag, const struct atomic_update *update) {
  dag_type type = node_type(dag, update->value);
  uint32_t access = pack_access(update->access);
  if (update->expected)
    return dag_make_list(dag, OP_COMPARE_SWAP, type, (node_id[]){update->address, update->expected, update->value}, 3,
                         access);
  return dag_make(dag, (struct node){OP_ATOMIC, update->operation, type, {update->address, update->value, access}});
}

static node_id lower_update(struct lowering *state, const struct ir_instruction *instruction,
                            struct atomic_update update) {
  struct dag *dag = state->dag;
  return dag->target->lower_atomic ? dag->target->lower_atomic(dag, &update, instruction_index(state, instruction))
                                   : dag_update_atomically(dag, &update);
}

/* One ordering serves success and failure, so it must be as strong as both. */
static uint32_t lower_compare_swap(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  struct access access = access_of(state, instruction);
  unsigned on_failure = orderings[instruction->atomic.failure_ordering];
  access.ordering = access.ordering == ORDER_RELEASE && on_failure == ORDER_ACQUIRE
                        ? ORDER_ACQUIRE_RELEASE
                        : max_u32(access.ordering, on_failure);
  node_id in[3];
  for (uint32_t i = 0; i < 3; i++) in[i] = operand_of(state, instruction, i);
  node_id old = lower_update(state, instruction, (struct atomic_update){ATOMIC_SWAP, in[0], in[1], in[2], access});
  return pack_pair(state, instruction->type, old, dag_compare(dag, EQ, old, in[1]));
}

uint32_t lower_atomic(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  if (instruction->opcode == IR_CMPXCHG) return lower_compare_swap(state, instruction);
  if (instruction->opcode == IR_FENCE) {
    dag_op(dag, OP_FENCE, TYPE_VOID, pack_access(with_ordering(state, instruction, (struct access){0})), 0, 0);
    return 0;
  }
  node_id address = operand_of(state, instruction, 0), value = operand_of(state, instruction, 1);
  struct access access = access_of(state, instruction);
  return lower_update(state, instruction,
                      (struct atomic_update){instruction->atomic.operation, address, 0, value, access});
}
