/* The position-independent result of one task: pieces of sections, relocations and symbols. It depends only on the
 * module and the options. Build it in an arena; spans passed in must live as long as that arena's contents.
 *
 * Assembly output prints the same fragment: bytes become data directives and symbols become labels, so only code
 * needs to supply text. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "object/format.h"
#include "object/section.h"

/* A kind in the top two bits and an index below. Zero is no symbol.
 *   global: a global of the module, by its index.
 *   name:   any symbol by its name: the module's global of that name, one that some fragment defines, or else an
 *           undefined one. Names that start with ".L" are temporary, and left out of the object where possible.
 *   label:  a place that only this fragment knows.
 *   number: a place outside the symbol table that all fragments know by a number above 0, which is much cheaper than a
 *           name. It must be defined before it is used, but for fragment_difference within one section. */
typedef uint32_t symbol_ref;
enum symbol_ref_kind { SYMBOL_NUMBER, SYMBOL_GLOBAL, SYMBOL_NAME, SYMBOL_LABEL };
enum { SYMBOL_INDEX_BITS = 30 };

static inline symbol_ref make_symbol_ref(enum symbol_ref_kind kind, uint32_t index) {
  return (uint32_t)kind << SYMBOL_INDEX_BITS | index;
}
static inline enum symbol_ref_kind symbol_kind(symbol_ref symbol) { return symbol >> SYMBOL_INDEX_BITS; }
static inline uint32_t symbol_index(symbol_ref symbol) { return symbol & ((1U << SYMBOL_INDEX_BITS) - 1); }
static inline symbol_ref global_symbol(uint32_t index) { return make_symbol_ref(SYMBOL_GLOBAL, index); }

/* Without a binding, a defined symbol is local and an undefined one is global. */
enum symbol_binding { BINDING_UNSET, BINDING_LOCAL, BINDING_GLOBAL, BINDING_WEAK };

/* A zero field leaves what the module or another fragment says. */
struct symbol_attributes {
  uint8_t binding; /* enum symbol_binding */
  uint8_t type;    /* STT_* */
  uint8_t other;   /* STV_*, and the target's bits of st_other */
  bool is_kept;    /* listed in the object even if undefined and unused */
};

/* A global of the module as the object knows it. Private and unnamed globals have temporary names. */
struct module_symbol {
  struct span name;
  struct symbol_attributes attributes;
  bool is_retained; /* in llvm.used, so the linker must keep it */
};

/* Starts the temporary names that we make up, apart from those of private globals and of inline assembly. */
#define OWN_LABEL ".L$"

static inline bool is_temporary_name(struct span name) { return span_starts_with(name, SPAN(".L")); }

struct relocation {
  uint64_t offset;
  int64_t addend;
  symbol_ref symbol, minus; /* `minus` is for REFERENCE_DIFFERENCE */
  uint32_t type;            /* the target's ELF number, or a COMPOSED_RELOCATION; of a difference, see fragment_index */
  uint16_t kind, size;      /* enum reference_kind, and the bytes of a data field */
};

/* Pieces join their section in the order they were made, fragment after fragment. */
struct piece {
  struct section section;
  uint32_t index;
  uint64_t alignment;
  /* If set, a symbol that this piece defines: the piece is dropped when an earlier one has defined it. For what
   * many fragments need once, such as a helper function or a CIE. Only names and numbers may point into such a piece.
   */
  symbol_ref once;
  struct buffer bytes;
  uint64_t zeros; /* bytes that follow `bytes`; all of a SHT_NOBITS piece */
  ARRAY(struct relocation) relocations;
  /* In assembly output, printed in place of the bytes and relocations if not empty. It must assemble to the same
   * size, and not define the fragment's symbols or switch sections. */
  struct buffer text;
};

enum symbol_place {
  PLACE_NONE,     /* attributes only, and a size if not zero */
  PLACE_PIECE,    /* at offset `value` in piece `base` */
  PLACE_ABSOLUTE, /* the number `value` */
  PLACE_COMMON,   /* aligned to `value`; `base` is a section number of the target's, or 0 for SHN_COMMON */
  PLACE_ALIAS     /* at offset `value` from the symbol `base` */
};

struct symbol_definition {
  uint64_t value, size;
  symbol_ref symbol;
  uint32_t place, base;
  struct symbol_attributes attributes;
};

struct label {
  uint64_t offset;
  uint64_t piece; /* its index, or LABEL_UNBOUND */
};
#define LABEL_UNBOUND UINT64_MAX

/* What all fragments of a module share. */
struct object_context {
  const struct object_format *format;
  const struct module_symbol *symbols; /* by global index */
  uint32_t symbol_count;
  struct included_files *included; /* for assembly to read from; NULL in a merge */
};

/* Counts for --stats. */
struct event_counter {
  void (*count)(struct event_counter *counter, const char *event, uint64_t count);
};

