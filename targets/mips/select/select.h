/* What the files of MIPS selection share. A 64-bit register holds an i32 sign-extended, and any register holds an i1
 * as 0 or 1. */
#pragma once

#include "targets/mips/lower.h"
#include "targets/mips/machine/instructions.h"

bool mips_select(struct selection *s, const struct node *node);
unsigned mips_class_of(struct selection *s, dag_type type, node_id id);

#define ZERO register_operand(MIPS_ZERO)
#define FCC0 register_operand(MIPS_FCC(0))

static inline const struct mips_subtarget *cpu_of(const struct selection *s) {
  return mips_subtarget_of(s->dag->function);
}
static inline dag_type pointer_type(const struct selection *s) { return s->dag->target->pointer_type; }
static inline unsigned add_for(dag_type type) { return type == TYPE_I64 ? MIPS_DADDU : MIPS_ADDU; }
static inline unsigned add_immediate_for(dag_type type) { return type == TYPE_I64 ? MIPS_DADDIU : MIPS_ADDIU; }
static inline unsigned load_for(dag_type type) { return type == TYPE_I64 ? MIPS_LD : MIPS_LW; }

/* The same operation on doubles follows that on singles. */
static inline unsigned float_form(unsigned on_singles, dag_type type) { return on_singles + (type == TYPE_F64); }

/* Emits an instruction whose first operand is its definition, and returns that. */
static inline struct operand emit_defining(struct selection *s, unsigned opcode, const struct operand *operands,
                                           unsigned count) {
  select_emit(s, opcode, 1, operands, count);
  return operands[0];
}

/* At most one argument may emit instructions or ask for a register, as C does not say which comes first. */
#define emit_value(s, opcode, ...) emit_defining(s, opcode, OPERAND_LIST(__VA_ARGS__))
#define emit_effect(s, opcode, ...) select_emit(s, opcode, 0, OPERAND_LIST(__VA_ARGS__))

/* constants.c */
bool mips_select_integer(struct selection *s, int64_t value);
bool mips_select_float_constant(struct selection *s, uint64_t bits);

/* The base and offset of read-only bytes, which it adds to the fragment. */
struct address_operands constant_pool_address(struct selection *s, const uint8_t *bytes, unsigned size);

/* symbols.c */
struct operand global_pointer(struct selection *s);
bool mips_select_symbol_address(struct selection *s, symbol_ref symbol, int32_t offset);
bool mips_select_symbol_part(struct selection *s, symbol_ref symbol, int32_t offset, enum mips_symbol_part part);
struct address_operands symbol_base_and_offset(struct selection *s, symbol_ref symbol, int32_t offset);
bool mips_select_call(struct selection *s, const struct node *node);
bool mips_select_table_jump(struct selection *s, node_id index);

/* memory.c. With `is_plain`, the offset is a number. */
struct address_operands base_and_offset(struct selection *s, node_id address, bool is_plain);
bool mips_select_load(struct selection *s, const struct node *node);
bool mips_select_store(struct selection *s, const struct node *node);
bool mips_select_atomic(struct selection *s, const struct node *node);
bool mips_select_alloca(struct selection *s, node_id bytes, unsigned align_log2);

/* A register that holds the low 32 bits of an integer, with anything above them. */
struct operand low_word(struct selection *s, node_id id);

/* conditions.c */
bool mips_select_branch(struct selection *s, node_id condition);
bool mips_select_truth(struct selection *s, const struct node *compare);
bool mips_select_choice(struct selection *s, node_id condition, node_id if_true, node_id if_false);
