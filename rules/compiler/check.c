/* Checks a rule: its operations' operands, what its names stand for, and that its types can agree. */
#include <ctype.h>

#include "rules/compiler/rulec.h"

struct checker {
  struct compiler *compiler;
  const struct rule_group *group;
  struct source_rule *rule;
  struct type_class *root;
  ARRAY(const struct term *) conversions; /* whose input and result must differ in type */
};

struct type_class *class_root(struct type_class *type) {
  while (type->parent) type = type->parent;
  return type;
}

static struct type_class *new_class(struct checker *checker, const char *source) {
  return arena_copy(checker->compiler->arena, &(struct type_class){.source = source}, sizeof(struct type_class));
}

static void unify(struct checker *checker, struct type_class *a, struct type_class *b) {
  a = class_root(a);
  b = class_root(b);
  if (a == b) return;
  if (a->concrete && b->concrete && !same_text(a->concrete, b->concrete))
    reject(checker->compiler, "a value would have to be both %s and %s", a->concrete, b->concrete);
  if (b->concrete) a->concrete = b->concrete;
  if (b->concrete || !a->source || (b->source && same_text(b->source, "T"))) a->source = b->source;
  b->parent = a;
}

bool is_type_variable(const char *word) { return isupper((unsigned char)word[0]) && !word[1]; }

const char *type_code(struct compiler *compiler, const char *word) {
  if (is_type_variable(word) || strchr(word, '(')) return word;
  const char *spaced = format(compiler, " %s ", word);
  if (strstr(" int float scalar vector ", spaced)) return NULL;
  bool is_sized = strchr("ifv", word[0]) && isdigit((unsigned char)word[1]);
  if (!is_sized && !strstr(" void special bf16 ", spaced)) reject(compiler, "no type is called '%s'", word);
  return format(compiler, "TYPE_%s", upper_case(compiler, word));
}

struct variable *find_variable(const struct source_rule *rule, const char *name) {
  array_for_each (variable, &rule->variables) {
    if (same_text(variable->name, name)) return variable;
  }
  return NULL;
}

static struct variable declare(struct checker *checker, const char *name, enum variable_kind kind) {
  struct compiler *compiler = checker->compiler;
  if (same_text(name, "dag") || same_text(name, "node") || (checker->group->is_selection && same_text(name, "s")))
    reject(compiler, "the name '%s' is taken", name);
  const struct variable *earlier = find_variable(checker->rule, name);
  if (earlier && earlier->kind != kind) reject(compiler, "'%s' stands for two kinds of thing", name);
  if (earlier) return *earlier;
  const char *source = kind == VARIABLE_TYPE ? name : format(compiler, "node_type(dag, %s)", name);
  struct variable variable = {name, kind, new_class(checker, source)};
  array_push(compiler->arena, &checker->rule->variables, variable);
  return variable;
}

static void check_types(struct checker *checker, struct term *term, bool is_pattern) {
  struct compiler *compiler = checker->compiler;
  term->type = new_class(checker, NULL);
  array_for_each (choices, &term->types) {
    const char *word = choices->items[0], *code = type_code(compiler, word);
    if (!is_pattern && (!code || choices->count > 1)) reject(compiler, "a result needs one type, not a choice");
    if (choices->count > 1 || !code) continue;
    if (same_text(word, "T")) {
      unify(checker, checker->root, term->type);
    } else if (is_type_variable(word)) {
      if (!is_pattern && !find_variable(checker->rule, word)) reject(compiler, "the pattern names no type '%s'", word);
      unify(checker, declare(checker, word, VARIABLE_TYPE).type, term->type);
    } else {
      struct type_class *named = new_class(checker, code);
      named->concrete = strchr(word, '(') ? NULL : word;
      unify(checker, named, term->type);
    }
  }
}

static void check_operand_count(struct checker *checker, const struct term *form, const char *name) {
  const struct operation *operation = find_operation(checker->compiler, name);
  const struct operation *first = find_operation(checker->compiler, form->choices.items[0]);
  uint32_t count = form->operands.count;
  if (operation->inputs != first->inputs || operation->is_list != first->is_list)
    reject(checker->compiler, "'%s' and '%s' take different inputs", first->name, name);
  if (is_constant_form(form) && count != 1) reject(checker->compiler, "'%s' takes one value", name);
  if (operation->is_list) return;
  if (count < operation->inputs || count > 3 || form->has_more_inputs)
    reject(checker->compiler, "'%s' takes %u inputs, then its immediates", name, operation->inputs);
}

/* Once the operands have their types. */
static void relate_inputs(struct checker *checker, const struct term *form) {
  for (uint32_t i = 0; i < form->operands.count; i++) {
    if (!is_input(checker->compiler, form, i)) continue;
    char typing = input_typing(checker->compiler, form, i);
    if (typing == 'r') unify(checker, form->type, form->operands.items[i]->type);
    if (typing == 'p') unify(checker, form->operands.items[0]->type, form->operands.items[i]->type);
    if (typing == 'd') array_push(checker->compiler->arena, &checker->conversions, form);
  }
}

