/* A module, the same for bitcode and text of every version. After ir_freeze nothing in it changes, so any thread may
 * read it. Its spans may point into the input. */
#pragma once

#include "base/map.h"
#include "ir/attributes.h"
#include "ir/intrinsics.h"
#include "ir/layout.h"
#include "ir/metadata.h"

enum ir_global_kind { IR_VARIABLE, IR_FUNCTION, IR_ALIAS, IR_IFUNC };

enum ir_linkage {
  IR_LINKAGE_EXTERNAL,
  IR_LINKAGE_AVAILABLE_EXTERNALLY,
  IR_LINKAGE_LINKONCE,
  IR_LINKAGE_LINKONCE_ODR,
  IR_LINKAGE_WEAK,
  IR_LINKAGE_WEAK_ODR,
  IR_LINKAGE_APPENDING,
  IR_LINKAGE_INTERNAL,
  IR_LINKAGE_PRIVATE,
  IR_LINKAGE_EXTERN_WEAK,
  IR_LINKAGE_COMMON,
};

enum ir_visibility { IR_VISIBILITY_DEFAULT, IR_VISIBILITY_HIDDEN, IR_VISIBILITY_PROTECTED };
enum ir_unnamed_addr { IR_ADDRESS_MATTERS, IR_UNNAMED_ADDR, IR_LOCAL_UNNAMED_ADDR };
enum ir_tls_model { IR_TLS_NONE, IR_TLS_GENERAL_DYNAMIC, IR_TLS_LOCAL_DYNAMIC, IR_TLS_INITIAL_EXEC, IR_TLS_LOCAL_EXEC };

/* LLVM's numbers. A convention may have a number that is not named here. */
enum ir_convention {
  IR_CONVENTION_C = 0,
  IR_CONVENTION_FAST = 8,
  IR_CONVENTION_COLD = 9,
  IR_CONVENTION_PRESERVE_MOST = 14,
  IR_CONVENTION_PRESERVE_ALL = 15,
  IR_CONVENTION_TAIL = 18,
  IR_CONVENTION_SPIR_FUNCTION = 75,
  IR_CONVENTION_SPIR_KERNEL = 76,
  IR_CONVENTION_GPU_KERNEL = 91,
  IR_CONVENTION_GPU_GRAPHICS = 100,
};

enum ir_comdat_kind {
  IR_COMDAT_ANY,
  IR_COMDAT_EXACT_MATCH,
  IR_COMDAT_LARGEST,
  IR_COMDAT_NO_DEDUPLICATE,
  IR_COMDAT_SAME_SIZE
};

struct ir_comdat {
  struct span name;
  enum ir_comdat_kind kind;
  uint32_t index; /* in the module's comdats */
};

#define IR_NO_INDEX UINT32_MAX

struct ir_global {
  struct span name; /* never empty, and without the \01 prefix */
  uint32_t index;   /* in the module's globals; IR_NO_INDEX for an intrinsic that text calls without declaring */
  enum ir_global_kind kind : 8;
  enum ir_linkage linkage : 8;
  enum ir_visibility visibility : 8;
  enum ir_unnamed_addr unnamed_addr : 8;
  enum ir_tls_model tls_model : 8;
  bool is_defined; /* has a body, an initializer or a target, even an available_externally one */
  bool dso_local;  /* stated, or implied by the linkage or visibility */
  bool is_constant, externally_initialized;
  uint16_t convention; /* enum ir_convention */
  enum ir_intrinsic intrinsic : 16;
  uint32_t address_space;
  uint64_t alignment; /* in bytes, or 0 if none is given */
  struct span section;
  const struct ir_comdat *comdat;         /* or NULL */
  const struct ir_type *type;             /* of what is at the address: a function's is a function type */
  const struct ir_constant *initializer;  /* a variable's, an alias's target or an ifunc's resolver; or NULL */
  const struct ir_attributes *attributes; /* never NULL; a variable's are in `function` */
  const struct ir_constant *personality, *prefix, *prologue; /* or NULL */
  struct ir_attachments attachments;                         /* a defined function's are in its body instead */
  struct ir_constant address;
  uint64_t body_offset, body_size; /* in bytes of the input */
};

struct ir_named_metadata {
  struct span name;
  const ir_metadata *nodes;
  uint32_t count;
};

struct ir_module_flag {
  struct span name;
  struct ir_node value;
};

/* A block whose address is in a constant outside its function. */
struct ir_taken_block {
  uint32_t function, block;
};

enum { IR_MOST_ADDED_GLOBALS = 6 }; /* the readers leave room for them */

struct ir_module {
  struct span input;
  bool is_text;
  struct span producer;                             /* such as "LLVM19.1.7"; empty for text */
  struct span triple, data_layout, source_filename; /* each may be empty */
  struct span assembly;                             /* the lines of `module asm` */
  struct ir_layout layout;

  /* Variables, functions, aliases, then ifuncs, each in the order of the input; then any from ir_supplement. */
  struct ir_global *globals;
  uint32_t global_count, added_count;
  const struct ir_module *supplement;
  struct ir_comdat *comdats;
  uint32_t comdat_count;
  const struct ir_taken_block *taken_blocks; /* sorted and distinct */
  uint32_t taken_block_count;

  struct ir_metadata_table metadata;
  const struct ir_named_metadata *named_metadata;
  uint32_t named_metadata_count;
  const struct ir_module_flag *flags;
  uint32_t flag_count;
  uint64_t stack_alignment; /* the flag "override-stack-alignment", or 0 */
  bool has_debug_info;      /* has a compile unit, in the current version of debug information */

  /* The readers' own. */
  struct name_map global_names;
  uint32_t unnamed_functions;
  struct ir_types *types;
  struct bitcode_module *bitcode;
  struct text_module *text;
};

static inline bool ir_is_local(const struct ir_global *global) {
  return global->linkage == IR_LINKAGE_INTERNAL || global->linkage == IR_LINKAGE_PRIVATE;
}

static inline bool ir_is_kernel(const struct ir_global *function) {
  return function->convention == IR_CONVENTION_GPU_KERNEL || function->convention == IR_CONVENTION_SPIR_KERNEL;
}

/* Whether this module's object defines it. */
static inline bool ir_is_emitted(const struct ir_global *global) {
  return global->is_defined && global->linkage != IR_LINKAGE_AVAILABLE_EXTERNALLY;
}

/* NULL if there is none. */
const struct ir_global *ir_find_global(const struct ir_module *module, struct span name);

/* With a count of 0 if there is none. */
struct ir_named_metadata ir_find_named_metadata(const struct ir_module *module, struct span name);

/* A flag such as "PIC Level", "Dwarf Version" or "target-abi", or a null node. Read a number with ir_node_bits. */
struct ir_node ir_module_flag(const struct ir_module *module, struct span name);
