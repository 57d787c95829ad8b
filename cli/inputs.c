/* From the inputs that a user names to jobs, each with an output of its own. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/map.h"
#include "cli/command.h"
#include "io/archive.h"

static const char *extension_of(const char *path) {
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
  return dot && dot != name ? dot : name + strlen(name);
}

static const char *const module_extensions[] = {".bc", ".ll", NULL};

static bool has_extension(const char *path, const char *const *extensions) {
  while (*extensions && strcmp(extension_of(path), *extensions) != 0) extensions++;
  return *extensions;
}

const char *tidy_path(struct command *command, const char *path, bool stays_inside) {
  struct buffer tidy = {.arena = &command->arena};
  for (struct span rest = span_of(path); rest.length;) {
    struct span part = span_split(&rest, '/');
    if (!part.length || span_is(part, ".") || (stays_inside && span_is(part, ".."))) continue;
    if (tidy.length || (path[0] == '/' && !stays_inside)) buffer_byte(&tidy, '/');
    buffer_append(&tidy, part.data, part.length);
  }
  buffer_byte(&tidy, 0);
  return (const char *)tidy.data;
}

/* Later flags win, so a default goes first. */
static const char *const *flags_for(struct command *command, const char *output, const word_array *own) {
  word_array flags = {0};
  if (command->acts_as_llc || (output && !strcasecmp(extension_of(output), ".s")))
    array_push(&command->arena, &flags, "-filetype=asm");
  array_for_each (flag, &command->flags) array_push(&command->arena, &flags, *flag);
  for (uint32_t i = 0; own && i < own->count; i++) array_push(&command->arena, &flags, own->items[i]);
  array_push(&command->arena, &flags, NULL);
  return flags.items;
}

const char *file_type_of(const char *const *flags) {
  const char *type = "obj";
  for (; *flags; flags++) {
    struct span flag = span_of(*flags + ((*flags)[1] == '-'));
    if (span_take(&flag, "-filetype=")) type = flag.data;
  }
  return type;
}

static const char *default_output(struct command *command, const char *input, const char *file_type) {
  if (!strcmp(input, "-") && !command->output_folder) return "-";
  if (command->output_folder)
    input = command_format(command, "%s/%s", command->output_folder, tidy_path(command, input, true));
  int stem = (int)(extension_of(input) - input);
  if (command->shard_count) return command_format(command, "%.*s.%u.shard", stem, input, command->shard_index);
  return command_format(command, "%.*s.%c", stem, input, strcmp(file_type, "asm") ? 'o' : 's');
}

/* `name` is what a default output is named after. */
static void add_job(struct command *command, struct dagmill_job job, const char *source, const char *name,
                    const word_array *own_flags) {
  job.flags = flags_for(command, job.output_path, own_flags);
  const char *file_type = file_type_of(job.flags);
  if (!job.output_path) {
    job.output_path = default_output(command, name, file_type);
    if (!strcmp(job.output_path, "-") && !strcmp(file_type, "obj") && isatty(STDOUT_FILENO))
      command_fail(command, "an object is not written to a terminal; name a file with -o");
  }
  job.output_path = command_path(command, job.output_path);
  job.shard_index = command->shard_index;
  job.shard_count = command->shard_count;
  array_push(&command->arena, &command->jobs, job);
  array_push(&command->arena, &command->sources, source);
}

