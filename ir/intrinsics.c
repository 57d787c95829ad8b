#include "ir/intrinsics.h"

#define OPCODE(opcode) IR_##opcode, IR_NOT_INTRINSIC
#define LIKE(intrinsic) IR_CALL, IR_INTRINSIC_##intrinsic
#define INTRINSIC(id, name, signature) {name, signature, IR_FAMILY_PLAIN, IR_CALL, IR_INTRINSIC_##id},
#define CONSTRAINED(id, name, signature, plain) \
  {"experimental.constrained." name, signature, IR_FAMILY_CONSTRAINED, plain},
#define PREDICATED(id, name, signature, plain) {"vp." name, signature, IR_FAMILY_PREDICATED, plain},

const struct ir_intrinsic_info ir_intrinsics[IR_INTRINSIC_COUNT] = {
    {"", "*:.", IR_FAMILY_PLAIN, IR_CALL, IR_NOT_INTRINSIC},
    {"", "*:.", IR_FAMILY_PLAIN, IR_CALL, IR_INTRINSIC_OTHER},
#include "ir/intrinsics.def"
};

/* The intrinsic with the longest name that is `name` up to a dot or the end. */
static enum ir_intrinsic longest_match(struct span name) {
  enum ir_intrinsic best = IR_INTRINSIC_OTHER;
  size_t best_length = 0;
  for (enum ir_intrinsic id = IR_INTRINSIC_OTHER + 1; id < IR_INTRINSIC_COUNT; id++) {
    const char *known = ir_intrinsics[id].name;
    size_t length = 0;
    while (length < name.length && known[length] && known[length] == name.data[length]) length++;
    if (known[length] || length <= best_length || (length < name.length && name.data[length] != '.')) continue;
    best = id;
    best_length = length;
  }
  return best;
}

enum ir_intrinsic ir_intrinsic_named(struct span name) {
  if (!span_take(&name, "llvm.")) return IR_NOT_INTRINSIC;
  if (span_is(name, "flt.rounds")) return IR_INTRINSIC_GET_ROUNDING;
  enum ir_intrinsic id = longest_match(name);
  /* Many have since lost this prefix. */
  return id == IR_INTRINSIC_OTHER && span_take(&name, "experimental.") ? longest_match(name) : id;
}
