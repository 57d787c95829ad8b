/* What the parts of lowering share. Blocks are lowered in reverse postorder, so a value has its nodes before any use.
 *
 * An aggregate is flattened into its leaves, the scalars and vectors in it, in the order of their offsets. */
#pragma once

#include "dag/call.h"
#include "dag/lower/lower.h"

struct leaf {
  const struct ir_type *type;
  uint64_t offset;
};

/* An edge that is ready to be added, from the block that prepared it or from any that it dominates. */
struct exit {
  block_id to;
  uint32_t first, count; /* its arguments, in lowering.arguments */
};

/* The unwinder enters a block of the invoke's own, which takes the exception from its registers to a shared pad. */
struct landing {
  const struct ir_block *invoker;
  block_id block;
};

struct lowering {
  struct dag *dag;
  struct arena *arena;
  struct ir_body body;          /* its constants are an expression's operands while that is lowered */
  const struct ir_block *block; /* being lowered */
  block_id *blocks;             /* by IR block */
  block_id *branches;           /* by IR block: the graph's block that ends in its `br`, if just one does */
  bool has_left;                /* a tail call has ended the block early */
  bool has_stored;              /* since the graph's block began, or since its last call */
  uint32_t loops_end;           /* a block at this position or later is in none of the loops so far */

  /* By instruction: a node, or for an aggregate an index into `aggregates`. 0 if the value is kept in memory. */
  uint32_t *values;
  node_id *constants;          /* by constant, if its node is a leaf of the graph */
  struct number_map in_memory; /* from an instruction to the address of its value */
  ARRAY(node_id *) aggregates;
  ARRAY(const struct leaf *) layouts;
  struct number_map layout_indices;
  uint8_t *use_counts; /* see has_one_use */

  index_array arguments; /* of the current block's exits */
  ARRAY(dag_type) param_types;
  struct number_map probabilities;   /* by the metadata of branch weights */
  struct number_map first_unignored; /* by IR block, for tail calls: an instruction */
  uint32_t *exit_numbers;            /* by IR block, for number_exits; all 0 between its calls */

  struct abi_signature signature;
  ARRAY(struct abi_value) call_values;
  bool has_calls, forbids_tail_calls, forbids_jump_tables;
  struct span entry_profiler, exit_profiler; /* functions to call, or empty */
  enum frame_pointer frame_pointer;
  uint64_t protected_buffer_size;

  node_id protector;       /* the address of its slot, or 0 */
  block_id protector_trap; /* made by the first check */

  uint8_t *labels;         /* by IR block, how far its label is; NULL if no address is taken */
  uint32_t *label_numbers; /* by IR block, in a function with several indirect branches */
  symbol_ref first_label;

  ARRAY(struct landing) landings; /* that wait for the current block to end */
  struct number_map type_ids, actions, pad_actions;
  uint32_t next_record, next_recorded_instruction;
};

static inline uint32_t instruction_index(const struct lowering *state, const struct ir_instruction *instruction) {
  return (uint32_t)(instruction - state->body.instructions);
}

static inline const struct ir_type *operand_type(const struct lowering *state, const struct ir_instruction *instruction,
                                                 uint32_t index) {
  return ir_value_type(&state->body, instruction->operands[index]);
}

/* Of an operand that the IR requires to be an integer constant. */
static inline uint64_t immediate_operand(const struct lowering *state, const struct ir_instruction *instruction,
                                         uint32_t index) {
  return ir_constant_word(ir_value_constant(&state->body, instruction->operands[index]), 0);
}

/* diagnostics.c */

