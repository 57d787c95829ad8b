/* Writes the end of an object. Sections are numbered: none, the string table, the groups, each section followed by
 * its relocations, the symbol table, and its extended section numbers if there are many. */
#include "base/sort.h"
#include "io/object.h"

enum { STRINGS_INDEX = 1, FIRST_GROUP_INDEX = 2, STAGING_SIZE = 8 << 10, LARGEST_FILE_ALIGNMENT = 64 };

/* The start of the string table. */
static const char fixed_names[] = "\0.strtab\0.symtab\0.group\0.symtab_shndx";
enum { STRINGS_NAME = 1, SYMBOLS_NAME = 9, GROUP_NAME = 17, EXTENDED_NAME = 24 };

struct extent {
  uint64_t offset, size;
};

struct writer {
  struct object *object;
  struct object_format format;
  unsigned word;
  struct buffer staged; /* small fields on their way to the output */
  struct buffer loaded; /* for stream_load */
  index_array listed;   /* the symbols in the table, locals first */
  uint32_t first_global, symbols_index, section_count;
  uint64_t strings_size; /* so far */
  struct extent symbols, extended, strings;
};

struct section_header {
  uint32_t name, type;
  uint64_t flags;
  struct extent extent;
  uint32_t link, info;
  uint64_t alignment, entry_size;
};

static inline void put(struct writer *writer, uint64_t value, unsigned size) {
  buffer_integer(&writer->staged, value, size, writer->format.is_big_endian);
}

static inline void put_word(struct writer *writer, uint64_t value) {
  if (writer->format.is_64_bit)
    put(writer, value, 8);
  else
    put(writer, value, 4);
}

/* Empties the staging buffer, and returns the file's size. */
static uint64_t flush(struct writer *writer) {
  output_append(writer->object->output, writer->staged.data, writer->staged.length);
  writer->staged.length = 0;
  return output_size(writer->object->output);
}

static void end_record(struct writer *writer) {
  if (writer->staged.length >= STAGING_SIZE) flush(writer);
}

static uint64_t start_table(struct writer *writer, uint64_t alignment) {
  uint64_t offset = flush(writer), aligned = align_up(offset, alignment);
  output_zeros(writer->object->output, aligned - offset);
  return aligned;
}

static struct span relocation_prefix(const struct writer *writer, const struct object_section *section) {
  if (!section->has_relocations) return SPAN("");
  return writer->format.has_addends ? SPAN(".rela") : SPAN(".rel");
}

/* Reserves the next string; write_strings must go in the same order. */
static uint32_t reserve_string(struct writer *writer, size_t length) {
  uint64_t offset = writer->strings_size;
  writer->strings_size += length + 1;
  if (writer->strings_size > UINT32_MAX)
    fail(writer->object->arena->failure, FAILURE_UNSUPPORTED, "the names of all symbols pass ELF's limit of 4 GiB");
  return (uint32_t)offset;
}

static void number_sections(struct writer *writer) {
  uint32_t index = FIRST_GROUP_INDEX + writer->object->groups.count;
  array_for_each (each, &writer->object->sections) {
    struct object_section *section = *each;
    section->elf_index = index;
    index += 1 + section->has_relocations;
    size_t prefix = relocation_prefix(writer, section).length;
    section->name_offset = reserve_string(writer, prefix + section->spec.name.length) + (uint32_t)prefix;
  }
  writer->symbols_index = index;
  writer->section_count = index + 1 + (index > SHN_LORESERVE);
}

static void number_symbols(struct writer *writer) {
  struct object *object = writer->object;
  array_reserve(object->arena, &writer->listed, object->symbols.count);
  for (unsigned wants_global = 0; wants_global < 2; wants_global++) {
    writer->first_global = writer->listed.count + 2; /* after the null symbol and the file's */
    for (uint32_t i = 1; i < object->symbols.count; i++) {
      struct object_symbol *symbol = &object->symbols.items[i];
      if ((symbol->attributes.binding != BINDING_LOCAL) != wants_global) continue;
      if (!symbol->is_used && !symbol->attributes.is_kept && (symbol->place == PLACE_NONE || symbol->is_temporary))
        continue;
      symbol->elf_index = writer->listed.count + 2;
      writer->listed.items[writer->listed.count++] = i;
    }
  }
  if (!writer->format.is_64_bit && writer->listed.count + 2 > low_mask(24))
    fail(object->arena->failure, FAILURE_UNSUPPORTED, "a 32-bit object cannot hold %u symbols", writer->listed.count);
}

