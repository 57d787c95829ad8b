/* Archives, flag files and manifests, as far as the list of jobs. */
#include "base/map.h"
#include "cli/command.h"
#include "tests/fuzz/fuzz.h"

static bool lists_archive;

/* Whatever path the input names, only the scratch folder is read. */
const char *__wrap_command_path(struct command *command, const char *path);
const char *__wrap_command_path(struct command *command, const char *path) {
  if (lists_archive) expect(!strcmp(path, "lib.a") || (!strncmp(path, "out/lib", 7) && !strstr(path, "/../")));
  char *flat = arena_copy(&command->arena, path, strlen(path) + 1);
  for (char *slash = flat; (slash = strchr(slash, '/'));) *slash = '\1';
  return scratch_path(&command->arena, flat);
}

static bool prepare(const char *const *words, size_t count) {
  char *text;
  size_t size;
  FILE *messages = open_memstream(&text, &size);
  struct command command;
  command_init(&command, &(struct name_guard){0}, messages, messages);
  bool is_accepted = command_prepare(&command, words, count);
  array_for_each (job, &command.jobs)
    if (job->input) hash_bytes(job->input, job->input_size);
  command_destroy(&command);
  fclose(messages);
  expect(is_accepted || size);
  free(text);
  return is_accepted;
}

bool fuzz_archive(struct span input, struct arena *arena) {
  lists_archive = true;
  write_file(scratch_path(arena, "lib.a"), input);
  return prepare((const char *[]){"--out-dir=out", "lib.a"}, 2);
}

/* The file `flags`, then one that it may name: `more`. */
bool fuzz_flag_files(struct span input, struct arena *arena) {
  write_file(scratch_path(arena, "flags"), take_file(&input));
  write_file(scratch_path(arena, "more"), input);
  return prepare((const char *[]){"@flags"}, 1);
}
