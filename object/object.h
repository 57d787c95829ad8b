/* An ELF relocatable object under construction. Fragments are committed in order, which gives each piece its offset;
 * .text streams straight to the output, and the other sections follow it when the object is finished. */
#pragma once

#include "base/parallel_for.h"
#include "io/stream.h"
#include "object/fragment.h"
#include "object/options.h"
#include "object/stored_relocation.h"

struct object_symbol {
  struct span name;
  uint64_t value, size;
  uint32_t base;      /* by `place`: a section, an aliased symbol, or a common symbol's section number */
  uint32_t elf_index; /* assigned at the end */
  struct symbol_attributes attributes;
  uint8_t place; /* enum symbol_place */
  bool is_temporary;
  bool is_group_name; /* stands for nothing but a COMDAT group, which is `base` */
};

enum symbol_use_flag { USED_BY_NAME = 1 << 0, USED_THROUGH_TABLE = 1 << 1 };

/* A data field that waits for symbols of later fragments. */
struct fixup {
  uint64_t offset;
  int64_t addend; /* the field's value, once resolved */
  uint32_t symbol, minus;
  uint32_t size;
};

/* A field of 4 bytes that gets the offset of a numbered place of its own section. The workers fill these in. */
struct link {
  uint32_t offset, number, addend;
};

struct numbered_place {
  uint32_t section; /* its `number`, or 0 if the place is not defined */
  uint32_t offset;
};

enum { PLACES_PER_PAGE = 1024 };

struct object_section {
  struct section spec;
  uint32_t number; /* one more than its index while fragments are committed */
  uint64_t size, alignment;
  uint64_t written; /* less than `size` only during a commit */
  bool has_relocations;
  struct stream bytes, relocations;
  ARRAY(struct fixup) fixups;
  ARRAY(struct link) links;                      /* by offset */
  uint32_t symbol, linked;                       /* its own, and that of `spec.linked`; or 0 */
  uint32_t group, next_in_group, next_with_hash; /* or MAP_ABSENT */
  uint32_t elf_index, name_offset;               /* assigned at the end, like the next three */
  uint64_t file_offset, relocations_offset, relocations_size;
};

struct object_group {
  uint32_t signature; /* a symbol */
  uint32_t first_section, flags;
  uint64_t file_offset, size;
};

enum { OBJECT_TEXT = 0, OBJECT_HEADER_SIZE = 64 };

struct object {
  struct arena *arena;
  const struct object_context *context;
  struct output *output, *scratch;
  ARRAY(struct object_symbol) symbols; /* none, the module's globals, then the rest */
  ARRAY(uint8_t) uses; /* by symbol: enum symbol_use_flag. Apart, so that relocations find it in the cache. */
  ARRAY(struct object_section *) sections;
  ARRAY(struct object_group) groups;
  ARRAY(struct numbered_place *) pages; /* NULL for one without places */
  struct name_map symbols_by_name;
  struct number_map sections_by_hash, groups_by_signature;
  uint32_t searches; /* for a name among the globals, which enter symbols_by_name after a few */
  enum debug_compression compression;
  struct output *split; /* if set, it gets the sections whose names end in ".dwo", as an object of their own */
  bool is_partial;      /* most of the module is left out, so even temporary names may stay undefined */
};

void object_init(struct object *object, struct arena *arena, const struct object_context *context,
                 struct output *output, struct output *scratch);

/* Stores addends in the fragment's bytes, and keeps no pointer into it. Uses the fragment's arena for scratch. */
void object_commit(struct object *object, struct fragment *fragment);

/* How many symbols need an entry of their own in the format's table of addresses. */
uint32_t object_table_entries(const struct object *object);

/* Writes all but .text, and the header. The caller then publishes the outputs. */
void object_finish(struct object *object, struct span source_name, struct executor *executor);

/* The rest is shared by the writer's own files. */

/* Whether a relocation or a group names it, so that the symbol table must list it. */
static inline bool object_uses(const struct object *object, uint32_t symbol) {
  return object->uses.items[symbol] & USED_BY_NAME;
}

/* Whether a data field may name the symbol's section instead, which spares the symbol. */
bool object_may_fold(const struct object *object, const struct object_symbol *symbol, bool has_addend);

/* Follows aliases, and sorts the fixups and gives each its value or a size of 0. */
void object_resolve(struct object *object);

/* Moves the ".dwo" sections of a resolved object to a new one, which writes to `output`. */
void object_split(struct object *object, struct object *split, struct output *output);

/* Appends the final bytes of a chunk that lies `start` bytes into its section, without the zeros that follow it. Any
 * thread may, once the object is resolved and its scratch output is settled. */
void object_read_chunk(const struct object *object, const struct object_section *section,
                       const struct stream_chunk *chunk, uint64_t start, struct buffer *out);
void object_compress(struct object *object, struct executor *executor);

static inline struct numbered_place object_numbered_place(const struct object *object, uint32_t number) {
  uint32_t page = number / PLACES_PER_PAGE;
  if (page >= object->pages.count || !object->pages.items[page]) return (struct numbered_place){0};
  return object->pages.items[page][number % PLACES_PER_PAGE];
}

uint32_t object_section_symbol(struct object *object, uint32_t section);

/* The value of a field of `size` bytes that holds the distance between two symbols. */
int64_t object_difference(const struct object *object, const struct object_symbol *symbol,
                          const struct object_symbol *minus, int64_t addend, unsigned size);
