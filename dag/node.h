/* A node of the graph, and the meaning of its flags and immediates. */
#pragma once

#include "dag/type.h"

/* An index into the graph's nodes; 0 is none. */
typedef uint32_t node_id;

struct node {
  uint8_t op, flags;
  dag_type type;
  uint32_t in[3];
};

enum op {
#define OP(NAME, name, inputs, properties) OP_##NAME,
#include "dag/ops.def"
#undef OP
  OP_FIRST_TARGET, /* a target numbers its own from here */
  OP_LIMIT = 256
};

enum op_property {
  OP_LEAF = 1 << 0,
  OP_COMMUTES = 1 << 1, /* in its first two inputs; a constant goes second */
  OP_LIST = 1 << 2,
  OP_MAY_TRAP = 1 << 3,           /* pure, but never moved to where it would not have run */
  OP_PINNED = 1 << 4,             /* keeps its place among the block's pinned nodes, and is never shared */
  OP_EFFECT = 1 << 5 | OP_PINNED, /* and stays even if unused */
  OP_TERMINATOR = 1 << 6 | OP_EFFECT,
  OP_SITE = 1 << 7,
  OP_FOLLOWS = 1 << 8, /* reads a special register, so is not sunk away from its input */
  OP_PLACEHOLDER = 1 << 9,
  OP_MAY_ORDER = 1 << 10 /* an effect unless its second slot is a plain access */
};

/* Flags are promises: a node that breaks one is poison. Sharing two nodes keeps the flags they have in common. */
enum {
  FLAG_NSW = 1 << 0,
  FLAG_NUW = 1 << 1,
  FLAG_EXACT = 1 << 2,
  FLAG_INBOUNDS = FLAG_EXACT, /* on an add of a constant instead: the address and the sum are in one object */
  FLAG_DISJOINT = 1 << 3,     /* or */
  FLAG_NNEG = 1 << 4,         /* zext, uitofp */
  FLAG_NONZERO = 1 << 5       /* ctlz, cttz */
};

/* The flags of an operation on floats. */
enum {
  FLAG_NNAN = 1 << 0,
  FLAG_NINF = 1 << 1,
  FLAG_NSZ = 1 << 2,
  FLAG_ARCP = 1 << 3,
  FLAG_CONTRACT = 1 << 4,
  FLAG_AFN = 1 << 5,
  FLAG_REASSOC = 1 << 6,
  FLAG_INEXACT = 1 << 7,      /* an error of 2.5 ulp is allowed */
  FLAG_SIGNALS = FLAG_INEXACT /* on a compare instead: a quiet NaN is invalid too */
};

/* A predicate is the set of outcomes for which it holds. */
enum { IF_EQUAL = 1, IF_GREATER = 2, IF_LESS = 4, IF_UNORDERED = 8, IF_SIGNED = 8 };

enum int_predicate {
  EQ = IF_EQUAL,
  NE = IF_GREATER | IF_LESS,
  UGT = IF_GREATER,
  UGE = IF_GREATER | IF_EQUAL,
  ULT = IF_LESS,
  ULE = IF_LESS | IF_EQUAL,
  SGT = IF_SIGNED | UGT,
  SGE = IF_SIGNED | UGE,
  SLT = IF_SIGNED | ULT,
  SLE = IF_SIGNED | ULE
};

enum float_predicate {
  F_FALSE,
  F_OEQ,
  F_OGT,
  F_OGE,
  F_OLT,
  F_OLE,
  F_ONE,
  F_ORD,
  F_UNO,
  F_UEQ,
  F_UGT,
  F_UGE,
  F_ULT,
  F_ULE,
  F_UNE,
  F_TRUE
};

static inline unsigned invert_int_predicate(unsigned predicate) { return predicate ^ 7; }
static inline unsigned invert_float_predicate(unsigned predicate) { return predicate ^ 15; }
static inline bool is_equality(unsigned predicate) { return predicate == EQ || predicate == NE; }

/* For swapped operands, of either kind of predicate. */
static inline unsigned swap_predicate(unsigned predicate) {
  return (predicate & 9) | (predicate & IF_GREATER) << 1 | (predicate & IF_LESS) >> 1;
}

enum { FIX_SCALE = (1 << 24) - 1, FIX_SIGNED = 1 << 24, FIX_SATURATES = 1 << 25 };

enum { POISON = 1 };
#define LANE_UNDEF UINT32_MAX /* a shuffle's lane that is poison */

