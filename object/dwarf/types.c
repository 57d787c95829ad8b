/* Types, with their members, and the declarations of functions. */
#include "object/dwarf/entities.h"

static void set_access(struct entry *entry, const struct ir_di *node) {
  uint32_t access = node->flags & IR_DI_PUBLIC;
  set(entry, AT_ACCESS, access ? 4 - access : 0); /* DWARF counts from public */
}

static bool read_integer(const struct dwarf_writer *writer, ir_metadata handle, bool is_signed, uint64_t *value) {
  struct ir_node node = plain_node(writer, handle);
  if (node.kind != IR_NODE_CONSTANT || node.constant->kind != IR_CONSTANT_INTEGER) return false;
  uint32_t bits = node.constant->type->bits;
  *value = ir_constant_word(node.constant, 0);
  if (is_signed && bits > 1) *value = (uint64_t)sign_extend(*value, bits);
  return true;
}

static void set_integer(const struct dwarf_writer *writer, struct entry *entry, enum attribute attribute,
                        ir_metadata handle) {
  uint64_t value;
  if (read_integer(writer, handle, attribute != AT_DISCRIMINANT_VALUE, &value)) set_always(entry, attribute, value);
}

static void write_small_expression(struct dwarf_writer *writer, struct span before, uint64_t number,
                                   struct span after) {
  struct buffer *bytes = &writer->pieces[DEBUG_INFO]->bytes;
  size_t start = bytes->length;
  buffer_byte(bytes, 0);
  buffer_append(bytes, before.data, before.length);
  buffer_byte(bytes, DW_OP_constu);
  buffer_uleb(bytes, number);
  buffer_append(bytes, after.data, after.length);
  bytes->data[start] = (uint8_t)(bytes->length - start - 1);
}

/* The result is the first of the types; a null one at the end stands for `...`. */
static void write_parameter_types(struct dwarf_writer *writer, struct ir_node types) {
  for (uint32_t i = 1; i < types.count; i++) {
    struct entry entry;
    start_entry(&entry, types.elements[i] ? DW_TAG_formal_parameter : DW_TAG_unspecified_parameters);
    set(&entry, AT_TYPE, refer_to(writer, types.elements[i]));
    set(&entry, AT_ARTIFICIAL, i == 1 && debug_node(writer, types.elements[i])->flags & IR_DI_ARTIFICIAL);
    write_entry(writer, &entry);
  }
}

struct ir_node types_of(struct dwarf_writer *writer, const struct ir_di *subprogram) {
  if (subprogram->type != writer->last_signature)
    writer->last_types = plain_node(writer, debug_node(writer, subprogram->type)->type);
  writer->last_signature = subprogram->type;
  return writer->last_types;
}

bool is_variadic(struct dwarf_writer *writer, const struct ir_di *subprogram) {
  struct ir_node types = types_of(writer, subprogram);
  return types.count > 1 && !types.elements[types.count - 1];
}

void write_template_parameters(struct dwarf_writer *writer, ir_metadata list, unsigned depth) {
  struct ir_node parameters = plain_node(writer, list);
  for (uint32_t i = 0; i < parameters.count; i++) {
    const struct ir_di *parameter = debug_node(writer, parameters.elements[i]);
    uint32_t tag = parameter->kind == IR_DI_TEMPLATE_TYPE ? DW_TAG_template_type_parameter : parameter->tag;
    bool is_pack = tag == DW_TAG_GNU_template_parameter_pack && !depth;
    if (tag != DW_TAG_template_type_parameter && tag != DW_TAG_template_value_parameter && !is_pack) continue;
    struct entry entry;
    start_entry(&entry, tag);
    set(&entry, AT_SHORT_NAME, parameter->name);
    set(&entry, AT_TYPE, refer_to(writer, parameter->type));
    set_integer(writer, &entry, AT_SIGNED_VALUE, parameter->extra);
    set(&entry, AT_CHILDREN, is_pack && plain_node(writer, parameter->extra).count);
    write_entry(writer, &entry);
    if (is_pack) write_template_parameters(writer, parameter->extra, depth + 1);
    end_children(writer, &entry);
  }
}

