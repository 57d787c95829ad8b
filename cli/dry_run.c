/* --dry-run: the jobs as lines of JSON, for programs that run them elsewhere. */
#include "cli/command.h"
#include "perf/json.h"

/* A byte that is not UTF-8 becomes a lone surrogate, as Python spells file names. */
static void print_string(FILE *out, const char *text) {
  fputc('"', out);
  for (size_t step; *text; text += max_u64(step, 1)) {
    unsigned byte = (uint8_t)*text;
    step = utf8_length((struct span){text, strnlen(text, 4)});
    if (!step || byte < ' ' || byte == '"' || byte == '\\')
      fprintf(out, "\\u%04x", step ? byte : 0xdc00 + byte);
    else
      fwrite(text, 1, step, out);
  }
  fputc('"', out);
}

static void print_entry(FILE *out, const char *before, const char *key, const char *text) {
  fprintf(out, "%s\"%s\":", before, key);
  print_string(out, text);
}

/* The members of one archive are consecutive, as are the archives among the open files. */
static size_t member_offset(const struct command *command, const struct dagmill_job *job, uint32_t *file) {
  for (;; ++*file) {
    struct span bytes = command->open_files.items[*file].bytes;
    uintptr_t offset = (uintptr_t)job->input - (uintptr_t)bytes.data;
    if (offset <= bytes.length) return offset;
  }
}

void print_jobs(const struct command *command) {
  FILE *out = command->out;
  for (uint32_t i = 0, file = 0; i < command->jobs.count; i++) {
    const struct dagmill_job *job = &command->jobs.items[i];
    print_entry(out, "{", "input", job->input_path);
    if (job->input) {
      print_entry(out, ",", "archive", command->sources.items[i]);
      fprintf(out, ",\"offset\":%zu,\"size\":%zu", member_offset(command, job, &file), job->input_size);
    }
    if (!job->flags || strcmp(file_type_of(job->flags), "null") != 0) print_entry(out, ",", "output", job->output_path);
    fputs(",\"flags\":[", out);
    for (const char *const *flag = job->flags; flag && *flag; flag++) {
      if (flag != job->flags) fputc(',', out);
      print_string(out, *flag);
    }
    fputs("]}\n", out);
  }
}
