/* The linker sends allocations and system calls here first, and the chosen one goes wrong. */
#pragma once

#include "base/arena.h"

enum fault { FAIL_ONCE, FAIL_FROM_THEN_ON, INTERRUPT, SHORTEN, FAULT_KINDS };

extern struct injection {
  enum fault fault;
  uint64_t is_armed, calls, chosen;
  bool lacks_nameless_files;
  /* Whether an allocation that its arena has room for is a call too. Arenas report those only under ASan. */
  bool (*is_counted)(const struct arena *arena);
} injection;
