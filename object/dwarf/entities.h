/* The entries that need no code: types, namespaces, global variables, imports, and subprograms that are only declared
 * or inlined. Each stands at the top of the unit, inside declarations of the namespaces and classes around it, so no
 * task needs to know what else is in those. */
#pragma once

#include "object/dwarf/writer.h"

/* The symbol of a node's entry, or 0 if it has none. */
symbol_ref refer_to(struct dwarf_writer *writer, ir_metadata handle);

/* Describes the nodes of a body that refer_to was given, and closes what is open. */
void finish_entities(struct dwarf_writer *writer);

/* Opens the namespaces and classes of a scope, and closes any others. */
void enter_context(struct dwarf_writer *writer, ir_metadata scope);

/* Starts a subprogram's entry with its name, type and flags, or else with a reference to its declaration. */
void start_subprogram(struct dwarf_writer *writer, struct entry *entry, const struct ir_di *subprogram);

/* The variable's entry in the subprogram's abstract one, or 0. The caller must refer to the subprogram too. */
symbol_ref abstract_variable(struct dwarf_writer *writer, ir_metadata subprogram, ir_metadata variable);
void start_local(struct dwarf_writer *writer, struct entry *entry, const struct ir_di *variable);

/* Whether a global has an address that debug information can give. */
bool has_address(const struct dwarf_writer *writer, uint32_t index);

bool has_statics(const struct dwarf_writer *writer, ir_metadata subprogram);
void write_statics(struct dwarf_writer *writer, ir_metadata subprogram);
void write_import(struct dwarf_writer *writer, const struct ir_di *import);
void write_template_parameters(struct dwarf_writer *writer, ir_metadata list, unsigned depth);

/* types.c */

void write_type(struct dwarf_writer *writer, ir_metadata handle, const struct ir_di *type);
void write_declaration(struct dwarf_writer *writer, const struct ir_di *subprogram);

/* `variables` are the entries of its count, lower bound and upper bound, where those are variables; or NULL. */
void write_subrange(struct dwarf_writer *writer, const struct ir_di *subrange, const symbol_ref *variables);
uint32_t derived_tag(const struct ir_di *type);
uint32_t composite_tag(const struct ir_di *type);

/* A tuple of its result and its parameters. */
struct ir_node types_of(struct dwarf_writer *writer, const struct ir_di *subprogram);
bool is_variadic(struct dwarf_writer *writer, const struct ir_di *subprogram);

/* Whether a class's entry holds that of this node, if its elements list it. */
static inline bool can_be_member(const struct ir_di *node) {
  if (node->kind == IR_DI_SUBPROGRAM) return !(node->subprogram_flags & IR_DI_IS_DEFINITION);
  return node->kind == IR_DI_DERIVED_TYPE && node->flags & IR_DI_STATIC_MEMBER;
}

/* Makes the next entry the one that references to a member lead to, if `owner` is its own class. */
void define_member(struct dwarf_writer *writer, ir_metadata owner, ir_metadata member);
