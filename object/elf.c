/* Makes the bytes of an object's parts, and writes them, on the workers. */
#include "object/elf.h"

enum { BYTES_PER_COST = 64, STORING_STEP = 1 << 20 };

struct writer {
  const struct elf_layout *layout;
  const struct object *object;
  struct object_format format;
  struct buffer *out;
  struct chunk_reader reader;
};

struct section_header {
  uint32_t name, type;
  uint64_t flags;
  struct extent extent;
  uint32_t link, info;
  uint64_t alignment, entry_size;
};

static inline void put(struct writer *writer, uint64_t value, unsigned size) {
  buffer_integer(writer->out, value, size, writer->format.is_big_endian);
}

static inline void put_word(struct writer *writer, uint64_t value) {
  if (writer->format.is_64_bit)
    put(writer, value, 8);
  else
    put(writer, value, 4);
}

static void put_group(struct writer *writer, const struct object_group *group) {
  put(writer, group->flags, 4);
  for (uint32_t i = group->first_section; i != MAP_ABSENT; i = writer->object->sections.items[i]->next_in_group) {
    const struct object_section *member = writer->object->sections.items[i];
    put(writer, member->elf_index, 4);
    if (member->has_relocations) put(writer, member->elf_index + 1, 4);
  }
}

/* The number of the real section that holds the symbol, or 0. */
static uint32_t section_of(const struct writer *writer, const struct object_symbol *symbol) {
  if (symbol->is_group_name) return FIRST_GROUP_INDEX + symbol->base;
  return symbol->place == PLACE_PIECE ? writer->object->sections.items[symbol->base]->elf_index : 0;
}

static void put_symbol(struct writer *writer, const struct object_symbol *symbol, uint64_t name) {
  static const uint8_t bindings[] = {[BINDING_GLOBAL] = STB_GLOBAL, [BINDING_WEAK] = STB_WEAK};
  uint32_t section = section_of(writer, symbol);
  if (section >= SHN_LORESERVE) section = SHN_XINDEX;
  if (symbol->place == PLACE_ABSOLUTE) section = SHN_ABS;
  if (symbol->place == PLACE_COMMON) section = symbol->base ? symbol->base : SHN_COMMON;
  put(writer, name, 4);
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
}

static void put_symbols(struct writer *writer, const struct elf_part *part) {
  uint64_t name = part->start;
  for (uint32_t i = part->first; i < part->end; i++) {
    const struct object_symbol *symbol = listed_symbol(writer->layout, i);
    put_symbol(writer, symbol, symbol->name.length ? name : 0);
    if (symbol->name.length) name += symbol->name.length + 1;
  }
}

static void put_extended_numbers(struct writer *writer, const struct elf_part *part) {
  for (uint32_t i = part->first; i < part->end; i++) {
    uint32_t section = section_of(writer, listed_symbol(writer->layout, i));
    put(writer, section >= SHN_LORESERVE ? section : 0, 4);
  }
}

static void put_string(struct writer *writer, struct span prefix, struct span text) {
  buffer_append(writer->out, prefix.data, prefix.length);
  buffer_append(writer->out, text.data, text.length);
  buffer_byte(writer->out, 0);
}

static void put_section_names(struct writer *writer, const struct elf_part *part) {
  if (!part->first) buffer_append(writer->out, FIXED_NAMES, sizeof FIXED_NAMES);
  for (uint32_t i = part->first; i < part->end; i++) {
    const struct object_section *section = writer->object->sections.items[i];
    put_string(writer, relocation_prefix(writer->layout, section), section->spec.name);
  }
}