/* The member m.o of lib.a is compiled as if it were lib/m.o, and a second of that name as lib/m-2.o. */
static bool add_archive(struct command *command, const char *path, const char *output, const word_array *own_flags) {
  struct archive archive;
  if (!archive_open(&archive, command_read(command, command_path(command, path)), path, &command->failure))
    return false;
  if (!command->output_folder && !output) command_fail(command, "%s: an archive needs --out-dir", path);
  struct name_map repeats = {0};
  for (struct span name, contents; archive_next(&archive, &name, &contents);) {
    const char *member = tidy_path(command, command_format(command, "%.*s", SPAN_ARGUMENTS(name)), true);
    struct span stem = {member, (size_t)(extension_of(member) - member)};
    uint32_t *count = name_map_at(&command->arena, &repeats, stem);
    *count = *count == MAP_ABSENT ? 1 : *count + 1;
    const char *as_if = command_format(command, "%.*s/%.*s%s.bc", (int)(extension_of(path) - path), path,
                                       SPAN_ARGUMENTS(stem), *count > 1 ? command_format(command, "-%u", *count) : "");
    struct dagmill_job job = {command_format(command, "%s(%s)", path, member), contents.data, contents.length,
                              .output_path = output};
    const char *source = archive.is_thin ? thin_member_path(&archive, name, &command->arena) : path;
    if (archive.is_thin) job = (struct dagmill_job){.input_path = command_path(command, source), .output_path = output};
    add_job(command, job, source, as_if, own_flags);
  }
  return true;
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const struct dirent *next_item(struct command *command, const char *folder) {
  errno = 0;
  const struct dirent *item = readdir(command->listing);
  if (!item && errno) fail_system(&command->failure, errno, "cannot list", folder);
  return item;
}

struct folder {
  const char *path;
  const struct folder *parent;
  uint64_t identity[2];
};

struct walk {
  const char *const *extensions;
  word_array files;
  ARRAY(struct folder *) waiting;
  struct name_map visits; /* by identity */
};

/* A link may lead back to a folder. Under --out-dir each other way to it has outputs of its own. */
static bool should_enter(struct command *command, struct walk *walk, struct folder *folder) {
  enum { MOST_WAYS = 256 };
  struct stat status;
  if (stat(command_path(command, folder->path), &status))
    fail_system(&command->failure, errno, "cannot list", folder->path);
  folder->identity[0] = status.st_dev;
  folder->identity[1] = status.st_ino;
  uint32_t *visits =
      name_map_at(&command->arena, &walk->visits, (struct span){(char *)folder->identity, sizeof folder->identity});
  if (*visits == MAP_ABSENT) {
    *visits = 1;
    return true;
  }
  for (const struct folder *above = folder->parent; above; above = above->parent)
    if (!memcmp(above->identity, folder->identity, sizeof folder->identity)) return false;
  if (command->output_folder && ++*visits > MOST_WAYS)
    command_fail(command, "%s: links lead to this folder in more than %d ways", folder->path, MOST_WAYS);
  return command->output_folder;
}

static void list_folder(struct command *command, struct walk *walk, const struct folder *folder) {
  command->listing = opendir(command_path(command, folder->path));
  if (!command->listing) fail_system(&command->failure, errno, "cannot list", folder->path);
  for (const struct dirent *item; (item = next_item(command, folder->path));) {
    if (item->d_name[0] == '.') continue;
    struct folder inner = {command_format(command, "%s/%s", folder->path, item->d_name), folder, {0}};
    struct stat status;
    bool is_folder = item->d_type == DT_UNKNOWN || item->d_type == DT_LNK
                         ? !stat(command_path(command, inner.path), &status) && S_ISDIR(status.st_mode)
                         : item->d_type == DT_DIR;
    if (is_folder)
      array_push(&command->arena, &walk->waiting, arena_copy(&command->arena, &inner, sizeof inner));
    else if (has_extension(inner.path, walk->extensions))
      array_push(&command->arena, &walk->files, inner.path);
  }
  closedir(command->listing);
  command->listing = NULL;
}

static void add_file(struct command *command, const char *path, const char *output, const word_array *own_flags) {
  add_job(command, (struct dagmill_job){.input_path = command_path(command, path), .output_path = output}, path, path,
          own_flags);
}

word_array files_below(struct command *command, const char *root, const char *const *extensions) {
  struct walk walk = {.extensions = extensions};
  struct folder top = {.path = root};
  array_push(&command->arena, &walk.waiting, &top);
  /* Breadth first, so that of several ways to a folder the shortest names it. */
  for (uint32_t i = 0; i < walk.waiting.count; i++)
    if (should_enter(command, &walk, walk.waiting.items[i])) list_folder(command, &walk, walk.waiting.items[i]);
  if (walk.files.count) qsort((void *)walk.files.items, walk.files.count, sizeof *walk.files.items, compare_paths);
  return walk.files;
}

static void add_folder(struct command *command, const char *root, const word_array *own_flags) {
  word_array modules = files_below(command, root, module_extensions);
  if (!modules.count) command_fail(command, "%s: this folder holds no .bc or .ll file", root);
  array_for_each (path, &modules) add_file(command, tidy_path(command, *path, false), NULL, own_flags);
}

void add_input(struct command *command, const char *path, const char *output, const word_array *own_flags) {
  struct stat status;
  if (!strcmp(extension_of(path), ".a") && add_archive(command, path, output, own_flags)) return;
  if (!output && !has_extension(path, module_extensions) && !stat(command_path(command, path), &status) &&
      S_ISDIR(status.st_mode))
    add_folder(command, path, own_flags);
  else
    add_file(command, path, output, own_flags);
}

static void list_merge(struct command *command) {
  if (!command->output || !command->inputs.count) command_fail(command, "usage: dagmill merge SHARD... -o FILE");
  if (command->flags.count)
    command_fail(command, "merge takes its flags from the shards; drop '%s'", command->flags.items[0]);
  array_for_each (path, &command->inputs) *path = command_path(command, *path);
  array_push(&command->arena, &command->jobs,
             (struct dagmill_job){.input_path = command->inputs.items[0],
                                  .output_path = command_path(command, command->output)});
}

void list_jobs(struct command *command) {
  if (command->action == ACTION_MERGE) {
    list_merge(command);
    return;
  }
  if (command->output && command->output_folder) command_fail(command, "-o and --out-dir exclude each other");
  if (!command->inputs.count && !command->manifest) {
    if (!command->acts_as_llc && command->flag_files.count)
      command_fail(command, "no input; '%s' names none", array_last(&command->flag_files));
    if (!command->acts_as_llc) command_fail(command, "no input; name a .bc or .ll file, or see --help");
    array_push(&command->arena, &command->inputs, "-");
  }
  array_for_each (path, &command->inputs) add_input(command, *path, command->output, NULL);
  if (command->manifest) add_manifest(command, command->manifest);
  if (command->depfile && command->jobs.count > 1) command_fail(command, "-MF needs a single module; use -MD");
}