static void patch_text(struct writer *writer, struct object_section *text) {
  array_for_each (fixup, &text->fixups) {
    uint8_t field[8];
    if (!fixup->size) continue;
    store_integer(field, (uint64_t)fixup->addend, fixup->size, writer->format.is_big_endian);
    output_patch(writer->object->output, text->file_offset + fixup->offset, field, fixup->size);
  }
}

/* Stores the part of a field that lies in a chunk, and returns whether the field ends there. */
static bool patch_chunk(const struct writer *writer, const struct fixup *fixup, uint8_t *data, struct extent chunk) {
  uint8_t field[8];
  if (fixup->size) store_integer(field, (uint64_t)fixup->addend, fixup->size, writer->format.is_big_endian);
  for (unsigned i = 0; i < fixup->size; i++)
    if (fixup->offset + i - chunk.offset < chunk.size) data[fixup->offset + i - chunk.offset] = field[i];
  return fixup->offset + fixup->size <= chunk.offset + chunk.size;
}

static void write_contents(struct writer *writer, struct object_section *section) {
  struct object *object = writer->object;
  uint32_t count = section->fixups.count, next = 0;
  struct keyed *fixups = arena_raw(object->arena, struct keyed, count);
  for (uint32_t i = 0; i < count; i++) fixups[i] = (struct keyed){section->fixups.items[i].offset, i};
  sort_keyed(object->arena, fixups, count);

  section->file_offset = start_table(writer, min_u64(section->alignment, LARGEST_FILE_ALIGNMENT));
  uint64_t offset = 0;
  for (const struct stream_chunk *chunk = section->bytes.first; chunk; chunk = chunk->next) {
    uint8_t *data = stream_load(chunk, object->scratch, &writer->loaded);
    struct extent extent = {offset, chunk->used};
    while (next < count && patch_chunk(writer, &section->fixups.items[fixups[next].value], data, extent)) next++;
    output_append(object->output, data, chunk->used);
    output_zeros(object->output, chunk->zeros);
    offset += chunk->used + chunk->zeros;
  }
}

static void put_relocation(struct writer *writer, struct object_relocation entry) {
  const struct object *object = writer->object;
  const struct object_symbol *symbol = &object->symbols.items[entry.symbol];
  if (entry.may_fold && object_may_fold(object, symbol, entry.addend)) {
    entry.addend = (int64_t)((uint64_t)entry.addend + symbol->value);
    symbol = &object->symbols.items[object->sections.items[symbol->base]->symbol];
  }
  uint64_t index = symbol->elf_index;
  uint32_t types = entry.type;
  do {
    put_word(writer, entry.offset);
    if (writer->format.packs_composed_types) {
      put(writer, index, 4);
      buffer_integer(&writer->staged, types, 4, true);
      types = 0;
    } else {
      put_word(writer, index << (writer->format.is_64_bit ? 32 : 8) | (types & UINT8_MAX));
      types >>= 8;
    }
    if (writer->format.has_addends) put_word(writer, (uint64_t)entry.addend);
    index = 0;
    entry.addend = 0;
  } while (types);
  end_record(writer);
}

static void write_relocations(struct writer *writer, struct object_section *section) {
  section->relocations_offset = start_table(writer, writer->word);
  for (const struct stream_chunk *chunk = section->relocations.first; chunk; chunk = chunk->next) {
    const struct object_relocation *entries = (void *)stream_load(chunk, writer->object->scratch, &writer->loaded);
    for (size_t i = 0; i < chunk->used / sizeof *entries; i++) put_relocation(writer, entries[i]);
  }
  section->relocations_size = flush(writer) - section->relocations_offset;
}

static void write_group(struct writer *writer, struct object_group *group) {
  group->file_offset = start_table(writer, 4);
  put(writer, GRP_COMDAT, 4);
  for (uint32_t i = group->first_section; i != MAP_ABSENT; i = writer->object->sections.items[i]->next_in_group) {
    const struct object_section *member = writer->object->sections.items[i];
    put(writer, member->elf_index, 4);
    if (member->has_relocations) put(writer, member->elf_index + 1, 4);
  }
  group->size = flush(writer) - group->file_offset;
}

/* The number of the real section that holds the symbol, or 0. */
static uint32_t section_of(const struct writer *writer, const struct object_symbol *symbol) {
  if (symbol->is_group_name) return FIRST_GROUP_INDEX + symbol->base;
  return symbol->place == PLACE_PIECE ? writer->object->sections.items[symbol->base]->elf_index : 0;
}

