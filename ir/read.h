/* From bytes to a frozen module and checked bodies. Every function here fails through its arena's `failure`; an error
 * in text sets the line and column.
 *
 *   struct ir_module *module = ir_open(arena, bytes);
 *   ... choose the target from module->triple ...
 *   ir_freeze(module, ir_layout_complete(module->data_layout, the target's, arena), arena, executor);
 *   ... then on any thread: ir_decode(module, function, worker_arena) ... */
#pragma once

#include "base/buffer.h"
#include "base/parallel_for.h"
#include "ir/function.h"

/* Tells bitcode from text by content, and says what any other file is. The bytes must outlive the module; they need no
 * alignment, padding or terminator. Only the module's `producer`, `triple` and `data_layout` are valid afterwards. */
struct ir_module *ir_open(struct arena *arena, struct span bytes);

/* Reads everything but the bodies and most initializers, with sizes from `data_layout`, into the arena that ir_open was
 * given. Without an executor, it does all of that itself. */
void ir_freeze(struct ir_module *module, struct span data_layout, struct arena *arena, struct executor *executor);

/* Adds those globals of a text module that a frozen one lacks: declarations, and functions that name only those.
 * The text has no metadata, and must outlive the module. */
void ir_supplement(struct ir_module *module, struct span text, struct span data_layout, struct arena *arena);

/* Starts to load a body, if the global has one, for a caller that has other work to do first. */
void ir_prefetch_body(const struct ir_module *module, const struct ir_global *function);

/* Decodes and checks the body of a defined function into `arena`. */
const struct ir_body *ir_decode(const struct ir_module *module, const struct ir_global *function, struct arena *arena);

/* A global's initializer, or NULL. A variable's array or struct is read only now, into `arena`, unless the variable
 * is common or appending. */
const struct ir_constant *ir_initializer(const struct ir_module *module, const struct ir_global *global,
                                         struct arena *arena);

/* Appends a line of the input, and a line with a caret under the column, each ending in a newline. */
void ir_quote_line(struct span input, uint32_t line, uint32_t column, struct buffer *out);
