/* Writes a rule's guard and its steps as two functions of the pattern's names. Each is one line of C, under the
 * rule's #line. Whatever makes a node or an instruction is a statement of its own, which fixes their order. */
#include "rules/compiler/rulec.h"

struct writer {
  struct compiler *compiler;
  const struct rule_group *group;
  const struct source_rule *rule;
};

/* C from a rule, with each signed(c) spelled out. */
static const char *expand_code(const struct writer *writer, const char *code) {
  static const char opener[] = "signed(";
  for (const char *at = code; (at = strstr(at, opener)); at++) {
    if (at > code && is_word_character(at[-1])) continue;
    const char *start = at + strlen(opener), *end = start + strcspn(start, ")");
    const char *name = format(writer->compiler, "%.*s", (int)(end - start), start);
    const struct variable *variable = find_variable(writer->rule, name);
    if (!variable || variable->kind != VARIABLE_CONSTANT)
      reject(writer->compiler, "signed() takes the name of a constant, not '%s'", name);
    return format(writer->compiler, "%.*ssign_extend(%s, %s_width_%s", (int)(at - code), code, name, name,
                  expand_code(writer, end));
  }
  return code;
}

static const char *atom_code(const struct writer *writer, const struct term *term) {
  return expand_code(writer, term->choices.items[0]);
}

/* Declares a variable, and returns its name. */
static const char *hold(const struct writer *writer, const char *type, const char *value) {
  const char *name = format(writer->compiler, "t%u_", writer->compiler->temporaries++);
  emit(writer->compiler, "%s %s RULE_UNUSED = %s; ", type, name, value);
  return name;
}

/* Rewrites */

static const char *default_input_type(const struct writer *writer, char typing, const char *result_type) {
  if (typing == 'i') return "TYPE_I32";
  if (typing == 'e') return format(writer->compiler, "element_type(dag, %s)", result_type);
  return typing == 'h' || typing == 'r' ? result_type : "T";
}

static const char *form_type(const struct writer *writer, const struct term *form, const char *first_input,
                             const char *fallback) {
  const char *source = class_root(form->type)->source, *name = form->choices.items[0];
  if (source) return expand_code(writer, source);
  if (!first_input) return fallback;
  if (same_text(name, "extract")) return format(writer->compiler, "element_type(dag, node_type(dag, %s))", first_input);
  if (same_text(name, "icmp") || same_text(name, "fcmp") || strstr(name, "_overflows"))
    return format(writer->compiler, "with_element(dag, node_type(dag, %s), TYPE_I1)", first_input);
  return form->is_computed ? format(writer->compiler, "node_type(dag, %s)", first_input) : fallback;
}

static const char *build_node(const struct writer *writer, const struct term *term, const char *fallback_type);

/* Constants come last, since they take their types from the others. */
static string_array build_operands(const struct writer *writer, const struct term *form, const char *fallback_type) {
  struct compiler *compiler = writer->compiler;
  uint32_t count = form->operands.count;
  string_array values = {arena_new(compiler->arena, const char *, count + 1), count, count};
  for (int constants = 0; constants < 2; constants++) {
    for (uint32_t i = 0; i < count; i++) {
      const struct term *operand = form->operands.items[i];
      if (is_constant_form(operand) != constants) continue;
      const char *type = form_type(writer, form, values.items[0], fallback_type);
      values.items[i] =
          is_input(compiler, form, i)
              ? build_node(writer, operand, default_input_type(writer, input_typing(compiler, form, i), type))
              : hold(writer, "uint32_t", atom_code(writer, operand));
    }
  }
  return values;
}

static const char *form_code(const struct writer *writer, const struct term *form, const char *fallback_type) {
  struct compiler *compiler = writer->compiler;
  if (is_constant_form(form)) {
    const char *value = atom_code(writer, form->operands.items[0]);
    return format(compiler, "dag_%sconst(dag, %s, %s)", value[0] == '-' ? "signed_" : "",
                  form_type(writer, form, NULL, fallback_type), value);
  }
  string_array values = build_operands(writer, form, fallback_type);
  const char *type = form_type(writer, form, values.items[0], fallback_type);
  const struct operation *operation = form->is_computed ? NULL : find_operation(compiler, form->choices.items[0]);
  const char *op = operation ? operation->constant : atom_code(writer, form);
  if (operation && operation->is_list) {
    if (!values.count) reject(compiler, "'%s' takes its immediate first", operation->name);
    string_array inputs = {values.items + 1, values.count - 1, 0};
    return format(compiler, "dag_make_list(dag, %s, %s, (node_id[]){%s}, %u, %s)", op, type,
                  inputs.count ? joined(compiler, &inputs, ", ") : "0", inputs.count, values.items[0]);
  }
  return format(compiler, "dag_make(dag, (struct node){%s, %s, %s, {%s}})", op,
                form->flags.count ? expand_code(writer, joined(compiler, &form->flags, " | ")) : "0", type,
                values.count ? joined(compiler, &values, ", ") : "0");
}

