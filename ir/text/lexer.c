#include "ir/text/lexer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/search.h"
#include "ir/text/lines.h"

#define OUT_OF_LINE __attribute__((noinline))

enum { NAME = 1, SPACE = 2 };

static const uint8_t classes[256] = {
    ['0' ... '9'] = NAME, ['a' ... 'z'] = NAME, ['A' ... 'Z'] = NAME, ['_'] = NAME,   ['.'] = NAME,
    ['$'] = NAME,         ['-'] = NAME,         [' '] = SPACE,        ['\t'] = SPACE, ['\n'] = SPACE,
    ['\r'] = SPACE,       ['\f'] = SPACE,       ['\v'] = SPACE};

/* What a token's first character says. */
enum start {
  START_OTHER,
  START_MARK,
  START_WORD,
  START_I,
  START_DIGIT,
  START_SIGN,
  START_LOCAL,
  START_METADATA,
  START_SIGIL,
  START_DOLLAR,
  START_QUOTE
};

static const uint8_t starts[256] = {
    ['a' ... 'h'] = START_WORD, ['i'] = START_I,     ['j' ... 'z'] = START_WORD,  ['A' ... 'Z'] = START_WORD,
    ['_'] = START_WORD,         ['.'] = START_WORD,  ['0' ... '9'] = START_DIGIT, ['-'] = START_SIGN,
    ['+'] = START_SIGN,         ['%'] = START_LOCAL, ['!'] = START_METADATA,      ['@'] = START_SIGIL,
    ['#'] = START_SIGIL,        ['^'] = START_SIGIL, ['$'] = START_DOLLAR,        ['"'] = START_QUOTE,
    [','] = START_MARK,         ['='] = START_MARK,  ['*'] = START_MARK,          ['|'] = START_MARK,
    ['('] = START_MARK,         [')'] = START_MARK,  ['['] = START_MARK,          [']'] = START_MARK,
    ['{'] = START_MARK,         ['}'] = START_MARK,  ['<'] = START_MARK,          ['>'] = START_MARK,
    [':'] = START_MARK};

static inline bool is_at(const char *at, unsigned class) { return classes[(uint8_t)*at] & class; }

struct span make_lexable(struct arena *arena, struct span input) {
  char last = input.data[input.length - 1];
  if (last == '\n' || last == '}' || last == ')') return input;
  char *copy = arena_allocate(arena, input.length + 1);
  memcpy(copy, input.data, input.length);
  copy[input.length] = '\n';
  return (struct span){copy, input.length + 1};
}

void locate_failure(struct failure *failure, struct span input, const char *place) {
  span_take(&input, "\xef\xbb\xbf");
  const char *line = input.data;
  for (failure->line = 1;; failure->line++, line = input.data) {
    struct span text = take_line(&input);
    if (input.data > place || input.data == text.data + text.length) break;
  }
  failure->column = (uint32_t)(place - line) + 1;
}

void fail_at(const struct lexer *lexer, const char *place, enum failure_kind kind, const char *format, ...) {
  struct failure *failure = lexer->arena->failure;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure->message, sizeof failure->message, format, arguments);
  va_end(arguments);
  failure->kind = kind;
  failure->details[0] = 0;
  locate_failure(failure, lexer->input, place);
  longjmp(failure->jump, 1);
}

void fail_expected(const struct lexer *lexer, const char *what) {
  if (lexer->token.kind == TOKEN_END)
    syntax_error(lexer, "expected %s, but found the end of the file; is it truncated?", what);
  syntax_error(lexer, "expected %s", what);
}

/* The end of the comment that starts here, or `at` if none does. */
static const char *skip_comment(const char *at, const char *end) {
  const char *found = NULL;
  if (*at == ';') return find_line_end(at, end);
  if (*at == '/' && end - at >= 2 && at[1] == '*')
    return (found = span_find((struct span){at + 2, (size_t)(end - at - 2)}, "*/")) ? found + 2 : end;
  return at;
}

static inline const char *skip_space(const char *at, const char *end) {
  for (;;) {
    while (at < end && is_at(at, SPACE)) at++;
    if (likely(at == end || (*at != ';' && *at != '/'))) return at;
    const char *after = skip_comment(at, end);
    if (after == at) return at;
    at = after;
  }
}

char next_character(const struct lexer *lexer) {
  const char *at = skip_space(lexer->next, lexer->end);
  return at < lexer->end ? *at : '\0';
}

