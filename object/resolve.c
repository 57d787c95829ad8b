/* What the object's symbols mean once every fragment is in. */
#include "object/object.h"

/* Walks the chain twice, to its end and then again to place every alias on it, so each is walked only once. */
static void resolve_alias(struct object *object, struct object_symbol *first) {
  struct object_symbol *symbols = object->symbols.items, *end = first;
  uint64_t offset = 0;
  for (uint32_t steps = 0; end->place == PLACE_ALIAS; end = &symbols[end->base]) {
    offset += end->value;
    if (++steps > object->symbols.count)
      fail(object->arena->failure, FAILURE_INPUT, "'%.*s' is an alias of itself", SPAN_ARGUMENTS(first->name));
  }
  if (end->place != PLACE_PIECE && end->place != PLACE_ABSOLUTE)
    fail(object->arena->failure, FAILURE_INPUT, "'%.*s' is an alias of '%.*s', which this module does not define",
         SPAN_ARGUMENTS(first->name), SPAN_ARGUMENTS(end->name));
  for (struct object_symbol *alias = first, *next; alias != end; alias = next) {
    next = &symbols[alias->base];
    uint64_t step = alias->value;
    if (!alias->size && !offset) alias->size = end->size;
    if (!alias->attributes.type) alias->attributes.type = end->attributes.type;
    alias->place = end->place;
    alias->base = end->base;
    alias->value = end->value + offset;
    offset -= step;
  }
}

static uint8_t all_uses(const struct object *object, uint32_t symbol) {
  bool is_global = symbol - 1 < object->context->symbol_count;
  return object->uses.items[symbol] | (is_global ? object->global_uses[symbol - 1] : 0);
}

uint32_t object_table_entries(const struct object *object) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < object->uses.count; i++) {
    const struct object_symbol *symbol = &object->symbols.items[i];
    count += all_uses(object, i) & USED_THROUGH_TABLE && !symbol->is_temporary &&
             symbol->attributes.binding != BINDING_LOCAL;
  }
  return count;
}

/* A data field names either the symbol or its section. */
static void resolve_uses(struct object *object, uint32_t index) {
  uint8_t uses = all_uses(object, index);
  for (uint8_t use = USED_IN_FIELD; use <= USED_WITH_ADDEND && use <= uses; use <<= 1) {
    if (!(uses & use)) continue;
    if (object_may_fold(object, &object->symbols.items[index], use))
      object_section_symbol(object, object->symbols.items[index].base);
    else
      uses |= USED_BY_NAME;
  }
  object->uses.items[index] = uses;
}

static void resolve_group(struct object *object, uint32_t group) {
  uint32_t index = object->groups.items[group].signature;
  struct object_symbol *signature = &object->symbols.items[index];
  signature->is_group_name = signature->place == PLACE_NONE && !object_uses(object, index);
  if (signature->is_group_name) {
    signature->base = group;
    signature->attributes = (struct symbol_attributes){.binding = BINDING_LOCAL};
  }
  object->uses.items[index] |= USED_BY_NAME;
}

static void resolve_binding(struct object *object, uint32_t index) {
  struct object_symbol *symbol = &object->symbols.items[index];
  if (symbol->place != PLACE_NONE || symbol->is_group_name) {
    if (!symbol->attributes.binding)
      symbol->attributes.binding = symbol->place == PLACE_COMMON ? BINDING_GLOBAL : BINDING_LOCAL;
    return;
  }
  if (symbol->is_temporary && object_uses(object, index) && !object->is_partial)
    fail(object->arena->failure, FAILURE_INPUT, "'%.*s' is used but never defined", SPAN_ARGUMENTS(symbol->name));
  if (symbol->attributes.binding != BINDING_WEAK) symbol->attributes.binding = BINDING_GLOBAL;
  if (symbol->attributes.type != STT_TLS && !symbol->attributes.is_kept) symbol->attributes.type = STT_NOTYPE;
}

void object_resolve(struct object *object) {
  array_for_each (symbol, &object->symbols)
    if (symbol->place == PLACE_ALIAS) resolve_alias(object, symbol);
  for (uint32_t i = 1; i < object->symbols.count; i++) resolve_uses(object, i);
  for (uint32_t i = 0; i < object->groups.count; i++) resolve_group(object, i);
  for (uint32_t i = 1; i < object->symbols.count; i++) resolve_binding(object, i);
}
