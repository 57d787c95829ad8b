/* One profile or two, through every report. */
#include "perf/report/report.h"
#include "tests/fuzz/fuzz.h"

static void report(struct span files, struct arena *arena) {
  struct profile first = {.arena = arena}, both = {.arena = arena};
  struct span json = take_file(&files);
  profile_read(&first, json, "first");
  profile_read(&both, json, "first");
  if (files.length) profile_read(&both, files, "second");
  void (*const writers[])(const struct profile *, struct buffer *) = {print_times, print_counts, write_folded,
                                                                      write_trace, write_page};
  for (size_t i = 0; i < COUNT_OF(writers); i++) writers[i](&both, &(struct buffer){.arena = arena});
  print_difference(&first, &both, &(struct buffer){.arena = arena});
}

bool fuzz_profiles(struct span input, struct arena *arena) {
  static struct failure failure;
  static struct arena own;
  if (!own.failure) arena_init(&own, &arena->allocator, &failure);
  arena_reset(&own, 1 << 20);
  if (setjmp(failure.jump)) {
    expect(failure.kind == FAILURE_INPUT);
    return false;
  }
  report(input, &own);
  return true;
}
