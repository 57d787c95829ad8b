/* Metadata stays in the input until it is asked for. Any number of threads may decode from one table at once.
 *
 * A handle means something only with its table. Those from 1 to `shared_count` mean the same in the module's table
 * and in every body's; larger ones may belong to one body. Nothing has checked that a handle leads to the kind of
 * node that it should, or that nodes form no cycle. */
#pragma once

#include "ir/constant.h"

struct ir_metadata_table {
  const struct ir_module *module;
  uint32_t shared_count;
  const struct ir_metadata_index *index; /* the reader's */
};

enum ir_node_kind {
  IR_NODE_NULL,
  IR_NODE_STRING,
  IR_NODE_CONSTANT,
  IR_NODE_TUPLE,
  IR_NODE_DEBUG, /* read it with ir/debug_info.h */
};

struct ir_node {
  enum ir_node_kind kind;
  uint32_t count;              /* of a tuple, else 0 */
  const ir_metadata *elements; /* of a tuple */
  struct span string;
  const struct ir_constant *constant;
};

/* Decodes into `arena`, and fails through it if the input is corrupt. */
struct ir_node ir_metadata_node(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena);

/* Element `index` of a tuple, or a null node if there is none. */
static inline struct ir_node ir_node_element(const struct ir_metadata_table *table, struct ir_node tuple,
                                             uint32_t index, struct arena *arena) {
  return ir_metadata_node(table, index < tuple.count ? tuple.elements[index] : 0, arena);
}

/* The low 64 bits of an integer or float constant, or `otherwise` for any other node. */
static inline uint64_t ir_node_bits(struct ir_node node, uint64_t otherwise) {
  bool is_number = node.kind == IR_NODE_CONSTANT && node.constant->kind <= IR_CONSTANT_FLOAT;
  return is_number ? ir_constant_word(node.constant, 0) : otherwise;
}

struct ir_attachment {
  struct span name; /* without the '!' */
  ir_metadata node;
  uint32_t instruction; /* if it is on one */
};

struct ir_attachments {
  const struct ir_attachment *items;
  uint32_t count;
};

/* The first of that name, or 0. */
ir_metadata ir_attachment(struct ir_attachments attachments, struct span name);
