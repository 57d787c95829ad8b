/* What one module is compiled with. Before it picks the target, the driver fills what the user left open from the
 * module (triple, PIC level, module flags), so later phases read only this. No string is NULL; unset is "". */
#pragma once

#include "base/bits.h"

enum file_type { FILE_OBJECT, FILE_ASSEMBLY, FILE_NULL };

/* FRAME_POINTER_DEFAULT leaves the choice to each function's attribute. */
enum frame_pointer { FRAME_POINTER_DEFAULT, FRAME_POINTER_NONE, FRAME_POINTER_NON_LEAF, FRAME_POINTER_ALL };
enum float_abi { FLOAT_ABI_DEFAULT, FLOAT_ABI_SOFT, FLOAT_ABI_HARD };

/* Which multiplies and adds may fuse: those the IR marks, none, or all. */
enum fp_contract { FP_CONTRACT_ON, FP_CONTRACT_OFF, FP_CONTRACT_FAST };

/* object/packed.c counts on the order: strings, bytes from `level` on, then booleans from `is_pic` to `explain`. */
struct options {
  const char *triple;
  const char *cpu, *features; /* -mcpu and -mattr; a function's own attributes override them */
  /* The attributes of the module's first defined function, for what an object states once (ELF flags). */
  const char *module_cpu, *module_features;
  const char *abi; /* -target-abi, or else the module's flag */
  const char *print_after, *only_function;

  uint8_t level;               /* 0 to 3 */
  uint8_t file_type;           /* enum file_type */
  uint8_t frame_pointer;       /* enum frame_pointer */
  uint8_t float_abi;           /* enum float_abi */
  uint8_t fp_contract;         /* enum fp_contract */
  uint8_t code_object_version; /* 0 for the target's default */
  bool is_pic, is_pie;
  bool function_sections, data_sections;
  bool no_zero_division_check;
  bool no_double_memory_access; /* -mno-ldc1-sdc1 */
  bool verify;                  /* run the verifiers after each phase */
  bool print_as_dot, explain;
};