int hex_digit(char letter) {
  if (letter >= '0' && letter <= '9') return letter - '0';
  return (letter | 32) >= 'a' && (letter | 32) <= 'f' ? (letter | 32) - 'a' + 10 : -1;
}

static struct span unescape(struct arena *arena, struct span raw) {
  if (!raw.length || !memchr(raw.data, '\\', raw.length)) return raw;
  char *text = arena_allocate(arena, raw.length);
  size_t length = 0;
  for (size_t i = 0; i < raw.length; i++) {
    char letter = raw.data[i];
    if (letter == '\\' && i + 1 < raw.length && raw.data[i + 1] == '\\') {
      i++;
    } else if (letter == '\\' && i + 2 < raw.length && hex_digit(raw.data[i + 1]) >= 0 &&
               hex_digit(raw.data[i + 2]) >= 0) {
      letter = (char)(hex_digit(raw.data[i + 1]) * 16 + hex_digit(raw.data[i + 2]));
      i += 2;
    }
    text[length++] = letter;
  }
  return (struct span){text, length};
}

static const char *closing_quote(const struct lexer *lexer, const char *quote) {
  const char *found = memchr(quote + 1, '"', (size_t)(lexer->end - quote - 1));
  if (!found) fail_at(lexer, quote, FAILURE_INPUT, "this string runs to the end of the file; is it truncated?");
  return found;
}

static void read_quoted(struct lexer *lexer, const char *quote) {
  const char *end = closing_quote(lexer, quote);
  lexer->token.text = (struct span){quote + 1, (size_t)(end - quote - 1)};
  lexer->next = end + 1;
}

static inline const char *read_digits(struct token *token, const char *at) {
  const char *first = at;
  uint64_t number = 0;
  for (unsigned digit; (digit = (uint8_t)*at - (unsigned)'0') < 10; at++) number = number * 10 + digit;
  token->number = number;
  token->is_number = (size_t)(at - first) - 1 < 18;
  return at;
}

static OUT_OF_LINE void read_empty_name(struct lexer *lexer) {
  struct token *token = &lexer->token;
  if (token->kind == TOKEN_METADATA) {
    token->kind = '!';
  } else if (*lexer->next == '"') {
    read_quoted(lexer, lexer->next);
    token->text = unescape(lexer->arena, token->text);
  } else {
    token->kind = TOKEN_INVALID;
  }
}

static inline void read_name(struct lexer *lexer, enum token_kind kind, const char *first) {
  struct token *token = &lexer->token;
  const char *at = read_digits(token, first);
  token->kind = kind;
  if (is_at(at, NAME)) {
    token->is_number = false;
    do at++;
    while (is_at(at, NAME) || (kind == TOKEN_METADATA && *at == '\\'));
  }
  token->text = (struct span){first, (size_t)(at - first)};
  lexer->next = at;
  if (unlikely(at == first)) read_empty_name(lexer);
}

static inline bool ends_label(struct lexer *lexer, const char *at) {
  lexer->next = at;
  if (likely(*at != ':')) return false;
  lexer->token.kind = TOKEN_LABEL;
  lexer->next++;
  return true;
}

/* The parser makes sense of anything but a short integer. */
static inline void read_number(struct lexer *lexer, const char *first, bool has_sign) {
  struct token *token = &lexer->token;
  const char *at = read_digits(token, first + has_sign);
  token->kind = TOKEN_INTEGER;
  if (has_sign && *first == '-') token->number = -token->number;
  if (unlikely(is_at(at, NAME))) {
    token->kind = TOKEN_FLOAT;
    token->is_number = false;
    while (is_at(at, NAME) || (*at == '+' && (at[-1] | 32) == 'e')) at++;
  }
  token->text = (struct span){first, (size_t)(at - first)};
  if (ends_label(lexer, at) && has_sign) token->is_number = false;
}

static OUT_OF_LINE void read_any_word(struct lexer *lexer, const char *first) {
  struct token *token = &lexer->token;
  const char *at = first + 1;
  while (is_at(at, NAME)) at++;
  token->text = (struct span){first, (size_t)(at - first)};
  if (ends_label(lexer, at)) return;
  const struct keyword *keyword = find_keyword(lexer->keywords, token->text, lexer->end);
  token->kind = TOKEN_WORD;
  token->keyword = keyword->kind;
  token->number = keyword->value;
}

