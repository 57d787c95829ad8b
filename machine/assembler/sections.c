#include "machine/assembler/assembler.h"

static void switch_to(struct assembler *assembler, uint32_t index) {
  assembler->previous_section = assembler->section;
  assembler->section = index;
  assembler->piece = assembler->sections.items[index].piece;
}

static uint32_t *section_index(struct assembler *assembler, const struct section *section, int64_t subsection,
                               uint32_t guard) {
  struct buffer key = {.arena = assembler->fragment->arena};
  buffer_print(&key, "%.*s,%.*s,%.*s,%d,%u", SPAN_ARGUMENTS(section->name), SPAN_ARGUMENTS(section->linked),
               SPAN_ARGUMENTS(section->group), (int)subsection, guard);
  return name_map_at(key.arena, &assembler->section_indices, buffer_span(&key));
}

/* A section keeps one piece, so that distances within it are known. What a function defines under .ifndef gets a piece
 * apart: each function finds the symbol undefined, and the object keeps only the first such piece. */
static void enter(struct assembler *assembler, struct section section, int64_t subsection) {
  struct fragment *fragment = assembler->fragment;
  if (!assembler->section_indices.count)
    *section_index(assembler, &assembler->sections.items[0].piece->section, 0, 0) = 0;
  uint32_t *index = section_index(assembler, &section, subsection, assembler->guard);
  if (*index == MAP_ABSENT) {
    *index = assembler->sections.count;
    struct piece *piece = fragment_piece(fragment, section, section.flags & SHF_EXECINSTR ? 4 : 1);
    array_push(fragment->arena, &assembler->sections,
               (struct asm_section){.piece = piece, .is_guarded = assembler->guard});
  }
  switch_to(assembler, *index);
}

static void take_flags(struct assembler *assembler, struct section *section) {
  struct span text = asm_string(assembler);
  section->flags = 0;
  for (size_t i = 0; i < text.length; i++) {
    if (text.data[i] == '?') {
      section->group = assembler->piece->section.group;
      section->is_plain_group = assembler->piece->section.is_plain_group;
      continue;
    }
    if (text.data[i] == 'o') {
      section->flags |= SHF_LINK_ORDER;
      continue;
    }
    const struct section_letter *row = section_letters;
    while (row->flag && row->letter != text.data[i]) row++;
    if (!row->flag) asm_fail(assembler, "a flag of the section is not supported");
    section->flags |= row->flag;
  }
}

static uint32_t take_type(struct assembler *assembler) {
  if (!asm_take(assembler, "@")) asm_take(assembler, "%");
  if (asm_peek(assembler) >= '0' && asm_peek(assembler) <= '9') return (uint32_t)asm_number(assembler);
  struct span name = asm_peek(assembler) == '"' ? asm_string(assembler) : asm_take_name(assembler);
  for (uint32_t type = 0; type < COUNT_OF(section_type_names); type++)
    if (section_type_names[type] && span_is(name, section_type_names[type])) return type;
  asm_fail(assembler, "unknown type of section");
}

static struct span take_section_name(struct assembler *assembler) {
  if (asm_peek(assembler) != '"') return asm_take_argument(assembler);
  struct span name = asm_string(assembler);
  asm_take(assembler, ",");
  return name;
}

static struct span take_linked_symbol(struct assembler *assembler) {
  struct span name = take_section_name(assembler);
  return span_is(name, "0") ? SPAN("") : name;
}

static struct section take_section(struct assembler *assembler) {
  struct span name = take_section_name(assembler);
  if (!name.length) asm_fail(assembler, "expected the name of a section");
  struct section section = section_by_name(name, (struct section){.type = SHT_PROGBITS});
  if (asm_peek(assembler) != '"') return section;
  take_flags(assembler, &section);
  if (asm_take(assembler, ",")) section.type = take_type(assembler);
  if (section.flags & SHF_MERGE) {
    asm_expect(assembler, ",");
    section.entry_size = (uint32_t)asm_number(assembler);
  }
  asm_take(assembler, ",");
  if (section.flags & SHF_LINK_ORDER) section.linked = take_linked_symbol(assembler);
  if (section.flags & SHF_GROUP) {
    section.group = take_section_name(assembler);
    if (!section.group.length) asm_fail(assembler, "expected the name of a group");
    section.flags &= ~(uint32_t)SHF_GROUP;
    section.is_plain_group = !asm_take(assembler, "comdat");
    asm_take(assembler, ",");
  }
  /* Sections of one name are one, which only keeps the linker from dropping them apart. */
  if (asm_take(assembler, "unique")) assembler->rest = SPAN("");
  return section;
}

static int64_t take_subsection(struct assembler *assembler) { return asm_peek(assembler) ? asm_number(assembler) : 0; }

bool asm_section_directive(struct assembler *assembler, struct span name) {
  struct arena *arena = assembler->fragment->arena;
  if (span_is(name, ".text") || span_is(name, ".rodata")) {
    enter(assembler, section_by_name(name, standard_section(SECTION_READ_ONLY)), take_subsection(assembler));
  } else if (span_is(name, ".data") || span_is(name, ".bss") || span_is(name, ".sdata") || span_is(name, ".sbss")) {
    enter(assembler, section_by_name(name, standard_section(SECTION_DATA)), take_subsection(assembler));
  } else if (span_is(name, ".rdata")) {
    enter(assembler, standard_section(SECTION_READ_ONLY), 0);
  } else if (span_is(name, ".subsection")) {
    enter(assembler, assembler->piece->section, take_subsection(assembler));
  } else if (span_is(name, ".section")) {
    enter(assembler, take_section(assembler), 0);
  } else if (span_is(name, ".previous")) {
    switch_to(assembler, assembler->previous_section);
  } else if (span_is(name, ".pushsection")) {
    array_push(arena, &assembler->section_stack, assembler->section);
    array_push(arena, &assembler->section_stack, assembler->previous_section);
    struct section section = take_section(assembler);
    enter(assembler, section, take_subsection(assembler));
  } else if (span_is(name, ".popsection")) {
    if (!assembler->section_stack.count) asm_fail(assembler, "no section was pushed");
    switch_to(assembler, array_pop(&assembler->section_stack));
    switch_to(assembler, array_pop(&assembler->section_stack));
  } else {
    return false;
  }
  return true;
}
