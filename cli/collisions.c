/* Files are compared by name, and those that exist also by identity, which sees through links and other spellings. */
#include "base/map.h"
#include "cli/command.h"

struct outputs {
  struct name_map by_name, by_identity;
  word_array contents; /* for messages */
};

static struct span name_of(struct command *command, const char *path) {
  return span_of(tidy_path(command, path, false));
}

/* Empty unless it is a regular file. */
static struct span identity_of(struct command *command, const char *path) {
  struct stat status;
  if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode)) return (struct span){0};
  uint64_t identity[] = {status.st_dev, status.st_ino};
  return arena_copy_span(&command->arena, (struct span){(const char *)identity, sizeof identity});
}

static void add_output(struct command *command, struct outputs *outputs, const char *path, const char *contents) {
  uint32_t *first = name_map_at(&command->arena, &outputs->by_name, name_of(command, path));
  if (*first != MAP_ABSENT)
    command_fail(command, "'%s' and '%s' would both be written to '%s'%s", outputs->contents.items[*first], contents,
                 path, command->output && command->jobs.count > 1 ? "; use --out-dir instead of -o" : "");
  *first = outputs->contents.count;
  array_push(&command->arena, &outputs->contents, contents);
  struct span identity = identity_of(command, path);
  if (identity.length) *name_map_at(&command->arena, &outputs->by_identity, identity) = 0;
}

/* Several of these may go to one stream or device. */
static void add_side_output(struct command *command, struct outputs *outputs, const char *path, const char *flag) {
  struct stat status;
  if (path && strcmp(path, "-") != 0 && (stat(path, &status) || S_ISREG(status.st_mode)))
    add_output(command, outputs, path, flag);
}

static void protect(struct command *command, const struct outputs *outputs, const word_array *inputs) {
  for (uint32_t i = 0; i < inputs->count; i++) {
    if (!strcmp(inputs->items[i], "-")) continue;
    const char *path = command_path(command, inputs->items[i]);
    struct span identity = outputs->by_identity.count ? identity_of(command, path) : (struct span){0};
    if (name_map_get(&outputs->by_name, name_of(command, path)) != MAP_ABSENT ||
        (identity.length && name_map_get(&outputs->by_identity, identity) != MAP_ABSENT))
      command_fail(command, "%s: an output would overwrite this input", inputs->items[i]);
  }
}

void refuse_collisions(struct command *command) {
  struct outputs outputs = {0};
  for (uint32_t i = 0; i < command->jobs.count; i++) {
    const struct dagmill_job *job = &command->jobs.items[i];
    if (!job->flags || strcmp(file_type_of(job->flags), "null") != 0)
      add_output(command, &outputs, job->output_path, job->input_path);
    add_side_output(command, &outputs, depfile_path(command, i), command->depfile ? "-MF" : "-MD");
  }
  add_side_output(command, &outputs, command->report, "--report");
  add_side_output(command, &outputs, command->profile, "--profile");
  add_side_output(command, &outputs, command->page, "--html");
  add_side_output(command, &outputs, command->folded, "--folded");
  add_side_output(command, &outputs, command->trace, "--trace");
  protect(command, &outputs, command->action == ACTION_COMPILE ? &command->sources : &command->inputs);
  protect(command, &outputs, &command->flag_files);
}
