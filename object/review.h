/* Holds a module's attributes, flags and features against the tables of meanings. Lowering does the same for what is
 * in a body. */
#pragma once

#include "ir/meanings.h"
#include "ir/module.h"
#include "object/fragment.h"
#include "object/options.h"

struct review_target {
  const char *name; /* the prefix of its attributes */
  const struct ir_meaning *meanings;
  const struct options *options;
};

/* Fails on what is refused, with `*current` at the function that has it. Warnings go in the fragment. */
void review_module(const struct ir_module *module, struct review_target target, struct fragment *fragment,
                   const struct ir_global **current);
