/* Calls that need more than registers: variable arguments, and a callee that differs between lanes. */
#include <stdarg.h>

#include "case.h"

static NOINLINE u32 mix(u32 count, ...) {
  va_list list;
  va_start(list, count);
  u32 total = va_arg(list, u32);
  for (u32 i = 0; i < count; i++) total = total * 31 + (u32)(va_arg(list, u64) >> 20) + (u32)va_arg(list, double);
  va_end(list);
  return total;
}

CASE(variable_arguments) { return mix(id % 3, n, (u64)table[id] << 9, id * 1.5, (u64)n * id, 7.25); }

static NOINLINE u64 square(u64 value) { return value * value; }
static NOINLINE u64 rotate(u64 value) { return value << 7 | value >> 57; }
static NOINLINE u64 negate(u64 value) { return -value; }

CASE(callee_by_lane) {
  u64 (*volatile callees[])(u64) = {square, rotate, negate};
  u64 value = (u64)n << 16 | id;
  for (u32 step = 0; step < id % 4; step++) value = callees[table[id + step] % 3](value) + step;
  return (u32)(value ^ value >> 32);
}

typedef u32 row __attribute__((vector_size(64)));

static NOINLINE u32 last_lanes(row a, row b, row c, const volatile u32 *extra) {
  return a[15] + b[15] * c[15] + *extra;
}

CASE(stack_arguments_beside_an_array) {
  row a = (row){0} + id;
  u32 total = last_lanes(a, a + 1, a + 2, &(u32){7});
  for (u32 step = 0; step < 1 + id % 3; step++) {
    volatile u32 array[1 + n % 5 + step];
    array[0] = total;
    total += last_lanes(a, a + step, a + total, array);
  }
  return total + last_lanes(a, a, a + 3, &(u32){9});
}
