#include "object/dwarf/abbreviations.h"

#include "base/bitset.h"

static const struct {
  uint16_t number;
  uint8_t form;
} attributes[] = {
#define X(name, number, form) {number, FORM_##form},
    DWARF_ATTRIBUTES(X)
#undef X
};

/* Tasks cannot agree on numbers for abbreviations as they go, so every subset of a shape's optional attributes has one:
 * the shape's base plus a bit for each that is present, and one for indexed strings. Some debuggers keep only 16 bits
 * of it. */
#define A(name) 1ULL << AT_##name
#define EXACT(tag, required, optional) \
  { DW_TAG_##tag, (((required) | (optional)) & NAMES ? 2U : 1U) << __builtin_popcountll(optional), required, optional }
#define SHAPE(tag, optional) EXACT(tag, 0, optional)
#define LOCAL (A(SHORT_NAME) | A(TYPE) | A(FILE) | A(ARTIFICIAL) | A(LOCATION) | A(LOCATION_LIST))
#define NAMED (A(NAME) | A(FILE) | A(ACCESS))
#define CLASS                                                                                                \
  (NAMED | A(CHILDREN) | A(BYTE_SIZE) | A(ALIGNMENT) | A(DECLARATION) | A(CONTAINING_TYPE) | A(CONVENTION) | \
   A(EXPORT_SYMBOLS))
#define STATIC (A(SHORT_NAME) | A(TYPE) | A(FILE) | A(ACCESS) | A(EXTERNAL) | A(DECLARATION) | A(SIGNED_VALUE))
#define FUNCTION                                                                                               \
  (A(CHILDREN) | A(NAME) | A(LINKAGE_NAME) | A(FILE) | A(TYPE) | A(PROTOTYPED) | A(EXTERNAL) | A(ARTIFICIAL) | \
   A(NO_RETURN))
#define POINTER (A(NAME) | A(TYPE) | A(ADDRESS_CLASS))

#define SPAN_OF_CODE (A(LOW_PC) | A(LENGTH))
#define PLACED (A(LOCATION) | A(LOCATION_LIST))
#define INLINED (A(ORIGIN) | A(CALL_FILE) | A(CALL_LINE) | A(CALL_COLUMN))

/* An entry takes the first shape of its tag that fits it, or else the last whose required attributes it has. The
 * commonest come first, as numbers below 128 take one byte. */
static const struct shape {
  uint32_t tag, code_count;
  uint64_t required, optional;
} shapes[] = {
    EXACT(formal_parameter, A(ORIGIN), PLACED),
    EXACT(variable, A(ORIGIN), PLACED),
    EXACT(inlined_subroutine, INLINED | SPAN_OF_CODE, A(CHILDREN)),
    EXACT(inlined_subroutine, INLINED | A(RANGES), A(CHILDREN)),
    EXACT(lexical_block, SPAN_OF_CODE, A(CHILDREN)),
    EXACT(lexical_block, A(RANGES), A(CHILDREN)),
    EXACT(call_site, A(RETURN_PC), A(CALL_ORIGIN) | A(TAIL_CALL) | A(CHILDREN)),
    EXACT(call_site_parameter, A(LOCATION) | A(CALL_VALUE), 0),
    EXACT(formal_parameter, A(TYPE), A(ARTIFICIAL) | A(FILE)),
    EXACT(template_type_parameter, A(SHORT_NAME) | A(TYPE), 0),
    EXACT(namespace, A(CHILDREN) | A(NAME), 0),
    EXACT(enumerator, A(SHORT_NAME) | A(UNSIGNED_VALUE), 0),
    EXACT(variable, A(TYPE) | A(FILE) | A(LOCATION), 0),
    EXACT(formal_parameter, A(SHORT_NAME) | A(TYPE) | A(FILE), PLACED),
    EXACT(formal_parameter, A(SHORT_NAME) | A(TYPE) | A(ARTIFICIAL), 0),
    EXACT(variable, A(SHORT_NAME) | A(TYPE) | A(FILE), PLACED),
    EXACT(member, A(SHORT_NAME) | A(TYPE) | A(FILE) | A(MEMBER_OFFSET), A(ACCESS)),
    EXACT(typedef, A(NAME) | A(FILE) | A(TYPE), A(ACCESS)),
    EXACT(pointer_type, A(TYPE), 0),
    EXACT(reference_type, A(TYPE), 0),
    EXACT(rvalue_reference_type, A(TYPE), 0),
    EXACT(structure_type, A(NAME) | A(DECLARATION), A(CHILDREN)),
    EXACT(class_type, A(NAME) | A(DECLARATION), A(CHILDREN)),
    EXACT(imported_declaration, A(FILE) | A(IMPORT), 0),
    EXACT(subrange_type, A(COUNT), 0),
    EXACT(array_type, A(CHILDREN) | A(TYPE), 0),
    EXACT(subprogram, A(INLINE) | A(SPECIFICATION), A(CHILDREN) | A(FILE) | A(TYPE)),
    EXACT(subprogram, A(CHILDREN) | A(NAME) | A(FILE) | A(PROTOTYPED) | A(EXTERNAL) | A(DECLARATION),
          A(LINKAGE_NAME) | A(TYPE) | A(ACCESS)),
    SHAPE(const_type, A(TYPE)),
    SHAPE(enumerator, A(SHORT_NAME) | A(SIGNED_VALUE) | A(UNSIGNED_VALUE)),
    SHAPE(namespace, A(CHILDREN) | A(NAME) | A(EXPORT_SYMBOLS)),
    SHAPE(template_type_parameter, A(SHORT_NAME) | A(TYPE)),
    SHAPE(subroutine_type, A(CHILDREN) | A(TYPE) | A(PROTOTYPED)),
    SHAPE(base_type, A(NAME) | A(ENCODING) | A(BYTE_SIZE)),
    EXACT(formal_parameter, A(ORIGIN) | A(TYPE), PLACED),
    EXACT(variable, A(ORIGIN) | A(TYPE), PLACED),
    SHAPE(formal_parameter, LOCAL),
    SHAPE(pointer_type, POINTER),
    SHAPE(variable, LOCAL),
    SHAPE(member, A(SHORT_NAME) | A(TYPE) | A(FILE) | A(ACCESS) | A(ARTIFICIAL) | A(MEMBER_OFFSET) | A(BIT_SIZE) |
                      A(BIT_OFFSET)),
    SHAPE(typedef, NAMED | A(TYPE) | A(ALIGNMENT)),
    SHAPE(reference_type, POINTER),
    SHAPE(structure_type, CLASS),
    SHAPE(class_type, CLASS),
    SHAPE(union_type, CLASS),
    SHAPE(template_value_parameter, A(SHORT_NAME) | A(TYPE) | A(SIGNED_VALUE)),
    SHAPE(GNU_template_parameter_pack, A(CHILDREN) | A(SHORT_NAME)),
    SHAPE(variable, STATIC),
    SHAPE(variable, A(NAME) | A(LINKAGE_NAME) | A(TYPE) | A(FILE) | A(EXTERNAL) | A(DECLARATION) | A(SPECIFICATION) |
                        A(ALIGNMENT) | A(LOCATION)),
    SHAPE(member, STATIC),
    SHAPE(inheritance, A(TYPE) | A(ACCESS) | A(MEMBER_OFFSET) | A(MEMBER_LOCATION) | A(VIRTUALITY)),
    SHAPE(enumeration_type, NAMED | A(CHILDREN) | A(TYPE) | A(BYTE_SIZE) | A(DECLARATION) | A(ENUM_CLASS)),
    SHAPE(array_type, A(CHILDREN) | A(TYPE) | A(VECTOR)),
    SHAPE(subrange_type,
          A(COUNT) | A(LOWER_BOUND) | A(UPPER_BOUND) | A(COUNT_VARIABLE) | A(LOWER_VARIABLE) | A(UPPER_VARIABLE)),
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
    SHAPE(compile_unit, A(CHILDREN) | A(NAME) | A(PRODUCER) | A(DIRECTORY) | A(LANGUAGE) | A(LINE_TABLE) | A(LOW_PC) |
                            A(RANGES) | A(SPLIT_NAME) | A(STRING_BASE) | A(ADDRESS_BASE)),
    EXACT(subprogram, A(OWN_NAME) | A(DECLARATION), 0),
    EXACT(subprogram, A(ORIGIN) | SPAN_OF_CODE, A(CHILDREN) | A(ALL_CALLS) | A(MAIN)),
    EXACT(subprogram, A(INLINE), FUNCTION | A(SPECIFICATION)),
    EXACT(subprogram, A(DECLARATION), FUNCTION | A(ACCESS) | A(VIRTUALITY) | A(CONTAINING_TYPE) | A(VIRTUAL_SLOT)),
    EXACT(subprogram, SPAN_OF_CODE | A(SPECIFICATION),
          A(CHILDREN) | A(LINKAGE_NAME) | A(FILE) | A(TYPE) | A(ALL_CALLS)),
    EXACT(subprogram, SPAN_OF_CODE, FUNCTION | A(ALL_CALLS) | A(MAIN)),
};

static uint8_t form_in(const struct dwarf_module *dwarf, enum attribute attribute) {
  uint8_t form = attributes[attribute].form;
  if (dwarf->is_split && form == FORM_STRING_OFFSET) return FORM_STRING;
  if (dwarf->is_split && form == FORM_ADDRESS) return FORM_ADDRESS_INDEX;
  if (dwarf->version >= 4) return form;
  if (attribute == AT_LENGTH) return FORM_ADDRESS;
  if (attribute == AT_MEMBER_OFFSET && dwarf->version == 2) return FORM_BLOCK;
  if (form == FORM_SECTION_OFFSET) return FORM_DATA_4;
  if (form == FORM_FLAG) return FORM_BYTE_FLAG;
  return form == FORM_EXPRESSION ? FORM_BLOCK : form;
}

void choose_forms(struct dwarf_module *dwarf) {
  for (enum attribute attribute = 0; attribute < AT_CHILDREN; attribute++)
    dwarf->forms[attribute] = form_in(dwarf, attribute);
}

/* Before DWARF 5, call sites were GNU's extension. */
static uint32_t tag_in(const struct dwarf_module *dwarf, uint32_t tag) {
  enum { GNU_CALL_SITE = 0x4109 };
  bool is_extension = dwarf->version < 5 && (tag == DW_TAG_call_site || tag == DW_TAG_call_site_parameter);
  return is_extension ? GNU_CALL_SITE + tag - DW_TAG_call_site : tag;
}

static uint32_t attribute_in(const struct dwarf_module *dwarf, enum attribute attribute) {
  static const uint16_t older[AT_CHILDREN] = {[AT_CALL_ORIGIN] = 0x31,
                                              [AT_RETURN_PC] = 0x11,
                                              [AT_CALL_VALUE] = 0x2111,
                                              [AT_TAIL_CALL] = 0x2115,
                                              [AT_ALL_CALLS] = 0x2117};
  return dwarf->version < 5 && older[attribute] ? older[attribute] : attributes[attribute].number;
}

static uint32_t choose_number(const struct dwarf_writer *writer, struct entry *entry) {
  const struct shape *chosen = NULL;
  uint64_t wanted = entry->present & ~(A(LINE));
  uint32_t code = 0, base = 1;
  for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); base += shape++->code_count) {
    if (shape->tag != entry->tag || shape->required & ~wanted) continue;
    chosen = shape;
    code = base;
    if (!(wanted & ~(shape->required | shape->optional))) break;
  }
  ensure(writer->arena->failure, chosen);
  wanted &= chosen->required | chosen->optional;
  entry->present = wanted | (wanted & A(FILE) ? A(LINE) : 0);
  uint32_t bit = 1;
  for (uint64_t rest = chosen->optional; rest; rest &= rest - 1, bit *= 2) code += wanted & rest & -rest ? bit : 0;
  return code + (entry->indexes_strings && wanted & NAMES ? bit : 0);
}

