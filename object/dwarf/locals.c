/* A function's variables and labels, and where they are. */
#include "object/dwarf/entities.h"
#include "object/dwarf/expression.h"
#include "object/dwarf/function.h"
#include "object/dwarf/lists.h"

enum { MAX_ACTIVE = 2 * MAX_PARTS, MAX_TYPE_DEPTH = 6 };

/* A location list under construction. An entry waits, in case the next one continues it. Code outside the variable's
 * scope does not count. */
struct location_list {
  struct dwarf_function *function;
  const struct local *local;
  struct buffer *entries;
  struct piece *waiting, *next;
  uint32_t start, end;
};

/* The ranges that hold at some point. */
struct active {
  const struct dwarf_range *items[MAX_ACTIVE];
  uint32_t count;
};

static const struct dwarf_range *range_of(const struct dwarf_function *function, const struct local *local,
                                          uint32_t index) {
  return &function->code->ranges.items[function->sorted_ranges[local->first_range + index].value];
}

/* False if it is only a later argument of another range's expression, or lacks one of its own. */
static bool locate(struct dwarf_function *function, const struct dwarf_range *range, const struct active *active,
                   struct located_part *located) {
  const struct ir_debug_record *record = &function->body->debug_records[range->record];
  if (record->argument) return false;
  located->part = range->part;
  located->place = range->place;
  located->expression = function->expressions[range->record];
  located->is_address = record->kind == IR_DEBUG_DECLARE;
  located->more_count = record->later_arguments;
  uint32_t found = 0;
  for (uint32_t i = 0; i < active->count && located->more_count; i++) {
    uint32_t index = active->items[i]->record - range->record - 1;
    if (index >= located->more_count) continue;
    located->more[index] = active->items[i]->place;
    found |= 1U << index;
  }
  return found == low_mask(located->more_count);
}

static void flush(struct location_list *list) {
  if (!list->waiting->bytes.length) return;
  add_to_list(&list->function->writer, list->entries, DEBUG_LOCATIONS, (struct code_span){list->start, list->end},
              buffer_span(&list->waiting->bytes));
}

static void add_entry(struct location_list *list, uint32_t start, uint32_t end, const struct active *active) {
  struct dwarf_function *function = list->function;
  start = next_in_scope(function, list->local->scope, start);
  if (start >= end) return;
  struct located_part parts[MAX_PARTS];
  uint32_t count = 0;
  for (uint32_t i = 0; i < active->count && count < MAX_PARTS; i++)
    count += active->items[i]->place.kind != DWARF_GLOBAL && locate(function, active->items[i], active, &parts[count]);
  if (!count && list->local->fallback) count = locate(function, list->local->fallback, active, parts);
  struct piece *next = list->next;
  next->bytes.length = 0;
  write_location(&function->writer, next, parts, count);
  if (!next->bytes.length) return;
  if (!span_equal(buffer_span(&next->bytes), buffer_span(&list->waiting->bytes)) ||
      (start != list->end && next_in_scope(function, list->local->scope, list->end) != start)) {
    flush(list);
    list->next = list->waiting;
    list->waiting = next;
    list->start = start;
  }
  list->end = end;
}

/* An entry for each stretch of code in which the same ranges hold. The last is left waiting. */
static void fill_list(struct location_list *list) {
  const struct dwarf_function *function = list->function;
  const struct local *local = list->local;
  struct active active;
  active.count = 0;
  for (uint32_t at = 0, taken = 0; at < function->code->size;) {
    for (; taken < local->range_count && range_of(function, local, taken)->start <= at; taken++)
      if (active.count < MAX_ACTIVE) active.items[active.count++] = range_of(function, local, taken);
    uint32_t end = taken < local->range_count ? range_of(function, local, taken)->start : function->code->size,
             kept = 0;
    for (uint32_t i = 0; i < active.count; i++) end = min_u32(end, active.items[i]->end);
    if (active.count || local->fallback) add_entry(list, at, end, &active);
    for (uint32_t i = 0; i < active.count; i++)
      if (active.items[i]->end > end) active.items[kept++] = active.items[i];
    active.count = kept;
    at = end;
  }
}

