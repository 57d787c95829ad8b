#include "cli/command.h"

static void append_escaped(struct buffer *text, const char *path) {
  for (; *path; path++) {
    if (*path == ' ' || *path == '#') buffer_byte(text, '\\');
    if (*path == '$') buffer_byte(text, '$');
    buffer_byte(text, (uint8_t)*path);
  }
}

static void append_prerequisite(struct buffer *text, const char *path) {
  if (!strcmp(path, "-")) return;
  buffer_byte(text, ' ');
  append_escaped(text, path);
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
    append_escaped(&text, output);
  buffer_byte(&text, ':');
  if (command->action == ACTION_MERGE) {
    array_for_each (shard, &command->inputs) append_prerequisite(&text, *shard);
  } else {
    append_prerequisite(&text, command->sources.items[job]);
  }
  array_for_each (file, &command->flag_files) append_prerequisite(&text, *file);
  buffer_byte(&text, '\n');
  command_write(command, path, buffer_span(&text));
}
