/* From a job's flags and its module to the options of code generation. */
#pragma once

#include "driver/settings.h"
#include "ir/module.h"

/* `flags` ends with NULL, or is NULL. The settings point into the flags. */
void parse_flags(struct settings *settings, const char *const *flags, struct arena *arena);

/* These fill in what the flags leave open: the first once the module is open, the second once it is frozen. */
void resolve_triple(struct options *options, const struct ir_module *module, struct arena *arena);
void resolve_options(struct options *options, const struct ir_module *module, struct arena *arena);

/* The attributes of the first defined function, which stand for the module's. */
const struct ir_attribute_set *module_attributes(const struct ir_module *module);
