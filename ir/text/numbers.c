/* Integer and floating-point literals. */
#include "base/decimal.h"
#include "ir/text/parser.h"

_Noreturn static void reject(const struct lexer *lexer, const struct ir_type *type) {
  syntax_error(lexer, "this is not a valid constant of type %s", ir_type_name(type).text);
}

/* Sets the words to the digits' value, modulo their size. False if one is no digit. */
static bool read_digits(struct span digits, unsigned base, uint64_t *words, uint32_t count) {
  memset(words, 0, count * sizeof *words);
  for (size_t i = 0; i < digits.length; i++) {
    int digit = hex_digit(digits.data[i]);
    if (digit < 0 || (unsigned)digit >= base) return false;
    uint64_t carry = (uint64_t)digit;
    for (uint32_t j = 0; j < count; j++) {
      uint64_t low = (words[j] & UINT32_MAX) * base + carry, high = (words[j] >> 32) * base + (low >> 32);
      words[j] = high << 32 | (low & UINT32_MAX);
      carry = high >> 32;
    }
  }
  return digits.length;
}

/* s0x... is negative, as its highest set bit is its sign. */
static void extend_highest_bit(uint64_t *words, uint32_t count) {
  uint32_t used = count;
  while (used && !words[used - 1]) used--;
  if (!used) return;
  words[used - 1] |= ~low_mask(log2_floor(words[used - 1]));
  for (; used < count; used++) words[used] = UINT64_MAX;
}

static const struct ir_constant *parse_long_integer(struct parser *parser, const struct ir_type *type) {
  struct span text = parser->lexer.token.text;
  bool is_negative = span_take(&text, "-"), is_signed = span_take(&text, "s0x");
  bool is_hex = is_signed || span_take(&text, "u0x");
  uint32_t count = (type->bits + 63) / 64;
  uint64_t *words = arena_raw(parser->arena, uint64_t, count);
  if (text.length > IR_MAX_INTEGER_BITS / 2 || !read_digits(text, is_hex ? 16 : 10, words, count))
    reject(&parser->lexer, type);
  if (is_signed) extend_highest_bit(words, count);
  bool carry = true;
  for (uint32_t i = 0; is_negative && i < count; i++) {
    words[i] = ~words[i] + carry;
    carry = carry && !words[i];
  }
  return ir_make_number(parser->arena, type, words, count, 0);
}

static bool read_decimal(struct arena *arena, struct span text, uint64_t *bits) {
  char *digits = memcpy(arena_zeroed(arena, text.length + 1), text.data, text.length), *end;
  double value = decimal_to_double(digits, &end);
  memcpy(bits, &value, sizeof *bits);
  return end == digits + text.length && digits[strspn(digits, "+-0123456789")] == '.';
}

/* Text spells narrower floats as the double of the same value. False if there is no such narrower float. */
static bool narrow(uint64_t *bits, unsigned width, unsigned fraction_bits) {
  unsigned exponent_bits = width - 1 - fraction_bits, dropped = 52 - fraction_bits;
  int64_t largest = (int64_t)low_mask(exponent_bits), exponent = (int64_t)(*bits >> 52 & 0x7ff);
  uint64_t fraction = *bits & low_mask(52);
  if (exponent == 0x7ff) {
    exponent = largest;
  } else if (exponent) {
    exponent += largest / 2 - 1023;
    if (exponent >= largest) return false;
    if (exponent <= 0) {
      fraction |= 1ULL << 52;
      dropped = (unsigned)min_u64(dropped + (uint64_t)(1 - exponent), 63);
      exponent = 0;
    }
  } else if (fraction) {
    return false;
  }
  *bits = *bits >> 63 << (width - 1) | (uint64_t)exponent << fraction_bits | fraction >> dropped;
  return !(fraction & low_mask(dropped));
}

static bool read_float(struct arena *arena, struct span text, const struct ir_type *type, uint64_t words[2]) {
  if (span_take(&text, "0xL"))
    return type->kind == IR_TYPE_FP128 && text.length == 32 &&
           read_digits((struct span){text.data, 16}, 16, words, 1) &&
           read_digits((struct span){text.data + 16, 16}, 16, words + 1, 1);
  if (span_take(&text, type->kind == IR_TYPE_HALF ? "0xH" : "0xR"))
    return type->bits == 16 && text.length <= 4 && read_digits(text, 16, words, 1);
  if (span_take(&text, "0x") ? text.length > 16 || !read_digits(text, 16, words, 1) : !read_decimal(arena, text, words))
    return false;
  switch (type->kind) {
  case IR_TYPE_HALF: return narrow(words, 16, 10);
  case IR_TYPE_BFLOAT: return narrow(words, 16, 7);
  case IR_TYPE_FLOAT: return narrow(words, 32, 23);
  default: return type->kind == IR_TYPE_DOUBLE;
  }
}

const struct ir_constant *parse_number(struct parser *parser, const struct ir_type *type) {
  struct lexer *lexer = &parser->lexer;
  const struct ir_constant *constant;
  uint64_t words[2] = {0};
  if (type->kind == IR_TYPE_INTEGER)
    constant = lexer->token.is_number ? ir_make_integer(parser->arena, type, (int64_t)lexer->token.number)
                                      : parse_long_integer(parser, type);
  else if (lexer->token.kind == TOKEN_FLOAT && read_float(parser->arena, lexer->token.text, type, words))
    constant = ir_make_number(parser->arena, type, words, 2, 0);
  else
    reject(lexer, type);
  advance(lexer);
  return constant;
}