static void put_symbol_names(struct writer *writer, const struct elf_part *part) {
  for (uint32_t i = part->first; i < part->end; i++) {
    struct span name = listed_symbol(writer->layout, i)->name;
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
}

static void put_leading_headers(struct writer *writer) {
  uint32_t count = writer->layout->section_count;
  /* A count too large for the file's header goes in the null section's size. */
  put_header(writer, (struct section_header){.extent.size = count >= SHN_LORESERVE ? count : 0});
  put_header(writer, (struct section_header){STRINGS_NAME, SHT_STRTAB, 0, writer->layout->strings, 0, 0, 1, 0});
}

static void put_group_header(struct writer *writer, const struct object_group *group) {
  struct extent members = {group->file_offset, group->size};
  uint32_t signature = writer->object->symbols.items[group->signature].elf_index;
  put_header(writer, (struct section_header){GROUP_NAME, SHT_GROUP, 0, members, writer->layout->symbols_index,
                                             signature, 4, 4});
}

static void put_section_headers(struct writer *writer, const struct object_section *section) {
  const struct elf_layout *layout = writer->layout;
  uint64_t group_flag = section->group == MAP_ABSENT ? 0 : SHF_GROUP;
  put_header(writer,
             (struct section_header){.name = section->name_offset,
                                     .type = section->spec.type,
                                     .flags = section->spec.flags | group_flag,
                                     .extent = {section->file_offset, section->size},
                                     .link = section_of(writer, &writer->object->symbols.items[section->linked]),
                                     .alignment = section->alignment,
                                     .entry_size = section->spec.entry_size});
  if (!section->has_relocations) return;
  put_header(writer,
             (struct section_header){.name = section->name_offset - (uint32_t)relocation_prefix(layout, section).length,
                                     .type = writer->format.has_addends ? SHT_RELA : SHT_REL,
                                     .flags = SHF_INFO_LINK | group_flag,
                                     .extent = {section->relocations_offset, section->relocations_size},
                                     .link = layout->symbols_index,
                                     .info = section->elf_index,
                                     .alignment = layout->word,
                                     .entry_size = relocation_size(&layout->format)});
}

static void put_closing_headers(struct writer *writer) {
  const struct elf_layout *layout = writer->layout;
  put_header(writer, (struct section_header){SYMBOLS_NAME, SHT_SYMTAB, 0, layout->symbols, STRINGS_INDEX,
                                             layout->first_global, layout->word, symbol_size(layout)});
  if (layout->extended.size)
    put_header(writer, (struct section_header){EXTENDED_NAME, SHT_SYMTAB_SHNDX, 0, layout->extended,
                                               layout->symbols_index, 0, 4, 4});
}

static void put_part(struct writer *writer, const struct elf_part *part) {
  const struct object *object = writer->object;
  switch (part->kind) {
  case PART_CONTENTS:
    read_contents(&writer->reader, part->stretch->first, stretch_end(part->stretch), writer->out);
    break;
  case PART_RELOCATIONS: read_relocations(&writer->reader, part->stretch, writer->out); break;
  case PART_LATE_TEXT:
    read_contents(&writer->reader, object->late_text.items[part->first], object->late_text.items[part->first]->next,
                  writer->out);
    break;
  case PART_GROUP: put_group(writer, &object->groups.items[part->first]); break;
  case PART_SYMBOLS: put_symbols(writer, part); break;
  case PART_EXTENDED_NUMBERS: put_extended_numbers(writer, part); break;
  case PART_SYMBOL_NAMES: put_symbol_names(writer, part); break;
  case PART_SECTION_NAMES: put_section_names(writer, part); break;
  case PART_LEADING_HEADERS: put_leading_headers(writer); break;
  case PART_CLOSING_HEADERS: put_closing_headers(writer); break;
  case PART_GROUP_HEADERS:
    for (uint32_t i = part->first; i < part->end; i++) put_group_header(writer, &object->groups.items[i]);
    break;
  case PART_SECTION_HEADERS:
    for (uint32_t i = part->first; i < part->end; i++) put_section_headers(writer, object->sections.items[i]);
    break;
  }
}

static void put_file_header(struct writer *writer) {
  const struct object_format *format = &writer->format;
  const struct elf_layout *layout = writer->layout;
  uint8_t identity[EI_NIDENT] = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3};
  identity[EI_CLASS] = format->is_64_bit ? ELFCLASS64 : ELFCLASS32;
  identity[EI_DATA] = format->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB;
  identity[EI_VERSION] = EV_CURRENT;
  identity[EI_OSABI] = format->os_abi;
  identity[EI_ABIVERSION] = format->abi_version;
  buffer_append(writer->out, identity, sizeof identity);
  put(writer, ET_REL, 2);
  put(writer, format->machine, 2);
  put(writer, EV_CURRENT, 4);
  buffer_zeros(writer->out, (size_t)2 * layout->word); /* no entry point, no program headers */
  put_word(writer, layout->section_table);
  put(writer, format->flags, 4);
  put(writer, format->is_64_bit ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2);
  put(writer, 0, 4); /* the size and count of program headers */
  put(writer, section_header_size(layout), 2);
  put(writer, layout->section_count < SHN_LORESERVE ? layout->section_count : 0, 2);
  put(writer, STRINGS_INDEX, 2);
}

struct ending {
  struct parallel_for loop;
  struct elf_layout layout;
};

static struct writer writer_for(const struct elf_layout *layout, struct buffer *out, struct arena *arena) {
  return (struct writer){layout, layout->object, layout->format, out, {layout->object, .window.arena = arena}};
}

static void write_run(const struct parallel_for *loop, uint32_t run, struct buffer *unused, struct arena *arena) {
  (void)unused;
  const struct elf_layout *layout = &((const struct ending *)loop)->layout;
  struct buffer bytes = {.arena = arena};
  struct writer writer = writer_for(layout, &bytes, arena);
  const struct elf_part *first = layout->parts.items + layout->runs.items[run];
  if (!run) output_forget_replaced(layout->object->output);
  buffer_grow(&bytes, min_u64(layout->size - first->offset, 3 * RUN_SIZE / 2));
  for (const struct elf_part *part = first; part < layout->parts.items + layout->runs.items[run + 1]; part++) {
    ensure(arena->failure, part->offset - first->offset >= bytes.length);
    buffer_zeros(&bytes, part->offset - first->offset - bytes.length);
    put_part(&writer, part);
  }
  ensure(arena->failure, first->offset + bytes.length <= layout->size);
  output_patch_settled(layout->object->output, first->offset, bytes.data, bytes.length, arena->failure);
  uint64_t stored = (first->offset + bytes.length) / STORING_STEP * STORING_STEP;
  if (stored > first->offset) output_start_storing(layout->object->output, stored);
}

static void write_object(struct object *object, struct span source_name, struct executor *executor) {
  struct ending ending = {.layout = lay_out_elf(object, source_name)};
  uint64_t rest = ending.layout.size - output_size(object->output);
  output_reserve(object->output, rest);
  ending.loop = (struct parallel_for){ending.layout.runs.count - 1, rest / BYTES_PER_COST, .produce = write_run};
  executor->run(executor, &ending.loop);

  struct buffer header = {.arena = object->arena};
  struct writer writer = writer_for(&ending.layout, &header, object->arena);
  put_file_header(&writer);
  output_patch(object->output, 0, header.data, header.length);
}

void object_finish(struct object *object, struct span source_name, struct executor *executor) {
  object_resolve(object);
  output_settle(object->scratch);
  if (object->compression) object_compress(object, executor);
  if (object->split) {
    struct object second;
    object_split(object, &second, object->split);
    write_object(&second, source_name, executor);
    object_drop_split(object);
  }
  write_object(object, source_name, executor);
}
