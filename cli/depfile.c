/* Dependency files, for Make and Ninja. Ninja reads fewer escapes, so a name has only those that Make needs. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include <jansson.h>

#include "cli/command.h"

/* Make takes a name for a pattern if that matches any file. */
static bool matches_as_pattern(const char *path) {
  glob_t matches;
  if (!strchr(path, '[') || glob(path, 0, NULL, &matches)) return false;
  globfree(&matches);
  return true;
}

void append_make_name(struct buffer *text, const char *path, bool is_target) {
  if (strchr(path, '\n'))
    fail(text->arena->failure, FAILURE_INPUT, "a dependency file cannot hold the name '%s'", path);
  bool is_pattern = matches_as_pattern(path);
  for (size_t backslashes = 0; *path; backslashes = *path++ == '\\' ? backslashes + 1 : 0) {
    /* Make looks for a semicolon twice, and halves the backslashes before such a letter each time. */
    size_t escapes = *path == ';' ? 3 : strchr(is_target ? " \t#:%" : " \t#:|", *path) || (*path == '[' && is_pattern);
    for (size_t i = 0; i < escapes * (backslashes + 1); i++) buffer_byte(text, '\\');
    if (*path == '$') buffer_byte(text, '$');
    if (*path == '=' && is_target)
      buffer_text(text, "$(strip =)");
    else
      buffer_byte(text, (uint8_t)*path);
  }
}

static void append_prerequisite(struct buffer *text, const char *path) {
  if (!strcmp(path, "-")) return;
  /* To Make, "x.o: a=b" sets a variable, and Ninja reads no escape of that. Both take it after another name, and the
   * output does depend on this program. */
  char self[PATH_MAX];
  bool is_misread = text->data[text->length - 1] == ':' && strchr(path, '=');
  bool leads = is_misread && realpath("/proc/self/exe", self) && !strchr(self, '=');
  buffer_byte(text, ' ');
  if (leads) {
    append_make_name(text, self, false);
    buffer_byte(text, ' ');
  }
  append_make_name(text, path, is_misread && !leads);
}

/* As with cc -MD, x.o gets x.d. */
const char *depfile_path(struct command *command, uint32_t job) {
  if (command->depfile || !command->writes_depfiles) return command->depfile;
  const char *output = command->jobs.items[job].output_path, *dot = strrchr(output, '.');
  size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - output) : strlen(output);
  return command_format(command, "%.*s.d", (int)stem, output);
}

void write_depfile(struct command *command, uint32_t job) {
  const char *output = command->jobs.items[job].output_path, *path = depfile_path(command, job);
  if (!path) return;
  struct buffer text = {.arena = &command->arena};
  if (command->depfile_target)
    buffer_text(&text, command->depfile_target);
  else
    append_make_name(&text, output, true);
  buffer_byte(&text, ':');
  if (command->action == ACTION_MERGE) {
    array_for_each (shard, &command->inputs) append_prerequisite(&text, *shard);
  } else {
    append_prerequisite(&text, command->sources.items[job]);
  }
  json_t *included = json_array_get(command->includes, job);
  for (size_t i = 0; i < json_array_size(included); i++)
    append_prerequisite(&text, json_string_value(json_array_get(included, i)));
  array_for_each (file, &command->flag_files) append_prerequisite(&text, *file);
  buffer_byte(&text, '\n');
  command_write(command, path, buffer_span(&text));
}
