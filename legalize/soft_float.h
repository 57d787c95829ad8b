/* IEEE arithmetic on integers, in line, for what neither the target nor its runtime library has. In a strict
 * function it heeds the rounding mode and raises the FPU's flags. Elsewhere it rounds to nearest even. */
#pragma once

#include "legalize/expand.h"

struct float_format {
  uint32_t bits, exponent_bits, fraction_bits;
  int32_t bias;
};

static inline struct float_format float_format(const struct dag *dag, dag_type type) {
  static const uint8_t exponent_bits[] = {5, 8, 8, 11, 15}; /* from TYPE_F16 on */
  uint32_t bits = lane_bits(dag, type), exponent = exponent_bits[element_type(dag, type) - TYPE_F16];
  return (struct float_format){bits, exponent, bits - 1 - exponent, (1 << (exponent - 1)) - 1};
}

static inline bool is_short_float(dag_type type) { return type == TYPE_F16 || type == TYPE_BF16; }

static inline bool has_float_runtime(const struct dag *dag, dag_type type) {
  return !is_short_float(type) && lane_bits(dag, type) <= legality_of(dag)->runtime_float_bits;
}

static inline bool heeds_rounding(const struct dag *dag) { return legality_of(dag)->rounding_mode; }
static inline bool raises_flags(const struct dag *dag) { return heeds_rounding(dag) && is_strict(dag); }

/* The bits of a float without its sign, and those of an infinity. */
node_id magnitude_bits(struct dag *dag, node_id a);
node_id infinity_bits(struct dag *dag, dag_type float_type);

/* 2 to a power that is not below the least normal one; an infinity if that is too large. */
node_id power_of_two(struct dag *dag, dag_type type, int32_t exponent);

/* A float taken apart. A finite one that is not zero has the top bit of `significand` set, and that bit is worth
 * 2 to the i32 `exponent`. The lowest bit also stands for any that were lost below it. */
struct unpacked {
  node_id significand, exponent;
  node_id is_negative, is_zero, is_infinite, is_nan; /* each of the last three overrides those before it */
};

struct unpacked soft_unpack(struct dag *dag, node_id a);
struct unpacked soft_from_integer(struct dag *dag, node_id a, bool is_signed);

/* `is_exact` promises that a finite value is zero or a normal number of the type. */
node_id soft_pack(struct dag *dag, struct unpacked a, dag_type type, bool is_exact);
node_id soft_to_integer(struct dag *dag, struct unpacked a, dag_type type, bool is_signed);

/* Raises "invalid" and "division by zero" as they apply to the node, whose unrounded result is given. */
void soft_signal(struct dag *dag, const struct node *node, struct unpacked result);

/* A product is exact, and so may be added before it is rounded. The sum will be packed as a `type`. */
struct unpacked soft_add(struct dag *dag, struct unpacked a, struct unpacked b, dag_type type);
struct unpacked soft_multiply(struct dag *dag, struct unpacked a, struct unpacked b);
struct unpacked soft_divide(struct dag *dag, struct unpacked a, struct unpacked b);
struct unpacked soft_square_root(struct dag *dag, struct unpacked a);

node_id soft_remainder(struct dag *dag, node_id a, node_id b);
node_id soft_compare(struct dag *dag, unsigned predicate, node_id a, node_id b);
node_id soft_classify(struct dag *dag, node_id a, uint32_t classes);
