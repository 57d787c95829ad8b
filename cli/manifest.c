/* {"version": 1, "flags": [...], "modules": [{"input": "a.bc", "output": "a.o", "flags": ["-O1"]}, ...]} */
#include <jansson.h>

#include "cli/command.h"

static void add_flags(struct command *command, const json_t *list, word_array *flags) {
  if (list && !json_is_array(list)) command_fail(command, "%s: \"flags\" must be a list", command->manifest);
  for (size_t i = 0; i < json_array_size(list); i++) {
    const char *flag = json_string_value(json_array_get(list, i));
    char message[sizeof command->failure.message] = "a flag must be a string that starts with a dash";
    if (!flag || flag[0] != '-' || !dagmill_check_flag(flag, message, sizeof message))
      command_fail(command, "%s: %s", command->manifest, message);
    array_push(&command->arena, flags, flag);
  }
}

static void add_module(struct command *command, json_t *module, size_t index, const json_t *shared_flags) {
  const char *input, *output = NULL;
  json_t *own_flags = NULL;
  json_error_t error;
  if (json_unpack_ex(module, &error, JSON_STRICT, "{s:s, s?s, s?o}", "input", &input, "output", &output, "flags",
                     &own_flags))
    command_fail(command, "%s: module %zu takes \"input\", \"output\" and \"flags\": %s", command->manifest, index,
                 error.text);
  if (output && output[0] != '/' && command->output_folder)
    output = command_format(command, "%s/%s", command->output_folder, output);
  word_array flags = {0};
  add_flags(command, shared_flags, &flags);
  add_flags(command, own_flags, &flags);
  add_input(command, input, output, &flags);
}

void add_manifest(struct command *command, const char *path) {
  struct span text = command_read(command, command_path(command, path));
  array_push(&command->arena, &command->flag_files, path);
  span_take(&text, "\xef\xbb\xbf");
  json_error_t error;
  command->manifest_tree = json_loadb(text.data, text.length, JSON_REJECT_DUPLICATES, &error);
  if (!command->manifest_tree) command_fail(command, "%s:%d:%d: %s", path, error.line, error.column, error.text);
  double version;
  json_t *flags = NULL, *modules;
  if (json_unpack_ex(command->manifest_tree, &error, JSON_STRICT, "{s:F, s?o, s:o}", "version", &version, "flags",
                     &flags, "modules", &modules))
    command_fail(command, "%s: a manifest takes \"version\", \"flags\" and \"modules\": %s", path, error.text);
  if (version != 1 || !json_is_array(modules))
    command_fail(command, "%s: a manifest needs \"version\": 1 and a list of \"modules\"", path);
  for (size_t i = 0; i < json_array_size(modules); i++) add_module(command, json_array_get(modules, i), i, flags);
}
