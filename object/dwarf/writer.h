/* One fragment's share of the debug sections, and the entries that go into .debug_info. */
#pragma once

#include "object/dwarf/module.h"

enum debug_section {
  DEBUG_INFO,
  DEBUG_ABBREVIATIONS,
  DEBUG_STRINGS,
  DEBUG_LINES,
  DEBUG_RANGES,
  DEBUG_LOCATIONS,
  DEBUG_STRING_OFFSETS,
  /* With split DWARF, those above but the lines are in the .dwo file, and these are in the object. */
  DEBUG_ADDRESSES,
  SKELETON_INFO,
  SKELETON_ABBREVIATIONS,
  SKELETON_RANGES,
  DEBUG_SECTIONS
};

/* X(name, DW_AT number, form). An entry writes its attributes in this order. */
#define DWARF_ATTRIBUTES(X)                                                                                        \
  X(NAME, 0x03, STRING_OFFSET)                                                                                     \
  X(SHORT_NAME, 0x03, STRING) /* for names that seldom repeat between objects, or are shorter than a relocation */ \
  X(TYPE, 0x49, REFERENCE)                                                                                         \
  X(FILE, 0x3a, UNSIGNED) /* AT_LINE comes with it */                                                              \
  X(LINE, 0x3b, UNSIGNED)                                                                                          \
  X(LINKAGE_NAME, 0x6e, STRING_OFFSET)                                                                             \
  X(ORIGIN, 0x31, REFERENCE)                                                                                       \
  X(SPECIFICATION, 0x47, REFERENCE)                                                                                \
  X(IMPORT, 0x18, REFERENCE)                                                                                       \
  X(CONTAINING_TYPE, 0x1d, REFERENCE)                                                                              \
  X(DISCRIMINANT, 0x15, REFERENCE)                                                                                 \
  X(DISCRIMINANT_VALUE, 0x16, UNSIGNED)                                                                            \
  X(LOWER_VARIABLE, 0x22, REFERENCE)                                                                               \
  X(UPPER_VARIABLE, 0x2f, REFERENCE)                                                                               \
  X(COUNT_VARIABLE, 0x37, REFERENCE)                                                                               \
  X(CALL_ORIGIN, 0x7f, REFERENCE)                                                                                  \
  X(RETURN_PC, 0x7d, ADDRESS)                                                                                      \
  X(ADDRESS_CLASS, 0x33, UNSIGNED)                                                                                 \
  X(TAIL_CALL, 0x82, FLAG)                                                                                         \
  X(ALL_CALLS, 0x7a, FLAG)                                                                                         \
  X(PRODUCER, 0x25, STRING_OFFSET)                                                                                 \
  X(DIRECTORY, 0x1b, STRING_OFFSET)                                                                                \
  X(LANGUAGE, 0x13, UNSIGNED)                                                                                      \
  X(LINE_TABLE, 0x10, SECTION_OFFSET)                                                                              \
  X(STRING_BASE, 0x72, SECTION_OFFSET)                                                                             \
  X(ADDRESS_BASE, 0x73, SECTION_OFFSET)                                                                            \
  X(LOW_PC, 0x11, ADDRESS)                                                                                         \
  X(LENGTH, 0x12, UNSIGNED)                                                                                        \
  X(RANGES, 0x55, SECTION_OFFSET)                                                                                  \
  X(CALL_FILE, 0x58, UNSIGNED)                                                                                     \
  X(CALL_LINE, 0x59, UNSIGNED)                                                                                     \
  X(CALL_COLUMN, 0x57, UNSIGNED)                                                                                   \
  X(ENCODING, 0x3e, UNSIGNED)                                                                                      \
  X(BYTE_SIZE, 0x0b, UNSIGNED)                                                                                     \
  X(BIT_SIZE, 0x0d, UNSIGNED)                                                                                      \
  X(BIT_OFFSET, 0x6b, UNSIGNED)                                                                                    \
  X(MEMBER_OFFSET, 0x38, UNSIGNED)                                                                                 \
  X(ALIGNMENT, 0x88, UNSIGNED)                                                                                     \
  X(LOWER_BOUND, 0x22, SIGNED)                                                                                     \
  X(UPPER_BOUND, 0x2f, SIGNED)                                                                                     \
  X(COUNT, 0x37, UNSIGNED)                                                                                         \
  X(SIGNED_VALUE, 0x1c, SIGNED)                                                                                    \
  X(UNSIGNED_VALUE, 0x1c, UNSIGNED)                                                                                \
  X(ACCESS, 0x32, UNSIGNED)                                                                                        \
  X(VIRTUALITY, 0x4c, UNSIGNED)                                                                                    \
  X(CONVENTION, 0x36, UNSIGNED)                                                                                    \
  X(INLINE, 0x20, UNSIGNED)                                                                                        \
  X(EXTERNAL, 0x3f, FLAG)                                                                                          \
  X(DECLARATION, 0x3c, FLAG)                                                                                       \
  X(PROTOTYPED, 0x27, FLAG)                                                                                        \
  X(ARTIFICIAL, 0x34, FLAG)                                                                                        \
  X(NO_RETURN, 0x87, FLAG)                                                                                         \
  X(MAIN, 0x6a, FLAG)                                                                                              \
  X(ENUM_CLASS, 0x6d, FLAG)                                                                                        \
  X(EXPORT_SYMBOLS, 0x89, FLAG)                                                                                    \
  X(VECTOR, 0x2107, FLAG)                                                                                          \
  X(LOCATION_LIST, 0x02, SECTION_OFFSET)                                                                           \
  /* The caller writes these itself, after the entry. */                                                           \
  X(LOCATION, 0x02, EXPRESSION)                                                                                    \
  X(CALL_VALUE, 0x7e, EXPRESSION)                                                                                  \
  X(OWN_NAME, 0x03, TEXT)                                                                                          \
  X(SPLIT_NAME, 0x76, TEXT)                                                                                        \
  X(MEMBER_LOCATION, 0x38, EXPRESSION)                                                                             \
  X(VIRTUAL_SLOT, 0x4d, EXPRESSION)