/* Most words are short keywords before a space or a mark, all of which come before '-' in ASCII. Finding the word in
 * the table also shows that it has only the letters of a name. */
static inline void read_word(struct lexer *lexer, const char *first) {
  const uint64_t ones = 0x0101010101010101;
  uint64_t bytes = load_integer((const uint8_t *)first, 8, false), ends = (bytes - '-' * ones) & ~bytes & 0x80 * ones;
  if (likely(ends)) {
    unsigned length = trailing_zeros(ends) / 8;
    const struct keyword *keyword = find_short_keyword(lexer->keywords, bytes & (ends ^ (ends - 1)) >> 8);
    if (likely(keyword && first[length] != '$')) {
      lexer->token.kind = TOKEN_WORD;
      lexer->token.keyword = keyword->kind;
      lexer->token.number = keyword->value;
      lexer->token.text = (struct span){first, length};
      lexer->next = first + length;
      return;
    }
  }
  read_any_word(lexer, first);
}

static inline void read_integer_type(struct lexer *lexer, const char *first) {
  struct token *token = &lexer->token;
  const char *at = read_digits(token, first + 1);
  if (!token->is_number) token->number = UINT64_MAX;
  token->is_number = false;
  token->kind = TOKEN_INTEGER_TYPE;
  lexer->next = at;
  if (unlikely(is_at(at, NAME) || *at == ':')) read_any_word(lexer, first);
}

static OUT_OF_LINE void read_string(struct lexer *lexer, const char *quote) {
  lexer->token.kind = TOKEN_STRING;
  read_quoted(lexer, quote);
  if (ends_label(lexer, lexer->next)) lexer->token.text = unescape(lexer->arena, lexer->token.text);
}

static OUT_OF_LINE void read_dollar(struct lexer *lexer, const char *at) {
  read_name(lexer, TOKEN_COMDAT, at + 1);
  if (at[1] != '"' && *lexer->next == ':') {
    lexer->token.is_number = false;
    read_any_word(lexer, at);
  }
}

static OUT_OF_LINE void read_signed_number(struct lexer *lexer, const char *at) { read_number(lexer, at, true); }

static OUT_OF_LINE void read_other_name(struct lexer *lexer, const char *at) {
  read_name(lexer, *at == '@' ? TOKEN_GLOBAL : *at == '#' ? TOKEN_ATTRIBUTES : TOKEN_SUMMARY, at + 1);
}

static inline bool is_digit(char letter) { return (uint8_t)letter - (unsigned)'0' < 10; }

static OUT_OF_LINE void read_after_space(struct lexer *lexer, const char *at);

/* It only ever ends in a call, so it has no registers to save. */
static inline __attribute__((always_inline)) void read_at(struct lexer *lexer, const char *at, bool has_room) {
  struct token *token = &lexer->token;
  token->start = at;
  token->keyword = KEYWORD_NONE;
  token->is_number = false;
  switch ((enum start)starts[(uint8_t)*at]) {
  case START_LOCAL: read_name(lexer, TOKEN_LOCAL, at + 1); return;
  case START_I:
    if (is_digit(at[1])) {
      read_integer_type(lexer, at);
      return;
    }
    __attribute__((fallthrough));
  case START_WORD: (has_room ? read_word : read_any_word)(lexer, at); return;
  case START_DIGIT: read_number(lexer, at, false); return;
  case START_SIGN: read_signed_number(lexer, at); return;
  case START_METADATA: read_name(lexer, TOKEN_METADATA, at + 1); return;
  case START_SIGIL: read_other_name(lexer, at); return;
  case START_DOLLAR: read_dollar(lexer, at); return;
  case START_QUOTE: read_string(lexer, at); return;
  case START_MARK:
    token->kind = (uint8_t)*at;
    lexer->next = at + 1;
    return;
  case START_OTHER:
    if (has_room) {
      read_after_space(lexer, at);
      return;
    }
    token->kind = TOKEN_INVALID;
    lexer->next = at + 1;
    return;
  }
  __builtin_unreachable();
}

/* A block's label is followed by a long run of spaces, and a comment. */
static OUT_OF_LINE void read_after_space(struct lexer *lexer, const char *at) {
  for (uint64_t others = 0; !others && lexer->end - at >= 8;) {
    others = load_integer((const uint8_t *)at, 8, false) ^ ' ' * 0x0101010101010101;
    at += others ? trailing_zeros(others) / 8 : 8;
  }
  at = skip_space(at, lexer->end);
  if (likely(at != lexer->end)) {
    read_at(lexer, at, false);
    return;
  }
  lexer->token = (struct token){.kind = TOKEN_END, .start = at, .text = lexer->token.text};
  lexer->next = at;
}