/* A global's address needs a relocation, so it cannot go through a list's scratch. It never moves. */
static void write_global_value(struct dwarf_function *function, const struct dwarf_range *range, struct entry *entry) {
  struct located_part part;
  bool has_place = has_address(&function->writer, (uint32_t)range->place.offset) &&
                   locate(function, range, &(struct active){0}, &part);
  set(entry, AT_LOCATION, has_place);
  write_entry(&function->writer, entry);
  if (has_place) write_location_attribute(&function->writer, &part, 1);
}

static bool is_global_value(const struct dwarf_function *function, const struct local *local) {
  return local->range_count && range_of(function, local, 0)->place.kind == DWARF_GLOBAL;
}

void start_locator(struct locator *locator, struct arena *arena) {
  locator->expressions[0] = locator->expressions[1] = (struct piece){.bytes.arena = arena};
  locator->list = (struct buffer){.arena = arena};
}

/* Sorts its ranges by their starts, and leaves its places in the locator. It changes nothing else. */
static void locate_local(struct dwarf_function *function, struct local *local, struct locator *locator) {
  if (local->range_count > 1)
    sort_keyed(locator->list.arena, function->sorted_ranges + local->first_range, local->range_count);
  if ((!local->range_count && !local->fallback) || is_global_value(function, local)) return;
  struct piece *only = locator->expressions;
  only->bytes.length = locator->list.length = 0;
  const struct dwarf_range *first = local->range_count == 1 ? range_of(function, local, 0) : NULL;
  if (first && !first->start && first->end == function->code->size && !local->fallback) {
    struct located_part part;
    static const struct active none;
    if (locate(function, first, &none, &part)) write_location(&function->writer, only, &part, 1);
    local->places = buffer_span(&only->bytes);
    local->is_fixed = local->places.length;
    return;
  }
  struct location_list list = {function, local, &locator->list, .waiting = only, .next = only + 1};
  fill_list(&list);
  local->is_fixed = list.waiting->bytes.length && !locator->list.length &&
                    list.start == next_in_scope(function, local->scope, 0) &&
                    next_in_scope(function, local->scope, list.end) == UINT32_MAX;
  if (!local->is_fixed) flush(&list);
  local->places = buffer_span(local->is_fixed ? &list.waiting->bytes : &locator->list);
}

struct location_loop {
  struct side_loop loop;
  struct dwarf_function *function;
  index_array firsts; /* each item's first local, and the count of all */
};

static void locate_some(const struct side_loop *loop, uint32_t item, struct arena *arena) {
  const struct location_loop *self = (const struct location_loop *)loop;
  struct locator locator;
  start_locator(&locator, arena);
  for (uint32_t i = self->firsts.items[item]; i < self->firsts.items[item + 1]; i++) {
    struct local *local = &self->function->locals.items[i];
    locate_local(self->function, local, &locator);
    local->places = arena_copy_span(arena, local->places);
  }
}

void locate_all_locals(struct dwarf_function *function) {
  enum { RANGES_PER_ITEM = 1024 };
  struct arena *arena = function->writer.arena;
  struct location_loop *self = arena_new(arena, struct location_loop, 1);
  for (uint32_t i = 0, next = 0; i < function->locals.count; i++) {
    if (function->locals.items[i].first_range < next) continue;
    array_push(arena, &self->firsts, i);
    next = function->locals.items[i].first_range + RANGES_PER_ITEM;
  }
  self->loop = (struct side_loop){self->firsts.count, locate_some};
  self->function = function;
  array_push(arena, &self->firsts, function->locals.count);
  struct helpers *helpers = function->cache->helpers;
  helpers->start(helpers, &self->loop);
  helpers->finish(helpers, &self->loop);
  function->is_located = true;
}

static void write_variable(struct dwarf_function *function, const struct local *local, struct entry *entry) {
  struct dwarf_writer *writer = &function->writer;
  if (is_global_value(function, local)) {
    write_global_value(function, range_of(function, local, 0), entry);
    return;
  }
  set(entry, AT_LOCATION, local->is_fixed);
  if (!local->is_fixed) set(entry, AT_LOCATION_LIST, write_list(function, DEBUG_LOCATIONS, local->places));
  write_entry(writer, entry);
  if (!local->is_fixed) return;
  write_unsigned(&writer->pieces[DEBUG_INFO]->bytes, local->places.length);
  buffer_append(&writer->pieces[DEBUG_INFO]->bytes, local->places.data, local->places.length);
}

