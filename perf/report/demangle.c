#include <ctype.h>
#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perf/report/report.h"

static bool is_mangled(struct span name) {
  for (size_t i = 0; i < name.length; i++)
    if (!isalnum((unsigned char)name.data[i]) && !strchr("_.$", name.data[i])) return false;
  return span_starts_with(name, SPAN("_Z")) || span_starts_with(name, SPAN("_R"));
}

/* Files in memory rather than pipes, so that neither side can block the other. */
static bool run_filter(int input, int output) {
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions)) return false;
  pid_t child;
  bool has_started =
      !posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) &&
      !posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) &&
      !posix_spawnp(&child, "c++filt", &actions, NULL, (char *[]){"c++filt", "--no-verbose", NULL}, environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = -1;
  while (has_started && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

/* Empty if anything fails. */
static struct span filter(struct arena *arena, struct span names) {
  int input = memfd_create("mangled", MFD_CLOEXEC), output = memfd_create("demangled", MFD_CLOEXEC);
  bool is_done = pwrite(input, names.data, names.length, 0) == (ssize_t)names.length && run_filter(input, output);
  size_t size = is_done ? (size_t)lseek(output, 0, SEEK_END) : 0;
  char *text = arena_allocate(arena, size);
  if (pread(output, text, size, 0) != (ssize_t)size) size = 0;
  close(input);
  close(output);
  return (struct span){text, size};
}

void profile_demangle(struct profile *profile) {
  struct buffer names = {.arena = profile->arena};
  array_for_each (function, &profile->functions)
    if (is_mangled(function->name)) buffer_print(&names, "%.*s\n", SPAN_ARGUMENTS(function->name));
  struct span lines = names.length ? filter(profile->arena, buffer_span(&names)) : SPAN("");
  array_for_each (function, &profile->functions)
    if (lines.length && is_mangled(function->name)) function->name = span_split(&lines, '\n');
}
