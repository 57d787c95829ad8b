/* Writes the decision tree. Each level switches on one subject for all the rows that can share it without changing
 * which rule wins, and then falls through to the rest, so the code is linear in the rules. */
#include "rules/compiler/rulec.h"

/* The test of `subject` that the row could make next, or NULL. */
static const struct test *ready_test(const struct row *row, const char *subject) {
  for (uint32_t i = 0; i < row->tests.count; i++) {
    const struct test *test = &row->tests.items[i];
    if (!(row->done >> i & 1) && !(test->after & ~row->done) && same_text(test->subject, subject)) return test;
  }
  return NULL;
}

static bool tests_conflict(const struct test *a, const struct test *b) {
  if (!a->values.count || !same_text(a->subject, b->subject)) return false;
  array_for_each (value, &a->values) {
    if (has_string(&b->values, *value)) return false;
  }
  return true;
}

static bool are_disjoint(const struct row *a, const struct row *b) {
  array_for_each (test, &a->tests) {
    array_for_each (other, &b->tests) {
      if (tests_conflict(test, other)) return true;
    }
  }
  return false;
}

struct split {
  const char *subject;
  row_array sharing, rest;
};

static struct split split_rows(struct compiler *compiler, const row_array *rows, const char *subject) {
  struct split split = {.subject = subject};
  array_for_each (row, rows) {
    bool shares = ready_test(row, subject) != NULL;
    array_for_each (skipped, &split.rest) shares = shares && are_disjoint(row, skipped);
    row_array *side = shares ? &split.sharing : &split.rest;
    array_push(compiler->arena, side, *row);
  }
  return split;
}

/* By the test of the first row that most rows share. There is no subject if that row has passed all its tests. */
static struct split best_split(struct compiler *compiler, const row_array *rows) {
  struct split best = {0};
  array_for_each (test, &rows->items[0].tests) {
    if (!ready_test(&rows->items[0], test->subject)) continue;
    struct split split = split_rows(compiler, rows, test->subject);
    if (split.sharing.count > best.sharing.count) best = split;
  }
  return best;
}

/* The rows that go on when the subject has this value; NULL stands for true. */
static row_array rows_for(struct compiler *compiler, const struct split *split, const char *value) {
  row_array rows = {0};
  array_for_each (row, &split->sharing) {
    const struct test *test = ready_test(row, split->subject);
    if (value && !has_string(&test->values, value)) continue;
    array_push(compiler->arena, &rows, *row);
    array_last(&rows).done |= 1ULL << (test - row->tests.items);
  }
  return rows;
}

static string_array values_of(struct compiler *compiler, const struct split *split) {
  string_array values = {0};
  array_for_each (row, &split->sharing) {
    array_for_each (value, &ready_test(row, split->subject)->values) {
      if (!has_string(&values, *value)) array_push(compiler->arena, &values, *value);
    }
  }
  return values;
}

static bool have_same_rows(const struct split *split, const char *a, const char *b) {
  array_for_each (row, &split->sharing) {
    const string_array *values = &ready_test(row, split->subject)->values;
    if (has_string(values, a) != has_string(values, b)) return false;
  }
  return true;
}

static void emit_rows(struct compiler *compiler, const struct rule_group *group, row_array rows);

static void emit_split(struct compiler *compiler, const struct rule_group *group, const struct split *split) {
  string_array values = values_of(compiler, split), covered = {0};
  if (!values.count) {
    emit(compiler, "if (%s) {\n", split->subject);
    emit_rows(compiler, group, rows_for(compiler, split, NULL));
    emit(compiler, "}\n");
    return;
  }
  emit(compiler, "switch (%s) {\n", split->subject);
  array_for_each (value, &values) {
    if (has_string(&covered, *value)) continue;
    array_for_each (other, &values) {
      if (!have_same_rows(split, *value, *other)) continue;
      emit(compiler, "case %s:\n", *other);
      array_push(compiler->arena, &covered, *other);
    }
    emit_rows(compiler, group, rows_for(compiler, split, *value));
    emit(compiler, "break;\n");
  }
  emit(compiler, "default: break;\n}\n");
}

static void emit_rows(struct compiler *compiler, const struct rule_group *group, row_array rows) {
  while (rows.count) {
    struct split split = best_split(compiler, &rows);
    if (split.subject) {
      emit_split(compiler, group, &split);
      rows = split.rest;
      continue;
    }
    emit_attempt(compiler, group, rows.items);
    if (!may_decline(rows.items->rule)) return;
    rows.items++;
    rows.count--;
  }
}

void emit_group(struct compiler *compiler, const struct rule_group *group) {
  row_array rows = flatten_rules(compiler, group);
  array_for_each (rule, &group->rules) emit_rule(compiler, group, *rule);
  const char *type = group->is_selection ? "bool" : "node_id", *context = group->is_selection ? "s" : "dag";
  const char *parameters = format(compiler, "struct %s *%s RULE_UNUSED, const struct node *node",
                                  group->is_selection ? "selection" : "dag", context);

  /* A function for each operation keeps one's need of registers from slowing the others. */
  struct split split = split_rows(compiler, &rows, "node->op");
  string_array operations = values_of(compiler, &split);
  array_for_each (operation, &operations) {
    emit(compiler, "RULE_OUTLINE %s %s_%s(%s) {\n", type, group->name, *operation, parameters);
    if (group->is_selection) emit(compiler, "struct dag *dag RULE_UNUSED = s->dag;\n");
    emit(compiler, "%s result RULE_UNUSED;\n", type);
    emit_rows(compiler, group, rows_for(compiler, &split, *operation));
    emit(compiler, "return 0;\n}\n");
  }
  emit(compiler, "static %s %s(%s) {\nswitch (node->op) {\n", type, group->name, parameters);
  array_for_each (operation, &operations) {
    emit(compiler, "case %s: return %s_%s(%s, node);\n", *operation, group->name, *operation, context);
  }
  emit(compiler, "default: return 0;\n}\n}\n");
}