enum attribute {
#define X(name, number, form) AT_##name,
  DWARF_ATTRIBUTES(X)
#undef X
      AT_CHILDREN /* no attribute: children follow, and then end_children */
};

/* A string's value is its handle; a reference's, a section offset's and an address's is a symbol_ref. */
struct entry {
  uint32_t tag;
  uint64_t present;
  bool indexes_strings;    /* write_entry sets it */
  uint32_t address_offset; /* added to an address */
  uint64_t values[AT_CHILDREN + 1];
};

enum { MAX_CONTEXT_DEPTH = 32 };

struct cached_node {
  ir_metadata handle;
  uint32_t index;
};

struct recent_shape {
  uint64_t given, kept; /* attributes */
  uint32_t tag, code;
};

enum { CACHED_NODES = 2048, NODE_SLOTS = 4096, CACHED_OPERATIONS = 4096, CACHED_SHAPES = 256 };

struct dwarf_cache {
  struct helpers *helpers;
  struct recent_shape shapes[CACHED_SHAPES];
  struct cached_node slots[NODE_SLOTS];
  uint32_t node_count, operation_count;
  struct ir_di nodes[CACHED_NODES]; /* shared ones, which stay in place until dwarf_trim_cache */
  uint64_t operations[CACHED_OPERATIONS];
};

struct dwarf_writer {
  const struct dwarf_module *dwarf;
  struct dwarf_cache *cache; /* NULL while another thread has the writer */
  const struct ir_metadata_table *table;
  struct fragment *fragment;
  struct arena *arena;
  struct piece *pieces[DEBUG_SECTIONS];

  symbol_ref last_address, last_address_entry; /* in DEBUG_ADDRESSES */

  struct number_map strings, file_numbers, symbols, node_indices;
  ARRAY(const struct ir_di *) nodes;
  const struct ir_di **own_nodes; /* by handle; NULL until decoded */
  ir_metadata first_own;
  uint32_t own_count;
  ir_metadata last_signature; /* a subroutine type */
  struct ir_node last_types;
  ir_metadata last_file;
  uint32_t last_file_number;

  /* entities.c */
  index_array wanted; /* nodes that only this fragment can describe, and has referred to */
  struct number_map defined_members;
  struct number_map listed; /* pairs of a class or subprogram and one of its elements, or 0 once those are in */
  ir_metadata context[MAX_CONTEXT_DEPTH]; /* the namespaces and classes that are open */
  uint32_t context_depth;
};

void start_writer(struct dwarf_writer *writer, const struct dwarf_module *dwarf, struct dwarf_cache *cache,
                  const struct ir_metadata_table *table, struct fragment *fragment);

/* Names the run of handles that most of its nodes have: a body's own, or those that it is to describe. */
void own_handles(struct dwarf_writer *writer, ir_metadata first, uint32_t count);

struct piece *new_debug_piece(const struct dwarf_writer *writer, enum debug_section which);

static inline struct piece *debug_piece(struct dwarf_writer *writer, enum debug_section section) {
  if (unlikely(!writer->pieces[section])) writer->pieces[section] = new_debug_piece(writer, section);
  return writer->pieces[section];
}

symbol_ref debug_label(struct dwarf_writer *writer, enum debug_section section); /* of the piece's present end */

