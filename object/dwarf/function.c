/* A function's lines, and its tree of scopes. */
#include "object/dwarf/function.h"

#include "base/sort.h"
#include "object/dwarf/entities.h"
#include "object/dwarf/expression.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/lists.h"

static uint64_t instance_key(ir_metadata node, ir_metadata inlined_at) { return (uint64_t)inlined_at << 32 | node; }

static uint32_t add_scope(struct dwarf_function *function, uint32_t parent, ir_metadata node, ir_metadata inlined_at) {
  uint32_t index = function->scopes.count, depth = function->scopes.items[parent].depth + 1;
  if (depth > IR_MAX_NESTING) return parent;
  array_push(function->writer.arena, &function->scopes,
             (struct scope){.node = node, .inlined_at = inlined_at, .parent = parent, .depth = depth});
  struct scope *above = &function->scopes.items[parent];
  *(above->last_child ? &function->scopes.items[above->last_child].next_sibling : &above->first_child) = index;
  return above->last_child = index;
}

static uint32_t find_scope(struct dwarf_function *function, ir_metadata handle, ir_metadata inlined_at,
                           unsigned steps) {
  struct dwarf_writer *writer = &function->writer;
  uint32_t index = number_map_get(&function->scope_indices, instance_key(handle, inlined_at));
  if (index != MAP_ABSENT) return index;
  if (steps > IR_MAX_NESTING) return 0;
  const struct ir_di *node = debug_node(writer, handle);
  index = 0;
  if (node->kind == IR_DI_LEXICAL_BLOCK || node->kind == IR_DI_LEXICAL_BLOCK_FILE) {
    index = find_scope(function, node->scope, inlined_at, steps + 1);
    if (node->kind == IR_DI_LEXICAL_BLOCK) index = add_scope(function, index, handle, 0);
  } else if (node->kind == IR_DI_SUBPROGRAM && inlined_at) {
    const struct ir_di *call = debug_node(writer, inlined_at);
    index = add_scope(function, find_scope(function, call->scope, call->inlined_at, steps + 1), handle, inlined_at);
  }
  return *number_map_at(writer->arena, &function->scope_indices, instance_key(handle, inlined_at)) = index;
}

static uint32_t find_local(struct dwarf_function *function, ir_metadata handle, ir_metadata inlined_at) {
  struct dwarf_writer *writer = &function->writer;
  uint32_t *index = number_map_at(writer->arena, &function->local_indices, instance_key(handle, inlined_at));
  if (*index != MAP_ABSENT) return *index;
  *index = function->locals.count;
  uint32_t scope = find_scope(function, debug_node(writer, handle)->scope, inlined_at, 0);
  array_push(writer->arena, &function->locals, (struct local){.node = handle, .scope = scope});
  return function->locals.count - 1;
}

struct dwarf_function *dwarf_start_function(const struct dwarf_module *dwarf, struct fragment *fragment,
                                            const struct ir_body *body) {
  struct dwarf_function *function = arena_new(fragment->arena, struct dwarf_function, 1);
  struct dwarf_writer *writer = &function->writer;
  start_writer(writer, dwarf, &body->metadata, fragment);
  function->body = body;
  ir_metadata subprogram = ir_attachment(body->attachments, SPAN("dbg"));
  if (debug_node(writer, subprogram)->kind != IR_DI_SUBPROGRAM) return function;
  function->subprogram = subprogram;
  array_push(writer->arena, &function->scopes, (struct scope){.node = subprogram});
  array_push(writer->arena, &function->spans, (struct code_span){0});
  array_reserve(writer->arena, &function->locals, body->debug_record_count);
  function->parts = arena_new(writer->arena, struct dwarf_part, body->debug_record_count);
  for (uint32_t i = 0; i < body->debug_record_count; i++) {
    const struct ir_debug_record *record = &body->debug_records[i];
    enum ir_di_kind wanted = record->kind == IR_DEBUG_LABEL ? IR_DI_LABEL : IR_DI_LOCAL_VARIABLE;
    if (debug_node(writer, record->variable)->kind != wanted) continue;
    function->parts[i] = expression_part(debug_node(writer, record->expression));
    function->parts[i].is_computed =
        record->kind == IR_DEBUG_DECLARE || expression_computes(debug_node(writer, record->expression));
    function->parts[i].variable = find_local(function, record->variable, body->locations[record->location].inlined_at);
  }
  return function;
}

const struct dwarf_part *dwarf_record_parts(const struct dwarf_function *function) { return function->parts; }