static void check_pattern(struct checker *checker, struct term *term, enum variable_kind kind) {
  struct compiler *compiler = checker->compiler;
  if (term->is_splice || term->is_computed) reject(compiler, "a pattern cannot call C");
  if (kind == VARIABLE_NODE && term->kind == TERM_CODE)
    reject(compiler, "'%s' stands where a node belongs; write (const %s)", term->choices.items[0],
           term->choices.items[0]);
  if (kind != VARIABLE_NODE && (term->kind == TERM_FORM || term->types.count))
    reject(compiler, "a node stands where an immediate belongs");
  check_types(checker, term, true);
  if (term->name) unify(checker, term->type, declare(checker, term->name, kind).type);
  if (term->name && kind == VARIABLE_CONSTANT)
    declare(checker, format(compiler, "%s_width_", term->name), VARIABLE_WIDTH);
  if (term->kind != TERM_FORM) return;
  array_for_each (name, &term->choices) check_operand_count(checker, term, *name);
  enum variable_kind immediate = is_constant_form(term) ? VARIABLE_CONSTANT : VARIABLE_IMMEDIATE;
  for (uint32_t i = 0; i < term->operands.count; i++)
    check_pattern(checker, term->operands.items[i], is_input(compiler, term, i) ? VARIABLE_NODE : immediate);
  relate_inputs(checker, term);
}

enum wanted { WANT_ANYTHING, WANT_NODE, WANT_NUMBER };

static void check_name_use(struct checker *checker, const struct term *term, enum wanted wanted) {
  const struct variable *variable = find_variable(checker->rule, term->name);
  if (!variable) reject(checker->compiler, "'%s' is not bound", term->name);
  if (wanted == WANT_NUMBER && variable->kind == VARIABLE_NODE)
    reject(checker->compiler, "the node '%s' stands where a number belongs", term->name);
  if (wanted == WANT_NODE && variable->kind != VARIABLE_NODE && variable->kind != VARIABLE_C)
    reject(checker->compiler, "the number '%s' stands where a node belongs; write (const %s)", term->name, term->name);
  if (wanted != WANT_NUMBER) unify(checker, term->type, variable->type);
}

static void check_result(struct checker *checker, struct term *term, enum wanted wanted) {
  struct compiler *compiler = checker->compiler;
  bool is_selection = checker->group->is_selection;
  if (term->kind == TERM_ANY || term->choices.count > 1 || term->has_one_use || term->has_more_inputs ||
      (term->is_splice && !is_selection))
    reject(compiler, "'%s' is written as a pattern, but is in a result", term->choices.items[0]);
  check_types(checker, term, false);
  if (term->kind == TERM_NAME) check_name_use(checker, term, wanted);
  if (term->kind == TERM_CODE && wanted == WANT_NODE && !strchr(term->choices.items[0], '('))
    reject(compiler, "'%s' stands where a node belongs; write (const %s)", term->choices.items[0],
           term->choices.items[0]);
  if (term->kind != TERM_FORM) return;
  if (wanted == WANT_NUMBER) reject(compiler, "a node stands where a number belongs");
  if (is_selection) {
    array_for_each (operand, &term->operands) check_result(checker, *operand, WANT_ANYTHING);
    return;
  }
  if (!term->is_computed) check_operand_count(checker, term, term->choices.items[0]);
  for (uint32_t i = 0; i < term->operands.count; i++)
    check_result(checker, term->operands.items[i], is_input(compiler, term, i) ? WANT_NODE : WANT_NUMBER);
  relate_inputs(checker, term);
}

static void check_step(struct checker *checker, const struct step *step, bool is_last) {
  bool is_rewrite = !checker->group->is_selection;
  if (is_last && step->name) reject(checker->compiler, "the last step cannot be a 'let'");
  if (!is_last && step->is_try) reject(checker->compiler, "only the last step can be a 'try'");
  check_result(checker, step->term, is_last && is_rewrite && !step->is_try ? WANT_NODE : WANT_ANYTHING);
  if (is_last && is_rewrite) unify(checker, checker->root, step->term->type);
  if (!step->name) return;
  if (find_variable(checker->rule, step->name)) reject(checker->compiler, "'%s' is bound twice", step->name);
  bool is_node = step->term->kind == TERM_FORM && is_rewrite;
  if (step->term->kind == TERM_NAME) is_node = find_variable(checker->rule, step->term->name)->kind == VARIABLE_NODE;
  declare(checker, step->name, is_node ? VARIABLE_NODE : VARIABLE_C);
}

void check_rule(struct compiler *compiler, const struct rule_group *group, struct source_rule *rule) {
  struct checker checker = {.compiler = compiler, .group = group, .rule = rule};
  if (rule->pattern->kind != TERM_FORM) reject(compiler, "a pattern starts with an operation");
  if (!group->is_selection && (rule->pattern->name || rule->pattern->has_one_use))
    reject(compiler, "the root of a rewrite is not in the graph, so it has no name and no uses");
  checker.root = new_class(&checker, "T");
  check_pattern(&checker, rule->pattern, VARIABLE_NODE);
  unify(&checker, checker.root, rule->pattern->type);
  rule->bound_count = rule->variables.count;
  array_for_each (step, &rule->steps) check_step(&checker, step, step == &array_last(&rule->steps));
  array_for_each (form, &checker.conversions) {
    if (class_root((*form)->type) == class_root((*form)->operands.items[0]->type))
      reject(compiler, "'%s' would have the type of its input", (*form)->choices.items[0]);
  }
}