void read_token(struct lexer *lexer) {
  const char *at = lexer->next;
  if (unlikely(!has_margin(lexer))) {
    read_after_space(lexer, at);
    return;
  }
  if (*at == ' ') {
    at++;
  } else if (memcmp(at, "\n  ", 3) == 0) {
    if (accept_numbered(lexer, "\n  %", TOKEN_LOCAL)) return;
    at += 3;
  }
  read_at(lexer, at, true);
}

static inline unsigned first_set_byte(uint64_t word) {
  return trailing_zeros(load_integer((const uint8_t *)&word, 8, false)) / 8;
}

/* The next bracket of these two, quote or start of a comment; or `end`. */
static inline const char *find_special(const char *at, const char *end, char open, char close) {
  typedef char bytes __attribute__((vector_size(16)));
  typedef uint64_t words __attribute__((vector_size(16)));
  for (; end - at >= 32; at += 32) {
    bytes first, second;
    memcpy(&first, at, sizeof first);
    memcpy(&second, at + sizeof first, sizeof second);
    words low = (words)((first == open) | (first == close) | (first == '"') | (first == ';') | (first == '/'));
    words high = (words)((second == open) | (second == close) | (second == '"') | (second == ';') | (second == '/'));
    words any = low | high;
    if (likely(!(any[0] | any[1]))) continue;
    if (low[0] | low[1]) return at + (low[0] ? first_set_byte(low[0]) : 8 + first_set_byte(low[1]));
    return at + sizeof first + (high[0] ? first_set_byte(high[0]) : 8 + first_set_byte(high[1]));
  }
  while (at < end && *at != open && *at != close && *at != '"' && *at != ';' && *at != '/') at++;
  return at;
}

const char *skip_group(struct lexer *lexer) {
  char open = (char)lexer->token.kind, close = (char)(open == '(' ? ')' : open + 2);
  const char *at = lexer->next;
  for (size_t depth = 1; depth;) {
    at = find_special(at, lexer->end, open, close);
    if (at == lexer->end)
      syntax_error(lexer, "this '%c' is not closed before the end of the file; is it truncated?", open);
    if (*at == open || *at == close) {
      depth += *at++ == open ? 1 : -1;
    } else if (*at == '"') {
      at = closing_quote(lexer, at) + 1;
    } else {
      const char *after = skip_comment(at, lexer->end);
      at = after == at ? at + 1 : after;
    }
  }
  lexer->next = at;
  advance(lexer);
  return at;
}

void skip_token(struct lexer *lexer) {
  if (lexer->token.kind == '(' || lexer->token.kind == '[' || lexer->token.kind == '{')
    skip_group(lexer);
  else if (lexer->token.kind == TOKEN_END)
    fail_expected(lexer, "more");
  else
    advance(lexer);
}

void expect_word(struct lexer *lexer, const char *word) {
  if (accept_word(lexer, word)) return;
  char quoted[32];
  snprintf(quoted, sizeof quoted, "'%s'", word);
  fail_expected(lexer, quoted);
}

uint64_t take_integer(struct lexer *lexer) {
  if (lexer->token.kind != TOKEN_INTEGER) fail_expected(lexer, "an integer");
  uint64_t number = lexer->token.number;
  advance(lexer);
  return number;
}

uint64_t take_count(struct lexer *lexer, uint64_t largest) {
  const struct token *token = &lexer->token;
  static const char most[] = "18446744073709551615";
  size_t digits = token->text.length;
  bool overflows = digits >= sizeof most || (digits == sizeof most - 1 && memcmp(token->text.data, most, digits) > 0);
  if (token->kind == TOKEN_INTEGER && (overflows || token->text.data[0] == '-' || token->number > largest))
    syntax_error(lexer, "expected a number from 0 to %" PRIu64, largest);
  return take_integer(lexer);
}

struct span take_string(struct lexer *lexer) {
  if (lexer->token.kind != TOKEN_STRING) fail_expected(lexer, "a string");
  struct span text = unescape(lexer->arena, lexer->token.text);
  advance(lexer);
  return text;
}
