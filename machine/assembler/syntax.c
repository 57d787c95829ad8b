/* Statements, and the words in them. */
#include "machine/assembler/assembler.h"

#include <ctype.h>

enum { MAX_DEPTH = 64, MAX_EXPANDED_BYTES = 1 << 26, LONGEST_QUOTE = 120 };

void asm_fail(const struct assembler *assembler, const char *problem) {
  if (assembler->recovery) longjmp(*assembler->recovery, 1);
  struct span quote = {assembler->statement.data, min_u64(assembler->statement.length, LONGEST_QUOTE)};
  static const struct details of_module = {.topic = TOPIC_ASSEMBLY};
  fail_with(assembler->fragment->arena->failure, FAILURE_INPUT, assembler->details ? assembler->details : &of_module,
            "assembly '%.*s': %s", SPAN_ARGUMENTS(quote), problem);
}

static bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\f'; }

static bool is_name_letter(char letter) {
  return (letter & 0x80) || isalnum(letter) || letter == '_' || letter == '.' || letter == '$';
}

static struct span take_bytes(struct span *text, size_t count) {
  struct span head = {text->data, count};
  *text = (struct span){text->data + count, text->length - count};
  return head;
}

static struct span trim(struct span text) {
  while (text.length && is_blank(text.data[0])) take_bytes(&text, 1);
  while (text.length && is_blank(text.data[text.length - 1])) text.length--;
  return text;
}

char asm_peek(struct assembler *assembler) {
  struct span *rest = &assembler->rest;
  while (rest->length && is_blank(rest->data[0])) take_bytes(rest, 1);
  return (char)(rest->length ? rest->data[0] : 0);
}

bool asm_take(struct assembler *assembler, const char *text) {
  return asm_peek(assembler) == text[0] && span_take(&assembler->rest, text);
}

void asm_expect(struct assembler *assembler, const char *text) {
  if (asm_take(assembler, text)) return;
  struct buffer problem = {.arena = assembler->fragment->arena};
  buffer_print(&problem, "expected '%s'", text);
  asm_fail(assembler, (const char *)problem.data);
}

size_t asm_name_length(struct span text) {
  size_t length = 0;
  while (length < text.length && is_name_letter(text.data[length])) length++;
  return length;
}

struct span asm_take_name(struct assembler *assembler) {
  return asm_peek(assembler) ? take_bytes(&assembler->rest, asm_name_length(assembler->rest)) : SPAN("");
}

static uint8_t take_escape(struct span *text) {
  static const char letters[] = "btnvfr", values[] = "\b\t\n\v\f\r";
  char first = *take_bytes(text, 1).data;
  unsigned value = 0;
  if (first == 'x') {
    for (; text->length && isxdigit((uint8_t)text->data[0]); take_bytes(text, 1))
      value = value << 4 | ((text->data[0] & 15U) + (text->data[0] > '9' ? 9 : 0));
    return (uint8_t)value;
  }
  if (first < '0' || first > '7') {
    const char *found = first ? strchr(letters, first) : NULL;
    return (uint8_t)(found ? values[found - letters] : first);
  }
  value = first & 7U;
  for (int i = 0; i < 2 && text->length && text->data[0] >= '0' && text->data[0] <= '7'; i++)
    value = value << 3 | (*take_bytes(text, 1).data & 7U);
  return (uint8_t)value;
}

uint8_t asm_take_character(struct span *text) {
  char letter = *take_bytes(text, 1).data;
  return letter == '\\' && text->length ? take_escape(text) : (uint8_t)letter;
}

struct span asm_string(struct assembler *assembler) {
  struct buffer bytes = {.arena = assembler->fragment->arena};
  struct span *rest = &assembler->rest;
  asm_expect(assembler, "\"");
  while (!span_take(rest, "\"")) {
    if (!rest->length) asm_fail(assembler, "the string does not end");
    buffer_byte(&bytes, asm_take_character(rest));
  }
  return buffer_span(&bytes);
}

/* The length of the string or character constant at `at`, or else 1. */
static size_t token_length(struct span text, size_t at) {
  if (text.data[at] == '\'' && at + 2 < text.length && text.data[at + 2] == '\'') return 3;
  if (at + 3 < text.length && memcmp(text.data + at, "'\\", 2) == 0 && text.data[at + 3] == '\'') return 4;
  if (text.data[at] != '"') return 1;
  size_t end = at + 1;
  while (end < text.length && text.data[end] != '"' && text.data[end] != '\n') end += text.data[end] == '\\' ? 2 : 1;
  return min_u64(end + (end < text.length && text.data[end] == '"'), text.length) - at;
}

static bool is_operator(char letter) { return letter && strchr("+-*/<>=&|^", letter); }

/* For the first of some blanks. */
static bool parts_words(struct span text, size_t at) {
  if (is_blank(text.data[at - 1]) || is_operator(text.data[at - 1])) return false;
  while (at < text.length && is_blank(text.data[at])) at++;
  return at == text.length || !is_operator(text.data[at]);
}

static struct span take_up_to_comma(struct assembler *assembler, bool stops_at_blank) {
  struct span *rest = &assembler->rest;
  size_t at = 0;
  asm_peek(assembler);
  for (int depth = 0; at < rest->length; at += token_length(*rest, at)) {
    char letter = rest->data[at];
    if (depth <= 0 && (letter == ',' || (stops_at_blank && is_blank(letter) && parts_words(*rest, at)))) break;
    depth += (letter == '(') - (letter == ')');
  }
  struct span argument = trim(take_bytes(rest, at));
  asm_take(assembler, ",");
  return argument;
}

