/* What dagmill does with each name that LLVM gives a meaning. The rows are in ir/meanings.def and in each target's
 * meanings.def, and docs/meanings.md is made from them. */
#pragma once

#include "base/span.h"

enum ir_name_kind {
  IR_NAME_ATTRIBUTE,
  IR_NAME_STRING,     /* the key of a string attribute, or `key=value` */
  IR_NAME_CONVENTION, /* `spelling=number` */
  IR_NAME_FLAG,
  IR_NAME_METADATA,
  IR_NAME_ATTACHMENT,
  IR_NAME_FEATURE, /* `name` for both signs, or `+name` or `-name` */
};

enum ir_verdict { IR_UNKNOWN, IR_HONOURED, IR_SAFE, IR_REFUSED };

/* `names` are parted by commas, and one that ends in '*' stands for all that start so. A list of rows ends with a row
 * of zeros. */
struct ir_meaning {
  uint8_t kind, verdict;
  struct span names;
};

#define IR_MEANING_ROW(kind, verdict, names, remark) {IR_NAME_##kind, IR_##verdict, {names, sizeof(names) - 1}},

extern const struct ir_meaning ir_meanings[];

/* That of the first row with the name. A linear search. */
enum ir_verdict ir_verdict_on(const struct ir_meaning *rows, enum ir_name_kind kind, struct span name);

struct ir_convention_name {
  struct span spelling;
  uint16_t number;
};

/* Removes the first from a row's names. */
struct ir_convention_name ir_take_convention(struct span *names);

/* The spelling is set if it is known. */
enum ir_verdict ir_verdict_on_convention(uint16_t number, struct span *spelling);
