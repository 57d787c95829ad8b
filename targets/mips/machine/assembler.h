/* Our own assembler, for inline and module-level assembly. */
#pragma once

#include "machine/unwind/unwind.h"
#include "targets/mips/machine/writer.h"

extern const struct unwind_convention mips_unwind_convention;

/* One assembler takes all the inline asm of a function, which may share labels. It appends to the writer's piece. */
struct mips_assembler *mips_new_assembler(const struct mips_subtarget *cpu, struct mips_writer *writer);
void mips_share_unwind(struct mips_assembler *assembler, struct unwind *unwind); /* for the .cfi directives */
void mips_assemble_inline(struct mips_assembler *assembler, const struct machine_code *code,
                          const struct instruction *instruction);
void mips_finish_assembler(struct mips_assembler *assembler);

/* At least the bytes of all the function's inline asm, from the length of its text alone; UINT32_MAX if that cannot
 * tell. */
uint64_t mips_bound_inline(const struct machine_code *code);

/* An assembler whose output is thrown away. Given the same asm in the same order, it tells for each at least the bytes
 * that mips_assemble_inline will append. */
struct mips_assembler *mips_new_measurer(const struct machine_code *code);
uint64_t mips_measure_inline(struct mips_assembler *measurer, const struct machine_code *code,
                             const struct instruction *instruction);

void mips_assemble_module(const struct target *target, const struct options *options, struct span text,
                          struct fragment *fragment);

/* The macros and constants of module-level assembly, for the functions. */
const struct assembler *mips_survey_assembly(struct survey *survey);
