#include <inttypes.h>

#include "perf/report/report.h"

enum { FUNCTIONS_SHOWN = 10, NAME_WIDTH = 100 };

/* What is compared, and how it is shown. */
struct measure {
  const char *heading, *unit;
  uint64_t (*of)(const struct function_record *function);
  double scale;
  int decimals;
};

static uint64_t code_size(const struct function_record *function) { return function->code_bytes; }

static const struct measure time_measure = {"slower", "ms", function_time, 1e6, 2};
static const struct measure size_measure = {"larger", "bytes", code_size, 1, 0};

static double growth(uint64_t old, uint64_t new) { return 100 * ((double)new - (double)old) / (double)max_u64(old, 1); }

static void print_heading(const struct measure *measure, const char *subject, struct buffer *out) {
  buffer_print(out, "%6s %-5s %6s %-5s %9s  %s\n", "old", measure->unit, "new", measure->unit, "change", subject);
}

static void print_row(const struct measure *measure, uint64_t old, uint64_t new, struct span name, struct buffer *out) {
  buffer_print(out, "%12.*f %12.*f ", measure->decimals, (double)old / measure->scale, measure->decimals,
               (double)new / measure->scale);
  if (old)
    buffer_print(out, "%+8.1f%%  ", growth(old, new));
  else
    buffer_print(out, "%9s  ", "new");
  print_name(out, name, NAME_WIDTH);
  buffer_byte(out, '\n');
}

struct pair {
  struct span name;
  uint64_t values[2];
};

/* Functions are matched by name; those of one name in several modules add up. */
static void print_functions(const struct profile *const profiles[2], const struct measure *measure,
                            struct buffer *out) {
  struct name_map by_name = {0};
  ARRAY(struct pair) pairs = {0};
  for (unsigned side = 0; side < 2; side++) {
    for (uint32_t i = 0; i < profiles[side]->functions.count; i++) {
      const struct function_record *function = &profiles[side]->functions.items[i];
      uint32_t *index = name_map_at(out->arena, &by_name, function->name);
      if (*index == MAP_ABSENT) {
        *index = pairs.count;
        array_push(out->arena, &pairs, (struct pair){.name = function->name});
      }
      pairs.items[*index].values[side] += measure->of(function);
    }
  }
  ARRAY(struct keyed) grown = {0};
  for (uint32_t i = 0; i < pairs.count; i++) {
    const uint64_t *values = pairs.items[i].values;
    if (values[1] > values[0]) array_push(out->arena, &grown, (struct keyed){~(values[1] - values[0]), i});
  }
  sort_keyed(out->arena, grown.items, grown.count);
  buffer_print(out, "\n%u function(s) got %s.\n", grown.count, measure->heading);
  if (grown.count) print_heading(measure, "function", out);
  for (uint32_t i = 0; i < min_u32(grown.count, FUNCTIONS_SHOWN); i++) {
    const struct pair *pair = &pairs.items[grown.items[i].value];
    print_row(measure, pair->values[0], pair->values[1], pair->name, out);
  }
}

/* Those that the new profile has. If the old one knows no passes, its phases are all that can be compared. */
static void print_passes(const struct profile *old, const struct analysis *before, const struct profile *new,
                         const struct analysis *after, enum phase phase, struct buffer *out) {
  for (uint32_t i = 0; i < new->passes.count && !old->has_wall_times; i++) {
    const struct pass_record *pass = &new->passes.items[i];
    if (pass->phase != phase) continue;
    uint32_t twin = name_map_get(&old->pass_indices[phase], pass->name);
    struct buffer name = {.arena = out->arena};
    buffer_print(&name, "  %.*s", SPAN_ARGUMENTS(pass->name));
    print_row(&time_measure, twin == MAP_ABSENT ? 0 : before->passes[twin], after->passes[i], buffer_span(&name), out);
  }
}

double print_difference(const struct profile *old, const struct profile *new, struct buffer *out) {
  struct analysis before = analyze(old), after = analyze(new);
  print_heading(&time_measure, "phase", out);
  for (unsigned part = 0; part < PART_COUNT; part++) {
    if (!before.parts[part] && !after.parts[part]) continue;
    print_row(&time_measure, before.parts[part], after.parts[part], span_of(part_name(part)), out);
    if (part < PHASE_COUNT) print_passes(old, &before, new, &after, part, out);
  }
  print_row(&time_measure, before.total, after.total, SPAN("total"), out);
  print_row(&size_measure, before.code_bytes, after.code_bytes, SPAN("bytes of code"), out);
  print_functions((const struct profile *[]){old, new}, &time_measure, out);
  print_functions((const struct profile *[]){old, new}, &size_measure, out);
  double slower = growth(before.total, after.total), larger = growth(before.code_bytes, after.code_bytes);
  return slower > larger ? slower : larger;
}
