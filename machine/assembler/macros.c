/* Macros, repeats and conditions. Each takes its body from the statements that follow it. */
#include "machine/assembler/assembler.h"

enum { MAX_PARAMETERS = 32 };

struct binding {
  struct span name, value;
};

/* The directive of a statement, past any labels. It leaves the statement's rest in assembler->rest. */
static struct span directive_of(struct assembler *assembler, struct span statement) {
  struct span name;
  assembler->rest = statement;
  do name = asm_take_name(assembler);
  while (name.length && asm_take(assembler, ":"));
  return name;
}

static bool is_repeat(struct span name) { return span_is(name, ".rept") || span_is(name, ".irp"); }
static bool is_macro(struct span name) { return span_is(name, ".macro"); }
static bool is_condition(struct span name) { return span_starts_with(name, SPAN(".if")); }

/* Up to the matching `closing` or, if `stop` is given, an alternative; `stop` then gets the directive. */
static struct span take_body(struct assembler *assembler, struct span *text, bool (*opens)(struct span),
                             const char *closing, struct span *stop) {
  const char *start = text->data;
  for (uint32_t depth = 0; text->length;) {
    struct span name = directive_of(assembler, asm_next_statement(assembler, text));
    bool closes = span_is(name, closing);
    if (!depth && (closes || (stop && span_starts_with(name, SPAN(".else"))))) {
      if (stop) *stop = name;
      return (struct span){start, (size_t)(name.data - start)};
    }
    depth = depth + opens(name) - closes;
  }
  asm_fail(assembler, "its end is missing");
}

/* NOLINTNEXTLINE(misc-no-recursion): asm_run bounds the depth */
static void run_with(struct assembler *assembler, struct span body, const struct binding *bindings, unsigned count) {
  struct buffer text = {.arena = assembler->fragment->arena};
  uint32_t number = assembler->expansions++;
  while (body.length) {
    struct span plain = span_split(&body, '\\');
    buffer_append(&text, plain.data, plain.length);
    if (!body.length || span_take(&body, "()")) continue;
    if (span_take(&body, "@")) {
      buffer_print(&text, "%u", assembler->fragment->number << 12 ^ number);
      continue;
    }
    const struct binding *longest = NULL;
    for (const struct binding *binding = bindings; binding < bindings + count; binding++)
      if (span_starts_with(body, binding->name) && (!longest || binding->name.length > longest->name.length))
        longest = binding;
    struct span value = longest ? longest->value : SPAN("\\");
    buffer_append(&text, value.data, value.length);
    if (longest) body = (struct span){body.data + longest->name.length, body.length - longest->name.length};
    asm_check_expansion(assembler, text.length);
  }
  asm_run(assembler, buffer_span(&text));
}

bool asm_expand_macro(struct assembler *assembler, struct span name) {
  uint32_t index = name_map_get(&assembler->macro_indices, name);
  if (index == MAP_ABSENT) return false;
  struct asm_macro macro = assembler->macros.items[index];
  struct span arguments = assembler->rest;
  struct binding bindings[MAX_PARAMETERS];
  unsigned count = 0;
  for (assembler->rest = macro.parameters; asm_peek(assembler); count++) {
    if (count == MAX_PARAMETERS) asm_fail(assembler, "the macro has too many parameters");
    bindings[count] = (struct binding){.name = asm_take_name(assembler)};
    if (!bindings[count].name.length) asm_fail(assembler, "the macro has a parameter that is not supported");
    asm_take(assembler, ":req");
    if (asm_take(assembler, "=")) bindings[count].value = asm_take_argument(assembler);
    asm_take(assembler, ",");
  }
  assembler->rest = arguments;
  for (unsigned i = 0; asm_peek(assembler); i++) {
    struct span value = asm_take_argument(assembler);
    if (i == count) asm_fail(assembler, "the macro takes fewer arguments");
    if (value.length) bindings[i].value = value;
  }
  run_with(assembler, macro.body, bindings, count);
  return true;
}

static void define_macro(struct assembler *assembler, struct span *following) {
  struct arena *arena = assembler->fragment->arena;
  struct span name = asm_take_name(assembler);
  asm_take(assembler, ",");
  struct asm_macro macro = {.parameters = assembler->rest};
  macro.body = take_body(assembler, following, is_macro, ".endm", NULL);
  *name_map_at(arena, &assembler->macro_indices, name) = assembler->macros.count;
  array_push(arena, &assembler->macros, macro);
}

static void repeat_for_each(struct assembler *assembler, struct span *following) {
  struct binding binding = {.name = asm_take_argument(assembler)};
  struct span values = assembler->rest, body = take_body(assembler, following, is_repeat, ".endr", NULL);
  do {
    assembler->rest = values;
    binding.value = asm_take_argument(assembler);
    values = assembler->rest;
    run_with(assembler, body, &binding, 1);
  } while (values.length);
}

static bool holds(struct assembler *assembler, struct span test) {
  if (span_is(test, "def") || span_is(test, "ndef")) {
    uint32_t index = asm_take_symbol(assembler);
    const struct asm_symbol *symbol = &assembler->symbols.items[index];
    return (symbol->piece || symbol->is_assigned) == span_is(test, "def");
  }
  if (span_is(test, "b") || span_is(test, "nb")) return !asm_peek(assembler) == span_is(test, "b");
  if (span_is(test, "c") || span_is(test, "nc")) {
    struct span first = asm_take_argument(assembler);
    return span_equal(first, asm_take_argument(assembler)) == span_is(test, "c");
  }
  if (test.length && !span_is(test, "ne") && !span_is(test, "eq"))
    asm_fail(assembler, "the directive is not supported");
  return !asm_number(assembler) == span_is(test, "eq");
}

static void run_condition(struct assembler *assembler, struct span name, struct span *following) {
  struct span chosen = {0};
  while (!span_is(name, ".endif")) {
    bool is_else = !span_take(&name, ".if") && !span_take(&name, ".elseif");
    bool is_taken = !chosen.data && (is_else || holds(assembler, name));
    struct span body = take_body(assembler, following, is_condition, ".endif", &name);
    if (is_taken) chosen = body;
  }
  asm_run(assembler, chosen);
}

bool asm_macro_directive(struct assembler *assembler, struct span name, struct span *following) {
  if (is_macro(name)) {
    define_macro(assembler, following);
  } else if (span_is(name, ".purgem")) {
    *name_map_at(assembler->fragment->arena, &assembler->macro_indices, asm_take_name(assembler)) = MAP_ABSENT;
  } else if (span_is(name, ".rept")) {
    int64_t count = asm_number(assembler);
    struct span body = take_body(assembler, following, is_repeat, ".endr", NULL);
    if (count > 0) asm_check_expansion(assembler, saturating_size((size_t)count, body.length + 1));
    for (int64_t i = 0; i < count; i++) asm_run(assembler, body);
  } else if (span_is(name, ".irp")) {
    repeat_for_each(assembler, following);
  } else if (is_condition(name)) {
    run_condition(assembler, name, following);
  } else if (span_is(name, ".error") || span_is(name, ".err")) {
    asm_fail(assembler, "the source asks for an error");
  } else {
    return false;
  }
  return true;
}
