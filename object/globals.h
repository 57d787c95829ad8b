/* A module's globals as symbols and sections, and the contents of all but its functions. */
#pragma once

#include "ir/module.h"
#include "object/fragment.h"
#include "object/options.h"

/* One for each global. */
const struct module_symbol *module_symbols(struct arena *arena, const struct ir_module *module,
                                           const struct object_format *format);

/* Whether every module that is compiled alike puts the variable among the small data. */
bool is_small_data(const struct small_data *small, const struct ir_global *global);

/* The section of a function, given SECTION_TEXT, or of a variable whose contents call for `kind`. */
struct section section_of_global(const struct fragment *fragment, const struct options *options,
                                 const struct ir_global *global, enum section_kind kind);

/* Emits any global but a function's body: a variable, an alias, an ifunc, a list of constructors, or what assembly
 * text must say of a declaration. */
void emit_global(struct fragment *fragment, const struct options *options, const struct ir_module *module,
                 const struct ir_global *global);

/* The name that an !associated node gives; empty if this object does not define it. */
struct span associated_symbol(const struct fragment *fragment, const struct ir_metadata_table *table,
                              ir_metadata handle);

/* Emits the module's producers, its command lines, and what it asks of the linker. */
void emit_module_strings(struct fragment *fragment, const struct ir_module *module);
