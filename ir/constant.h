/* Constants are immutable and well typed, but not interned. A scalar number is always IR_CONSTANT_INTEGER or
 * IR_CONSTANT_FLOAT, even if it is zero, and a vector of equal lanes is always a splat, zero, undef or poison. */
#pragma once

#include "base/arena.h"
#include "ir/limits.h"
#include "ir/opcode.h"
#include "ir/type.h"

/* A handle to metadata, or 0 for none. See ir/metadata.h. */
typedef uint32_t ir_metadata;

enum ir_constant_kind {
  IR_CONSTANT_INTEGER,
  IR_CONSTANT_FLOAT,
  IR_CONSTANT_ZERO, /* a null pointer, an aggregate or vector of zeros, or the token `none` */
  IR_CONSTANT_UNDEF,
  IR_CONSTANT_POISON,
  IR_CONSTANT_GLOBAL,    /* an address; dso_local_equivalent and no_cfi become this too */
  IR_CONSTANT_AGGREGATE, /* a struct, array or vector, with one operand for each member */
  IR_CONSTANT_DATA,      /* an array or vector of numbers of 8, 16, 32 or 64 bits */
  IR_CONSTANT_SPLAT,     /* a vector with operand 0 in every lane */
  IR_CONSTANT_EXPRESSION,
  IR_CONSTANT_BLOCK_ADDRESS,
  IR_CONSTANT_ASM,      /* only as a callee; its type is the function type */
  IR_CONSTANT_METADATA, /* only as an intrinsic's argument */
  IR_CONSTANT_UNREAD,   /* only as a variable's initializer, see ir_initializer; `bits` is its place in the input */
};

/* An initializer of at most this many bytes is cheap enough to read wherever it is wanted. */
enum { IR_SMALL_INITIALIZER = 256 };

struct ir_inline_asm {
  struct span text, constraints;
  bool has_side_effects, can_unwind;
};

struct ir_constant {
  const struct ir_type *type;
  enum ir_constant_kind kind : 8;
  uint8_t depth;
  uint16_t weight; /* the operators of the expressions in it */
  uint32_t operand_count;
  union {
    uint64_t bits;                             /* a number of at most 64 bits, zero-extended */
    const uint64_t *words;                     /* a wider number, low word first, zero-extended */
    const struct ir_global *global;            /* also the function of a block address */
    const struct ir_constant *const *operands; /* of an aggregate, splat or expression */
    const uint8_t *data;                       /* packed, and little-endian whatever the target */
    const struct ir_inline_asm *assembly;
    ir_metadata metadata;
  };
};

/* Two rare kinds are longer, so that the millions of constants in a large table need not be. */
struct ir_expression {
  struct ir_constant base;
  enum ir_opcode opcode : 8;
  enum ir_predicate predicate : 8;
  uint16_t flags;                    /* enum ir_flag */
  const struct ir_type *source_type; /* what a getelementptr indexes */
};

struct ir_block_address {
  struct ir_constant base;
  uint32_t block; /* an index into the function's blocks */
};

static inline const struct ir_expression *ir_as_expression(const struct ir_constant *constant) {
  return (const struct ir_expression *)constant;
}

static inline uint32_t ir_addressed_block(const struct ir_constant *address) {
  return ((const struct ir_block_address *)address)->block;
}

static inline bool ir_is_expression(const struct ir_constant *constant, enum ir_opcode opcode) {
  return constant->kind == IR_CONSTANT_EXPRESSION && ir_as_expression(constant)->opcode == opcode;
}

/* Word `index` of an integer or float of any width; 0 past its end. */
static inline uint64_t ir_constant_word(const struct ir_constant *constant, uint32_t index) {
  if (constant->type->bits <= 64) return index ? 0 : constant->bits;
  return index < (constant->type->bits + 63) / 64 ? constant->words[index] : 0;
}

static inline bool ir_constant_is_undefined(const struct ir_constant *constant) {
  return constant->kind == IR_CONSTANT_UNDEF || constant->kind == IR_CONSTANT_POISON;
}

/* Whether it is a number, a null pointer or an aggregate with no bit set. Takes constant time for aggregates. */
bool ir_constant_is_zero(const struct ir_constant *constant);

struct ir_constant ir_zero_constant(const struct ir_type *type);
bool ir_constant_equal(const struct ir_constant *a, const struct ir_constant *b);

/* The bits of an element of IR_CONSTANT_DATA. */
uint64_t ir_data_element(const struct ir_constant *data, uint64_t index);

/* A member of an aggregate or vector of any kind but IR_CONSTANT_EXPRESSION. It may be built in `*storage`. */
const struct ir_constant *ir_constant_member(const struct ir_constant *constant, uint64_t index,
                                             struct ir_constant *storage);

/* Gives the low 64 bits of an integer, or of the one integer in all of a vector's lanes. */
bool ir_constant_uniform_integer(const struct ir_constant *constant, uint64_t *value);

/* The source lane that a shufflevector's mask picks, or -1 if it is undefined. */
int32_t ir_shuffle_lane(const struct ir_constant *mask, uint32_t lane);
