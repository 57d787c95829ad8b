#include "cli/console.h"

#include <jansson.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/memory.h"
#include "perf/json.h"
#include "perf/profile.h"
#include "sched/atomics.h"

#define ERASE_LINE "\r\033[K"
#define REDRAW_SECONDS 0.1

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void console_init(struct console *console, struct command *command) {
  const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");
  bool is_terminal = command->messages == stderr && !command->json_diagnostics && terminal &&
                     strcmp(terminal, "dumb") != 0 && isatty(STDERR_FILENO);
  *console = (struct console){.command = command,
                              .has_color = is_terminal && !(no_color && *no_color),
                              .has_bar = is_terminal && !command->quiet && command->jobs.count > 1,
                              .started = seconds_now(),
                              .diagnostics = command->report ? json_array() : NULL};
}

void console_erase_bar(struct console *console) {
  if (console->is_bar_drawn) fputs(ERASE_LINE, console->command->messages);
  console->is_bar_drawn = false;
}

void console_destroy(struct console *console) {
  json_decref(console->diagnostics);
  json_decref(console->kernels);
  free(console->report);
}

json_t *text_as_json(const char *text) {
  size_t length = strlen(text);
  char *copy = memcpy(allocate_or_exit(length + 1), text, length + 1);
  for (size_t at = 0, step; at < length; at += max_u64(step, 1))
    if (!(step = utf8_length((struct span){text + at, length - at}))) copy[at] = '?';
  json_t *string = json_string(copy);
  free(copy);
  return string;
}

void print_json_line(FILE *out, json_t *value) {
  json_dumpf(value, out, JSON_COMPACT);
  fputc('\n', out);
  fflush(out);
  json_decref(value);
}

static json_t *diagnostic_as_json(const struct dagmill_diagnostic *diagnostic) {
  static const char *const severities[] = {"error", "warning", "listing"};
  return json_pack("{s:s, s:o*, s:o*, s:o*, s:o*, s:o}", "severity", severities[diagnostic->severity], "file",
                   *diagnostic->file ? text_as_json(diagnostic->file) : NULL, "line",
                   diagnostic->line ? json_integer(diagnostic->line) : NULL, "column",
                   diagnostic->line ? json_integer(diagnostic->column) : NULL, "symbol",
                   *diagnostic->symbol ? text_as_json(diagnostic->symbol) : NULL, "message",
                   text_as_json(diagnostic->message));
}

/* Names come from the input, so they must not be able to drive the terminal. */
static void print_harmless(FILE *out, const char *text) {
  for (; *text; text++) {
    bool is_control = ((unsigned char)*text < ' ' && *text != '\n' && *text != '\t') || *text == '\177';
    fputc(is_control ? '?' : *text, out);
  }
}

static void print_text(const struct console *console, const struct dagmill_diagnostic *diagnostic) {
  FILE *out = console->command->messages;
  bool is_error = diagnostic->severity == DAGMILL_ERROR;
  if (diagnostic->severity != DAGMILL_LISTING)
    fprintf(out, "dagmill: %s%s:%s ",
            !console->has_color ? ""
            : is_error          ? "\033[1;31m"
                                : "\033[1;35m",
            is_error ? "error" : "warning", console->has_color ? "\033[0m" : "");
  print_harmless(out, diagnostic->text);
}

void console_diagnostic(void *context, const struct dagmill_diagnostic *diagnostic) {
  struct console *console = context;
  console_erase_bar(console);
  if (console->diagnostics) json_array_append_new(console->diagnostics, diagnostic_as_json(diagnostic));
  if (console->command->json_diagnostics)
    print_json_line(console->command->messages, diagnostic_as_json(diagnostic));
  else
    print_text(console, diagnostic);
  fflush(console->command->messages);
}

/* In an array of lists by job, which grows to hold it. */
static json_t *list_of(const struct console *console, json_t **lists, const struct dagmill_job *job) {
  size_t index = (size_t)(job - console->command->jobs.items);
  if (!*lists) *lists = json_array();
  while (json_array_size(*lists) <= index && !json_array_append_new(*lists, json_null())) continue;
  if (json_is_null(json_array_get(*lists, index))) json_array_set_new(*lists, index, json_array());
  return json_array_get(*lists, index);
}

/* A depfile without it would be wrong, so running out of memory fails the command. */
void console_include(void *context, const struct dagmill_job *job, const char *path) {
  struct console *console = context;
  json_t *paths = list_of(console, &console->command->includes, job);
  console->has_failed |= json_array_append_new(paths, json_string_nocheck(path)) != 0;
}

