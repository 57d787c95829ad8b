/* What every task of the DWARF writer needs to know of the whole module. */
#pragma once

#include "ir/debug_info.h"
#include "object/dwarf/dwarf.h"

struct source_file {
  struct span name, checksum;
  uint32_t directory;
};

/* A variable's parts, or a function's static variables, in a list. */
struct variable_link {
  ir_metadata variable, expression;
  uint32_t global; /* or IR_NO_INDEX */
  uint32_t next;   /* or MAP_ABSENT */
};

enum { INDEXED_STRING = IR_DI_KIND_COUNT };

struct dwarf_module {
  const struct ir_module *module;
  const struct options *options;
  unsigned version, address_size;
  bool is_split;
  uint32_t indexed_strings;   /* the handles up to this one */
  uint32_t *function_indices; /* by global, in .debug_addr; NULL unless this is unsplit DWARF 5 */
  uint64_t identity;
  struct ir_di unit;
  struct span unit_directory;
  uint8_t forms[64]; /* by attribute */
  uint8_t *kinds;    /* enum ir_di_kind or INDEXED_STRING, by shared handle */

  ARRAY(struct span) directories;
  ARRAY(struct source_file) files; /* the unit's own first */
  struct name_map file_indices;    /* by path */
  struct number_map shared_files;  /* the same, by handle */

  ARRAY(struct variable_link) links;
  struct number_map parts_of_variable, statics_of_function; /* from a handle to a link */
};

/* DWARF 4 counts from 1, and DWARF 5 from 0. A handle that is no file gives the unit's own. */
uint32_t dwarf_file_number(const struct dwarf_module *dwarf, const struct ir_metadata_table *table, ir_metadata file,
                           struct arena *arena);

/* Whether the unit lists it by FUNCTION_START and FUNCTION_END, as it lies outside .text. */
bool has_own_range(const struct fragment *fragment, const struct dwarf_module *dwarf, const struct ir_global *function);

/* The subprogram around a scope, or 0. */
ir_metadata dwarf_enclosing_function(const struct ir_metadata_table *table, ir_metadata scope, struct arena *arena);
