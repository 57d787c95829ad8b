/* The end of an object: all that follows .text. One thread lays it out as parts (elf_layout.c), whose bytes any thread
 * can then make (elf.c). Sections are numbered: none, the string table, the groups, each section followed by its
 * relocations, the symbol table, and its extended section numbers if there are many. */
#pragma once

#include "object/object.h"

enum { STRINGS_INDEX = 1, FIRST_GROUP_INDEX = 2, RUN_SIZE = 128 << 10 };

/* The start of the string table. */
#define FIXED_NAMES "\0.strtab\0.symtab\0.group\0.symtab_shndx"
enum { STRINGS_NAME = 1, SYMBOLS_NAME = 9, GROUP_NAME = 17, EXTENDED_NAME = 24 };

enum part_kind {
  PART_CONTENTS,    /* a stretch */
  PART_RELOCATIONS, /* a stretch */
  PART_LATE_TEXT,   /* chunk `first` of the late ones */
  PART_GROUP,       /* group `first` */
  PART_SYMBOLS,     /* of `listed`; their names begin at `start` in the string table */
  PART_EXTENDED_NUMBERS,
  PART_SYMBOL_NAMES,
  PART_SECTION_NAMES, /* of the sections; the first part has the fixed names too */
  PART_SECTION_HEADERS,
  PART_LEADING_HEADERS,
  PART_GROUP_HEADERS,
  PART_CLOSING_HEADERS,
};

struct elf_part {
  enum part_kind kind;
  uint32_t first, end;
  const struct stretch *stretch;
  uint64_t offset, start;
};

struct extent {
  uint64_t offset, size;
};

struct elf_layout {
  struct object *object;
  struct object_format format;
  unsigned word;
  index_array listed; /* the symbols in the table: none, the file's, locals, globals */
  uint32_t first_global, symbols_index, section_count;
  struct extent symbols, extended, strings;
  uint64_t section_table, size;

  ARRAY(struct elf_part) parts;
  index_array runs; /* the first part of each run of neighbours that are made together, and the count of all */
};

/* The object must be resolved. */
struct elf_layout lay_out_elf(struct object *object, struct span source_name);

static inline struct span relocation_prefix(const struct elf_layout *layout, const struct object_section *section) {
  if (!section->has_relocations) return SPAN("");
  return layout->format.has_addends ? SPAN(".rela") : SPAN(".rel");
}

static inline unsigned symbol_size(const struct elf_layout *layout) {
  return layout->format.is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static inline unsigned section_header_size(const struct elf_layout *layout) {
  return layout->format.is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static inline const struct object_symbol *listed_symbol(const struct elf_layout *layout, uint32_t index) {
  return &layout->object->symbols.items[layout->listed.items[index]];
}
