#include "object/dwarf/entities.h"

#include "object/dwarf/expression.h"

static bool is_shared(const struct dwarf_writer *writer, ir_metadata handle) {
  return handle <= writer->table->shared_count;
}

static bool is_entity_kind(enum ir_di_kind kind) {
  return kind == IR_DI_SUBPROGRAM || kind == IR_DI_GLOBAL_VARIABLE || kind == IR_DI_IMPORTED_ENTITY ||
         (kind >= IR_DI_NAMESPACE && kind <= IR_DI_SUBROUTINE_TYPE);
}

/* Most function types belong only to subprograms, whose entries do without them. So each fragment that needs one
 * writes its own. */
static bool is_written_once(const struct dwarf_writer *writer, ir_metadata handle) {
  return is_shared(writer, handle) && writer->dwarf->kinds[handle] != IR_DI_SUBROUTINE_TYPE;
}

static symbol_ref symbol_of(struct dwarf_writer *writer, ir_metadata handle) {
  if (is_written_once(writer, handle)) return node_place(writer->dwarf, handle);
  uint32_t *symbol = number_map_at(writer->arena, &writer->symbols, handle);
  if (*symbol != MAP_ABSENT) return *symbol;
  if (debug_node(writer, handle)->kind != IR_DI_LOCAL_VARIABLE) array_push(writer->arena, &writer->wanted, handle);
  return *symbol = fragment_label(writer->fragment);
}

symbol_ref refer_to(struct dwarf_writer *writer, ir_metadata handle) {
  enum ir_di_kind kind = is_shared(writer, handle) ? writer->dwarf->kinds[handle] : debug_node(writer, handle)->kind;
  return is_entity_kind(kind) ? symbol_of(writer, handle) : 0;
}

static void define_entity(struct dwarf_writer *writer, ir_metadata handle) {
  define_here(writer, symbol_of(writer, handle), DEBUG_INFO);
}

static bool is_class(const struct ir_di *node) {
  return node->kind == IR_DI_COMPOSITE_TYPE && node->tag != DW_TAG_array_type && node->tag != DW_TAG_variant_part;
}

static bool holds_member(struct dwarf_writer *writer, ir_metadata owner, ir_metadata member) {
  return debug_node(writer, member)->scope == owner && is_class(debug_node(writer, owner)) &&
         is_shared(writer, owner) == is_shared(writer, member);
}

void define_member(struct dwarf_writer *writer, ir_metadata owner, ir_metadata member) {
  uint32_t *defined = number_map_at(writer->arena, &writer->defined_members, member);
  if (*defined != MAP_ABSENT || !holds_member(writer, owner, member)) return;
  *defined = 0;
  define_entity(writer, member);
}

static bool lists(struct dwarf_writer *writer, ir_metadata owner, ir_metadata element) {
  uint64_t key = (uint64_t)owner << 32;
  if (number_map_get(&writer->listed, key | element) != MAP_ABSENT) return true;
  uint32_t *is_known = number_map_at(writer->arena, &writer->listed, key);
  if (*is_known != MAP_ABSENT) return false;
  *is_known = 0;
  struct ir_node elements = plain_node(writer, debug_node(writer, owner)->elements);
  bool is_listed = false;
  for (uint32_t i = 0; i < elements.count; i++) {
    *number_map_at(writer->arena, &writer->listed, key | elements.elements[i]) = 0;
    is_listed |= elements.elements[i] == element;
  }
  return is_listed;
}

/* Whether its class's entry holds it. Template instances, for one, are in a class without being listed there. */
static bool is_member(struct dwarf_writer *writer, ir_metadata handle, const struct ir_di *node) {
  return can_be_member(node) && holds_member(writer, node->scope, handle) && lists(writer, node->scope, handle);
}

/* Those of inner blocks are left out, as debuggers would take them to be visible throughout. */
static bool can_be_abstract(struct dwarf_writer *writer, ir_metadata subprogram, ir_metadata variable) {
  const struct ir_di *node = debug_node(writer, variable);
  return node->kind == IR_DI_LOCAL_VARIABLE && node->scope == subprogram &&
         is_shared(writer, variable) == is_shared(writer, subprogram);
}

