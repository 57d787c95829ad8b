#include "machine/assembler/assembler.h"

#include <ctype.h>

enum { MAX_NESTING = 100 };

/* Longer spellings come first. The levels are those of GNU as, which are not C's. */
static const struct binary_operator {
  const char *text;
  char code, level;
} operators[] = {{"<<", 'l', 6}, {">>", 'r', 6}, {"&&", 'A', 2}, {"||", 'O', 1}, {"==", '=', 3},
                 {"!=", '!', 3}, {"<>", '!', 3}, {"<=", '[', 3}, {">=", ']', 3}, {"*", '*', 6},
                 {"/", '/', 6},  {"%", '%', 6},  {"|", '|', 5},  {"&", '&', 5},  {"^", '^', 5},
                 {"+", '+', 4},  {"-", '-', 4},  {"<", '<', 3},  {">", '>', 3}};

static int64_t as_number(struct assembler *assembler, struct asm_value value) {
  value = asm_foresee(assembler, value);
  if (value.symbol || value.minus) asm_fail(assembler, "expected a constant, or a distance within one section");
  return value.number;
}

static struct asm_value negate(struct asm_value value) {
  return (struct asm_value){(int64_t) - (uint64_t)value.number, value.minus, value.symbol};
}

static bool clash(struct asm_value a, struct asm_value b) { return (a.symbol && b.symbol) || (a.minus && b.minus); }

static struct asm_value add(struct assembler *assembler, struct asm_value a, struct asm_value b) {
  if (clash(a, b)) a = asm_foresee(assembler, a);
  if (clash(a, b)) b = asm_foresee(assembler, b);
  if (clash(a, b)) asm_fail(assembler, "the expression has too many symbols");
  struct asm_value sum = {(int64_t)((uint64_t)a.number + (uint64_t)b.number), a.symbol | b.symbol, a.minus | b.minus};
  const struct asm_symbol *plus = &assembler->symbols.items[sum.symbol], *minus = &assembler->symbols.items[sum.minus];
  if (plus != minus && (!plus->piece || plus->piece != minus->piece)) return sum;
  return (struct asm_value){.number =
                                (int64_t)((uint64_t)sum.number + (uint64_t)(plus->value.number - minus->value.number))};
}

static int64_t compute(const struct assembler *assembler, char code, int64_t a, int64_t b) {
  if ((code == '/' || code == '%') && !b) asm_fail(assembler, "division by zero");
  switch (code) {
  case '*': return (int64_t)((uint64_t)a * (uint64_t)b);
  case '/': return b == -1 ? (int64_t) - (uint64_t)a : a / b;
  case '%': return b == -1 ? 0 : a % b;
  case 'l': return (uint64_t)b < 64 ? (int64_t)((uint64_t)a << b) : 0;
  case 'r': return (uint64_t)b < 64 ? (int64_t)((uint64_t)a >> b) : 0;
  case '|': return a | b;
  case '&': return a & b;
  case '^': return a ^ b;
  case 'A': return a && b;
  case 'O': return a || b;
  case '=': return -(a == b);
  case '!': return -(a != b);
  case '<': return -(a < b);
  case '>': return -(a > b);
  case '[': return -(a <= b);
  default: return -(a >= b);
  }
}

static struct asm_value combine_numbers(struct assembler *assembler, char code, struct asm_value a,
                                        struct asm_value b) {
  int64_t left = as_number(assembler, a), right = as_number(assembler, b);
  return (struct asm_value){.number = compute(assembler, code, left, right)};
}

static struct asm_value parse_number(struct assembler *assembler) {
  struct span digits = asm_take_name(assembler);
  unsigned base = 10;
  while (strchr("uUlL", digits.data[digits.length - 1])) digits.length--; /* C's suffixes */
  char last = digits.data[digits.length - 1];
  if (span_take(&digits, "0x") || span_take(&digits, "0X"))
    base = 16;
  else if (last == 'f' || last == 'b')
    digits.length--;
  else if (span_take(&digits, "0b") || span_take(&digits, "0B"))
    base = 2;
  else if (digits.data[0] == '0')
    base = 8;

  uint64_t number = 0;
  for (size_t i = 0; i < digits.length; i++) {
    unsigned digit = (digits.data[i] & 15U) + (digits.data[i] > '9' ? 9 : 0);
    if (!isxdigit((uint8_t)digits.data[i]) || digit >= base) asm_fail(assembler, "malformed number");
    if (__builtin_mul_overflow(number, base, &number) || __builtin_add_overflow(number, digit, &number))
      asm_fail(assembler, "the number has more than 64 bits");
  }
  if (base == 16 || (last != 'f' && last != 'b')) return (struct asm_value){.number = (int64_t)number};
  return (struct asm_value){.symbol = asm_numbered_label(assembler, number, last == 'f')};
}

static struct asm_value parse_character(struct assembler *assembler) {
  if (!assembler->rest.length) asm_fail(assembler, "expected a character");
  struct asm_value value = {.number = asm_take_character(&assembler->rest)};
  span_take(&assembler->rest, "'");
  return value;
}

static struct asm_value parse_binary(struct assembler *assembler, int level, unsigned nesting);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static struct asm_value parse_unary(struct assembler *assembler, unsigned nesting) {
  if (nesting++ == MAX_NESTING) asm_fail(assembler, "the expression nests too deeply: the limit is 100 levels");
  if (asm_take(assembler, "+")) return parse_unary(assembler, nesting);
  if (asm_take(assembler, "-")) return negate(parse_unary(assembler, nesting));
  if (asm_take(assembler, "~"))
    return (struct asm_value){.number = ~as_number(assembler, parse_unary(assembler, nesting))};
  if (asm_take(assembler, "!"))
    return (struct asm_value){.number = !as_number(assembler, parse_unary(assembler, nesting))};
  if (asm_take(assembler, "'")) return parse_character(assembler);
  if (asm_take(assembler, "(")) {
    struct asm_value value = parse_binary(assembler, 1, nesting);
    asm_expect(assembler, ")");
    return value;
  }
  if (isdigit((uint8_t)asm_peek(assembler))) return parse_number(assembler);
  return asm_value_of(assembler, asm_take_symbol(assembler));
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static struct asm_value parse_binary(struct assembler *assembler, int level, unsigned nesting) {
  struct asm_value left = parse_unary(assembler, nesting);
  while (asm_peek(assembler)) {
    const struct binary_operator *found = operators, *end = operators + COUNT_OF(operators);
    while (found < end && !span_starts_with(assembler->rest, span_of(found->text))) found++;
    if (found == end || found->level < level) break;
    asm_take(assembler, found->text);
    struct asm_value right = parse_binary(assembler, found->level + 1, nesting);
    if (found->code == '+' || found->code == '-')
      left = add(assembler, left, found->code == '-' ? negate(right) : right);
    else
      left = combine_numbers(assembler, found->code, left, right);
  }
  return left;
}

struct asm_value asm_expression(struct assembler *assembler) {
  return parse_binary(assembler, 1, 0);
}
int64_t asm_number(struct assembler *assembler) { return as_number(assembler, asm_expression(assembler)); }
