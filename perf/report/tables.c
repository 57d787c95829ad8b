#include <inttypes.h>

#include "perf/json.h"
#include "perf/report/report.h"

enum { FUNCTIONS_SHOWN = 10, RULES_SHOWN = 20, KERNELS_SHOWN = 20, NAME_WIDTH = 100, PASS_WIDTH = 16 };

static double milliseconds(uint64_t time) { return (double)time / 1e6; }
static double ratio(uint64_t part, uint64_t whole) { return whole ? (double)part / (double)whole : 0; }

void print_name(struct buffer *out, struct span name, size_t width) {
  size_t at = 0;
  for (size_t step; at < name.length && at < width; at += max_u64(step, 1)) {
    const uint8_t *bytes = (const uint8_t *)name.data + at;
    step = utf8_length((struct span){name.data + at, name.length - at});
    if (!step || bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0))
      buffer_byte(out, '?');
    else
      buffer_append(out, bytes, step);
  }
  if (at < name.length) buffer_text(out, "...");
}

static void print_function(const struct profile *profile, const struct function_record *function, struct buffer *out) {
  print_name(out, function->name, NAME_WIDTH);
  if (!function->source_line && profile->modules.count == 1) return;
  buffer_text(out, " (");
  print_name(out, function->source_line ? function->source_file : profile->modules.items[function->module], NAME_WIDTH);
  if (function->source_line) buffer_print(out, ":%" PRIu64, function->source_line);
  buffer_byte(out, ')');
}

static struct span slowest_pass(const struct profile *profile, const struct function_record *function) {
  step_array steps = {0};
  struct step slowest = {SPAN(""), 0, 0};
  list_steps(profile, function, &steps);
  array_for_each (step, &steps)
    if (step->time > slowest.time) slowest = *step;
  return slowest.name;
}

static void print_padded(struct buffer *out, struct span name, size_t width) {
  size_t start = out->length;
  print_name(out, name, NAME_WIDTH);
  do buffer_byte(out, ' ');
  while (out->length <= start + width);
}

static void print_time(const struct analysis *analysis, uint64_t time, int indent, struct span name,
                       struct buffer *out) {
  if (!time) return;
  buffer_print(out, "%10.2f %5.1f%% %9.0f  %*s", milliseconds(time), 100 * ratio(time, analysis->total),
               ratio(time, analysis->instructions_in), indent, "");
  print_name(out, name, NAME_WIDTH);
  buffer_byte(out, '\n');
}

/* Nothing if the phase is one pass of its own name. */
static void print_passes(const struct profile *profile, const struct analysis *analysis, enum phase phase,
                         struct buffer *out) {
  uint64_t rest = analysis->parts[phase];
  for (uint32_t i = 0; i < profile->passes.count; i++) {
    if (profile->passes.items[i].phase != phase) continue;
    print_time(analysis, analysis->passes[i], 2, profile->passes.items[i].name, out);
    rest -= analysis->passes[i];
  }
  if (rest != analysis->parts[phase]) print_time(analysis, rest, 2, span_of(phase_names[phase]), out);
}

void print_times(const struct profile *profile, struct buffer *out) {
  struct analysis analysis = analyze(profile);
  buffer_print(out,
               "%u functions, %" PRIu64 " instructions in, %" PRIu64 " out; %.1f ms on %" PRIu64
               " thread(s), %.1f ms of CPU\n\n",
               profile->functions.count, analysis.instructions_in, analysis.instructions_out,
               milliseconds(profile->wall_time), profile->threads, milliseconds(profile->cpu_time));
  buffer_print(out, "%10s %6s %9s  phase\n", "ms", "share", "ns/instr");
  for (unsigned part = 0; part < PART_COUNT; part++) {
    print_time(&analysis, analysis.parts[part], 0, span_of(part_name(part)), out);
    if (part < PHASE_COUNT) print_passes(profile, &analysis, part, out);
  }
  print_time(&analysis, analysis.total, 0, SPAN("total"), out);
  if (!profile->functions.count) return;
  buffer_print(out, "\n%10s %6s %9s %9s %9s  %-*s function\n", "ms", "share", "in", "out", "arena KiB", PASS_WIDTH,
               "mostly");
  for (uint32_t i = 0; i < min_u32(profile->functions.count, FUNCTIONS_SHOWN); i++) {
    const struct function_record *function = &profile->functions.items[analysis.slowest[i].value];
    uint64_t time = function_time(function);
    buffer_print(out, "%10.2f %5.1f%% %9" PRIu64 " %9" PRIu64 " %9" PRIu64 "  ", milliseconds(time),
                 100 * ratio(time, analysis.total), function->instructions_in, function->instructions_out,
                 function->arena_bytes >> 10);
    print_padded(out, slowest_pass(profile, function), PASS_WIDTH);
    print_function(profile, function, out);
    buffer_byte(out, '\n');
  }
}

