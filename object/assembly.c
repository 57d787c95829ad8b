#include "object/assembly.h"

#include <inttypes.h>

#include "base/sort.h"

enum { BYTES_PER_LINE = 64, SHORTEST_ZERO_RUN = 8 };

/* A symbol at an offset of a piece. */
struct mark {
  symbol_ref symbol;
  uint64_t offset;
  const struct symbol_definition *definition; /* NULL for a label */
};

typedef ARRAY(struct mark) mark_array;

struct printer {
  const struct fragment *fragment;
  struct buffer *text;
};

static void print_symbol(const struct printer *printer, const char *before, symbol_ref symbol, const char *after) {
  buffer_text(printer->text, before);
  fragment_print_symbol(printer->fragment, printer->text, symbol);
  buffer_text(printer->text, after);
}

static void print_attributes(const struct printer *printer, symbol_ref symbol, struct symbol_attributes attributes,
                             bool is_defined) {
  static const char *const bindings[] = {[BINDING_GLOBAL] = "\t.globl\t", [BINDING_WEAK] = "\t.weak\t"};
  static const char *const visibilities[] = {NULL, "\t.internal\t", "\t.hidden\t", "\t.protected\t"};
  static const char *const types[STT_HIPROC + 1] = {[STT_OBJECT] = ",@object\n",
                                                    [STT_FUNC] = ",@function\n",
                                                    [STT_TLS] = ",@tls_object\n",
                                                    [STT_GNU_IFUNC] = ",@gnu_indirect_function\n"};
  const char *visibility = visibilities[ELF32_ST_VISIBILITY(attributes.other)];
  if (bindings[attributes.binding]) print_symbol(printer, bindings[attributes.binding], symbol, "\n");
  if (visibility) print_symbol(printer, visibility, symbol, "\n");
  if (is_defined && types[attributes.type]) print_symbol(printer, "\t.type\t", symbol, types[attributes.type]);
}

static void print_declaration(const struct printer *printer, const struct symbol_definition *definition) {
  symbol_ref symbol = definition->symbol;
  if (symbol_kind(symbol) == SYMBOL_GLOBAL)
    print_attributes(printer, symbol, printer->fragment->context->symbols[symbol_index(symbol)].attributes,
                     definition->place != PLACE_NONE);
  print_attributes(printer, symbol, definition->attributes, true);
  if (!definition->size || definition->place == PLACE_COMMON) return;
  print_symbol(printer, "\t.size\t", symbol, "");
  buffer_print(printer->text, ", %" PRIu64 "\n", definition->size);
}

static void print_offset(const struct printer *printer, int64_t offset) {
  if (offset) buffer_print(printer->text, "%+" PRId64, offset);
  buffer_byte(printer->text, '\n');
}

/* A definition outside any piece. */
static void print_definition(const struct printer *printer, const struct symbol_definition *definition) {
  print_declaration(printer, definition);
  if (definition->place == PLACE_NONE) return;
  print_symbol(printer, definition->place == PLACE_COMMON ? "\t.comm\t" : "\t.set\t", definition->symbol, ", ");
  if (definition->place == PLACE_ALIAS) {
    print_symbol(printer, "", definition->base, "");
    print_offset(printer, (int64_t)definition->value);
    return;
  }
  if (definition->place == PLACE_COMMON) buffer_print(printer->text, "%" PRIu64 ", ", definition->size);
  buffer_print(printer->text, "%" PRIu64 "\n", definition->value);
}

