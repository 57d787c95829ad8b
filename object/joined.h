/* A few fragments, joined by the worker that made them so that their commit has little left to do. Neighbouring pieces
 * of a section become one slice, and labels become offsets in slices. The commit only gives each slice its offset and
 * defines symbols; it never looks at a relocation.
 *
 * The result has two parts. The directory is for the commit. The payload has each slice's fields and bytes, which
 * workers read again at the end, when every place is known. */
#pragma once

#include "object/fragment.h"
#include "object/packed.h"

/* How relocations use a symbol. A data field may name the symbol's section instead. */
enum symbol_use_flag {
  USED_BY_NAME = 1 << 0,
  USED_THROUGH_TABLE = 1 << 1,
  USED_IN_FIELD = 1 << 2,
  USED_WITH_ADDEND = 1 << 3, /* in a field */
};

/* In a directory, a name's index is into `names`, and a label is the start of the slice with its index. */
enum { NO_SLICE = (1 << SYMBOL_INDEX_BITS) - 1 };

/* Text is given by its offset in `strings`. */
struct joined_name {
  uint64_t start, length;
};

struct joined_section {
  uint64_t hash, start; /* of its name, which the other two follow */
  uint32_t name_length, group_length, linked_length;
  uint32_t type, flags, entry_size;
  uint32_t signature; /* the global that its group is named after, if it defines that; or 0 */
  bool is_plain_group;
};

struct slice {
  uint64_t alignment; /* no piece in it needs more, so its padding does not depend on its offset */
  uint64_t size, zeros;
  uint64_t start;              /* in the payload: its fields, then its bytes */
  uint32_t field_count;        /* in records */
  uint32_t entries;            /* that they need in the table of relocations */
  uint32_t section, flags;     /* of all its pieces */
  symbol_ref once;             /* as a piece's */
  bool is_streamed, has_fills; /* its bytes are final, and come next in `text`; or else some fields change them */
};

/* What fields refer to, other than globals and the numbers in differences. */
struct anchor_request {
  uint64_t offset; /* from a label */
  symbol_ref target;
  uint32_t owner; /* the one slice that needs it, if that may be dropped; else NO_SLICE */
  uint8_t uses;   /* enum symbol_use_flag */
};

struct number_definition {
  uint32_t number, slice;
  uint64_t offset;
};

struct directory {
  struct span text, strings;
  ARRAY(struct joined_section) sections;
  ARRAY(struct joined_name) names;
  ARRAY(struct slice) slices;
  ARRAY(struct anchor_request) anchors;
  ARRAY(struct number_definition) numbers;
  ARRAY(struct symbol_definition) definitions; /* a piece is a slice here */
};

/* A relocation in half the room, whose offset is in its slice and whose names are anchors. The `type` of a difference
 * is its `minus`, with the kind in the low bits. One that does not fit is wide: a whole `struct relocation` follows. */
struct field {
  uint32_t offset;
  symbol_ref symbol;
  int32_t addend;
  uint32_t bits;
};

enum { FIELD_TYPE_BITS = 24, FIELD_KIND_SHIFT = 24, FIELD_SIZE_SHIFT = 27, FIELD_WIDE_SHIFT = 31 };

/* Returns the next. */
static inline const struct field *read_field(const struct field *field, struct relocation *relocation) {
  if (unlikely(field->bits >> FIELD_WIDE_SHIFT)) {
    memcpy(relocation, field + 1, sizeof *relocation);
    return field + 1 + sizeof *relocation / sizeof *field;
  }
  uint32_t type = field->bits & low_mask(FIELD_TYPE_BITS), kind = field->bits >> FIELD_KIND_SHIFT & 7;
  bool is_difference = kind == REFERENCE_DIFFERENCE;
  *relocation = (struct relocation){.offset = field->offset,
                                    .addend = field->addend,
                                    .symbol = field->symbol,
                                    .minus = is_difference ? make_symbol_ref(type & 3, type >> 2) : 0,
                                    .type = is_difference ? 0 : type,
                                    .kind = (uint16_t)kind,
                                    .size = (uint16_t)(field->bits >> FIELD_SIZE_SHIFT)};
  return field + 1;
}

/* Where joined fragments go. Several joins may append to the same buffers. */
struct join_target {
  struct buffer *directory, *payload;
  uint8_t *global_uses; /* by global: enum symbol_use_flag. All threads add to it. */
  bool streams_text;
};

/* Allocates from the fragments' arena. */
void join_fragments(struct fragment *const *fragments, uint32_t count, struct join_target target);

/* It points into the packed bytes. */
struct directory unpack_directory(struct unpacker *unpacker);

/* Whether a gap before aligned code gets the format's filler rather than zeros. */
static inline bool is_filled_gap(const struct object_format *format, uint32_t section_flags, uint64_t size) {
  enum { MOST_FILLED = 1 << 16 };
  return format->code_padding && size <= MOST_FILLED && section_flags & SHF_EXECINSTR;
}

void fill_gap(const struct object_format *format, struct buffer *out, uint64_t size);

/* Fewer zeros than this are stored like other bytes. */
enum { SMALLEST_HOLE = 4096 };

/* Whether such uses of a temporary symbol may name its section instead, which spares the symbol. In a merged section,
 * only the symbol tells which entry an offset starts from. */
static inline bool may_name_section(uint8_t uses, uint32_t section_flags) {
  return !(uses & USED_BY_NAME) && !(section_flags & (uses & USED_WITH_ADDEND ? SHF_TLS | SHF_MERGE : SHF_TLS));
}

/* A format that cannot pack a composed type takes an entry for each of its bytes. */
static inline uint32_t relocation_entries(const struct object_format *format, uint32_t type) {
  return likely(type <= UINT8_MAX) || format->packs_composed_types ? 1 : 1 + log2_floor(type) / 8;
}

static inline uint64_t section_size_limit(const struct object_format *format) {
  return format->is_64_bit ? INT64_MAX / 4 : UINT32_MAX;
}

_Noreturn void refuse_large_section(struct arena *arena, struct span name);
