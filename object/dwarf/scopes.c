/* A function's lines, its tree of scopes, and the code of each. */
#include "object/dwarf/function.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/lists.h"

static uint32_t add_scope(struct dwarf_function *function, uint32_t parent, ir_metadata node, ir_metadata inlined_at) {
  uint32_t index = function->scopes.count, depth = function->scopes.items[parent].depth + 1;
  if (depth > IR_MAX_NESTING) return parent;
  array_push(function->writer.arena, &function->scopes,
             (struct scope){.node = node, .inlined_at = inlined_at, .parent = parent, .holder = index, .depth = depth});
  struct scope *above = &function->scopes.items[parent];
  *(above->last_child ? &function->scopes.items[above->last_child].next_sibling : &above->first_child) = index;
  return above->last_child = index;
}

/* Most inlined calls have one scope, which is kept with the call's location instead of in the map. */
static inline bool keeps_scope(const struct own_instance *call, ir_metadata handle) {
  return call && handle && (!call->callee || call->callee == handle);
}

static inline uint32_t known_scope(const struct dwarf_function *function, ir_metadata handle, ir_metadata inlined_at) {
  const struct own_instance *own = own_instance(function, handle, inlined_at),
                            *call = own_instance(function, inlined_at, 0);
  if (own) return own->scope - 1;
  if (keeps_scope(call, handle)) return call->callee ? call->callee_scope : MAP_ABSENT;
  return number_map_get(&function->scope_indices, instance_key(handle, inlined_at));
}

static void remember_scope(struct dwarf_function *function, ir_metadata handle, ir_metadata inlined_at,
                           uint32_t index) {
  struct own_instance *own = own_instance(function, handle, inlined_at), *call = own_instance(function, inlined_at, 0);
  if (own) {
    own->scope = index + 1;
  } else if (keeps_scope(call, handle)) {
    call->callee = handle;
    call->callee_scope = index;
  } else {
    *number_map_at(function->writer.arena, &function->scope_indices, instance_key(handle, inlined_at)) = index;
  }
}

static uint32_t find_nested(struct dwarf_function *function, ir_metadata handle, ir_metadata inlined_at,
                            unsigned steps) {
  struct dwarf_writer *writer = &function->writer;
  uint32_t index = known_scope(function, handle, inlined_at);
  if (index != MAP_ABSENT) return index;
  if (steps > IR_MAX_NESTING) return 0;
  const struct ir_di *node = debug_node(writer, handle);
  index = 0;
  if (node->kind == IR_DI_LEXICAL_BLOCK || node->kind == IR_DI_LEXICAL_BLOCK_FILE) {
    index = find_nested(function, node->scope, inlined_at, steps + 1);
    if (node->kind == IR_DI_LEXICAL_BLOCK) index = add_scope(function, index, handle, 0);
  } else if (node->kind == IR_DI_SUBPROGRAM && inlined_at) {
    const struct ir_di *call = debug_node(writer, inlined_at);
    index = add_scope(function, find_nested(function, call->scope, call->inlined_at, steps + 1), handle, inlined_at);
  }
  remember_scope(function, handle, inlined_at, index);
  return index;
}

uint32_t find_scope(struct dwarf_function *function, ir_metadata handle, ir_metadata inlined_at) {
  const struct own_instance *own = own_instance(function, handle, inlined_at);
  return own && own->scope ? own->scope - 1 : find_nested(function, handle, inlined_at, 0);
}

static inline uint32_t scope_at(struct dwarf_function *function, uint32_t index) {
  if (function->location_scopes) return function->location_scopes[index];
  const struct ir_location *location = &function->body->locations[index], *last = &function->last_location;
  if (location->scope != last->scope || location->inlined_at != last->inlined_at) {
    function->last_location = *location;
    function->last_scope = find_scope(function, location->scope, location->inlined_at);
  }
  return function->last_scope;
}

void find_all_scopes(struct dwarf_function *function) {
  uint32_t *scopes = arena_raw(function->writer.arena, uint32_t, function->body->location_count);
  for (uint32_t i = 1; i < function->body->location_count; i++) scopes[i] = scope_at(function, i);
  function->location_scopes = scopes;
}

const uint32_t *dwarf_scope_ends(struct dwarf_function *function, const uint32_t *numbers) {
  for (uint32_t i = 1; i < function->body->location_count; i++) {
    if (!numbers[i]) continue;
    uint32_t index = scope_at(function, i);
    function->scopes.items[index].end = max_u32(function->scopes.items[index].end, numbers[i]);
  }
  struct scope *scopes = function->scopes.items;
  scopes[0].end = UINT32_MAX;
  for (const struct scope *scope = scopes + function->scopes.count - 1; scope > scopes; scope--)
    scopes[scope->parent].end = max_u32(scopes[scope->parent].end, scope->end);
  uint32_t *ends = arena_raw(function->writer.arena, uint32_t, function->locals.count);
  for (uint32_t i = 0; i < function->locals.count; i++) ends[i] = scopes[function->locals.items[i].scope].end;
  return ends;
}

/* From `offset` on, the code is in this scope. */
struct scope_change {
  uint32_t offset, scope;
};

typedef ARRAY(struct scope_change) change_array;

