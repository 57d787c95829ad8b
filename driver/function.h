#pragma once

#include "driver/engine.h"
#include "object/fragment.h"

struct target_family;

/* Functions go through each phase together, which keeps that phase's code and branch history in the processor. */
enum { LARGEST_GROUP = 32 };

struct function_group {
  unsigned count;
  const struct ir_global *functions[LARGEST_GROUP];
  struct fragment *fragments[LARGEST_GROUP];
};

/* Fails unless `name` is empty, or one that --print-after takes for this family. */
void check_print_after(const struct target_family *family, const char *name, struct arena *arena);

/* Compiles each function into its fragment, in the worker's arena. */
void compile_group(struct worker *worker, const struct module_target *module_target, const struct ir_module *module,
                   const struct function_group *group);
