/* One command line, from its words to its exit status. Mistakes in it fail through the arena. */
#pragma once

#include <dirent.h>
#include <stdio.h>

#include "base/array.h"
#include "base/buffer.h"
#include "dagmill.h"
#include "io/input.h"
#include "io/output.h"
#include "io/system.h"

typedef ARRAY(const char *) word_array;

enum action { ACTION_COMPILE, ACTION_MERGE, ACTION_REPORT, ACTION_HELP, ACTION_VERSION, ACTION_SERVE };

struct command {
  struct failure failure;
  struct arena arena;
  FILE *out, *messages;
  const char *folder;           /* that relative paths start from, or NULL */
  const uint64_t *is_cancelled; /* another thread may set it; or NULL */
  struct name_guard *guard;
  bool acts_as_llc;
  bool has_foreign_words; /* of a linker, to which "@x" is a word unless the file x exists */
  bool owns_no_streams;   /* standard input and output carry a protocol */

  /* From the words. */
  enum action action;
  word_array inputs, flags, ignored_flags;
  const char *output, *output_folder, *manifest, *report, *cache, *depfile, *depfile_target;
  uint64_t threads, max_memory, cache_size;
  unsigned shard_index, shard_count;
  bool keep_going, writes_depfiles, json_diagnostics, quiet, is_dry_run;
  const char *profile, *page, *folded, *trace;
  bool time_report, stats, time_trace, is_diff, has_growth_limit;
  double growth_limit;

  /* From the inputs. */
  ARRAY(struct dagmill_job) jobs;
  word_array sources;    /* by job: the file that holds its module */
  word_array flag_files; /* every output depends on these too */
  ARRAY(struct input) open_files;
  struct json_t *manifest_tree;
  struct json_t *includes; /* by job: a list of the files that its assembly read, or null */
  DIR *listing;
  struct output side_output; /* a report or a depfile */
};

void command_init(struct command *command, struct name_guard *guard, FILE *out, FILE *messages);
void command_destroy(struct command *command);

/* Reads the words and lists the jobs. False after a mistake, which it has reported. */
bool command_prepare(struct command *command, const char *const *words, size_t count);

/* Returns the exit status. */
int command_run(struct command *command, struct dagmill_pool *pool);

#define command_fail(command, ...) fail(&(command)->failure, FAILURE_INPUT, __VA_ARGS__)

const char *command_format(struct command *command, const char *format, ...) PRINTF_LIKE(2, 3)
    __attribute__((nonnull(2)));

/* The path as this process must spell it. */
const char *command_path(struct command *command, const char *path);

/* The contents stay valid until command_destroy. */
struct span command_read(struct command *command, const char *path);

/* Replaces the file whole. */
void command_write(struct command *command, const char *path, struct span contents);

/* start.c: all that a process does with its words, the first of which is its name. Call it once. */
int command_main(int count, const char *const *words);

/* dry_run.c */
void print_jobs(const struct command *command);

/* arguments.c */
void parse_arguments(struct command *command, const char *const *words, size_t count);
void print_help(FILE *out);

/* flag_file.c: the words, with each @FILE replaced by the words in it. */
word_array expand_flag_files(struct command *command, const char *const *words, size_t count);

/* inputs.c */
void list_jobs(struct command *command);
void add_input(struct command *command, const char *path, const char *output, const word_array *own_flags);

/* In order, those with one of the extensions, whose list ends with NULL. */
word_array files_below(struct command *command, const char *root, const char *const *extensions);

const char *file_type_of(const char *const *flags);

/* Drops "." and doubled slashes; if `stays_inside`, also ".." and the root. */
const char *tidy_path(struct command *command, const char *path, bool stays_inside);

/* collisions.c: fails if a file would be written twice, or is also read. */
void refuse_collisions(struct command *command);

/* manifest.c */
void add_manifest(struct command *command, const char *path);

/* depfile.c */
const char *depfile_path(struct command *command, uint32_t job); /* NULL if none is wanted */
void write_depfile(struct command *command, uint32_t job);
void append_make_name(struct buffer *text, const char *path, bool is_target);

/* report.c */
bool wants_profile(const struct command *command);
void report_recording(struct command *command, struct span json);
void run_report(struct command *command);
