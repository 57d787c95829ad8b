/* A function's body, decoded and checked: operands have the types that their instruction needs, definitions dominate
 * their uses, and phis match their predecessors. That holds for the blocks in `order`. The others cannot be reached
 * and must be ignored, except that one whose address is taken still needs some address. */
#pragma once

#include "ir/module.h"

/* The index of the instruction that defines it (argument i is instruction i), or IR_CONSTANT_BIT and an index into
 * the body's constants. Globals are constants. */
typedef uint32_t ir_value;
#define IR_CONSTANT_BIT 0x80000000U
#define IR_NO_VALUE UINT32_MAX

enum ir_tail_kind { IR_TAIL_NONE, IR_TAIL_MAY, IR_TAIL_MUST, IR_TAIL_NEVER };

struct ir_bundle {
  struct span tag;
  uint32_t first_operand, operand_count;
};

struct ir_call {
  const struct ir_type *type;             /* of the function as it is called; for an intrinsic, go by the operands */
  const struct ir_attributes *attributes; /* the call's own, without the callee's */
  const struct ir_global *callee;         /* if the callee operand is a global's address, else NULL */
  const struct ir_bundle *bundles;
  uint32_t argument_count, bundle_count;
  uint16_t convention; /* enum ir_convention */
  enum ir_intrinsic intrinsic : 16;
  enum ir_tail_kind tail : 8;
};

enum { IR_SCOPE_SINGLE_THREAD, IR_SCOPE_SYSTEM };

struct ir_instruction {
  enum ir_opcode opcode : 8;
  enum ir_predicate predicate : 8;
  uint8_t alignment_log2; /* of alloca, memory accesses, and masked or predicated ones that are calls */
  uint32_t flags;         /* enum ir_flag */
  uint32_t operand_count;
  uint32_t location; /* an index into the body's locations; 0 for none */
  const struct ir_type *type;
  ir_value *operands; /* ir/opcode.h lists them */
  union {
    const struct ir_type *source_type; /* what getelementptr indexes, or alloca allocates */
    struct ir_call *call;              /* call, invoke, callbr */
    uint32_t index_count;              /* extractvalue, insertvalue */
    struct {                           /* load, store, atomicrmw, cmpxchg, fence */
      enum ir_ordering ordering : 8, failure_ordering : 8;
      enum ir_rmw_operation operation : 8;
      uint8_t scope;        /* an index into the body's sync_scopes */
      ir_metadata type_tag; /* with IR_HAS_TYPE_TAG */
    } atomic;
  };
};

struct ir_edge {
  uint32_t block; /* at the other end */
  uint32_t index; /* of this edge among that block's predecessors, or successors */
};

/* Two edges may join the same two blocks; a phi then has the same operand for both. */
struct ir_block {
  uint32_t first, end; /* its instructions: phis first, the terminator last */
  uint32_t phi_count;
  uint32_t successor_count, predecessor_count;
  uint32_t position;                        /* in `order`, or IR_NO_INDEX if it cannot be reached */
  uint32_t dominator;                       /* the immediate one; IR_NO_INDEX for the entry */
  uint32_t dominator_entry, dominator_exit; /* the interval of its subtree in a preorder of the dominator tree */
  bool address_taken;
  struct ir_edge *successors;
  struct ir_edge *predecessors; /* only the reachable ones, ordered by their position */
};

struct ir_location {
  uint32_t line, column;
  ir_metadata scope, inlined_at;
};

enum ir_debug_record_kind {
  IR_DEBUG_VALUE,   /* from here on the variable has this value */
  IR_DEBUG_DECLARE, /* the variable lives at this address */
  IR_DEBUG_LABEL,
};

enum { IR_MAX_DEBUG_ARGUMENTS = 8 };

struct ir_debug_record {
  enum ir_debug_record_kind kind : 8;
  /* A value that is computed from several (a DIArgList) has a record for each, in a row and otherwise alike. */
  uint8_t argument, later_arguments;
  uint32_t instruction; /* it comes just before this one */
  ir_value value;       /* IR_NO_VALUE if it is lost; need not dominate the record */
  uint32_t location;
  ir_metadata variable, expression; /* or a label, and 0 */
};

struct ir_body {
  const struct ir_module *module;
  const struct ir_global *function;

  struct ir_instruction *instructions; /* the arguments, then each block's */
  uint32_t argument_count, instruction_count, instruction_capacity;
  const struct ir_constant **constants; /* one may be here several times */
  uint32_t constant_count;
  struct ir_block *blocks; /* in the order of the input; block 0 is the entry and has no predecessors */
  uint32_t block_count, edge_count;
  uint32_t *order; /* the reachable blocks in reverse postorder */
  uint32_t reachable_count;
  bool is_irreducible; /* some cycle can be entered at two places */
  bool moves_stack;    /* by an alloca that is not static, or by llvm.stackrestore */

