/* A function's variables and labels, and where they are. */
#include "base/sort.h"
#include "object/dwarf/entities.h"
#include "object/dwarf/expression.h"
#include "object/dwarf/function.h"
#include "object/dwarf/lists.h"

/* A location list under construction. An entry waits, in case the next one continues it. */
struct location_list {
  struct dwarf_function *function;
  symbol_ref label;
  struct piece *waiting, *next; /* only their bytes are used */
  uint32_t start, end;
};

static const struct dwarf_range *range_of(const struct dwarf_function *function, const struct local *local,
                                          uint32_t index) {
  return &function->code->ranges.items[function->sorted_ranges[local->first_range + index].value];
}

static struct located_part locate(struct dwarf_function *function, const struct dwarf_range *range) {
  const struct ir_debug_record *record = &function->body->debug_records[range->record];
  return (struct located_part){range->part, range->place, debug_node(&function->writer, record->expression),
                               record->kind == IR_DEBUG_DECLARE};
}

static void flush(struct location_list *list) {
  struct dwarf_writer *writer = &list->function->writer;
  if (!list->waiting->bytes.length) return;
  if (!list->label) list->label = start_list(writer, DEBUG_LOCATIONS, list->function->start);
  add_to_list(writer, DEBUG_LOCATIONS, list->start, list->end, buffer_span(&list->waiting->bytes));
}

static void add_entry(struct location_list *list, uint32_t start, uint32_t end, const struct dwarf_range *const *active,
                      uint32_t count) {
  struct located_part parts[MAX_PARTS];
  for (uint32_t i = 0; i < count; i++) parts[i] = locate(list->function, active[i]);
  struct piece *next = list->next;
  next->bytes.length = 0;
  write_location(&list->function->writer, next, parts, count);
  if (start != list->end || !span_equal(buffer_span(&next->bytes), buffer_span(&list->waiting->bytes))) {
    flush(list);
    list->next = list->waiting;
    list->waiting = next;
    list->start = start;
  }
  list->end = end;
}

/* An entry for each stretch of code in which the same ranges hold. 0 if there is none. */
static symbol_ref write_location_list(struct dwarf_function *function, const struct local *local) {
  function->scratch[0].bytes.length = 0;
  struct location_list list = {.function = function, .waiting = &function->scratch[0], .next = &function->scratch[1]};
  const struct dwarf_range *active[MAX_PARTS];
  uint32_t count = 0, taken = 0;
  for (uint32_t at = 0; count || taken < local->range_count;) {
    if (!count) at = range_of(function, local, taken)->start;
    for (; taken < local->range_count && range_of(function, local, taken)->start <= at; taken++)
      if (count < MAX_PARTS) active[count++] = range_of(function, local, taken);
    uint32_t end = taken < local->range_count ? range_of(function, local, taken)->start : UINT32_MAX, kept = 0;
    for (uint32_t i = 0; i < count; i++) end = min_u32(end, active[i]->end);
    add_entry(&list, at, end, active, count);
    for (uint32_t i = 0; i < count; i++)
      if (active[i]->end > end) active[kept++] = active[i];
    count = kept;
    at = end;
  }
  flush(&list);
  if (list.label) end_list(&function->writer, DEBUG_LOCATIONS);
  return list.label;
}

static bool never_moves(const struct dwarf_function *function, const struct local *local) {
  for (uint32_t i = 0; i < local->range_count; i++)
    if (range_of(function, local, i)->start || range_of(function, local, i)->end != function->code->size) return false;
  return local->range_count <= MAX_PARTS;
}

static void write_variable(struct dwarf_function *function, const struct local *local, struct entry *entry) {
  struct dwarf_writer *writer = &function->writer;
  bool is_fixed = local->range_count && never_moves(function, local);
  set(entry, AT_LOCATION, is_fixed);
  if (!is_fixed) set(entry, AT_LOCATION_LIST, write_location_list(function, local));
  write_entry(writer, entry);
  if (!is_fixed) return;
  struct located_part parts[MAX_PARTS];
  for (uint32_t i = 0; i < local->range_count; i++) parts[i] = locate(function, range_of(function, local, i));
  write_location_attribute(writer, parts, local->range_count);
}

void write_local(struct dwarf_function *function, const struct local *local) {
  struct dwarf_writer *writer = &function->writer;
  const struct ir_di *node = debug_node(writer, local->node);
  if (node->kind == IR_DI_IMPORTED_ENTITY) {
    write_import(writer, node);
    return;
  }
  struct entry entry;
  start_entry(&entry, node->kind == IR_DI_LABEL ? DW_TAG_label
                      : node->index             ? DW_TAG_formal_parameter
                                                : DW_TAG_variable);
  set(&entry, AT_SHORT_NAME, node->name);
  set_source(writer, &entry, node);
  if (node->kind == IR_DI_LABEL) {
    set(&entry, AT_LOW_PC, local->range_count ? function->start : 0);
    entry.address_offset = local->range_count ? range_of(function, local, 0)->start : 0;
    write_entry(writer, &entry);
    return;
  }
  set(&entry, AT_TYPE, refer_to(writer, node->type));
  set(&entry, AT_ARTIFICIAL, node->flags & IR_DI_ARTIFICIAL);
  write_variable(function, local, &entry);
}
