#pragma once

#include "driver/engine.h"
#include "io/fragment.h"

/* Compiles a function into the fragment, in the worker's arena. */
void compile_function(struct worker *worker, const struct module_target *module_target, const struct ir_module *module,
                      const struct ir_global *function, struct fragment *fragment);
