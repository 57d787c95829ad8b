/* Tokens of the text format. A lexer may be copied, to look ahead. */
#pragma once

#include "base/buffer.h"
#include "ir/make/errors.h"
#include "ir/text/keywords.h"

/* A punctuation mark is its own character. */
enum token_kind {
  TOKEN_END = 0,
  TOKEN_WORD = 128,
  TOKEN_LABEL,        /* name: */
  TOKEN_INTEGER_TYPE, /* i32 */
  TOKEN_INTEGER,
  TOKEN_FLOAT, /* with a point, or hexadecimal */
  TOKEN_STRING,
  TOKEN_LOCAL,      /* %name */
  TOKEN_GLOBAL,     /* @name */
  TOKEN_COMDAT,     /* $name */
  TOKEN_METADATA,   /* !name */
  TOKEN_ATTRIBUTES, /* #name */
  TOKEN_SUMMARY,    /* ^name */
  TOKEN_INVALID,
};

struct token {
  uint8_t kind;                  /* enum token_kind */
  enum keyword_kind keyword : 8; /* of a word */
  bool is_number;                /* the name, label or integer is of at most 18 digits, and `number` is its value */
  uint64_t number;               /* also a keyword's value, and the width of an integer type */
  const char *start;
  struct span text; /* without sigil, colon or quotes; only a string's escapes are still in it */
};

struct lexer {
  struct token token;
  const char *next, *end;
  struct span input;
  const struct keywords *keywords;
  struct arena *arena;
};

/* The lexer looks for the end of the input only between tokens, so the last byte must end any token before it. Copies
 * an input that does not end so. */
struct span make_lexable(struct arena *arena, struct span input);

/* With at least this many bytes left, the commonest texts are matched without looking for the end. */
enum { LEXER_MARGIN = 24 };

static inline bool has_margin(const struct lexer *lexer) { return lexer->end - lexer->next >= LEXER_MARGIN; }

void read_token(struct lexer *lexer);

/* A quarter of all tokens are commas. */
static inline void advance(struct lexer *lexer) {
  if (lexer->next == lexer->end || *lexer->next != ',') {
    read_token(lexer);
    return;
  }
  lexer->token.kind = ',';
  lexer->token.keyword = KEYWORD_NONE;
  lexer->token.is_number = false;
  lexer->token.start = lexer->next++;
}

/* Whether exactly this text, of at most LEXER_MARGIN bytes, follows the token. With these two, the parser steps over
 * what LLVM always prints alike; any other spelling takes the way through tokens. */
static inline bool is_before(const struct lexer *lexer, const char *text) {
  return has_margin(lexer) && memcmp(lexer->next, text, strlen(text)) == 0;
}

/* If so, goes on to the token after that text. */
static inline bool accept_following(struct lexer *lexer, const char *text) {
  if (!is_before(lexer, text)) return false;
  lexer->next += strlen(text);
  read_token(lexer);
  return true;
}

/* If this text and a short number follow the token, and end where LLVM would end them, goes on to a token of that kind
 * and number. It starts at the text's last character, its sigil. */
static inline __attribute__((always_inline)) bool accept_numbered(struct lexer *lexer, const char *text,
                                                                  enum token_kind kind) {
  const uint64_t ones = 0x0101010101010101;
  const uint64_t ends = 1ULL << '\n' | 1ULL << ' ' | 1ULL << ')' | 1ULL << ',';
  if (!is_before(lexer, text)) return false;
  const char *first = lexer->next + strlen(text);
  uint64_t digits = load_integer((const uint8_t *)first, 8, false) ^ '0' * ones;
  unsigned length = trailing_zeros((((digits + 0x76 * ones) | digits) & 0x80 * ones) | 1ULL << 63) / 8;
  uint8_t after = (uint8_t)first[length];
  if (unlikely(!length || after >= 64 || !(ends >> after & 1))) return false;
  /* Each product joins neighbouring groups of digits. */
  digits = (digits << (64 - 8 * length)) * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ff;
  digits = digits * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffff;
  lexer->token =
      (struct token){kind, KEYWORD_NONE, true, digits * (10000ULL << 32 | 1) >> 32, first - 1, {first, length}};
  lexer->next = first + length;
  return true;
}

/* advance, where a value is likely to come. */
static inline void advance_to_value(struct lexer *lexer) {
  if (!accept_numbered(lexer, " %", TOKEN_LOCAL)) advance(lexer);
}

static inline void lexer_seek(struct lexer *lexer, uint64_t offset) {
  lexer->next = lexer->input.data + offset;
  advance(lexer);
}

static inline uint32_t token_offset(const struct lexer *lexer) {
  return (uint32_t)(lexer->token.start - lexer->input.data);
}

/* The first character of the token after this one, or 0. */
char next_character(const struct lexer *lexer);

/* From an opening bracket to the token after the one that closes it, quickly and without looking at what is between.
 * Returns the end of the group. */
const char *skip_group(struct lexer *lexer);

/* Skips a group, or any other one token. */
void skip_token(struct lexer *lexer);

/* Its value, or -1. */
int hex_digit(char letter);

void locate_failure(struct failure *failure, struct span input, const char *place);

_Noreturn void fail_at(const struct lexer *lexer, const char *place, enum failure_kind kind, const char *format, ...)
    PRINTF_LIKE(4, 5) __attribute__((cold));
#define syntax_error(lexer, ...) fail_at(lexer, (lexer)->token.start, FAILURE_INPUT, __VA_ARGS__)

_Noreturn void fail_expected(const struct lexer *lexer, const char *what) __attribute__((cold));

static inline bool accept_token(struct lexer *lexer, uint8_t kind) {
  if (lexer->token.kind != kind) return false;
  advance(lexer);
  return true;
}

static inline void expect(struct lexer *lexer, char mark) {
  if (unlikely(lexer->token.kind != (uint8_t)mark)) fail_expected(lexer, (const char[]){'\'', mark, '\'', 0});
  (mark == ',' || mark == '(' || mark == '[' ? read_token : advance)(lexer);
}

static inline void expect_before_value(struct lexer *lexer, char mark) {
  if (lexer->token.kind != (uint8_t)mark || !accept_numbered(lexer, " %", TOKEN_LOCAL)) expect(lexer, mark);
}

static inline bool at_word(const struct lexer *lexer, const char *word) {
  return lexer->token.kind == TOKEN_WORD && span_is(lexer->token.text, word);
}

static inline bool accept_word(struct lexer *lexer, const char *word) {
  if (!at_word(lexer, word)) return false;
  advance(lexer);
  return true;
}

void expect_word(struct lexer *lexer, const char *word);

/* The keyword's value if it is of this kind, else `otherwise`. */
static inline uint32_t accept_keyword(struct lexer *lexer, enum keyword_kind kind, uint32_t otherwise) {
  if (lexer->token.keyword != kind) return otherwise;
  uint32_t value = (uint32_t)lexer->token.number;
  advance(lexer);
  return value;
}

/* The low 64 bits of an integer, which may be negative. */
uint64_t take_integer(struct lexer *lexer);

/* An integer from 0 to `largest`. */
uint64_t take_count(struct lexer *lexer, uint64_t largest);

/* With its escapes replaced. */
struct span take_string(struct lexer *lexer);
