/* An output is a name in a folder, so it is compared by the folder's identity and that name, which sees through links
 * and other spellings. Inputs are also compared by their own identity. */
#include "base/map.h"
#include "cli/command.h"

struct outputs {
  struct name_map by_place, by_identity;
  word_array contents; /* for messages */
  struct name_map folder_indices;
  word_array folder_places;
};

static const char *identity_of(struct command *command, const struct stat *status) {
  return command_format(command, "%llx:%llx", (unsigned long long)status->st_dev, (unsigned long long)status->st_ino);
}

/* The identity of the last folder on the way that exists, then the names of those that may yet be made. */
static const char *place_of_missing_folder(struct command *command, const char *folder) {
  enum { MOST_LINKS = 40 };
  const char *found = folder[0] == '/' ? "" : ".";
  word_array missing = {0};
  struct stat status;
  unsigned links = 0;
  for (struct span rest = span_of(folder); rest.length;) {
    struct span name = span_split(&rest, '/');
    if (!name.length || span_is(name, ".")) continue;
    const char *path = command_format(command, "%s/%.*s", found, SPAN_ARGUMENTS(name)), *target;
    if (missing.count && span_is(name, "..")) {
      missing.count--;
    } else if (!missing.count && !stat(path, &status)) {
      found = path;
    } else if (!missing.count && links++ < MOST_LINKS && (target = follow_links(&command->arena, path)) != path) {
      rest = span_of(command_format(command, "%s/%.*s", target, SPAN_ARGUMENTS(rest)));
      found = target[0] == '/' ? "" : ".";
    } else {
      array_push(&command->arena, &missing, basename(path));
    }
  }
  const char *place = stat(*found ? found : "/", &status) ? found : identity_of(command, &status);
  array_for_each (name, &missing) place = command_format(command, "%s/%s", place, *name);
  return place;
}

static struct span place_of(struct command *command, struct outputs *outputs, const char *path) {
  if (!strcmp(path, "-")) return span_of(path);
  const char *name = basename(path);
  uint32_t *index = name_map_at(&command->arena, &outputs->folder_indices, (struct span){path, (size_t)(name - path)});
  if (*index == MAP_ABSENT) {
    const char *folder = command_format(command, "%.*s.", (int)(name - path), path);
    struct stat status;
    *index = outputs->folder_places.count;
    array_push(&command->arena, &outputs->folder_places,
               stat(folder, &status) ? place_of_missing_folder(command, folder) : identity_of(command, &status));
  }
  return span_of(command_format(command, "%s/%s", outputs->folder_places.items[*index], name));
}

static void add_output(struct command *command, struct outputs *outputs, const char *path, const char *contents) {
  struct stat status;
  bool exists = strcmp(path, "-") != 0 && !lstat(path, &status);
  const char *destination = path;
  if (exists && S_ISLNK(status.st_mode)) {
    destination = follow_links(&command->arena, path);
    exists = !stat(path, &status);
  }
  uint32_t *first = name_map_at(&command->arena, &outputs->by_place, place_of(command, outputs, destination));
  if (*first != MAP_ABSENT)
    command_fail(command, "'%s' and '%s' would both be written to '%s'%s", outputs->contents.items[*first], contents,
                 path, command->output && command->jobs.count > 1 ? "; use --out-dir instead of -o" : "");
  *first = outputs->contents.count;
  array_push(&command->arena, &outputs->contents, contents);
  if (exists && S_ISREG(status.st_mode))
    *name_map_at(&command->arena, &outputs->by_identity, span_of(identity_of(command, &status))) = 0;
}

/* Several of these may go to one stream or device. */
static void add_side_output(struct command *command, struct outputs *outputs, const char *path, const char *flag) {
  struct stat status;
  if (path && strcmp(path, "-") != 0 && (stat(path, &status) || S_ISREG(status.st_mode)))
    add_output(command, outputs, path, flag);
}

static void protect(struct command *command, struct outputs *outputs, const word_array *inputs) {
  for (uint32_t i = 0; i < inputs->count; i++) {
    if (!strcmp(inputs->items[i], "-")) continue;
    const char *path = command_path(command, inputs->items[i]);
    struct stat status;
    if (name_map_get(&outputs->by_place, place_of(command, outputs, path)) != MAP_ABSENT ||
        (outputs->by_identity.count && !stat(path, &status) &&
         name_map_get(&outputs->by_identity, span_of(identity_of(command, &status))) != MAP_ABSENT))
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