  struct span *argument_names;    /* of a kernel, else NULL; empty for one that has only a number */
  const struct span *sync_scopes; /* "singlethread", "", then a target's */
  struct ir_metadata_table metadata;
  struct ir_attachments attachments;             /* the function's own, such as !dbg and !kernel_arg_type */
  struct ir_attachments instruction_attachments; /* sorted by instruction */

  /* Empty without debug information, which changes nothing above but the numbers of constants. */
  struct ir_location *locations;
  uint32_t location_count;
  struct ir_debug_record *debug_records; /* sorted by instruction */
  uint32_t debug_record_count;
};

/* Gives back its instructions and blocks, unless debug records will need them. */
static inline void ir_end_instructions(struct ir_body *body, struct arena *arena) {
  if (body->debug_record_count) return;
  arena_retire(arena, body->instructions, body->instruction_capacity * sizeof *body->instructions);
  arena_retire(arena, body->blocks, body->block_count * sizeof *body->blocks);
  body->instructions = NULL;
  body->blocks = NULL;
}

static inline bool ir_is_constant(ir_value value) { return value >= IR_CONSTANT_BIT; }

/* NULL if the value is not a constant. */
static inline const struct ir_constant *ir_value_constant(const struct ir_body *body, ir_value value) {
  return ir_is_constant(value) ? body->constants[value - IR_CONSTANT_BIT] : NULL;
}

static inline const struct ir_type *ir_value_type(const struct ir_body *body, ir_value value) {
  return ir_is_constant(value) ? body->constants[value - IR_CONSTANT_BIT]->type : body->instructions[value].type;
}

/* Of an alloca: whether it runs once, with a size that is known. */
static inline bool ir_is_static_alloca(const struct ir_body *body, const struct ir_instruction *alloca) {
  const struct ir_constant *count = ir_value_constant(body, alloca->operands[0]);
  return alloca < body->instructions + body->blocks[0].end && count && count->kind == IR_CONSTANT_INTEGER;
}

static inline bool ir_is_terminator(enum ir_opcode opcode) { return opcode >= IR_RET && opcode <= IR_CALLBR; }
static inline bool ir_is_call(enum ir_opcode opcode) { return opcode >= IR_INVOKE && opcode <= IR_CALL; }
static inline bool ir_is_binary(enum ir_opcode opcode) { return opcode >= IR_ADD && opcode <= IR_FREM; }
static inline bool ir_is_cast(enum ir_opcode opcode) { return opcode >= IR_TRUNC && opcode <= IR_ADDRSPACECAST; }

static inline const struct ir_instruction *ir_terminator(const struct ir_body *body, const struct ir_block *block) {
  return &body->instructions[block->end - 1];
}

/* The `index_count` indices of an extractvalue or insertvalue. */
static inline const uint32_t *ir_indices(const struct ir_instruction *instruction) {
  return instruction->operands + instruction->operand_count;
}

static inline ir_value ir_callee(const struct ir_instruction *call) {
  return call->operands[call->call->argument_count];
}

/* Whether the call, or the function that it names, has a function attribute. */
static inline bool ir_call_has(const struct ir_call *call, enum ir_attribute attribute) {
  return ir_has(call->attributes->function, attribute) ||
         (call->callee && ir_has(call->callee->attributes->function, attribute));
}

/* A function's attributes say nothing about a call of another type. */
static inline const struct ir_attributes *ir_callee_attributes(const struct ir_call *call) {
  return call->callee && call->callee->type == call->type ? call->callee->attributes : &ir_no_attributes;
}

/* The call's attributes for an argument, joined with those of the function that it names. */
struct ir_attribute_set ir_call_argument_attributes(const struct ir_call *call, uint32_t index);

/* For reachable blocks. A block dominates itself. */
static inline bool ir_dominates(const struct ir_block *above, const struct ir_block *below) {
  return above->dominator_entry <= below->dominator_entry && below->dominator_entry < above->dominator_exit;
}

/* A handle in the body's table, or 0. The readers keep !prof, !range, !fpmath, !alias.scope, !noalias,
 * !noalias.addrspace, !srcloc, and a target's own, which have dotted names. */
ir_metadata ir_instruction_attachment(const struct ir_body *body, uint32_t instruction, struct span name);

/* The branch weights of a block's terminator, one for each successor, or NULL. */
const uint32_t *ir_branch_weights(const struct ir_body *body, const struct ir_block *block, struct arena *arena);