static uint32_t scope_at(struct dwarf_function *function, uint32_t index) {
  const struct ir_location *location = &function->body->locations[index], *last = &function->last_location;
  if (location->scope != last->scope || location->inlined_at != last->inlined_at) {
    function->last_location = *location;
    function->last_scope = find_scope(function, location->scope, location->inlined_at, 0);
  }
  return function->last_scope;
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

/* Ends the code of the scopes that `from` is in and `to` is not, and starts that of those that only `to` is in. */
static void change_scope(struct dwarf_function *function, uint32_t from, uint32_t to, uint32_t offset) {
  struct scope *scopes = function->scopes.items;
  while (from != to) {
    if (scopes[from].depth >= scopes[to].depth) {
      function->spans.items[scopes[from].last_span].end = offset;
      from = scopes[from].parent;
      continue;
    }
    struct scope *scope = &scopes[to];
    array_push(function->writer.arena, &function->spans, (struct code_span){.start = offset});
    *(scope->last_span ? &function->spans.items[scope->last_span].next : &scope->first_span) =
        function->spans.count - 1;
    scope->last_span = function->spans.count - 1;
    to = scope->parent;
  }
}

/* Writes the line program, and finds the code of each scope on the way. Code without a location continues the row
 * before it. */
static void follow_rows(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  const struct dwarf_code *code = function->code;
  const struct ir_di *subprogram = debug_node(writer, function->subprogram);
  struct line_program lines = start_lines(writer, function->start);
  struct line_row row = {0, file_number(writer, subprogram->file),
                         subprogram->scope_line ? subprogram->scope_line : subprogram->line, 0};
  add_line(&lines, row, false);
  struct ir_location last = {.scope = function->subprogram};
  uint32_t scope = 0;
  bool is_in_prologue = true;
  for (uint32_t i = 0; i < code->rows.count; i++) {
    uint32_t offset = code->rows.items[i].offset,
             end = i + 1 < code->rows.count ? code->rows.items[i + 1].offset : code->size;
    if (!code->rows.items[i].location || offset == end) continue;
    struct ir_location location = function->body->locations[code->rows.items[i].location];
    if (location.scope != last.scope || location.inlined_at != last.inlined_at) {
      uint32_t next = scope_at(function, code->rows.items[i].location);
      change_scope(function, scope, next, offset);
      scope = next;
      row.file = file_number(writer, debug_node(writer, location.scope)->file);
    }
    last = location;
    row = (struct line_row){offset, row.file, location.line, location.column};
    if (is_in_prologue && !location.line) continue;
    add_line(&lines, row, is_in_prologue);
    is_in_prologue = false;
  }
  change_scope(function, scope, 0, code->size);
  end_lines(&lines, code->size);
}

/* A variable that was optimized out is still named. Of an inlined call, that is only worth it for parameters. */
static void add_retained_nodes(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  for (uint32_t index = 0, count = function->scopes.count; index < count; index++) {
    struct scope scope = function->scopes.items[index];
    if (index && (!scope.inlined_at || !scope.first_span)) continue;
    struct ir_node nodes = plain_node(writer, debug_node(writer, scope.node)->elements);
    for (uint32_t i = 0; i < nodes.count; i++) {
      const struct ir_di *node = debug_node(writer, nodes.elements[i]);
      bool is_variable = node->kind == IR_DI_LOCAL_VARIABLE;
      if (index && !(is_variable && node->index)) break;
      if (is_variable || node->kind == IR_DI_IMPORTED_ENTITY) find_local(function, nodes.elements[i], scope.inlined_at);
    }
  }
}

/* Locals by scope, with the parameters first and in order; ranges by local and then by start. */
static void sort_locals(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  uint32_t count = function->locals.count, range_count = function->code->ranges.count;
  struct keyed *locals = arena_raw(writer->arena, struct keyed, count),
               *ranges = arena_raw(writer->arena, struct keyed, range_count);
  for (uint32_t i = 0; i < count; i++) {
    const struct local *local = &function->locals.items[i];
    locals[i] =
        (struct keyed){(uint64_t)local->scope << 16 | (uint16_t)(debug_node(writer, local->node)->index - 1), i};
  }
  sort_keyed(writer->arena, locals, count);
  for (uint32_t i = count; i--;) {
    struct scope *scope = &function->scopes.items[locals[i].key >> 16];
    scope->first_local = i;
    scope->local_count++;
  }
  for (uint32_t i = 0; i < range_count; i++) {
    const struct dwarf_range *range = &function->code->ranges.items[i];
    ranges[i] = (struct keyed){(uint64_t)range->part.variable << 32 | range->start, i};
  }
  sort_keyed(writer->arena, ranges, range_count);
  for (uint32_t i = range_count; i--;) {
    struct local *local = &function->locals.items[ranges[i].key >> 32];
    local->first_range = i;
    local->range_count++;
  }
  function->sorted_locals = locals;
  function->sorted_ranges = ranges;
}

static void set_code(struct dwarf_function *function, struct entry *entry, const struct scope *scope) {
  const struct code_span *spans = function->spans.items, *first = &spans[scope->first_span];
  if (!first->next) {
    set(entry, AT_LOW_PC, function->start);
    entry->address_offset = first->start;
    set(entry, AT_LENGTH, first->end - first->start);
    return;
  }
  set(entry, AT_RANGES, start_list(&function->writer, DEBUG_RANGES, function->start));
  for (uint32_t i = scope->first_span; i; i = spans[i].next)
    add_to_list(&function->writer, DEBUG_RANGES, spans[i].start, spans[i].end, SPAN(""));
  end_list(&function->writer, DEBUG_RANGES);
}

/* A block without locals needs no entry of its own, and a scope without code none at all. */
static bool has_entry(const struct scope *scope) {
  return scope->first_span && (scope->inlined_at || scope->local_count);
}

static bool has_children(const struct dwarf_function *function, const struct scope *scope) {
  const struct scope *scopes = function->scopes.items;
  for (uint32_t i = scope->first_child; i && !scope->local_count; i = scopes[i].next_sibling)
    if (has_entry(&scopes[i]) || (scopes[i].first_span && has_children(function, &scopes[i]))) return true;
  return scope->local_count;
}

static void write_scope(struct dwarf_function *function, const struct scope *scope);

static void write_children(struct dwarf_function *function, const struct scope *scope) {
  for (uint32_t i = 0; i < scope->local_count; i++)
    write_local(function, &function->locals.items[function->sorted_locals[scope->first_local + i].value]);
  for (uint32_t i = scope->first_child; i; i = function->scopes.items[i].next_sibling)
    write_scope(function, &function->scopes.items[i]);
}

static void write_scope(struct dwarf_function *function, const struct scope *scope) {
  struct dwarf_writer *writer = &function->writer;
  if (!has_entry(scope)) {
    if (scope->first_span) write_children(function, scope);
    return;
  }
  struct entry entry;
  start_entry(&entry, scope->inlined_at ? DW_TAG_inlined_subroutine : DW_TAG_lexical_block);
  set_code(function, &entry, scope);
  set(&entry, AT_CHILDREN, has_children(function, scope));
  if (scope->inlined_at) {
    const struct ir_di *call = debug_node(writer, scope->inlined_at);
    set(&entry, AT_ORIGIN, refer_to(writer, scope->node));
    set_always(&entry, AT_CALL_FILE, file_number(writer, debug_node(writer, call->scope)->file));
    set_always(&entry, AT_CALL_LINE, call->line);
    set(&entry, AT_CALL_COLUMN, call->column);
  }
  write_entry(writer, &entry);
  write_children(function, scope);
  end_children(writer, &entry);
}

static void write_function(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  const struct ir_di *subprogram = debug_node(writer, function->subprogram);
  bool takes_more = is_variadic(writer, subprogram);
  struct entry entry, rest;
  enter_context(writer, subprogram->declaration ? 0 : subprogram->scope);
  start_subprogram(writer, &entry, subprogram);
  set(&entry, AT_LOW_PC, function->start);
  set(&entry, AT_LENGTH, function->code->size);
  set(&entry, AT_MAIN, subprogram->subprogram_flags & IR_DI_IS_MAIN);
  set(&entry, AT_CHILDREN,
      takes_more || has_statics(writer, function->subprogram) || has_children(function, function->scopes.items));
  write_entry(writer, &entry);
  if (!entry_has(&entry, AT_CHILDREN)) return;
  write_template_parameters(writer, subprogram->template_parameters, 0);
  write_children(function, function->scopes.items);
  start_entry(&rest, DW_TAG_unspecified_parameters);
  if (takes_more) write_entry(writer, &rest);
  write_statics(writer, function->subprogram);
  end_children(writer, &entry);
}

void dwarf_describe_function(struct dwarf_function *function, const struct dwarf_code *code) {
  struct fragment *fragment = function->writer.fragment;
  uint32_t index = function->body->function->index;
  fragment_define(fragment, function_bound(fragment, index, false), code->piece, 0, 0);
  fragment_define(fragment, function_bound(fragment, index, true), code->piece, code->size, 0);
  if (!function->subprogram) return;
  function->code = code;
  function->scratch[0].bytes.arena = function->scratch[1].bytes.arena = fragment->arena;
  function->start = fragment_label_at(fragment, code->piece, 0);
  follow_rows(function);
  add_retained_nodes(function);
  sort_locals(function);
  write_function(function);
  finish_entities(&function->writer);
}
