#include "lane.h"

#include <float.h>

#define MIN(x, y) float_min(x, y, lane->ieee)
#define MAX(x, y) float_max(x, y, lane->ieee)

static double flushed(double value, unsigned width) {
  return float_decode(flush_denormal(float_encode(value, width), width), width);
}

static double half_dot(uint64_t a, uint64_t b) {
  return float_decode(a, 16) * float_decode(b, 16) + float_decode(a >> 16, 16) * float_decode(b >> 16, 16);
}

static double brain_dot(uint64_t a, uint64_t b) {
  return bfloat_decode(a) * bfloat_decode(b) + bfloat_decode(a >> 16) * bfloat_decode(b >> 16);
}

static double addend(const struct lane *lane) {
  return bit(lane->instruction->modifiers[MOD_NEG_LO], 2) ? -lane->floats[2] : lane->floats[2];
}

/* The face of a cube map that a direction points at, the coordinates on it, and twice the major axis. */
struct cube {
  double face, s, t, major;
};

static struct cube cube(double x, double y, double z) {
  if (fabs(z) >= fabs(x) && fabs(z) >= fabs(y)) return (struct cube){4 + (z < 0), z < 0 ? -x : x, -y, 2 * z};
  if (fabs(y) >= fabs(x)) return (struct cube){2 + (y < 0), x, y < 0 ? -z : z, 2 * y};
  return (struct cube){x < 0, x < 0 ? z : -z, -y, 2 * x};
}

static int64_t saturate(double value, double low, double high) {
  return isnan(value) ? 0 : (int64_t)fmin(fmax(value, low), high);
}

static int64_t normalized(double value, double low, double high) {
  return saturate(roundeven(value * high), low, high);
}

/* The two NaNs, then from negative infinity up to positive infinity. */
static unsigned float_class(double value, uint64_t bits, unsigned width) {
  if (isnan(value)) return !is_signalling(value);
  unsigned magnitude = value == 0 ? 0 : !biased_exponent(bits, width) ? 1 : isfinite(value) ? 2 : 3;
  return signbit(value) ? 5 - magnitude : 6 + magnitude;
}

/* 53 bits of 2 / pi, from where they matter to the range reduction of a number with this exponent. */
static double two_over_pi_part(int exponent, unsigned part) {
  static const uint64_t digits[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
      0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
      0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
  };
  int start = 53 * (int)part + (int)most(exponent - 1077, 0);
  uint64_t bits = 0;
  for (int at = start; at < start + 53; at++) bits = bits << 1 | (at <= 1200 && bit(digits[at / 64], 63 - at % 64));
  return ldexp((double)bits, -53 - start + (exponent >= 1968 ? 128 : 0));
}

static int division_scale(unsigned width) { return width == 32 ? 64 : 128; }

/* Scales the first source, which is one of the other two, so that their division meets no denormal.
 * The flag tells v_div_fmas that only one of them is scaled. */
static double divide_scale(struct lane *lane) {
  double value = lane->floats[0], divisor = lane->floats[1], dividend = lane->floats[2];
  unsigned width = lane->bits;
  int scale = division_scale(width), dividend_exponent = biased_exponent(lane->integers[2], width);
  double smallest = width == 32 ? FLT_MIN : DBL_MIN;
  bool tiny_reciprocal = fabs(divisor) > 1 / smallest, tiny_quotient = fabs(dividend / divisor) < smallest;
  lane->flag = false;
  if (dividend == 0 || divisor == 0) return NAN;
  if (dividend_exponent - biased_exponent(lane->integers[1], width) >= (width == 32 ? 96 : 768)) {
    lane->flag = true;
    return value == divisor ? ldexp(value, scale) : value;
  }
  if (fabs(divisor) < smallest) return ldexp(value, scale);
  lane->flag = tiny_quotient;
  if (tiny_reciprocal) return !tiny_quotient || value == divisor ? ldexp(value, -scale) : value;
  if (tiny_quotient) return value == dividend ? ldexp(value, scale) : value;
  return dividend_exponent <= (width == 32 ? 23 : 53) ? ldexp(value, scale) : value;
}

static double scaled_fma(double x, double y, double z, unsigned width) {
  int scale = fabs(z) >= 1 ? division_scale(width) : -division_scale(width);
  double result = ldexp(fused(x, y, z, width), scale);
  return width == 64 && fabs(result) < DBL_MIN ? (double)ldexpl(fmal(x, y, z), scale) : result;
}

static double divide_fixup(double quotient, double divisor, double dividend) {
  if (!isfinite(divisor) || !isfinite(dividend) || divisor == 0 || dividend == 0) return dividend / divisor;
  return copysign(isnan(quotient) ? INFINITY : quotient, dividend / divisor);
}

/* For v_fma_mix, op_sel_hi marks the sources that are halves, and op_sel says which half. */
static const char *prepare_mixed(struct instruction *instruction, UNUSED const struct chip *chip) {
  for (unsigned i = 0; has(instruction, MOD_OP_SEL_HI) && i < 3; i++) {
    struct operand *source = &instruction->sources[i];
    if (!bit(instruction->modifiers[MOD_OP_SEL_HI], i)) continue;
    source->type.bits = 16;
    source->half = bit(instruction->modifiers[MOD_OP_SEL], i) ? HIGH_HALF : LOW_HALF;
    if (source->inline_float) source->constant = float_encode(float_decode(source->constant, 32), 16);
  }
  if (instruction->results[0].type.bits == 16)
    instruction->results[0].half = strstr(instruction->name, "mixhi") ? HIGH_HALF : LOW_HALF;
  return NULL;
}

#define INTEGER(names, signature, flags, result) LANE_FUNCTION(__LINE__, result)
#define FLOAT(names, signature, flags, result) LANE_FUNCTION(__LINE__, double_bits(result))
#include "float_ops.def"
#undef INTEGER
#undef FLOAT

const struct opcode float_opcodes[] = {
#define INTEGER(names, signature, flags, result) \
  {names, signature, VALU, flags, execute_vector, LANE_FUNCTION_NAME(__LINE__), (flags)&MIXED ? prepare_mixed : NULL},
#define FLOAT INTEGER
#include "float_ops.def"
    {0},
};
