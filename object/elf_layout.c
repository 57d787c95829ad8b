/* Numbers an object's sections and symbols, and gives everything after .text its offset. */
#include "object/elf.h"

enum { LARGEST_FILE_ALIGNMENT = 64, RECORDS_PER_PART = 2048, USUAL_PARTS = 16 };

static void add_part(struct elf_layout *layout, struct elf_part part, uint64_t size) {
  part.offset = layout->size;
  if (!layout->runs.count || part.offset - layout->parts.items[array_last(&layout->runs)].offset >= RUN_SIZE)
    array_push(layout->object->arena, &layout->runs, layout->parts.count);
  array_push(layout->object->arena, &layout->parts, part);
  layout->size += size;
}

static struct elf_part records(enum part_kind kind, uint32_t first, uint32_t count) {
  return (struct elf_part){kind, first, first + min_u32(count - first, RECORDS_PER_PART), NULL, 0, 0};
}

static uint64_t start_table(struct elf_layout *layout, uint64_t alignment) {
  return layout->size = align_up(layout->size, alignment);
}

static void number_sections(struct elf_layout *layout) {
  uint32_t index = FIRST_GROUP_INDEX + layout->object->groups.count;
  array_for_each (each, &layout->object->sections) {
    struct object_section *section = *each;
    section->elf_index = index;
    index += 1 + section->has_relocations;
    layout->strings.size += relocation_prefix(layout, section).length;
    section->name_offset = (uint32_t)layout->strings.size;
    layout->strings.size += section->spec.name.length + 1;
  }
  layout->symbols_index = index;
  layout->section_count = index + 1 + (index > SHN_LORESERVE);
}

static void number_symbols(struct elf_layout *layout, struct span source_name) {
  struct object *object = layout->object;
  uint32_t count = object->symbols.count;
  array_push(object->arena, &object->symbols,
             (struct object_symbol){.name = source_name, .attributes.type = STT_FILE, .place = PLACE_ABSOLUTE});
  array_reserve(object->arena, &layout->listed, count + 1);
  layout->listed.items[layout->listed.count++] = 0;
  layout->listed.items[layout->listed.count++] = count;
  for (unsigned wants_global = 0; wants_global < 2; wants_global++) {
    layout->first_global = layout->listed.count;
    for (uint32_t i = 1; i < count; i++) {
      struct object_symbol *symbol = &object->symbols.items[i];
      if ((symbol->attributes.binding != BINDING_LOCAL) != wants_global) continue;
      if (!object_uses(object, i) && !symbol->attributes.is_kept &&
          (symbol->place == PLACE_NONE || symbol->is_temporary))
        continue;
      symbol->elf_index = layout->listed.count;
      layout->listed.items[layout->listed.count++] = i;
    }
  }
  if (!layout->format.is_64_bit && layout->listed.count > low_mask(24))
    fail(object->arena->failure, FAILURE_UNSUPPORTED, "a 32-bit object cannot hold %u symbols", layout->listed.count);
}

static void place_contents(struct elf_layout *layout, struct object_section *section) {
  section->file_offset = start_table(layout, min_u64(section->alignment, LARGEST_FILE_ALIGNMENT));
  if (section->spec.type == SHT_NOBITS) return;
  const struct stretch *first = section->compressed ? section->compressed : section->stretches;
  for (const struct stretch *stretch = first; stretch; stretch = stretch->next) {
    layout->size = section->file_offset + chunk_start(stretch->first);
    add_part(layout, (struct elf_part){PART_CONTENTS, .stretch = stretch}, 0);
  }
  layout->size = section->file_offset + section->size;
}

/* They lie among bytes that are written already, so each is a run of its own. */
static void place_late_text(struct elf_layout *layout) {
  const struct object *object = layout->object;
  for (uint32_t i = 0; i < object->late_text.count; i++) {
    array_push(object->arena, &layout->runs, layout->parts.count);
    array_push(object->arena, &layout->parts,
               (struct elf_part){PART_LATE_TEXT, i, .offset = OBJECT_HEADER_SIZE + object->late_text.items[i]->offset});
  }
}

static void place_relocations(struct elf_layout *layout, struct object_section *section) {
  section->relocations_offset = start_table(layout, layout->word);
  for (const struct stretch *stretch = section->stretches; stretch; stretch = stretch->next)
    if (stretch->entries)
      add_part(layout, (struct elf_part){PART_RELOCATIONS, .stretch = stretch},
               stretch->entries * relocation_size(&layout->format));
  section->relocations_size = layout->size - section->relocations_offset;
}

static void place_group(struct elf_layout *layout, uint32_t index) {
  const struct object *object = layout->object;
  struct object_group *group = &object->groups.items[index];
  group->file_offset = start_table(layout, 4);
  group->size = 4;
  for (uint32_t i = group->first_section; i != MAP_ABSENT; i = object->sections.items[i]->next_in_group)
    group->size += object->sections.items[i]->has_relocations ? 8 : 4;
  add_part(layout, (struct elf_part){PART_GROUP, .first = index}, group->size);
}

