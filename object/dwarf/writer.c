#include "object/dwarf/writer.h"

enum form {
  FORM_ADDRESS = 0x01,
  FORM_STRING = 0x08,
  FORM_SIGNED = 0x0d,
  FORM_STRING_OFFSET,
  FORM_UNSIGNED,
  FORM_REFERENCE = 0x13,
  FORM_SECTION_OFFSET = 0x17,
  FORM_EXPRESSION,
  FORM_FLAG,
};

static const struct {
  uint16_t number;
  uint8_t form;
} attributes[] = {
#define X(name, number, form) {number, FORM_##form},
    DWARF_ATTRIBUTES(X)
#undef X
};

/* Tasks cannot agree on numbers for abbreviations as they go, so every subset of a shape's attributes has one: the
 * shape's base plus a bit for each attribute present. Some debuggers keep only 16 bits of it. */
#define A(name) 1ULL << AT_##name
#define SHAPE(tag, attributes) \
  { DW_TAG_##tag, 1U << __builtin_popcountll(attributes), attributes }
#define LOCAL (A(SHORT_NAME) | A(TYPE) | A(FILE) | A(ARTIFICIAL) | A(LOCATION) | A(LOCATION_LIST))
#define CODE (A(CHILDREN) | A(LOW_PC) | A(LENGTH) | A(RANGES))
#define NAMED (A(NAME) | A(FILE) | A(ACCESS))
#define CLASS                                                                                                \
  (NAMED | A(CHILDREN) | A(BYTE_SIZE) | A(ALIGNMENT) | A(DECLARATION) | A(CONTAINING_TYPE) | A(CONVENTION) | \
   A(EXPORT_SYMBOLS))
#define STATIC (A(SHORT_NAME) | A(TYPE) | A(FILE) | A(ACCESS) | A(EXTERNAL) | A(DECLARATION) | A(SIGNED_VALUE))
#define FUNCTION                                                                                               \
  (A(CHILDREN) | A(NAME) | A(LINKAGE_NAME) | A(FILE) | A(TYPE) | A(PROTOTYPED) | A(EXTERNAL) | A(ARTIFICIAL) | \
   A(NO_RETURN))
#define POINTER (A(NAME) | A(TYPE))

/* An entry takes the first shape of its tag that has all its attributes, or else the last. */
static const struct shape {
  uint32_t tag, code_count;
  uint64_t attributes;
} shapes[] = {
    SHAPE(formal_parameter, LOCAL),
    SHAPE(lexical_block, CODE),
    SHAPE(pointer_type, POINTER),
    SHAPE(const_type, A(TYPE)),
    SHAPE(variable, LOCAL),
    SHAPE(inlined_subroutine, CODE | A(ORIGIN) | A(CALL_FILE) | A(CALL_LINE) | A(CALL_COLUMN)),
    SHAPE(member, A(SHORT_NAME) | A(TYPE) | A(FILE) | A(ACCESS) | A(ARTIFICIAL) | A(MEMBER_OFFSET) | A(BIT_SIZE) |
                      A(BIT_OFFSET)),
    SHAPE(typedef, NAMED | A(TYPE) | A(ALIGNMENT)),
    SHAPE(enumerator, A(SHORT_NAME) | A(SIGNED_VALUE) | A(UNSIGNED_VALUE)),
    SHAPE(namespace, A(CHILDREN) | A(NAME) | A(EXPORT_SYMBOLS)),
    SHAPE(reference_type, POINTER),
    SHAPE(structure_type, CLASS),
    SHAPE(class_type, CLASS),
    SHAPE(union_type, CLASS),
    SHAPE(template_type_parameter, A(SHORT_NAME) | A(TYPE)),
    SHAPE(template_value_parameter, A(SHORT_NAME) | A(TYPE) | A(SIGNED_VALUE)),
    SHAPE(GNU_template_parameter_pack, A(CHILDREN) | A(SHORT_NAME)),
    SHAPE(subprogram, FUNCTION | A(DECLARATION) | A(ACCESS) | A(VIRTUALITY) | A(CONTAINING_TYPE) | A(VIRTUAL_SLOT)),
    SHAPE(subprogram, FUNCTION | A(SPECIFICATION) | A(INLINE) | A(LOW_PC) | A(LENGTH) | A(MAIN)),
    SHAPE(variable, STATIC),
    SHAPE(variable, A(NAME) | A(LINKAGE_NAME) | A(TYPE) | A(FILE) | A(EXTERNAL) | A(DECLARATION) | A(SPECIFICATION) |
                        A(ALIGNMENT) | A(LOCATION)),
    SHAPE(member, STATIC),
    SHAPE(inheritance, A(TYPE) | A(ACCESS) | A(MEMBER_OFFSET) | A(MEMBER_LOCATION) | A(VIRTUALITY)),
    SHAPE(enumeration_type, NAMED | A(CHILDREN) | A(TYPE) | A(BYTE_SIZE) | A(DECLARATION) | A(ENUM_CLASS)),
    SHAPE(array_type, A(CHILDREN) | A(TYPE) | A(VECTOR)),
    SHAPE(subrange_type, A(COUNT) | A(LOWER_BOUND) | A(UPPER_BOUND)),
    SHAPE(subroutine_type, A(CHILDREN) | A(TYPE) | A(PROTOTYPED)),
    SHAPE(base_type, A(NAME) | A(ENCODING) | A(BYTE_SIZE)),
    SHAPE(unspecified_type, A(NAME)),
    SHAPE(unspecified_parameters, 0),
    SHAPE(rvalue_reference_type, POINTER),
    SHAPE(ptr_to_member_type, A(TYPE) | A(CONTAINING_TYPE)),
    SHAPE(volatile_type, A(TYPE)),
    SHAPE(restrict_type, A(TYPE)),
    SHAPE(atomic_type, A(TYPE)),
    SHAPE(immutable_type, A(TYPE)),
    SHAPE(variant_part, A(CHILDREN) | A(DISCRIMINANT)),
    SHAPE(variant, A(CHILDREN) | A(DISCRIMINANT_VALUE)),
    SHAPE(imported_declaration, A(NAME) | A(FILE) | A(IMPORT)),
    SHAPE(imported_module, A(FILE) | A(IMPORT)),
    SHAPE(module, A(CHILDREN) | A(NAME)),
    SHAPE(label, A(SHORT_NAME) | A(FILE) | A(LOW_PC)),
    SHAPE(compile_unit,
          A(CHILDREN) | A(NAME) | A(PRODUCER) | A(DIRECTORY) | A(LANGUAGE) | A(LINE_TABLE) | A(LOW_PC) | A(RANGES)),
};

void start_writer(struct dwarf_writer *writer, const struct dwarf_module *dwarf, const struct ir_metadata_table *table,
                  struct fragment *fragment) {
  *writer = (struct dwarf_writer){.dwarf = dwarf, .table = table, .fragment = fragment, .arena = fragment->arena};
  writer->unit_start = section_bound(writer, DEBUG_INFO, false);
}

static struct piece *new_piece(const struct dwarf_writer *writer, enum debug_section which) {
  static const char *const names[][DEBUG_SECTIONS] = {
      {".debug_info", ".debug_abbrev", ".debug_str", ".debug_line", ".debug_ranges", ".debug_loc"},
      {".debug_info", ".debug_abbrev", ".debug_str", ".debug_line", ".debug_rnglists", ".debug_loclists"}};
  uint32_t type = writer->fragment->context->format->debug_section_type;
  struct section section = {.name = span_of(names[writer->dwarf->version >= 5][which]),
                            .type = type ? type : SHT_PROGBITS};
  if (which == DEBUG_STRINGS) {
    section.flags = SHF_MERGE | SHF_STRINGS;
    section.entry_size = 1;
  }
  return fragment_piece(writer->fragment, section, 1);
}

struct piece *debug_piece(struct dwarf_writer *writer, enum debug_section section) {
  if (!writer->pieces[section]) writer->pieces[section] = new_piece(writer, section);
  return writer->pieces[section];
}

symbol_ref debug_label(struct dwarf_writer *writer, enum debug_section section) {
  struct piece *piece = debug_piece(writer, section);
  return fragment_label_at(writer->fragment, piece, piece->bytes.length);
}

symbol_ref numbered_name(struct fragment *fragment, const char *prefix, uint32_t number) {
  size_t length = strlen(prefix), digits = log2_floor(number) / 4 + 1;
  char *name = arena_allocate(fragment->arena, length + digits);
  for (size_t i = 0; i < length; i++) name[i] = prefix[i];
  for (size_t i = digits; i--; number >>= 4) name[length + i] = "0123456789abcdef"[number & 15];
  return fragment_name(fragment, (struct span){name, length + digits});
}

symbol_ref section_bound(struct dwarf_writer *writer, enum debug_section section, bool is_end) {
  return numbered_name(writer->fragment, is_end ? OWN_LABEL "debug_end." : OWN_LABEL "debug_start.", section);
}

symbol_ref function_bound(struct fragment *fragment, uint32_t function, bool is_end) {
  return numbered_name(fragment, is_end ? OWN_LABEL "code_end." : OWN_LABEL "code_start.", function);
}

const struct ir_di *debug_node(struct dwarf_writer *writer, ir_metadata handle) {
  static const struct ir_di none;
  if (!handle) return &none;
  struct recent_node *recent = &writer->recent_nodes[handle % COUNT_OF(writer->recent_nodes)];
  if (recent->handle == handle) return writer->nodes.items[recent->index];
  uint32_t *index = number_map_at(writer->arena, &writer->node_indices, handle);
  if (*index == MAP_ABSENT) {
    *index = writer->nodes.count;
    struct ir_di *node = arena_raw(writer->arena, struct ir_di, 1);
    ir_metadata_di(writer->table, handle, node, writer->arena);
    array_push(writer->arena, &writer->nodes, node);
  }
  *recent = (struct recent_node){handle, *index};
  return writer->nodes.items[*index];
}

uint32_t file_number(struct dwarf_writer *writer, ir_metadata file) {
  if (file && file == writer->last_file) return writer->last_file_number;
  writer->last_file = file;
  if (file <= writer->table->shared_count && writer->dwarf->kinds[file] == IR_DI_FILE)
    return writer->last_file_number = dwarf_file_number(writer->dwarf, writer->table, file, writer->arena);
  uint32_t *number = number_map_at(writer->arena, &writer->file_numbers, file);
  if (*number == MAP_ABSENT) *number = dwarf_file_number(writer->dwarf, writer->table, file, writer->arena);
  return writer->last_file_number = *number;
}

void write_string(struct buffer *bytes, struct span text) {
  buffer_append(bytes, text.data, text.length ? strnlen(text.data, text.length) : 0);
  buffer_byte(bytes, 0);
}

static symbol_ref string_label(struct dwarf_writer *writer, ir_metadata handle) {
  uint32_t *label = number_map_at(writer->arena, &writer->strings, handle);
  if (*label != MAP_ABSENT) return *label;
  *label = debug_label(writer, DEBUG_STRINGS);
  write_string(&writer->pieces[DEBUG_STRINGS]->bytes, plain_node(writer, handle).string);
  return *label;
}

static uint32_t choose_abbreviation(const struct dwarf_writer *writer, struct entry *entry) {
  const struct shape *chosen = NULL;
  uint64_t wanted = entry->present & ~(A(LINE));
  uint32_t code = 0, base = 1;
  for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); base += shape++->code_count) {
    if (shape->tag != entry->tag) continue;
    chosen = shape;
    code = base;
    if (!(wanted & ~shape->attributes)) break;
  }
  ensure(writer->arena->failure, chosen);
  wanted &= chosen->attributes;
  entry->present = wanted | (wanted & A(FILE) ? A(LINE) : 0);
  uint32_t bit = 1;
  for (uint64_t rest = chosen->attributes; rest; rest &= rest - 1, bit *= 2) code += wanted & rest & -rest ? bit : 0;
  return code;
}