_Noreturn void refuse(const struct lowering *state, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((cold));
struct details function_details(const struct lowering *state, enum topic topic);
struct details instruction_details(const struct lowering *state, const struct ir_instruction *instruction,
                                   enum topic topic);

/* Reports the call of a function that has IR_ATTRIBUTE_DONT_CALL. */
void check_dont_call(struct lowering *state, const struct ir_instruction *instruction, const struct ir_global *callee);

/* values.c */

dag_type lower_uncommon_type(struct lowering *state, const struct ir_type *type);

/* Of a scalar or a vector. */
static inline dag_type lower_type(struct lowering *state, const struct ir_type *type) {
  bool is_its_width = (1U << IR_TYPE_INTEGER | 1U << IR_TYPE_POINTER) >> type->kind & (type->bits <= 64);
  return likely(is_its_width) ? (dag_type)type->bits : lower_uncommon_type(state, type);
}

static inline uint32_t leaf_count(const struct ir_type *type) {
  return ir_is_aggregate(type) ? (uint32_t)type->leaves : type->sized;
}

const struct leaf *type_leaves(struct lowering *state, const struct ir_type *type);
node_id make_value(struct lowering *state, ir_value value);

/* Of a scalar or a vector. It may make nodes. */
static inline node_id value_of(struct lowering *state, ir_value value) {
  /* A constant from so far back would be a cache miss in every pass. */
  enum { FARTHEST_CONSTANT = 1 << 15 };
  if (!ir_is_constant(value)) return likely(state->values[value]) ? state->values[value] : make_value(state, value);
  node_id node = state->constants[value - IR_CONSTANT_BIT];
  return likely(node && state->dag->node_count - node < FARTHEST_CONSTANT) ? node : make_value(state, value);
}

static inline node_id operand_of(struct lowering *state, const struct ir_instruction *instruction, uint32_t index) {
  return value_of(state, instruction->operands[index]);
}

/* Returns the address, or refuses `use` if its address space has pointers of another size than the usual one. */
node_id usual_address(struct lowering *state, node_id address, const char *use);

/* Of a value of any type. */
const node_id *leaves_of(struct lowering *state, ir_value value);

/* What `values` holds for these leaves, which must last. */
uint32_t pack_leaves(struct lowering *state, const struct ir_type *type, node_id *leaves);
uint32_t pack_pair(struct lowering *state, const struct ir_type *type, node_id first, node_id second);

/* The address of a value that is kept in memory, or 0. */
node_id kept_address(const struct lowering *state, ir_value value);

/* Gives the instruction a slot to keep its value in, and returns the address. */
node_id keep_in_memory(struct lowering *state, const struct ir_instruction *instruction);

bool has_one_use(struct lowering *state, ir_value value);

/* The global that a constant is the address of, through casts, or NULL. */
const struct ir_global *constant_global(const struct ir_constant *constant);

/* An address by a symbol's name: the module's global if it has one. */
node_id named_address(struct lowering *state, const char *name);

uint32_t lower_extract_value(struct lowering *state, const struct ir_instruction *instruction);
uint32_t lower_insert_value(struct lowering *state, const struct ir_instruction *instruction);

/* operations.c */

uint8_t float_flags(struct lowering *state, const struct ir_instruction *instruction);

/* An arithmetic instruction, a cast or a comparison, on the given operands. */
node_id lower_operation(struct lowering *state, const struct ir_instruction *instruction, enum ir_opcode opcode,
                        node_id a, node_id b);

/* Anything but a phi or a terminator. Returns what `values` holds for it. */
uint32_t lower_instruction(struct lowering *state, const struct ir_instruction *instruction);

/* access.c */

struct access plain_access(const struct ir_type *pointer, unsigned align_log2);
struct access stack_access(const struct lowering *state, unsigned align_log2);
node_id *load_leaves(struct lowering *state, const struct ir_type *type, node_id address, struct access access);
void store_leaves(struct lowering *state, const struct ir_type *type, node_id address, const node_id *leaves,
                  struct access access);
uint32_t lower_load(struct lowering *state, const struct ir_instruction *instruction);
void lower_store(struct lowering *state, const struct ir_instruction *instruction);
uint32_t lower_atomic(struct lowering *state, const struct ir_instruction *instruction);

/* attributes.c */

void lower_attributes(struct lowering *state);
void check_convention(struct lowering *state, uint16_t convention);

/* frame.c */

void finish_frame(struct lowering *state);
node_id lower_alloca(struct lowering *state, const struct ir_instruction *instruction);
node_id temporary_slot(struct lowering *state, const struct ir_type *type);
node_id load_stack_guard(struct lowering *state);
void set_up_protector(struct lowering *state);
void check_protector(struct lowering *state);

/* instrument.c */

void call_profiler(struct lowering *state, struct span name);

/* Whether it is an alloca that the frame has room for from the start, and then its slot. */
bool is_static_alloca(struct lowering *state, const struct ir_instruction *instruction, struct slot *slot);

/* lifetimes.c: gives values to the allocas that can share a slot. */
void share_slots(struct lowering *state);

/* phis.c */

/* Phis with one predecessor need no parameters. */
static inline bool phis_are_params(const struct ir_block *block) { return block->predecessor_count > 1; }

/* For the phis of the block being lowered. */
void add_param_types(struct lowering *state);
void bind_phis_to_params(struct lowering *state);
void bind_phis_to_operands(struct lowering *state);

/* Appends to `arguments` what the phis of `to` get from one of its predecessors. */
void add_arguments(struct lowering *state, const struct ir_block *to, uint32_t predecessor);

/* control.c */

static inline struct exit exit_to(block_id id) { return (struct exit){.to = id}; }

static inline const struct ir_block *successor_block(const struct lowering *state, uint32_t successor) {
  return &state->body.blocks[state->block->successors[successor].block];
}

struct exit prepare_exit(struct lowering *state, uint32_t successor);

/* Prepares one exit for each distinct successor, and gives the index of each successor's. Returns their count. */
uint32_t number_exits(struct lowering *state, struct exit **exits, uint32_t **numbers);

/* The probability may be 0, for unknown. */
void add_exit(struct lowering *state, struct exit exit, uint32_t probability);
void jump_to(struct lowering *state, struct exit exit);
void branch_to(struct lowering *state, node_id condition, struct exit if_true, struct exit if_false,
               uint32_t probability);
uint32_t probability_of(uint64_t weight, uint64_t total);
void start_block(struct lowering *state, block_id id);

/* An invoke's call has been made already. */
void lower_terminator(struct lowering *state, const struct ir_instruction *instruction);

/* Code that runs only if the condition holds. `end_if` gives `value` if it ran, or else `otherwise`; both may be 0. */
block_id begin_if(struct lowering *state, node_id condition, node_id otherwise, uint32_t probability);
node_id end_if(struct lowering *state, block_id join, node_id value);

/* labels.c */

void plan_labels(struct lowering *state);
void lower_indirect_branch(struct lowering *state, const struct ir_instruction *instruction);
void place_label(struct lowering *state);
void finish_labels(struct lowering *state);

/* switch.c */

void lower_switch(struct lowering *state, const struct ir_instruction *instruction);

/* call.c */

void lower_entry(struct lowering *state);
void lower_return(struct lowering *state, const struct ir_instruction *instruction);
void describe_call(struct lowering *state, const struct ir_instruction *instruction, struct abi_signature *signature);
uint32_t pack_results(struct lowering *state, const struct ir_type *type, const struct abi_signature *signature);

/* Makes the call that `call` says more about, and returns its value. */
uint32_t emit_call(struct lowering *state, const struct ir_instruction *instruction, struct abi_call *call);
uint32_t lower_call(struct lowering *state, const struct ir_instruction *instruction);

/* Calls a function that returns nothing, and takes one pointer, one unsigned integer or no argument. */
void call_handler(struct lowering *state, struct span name, struct abi_value argument, struct abi_call call);

/* Calls a function that takes one pointer or none and never returns, and ends the block. */
void call_forever(struct lowering *state, const char *name, node_id argument, bool never_throws);

/* The inline asm that a call runs, or NULL. */
const struct ir_inline_asm *called_asm(const struct lowering *state, const struct ir_instruction *instruction);

/* library.c: a call of a C library function that has a better form, or 0. */
node_id lower_library_call(struct lowering *state, const struct ir_instruction *instruction);

/* exceptions.c */

/* Any other pad is itself the block that its one invoke unwinds to. */
static inline bool is_shared_pad(const struct ir_block *pad) {
  return pad->predecessor_count > 1 || pad->phi_count || pad->address_taken;
}

/* Makes the call, and leaves the block that it returns to current. */
void lower_invoke(struct lowering *state, const struct ir_instruction *instruction);
void lower_landings(struct lowering *state);
uint32_t lower_landing_pad(struct lowering *state, const struct ir_instruction *instruction);
uint32_t exception_type_id(struct lowering *state, const struct ir_constant *type);

/* asm.c: a call or a callbr. */
uint32_t lower_asm(struct lowering *state, const struct ir_instruction *instruction);

/* intrinsics.c */

uint32_t lower_intrinsic(struct lowering *state, const struct ir_instruction *instruction);

/* Whether a call of it makes no code and gives no value. */
bool is_ignored_intrinsic(enum ir_intrinsic intrinsic);

/* arithmetic.c: what an intrinsic without effects computes from `in`, or 0 if it is not such a one. */
uint32_t lower_arithmetic(struct lowering *state, const struct ir_instruction *instruction, enum ir_intrinsic intrinsic,
                          const node_id *in);

/* The same for a constrained or predicated one, by its plain counterpart. */
uint32_t lower_as_plain(struct lowering *state, const struct ir_instruction *instruction, const node_id *in);

/* vectors.c: each returns 0 for an intrinsic that is not of its kind. */

uint32_t lower_vector_intrinsic(struct lowering *state, const struct ir_instruction *instruction, const node_id *in);
node_id lower_predicated(struct lowering *state, const struct ir_instruction *instruction, const node_id *in);

/* The lanes of `mask` below `length`. */
node_id active_lanes(struct lowering *state, node_id mask, node_id length);

/* masked.c: false for an intrinsic that is not a masked access. */
bool lower_masked_access(struct lowering *state, const struct ir_instruction *instruction, const node_id *in,
                         node_id *result);

/* debug.c */

void note_argument_registers(struct lowering *state);
void complete_debug_values(struct lowering *state); /* once all blocks are lowered */
void seek_debug_records(struct lowering *state, uint32_t instruction);

/* Those that are left, up to the instruction. */
void lower_debug_records(struct lowering *state, uint32_t instruction);
