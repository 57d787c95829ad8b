/* From the text of a rules file to groups, rules and terms. */
#include <ctype.h>

#include "rules/compiler/rulec.h"

struct parser {
  struct compiler *compiler;
  const char *at;
};

static _Noreturn void expected(struct parser *parser, const char *what) {
  if (!*parser->at) reject(parser->compiler, "expected %s at the end of the rule", what);
  reject(parser->compiler, "expected %s before '%.20s'", what, parser->at);
}

static void skip_space(struct parser *parser) { parser->at += strspn(parser->at, " "); }

static bool take(struct parser *parser, const char *token) {
  size_t length = strlen(token);
  if (strncmp(parser->at, token, length) != 0) return false;
  if (isalpha((unsigned char)token[0]) && is_word_character(parser->at[length])) return false;
  parser->at += length;
  return true;
}

static bool take_spaced(struct parser *parser, const char *token) {
  skip_space(parser);
  return take(parser, token);
}

static const char *text_since(struct parser *parser, const char *start) {
  return format(parser->compiler, "%.*s", (int)(parser->at - start), start);
}

static const char *parse_word(struct parser *parser) {
  const char *start = parser->at;
  while (is_word_character(*parser->at)) parser->at++;
  if (parser->at == start) expected(parser, "a name");
  return text_since(parser, start);
}

static void skip_brackets(struct parser *parser) {
  int depth = 0;
  do {
    if (!*parser->at) expected(parser, "a closing bracket");
    depth += (strchr("({[", *parser->at) != NULL) - (strchr(")}]", *parser->at) != NULL);
    parser->at++;
  } while (depth);
}

/* A word, a number, a call, or C in braces, which become parentheses. */
static const char *parse_atom(struct parser *parser) {
  const char *start = parser->at;
  if (*start == '{') {
    skip_brackets(parser);
    return format(parser->compiler, "(%.*s)", (int)(parser->at - start - 2), start + 1);
  }
  take(parser, "-");
  parse_word(parser);
  if (*parser->at == '(') skip_brackets(parser);
  return text_since(parser, start);
}

static string_array parse_choices(struct parser *parser) {
  string_array choices = {0};
  do array_push(parser->compiler->arena, &choices, parse_atom(parser));
  while (take(parser, "|"));
  return choices;
}

static const char *flag_code(struct parser *parser, const char *flag) {
  static const char known[] = " nsw nuw exact disjoint nneg nonzero nnan ninf nsz arcp contract afn reassoc inexact ";
  if (strchr(flag, '(')) return flag;
  if (!strstr(known, format(parser->compiler, " %s ", flag))) reject(parser->compiler, "no flag is called '%s'", flag);
  return format(parser->compiler, "FLAG_%s", upper_case(parser->compiler, flag));
}

static void parse_suffixes(struct parser *parser, struct term *term) {
  for (;;) {
    if (take(parser, ":")) {
      array_push(parser->compiler->arena, &term->types, parse_choices(parser));
    } else if (take(parser, "!")) {
      term->has_one_use = true;
    } else if (take(parser, ".")) {
      if (take(parser, "ordered"))
        term->is_ordered = true;
      else
        array_push(parser->compiler->arena, &term->flags, flag_code(parser, parse_atom(parser)));
    } else {
      return;
    }
  }
}

static struct term *parse_term(struct parser *parser);

/* After its opening parenthesis. */
static void parse_form(struct parser *parser, struct term *term) {
  term->kind = TERM_FORM;
  term->choices = parse_choices(parser);
  term->is_computed = strchr(term->choices.items[0], '(') != NULL;
  parse_suffixes(parser, term);
  while (!take_spaced(parser, ")")) {
    term->has_more_inputs = take(parser, "...)");
    if (term->has_more_inputs) return;
    if (!*parser->at) expected(parser, "')'");
    array_push(parser->compiler->arena, &term->operands, parse_term(parser));
  }
}