/* The first fragment that uses an abbreviation defines it. */
static void define_abbreviation(struct dwarf_writer *writer, const struct entry *entry, uint32_t code) {
  uint32_t *known = number_map_at(writer->arena, &writer->abbreviations, code);
  if (*known != MAP_ABSENT) return;
  *known = 0;
  struct piece *piece = new_piece(writer, DEBUG_ABBREVIATIONS);
  piece->once = numbered_name(writer->fragment, OWN_LABEL "abbreviation.", code);
  fragment_define(writer->fragment, piece->once, piece, 0, 0);
  buffer_uleb(&piece->bytes, code);
  buffer_uleb(&piece->bytes, entry->tag);
  buffer_byte(&piece->bytes, entry_has(entry, AT_CHILDREN));
  for (uint64_t rest = entry->present & ~(A(CHILDREN)); rest; rest &= rest - 1) {
    buffer_uleb(&piece->bytes, attributes[trailing_zeros(rest)].number);
    buffer_byte(&piece->bytes, attributes[trailing_zeros(rest)].form);
  }
  buffer_zeros(&piece->bytes, 2);
}

void write_entry(struct dwarf_writer *writer, struct entry *entry) {
  struct fragment *fragment = writer->fragment;
  struct piece *info = debug_piece(writer, DEBUG_INFO);
  struct recent_shape *recent =
      &writer->recent_shapes[(mix_bits(entry->present + entry->tag) >> 32) % COUNT_OF(writer->recent_shapes)];
  if (recent->tag != entry->tag || recent->given != entry->present) {
    *recent = (struct recent_shape){.tag = entry->tag, .given = entry->present};
    recent->code = choose_abbreviation(writer, entry);
    recent->kept = entry->present;
    define_abbreviation(writer, entry, recent->code);
  }
  entry->present = recent->kept;
  write_unsigned(&info->bytes, recent->code);
  for (uint64_t rest = entry->present & ~(A(CHILDREN)); rest; rest &= rest - 1) {
    uint64_t value = entry->values[trailing_zeros(rest)];
    uint32_t name = (uint32_t)value;
    switch (attributes[trailing_zeros(rest)].form) {
    case FORM_UNSIGNED: write_unsigned(&info->bytes, value); break;
    case FORM_SIGNED: buffer_sleb(&info->bytes, (int64_t)value); break;
    case FORM_STRING: write_string(&info->bytes, plain_node(writer, name).string); break;
    case FORM_STRING_OFFSET:
      fragment_reference(fragment, info, REFERENCE_ABSOLUTE, 4, string_label(writer, name), 0);
      break;
    case FORM_SECTION_OFFSET: fragment_reference(fragment, info, REFERENCE_ABSOLUTE, 4, name, 0); break;
    case FORM_REFERENCE: fragment_difference(fragment, info, 4, name, writer->unit_start, 0); break;
    case FORM_ADDRESS:
      if (name)
        write_address(writer, info, name, entry->address_offset);
      else
        buffer_zeros(&info->bytes, writer->dwarf->address_size);
      break;
    default: break;
    }
  }
}
