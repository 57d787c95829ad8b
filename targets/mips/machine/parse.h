/* What the parts of the MIPS assembler share. */
#pragma once

#include "machine/assembler/assembler.h"
#include "targets/mips/machine/assembler.h"

/* What `.set` changes. */
struct asm_mode {
  struct mips_subtarget cpu;
  bool keeps_order;      /* the source fills delay slots itself */
  register_id temporary; /* the register that macros may use, or none */
};

struct pending_branch {
  struct piece *piece;
  uint64_t offset;
  unsigned opcode;
  struct asm_value target;
};

/* From .reloc. */
struct pending_relocation {
  struct asm_value place, value;
  struct span name, statement;
  uint32_t type;
};

struct mips_assembler {
  struct assembler base;
  const struct mips_subtarget *cpu;
  struct asm_mode mode;
  ARRAY(struct asm_mode) mode_stack;
  ARRAY(struct pending_branch) branches;
  ARRAY(struct pending_relocation) relocations;
  bool packs_data;
  struct span gp_home; /* where .cprestore or .cpsetup saved $gp: an offset from $sp, or a register */
};

enum { MAX_ARGUMENTS = 6 };

/* A register or a value. In `4($2)` and `$w1[3]` each half is an argument. */
struct argument {
  struct span text;
  struct asm_value value;
  register_id reg;
  uint8_t modifier;
  char enclosure; /* an opening bracket, or 0 */
};

struct statement {
  struct span mnemonic;
  struct argument arguments[MAX_ARGUMENTS];
  unsigned count;
};

static inline bool is_constant(const struct argument *argument) { return !argument->reg && !argument->value.symbol; }

/* directives.c */

bool mips_run_directive(struct assembler *base, struct span name);
void mips_place_relocation(struct assembler *base, const struct pending_relocation *pending);

/* parse.c */

register_id mips_take_register(struct mips_assembler *assembler); /* NO_REGISTER if none is next */
void mips_parse_instruction(struct assembler *base, struct span mnemonic);
void mips_parse_arguments(struct mips_assembler *assembler, struct statement *statement);

/* Writes the statement if it is an instruction as it stands. */
bool mips_write_statement(struct mips_assembler *assembler, const struct statement *statement);

/* The first row with this mnemonic, or NULL. */
const struct mips_row *mips_find_mnemonic(struct span mnemonic);

/* asm_macros.c */

/* False if it is no macro. */
bool mips_expand_statement(struct mips_assembler *assembler, const struct statement *statement);

/* Assembles statements in which %0 to %5 stand for arguments, %m for the mnemonic and %l for whether the target is
 * little-endian, and $1 for the temporary. With 64-bit pointers %d and %w are "d"; otherwise they are nothing and "w".
 */
void mips_run_template(struct mips_assembler *assembler, const char *template, const struct statement *statement);
