/* The state of describing one function. */
#pragma once

#include "object/dwarf/writer.h"

/* The function itself, one inlined call, or a block in one of those. Index 0 is the function, so 0 ends each list. */
struct scope {
  ir_metadata node, inlined_at;
  uint32_t parent, depth;
  uint32_t end; /* for dwarf_scope_ends */
  uint32_t first_child, last_child, next_sibling;
  uint32_t first_span, last_span;    /* of its code */
  uint32_t first_local, local_count; /* in the sorted locals */
};

struct code_span {
  uint32_t start, end, next;
};

/* A variable, a label or an import, in one scope. */
struct local {
  ir_metadata node;
  uint32_t scope;
  uint32_t first_range, range_count; /* in the sorted ranges */
};

struct dwarf_function {
  struct dwarf_writer writer;
  const struct ir_body *body;
  ir_metadata subprogram; /* or 0 */
  const struct dwarf_code *code;
  symbol_ref start;

  struct ir_location last_location; /* whose scope was looked up last */
  uint32_t last_scope;
  ARRAY(struct scope) scopes;
  ARRAY(struct code_span) spans;
  ARRAY(struct local) locals;
  struct number_map scope_indices, local_indices; /* by node and inlined call */
  struct dwarf_part *parts;                       /* by debug record */
  const struct keyed *sorted_locals, *sorted_ranges;
  struct piece scratch[2]; /* for the expressions of location lists */
};

void write_local(struct dwarf_function *function, const struct local *local);