static const char *build_node(const struct writer *writer, const struct term *term, const char *fallback_type) {
  if (term->kind == TERM_NAME) return term->name;
  const char *name = hold(writer, "node_id",
                          term->kind == TERM_FORM ? form_code(writer, term, fallback_type) : atom_code(writer, term));
  struct type_class *type = class_root(term->type);
  if (!type->source) type->source = format(writer->compiler, "node_type(dag, %s)", name);
  return name;
}

/* Selections */

void emit_selection_support(struct compiler *compiler) {
  emit(compiler,
       "#ifndef rule_operand\n"
       "RULE_INLINE struct operand rule_same_operand(struct operand operand) { return operand; }\n"
       "#define rule_operand(x) _Generic((x), struct operand: rule_same_operand, default: immediate_operand)(x)\n"
       "#endif\n");
}

enum definition { DEFINE_NOTHING, DEFINE_TEMPORARY, DEFINE_ROOT };

static const char *build_instruction(const struct writer *writer, const struct term *form, enum definition definition);

static const char *operand_code(const struct writer *writer, const struct term *term) {
  if (term->kind == TERM_FORM) return build_instruction(writer, term, DEFINE_TEMPORARY);
  if (term->kind == TERM_NAME && find_variable(writer->rule, term->name)->kind == VARIABLE_NODE)
    return format(writer->compiler, "select_use(s, %s)", term->name);
  return format(writer->compiler, "rule_operand((%s))", atom_code(writer, term));
}

static const char *opcode_code(const struct writer *writer, const struct term *form) {
  const char *name = atom_code(writer, form);
  bool is_whole = form->is_computed || find_variable(writer->rule, name) || strncmp(name, "M_", 2) == 0;
  return is_whole ? name : format(writer->compiler, "%s%s", writer->group->opcode_prefix, name);
}

/* Returns its definition. The array's first item is kept for that. */
static const char *build_instruction(const struct writer *writer, const struct term *form, enum definition definition) {
  struct compiler *compiler = writer->compiler;
  unsigned number = compiler->temporaries++, capacity = 1;
  array_for_each (operand, &form->operands) capacity += 1 + (*operand)->is_splice;
  const char *items = format(compiler, "t%u_", number);
  emit(compiler, "struct operand %s[%u]; ", items, capacity);
  const char *count = hold(writer, "unsigned", "1");
  array_for_each (operand, &form->operands) {
    if ((*operand)->is_splice) {
      const char *spliced = hold(writer, "struct address_operands", atom_code(writer, *operand));
      emit(compiler, "%s[%s++] = %s.base; %s[%s++] = %s.offset; ", items, count, spliced, items, count, spliced);
    } else {
      const char *value = operand_code(writer, *operand);
      emit(compiler, "%s[%s++] = %s; ", items, count, value);
    }
  }
  const char *type = form->types.count ? expand_code(writer, type_code(compiler, form->types.items[0].items[0])) : "T";
  bool is_void = same_text(type, "TYPE_VOID");
  if (is_void && definition == DEFINE_TEMPORARY) reject(compiler, "a void instruction has no value to use");
  const char *defines = definition == DEFINE_ROOT ? "T != TYPE_VOID" : "1";
  defines = hold(writer, "unsigned", is_void || definition == DEFINE_NOTHING ? "0" : defines);
  emit(compiler, "%s[0] = %s ? %s : (struct operand){0}; ", items, defines,
       definition == DEFINE_TEMPORARY ? format(compiler, "select_temporary(s, %s)", type) : "select_result(s)");
  emit(compiler, "select_emit(s, %s, %s, %s + 1 - %s, %s - 1 + %s); ", opcode_code(writer, form), defines, items,
       defines, count, defines);
  return format(compiler, "%s[0]", items);
}

/* Rules */

static void emit_early_step(const struct writer *writer, const struct step *step) {
  const char *value;
  if (step->term->kind != TERM_FORM)
    value = atom_code(writer, step->term);
  else if (!writer->group->is_selection)
    value = build_node(writer, step->term, "T");
  else
    value = build_instruction(writer, step->term, step->name ? DEFINE_TEMPORARY : DEFINE_NOTHING);
  if (step->name)
    emit(writer->compiler, "__auto_type %s = %s; ", step->name, value);
  else
    emit(writer->compiler, "(void)%s; ", value);
}

