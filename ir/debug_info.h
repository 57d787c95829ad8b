/* The DI* metadata nodes, in one form for all kinds, versions and formats. A field that a kind lacks is 0. */
#pragma once

#include "ir/metadata.h"

enum ir_di_kind {
  IR_DI_NONE, /* null, no DI node, or one that we make no use of */
  IR_DI_LOCATION,
  IR_DI_FILE,
  IR_DI_COMPILE_UNIT,
  IR_DI_SUBPROGRAM,
  IR_DI_LEXICAL_BLOCK,
  IR_DI_LEXICAL_BLOCK_FILE,
  IR_DI_NAMESPACE,
  IR_DI_MODULE,
  IR_DI_BASIC_TYPE,
  IR_DI_DERIVED_TYPE,
  IR_DI_COMPOSITE_TYPE,
  IR_DI_SUBROUTINE_TYPE,
  IR_DI_SUBRANGE,
  IR_DI_ENUMERATOR,
  IR_DI_TEMPLATE_TYPE,
  IR_DI_TEMPLATE_VALUE,
  IR_DI_GLOBAL_VARIABLE,
  IR_DI_GLOBAL_VARIABLE_EXPRESSION,
  IR_DI_LOCAL_VARIABLE,
  IR_DI_LABEL,
  IR_DI_EXPRESSION,
  IR_DI_IMPORTED_ENTITY,
  IR_DI_KIND_COUNT
};

/* X(name, spelling, bits) */
#define IR_DI_FLAGS(X)                                 \
  X(PRIVATE, "Private", 1)                             \
  X(PROTECTED, "Protected", 2)                         \
  X(PUBLIC, "Public", 3)                               \
  X(DECLARATION, "FwdDecl", 1 << 2)                    \
  X(VIRTUAL, "Virtual", 1 << 5)                        \
  X(ARTIFICIAL, "Artificial", 1 << 6)                  \
  X(EXPLICIT, "Explicit", 1 << 7)                      \
  X(PROTOTYPED, "Prototyped", 1 << 8)                  \
  X(OBJECT_POINTER, "ObjectPointer", 1 << 10)          \
  X(VECTOR, "Vector", 1 << 11)                         \
  X(STATIC_MEMBER, "StaticMember", 1 << 12)            \
  X(LVALUE_REFERENCE, "LValueReference", 1 << 13)      \
  X(RVALUE_REFERENCE, "RValueReference", 1 << 14)      \
  X(EXPORT_SYMBOLS, "ExportSymbols", 1 << 15)          \
  X(BIT_FIELD, "BitField", 1 << 19)                    \
  X(NO_RETURN, "NoReturn", 1 << 20)                    \
  X(PASS_BY_VALUE, "TypePassByValue", 1 << 22)         \
  X(PASS_BY_REFERENCE, "TypePassByReference", 1 << 23) \
  X(ENUM_CLASS, "EnumClass", 1 << 24)                  \
  X(ALL_CALLS, "AllCallsDescribed", 1 << 29)

#define IR_DI_SUBPROGRAM_FLAGS(X)        \
  X(IS_VIRTUAL, "Virtual", 1)            \
  X(IS_PURE_VIRTUAL, "PureVirtual", 2)   \
  X(IS_LOCAL, "LocalToUnit", 1 << 2)     \
  X(IS_DEFINITION, "Definition", 1 << 3) \
  X(IS_MAIN, "MainSubprogram", 1 << 8)   \
  X(IS_DELETED, "Deleted", 1 << 9)

#define X(name, spelling, bits) IR_DI_##name = (bits),
enum ir_di_flag { IR_DI_FLAGS(X) };
enum ir_di_subprogram_flag { IR_DI_SUBPROGRAM_FLAGS(X) };
#undef X

enum {
#define DWARF(name, number) DW_##name = (number),
#include "ir/dwarf.def"
#undef DWARF
};

enum ir_di_emission { IR_DI_NO_DEBUG, IR_DI_FULL_DEBUG, IR_DI_LINE_TABLES_ONLY, IR_DI_DIRECTIVES_ONLY };

/* LLVM's own operations in an expression; the others have DWARF's numbers. */
enum { IR_DI_OP_FRAGMENT = 0x1000, IR_DI_OP_CONVERT, IR_DI_OP_ARGUMENT = 0x1005, IR_DI_OP_UNKNOWN = 0x1fff };

struct ir_di {
  enum ir_di_kind kind;
  uint32_t tag;      /* DW_TAG_*, where the node has one */
  uint32_t encoding; /* a basic type's DW_ATE_*, a unit's DW_LANG_*, a file's checksum kind (1 is MD5) */
  uint32_t line, column, scope_line;
  uint32_t flags;            /* enum ir_di_flag */
  uint32_t subprogram_flags; /* enum ir_di_subprogram_flag; a global variable has IS_LOCAL and IS_DEFINITION too */
  uint32_t index;            /* a parameter's number from 1, a virtual function's slot, a unit's enum ir_di_emission */
  uint32_t alignment;        /* in bits */
  uint32_t is_unsigned;      /* an enumerator */
  uint32_t is_default;       /* a template argument; of a unit, that it is optimized */
  uint32_t address_space;    /* a pointer's in DWARF's numbers, plus one */
  uint64_t size, offset;     /* in bits */
  uint64_t value;            /* an enumerator's low 64 bits */

  /* Strings. A unit's name is its producer. */
  ir_metadata name, linkage_name, directory, checksum;

  ir_metadata scope, file, unit, inlined_at;
  ir_metadata type;            /* also the base type; a subroutine type's tuple of result and parameters */
  ir_metadata containing_type; /* also the holder of the virtual table */
  ir_metadata declaration;
  ir_metadata entity;     /* what is imported, an expression's variable, a variant part's discriminator */
  ir_metadata extra;      /* a derived type's extra data, a template argument's value */
  ir_metadata expression; /* of a global variable */
  ir_metadata count, lower_bound, upper_bound; /* of a subrange: a constant, a variable or an expression */

  /* Tuples. A subprogram's elements are its retained nodes, a unit's its enumerations. */
  ir_metadata elements, template_parameters, retained_types, globals, imports;

  uint32_t operation_count; /* of an expression, with their operands */
  const uint64_t *operations;
};

/* Like ir_metadata_node. */
void ir_metadata_di(const struct ir_metadata_table *table, ir_metadata handle, struct ir_di *node, struct arena *arena);

/* Much quicker than decoding the node. */
enum ir_di_kind ir_metadata_di_kind(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena);

/* The same for `count` handles from `first` on, which must all be shared or all be a body's own. */
void ir_metadata_di_kinds(const struct ir_metadata_table *table, ir_metadata first, uint32_t count, uint8_t *kinds,
                          struct arena *arena);

/* How many handles after the shared ones are a body's own nodes and strings. Text numbers none that way. */
uint32_t ir_own_metadata_count(const struct ir_metadata_table *table);

/* The table that a defined function's body has, but for its constants, without decoding the body. */
struct ir_metadata_table ir_body_metadata(const struct ir_module *module, const struct ir_global *function,
                                          struct arena *arena);

/* Moves such a table to `arena`, where decoding the body will find it. It may share memory with `previous`, which is
 * the module's table or one that was kept before. Any thread may, for its own function, before bodies are decoded. */
void ir_keep_body_metadata(const struct ir_global *function, struct ir_metadata_table *table,
                           const struct ir_metadata_table *previous, struct arena *arena);
