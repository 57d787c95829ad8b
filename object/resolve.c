/* What the object's symbols mean once every fragment is in. */
#include "base/sort.h"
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

static void resolve_fixup(struct object *object, struct fixup *fixup) {
  struct object_symbol symbol = object->symbols.items[fixup->symbol];
  if (fixup->minus) {
    fixup->addend =
        object_difference(object, &symbol, &object->symbols.items[fixup->minus], fixup->addend, fixup->size);
    return;
  }
  bool folds = object_may_fold(object, &symbol, fixup->addend != 0);
  if (folds) {
    object_section_symbol(object, symbol.base);
    fixup->addend = (int64_t)((uint64_t)fixup->addend + symbol.value);
  } else {
    object->uses.items[fixup->symbol] |= USED_BY_NAME;
  }
  if (!folds || object->context->format->has_addends) fixup->size = 0;
}

static void sort_fixups(struct arena *arena, struct object_section *section) {
  uint32_t count = section->fixups.count;
  if (count < 2) return;
  struct arena_mark mark = arena_mark(arena);
  const struct fixup *old = arena_copy(arena, section->fixups.items, count * sizeof *old);
  struct keyed *order = arena_raw(arena, struct keyed, count);
  for (uint32_t i = 0; i < count; i++) order[i] = (struct keyed){old[i].offset, i};
  sort_keyed(arena, order, count);
  for (uint32_t i = 0; i < count; i++) section->fixups.items[i] = old[order[i].value];
  arena_rewind(arena, mark);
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
  array_for_each (section, &object->sections) {
    array_for_each (fixup, &(*section)->fixups) resolve_fixup(object, fixup);
    sort_fixups(object->arena, *section);
  }
  for (uint32_t i = 0; i < object->groups.count; i++) resolve_group(object, i);
  for (uint32_t i = 1; i < object->symbols.count; i++) resolve_binding(object, i);
}
