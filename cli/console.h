/* What a user sees of a run: diagnostics, the progress bar, the summary and the JSON report. */
#pragma once

#include "cli/command.h"

struct console {
  struct command *command;
  bool has_color, has_bar, is_bar_drawn, has_failed;
  double started, last_drawn;
  struct json_t *diagnostics; /* kept for the report, like the next */
  struct json_t *kernels;     /* a list for each job, or null */
  char *report;
};

void console_init(struct console *console, struct command *command);
void console_destroy(struct console *console);

/* The callbacks of a run, with the console as their context. */
void console_diagnostic(void *context, const struct dagmill_diagnostic *diagnostic);
bool console_progress(void *context, const struct dagmill_progress *progress);

void console_include(void *context, const struct dagmill_job *job, const char *path);
void console_kernel(void *context, const struct dagmill_kernel *kernel);

/* A message about the command line rather than a module. */
void console_message(struct command *command, enum dagmill_severity severity, const char *message);

void console_erase_bar(struct console *console);
void console_summarize(struct console *console);

/* The text of the report, until console_destroy. */
struct span console_report(struct console *console);

/* A JSON string. It must be UTF-8 and names in a module need not be, so other bytes become "?". */
struct json_t *text_as_json(const char *text);

/* Prints it on one line, and releases it. */
void print_json_line(FILE *out, struct json_t *value);
