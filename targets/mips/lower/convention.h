/* Where the o32, n32 and n64 conventions put arguments and results, and how a value becomes words. */
#pragma once

#include "targets/mips/lower.h"

/* o32 callers reserve the stack words of the four argument registers. Under n32 and n64 those of the eight lie below
 * the stack pointer, where a callee may save them. */
enum { O32_HOME_BYTES = 16, N64_HOME_BYTES = 64 };

/* A register's worth of a value. */
struct abi_part {
  dag_type type;   /* legal: a word, an i32 that a 64-bit register holds sign-extended, or a float */
  register_id reg; /* or NO_REGISTER for the stack */
  int64_t offset;  /* from the stack pointer at the call: where it is, or where its register would be saved */
};

/* The registers that a list of arguments or results has taken so far. */
struct convention {
  struct dag *dag;
  const struct mips_subtarget *cpu;
  dag_type word;
  unsigned word_bytes;
  enum { FOR_ARGUMENTS, FOR_FAST_ARGUMENTS, FOR_RESULTS } role;
  bool is_variadic, has_overflowed;
  unsigned integers, floats;
  int64_t offset;
  node_id stack;                /* for moving_argument_base */
  ARRAY(struct abi_part) parts; /* of the last value, in the order of memory */
};

struct convention convention_for_arguments(struct dag *dag, const struct abi_signature *signature);
struct convention convention_for_results(struct dag *dag);
bool results_fit_in_registers(struct dag *dag, const struct abi_signature *signature);

/* Whether a 64-bit register is sure to hold it as a sign-extended i32. */
bool is_short_word(const struct convention *convention, const struct abi_value *value);

/* Whether it travels as it is, in one integer register or stack word. Most values do, and need no list of parts. */
static inline bool is_one_word(const struct convention *convention, const struct abi_value *value) {
  return likely(value->type == convention->word) || (value->type == TYPE_I32 && is_short_word(convention, value));
}

/* Most signatures need no struct convention: argument N is in $4 + N under any convention, and a result in $2. */
static inline bool is_plain_value(dag_type word, const struct abi_value *value) {
  bool is_short = value->type == TYPE_I32 && value->extension == EXTEND_SIGN && !value->is_inreg;
  return (value->type == word || is_short) && !value->is_byval;
}

static inline bool has_plain_results(const struct dag *dag, const struct abi_signature *signature) {
  return !signature->result_count ||
         (signature->result_count == 1 && is_plain_value(dag->target->word_type, signature->results));
}

static inline bool is_plain_signature(const struct dag *dag, const struct abi_signature *signature) {
  dag_type word = dag->target->word_type;
  if (signature->argument_count > (word == TYPE_I32 ? 4U : 8U)) return false;
  for (uint32_t i = 0; i < signature->argument_count; i++)
    if (!is_plain_value(word, &signature->arguments[i])) return false;
  return has_plain_results(dag, signature);
}

struct abi_part assign_word(struct convention *convention, dag_type type);

/* Assigns `parts` for the next value. */
void assign_value(struct convention *convention, const struct abi_value *value);

/* Assigns the words of a byval argument that go in registers, and returns the offset of its first byte. */
int64_t assign_byval(struct convention *convention, const struct abi_value *value);

/* Assigns the argument registers that are left, as a variadic function must save them. */
void assign_remaining_words(struct convention *convention);

/* Between the value just assigned and a node for each of its parts. */
void split_value(struct convention *convention, const struct abi_value *value, node_id *parts);
node_id join_value(struct convention *convention, const struct abi_value *value, const node_id *parts);
