/* The rule compiler. It parses a file into terms, types them, flattens each pattern into rows of tests, and writes a
 * C function for each rule and a decision tree over the rows. docs/rules.md describes the language. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

typedef ARRAY(const char *) string_array;

/* A line of an ops.def. */
struct operation {
  const char *name, *constant;
  unsigned inputs;
  bool commutes, is_list, is_generic;
};

/* A set of terms that have one type. */
struct type_class {
  struct type_class *parent;
  const char *concrete; /* its constant, if a rule names it */
  const char *source;   /* a C expression for it, or NULL */
};

enum term_kind { TERM_ANY, TERM_NAME, TERM_CODE, TERM_FORM };

struct term {
  enum term_kind kind;
  const char *name;          /* a TERM_NAME's, or the one before a form's `@` */
  string_array choices;      /* a TERM_CODE's C, or a form's operations; only a pattern has several */
  bool is_computed;          /* a form whose operation is C */
  ARRAY(string_array) types; /* each a set of choices; C is in parentheses */
  string_array flags;        /* as C */
  bool has_one_use, is_ordered, is_splice, has_more_inputs;
  ARRAY(struct term *) operands;
  struct type_class *type;
};

struct step {
  const char *name; /* after `let` */
  bool is_try;
  struct term *term;
};

enum variable_kind { VARIABLE_NODE, VARIABLE_IMMEDIATE, VARIABLE_CONSTANT, VARIABLE_WIDTH, VARIABLE_TYPE, VARIABLE_C };

struct variable {
  const char *name;
  enum variable_kind kind;
  struct type_class *type;
};

struct source_rule {
  const char *path;
  uint32_t line, index; /* in its group */
  const char *text, *guard;
  struct term *pattern;
  ARRAY(struct step) steps;
  ARRAY(struct variable) variables; /* those that the pattern binds come first */
  uint32_t bound_count;
};

struct rule_group {
  const char *name, *opcode_prefix;
  bool is_selection;
  ARRAY(struct source_rule *) rules;
};

/* Holds if the C expression `subject` is one of `values`, or without any, if it is true. */
struct test {
  const char *subject;
  string_array values;
  uint64_t after; /* the tests of its row that make it safe to evaluate */
};

/* One way for a rule to match. Its first test is of the root's operation. */
struct row {
  const struct source_rule *rule;
  ARRAY(struct test) tests;
  const char **bindings; /* C, by variable */
  uint64_t done;         /* the tests that the tree has made */
};

typedef ARRAY(struct row) row_array;

struct compiler {
  struct arena *arena;
  const char *path; /* of the file being read */
  const char *root; /* of the sources */
  uint32_t line;
  ARRAY(struct operation) operations;
  ARRAY(struct rule_group) groups;
  struct buffer out;
  unsigned temporaries;
};

#define reject(compiler, ...) fail((compiler)->arena->failure, FAILURE_INPUT, __VA_ARGS__)
#define emit(compiler, ...) buffer_print(&(compiler)->out, __VA_ARGS__)

static inline bool same_text(const char *a, const char *b) { return strcmp(a, b) == 0; }

/* text.c */
const char *format(struct compiler *compiler, const char *pattern, ...) PRINTF_LIKE(2, 3) __attribute__((nonnull));
const char *upper_case(struct compiler *compiler, const char *text);
const char *joined(struct compiler *compiler, const string_array *parts, const char *separator);
bool has_string(const string_array *strings, const char *wanted);
bool is_word_character(char character);

/* `path` from the root of the sources, so that the product holds no path of the machine that built it. */
const char *relative_path(struct compiler *compiler, const char *path);
char *read_source(struct compiler *compiler, const char *path);

/* operations.c */
void read_operations(struct compiler *compiler, const char *path);
const struct operation *find_operation(struct compiler *compiler, const char *name);
bool is_constant_form(const struct term *term);

/* Whether operand `index` of a form is a node, rather than an immediate. */
bool is_input(struct compiler *compiler, const struct term *form, uint32_t index);

/* How a form's inputs are typed, a letter for each. See the table in operations.c. */
char input_typing(struct compiler *compiler, const struct term *form, uint32_t index);

/* parse.c */
void read_rules(struct compiler *compiler, const char *path);

/* check.c: fills in the variables, and the types of the terms. */
void check_rule(struct compiler *compiler, const struct rule_group *group, struct source_rule *rule);
struct variable *find_variable(const struct source_rule *rule, const char *name);
struct type_class *class_root(struct type_class *type);
bool is_type_variable(const char *word);

/* C for a type's name, a type variable or C; NULL for a class such as `int`. */
const char *type_code(struct compiler *compiler, const char *word);

/* rows.c: rejects a rule that earlier ones shadow. */
row_array flatten_rules(struct compiler *compiler, const struct rule_group *group);

/* actions.c */
void emit_rule(struct compiler *compiler, const struct rule_group *group, const struct source_rule *rule);
void emit_attempt(struct compiler *compiler, const struct rule_group *group, const struct row *row);
void emit_selection_support(struct compiler *compiler);

static inline bool may_decline(const struct source_rule *rule) {
  return rule->guard || array_last(&rule->steps).is_try;
}

/* tree.c */
void emit_group(struct compiler *compiler, const struct rule_group *group);