void write_declaration(struct dwarf_writer *writer, const struct ir_di *subprogram) {
  uint32_t virtuality = subprogram->subprogram_flags & (IR_DI_IS_VIRTUAL | IR_DI_IS_PURE_VIRTUAL);
  struct ir_node types = types_of(writer, subprogram);
  struct entry entry;
  start_subprogram(writer, &entry, subprogram);
  set(&entry, AT_DECLARATION, true);
  set_access(&entry, subprogram);
  set(&entry, AT_VIRTUALITY, virtuality);
  set(&entry, AT_VIRTUAL_SLOT, virtuality);
  set(&entry, AT_CONTAINING_TYPE, refer_to(writer, subprogram->containing_type));
  set(&entry, AT_CHILDREN, types.count > 1);
  write_entry(writer, &entry);
  if (virtuality) write_small_expression(writer, SPAN(""), subprogram->index, SPAN(""));
  if (types.count > 1) write_template_parameters(writer, subprogram->template_parameters, 0);
  write_parameter_types(writer, types);
  end_children(writer, &entry);
}

static void write_base_class(struct dwarf_writer *writer, const struct ir_di *base) {
  static const char load_table[] = {DW_OP_dup, DW_OP_deref}, add_offset[] = {DW_OP_minus, DW_OP_deref, DW_OP_plus};
  bool is_virtual = base->flags & IR_DI_VIRTUAL;
  struct entry entry;
  start_entry(&entry, DW_TAG_inheritance);
  set(&entry, AT_TYPE, refer_to(writer, base->type));
  set_access(&entry, base);
  set(&entry, AT_VIRTUALITY, is_virtual);
  set_always(&entry, is_virtual ? AT_MEMBER_LOCATION : AT_MEMBER_OFFSET, base->offset / 8);
  write_entry(writer, &entry);
  /* A virtual base's offset says, in bytes, how far before the virtual table its real offset is. */
  if (is_virtual)
    write_small_expression(writer, (struct span){load_table, sizeof load_table}, base->offset,
                           (struct span){add_offset, sizeof add_offset});
}

static void write_field(struct dwarf_writer *writer, const struct ir_di *field) {
  struct entry entry;
  start_entry(&entry, field->tag == DW_TAG_variable ? DW_TAG_variable : DW_TAG_member);
  set(&entry, AT_SHORT_NAME, field->name);
  set(&entry, AT_TYPE, refer_to(writer, field->type));
  set_source(writer, &entry, field);
  set_access(&entry, field);
  if (field->flags & IR_DI_STATIC_MEMBER) {
    set(&entry, AT_EXTERNAL, true);
    set(&entry, AT_DECLARATION, true);
    set_integer(writer, &entry, AT_SIGNED_VALUE, field->extra);
  } else {
    bool is_bits = field->flags & IR_DI_BIT_FIELD;
    set(&entry, AT_ARTIFICIAL, field->flags & IR_DI_ARTIFICIAL);
    set(&entry, AT_BIT_SIZE, is_bits ? field->size : 0);
    set_always(&entry, is_bits ? AT_BIT_OFFSET : AT_MEMBER_OFFSET, is_bits ? field->offset : field->offset / 8);
  }
  write_entry(writer, &entry);
}

