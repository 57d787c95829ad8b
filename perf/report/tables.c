#include <inttypes.h>

#include "perf/json.h"
#include "perf/report/report.h"

enum { FUNCTIONS_SHOWN = 10, RULES_SHOWN = 20, NAME_WIDTH = 100 };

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

static const char *slowest_phase(const struct function_record *function) {
  unsigned slowest = 0;
  for (unsigned i = 1; i < PHASE_COUNT; i++)
    if (function->phases[i] > function->phases[slowest]) slowest = i;
  return phase_names[slowest];
}

void print_times(const struct profile *profile, struct buffer *out) {
  struct analysis analysis = analyze(profile);
  buffer_print(out,
               "%u functions, %" PRIu64 " instructions in, %" PRIu64 " out; %.1f ms on %" PRIu64
               " thread(s), %.1f ms of CPU\n\n",
               profile->functions.count, analysis.instructions_in, analysis.instructions_out,
               milliseconds(profile->wall_time), profile->threads, milliseconds(profile->cpu_time));
  buffer_print(out, "%10s %6s %9s  phase\n", "ms", "share", "ns/instr");
  for (unsigned part = 0; part <= PART_COUNT; part++) {
    uint64_t time = part < PART_COUNT ? analysis.parts[part] : analysis.total;
    if (!time) continue;
    buffer_print(out, "%10.2f %5.1f%% %9.0f  %s\n", milliseconds(time), 100 * ratio(time, analysis.total),
                 ratio(time, analysis.instructions_in), part < PART_COUNT ? part_name(part) : "total");
  }
  if (!profile->functions.count) return;
  buffer_print(out, "\n%10s %6s %9s %9s %9s  %-9s function\n", "ms", "share", "in", "out", "arena KiB", "mostly");
  for (uint32_t i = 0; i < min_u32(profile->functions.count, FUNCTIONS_SHOWN); i++) {
    const struct function_record *function = &profile->functions.items[analysis.slowest[i].value];
    uint64_t time = function_time(function);
    buffer_print(out, "%10.2f %5.1f%% %9" PRIu64 " %9" PRIu64 " %9" PRIu64 "  %-9s ", milliseconds(time),
                 100 * ratio(time, analysis.total), function->instructions_in, function->instructions_out,
                 function->arena_bytes >> 10, slowest_phase(function));
    print_function(profile, function, out);
    buffer_byte(out, '\n');
  }
}

void print_findings(const struct profile *profile, struct buffer *out) {
  enum { MOST_THREADS = 128 };
  struct analysis analysis = analyze(profile);
  if (ratio(analysis.total, profile->cpu_time) > 1.25)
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
