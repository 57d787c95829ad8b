/* Macros, repeats and conditions. Each takes its body from the statements that follow it. */
#include "machine/assembler/files.h"

enum { MAX_PARAMETERS = 32 };

struct binding {
  struct span name, value;
  bool is_required, takes_rest;
};

typedef ARRAY(struct binding) binding_array;

/* The directive of a statement, past any labels. It leaves the statement's rest in assembler->rest. */
static struct span directive_of(struct assembler *assembler, struct span statement) {
  struct span name;
  assembler->rest = statement;
  do name = asm_take_name(assembler);
  while (name.length && asm_take(assembler, ":"));
  return name;
}

static bool is_macro(struct span name) { return span_is(name, ".macro"); }
static bool is_condition(struct span name) { return span_starts_with(name, SPAN(".if")); }

static bool is_repeat(struct span name) {
  return span_is(name, ".rept") || span_is(name, ".rep") || span_is(name, ".irp") || span_is(name, ".irpc");
}

/* Up to the matching `closing` or, if `stop` is given, an alternative; `stop` then gets the directive. */
static struct span take_body(struct assembler *assembler, struct span *text, bool (*opens)(struct span),
                             const char *closing, struct span *stop) {
  const char *start = text->data;
  for (uint32_t depth = 0; text->length;) {
    struct span name = directive_of(assembler, asm_next_statement(assembler, text));
    bool closes = span_is(name, closing) || (opens == is_macro && span_is(name, ".endmacro"));
    if (!depth && (closes || (stop && span_starts_with(name, SPAN(".else"))))) {
      if (stop) *stop = name;
      return (struct span){start, (size_t)(name.data - start)};
    }
    depth = depth + opens(name) - closes;
  }
  asm_fail(assembler, "its end is missing");
}

static struct binding *find_binding(const binding_array *bindings, struct span name) {
  for (unsigned i = 0; i < bindings->count; i++)
    if (span_equal(bindings->items[i].name, name)) return &bindings->items[i];
  return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): asm_run bounds the depth */
static void run_with(struct assembler *assembler, struct span body, const binding_array *bindings) {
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
    struct span name = {body.data, asm_name_length(body)};
    const struct binding *binding = find_binding(bindings, name);
    struct span value = binding ? binding->value : SPAN("\\");
    buffer_append(&text, value.data, value.length);
    if (binding) body = (struct span){body.data + name.length, body.length - name.length};
    asm_check_expansion(assembler, text.length);
  }
  asm_run(assembler, buffer_span(&text));
}

/* Quotes keep an argument's blanks and commas, and are no part of it. */
static struct span take_value(struct assembler *assembler) {
  struct span value = asm_take_word(assembler);
  if (value.length < 2 || value.data[0] != '"' || value.data[value.length - 1] != '"') return value;
  return (struct span){value.data + 1, value.length - 2};
}

static void take_parameters(struct assembler *assembler, binding_array *bindings) {
  while (asm_peek(assembler)) {
    if (bindings->count == MAX_PARAMETERS) asm_fail(assembler, "the macro has too many parameters");
    struct binding binding = {.name = asm_take_name(assembler)};
    if (!binding.name.length) asm_fail(assembler, "the macro has a parameter that is not supported");
    binding.is_required = asm_take(assembler, ":req");
    binding.takes_rest = asm_take(assembler, ":vararg");
    if (asm_take(assembler, "="))
      binding.value = take_value(assembler);
    else
      asm_take(assembler, ",");
    array_push(assembler->fragment->arena, bindings, binding);
  }
}

/* The parameter that `name=` picks, or NULL. */
static struct binding *take_keyword(struct assembler *assembler, const binding_array *bindings) {
  struct span before = assembler->rest;
  struct binding *binding = find_binding(bindings, asm_take_name(assembler));
  if (binding && !asm_take(assembler, "==") && asm_take(assembler, "=")) return binding;
  assembler->rest = before;
  return NULL;
}

static void take_arguments(struct assembler *assembler, const binding_array *bindings) {
  for (unsigned position = 0; asm_peek(assembler);) {
    struct binding *binding = take_keyword(assembler, bindings);
    if (!binding && position == bindings->count) asm_fail(assembler, "the macro takes fewer arguments");
    if (!binding) binding = &bindings->items[position++];
    struct span value = binding->takes_rest ? assembler->rest : take_value(assembler);
    if (binding->takes_rest) assembler->rest = SPAN("");
    if (value.length) binding->value = value;
  }
  for (unsigned i = 0; i < bindings->count; i++)
    if (bindings->items[i].is_required && !bindings->items[i].value.length)
      asm_fail(assembler, "an argument that the macro requires is missing");
}

/* A purged macro has no body, so that it hides the module's. */
static const struct asm_macro *find_macro(const struct assembler *assembler, struct span name) {
  for (; assembler; assembler = assembler->module) {
    uint32_t index = name_map_get(&assembler->macro_indices, name);
    if (index != MAP_ABSENT) return assembler->macros.items[index].body.data ? &assembler->macros.items[index] : NULL;
  }
  return NULL;
}

static void set_macro(struct assembler *assembler, struct span name, struct asm_macro macro) {
  struct arena *arena = assembler->fragment->arena;
  *name_map_at(arena, &assembler->macro_indices, name) = assembler->macros.count;
  array_push(arena, &assembler->macros, macro);
}