/* Name, and libm's name for doubles. */
#define MATH_FUNCTIONS(F) \
  F(SIN, sin)             \
  F(COS, cos)             \
  F(TAN, tan)             \
  F(ASIN, asin)           \
  F(ACOS, acos)           \
  F(ATAN, atan)           \
  F(SINH, sinh)           \
  F(COSH, cosh)           \
  F(TANH, tanh)           \
  F(EXP, exp) F(EXP2, exp2) F(EXP10, exp10) F(LOG, log) F(LOG2, log2) F(LOG10, log10) F(POW, pow) F(ATAN2, atan2)

enum math_function {
#define F(NAME, name) MATH_##NAME,
  MATH_FUNCTIONS(F)
#undef F
};

enum extension { EXTEND_ANY, EXTEND_ZERO, EXTEND_SIGN };
enum ordering { ORDER_NONE, ORDER_RELAXED, ORDER_ACQUIRE, ORDER_RELEASE, ORDER_ACQUIRE_RELEASE, ORDER_SEQUENTIAL };
enum scope { SCOPE_SYSTEM, SCOPE_AGENT, SCOPE_WORKGROUP, SCOPE_WAVEFRONT, SCOPE_THREAD };

/* An OP_ATOMIC keeps its operation in its flags, under ATOMIC_OPERATION. */
enum atomic_operation {
  ATOMIC_SWAP,
  ATOMIC_ADD,
  ATOMIC_SUB,
  ATOMIC_AND,
  ATOMIC_NAND,
  ATOMIC_OR,
  ATOMIC_XOR,
  ATOMIC_SMAX,
  ATOMIC_SMIN,
  ATOMIC_UMAX,
  ATOMIC_UMIN,
  ATOMIC_FADD,
  ATOMIC_FSUB,
  ATOMIC_FMAX,
  ATOMIC_FMIN,
  ATOMIC_UINC_WRAP,
  ATOMIC_UDEC_WRAP,
  ATOMIC_USUB_COND,
  ATOMIC_USUB_SAT,
  ATOMIC_FMAXIMUM,
  ATOMIC_FMINIMUM,
  ATOMIC_OPERATION = 31
};

struct access {
  uint32_t narrow : 4;    /* the bytes in memory if fewer than the value's, which has at most 8; or else 0 */
  uint32_t extension : 2; /* of a narrow load: enum extension */
  uint32_t align_log2 : 4;
  uint32_t space : 4; /* the address space */
  uint32_t ordering : 3, scope : 3;
  uint32_t is_one_space : 1; /* orders only its own address space */
  uint32_t is_volatile : 1, is_nontemporal : 1;
  uint32_t is_invariant : 1; /* nothing writes the place while the function runs */
  uint32_t alias_class : 8;  /* see alias/alias.h */
};

struct op_info {
  const char *name;
  uint8_t inputs;
  bool has_more; /* than two inputs, or a list */
  uint16_t properties;
  uint32_t masks[3];    /* all ones for each slot that holds an input */
  struct access effect; /* for has_effect: the bits of its second slot that make it one, or EFFECT_ALWAYS */
};

#define EFFECT_ALWAYS ((struct access){.narrow = 1})

#define OP_INFO(name, inputs, properties)                                                             \
  {                                                                                                   \
    name, inputs, (inputs) > 2 || (properties)&OP_LIST, properties,                                   \
        {-((inputs) > 0), -((inputs) > 1), -((inputs) > 2)}, {                                        \
      .narrow = ((properties)&OP_EFFECT) == OP_EFFECT, .ordering = (properties)&OP_MAY_ORDER ? 7 : 0, \
      .is_volatile = !!((properties)&OP_MAY_ORDER)                                                    \
    }                                                                                                 \
  }

enum { MAX_ALIGN_LOG2 = 15, MAX_ALIAS_CLASS = 255 };

static inline uint32_t pack_access(struct access access) {
  uint32_t packed;
  memcpy(&packed, &access, sizeof packed);
  return packed;
}

static inline struct access unpack_access(uint32_t packed) {
  struct access access;
  memcpy(&access, &packed, sizeof access);
  return access;
}

static inline bool is_plain_access(struct access access) {
  return !(pack_access(access) & pack_access((struct access){.ordering = 7, .is_volatile = 1}));
}

/* The same access, `offset` bytes further on. */
static inline struct access access_at(struct access access, uint64_t offset) {
  access.align_log2 = min_u32(access.align_log2, trailing_zeros(offset));
  return access;
}
