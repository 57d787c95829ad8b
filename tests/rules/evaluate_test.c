/* The evaluator against the host's own arithmetic. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "dag/evaluate.h"
#include "dag/target.h"

/* Last: it needs the headers above, and defines `fail`. */
#include <cmocka.h>

typedef unsigned __int128 uint128;
enum { ROUNDS = 3000 };

static struct failure failure;
static struct arena arena;
static const struct op_info ops[] = {
#define OP(NAME, name, inputs, properties) OP_INFO(name, inputs, properties),
#include "dag/ops.def"
#undef OP
};
static const struct dag_target target = {.ops = ops};
static const struct dag dag = {.ops = ops, .target = &target};

static uint64_t random_bits(void) {
  static uint64_t state;
  uint64_t bits = mix_bits(mix_bits(state += 0x9e3779b97f4a7c15ULL));
  return bits ^ bits >> 32;
}

static uint128 apply(unsigned op, dag_type to, dag_type from, uint128 a, uint128 b, uint128 c) {
  arena_reset(&arena, SIZE_MAX);
  struct evaluator evaluator = {.dag = &dag, .arena = &arena};
  uint128 numbers[] = {a, b, c};
  struct value inputs[3], result;
  for (int i = 0; i < 3; i++) {
    inputs[i] = new_value(&evaluator, from);
    inputs[i].lanes->bits = big_or(big_of_unsigned(&arena, (uint64_t)numbers[i]),
                                   big_shift(big_of_unsigned(&arena, (uint64_t)(numbers[i] >> 64)), 64));
  }
  assert_true(evaluate(&evaluator, &(struct node){.op = (uint8_t)op, .type = to}, inputs, &result));
  return big_low(result.lanes->bits) | (uint128)big_low(big_shift(result.lanes->bits, -64)) << 64;
}

static uint128 random_integer(void) {
  uint128 bits = (uint128)random_bits() << 64;
  bits |= random_bits();
  return (uint128)((__int128)bits >> random_bits() % 128);
}

static void wide_integers(void **state) {
  (void)state;
#define CHECK(op, b, expected) assert_true(apply(op, TYPE_I128, TYPE_I128, x, b, 0) == (uint128)(expected))
  for (int i = 0; i < ROUNDS; i++) {
    uint128 x = random_integer(), y = random_integer();
    unsigned amount = 1 + random_bits() % 127;
    CHECK(OP_ADD, y, x + y);
    CHECK(OP_SUB, y, x - y);
    CHECK(OP_MUL, y, x * y);
    CHECK(OP_XOR, y, x ^ y);
    CHECK(OP_SHL, amount, x << amount);
    CHECK(OP_LSHR, amount, x >> amount);
    CHECK(OP_ASHR, amount, (__int128)x >> amount);
    CHECK(OP_ROTR, amount + 128, x >> amount | x << (128 - amount));
    CHECK(OP_UADD_SAT, y, x + y < x ? ~(uint128)0 : x + y);
    CHECK(OP_SMIN, y, (__int128)x < (__int128)y ? x : y);
    CHECK(OP_BSWAP, 0, (uint128)__builtin_bswap64((uint64_t)x) << 64 | __builtin_bswap64((uint64_t)(x >> 64)));
    if (y + 1 <= 1) continue;
    CHECK(OP_UDIV, y, x / y);
    CHECK(OP_UREM, y, x % y);
    CHECK(OP_SDIV, y, (__int128)x / (__int128)y);
    CHECK(OP_SREM, y, (__int128)x % (__int128)y);
  }
#undef CHECK
}

static uint64_t bits_of(double number) {
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  return isnan(number) ? 0x7ff8000000000000 : bits;
}

static uint32_t bits_of_float(float number) {
  uint32_t bits;
  memcpy(&bits, &number, sizeof bits);
  return isnan(number) ? 0x7fc00000 : bits;
}

/* Few bits make ties likely, and the exponents lie around one and at the ends of both ranges. */
static double random_double(void) {
  static const double special[] = {0, INFINITY, NAN, 1};
  static const int exponents[] = {0, 0, 0, 30, -140, 127, -1060, 1020};
  unsigned dropped = 11 + random_bits() % 53;
  double magnitude = (double)(random_bits() >> dropped);
  int exponent = exponents[random_bits() % COUNT_OF(exponents)];
  magnitude = random_bits() % 8 ? ldexp(magnitude, exponent - (int)(random_bits() % 53)) : special[random_bits() % 4];
  return random_bits() % 2 ? magnitude : -magnitude;
}

static void doubles(void **state) {
  (void)state;
#define CHECK(op, expected) \
  assert_int_equal(apply(op, TYPE_F64, TYPE_F64, bits_of(x), bits_of(y), bits_of(z)), bits_of(expected))
  for (int i = 0; i < ROUNDS; i++) {
    double x = random_double(), y = random_double(), z = random_double();
    CHECK(OP_FADD, x + y);
    CHECK(OP_FSUB, x - y);
    CHECK(OP_FMUL, x * y);
    CHECK(OP_FDIV, x / y);
    CHECK(OP_FREM, fmod(x, y));
    CHECK(OP_FMA, fma(x, y, z));
    CHECK(OP_SQRT, sqrt(x));
    CHECK(OP_FLOOR, floor(x));
    CHECK(OP_CEIL, ceil(x));
    CHECK(OP_FTRUNC, trunc(x));
    CHECK(OP_ROUND, round(x));
    CHECK(OP_RINT, rint(x));
    if (x != y) CHECK(OP_MINNUM, fmin(x, y));
  }
#undef CHECK
}

static void conversions(void **state) {
  (void)state;
  for (int i = 0; i < ROUNDS; i++) {
    double x = random_double();
    uint128 whole = random_integer();
    assert_int_equal(apply(OP_FPTRUNC, TYPE_F32, TYPE_F64, bits_of(x), 0, 0), bits_of_float((float)x));
    assert_int_equal(apply(OP_FPEXT, TYPE_F64, TYPE_F32, bits_of_float((float)x), 0, 0), bits_of((float)x));
    assert_int_equal(apply(OP_SITOFP, TYPE_F32, TYPE_I128, whole, 0, 0), bits_of_float((float)(__int128)whole));
    assert_int_equal(apply(OP_UITOFP, TYPE_F64, TYPE_I128, whole, 0, 0), bits_of((double)whole));
    int32_t clamped = isnan(x) ? 0 : (int32_t)fmax(fmin(x, INT32_MAX), INT32_MIN);
    assert_int_equal(apply(OP_FPTOSI_SAT, TYPE_I32, TYPE_F64, bits_of(x), 0, 0), (uint32_t)clamped);
  }
  assert_int_equal(apply(OP_FPTRUNC, TYPE_F16, TYPE_F64, bits_of(65519.99), 0, 0), 0x7bff);
  assert_int_equal(apply(OP_FPTRUNC, TYPE_F16, TYPE_F64, bits_of(65520), 0, 0), 0x7c00);
  assert_int_equal(apply(OP_FPTRUNC, TYPE_BF16, TYPE_F64, bits_of(-1.5), 0, 0), 0xbfc0);
  assert_true(apply(OP_FPEXT, TYPE_F128, TYPE_F64, bits_of(1.5), 0, 0) == (uint128)0x3fff8 << 108);
}

int main(void) {
  arena_init(&arena, &system_allocator, &failure);
  const struct CMUnitTest tests[] = {cmocka_unit_test(wide_integers), cmocka_unit_test(doubles),
                                     cmocka_unit_test(conversions)};
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  arena_destroy(&arena);
  return failures;
}
