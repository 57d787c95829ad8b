/* An ELF relocatable object under construction. Joined fragments are committed in order, which gives each slice its
 * offset. .text may stream straight to the output. The workers make and write all else when the object is finished. */
#pragma once

#include "base/parallel_for.h"
#include "io/output.h"
#include "object/joined.h"
#include "object/options.h"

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

/* What a request became: a place and perhaps its section's symbol, or else just a symbol. */
struct anchor {
  uint64_t offset;
  uint32_t symbol;
  uint32_t section; /* its `number`, or 0 */
};

/* Bytes that wait for the end: in memory, or else in the scratch output. */
struct stored {
  const uint8_t *data; /* or NULL */
  uint64_t offset;
};

/* A slice in its section. */
struct chunk {
  struct chunk *next;
  const struct anchor *anchors;
  struct stored stored; /* its fields, then its bytes */
  uint64_t offset, size;
  uint32_t field_count;
  uint32_t filler : 31; /* bytes of it before `offset` */
  uint32_t has_fills : 1;
};

/* The chunks up to the next stretch's first, which have no holes between them and are read together. */
struct stretch {
  struct stretch *next;
  struct chunk *first;
  uint64_t entries, weight;
};

static inline const struct chunk *stretch_end(const struct stretch *stretch) {
  return stretch->next ? stretch->next->first : NULL;
}

static inline uint64_t chunk_start(const struct chunk *chunk) { return chunk->offset - chunk->filler; }

struct numbered_place {
  uint32_t section; /* its `number`, or 0 if the place is not defined */
  uint32_t offset;
};

enum { PLACES_PER_PAGE = 1024 };

struct object_section {
  struct section spec;
  uint32_t number; /* one more than its index while fragments are committed */
  uint64_t size, alignment;
  bool has_relocations;
  struct chunk *last_chunk;
  struct stretch *stretches, *last_stretch;
  struct stretch *compressed;                    /* its contents instead, or NULL */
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
  ARRAY(uint8_t) uses;                 /* by symbol: enum symbol_use_flag */
  uint8_t *global_uses;                /* more of them, for a join_target */
  ARRAY(struct object_section *) sections;
  ARRAY(struct object_group) groups;
  ARRAY(struct numbered_place *) pages;  /* NULL for one without places */
  ARRAY(const struct chunk *) late_text; /* what could not stream, as it has fields to fill in */
  uint64_t room;                         /* for more payloads in memory */
  const struct object *home;             /* whose symbols its fields name: itself, unless it was split off */
  struct name_map symbols_by_name;
  struct number_map sections_by_hash, groups_by_signature;
  uint32_t searches; /* for a name among the globals, which enter symbols_by_name after a few */
  enum debug_compression compression;
  struct output *split; /* if set, it gets the sections whose names end in ".dwo", as an object of their own */
  bool streams_text;
  bool is_partial; /* most of the module is left out, so even temporary names may stay undefined */
};

void object_init(struct object *object, struct arena *arena, const struct object_context *context,
                 struct output *output, struct output *scratch);

/* Keeps a payload until the object is finished. If the result has `data`, the caller must leave the bytes there. */
struct stored object_store(struct object *object, struct span payload);

/* Keeps no pointer into the directory. */
void object_commit(struct object *object, const struct directory *directory, struct stored payload,
                   struct arena *scratch);

/* How many symbols need an entry of their own in the format's table of addresses. */
uint32_t object_table_entries(const struct object *object);

/* Writes all but .text, and the header. The caller then publishes the outputs. */
void object_finish(struct object *object, struct span source_name, struct executor *executor);

/* The rest is shared by the writer's own files. */

/* Whether a relocation or a group names it, so that the symbol table must list it. */
static inline bool object_uses(const struct object *object, uint32_t symbol) {
  return object->uses.items[symbol] & USED_BY_NAME;
}

/* Whether such uses may name the symbol's section instead. */
static inline bool object_may_fold(const struct object *object, const struct object_symbol *symbol, uint8_t uses) {
  return symbol->is_temporary && symbol->place == PLACE_PIECE &&
         may_name_section(uses, object->sections.items[symbol->base]->spec.flags);
}

/* Follows aliases, and settles which symbols the relocations name. */
void object_resolve(struct object *object);

/* Gives the ".dwo" sections of a resolved object to a new one, which writes to `output`. That must be written before
 * the first one drops them. */
void object_split(struct object *object, struct object *split, struct output *output);
void object_drop_split(struct object *object);

/* Makes final bytes, on any thread, once the object is resolved and its scratch output is settled. */
struct chunk_reader {
  const struct object *object;
  struct buffer window; /* on the scratch output; give it an arena */
  uint64_t window_start;
};

/* Appends a section's bytes from the start of `first` to the end of the chunk before `end`. */
void read_contents(struct chunk_reader *reader, const struct chunk *first, const struct chunk *end, struct buffer *out);

static inline unsigned relocation_size(const struct object_format *format) {
  return format_word_size(format) * (2 + format->has_addends);
}

/* Appends the stretch's entries of the table of relocations. The symbols must have their numbers. */
void read_relocations(struct chunk_reader *reader, const struct stretch *stretch, struct buffer *out);

void object_compress(struct object *object, struct executor *executor);

static inline struct numbered_place object_numbered_place(const struct object *object, uint32_t number) {
  uint32_t page = number / PLACES_PER_PAGE;
  if (page >= object->pages.count || !object->pages.items[page]) return (struct numbered_place){0};
  return object->pages.items[page][number % PLACES_PER_PAGE];
}

uint32_t object_section_symbol(struct object *object, uint32_t section);