void console_kernel(void *context, const struct dagmill_kernel *kernel) {
  struct console *console = context;
  if (!console->command->report) return;
  json_t *entry = json_pack("{s:o}", "name", text_as_json(kernel->name));
#define X(figure) json_object_set_new(entry, #figure, json_integer(kernel->figure));
  KERNEL_FIGURES(X)
#undef X
  json_array_append_new(list_of(console, &console->kernels, kernel->job), entry);
}

void console_message(struct command *command, enum dagmill_severity severity, const char *message) {
  char text[sizeof command->failure.message + 1];
  snprintf(text, sizeof text, "%s\n", message);
  struct console console;
  console_init(&console, command);
  console_diagnostic(&console, &(struct dagmill_diagnostic){
                                   .severity = severity, .file = "", .symbol = "", .message = message, .text = text});
  console_destroy(&console);
}

static void draw_bar(struct console *console, const struct dagmill_progress *progress, double elapsed) {
  static const char full[] = "####################";
  double done = (double)progress->jobs_done, total = (double)progress->job_count;
  FILE *out = console->command->messages;
  fprintf(out, ERASE_LINE "[%-20.*s] %zu/%zu modules, %.0f functions/s", (int)((double)strlen(full) * done / total),
          full, progress->jobs_done, progress->job_count, (double)progress->functions_done / elapsed);
  if (progress->jobs_done) fprintf(out, ", %.0f s left", elapsed * (total - done) / done);
  fflush(out);
  console->is_bar_drawn = true;
}

bool console_progress(void *context, const struct dagmill_progress *progress) {
  struct console *console = context;
  double now = console->has_bar ? seconds_now() : 0;
  if (now > console->last_drawn + REDRAW_SECONDS) {
    console->last_drawn = now;
    draw_bar(console, progress, now - console->started);
  }
  return !console->command->is_cancelled || !load_relaxed(console->command->is_cancelled);
}

struct totals {
  unsigned compiled, cached, failed, skipped;
  uint64_t functions;
};

static struct totals totals_of(const struct command *command) {
  struct totals totals = {0};
  for (uint32_t i = 0; i < command->jobs.count; i++) {
    const struct dagmill_job *job = &command->jobs.items[i];
    totals.compiled += !job->status && !job->was_cached;
    totals.cached += !job->status && job->was_cached;
    totals.failed += job->status && job->status != DAGMILL_CANCELLED;
    totals.skipped += job->status == DAGMILL_CANCELLED;
    totals.functions += job->functions;
  }
  return totals;
}

void console_summarize(struct console *console) {
  const struct command *command = console->command;
  struct totals totals = totals_of(command);
  console_erase_bar(console);
  if (command->jobs.count <= 1 || command->quiet || command->json_diagnostics || !(console->has_bar || totals.failed))
    return;
  fprintf(command->messages, "dagmill: %u modules in %.2f s: %u compiled", command->jobs.count,
          seconds_now() - console->started, totals.compiled);
  if (command->cache) fprintf(command->messages, ", %u from the cache", totals.cached);
  if (totals.failed) fprintf(command->messages, ", %u failed", totals.failed);
  if (totals.skipped) fprintf(command->messages, ", %u skipped (see --keep-going)", totals.skipped);
  fputc('\n', command->messages);
}

static json_t *job_as_json(const struct dagmill_job *job) {
  const char *success = job->was_cached ? "cached" : "compiled";
  const char *result = !job->status ? success : job->status == DAGMILL_CANCELLED ? "skipped" : "failed";
  return json_pack("{s:o, s:o, s:s, s:I, s:I}", "input", text_as_json(job->input_path), "output",
                   text_as_json(job->output_path), "result", result, "functions", (json_int_t)job->functions, "bytes",
                   (json_int_t)job->output_size);
}

struct span console_report(struct console *console) {
  const struct command *command = console->command;
  struct totals totals = totals_of(command);
  json_t *modules = json_array();
  for (uint32_t i = 0; i < command->jobs.count; i++) {
    json_t *module = job_as_json(&command->jobs.items[i]), *kernels = json_array_get(console->kernels, i);
    if (json_is_array(kernels)) json_object_set(module, "kernels", kernels);
    json_array_append_new(modules, module);
  }
  json_t *report = json_pack("{s:i, s:f, s:i, s:i, s:i, s:i, s:I, s:o, s:O}", "version", 1, "seconds",
                             seconds_now() - console->started, "compiled", totals.compiled, "cached", totals.cached,
                             "failed", totals.failed, "skipped", totals.skipped, "functions",
                             (json_int_t)totals.functions, "modules", modules, "diagnostics", console->diagnostics);
  console->report = json_dumps(report, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
  json_decref(report);
  size_t length = strlen(console->report);
  console->report[length] = '\n';
  return (struct span){console->report, length + 1};
}
