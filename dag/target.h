/* What the graph and lowering need from a target. */
#pragma once

#include "dag/dag.h"

struct ir_instruction;
struct known;
struct legality;

/* An argument or a result as the IR has it. An aggregate is flattened into its scalars and vectors, one each. */
struct abi_value {
  node_id value; /* given for what goes out, filled in by the target for what comes in */
  dag_type type;
  uint8_t extension;  /* enum extension: the signext or zeroext attribute */
  uint8_t align_log2; /* of the type; for a byval or byref, of what it points to */
  bool is_first;      /* of the IR value that it is part of */
  bool is_pointer, is_inreg, is_sret, is_byval, is_byref;
  bool is_variadic;       /* passed for the `...` */
  uint32_t index;         /* of the IR value */
  uint64_t offset;        /* in its aggregate */
  uint64_t pointee_bytes; /* byval, byref */
};

struct abi_signature {
  struct abi_value *arguments, *results;
  uint32_t argument_count, result_count;
  uint64_t result_bytes; /* of the results in memory, should they not fit in registers */
  uint32_t convention;   /* LLVM's number for it */
  bool is_variadic;
};

struct abi_call {
  struct abi_signature signature;
  node_id callee;
  bool may_be_tail, must_be_tail; /* both imply that the caller returns its results at once, or returns none */
  bool never_returns, never_throws;

  /* For an invoke: two new blocks. The call ends the current one, and leaves `normal` current. The caller later
   * starts `unwind` and takes the last two outputs of `node`. */
  block_id normal, unwind;
  uint32_t action;

  node_id node; /* filled in; an OP_TAIL_CALL has ended the block, and gives no results */
};

/* A constraint of an inline asm, without its prefixes, as the target understands it. */
struct asm_constraint {
  struct site_binding binding; /* `type` is that of each register, or of the immediate or the address */
  uint32_t count;              /* registers for the value, lowest part first; fixed ones step by `stride` */
  int32_t stride;
};

/* A call of one of the target's intrinsics. */
struct intrinsic_call {
  struct span name;
  const struct ir_instruction *instruction;
  struct abi_signature signature; /* a metadata argument has no value */
  const node_id *addresses;       /* for classify_access */
};

/* An atomicrmw, or with `expected` a cmpxchg. */
struct atomic_update {
  uint8_t operation; /* enum atomic_operation */
  node_id address, expected, value;
  struct access access;
};

/* Returns what memory held before. */
node_id dag_update_atomically(struct dag *dag, const struct atomic_update *update);

enum { MEMORY_CONSTANT = 1 << 0, FIRST_TARGET_MEMORY = 1 << 1 };

/* The hooks build on any types, through the constructor, in the current block. */
struct dag_target {
  const struct op_info *ops; /* the generic ones, then its own */
  const struct legality *legality;
  bool is_big_endian;
  dag_type pointer_type; /* of code, and of address space 0 */
  dag_type stack_pointer_type;
  uint8_t stack_space;

  /* Optional, by address space: a bit for each memory that it reaches, or 0 for all. Only MEMORY_CONSTANT is generic.
   */
  const uint8_t *space_memories;

  /* The widest integer that lowering copies memory with, and the longest copies and fills it does inline. */
  dag_type word_type;
  bool has_unaligned_words; /* cheaply enough to copy with */
  uint32_t max_inline_accesses;
  bool has_jump_tables, has_runtime_library;
  bool has_lanes;                /* many threads share one instruction stream */
  bool has_cheap_branches;       /* two branches beat combining two truth values */
  bool selects_constants_slowly; /* arithmetic on a truth value beats a select of constants */
  uint8_t max_multiply_steps;    /* shifts and additions that beat a multiplication by a constant */

  /* The target's own folds, tried by the generic ones: as a node is made, and in the combiner's backward sweep. */
  node_id (*fold)(struct dag *dag, const struct node *node);
  node_id (*combine)(struct dag *dag, const struct node *node);

  /* Optional: the known bits of its own operations and intrinsics. */
  struct known (*known)(struct dag *dag, const struct node *node);

  /* Optional: which input of an effect intrinsic is worth stepping in a loop as an address is, or -1. */
  int (*address_input)(const struct node *node);

  /* Makes the OP_ENTRY, first of all nodes, and fills in the arguments. */
  void (*lower_entry)(struct dag *dag, struct abi_signature *signature);
  void (*lower_return)(struct dag *dag, const struct abi_signature *signature);
  void (*lower_call)(struct dag *dag, struct abi_call *call);

  /* These take the address of the va_list. */
  void (*lower_va_start)(struct dag *dag, node_id list);
  node_id (*lower_va_arg)(struct dag *dag, node_id list, dag_type type, unsigned align_log2);

  /* The address of a global, thread-local ones included. */
  node_id (*lower_global)(struct dag *dag, uint32_t global, dag_type type);
  node_id (*lower_return_address)(struct dag *dag);
  node_id (*lower_thread_pointer)(struct dag *dag);

  /* Optional; without it a cast only resizes. */
  node_id (*lower_space_cast)(struct dag *dag, node_id pointer, uint32_t from, uint32_t to, dag_type type);

  /* A bit for each address space whose loads and stores are made by the next two hooks. */
  uint16_t own_spaces;
  node_id (*lower_load)(struct dag *dag, dag_type type, node_id address, struct access access);
  void (*lower_store)(struct dag *dag, node_id address, node_id value, struct access access);

  /* Optional; it stands in for dag_update_atomically, and may read the metadata of the body's `instruction`. */
  node_id (*lower_atomic)(struct dag *dag, const struct atomic_update *update, uint32_t instruction);

  /* Fills in the results. Returns false for a name that it does not know. It is also offered the generic intrinsics
   * that lowering has no meaning for, such as read_register and clear_cache. */
  bool (*lower_intrinsic)(struct dag *dag, struct intrinsic_call *call);

  /* One alternative of a constraint: "r", "{$2}", "ZC". `value` is 0 for an output. False if it does not apply. */
  bool (*asm_constraint)(struct dag *dag, struct span code, dag_type type, node_id value, struct asm_constraint *out);

  /* Adds the register in "~{name}". False for an unknown name. */
  bool (*asm_clobber)(struct dag *dag, struct span name, struct register_set *clobbers);
};