/* Code without a location continues the row before it. */
static change_array write_lines(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  const struct dwarf_code *code = function->code;
  const struct ir_di *subprogram = debug_node(writer, function->subprogram);
  enum { USUAL_ROW_BYTES = 4, OTHER_BYTES = 64 };
  buffer_grow(&debug_piece(writer, DEBUG_LINES)->bytes, (size_t)code->rows.count * USUAL_ROW_BYTES + OTHER_BYTES);
  struct line_program lines = start_lines(writer, function->start);
  struct line_row row = {0, file_number(writer, subprogram->file),
                         subprogram->scope_line ? subprogram->scope_line : subprogram->line, 0};
  add_line(&lines, row, false);
  struct ir_location last = {.scope = function->subprogram};
  change_array changes = {0};
  array_expect(writer->arena, &changes, code->rows.count / 2 + 2);
  bool is_in_prologue = true;
  for (uint32_t i = 0; i < code->rows.count; i++) {
    uint32_t offset = code->rows.items[i].offset,
             end = i + 1 < code->rows.count ? code->rows.items[i + 1].offset : code->size;
    if (!code->rows.items[i].location || offset >= end) continue;
    struct ir_location location = function->body->locations[code->rows.items[i].location];
    if (location.scope != last.scope || location.inlined_at != last.inlined_at) {
      uint32_t scope = scope_at(function, code->rows.items[i].location);
      function->scopes.items[scope].has_own_code = true;
      array_push(writer->arena, &changes, (struct scope_change){offset, scope});
      row.file = file_number(writer, debug_node(writer, location.scope)->file);
    }
    last = location;
    row = (struct line_row){offset, row.file, location.line, location.column};
    if (is_in_prologue && !location.line) continue;
    add_line(&lines, row, is_in_prologue);
    is_in_prologue = false;
  }
  end_lines(&lines, code->size);
  array_push(writer->arena, &changes, (struct scope_change){code->size, 0});
  return changes;
}

static void choose_holders(struct dwarf_function *function) {
  struct scope *scopes = function->scopes.items;
  for (uint32_t i = function->scopes.count; --i;) {
    struct scope *scope = &scopes[i];
    if (scope->has_own_code || scope->children_with_code != 1) scope->holder = i;
    if (!scope->has_own_code && !scope->children_with_code) continue;
    scopes[scope->parent].children_with_code++;
    scopes[scope->parent].holder = scope->holder;
  }
  scopes[0].holder = 0;
  for (uint32_t i = 1; i < function->scopes.count; i++) {
    uint32_t parent = scopes[i].parent;
    scopes[i].outer_holder = scopes[parent].holder == parent ? parent : scopes[parent].outer_holder;
  }
}

struct scope_span {
  uint32_t scope;
  struct code_span code;
};

typedef ARRAY(struct scope_span) span_array;

/* At each change, ends the code of the scopes that it leaves and starts that of those that it enters. Meanwhile a
 * scope's `first_span` is where its code last started. */
static span_array find_spans(struct dwarf_function *function, const change_array *changes) {
  struct scope *scopes = function->scopes.items;
  span_array spans = {0};
  array_expect(function->writer.arena, &spans, changes->count);
  uint32_t current = 0;
  array_for_each (change, changes) {
    for (uint32_t from = current, to = change->scope; from != to;) {
      if (scopes[from].depth >= scopes[to].depth) {
        array_push(function->writer.arena, &spans,
                   (struct scope_span){from, {scopes[from].first_span, change->offset}});
        scopes[from].span_count++;
        from = scopes[from].outer_holder;
      } else {
        scopes[to].first_span = change->offset;
        to = scopes[to].outer_holder;
      }
    }
    current = change->scope;
  }
  return spans;
}

void follow_rows(struct dwarf_function *function) {
  change_array changes = write_lines(function);
  choose_holders(function);
  span_array spans = find_spans(function, &changes);
  struct scope *scopes = function->scopes.items;
  scopes[0].span_count = 1;
  for (uint32_t i = 0, end = 0; i < function->scopes.count; i++) scopes[i].first_span = end += scopes[i].span_count;
  function->spans = arena_raw(function->writer.arena, struct code_span, (size_t)spans.count + 1);
  function->spans[--scopes[0].first_span] = (struct code_span){0, function->code->size};
  while (spans.count) {
    struct scope_span span = array_pop(&spans);
    function->spans[--scopes[span.scope].first_span] = span.code;
  }
}

uint32_t next_in_scope(const struct dwarf_function *function, uint32_t scope, uint32_t at) {
  const struct scope *holder = holder_of(function, &function->scopes.items[scope]);
  const struct code_span *spans = function->spans + holder->first_span;
  uint32_t low = 0;
  for (uint32_t count = holder->span_count; count > 1; count -= count / 2)
    low += count / 2 & mask_if(spans[low + count / 2 - 1].end <= at);
  return holder->span_count && spans[low].end > at ? max_u32(at, spans[low].start) : UINT32_MAX;
}

void set_code(struct dwarf_function *function, struct entry *entry, const struct scope *scope) {
  struct scope *holder = holder_of(function, scope);
  const struct code_span *spans = function->spans + holder->first_span;
  if (holder->span_count == 1) {
    set(entry, AT_LOW_PC, function->start);
    entry->address_offset = spans->start;
    set_always(entry, AT_LENGTH, spans->end - spans->start);
    return;
  }
  if (!holder->list) {
    struct buffer *list = &function->locator.list;
    list->length = 0;
    for (uint32_t i = 0; i < holder->span_count; i++)
      add_to_list(&function->writer, list, DEBUG_RANGES, spans[i], SPAN(""));
    holder->list = write_list(function, DEBUG_RANGES, buffer_span(list));
  }
  set(entry, AT_RANGES, holder->list);
}
