/* Errors, warnings and listings on their way to the caller. */
#include <stdio.h>

#include "driver/job.h"
#include "ir/read.h"

enum { LONGEST_NAME = 512 };

void job_record_error(struct job *job, const struct failure *failure, uint32_t batch, const struct worker *worker) {
  static const enum dagmill_status statuses[] = {[FAILURE_INPUT] = DAGMILL_BAD_INPUT,
                                                 [FAILURE_UNSUPPORTED] = DAGMILL_UNSUPPORTED,
                                                 [FAILURE_MEMORY] = DAGMILL_NO_MEMORY,
                                                 [FAILURE_SYSTEM] = DAGMILL_SYSTEM_ERROR,
                                                 [FAILURE_INTERNAL] = DAGMILL_INTERNAL_ERROR};
  pthread_mutex_lock(&job->run->lock);
  if (!job->error.status || batch < job->error.batch)
    job->error = (struct job_error){statuses[failure->kind], batch, worker->global, worker->phase, *failure};
  pthread_mutex_unlock(&job->run->lock);
}

static void deliver(struct run *run, const struct dagmill_diagnostic *diagnostic) {
  if (!run->settings.diagnostic) return;
  pthread_mutex_lock(&run->lock);
  run->settings.diagnostic(run->settings.context, diagnostic);
  pthread_mutex_unlock(&run->lock);
}

static struct dagmill_diagnostic plain_diagnostic(enum dagmill_severity severity, const struct dagmill_job *request,
                                                  const char *file, const char *message) {
  return (struct dagmill_diagnostic){.severity = severity,
                                     .job = request,
                                     .file = file,
                                     .symbol = "",
                                     .message = message,
                                     .text = message,
                                     .source_file = "",
                                     .callee = "",
                                     .note = ""};
}

static const char *terminated(struct arena *arena, struct span text) {
  struct buffer copy = {.arena = arena};
  buffer_append(&copy, text.data, text.length);
  buffer_byte(&copy, 0);
  return (const char *)copy.data;
}

static void add_details(struct dagmill_diagnostic *diagnostic, const struct details *details, struct arena *arena) {
  static const enum dagmill_kind kinds[] = {[TOPIC_OTHER] = DAGMILL_KIND_OTHER,
                                            [TOPIC_ASSEMBLY] = DAGMILL_KIND_ASSEMBLY,
                                            [TOPIC_DONT_CALL] = DAGMILL_KIND_DONT_CALL,
                                            [TOPIC_FRAME_SIZE] = DAGMILL_KIND_FRAME_SIZE};
  diagnostic->kind = kinds[details->topic];
  diagnostic->symbol = terminated(arena, details->symbol);
  diagnostic->cookie = details->cookie;
  diagnostic->source_file = terminated(arena, details->file);
  diagnostic->source_line = (unsigned)details->line;
  diagnostic->source_column = (unsigned)details->column;
  diagnostic->callee = terminated(arena, details->callee);
  diagnostic->note = terminated(arena, details->note);
  diagnostic->frame_size = details->frame_size;
  diagnostic->frame_limit = details->frame_limit;
}

void run_report_no_memory(struct run *run, const struct dagmill_job *request) {
  const char *file = request->input_path ? request->input_path : "";
  char text[LONGEST_NAME];
  (void)snprintf(text, sizeof text, "%.400s: out of memory\n", file);
  struct dagmill_diagnostic diagnostic = plain_diagnostic(DAGMILL_ERROR, request, file, "out of memory");
  diagnostic.text = text;
  deliver(run, &diagnostic);
}

static void describe_place(struct buffer *text, const struct dagmill_diagnostic *diagnostic, enum ir_global_kind kind) {
  static const char *const kinds[] = {
      [IR_VARIABLE] = "variable", [IR_FUNCTION] = "function", [IR_ALIAS] = "alias", [IR_IFUNC] = "ifunc"};
  buffer_print(text, "%s", diagnostic->file);
  if (diagnostic->line) buffer_print(text, ":%u:%u", diagnostic->line, diagnostic->column);
  if (*diagnostic->symbol) buffer_print(text, ": %s '%.*s'", kinds[kind], LONGEST_NAME, diagnostic->symbol);
  if (diagnostic->source_line) buffer_print(text, " at %s:%u", diagnostic->source_file, diagnostic->source_line);
  buffer_print(text, ": ");
}

