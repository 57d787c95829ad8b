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
    times[profile->tasks.items[i].module][profile->tasks.items[i].kind] += profile->tasks.items[i].duration;
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const struct function_record *function = &profile->functions.items[i];
    uint64_t *rest = &times[function->module][TASK_COMPILE];
    *rest -= min_u64(*rest, function_time(function));
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++) {
      if (!function->phases[phase]) continue;
      print_frame(out, profile->modules.items[function->module]);
      print_frame(out, function->name);
      buffer_print(out, "%s %" PRIu64 "\n", phase_names[phase], function->phases[phase]);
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

static void write_function_spans(const struct function_record *function, bool has_phases, struct buffer *out) {
  open_span(out, "function", function->name, function->worker, function->start, function_time(function));
  buffer_print(out, ",\"args\":{\"in\":%" PRIu64 ",\"out\":%" PRIu64 ",\"arena\":%" PRIu64 "}}",
               function->instructions_in, function->instructions_out, function->arena_bytes);
  uint64_t start = function->start;
  for (unsigned phase = 0; has_phases && phase < PHASE_COUNT; start += function->phases[phase++]) {
    if (!function->phases[phase]) continue;
    open_span(out, "phase", span_of(phase_names[phase]), function->worker, start, function->phases[phase]);
    buffer_byte(out, '}');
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
    buffer_print(out, ",\"args\":{\"stolen\":%s,\"module\":", task->was_stolen ? "true" : "false");
    put_json_string(out, profile->modules.items[task->module]);
    buffer_text(out, "}}");
  }
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const struct function_record *function = &profile->functions.items[i];
    write_function_spans(function, profile->functions.count <= MOST_IN_DETAIL || function_time(function) >= SLOW, out);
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