symbol_ref abstract_variable(struct dwarf_writer *writer, ir_metadata subprogram, ir_metadata variable) {
  if (!can_be_abstract(writer, subprogram, variable) || can_be_member(debug_node(writer, subprogram))) return 0;
  return lists(writer, subprogram, variable) ? symbol_of(writer, variable) : 0;
}

void start_local(struct dwarf_writer *writer, struct entry *entry, const struct ir_di *variable) {
  start_entry(entry, variable->index ? DW_TAG_formal_parameter : DW_TAG_variable);
  set(entry, AT_SHORT_NAME, variable->name);
  set_source(writer, entry, variable);
  set(entry, AT_TYPE, refer_to(writer, variable->type));
  set(entry, AT_ARTIFICIAL, variable->flags & IR_DI_ARTIFICIAL);
}

static void write_container(struct dwarf_writer *writer, const struct ir_di *node, bool has_children) {
  struct entry entry;
  start_entry(&entry, is_class(node)               ? composite_tag(node)
                      : node->kind == IR_DI_MODULE ? DW_TAG_module
                                                   : DW_TAG_namespace);
  set(&entry, AT_NAME, node->name);
  set(&entry, AT_DECLARATION, is_class(node));
  set(&entry, AT_EXPORT_SYMBOLS, node->flags & IR_DI_EXPORT_SYMBOLS);
  set(&entry, AT_CHILDREN, has_children);
  write_entry(writer, &entry);
}

void enter_context(struct dwarf_writer *writer, ir_metadata scope) {
  ir_metadata chain[MAX_CONTEXT_DEPTH];
  uint32_t length = 0, kept = 0;
  for (unsigned steps = 0; scope && steps < MAX_CONTEXT_DEPTH; steps++) {
    const struct ir_di *node = debug_node(writer, scope);
    if (!is_class(node) && node->kind != IR_DI_NAMESPACE && node->kind != IR_DI_MODULE) break;
    if (node->name || !is_class(node)) chain[length++] = scope;
    scope = node->scope;
  }
  while (kept < length && kept < writer->context_depth && writer->context[kept] == chain[length - 1 - kept]) kept++;
  if (writer->context_depth > kept) buffer_zeros(&writer->pieces[DEBUG_INFO]->bytes, writer->context_depth - kept);
  for (writer->context_depth = kept; writer->context_depth < length; writer->context_depth++) {
    ir_metadata next = writer->context[writer->context_depth] = chain[length - 1 - writer->context_depth];
    write_container(writer, debug_node(writer, next), true);
  }
}

bool has_address(const struct dwarf_writer *writer, uint32_t index) {
  const struct ir_global *global = &writer->dwarf->module->globals[index];
  const struct object_format *format = writer->fragment->context->format;
  if (global->tls_model && format->emulates_tls) return false;
  if (global->tls_model && !format->data_relocations[REFERENCE_TLS_OFFSET][writer->dwarf->address_size / 8].type)
    return false;
  return ir_is_emitted(global) &&
         !(global->address_space < 32 && format->unallocated_spaces >> global->address_space & 1);
}

/* The optimizer may have split the variable into several globals, or left only its constant value. */
static uint32_t locate_variable(struct dwarf_writer *writer, ir_metadata handle, struct located_part *parts) {
  const struct dwarf_module *dwarf = writer->dwarf;
  uint32_t count = 0;
  for (uint32_t i = number_map_get(&dwarf->parts_of_variable, handle); i != MAP_ABSENT && count < MAX_PARTS;
       i = dwarf->links.items[i].next) {
    const struct variable_link *link = &dwarf->links.items[i];
    const struct ir_di *expression = debug_node(writer, link->expression);
    bool is_constant = link->global == IR_NO_INDEX;
    if (is_constant ? !expression_computes(expression) : !has_address(writer, link->global)) continue;
    struct dwarf_place place = {.kind = is_constant ? DWARF_NOWHERE : DWARF_GLOBAL, .offset = link->global};
    parts[count++] = (struct located_part){
        .part = expression_part(expression), .place = place, .expression = expression, .is_address = true};
  }
  return count;
}

