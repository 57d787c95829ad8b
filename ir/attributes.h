/* The attributes that matter to a back end. The readers drop the others. */
#pragma once

#include "ir/type.h"

/* X(name, spelling, number in bitcode) */
#define IR_ATTRIBUTES(X)                                                                         \
  X(ZEROEXT, "zeroext", 34)                                                                      \
  X(SIGNEXT, "signext", 24)                                                                      \
  X(INREG, "inreg", 5)                                                                           \
  X(BYVAL, "byval", 3)                                                                           \
  X(BYREF, "byref", 69)                                                                          \
  X(SRET, "sret", 29)                                                                            \
  X(ELEMENTTYPE, "elementtype", 77)                                                              \
  X(INALLOCA, "inalloca", 38)                                                                    \
  X(PREALLOCATED, "preallocated", 65)                                                            \
  X(SWIFTERROR, "swifterror", 47)                                                                \
  X(NOALIAS, "noalias", 9)                                                                       \
  X(NOUNDEF, "noundef", 68)                                                                      \
  X(READNONE, "readnone", 20) /* on a function, these three are also derived from memory(...) */ \
  X(READONLY, "readonly", 21)                                                                    \
  X(WRITEONLY, "writeonly", 52)                                                                  \
  X(NORETURN, "noreturn", 17)                                                                    \
  X(NOUNWIND, "nounwind", 18)                                                                    \
  X(RETURNS_TWICE, "returns_twice", 23)                                                          \
  X(COLD, "cold", 36)                                                                            \
  X(NAKED, "naked", 7)                                                                           \
  X(OPTNONE, "optnone", 37)                                                                      \
  X(OPTSIZE, "optsize", 19)                                                                      \
  X(MINSIZE, "minsize", 6)                                                                       \
  X(NOBUILTIN, "nobuiltin", 10)                                                                  \
  X(STRICTFP, "strictfp", 54)                                                                    \
  X(SSP, "ssp", 26)                                                                              \
  X(SSPREQ, "sspreq", 27)                                                                        \
  X(SSPSTRONG, "sspstrong", 28)                                                                  \
  X(SAFESTACK, "safestack", 44)                                                                  \
  X(SHADOWCALLSTACK, "shadowcallstack", 58)                                                      \
  X(UWTABLE, "uwtable", 33)                                                                      \
  X(RANGE, "range", 92) /* only for integers of at most 64 bits */

enum ir_attribute {
#define X(name, spelling, number) IR_ATTRIBUTE_##name,
  IR_ATTRIBUTES(X)
#undef X
      IR_ATTRIBUTE_COUNT,
  IR_ATTRIBUTE_DONT_CALL = IR_ATTRIBUTE_COUNT /* "dontcall-error" or "dontcall-warn" */
};

struct ir_string_attribute {
  struct span key, value;
};

/* The attributes of a function, of its result, or of one parameter. */
struct ir_attribute_set {
  uint64_t flags;                      /* 1 << enum ir_attribute */
  uint64_t alignment, stack_alignment; /* align and alignstack in bytes, or 0 */
  uint64_t dereferenceable;
  uint64_t range_start, range_end; /* half open, zero-extended, and may wrap */
  uint32_t nofpclass;              /* the bits of llvm.is.fpclass */
  uint32_t string_count;
  const struct ir_string_attribute *strings;
  const struct ir_type *type; /* of byval, byref, sret or elementtype */
};

/* No pointer here is NULL. Functions with the same attributes often share a `function` set, so its address is a good
 * key for caching what is derived from it. */
struct ir_attributes {
  const struct ir_attribute_set *function, *result;
  const struct ir_attribute_set *const *parameters;
  uint32_t parameter_count; /* later parameters have no attributes */
};

extern const struct ir_attribute_set ir_empty_attribute_set;
extern const struct ir_attributes ir_no_attributes;

static inline bool ir_has(const struct ir_attribute_set *set, enum ir_attribute attribute) {
  return set->flags >> attribute & 1;
}

static inline const struct ir_attribute_set *ir_parameter_attributes(const struct ir_attributes *attributes,
                                                                     uint32_t index) {
  return index < attributes->parameter_count ? attributes->parameters[index] : &ir_empty_attribute_set;
}

/* The value of "key"="value". Its `data` is NULL only if the key is absent. A linear search. */
struct span ir_string_attribute(const struct ir_attribute_set *set, struct span key);