/* The worst come first: by their spills inside loops, then their scratch, then their registers. */
void print_kernels(const struct profile *profile, struct buffer *out) {
  uint32_t count = profile->kernels.count;
  if (!count) return;
  struct keyed *order = arena_raw(profile->arena, struct keyed, count);
  for (uint32_t i = 0; i < count; i++) {
    const struct kernel_figures *figures = &profile->kernels.items[i].figures;
    order[i] = (struct keyed){~(figures->vgpr_loop_spills << 40 | figures->scratch_bytes << 16 | figures->vgprs), i};
  }
  sort_keyed(profile->arena, order, count);
  buffer_print(out, "\n%6s %6s %6s %9s %8s %8s %13s %13s  kernel\n", "VGPRs", "AGPRs", "SGPRs", "occupancy", "LDS",
               "scratch", "spills V/S", "in loops V/S");
  for (uint32_t i = 0; i < min_u32(count, KERNELS_SHOWN); i++) {
    const struct kernel_record *kernel = &profile->kernels.items[order[i].value];
    const struct kernel_figures *has = &kernel->figures;
    buffer_print(out, "%6" PRIu64 " %6" PRIu64 " %6" PRIu64 " %9" PRIu64 " %8" PRIu64 " %8" PRIu64 "%c", has->vgprs,
                 has->agprs, has->sgprs, has->occupancy, has->lds_bytes, has->scratch_bytes,
                 has->has_dynamic_stack ? '+' : ' ');
    buffer_print(out, "%8" PRIu64 "/%-4" PRIu64 " %8" PRIu64 "/%-4" PRIu64 "  ", has->vgpr_spills, has->sgpr_spills,
                 has->vgpr_loop_spills, has->sgpr_loop_spills);
    print_function(profile, &(struct function_record){.name = kernel->name, .module = kernel->module}, out);
    buffer_byte(out, '\n');
  }
  if (count > KERNELS_SHOWN) buffer_print(out, "%u more kernels are in the profile\n", count - KERNELS_SHOWN);
}

void print_findings(const struct profile *profile, struct buffer *out) {
  enum { MOST_THREADS = 128 };
  struct analysis analysis = analyze(profile);
  if (ratio(analysis.waited, analysis.total) > 0.25)
    buffer_print(out, "The tasks also waited %.1f ms for a processor or a disk, which only the timeline shows.\n",
                 milliseconds(analysis.waited));
  if (profile->has_wall_times && ratio(analysis.total, profile->cpu_time) > 1.25)
    buffer_print(
        out, "The tasks took %.1f times their CPU time: they waited for a processor or a disk, which inflates some.\n",
        ratio(analysis.total, profile->cpu_time));
  buffer_print(out, "Serial within a module (index, commit, finish): %.1f%% of the work.\n",
               100 * ratio(analysis.serial, analysis.total));
  buffer_print(out, "Critical path: %.2f ms, so no number of threads gives more than %.1f times one.\n",
               milliseconds(analysis.critical_path), ratio(analysis.total, analysis.critical_path));
  if (analysis.limiting) {
    buffer_print(out, "Its slowest function takes %.0f%% of that: ",
                 100 * ratio(function_time(analysis.limiting), analysis.critical_path));
    print_function(profile, analysis.limiting, out);
    buffer_byte(out, '\n');
  }
  buffer_text(out, "Speed-up projected by replaying the recorded tasks:\n  threads ");
  for (unsigned threads = 2; threads <= MOST_THREADS; threads *= 2) buffer_print(out, "%8u", threads);
  buffer_text(out, "\n  speed-up");
  for (unsigned threads = 2; threads <= MOST_THREADS; threads *= 2)
    buffer_print(out, "%8.2f", ratio(analysis.total, replay(profile, threads)));
  buffer_byte(out, '\n');
}

static void print_rules(const struct profile *profile, const struct keyed *order, struct buffer *out) {
  uint32_t rules = 0;
  for (uint32_t i = 0; i < profile->counts.count; i++) {
    const struct count_record *rule = &profile->counts.items[order[i].value];
    if (!rule->tried || rules++ >= RULES_SHOWN) continue;
    if (rules == 1) buffer_print(out, "%10s %10s  rule\n", "tried", "fired");
    buffer_print(out, "%10" PRIu64 " %10" PRIu64 "  ", rule->tried, rule->count);
    print_name(out, rule->group, NAME_WIDTH);
    buffer_text(out, ": ");
    print_name(out, rule->name, NAME_WIDTH);
    buffer_byte(out, '\n');
  }
  if (rules > RULES_SHOWN) buffer_print(out, "%23s%u more rules are in the profile\n", "", rules - RULES_SHOWN);
}

void print_counts(const struct profile *profile, struct buffer *out) {
  struct keyed *order = arena_raw(profile->arena, struct keyed, profile->counts.count);
  for (uint32_t i = 0; i < profile->counts.count; i++)
    order[i] = (struct keyed){~max_u64(profile->counts.items[i].tried, profile->counts.items[i].count), i};
  sort_keyed(profile->arena, order, profile->counts.count);
  print_rules(profile, order, out);
  buffer_print(out, "\n%10s  event\n", "count");
  for (uint32_t i = 0; i < profile->counts.count; i++) {
    const struct count_record *event = &profile->counts.items[order[i].value];
    if (event->tried) continue;
    buffer_print(out, "%10" PRIu64 "  ", event->count);
    print_name(out, event->group, NAME_WIDTH);
    if (event->name.length) buffer_byte(out, ' ');
    print_name(out, event->name, NAME_WIDTH);
    buffer_byte(out, '\n');
  }
}