static void describe_reproducer(struct buffer *text, const struct job *job, const char *function) {
  buffer_print(text, "This is a bug in dagmill. To save a reproducer: llvm-extract --func='%s' '%s' -o bug.bc\n",
               function, job->file);
  buffer_text(text, "Then: dagmill --verify");
  for (const char *const *flag = job->request->flags; flag && *flag; flag++)
    if (strcmp(*flag + strspn(*flag, "-"), "verify") != 0) buffer_print(text, " %s", *flag);
  buffer_text(text, " bug.bc\n");
}

static void describe_error(struct job *job, struct arena *arena) {
  const struct job_error *error = &job->error;
  struct buffer text = {.arena = arena};
  struct span printed = span_of(error->failure.details);
  struct details details = take_details(&printed);
  if (error->global) details.symbol = error->global->name;
  struct dagmill_diagnostic diagnostic =
      plain_diagnostic(DAGMILL_ERROR, job->request, job->file, error->failure.message);
  add_details(&diagnostic, &details, arena);
  diagnostic.line = error->failure.line;
  diagnostic.column = error->failure.column;
  if (error->status == DAGMILL_UNSUPPORTED) diagnostic.kind = DAGMILL_KIND_UNSUPPORTED;
  if (error->status == DAGMILL_INTERNAL_ERROR) diagnostic.kind = DAGMILL_KIND_INTERNAL;
  describe_place(&text, &diagnostic, error->global ? error->global->kind : IR_FUNCTION);
  if (error->status == DAGMILL_INTERNAL_ERROR)
    buffer_print(&text, "internal error in phase '%s': ", error->phase ? error->phase : "write");
  buffer_print(&text, "%s", diagnostic.message);
  if (error->status == DAGMILL_NO_MEMORY && job->run->pool->memory_limit) buffer_print(&text, " (see --max-memory)");
  buffer_print(&text, "\n");
  if (diagnostic.line) ir_quote_line(job->bytes, diagnostic.line, diagnostic.column, &text);
  if (error->status == DAGMILL_INTERNAL_ERROR && error->global && error->global->kind == IR_FUNCTION)
    describe_reproducer(&text, job, diagnostic.symbol);
  buffer_byte(&text, 0);
  diagnostic.text = (char *)text.data;
  deliver(job->run, &diagnostic);
}

static bool try_describe_error(struct job *job, struct arena *arena) {
  if (setjmp(arena->failure->jump)) return false;
  describe_error(job, arena);
  return true;
}

/* Its memory is outside the limit, which may be the very error. */
void job_report_error(struct job *job) {
  struct failure failure;
  struct arena arena;
  arena_init(&arena, &system_allocator, &failure);
  if (!try_describe_error(job, &arena)) run_report_no_memory(job->run, job->request);
  arena_destroy(&arena);
}

static void report_text(struct job *job, enum dagmill_severity severity, struct span message, struct arena *arena) {
  struct details details = severity == DAGMILL_WARNING ? take_details(&message) : (struct details){0};
  struct dagmill_diagnostic diagnostic =
      plain_diagnostic(severity, job->request, job->file, terminated(arena, message));
  if (severity == DAGMILL_WARNING) {
    struct buffer text = {.arena = arena};
    add_details(&diagnostic, &details, arena);
    describe_place(&text, &diagnostic, IR_FUNCTION);
    buffer_print(&text, "%s\n", diagnostic.message);
    diagnostic.text = (const char *)text.data;
  }
  job->has_spoken = true;
  if (++job->texts_met <= job->texts_given) return;
  job->texts_given++;
  deliver(job->run, &diagnostic);
}

void job_report_texts(struct job *job, const struct fragment *fragment) {
  if (fragment->log.length) report_text(job, DAGMILL_LISTING, buffer_span(&fragment->log), fragment->arena);
  for (struct span rest = buffer_span(&fragment->warnings); rest.length;)
    report_text(job, DAGMILL_WARNING, span_split(&rest, '\n'), fragment->arena);
}

void job_report_unfinished_listing(struct job *job, struct buffer *listing) {
  if (!listing->length) return;
  listing->data[min_u64(listing->length, listing->capacity - 1)] = 0;
  const char *text = (const char *)listing->data;
  struct dagmill_diagnostic diagnostic = plain_diagnostic(DAGMILL_LISTING, job->request, job->file, text);
  deliver(job->run, &diagnostic);
}