static void place_records(struct elf_layout *layout, enum part_kind kind, uint32_t count, uint64_t each) {
  for (uint32_t first = 0; first < count; first += RECORDS_PER_PART) {
    struct elf_part part = records(kind, first, count);
    add_part(layout, part, (part.end - first) * each);
  }
}

static void place_symbols(struct elf_layout *layout) {
  uint32_t count = layout->listed.count;
  layout->symbols = (struct extent){start_table(layout, layout->word), (uint64_t)count * symbol_size(layout)};
  for (uint32_t first = 0; first < count; first += RECORDS_PER_PART) {
    struct elf_part part = records(PART_SYMBOLS, first, count);
    part.start = layout->strings.size;
    add_part(layout, part, (uint64_t)(part.end - first) * symbol_size(layout));
    for (uint32_t i = first; i < part.end; i++) {
      size_t length = listed_symbol(layout, i)->name.length;
      layout->strings.size += length + (length != 0);
    }
  }
  if (layout->strings.size > UINT32_MAX)
    fail(layout->object->arena->failure, FAILURE_UNSUPPORTED, "the names of all symbols pass ELF's limit of 4 GiB");
  if (layout->symbols_index <= SHN_LORESERVE) return;
  layout->extended = (struct extent){layout->size, 4ULL * count};
  place_records(layout, PART_EXTENDED_NUMBERS, count, 4);
}

/* The parts of symbols start at `symbols`, and know where their names go. */
static void place_strings(struct elf_layout *layout, uint32_t symbols) {
  const struct object *object = layout->object;
  layout->strings.offset = layout->size;
  for (uint32_t first = 0; first < object->sections.count; first += RECORDS_PER_PART) {
    struct elf_part part = records(PART_SECTION_NAMES, first, object->sections.count);
    const struct object_section *last = object->sections.items[part.end - 1];
    add_part(layout, part, layout->strings.offset + last->name_offset + last->spec.name.length + 1 - layout->size);
  }
  for (uint32_t first = 0; first < layout->listed.count; first += RECORDS_PER_PART) {
    layout->size = layout->strings.offset + layout->parts.items[symbols++].start;
    add_part(layout, records(PART_SYMBOL_NAMES, first, layout->listed.count), 0);
  }
  layout->size = layout->strings.offset + layout->strings.size;
}

static void place_section_table(struct elf_layout *layout) {
  const struct object *object = layout->object;
  uint64_t each = section_header_size(layout);
  layout->section_table = start_table(layout, layout->word);
  add_part(layout, (struct elf_part){.kind = PART_LEADING_HEADERS}, FIRST_GROUP_INDEX * each);
  place_records(layout, PART_GROUP_HEADERS, object->groups.count, each);
  for (uint32_t first = 0; first < object->sections.count; first += RECORDS_PER_PART) {
    layout->size = layout->section_table + object->sections.items[first]->elf_index * each;
    add_part(layout, records(PART_SECTION_HEADERS, first, object->sections.count), 0);
  }
  layout->size = layout->section_table + layout->symbols_index * each;
  add_part(layout, (struct elf_part){.kind = PART_CLOSING_HEADERS},
           (layout->section_count - layout->symbols_index) * each);
  if (layout->size > UINT32_MAX && !layout->format.is_64_bit)
    fail(object->arena->failure, FAILURE_INPUT, "the object is too large for a 32-bit target");
}

/* GNU tools know indirect functions and retained sections only in objects marked as theirs. */
static bool uses_gnu_extensions(struct object *object) {
  array_for_each (symbol, &object->symbols)
    if (symbol->attributes.type == STT_GNU_IFUNC) return true;
  array_for_each (section, &object->sections)
    if ((*section)->spec.flags & SHF_GNU_RETAIN) return true;
  return false;
}

struct elf_layout lay_out_elf(struct object *object, struct span source_name) {
  struct elf_layout layout = {.object = object,
                              .format = *object->context->format,
                              .word = format_word_size(object->context->format),
                              .strings.size = sizeof FIXED_NAMES,
                              .size = output_size(object->output)};
  if (!layout.format.os_abi && uses_gnu_extensions(object)) layout.format.os_abi = ELFOSABI_GNU;
  array_expect(object->arena, &layout.parts, 2ULL * object->sections.count + object->groups.count + USUAL_PARTS);
  number_sections(&layout);
  number_symbols(&layout, source_name);
  object->sections.items[OBJECT_TEXT]->file_offset = OBJECT_HEADER_SIZE;
  for (uint32_t i = OBJECT_TEXT + object->streams_text; i < object->sections.count; i++)
    place_contents(&layout, object->sections.items[i]);
  array_for_each (section, &object->sections)
    if ((*section)->has_relocations) place_relocations(&layout, *section);
  for (uint32_t i = 0; i < object->groups.count; i++) place_group(&layout, i);
  uint32_t symbols = layout.parts.count;
  place_symbols(&layout);
  place_strings(&layout, symbols);
  place_section_table(&layout);
  place_late_text(&layout);
  array_push(object->arena, &layout.runs, layout.parts.count);
  return layout;
}
