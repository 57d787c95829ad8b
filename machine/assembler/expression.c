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

static int64_t as_number(const struct assembler *assembler, struct asm_value value) {
  if (value.symbol || value.minus) asm_fail(assembler, "expected a constant that is known by this point");
  return value.number;
}

static struct asm_value negate(struct asm_value value) {
  return (struct asm_value){(int64_t) - (uint64_t)value.number, value.minus, value.symbol};
}

static struct asm_value add(const struct assembler *assembler, struct asm_value a, struct asm_value b) {
  if ((a.symbol && b.symbol) || (a.minus && b.minus)) asm_fail(assembler, "the expression has too many symbols");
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

static struct asm_value parse_number(struct assembler *assembler) {
  struct span digits = asm_take_name(assembler);
  unsigned base = 10;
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
  struct span *rest = &assembler->rest;
  if (!rest->length) asm_fail(assembler, "expected a character");
  struct asm_value value = {.number = (uint8_t)rest->data[0]};
  if (value.number == '\\') asm_fail(assembler, "escapes in character constants are not supported");
  *rest = (struct span){rest->data + 1, rest->length - 1};
  span_take(rest, "'");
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
  uint32_t index = asm_take_symbol(assembler);
  const struct asm_symbol *symbol = &assembler->symbols.items[index];
  return symbol->is_assigned ? symbol->value : (struct asm_value){.symbol = index};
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
      left.number = compute(assembler, found->code, as_number(assembler, left), as_number(assembler, right));
  }
  return left;
}

struct asm_value asm_expression(struct assembler *assembler) {
  return parse_binary(assembler, 1, 0);
}
int64_t asm_number(struct assembler *assembler) { return as_number(assembler, asm_expression(assembler)); }
