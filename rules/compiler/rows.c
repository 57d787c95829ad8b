/* Flattens patterns into rows of tests: one for each operation of the root and each order of commutative inputs. */
#include "rules/compiler/rulec.h"

enum { MAX_TESTS = 64, MAX_SWAPS = 10 };

struct flattener {
  struct compiler *compiler;
  struct row row;
  uint64_t *bound_after; /* by variable: the tests that make its binding safe */
  const char *root_operation;
  bool root_is_splat;
  uint32_t swaps, swaps_seen; /* bit N: whether to swap the Nth commutative form */
  bool is_impossible;
};

/* A node in C: its index, a pointer to it, and the tests that make both safe. */
struct operand_path {
  const char *id, *node;
  uint64_t after;
};

/* Returns `after`, with the new test. */
static uint64_t add_test(struct flattener *flattener, const char *subject, string_array values, uint64_t after) {
  if (flattener->row.tests.count == MAX_TESTS) reject(flattener->compiler, "the pattern is too large");
  array_push(flattener->compiler->arena, &flattener->row.tests, (struct test){subject, values, after});
  return after | 1ULL << (flattener->row.tests.count - 1);
}

static uint64_t add_condition(struct flattener *flattener, const char *condition, uint64_t after) {
  return add_test(flattener, condition, (string_array){0}, after);
}

static void bind_or_compare(struct flattener *flattener, const char *name, const char *value, uint64_t after) {
  const struct source_rule *rule = flattener->row.rule;
  const struct variable *variable = find_variable(rule, name);
  size_t index = (size_t)(variable - rule->variables.items);
  const char *earlier = flattener->row.bindings[index];
  if (!earlier) {
    flattener->row.bindings[index] = value;
    flattener->bound_after[index] = after;
  } else if (variable->kind != VARIABLE_WIDTH) {
    bool is_first = strcmp(earlier, value) < 0;
    add_condition(flattener,
                  format(flattener->compiler, "%s == %s", is_first ? earlier : value, is_first ? value : earlier),
                  after | flattener->bound_after[index]);
  }
}

static void flatten_type(struct flattener *flattener, const string_array *choices, struct operand_path place) {
  struct compiler *compiler = flattener->compiler;
  const char *type = format(compiler, "%s->type", place.node), *word = choices->items[0];
  if (choices->count == 1 && is_type_variable(word)) {
    if (!same_text(word, "T"))
      bind_or_compare(flattener, word, type, place.after);
    else if (!same_text(place.node, "node"))
      add_condition(flattener, format(compiler, "%s == node->type", type), place.after);
    return;
  }
  string_array codes = {0}, conditions = {0};
  array_for_each (choice, choices) {
    if (is_type_variable(*choice)) reject(compiler, "a choice of types cannot hold '%s'", *choice);
    const char *code = type_code(compiler, *choice);
    bool is_shape = same_text(*choice, "scalar") || same_text(*choice, "vector");
    bool is_negated = same_text(*choice, "scalar") || same_text(*choice, "int");
    if (code && !strchr(code, '(')) array_push(compiler->arena, &codes, code);
    array_push(compiler->arena, &conditions,
               code ? format(compiler, "%s == %s", type, code)
                    : format(compiler, "%sis_%s(dag, %s)", is_negated ? "!" : "", is_shape ? "vector" : "float", type));
  }
  if (codes.count == choices->count)
    add_test(flattener, type, codes, place.after);
  else
    add_condition(flattener, joined(compiler, &conditions, " || "), place.after);
}

static void flatten_immediate(struct flattener *flattener, const struct term *term, const char *value, uint64_t after) {
  if (term->kind == TERM_NAME) bind_or_compare(flattener, term->name, value, after);
  if (term->kind == TERM_CODE) add_test(flattener, value, term->choices, after);
}

static void flatten_constant(struct flattener *flattener, const struct term *form, struct operand_path place) {
  struct compiler *compiler = flattener->compiler;
  const struct term *value = form->operands.items[0];
  const char *leaf = find_operation(compiler, form->choices.items[0])->constant;
  uint64_t after =
      add_condition(flattener, format(compiler, "rule_is_constant(dag, %s, %s)", place.node, leaf), place.after);
  if (value->kind == TERM_NAME) {
    bind_or_compare(flattener, value->name, format(compiler, "rule_constant(dag, %s)", place.node), after);
    bind_or_compare(flattener, format(compiler, "%s_width_", value->name),
                    format(compiler, "lane_bits(dag, %s->type)", place.node), after);
  } else if (value->kind == TERM_CODE) {
    string_array conditions = {0};
    array_for_each (choice, &value->choices) {
      array_push(compiler->arena, &conditions, format(compiler, "rule_constant_is(dag, %s, %s)", place.node, *choice));
    }
    add_condition(flattener, joined(compiler, &conditions, " || "), after);
  }
}

static void flatten_node(struct flattener *flattener, const struct term *term, struct operand_path place);

static void flatten_input(struct flattener *flattener, const struct term *term, const char *id, uint64_t after) {
  flatten_node(flattener, term, (struct operand_path){id, format(flattener->compiler, "node_at(dag, %s)", id), after});
}

static void flatten_list(struct flattener *flattener, const struct term *form, struct operand_path place) {
  struct compiler *compiler = flattener->compiler;
  if (!form->operands.count) return;
  flatten_immediate(flattener, form->operands.items[0], format(compiler, "%s->in[2]", place.node), place.after);
  uint32_t count = form->operands.count - 1;
  uint64_t after = place.after;
  if (count || !form->has_more_inputs) {
    const char *relation = form->has_more_inputs ? ">=" : "==";
    after = add_condition(flattener, format(compiler, "%s->in[1] %s %u", place.node, relation, count), after);
  }
  for (uint32_t i = 0; i < count; i++)
    flatten_input(flattener, form->operands.items[i + 1],
                  format(compiler, "dag->words.items[%s->in[0] + %u]", place.node, i), after);
}

