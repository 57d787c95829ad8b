/* What one module is compiled with. Before it picks the target, the driver fills what the user left open from the
 * module (triple, PIC level, module flags), so later phases read only this.
 *
 * An option is one row of object/options.def, or of a target's options.def. The row makes its field, its flag and its
 * line of --help, and puts it in cache keys and shards. A row without help is no flag; the module sets it.
 *
 *   SWITCH_OPTION(field, name, help)                bool
 *   NUMBER_OPTION(field, name, value, help)         uint32_t; `value` is "N", or the numbers allowed, as "5|6"
 *   CHOICE_OPTION(field, name, words, first, help)  uint8_t: the position of the word in "a|b", plus `first` (0 or 1)
 *   TEXT_OPTION(field, name, value, help)           text; never NULL
 *   LIST_OPTION(field, name, value, help)           text; repeats add up, joined by commas
 *
 * An option that is not set is zero or "". Shards store the others by name and word, so those stay once released. */
#pragma once

#include "base/bits.h"
#include "dagmill.h"

struct ir_module;

enum file_type { FILE_OBJECT, FILE_ASSEMBLY, FILE_NULL };

/* FRAME_POINTER_DEFAULT leaves the choice to each function's attribute. */
enum frame_pointer { FRAME_POINTER_DEFAULT, FRAME_POINTER_NONE, FRAME_POINTER_NON_LEAF, FRAME_POINTER_ALL };
enum float_abi { FLOAT_ABI_DEFAULT, FLOAT_ABI_SOFT, FLOAT_ABI_HARD };
enum debug_compression { COMPRESS_NONE, COMPRESS_ZLIB, COMPRESS_ZSTD };
enum relocation_model { RELOCATION_DEFAULT, RELOCATION_STATIC, RELOCATION_PIC };

/* Which multiplies and adds may fuse: those the IR marks, none, or all. */
enum fp_contract { FP_CONTRACT_ON, FP_CONTRACT_OFF, FP_CONTRACT_FAST };

enum option_kind { OPTION_SWITCH, OPTION_NUMBER, OPTION_CHOICE, OPTION_TEXT, OPTION_LIST };

struct option_row {
  struct dagmill_flag flag;
  uint8_t kind, first;
  uint16_t offset;
};

struct option_table {
  const struct option_row *rows;
  size_t count, size; /* of the rows, and of the struct that they describe */

  /* Optional: fills in what the module states. */
  void (*read_module)(void *options, const struct ir_module *module);

  /* Optional: flags that are taken and have no effect, with commas between. A final * matches any end. */
  const char *ignored;
};

/* A file of rows declares fields, except after object/option_rows.h. */
#define SWITCH_OPTION(field, name, help) OPTION(bool, field, OPTION_SWITCH, 0, name, NULL, help)
#define NUMBER_OPTION(field, name, value, help) OPTION(uint32_t, field, OPTION_NUMBER, 0, name, value, help)
#define CHOICE_OPTION(field, name, words, first, help) OPTION(uint8_t, field, OPTION_CHOICE, first, name, words, help)
#define TEXT_OPTION(field, name, value, help) OPTION(const char *, field, OPTION_TEXT, 0, name, value, help)
#define LIST_OPTION(field, name, value, help) OPTION(const char *, field, OPTION_LIST, 0, name, value, help)
#define OPTION(type, field, ...) type field;

struct options {
#include "object/options.def"
  const void *target; /* the struct of the target's own options, once the target is chosen */
};
