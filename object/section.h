/* Sections are named by value: pieces with the same name, group and link share one. */
#pragma once

#include <elf.h>

#include "base/arena.h"
#include "base/span.h"

struct section {
  struct span name;
  struct span group;                /* the COMDAT signature, or empty */
  uint32_t type, flags, entry_size; /* SHT_*, and SHF_* without SHF_GROUP */
  bool is_plain_group;              /* no COMDAT: the linker keeps every such group, each whole or not at all */
  struct span linked;               /* with SHF_LINK_ORDER: a symbol of the section that this one lives and dies with */
};

/* LLVM's types of sections. */
enum {
  SHT_LLVM_LINKER_OPTIONS = 0x6fff4c01,
  SHT_LLVM_DEPENDENT_LIBRARIES = 0x6fff4c04,
  SHT_LLVM_OFFLOADING = 0x6fff4c0b,
  SHT_LLVM_LTO = 0x6fff4c0c
};

enum section_kind {
  SECTION_TEXT,
  SECTION_DATA,
  SECTION_BSS,
  SECTION_READ_ONLY,
  SECTION_RELOCATED_READ_ONLY,
  SECTION_THREAD_DATA,
  SECTION_THREAD_BSS,
  SECTION_CONSTANTS_4, /* these four are merged by the linker, so they hold no relocations */
  SECTION_CONSTANTS_8,
  SECTION_CONSTANTS_16,
  SECTION_CONSTANTS_32,
  SECTION_INIT_ARRAY,
  SECTION_FINI_ARRAY,
  SECTION_UNWIND,
  SECTION_EXCEPTION_TABLE,
  SECTION_KINDS
};

struct section standard_section(enum section_kind kind);

static inline bool is_same_text(struct span a, struct span b) {
  return a.length == b.length && (a.data == b.data || span_starts_with(a, b));
}

/* Sections of one name stay apart if the linker must treat them differently; other flags add up. */
static inline bool is_same_section(const struct section *a, const struct section *b) {
  return is_same_text(a->name, b->name) && is_same_text(a->group, b->group) && a->type == b->type &&
         is_same_text(a->linked, b->linked) && a->entry_size == b->entry_size &&
         !((a->flags ^ b->flags) & (SHF_MERGE | SHF_STRINGS | SHF_TLS | SHF_LINK_ORDER));
}

uint64_t section_hash(const struct section *section);

/* The type and flags that assemblers infer from a name such as ".bss.x" or ".note.y"; `fallback`'s for other names. */
struct section section_by_name(struct span name, struct section fallback);

/* ".text" and "f" give ".text.f". */
struct section section_with_suffix(struct arena *arena, struct section section, struct span suffix);

/* Where the jump tables or exception table of the code in `code` go, so that the linker keeps or drops both. */
struct section section_beside(struct arena *arena, enum section_kind kind, const struct section *code);

static inline void link_section(struct section *section, struct span symbol) {
  section->flags |= SHF_LINK_ORDER;
  section->linked = symbol;
}

/* How a .section directive spells flags and types. The letters end with a row of zeros. */
extern const struct section_letter {
  uint32_t flag;
  char letter;
} section_letters[];
extern const char *const section_type_names[SHT_PREINIT_ARRAY + 1];
