/* {"version": 1, "flags": [...], "modules": [{"input": "a.bc", "output": "a.o", "flags": ["-O1"]}, ...]} */
#include <cjson/cJSON.h>

#include "cli/command.h"

static void refuse_unknown_keys(struct command *command, const cJSON *object, const char *known) {
  if (!cJSON_IsObject(object))
    command_fail(command, "%s: expected an object with the keys%s", command->manifest, known);
  for (const cJSON *member = object->child; member; member = member->next)
    if (!strstr(known, command_format(command, " \"%s\"", member->string)))
      command_fail(command, "%s: unknown key \"%s\"; expected%s", command->manifest, member->string, known);
}

static void add_flags(struct command *command, const cJSON *object, word_array *flags) {
  const cJSON *list = cJSON_GetObjectItemCaseSensitive(object, "flags");
  if (list && !cJSON_IsArray(list)) command_fail(command, "%s: \"flags\" must be a list", command->manifest);
  for (const cJSON *flag = list ? list->child : NULL; flag; flag = flag->next) {
    char message[sizeof command->failure.message] = "a flag must be a string that starts with a dash";
    if (!cJSON_IsString(flag) || flag->valuestring[0] != '-' ||
        !dagmill_check_flag(flag->valuestring, message, sizeof message))
      command_fail(command, "%s: %s", command->manifest, message);
    array_push(&command->arena, flags, flag->valuestring);
  }
}

static void add_module(struct command *command, const cJSON *module) {
  refuse_unknown_keys(command, module, " \"input\" \"output\" \"flags\"");
  const char *input = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(module, "input"));
  const cJSON *output = cJSON_GetObjectItemCaseSensitive(module, "output");
  if (!input || (output && !cJSON_IsString(output)))
    command_fail(command, "%s: a module's \"input\" and \"output\" must be paths", command->manifest);
  const char *path = cJSON_GetStringValue(output);
  if (path && path[0] != '/' && command->output_folder)
    path = command_format(command, "%s/%s", command->output_folder, path);
  word_array flags = {0};
  add_flags(command, command->manifest_tree, &flags);
  add_flags(command, module, &flags);
  add_input(command, input, path, &flags);
}

void add_manifest(struct command *command, const char *path) {
  struct span text = command_read(command, command_path(command, path));
  array_push(&command->arena, &command->flag_files, path);
  span_take(&text, "\xef\xbb\xbf");
  const char *end = text.data;
  const cJSON *root = command->manifest_tree = cJSON_ParseWithLengthOpts(text.data, text.length, &end, false);
  if (!root) {
    unsigned line = 1;
    for (const char *at = text.data; at < end; at++) line += *at == '\n';
    command_fail(command, "%s:%u: this is not valid JSON", path, line);
  }
  refuse_unknown_keys(command, root, " \"version\" \"flags\" \"modules\"");
  const cJSON *version = cJSON_GetObjectItemCaseSensitive(root, "version");
  const cJSON *modules = cJSON_GetObjectItemCaseSensitive(root, "modules");
  if (!cJSON_IsNumber(version) || version->valueint != 1 || !cJSON_IsArray(modules))
    command_fail(command, "%s: a manifest needs \"version\": 1 and a list of \"modules\"", path);
  for (const cJSON *module = modules->child; module; module = module->next) add_module(command, module);
}