/* The numbered places. The bounds of sections are dwarf_begin_unit's and dwarf_end_unit's to define. */
enum function_place { FUNCTION_START, FUNCTION_END, FUNCTION_ENTRY, FUNCTION_PLACES };
enum {
  PLACE_OF_ADDRESSES = 1 + DEBUG_SECTIONS,
  PLACE_OF_STRINGS,
  PLACE_OF_TEXT,
  PLACE_OF_ABBREVIATIONS,
  PLACE_OF_FUNCTIONS = 1 << 17
};

static inline symbol_ref section_start(enum debug_section section) { return 1U + section; }

static inline symbol_ref function_place(uint32_t function, enum function_place which) {
  return PLACE_OF_FUNCTIONS + FUNCTION_PLACES * function + which;
}

/* Of a shared node's entry. */
static inline symbol_ref node_place(const struct dwarf_module *dwarf, ir_metadata handle) {
  return function_place(dwarf->module->global_count, FUNCTION_START) + handle;
}

static inline void define_here(struct dwarf_writer *writer, symbol_ref symbol, enum debug_section section) {
  struct piece *piece = debug_piece(writer, section);
  fragment_define(writer->fragment, symbol, piece, piece->bytes.length, 0);
}

const struct ir_di *find_debug_node(struct dwarf_writer *writer, ir_metadata handle);

/* Never NULL. The node lasts as long as the fragment. */
static inline const struct ir_di *debug_node(struct dwarf_writer *writer, ir_metadata handle) {
  uint32_t own = handle - writer->first_own;
  if (own < writer->own_count) return writer->own_nodes[own] ? writer->own_nodes[own] : find_debug_node(writer, handle);
  const struct dwarf_cache *cache = writer->cache;
  if (cache && handle && cache->slots[handle % NODE_SLOTS].handle == handle)
    return &cache->nodes[cache->slots[handle % NODE_SLOTS].index];
  return find_debug_node(writer, handle);
}

uint32_t file_number(struct dwarf_writer *writer, ir_metadata file);

static inline struct ir_node plain_node(const struct dwarf_writer *writer, ir_metadata handle) {
  return ir_metadata_node(writer->table, handle, writer->arena);
}

/* In DWARF 5, each string that bitcode shares between functions is written once, and its handle less one is its index.
 * Those that are surely no names are left out. */
static inline bool is_indexed_string(const struct dwarf_writer *writer, ir_metadata handle) {
  return handle <= writer->dwarf->indexed_strings && writer->dwarf->kinds[handle] == INDEXED_STRING;
}

void write_indexed_string(struct dwarf_writer *writer, ir_metadata handle);

/* Text up to its first zero, and a zero. */
void write_string(struct buffer *bytes, struct span text);

/* In LEB128, and quickly if it takes one or two bytes. */
static inline void write_unsigned(struct buffer *bytes, uint64_t value) {
  if (value < 1 << 7)
    buffer_byte(bytes, (uint8_t)value);
  else if (value < 1 << 14)
    buffer_integer(bytes, (value & 127) | 128 | value >> 7 << 8, 2, false);
  else
    buffer_uleb(bytes, value);
}

static inline void write_operation(struct buffer *bytes, uint8_t operation, uint64_t operand) {
  buffer_byte(bytes, operation);
  write_unsigned(bytes, operand);
}

/* A split unit has no relocations, so there this writes the index of a new entry in DEBUG_ADDRESSES. */
void write_address(struct dwarf_writer *writer, struct piece *piece, enum reference_kind kind, symbol_ref symbol,
                   int64_t offset);

static inline void write_plain_address(struct dwarf_writer *writer, struct piece *piece, symbol_ref symbol) {
  fragment_reference(writer->fragment, piece, REFERENCE_ABSOLUTE, writer->dwarf->address_size, symbol, 0);
}

static inline void start_entry(struct entry *entry, uint32_t tag) {
  entry->tag = tag;
  entry->present = entry->address_offset = 0;
}

static inline void set_always(struct entry *entry, enum attribute attribute, uint64_t value) {
  entry->present |= 1ULL << attribute;
  entry->values[attribute] = value;
}

/* Leaves the attribute out if the value is 0. */
static inline void set(struct entry *entry, enum attribute attribute, uint64_t value) {
  if (value) set_always(entry, attribute, value);
}

static inline bool entry_has(const struct entry *entry, enum attribute attribute) {
  return entry->present >> attribute & 1;
}

static inline void set_source(struct dwarf_writer *writer, struct entry *entry, const struct ir_di *node) {
  if (!node->line) return;
  set_always(entry, AT_FILE, file_number(writer, node->file));
  set_always(entry, AT_LINE, node->line);
}

/* Drops from `entry` the attributes that its tag cannot have. */
void write_entry(struct dwarf_writer *writer, struct entry *entry);

static inline void end_children(struct dwarf_writer *writer, const struct entry *entry) {
  if (entry_has(entry, AT_CHILDREN)) buffer_byte(&writer->pieces[DEBUG_INFO]->bytes, 0);
}