static struct term *parse_term(struct parser *parser) {
  struct term *term = arena_new(parser->compiler->arena, struct term, 1);
  term->is_splice = take_spaced(parser, "...");
  if (take(parser, "(")) {
    parse_form(parser, term);
    return term;
  }
  term->choices = parse_choices(parser);
  const char *word = term->choices.items[0];
  if (same_text(word, "_")) {
    term->kind = TERM_ANY;
  } else if (islower((unsigned char)word[0]) && !strchr(word, '(')) {
    term->kind = TERM_NAME;
    term->name = word;
  } else {
    term->kind = TERM_CODE;
  }
  if (term->kind == TERM_NAME && take(parser, "@("))
    parse_form(parser, term);
  else
    parse_suffixes(parser, term);
  return term;
}

/* C up to a token, or with none up to the end. */
static const char *parse_code(struct parser *parser, const char *until) {
  skip_space(parser);
  const char *start = parser->at;
  parser->at = until ? strstr(start, until) : strchr(start, 0);
  if (!parser->at) reject(parser->compiler, "expected '%s'", until);
  if (parser->at == start) expected(parser, "an expression");
  return text_since(parser, start);
}

static struct step parse_step(struct parser *parser) {
  struct step step = {.is_try = take_spaced(parser, "try")};
  if (step.is_try) {
    step.term = arena_new(parser->compiler->arena, struct term, 1);
    step.term->kind = TERM_CODE;
    skip_space(parser);
    const char *code = *parser->at == '{' ? parse_atom(parser) : parse_code(parser, NULL);
    array_push(parser->compiler->arena, &step.term->choices, code);
    return step;
  }
  if (take(parser, "let")) {
    skip_space(parser);
    step.name = parse_word(parser);
    if (!take_spaced(parser, "=")) expected(parser, "'='");
  }
  step.term = parse_term(parser);
  return step;
}

static struct source_rule *parse_rule(struct parser *parser) {
  struct source_rule *rule = arena_new(parser->compiler->arena, struct source_rule, 1);
  rule->path = parser->compiler->path;
  rule->line = parser->compiler->line;
  rule->text = parser->at;
  rule->pattern = parse_term(parser);
  if (take_spaced(parser, "if")) rule->guard = parse_code(parser, "=>");
  if (!take_spaced(parser, "=>")) expected(parser, "'if' or '=>'");
  do array_push(parser->compiler->arena, &rule->steps, parse_step(parser));
  while (take_spaced(parser, ";"));
  return rule;
}

static void parse_entry(struct compiler *compiler, const char *text) {
  struct parser parser = {compiler, text};
  struct rule_group group = {.is_selection = take(&parser, "select"), .opcode_prefix = ""};
  if (group.is_selection || take(&parser, "rewrite")) {
    skip_space(&parser);
    group.name = parse_word(&parser);
    skip_space(&parser);
    if (group.is_selection && *parser.at) group.opcode_prefix = parse_word(&parser);
    bool continues = compiler->groups.count && same_text(array_last(&compiler->groups).name, group.name);
    if (!continues) array_push(compiler->arena, &compiler->groups, group);
  } else {
    if (!compiler->groups.count) expected(&parser, "'rewrite NAME' or 'select NAME PREFIX'");
    struct source_rule *rule = parse_rule(&parser);
    rule->index = array_last(&compiler->groups).rules.count;
    check_rule(compiler, &array_last(&compiler->groups), rule);
    array_push(compiler->arena, &array_last(&compiler->groups).rules, rule);
  }
  skip_space(&parser);
  if (*parser.at) expected(&parser, "the end of the rule");
}

void read_rules(struct compiler *compiler, const char *path) {
  char *rest = read_source(compiler, path);
  string_array words = {0}; /* of the entry that began at compiler->line */
  for (uint32_t number = 1; rest; number++) {
    char *line = strsep(&rest, "\n");
    line[strcspn(line, "#")] = 0;
    if (*line && !isspace((unsigned char)*line)) {
      if (words.count) parse_entry(compiler, joined(compiler, &words, " "));
      words.count = 0;
      compiler->line = number;
    }
    for (const char *word; (word = strsep(&line, " \t\r"));)
      if (*word) array_push(compiler->arena, &words, word);
  }
  if (words.count) parse_entry(compiler, joined(compiler, &words, " "));
}