static void flatten_operands(struct flattener *flattener, const struct term *form, struct operand_path place,
                             bool commutes) {
  struct compiler *compiler = flattener->compiler;
  bool is_swapped = false;
  if (commutes && !form->is_ordered) {
    if (flattener->swaps_seen == MAX_SWAPS) reject(compiler, "the pattern has too many commutative operations");
    is_swapped = flattener->swaps >> flattener->swaps_seen++ & 1;
    /* The graph keeps a constant second. */
    flattener->is_impossible |= is_constant_form(form->operands.items[is_swapped]) &&
                                (is_swapped || !is_constant_form(form->operands.items[1]));
  }
  for (uint32_t i = 0; i < form->operands.count; i++) {
    const struct term *operand = form->operands.items[i];
    const char *slot = format(compiler, "%s->in[%u]", place.node, is_swapped && i < 2 ? 1 - i : i);
    if (is_input(compiler, form, i))
      flatten_input(flattener, operand, slot, place.after);
    else
      flatten_immediate(flattener, operand, slot, place.after);
  }
}

static void flatten_form(struct flattener *flattener, const struct term *form, struct operand_path place) {
  struct compiler *compiler = flattener->compiler;
  bool is_root = form == flattener->row.rule->pattern, commutes = true;
  string_array constants = {0};
  array_for_each (name, &form->choices) {
    if (is_root && !same_text(*name, flattener->root_operation)) continue;
    const struct operation *operation = find_operation(compiler, *name);
    commutes &= operation->commutes;
    if (!is_root || !flattener->root_is_splat) array_push(compiler->arena, &constants, operation->constant);
  }
  if (is_root ? flattener->root_is_splat : is_constant_form(form)) array_push(compiler->arena, &constants, "OP_SPLAT");
  place.after = add_test(flattener, format(compiler, "%s->op", place.node), constants, place.after);
  array_for_each (choices, &form->types) flatten_type(flattener, choices, place);
  if (is_constant_form(form))
    flatten_constant(flattener, form, place);
  else if (find_operation(compiler, form->choices.items[0])->is_list)
    flatten_list(flattener, form, place);
  else
    flatten_operands(flattener, form, place, commutes);
}

static void flatten_node(struct flattener *flattener, const struct term *term, struct operand_path place) {
  struct compiler *compiler = flattener->compiler;
  if (term->kind == TERM_FORM)
    flatten_form(flattener, term, place);
  else
    array_for_each (choices, &term->types) flatten_type(flattener, choices, place);
  if (term->name) bind_or_compare(flattener, term->name, place.id, place.after);
  array_for_each (flag, &term->flags) {
    add_condition(flattener, format(compiler, "%s->flags & %s", place.node, *flag), place.after);
  }
  if (term->has_one_use) add_condition(flattener, format(compiler, "use_count(dag, %s) == 1", place.id), place.after);
}

static bool implies(const struct row *row, const struct test *wanted) {
  array_for_each (test, &row->tests) {
    if (!same_text(test->subject, wanted->subject)) continue;
    bool is_subset = true;
    array_for_each (value, &test->values) is_subset &= has_string(&wanted->values, *value);
    if (is_subset) return true;
  }
  return false;
}

/* Whether trying `later` after `earlier` is of no use. */
static bool shadows(const struct row *earlier, const struct row *later) {
  if (may_decline(earlier->rule)) {
    if (earlier->rule != later->rule) return false;
    for (uint32_t i = 0; i < later->rule->bound_count; i++)
      if (!same_text(earlier->bindings[i], later->bindings[i])) return false;
  }
  array_for_each (test, &earlier->tests) {
    if (!implies(later, test)) return false;
  }
  return true;
}

/* Returns a rule that shadows one of the rows, if any does. */
static const struct source_rule *add_rows(struct flattener root, row_array *rows) {
  struct arena *arena = root.compiler->arena;
  const struct source_rule *rule = root.row.rule, *shadower = NULL;
  for (uint32_t orders = 1; root.swaps < orders; root.swaps++) {
    struct flattener flattener = root;
    flattener.row.bindings = arena_new(arena, const char *, rule->bound_count);
    flattener.bound_after = arena_new(arena, uint64_t, rule->bound_count);
    flatten_node(&flattener, rule->pattern, (struct operand_path){"s->root", "node", 0});
    orders = 1U << flattener.swaps_seen;
    if (flattener.is_impossible) continue;
    uint32_t i = 0;
    while (i < rows->count && !shadows(&rows->items[i], &flattener.row)) i++;
    if (i < rows->count)
      shadower = rows->items[i].rule;
    else
      array_push(arena, rows, flattener.row);
  }
  return shadower;
}

row_array flatten_rules(struct compiler *compiler, const struct rule_group *group) {
  row_array rows = {0};
  array_for_each (rule, &group->rules) {
    compiler->path = (*rule)->path;
    compiler->line = (*rule)->line;
    array_for_each (name, &(*rule)->pattern->choices) {
      uint32_t count = rows.count;
      struct flattener root = {.compiler = compiler, .row.rule = *rule, .root_operation = *name};
      const struct source_rule *shadower = add_rows(root, &rows);
      if (rows.count == count && shadower)
        reject(compiler, "this rule is shadowed by the one at %s:%u", shadower->path, shadower->line);
      root.root_is_splat = is_constant_form((*rule)->pattern);
      if (root.root_is_splat) add_rows(root, &rows);
    }
  }
  return rows;
}
