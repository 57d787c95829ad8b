#include "object/section.h"

#include "base/buffer.h"
#include "base/map.h"

#define SECTION(text, kind, bits, each) \
  { .name = {text, sizeof(text) - 1}, .type = (kind), .flags = (bits), .entry_size = (each) }

enum { WRITABLE = SHF_ALLOC | SHF_WRITE, MERGED = SHF_ALLOC | SHF_MERGE };

static const struct section known_sections[] = {
    [SECTION_TEXT] = SECTION(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 0),
    [SECTION_DATA] = SECTION(".data", SHT_PROGBITS, WRITABLE, 0),
    [SECTION_BSS] = SECTION(".bss", SHT_NOBITS, WRITABLE, 0),
    [SECTION_READ_ONLY] = SECTION(".rodata", SHT_PROGBITS, SHF_ALLOC, 0),
    [SECTION_RELOCATED_READ_ONLY] = SECTION(".data.rel.ro", SHT_PROGBITS, WRITABLE, 0),
    [SECTION_THREAD_DATA] = SECTION(".tdata", SHT_PROGBITS, WRITABLE | SHF_TLS, 0),
    [SECTION_THREAD_BSS] = SECTION(".tbss", SHT_NOBITS, WRITABLE | SHF_TLS, 0),
    [SECTION_CONSTANTS_4] = SECTION(".rodata.cst4", SHT_PROGBITS, MERGED, 4),
    [SECTION_CONSTANTS_8] = SECTION(".rodata.cst8", SHT_PROGBITS, MERGED, 8),
    [SECTION_CONSTANTS_16] = SECTION(".rodata.cst16", SHT_PROGBITS, MERGED, 16),
    [SECTION_CONSTANTS_32] = SECTION(".rodata.cst32", SHT_PROGBITS, MERGED, 32),
    [SECTION_INIT_ARRAY] = SECTION(".init_array", SHT_INIT_ARRAY, WRITABLE, 0),
    [SECTION_FINI_ARRAY] = SECTION(".fini_array", SHT_FINI_ARRAY, WRITABLE, 0),
    [SECTION_UNWIND] = SECTION(".eh_frame", SHT_PROGBITS, SHF_ALLOC, 0),
    [SECTION_EXCEPTION_TABLE] = SECTION(".gcc_except_table", SHT_PROGBITS, SHF_ALLOC, 0),
    SECTION(".sbss", SHT_NOBITS, WRITABLE, 0),
    SECTION(".preinit_array", SHT_PREINIT_ARRAY, WRITABLE, 0),
    SECTION(".note.GNU-stack", SHT_PROGBITS, 0, 0),
    SECTION(".note", SHT_NOTE, SHF_ALLOC, 0),
    SECTION(".llvm.offloading", SHT_LLVM_OFFLOADING, 0, 0),
    SECTION(".llvm.lto", SHT_LLVM_LTO, 0, 0),
};

const struct section_letter section_letters[] = {
    {SHF_ALLOC, 'a'}, {SHF_WRITE, 'w'},      {SHF_EXECINSTR, 'x'}, {SHF_MERGE, 'M'}, {SHF_STRINGS, 'S'},
    {SHF_TLS, 'T'},   {SHF_GNU_RETAIN, 'R'}, {SHF_EXCLUDE, 'e'},   {SHF_GROUP, 'G'}, {0}};

const char *const section_type_names[] = {[SHT_PROGBITS] = "progbits",     [SHT_NOTE] = "note",
                                          [SHT_NOBITS] = "nobits",         [SHT_INIT_ARRAY] = "init_array",
                                          [SHT_FINI_ARRAY] = "fini_array", [SHT_PREINIT_ARRAY] = "preinit_array"};

struct section standard_section(enum section_kind kind) {
  return known_sections[kind];
}

uint64_t section_hash(const struct section *section) {
  uint64_t hash = hash_bytes(section->name.data, section->name.length);
  if (section->group.length) hash ^= mix_bits(hash_bytes(section->group.data, section->group.length));
  if (section->linked.length) hash += hash_bytes(section->linked.data, section->linked.length);
  return hash;
}

static bool is_in_family(struct span name, struct span family) {
  return span_starts_with(name, family) && (name.length == family.length || name.data[family.length] == '.');
}

struct section section_by_name(struct span name, struct section fallback) {
  for (size_t i = 0; i < COUNT_OF(known_sections); i++) {
    if (!is_in_family(name, known_sections[i].name)) continue;
    fallback.type = known_sections[i].type;
    fallback.flags |= known_sections[i].flags;
    break;
  }
  fallback.name = name;
  return fallback;
}

struct section section_with_suffix(struct arena *arena, struct section section, struct span suffix) {
  size_t length = section.name.length + 1 + suffix.length;
  struct buffer name = {arena_allocate(arena, length + 1), 0, length + 1, arena};
  buffer_append(&name, section.name.data, section.name.length);
  buffer_byte(&name, '.');
  buffer_append(&name, suffix.data, suffix.length);
  section.name = buffer_span(&name);
  return section;
}

struct section section_beside(struct arena *arena, enum section_kind kind, const struct section *code) {
  struct section section = standard_section(kind);
  struct span suffix = code->name;
  section.group = code->group;
  section.is_plain_group = code->is_plain_group;
  return span_take(&suffix, ".text.") ? section_with_suffix(arena, section, suffix) : section;
}
