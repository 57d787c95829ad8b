/* What instructions and constant expressions do. Each comment lists the operands. */
#pragma once

enum ir_opcode {
  IR_ARGUMENT, /* stands for a parameter; in no block */

  /* Terminators. Their blocks are the successors of the block they end. */
  IR_RET,        /* none, or the value */
  IR_BR,         /* none and one successor, or the condition and the successors for true and false */
  IR_SWITCH,     /* the value, then distinct constants: operand i leads to successor i, successor 0 is the default */
  IR_INDIRECTBR, /* the address */
  IR_RESUME,     /* the value */
  IR_UNREACHABLE,
  IR_INVOKE, /* as IR_CALL; successors: normal, unwind */
  IR_CALLBR, /* as IR_CALL; successors: fallthrough, then the labels of the `!i` constraints */

  IR_CALL, /* the arguments, the callee, then the bundles' operands */

  IR_ADD,
  IR_SUB,
  IR_MUL,
  IR_UDIV,
  IR_SDIV,
  IR_UREM,
  IR_SREM,
  IR_SHL,
  IR_LSHR,
  IR_ASHR,
  IR_AND,
  IR_OR,
  IR_XOR,
  IR_FADD,
  IR_FSUB,
  IR_FMUL,
  IR_FDIV,
  IR_FREM,
  IR_FNEG,

  IR_TRUNC,
  IR_ZEXT,
  IR_SEXT,
  IR_FPTOUI,
  IR_FPTOSI,
  IR_UITOFP,
  IR_SITOFP,
  IR_FPTRUNC,
  IR_FPEXT,
  IR_PTRTOINT, /* also ptrtoaddr */
  IR_INTTOPTR,
  IR_BITCAST,
  IR_ADDRSPACECAST,

  IR_ICMP,
  IR_FCMP,
  IR_SELECT, /* condition, if true, if false */
  IR_FREEZE,
  IR_PHI,           /* operand i comes from predecessor i */
  IR_GETELEMENTPTR, /* base, indices; an index into a struct is a constant in range, or a splat of one */

  IR_ALLOCA,    /* the count, of any integer type */
  IR_LOAD,      /* address */
  IR_STORE,     /* address, value */
  IR_ATOMICRMW, /* address, value */
  IR_CMPXCHG,   /* address, expected, new; gives {old, i1} */
  IR_FENCE,
  IR_VA_ARG, /* the list's address */

  IR_EXTRACTELEMENT, /* vector, index */
  IR_INSERTELEMENT,  /* vector, element, index */
  IR_SHUFFLEVECTOR,  /* two vectors, then a constant to read with ir_shuffle_lane */
  IR_EXTRACTVALUE,   /* aggregate; see ir_indices */
  IR_INSERTVALUE,    /* aggregate, part; see ir_indices */
  IR_LANDINGPAD,     /* constant clauses: a filter has an array type, a catch a pointer type */

  IR_OPCODE_COUNT
};

enum ir_flag {
  IR_NUW = 1 << 0,
  IR_NSW = 1 << 1, /* on getelementptr: nusw, which inbounds implies */
  IR_EXACT = 1 << 2,
  IR_DISJOINT = 1 << 3,
  IR_NNEG = 1 << 4,
  IR_SAMESIGN = 1 << 5,
  IR_INBOUNDS = 1 << 6,
  IR_VOLATILE = 1 << 7,

  IR_NNAN = 1 << 9,
  IR_NINF = 1 << 10,
  IR_NSZ = 1 << 11,
  IR_ARCP = 1 << 12,
  IR_CONTRACT = 1 << 13,
  IR_AFN = 1 << 14,
  IR_REASSOC = 1 << 15,
  IR_FAST_MATH = IR_NNAN | IR_NINF | IR_NSZ | IR_ARCP | IR_CONTRACT | IR_AFN | IR_REASSOC,

  IR_WEAK = 1 << 16,            /* cmpxchg */
  IR_CLEANUP = 1 << 17,         /* landingpad */
  IR_NONTEMPORAL = 1 << 18,     /* !nontemporal */
  IR_INVARIANT_LOAD = 1 << 19,  /* !invariant.load */
  IR_HAS_ATTACHMENTS = 1 << 20, /* see ir_instruction_attachment */
  IR_HAS_TYPE_TAG = 1 << 21,    /* !tbaa, on a load or a store */
};

/* In a floating-point predicate, the bits from the lowest say: true if equal, greater, less, unordered. */
enum ir_predicate {
  IR_FCMP_FALSE,
  IR_FCMP_OEQ,
  IR_FCMP_OGT,
  IR_FCMP_OGE,
  IR_FCMP_OLT,
  IR_FCMP_OLE,
  IR_FCMP_ONE,
  IR_FCMP_ORD,
  IR_FCMP_UNO,
  IR_FCMP_UEQ,
  IR_FCMP_UGT,
  IR_FCMP_UGE,
  IR_FCMP_ULT,
  IR_FCMP_ULE,
  IR_FCMP_UNE,
  IR_FCMP_TRUE,
  IR_ICMP_EQ = 32,
  IR_ICMP_NE,
  IR_ICMP_UGT,
  IR_ICMP_UGE,
  IR_ICMP_ULT,
  IR_ICMP_ULE,
  IR_ICMP_SGT,
  IR_ICMP_SGE,
  IR_ICMP_SLT,
  IR_ICMP_SLE,
};

enum ir_ordering { IR_NOT_ATOMIC, IR_UNORDERED, IR_MONOTONIC, IR_ACQUIRE, IR_RELEASE, IR_ACQ_REL, IR_SEQ_CST };

enum ir_rmw_operation {
  IR_RMW_XCHG,
  IR_RMW_ADD,
  IR_RMW_SUB,
  IR_RMW_AND,
  IR_RMW_NAND,
  IR_RMW_OR,
  IR_RMW_XOR,
  IR_RMW_MAX,
  IR_RMW_MIN,
  IR_RMW_UMAX,
  IR_RMW_UMIN,
  IR_RMW_FADD,
  IR_RMW_FSUB,
  IR_RMW_FMAX,
  IR_RMW_FMIN,
  IR_RMW_UINC_WRAP,
  IR_RMW_UDEC_WRAP,
  IR_RMW_USUB_COND,
  IR_RMW_USUB_SAT,
  IR_RMW_FMAXIMUM,
  IR_RMW_FMINIMUM,
  IR_RMW_COUNT
};

/* The spellings of the text format. NULL for a number that is no predicate. */
const char *ir_opcode_name(enum ir_opcode opcode);
const char *ir_predicate_name(enum ir_predicate predicate);
const char *ir_rmw_name(enum ir_rmw_operation operation);