static void write_variable(struct dwarf_writer *writer, ir_metadata handle) {
  const struct ir_di *variable = debug_node(writer, handle);
  struct located_part parts[MAX_PARTS];
  uint32_t count = locate_variable(writer, handle, parts);
  struct entry entry;
  start_entry(&entry, DW_TAG_variable);
  if (can_be_member(debug_node(writer, variable->declaration))) {
    set(&entry, AT_SPECIFICATION, refer_to(writer, variable->declaration));
  } else {
    set(&entry, AT_NAME, variable->name);
    set(&entry, AT_EXTERNAL, variable->name && !(variable->subprogram_flags & IR_DI_IS_LOCAL));
    set_source(writer, &entry, variable);
  }
  set(&entry, AT_TYPE, refer_to(writer, variable->type));
  set(&entry, AT_LINKAGE_NAME, variable->linkage_name);
  set(&entry, AT_DECLARATION, !(variable->subprogram_flags & IR_DI_IS_DEFINITION));
  set(&entry, AT_ALIGNMENT, variable->alignment / 8);
  set(&entry, AT_LOCATION, count);
  write_entry(writer, &entry);
  if (count) write_location_attribute(writer, parts, count);
}

bool has_statics(const struct dwarf_writer *writer, ir_metadata subprogram) {
  return number_map_get(&writer->dwarf->statics_of_function, subprogram) != MAP_ABSENT;
}

void write_statics(struct dwarf_writer *writer, ir_metadata subprogram) {
  const struct dwarf_module *dwarf = writer->dwarf;
  for (uint32_t i = number_map_get(&dwarf->statics_of_function, subprogram); i != MAP_ABSENT;
       i = dwarf->links.items[i].next)
    write_variable(writer, dwarf->links.items[i].variable);
}

void write_import(struct dwarf_writer *writer, const struct ir_di *import) {
  struct entry entry;
  start_entry(&entry, import->tag == DW_TAG_imported_module ? DW_TAG_imported_module : DW_TAG_imported_declaration);
  set(&entry, AT_NAME, import->name);
  set(&entry, AT_IMPORT, refer_to(writer, import->entity));
  set_source(writer, &entry, import);
  write_entry(writer, &entry);
}

void start_subprogram(struct dwarf_writer *writer, struct entry *entry, const struct ir_di *subprogram) {
  const struct ir_di *declaration = debug_node(writer, subprogram->declaration);
  struct ir_node types = types_of(writer, subprogram);
  start_entry(entry, DW_TAG_subprogram);
  bool is_declared = declaration->kind == IR_DI_SUBPROGRAM && can_be_member(declaration) && !can_be_member(subprogram);
  if (!is_declared || declaration->line != subprogram->line || declaration->file != subprogram->file)
    set_source(writer, entry, subprogram);
  if (types.count && (!is_declared || declaration->type != subprogram->type))
    set(entry, AT_TYPE, refer_to(writer, types.elements[0]));
  if (is_declared) {
    set(entry, AT_SPECIFICATION, refer_to(writer, subprogram->declaration));
    if (!declaration->linkage_name) set(entry, AT_LINKAGE_NAME, subprogram->linkage_name);
    return;
  }
  set(entry, AT_NAME, subprogram->name);
  set(entry, AT_LINKAGE_NAME, subprogram->linkage_name);
  set(entry, AT_PROTOTYPED, subprogram->flags & IR_DI_PROTOTYPED);
  set(entry, AT_ARTIFICIAL, subprogram->flags & IR_DI_ARTIFICIAL);
  set(entry, AT_NO_RETURN, subprogram->flags & IR_DI_NO_RETURN);
  set(entry, AT_EXTERNAL, !(subprogram->subprogram_flags & IR_DI_IS_LOCAL));
}

/* What inlined calls and the function's own code refer to. */
static void write_abstract(struct dwarf_writer *writer, ir_metadata handle, const struct ir_di *subprogram) {
  enum { INLINED = 1 };
  struct ir_node nodes = plain_node(writer, subprogram->elements);
  bool has_children = has_statics(writer, handle);
  for (uint32_t i = 0; i < nodes.count && !has_children; i++)
    has_children = can_be_abstract(writer, handle, nodes.elements[i]);
  struct entry entry, local;
  start_subprogram(writer, &entry, subprogram);
  set(&entry, AT_INLINE, INLINED);
  set(&entry, AT_CHILDREN, has_children);
  write_entry(writer, &entry);
  for (uint32_t i = 0; i < nodes.count; i++) {
    if (!can_be_abstract(writer, handle, nodes.elements[i])) continue;
    define_entity(writer, nodes.elements[i]);
    start_local(writer, &local, debug_node(writer, nodes.elements[i]));
    write_entry(writer, &local);
  }
  write_statics(writer, handle);
  end_children(writer, &entry);
}

