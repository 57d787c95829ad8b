/* What a MIPS object states once: its format, its flags and its ABI. */
#pragma once

#include "targets/mips/subtarget.h"

/* Relocations that <elf.h> may lack. */
enum { MIPS_PC21 = 60, MIPS_PC26 = 61, MIPS_PCHI16 = 64, MIPS_PCLO16 = 65, MIPS_PC32 = 248 };

/* The one that stands for the whole module. */
struct mips_subtarget mips_module_subtarget(const struct options *options, struct failure *failure);

void mips_object_format(const struct options *options, struct arena *arena, struct object_format *format);
void mips_finish_object(const struct options *options, const struct span *summaries, size_t count,
                        struct fragment *fragment);

/* The MIPS_AFL_ASE bits. A fragment's summary holds any more of them, as little-endian words. */
uint32_t mips_extension_flags(const struct mips_subtarget *cpu);

extern const char *const mips_fp_mode_names[MIPS_FP64 + 1];