static void print_section(const struct printer *printer, const struct section *section) {
  struct buffer *text = printer->text;
  buffer_text(text, "\t.section\t");
  print_symbol_name(text, section->name);
  buffer_text(text, ",\"");
  for (const struct section_letter *row = section_letters; row->flag; row++)
    if (section->flags & row->flag) buffer_byte(text, (uint8_t)row->letter);
  if (section->flags & SHF_LINK_ORDER) buffer_byte(text, 'o');
  buffer_text(text, section->group.length ? "G\",@" : "\",@");
  if (section->type < COUNT_OF(section_type_names) && section_type_names[section->type])
    buffer_text(text, section_type_names[section->type]);
  else
    buffer_print(text, "%#x", section->type);
  if (section->flags & SHF_MERGE) buffer_print(text, ",%u", section->entry_size);
  if (section->flags & SHF_LINK_ORDER) buffer_text(text, section->linked.length ? "," : ",0");
  if (section->linked.length) print_symbol_name(text, section->linked);
  if (section->group.length) {
    buffer_byte(text, ',');
    print_symbol_name(text, section->group);
    if (!section->is_plain_group) buffer_text(text, ",comdat");
  }
  buffer_byte(text, '\n');
}

static void print_zeros(const struct printer *printer, uint64_t count) {
  if (count) buffer_print(printer->text, "\t.zero\t%" PRIu64 "\n", count);
}

void print_string(struct buffer *text, const uint8_t *bytes, size_t size) {
  buffer_text(text, "\t.ascii\t\"");
  for (size_t i = 0; i < size; i++) {
    uint8_t byte = bytes[i];
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\')
      buffer_byte(text, byte);
    else
      buffer_append(text, (uint8_t[]){'\\', '0' + (byte >> 6), '0' + (byte >> 3 & 7), '0' + (byte & 7)}, 4);
  }
  buffer_text(text, "\"\n");
}

static void print_bytes(const struct printer *printer, const struct piece *piece, uint64_t from, uint64_t to) {
  uint64_t end = min_u64(to, piece->bytes.length);
  while (from < end) {
    uint64_t zeros = 0;
    while (from + zeros < end && !piece->bytes.data[from + zeros]) zeros++;
    if (zeros >= SHORTEST_ZERO_RUN || from + zeros == end) {
      print_zeros(printer, zeros);
      from += zeros;
    } else {
      size_t size = min_u64(end - from, BYTES_PER_LINE);
      print_string(printer->text, piece->bytes.data + from, size);
      from += size;
    }
  }
  if (from < to) print_zeros(printer, to - from);
}

/* As one word, because LLVM's assembler leaves a late expression in a single byte zero. */
static void print_index(const struct printer *printer, const struct relocation *field) {
  bool is_big_endian = printer->fragment->context->format->is_big_endian;
  buffer_text(printer->text, is_big_endian ? "\t.4byte\t0x80808000" : "\t.4byte\t0x808080");
  for (unsigned i = 0; i < 4; i++) {
    print_symbol(printer, "|(((((", field->symbol, "-");
    print_symbol(printer, "", field->minus, ")");
    buffer_print(printer->text, "/%u)>>%u)&127)<<%u)", field->type, 7 * i, 8 * (is_big_endian ? 3 - i : i));
  }
  buffer_byte(printer->text, '\n');
}

void print_data_field(const struct fragment *fragment, struct buffer *text, const struct relocation *field) {
  static const char *const plain[9] = {[1] = ".byte", [2] = ".2byte", [4] = ".4byte", [8] = ".8byte"};
  const struct printer *printer = &(struct printer){fragment, text};
  ensure(fragment->arena->failure, field->kind != REFERENCE_NONE && plain[field->size]);
  if (field->kind == REFERENCE_DIFFERENCE && field->type) {
    print_index(printer, field);
    return;
  }
  const char *special = fragment->context->format->data_relocations[field->kind][field->size / 8].directive;
  buffer_print(printer->text, "\t%s\t", special ? special : plain[field->size]);
  print_symbol(printer, "", field->symbol, field->kind == REFERENCE_RELATIVE ? "-." : "");
  if (field->kind == REFERENCE_DIFFERENCE) print_symbol(printer, "-", field->minus, "");
  print_offset(printer, field->addend);
}