static void emit_last_step(const struct writer *writer, const struct step *step, const char *name) {
  struct compiler *compiler = writer->compiler;
  if (!writer->group->is_selection) {
    const char *result = build_node(writer, step->term, "T");
    emit(compiler, "return rule_rewrote(dag, &%s, node, %s); ", name, result);
    return;
  }
  if (step->is_try) {
    emit(compiler, "if (!(%s)) return false; ", atom_code(writer, step->term));
  } else if (step->term->kind == TERM_FORM) {
    build_instruction(writer, step->term, DEFINE_ROOT);
  } else {
    emit(compiler, "select_same(s, %s); ", operand_code(writer, step->term));
  }
  emit(compiler, "s->rule = &%s; return true; ", name);
}

static void emit_function_head(const struct writer *writer, const char *head) {
  static const char *const c_types[] = {[VARIABLE_NODE] = "node_id",
                                        [VARIABLE_IMMEDIATE] = "uint32_t",
                                        [VARIABLE_CONSTANT] = "uint64_t",
                                        [VARIABLE_WIDTH] = "unsigned",
                                        [VARIABLE_TYPE] = "dag_type"};
  struct compiler *compiler = writer->compiler;
  const struct source_rule *rule = writer->rule;
  bool is_selection = writer->group->is_selection;
  emit(compiler, "%s(%s RULE_UNUSED, const struct node *node", head,
       is_selection ? "struct selection *s" : "struct dag *dag");
  for (uint32_t i = 0; i < rule->bound_count; i++)
    emit(compiler, ", %s %s RULE_UNUSED", c_types[rule->variables.items[i].kind], rule->variables.items[i].name);
  emit(compiler, ") { %sdag_type T RULE_UNUSED = node->type; ",
       is_selection ? "struct dag *dag RULE_UNUSED = s->dag; " : "");
  if (!find_variable(rule, "bits") && strstr(rule->text, "bits"))
    emit(compiler, "unsigned bits RULE_UNUSED = lane_bits(dag, T); ");
}

static const char *rule_name(struct compiler *compiler, const struct rule_group *group,
                             const struct source_rule *rule) {
  return format(compiler, "%s_%u", group->name, rule->index);
}

void emit_rule(struct compiler *compiler, const struct rule_group *group, const struct source_rule *rule) {
  struct writer writer = {compiler, group, rule};
  const char *name = rule_name(compiler, group, rule);
  compiler->path = rule->path;
  compiler->line = rule->line;
  compiler->temporaries = 0;
  emit(compiler, "#line %u \"%s\"\nstatic const struct rule %s = {\"%s\", %u, \"", rule->line, rule->path, name,
       relative_path(compiler, rule->path), rule->line);
  for (const char *at = rule->text; *at; at++) emit(compiler, "%s%c", strchr("\"\\?", *at) ? "\\" : "", *at);
  emit(compiler, "\"}; ");
  if (rule->guard) {
    emit_function_head(&writer, format(compiler, "RULE_INLINE bool %s_holds", name));
    emit(compiler, "return %s; } ", expand_code(&writer, rule->guard));
  }
  emit_function_head(
      &writer, format(compiler, "static RULE_UNUSED %s %s_apply", group->is_selection ? "bool" : "node_id", name));
  for (uint32_t i = 0; i + 1 < rule->steps.count; i++) emit_early_step(&writer, &rule->steps.items[i]);
  emit_last_step(&writer, &array_last(&rule->steps), name);
  emit(compiler, "}\n");
}

void emit_attempt(struct compiler *compiler, const struct rule_group *group, const struct row *row) {
  const struct source_rule *rule = row->rule;
  const char *name = rule_name(compiler, group, rule), *arguments = group->is_selection ? "s, node" : "dag, node";
  for (uint32_t i = 0; i < rule->bound_count; i++) arguments = format(compiler, "%s, %s", arguments, row->bindings[i]);
  emit(compiler, "#line %u \"%s\"\n", rule->line, rule->path);
  if (rule->guard) emit(compiler, "if (%s_holds(%s)) ", name, arguments);
  if (array_last(&rule->steps).is_try)
    emit(compiler, "{ if ((result = %s_apply(%s))) return result; }", name, arguments);
  else
    emit(compiler, "{ return %s_apply(%s); }", name, arguments);
  if (may_decline(rule)) emit(compiler, " rule_declined(dag, &%s);", name);
  emit(compiler, "\n");
}
