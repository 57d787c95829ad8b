/* The llvm.* functions. Every call of a generic one has been checked against its signature in ir/intrinsics.def. */
#pragma once

#include "base/span.h"
#include "ir/opcode.h"

enum ir_intrinsic {
  IR_NOT_INTRINSIC,
  IR_INTRINSIC_OTHER, /* a target's, or unknown: go by its name, and check its arguments yourself */
#define INTRINSIC(id, name, signature) IR_INTRINSIC_##id,
#define CONSTRAINED(id, name, signature, plain) IR_INTRINSIC_CONSTRAINED_##id,
#define PREDICATED(id, name, signature, plain) IR_INTRINSIC_VP_##id,
#include "ir/intrinsics.def"
#undef INTRINSIC
#undef CONSTRAINED
#undef PREDICATED
  IR_INTRINSIC_COUNT
};

enum ir_intrinsic_family { IR_FAMILY_PLAIN, IR_FAMILY_CONSTRAINED, IR_FAMILY_PREDICATED };

struct ir_intrinsic_info {
  const char *name; /* without "llvm." */
  const char *signature;
  enum ir_intrinsic_family family;
  /* What a constrained or predicated one computes: an instruction, or IR_CALL and a plain intrinsic. A call of one
   * that compares has its predicate in the instruction, as well as in its metadata argument. */
  enum ir_opcode opcode;
  enum ir_intrinsic plain;
};

extern const struct ir_intrinsic_info ir_intrinsics[IR_INTRINSIC_COUNT];

/* Takes a function's whole name, type suffixes included. */
enum ir_intrinsic ir_intrinsic_named(struct span name);
