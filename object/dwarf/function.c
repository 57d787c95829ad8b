/* A function's entry, with those of its scopes and locals. */
#include "object/dwarf/function.h"

#include "object/dwarf/entities.h"
#include "object/dwarf/expression.h"

/* From so many debug records and locations on, or ranges, other workers are worth calling. */
enum { GIANT = 4096 };

static uint32_t find_local(struct dwarf_function *function, ir_metadata handle, ir_metadata inlined_at) {
  struct dwarf_writer *writer = &function->writer;
  struct own_instance *own = own_instance(function, handle, inlined_at);
  if (own && own->local) return own->local - 1;
  if (own) {
    own->local = function->locals.count + 1;
  } else {
    uint32_t *index = number_map_at(writer->arena, &function->local_indices, instance_key(handle, inlined_at));
    if (*index != MAP_ABSENT) return *index;
    *index = function->locals.count;
  }
  uint32_t scope = find_scope(function, debug_node(writer, handle)->scope, inlined_at);
  array_push(writer->arena, &function->locals,
             (struct local){.node = handle, .inlined_at = inlined_at, .scope = scope});
  return function->locals.count - 1;
}

static void find_steady_variables(struct dwarf_function *function) {
  enum { UNSEEN, VARIES, FIRST_RECORD };
  const struct ir_debug_record *records = function->body->debug_records;
  uint32_t *states = arena_new(function->writer.arena, uint32_t, function->locals.count + 1);
  for (uint32_t i = 0; i < function->body->debug_record_count; i++) {
    uint32_t *state = &states[function->parts[i].variable];
    if (!function->parts[i].end || *state == VARIES) continue;
    const struct ir_debug_record *first = &records[*state ? *state - FIRST_RECORD : i];
    bool agrees = first->value == records[i].value && first->expression == records[i].expression &&
                  first->kind == records[i].kind && !first->later_arguments;
    *state = agrees ? FIRST_RECORD + i : VARIES;
  }
  for (uint32_t i = 0; i < function->body->debug_record_count; i++)
    function->parts[i].is_steady = states[function->parts[i].variable] >= FIRST_RECORD;
}

static bool is_giant(const struct ir_body *body) { return body->debug_record_count + body->location_count >= GIANT; }

static bool is_inlined_into(const struct ir_body *body) {
  for (uint32_t i = 1; i < body->location_count; i++)
    if (body->locations[i].inlined_at) return true;
  return false;
}

/* It needs only the body, so it may run on any thread while the function is compiled. */
static void read_variables(const struct side_loop *loop, uint32_t item, struct arena *arena) {
  (void)item;
  struct dwarf_function *function = (void *)((char *)loop - offsetof(struct dwarf_function, reading));
  struct dwarf_writer *writer = &function->writer;
  const struct ir_body *body = function->body;
  writer->arena = arena;
  ir_metadata subprogram = ir_attachment(body->attachments, SPAN("dbg"));
  if (debug_node(writer, subprogram)->kind != IR_DI_SUBPROGRAM) return;
  function->subprogram = subprogram;
  function->own_instances = arena_new(arena, struct own_instance, writer->own_count);
  array_expect(arena, &function->scopes, writer->own_count / 4 + 1);
  array_push(arena, &function->scopes, (struct scope){.node = subprogram});
  array_expect(arena, &function->locals, min_u32(body->debug_record_count, GIANT));
  if (is_inlined_into(body)) {
    number_map_reserve(arena, &function->local_indices, min_u32(body->debug_record_count / 2, GIANT));
    number_map_reserve(arena, &function->scope_indices, writer->own_count / 8);
  }
  function->parts = arena_new(arena, struct dwarf_part, body->debug_record_count);
  function->expressions = arena_raw(arena, const struct ir_di *, body->debug_record_count);
  for (uint32_t i = 0; i < body->debug_record_count; i++) {
    const struct ir_debug_record *record = &body->debug_records[i];
    bool repeats = i && record->expression == record[-1].expression;
    const struct ir_di *expression = function->expressions[i] =
        repeats ? function->expressions[i - 1] : debug_node(writer, record->expression);
    enum ir_di_kind wanted = record->kind == IR_DEBUG_LABEL ? IR_DI_LABEL : IR_DI_LOCAL_VARIABLE;
    if (debug_node(writer, record->variable)->kind != wanted) continue;
    function->parts[i] = expression_part(expression);
    function->parts[i].is_computed = record->kind == IR_DEBUG_DECLARE || expression_computes(expression);
    function->parts[i].variable = find_local(function, record->variable, body->locations[record->location].inlined_at);
  }
  find_steady_variables(function);
  if (is_giant(body)) find_all_scopes(function);
}

