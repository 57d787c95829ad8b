/* The state of reading a module block. */
#pragma once

#include "ir/bitcode/tables.h"

enum module_code {
  VERSION = 1,
  TRIPLE,
  DATA_LAYOUT,
  ASSEMBLY,
  SECTION_NAME,
  VARIABLE = 7,
  FUNCTION,
  COMDAT = 12,
  ALIAS = 14,
  OTHER_IFUNC,
  SOURCE_FILENAME,
  IFUNC = 18,
};

/* What a global's record says that must wait: its name as written, and the numbers, plus one, of its constants. */
struct references {
  struct span name;
  uint32_t initializer, personality, prefix, prologue;
};

/* A part of the module block whose globals and comdats one task reads. */
struct record_run {
  uint64_t position;
  uint32_t first_global, first_comdat;
  bool is_incomplete; /* one of its globals needs ir_complete_global */
};

struct module_reader {
  struct ir_module *module;
  struct bitcode_module *bitcode;
  struct bit_place places[BLOCK_ID_COUNT]; /* of the blocks that come once */
  abbreviation_array abbreviations;        /* of the module block */
  ARRAY(struct record_run) runs;           /* and one that ends the last */
  ARRAY(struct bit_place) bodies;
  span_array sections;
  struct references *references; /* by global */
  global_attachment_array attachments;
  taken_block_array taken_blocks;
};

static inline bool is_global_record(uint32_t code) {
  return code == VARIABLE || code == FUNCTION || code == ALIAS || code == IFUNC || code == OTHER_IFUNC;
}

/* globals.c */

void bitcode_read_globals(const struct module_reader *reader, struct record_run *run, struct arena *arena);
void bitcode_finish_globals(const struct module_reader *reader, struct record_run *run, struct arena *arena);
