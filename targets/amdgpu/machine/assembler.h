/* Inline and module-level assembly. */
#pragma once

#include "machine/assembler/assembler.h"
#include "targets/amdgpu/machine/item.h"
#include "targets/amdgpu/object/kernel.h"

struct pending_branch {
  struct piece *piece;
  uint64_t offset;
  struct asm_value target;
};

struct amdgpu_assembler {
  struct assembler base;
  const struct amdgpu_chip *chip;
  ARRAY(struct pending_branch) branches;
  const struct amdgpu_subtarget *gpu; /* only for module-level assembly, which alone may describe kernels */
  struct amdgpu_usage named;          /* the registers of its instructions so far */

  /* Optional: told of each instruction that goes into the first piece. */
  void (*observe)(void *context, const struct item *item);
  void *context;
};

/* Whether the text of an inline asm is more than comments. */
bool amdgpu_has_statements(struct span text);

void amdgpu_start_assembler(struct amdgpu_assembler *assembler, const struct amdgpu_chip *chip,
                            struct fragment *fragment, struct piece *piece, bool has_text);
void amdgpu_assemble_inline(struct amdgpu_assembler *assembler, const struct machine_code *code,
                            const struct instruction *instruction);
void amdgpu_finish_assembler(struct amdgpu_assembler *assembler);

/* The text of an allocated M_ASM. */
struct span amdgpu_inline_text(const struct machine_code *code, const struct instruction *instruction);

void amdgpu_assemble_module(const struct target *target, const struct options *options, struct span text,
                            struct fragment *fragment);

/* The module's assembly, with its macros and constants; NULL if it has none. */
const struct assembler *amdgpu_survey_assembly(struct survey *survey);

/* Points the branch at `offset` to `target`, in the same piece. False if that is out of reach. */
bool amdgpu_patch_branch(struct piece *piece, uint64_t offset, uint64_t target);

/* parse.c: the rest of a statement. A branch to a symbol leaves that in `target`. */
struct item amdgpu_parse_instruction(struct amdgpu_assembler *assembler, struct span mnemonic,
                                     struct asm_value *target);