/* Variable-length arrays. A bound is a variable of one call, so each variable gets a copy of the type. */

/* False if no bound is a variable with a place. */
static bool find_bounds(struct dwarf_function *function, const struct local *local, const struct ir_di *subrange,
                        symbol_ref variables[3]) {
  const ir_metadata bounds[] = {subrange->count, subrange->lower_bound, subrange->upper_bound};
  for (size_t i = 0; i < COUNT_OF(bounds); i++) {
    const struct own_instance *own = own_instance(function, bounds[i], local->inlined_at);
    uint32_t index =
        own ? own->local - 1 : number_map_get(&function->local_indices, instance_key(bounds[i], local->inlined_at));
    variables[i] = index == MAP_ABSENT ? 0 : function->locals.items[index].label;
  }
  return variables[0] || variables[1] || variables[2];
}

/* Returns the copy, or 0 if the type needs none. */
static symbol_ref write_bounded_type(struct dwarf_function *function, const struct local *local, ir_metadata handle,
                                     unsigned depth) {
  struct dwarf_writer *writer = &function->writer;
  const struct ir_di *type = debug_node(writer, handle);
  bool is_array = type->kind == IR_DI_COMPOSITE_TYPE && type->tag == DW_TAG_array_type;
  if (depth == MAX_TYPE_DEPTH || (!is_array && type->kind != IR_DI_DERIVED_TYPE)) return 0;
  symbol_ref base = write_bounded_type(function, local, type->type, depth + 1), variables[3];
  struct ir_node subranges = plain_node(writer, is_array ? type->elements : 0);
  bool is_bounded = base;
  for (uint32_t i = 0; i < subranges.count; i++)
    is_bounded |= find_bounds(function, local, debug_node(writer, subranges.elements[i]), variables);
  if (!is_bounded) return 0;

  symbol_ref label = debug_label(writer, DEBUG_INFO);
  struct entry entry;
  start_entry(&entry, is_array ? DW_TAG_array_type : derived_tag(type));
  set(&entry, AT_NAME, type->name);
  set(&entry, AT_TYPE, base ? base : refer_to(writer, type->type));
  set(&entry, AT_CHILDREN, subranges.count);
  write_entry(writer, &entry);
  for (uint32_t i = 0; i < subranges.count; i++) {
    find_bounds(function, local, debug_node(writer, subranges.elements[i]), variables);
    write_subrange(writer, debug_node(writer, subranges.elements[i]), variables);
  }
  end_children(writer, &entry);
  return label;
}

static void write_label(struct dwarf_function *function, const struct local *local, const struct ir_di *node) {
  struct entry entry;
  start_entry(&entry, DW_TAG_label);
  set(&entry, AT_SHORT_NAME, node->name);
  set_source(&function->writer, &entry, node);
  set(&entry, AT_LOW_PC, local->range_count ? function->start : 0);
  entry.address_offset = local->range_count ? range_of(function, local, 0)->start : 0;
  write_entry(&function->writer, &entry);
}

void write_local(struct dwarf_function *function, struct local *local) {
  if (!function->is_located) locate_local(function, local, &function->locator);
  struct dwarf_writer *writer = &function->writer;
  const struct ir_di *node = debug_node(writer, local->node);
  if (node->kind == IR_DI_IMPORTED_ENTITY) {
    write_import(writer, node);
    return;
  }
  if (node->kind == IR_DI_LABEL) {
    write_label(function, local, node);
    return;
  }
  symbol_ref own_type = function->has_bounds ? write_bounded_type(function, local, node->type, 0) : 0;
  if (local->label) define_here(writer, local->label, DEBUG_INFO);
  struct entry entry;
  if (local->origin) {
    start_entry(&entry, node->index ? DW_TAG_formal_parameter : DW_TAG_variable);
    set(&entry, AT_ORIGIN, local->origin);
  } else {
    start_local(writer, &entry, node);
  }
  set(&entry, AT_TYPE, own_type);
  write_variable(function, local, &entry);
}
