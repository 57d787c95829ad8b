/* The largest things that the readers accept. docs/input.md lists them too. */
#pragma once

enum {
  IR_MAX_INTEGER_BITS = 1 << 16,
  IR_MAX_VECTOR_LENGTH = 1 << 16,
  IR_MAX_VECTOR_BYTES = 1 << 20,
  /* Of types, constants and inline metadata, so whoever walks these may recurse. */
  IR_MAX_NESTING = 250,
  /* Operators in one constant expression, counting a shared one each time it is used. */
  IR_MAX_EXPRESSION_SIZE = 1 << 12,
  /* Of an aggregate that is an instruction's operand or result: its scalars and vectors, and its size. */
  IR_MAX_AGGREGATE_VALUE_LEAVES = 1 << 20,
  IR_MAX_AGGREGATE_VALUE_BYTES = 1 << 24,
  IR_MAX_ALIGNMENT_LOG2 = 32,
  IR_MAX_ADDRESS_SPACE = (1 << 24) - 1,
  IR_MAX_SYNC_SCOPES = 256,
};

#define IR_MAX_TYPE_SIZE (1ULL << 60)
#define IR_MAX_TEXT_SIZE (3ULL << 30)