/* The common entries of unwind tables that an earlier fragment of the same batch has made. */
struct made_entries {
  bool has_plain, has_debug;
  symbol_ref personality; /* of the last one that has a personality, if that is a global */
};

enum { FRAGMENT_SHARED_BITS = 1 << 16 };

struct fragment {
  struct arena *arena;
  struct event_counter *counter; /* or NULL */
  const struct object_context *context;
  /* If set, bits that it shares with the fragments that are committed beside it, for pieces that only one need make. */
  uint64_t *shared_bits;
  struct made_entries *made_entries; /* likewise, or NULL */
  uint32_t number;                   /* unique in the module, and the same in every run */
  ARRAY(struct piece *) pieces;
  ARRAY(struct span) names;
  ARRAY(struct label) labels;
  ARRAY(struct symbol_definition) definitions;
  struct name_map name_indices;
  struct buffer summary;  /* for the target's finish hook: no pointers, no padding, and only global symbols */
  struct buffer preamble; /* in assembly output, printed before the pieces */
  struct buffer log;      /* text for the user, such as --print-after's */
  struct buffer warnings; /* one a line, each perhaps after its details */
};

void fragment_init(struct fragment *fragment, struct arena *arena, const struct object_context *context,
                   uint32_t number);

/* `event` is a string constant, such as "delay slots filled". */
static inline void fragment_count(const struct fragment *fragment, const char *event, uint64_t count) {
  if (is_watching(fragment->counter) && count) fragment->counter->count(fragment->counter, event, count);
}

/* `details` may be NULL. */
void fragment_warn(struct fragment *fragment, const struct details *details, const char *format, ...) PRINTF_LIKE(3, 4);

/* A new, empty piece. The pointer stays valid. */
struct piece *fragment_piece(struct fragment *fragment, struct section section, uint64_t alignment);

symbol_ref fragment_name(struct fragment *fragment, struct span name);
symbol_ref fragment_joined_name(struct fragment *fragment, struct span prefix, struct span rest);
symbol_ref fragment_format_name(struct fragment *fragment, const char *format, ...) PRINTF_LIKE(2, 3);

/* The name of a block whose address is taken, by its index in the IR. The function's fragment must define it. */
symbol_ref fragment_block_address(struct fragment *fragment, uint32_t function, uint32_t block);

/* A label to be placed later by fragment_define, and one placed now. */
symbol_ref fragment_label(struct fragment *fragment);
symbol_ref fragment_label_at(struct fragment *fragment, const struct piece *piece, uint64_t offset);

/* Places a symbol of any kind. */
void fragment_define(struct fragment *fragment, symbol_ref symbol, const struct piece *piece, uint64_t offset,
                     uint64_t size);

/* Sets attributes of a global or a name, whether or not this fragment defines it. */
void fragment_declare(struct fragment *fragment, symbol_ref symbol, struct symbol_attributes attributes);

/* The general form of the two above, for globals and names. */
static inline void fragment_add_definition(struct fragment *fragment, struct symbol_definition definition) {
  array_push(fragment->arena, &fragment->definitions, definition);
}

/* Relocates an instruction. The entry always names the symbol itself, never its section, and entries keep the order
 * they were added in. Without `has_addends`, the caller puts the addend in the instruction. */
static inline void piece_relocate(struct piece *piece, uint64_t offset, uint32_t type, symbol_ref symbol,
                                  int64_t addend) {
  array_push(piece->bytes.arena, &piece->relocations,
             (struct relocation){.offset = offset, .addend = addend, .symbol = symbol, .type = type});
}

/* Appends a data field of 4 or 8 bytes that refers to symbol + addend. The writer stores the addend. */
void fragment_reference(struct fragment *fragment, struct piece *piece, enum reference_kind kind, unsigned size,
                        symbol_ref symbol, int64_t addend);

/* Appends a field of 1 to 8 bytes that holds symbol - minus + addend. Any fragments may define the two. */
void fragment_difference(struct fragment *fragment, struct piece *piece, unsigned size, symbol_ref symbol,
                         symbol_ref minus, int64_t addend);

/* Appends, as a ULEB128 of 4 bytes, which entry of `size` bytes in a table the symbol is. Both must be defined by
 * this fragment or an earlier one. */
void fragment_index(struct fragment *fragment, struct piece *piece, symbol_ref symbol, symbol_ref table, unsigned size);

/* Appends a number in the target's byte order. */
static inline void fragment_integer(const struct fragment *fragment, struct piece *piece, uint64_t value,
                                    unsigned size) {
  buffer_integer(&piece->bytes, value, size, fragment->context->format->is_big_endian);
}

/* The name of a global or a name; empty for a label. */
struct span fragment_symbol_name(const struct fragment *fragment, symbol_ref symbol);

/* Appends a symbol as assembly text spells it, quoted if need be. */
void fragment_print_symbol(const struct fragment *fragment, struct buffer *text, symbol_ref symbol);
void print_symbol_name(struct buffer *text, struct span name);