static void put_symbol(struct writer *writer, const struct object_symbol *symbol) {
  static const uint8_t bindings[] = {[BINDING_GLOBAL] = STB_GLOBAL, [BINDING_WEAK] = STB_WEAK};
  uint32_t section = section_of(writer, symbol);
  if (section >= SHN_LORESERVE) section = SHN_XINDEX;
  if (symbol->place == PLACE_ABSOLUTE) section = SHN_ABS;
  if (symbol->place == PLACE_COMMON) section = symbol->base ? symbol->base : SHN_COMMON;
  put(writer, symbol->name.length ? reserve_string(writer, symbol->name.length) : 0, 4);
  if (!writer->format.is_64_bit) {
    put(writer, symbol->value, 4);
    put(writer, symbol->size, 4);
  }
  put(writer, ELF32_ST_INFO(bindings[symbol->attributes.binding], symbol->attributes.type), 1);
  put(writer, symbol->attributes.other, 1);
  put(writer, section, 2);
  if (writer->format.is_64_bit) {
    put(writer, symbol->value, 8);
    put(writer, symbol->size, 8);
  }
  end_record(writer);
}

static void write_symbols(struct writer *writer, struct span source_name) {
  const struct object_symbol *symbols = writer->object->symbols.items;
  writer->symbols.offset = start_table(writer, writer->word);
  put_symbol(writer, &(struct object_symbol){0});
  put_symbol(writer,
             &(struct object_symbol){.name = source_name, .attributes.type = STT_FILE, .place = PLACE_ABSOLUTE});
  array_for_each (index, &writer->listed) put_symbol(writer, &symbols[*index]);
  writer->extended.offset = flush(writer);
  writer->symbols.size = writer->extended.offset - writer->symbols.offset;
  if (writer->symbols_index <= SHN_LORESERVE) return;

  put(writer, 0, 8);
  array_for_each (index, &writer->listed) {
    uint32_t section = section_of(writer, &symbols[*index]);
    put(writer, section >= SHN_LORESERVE ? section : 0, 4);
    end_record(writer);
  }
  writer->extended.size = flush(writer) - writer->extended.offset;
}

static void put_string(struct writer *writer, struct span prefix, struct span text) {
  buffer_append(&writer->staged, prefix.data, prefix.length);
  buffer_append(&writer->staged, text.data, text.length);
  buffer_byte(&writer->staged, 0);
  end_record(writer);
}

static void write_strings(struct writer *writer, struct span source_name) {
  writer->strings = (struct extent){flush(writer), writer->strings_size};
  buffer_append(&writer->staged, fixed_names, sizeof fixed_names);
  array_for_each (section, &writer->object->sections)
    put_string(writer, relocation_prefix(writer, *section), (*section)->spec.name);
  if (source_name.length) put_string(writer, SPAN(""), source_name);
  array_for_each (index, &writer->listed) {
    struct span name = writer->object->symbols.items[*index].name;
    if (name.length) put_string(writer, SPAN(""), name);
  }
}

static void put_header(struct writer *writer, struct section_header header) {
  put(writer, header.name, 4);
  put(writer, header.type, 4);
  put_word(writer, header.flags);
  put_word(writer, 0);
  put_word(writer, header.extent.offset);
  put_word(writer, header.extent.size);
  put(writer, header.link, 4);
  put(writer, header.info, 4);
  put_word(writer, header.alignment);
  put_word(writer, header.entry_size);
  end_record(writer);
}

static void put_section_headers(struct writer *writer, const struct object_section *section) {
  uint64_t group_flag = section->group == MAP_ABSENT ? 0 : SHF_GROUP;
  put_header(writer, (struct section_header){.name = section->name_offset,
                                             .type = section->spec.type,
                                             .flags = section->spec.flags | group_flag,
                                             .extent = {section->file_offset, section->size},
                                             .alignment = section->alignment,
                                             .entry_size = section->spec.entry_size});
  if (!section->has_relocations) return;
  put_header(writer,
             (struct section_header){.name = section->name_offset - (uint32_t)relocation_prefix(writer, section).length,
                                     .type = writer->format.has_addends ? SHT_RELA : SHT_REL,
                                     .flags = SHF_INFO_LINK | group_flag,
                                     .extent = {section->relocations_offset, section->relocations_size},
                                     .link = writer->symbols_index,
                                     .info = section->elf_index,
                                     .alignment = writer->word,
                                     .entry_size = (uint64_t)writer->word * (2 + writer->format.has_addends)});
}