/* A tagged union: each member is one variant, chosen by the value of the discriminant. */
static void write_variants(struct dwarf_writer *writer, const struct ir_di *part) {
  const struct ir_di *discriminant = debug_node(writer, part->entity);
  struct ir_node variants = plain_node(writer, part->elements);
  symbol_ref label = discriminant->kind == IR_DI_DERIVED_TYPE ? fragment_label(writer->fragment) : 0;
  struct entry entry, variant;
  start_entry(&entry, DW_TAG_variant_part);
  set(&entry, AT_DISCRIMINANT, label);
  set(&entry, AT_CHILDREN, label || variants.count);
  write_entry(writer, &entry);
  if (label) {
    fragment_define(writer->fragment, label, writer->pieces[DEBUG_INFO], writer->pieces[DEBUG_INFO]->bytes.length, 0);
    write_field(writer, discriminant);
  }
  for (uint32_t i = 0; i < variants.count; i++) {
    const struct ir_di *member = debug_node(writer, variants.elements[i]);
    start_entry(&variant, DW_TAG_variant);
    set_integer(writer, &variant, AT_DISCRIMINANT_VALUE, member->extra);
    set(&variant, AT_CHILDREN, true);
    write_entry(writer, &variant);
    write_field(writer, member);
    end_children(writer, &variant);
  }
  end_children(writer, &entry);
}

static void write_enumerator(struct dwarf_writer *writer, const struct ir_di *enumerator) {
  struct entry entry;
  start_entry(&entry, DW_TAG_enumerator);
  set(&entry, AT_SHORT_NAME, enumerator->name);
  set_always(&entry, enumerator->is_unsigned ? AT_UNSIGNED_VALUE : AT_SIGNED_VALUE, enumerator->value);
  write_entry(writer, &entry);
}

void write_subrange(struct dwarf_writer *writer, const struct ir_di *subrange, const symbol_ref *variables) {
  const ir_metadata bounds[] = {subrange->count, subrange->lower_bound, subrange->upper_bound};
  static const enum attribute attributes[] = {AT_COUNT_VARIABLE, AT_LOWER_VARIABLE, AT_UPPER_VARIABLE};
  struct entry entry;
  uint64_t count;
  start_entry(&entry, DW_TAG_subrange_type);
  if (read_integer(writer, subrange->count, true, &count) && count != UINT64_MAX) set_always(&entry, AT_COUNT, count);
  set_integer(writer, &entry, AT_LOWER_BOUND, subrange->lower_bound);
  set_integer(writer, &entry, AT_UPPER_BOUND, subrange->upper_bound);
  for (size_t i = 0; i < COUNT_OF(bounds); i++) {
    const struct ir_di *bound = debug_node(writer, bounds[i]);
    bool is_global =
        bound->kind == IR_DI_GLOBAL_VARIABLE && !dwarf_enclosing_function(writer->table, bound->scope, writer->arena);
    set(&entry, attributes[i], is_global ? refer_to(writer, bounds[i]) : variables ? variables[i] : 0);
  }
  write_entry(writer, &entry);
}

static void write_element(struct dwarf_writer *writer, ir_metadata owner, ir_metadata handle) {
  const struct ir_di *element = debug_node(writer, handle);
  if (can_be_member(element)) define_member(writer, owner, handle);
  if (element->kind == IR_DI_ENUMERATOR)
    write_enumerator(writer, element);
  else if (element->kind == IR_DI_SUBRANGE)
    write_subrange(writer, element, NULL);
  else if (element->kind == IR_DI_SUBPROGRAM && can_be_member(element))
    write_declaration(writer, element);
  else if (element->tag == DW_TAG_inheritance)
    write_base_class(writer, element);
  else if (element->tag == DW_TAG_variant_part)
    write_variants(writer, element);
  else if (element->tag == DW_TAG_member || can_be_member(element))
    write_field(writer, element);
}

uint32_t composite_tag(const struct ir_di *type) {
  bool is_known = type->tag == DW_TAG_class_type || type->tag == DW_TAG_union_type || type->tag == DW_TAG_array_type ||
                  type->tag == DW_TAG_enumeration_type;
  return is_known ? type->tag : DW_TAG_structure_type;
}

