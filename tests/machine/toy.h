/* A small machine that is hard to allocate for, random programs for it, and a simulator that runs them before and
 * after allocation. */
#pragma once

#include "machine/target.h"

enum toy_bank { TOY_INTEGERS, TOY_TUPLES, TOY_ACCUMULATORS };

enum toy_class {
  TOY_NARROW = 1,
  TOY_WIDE,
  TOY_VECTOR, /* an integer register's whole width, which calls do not keep */
  TOY_SINGLE,
  TOY_PAIR,
  TOY_TRIPLE,
  TOY_QUAD,
  TOY_ACCUMULATOR,
  TOY_CLASS_COUNT
};

enum {
  TOY_INTEGER = 1, /* the first unit of each bank; the last four integers and tuple units are callee-saved */
  TOY_INTEGER_COUNT = 10,
  TOY_TUPLE = 56, /* so that the bank lies across two words */
  TOY_TUPLE_COUNT = 20,
  TOY_ACCUMULATOR_UNIT = 80,
  TOY_SPECIAL = 81, /* in no class, but may be demanded */
  TOY_UNIT_COUNT
};

enum {
  TOY_MIX = M_FIRST_TARGET, /* each definition is a hash of the uses */
  TOY_MULTIPLY,             /* the same, and clobbers the accumulator */
  TOY_PRINT,
  TOY_CALL,
  TOY_BRANCH, /* takes the edge that the hash of its uses picks */
  TOY_RETURN
};

struct toy_program {
  struct function function;
  struct fragment fragment;
  struct options options;
  struct machine_target target;
  struct register_class classes[TOY_CLASS_COUNT];
  struct register_set call_clobbers, asm_clobbers;
  struct machine_code code;
};

struct toy_program *toy_generate(struct arena *arena, uint64_t seed);

struct toy_result {
  uint64_t printed; /* a hash, of up to a limit of values */
  uint32_t variables_seen, frameless_returns;
};

/* The code may be in SSA form, allocated, or partly so. After layout the run fails if it touches the frame too early,
 * loses a callee-saved register, or if a debug span is wrong. */
struct toy_result toy_run(const struct machine_code *code);