struct dwarf_function *dwarf_start_function(const struct dwarf_module *dwarf, struct dwarf_cache *cache,
                                            struct fragment *fragment, const struct ir_body *body) {
  struct dwarf_function *function = arena_raw(fragment->arena, struct dwarf_function, 1);
  memset((char *)function + sizeof function->writer, 0, sizeof *function - sizeof function->writer);
  start_writer(&function->writer, dwarf, is_giant(body) ? NULL : cache, &body->metadata, fragment);
  own_handles(&function->writer, body->metadata.shared_count + 1, ir_own_metadata_count(&body->metadata));
  function->body = body;
  function->cache = cache;
  function->reading = (struct side_loop){1, read_variables};
  if (is_giant(body)) cache->helpers->start(cache->helpers, &function->reading);
  return function;
}

const struct dwarf_part *dwarf_read_variables(struct dwarf_function *function) {
  function->cache->helpers->finish(function->cache->helpers, &function->reading);
  function->writer.arena = function->writer.fragment->arena;
  function->writer.cache = function->cache;
  return function->parts;
}

bool dwarf_has_call_sites(const struct dwarf_function *function) {
  struct dwarf_writer *writer = (struct dwarf_writer *)&function->writer;
  return writer->dwarf->version >= 4 && writer->dwarf->unit.is_default &&
         debug_node(writer, function->subprogram)->flags & IR_DI_ALL_CALLS;
}

static bool has_code(const struct dwarf_function *function, const struct scope *scope) {
  return holder_of(function, scope)->span_count;
}

/* A node that other tasks see has an abstract entry, which the function's own entry then only adds to. */
static bool has_origin(const struct dwarf_function *function, const struct scope *scope) {
  if (scope != function->scopes.items) return scope->inlined_at;
  return scope->node <= function->writer.table->shared_count &&
         !can_be_member(debug_node((struct dwarf_writer *)&function->writer, scope->node));
}

/* A variable that was optimized out is still named. Of an inlined call, that is only worth it for parameters. */
static void add_retained_nodes(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  for (uint32_t index = 0, count = function->scopes.count; index < count; index++) {
    struct scope scope = function->scopes.items[index];
    if (index && (!scope.inlined_at || !has_code(function, &scope))) continue;
    struct ir_node nodes = plain_node(writer, debug_node(writer, scope.node)->elements);
    for (uint32_t i = 0; i < nodes.count; i++) {
      const struct ir_di *node = debug_node(writer, nodes.elements[i]);
      bool is_variable = node->kind == IR_DI_LOCAL_VARIABLE;
      if (index && !(is_variable && node->index)) break;
      if (is_variable || node->kind == IR_DI_IMPORTED_ENTITY) find_local(function, nodes.elements[i], scope.inlined_at);
    }
  }
}

/* By local. Those that miss their variable's scope are of no use. */
static void sort_ranges(struct dwarf_function *function) {
  struct arena *arena = function->writer.arena;
  const struct dwarf_range *all = function->code->ranges.items;
  uint32_t count = 0, end = 0, *useful = arena_raw(arena, uint32_t, function->code->ranges.count);
  for (uint32_t i = 0; i < function->code->ranges.count; i++) {
    struct local *local = &function->locals.items[all[i].part.variable];
    if (all[i].place.kind == DWARF_ENTRY) {
      local->fallback = &all[i];
    } else if (next_in_scope(function, local->scope, all[i].start) < all[i].end) {
      useful[count++] = i;
      local->range_count++;
    }
  }
  array_for_each (local, &function->locals) local->first_range = end += local->range_count;
  struct keyed *ranges = arena_raw(arena, struct keyed, count);
  while (count--) {
    const struct dwarf_range *range = &all[useful[count]];
    ranges[--function->locals.items[range->part.variable].first_range] = (struct keyed){range->start, useful[count]};
  }
  /* In an inlined call, the gaps are many and short, and each would cost an entry. */
  array_for_each (local, &function->locals)
    if (local->range_count && local->inlined_at) local->fallback = NULL;
  function->sorted_ranges = ranges;
}

/* By scope, with the parameters first and in order. A debugger finds those of an inlined call that have no place in the
 * abstract entry, so they are left out unless they keep a later parameter in its position. */
