#include "dag/dag.h"

#define INT(bits) [bits] = {bits, 0, bits}
#define INTS_4(first) INT(first), INT((first) + 1), INT((first) + 2), INT((first) + 3)
#define INTS_16(first) INTS_4(first), INTS_4((first) + 4), INTS_4((first) + 8), INTS_4((first) + 12)
#define SCALAR(name, bits) [TYPE_##name] = {bits, 0, TYPE_##name}
#define VECTOR(name, element, bits, lanes) [TYPE_##name] = {bits, lanes, TYPE_##element},

const struct type_info fixed_types[FIXED_TYPE_COUNT] = {
    INTS_16(1),        INTS_16(17),       INTS_16(33),        INTS_16(49),
    SCALAR(I128, 128), SCALAR(F16, 16),   SCALAR(BF16, 16),   SCALAR(F32, 32),
    SCALAR(F64, 64),   SCALAR(F128, 128), SCALAR(SPECIAL, 0), FIXED_VECTOR_TYPES(VECTOR)};

/* A scalar is passed with no element, as it does not know its index yet. */
static dag_type intern_type(struct dag *dag, struct type_info info) {
  struct type_table *table = &dag->types;
  uint64_t key = info.lanes ? (uint64_t)info.lanes << 32 | info.element : info.bits;
  uint32_t *index = number_map_at(dag->arena, &table->indices, key);
  if (*index != MAP_ABSENT) return (dag_type)*index;
  *index = FIXED_TYPE_COUNT + table->added.count;
  if (*index > UINT16_MAX) dag_fail(dag, FAILURE_UNSUPPORTED, "more than %u types in one function", UINT16_MAX);
  if (!info.lanes) info.element = (dag_type)*index;
  array_push(dag->arena, &table->added, info);
  return (dag_type)*index;
}

dag_type wide_int_type(struct dag *dag, uint32_t bits) {
  return bits == 128 ? TYPE_I128 : intern_type(dag, (struct type_info){.bits = bits});
}

dag_type vector_type(struct dag *dag, dag_type element, uint32_t lanes) {
  if (!lanes) return element;
  for (unsigned type = TYPE_SPECIAL + 1; type < FIXED_TYPE_COUNT; type++)
    if (fixed_types[type].element == element && fixed_types[type].lanes == lanes) return type;
  uint32_t bits = lane_bits(dag, element);
  if ((uint64_t)bits * lanes > INT32_MAX)
    dag_fail(dag, FAILURE_UNSUPPORTED, "a vector of %u lanes of %u bits is too large", lanes, bits);
  return intern_type(dag, (struct type_info){bits, lanes, element});
}
