/* `dagmill report`, and the reports that a compilation itself was asked for. */
#include "perf/report/report.h"
#include "cli/command.h"

static void export(struct command *command, const struct profile *profile, const char *path,
                   void (*write)(const struct profile *profile, struct buffer *out)) {
  struct buffer text = {.arena = &command->arena};
  if (!path) return;
  write(profile, &text);
  command_write(command, path, buffer_span(&text));
}

static void export_all(struct command *command, const struct profile *profile) {
  export(command, profile, command->page, write_page);
  export(command, profile, command->folded, write_folded);
  export(command, profile, command->trace, write_trace);
}

static bool exports(const struct command *command) { return command->page || command->folded || command->trace; }

static void print_tables(const struct profile *profile, bool has_times, bool has_counts, FILE *out) {
  struct buffer text = {.arena = profile->arena};
  if (has_times) {
    print_times(profile, &text);
    print_kernels(profile, &text);
    buffer_byte(&text, '\n');
    print_findings(profile, &text);
  }
  if (has_times && has_counts) buffer_byte(&text, '\n');
  if (has_counts) print_counts(profile, &text);
  if (text.length) fwrite(text.data, 1, text.length, out);
}

bool wants_profile(const struct command *command) {
  return command->profile || command->time_report || command->stats || command->time_trace || exports(command);
}

void report_recording(struct command *command, struct span json) {
  if (command->profile) command_write(command, command->profile, json);
  if (command->time_trace && !command->trace) {
    const char *output = command->jobs.count == 1 ? command->jobs.items[0].output_path : "-";
    command->trace = command_format(command, "%s.time-trace", strcmp(output, "-") ? output : "out");
  }
  if (!command->time_report && !command->stats && !exports(command)) return;
  struct profile profile = {.arena = &command->arena};
  profile_read(&profile, json, "the recording");
  profile_demangle(&profile);
  print_tables(&profile, command->time_report, command->stats, command->messages);
  export_all(command, &profile);
}

static void read_file(struct command *command, struct profile *profile, const char *path) {
  profile_read(profile, command_read(command, command_path(command, path)), path);
  input_close(&array_pop(&command->open_files));
}

/* A folder stands for the .json files below it. */
static struct profile read_profiles(struct command *command, const char **paths, uint32_t count) {
  struct profile profile = {.arena = &command->arena};
  for (uint32_t i = 0; i < count; i++) {
    struct stat status;
    if (stat(command_path(command, paths[i]), &status) || !S_ISDIR(status.st_mode)) {
      read_file(command, &profile, paths[i]);
      continue;
    }
    word_array files = files_below(command, paths[i], (const char *[]){".json", NULL});
    if (!files.count) command_fail(command, "%s: this folder holds no .json file", paths[i]);
    array_for_each (file, &files) read_file(command, &profile, *file);
  }
  profile_demangle(&profile);
  return profile;
}

static void compare(struct command *command) {
  if (command->inputs.count != 2) command_fail(command, "usage: dagmill report --diff OLD NEW [--fail-above PERCENT]");
  struct profile old = read_profiles(command, command->inputs.items, 1),
                 new = read_profiles(command, command->inputs.items + 1, 1);
  struct buffer text = {.arena = &command->arena};
  double growth = print_difference(&old, &new, &text);
  fwrite(text.data, 1, text.length, command->out);
  fflush(command->out);
  if (command->has_growth_limit && growth > command->growth_limit)
    command_fail(command, "the time or the code grew by %.1f%%, and the limit is %g%%", growth, command->growth_limit);
}

void run_report(struct command *command) {
  if (command->is_diff || command->has_growth_limit) {
    compare(command);
    return;
  }
  if (!command->inputs.count)
    command_fail(command, "usage: dagmill report PROFILE... [--html FILE] [--folded FILE] [--trace FILE]");
  struct profile profile = read_profiles(command, command->inputs.items, command->inputs.count);
  print_tables(&profile, !exports(command), !exports(command), command->out);
  export_all(command, &profile);
}
