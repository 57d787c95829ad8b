/* The half of the clang plugin that needs nothing of LLVM's: which settings to pass on, threads, and profiles. */
#pragma once

#include "dagmill.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each list ends with NULL. */
struct clang_module {
  const char *name;
  const void *bitcode;
  size_t bitcode_size;
  const char *const *settings;     /* of the target machine, as llc spells them */
  const char *const *command_line; /* of clang -cc1 */
  const char *const *user_flags;   /* from $DAGMILL_FLAGS */

  void (*diagnostic)(void *context, const struct dagmill_diagnostic *diagnostic);
  void (*write)(void *context, const void *output, size_t size); /* only after success */
  void *context;
};

/* Writes the output, or reports one error. Returns whether that error is a refusal, after which LLVM may do better: a
 * setting that the library lacks, or IR or assembly that it rejects. */
bool compile_for_clang(const struct clang_module *module);

#ifdef __cplusplus
}
#endif
