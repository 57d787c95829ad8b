/* A profile in the formats of other tools, and as a page. */
#include <inttypes.h>

#include "perf/json.h"
#include "perf/report/report.h"

static void print_frame(struct buffer *out, struct span name) {
  size_t start = out->length;
  print_name(out, name, SIZE_MAX);
  for (size_t i = start; i < out->length; i++)
    if (out->data[i] == ';') out->data[i] = ':';
  buffer_byte(out, ';');
}

/* The weights are nanoseconds. */
void write_folded(const struct profile *profile, struct buffer *out) {
  uint64_t(*times)[TASK_KINDS] = arena_zeroed(out->arena, profile->modules.count * sizeof *times);
  for (uint32_t i = 0; i < profile->tasks.count; i++)
    times[profile->tasks.items[i].module][profile->tasks.items[i].kind] += profile->tasks.items[i].time;
  step_array steps = {0};
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const struct function_record *function = &profile->functions.items[i];
    uint64_t *rest = &times[function->module][TASK_COMPILE];
    *rest -= min_u64(*rest, function_time(function));
    list_steps(profile, function, &steps);
    array_for_each (step, &steps) {
      print_frame(out, profile->modules.items[function->module]);
      print_frame(out, function->name);
      print_frame(out, span_of(phase_names[step->phase]));
      if (!is_whole_phase(step, function)) print_frame(out, step->name);
      out->length--;
      buffer_print(out, " %" PRIu64 "\n", step->time);
    }
  }
  for (uint32_t module = 0; module < profile->modules.count; module++) {
    for (unsigned kind = 0; kind < TASK_KINDS; kind++) {
      if (!times[module][kind]) continue;
      print_frame(out, profile->modules.items[module]);
      buffer_print(out, "[%s] %" PRIu64 "\n", kind == TASK_COMPILE ? part_name(PART_DATA) : task_names[kind],
                   times[module][kind]);
    }
  }
}

/* Leaves the event open for its arguments. */
static void open_span(struct buffer *out, const char *category, struct span name, uint64_t worker, uint64_t start,
                      uint64_t duration) {
  buffer_print(out, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%" PRIu64 ",\"ts\":%.3f,\"dur\":%.3f,\"cat\":\"%s\",\"name\":",
               worker + 1, (double)start / 1e3, (double)duration / 1e3, category);
  put_json_string(out, name);
}

/* Where a span ends whose function had worked so long by then. Any waiting is spread evenly. */
static uint64_t moment_of(const struct function_record *function, uint64_t worked) {
  double share = (double)worked / (double)max_u64(function_time(function), 1);
  return function->start + (share < 1 ? (uint64_t)(share * (double)function->duration) : function->duration);
}

static void write_part(const struct function_record *function, const char *category, struct span name, uint64_t worked,
                       uint64_t time, struct buffer *out) {
  uint64_t start = moment_of(function, worked);
  open_span(out, category, name, function->worker, start, moment_of(function, worked + time) - start);
  buffer_byte(out, '}');
}

static void write_function_spans(const struct function_record *function, const step_array *steps, struct buffer *out) {
  open_span(out, "function", function->name, function->worker, function->start, function->duration);
  buffer_print(out, ",\"tdur\":%.3f,\"args\":{\"in\":%" PRIu64 ",\"out\":%" PRIu64 ",\"arena\":%" PRIu64 "}}",
               (double)function_time(function) / 1e3, function->instructions_in, function->instructions_out,
               function->arena_bytes);
  uint64_t worked = 0;
  array_for_each (step, steps) {
    if (step == steps->items || step[-1].phase != step->phase)
      write_part(function, "phase", span_of(phase_names[step->phase]), worked, function->phases[step->phase], out);
    if (!is_whole_phase(step, function)) write_part(function, "pass", step->name, worked, step->time, out);
    worked += step->time;
  }
}

void write_trace(const struct profile *profile, struct buffer *out) {
  /* With very many functions, only the slow ones show their phases, so that viewers can still open the file. */
  enum { MOST_IN_DETAIL = 20000, SLOW = 500000 };
  buffer_text(out,
              "{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"dagmill\"}}");
  for (uint64_t worker = 0; worker < profile->threads; worker++)
    buffer_print(out,
                 ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%" PRIu64
                 ",\"name\":\"thread_name\",\"args\":{\"name\":\"worker %" PRIu64 "\"}}",
                 worker + 1, worker);
  for (uint32_t i = 0; i < profile->tasks.count; i++) {
    const struct task_record *task = &profile->tasks.items[i];
    open_span(out, "task", span_of(task_names[task->kind]), task->worker, task->start, task->duration);
    buffer_print(out, ",\"tdur\":%.3f,\"args\":{\"stolen\":%s,\"module\":", (double)task->time / 1e3,
                 task->was_stolen ? "true" : "false");
    put_json_string(out, profile->modules.items[task->module]);
    buffer_text(out, "}}");
  }
  step_array steps = {0};
  array_for_each (function, &profile->functions) {
    steps.count = 0;
    if (profile->functions.count <= MOST_IN_DETAIL || function_time(function) >= SLOW)
      list_steps(profile, function, &steps);
    write_function_spans(function, &steps, out);
  }
  buffer_text(out, "\n]}\n");
}

void write_page(const struct profile *profile, struct buffer *out) {
  static const unsigned char page[] = {
#include "perf/page.inc"
      0};
  static const char marker[] = "DATA_GOES_HERE";
  const char *text = (const char *)page, *place = strstr(text, marker);
  struct buffer findings = {.arena = out->arena};
  print_findings(profile, &findings);
  buffer_append(out, text, (size_t)(place - text));
  buffer_text(out, "{\"findings\":");
  put_json_string(out, buffer_span(&findings));
  put_json_key(out, "profile");
  profile_write(profile, out);
  buffer_byte(out, '}');
  buffer_text(out, place + strlen(marker));
}
