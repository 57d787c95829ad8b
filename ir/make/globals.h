/* The steps that both readers take to complete a module. */
#pragma once

#include "base/array.h"
#include "ir/make/types.h"
#include "ir/module.h"

typedef ARRAY(struct ir_taken_block) taken_block_array;

/* Gives a global in its final place its index, name and address. `name` is as in the input, and may be empty. */
void ir_name_global(struct ir_module *module, struct ir_global *global, struct span name, struct arena *arena);

/* The same in three steps. Any thread may take the first, which returns whether the global can do without the second.
 * That one must be taken in the order of the globals. */
bool ir_start_global(const struct ir_module *module, struct ir_global *global, struct span name, struct arena *arena);
void ir_complete_global(struct ir_module *module, struct ir_global *global, struct arena *arena);
void ir_register_global(struct ir_module *module, uint32_t global, struct span name, struct arena *arena);

/* Whether its initializer may be left as IR_CONSTANT_UNREAD. */
static inline bool ir_may_read_later(const struct ir_global *global) {
  return global->kind == IR_VARIABLE && global->linkage != IR_LINKAGE_COMMON &&
         global->linkage != IR_LINKAGE_APPENDING && !span_starts_with(global->name, SPAN("llvm."));
}

/* Checks a global whose fields are all read, and derives the rest. */
void ir_finish_global(const struct ir_module *module, struct ir_global *global, struct arena *arena);

/* After every global is finished and metadata can be read. */
void ir_finish_module(struct ir_module *module, const taken_block_array *taken_blocks, struct arena *arena);

struct ir_block_address *ir_make_block_address(struct arena *arena, const struct ir_global *function, uint32_t block);
