#include "cli/command.h"

#include <errno.h>
#include <jansson.h>
#include <stdarg.h>

#include "cli/console.h"

void command_init(struct command *command, struct name_guard *guard, FILE *out, FILE *messages) {
  *command = (struct command){.out = out, .messages = messages, .guard = guard};
  arena_init(&command->arena, &system_allocator, &command->failure);
}

void command_destroy(struct command *command) {
  array_for_each (file, &command->open_files) input_close(file);
  output_close(&command->side_output);
  if (command->listing) closedir(command->listing);
  json_decref(command->manifest_tree);
  json_decref(command->includes);
  arena_destroy(&command->arena);
}

const char *command_format(struct command *command, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = arena_allocate(&command->arena, size);
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

const char *command_path(struct command *command, const char *path) {
  if (command->owns_no_streams && !strcmp(path, "-")) command_fail(command, "a request must name files, not '-'");
  if (!command->folder || path[0] == '/' || !strcmp(path, "-")) return path;
  return command_format(command, "%s/%s", command->folder, path);
}

struct span command_read(struct command *command, const char *path) {
  struct stat status;
  if (!stat(path, &status) && S_ISDIR(status.st_mode)) fail_system(&command->failure, EISDIR, "cannot read", path);
  array_push(&command->arena, &command->open_files, (struct input){0});
  struct input *file = &array_last(&command->open_files);
  if (!input_try_open(file, &command->arena, path)) fail_system(&command->failure, errno, "cannot open", path);
  return file->bytes;
}

void command_write(struct command *command, const char *path, struct span contents) {
  output_open(&command->side_output, &command->arena, command->guard, path);
  output_append(&command->side_output, contents.data, contents.length);
  output_publish(&command->side_output);
  output_close(&command->side_output);
}

/* Runs a step, and reports its failure. */
static bool attempt(struct command *command, void (*step)(struct command *command, void *argument), void *argument) {
  if (setjmp(command->failure.jump)) {
    console_message(command, DAGMILL_ERROR, command->failure.message);
    return false;
  }
  step(command, argument);
  return true;
}

static void read_words(struct command *command, void *words) {
  parse_arguments(command, ((word_array *)words)->items, ((word_array *)words)->count);
  array_for_each (flag, &command->ignored_flags)
    console_message(command, DAGMILL_WARNING, command_format(command, "'%.100s' has no effect in dagmill", *flag));
  if (command->action == ACTION_COMPILE || command->action == ACTION_MERGE) list_jobs(command);
  refuse_collisions(command);
}

static void write_side_files(struct command *command, void *console) {
  for (uint32_t i = 0; i < command->jobs.count; i++)
    if (!command->jobs.items[i].status) write_depfile(command, i);
  if (command->report) command_write(command, command->report, console_report(console));
}

static void report_step(struct command *command, void *json) {
  if (json)
    report_recording(command, *(struct span *)json);
  else
    run_report(command);
}

static void take_profile(void *context, const char *json, size_t size) {
  struct console *console = context;
  console_erase_bar(console);
  console->has_failed |= !attempt(console->command, report_step, &(struct span){json, size});
}

bool command_prepare(struct command *command, const char *const *words, size_t count) {
  return attempt(command, read_words, &(word_array){(const char **)words, (uint32_t)count, 0});
}

static int run_jobs(struct command *command, struct dagmill_pool *pool) {
  struct console console;
  console_init(&console, command);
  struct dagmill_run run = {.diagnostic = console_diagnostic,
                            .progress = console.has_bar || command->is_cancelled ? console_progress : NULL,
                            .profile = wants_profile(command) ? take_profile : NULL,
                            .context = &console,
                            .keep_going = command->keep_going,
                            .create_folders = command->output_folder || command->manifest,
                            .cache_folder = command->cache,
                            .cache_limit = command->cache_size};
  enum dagmill_status status =
      command->action == ACTION_MERGE
          ? dagmill_merge(pool, command->inputs.items, command->inputs.count, command->jobs.items, &run)
          : dagmill_compile(pool, command->jobs.items, command->jobs.count, &run);
  console_summarize(&console);
  bool is_done = status != DAGMILL_CANCELLED && attempt(command, write_side_files, &console) && !console.has_failed;
  console_destroy(&console);
  return status || !is_done;
}

static void flush_out(struct command *command, void *unused) {
  (void)unused;
  if (fflush(command->out) || ferror(command->out)) fail_system(&command->failure, errno, "cannot write", "-");
}

int command_run(struct command *command, struct dagmill_pool *pool) {
  char identity[33];
  switch (command->action) {
  case ACTION_HELP: print_help(command->out); break;
  case ACTION_VERSION:
    dagmill_build_identity(identity);
    fprintf(command->out, "dagmill %s (build %s)\n", DAGMILL_VERSION, identity);
    break;
  case ACTION_REPORT:
    if (!attempt(command, report_step, NULL)) return 1;
    break;
  case ACTION_SERVE: console_message(command, DAGMILL_ERROR, "a request cannot start another worker"); return 1;
  default:
    if (!command->is_dry_run) return run_jobs(command, pool);
    print_jobs(command);
  }
  return !attempt(command, flush_out, NULL);
}
