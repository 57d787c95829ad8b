/* A step of a function's compilation. --print-after, --verify and the profile know it by its name. */
#pragma once

#include "machine/code.h"
#include "perf/profile.h"

/* It has one of the two functions. Scratch memory is emptied after each pass. */
struct pass {
  const char *name;
  enum phase phase; /* the group of passes that it is in */
  bool is_optional; /* -O0 leaves it out */
  void (*on_graph)(struct dag *dag);
  void (*on_code)(struct machine_code *code);
};

struct pass_list {
  const struct pass *items;
  unsigned count;
};

#define PASS_LIST(passes) \
  { passes, COUNT_OF(passes) }