struct span asm_take_argument(struct assembler *assembler) {
  return take_up_to_comma(assembler, false);
}
struct span asm_take_word(struct assembler *assembler) {
  return take_up_to_comma(assembler, true);
}

struct span asm_next_statement(const struct assembler *assembler, struct span *text) {
  size_t at = 0;
  while (at < text->length && text->data[at] != '\n' && text->data[at] != assembler->target->separator)
    at += token_length(*text, at);
  struct span statement = trim(take_bytes(text, at));
  if (text->length) take_bytes(text, 1);
  return statement;
}

/* Besides the target's own, LLVM takes C's two kinds, and lines that start with a '#'. */
static struct span without_comments(const struct assembler *assembler, struct span text) {
  struct buffer kept = {.arena = assembler->fragment->arena};
  for (bool starts_line = true; text.length;) {
    if (span_take(&text, "/*")) {
      while (text.length && !span_take(&text, "*/")) take_bytes(&text, 1);
      buffer_byte(&kept, ' ');
    } else if (text.data[0] == assembler->target->comment || span_take(&text, "//") ||
               (starts_line && text.data[0] == '#')) {
      span_split(&text, '\n');
      buffer_byte(&kept, '\n');
      starts_line = true;
    } else {
      struct span token = take_bytes(&text, token_length(text, 0));
      buffer_append(&kept, token.data, token.length);
      starts_line = token.data[0] == '\n' || (starts_line && is_blank(token.data[0]));
    }
  }
  return buffer_span(&kept);
}

static struct span in_lower_case(const struct assembler *assembler, struct span name) {
  char *copy = arena_copy(assembler->fragment->arena, name.data, name.length);
  for (size_t i = 0; i < name.length; i++)
    if (copy[i] >= 'A' && copy[i] <= 'Z') copy[i] |= ' ';
  return (struct span){copy, name.length};
}

static void define_label(struct assembler *assembler, struct span name) {
  uint64_t number = 0;
  size_t digits = 0;
  for (; digits < name.length && isdigit((uint8_t)name.data[digits]); digits++)
    number = number * 10 + (name.data[digits] & 15U);
  if (digits == name.length)
    asm_define_numbered_label(assembler, number);
  else
    asm_define_label(assembler, asm_named_symbol(assembler, name));
}

static void run_directive(struct assembler *assembler, struct span name, struct span *following) {
  assembler->following = following;
  if (!assembler->target->directive(assembler, name) && !asm_section_directive(assembler, name) &&
      !asm_data_directive(assembler, name) && !asm_symbol_directive(assembler, name) &&
      !asm_macro_directive(assembler, name, following) && !asm_frame_directive(assembler, name))
    asm_fail(assembler, "the directive is not supported");
}

static void run_statement(struct assembler *assembler, struct span *following) {
  struct span name;
  for (;;) {
    if (!asm_peek(assembler)) return;
    name = asm_peek(assembler) == '"' ? asm_string(assembler) : asm_take_name(assembler);
    if (!name.length) asm_fail(assembler, "expected a label, an instruction or a directive");
    if (!asm_take(assembler, ":")) break;
    define_label(assembler, name);
  }
  if (asm_take(assembler, "=")) {
    uint32_t symbol = asm_named_symbol(assembler, name);
    asm_assign(assembler, symbol, asm_expression(assembler));
  } else if (asm_expand_macro(assembler, name)) {
    return;
  } else if (name.data[0] == '.') {
    run_directive(assembler, in_lower_case(assembler, name), following);
  } else {
    if (assembler->piece->section.type == SHT_NOBITS) asm_fail(assembler, "the section holds only zeros");
    assembler->sections.items[assembler->section].has_instructions = true;
    assembler->target->instruction(assembler, in_lower_case(assembler, name));
  }
  asm_peek(assembler);
  if (assembler->rest.length) asm_fail(assembler, "unexpected text at the end");
}

static void try_statement(struct assembler *assembler, struct span *following) {
  jmp_buf recovery, *outer = assembler->recovery;
  assembler->recovery = &recovery;
  if (!setjmp(recovery)) run_statement(assembler, following);
  assembler->recovery = outer;
}

/* Even a rehearsal stops here, or it would try every path of an endless recursion. */
static _Noreturn void stop_expansion(struct assembler *assembler, const char *problem) {
  assembler->recovery = NULL;
  asm_fail(assembler, problem);
}

void asm_check_expansion(struct assembler *assembler, uint64_t bytes) {
  if (bytes > MAX_EXPANDED_BYTES - assembler->expanded_bytes)
    stop_expansion(assembler, "it expands too far: the limit is 64 MiB");
}

void asm_run(struct assembler *assembler, struct span text) {
  struct span outer = assembler->statement;
  if (assembler->depth) {
    asm_check_expansion(assembler, text.length + 1);
    assembler->expanded_bytes += text.length + 1;
  }
  if (assembler->depth++ == MAX_DEPTH) stop_expansion(assembler, "it expands too far: the limit is 64 levels");
  while (text.length && !assembler->is_leaving_macro) {
    assembler->statement = assembler->rest = asm_next_statement(assembler, &text);
    (assembler->is_rehearsal ? try_statement : run_statement)(assembler, &text);
  }
  assembler->depth--;
  assembler->statement = outer;
  assembler->rest = SPAN("");
}

void assemble_text(struct assembler *assembler, struct span text) {
  if (!assembler->depth) assembler->text = text;
  asm_run(assembler, without_comments(assembler, text));
  if (assembler->is_leaving_macro && !assembler->depth) {
    assembler->statement = SPAN(".exitm");
    asm_fail(assembler, "it is outside any macro");
  }
}
