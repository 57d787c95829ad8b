/* Linked into the command. FAULT=N makes call N fail. Without it, the last message counts the calls.
 * With NO_TMPFILE set, the file system seems to lack O_TMPFILE. */
#include <stdio.h>
#include <stdlib.h>

#include "sched/atomics.h"
#include "tests/faults/inject.h"

/* The first arena in use is the command's own. */
static bool is_first_arena(const struct arena *arena) {
  static uint64_t first;
  return compare_and_swap(&first, 0, (uintptr_t)arena) || load_relaxed(&first) == (uintptr_t)arena;
}

int __real_main(int count, char **words);
int __wrap_main(int count, char **words);
int __wrap_main(int count, char **words) {
  const char *fault = getenv("FAULT");
  injection = (struct injection){.is_armed = true, .chosen = UINT64_MAX, .is_counted = is_first_arena};
  injection.lacks_nameless_files = getenv("NO_TMPFILE");
  if (fault) injection.chosen = strtoull(fault, NULL, 10);
  int status = __real_main(count, words);
  if (!fault) fprintf(stderr, "\n%llu", (unsigned long long)load_relaxed(&injection.calls));
  return status;
}