/* The first fragment that uses an abbreviation defines it. */
static void define(struct dwarf_writer *writer, const struct entry *entry, uint32_t code) {
  struct fragment *fragment = writer->fragment;
  bitset_add(fragment->shared_bits, code);
  struct piece *piece = new_debug_piece(writer, DEBUG_ABBREVIATIONS);
  piece->once = PLACE_OF_ABBREVIATIONS + code;
  fragment_define(writer->fragment, piece->once, piece, 0, 0);
  write_unsigned(&piece->bytes, code);
  write_unsigned(&piece->bytes, tag_in(writer->dwarf, entry->tag));
  buffer_byte(&piece->bytes, entry_has(entry, AT_CHILDREN));
  for (uint64_t rest = entry->present & ~(A(CHILDREN)); rest; rest &= rest - 1) {
    write_unsigned(&piece->bytes, attribute_in(writer->dwarf, trailing_zeros(rest)));
    buffer_byte(&piece->bytes, form_of(writer, entry, trailing_zeros(rest)) & INT8_MAX);
  }
  buffer_zeros(&piece->bytes, 2);
}

uint32_t abbreviate(struct dwarf_writer *writer, struct entry *entry) {
  uint32_t tag = 2 * entry->tag + entry->indexes_strings;
  struct recent_shape *recent = &writer->cache->shapes[(mix_bits(entry->present + tag) >> 32) % CACHED_SHAPES];
  if (unlikely(recent->tag != tag || recent->given != entry->present)) {
    uint64_t given = entry->present;
    uint32_t code = choose_number(writer, entry);
    ensure(writer->arena->failure, code < FRAGMENT_SHARED_BITS);
    *recent = (struct recent_shape){given, entry->present, tag, code};
  }
  entry->present = recent->kept;
  if (unlikely(!bitset_has(writer->fragment->shared_bits, recent->code))) define(writer, entry, recent->code);
  return recent->code;
}