bool asm_expand_macro(struct assembler *assembler, struct span name) {
  const struct asm_macro *macro = find_macro(assembler, name);
  if (!macro) return false;
  struct span arguments = assembler->rest;
  binding_array bindings = {0};
  assembler->rest = macro->parameters;
  take_parameters(assembler, &bindings);
  assembler->rest = arguments;
  take_arguments(assembler, &bindings);
  run_with(assembler, macro->body, &bindings);
  assembler->is_leaving_macro = false;
  return true;
}

static void define_macro(struct assembler *assembler, struct span *following) {
  struct span name = asm_take_name(assembler);
  asm_take(assembler, ",");
  struct asm_macro macro = {.parameters = assembler->rest};
  macro.body = take_body(assembler, following, is_macro, ".endm", NULL);
  set_macro(assembler, name, macro);
}

static struct span take_letter(struct assembler *assembler) {
  if (!asm_peek(assembler)) return SPAN("");
  struct span rest = assembler->rest;
  assembler->rest = (struct span){rest.data + 1, rest.length - 1};
  return (struct span){rest.data, 1};
}

static void repeat_for_each(struct assembler *assembler, bool takes_letters, struct span *following) {
  struct binding binding = {.name = asm_take_name(assembler)};
  asm_take(assembler, ",");
  struct span values = takes_letters ? take_value(assembler) : assembler->rest;
  struct span body = take_body(assembler, following, is_repeat, ".endr", NULL);
  do {
    assembler->rest = values;
    binding.value = takes_letters ? take_letter(assembler) : take_value(assembler);
    values = assembler->rest;
    run_with(assembler, body, &(binding_array){&binding, 1, 1});
  } while (values.length);
}

static bool number_passes(struct assembler *assembler, struct span test) {
  enum { NEGATIVE = 1, ZERO = 2, POSITIVE = 4 };
  static const struct {
    const char *name;
    unsigned signs;
  } tests[] = {{"", NEGATIVE | POSITIVE}, {"ne", NEGATIVE | POSITIVE}, {"eq", ZERO},
               {"lt", NEGATIVE},          {"le", NEGATIVE | ZERO},     {"gt", POSITIVE},
               {"ge", ZERO | POSITIVE}};
  for (size_t i = 0; i < COUNT_OF(tests); i++) {
    if (!span_is(test, tests[i].name)) continue;
    int64_t number = asm_number(assembler);
    return tests[i].signs & (number < 0 ? NEGATIVE : number ? POSITIVE : ZERO);
  }
  asm_fail(assembler, "the directive is not supported");
}

static bool asks_if_undefined(struct span test) { return span_is(test, "ndef") || span_is(test, "notdef"); }

static bool holds(struct assembler *assembler, struct span test) {
  if (span_is(test, "def") || asks_if_undefined(test)) {
    uint32_t symbol = asm_take_symbol(assembler);
    bool is_defined = asm_is_defined(assembler, symbol);
    assembler->symbols.items[symbol].was_missed |= !is_defined;
    return is_defined == span_is(test, "def");
  }
  if (span_is(test, "b") || span_is(test, "nb")) return !asm_peek(assembler) == span_is(test, "b");
  if (span_is(test, "c") || span_is(test, "nc")) {
    struct span first = asm_take_argument(assembler);
    return span_equal(first, asm_take_argument(assembler)) == span_is(test, "c");
  }
  if (!span_is(test, "eqs") && !span_is(test, "nes")) return number_passes(assembler, test);
  struct span first = asm_string(assembler);
  asm_expect(assembler, ",");
  return span_equal(first, asm_string(assembler)) == span_is(test, "eqs");
}

static void run_condition(struct assembler *assembler, struct span name, struct span *following) {
  struct span chosen = {0};
  bool is_guarded = false;
  while (!span_is(name, ".endif")) {
    bool is_else = !span_take(&name, ".if") && !span_take(&name, ".elseif");
    bool is_taken = !chosen.data && (is_else || holds(assembler, name));
    if (is_taken) is_guarded = asks_if_undefined(name);
    struct span body = take_body(assembler, following, is_condition, ".endif", &name);
    if (is_taken) chosen = body;
  }
  uint32_t outer = assembler->guard;
  if (is_guarded && assembler->code) assembler->guard = ++assembler->guard_count;
  asm_run(assembler, chosen);
  assembler->guard = outer;
}

bool asm_macro_directive(struct assembler *assembler, struct span name, struct span *following) {
  if (is_macro(name)) {
    define_macro(assembler, following);
  } else if (span_is(name, ".purgem")) {
    set_macro(assembler, asm_take_name(assembler), (struct asm_macro){0});
  } else if (span_is(name, ".exitm")) {
    assembler->is_leaving_macro = true;
  } else if (span_is(name, ".irp") || span_is(name, ".irpc")) {
    repeat_for_each(assembler, span_is(name, ".irpc"), following);
  } else if (is_repeat(name)) {
    int64_t count = asm_number(assembler);
    struct span body = take_body(assembler, following, is_repeat, ".endr", NULL);
    if (count > 0) asm_check_expansion(assembler, saturating_size((size_t)count, body.length + 1));
    for (int64_t i = 0; i < count; i++) asm_run(assembler, body);
  } else if (is_condition(name)) {
    run_condition(assembler, name, following);
  } else if (span_is(name, ".error") || span_is(name, ".err")) {
    asm_fail(assembler, "the source asks for an error");
  } else if (span_is(name, ".warning") || span_is(name, ".print")) {
    fragment_warn(assembler->fragment, assembler->details, "assembly '%.*s'", SPAN_ARGUMENTS(assembler->statement));
    assembler->rest = SPAN("");
  } else {
    return span_is(name, ".noaltmacro") || asm_file_directive(assembler, name);
  }
  return true;
}
