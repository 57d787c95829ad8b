#include "dag/evaluate_big.h"

static struct big trimmed(struct arena *arena, const uint32_t *words, uint32_t count) {
  while (count > 1 && words[count - 1] == (words[count - 2] >> 31 ? UINT32_MAX : 0)) count--;
  return (struct big){words, count, arena};
}

struct big big_of(struct arena *arena, int64_t value) {
  uint32_t words[] = {(uint32_t)value, (uint32_t)((uint64_t)value >> 32)};
  return trimmed(arena, arena_copy(arena, words, sizeof words), 2);
}

struct big big_from_words(struct arena *arena, const uint32_t *words, uint32_t count) {
  uint32_t *copy = arena_new(arena, uint32_t, count + 1);
  memcpy(copy, words, count * sizeof *words);
  return trimmed(arena, copy, count + 1);
}

struct big big_of_unsigned(struct arena *arena, uint64_t value) {
  return big_from_words(arena, (uint32_t[]){(uint32_t)value, (uint32_t)(value >> 32)}, 2);
}

uint32_t big_length(struct big a) { return 32 * (a.count - 1) + 64 - leading_zeros(a.words[a.count - 1]); }

int big_compare(struct big a, struct big b) {
  if (big_is_negative(a) != big_is_negative(b)) return big_is_negative(a) ? -1 : 1;
  for (uint32_t i = max_u32(a.count, b.count); i--;)
    if (big_word(a, i) != big_word(b, i)) return big_word(a, i) < big_word(b, i) ? -1 : 1;
  return 0;
}

enum word_operation { WORD_ADD, WORD_SUBTRACT, WORD_AND, WORD_OR, WORD_XOR };

static struct big by_words(struct big a, struct big b, enum word_operation operation) {
  uint32_t count = max_u32(a.count, b.count) + 1, *words = arena_raw(a.arena, uint32_t, count);
  uint64_t total = (uint64_t)(operation == WORD_SUBTRACT) << 32;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t x = big_word(a, i), y = big_word(b, i);
    if (operation == WORD_ADD || operation == WORD_SUBTRACT)
      total = (total >> 32) + x + (operation == WORD_ADD ? y : ~y);
    else
      total = operation == WORD_AND ? x & y : operation == WORD_OR ? x | y : x ^ y;
    words[i] = (uint32_t)total;
  }
  return trimmed(a.arena, words, count);
}

struct big big_add(struct big a, struct big b) {
  return by_words(a, b, WORD_ADD);
}
struct big big_subtract(struct big a, struct big b) {
  return by_words(a, b, WORD_SUBTRACT);
}
struct big big_and(struct big a, struct big b) {
  return by_words(a, b, WORD_AND);
}
struct big big_or(struct big a, struct big b) {
  return by_words(a, b, WORD_OR);
}
struct big big_xor(struct big a, struct big b) {
  return by_words(a, b, WORD_XOR);
}
struct big big_negate(struct big a) {
  return big_subtract(big_of(a.arena, 0), a);
}

struct big big_multiply(struct big a, struct big b) {
  uint32_t count = a.count + b.count, *words = arena_new(a.arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) {
    uint64_t total = 0;
    for (uint32_t j = 0; i + j < count; j++) {
      total = (total >> 32) + words[i + j] + (uint64_t)big_word(a, i) * big_word(b, j);
      words[i + j] = (uint32_t)total;
    }
  }
  return trimmed(a.arena, words, count);
}

/* One step of long division in base two: brings `bit` down into `rest`, and takes the divisor out if it goes. */
static bool divide_step(uint32_t *rest, uint32_t count, struct big divisor, bool bit) {
  for (uint32_t i = count; i--;) rest[i] = rest[i] << 1 | (i ? rest[i - 1] >> 31 : bit);
  if (big_compare((struct big){rest, count, NULL}, divisor) < 0) return false;
  uint64_t total = 1ULL << 32;
  for (uint32_t i = 0; i < count; i++) {
    total = (total >> 32) + rest[i] + (uint32_t)~big_word(divisor, i);
    rest[i] = (uint32_t)total;
  }
  return true;
}

struct big big_divide(struct big a, struct big b, struct big *remainder) {
  struct big dividend = big_abs(a), divisor = big_abs(b);
  uint32_t *words = arena_new(a.arena, uint32_t, dividend.count),
           *rest = arena_new(a.arena, uint32_t, divisor.count + 1);
  for (uint32_t bit = big_length(dividend); bit--;)
    words[bit / 32] |= (uint32_t)divide_step(rest, divisor.count + 1, divisor, big_bit(dividend, bit)) << bit % 32;
  *remainder = trimmed(a.arena, rest, divisor.count + 1);
  if (big_is_negative(a)) *remainder = big_negate(*remainder);
  struct big quotient = trimmed(a.arena, words, dividend.count);
  return big_is_negative(a) != big_is_negative(b) ? big_negate(quotient) : quotient;
}

struct big big_shift(struct big a, int64_t amount) {
  int64_t whole = amount >> 5, length = a.count + whole + 1;
  uint32_t count = length > 1 ? (uint32_t)length : 1, *words = arena_raw(a.arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) {
    int64_t from = i - whole;
    uint64_t high = from < 0 ? 0 : big_word(a, (uint32_t)from), low = from < 1 ? 0 : big_word(a, (uint32_t)from - 1);
    words[i] = (uint32_t)((high << 32 | low) << (amount & 31) >> 32);
  }
  return trimmed(a.arena, words, count);
}

struct big big_wrap(struct big a, uint32_t bits, bool is_signed) {
  uint32_t top = bits / 32, *words = arena_raw(a.arena, uint32_t, top + 1), kept = (uint32_t)low_mask(bits % 32);
  for (uint32_t i = 0; i <= top; i++) words[i] = big_word(a, i);
  words[top] = is_signed && big_bit(a, bits - 1) ? words[top] | ~kept : words[top] & kept;
  return trimmed(a.arena, words, top + 1);
}

struct big big_clamp(struct big a, uint32_t bits, bool is_signed) {
  if (big_fits(a, bits, is_signed)) return a;
  struct big limit = big_power(a.arena, bits - is_signed);
  if (!big_is_negative(a)) return big_plus(limit, -1);
  return is_signed ? big_negate(limit) : big_of(a.arena, 0);
}
