/* What the rest of ir/ sees of the text reader. ir/read.h, ir/metadata.h and ir/debug_info.h give the contracts. */
#pragma once

#include "ir/debug_info.h"
#include "ir/function.h"

void text_open(struct ir_module *module, struct arena *arena);
void text_read_module(struct ir_module *module, struct arena *arena);
const struct ir_body *text_read_body(const struct ir_module *module, const struct ir_global *function,
                                     struct arena *arena);
const struct ir_constant *text_read_initializer(const struct ir_module *module, const struct ir_constant *unread,
                                                struct arena *arena);
struct ir_node text_read_node(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena);
void text_read_di(const struct ir_metadata_table *table, ir_metadata handle, struct ir_di *node, struct arena *arena);
enum ir_di_kind text_di_kind(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena);