static bool is_in_function(struct dwarf_writer *writer, const struct ir_di *node) {
  return dwarf_enclosing_function(writer->table, node->scope, writer->arena);
}

/* Whether some other entry is always the right place for it, and nothing refers to it. */
static bool is_only_a_child(struct dwarf_writer *writer, const struct ir_di *node) {
  switch (node->kind) {
  case IR_DI_DERIVED_TYPE:
    return (node->tag == DW_TAG_member && !can_be_member(node)) || node->tag == DW_TAG_inheritance ||
           node->tag == DW_TAG_friend;
  case IR_DI_COMPOSITE_TYPE: return node->tag == DW_TAG_variant_part;
  case IR_DI_GLOBAL_VARIABLE: return is_in_function(writer, node);
  case IR_DI_IMPORTED_ENTITY: return is_in_function(writer, node);
  default: return false;
  }
}

static void describe(struct dwarf_writer *writer, ir_metadata handle) {
  const struct ir_di *node = debug_node(writer, handle);
  if (is_shared(writer, handle) && is_only_a_child(writer, node)) return;
  if (is_member(writer, handle, node)) {
    if (!is_shared(writer, handle)) refer_to(writer, node->scope);
    return;
  }
  bool is_named = node->name || node->kind == IR_DI_NAMESPACE || node->kind == IR_DI_IMPORTED_ENTITY ||
                  node->tag == DW_TAG_enumeration_type;
  /* A pointer or a qualifier means the same anywhere, so the namespaces that are open may stay so. */
  if (is_named || node->kind != IR_DI_DERIVED_TYPE ||
      (writer->context_depth && is_class(debug_node(writer, writer->context[writer->context_depth - 1]))))
    enter_context(writer, is_named && !node->declaration ? node->scope : 0);
  define_entity(writer, handle);
  switch (node->kind) {
  case IR_DI_NAMESPACE:
  case IR_DI_MODULE: write_container(writer, node, false); break;
  case IR_DI_GLOBAL_VARIABLE: write_variable(writer, handle); break;
  case IR_DI_IMPORTED_ENTITY: write_import(writer, node); break;
  case IR_DI_SUBPROGRAM:
    if (can_be_member(node))
      write_declaration(writer, node);
    else
      write_abstract(writer, handle, node);
    break;
  default: write_type(writer, handle, node);
  }
}

void finish_entities(struct dwarf_writer *writer) {
  for (uint32_t i = 0; i < writer->wanted.count; i++) describe(writer, writer->wanted.items[i]);
  enter_context(writer, 0);
}

/* A class's entry holds those of its members, and bitcode may number all classes in a row. */
ir_metadata dwarf_take_nodes(const struct dwarf_module *dwarf, ir_metadata first, uint64_t budget, uint64_t *cost) {
  enum { CLASS_COST = 160, ENTITY_COST = 8 };
  ir_metadata end = first;
  for (*cost = 0; end <= dwarf->module->metadata.shared_count && *cost < budget; end++)
    *cost += dwarf->kinds[end] == IR_DI_COMPOSITE_TYPE ? CLASS_COST
             : is_entity_kind(dwarf->kinds[end])       ? ENTITY_COST
                                                       : 1;
  return end;
}

void dwarf_describe_nodes(const struct dwarf_module *dwarf, struct dwarf_cache *cache, struct fragment *fragment,
                          ir_metadata first, ir_metadata end) {
  struct dwarf_writer writer;
  start_writer(&writer, dwarf, cache, &dwarf->module->metadata, fragment);
  own_handles(&writer, first, end - first);
  for (ir_metadata handle = first; handle < end; handle++) {
    if (handle <= dwarf->indexed_strings) write_indexed_string(&writer, handle);
    if (is_entity_kind(dwarf->kinds[handle]) && is_written_once(&writer, handle)) describe(&writer, handle);
  }
  finish_entities(&writer);
}
