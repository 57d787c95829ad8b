/* Instruction selection. It walks each block backward and selects a node only if it has an effect or something
 * selected has asked for its register, so a node that rules fold into all its users costs nothing.
 *
 * Leaves are selected apart, once for each place that needs them in a register: before the first use in a block, or
 * in front of the loop. */
#pragma once

#include "machine/target.h"

struct selection {
  struct dag *dag;
  struct machine_code *code;
  const struct select_target *target;
  node_id root;            /* being selected */
  block_id block;          /* where it is placed */
  void *state;             /* the target's */
  const struct rule *rule; /* that selected the root, if one did */
  struct selector *selector;
};

struct select_target {
  /* Optional: runs first, for analyses such as divergence. */
  void (*begin)(struct selection *s);

  /* Emits the instructions for s->root. False if no rule matches. It is not asked about parameters, results, undef,
   * jumps, asm, the entry, or the nodes that only pass their input on (freeze, barrier, assume). */
  bool (*select)(struct selection *s, const struct node *node);

  /* The register class of a node; with `id` 0, that of a temporary. */
  unsigned (*class_of)(struct selection *s, dag_type type, node_id id);
};

struct machine_code *select_function(struct dag *dag, const struct select_target *target,
                                     const struct machine_target *machine);

/* A node's value in a register, as a use. Rules may make new leaves for it, but no other nodes. */
struct operand select_use(struct selection *s, node_id id);

/* The same for a use that needs the value in a register of its own: a cheap leaf is made right there. */
struct operand select_fixed_use(struct selection *s, node_id id, register_id reg);

/* A use of the function's one anchor: a leaf, such as a global pointer, that is computed once, above all its uses. */
struct operand select_anchor(struct selection *s, node_id leaf);

/* An output of a site, as a use, whether or not the graph has an OP_RESULT for it. */
struct operand select_site_output(struct selection *s, uint32_t site, uint32_t output);

/* Whether anything reads the root's register. Only an effect is selected without that. */
bool select_is_wanted(const struct selection *s);

/* The root's register, as a definition. */
struct operand select_result(struct selection *s);

/* A new register, to be defined once and then used within the root's instructions. */
struct operand select_temporary(struct selection *s, dag_type type);
struct operand select_temporary_in(struct selection *s, unsigned register_class);

struct operand select_symbol(struct selection *s, symbol_ref symbol, int32_t offset, unsigned modifier);

/* The root needs no instruction: its value is `same`, a use of its class. */
void select_same(struct selection *s, struct operand same);

/* Appends to the root's instructions. The result is valid until the next. */
struct instruction *select_emit(struct selection *s, unsigned opcode, unsigned def_count,
                                const struct operand *operands, unsigned count);

/* Says what an instruction touches. select_emit does so for a root that is a generic access, or a leaf. */
void select_footprint(struct selection *s, struct instruction *instruction, struct footprint footprint);

/* Emits the root, a site: its outputs, `lead`, its inputs from `first_input` on in their registers, and the site. */
void select_site(struct selection *s, unsigned opcode, const struct operand *lead, unsigned lead_count,
                 unsigned first_input);

/* Gives the block the table of the root, an OP_TABLE_JUMP, and returns its label. */
symbol_ref select_jump_table(struct selection *s);

/* What a rule's `...call()` splices in. */
struct address_operands {
  struct operand base, offset;
};
