/* What selection's two halves share. The backward walk (select.c) leaves drafts of instructions over values; the
 * forward walk (gather.c) puts them in order, numbers the registers and brings in the leaves. */
#pragma once

#include "isel/select.h"

/* A draft that says that its first operand is its second. */
enum { DRAFT_SAME = UINT16_MAX };

/* All but leaves are placed by the forward walk. */
enum value_kind { VALUE_UNPLACED, VALUE_VREG, VALUE_REGISTER, VALUE_LEAF };

/* A node, by its id, or a temporary or a late leaf, numbered after the nodes. */
struct selected_value {
  uint32_t number; /* by `kind`: a virtual register, a reserved one, or an index in `leaves` */
  uint8_t kind;    /* enum value_kind */
  uint8_t register_class;
  bool is_wanted;
  uint8_t delayed; /* one more than its place among the steps that wait, or 0 */
};

/* A run of drafts for one node. */
struct draft_group {
  node_id node;
  uint32_t first, end;
};

struct leaf_copy {
  struct operand place;
  block_id block; /* 0 for no copy */
  uint32_t position, calls;
};

/* A leaf's drafts are a pattern that is copied wherever it is needed. */
struct leaf {
  struct draft_group drafts; /* in `leaf_drafts` */
  struct operand place;      /* of the copy that is being made */
  uint8_t cost;              /* in instructions */
  bool needs_anchor;         /* it reads the anchor */
  block_id hoisted_to;       /* the last block that was asked to provide it */
  block_id hoisted_in;       /* the last block that did, or 0 */
  struct operand hoisted;
  struct leaf_copy latest;
};

struct leaf_request {
  uint32_t leaf;
  bool is_for_register; /* it goes straight to a fixed register or a parameter */
};

/* A list of the leaves that a block provides to the loops below it. */
struct hoisted_leaf {
  uint32_t leaf, next;
};

struct selector {
  struct selection selection;
  struct arena *scratch;
  uint32_t node_count; /* when selection began */
  ARRAY(struct selected_value) values;

  /* The last comes first. Their `location` is their node; their operands are the code's, and name values until
   * they are gathered. */
  ARRAY(struct instruction) drafts;
  struct draft_ends {
    uint32_t terminator, block; /* the count of drafts once each was selected */
  } * draft_ends;               /* by block */
  uint32_t *site_outputs;       /* by site: the value of its first output, or 0 */

  ARRAY(struct leaf) leaves;
  ARRAY(struct instruction) leaf_drafts;
  ARRAY(struct operand) leaf_operands;
  index_array late_leaves;             /* by node, from node_count on: its value, or 0 */
  ARRAY(struct leaf_request) requests; /* of the root */
  ARRAY(struct hoisted_leaf) hoisted;
  uint32_t *first_hoisted; /* by block */
  uint32_t anchor;         /* a leaf, or 0 */
  block_id anchor_block;
  uint8_t integer_class; /* of every integer, or 0 where that depends on the node */
};

static inline struct selected_value *value_at(const struct selector *selector, uint32_t id) {
  return &selector->values.items[id];
}

static inline unsigned class_of_node(struct selection *s, node_id id) {
  dag_type type = node_type(s->dag, id);
  unsigned integer_class = s->selector->integer_class;
  return likely(type <= TYPE_I64 && integer_class) ? integer_class : s->target->class_of(s, type, id);
}

void gather_code(struct selector *selector);
