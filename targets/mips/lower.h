/* MIPS's part in the graph: its operations, and the hooks of lowering, combining and selection. */
#pragma once

#include "dag/call.h"
#include "targets/mips/subtarget.h"

enum mips_op {
  OP_BEFORE_MIPS = OP_FIRST_TARGET - 1,
#define OP(NAME, name, inputs, properties) OP_##NAME,
#include "targets/mips/ops.def"
#undef OP
};

/* What an OP_MIPS_SYMBOL is of its symbol. */
enum mips_symbol_part {
  PART_PAGE, /* the address less what an instruction's offset adds */
  PART_TLS_GENERAL,
  PART_TLS_MODULE, /* these two are arguments of __tls_get_addr */
  PART_MODULE_OFFSET,
  PART_LOADED_THREAD_OFFSET,
  PART_THREAD_OFFSET
};

/* An interrupt handler's source. Up to INTERRUPT_LAST_LINE, it is the number of lines that the handler masks. */
enum { INTERRUPT_NONE, INTERRUPT_LAST_LINE = 8, INTERRUPT_EXTERNAL };

/* dag->function->target_state */
struct mips_function {
  node_id entry;
  uint32_t own_address, return_address; /* outputs of the entry; the second is one more, or 0 */
  node_id result_pointer;               /* sret, or the hidden one for results in memory */
  uint32_t incoming, outgoing;          /* one more than the slot of each argument area, or 0 */
  int64_t first_variadic;               /* its offset from `incoming` */
  uint64_t incoming_bytes;
  bool is_variadic;
  bool overwrites_arguments; /* or may, by handing out their address */
  bool saves_all;            /* every callee-saved register, for an unwinder to find */
  bool returns_to_handler;
  bool adds_products; /* in HI and LO */
  uint8_t interrupt;
};

static inline struct mips_function *mips_state_of(const struct function *function) { return function->target_state; }
static inline struct mips_function *mips_function_of(const struct dag *dag) { return mips_state_of(dag->function); }

/* Fills base.dag and base.select. */
void mips_init_lowering(struct mips_target *target);

void mips_lower_entry(struct dag *dag, struct abi_signature *signature);
void mips_lower_return(struct dag *dag, const struct abi_signature *signature);
void mips_lower_call(struct dag *dag, struct abi_call *call);
void mips_lower_va_start(struct dag *dag, node_id list);
node_id mips_lower_va_arg(struct dag *dag, node_id list, dag_type type, unsigned align_log2);
node_id mips_lower_return_address(struct dag *dag);

bool mips_lower_state(struct dag *dag, struct intrinsic_call *call); /* false for another intrinsic */
node_id mips_rounding_mode(struct dag *dag, dag_type type);

bool mips_asm_constraint(struct dag *dag, struct span code, dag_type type, node_id value, struct asm_constraint *out);
bool mips_asm_clobber(struct dag *dag, struct span name, struct register_set *clobbers);

node_id mips_fold(struct dag *dag, const struct node *node);
node_id mips_combine(struct dag *dag, const struct node *node);
void mips_keep_sums(struct dag *dag);