static void print_mark(const struct printer *printer, const struct mark *mark) {
  if (mark->definition) print_declaration(printer, mark->definition);
  print_symbol(printer, "", mark->symbol, ":\n");
}

static void print_data(const struct printer *printer, struct piece *piece, mark_array *marks) {
  struct arena *arena = printer->fragment->arena;
  uint32_t count = 0;
  struct keyed *events = arena_raw(arena, struct keyed, (size_t)marks->count + piece->relocations.count);
  array_for_each (mark, marks) events[count] = (struct keyed){mark->offset, count}, count++;
  array_for_each (field, &piece->relocations) events[count] = (struct keyed){field->offset, count}, count++;
  sort_keyed(arena, events, count);
  uint64_t offset = 0;
  for (const struct keyed *event = events; event < events + count; event++) {
    print_bytes(printer, piece, offset, event->key);
    offset = event->key;
    if (event->value < marks->count) {
      print_mark(printer, &marks->items[event->value]);
    } else {
      const struct relocation *field = &piece->relocations.items[event->value - marks->count];
      print_data_field(printer->fragment, printer->text, field);
      offset += field->size;
    }
  }
  print_bytes(printer, piece, offset, piece->bytes.length + piece->zeros);
}

/* We cannot tell where an offset falls in the text, so symbols inside it are set from the start of the piece. */
static void print_code(const struct printer *printer, struct piece *piece, mark_array *marks) {
  array_for_each (mark, marks)
    if (!mark->offset) print_mark(printer, mark);
  array_for_each (mark, marks) {
    if (!mark->offset) continue;
    if (mark->definition) print_declaration(printer, mark->definition);
    print_symbol(printer, "\t.set\t", mark->symbol, ", .");
    print_offset(printer, (int64_t)mark->offset);
  }
  buffer_append(printer->text, piece->text.data, piece->text.length);
}

static void print_piece(const struct printer *printer, struct piece *piece, mark_array *marks) {
  /* The guard is a symbol of its own, because assemblers differ on whether a mere use defines one. */
  if (piece->once) {
    struct buffer guard = {.arena = printer->fragment->arena};
    struct span name = fragment_symbol_name(printer->fragment, piece->once);
    buffer_print(&guard, OWN_LABEL "once.%016" PRIx64, name.length ? hash_bytes(name.data, name.length) : piece->once);
    buffer_print(printer->text, "\t.ifndef\t%s\n\t.set\t%s, 1\n", guard.data, guard.data);
  }
  print_section(printer, &piece->section);
  if (piece->alignment > 1) buffer_print(printer->text, "\t.p2align\t%u\n", log2_floor(piece->alignment));
  if (piece->text.length)
    print_code(printer, piece, marks);
  else
    print_data(printer, piece, marks);
  if (piece->once) buffer_text(printer->text, "\t.endif\n");
}

void fragment_to_assembly(struct fragment *fragment) {
  struct arena *arena = fragment->arena;
  struct printer printer = {fragment, &fragment->preamble};
  mark_array *marks = arena_new(arena, mark_array, fragment->pieces.count);
  array_for_each (definition, &fragment->definitions) {
    if (definition->place == PLACE_PIECE)
      array_push(arena, &marks[definition->base], (struct mark){definition->symbol, definition->value, definition});
    else
      print_definition(&printer, definition);
  }
  for (uint32_t i = 0; i < fragment->labels.count; i++) {
    const struct label *label = &fragment->labels.items[i];
    if (label->piece != LABEL_UNBOUND)
      array_push(arena, &marks[label->piece], (struct mark){make_symbol_ref(SYMBOL_LABEL, i), label->offset, NULL});
  }
  array_for_each (piece, &fragment->pieces) print_piece(&printer, *piece, &marks[(*piece)->index]);
  fragment->pieces.count = fragment->names.count = fragment->labels.count = fragment->definitions.count = 0;
}
