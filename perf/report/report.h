/* The tools that explain a profile. They fail through the profile's arena. */
#pragma once

#include "base/sort.h"
#include "perf/profile.h"

/* read.c: adds a file's records. Several files, such as those of a module's shards, count as having run at once. */
void profile_read(struct profile *profile, struct span json, const char *path);

/* demangle.c: rewrites C++ and Rust names through c++filt, where it is installed. */
void profile_demangle(struct profile *profile);

/* analysis.c */

/* The phases of functions, then the rest of the compile tasks, then the other kinds of task. */
enum { PART_DATA = PHASE_COUNT, PART_INDEX, PART_COMMIT, PART_FINISH, PART_COUNT };

struct analysis {
  uint64_t parts[PART_COUNT], total;
  const uint64_t *passes; /* by the profile's index */
  uint64_t waited;        /* by tasks, beyond `total` */
  uint64_t serial;        /* what no two workers can share within a module */
  uint64_t critical_path; /* the least time on any number of threads */
  uint64_t instructions_in, instructions_out, code_bytes;
  const struct keyed *slowest;            /* the functions' indices */
  const struct function_record *limiting; /* the slowest on the critical path, or NULL */
};

struct analysis analyze(const struct profile *profile);
const char *part_name(unsigned part);

/* A pass of a function, as reports show it. */
struct step {
  struct span name;
  enum phase phase;
  uint64_t time;
};
typedef ARRAY(struct step) step_array;

/* Replaces the array's contents by the passes that took the function any time, in order. */
void list_steps(const struct profile *profile, const struct function_record *function, step_array *steps);

static inline bool is_whole_phase(const struct step *step, const struct function_record *function) {
  return step->time == function->phases[step->phase] && span_is(step->name, phase_names[step->phase]);
}

/* The wall time of the recorded tasks, scheduled anew on that many threads. */
uint64_t replay(const struct profile *profile, unsigned threads);

/* tables.c */
void print_times(const struct profile *profile, struct buffer *out);
void print_kernels(const struct profile *profile, struct buffer *out);
void print_findings(const struct profile *profile, struct buffer *out);
void print_counts(const struct profile *profile, struct buffer *out);

/* A name from the input, without control characters, and cut to about `width` bytes. */
void print_name(struct buffer *out, struct span name, size_t width);

/* export.c */
void write_folded(const struct profile *profile, struct buffer *out);
void write_trace(const struct profile *profile, struct buffer *out);
void write_page(const struct profile *profile, struct buffer *out);

/* diff.c: returns by how many percent the total time or the code has grown, whichever is more. */
double print_difference(const struct profile *old, const struct profile *new, struct buffer *out);