static void sort_locals(struct dwarf_function *function) {
  struct dwarf_writer *writer = &function->writer;
  uint32_t count = function->locals.count, kept = count;
  struct keyed *locals = arena_raw(writer->arena, struct keyed, count);
  for (uint32_t i = 0; i < count; i++) {
    const struct local *local = &function->locals.items[i];
    locals[i] =
        (struct keyed){(uint64_t)local->scope << 16 | (uint16_t)(debug_node(writer, local->node)->index - 1), i};
  }
  sort_keyed(writer->arena, locals, count);
  for (uint32_t i = count; i--;) {
    struct local *local = &function->locals.items[locals[i].value];
    struct scope *scope = &function->scopes.items[local->scope];
    if (!has_code(function, scope)) continue;
    const struct ir_di *node = debug_node(writer, local->node);
    if (has_origin(function, scope)) local->origin = abstract_variable(writer, scope->node, local->node);
    bool has_place = local->range_count || local->fallback;
    bool is_before_parameter = scope->local_count && (uint16_t)locals[kept].key != UINT16_MAX;
    if (local->origin && local->scope && !has_place && !is_before_parameter) continue;
    if (has_place && node->kind == IR_DI_LOCAL_VARIABLE && node->flags & IR_DI_ARTIFICIAL && !node->index) {
      local->label = fragment_label(writer->fragment);
      function->has_bounds = true;
    }
    locals[scope->first_local = --kept] = locals[i];
    scope->local_count++;
  }
  function->sorted_locals = locals;
}

/* A block without locals needs no entry of its own, and a scope without code none at all. */
static bool has_entry(const struct dwarf_function *function, const struct scope *scope) {
  return has_code(function, scope) && (scope->inlined_at || scope->local_count);
}

static bool has_children(const struct dwarf_function *function, const struct scope *scope) {
  const struct scope *scopes = function->scopes.items;
  for (uint32_t i = scope->first_child; i && !scope->local_count; i = scopes[i].next_sibling)
    if (has_entry(function, &scopes[i]) || (has_code(function, &scopes[i]) && has_children(function, &scopes[i])))
      return true;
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
  if (!has_entry(function, scope)) {
    if (has_code(function, scope)) write_children(function, scope);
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
    set_always(&entry, AT_CALL_COLUMN, call->column);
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
  bool is_concrete = has_origin(function, function->scopes.items);
  if (!is_concrete) enter_context(writer, subprogram->declaration ? 0 : subprogram->scope);
  if (writer->dwarf->unit.is_default)
    define_here(writer, function_place(function->body->function->index, FUNCTION_ENTRY), DEBUG_INFO);
  if (is_concrete) {
    start_entry(&entry, DW_TAG_subprogram);
    set(&entry, AT_ORIGIN, refer_to(writer, function->subprogram));
  } else {
    start_subprogram(writer, &entry, subprogram);
  }
  set_code(function, &entry, function->scopes.items);
  set(&entry, AT_MAIN, subprogram->subprogram_flags & IR_DI_IS_MAIN);
  set(&entry, AT_ALL_CALLS, function->code->lists_calls);
  bool lists_statics = !is_concrete && has_statics(writer, function->subprogram);
  set(&entry, AT_CHILDREN,
      takes_more || lists_statics || function->code->calls.count || has_children(function, function->scopes.items));
  write_entry(writer, &entry);
  if (!entry_has(&entry, AT_CHILDREN)) return;
  write_template_parameters(writer, subprogram->template_parameters, 0);
  write_children(function, function->scopes.items);
  start_entry(&rest, DW_TAG_unspecified_parameters);
  if (takes_more) write_entry(writer, &rest);
  if (lists_statics) write_statics(writer, function->subprogram);
  write_calls(function);
  end_children(writer, &entry);
}

/* For the usual size of its entries, so that they are seldom copied. */
static void make_room(struct dwarf_function *function) {
  enum { ENTRY_BYTES = 20, OTHER_ENTRIES = 4 };
  size_t entries =
      (size_t)function->locals.count + function->scopes.count + function->code->calls.count + OTHER_ENTRIES;
  struct piece *info = debug_piece(&function->writer, DEBUG_INFO);
  buffer_grow(&info->bytes, entries * ENTRY_BYTES);
  array_reserve(function->writer.arena, &info->relocations, entries + OTHER_ENTRIES);
}

void dwarf_describe_function(struct dwarf_function *function, const struct dwarf_code *code) {
  struct fragment *fragment = function->writer.fragment;
  uint32_t index = function->body->function->index;
  bool is_listed = has_own_range(fragment, function->writer.dwarf, function->body->function);
  if (is_listed || function->writer.dwarf->function_indices)
    fragment_define(fragment, function_place(index, FUNCTION_START), code->piece, 0, 0);
  if (is_listed) fragment_define(fragment, function_place(index, FUNCTION_END), code->piece, code->size, 0);
  if (!function->subprogram) {
    if (function->writer.dwarf->unit.is_default) write_stand_in(function);
    return;
  }
  function->code = code;
  start_locator(&function->locator, fragment->arena);
  function->start = fragment_label_at(fragment, code->piece, 0);
  follow_rows(function);
  add_retained_nodes(function);
  sort_ranges(function);
  sort_locals(function);
  if (code->ranges.count >= GIANT) locate_all_locals(function);
  make_room(function);
  write_function(function);
  finish_entities(&function->writer);
}
