/* DWARF 2 to 5, written by many tasks at once. docs/debugging.md gives the design.
 *
 * A module becomes one unit. The fragment of dwarf_begin_unit must be committed first and that of dwarf_end_unit last;
 * between them come one dwarf_describe_function for each emitted function, in any order, and dwarf_describe_nodes for
 * every shared metadata handle, in the order of the handles. */
#pragma once

#include "base/parallel_for.h"
#include "ir/function.h"
#include "object/fragment.h"
#include "object/options.h"

struct dwarf_module;

/* NULL if the module asks for no debug information. The result is only read afterwards. `identity`
 * pairs a split unit with its skeleton. */
const struct dwarf_module *dwarf_prepare(struct arena *arena, const struct ir_module *module,
                                         const struct options *options, uint64_t identity, struct executor *executor);

/* Completes the result, on any thread. */
void dwarf_pair_variables(struct dwarf_module *dwarf, struct arena *arena);

/* What one thread remembers of a module from task to task. It changes no output. */
struct dwarf_cache *dwarf_new_cache(struct arena *arena, struct helpers *helpers);

/* Between tasks: makes room for the next one's nodes. */
void dwarf_trim_cache(struct dwarf_cache *cache);

void dwarf_begin_unit(const struct dwarf_module *dwarf, struct dwarf_cache *cache, struct fragment *fragment);
void dwarf_end_unit(const struct dwarf_module *dwarf, struct dwarf_cache *cache, struct fragment *fragment);

/* The end of the run of shared handles from `first` on that costs about `budget`, in the time that compiling so many
 * bytes of bitcode takes. */
ir_metadata dwarf_take_nodes(const struct dwarf_module *dwarf, ir_metadata first, uint64_t budget, uint64_t *cost);

/* The types, variables and declarations among the handles from `first` up to `end`. */
void dwarf_describe_nodes(const struct dwarf_module *dwarf, struct dwarf_cache *cache, struct fragment *fragment,
                          ir_metadata first, ir_metadata end);

/* The code from `offset` on is at this index of the body's locations. */
struct dwarf_row {
  uint32_t offset, location;
};

enum dwarf_place_kind {
  DWARF_NOWHERE,
  DWARF_REGISTER,
  DWARF_PAIR,     /* its low half is in reg, and its high half in the next register */
  DWARF_MEMORY,   /* it is in the `size` bytes at reg + offset */
  DWARF_ADDRESS,  /* it is reg + offset */
  DWARF_SCALED,   /* it is (reg >> size) + offset */
  DWARF_ENTRY,    /* it is what reg held on entry; such a range only fills the gaps between its variable's others */
  DWARF_CONSTANT, /* it is `offset` */
  DWARF_GLOBAL,   /* it is the address of the global with the index `offset` */
};

/* Where the value of a debug record is. Registers go by their DWARF numbers. */
struct dwarf_place {
  enum dwarf_place_kind kind : 8;
  uint8_t size;
  uint16_t reg;
  int32_t addend; /* to be added to that */
  int64_t offset;
};

/* A part of a variable, in bits of its memory. */
struct dwarf_part {
  uint32_t variable; /* a number for each variable of each inlined call */
  uint32_t start, end;
  bool is_computed; /* of a record: its expression does more than pass the value on */
  bool is_steady;   /* of a record: all of its variable's say the same */
};
#define DWARF_WHOLE UINT32_MAX /* the `end` of a whole variable */

/* In the code from `start` up to `end`, a record gives a part of its variable. */
struct dwarf_range {
  uint32_t start, end;
  uint32_t record;
  struct dwarf_part part;
  struct dwarf_place place;
};

/* What a call passes in a register, in terms that still hold when it returns. */
struct dwarf_argument {
  uint16_t reg;
  struct dwarf_place value;
};

struct dwarf_call {
  uint32_t end;    /* the return address */
  uint32_t callee; /* a global, or IR_NO_INDEX */
  uint32_t first_argument, argument_count;
  bool is_tail;
};

struct dwarf_code {
  const struct piece *piece;
  uint32_t size;
  ARRAY(struct dwarf_row) rows;     /* by offset */
  ARRAY(struct dwarf_range) ranges; /* in any order; the parts of those that meet in the code must not overlap */
  bool lists_calls;                 /* all of them */
  ARRAY(struct dwarf_call) calls;
  ARRAY(struct dwarf_argument) arguments;
};

/* Describing a function has three steps. Other workers may read a giant's variables and scopes between the first two,
 * and the caller can follow variables through its code between the last two. */
struct dwarf_function *dwarf_start_function(const struct dwarf_module *dwarf, struct dwarf_cache *cache,
                                            struct fragment *fragment, const struct ir_body *body);

/* By debug record. A record that is of no use has an empty part. NULL if the function has no debug information. */
const struct dwarf_part *dwarf_read_variables(struct dwarf_function *function);

/* Whether its calls are to be listed, and the values that it was entered with may be named. */
bool dwarf_has_call_sites(const struct dwarf_function *function);

/* Given a number for each location that has code, and 0 for the others, gives by variable the greatest number of any
 * location in its scope. */
const uint32_t *dwarf_scope_ends(struct dwarf_function *function, const uint32_t *numbers);

void dwarf_describe_function(struct dwarf_function *function, const struct dwarf_code *code);