static void write_composite(struct dwarf_writer *writer, struct entry *entry, ir_metadata handle,
                            const struct ir_di *type) {
  enum { PASS_BY_REFERENCE = 4, PASS_BY_VALUE };
  struct ir_node elements = plain_node(writer, type->elements);
  bool is_declaration = type->flags & IR_DI_DECLARATION;
  bool has_parameters = type->tag != DW_TAG_array_type && plain_node(writer, type->template_parameters).count;
  entry->tag = composite_tag(type);
  if (!is_declaration || type->size) set_always(entry, AT_BYTE_SIZE, type->size / 8);
  set(entry, AT_DECLARATION, is_declaration);
  set(entry, AT_CONTAINING_TYPE, refer_to(writer, type->containing_type));
  set(entry, AT_CONVENTION,
      type->flags & IR_DI_PASS_BY_VALUE       ? PASS_BY_VALUE
      : type->flags & IR_DI_PASS_BY_REFERENCE ? PASS_BY_REFERENCE
                                              : 0);
  set(entry, AT_EXPORT_SYMBOLS, type->flags & IR_DI_EXPORT_SYMBOLS);
  set(entry, AT_ENUM_CLASS, type->flags & IR_DI_ENUM_CLASS);
  set(entry, AT_VECTOR, type->flags & IR_DI_VECTOR);
  set(entry, AT_CHILDREN, elements.count || has_parameters);
  write_entry(writer, entry);
  if (has_parameters) write_template_parameters(writer, type->template_parameters, 0);
  for (uint32_t i = 0; i < elements.count; i++) write_element(writer, handle, elements.elements[i]);
  end_children(writer, entry);
}

static void write_function_type(struct dwarf_writer *writer, const struct ir_di *type) {
  struct ir_node types = plain_node(writer, type->type);
  struct entry entry;
  start_entry(&entry, DW_TAG_subroutine_type);
  if (types.count) set(&entry, AT_TYPE, refer_to(writer, types.elements[0]));
  set(&entry, AT_PROTOTYPED, types.count != 2 || types.elements[1]);
  set(&entry, AT_CHILDREN, types.count > 1);
  write_entry(writer, &entry);
  write_parameter_types(writer, types);
  end_children(writer, &entry);
}

uint32_t derived_tag(const struct ir_di *type) {
  switch (type->tag) {
  case DW_TAG_pointer_type:
  case DW_TAG_reference_type:
  case DW_TAG_rvalue_reference_type:
  case DW_TAG_ptr_to_member_type:
  case DW_TAG_const_type:
  case DW_TAG_volatile_type:
  case DW_TAG_restrict_type:
  case DW_TAG_atomic_type:
  case DW_TAG_immutable_type: return type->tag;
  default: return DW_TAG_typedef;
  }
}

void write_type(struct dwarf_writer *writer, ir_metadata handle, const struct ir_di *type) {
  if (type->kind == IR_DI_SUBROUTINE_TYPE || can_be_member(type)) {
    (can_be_member(type) ? write_field : write_function_type)(writer, type);
    return;
  }
  struct entry entry;
  start_entry(&entry, derived_tag(type));
  set(&entry, AT_NAME, type->name);
  set(&entry, AT_TYPE, refer_to(writer, type->type));
  set(&entry, AT_ALIGNMENT, type->alignment / 8);
  set_source(writer, &entry, type);
  set_access(&entry, type);
  if (type->kind == IR_DI_COMPOSITE_TYPE) {
    write_composite(writer, &entry, handle, type);
    return;
  }
  if (type->kind == IR_DI_BASIC_TYPE) {
    entry.tag = type->tag == DW_TAG_unspecified_type ? DW_TAG_unspecified_type : DW_TAG_base_type;
    set(&entry, AT_ENCODING, type->encoding);
    set_always(&entry, AT_BYTE_SIZE, (type->size + 7) / 8);
  }
  if (type->address_space) set_always(&entry, AT_ADDRESS_CLASS, type->address_space - 1);
  if (type->tag == DW_TAG_ptr_to_member_type) set(&entry, AT_CONTAINING_TYPE, refer_to(writer, type->extra));
  write_entry(writer, &entry);
}