static uint64_t write_section_table(struct writer *writer) {
  struct object *object = writer->object;
  uint64_t offset = start_table(writer, writer->word);
  /* A count too large for the file's header goes in the null section's size. */
  put_header(writer, (struct section_header){.extent.size =
                                                 writer->section_count >= SHN_LORESERVE ? writer->section_count : 0});
  put_header(writer, (struct section_header){STRINGS_NAME, SHT_STRTAB, 0, writer->strings, 0, 0, 1, 0});
  array_for_each (group, &object->groups) {
    struct extent members = {group->file_offset, group->size};
    uint32_t signature = object->symbols.items[group->signature].elf_index;
    put_header(writer,
               (struct section_header){GROUP_NAME, SHT_GROUP, 0, members, writer->symbols_index, signature, 4, 4});
  }
  array_for_each (section, &object->sections) put_section_headers(writer, *section);
  put_header(writer,
             (struct section_header){SYMBOLS_NAME, SHT_SYMTAB, 0, writer->symbols, STRINGS_INDEX, writer->first_global,
                                     writer->word, writer->format.is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)});
  if (writer->extended.size)
    put_header(writer, (struct section_header){EXTENDED_NAME, SHT_SYMTAB_SHNDX, 0, writer->extended,
                                               writer->symbols_index, 0, 4, 4});
  if (flush(writer) > UINT32_MAX && !writer->format.is_64_bit)
    fail(object->arena->failure, FAILURE_INPUT, "the object is too large for a 32-bit target");
  return offset;
}

static void write_file_header(struct writer *writer, uint64_t section_table) {
  const struct object_format *format = &writer->format;
  uint8_t identity[EI_NIDENT] = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3};
  identity[EI_CLASS] = format->is_64_bit ? ELFCLASS64 : ELFCLASS32;
  identity[EI_DATA] = format->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB;
  identity[EI_VERSION] = EV_CURRENT;
  identity[EI_OSABI] = format->os_abi;
  identity[EI_ABIVERSION] = format->abi_version;
  buffer_append(&writer->staged, identity, sizeof identity);
  put(writer, ET_REL, 2);
  put(writer, format->machine, 2);
  put(writer, EV_CURRENT, 4);
  buffer_zeros(&writer->staged, (size_t)2 * writer->word); /* no entry point, no program headers */
  put_word(writer, section_table);
  put(writer, format->flags, 4);
  put(writer, format->is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2);
  put(writer, 0, 4); /* the size and count of program headers */
  put(writer, format->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), 2);
  put(writer, writer->section_count < SHN_LORESERVE ? writer->section_count : 0, 2);
  put(writer, STRINGS_INDEX, 2);
  output_patch(writer->object->output, 0, writer->staged.data, writer->staged.length);
}

/* GNU tools know indirect functions and retained sections only in objects marked as theirs. */
static bool uses_gnu_extensions(struct object *object) {
  array_for_each (symbol, &object->symbols)
    if (symbol->attributes.type == STT_GNU_IFUNC) return true;
  array_for_each (section, &object->sections)
    if ((*section)->spec.flags & SHF_GNU_RETAIN) return true;
  return false;
}

void object_finish(struct object *object, struct span source_name) {
  struct writer writer = {.object = object,
                          .format = *object->context->format,
                          .word = format_word_size(object->context->format),
                          .staged.arena = object->arena,
                          .loaded.arena = object->arena,
                          .strings_size = sizeof fixed_names};
  if (!writer.format.os_abi && uses_gnu_extensions(object)) writer.format.os_abi = ELFOSABI_GNU;
  object_resolve(object);
  number_sections(&writer);
  number_symbols(&writer);
  object->sections.items[OBJECT_TEXT]->file_offset = OBJECT_HEADER_SIZE;
  patch_text(&writer, object->sections.items[OBJECT_TEXT]);
  for (uint32_t i = OBJECT_TEXT + 1; i < object->sections.count; i++)
    write_contents(&writer, object->sections.items[i]);
  array_for_each (section, &object->sections)
    if ((*section)->has_relocations) write_relocations(&writer, *section);
  array_for_each (group, &object->groups) write_group(&writer, group);
  write_symbols(&writer, source_name);
  write_strings(&writer, source_name);
  write_file_header(&writer, write_section_table(&writer));
}
