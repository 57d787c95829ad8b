/* The state of describing one function. */
#pragma once

#include "base/sort.h"
#include "object/dwarf/writer.h"

/* The function itself, one inlined call, or a block in one of those. Index 0 is the function, so 0 ends each list.
 * A scope comes after its parent. */
struct scope {
  ir_metadata node, inlined_at;
  uint32_t parent, depth;
  uint32_t end; /* for dwarf_scope_ends */
  uint32_t first_child, last_child, next_sibling;
  uint32_t first_local, local_count; /* in the sorted locals */

  /* A scope whose code is all in one inner scope shares that one's spans and its list of them. So does work on deep
   * chains of inlined calls not grow with their depth. */
  uint32_t holder;       /* of its spans */
  uint32_t outer_holder; /* the nearest scope around it that holds its own */
  uint32_t children_with_code;
  bool has_own_code;
  uint32_t first_span, span_count;
  symbol_ref list;
};

struct code_span {
  uint32_t start, end;
};

/* A variable, a label or an import, in one scope. */
struct local {
  ir_metadata node, inlined_at;
  uint32_t scope;
  uint32_t first_range, range_count;  /* in the sorted ranges */
  const struct dwarf_range *fallback; /* its value on entry, or NULL */
  symbol_ref origin;                  /* its abstract entry, or 0 */
  symbol_ref label;                   /* of its entry, if an array's bound may refer to it */
  bool is_fixed;                      /* `places` is one expression rather than the entries of a list */
  struct span places;                 /* from locate_local */
};

/* One thread's room for building lists. */
struct locator {
  struct piece expressions[2]; /* only their bytes are used */
  struct buffer list;
};

/* One more than the index of each in the function itself, or 0. */
struct own_instance {
  uint32_t scope, local;
  ir_metadata callee;    /* of an inlined call's location: the first node that got a scope there, or 0 */
  uint32_t callee_scope; /* that scope's index */
};

struct dwarf_function {
  struct dwarf_writer writer;
  const struct ir_body *body;
  ir_metadata subprogram; /* or 0 */
  const struct dwarf_code *code;
  symbol_ref start;
  bool has_bounds; /* some local has a `label` */

  struct ir_location last_location; /* whose scope was looked up last */
  uint32_t last_scope;
  ARRAY(struct scope) scopes;
  struct code_span *spans;
  ARRAY(struct local) locals;
  struct own_instance *own_instances;             /* by the body's own handle */
  struct number_map scope_indices, local_indices; /* the rest, by node and inlined call */
  uint32_t *location_scopes;                      /* by location; NULL unless it is a giant */
  struct dwarf_part *parts;                       /* by debug record, like the next */
  const struct ir_di **expressions;
  const struct keyed *sorted_locals;
  struct keyed *sorted_ranges;
  bool is_located; /* every local has its `places` already */
  struct locator locator;
  struct dwarf_cache *cache;
  struct side_loop reading;
  struct name_map lists[2]; /* those written, of ranges and of locations, to their labels */
};

static inline uint64_t instance_key(ir_metadata node, ir_metadata inlined_at) {
  return (uint64_t)inlined_at << 32 | node;
}

/* NULL for a shared node, or one of an inlined call. */
static inline struct own_instance *own_instance(const struct dwarf_function *function, ir_metadata node,
                                                ir_metadata inlined_at) {
  uint32_t own = node - function->writer.first_own;
  return !inlined_at && own < function->writer.own_count ? &function->own_instances[own] : NULL;
}

/* scopes.c */

uint32_t find_scope(struct dwarf_function *function, ir_metadata handle, ir_metadata inlined_at);

/* Fills `location_scopes`. */
void find_all_scopes(struct dwarf_function *function);

/* Writes the line program, and finds the code of each scope. */
void follow_rows(struct dwarf_function *function);

static inline struct scope *holder_of(const struct dwarf_function *function, const struct scope *scope) {
  return &function->scopes.items[scope->holder];
}

/* The first offset from `at` on that is in the scope, or UINT32_MAX. */
uint32_t next_in_scope(const struct dwarf_function *function, uint32_t scope, uint32_t at);

/* Gives the entry the scope's addresses. */
void set_code(struct dwarf_function *function, struct entry *entry, const struct scope *scope);

/* locals.c */

void start_locator(struct locator *locator, struct arena *arena);

/* Lets other workers find where the locals are. */
void locate_all_locals(struct dwarf_function *function);
void write_local(struct dwarf_function *function, struct local *local);

/* calls.c */

void write_calls(struct dwarf_function *function);

/* What calls refer to in place of a function that has no debug information. */
void write_stand_in(struct dwarf_function *function);
