/* libgcc's routines with the soft-float convention, which the installed libgcc does not use. */
#include <stdint.h>

typedef int32_t si;
typedef int64_t di;
typedef uint32_t unsigned_si;
typedef uint64_t unsigned_di;

#define FORMAT(mode, real, integer)                                                                             \
  typedef real mode;                                                                                            \
  typedef integer mode##_bits;                                                                                  \
  union mode##_cast {                                                                                           \
    real number;                                                                                                \
    integer bits;                                                                                               \
  };                                                                                                            \
  static real mode##_in(integer bits) { return (union mode##_cast){.bits = bits}.number; }                      \
  static integer mode##_out(real number) { return (union mode##_cast){.number = number}.bits; }                 \
  ARITHMETIC(mode, add, +)                                                                                      \
  ARITHMETIC(mode, sub, -)                                                                                      \
  ARITHMETIC(mode, mul, *)                                                                                      \
  ARITHMETIC(mode, div, /)                                                                                      \
  COMPARE(mode, eq, 1)                                                                                          \
  COMPARE(mode, lt, 1)                                                                                          \
  COMPARE(mode, le, 1) COMPARE(mode, gt, -1) COMPARE(mode, ge, -1) int __unord##mode##2(integer a, integer b) { \
    return __builtin_isunordered(mode##_in(a), mode##_in(b));                                                   \
  }                                                                                                             \
  CONVERT(mode, si) CONVERT(mode, di)

#define ARITHMETIC(mode, name, operator) \
  mode##_bits __##name##mode##3(mode##_bits a, mode##_bits b) { return mode##_out(mode##_in(a) operator mode##_in(b)); }

#define COMPARE(mode, name, if_unordered)                                  \
  int __##name##mode##2(mode##_bits a, mode##_bits b) {                    \
    mode x = mode##_in(a), y = mode##_in(b);                               \
    return __builtin_isunordered(x, y) ? if_unordered : (x > y) - (x < y); \
  }

#define CONVERT(mode, integer)                                                                           \
  integer __fix##mode##integer(mode##_bits a) { return (integer)mode##_in(a); }                          \
  unsigned_##integer __fixuns##mode##integer(mode##_bits a) { return (unsigned_##integer)mode##_in(a); } \
  mode##_bits __float##integer##mode(integer a) { return mode##_out((mode)a); }                          \
  mode##_bits __floatun##integer##mode(unsigned_##integer a) { return mode##_out((mode)a); }

FORMAT(sf, float, int32_t)
FORMAT(df, double, int64_t)

df_bits __extendsfdf2(sf_bits a) { return df_out(sf_in(a)); }
sf_bits __truncdfsf2(df_bits a) { return sf_out((float)df_in(a)); }
