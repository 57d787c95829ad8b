/* What the rest of ir/ sees of the bitcode reader. ir/read.h, ir/metadata.h and ir/debug_info.h give the contracts. */
#pragma once

#include "base/parallel_for.h"
#include "ir/debug_info.h"
#include "ir/function.h"

bool is_bitcode(struct span bytes);
void bitcode_open(struct ir_module *module, struct arena *arena);
void bitcode_read_module(struct ir_module *module, struct arena *arena, struct executor *executor);
const struct ir_body *bitcode_read_body(const struct ir_module *module, const struct ir_global *function,
                                        struct arena *arena);
const struct ir_constant *bitcode_read_unread(const struct bitcode_module *bitcode, const struct ir_constant *unread,
                                              struct arena *arena);
struct ir_node bitcode_read_node(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena);
void bitcode_read_di(const struct ir_metadata_table *table, ir_metadata handle, struct ir_di *node,
                     struct arena *arena);
enum ir_di_kind bitcode_di_kind(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena);
void bitcode_di_kinds(const struct ir_metadata_table *table, ir_metadata first, uint32_t count, uint8_t *kinds,
                      struct arena *arena);
uint32_t bitcode_own_metadata_count(const struct ir_metadata_table *table);
void bitcode_read_body_metadata(const struct ir_module *module, const struct ir_global *function,
                                struct ir_metadata_table *table, struct arena *arena);
void bitcode_keep_body_metadata(const struct ir_global *function, struct ir_metadata_table *table,
                                const struct ir_metadata_table *previous, struct arena *arena);
