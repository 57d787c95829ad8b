/* The operations that rules may name. */
#include <stdio.h>

#include "rules/compiler/rulec.h"

/* Inputs have the result's type ('r') unless their operation is listed here:
 *   'd' a type other than the result's     'p' that of the other 'p' input
 *   'h' any, by default the result's       'e' any, by default the result's element
 *   'i' any, by default i32                '-' any */
static const struct {
  const char *inputs, *operations;
} typings[] = {
    {"rh", " shl lshr ashr rotr "},
    {"rrh", " fshl fshr "},
    {"pp", " icmp fcmp pair shuffle sadd_overflows uadd_overflows ssub_overflows usub_overflows smul_overflows "
           "umul_overflows "},
    {"-rr", " select "},
    {"d", " zext sext anyext trunc half fpext fptrunc fptosi fptoui fptosi_sat fptoui_sat sitofp uitofp "},
    {"ri", " ldexp powi "},
    {"e", " splat "},
    {"-i", " extract "},
    {"rei", " insert "},
    {"--", " bitcast is_fpclass frexp_exponent load store atomic prefetch alloca set_stack result branch table_jump "
           "indirect_jump "},
};

static char operation_typing(const struct operation *operation, uint32_t index) {
  const char *name = operation->name;
  if (!operation->is_generic || operation->is_list) return 'h';
  for (size_t i = 0; i < COUNT_OF(typings); i++)
    for (const char *at = typings[i].operations; (at = strstr(at, name)); at++)
      if (at[-1] == ' ' && at[strlen(name)] == ' ') return typings[i].inputs[index];
  return 'r';
}

char input_typing(struct compiler *compiler, const struct term *form, uint32_t index) {
  if (form->is_computed) return 'h';
  char typing = operation_typing(find_operation(compiler, form->choices.items[0]), index);
  array_for_each (name, &form->choices) {
    if (operation_typing(find_operation(compiler, *name), index) != typing) return 'h';
  }
  return typing;
}

void read_operations(struct compiler *compiler, const char *path) {
  bool is_generic = !compiler->operations.count;
  char *rest = read_source(compiler, path);
  for (char *line; (line = strsep(&rest, "\n")); compiler->line++) {
    if (strncmp(line, "OP(", 3) != 0) continue;
    char constant[64], name[64], inputs[2], properties[256];
    if (sscanf(line, "OP(%63[A-Z0-9_] , \"%63[^\"]\" , %1[0-3] , %255[^)]", constant, name, inputs, properties) != 4)
      reject(compiler, "expected OP(NAME, \"name\", inputs, properties)");
    array_push(compiler->arena, &compiler->operations,
               (struct operation){.name = format(compiler, "%s", name),
                                  .constant = format(compiler, "OP_%s", constant),
                                  .inputs = (unsigned)(inputs[0] - '0'),
                                  .commutes = strstr(properties, "OP_COMMUTES") != NULL,
                                  .is_list = strstr(properties, "OP_LIST") != NULL,
                                  .is_generic = is_generic});
  }
}

const struct operation *find_operation(struct compiler *compiler, const char *name) {
  array_for_each (operation, &compiler->operations) {
    if (same_text(operation->name, name)) return operation;
  }
  reject(compiler, "no operation is called '%s'", name);
}

bool is_constant_form(const struct term *term) {
  return term->kind == TERM_FORM &&
         (same_text(term->choices.items[0], "const") || same_text(term->choices.items[0], "fconst"));
}

bool is_input(struct compiler *compiler, const struct term *form, uint32_t index) {
  if (form->is_computed) return true;
  const struct operation *operation = find_operation(compiler, form->choices.items[0]);
  return operation->is_list ? index > 0 : index < operation->inputs;
}
